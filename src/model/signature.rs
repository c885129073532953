//! The entry points that a model declares.

use super::OutputRef;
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

/// Inputs and outputs of the main graph, in the order that the file gives.
#[derive(Clone, Debug, Default)]
pub struct Ends {
    pub inputs: Vec<OutputRef>,
    pub outputs: Vec<OutputRef>,
}
