//! The entry points that a model declares.

use super::{Model, OutputRef};
use crate::tensor::{DType, Shape};

#[derive(Clone, Debug)]
pub struct Signature {
    pub key: String,
    /// Sorted by key.
    pub inputs: Vec<SignatureTensor>,
    /// Sorted by key.
    pub outputs: Vec<SignatureTensor>,
}

#[derive(Clone, Debug)]
pub struct SignatureTensor {
    pub key: String,
    /// As the runtime wants it. Empty for a sparse or ragged tensor, which has `components` instead.
    pub name: String,
    pub dtype: Option<DType>,
    pub shape: Shape,
    /// `None` if the name is not in the graph.
    pub output: Option<OutputRef>,
    pub components: Vec<SignatureTensor>,
}

impl SignatureTensor {
    /// The dense tensors that make it up: itself, or its components at any depth.
    pub fn parts(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            loop {
                let next = pending.pop()?;
                if next.components.is_empty() {
                    return Some(next);
                }
                pending.extend(next.components.iter().rev());
            }
        })
    }
}

impl Model {
    /// The signature to use when none is named: one with a customary key, or else the first that gives anything.
    pub fn main_signature(&self) -> Option<&Signature> {
        let usable = || self.signatures.iter().filter(|signature| !signature.outputs.is_empty());
        let named = |key: &&str| usable().find(|signature| signature.key == *key);
        ["serving_default", "default", "predict", "serve"].iter().find_map(named).or_else(|| usable().next())
    }
}

/// Inputs and outputs of the main graph, in the order that the file gives.
#[derive(Clone, Debug, Default)]
pub struct Ends {
    pub inputs: Vec<OutputRef>,
    pub outputs: Vec<OutputRef>,
}
