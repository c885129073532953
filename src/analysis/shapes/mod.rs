//! The best known shape of every tensor, and the multiply-adds that follow from them.
//!
//! `walk` takes one graph through the table in `rules`, and `calls` takes it into functions. Whatever is claimed
//! holds for every run that succeeds; the rest stays unknown.

mod calls;
mod cost;
mod declared;
mod fact;
mod given;
mod rules;
#[cfg(test)]
mod tests;
mod walk;

use std::sync::Arc;

use hashbrown::HashMap;

pub use cost::MultiplyAdds;
pub use given::{GivenShapes, InputShape};

use super::Analysis;
use crate::model::{Graph, GraphId, MAIN, Model, NodeId, NodeRef, OutputRef};
use crate::ops::Dialect;
use crate::tensor::Shape;
use crate::text::counted;
use fact::Outputs;

/// How many conflicts [`Shapes::warnings`] spells out. Later ones often just follow from the first.
const SHOWN_CONFLICTS: usize = 3;
/// Up to here, inference takes a few hundredths of a second.
const QUICK_NODES: usize = 50_000;

pub struct Shapes {
    graphs: Vec<GraphShapes>,
    /// The earliest first.
    conflicts: Vec<Conflict>,
}

/// For a function, what holds in all of its calls.
#[derive(Default)]
struct GraphShapes {
    /// By node. Equal entries are shared.
    outputs: Vec<Arc<Outputs>>,
    costs: HashMap<NodeId, MultiplyAdds>,
}

/// A node that cannot run on the shapes that reach it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Conflict {
    pub node: NodeRef,
    /// A lower-case clause.
    pub reason: String,
}

impl GraphShapes {
    fn total(&self) -> MultiplyAdds {
        self.costs.values().copied().fold(MultiplyAdds::default(), MultiplyAdds::plus)
    }
}

impl Shapes {
    pub(super) fn infer(analysis: &Analysis) -> Self {
        match analysis.model() {
            model if model.dialect() == Dialect::TensorFlow => calls::infer(model, &analysis.given_shapes),
            model => declared::collect(model),
        }
    }

    pub fn of(&self, output: OutputRef) -> Shape {
        let outputs = self.graphs[output.node.graph].outputs.get(output.node.node.index());
        outputs.map_or(Shape::UNKNOWN, |outputs| outputs.port(output.port).shape())
    }

    /// Those of a call include all that it runs. `None` for a node that is no convolution or product, and runs none.
    pub fn multiply_adds(&self, node: NodeRef) -> Option<MultiplyAdds> {
        self.graphs[node.graph].costs.get(&node.node).copied()
    }

    /// Every node that has [`Shapes::multiply_adds`], in no order.
    pub fn all_multiply_adds(&self) -> impl Iterator<Item = (NodeRef, MultiplyAdds)> {
        self.graphs.iter().enumerate().flat_map(|(graph, shapes)| {
            shapes.costs.iter().map(move |(&node, &cost)| (NodeRef { graph: GraphId::new(graph), node }, cost))
        })
    }

    pub fn conflict_at(&self, node: NodeRef) -> Option<&str> {
        self.conflicts.iter().find(|conflict| conflict.node == node).map(|conflict| conflict.reason.as_str())
    }

    /// A line for each of the first conflicts.
    pub fn warnings(&self, model: &Model) -> Vec<String> {
        let line = |Conflict { node, reason }: &Conflict| {
            let node = model.node(*node);
            let function = node.graph().function().map(|_| format!(" in function {}", node.graph().name()));
            format!("shapes conflict at {} ({}){}: {reason}", node.name(), node.op(), function.unwrap_or_default())
        };
        let rest = self.conflicts.len().saturating_sub(SHOWN_CONFLICTS);
        let rest = (rest > 0).then(|| format!("shapes conflict at {} too", counted(rest, "later node")));
        self.conflicts.iter().take(SHOWN_CONFLICTS).map(line).chain(rest).collect()
    }
}

impl Analysis {
    /// What it takes to compute the main outputs.
    pub fn inference_multiply_adds(&self) -> MultiplyAdds {
        let outputs = self.interface().main_outputs().map(|output| output.node);
        let needed = self.model().main().upstream(outputs.filter(|at| at.graph == MAIN).map(|at| at.node));
        let costs = self.shapes().graphs[MAIN].costs.iter().filter(|(node, _)| needed[**node]);
        costs.fold(MultiplyAdds::default(), |sum, (_, &cost)| sum.plus(cost))
    }

    /// The shapes, unless inferring them would make a quick command noticeably slower.
    pub fn shapes_if_quick(&self) -> Option<&Shapes> {
        let nodes: usize = self.model().graphs().iter().map(Graph::node_count).sum();
        (nodes <= QUICK_NODES || self.has_input_shapes()).then(|| self.shapes())
    }
}
