//! The names of a stock layer's variables, which an archive only numbers.

use serde_json::Value;

use super::groups::is_listed_layer;
use crate::format::keras::network::stock_class;
use crate::format::names::unnumbered;
use crate::operation::snake_case;

/// The variables of the object at `inner` within a layer.
pub fn within(mut entry: &Value, inner: &str, keras_3: bool) -> Vec<&'static str> {
    for part in inner.split('/').filter(|part| !part.is_empty()) {
        let (class, config) = (stock_class(entry), &entry["config"]);
        entry = match part.trim_start_matches('_') {
            "layer" | "forward_layer" | "backward_layer" => &config["layer"],
            "cell" => config.get("cell").unwrap_or(entry),
            _ if class.ends_with("Attention") && part.ends_with("_dense") => return roles("dense", config, keras_3),
            _ => return Vec::new(),
        };
    }
    let class = snake_case(stock_class(entry));
    if is_recurrent(&class) == inner.ends_with("cell") { roles(&class, &entry["config"], keras_3) } else { Vec::new() }
}

/// With no configuration, only a member of a list of layers has a known class.
pub fn by_path(object: &str, keras_3: bool) -> Vec<&'static str> {
    let layer = object.strip_suffix("/cell").unwrap_or(object);
    let class = layer.rsplit('/').next().map(|group| unnumbered(group).unwrap_or(group)).unwrap_or_default();
    match is_listed_layer(layer) && is_recurrent(class) == (layer != object) {
        true => roles(class, &Value::Null, keras_3),
        false => Vec::new(),
    }
}

fn is_recurrent(class: &str) -> bool {
    let class = class.trim_end_matches("_cell");
    matches!(class, "lstm" | "gru" | "simple_rnn" | "conv_lstm1d" | "conv_lstm2d" | "conv_lstm3d")
}

/// The variables of a stock layer, in the order in which it stores them.
fn roles(class: &str, config: &Value, keras_3: bool) -> Vec<&'static str> {
    let all: &[&str] = match class {
        _ if is_recurrent(class) => &["kernel", "recurrent_kernel", "bias"],
        "dense" | "einsum_dense" | "conv1d" | "conv2d" | "conv3d" => &["kernel", "bias"],
        "conv1d_transpose" | "conv2d_transpose" | "conv3d_transpose" => &["kernel", "bias"],
        "depthwise_conv1d" | "depthwise_conv2d" if keras_3 => &["kernel", "bias"],
        "depthwise_conv1d" | "depthwise_conv2d" => &["depthwise_kernel", "bias"],
        "spectral_normalization" => &["kernel", "vector_u"],
        "separable_conv1d" | "separable_conv2d" => &["depthwise_kernel", "pointwise_kernel", "bias"],
        "batch_normalization" => &["gamma", "beta", "moving_mean", "moving_variance"],
        "layer_normalization" | "group_normalization" => &["gamma", "beta"],
        "normalization" => &["mean", "variance", "count"],
        "embedding" => &["embeddings"],
        "p_re_lu" => &["alpha"],
        _ => &[],
    };
    let switches = [("bias", "use_bias"), ("gamma", "scale"), ("beta", "center")];
    let is_off = |role: &str| switches.iter().any(|&(switched, key)| switched == role && config[key] == false);
    all.iter().copied().filter(|role| !is_off(role)).collect()
}
