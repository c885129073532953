//! The places where a prediction is held against what it should have been.

use super::flow::{AFTER_LAYER, FED, Flow};
use super::kind::Kind;
use crate::model::{Node, Output};
use crate::ops::Trait;

/// A difference may be weighted, scaled and reshaped before it is squared.
const MAX_STEPS_TO_MAGNITUDE: usize = 8;
/// Labels are cast, reshaped, resized and smoothed in no more steps than these.
const MAX_LABEL_STEPS: usize = 12;

#[derive(Clone, Copy)]
pub struct Comparison<'a> {
    pub node: Node<'a>,
    pub prediction: Node<'a>,
    /// It is fed, and has passed no layer.
    pub target: Output<'a>,
}

/// Cross-entropies, measured differences and tests for equality between a prediction and something that is fed.
pub fn find<'a>(flow: &Flow<'a>) -> Vec<Comparison<'a>> {
    let kinds = [Kind::Loss, Kind::Metric, Kind::Compare, Kind::Magnitude, Kind::Sub, Kind::Mul];
    let nodes = flow.unassigned(&kinds, |node| flow.is_in_tail(node));
    let comparisons = nodes.into_iter().filter_map(|node| with_operands(flow, node));
    comparisons.filter(|comparison| compares(flow, comparison.node)).collect()
}

fn with_operands<'a>(flow: &Flow<'a>, node: Node<'a>) -> Option<Comparison<'a>> {
    let (first, second) = (node.input(0)?, node.input(1)?);
    let (prediction, target) = if flow.has(first.node, AFTER_LAYER) { (first, second) } else { (second, first) };
    flow.is_raw(target.node).then_some(Comparison { node, prediction: prediction.node, target })
}

fn compares<'a>(flow: &Flow<'a>, node: Node<'a>) -> bool {
    match flow.kind(node) {
        Kind::Sub => is_measured(flow, node),
        Kind::Mul => is_in_sigmoid_cross_entropy(flow, node),
        _ => true,
    }
}

/// Whether a difference is squared, made absolute or summed up.
pub fn is_measured<'a>(flow: &Flow<'a>, difference: Node<'a>) -> bool {
    let mut users: Vec<_> = flow.value_users(difference).take(MAX_STEPS_TO_MAGNITUDE).collect();
    for index in 0..MAX_STEPS_TO_MAGNITUDE {
        let Some(&user) = users.get(index) else { break };
        match flow.kind(user) {
            // What is compared with something else in turn is no error yet.
            _ if is_squared_difference(flow, user) => {}
            _ if flow.is_magnitude(user) || user.is(Trait::Penalty) => return true,
            Kind::Reduce if flow.is_score(user) => return true,
            Kind::Mul | Kind::Div | Kind::Reshape | Kind::Identity => users.extend(flow.value_users(user).take(2)),
            _ => {}
        }
    }
    false
}

pub fn is_squared_difference<'a>(flow: &Flow<'a>, node: Node<'a>) -> bool {
    flow.kind(node) == Kind::Magnitude
        && flow.value_inputs(node).filter(|&input| flow.has(input, FED | AFTER_LAYER)).count() > 1
}

/// Sigmoid cross-entropy is no op of its own, but `select(x >= 0, x, 0) - x * labels + log(1 + exp(-|x|))`.
fn is_in_sigmoid_cross_entropy<'a>(flow: &Flow<'a>, product: Node<'a>) -> bool {
    flow.value_users(product).any(|user| {
        flow.kind(user) == Kind::Sub && user.input(0).is_some_and(|positive| flow.kind(positive.node) == Kind::Select)
    })
}

impl<'a> Comparison<'a> {
    /// Whether it scores classes or asks for equality, which nobody does with a network's own input.
    pub fn takes_classes(&self, flow: &Flow<'a>) -> bool {
        matches!(flow.kind(self.node), Kind::Loss | Kind::Metric | Kind::Compare)
    }

    /// The tensor that the target was made from, as a whole. Two heads with the same labels have the same source.
    pub fn source(&self, flow: &Flow<'a>) -> Output<'a> {
        let before = |tensor: &Output<'a>| {
            let is_part = matches!(flow.kind(tensor.node), Kind::Slice | Kind::Split | Kind::Gather);
            let mut fed = flow.value_inputs(tensor.node).take(3).filter(|&input| flow.is_raw(input));
            let only = fed.next().filter(|_| !is_part && fed.next().is_none())?;
            tensor.node.inputs().flatten().find(|input| input.node.id() == only.id())
        };
        std::iter::successors(Some(self.target), before).take(MAX_LABEL_STEPS).last().unwrap_or(self.target)
    }
}
