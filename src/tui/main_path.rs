//! One step up or down the path that the data takes, past weights, shapes and gradients.

use hashbrown::HashSet;

use super::state::State;
use crate::analysis::roles::Role;
use crate::model::{Node, Output, OutputRef};
use crate::ops::Trait;
use crate::tensor::DType;

/// Arithmetic on weights or shapes is short, so whatever reaches further back than this is taken for data.
const MOST_VISITED: usize = 64;
/// Of a node's inputs or consumers.
const MOST_COMPARED: usize = 256;

/// The first input that carries data, or else the first.
pub fn input(node: Node<'_>) -> Option<OutputRef> {
    let mut inputs = node.inputs().flatten().take(MOST_COMPARED);
    inputs.clone().find(|input| carries_data(input.node)).or_else(|| inputs.next()).map(Output::key)
}

/// Of those that take the tensor, or else any other output of its node, the one that the model goes on through.
pub fn consumer(tensor: Output<'_>, state: &State) -> Option<OutputRef> {
    let role = |node: Node<'_>| state.ready().roles.map_or(Role::Model, |roles| roles.of(node.key()));
    let best = tensor.node.uses().take(MOST_COMPARED).min_by_key(|used| {
        let (user, is_control) = (used.consumer, used.port.is_none());
        (is_control, used.port != Some(tensor.port), role(user), user.is(Trait::ReadsShape), user.uses().len() == 0)
    })?;
    Some(best.consumer.output(0).key())
}

/// Whether the node's value depends on what is fed, and not only on constants, weights and shapes.
fn carries_data(start: Node<'_>) -> bool {
    let (mut pending, mut seen) = (vec![start], HashSet::new());
    while let Some(node) = pending.pop() {
        let is_stored = node.is_any(&[Trait::Constant, Trait::Variable]) || node.weight().is_some();
        if is_stored || node.is(Trait::ReadsShape) || !seen.insert(node.id()) {
            continue;
        }
        let is_fed = node.input(0).is_none() && node.output(0).dtype() != Some(DType::Resource);
        if is_fed || node.is(Trait::Dequeues) || seen.len() > MOST_VISITED {
            return true;
        }
        pending.extend(node.inputs().flatten().take(MOST_COMPARED).map(|input| input.node));
    }
    false
}
