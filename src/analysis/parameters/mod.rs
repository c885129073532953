//! Every stored tensor of a model, and which of them are parameters.

mod constants;
mod variables;

pub use constants::{could_be_weight, fingerprint, holds_weights};

use super::Analysis;
use crate::model::{Graph, MAIN, NodeRef, WeightKind, WeightSource};
use crate::ops::Dialect;
use crate::tensor::Tensor;

pub struct Parameters {
    /// Parameters only.
    pub entries: Vec<Entry>,
    /// The number of elements in all of them.
    pub count: u64,
    pub bytes: u64,
}

#[derive(Clone)]
pub struct Entry {
    pub name: String,
    pub source: WeightSource,
    pub kind: WeightKind,
    /// For [`WeightSource::Declared`], reading it fails with the reason why no value is stored.
    pub tensor: Tensor,
    /// The node that holds it, if one does. For a partitioned variable, that of its first part.
    pub node: Option<NodeRef>,
}

impl Parameters {
    pub(super) fn collect(analysis: &Analysis) -> Self {
        let entries = entries(analysis, false);
        let total =
            |size: fn(&Tensor) -> u64| entries.iter().fold(0, |sum, entry| size(&entry.tensor).saturating_add(sum));
        Self { count: total(Tensor::count), bytes: total(Tensor::byte_size), entries }
    }
}

/// The parameters, and with them every other constant of the main graph and every other weight.
pub fn stored_tensors(analysis: &Analysis) -> impl Iterator<Item = Entry> {
    entries(analysis, true).into_iter()
}

/// Constants, then the model's weights, then variables that the checkpoint does not have.
fn entries(analysis: &Analysis, all: bool) -> Vec<Entry> {
    let model = analysis.model();
    let mut weights: Vec<_> = (model.weights.iter().cloned())
        .map(|weight| Entry {
            name: weight.name,
            source: weight.source,
            kind: weight.kind,
            tensor: weight.tensor,
            node: None,
        })
        .collect();
    if !weights.is_empty() {
        for node in model.graphs().iter().flat_map(Graph::nodes) {
            if let Some(entry) = node.weight().and_then(|id| weights.get_mut(id.index())) {
                entry.node.get_or_insert(node.key());
            }
        }
    }
    let mut entries = Vec::new();
    if model.dialect() == Dialect::TensorFlow {
        entries = constants::entries(model, all);
        // Where variables hold the weights, many constants serve a loss or a metric.
        for entry in entries.iter_mut().filter(|entry| entry.kind == WeightKind::Parameter) {
            let in_main = entry.node.filter(|node| node.graph == MAIN && !analysis.variables().all().is_empty());
            if in_main.is_some_and(|node| analysis.roles().only_for_training(node)) {
                entry.kind = WeightKind::Bookkeeping;
            }
        }
        variables::judge(analysis, &mut weights);
    }
    entries.extend(weights);
    entries.retain(|entry| all || entry.kind == WeightKind::Parameter);
    entries
}

#[cfg(test)]
mod tests;
