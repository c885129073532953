//! An optional position for each node, in half the memory that an `Option` takes.

use std::marker::PhantomData;

use crate::model::{Graph, Id, NodeId};

pub struct Slots<T> {
    /// One more than the position, so that pages with nothing set are never touched.
    stored: Vec<u32>,
    kind: PhantomData<T>,
}

impl<T: Id> Slots<T> {
    pub fn new(graph: &Graph) -> Self {
        Self { stored: vec![0; graph.node_count()], kind: PhantomData }
    }

    pub fn get(&self, node: NodeId) -> Option<T> {
        self.stored[node].checked_sub(1).map(|index| T::new(index as usize))
    }

    pub fn set(&mut self, node: NodeId, position: Option<T>) {
        self.stored[node] = position.map_or(0, |position| position.index() as u32 + 1);
    }
}
