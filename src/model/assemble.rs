//! Building a graph from descriptions, for formats that state their edges and tensors outright.

use prost::Message;

use super::{Declared, DeclaredOutput, Edge, Function, Graph, GraphId, NodeId};
use crate::ops::{Dialect, names};
use crate::proto::NodeDef;
use crate::tensor::{DType, Shape, Tensor};

#[derive(Clone, Default)]
pub struct NodeSpec {
    /// The name, op and attributes. Its `input` strings are only shown; `edges` has one entry for each.
    pub def: NodeDef,
    pub edges: Vec<Edge>,
    pub declared: Declared,
}

impl NodeSpec {
    /// A node with no inputs and one output that goes by the node's own name.
    pub fn source(name: &str, op: &str, dtype: Option<DType>, shape: Shape) -> Self {
        let outputs = vec![DeclaredOutput { name: name.to_owned(), dtype, shape, ..Default::default() }];
        let def = NodeDef { name: name.to_owned(), op: op.to_owned(), ..Default::default() };
        Self { def, edges: Vec::new(), declared: Declared { outputs, ..Default::default() } }
    }
}

impl Graph {
    /// Node ids count through `listed` and then `implied`. Every edge must name one of them, or none.
    pub fn assemble(dialect: Dialect, id: GraphId, name: &str, listed: Vec<NodeSpec>, implied: Vec<NodeSpec>) -> Self {
        let mut graph = Self::named(dialect, id, name);
        graph.listed_bytes = graph.push_specs(listed, true).into();
        graph.implied_bytes = graph.push_specs(implied, false).into();
        graph.index_names(Vec::new());
        graph
    }

    pub fn with_function(mut self, function: Function) -> Self {
        self.function = Some(function);
        self
    }

    /// As [`Graph::lend`]. Every node with the same op counts as a constant from then on.
    pub fn lend_as_constant(&mut self, id: NodeId, value: Tensor) {
        self.ops[self.records.op(id)].entry = self.dialect.op(names::CONST);
        self.lend(id, value);
    }

    pub(super) fn named(dialect: Dialect, id: GraphId, name: &str) -> Self {
        let mut graph = Self::default();
        (graph.dialect, graph.id, graph.name) = (dialect, id, name.to_owned());
        graph
    }

    /// Returns the buffer that the new nodes' byte ranges refer to.
    pub(super) fn push_specs(&mut self, specs: Vec<NodeSpec>, listed: bool) -> Vec<u8> {
        let mut buffer = Vec::new();
        for NodeSpec { def, edges, declared } in specs {
            let (id, start) = (NodeId::new(self.records.len()), buffer.len() as u32);
            buffer.extend(def.encode_to_vec());
            self.push(&def.name, &def.op, start..buffer.len() as u32, edges.len() as u32, listed);
            self.edges.extend(edges);
            for (port, output) in declared.outputs.iter().enumerate().filter(|(_, output)| !output.name.is_empty()) {
                self.declared_names.entry_ref(&output.name).or_insert((id, port));
            }
            self.declared.insert(id, declared);
        }
        buffer
    }
}
