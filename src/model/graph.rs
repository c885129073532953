//! One graph, indexed for size: names, ops and edges in flat arrays, and each node's bytes left where they are.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use hashbrown::{DefaultHashBuilder, HashMap};

use super::name_table::NameTable;
use super::records::Records;
use super::{Declared, GraphId, Id, NodeId};
use crate::ops::{Dialect, Op, Trait};
use crate::proto::OpDef;
use crate::sorting::Arrange;
use crate::tensor::Tensor;

/// *Listed* nodes are those that the file lists. *Implied* ones follow them and stand for things that are browsed
/// like nodes but are not counted as such: a function's arguments, a checkpoint's keys, a layer's weights.
#[derive(Default)]
pub struct Graph {
    pub(super) id: GraphId,
    pub(super) name: String,
    pub(super) dialect: Dialect,
    pub(super) producer: i32,
    pub(super) listed_bytes: Bytes,
    pub(super) implied_bytes: Bytes,
    pub(super) listed: usize,
    pub(super) records: Records,
    pub(super) names: String,
    pub(super) ops: Vec<InternedOp>,
    pub(super) edges: Vec<Edge>,
    pub(super) declared: HashMap<NodeId, Declared>,
    pub(super) declared_names: HashMap<String, (NodeId, usize)>,
    pub(super) function: Option<Function>,
    /// The values of constants and variables that are not in the graph's bytes.
    pub(super) lent: HashMap<NodeId, Tensor>,
    pub(super) consumers: OnceLock<Consumers>,
    pub(super) order: OnceLock<Order>,
    op_ids: HashMap<String, u32>,
    pub(super) hasher: DefaultHashBuilder,
    by_name: NameTable,
    duplicates: Vec<NodeId>,
}

/// A cheap view of one node.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub(super) graph: &'a Graph,
    pub(super) id: NodeId,
}

/// The uses of node `n` are `uses[starts[n]..starts[n + 1]]`, each a consumer and a slot.
pub(super) struct Consumers {
    pub starts: Vec<u32>,
    pub uses: Vec<(NodeId, u32)>,
}

pub(super) struct Order {
    pub sorted: Vec<NodeId>,
    /// Nodes with an input that closes a cycle other than a TensorFlow loop.
    pub cyclic: Vec<NodeId>,
}

pub(super) struct InternedOp {
    pub name: String,
    pub entry: Op,
    pub def: Option<Arc<OpDef>>,
    pub listed_count: usize,
}

/// One input of a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edge {
    source: u32,
    port: u32,
}

/// What a graph has when it can be called.
pub struct Function {
    pub signature: Arc<OpDef>,
    /// The nodes that stand for the arguments, in order.
    pub arguments: Vec<NodeId>,
    /// In the order of the signature's outputs.
    pub results: Vec<FunctionResult>,
    /// Nodes that must run although no result depends on them.
    pub control_results: Vec<NodeId>,
}

pub struct FunctionResult {
    pub name: String,
    pub edge: Edge,
}

impl Edge {
    const ABSENT: u32 = u32::MAX;

    /// No `source` is an input that names no node; no `port` is a control input.
    pub fn new(source: Option<NodeId>, port: Option<usize>) -> Self {
        let narrow = |value: usize| u32::try_from(value).unwrap_or(u32::MAX).min(Self::ABSENT - 1);
        Self { source: source.map_or(Self::ABSENT, |id| narrow(id.index())), port: port.map_or(Self::ABSENT, narrow) }
    }

    pub fn source(self) -> Option<NodeId> {
        (self.source != Self::ABSENT).then_some(NodeId::new(self.source as usize))
    }

    pub fn port(self) -> Option<usize> {
        (self.port != Self::ABSENT).then_some(self.port as usize)
    }

    pub fn is_control(self) -> bool {
        self.port == Self::ABSENT
    }
}

impl Graph {
    pub fn id(&self) -> GraphId {
        self.id
    }

    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    /// The function's name. Empty for the main graph.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The GraphDef's `versions.producer`, on which the meaning of some nodes depends.
    pub fn producer(&self) -> i32 {
        self.producer
    }

    /// Listed and implied nodes together: the size of an array indexed by [`NodeId`].
    pub fn node_count(&self) -> usize {
        self.records.len()
    }

    pub fn node(&self, id: NodeId) -> Node<'_> {
        Node { graph: self, id }
    }

    /// Listed and implied nodes.
    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = Node<'_>> + ExactSizeIterator + Clone {
        NodeId::range(0..self.records.len()).map(|id| self.node(id))
    }

    /// The nodes that the file lists, in its order.
    pub fn listed_nodes(&self) -> impl DoubleEndedIterator<Item = Node<'_>> + ExactSizeIterator + Clone {
        NodeId::range(0..self.listed).map(|id| self.node(id))
    }

    /// The first node with exactly this name.
    pub fn find(&self, name: &str) -> Option<Node<'_>> {
        self.by_name.find(self.hasher.hash_one(name), |id| self.node(id).name() == name).map(|id| self.node(id))
    }

    /// Listed nodes whose name an earlier node has too.
    pub fn duplicates(&self) -> &[NodeId] {
        &self.duplicates
    }

    /// The distinct ops, in the order that [`Node::op_index`] counts. Use it to decide once per op, not per node.
    pub fn op_names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.ops.iter().map(|op| op.name.as_str())
    }

    /// How many listed nodes have each op, the most frequent first.
    pub fn op_counts(&self) -> Vec<(&str, usize)> {
        let listed = self.ops.iter().filter(|op| op.listed_count > 0);
        let mut counts: Vec<_> = listed.map(|op| (op.name.as_str(), op.listed_count)).collect();
        counts.arrange_by(|a, b| b.1.cmp(&a.1).then(a.0.cmp(b.0)));
        counts
    }

    /// Listed and implied nodes whose op has this trait.
    pub fn nodes_of(&self, wanted: Trait) -> impl Iterator<Item = Node<'_>> {
        let end = if self.has(wanted) { self.records.len() } else { 0 };
        self.nodes().take(end).filter(move |node| node.is(wanted))
    }

    /// Whether the op of any node has this trait.
    pub fn has(&self, wanted: Trait) -> bool {
        self.ops.iter().any(|op| op.entry.is(wanted))
    }

    /// The GraphDef or FunctionDef as stored, if this is one of TensorFlow's own graphs.
    pub fn encoded(&self) -> &[u8] {
        &self.listed_bytes
    }

    pub fn function(&self) -> Option<&Function> {
        self.function.as_ref()
    }

    /// Gives a constant or a variable a value that lies elsewhere, so that a graph made in memory copies no weight.
    pub fn lend(&mut self, id: NodeId, value: Tensor) {
        self.lent.insert(id, value);
    }

    /// Adds a node, whose edges are to follow those of the one before. All listed nodes come before the first implied one.
    pub(super) fn push(&mut self, name: &str, op: &str, bytes: Range<u32>, edge_count: u32, listed: bool) {
        let op = self.intern(op);
        self.ops[op as usize].listed_count += usize::from(listed);
        self.listed += usize::from(listed);
        self.names.push_str(name);
        self.records.push(op, bytes, name.len() as u32, edge_count);
    }

    /// The position of an op in [`Graph::op_names`].
    pub(super) fn intern(&mut self, op: &str) -> u32 {
        self.op_ids.get(op).copied().unwrap_or_else(|| {
            self.op_ids.insert(op.to_owned(), self.ops.len() as u32);
            self.ops.push(InternedOp { name: op.to_owned(), entry: self.dialect.op(op), def: None, listed_count: 0 });
            self.ops.len() as u32 - 1
        })
    }

    /// Makes the names findable, once every node is there. `hashes` has those of the first names, or none.
    pub(super) fn index_names(&mut self, mut hashes: Vec<u64>) {
        let name = |id: NodeId| &self.names[self.records.name(id)];
        hashes.extend(NodeId::range(hashes.len()..self.records.len()).map(|id| self.hasher.hash_one(name(id))));
        (self.by_name, self.duplicates) = NameTable::new(&hashes, &|a, b| name(a) == name(b));
        self.duplicates.retain(|id| id.index() < self.listed);
    }
}
