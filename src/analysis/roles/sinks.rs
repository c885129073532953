//! Tensors that nothing uses. Somebody built each either to fetch it or by accident, and these are the accidents:
//! what a loop gives besides its wanted result, what is not learned, and statistics for the log.

use hashbrown::HashSet;

use super::flow::{AFTER_LAYER, BEFORE_SCORE, BEFORE_SINK, FED, Flow, HIDDEN, IN_LOOP, LEARNED, SINK};
use super::hints::{has_chosen_name, is_named_as_result};
use super::kind::{Kind, is_block};
use super::layer_ops::LayerOps;
use super::role::Role;
use crate::model::{Node, NodeId, Use};
use crate::ops::Trait;
use crate::tensor::DType;

/// An RNN's outputs are gathered, transposed and perhaps reversed after its loop.
const MAX_STEPS_FROM_LOOP: usize = 5;
/// A sum is negated, scaled, rooted or reshaped in no more steps than these.
const MAX_STEPS_FROM_SUM: usize = 4;

/// Marks the sinks that may be results, and what they depend on.
pub fn mark<'a>(flow: &mut Flow<'a>, layers: &LayerOps<'a>) {
    let mut sinks = flow.select(|node| flow.has(node, FED | AFTER_LAYER) && !node.is_implied() && is_sink(flow, node));
    if sinks.iter().any(|&sink| is_function_result(flow, sink)) {
        // AutoGraph leaves the range and the bounds of a loop behind, as integers that no weight has touched.
        let is_count = |sink: Node<'_>| matches!(sink.output(0).dtype(), Some(DType::Int32 | DType::Int64));
        sinks.retain(|&sink| {
            flow.kind(sink) == Kind::Identity || flow.has(sink, LEARNED) || has_chosen_name(sink) || !is_count(sink)
        });
    }
    if !flow.is_frozen() {
        let used_loops = used_loops(flow);
        sinks.retain(|&sink| !is_leftover(flow, layers, &used_loops, sink));
    }
    sinks.iter().for_each(|&sink| flow.mark(sink, SINK));
    flow.mark_upstream(sinks, BEFORE_SINK, |flow, node| flow.is_unassigned(node));
}

/// Whether a node computes something that nothing takes further.
pub fn is_sink<'a>(flow: &Flow<'a>, node: Node<'a>) -> bool {
    flow.is_unassigned(node) && node.uses().all(|used| is_idle(flow, node, used)) && !is_plumbing(flow, node)
}

fn is_idle(flow: &Flow<'_>, node: Node<'_>, used: Use<'_>) -> bool {
    let user = used.consumer;
    let only_groups = used.port.is_none() && user.is(Trait::NoOp) && flow.kind(node) == Kind::Identity;
    flow.role(user) == Some(Role::Gradient) || flow.kind(user) == Kind::ShapeOf && user.uses().len() == 0 || only_groups
}

fn is_plumbing(flow: &Flow<'_>, node: Node<'_>) -> bool {
    match flow.kind(node) {
        Kind::Feed | Kind::Batch | Kind::Constant | Kind::Variable => true,
        Kind::Write | Kind::Switch | Kind::NextIteration => true,
        Kind::Identity => {
            node.input(0).is_some_and(|input| matches!(flow.kind(input.node), Kind::Switch | Kind::Variable))
        }
        _ => !node.is(Trait::Sends) && node.ports().is_empty(),
    }
}

/// A traced function gives each of its results an `Identity` outside every scope.
fn is_function_result(flow: &Flow<'_>, sink: Node<'_>) -> bool {
    flow.kind(sink) == Kind::Identity && !has_chosen_name(sink) && !sink.name().contains('/')
}

fn is_leftover<'a>(flow: &Flow<'a>, layers: &LayerOps<'a>, used_loops: &HashSet<NodeId>, sink: Node<'a>) -> bool {
    let is_unlearned = !layers.all.is_empty() && !flow.has(sink, LEARNED) && !has_chosen_name(sink);
    is_unlearned
        || flow.has(sink, IN_LOOP)
        || sink.output(0).dtype() == Some(DType::Variant)
        || is_spare_loop_result(flow, used_loops, sink)
        || flow.trains
            && (is_statistic(flow, layers, sink) || is_loss_term(flow, layers, sink))
            && !is_named_as_result(sink)
}

/// An error for each pixel, or anything else that was built for a loss and then left out of it.
fn is_loss_term<'a>(flow: &Flow<'a>, layers: &LayerOps<'a>, sink: Node<'a>) -> bool {
    let computed_by = flow.computed_by(sink);
    match flow.kind(computed_by) {
        Kind::Probability | Kind::Decision => false,
        _ => flow.is_magnitude(computed_by) && layers.hops(computed_by) > 1 || layers.is_in_scope_of_loss(sink),
    }
}

/// An entropy, a likelihood or a norm: any sum that is no prediction.
fn is_statistic<'a>(flow: &Flow<'a>, layers: &LayerOps<'a>, sink: Node<'a>) -> bool {
    let only_operand = |node: &Node<'a>| {
        let mut data = flow.value_inputs(*node).filter(|&input| flow.has(input, FED | AFTER_LAYER));
        let is_result = matches!(flow.kind(*node), Kind::Probability | Kind::Activation | Kind::Decision);
        data.next().filter(|_| data.next().is_none() && !is_result && layers.hops(*node) > 0)
    };
    let mut steps = std::iter::successors(Some(sink), only_operand).take(MAX_STEPS_FROM_SUM);
    let terms = steps.find(|&node| flow.kind(node) == Kind::Reduce).and_then(|sum| sum.input(0));
    terms.is_some_and(|terms| !add_up_to_a_prediction(flow, layers, terms.node))
}

/// Whether the sum of these terms is a dot product, a distance, an ensemble's mean or an expected value.
fn add_up_to_a_prediction<'a>(flow: &Flow<'a>, layers: &LayerOps<'a>, terms: Node<'a>) -> bool {
    let terms = terms.input(0).filter(|_| flow.is_magnitude(terms)).map_or(terms, |difference| difference.node);
    let operands = flow.value_inputs(terms).take(2);
    let joins = layers.joins_layers(flow, terms)
        || operands.clone().any(|operand| flow.has(operand, LEARNED) && !flow.has(operand, AFTER_LAYER));
    let weighs_constants = operands.clone().any(|operand| operand.is(Trait::GivesProbabilities))
        && operands.clone().any(|operand| !flow.has(operand, FED | AFTER_LAYER));
    match flow.kind(terms) {
        Kind::Mul => joins || weighs_constants,
        Kind::Sub | Kind::Join => joins,
        _ => false,
    }
}

/// The `LoopCond` of each loop that has a result in use, and each such `While` or `If`.
fn used_loops(flow: &Flow<'_>) -> HashSet<NodeId> {
    let exits = flow.all(Kind::Exit).filter(|&exit| flow.has(exit, HIDDEN | BEFORE_SCORE));
    let goes_on = |block: Node<'_>| block.consumers().any(|result| result.uses().len() > 0);
    let blocks = flow.unassigned(&[Kind::Call], |node| is_block(node) && goes_on(node));
    exits.filter_map(loop_condition).chain(blocks).map(Node::id).collect()
}

fn is_spare_loop_result<'a>(flow: &Flow<'a>, used_loops: &HashSet<NodeId>, sink: Node<'a>) -> bool {
    let mut steps = std::iter::successors(Some(sink), |&node| towards_loop(flow, node)).take(MAX_STEPS_FROM_LOOP);
    let control = steps.find_map(|node| match flow.kind(node) {
        Kind::Exit => loop_condition(node),
        Kind::Identity => Some(node.input(0)?.node).filter(|&block| is_block(block) && !has_chosen_name(node)),
        _ => None,
    });
    match control {
        Some(block) if is_block(block) && flow.kind(sink) != Kind::Identity => flow.has(block, HIDDEN | BEFORE_SCORE),
        Some(control) => used_loops.contains(&control.id()),
        None => false,
    }
}

fn towards_loop<'a>(flow: &Flow<'a>, node: Node<'a>) -> Option<Node<'a>> {
    // A TensorArray's contents come by its last input, and a list's by its first.
    let slot = match flow.kind(node) {
        Kind::Reshape => 0,
        _ if node.is(Trait::ReadsSteps) => {
            if node.input(2).is_some() {
                2
            } else {
                0
            }
        }
        _ => return None,
    };
    Some(node.input(slot)?.node)
}

fn loop_condition(exit: Node<'_>) -> Option<Node<'_>> {
    Some(exit.input(0)?.node.input(1)?.node)
}
