//! A graph being rewritten: the stored nodes, still encoded, with a list of changes beside the few that have any.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use hashbrown::{HashMap, HashSet};
use prost::Message;

use super::numbering::Numbering;
use crate::error::{Error, Result};
use crate::model::{Edge, Graph, Id, Node, NodeId};
use crate::ops::{Op, Trait, names};
use crate::proto::numbers::{LIST_STRING, NODE_INPUT, VALUE_LIST};
use crate::proto::{Attr, AttrValue, wire};
use crate::tensor::{DType, Values};

pub const CLASS: &str = "_class";
pub const OUTPUT_SHAPES: &str = "_output_shapes";
pub const LOCATION: &[u8] = b"loc:@";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LinkKind {
    Port(u32),
    Control,
    /// An entry of `_class`.
    Colocation,
}

/// A reference from one node to another. It is held by id, so it follows a node that is renamed.
#[derive(Clone, Copy, Debug)]
pub struct Link<'a> {
    source: u32,
    pub kind: LinkKind,
    /// As the file has it. Empty for a link that the file does not have.
    pub spelling: &'a [u8],
}

impl<'a> Link<'a> {
    const DANGLING: u32 = u32::MAX;

    pub fn new(source: NodeId, kind: LinkKind) -> Self {
        Self { source: source.index() as u32, kind, spelling: &[] }
    }

    pub fn data(source: NodeId, port: usize) -> Self {
        Self::new(source, LinkKind::Port(port as u32))
    }

    pub fn stored(edge: Edge, spelling: &'a [u8]) -> Self {
        let kind = edge.port().map_or(LinkKind::Control, |port| LinkKind::Port(port as u32));
        Self { source: edge.source().map_or(Self::DANGLING, |id| id.index() as u32), kind, spelling }
    }

    /// `None` if the link names no node.
    pub fn source(self) -> Option<NodeId> {
        (self.source != Self::DANGLING).then_some(NodeId::new(self.source as usize))
    }

    /// The node and port of a data input.
    pub fn tensor(self) -> Option<(NodeId, usize)> {
        if let LinkKind::Port(port) = self.kind { Some((self.source()?, port as usize)) } else { None }
    }

    pub fn is_data(self) -> bool {
        matches!(self.kind, LinkKind::Port(_))
    }
}

/// What differs from the stored node.
#[derive(Clone, Default)]
pub struct Edit {
    pub name: Option<Rc<str>>,
    pub op: Option<Rc<str>>,
    /// Encoded values to set, or `None` to remove one.
    pub attrs: Vec<(String, Option<Vec<u8>>)>,
    /// The stored attributes belong to another op, so only `_class` and `_output_shapes` carry over.
    pub replaced: bool,
    /// The outputs have other types now, so a stored full type would be wrong.
    pub retyped: bool,
    /// The `value` attribute of a frozen variable.
    pub value: Option<Values>,
    /// The functions that the node calls, if its attributes name others than before.
    pub callees: Option<Vec<Rc<str>>>,
}

impl Edit {
    /// Whether a stored attribute is passed on.
    pub fn keeps_attr(&self, name: &[u8]) -> bool {
        let carries_over = [CLASS, OUTPUT_SHAPES].iter().any(|always| always.as_bytes() == name);
        (!self.replaced || carries_over) && self.attrs.iter().all(|attr| attr.0.as_bytes() != name)
    }
}

#[derive(Clone)]
struct Entry<'a> {
    origin: Option<Node<'a>>,
    links: Range<u32>,
    edit: Option<Box<Edit>>,
    relinked: bool,
    kept: bool,
}

/// Ids are those of `graph`, and go on from there for added nodes.
pub struct Draft<'a> {
    pub graph: &'a Graph,
    entries: Vec<Entry<'a>>,
    /// Each node's data inputs, then its control inputs, then its colocations.
    links: Vec<Link<'a>>,
    new_names: HashSet<Rc<str>>,
    numbering: Numbering,
    /// Each op that an edit names is looked up once.
    new_ops: RefCell<HashMap<Rc<str>, Op>>,
}

/// The entries of a node's `_class`.
pub fn classes(node: Node<'_>) -> impl Iterator<Item = &[u8]> {
    let value = node.encoded_attrs().filter(|attr| attr.0 == CLASS.as_bytes()).last().map_or(&[][..], |attr| attr.1);
    wire::repeated(value, VALUE_LIST).flat_map(|list| wire::repeated(list, LIST_STRING))
}

/// The nodes that `_class` names, or `None` where there is no such node.
pub fn colocations(node: Node<'_>) -> impl Iterator<Item = Option<Node<'_>>> {
    let names = classes(node).filter_map(|class| class.strip_prefix(LOCATION));
    names.map(move |name| node.graph().find(str::from_utf8(name).ok()?))
}

impl<'a> Draft<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        let mut links = Vec::with_capacity(graph.nodes().map(|node| node.edges().len()).sum());
        let mut entries = Vec::with_capacity(graph.node_count());
        for node in graph.nodes() {
            let start = links.len() as u32;
            let inputs = node.edges().iter().zip(wire::repeated(node.encoded(), NODE_INPUT));
            links.extend(inputs.map(|(&edge, spelling)| Link::stored(edge, spelling)));
            // In a function, `_class` may name nodes of the caller, so it is left alone there.
            let mut relinked = false;
            if graph.function().is_none() {
                for target in colocations(node) {
                    links.extend(target.map(|target| Link::new(target.id(), LinkKind::Colocation)));
                    relinked |= target.is_none();
                }
            }
            entries.push(Entry {
                origin: Some(node),
                links: start..links.len() as u32,
                edit: None,
                relinked,
                kept: true,
            });
        }
        Self {
            graph,
            entries,
            links,
            new_names: HashSet::new(),
            numbering: Numbering::default(),
            new_ops: RefCell::default(),
        }
    }

    /// The size of an array indexed by id.
    pub fn id_count(&self) -> usize {
        self.entries.len()
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = NodeId> + Clone + use<> {
        NodeId::range(0..self.entries.len())
    }

    pub fn kept(&self) -> impl Iterator<Item = NodeId> + Clone {
        self.ids().filter(|&id| self.entries[id].kept)
    }

    pub fn is_kept(&self, id: NodeId) -> bool {
        self.entries[id].kept
    }

    pub fn set_kept(&mut self, id: NodeId, kept: bool) {
        self.entries[id].kept = kept;
    }

    pub fn is_added(&self, id: NodeId) -> bool {
        id.index() >= self.graph.node_count()
    }

    /// The stored node that this one is made from, perhaps in a function that was inlined.
    pub fn origin(&self, id: NodeId) -> Option<Node<'a>> {
        self.entries[id].origin
    }

    pub fn changes(&self, id: NodeId) -> Option<&Edit> {
        self.entries[id].edit.as_deref()
    }

    pub fn is_relinked(&self, id: NodeId) -> bool {
        self.entries[id].relinked
    }

    pub fn name(&self, id: NodeId) -> &str {
        let changed = self.changes(id).and_then(|edit| edit.name.as_deref());
        changed.or_else(|| self.origin(id).map(Node::name)).unwrap_or_default()
    }

    pub fn tensor_name(&self, (id, port): (NodeId, usize)) -> String {
        format!("{}:{port}", self.name(id))
    }

    pub fn op(&self, id: NodeId) -> &str {
        let changed = self.changes(id).and_then(|edit| edit.op.as_deref());
        changed.or_else(|| self.origin(id).map(Node::op)).unwrap_or_default()
    }

    /// Whether the op that the node has now has this trait.
    pub fn is(&self, id: NodeId, wanted: Trait) -> bool {
        self.entry(id).is(wanted)
    }

    /// What the registry says of the op that the node has now.
    pub fn entry(&self, id: NodeId) -> Op {
        match self.changes(id).and_then(|edit| edit.op.as_ref()) {
            Some(op) => *self.new_ops.borrow_mut().entry(op.clone()).or_insert_with(|| self.graph.dialect().op(op)),
            None => self.origin(id).map(Node::entry).unwrap_or_default(),
        }
    }

    /// The kept nodes whose op has this trait.
    pub fn kept_of(&self, wanted: Trait) -> Vec<NodeId> {
        self.kept().filter(|&id| self.is(id, wanted)).collect()
    }

    pub fn attr(&self, id: NodeId, name: &str) -> Option<AttrValue> {
        let edit = self.changes(id);
        match edit.and_then(|edit| edit.attrs.iter().find(|attr| attr.0 == name)) {
            Some((_, value)) => AttrValue::decode(value.as_deref()?).ok(),
            None if edit.is_some_and(|edit| !edit.keeps_attr(name.as_bytes())) => None,
            None => self.origin(id)?.attr(name),
        }
    }

    pub fn links(&self, id: NodeId) -> &[Link<'a>] {
        let range = &self.entries[id].links;
        &self.links[range.start as usize..range.end as usize]
    }

    pub fn links_of_kind(&self, id: NodeId, kind: LinkKind) -> impl Iterator<Item = Link<'a>> {
        self.links(id).iter().copied().filter(move |link| link.kind == kind)
    }

    pub fn inputs(&self, id: NodeId) -> impl Iterator<Item = Link<'a>> {
        self.links(id).iter().copied().filter(|link| link.is_data())
    }

    pub fn edit(&mut self, id: NodeId) -> &mut Edit {
        self.entries[id].edit.get_or_insert_default()
    }

    pub fn set_links(&mut self, id: NodeId, links: impl IntoIterator<Item = Link<'a>>) {
        let start = self.links.len();
        self.links.extend(links);
        self.adopt_links(id, start);
    }

    /// Gives the node the links from `start` on, in the order that TensorFlow demands.
    fn adopt_links(&mut self, id: NodeId, start: usize) {
        self.links[start..].sort_by_key(|link| (!link.is_data(), link.kind == LinkKind::Colocation));
        let entry = &mut self.entries[id];
        (entry.links, entry.relinked) = (start as u32..self.links.len() as u32, true);
    }

    pub fn add_link(&mut self, id: NodeId, link: Link<'a>) {
        self.set_links(id, [self.links(id), &[link]].concat());
    }

    pub fn retain_links(&mut self, id: NodeId, keep: impl Fn(&Self, Link<'a>) -> bool) {
        if !self.links(id).iter().all(|&link| keep(self, link)) {
            let links: Vec<_> = self.links(id).iter().copied().filter(|&link| keep(self, link)).collect();
            self.set_links(id, links);
        }
    }

    /// Replaces each link of every node for which `target` gives another of the same kind.
    pub fn redirect(&mut self, mut target: impl FnMut(Link<'a>) -> Option<Link<'a>>) {
        for entry in &mut self.entries {
            for link in &mut self.links[entry.links.start as usize..entry.links.end as usize] {
                if let Some(other) = target(*link) {
                    (*link, entry.relinked) = (other, true);
                }
            }
        }
    }

    pub fn set_encoded_attr(&mut self, id: NodeId, name: &str, value: Option<Vec<u8>>) {
        let attrs = &mut self.edit(id).attrs;
        attrs.retain(|attr| attr.0 != name);
        attrs.push((name.to_owned(), value));
    }

    pub fn set_attr(&mut self, id: NodeId, name: &str, value: Attr) {
        self.set_encoded_attr(id, name, Some(AttrValue::from(value).encode_to_vec()));
    }

    pub fn set_dtype(&mut self, id: NodeId, name: &str, dtype: DType) {
        self.set_attr(id, name, Attr::Type(dtype.code()));
    }

    pub fn remove_attr(&mut self, id: NodeId, name: &str) {
        self.set_encoded_attr(id, name, None);
    }

    /// Drops what the node states of the sizes of its outputs. A loop or a branch goes on stating their ranks.
    pub fn forget_sizes(&mut self, id: NodeId) {
        if self.attr(id, OUTPUT_SHAPES).is_some() {
            self.remove_attr(id, OUTPUT_SHAPES);
        }
        let runs_functions = self.entry(id).is_any(&[Trait::Branch, Trait::Loop]);
        if let Some(mut list) = self.attr(id, "output_shapes").filter(|_| runs_functions).and_then(AttrValue::into_list)
        {
            list.shape.iter_mut().flat_map(|shape| &mut shape.dim).for_each(|dim| dim.size = -1);
            self.set_attr(id, "output_shapes", Attr::List(list));
        }
    }

    /// Makes the node another op, whose attributes the caller sets next. It keeps its name, its links and the
    /// shapes that it states by now.
    pub fn replace_op(&mut self, id: NodeId, op: &str) {
        let edit = self.edit(id);
        edit.attrs.retain(|attr| attr.0 == OUTPUT_SHAPES);
        *edit = Edit {
            name: edit.name.take(),
            attrs: std::mem::take(&mut edit.attrs),
            op: Some(op.into()),
            replaced: true,
            retyped: true,
            callees: Some(Vec::new()),
            ..Edit::default()
        };
    }

    /// Gives the node exactly this name, which the caller knows to be free.
    pub fn set_name(&mut self, id: NodeId, name: &str) {
        let name: Rc<str> = name.into();
        self.new_names.insert(name.clone());
        self.edit(id).name = Some(name);
    }

    /// Names the node `wanted`, with a number after it if any node has ever had that name.
    pub fn set_free_name(&mut self, id: NodeId, wanted: &str) {
        let is_taken = |name: &str| self.graph.find(name).is_some() || self.new_names.contains(name);
        let name = self.numbering.first_free(wanted, &is_taken);
        self.set_name(id, &name);
    }

    /// Adds a copy of a stored node, with no links yet, under a name like `wanted`.
    pub fn add_copy(&mut self, wanted: &str, origin: Option<Node<'a>>) -> NodeId {
        let id = NodeId::new(self.entries.len());
        self.entries.push(Entry { origin, links: 0..0, edit: None, relinked: true, kept: true });
        self.set_free_name(id, wanted);
        id
    }

    pub fn add(&mut self, wanted: &str, op: &str, links: impl IntoIterator<Item = Link<'a>>) -> NodeId {
        let id = self.add_copy(wanted, None);
        self.replace_op(id, op);
        self.set_links(id, links);
        id
    }

    /// Adds an `Identity` of a tensor.
    pub fn add_identity(&mut self, wanted: &str, input: Link<'a>, dtype: DType) -> NodeId {
        let id = self.add(wanted, names::IDENTITY, [input]);
        self.set_dtype(id, "T", dtype);
        id
    }

    /// For each node, whether `roots` reach it through data inputs, control inputs and `_class`.
    pub fn needed_by(&self, roots: &[NodeId]) -> Vec<bool> {
        let (mut is_needed, mut pending) = (vec![false; self.id_count()], roots.to_vec());
        while let Some(id) = pending.pop() {
            if !std::mem::replace(&mut is_needed[id], true) {
                pending.extend(self.links(id).iter().filter_map(|link| link.source()));
            }
        }
        is_needed
    }

    /// Keeps exactly those.
    pub fn keep_needed(&mut self, roots: &[NodeId]) {
        let is_needed = self.needed_by(roots);
        self.entries.iter_mut().zip(is_needed).for_each(|(entry, kept)| entry.kept = kept);
    }

    /// The kept nodes, each after its inputs, except around a loop.
    pub fn sorted(&self) -> Vec<NodeId> {
        self.depth_first(|source| !self.is(source, Trait::NextIteration))
    }

    /// The kept nodes in file order, with each added one just before the first that needs it.
    pub fn file_order(&self) -> Vec<NodeId> {
        match self.id_count() == self.graph.node_count() {
            true => self.kept().collect(),
            false => self.depth_first(|source| self.is_added(source)),
        }
    }

    fn depth_first(&self, comes_first: impl Fn(NodeId) -> bool) -> Vec<NodeId> {
        let mut seen: Vec<bool> = self.entries.iter().map(|entry| !entry.kept).collect();
        let (mut order, mut path) = (Vec::new(), Vec::new());
        for root in self.ids() {
            if !std::mem::replace(&mut seen[root], true) {
                path.push((root, 0));
            }
            while let Some((id, slot)) = path.pop() {
                let Some(link) = self.links(id).get(slot).filter(|link| link.kind != LinkKind::Colocation) else {
                    order.push(id);
                    continue;
                };
                path.push((id, slot + 1));
                if let Some(source) = link.source().filter(|&source| !seen[source] && comes_first(source)) {
                    seen[source] = true;
                    path.push((source, 0));
                }
            }
        }
        order
    }

    /// Refuses if what is kept has a fault that would stop TensorFlow from loading it.
    pub fn require_resolved_names(&self) -> Result<()> {
        let advice =
            "`tftui check` lists such faults. Use `tftui extract` with outputs and inputs that leave them out.";
        let refuse = |id, cause: String| Err(Error::damaged(cause).about(self.name(id)).advise(advice));
        for id in self.kept() {
            if let Some(link) = self.links(id).iter().find(|link| link.source().is_none()) {
                return refuse(id, format!("its input {} is not in the graph", String::from_utf8_lossy(link.spelling)));
            }
        }
        let mut twins = self.graph.duplicates().iter().filter_map(|&id| self.graph.find(self.graph.node(id).name()));
        match twins.find(|twin| self.is_kept(twin.id())) {
            Some(twin) => refuse(twin.id(), "several nodes have this name".into()),
            None => Ok(()),
        }
    }
}
