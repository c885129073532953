//! The shapes of the inputs and outputs alone. Most of a training graph lies after them, and need not be walked.

use std::sync::Arc;

use super::engine;
use super::graph_shapes::GraphShapes;
use crate::analysis::Analysis;
use crate::analysis::interface::Interface;
use crate::analysis::parallel::in_halves;
use crate::model::{MAIN, OutputRef};
use crate::ops::Trait;
use crate::sorting::Arrange;
use crate::tensor::Shape;

/// So many ends mean many towers or copies of a network, which two cores can share.
const MANY_ENDS: usize = 64;

/// A node's facts follow from those of its sources, so these are what a walk of the whole graph gives.
pub struct EndShapes(Vec<Part>);

/// Some ends, and all that they depend on.
struct Part {
    /// For each node of the main graph, whether `shapes` has it.
    is_walked: Vec<bool>,
    shapes: Arc<GraphShapes>,
}

impl EndShapes {
    pub(super) fn infer(analysis: &Analysis) -> Self {
        let (model, interface) = (analysis.model(), analysis.interface());
        let ends = interface.inputs.iter().chain(&interface.training_inputs).chain(&interface.outputs);
        let ends = ends.map(|end| end.tensor.node).filter(|end| end.graph == MAIN);
        let mut nodes: Vec<_> = ends.map(|end| end.node).collect();
        // Neighbours in the file share the most of what they depend on.
        nodes.arrange();
        Self(in_halves(nodes.len(), MANY_ENDS, &|half| {
            let is_walked = model.main().upstream(nodes[half].iter().copied());
            vec![Part { shapes: engine::infer_part(model, &is_walked), is_walked }]
        }))
    }

    pub(super) fn of(&self, tensor: OutputRef) -> Option<Shape> {
        let part = self.0.iter().find(|part| tensor.node.graph == MAIN && part.is_walked[tensor.node.node])?;
        Some(part.shapes.port(tensor.node.node, tensor.port).shape())
    }
}

impl Analysis {
    /// The same as `shapes().of(tensor)`, but quicker for an input or an output if no other shape is needed.
    pub fn shape_of_end(&self, tensor: OutputRef) -> Shape {
        self.end_shapes().and_then(|ends| ends.of(tensor)).unwrap_or_else(|| self.shapes().of(tensor))
    }

    /// `None` where all the shapes are known, or cost little more.
    fn end_shapes(&self) -> Option<&EndShapes> {
        let infer = || {
            let trains = self.model().main().has(Trait::AppliesGradient);
            if trains && self.ready().shapes.is_none() && self.shapes_if_quick().is_none() {
                return Some(EndShapes::infer(self));
            }
            self.interface_and_shapes();
            None
        };
        self.end_shapes.get_or_init(infer).as_ref()
    }

    /// The inputs and outputs, with their shapes ready for [`Analysis::shape_of_end`].
    pub fn interface_with_shapes(&self) -> &Interface {
        self.end_shapes();
        self.interface()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing;

    #[test]
    fn a_part_of_a_training_graph_gives_the_shapes_that_the_whole_gives() {
        let analysis = testing::open("assets/sample/shapes.ckpt-300.meta");
        let (ends, graph) = (EndShapes::infer(&analysis), analysis.model().main());
        let tensors = graph.nodes().flat_map(|node| node.outputs()).map(|output| output.key());
        let walked: Vec<_> = tensors.filter_map(|tensor| Some((tensor, ends.of(tensor)?))).collect();
        assert!((10..graph.node_count() / 2).contains(&walked.len()));
        walked.iter().for_each(|(tensor, shape)| assert_eq!(*shape, analysis.shapes().of(*tensor)));
        assert_eq!(ends.of(graph.find("probabilities").unwrap().output(0).key()).unwrap().dims().unwrap().len(), 2);
    }

    #[test]
    fn many_towers_each_keep_their_own_shape() {
        let tower = |size: usize| {
            let shape = format!("attr {{ key: 'shape' value {{ shape {{ dim {{ size: {size} }} }} }} }}");
            let dtype = "attr { key: 'dtype' value { type: DT_FLOAT } }";
            format!(
                "node {{ name: 'x{size}' op: 'Placeholder' {dtype} {shape} }} \
                 node {{ name: 'y{size}' op: 'Relu' input: 'x{size}' }}"
            )
        };
        let analysis = testing::analysis(&(1..=MANY_ENDS).map(tower).collect::<String>());
        let ends = EndShapes::infer(&analysis);
        assert_eq!(ends.0.len(), 2);
        for size in 1..=MANY_ENDS {
            let output = analysis.model().main().find(&format!("y{size}")).unwrap().output(0).key();
            assert_eq!(ends.of(output).unwrap().to_string(), format!("[{size}]"));
        }
    }
}
