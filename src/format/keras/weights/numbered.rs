//! The layout of `.keras` and `.weights.h5` files: groups named after classes, with datasets that are only numbered.

use hashbrown::HashMap;
use serde_json::Value;

use super::{Owner, Placed, unnumbered};
use crate::error::Result;
use crate::format::budget::Budget;
use crate::format::keras::hdf5::{Tree, join};
use crate::format::keras::network::{Network, class_of, is_operation, snake_case, stock_class};
use crate::model::WeightKind;
use crate::tensor::Number;

const VARIABLES: &str = "vars";
const LAYERS: &str = "layers";
/// Early files have this in place of `layers`. It counts a layer with weights twice.
const EARLY_LAYERS: &str = "_layer_checkpoint_dependencies";

pub fn is_layout_of(tree: &Tree) -> bool {
    tree.groups.keys().any(|group| group.rsplit('/').next() == Some(VARIABLES))
}

pub(super) fn place(tree: &Tree, networks: &[Network<'_>], budget: &Budget) -> Result<Vec<Placed>> {
    let owners = groups_of_layers(tree, networks, budget)?;
    let mut by_group: Vec<_> =
        tree.datasets.iter().map(|(path, _)| path.rsplit_once('/').unwrap_or(("", path))).zip(0..).collect();
    by_group.sort_by_cached_key(|&((group, number), _)| (natural(group), number.len(), number));
    let mut placed = Vec::new();
    for members in by_group.chunk_by(|a, b| a.0.0 == b.0.0) {
        let ((group, _), first) = members[0];
        let object = group.strip_suffix(VARIABLES).map_or(group, |object| object.trim_end_matches('/'));
        budget.spend(object.len() * object.split('/').count() + object.len() * members.len())?;
        let kind = kind_of(object);
        let mut ancestors = object.rmatch_indices('/').map(|(at, _)| (&object[..at], &object[at + 1..]));
        let owned = |(group, inner)| Some((*owners.get(group)?, inner));
        let owned = owned((object, "")).or_else(|| ancestors.find_map(owned)).filter(|_| kind == WeightKind::Parameter);
        let (scope, roles) = match owned {
            Some(((network, layer), inner)) => {
                (inner.to_owned(), roles_within(networks[network].layers[layer].entry, inner))
            }
            None => (readable(tree, object), roles_by_path(object)),
        };
        // A quantised layer has other variables in the same places.
        let fits = roles.len() == members.len() && tree.datasets[first].1.dtype.number() == Number::Float;
        for (position, &((_, number), dataset)) in members.iter().enumerate() {
            let role = join(&scope, if fits { roles[position] } else { number });
            placed.push(Placed { dataset, owner: owned.map(|owned| owned.0), role, kind });
        }
    }
    Ok(placed)
}

/// Puts `dense_2` before `dense_10`.
fn natural(group: &str) -> Vec<(&str, usize, &str)> {
    group.split('/').map(|part| (unnumbered(part).unwrap_or(part), part.len(), part)).collect()
}

fn kind_of(object: &str) -> WeightKind {
    let has = |endings: &[&str]| object.split('/').any(|part| endings.iter().any(|ending| part.ends_with(ending)));
    match () {
        () if has(&["optimizer"]) => WeightKind::Optimizer,
        () if has(&["metrics", "_metric", "_tracker", "compiled_loss"]) => WeightKind::Bookkeeping,
        () => WeightKind::Parameter,
    }
}

/// Within each model, the layers of a class are `dense`, `dense_1` and so on, whatever their own names.
fn groups_of_layers(tree: &Tree, networks: &[Network<'_>], budget: &Budget) -> Result<HashMap<String, Owner>> {
    let (mut owners, mut homes) = (HashMap::new(), vec![None; networks.len()]);
    homes.iter_mut().take(1).for_each(|home| *home = Some(String::new()));
    for (id, network) in networks.iter().enumerate().filter(|(_, network)| network.is_wired) {
        let Some(home) = homes[id].take() else { continue };
        let mut by_class = HashMap::<_, Vec<_>>::new();
        for (index, layer) in network.layers.iter().enumerate().filter(|(_, layer)| !is_operation(layer.entry)) {
            by_class.entry(snake_case(class_of(layer.entry))).or_default().push(index);
        }
        for (class, layers) in by_class {
            budget.spend(3 * layers.len() * (home.len() + class.len() + 64))?;
            let group = |list: &str, number: usize| {
                join(&home, &if number == 0 { format!("{list}/{class}") } else { format!("{list}/{class}_{number}") })
            };
            let early = (0..2 * layers.len()).map(|number| group(EARLY_LAYERS, number));
            let mut groups: Vec<_> = early.filter(|group| tree.groups.contains_key(&join(group, VARIABLES))).collect();
            if groups.len() != layers.len() {
                groups = (0..layers.len()).map(|number| group(LAYERS, number)).collect();
            }
            for (index, group) in layers.into_iter().zip(groups) {
                let layer = &network.layers[index];
                if true_name(tree, &group).is_some_and(|name| name != layer.name) {
                    continue;
                }
                if let Some(nested) = layer.nested {
                    let is_wrapper = layer.entry["config"]["layer"].is_object();
                    homes[nested] = Some(if is_wrapper { join(&group, "layer") } else { group.clone() });
                }
                owners.insert(group, (id, index));
            }
        }
    }
    Ok(owners)
}

/// Recent files record it.
fn true_name(tree: &Tree, object: &str) -> Option<String> {
    tree.groups.get(&join(object, VARIABLES))?.text("name")
}

/// A path with no `layers` in it, and with each member of such a list under its own name, if that is known.
fn readable(tree: &Tree, object: &str) -> String {
    let (mut parts, mut end, mut is_listed) = (Vec::new(), 0, false);
    for part in object.split('/') {
        let name = is_listed.then(|| true_name(tree, &object[..end + part.len()])).flatten();
        (end, is_listed) = (end + part.len() + 1, [LAYERS, EARLY_LAYERS].contains(&part));
        parts.extend((!is_listed).then(|| name.unwrap_or_else(|| part.to_owned())));
    }
    parts.join("/")
}

/// The variables of the object at `inner` within a layer.
fn roles_within(mut entry: &Value, inner: &str) -> Vec<&'static str> {
    for part in inner.split('/').filter(|part| !part.is_empty()) {
        let (class, config) = (stock_class(entry), &entry["config"]);
        entry = match part.trim_start_matches('_') {
            "layer" | "forward_layer" | "backward_layer" => &config["layer"],
            "cell" => config.get("cell").unwrap_or(entry),
            _ if class.ends_with("Attention") && part.ends_with("_dense") => return roles("dense", config),
            _ => return Vec::new(),
        };
    }
    let class = snake_case(stock_class(entry));
    if is_recurrent(&class) == inner.ends_with("cell") { roles(&class, &entry["config"]) } else { Vec::new() }
}

/// With no configuration, only a member of a list of layers has a known class.
fn roles_by_path(object: &str) -> Vec<&'static str> {
    let layer = object.strip_suffix("/cell").unwrap_or(object);
    let mut parts = layer.rsplit('/');
    let class = parts.next().map(|group| unnumbered(group).unwrap_or(group)).unwrap_or_default();
    let is_listed = parts.next().is_some_and(|list| [LAYERS, EARLY_LAYERS].contains(&list));
    if is_listed && is_recurrent(class) == (layer != object) { roles(class, &Value::Null) } else { Vec::new() }
}

fn is_recurrent(class: &str) -> bool {
    let class = class.trim_end_matches("_cell");
    matches!(class, "lstm" | "gru" | "simple_rnn" | "conv_lstm1d" | "conv_lstm2d" | "conv_lstm3d")
}

/// The variables of a stock layer, in the order in which it stores them.
fn roles(class: &str, config: &Value) -> Vec<&'static str> {
    let all: &[&str] = match class {
        _ if is_recurrent(class) => &["kernel", "recurrent_kernel", "bias"],
        "dense" | "einsum_dense" | "conv1d" | "conv2d" | "conv3d" => &["kernel", "bias"],
        "conv1d_transpose" | "conv2d_transpose" | "conv3d_transpose" => &["kernel", "bias"],
        // Only Keras 2 gives these a number of groups.
        "depthwise_conv1d" | "depthwise_conv2d" if config["groups"].is_number() => &["depthwise_kernel", "bias"],
        "depthwise_conv1d" | "depthwise_conv2d" => &["kernel", "bias"],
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
