//! Building the scope tree: a trie of the parts of each name, which is then laid out flat.

use std::cmp::Ordering;
use std::hash::BuildHasher;

use hashbrown::hash_table::Entry;
use hashbrown::{DefaultHashBuilder, HashTable};

use super::{Listing, NONE, Scope, ScopeId, ScopeKind, ScopeTree, natural_order};
use crate::model::{Graph, GraphId, MAIN, Model, Node, NodeId};

/// A name is split into at most this many parts, so that walks up the tree stay short.
pub(super) const MAX_DEPTH: usize = 100;

/// One part of a name: the bytes `start..end` of the name of the node `named_by`.
struct Part {
    parent: u32,
    named_by: u32,
    start: u32,
    end: u32,
    node: u32,
    last_child: u32,
    previous_sibling: u32,
}

struct Trie<'a> {
    graph: &'a Graph,
    /// The first is the root.
    parts: Vec<Part>,
    hasher: DefaultHashBuilder,
    /// Each part but the root, with its hash, so that growing need not read the names again.
    by_label: HashTable<(u32, u32)>,
}

impl Part {
    fn new(parent: u32, named_by: u32, start: u32, end: u32) -> Self {
        Self { parent, named_by, start, end, node: NONE, last_child: NONE, previous_sibling: NONE }
    }

    fn label<'a>(&self, graph: &'a Graph) -> &'a str {
        &graph.node(NodeId::new(self.named_by as usize)).name()[self.start as usize..self.end as usize]
    }
}

impl<'a> Trie<'a> {
    fn of(graph: &'a Graph) -> Self {
        let by_label = HashTable::with_capacity(graph.node_count());
        let mut trie = Self { graph, parts: vec![Part::new(NONE, 0, 0, 0)], hasher: Default::default(), by_label };
        // Neighbours in a file mostly share their scopes, which saves looking those up.
        let mut path: Vec<(&str, u32)> = Vec::new();
        for node in graph.nodes() {
            let (mut current, mut start) = (0, 0);
            for (depth, label) in node.name().splitn(MAX_DEPTH, '/').enumerate() {
                if path.get(depth).is_none_or(|known| known.0 != label) {
                    path.truncate(depth);
                    let part = Part::new(current, node.id().index() as u32, start, start + label.len() as u32);
                    path.push((label, trie.find_or_add(part, label)));
                }
                (current, start) = (path[depth].1, start + label.len() as u32 + 1);
            }
            trie.place(node, current);
        }
        trie
    }

    fn find_or_add(&mut self, part: Part, label: &str) -> u32 {
        let spread = |hash: u32| u64::from(hash) << 32 | u64::from(hash);
        let hash = self.hasher.hash_one((part.parent, label)) as u32;
        let is_same = |&(id, other_hash): &(u32, u32)| {
            let other = &self.parts[id as usize];
            other_hash == hash && other.parent == part.parent && other.label(self.graph) == label
        };
        match self.by_label.entry(spread(hash), is_same, |entry| spread(entry.1)) {
            Entry::Occupied(known) => known.get().0,
            Entry::Vacant(slot) => {
                slot.insert((self.parts.len() as u32, hash));
                self.add(part)
            }
        }
    }

    fn add(&mut self, part: Part) -> u32 {
        let id = self.parts.len() as u32;
        let previous_sibling = std::mem::replace(&mut self.parts[part.parent as usize].last_child, id);
        self.parts.push(Part { previous_sibling, ..part });
        id
    }

    /// A node whose name is taken goes beside the one that has it.
    fn place(&mut self, node: Node<'_>, id: u32) {
        let Part { parent, named_by, start, end, node: holder, .. } = self.parts[id as usize];
        let id = if holder == NONE { id } else { self.add(Part::new(parent, named_by, start, end)) };
        self.parts[id as usize].node = node.id().index() as u32;
    }

    fn children_last_first(&self, part: &Part) -> impl Iterator<Item = &Part> {
        let get = |id: u32| self.parts.get(id as usize);
        std::iter::successors(get(part.last_child), move |child| get(child.previous_sibling))
    }

    /// The end of the chain of scopes that starts at `part`.
    fn collapsed<'b>(&'b self, mut part: &'b Part) -> &'b Part {
        while let Some(only) = self.children_last_first(part).next()
            && part.node == NONE
            && only.previous_sibling == NONE
        {
            part = only;
        }
        part
    }
}

impl ScopeTree {
    #[cfg(test)]
    pub fn new(model: &Model) -> Self {
        Self::with_body(model, None)
    }

    /// `body` is a function that is the model itself, and so comes first rather than in the library.
    pub fn with_body(model: &Model, body: Option<GraphId>) -> Self {
        let (roots, homes) = (vec![0; model.graphs().len()], vec![Vec::new(); model.graphs().len()]);
        let (scopes, natural, execution) = Default::default();
        let mut tree = Self { scopes, roots, homes, natural, execution };
        body.into_iter().chain([MAIN]).for_each(|graph| tree.push_graph(model.graph(graph), NONE));
        let others = model.functions().iter().filter(|function| Some(function.id()) != body);
        if others.clone().next().is_some() {
            let library = tree.push(ScopeKind::Library, MAIN, NONE);
            others.for_each(|function| tree.push_graph(function, library));
        }
        for id in (0..tree.scopes.len()).rev() {
            let child = tree.scopes[id];
            if let Some(parent) = tree.scopes.get_mut(child.parent as usize) {
                parent.size += child.size;
                parent.listed += child.listed;
                parent.implied += child.implied;
            }
        }
        let key = |id: ScopeId| (tree.scopes[id].listed == 0, tree.scopes[id].label(model));
        tree.natural = tree.sorted(key, |a, b| a.0.cmp(&b.0).then_with(|| natural_order(a.1, b.1)));
        tree
    }

    fn push(&mut self, kind: ScopeKind, graph: GraphId, parent: u32) -> u32 {
        let depth = self.scopes.get(parent as usize).map_or(0, |parent| parent.depth + 1);
        let [named_by, start, end, listed, implied] = [0; 5];
        let scope = Scope { kind, depth, graph, named_by, start, end, node: NONE, parent, size: 1, listed, implied };
        self.scopes.push(scope);
        self.scopes.len() as u32 - 1
    }

    fn push_graph(&mut self, graph: &Graph, parent: u32) {
        let trie = Trie::of(graph);
        let root = self.push(ScopeKind::Graph, graph.id(), parent);
        let mut homes = vec![0; graph.node_count()];
        let mut pending: Vec<_> = trie.children_last_first(&trie.parts[0]).map(|child| (child, root)).collect();
        while let Some((first, parent)) = pending.pop() {
            let last = trie.collapsed(first);
            let id = self.push(ScopeKind::Name, graph.id(), parent);
            let scope = &mut self.scopes[id as usize];
            (scope.named_by, scope.start, scope.end, scope.node) = (last.named_by, first.start, last.end, last.node);
            if let Some(node) = scope.node() {
                homes[node.node] = id;
                scope.implied = graph.node(node.node).is_implied().into();
                scope.listed = 1 - scope.implied;
            }
            pending.extend(trie.children_last_first(last).map(|child| (child, id)));
        }
        (self.roots[graph.id()], self.homes[graph.id()]) = (root, homes);
    }

    /// Parents come before their children, so each knows its position by the time that it places them.
    pub(super) fn sorted<Key>(
        &self,
        key: impl Fn(ScopeId) -> Key,
        compare: impl Fn(&Key, &Key) -> Ordering,
    ) -> Listing {
        let count = self.scopes.len();
        let (mut ids, mut positions): (Vec<u32>, Vec<u32>) = ((0..count as u32).collect(), (0..count as u32).collect());
        let mut children = Vec::new();
        for id in (0..count).filter(|&id| self.scopes[id].has_children()) {
            children.extend(self.children(id).map(|child| (key(child), child)));
            children.sort_by(|(a, _), (b, _)| compare(a, b));
            let mut position = positions[id] + 1;
            for (_, child) in children.drain(..) {
                (positions[child], ids[position as usize]) = (position, child as u32);
                position += self.scopes[child].size;
            }
        }
        Listing { ids, positions }
    }
}
