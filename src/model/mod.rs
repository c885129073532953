//! The store that every format fills and both the explorer and the commands read. It does no I/O.

mod assemble;
mod call_tree;
pub mod card;
mod consumers;
mod declared;
mod format;
mod graph;
pub mod ids;
mod index;
mod lookup;
mod name_table;
mod nest;
mod node;
mod order;
mod origin;
mod ports;
mod records;
mod scopes;
mod settings;
mod signature;
mod stretch;
mod weight;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use hashbrown::HashMap;

pub use assemble::NodeSpec;
pub use call_tree::{CallId, CallTree, Instance, InstanceOutput, ROOT};
pub use consumers::Use;
pub use declared::{Declared, DeclaredOutput};
pub use format::{Envelope, Format};
pub use graph::{Edge, Function, FunctionResult, Graph, Node};
pub use ids::{GraphId, Id, MAIN, NodeId, NodeRef, OutputRef, WeightId};
pub use index::{IndexedGraphs, Part, index_admitted, index_graph_def};
pub use lookup::Reference;
pub use nest::{Literal, Nest};
pub use node::Output;
pub use origin::{Origin, Refusal, Stamp};

pub use scopes::{ScopeId, ScopeKind, ScopeTree, Sorting, natural_order};
pub use settings::{Definition, Settings};
pub use signature::{Ends, Signature, SignatureTensor};
pub use weight::{OBJECT_KEY_SUFFIX, Weight, WeightKind, WeightSource};

use crate::ops::Dialect;
use crate::proto::{AssetFileDef, CollectionDef, SaverDef, SignatureDef};

/// A function that a node names.
pub struct Callee<'a> {
    /// The attribute that names it. `None` where the node's op is the function's name.
    pub attr: Option<String>,
    pub name: String,
    /// `None` if the file lacks it.
    pub graph: Option<&'a Graph>,
}

pub struct Model {
    pub origin: Origin,
    graphs: Arc<[Graph]>,
    functions_by_name: HashMap<String, GraphId>,
    call_tree: OnceLock<CallTree>,
    pub meta: Option<MetaGraph>,
    /// Sorted by key, without the entries that only name an operation to run at load time.
    pub signatures: Vec<Signature>,
    /// The key of the one that the user has made the main one.
    pub chosen_signature: Option<String>,
    pub card: card::Card,
    /// The inputs and outputs, where the format states them and nothing has to be guessed.
    pub ends: Option<Ends>,
    /// Values stored apart from the nodes. Those of `Const` nodes are reached by [`Node::constant`].
    pub weights: Vec<Weight>,
}

/// What a MetaGraphDef holds besides its graph.
#[derive(Clone, Default)]
pub struct MetaGraph {
    pub tags: Vec<String>,
    /// The tags of every meta graph in the file, this one included, in file order.
    pub tag_sets: Vec<Vec<String>>,
    /// Those meta graphs, encoded.
    pub all_encoded: Vec<Bytes>,
    pub saver: Option<SaverDef>,
    pub collections: BTreeMap<String, CollectionDef>,
    pub signature_defs: BTreeMap<String, SignatureDef>,
    pub assets: Vec<AssetFileDef>,
    /// An encoded `SavedObjectGraph`. It can be large, and few questions need it.
    pub object_graph: Option<Bytes>,
    /// The `keras_metadata.pb` beside a SavedModel.
    pub keras_metadata: Option<Bytes>,
}

impl Model {
    /// `graphs` is the main graph, then its functions, each at the index of its id. It is never empty.
    pub fn new(origin: Origin, graphs: Vec<Graph>) -> Self {
        let functions_by_name = graphs[1..].iter().rev().map(|graph| (graph.name().to_owned(), graph.id())).collect();
        let (signatures, weights) = (Vec::new(), Vec::new());
        Self {
            origin,
            graphs: graphs.into(),
            functions_by_name,
            call_tree: OnceLock::new(),
            meta: None,
            signatures,
            chosen_signature: None,
            card: card::Card::default(),
            ends: None,
            weights,
        }
    }

    /// The same graphs, shared, with other values for the same weights.
    pub fn with_weights(&self, weights: Vec<Weight>) -> Self {
        Self {
            origin: self.origin.clone(),
            graphs: self.graphs.clone(),
            functions_by_name: self.functions_by_name.clone(),
            call_tree: OnceLock::new(),
            meta: self.meta.clone(),
            signatures: self.signatures.clone(),
            chosen_signature: self.chosen_signature.clone(),
            card: self.card.clone(),
            ends: self.ends.clone(),
            weights,
        }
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

    pub fn dialect(&self) -> Dialect {
        self.main().dialect()
    }

    /// Whether it is a TensorFlow graph that TensorFlow's own loaders read only once it is converted.
    pub fn needs_converting(&self) -> bool {
        self.dialect() == Dialect::TensorFlow && self.origin.format.envelope().is_none()
    }

    pub fn callees(&self, node: Node<'_>) -> Vec<Callee<'_>> {
        let by_op = self.function(node.op()).map(|_| (None, node.op().to_owned()));
        let by_attr = node.function_attrs().into_iter().map(|(attr, name)| (Some(attr), name));
        by_op
            .into_iter()
            .chain(by_attr)
            .map(|(attr, name)| Callee { graph: self.function(&name), attr, name })
            .collect()
    }
}
