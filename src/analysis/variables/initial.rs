//! The value that a variable has before training, where the graph stores one.

use super::captures::source;
use super::restore::{before_identities, reads_fixed_file};
use super::variable::Variable;
use crate::error::{Error, Result};
use crate::model::{Model, Node, Output};
use crate::ops::Trait;
use crate::tensor::{Element, Storage, Tensor};

/// An initialiser is a handful of nodes.
const MAX_INITIALIZER_NODES: usize = 32;
/// The first that applies names how an op draws its numbers.
const DISTRIBUTIONS: [(Trait, &str); 4] = [
    (Trait::Orthogonalises, "orthogonal"),
    (Trait::DrawsUniform, "uniform"),
    (Trait::DrawsTruncated, "truncated normal"),
    (Trait::Random, "normal"),
];
const MAX_RANK: u64 = 254;

/// The name of the node that gives the initial value, and that value. The error says why none is stored.
pub(super) fn initial_value<'a>(model: &'a Model, variable: &Variable) -> Result<(&'a str, Tensor)> {
    let tensor = initializer(model, variable).and_then(before_identities);
    let node = tensor.ok_or_else(|| Error::missing("the graph gives it no initial value"))?.node;
    let stored = node.constant().or_else(|| fill(node).map(Ok));
    let stored = stored.ok_or_else(|| Error::missing(describe(node)))?;
    Ok((node.name(), stored?))
}

fn initializer<'a>(model: &'a Model, variable: &Variable) -> Option<Output<'a>> {
    let node = model.node(variable.node);
    let named = |name: &str| node.graph().lookup(name).filter(|_| !name.is_empty());
    let stated = variable.def.as_ref().and_then(|def| {
        let assigned = || named(&def.initializer_name)?.node.input(1);
        named(&def.initial_value_name).map(|found| found.output()).or_else(assigned)
    });
    stated.or_else(|| assigned_value(node))
}

/// The value of `NAME/Assign`, or else of the one assignment that no saver makes.
fn assigned_value(variable: Node<'_>) -> Option<Output<'_>> {
    let assigns = variable.uses().filter(|used| used.slot == 0 && used.consumer.is(Trait::Assigns));
    let values = assigns.filter_map(|used| Some((used.consumer.name(), used.consumer.input(1)?)));
    let own = values.clone().find(|(name, _)| name.strip_prefix(variable.name()) == Some("/Assign"));
    // Of several assignments under other names, there is no telling which runs first.
    let mut others = values.filter(|(_, value)| !comes_from_saver(*value));
    own.or_else(|| others.next().filter(|_| others.next().is_none())).map(|(_, value)| value)
}

fn comes_from_saver(value: Output<'_>) -> bool {
    before_identities(value).is_some_and(|value| value.node.is(Trait::Restores) && !reads_fixed_file(value.node))
}

fn constant_input(node: Node<'_>, index: usize) -> Option<Tensor> {
    source(node.input(index)?)?.constant()?.ok()
}

fn fill(node: Node<'_>) -> Option<Tensor> {
    let sizes = node.is(Trait::Fills).then(|| constant_input(node, 0))?.filter(|sizes| sizes.count() <= MAX_RANK)?;
    let dims = sizes.values().ok()?.iter().map(|size| size.integer()?.try_into().ok()).collect::<Option<_>>()?;
    let value = constant_input(node, 1).filter(|value| value.count() == 1)?;
    Some(Tensor::new(value.dtype, dims, move || {
        Ok(match value.values()?.storage() {
            Storage::Dense { bytes, .. } => Storage::Leading(bytes.clone()),
            repeating => repeating.clone(),
        })
    }))
}

fn describe(value: Node<'_>) -> String {
    let mut near = vec![value];
    for next in 0..MAX_INITIALIZER_NODES {
        let Some(&node) = near.get(next) else { break };
        if let Some((_, distribution)) = DISTRIBUTIONS.iter().find(|(wanted, _)| node.is(*wanted)) {
            let range = spread(value, node, node.is(Trait::DrawsUniform)).unwrap_or_default();
            return format!("it starts from random numbers ({distribution}{range})");
        }
        if node.is(Trait::Variable) {
            return format!("it starts from the value of {}", node.name());
        }
        if node.is(Trait::Restores) {
            return "it starts from a value in another checkpoint".to_owned();
        }
        near.extend(node.inputs().flatten().take(MAX_INITIALIZER_NODES).map(|input| input.node));
    }
    format!("it starts from the result of {} ({})", value.name(), value.op())
}

/// The numbers of `random * scale + offset`, which is how TensorFlow builds its random initialisers.
fn spread(value: Node<'_>, random: Node<'_>, uniform: bool) -> Option<String> {
    let number = |node, index| -> Option<Element> {
        constant_input(node, index).filter(|number| number.count() == 1)?.values().ok()?.iter().next()
    };
    let scaled = value.input(0).filter(|_| value.is(Trait::Adds))?.node;
    scaled.input(0).filter(|input| scaled.is(Trait::Multiplies) && input.node.id() == random.id())?;
    let offset = number(value, 1)?;
    if uniform {
        let width = scaled.input(1).filter(|width| width.node.is(Trait::Subtracts))?.node;
        (number(width, 1)? == offset).then_some(format!(" from {offset} to {}", number(width, 0)?))
    } else {
        Some(format!(", mean {offset}, stddev {}", number(scaled, 1)?))
    }
}
