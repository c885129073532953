//! Whether a checkpoint that merely lies beside a graph has anything to do with it.

use hashbrown::HashSet;

use super::objects::Objects;
use crate::model::{Model, Node, Weight, WeightKind};
use crate::ops::Trait;
use crate::tensor::{DType, Storage};

/// True if the graph asks for one of the keys: by a variable's name, or in a list of strings such as its saver has.
/// Where the checkpoint has parameters only those count, since unrelated models share keys such as `global_step`.
pub fn any_key_fits(model: &Model, weights: &[Weight], objects: &Objects) -> bool {
    let has_parameters = weights.iter().any(|weight| weight.kind == WeightKind::Parameter);
    let telling = weights.iter().filter(|weight| !has_parameters || weight.kind == WeightKind::Parameter);
    let keys: HashSet<&[u8]> = telling.map(|weight| weight.name.as_bytes()).collect();
    let python_names = objects.keys_by_python_name();
    let is_key = |name: &str| keys.contains(python_names.get(name).map_or(name, |key| key).as_bytes());
    let is_asked_for = |variable: Node<'_>| {
        let name = variable.name();
        keys.contains(name.as_bytes())
            || is_key(name)
            || name.rsplit_once("/part_").is_some_and(|(whole, _)| is_key(whole))
    };
    let graphs = model.graphs().iter();
    graphs.clone().flat_map(|graph| graph.nodes_of(Trait::Variable)).any(is_asked_for)
        || graphs.flat_map(|graph| graph.nodes()).any(|node| lists_a_key(node, &keys))
}

fn lists_a_key(node: Node<'_>, keys: &HashSet<&[u8]>) -> bool {
    let strings = node.constant().and_then(Result::ok).filter(|tensor| tensor.dtype == DType::String);
    strings.and_then(|tensor| tensor.values().ok()).is_some_and(|values| match values.storage() {
        Storage::Strings(strings) => strings.iter().any(|string| keys.contains(&string[..])),
        _ => false,
    })
}
