//! Every stored tensor of a model, and which of them are parameters.

use super::Analysis;
use crate::model::{NodeRef, WeightKind, WeightSource};
use crate::tensor::{Number, Tensor};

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
    pub tensor: Tensor,
    /// The node that holds it, if one does.
    pub node: Option<NodeRef>,
}

impl Parameters {
    pub(super) fn collect(analysis: &Analysis) -> Self {
        let entries: Vec<_> = stored_tensors(analysis).filter(|entry| entry.kind == WeightKind::Parameter).collect();
        let total =
            |size: fn(&Tensor) -> u64| entries.iter().fold(0, |sum, entry| size(&entry.tensor).saturating_add(sum));
        Self { count: total(Tensor::count), bytes: total(Tensor::byte_size), entries }
    }
}

/// The constants of the main graph, then the model's weights, parameters or not.
pub fn stored_tensors(analysis: &Analysis) -> impl Iterator<Item = Entry> {
    let model = analysis.model();
    let constants = model.main().nodes_of(&["Const"]).filter_map(|node| {
        let tensor = node.constant()?.ok()?;
        let learned = tensor.dtype.number() == Number::Float && tensor.count() > 1;
        let kind = if learned { WeightKind::Parameter } else { WeightKind::Bookkeeping };
        Some(Entry {
            name: node.name().to_owned(),
            source: WeightSource::Constant,
            kind,
            tensor,
            node: Some(node.key()),
        })
    });
    let weights = model.weights.iter().cloned();
    constants.chain(weights.map(|weight| Entry {
        name: weight.name,
        source: weight.source,
        kind: weight.kind,
        tensor: weight.tensor,
        node: None,
    }))
}
