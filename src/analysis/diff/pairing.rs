//! Which graph and node of the new model stands for each of the old.
//!
//! Nodes are paired by name, but functions cannot be, since every export numbers them anew. So the pairing goes down
//! from the main graphs: where the node `call` runs `__inference_call_12` in one model and `__inference_call_97` in the
//! other, those two functions are a pair, and their nodes are paired next.

use std::collections::VecDeque;

use hashbrown::HashMap;

use crate::model::{Graph, GraphId, Id, MAIN, Model, Node, NodeId, NodeRef};
use crate::ops::Dialect;

/// A one-to-one match between two lists.
pub(super) struct Matching<I = usize> {
    forward: Vec<Option<I>>,
    backward: Vec<Option<I>>,
}

pub(super) struct Pairing {
    graphs: Matching<GraphId>,
    /// For each old graph. Empty if it has no counterpart.
    nodes: Vec<Matching<NodeId>>,
}

impl<I: Id> Matching<I> {
    pub fn new(old: usize, new: usize) -> Self {
        Self { forward: vec![None; old], backward: vec![None; new] }
    }

    /// Pairs the two if both are free, and says whether they were.
    pub fn join(&mut self, old: I, new: I) -> bool {
        let free = self.forward[old.index()].is_none() && self.backward[new.index()].is_none();
        if free {
            (self.forward[old.index()], self.backward[new.index()]) = (Some(new), Some(old));
        }
        free
    }

    pub fn new_of(&self, old: I) -> Option<I> {
        *self.forward.get(old.index())?
    }

    pub fn old_of(&self, new: I) -> Option<I> {
        *self.backward.get(new.index())?
    }

    /// The free ones of both lists, grouped by key, in order. One with no key is left out.
    pub fn free_by<Key: std::hash::Hash + Eq>(
        &self,
        old_key: impl Fn(I) -> Option<Key>,
        new_key: impl Fn(I) -> Option<Key>,
    ) -> Vec<[Vec<I>; 2]> {
        let (mut places, mut groups) = (HashMap::new(), Vec::<[Vec<I>; 2]>::new());
        for (old, key) in free(&self.forward).filter_map(|old| Some((old, old_key(old)?))) {
            let place = *places.entry(key).or_insert(groups.len());
            groups.resize_with(groups.len().max(place + 1), Default::default);
            groups[place][0].push(old);
        }
        for new in free(&self.backward).take_while(|_| !places.is_empty()) {
            if let Some(&place) = new_key(new).and_then(|key| places.get(&key)) {
                groups[place][1].push(new);
            }
        }
        groups
    }

    /// Pairs the first free one with a key to the first with that key, the second to the second, and so on.
    pub fn join_by<Key: std::hash::Hash + Eq>(
        &mut self,
        old_key: impl Fn(I) -> Option<Key>,
        new_key: impl Fn(I) -> Option<Key>,
    ) -> Vec<(I, I)> {
        let groups = self.free_by(old_key, new_key).into_iter();
        let mut pairs: Vec<_> = groups.flat_map(|[old, new]| old.into_iter().zip(new)).collect();
        pairs.retain(|&(old, new)| self.join(old, new));
        pairs
    }
}

fn free<I: Id>(partners: &[Option<I>]) -> impl Iterator<Item = I> {
    I::enumerate(partners).filter(|(_, partner)| partner.is_none()).map(|(id, _)| id)
}

pub(super) fn has_graph(model: &Model) -> bool {
    model.dialect() == Dialect::TensorFlow || model.main().listed_nodes().len() > 0
}

/// Tracing numbers each function, as in `__inference_call_1234`, and the numbers change with every export.
pub(super) fn unnumbered(name: &str) -> &str {
    name.trim_end_matches(|letter: char| letter.is_ascii_digit())
}

impl Pairing {
    /// Functions are paired by who calls them, then by name, then by name without its number.
    pub fn new(old: &Model, new: &Model) -> Self {
        let nodes = old.graphs().iter().map(|_| Matching::new(0, 0)).collect();
        let mut pairing = Self { graphs: Matching::new(old.graphs().len(), new.graphs().len()), nodes };
        pairing.graphs.join(MAIN, MAIN);
        pairing.descend(old, new, vec![(MAIN, MAIN)]);
        for key in [str::trim, unnumbered] {
            let joined =
                pairing.graphs.join_by(|id| Some(key(old.graph(id).name())), |id| Some(key(new.graph(id).name())));
            pairing.descend(old, new, joined);
        }
        pairing
    }

    fn descend(&mut self, old: &Model, new: &Model, joined: Vec<(GraphId, GraphId)>) {
        let mut pending = VecDeque::from(joined);
        while let Some((ours, theirs)) = pending.pop_front() {
            let (ours, theirs) = (old.graph(ours), new.graph(theirs));
            let nodes = pair_nodes(ours, theirs);
            for node in ours.listed_nodes().take_while(|_| !old.functions().is_empty()) {
                let callees = old.callees(node);
                let Some(other) = nodes.new_of(node.id()).filter(|_| !callees.is_empty()) else { continue };
                for (one, other) in callees.into_iter().zip(new.callees(theirs.node(other))) {
                    if let (Some(called), Some(counterpart)) = (one.graph, other.graph)
                        && (one.attr, unnumbered(&one.name)) == (other.attr, unnumbered(&other.name))
                        && self.graphs.join(called.id(), counterpart.id())
                    {
                        pending.push_back((called.id(), counterpart.id()));
                    }
                }
            }
            self.nodes[ours.id()] = nodes;
        }
    }

    pub fn new_graph(&self, old: GraphId) -> Option<GraphId> {
        self.graphs.new_of(old)
    }

    pub fn old_graphs(&self) -> Vec<Option<GraphId>> {
        self.graphs.backward.clone()
    }

    pub fn new_node(&self, old: NodeRef) -> Option<NodeRef> {
        Some(NodeRef { graph: self.graphs.new_of(old.graph)?, node: self.nodes[old.graph].new_of(old.node)? })
    }

    /// The nodes that only the old model has, and those that only the new one has.
    pub fn unpaired(&self, old: &Model, new: &Model) -> (Vec<NodeRef>, Vec<NodeRef>) {
        let keys = |model| Model::graphs(model).iter().flat_map(Graph::nodes).map(Node::key);
        let removed = keys(old).filter(|&node| self.new_node(node).is_none());
        (removed.collect(), keys(new).filter(|&node| self.is_added(node)).collect())
    }

    fn is_added(&self, new: NodeRef) -> bool {
        self.graphs.old_of(new.graph).and_then(|old| self.nodes[old].old_of(new.node)).is_none()
    }
}

fn pair_nodes(old: &Graph, new: &Graph) -> Matching<NodeId> {
    let mut nodes = Matching::new(old.node_count(), new.node_count());
    // Callers pass arguments by position, and their names carry tracing's numbers.
    if let Some((ours, theirs)) = old.function().zip(new.function())
        && ours.arguments.len() == theirs.arguments.len()
    {
        ours.arguments.iter().zip(&theirs.arguments).for_each(|(&one, &other)| _ = nodes.join(one, other));
    }
    for node in old.nodes() {
        let in_place = (node.id().index() < new.node_count()).then(|| new.node(node.id()));
        let namesake = in_place.filter(|other| other.name() == node.name()).or_else(|| new.find(node.name()));
        namesake.map(Node::id).inspect(|&other: &NodeId| _ = nodes.join(node.id(), other));
    }
    // Names that several nodes share.
    nodes.join_by(|id| Some(old.node(id).name()), |id| Some(new.node(id).name()));
    nodes
}
