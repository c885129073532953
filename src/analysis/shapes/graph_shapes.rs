//! What is known of every node of one graph.

use std::sync::Arc;

use hashbrown::HashMap;

use super::cost::MultiplyAdds;
use super::fact::{Fact, Outputs, UNKNOWN};
use crate::model::{NodeId, Output};

/// In one call of the graph, or in all of them.
#[derive(Clone, Default)]
pub struct GraphShapes {
    /// By node. Equal entries are shared.
    pub outputs: Vec<Arc<Outputs>>,
    pub costs: HashMap<NodeId, MultiplyAdds>,
}

impl GraphShapes {
    pub fn port(&self, node: NodeId, port: usize) -> &Fact {
        self.outputs.get(node.index()).map_or(&UNKNOWN, |outputs| outputs.port(port))
    }

    /// An omitted or missing input is unknown.
    pub fn fact(&self, tensor: Option<Output<'_>>) -> &Fact {
        tensor.map_or(&UNKNOWN, |tensor| self.port(tensor.node.id(), tensor.port))
    }

    /// The only element of a tensor.
    pub fn integer(&self, tensor: Output<'_>) -> Option<i64> {
        let [number] = self.fact(Some(tensor)).numbers()?[..] else { return None };
        number.known()
    }

    pub fn total(&self, is_run: impl Fn(NodeId) -> bool) -> MultiplyAdds {
        let costs = self.costs.iter().filter(|(node, _)| is_run(**node));
        costs.fold(MultiplyAdds::default(), |sum, (_, &cost)| sum.plus(cost))
    }
}
