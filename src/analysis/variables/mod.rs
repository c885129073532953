//! Which stored value each variable holds, and which value stands behind any tensor.

mod bind;
mod captures;
mod initial;
mod ranges;
mod restore;
mod value;

use std::sync::OnceLock;

use hashbrown::HashMap;

pub use ranges::constant_value;
pub use restore::Part;
pub use value::StoredValue;

use crate::model::{NodeRef, WeightId};
use crate::proto::VariableDef;
use crate::tensor::{DType, Shape};
use captures::Captures;

#[derive(Default)]
pub struct Variables {
    /// In file order, one for each variable, however many handles it has.
    list: Vec<Variable>,
    by_node: HashMap<NodeRef, usize>,
    /// Only questions about function bodies need it.
    captures: OnceLock<Captures>,
}

pub struct Variable {
    pub node: NodeRef,
    pub dtype: Option<DType>,
    /// As the node declares it.
    pub shape: Shape,
    pub binding: Option<Binding>,
    /// What the meta graph's collections say of it.
    def: Option<Box<VariableDef>>,
    /// It is in the collection of trainable variables.
    pub trainable: bool,
    /// It is in a collection of variables that are never saved, such as those of metrics.
    pub local: bool,
}

/// Where a variable's trained value is kept.
#[derive(Clone)]
pub struct Binding {
    pub key: String,
    /// Which block of the stored tensor, if the variable is one partition.
    pub part: Option<Part>,
    pub route: Route,
    /// `None` if the key is not in the checkpoint, or there is no checkpoint.
    pub weight: Option<WeightId>,
}

/// How a binding was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// The graph's restore operation assigns it.
    Saver,
    ObjectGraph,
    /// Nothing restores the variable, but a key has its name.
    Name,
}

impl Variables {
    pub fn all(&self) -> &[Variable] {
        &self.list
    }

    /// The variable that a variable's node stands for.
    pub fn get(&self, node: NodeRef) -> Option<&Variable> {
        self.by_node.get(&node).map(|&index| &self.list[index])
    }
}

#[cfg(test)]
mod tests;
