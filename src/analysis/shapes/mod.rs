//! The best known shape of every tensor.

use super::Analysis;
use crate::model::OutputRef;
use crate::tensor::Shape;

pub struct Shapes(Vec<Vec<Vec<Shape>>>);

impl Shapes {
    pub(super) fn infer(analysis: &Analysis) -> Self {
        let graphs = analysis.model().graphs().iter();
        Self(graphs.map(|graph| graph.nodes().map(|node| node.stored_shapes()).collect()).collect())
    }

    pub fn of(&self, output: OutputRef) -> Shape {
        self.0[output.node.graph][output.node.node].get(output.port).cloned().unwrap_or_default()
    }
}
