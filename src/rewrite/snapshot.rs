//! A draft as a model of its own, for shape inference and the executor. Its weights stay where they are.

use super::draft::Draft;
use super::library::Library;
use crate::analysis::Analysis;
use crate::model::{GraphId, MAIN, Model, Node, NodeId, Output, OutputRef, index_graph_def};
use crate::ops::Trait;
use crate::proto::numbers::{FUNCTION_NODE, GRAPH_LIBRARY, GRAPH_NODE, GRAPH_VERSIONS, LIBRARY_FUNCTION};
use crate::proto::wire;
use crate::tensor::{Shape, Tensor};

pub struct Snapshot {
    pub analysis: Analysis,
    /// The draft's id of each node of the main graph.
    order: Vec<NodeId>,
    /// The other way round, for the nodes that were kept.
    positions: Vec<Option<NodeId>>,
}

impl Snapshot {
    /// `library` has at least the functions that the draft calls.
    pub fn of(source: &Analysis, draft: &Draft<'_>, library: &Library<'_>) -> Self {
        let (model, order, mut encoded) = (source.model(), draft.file_order(), Vec::new());
        let mut values = vec![encode(source, draft, &order, GRAPH_NODE, &mut encoded)];
        let mut functions = Vec::new();
        library.for_each(|function| {
            let mut body = function.frame.clone();
            values.push(encode(source, &function.body, &function.nodes(), FUNCTION_NODE, &mut body));
            wire::put_bytes(&mut functions, LIBRARY_FUNCTION, &body);
        });
        wire::put_bytes(&mut encoded, GRAPH_LIBRARY, &functions);
        let versions = wire::fields(model.main().encoded()).filter(|field| field.number == GRAPH_VERSIONS);
        versions.for_each(|field| encoded.extend_from_slice(field.encoded));

        let mut graphs = index_graph_def(&encoded.into(), Vec::new()).graphs;
        for (graph, values) in graphs.iter_mut().zip(values) {
            values.into_iter().for_each(|(id, value)| graph.lend(id, value));
        }
        let mut positions = vec![None; draft.id_count()];
        order.iter().enumerate().for_each(|(position, &id)| positions[id] = Some(NodeId::new(position)));
        Self { analysis: Analysis::new(Model::new(model.origin.clone(), graphs)), order, positions }
    }

    /// By its id in the draft.
    pub fn node(&self, id: NodeId) -> Option<Node<'_>> {
        Some(self.analysis.model().main().node((*self.positions.get(id.index())?)?))
    }

    pub fn output(&self, (id, port): (NodeId, usize)) -> Option<Output<'_>> {
        Some(self.node(id)?.output(port))
    }

    /// The draft's id of a node of the main graph.
    pub fn in_draft(&self, graph: GraphId, node: NodeId) -> Option<NodeId> {
        self.order.get(node.index()).copied().filter(|_| graph == MAIN)
    }

    pub fn shape(&self, tensor: (NodeId, usize)) -> Shape {
        self.key(tensor).map(|key| self.analysis.shapes().of(key)).unwrap_or_default()
    }

    /// The elements of a small tensor of integers, if every run gives the same.
    pub fn integers(&self, tensor: (NodeId, usize)) -> Option<Vec<i64>> {
        self.analysis.shapes().integers(self.key(tensor)?)
    }

    pub fn key(&self, tensor: (NodeId, usize)) -> Option<OutputRef> {
        self.output(tensor).map(Output::key)
    }
}

/// Appends the nodes, and returns the values of the constants and variables among them, by position.
fn encode(
    source: &Analysis,
    draft: &Draft<'_>,
    nodes: &[NodeId],
    number: u32,
    out: &mut Vec<u8>,
) -> Vec<(NodeId, Tensor)> {
    let of_variable = |id| {
        let node = draft.origin(id).filter(|_| draft.is(id, Trait::Variable))?;
        source.variables().get(node.key())?.value(source.model()).tensor.ok()
    };
    nodes.iter().for_each(|&id| draft.encode_hollow(id, number, out));
    let value = |(position, &id)| Some((NodeId::new(position), draft.constant(id).or_else(|| of_variable(id))?));
    nodes.iter().enumerate().filter_map(value).collect()
}
