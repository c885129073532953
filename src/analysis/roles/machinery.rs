//! The parts that TensorFlow builds around a model, which their ops give away: savers, summaries, gradients,
//! optimizers and input pipelines.

use super::flow::{Flow, TRAINED, small_constant};
use super::hints;
use super::kind::Kind;
use super::role::Role;
use crate::model::{Node, NodeId};

/// A variable reaches the op that changes it through at most this many loops and branches.
const MAX_NESTING: usize = 16;

/// Returns the node with which each differentiation starts.
pub fn claim<'a>(flow: &mut Flow<'a>) -> Vec<Node<'a>> {
    let savers = [flow.unassigned(&[Kind::Saver], |_| true), loose_ends_in(flow, "save")].concat();
    flow.claim(savers, Role::Saver, |_, _, _| true);
    flow.claim(flow.unassigned(&[Kind::Summary], |_| true), Role::Summary, |_, _, used| used.port.is_some());
    flow.claim(flow.unassigned(&[Kind::Pipeline], |_| true), Role::InputPipeline, |_, _, _| false);
    flow.claim(flow.unassigned(&[Kind::Setup], |_| true), Role::Initializer, |_, _, _| false);

    // With nothing to train, a gradient is a result like any other: a force, a saliency map.
    let can_train = flow.contains(Kind::Variable) || flow.graph.function().is_some();
    let seeds = if can_train { claim_gradients(flow) } else { Vec::new() };
    let takes_gradient = |node: Node<'_>| node.sources().any(|source| flow.role(source) == Some(Role::Gradient));
    let updates =
        [flow.unassigned(&[Kind::Update], |_| true), flow.unassigned(&[Kind::Write], takes_gradient)].concat();
    for &update in &updates {
        written_variable(flow, update).into_iter().for_each(|variable| flow.mark(variable, TRAINED));
    }
    flow.claim(updates, Role::Optimizer, |_, _, _| true);
    flow.claim(loose_ends_in(flow, "gradients"), Role::Gradient, |_, _, _| false);
    flow.trains = flow.contains(Kind::Variable)
        && flow.roles.iter().any(|role| matches!(role, Some(Role::Gradient | Role::Optimizer)));
    seeds
}

/// The variable that an update or an assignment changes.
pub fn written_variable<'a>(flow: &Flow<'a>, write: Node<'a>) -> Option<Node<'a>> {
    let chain = std::iter::successors(Some(write), |node| Some(node.input(0)?.node));
    chain.take(MAX_NESTING).find(|&node| flow.kind(node) == Kind::Variable)
}

/// Loose ends that the structure does not explain, but whose scope does.
fn loose_ends_in<'a>(flow: &Flow<'a>, scope: &str) -> Vec<Node<'a>> {
    let is_loose = |node: Node<'_>| flow.is_unassigned(node) && node.uses().len() == 0 && !node.is_implied();
    flow.select(|node| is_loose(node) && hints::in_scope(node, scope))
}

fn claim_gradients<'a>(flow: &mut Flow<'a>) -> Vec<Node<'a>> {
    let mut seeds = flow.unassigned_by_reading(&[Kind::Fill], &|fill| is_gradient_seed(flow, fill));
    // Where the scopes have their usual names, ones outside them are somebody's `ones_like`.
    if seeds.iter().any(|&seed| is_in_gradients(seed)) {
        seeds.retain(|&seed| is_in_gradients(seed));
    }
    // For each gradient node, where in the file the differentiation that made it had begun.
    let mut begun = vec![u32::MAX; flow.graph.node_count()];
    let mut pending = Vec::new();
    for start in seeds.iter().copied().chain(flow.unassigned(&[Kind::Backward], |_| true)) {
        pending.push(start);
        while let Some(node) = pending.pop() {
            if flow.is_unassigned(node) && !matches!(flow.kind(node), Kind::Update | Kind::Write) {
                (flow.roles[node.id()], begun[node.id()]) = (Some(Role::Gradient), start.id().index() as u32);
                pending.extend(node.uses().map(|used| used.consumer));
            }
        }
    }
    // Helpers such as the `2 * x` of a square's gradient take only forward values. Unlike the forward pass, which
    // the gradients may also be alone in using, they were made after differentiation began, and in its scope.
    for node in flow.graph.nodes().rev() {
        if flow.is_unassigned(node) && node.uses().all(|used| begun[used.consumer.id()] != u32::MAX) {
            let start = node.uses().map(|used| begun[used.consumer.id()]).min();
            let is_helper = |&start: &u32| {
                node.id().index() > start as usize
                    && top_scope(node) == top_scope(flow.graph.node(NodeId::new(start as usize)))
            };
            if let Some(start) = start.filter(is_helper) {
                (flow.roles[node.id()], begun[node.id()]) = (Some(Role::Gradient), start);
            }
        }
    }
    seeds
}

fn top_scope(node: Node<'_>) -> &[u8] {
    let name = node.name().as_bytes();
    &name[..memchr::memchr(b'/', name).unwrap_or(0)]
}

/// Whether the node lies directly in a scope that `tf.gradients` made.
fn is_in_gradients(node: Node<'_>) -> bool {
    node.name().rsplit('/').nth(1).is_some_and(|scope| scope.starts_with("gradients"))
        && hints::in_scope(node, "gradients")
}

/// Differentiation starts from ones in the shape of the loss.
fn is_gradient_seed<'a>(flow: &Flow<'a>, fill: Node<'a>) -> bool {
    let (Some(shape), Some(value)) = (fill.input(0), fill.input(1)) else { return false };
    let fits_a_loss = || match flow.kind(shape.node) {
        // `tf.losses` guards its division with a scalar one, which a single `Select` takes.
        Kind::Constant => {
            let guards = fill.uses().len() == 1 && fill.consumers().all(|user| flow.kind(user) == Kind::Select);
            !guards && small_constant(shape.node).is_some_and(|dims| dims.is_empty())
        }
        Kind::ShapeOf => shape.node.input(0).is_some_and(|loss| {
            flow.kind(loss.node) != Kind::Feed && flow.value_users(loss.node).all(|user| !flow.is_unassigned(user))
        }),
        _ => false,
    };

    let has_evidence = flow.contains(Kind::Backward) || flow.contains(Kind::Update);
    (is_in_gradients(fill) || has_evidence && fits_a_loss())
        && small_constant(value.node).is_some_and(|value| value == [1.0])
}
