//! Which stored value each variable holds.

use hashbrown::HashMap;

use super::Analysis;
use crate::error::{Error, Result};
use crate::model::{Model, Node, NodeRef, WeightId};
use crate::tensor::Tensor;

pub const VARIABLE_OPS: &[&str] = &["Variable", "VariableV2", "VarHandleOp"];

pub struct Variables {
    bound: HashMap<NodeRef, WeightId>,
}

/// The value behind a node.
#[derive(Clone)]
pub struct Value {
    /// The constant or variable that holds it.
    pub holder: NodeRef,
    /// The checkpoint key, or the name of the constant or weight.
    pub name: String,
    /// `constant`, `checkpoint`, `initial_value` or `keras`.
    pub source: &'static str,
    /// The tensor, or why none is stored.
    pub tensor: Result<Tensor>,
}

impl Variables {
    pub(super) fn bind(model: &Model) -> Self {
        let keys: HashMap<&str, WeightId> =
            model.weights.iter().enumerate().map(|(id, weight)| (&*weight.name, id)).collect();
        Self {
            bound: model
                .main()
                .nodes_of(VARIABLE_OPS)
                .filter_map(|node| Some((node.key(), *keys.get(node.name())?)))
                .collect(),
        }
    }
}

impl Analysis {
    /// The value that a constant, variable or weight holds, or that a read of one passes on.
    pub fn value_of(&self, node: Node<'_>) -> Option<Value> {
        let value =
            |name: &str, source, tensor| Some(Value { holder: node.key(), name: name.to_owned(), source, tensor });
        if let Some(tensor) = node.constant() {
            return value(node.name(), "constant", tensor);
        }
        match node
            .weight()
            .or_else(|| self.variables().bound.get(&node.key()).copied())
            .map(|id| &self.model.weights[id])
        {
            Some(weight) => value(&weight.name, weight.source.key(), Ok(weight.tensor.clone())),
            None if VARIABLE_OPS.contains(&node.op()) => {
                value(node.name(), "checkpoint", Err(Error::new("no value is stored")))
            }
            None => None,
        }
    }
}
