//! The JSON that several commands share.

use serde::{Serialize, Serializer};

use super::out::type_text;
use crate::analysis::shapes::{MultiplyAdds, Shapes};
use crate::model::{Node, Output};
use crate::tensor::{DType, Shape};

/// A list that is written as it is produced.
pub struct List<I>(pub I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for List<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone())
    }
}

/// An object with its keys in the order given.
pub struct Object<K, V>(pub Vec<(K, V)>);

impl<K: Serialize, V: Serialize> Serialize for Object<K, V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}

#[derive(Serialize)]
pub struct Tensor {
    pub name: String,
    pub dtype: Option<DType>,
    pub shape: Shape,
}

impl Tensor {
    pub fn of(output: Output<'_>, shapes: &Shapes) -> Self {
        Self { name: output.name(), dtype: output.dtype(), shape: shapes.of(output.key()) }
    }

    pub fn outputs_of(node: Node<'_>, shapes: &Shapes) -> Vec<Self> {
        let tensor =
            |(port, dtype)| Self { name: node.output(port).name(), dtype, shape: shapes.of(node.output(port).key()) };
        node.ports().into_iter().map(|port| port.dtype).enumerate().map(tensor).collect()
    }

    pub fn type_text(&self) -> String {
        type_text(self.dtype, &self.shape)
    }
}

#[derive(Serialize)]
pub struct NodeRow<'a> {
    name: &'a str,
    op: &'a str,
    inputs: Vec<std::borrow::Cow<'a, str>>,
    device: String,
    outputs: Vec<Tensor>,
    #[serde(skip_serializing_if = "Option::is_none")]
    multiply_adds: Option<MultiplyAdds>,
}

impl<'a> NodeRow<'a> {
    pub fn of(node: Node<'a>, shapes: &Shapes) -> Self {
        let (inputs, outputs) = (node.stored_inputs().collect(), Tensor::outputs_of(node, shapes));
        Self {
            name: node.name(),
            op: node.op(),
            inputs,
            device: node.device(),
            outputs,
            multiply_adds: shapes.multiply_adds(node.key()),
        }
    }
}
