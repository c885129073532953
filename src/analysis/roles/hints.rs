//! What names and collections suggest. They decide only where the structure leaves a choice.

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

/// How the words begin with which people name a result.
const RESULT_WORDS: &[&str] = &[
    "output",
    "pred",
    "prob",
    "score",
    "logit",
    "embedding",
    "result",
    "final",
    "infer",
    "action",
    "hypothesis",
    "distance",
    "similarity",
];
/// The same for what they fetch from the middle of a network.
const SIDE_RESULT_WORDS: &[&str] =
    &["attention", "attn", "alphas", "alignment", "feature", "encod", "latent", "bottleneck", "represent"];
/// Words that take back what the others suggest, as in `correct_prediction` and `keep_prob`.
const PLUMBING_WORDS: &[&str] = &["correct", "loss", "lookup", "keep", "with", "flat"];
const LOSS_WORDS: &[&str] = &["loss", "cost", "entropy", "xent", "objective", "error"];

/// Whether one of the node's scopes is `scope`, perhaps with a number: `save_1/Assign` is in `save`.
pub fn in_scope(node: Node<'_>, scope: &str) -> bool {
    let is_number = |rest: &[u8]| rest.iter().skip_while(|&&letter| letter == b'_').all(u8::is_ascii_digit);
    let (name, mut start) = (node.name().as_bytes(), 0);
    memchr::memchr_iter(b'/', name).any(|end| {
        let part = &name[std::mem::replace(&mut start, end + 1)..end];
        part.strip_prefix(scope.as_bytes()).is_some_and(is_number)
    })
}

/// Whether a person chose the last part of the name, which is otherwise the op's, as in `strided_slice_1`.
pub fn has_chosen_name(node: Node<'_>) -> bool {
    let mut op = node.op().bytes();
    let mut letters = unnumbered(own_name(node)).bytes().filter(|&letter| letter != b'_');
    letters.any(|letter| !op.next().is_some_and(|expected| expected.eq_ignore_ascii_case(&letter)))
}

/// Whether the node is named as people name a result.
pub fn is_named_as_result(node: Node<'_>) -> bool {
    is_named_with(node, RESULT_WORDS) || is_named_with(node, &["out"]) && says_exactly(own_name(node), &["out"])
}

/// Logits are often named though their softmax is what people want.
pub fn is_named_as_logits(node: Node<'_>) -> bool {
    says(own_name(node), &["logit"])
}

/// Every layer has an output, so in the middle of a network that name says little.
pub fn is_named_as_output(node: Node<'_>) -> bool {
    says(own_name(node), &["out"])
}

pub fn is_named_as_side_result(node: Node<'_>) -> bool {
    is_named_with(node, SIDE_RESULT_WORDS)
}

/// Whether one of the node's scopes is named as a loss, by the author or by one of TensorFlow's loss functions.
pub fn in_loss_scope(node: Node<'_>) -> bool {
    node.name().rsplit_once('/').is_some_and(|(scopes, _)| says(scopes, LOSS_WORDS))
}

/// Whether a weight is named as one of a target network.
pub fn is_named_as_target(weight: Node<'_>) -> bool {
    weight.name().rsplit_once('/').is_some_and(|(scopes, _)| says(scopes, &["target"]))
}

pub fn is_named_as_critic(weight: Node<'_>) -> bool {
    says(weight.name(), &["discrim", "critic", "adversar"])
}

pub fn is_named_as_auxiliary(layer: Node<'_>) -> bool {
    says(layer.name(), &["aux"])
}

fn is_named_with(node: Node<'_>, stems: &[&str]) -> bool {
    let own = own_name(node);
    has_chosen_name(node) && says(own, stems) && !says_exactly(own, PLUMBING_WORDS) && !is_made_by_cond(node)
}

/// TensorFlow's functions name their last node as the scope that holds their others.
pub fn is_named_by_library(node: Node<'_>) -> bool {
    let is_inside = |input: Node<'_>| input.name().strip_prefix(node.name()).is_some_and(|rest| rest.starts_with('/'));
    is_made_by_cond(node) || node.sources().take(1).any(is_inside)
}

/// `tf.cond` names its predicate and the two nodes on which its branches hang.
fn is_made_by_cond(node: Node<'_>) -> bool {
    matches!(own_name(node), "pred_id" | "switch_t" | "switch_f")
}

fn words(name: &str) -> impl Iterator<Item = &[u8]> {
    name.as_bytes().split(|letter| !letter.is_ascii_alphabetic()).filter(|word| !word.is_empty())
}

/// Whether a word of the name begins with one of `stems`.
fn says(name: &str, stems: &[&str]) -> bool {
    let begins =
        |word: &[u8], stem: &[u8]| word.get(..stem.len()).is_some_and(|start| start.eq_ignore_ascii_case(stem));
    words(name).any(|word| stems.iter().any(|stem| begins(word, stem.as_bytes())))
}

fn says_exactly(name: &str, wanted: &[&str]) -> bool {
    words(name).any(|word| wanted.iter().any(|wanted| word.eq_ignore_ascii_case(wanted.as_bytes())))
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
    let name = node.name();
    &name[memchr::memrchr(b'/', name.as_bytes()).map_or(0, |slash| slash + 1)..]
}

fn unnumbered(part: &str) -> &str {
    part.trim_end_matches(|letter: char| letter.is_ascii_digit()).trim_end_matches('_')
}
