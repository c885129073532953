//! The best known shape of every tensor, and the multiply-adds that follow from them.
//!
//! `walk` takes one graph through the tables in `rules`, `call_site` takes it into functions, and `engine` keeps those
//! walks. Whatever is claimed holds for every run that succeeds; the rest stays unknown.

mod call_site;
mod conflict;
mod cost;
mod ends;
mod engine;
mod fact;
mod frames;
mod given;
mod graph_shapes;
mod import;
mod rules;
mod stated;
#[cfg(test)]
mod tests;
mod walk;

use std::sync::Arc;

pub use cost::MultiplyAdds;
pub(super) use ends::EndShapes;
pub use engine::GivenShapes;
pub use given::{InputShape, inputs_named};
pub use import::conflicts as import_conflicts;

use super::Analysis;
use crate::model::{Graph, GraphId, Instance, InstanceOutput, MAIN, Model, NodeRef, OutputRef};
use crate::operation::num::Num;
use crate::operation::{Operation, describe};
use crate::ops::Dialect;
use crate::tensor::Shape;
use crate::text::counted;
pub use conflict::Conflict;
use engine::Inferred;
use fact::Fact;
use graph_shapes::GraphShapes;
use rules::Context;

/// How many conflicts [`Shapes::warnings`] spells out. Later ones often just follow from the first.
const SHOWN_CONFLICTS: usize = 3;
/// Up to here, inference takes a few hundredths of a second.
const QUICK_NODES: usize = 50_000;

pub struct Shapes {
    /// For each graph, what holds in all of its calls.
    graphs: Vec<Arc<GraphShapes>>,
    /// For each call in the model's call tree, what holds in it.
    calls: Vec<Arc<GraphShapes>>,
    /// The earliest first.
    conflicts: Vec<Conflict>,
}

/// Puts in the shapes just as the file has them.
fn as_stored(graph: &Graph, shapes: &mut Arc<GraphShapes>) {
    let stored = graph.nodes().map(|node| Arc::new(node.stored_shapes().iter().map(Fact::from).collect()));
    *shapes = Arc::new(GraphShapes { outputs: stored.collect(), costs: shapes.costs.clone() });
}

impl Shapes {
    pub fn infer(model: &Model, given: &GivenShapes) -> Self {
        let Inferred { mut graphs, calls, mut conflicts } = engine::infer(model, given);
        // With no other sizes given, a model that its framework has built fits together. TFLite's interpreter reports
        // the shapes in the file, so those are shown as they are.
        match model.dialect() {
            _ if !given.is_empty() => {}
            Dialect::TensorFlow => {}
            Dialect::Keras => conflicts.clear(),
            Dialect::Tflite | Dialect::Checkpoint => {
                conflicts.clear();
                model.graphs().iter().zip(&mut graphs).for_each(|(graph, shapes)| as_stored(graph, shapes));
            }
        }
        Self { graphs, calls, conflicts }
    }

    /// Inside a function, what holds in all of its calls.
    pub fn of(&self, output: OutputRef) -> Shape {
        self.graphs[output.node.graph].port(output.node.node, output.port).shape()
    }

    /// As [`Shapes::of`], with a symbol for each open size that follows from an input's.
    pub fn sizes(&self, output: OutputRef) -> Option<&[Num]> {
        self.graphs[output.node.graph].port(output.node.node, output.port).dims()
    }

    /// The elements of a small tensor of integers, if every run gives the same.
    pub fn integers(&self, output: OutputRef) -> Option<Vec<i64>> {
        let numbers = self.graphs[output.node.graph].port(output.node.node, output.port).numbers()?;
        numbers.into_iter().map(Num::known).collect()
    }

    /// What holds in one call. Inside a loop, that is what holds in all of its iterations.
    pub fn of_instance(&self, output: InstanceOutput) -> Shape {
        self.calls[output.instance.call].port(output.instance.node, output.port).shape()
    }

    /// As [`Shapes::multiply_adds`], in one call. A loop's has its body times its trip count, and a node of the body
    /// has those of one iteration. TensorFlow 1 has no node for a loop, so there each node's are multiplied.
    pub fn multiply_adds_of(&self, instance: Instance) -> Option<MultiplyAdds> {
        self.calls[instance.call].costs.get(&instance.node).copied()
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

    /// The earliest first.
    pub fn conflicts(&self) -> &[Conflict] {
        &self.conflicts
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
    /// The description of a node, with the shapes that reach it in one call.
    pub fn operation(&self, instance: Instance) -> Option<Operation> {
        let (node, shapes) = (self.model().instance(instance), &self.shapes().calls[instance.call]);
        describe(node, &Context::new(node, node.inputs().map(|input| shapes.fact(input)).collect()))
    }

    /// What it takes to compute the main outputs.
    pub fn inference_multiply_adds(&self) -> MultiplyAdds {
        let outputs = self.interface().main_outputs().map(|output| output.node);
        let graph = outputs.clone().next().map_or(MAIN, |at| at.graph);
        let needed = self.model().graph(graph).upstream(outputs.filter(|at| at.graph == graph).map(|at| at.node));
        self.shapes().graphs[graph].total(|node| needed[node])
    }

    /// The shapes, unless inferring them would make a quick command noticeably slower.
    pub fn shapes_if_quick(&self) -> Option<&Shapes> {
        let nodes: usize = self.model().graphs().iter().map(Graph::node_count).sum();
        (nodes <= QUICK_NODES || self.has_input_shapes()).then(|| self.shapes())
    }
}
