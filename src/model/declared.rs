//! What a format states outright about a node and its outputs.

use std::sync::Arc;

use super::{Settings, WeightId};
use crate::tensor::{DType, Quantization, Shape};

/// What a TensorFlow node would leave to its op's signature.
#[derive(Clone, Default)]
pub struct Declared {
    pub outputs: Vec<DeclaredOutput>,
    /// What each edge is to the op, such as `filter`. May be shorter than the edges.
    pub input_names: Vec<String>,
    /// The positions, in rising order, of the optional inputs that the node leaves out. They have no edges.
    pub omitted_inputs: Vec<usize>,
    pub settings: Option<Box<Settings>>,
    /// The stored value that this node stands for.
    pub weight: Option<WeightId>,
    /// The file holds a program for this node, which the model's own loader would run. tftui never does.
    pub carries_code: bool,
    /// The stock runtime of the format lacks the op.
    pub is_custom: bool,
}

#[derive(Clone, Debug, Default)]
pub struct DeclaredOutput {
    /// As the model's runtime spells it. It may be empty, or shared with another tensor.
    pub name: String,
    pub dtype: Option<DType>,
    pub shape: Shape,
    /// The number by which the runtime knows the tensor, if it numbers them.
    pub index: Option<usize>,
    pub quantization: Option<Arc<Quantization>>,
}
