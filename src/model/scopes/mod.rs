//! The name scopes of every graph as one tree, kept in a flat pre-order array.

mod build;
mod natural;

use std::ops::Range;
use std::sync::OnceLock;

pub use natural::natural_order;

use super::{GraphId, Model, NodeId, NodeRef};

/// An index into the tree. A scope's descendants are the ids that directly follow its own.
pub type ScopeId = usize;

const NONE: u32 = u32::MAX;

/// How the children of a scope are listed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sorting {
    /// By name, with `layer_2` before `layer_10`, and a function's arguments after its nodes.
    #[default]
    Natural,
    /// By the first node of each in the file.
    Graph,
    /// As [`ScopeTree::set_execution_order`] has it, and until then as in the file.
    Execution,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScopeKind {
    /// Holds a whole graph: the main one, or a function.
    Graph,
    /// Holds all the functions.
    Library,
    /// A name that is a node, or has names under it, or both.
    Name,
}

/// One entry of the tree. A chain of scopes that hold nothing but the next is a single entry.
#[derive(Clone, Copy)]
pub struct Scope {
    pub kind: ScopeKind,
    depth: u16,
    graph: GraphId,
    /// A node whose name, up to `end`, is the path. The label is the part from `start`.
    named_by: u32,
    start: u32,
    end: u32,
    node: u32,
    parent: u32,
    size: u32,
    listed: u32,
    implied: u32,
}

/// At the top are the function that is the model, if one is, the main graph, and the library of the other functions.
/// Ids follow [`Sorting::Graph`].
pub struct ScopeTree {
    scopes: Vec<Scope>,
    roots: Vec<u32>,
    /// For each node of each graph, its entry.
    homes: Vec<Vec<u32>>,
    natural: Listing,
    execution: OnceLock<Listing>,
}

/// The entries in pre-order with their children sorted some way, and where each is in that.
#[derive(Default)]
struct Listing {
    ids: Vec<u32>,
    positions: Vec<u32>,
}

impl Scope {
    pub fn graph(&self) -> GraphId {
        self.graph
    }

    /// The node that has exactly this name.
    pub fn node(&self) -> Option<NodeRef> {
        (self.node != NONE).then_some(NodeRef { graph: self.graph(), node: NodeId::new(self.node as usize) })
    }

    pub fn parent(&self) -> Option<ScopeId> {
        (self.parent != NONE).then_some(self.parent as usize)
    }

    pub fn depth(&self) -> usize {
        self.depth.into()
    }

    /// The number of entries in its subtree, itself included.
    pub fn size(&self) -> usize {
        self.size as usize
    }

    pub fn has_children(&self) -> bool {
        self.size > 1
    }

    /// The number of listed nodes in its subtree.
    pub fn listed(&self) -> usize {
        self.listed as usize
    }

    /// The number of implied nodes in its subtree.
    pub fn implied(&self) -> usize {
        self.implied as usize
    }

    /// The whole name, or the function's for a graph.
    pub fn path<'a>(&self, model: &'a Model) -> &'a str {
        let graph = model.graph(self.graph());
        match self.kind {
            ScopeKind::Graph => graph.name(),
            ScopeKind::Library => "",
            ScopeKind::Name => &graph.node(NodeId::new(self.named_by as usize)).name()[..self.end as usize],
        }
    }

    /// What the path adds to that of the parent.
    pub fn label<'a>(&self, model: &'a Model) -> &'a str {
        &self.path(model)[self.start as usize..]
    }
}

impl ScopeTree {
    pub fn count(&self) -> usize {
        self.scopes.len()
    }

    pub fn scope(&self, id: ScopeId) -> &Scope {
        &self.scopes[id]
    }

    pub fn root(&self, graph: GraphId) -> ScopeId {
        self.roots[graph] as usize
    }

    pub fn home(&self, node: NodeRef) -> ScopeId {
        self.homes[node.graph][node.node] as usize
    }

    /// A scope and everything under it.
    pub fn subtree(&self, id: ScopeId) -> Range<ScopeId> {
        id..id + self.scopes[id].size()
    }

    /// In graph order.
    pub fn children(&self, id: ScopeId) -> impl Iterator<Item = ScopeId> {
        let within = move |child: ScopeId| (child < self.subtree(id).end).then_some(child);
        std::iter::successors(within(id + 1), move |&child| within(self.subtree(child).end))
    }

    pub fn contains(&self, id: ScopeId, node: NodeRef) -> bool {
        self.subtree(id).contains(&self.home(node))
    }

    pub fn nodes_in(&self, id: ScopeId) -> impl Iterator<Item = NodeRef> {
        self.scopes[self.subtree(id)].iter().filter_map(Scope::node)
    }

    /// The entry at a place in the pre-order listing.
    pub fn at(&self, sorting: Sorting, position: usize) -> ScopeId {
        self.listing(sorting).map_or(position, |listing| listing.ids[position] as usize)
    }

    pub fn position(&self, sorting: Sorting, id: ScopeId) -> usize {
        self.listing(sorting).map_or(id, |listing| listing.positions[id] as usize)
    }

    /// Only an analysis can tell what the model is and when each part of it runs. The first call decides.
    pub fn set_execution_order<Key: Ord>(&self, key: impl Fn(ScopeId) -> Key) {
        self.execution.get_or_init(|| self.sorted(key, Key::cmp));
    }

    fn listing(&self, sorting: Sorting) -> Option<&Listing> {
        match sorting {
            Sorting::Natural => Some(&self.natural),
            Sorting::Graph => None,
            Sorting::Execution => self.execution.get(),
        }
    }

    /// For each entry, the values of all the nodes in its subtree, put together by `combine`.
    pub fn totals<T: Copy + Default>(
        &self,
        values: impl IntoIterator<Item = (NodeRef, T)>,
        combine: impl Fn(T, T) -> T,
    ) -> Vec<T> {
        let mut totals = vec![T::default(); self.scopes.len()];
        for (node, value) in values {
            let id = self.home(node);
            totals[id] = combine(totals[id], value);
        }
        for (id, scope) in self.scopes.iter().enumerate().rev() {
            if let Some(parent) = scope.parent() {
                totals[parent] = combine(totals[parent], totals[id]);
            }
        }
        totals
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Format, Graph, MAIN, NodeSpec, Origin};
    use crate::ops::Dialect;
    use crate::tensor::Shape;

    fn model(graphs: &[(&str, &[&str])]) -> Model {
        let graph = |(id, (name, nodes)): (usize, &(&str, &[&str]))| {
            let nodes = nodes.iter().map(|name| NodeSpec::source(name, "Const", None, Shape::UNKNOWN));
            Graph::assemble(Dialect::TensorFlow, GraphId::new(id), name, nodes.collect(), Vec::new())
        };
        Model::new(Origin::new(Format::GraphDef, "-".into()), graphs.iter().enumerate().map(graph).collect())
    }

    /// Each entry below the main root, with a dot for each level and a star if it is a node.
    fn listing(model: &Model, sorting: Sorting) -> Vec<String> {
        let tree = ScopeTree::new(model);
        let line = |position| {
            let id = tree.at(sorting, position);
            assert_eq!(tree.position(sorting, id), position);
            let scope = tree.scope(id);
            format!("{}{}{}", ".".repeat(scope.depth()), scope.label(model), scope.node().map_or("", |_| "*"))
        };
        (1..tree.count()).map(line).collect()
    }

    #[test]
    fn chains_collapse_and_a_name_can_be_both_node_and_scope() {
        let model = model(&[("", &["a/b/c/W", "a/b/c/W/read", "a/b/c/add", "x/y/z"])]);
        assert_eq!(listing(&model, Sorting::Graph), [".a/b/c", "..W*", "...read*", "..add*", ".x/y/z*"]);
    }

    #[test]
    fn children_sort_naturally_or_as_in_the_file() {
        let model = model(&[("", &["l_10/b", "l_2", "l_10/a"])]);
        assert_eq!(listing(&model, Sorting::Natural), [".l_2*", ".l_10", "..a*", "..b*"]);
        assert_eq!(listing(&model, Sorting::Graph), [".l_10", "..b*", "..a*", ".l_2*"]);
    }

    #[test]
    fn odd_and_repeated_names_each_get_an_entry() {
        let model = model(&[("", &["a", "a", "", "/", "a//b", "a/"])]);
        let tree = ScopeTree::new(&model);
        for node in model.main().nodes() {
            let home = tree.scope(tree.home(node.key()));
            assert_eq!((home.node(), home.path(&model)), (Some(node.key()), node.name()));
        }
        assert_eq!(tree.scope(tree.root(MAIN)).listed(), 6);
    }

    #[test]
    fn functions_sit_in_a_library() {
        let model = model(&[("", &["x"]), ("g", &["only"]), ("f", &["s/a", "s/b"])]);
        let expected = [".x*", "", ".f", "..s", "...a*", "...b*", ".g", "..only*"];
        assert_eq!(listing(&model, Sorting::Natural), expected);
    }

    #[test]
    fn totals_add_up_the_subtree() {
        let model = model(&[("", &["a/x", "b", "a/y"])]);
        let tree = ScopeTree::new(&model);
        let totals = tree.totals(model.main().nodes().map(|node| (node.key(), 1 << node.id().index())), |a, b| a + b);
        assert_eq!(totals, [7, 5, 1, 4, 2]);
    }

    #[test]
    fn absurd_depth_stays_shallow() {
        let names: Vec<String> = (1..1000).map(|depth| vec!["a"; depth].join("/")).collect();
        let model = model(&[("", &names.iter().map(String::as_str).collect::<Vec<_>>())]);
        let tree = ScopeTree::new(&model);
        assert_eq!(tree.nodes_in(0).count(), 999);
        assert!((0..tree.count()).all(|id| tree.scope(id).depth() <= build::MAX_DEPTH));
    }
}
