//! The store that every format fills and both the explorer and the commands read. It does no I/O.

mod assemble;
mod consumers;
mod graph;
mod index;
mod lookup;
mod node;
mod order;
mod origin;
mod ports;
mod scopes;
mod signature;
mod weight;

use std::collections::BTreeMap;

use bytes::Bytes;
use hashbrown::HashMap;

pub use assemble::{Declared, DeclaredOutput, NodeSpec};
pub use consumers::Use;
pub use graph::{Edge, Function, FunctionResult, Graph};
pub use index::{IndexedGraphs, index_graph_def};
pub use lookup::Reference;
pub use node::{Node, Output};
pub use origin::{Format, Origin, Stamp};

pub use scopes::{ScopeId, ScopeKind, ScopeTree, Sorting, natural_order};
pub use signature::{Ends, Signature, SignatureTensor};
pub use weight::{OBJECT_KEY_SUFFIX, Weight, WeightKind, WeightSource};

use crate::proto::{AssetFileDef, CollectionDef, SaverDef, SignatureDef};

/// An index into [`Model::graphs`].
pub type GraphId = usize;
/// An index into one graph's nodes, in file order.
pub type NodeId = usize;
/// An index into [`Model::weights`].
pub type WeightId = usize;

pub const MAIN: GraphId = 0;

/// The ops whose values are in a checkpoint rather than in the graph.
pub const VARIABLE_OPS: &[&str] = &["Variable", "VariableV2", "VarHandleOp"];

/// Names a node without borrowing the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeRef {
    pub graph: GraphId,
    pub node: NodeId,
}

/// Names an output without borrowing the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct OutputRef {
    pub node: NodeRef,
    pub port: usize,
}

pub struct Model {
    pub origin: Origin,
    graphs: Vec<Graph>,
    functions_by_name: HashMap<String, GraphId>,
    /// The encoded GraphDef, if the graphs are TensorFlow's own. Rewrites need it.
    pub graph_def: Option<Bytes>,
    pub meta: Option<MetaGraph>,
    /// Sorted by key, without the entries that only name an operation to run at load time.
    pub signatures: Vec<Signature>,
    /// The inputs and outputs, where the format states them and nothing has to be guessed.
    pub ends: Option<Ends>,
    /// Values stored apart from the nodes. Those of `Const` nodes are reached by [`Node::constant`].
    pub weights: Vec<Weight>,
}

/// What a MetaGraphDef holds besides its graph.
#[derive(Default)]
pub struct MetaGraph {
    pub tags: Vec<String>,
    /// The tags of every meta graph in the file, this one included, in file order.
    pub tag_sets: Vec<Vec<String>>,
    pub saver: Option<SaverDef>,
    pub collections: BTreeMap<String, CollectionDef>,
    pub signature_defs: BTreeMap<String, SignatureDef>,
    pub assets: Vec<AssetFileDef>,
    /// An encoded `SavedObjectGraph`. It can be large, and few questions need it.
    pub object_graph: Option<Bytes>,
}

impl Model {
    /// `graphs` is the main graph, then its functions, each at the index of its id. With none, the main graph is empty.
    pub fn new(origin: Origin, mut graphs: Vec<Graph>) -> Self {
        if graphs.is_empty() {
            graphs.push(Graph::assemble(MAIN, "", Vec::new(), Vec::new()));
        }
        let functions_by_name = graphs[1..].iter().rev().map(|graph| (graph.name().to_owned(), graph.id())).collect();
        let (signatures, weights) = (Vec::new(), Vec::new());
        Self { origin, graphs, functions_by_name, graph_def: None, meta: None, signatures, ends: None, weights }
    }

    pub fn graphs(&self) -> &[Graph] {
        &self.graphs
    }

    pub fn graph(&self, id: GraphId) -> &Graph {
        &self.graphs[id]
    }

    pub fn main(&self) -> &Graph {
        &self.graphs[MAIN]
    }

    /// Every graph but the main one: functions, TFLite subgraphs, nested Keras models.
    pub fn functions(&self) -> &[Graph] {
        &self.graphs[1..]
    }

    pub fn function(&self, name: &str) -> Option<&Graph> {
        self.functions_by_name.get(name).map(|&id| &self.graphs[id])
    }

    pub fn node(&self, at: NodeRef) -> Node<'_> {
        self.graphs[at.graph].node(at.node)
    }

    pub fn output(&self, at: OutputRef) -> Output<'_> {
        self.node(at.node).output(at.port)
    }

    /// The functions that a node calls: the attribute that names each (empty when the op itself does), its name,
    /// and its graph unless the library lacks it.
    pub fn callees(&self, node: Node<'_>) -> Vec<(String, String, Option<&Graph>)> {
        let mut named = node.function_attrs();
        if self.function(node.op()).is_some() {
            named.insert(0, (String::new(), node.op().to_owned()));
        }
        let with_graph = |(attr, name): (String, String)| {
            let graph = self.function(&name);
            (attr, name, graph)
        };
        named.into_iter().map(with_graph).collect()
    }
}
