//! Stored numbers that training does not produce: recurrent state, accumulators, masks, and what a loop starts
//! from.

use crate::analysis::variables::{Variable, source};
use crate::model::{Model, Node, Output, Use};
use crate::ops::{Family, Operator, Trait};
use crate::tensor::{Storage, Tensor};

/// A variable's writes are among its first few consumers.
const MAX_USES: usize = 32;
/// How many elements must be zero for a constant to pass as a block of zeros.
const SAMPLED_ELEMENTS: usize = 256;
/// Fewer learned numbers may have just two values by chance.
const SMALLEST_MASK: u64 = 9;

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

/// Whether a constant is a matrix of just two values that is only added to or multiplied with another, as a causal
/// attention mask is.
pub fn is_mask(constant: Node<'_>, tensor: &Tensor) -> bool {
    let masks = |used: Use<'_>| {
        matches!(used.consumer.family(), Some(Family::Arithmetic(_))) || used.consumer.is(Trait::Selects)
    };
    let is_matrix = tensor.count() >= SMALLEST_MASK && tensor.dims.iter().filter(|&&size| size > 1).count() > 1;
    is_matrix && is_only_used(constant, masks) && count_values(tensor) == 2
}

/// Whether a constant is one number that a converter has spread over a shape, as for `0 - x` or `where(mask, x, 0)`.
pub fn is_filler(constant: Node<'_>, tensor: &Tensor) -> bool {
    let fills = |Use { consumer, slot, .. }: Use<'_>| match consumer.family() {
        Some(Family::Arithmetic(Operator::Subtract)) => slot == 0,
        Some(Family::Arithmetic(Operator::Maximum | Operator::Minimum)) => true,
        _ => consumer.is(Trait::Selects),
    };
    is_only_used(constant, fills) && count_values(tensor) == 1
}

/// It looks past a change of dtype, such as a float16 model has after each constant.
fn is_only_used(constant: Node<'_>, accepts: fn(Use<'_>) -> bool) -> bool {
    let is_accepted = |used: Use<'_>| match used.consumer.is(Trait::Requantizes) {
        true => used.consumer.uses().take(MAX_USES).all(accepts),
        false => accepts(used),
    };
    constant.uses().len() > 0 && constant.uses().take(MAX_USES).all(is_accepted)
}

/// How many different values a sample of the elements has, up to three.
fn count_values(tensor: &Tensor) -> usize {
    let Ok(values) = tensor.values() else { return 0 };
    // An odd step seldom stays in one column.
    let step = (values.count() as usize / SAMPLED_ELEMENTS) | 1;
    let mut seen = Vec::new();
    for value in (0..values.count()).step_by(step).map(|index| values.get(index).real()) {
        if !seen.contains(&value) {
            seen.push(value);
        }
        if seen.len() > 2 {
            break;
        }
    }
    seen.len()
}
