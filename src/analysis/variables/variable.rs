//! A graph's variables, and where the value of each is kept.

use std::sync::OnceLock;

use hashbrown::HashMap;

use super::captures::Captures;
use super::restore::Part;
use crate::model::{NodeRef, WeightId};
use crate::proto::VariableDef;
use crate::tensor::{DType, Shape};

#[derive(Default)]
pub struct Variables {
    /// In file order, one for each variable, however many handles it has.
    pub(super) list: Vec<Variable>,
    pub(super) by_node: HashMap<NodeRef, usize>,
    /// Only questions about function bodies need it.
    pub(super) captures: OnceLock<Captures>,
}

pub struct Variable {
    pub node: NodeRef,
    pub dtype: Option<DType>,
    /// As the node declares it.
    pub shape: Shape,
    pub binding: Option<Binding>,
    /// What the meta graph's collections say of it.
    pub(super) def: Option<Box<VariableDef>>,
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

impl Variable {
    /// Whether the meta graph lists it, but not among the variables to train.
    pub fn is_untrainable(&self) -> bool {
        !self.trainable && self.def.as_ref().is_some_and(|def| !def.trainable)
    }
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
