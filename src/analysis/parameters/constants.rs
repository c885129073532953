//! Which constants are weights. Nothing here reads a large tensor's bytes, or needs a walk over the whole graph.

use hashbrown::{HashMap, HashSet};

use super::Entry;
use crate::analysis::variables::constant_value;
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

/// Equal for equal tensors, and seldom for others. It reads only a few elements.
pub fn fingerprint(tensor: &Tensor) -> (DType, Vec<u64>, Vec<String>) {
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
    let as_weight = |used: Use<'_>| used.slot == 1 && matches!(used.consumer.op(), "BiasAdd" | "MatMul" | "Conv2D");
    let is_used_as_one = || was_variable(node) || node.uses().take(MAX_CONSUMERS).any(as_weight);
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
        reader.op() == "Identity" && (last() == "read" || last().starts_with("ReadVariableOp"))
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
    let is_assigned = |used: Use<'_>| used.slot == 1 && matches!(used.consumer.op(), "Assign" | "AssignVariableOp");
    if constant.uses().take(MAX_CONSUMERS).any(is_assigned) {
        return true;
    }
    let mut reached = vec![constant];
    for next in 0..MAX_CONSUMERS {
        let Some(&node) = reached.get(next) else { return true };
        let op = node.op();
        if matches!(op, "Assign" | "AssignVariableOp")
            || op.ends_with("Dataset")
            || ["QueueEnqueue", "InitializeTable", "LookupTableImport"].iter().any(|start| op.starts_with(start))
        {
            continue;
        }
        let prepares =
            matches!(op, "Identity" | "Cast" | "Reshape" | "Transpose" | "Slice" | "Mul" | "Switch" | "Merge");
        if (next > 0 && !prepares) || node.uses().len() == 0 {
            return false;
        }
        reached.extend(node.consumers().take(MAX_CONSUMERS));
    }
    false
}
