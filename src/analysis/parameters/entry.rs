//! One stored tensor of a model.

use crate::model::{NodeRef, Weight, WeightKind, WeightSource};
use crate::tensor::Tensor;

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

impl From<&Weight> for Entry {
    fn from(weight: &Weight) -> Self {
        let Weight { name, source, kind, tensor } = weight.clone();
        Self { name, source, kind, tensor, node: None }
    }
}
