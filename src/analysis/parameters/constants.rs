//! Which constants are weights. Nothing here reads a large tensor's bytes, or needs a walk over the whole graph.

use hashbrown::{HashMap, HashSet};

use super::entry::Entry;
use crate::analysis::trace::plain_callee;
use crate::analysis::variables::{ADAPTERS, constant_value};
use crate::format::checkpoint::{Named, kinds_by_name};
use crate::model::{Model, Node, Use, WeightKind, WeightSource};
use crate::ops::Trait;
use crate::tensor::{DType, Element, Number, Storage, Tensor};

/// A node this small lies on a page that has been read already.
const SMALL_NODE_BYTES: usize = 1024;
/// How many consumers are asked, before a constant is taken to be part of the model.
const MAX_CONSUMERS: usize = 16;
/// How many elements tell apart two constants of the same dtype and shape.
const SAMPLED_ELEMENTS: u64 = 32;

/// The constants of the main graph, or only its parameters, and then the parameters in function bodies.
pub(super) fn entries(model: &Model, all: bool) -> Vec<Entry> {
    let mut entries: Vec<_> = model.main().nodes_of(Trait::Constant).filter_map(|node| entry(node, all)).collect();
    judge_leftovers(model, &mut entries);
    // Tracing copies a constant into every function that it makes of the same code. Equal constants within one
    // function are no such copies, so each is known by how many came before it there.
    let mut seen = HashSet::new();
    for graph in model.functions() {
        let mut counts = HashMap::new();
        for entry in graph.nodes_of(Trait::Constant).filter_map(|node| entry(node, false)) {
            let content = fingerprint(&entry.tensor);
            let count = counts.entry(content.clone()).or_insert(0_usize);
            *count += 1;
            if seen.insert((content, *count)) {
                entries.push(Entry { name: format!("{}@{}", entry.name, graph.name()), ..entry });
            }
        }
    }
    entries
}

/// A graph that was frozen with every variable kept has its optimizer's too. Nothing computes with them, and they
/// keep the names by which a checkpoint's are told apart.
fn judge_leftovers(model: &Model, entries: &mut [Entry]) {
    let is_leftover = |entry: &Entry| {
        entry.kind == WeightKind::Parameter && entry.node.is_some_and(|node| !is_computed_with(model.node(node)))
    };
    if !entries.iter().any(is_leftover) {
        return;
    }
    let named =
        entries.iter().map(|it| Named { name: &it.name, dtype: Some(it.tensor.dtype), shape: it.tensor.shape() });
    let kinds = kinds_by_name(&named.collect::<Vec<_>>());
    for (entry, kind) in entries.iter_mut().zip(kinds) {
        if kind == WeightKind::Optimizer && is_leftover(entry) {
            entry.kind = kind;
        }
    }
}

/// Whether anything but a read, a saver or an update of the constant itself takes it.
fn is_computed_with(constant: Node<'_>) -> bool {
    let computes = |user: Node<'_>| !user.is_any(&[Trait::Saves, Trait::WritesVariable, Trait::TestsInitialization]);
    constant.consumers().take(MAX_CONSUMERS).any(|user| match user.is(Trait::Identity) {
        true => user.consumers().take(MAX_CONSUMERS).any(computes),
        false => computes(user),
    })
}

/// Whether no node takes it, and its graph does not return it.
pub(super) fn is_unused(model: &Model, node: Node<'_>) -> bool {
    let results = node.graph().function().into_iter().flat_map(|function| &function.results);
    let outputs = model.ends.iter().flat_map(|ends| &ends.outputs);
    node.uses().len() == 0
        && !results.take(MAX_CONSUMERS).any(|result| result.edge.source() == Some(node.id()))
        && !outputs.take(MAX_CONSUMERS).any(|output| output.node == node.key())
}

/// Whether a layer takes the constant as its kernel, bias, statistics or embedding, perhaps inside a function.
pub(super) fn reaches_layer(model: &Model, constant: Node<'_>) -> bool {
    let is_vector = constant.output(0).stored_shape().dims().is_some_and(|dims| dims.len() == 1);
    let mut reached = vec![constant];
    for next in 0..MAX_CONSUMERS {
        let Some(&node) = reached.get(next) else { break };
        for used in node.uses().take(MAX_CONSUMERS).filter(|used| used.port.is_some()) {
            let Use { consumer, slot, .. } = used;
            if takes_as_weight(used) || consumer.is(if slot == 0 { Trait::Gathers } else { Trait::NormalisesBatch }) {
                return true;
            }
            if consumer.is(Trait::Adds) && is_vector {
                return true;
            }
            match plain_callee(model, consumer) {
                Some((graph, function)) => reached.extend(function.arguments.get(slot).map(|&id| graph.node(id))),
                None if slot == 0 && (consumer.is(Trait::Forwards) || consumer.is_any(ADAPTERS)) => {
                    reached.push(consumer)
                }
                None => {}
            }
        }
    }
    was_variable(constant)
}

fn takes_as_weight(used: Use<'_>) -> bool {
    used.slot == 1 && used.consumer.is_any(&[Trait::SumsProducts, Trait::AddsBias])
}

fn entry(node: Node<'_>, all: bool) -> Option<Entry> {
    let tensor = constant_value(node)?.ok()?;
    let learned = could_be_weight(node, &tensor) && !in_gradient(node) && !only_sets_up(node);
    (learned || all).then(|| Entry {
        name: node.name().to_owned(),
        source: WeightSource::Constant,
        kind: if learned { WeightKind::Parameter } else { WeightKind::Bookkeeping },
        tensor,
        node: Some(node.key()),
    })
}

/// Equal for equal tensors, and seldom for others.
pub type Fingerprint = (DType, Vec<u64>, Vec<String>);

/// It reads only a few elements.
pub fn fingerprint(tensor: &Tensor) -> Fingerprint {
    let sample = tensor.values().map(|values| {
        let indices = (0..values.count()).step_by(values.count().div_ceil(SAMPLED_ELEMENTS).max(1) as usize);
        indices.map(|index| Element::to_string(&values.get(index))).collect()
    });
    (tensor.dtype, tensor.dims.clone(), sample.unwrap_or_default())
}

/// Floats, and the integers that quantisation makes of them.
pub fn holds_weights(dtype: DType) -> bool {
    match dtype.number() {
        Number::Float | Number::Complex => true,
        Number::Signed | Number::Unsigned => dtype.width() <= Some(2) || dtype == DType::Qint32,
        Number::Bool | Number::Other => false,
    }
}

/// Whether a constant holds what training could have produced, and not a shape, an epsilon or a block of zeros.
pub fn could_be_weight(node: Node<'_>, tensor: &Tensor) -> bool {
    let is_used_as_one = || was_variable(node) || node.uses().take(MAX_CONSUMERS).any(takes_as_weight);
    holds_weights(tensor.dtype)
        && match tensor.count() {
            0 => false,
            1 => is_used_as_one(),
            _ => !is_fill(node, tensor) || is_used_as_one(),
        }
}

/// Freezing leaves the nodes that read a variable under their old names.
fn was_variable(node: Node<'_>) -> bool {
    let reads = |reader: Node<'_>| {
        let last = || reader.name().rsplit('/').next().unwrap_or_default();
        reader.is(Trait::Identity) && (last() == "read" || last().starts_with("ReadVariableOp"))
    };
    node.consumers().take(MAX_CONSUMERS).any(reads)
}

fn is_fill(node: Node<'_>, tensor: &Tensor) -> bool {
    node.encoded().len() <= SMALL_NODE_BYTES
        && tensor.values().is_ok_and(
            |values| matches!(values.storage(), Storage::Leading(bytes) if Some(bytes.len()) <= tensor.dtype.width()),
        )
}

fn in_gradient(node: Node<'_>) -> bool {
    let scopes = node.name().rsplit_once('/').map_or("", |(scopes, _)| scopes);
    scopes.split('/').any(|scope| scope.starts_with("gradients") || scope == "gradient_tape")
}

/// Whether the constant is there to fill a variable, a dataset, a queue or a table.
fn only_sets_up(constant: Node<'_>) -> bool {
    let is_assigned = |used: Use<'_>| used.slot == 1 && used.consumer.is(Trait::Assigns);
    if constant.uses().take(MAX_CONSUMERS).any(is_assigned) {
        return true;
    }
    let mut reached = vec![constant];
    for next in 0..MAX_CONSUMERS {
        let Some(&node) = reached.get(next) else { return true };
        if node.is_any(&[Trait::Assigns, Trait::Pipeline, Trait::FillsTableFromTensors]) {
            continue;
        }
        let prepares =
            node.is_any(ADAPTERS) || node.is_any(&[Trait::Forwards, Trait::Slices, Trait::Multiplies, Trait::Merge]);
        if (next > 0 && !prepares) || node.uses().len() == 0 {
            return false;
        }
        reached.extend(node.consumers().take(MAX_CONSUMERS));
    }
    false
}
