//! Every stored tensor of a model, and which of them are parameters.

mod buffers;
mod constants;
mod entry;
mod variables;

pub use constants::{Fingerprint, could_be_weight, fingerprint, holds_weights};
pub use entry::Entry;

use super::Analysis;
use crate::model::{Graph, MAIN, Model, WeightKind};
use crate::ops::{Dialect, Trait};
use crate::tensor::Tensor;

pub struct Parameters {
    /// Parameters only.
    pub entries: Vec<Entry>,
    /// The number of elements in all of them.
    pub count: u64,
    pub bytes: u64,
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
    if model.main().has(Trait::Variable) {
        super::parallel::beside(|| _ = analysis.variables(), || analysis.roles());
    }
    let mut weights: Vec<_> = model.weights.iter().map(Entry::from).collect();
    if !weights.is_empty() {
        for node in model.graphs().iter().flat_map(Graph::nodes) {
            if let Some(entry) = node.weight().and_then(|id| weights.get_mut(id.index())) {
                entry.node.get_or_insert(node.key());
            }
        }
    }
    let mut entries = match model.dialect() {
        Dialect::TensorFlow => {
            variables::judge(analysis, &mut weights);
            let mut constants = constants::entries(model, all);
            let has_learned_variables = weights.iter().any(|entry| entry.kind == WeightKind::Parameter);
            demote(&mut constants, |entry| is_fixed_beside_variables(analysis, entry, has_learned_variables));
            demote(&mut constants, |entry| is_initial_state_or_mask(model, entry));
            constants
        }
        Dialect::Tflite => {
            demote_idle(model, &mut weights);
            Vec::new()
        }
        Dialect::Keras | Dialect::Checkpoint => Vec::new(),
    };
    entries.extend(weights);
    entries.retain(|entry| all || entry.kind == WeightKind::Parameter);
    entries
}

fn demote(entries: &mut [Entry], is_bookkeeping: impl Fn(&Entry) -> bool) {
    for entry in entries.iter_mut().filter(|entry| entry.kind == WeightKind::Parameter && is_bookkeeping(entry)) {
        entry.kind = WeightKind::Bookkeeping;
    }
}

/// The scales of a blockwise tensor are a constant that no operator takes. Subgraphs may share a constant, and then
/// one use in any of them makes it a parameter.
fn demote_idle(model: &Model, weights: &mut [Entry]) {
    let mut is_used = vec![false; weights.len()];
    for (node, id) in model.graphs().iter().flat_map(Graph::nodes).filter_map(|node| Some((node, node.weight()?))) {
        let tensor = &weights[id].tensor;
        is_used[id] |= !constants::is_unused(model, node)
            && !buffers::is_initial_state(model, node, tensor)
            && !buffers::is_mask(node, tensor)
            && !buffers::is_filler(node, tensor);
    }
    for (entry, _) in weights.iter_mut().zip(is_used).filter(|(_, is_used)| !is_used) {
        entry.kind = WeightKind::Bookkeeping;
    }
}

fn is_initial_state_or_mask(model: &Model, entry: &Entry) -> bool {
    let Some(node) = entry.node.map(|node| model.node(node)) else { return false };
    buffers::is_initial_state(model, node, &entry.tensor) || buffers::is_mask(node, &entry.tensor)
}

/// Where variables hold the weights, most constants serve a loss, or are a mean image, a mask or a table of
/// positions. Only those that a layer takes as its weights are parameters too, as in a pretrained part.
fn is_fixed_beside_variables(analysis: &Analysis, entry: &Entry, has_learned_variables: bool) -> bool {
    let Some(node) = entry.node.filter(|_| !analysis.variables().all().is_empty()) else { return false };
    (node.graph == MAIN && analysis.roles().only_for_training(node))
        || (has_learned_variables && !constants::reaches_layer(analysis.model(), analysis.model().node(node)))
}

#[cfg(test)]
mod tests;
