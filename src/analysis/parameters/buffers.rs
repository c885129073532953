//! Stored numbers that training does not produce: recurrent state, accumulators, and what a loop starts from.

use crate::analysis::variables::{Variable, source};
use crate::model::{Model, Node, Output, Use};
use crate::ops::Trait;
use crate::tensor::{Storage, Tensor};

/// A variable's writes are among its first few consumers.
const MAX_USES: usize = 32;
/// How many elements must be zero for a constant to pass as a block of zeros.
const SAMPLED_ELEMENTS: usize = 256;

/// Whether a variable is working memory: it is declared untrainable, starts blank, and is filled as the graph runs.
///
/// Batch norm's statistics start blank too, but they move by a running average, and an embedding that is loaded
/// through a placeholder is only copied into its variable. Both are parameters.
pub fn is_buffer(model: &Model, variable: &Variable) -> bool {
    let node = model.node(variable.node);
    let is_fill = |tensor: Tensor| {
        tensor
            .values()
            .is_ok_and(|values| matches!(values.storage(), Storage::Leading(_)) && values.stored_count() <= 1)
    };
    let writes = || node.uses().take(MAX_USES).filter(|used| used.slot == 0 && used.consumer.is(Trait::WritesVariable));
    variable.is_untrainable()
        && writes().any(|write| stores_activations(node, write.consumer))
        && variable.initial_tensor(model).is_some_and(is_fill)
}

fn stores_activations(variable: Node<'_>, write: Node<'_>) -> bool {
    if !write.is(Trait::Assigns) {
        return !write.is_any(&[Trait::Decrements, Trait::AppliesGradient]) && !is_vector(variable);
    }
    const COPIED: &[Trait] = &[Trait::Constant, Trait::Fills, Trait::Placeholder, Trait::Restores, Trait::Variable];
    let is_computed = |value: &Node<'_>| !value.is_any(COPIED) && !value.is_any(&[Trait::IgnoresValues, Trait::Merge]);
    let value = write.input(1).and_then(source).filter(is_computed);
    value.is_some_and(|value| !is_running_average(variable, value)) && !is_vector(variable)
}

/// Statistics have one number for each channel, however they are kept up to date. State has a batch too.
fn is_vector(variable: Node<'_>) -> bool {
    let shape = variable.attr_shape("shape").unwrap_or_default();
    shape.dims().is_none_or(|dims| dims.len() == 1)
}

/// `variable * decay + …`, or `variable - …`.
fn is_running_average(variable: Node<'_>, value: Node<'_>) -> bool {
    fn operands(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
        node.inputs().take(2).flatten().filter_map(source)
    }
    let is_variable = |node: Node<'_>| node.key() == variable.key();
    let is_decayed = |term: Node<'_>| term.is(Trait::Multiplies) && operands(term).any(is_variable);
    value.is_any(&[Trait::Adds, Trait::Subtracts]) && operands(value).any(|term| is_variable(term) || is_decayed(term))
}

/// Whether a constant is the zeros that a loop starts from and then replaces, such as an RNN's first state.
pub fn is_initial_state(model: &Model, constant: Node<'_>, tensor: &Tensor) -> bool {
    let is_zeros = || tensor.values().is_ok_and(|all| all.iter().take(SAMPLED_ELEMENTS).all(|x| x.real() == Some(0.0)));
    let mut uses = constant.uses().take(MAX_USES).peekable();
    uses.peek().is_some() && uses.all(|used| is_loop_variable(model, used)) && is_zeros()
}

fn is_loop_variable(model: &Model, Use { consumer, slot, .. }: Use<'_>) -> bool {
    if !consumer.is(Trait::Loop) {
        return consumer.is(Trait::Enter) && consumer.attr_bool("is_constant") == Some(false);
    }
    let callees = model.callees(consumer);
    let body = callees.iter().find(|callee| callee.attr.as_ref().is_some_and(|attr| attr.starts_with("body")));
    let returned = || -> Option<Output<'_>> {
        let body = body?.graph?;
        body.follow(body.function()?.results.get(slot)?.edge)
    };
    returned().and_then(source).is_some_and(|node| node.argument_position().is_none() && node.weight().is_none())
}
