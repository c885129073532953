//! What names and collections suggest. Nothing here is trusted over the structure.

use hashbrown::HashSet;

use crate::model::{Graph, Model, Node, NodeId};
use crate::proto::collection_def::Kind as Collection;

/// A longer collection is a list of layers, not of results.
const MOST_RESULTS: usize = 8;

/// Collections that TensorFlow fills for its own use.
const STOCK_COLLECTIONS: &[&str] = &[
    "asset_filepaths",
    "global_step",
    "iterators",
    "losses",
    "regularization_losses",
    "summaries",
    "summary_op",
    "train_op",
    "update_ops",
];

const RESULT_WORDS: &[&str] =
    &["output", "predict", "pred", "prob", "score", "logit", "embedding", "result", "final", "infer", "action"];

/// Whether one of the node's scopes is `scope`, perhaps with a number: `save_1/Assign` is in `save`.
pub fn in_scope(node: Node<'_>, scope: &str) -> bool {
    let scopes = node.name().rsplit_once('/').map_or("", |parts| parts.0);
    scopes.contains(scope) && scopes.split('/').any(|part| unnumbered(part) == scope)
}

/// Whether a person chose the last part of the name.
pub fn has_chosen_name(node: Node<'_>) -> bool {
    let own = unnumbered(own_name(node)).replace('_', "").to_lowercase();
    !node.op().to_lowercase().starts_with(&own)
}

/// Whether the node is named as people name a result.
pub fn is_named_as_result(node: Node<'_>) -> bool {
    let own = own_name(node).to_lowercase();
    let mut words = own.split(|letter: char| !letter.is_ascii_alphabetic());
    let is_result = |word: &str| word == "out" || RESULT_WORDS.iter().any(|stem| word.starts_with(stem));
    let is_plumbing =
        ["correct", "loss", "pred_id", "lookup", "keep", "with_logits"].iter().any(|word| own.contains(word));
    !is_plumbing && words.any(is_result)
}

/// The nodes that the model's author put in short collections of their own, which is how TF1 code finds them again.
pub fn collected_nodes(model: &Model, graph: &Graph) -> HashSet<NodeId> {
    let collections = model.meta.iter().filter(|_| graph.function().is_none()).flat_map(|meta| &meta.collections);
    let own = collections.filter(|(key, _)| !STOCK_COLLECTIONS.contains(&key.as_str()) && !key.contains("layer"));
    let names = own.flat_map(|(_, collection)| match &collection.kind {
        Some(Collection::NodeList(list)) if list.value.len() <= MOST_RESULTS => &list.value[..],
        _ => &[],
    });
    names.filter_map(|name| Some(graph.lookup(name)?.node.id())).collect()
}

fn own_name(node: Node<'_>) -> &str {
    node.name().rsplit('/').next().unwrap_or_default()
}

fn unnumbered(part: &str) -> &str {
    part.trim_end_matches(|letter: char| letter.is_ascii_digit()).trim_end_matches('_')
}
