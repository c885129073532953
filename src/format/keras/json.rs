//! A model's configuration, brought to one form whichever Keras wrote it. The parser bounds its depth.

use std::sync::LazyLock;

use hashbrown::HashSet;
use serde_json::{Value, json};

use crate::error::{Error, Result};
use crate::limits::MAX_CONFIG_BYTES;
use crate::model::Definition;
use crate::text::byte_size;

/// The class that stands in for a program.
const CODE: &str = "__code__";
/// The settings of stock layers whose numbers are all integers.
static INTEGER_SETTINGS: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    let names = "atrous_rate attention_axes axes axis batch_input_shape batch_shape build_input_shape cropping \
        depth_multiplier dilation_rate dims filter_length filters groups head_dim height input_dim input_length \
        kernel_dim1 kernel_dim2 kernel_dim3 kernel_size key_dim length max_tokens n nb_col nb_filter nb_row num_bins \
        num_heads num_key_value_heads num_oov_indices num_query_heads num_tokens output_dim output_padding \
        output_sequence_length output_shape padding pool_length pool_size shape size stride strides subsample \
        subsample_length target_shape units value_dim vocabulary_size width";
    names.split(' ').collect()
});

pub fn model(bytes: &[u8]) -> Result<Value> {
    let config = parse(bytes)?;
    if config["class_name"].is_string() {
        return Ok(config);
    }
    Err(Error::unsupported("its configuration describes no Keras model")
        .advise("Open it with the library that wrote it."))
}

pub fn parse(bytes: &[u8]) -> Result<Value> {
    if bytes.len() as u64 > MAX_CONFIG_BYTES {
        return Err(Error::over_limit(format!(
            "its configuration is past the limit of {}",
            byte_size(MAX_CONFIG_BYTES)
        )));
    }
    let mut value = crate::format::json::parse(bytes)
        .map_err(|error| Error::damaged(format!("its configuration is damaged ({error})")))?;
    simplify(&mut value);
    Ok(value)
}

/// Whether Keras would run a program from the file to rebuild this.
pub fn holds_code(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(holds_code),
        Value::Object(entries) => value["class_name"] == CODE || entries.values().any(holds_code),
        _ => false,
    }
}

fn simplify(value: &mut Value) {
    match value {
        Value::Array(items) => return items.iter_mut().for_each(simplify),
        Value::Object(entries) => entries.values_mut().for_each(simplify),
        _ => return,
    }
    for (key, kind) in [("function", "function_type"), ("output_shape", "output_shape_type"), ("mode", "mode_type")] {
        if value[kind] == "lambda" {
            value[key] = code("Python bytecode");
        }
    }
    if Definition::is_stock(value)
        && let Some(Value::Object(settings)) = value.get_mut("config")
    {
        for (key, setting) in settings {
            if INTEGER_SETTINGS.contains(key.as_str()) {
                restore_integers(setting);
            }
        }
    }
    match value["class_name"].as_str() {
        Some("__tuple__" | "TensorShape") => {
            let places = ["/items", "/config", "/config/value"];
            let place = places.into_iter().find(|place| value.pointer(place).is_some_and(Value::is_array));
            if let Some(items) = place.and_then(|place| value.pointer_mut(place)).map(Value::take) {
                *value = items;
            }
        }
        Some("__lambda__") => *value = code("Python bytecode"),
        Some("TorchModuleWrapper") if value["config"].is_object() => value["config"]["module"] = code("a pickle"),
        _ if is_sequential(value) => complete_sequential(value),
        _ => {}
    }
}

/// A size that was computed in Python, or that has been through another tool, may be written `8.0` or `"8"`.
fn restore_integers(setting: &mut Value) {
    if let Value::Array(items) = setting {
        items.iter_mut().for_each(restore_integers);
    } else if let Some(integer) = whole_number(setting).or_else(|| setting.as_str()?.parse().ok()) {
        *setting = integer.into();
    }
}

/// `8` or `8.0`.
pub fn whole_number(value: &Value) -> Option<i64> {
    let exact = || value.as_f64().filter(|real| real.fract() == 0.0 && real.abs() < 2f64.powi(53));
    value.as_i64().or_else(|| Some(exact()? as i64))
}

/// A subclass goes by its own name, but has the configuration of a `Sequential`: a list of layers with no wiring, and
/// their input. That tells it from a class that merely has some layers among its settings.
pub fn is_sequential(entry: &Value) -> bool {
    let (config, first) = (&entry["config"], &entry["config"]["layers"][0]);
    let has_input = first["class_name"] == "InputLayer" || config["build_input_shape"].is_array();
    let is_chain = first.is_object() && first["inbound_nodes"].is_null() && config["output_layers"].is_null();
    entry["class_name"] == "Sequential" || (is_chain && has_input)
}

fn code(kind: &str) -> Value {
    json!({"class_name": CODE, "config": format!("({kind}, which tftui never runs)")})
}

/// Old files have the list of layers as the whole configuration, and leave the input to the first layer's settings.
fn complete_sequential(model: &mut Value) {
    if model["config"].is_array() {
        model["config"] = Value::from_iter([("layers", model["config"].take())]);
    }
    let first = &model["config"]["layers"][0];
    if !first.is_object() || first["class_name"] == "InputLayer" {
        return;
    }
    // The first layer of a nested model is an input by now.
    let settings = first["config"]["layers"][0].get("config").unwrap_or(&first["config"]);
    let stated = ["batch_input_shape", "batch_shape"].into_iter().find_map(|key| settings.get(key));
    let shape = stated.or(model["config"].get("build_input_shape")).and_then(crate::format::settings::shape);
    let dtype =
        ["input_dtype", "dtype"].into_iter().find_map(|key| settings[key].as_str()).filter(|_| stated.is_some());
    let name = first["config"]["name"].as_str().map_or("input".to_owned(), |name| format!("{name}_input"));
    let input = json!({"class_name": "InputLayer", "config": {"name": name, "batch_shape": shape, "dtype": dtype}});
    if let Some(Value::Array(layers)) = model.pointer_mut("/config/layers") {
        layers.insert(0, input);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn python_numbers_and_tuples_are_read() {
        let text = br#"[NaN, -Infinity, "\" NaN \\", {"class_name": "__tuple__", "items": [1, 2]}]"#;
        assert_eq!(parse(text).unwrap(), json!(["NaN", "-Infinity", "\" NaN \\", [1, 2]]));
    }

    #[test]
    fn only_the_sizes_of_stock_layers_become_integers() {
        let written = json!({"name": "8", "units": 8.0, "padding": [["1", null], 2.5], "strides": "2", "rate": 1.0});
        let settings = |class| {
            parse(json!({"class_name": class, "config": written}).to_string().as_bytes()).unwrap()["config"].take()
        };
        assert_eq!(
            settings("Dense"),
            json!({"name": "8", "units": 8, "padding": [[1, null], 2.5], "strides": 2, "rate": 1.0})
        );
        assert_eq!(settings("Custom>Dense"), written);
    }

    #[test]
    fn bytecode_is_dropped_and_a_named_function_is_not_code() {
        let lambda = parse(br#"{"function": ["4wEAAA==", null, null], "function_type": "lambda"}"#).unwrap();
        assert!(holds_code(&lambda) && !lambda.to_string().contains("4wEAAA"));
        assert!(!holds_code(&parse(br#"{"function": "relu", "function_type": "function"}"#).unwrap()));
    }

    #[test]
    fn endless_nesting_is_refused() {
        assert!(parse(&b"[".repeat(100_000)).unwrap_err().cause.contains("recursion limit"));
    }
}
