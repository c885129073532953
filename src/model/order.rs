//! Walks over a whole graph. None recurses, since a chain can be a million nodes deep.

use super::graph::Order;
use super::{Graph, Node, NodeId};
use crate::ops::Trait;

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    New,
    Open,
    Done,
}

impl Order {
    /// Depth first from each node in file order, so a file that is already sorted keeps its order.
    fn of(graph: &Graph) -> Self {
        let mut visits = vec![Visit::New; graph.node_count()];
        let (mut sorted, mut cyclic, mut path) = (Vec::with_capacity(visits.len()), Vec::new(), Vec::new());
        for root in graph.nodes() {
            if visits[root.id] != Visit::New {
                continue;
            }
            let is_ready = root.sources().all(|source| visits[source.id] == Visit::Done);
            path.push((root.id, if is_ready { root.edges().len() } else { 0 }));
            while let Some((id, slot)) = path.pop() {
                let Some(edge) = graph.node(id).edges().get(slot) else {
                    visits[id] = Visit::Done;
                    sorted.push(id);
                    continue;
                };
                visits[id] = Visit::Open;
                path.push((id, slot + 1));
                match edge.source().filter(|&source| !graph.node(source).is(Trait::NextIteration)) {
                    Some(source) if visits[source] == Visit::New => path.push((source, 0)),
                    Some(source) if visits[source] == Visit::Open && cyclic.last() != Some(&id) => cyclic.push(id),
                    _ => {}
                }
            }
        }
        Self { sorted, cyclic }
    }
}

impl Graph {
    /// Every node after its inputs, except for inputs from a `NextIteration` and those that close another cycle.
    pub fn sorted_nodes(&self) -> impl DoubleEndedIterator<Item = Node<'_>> + Clone {
        self.order().sorted.iter().map(|&id| self.node(id))
    }

    /// A node from each cycle that is not a TensorFlow loop.
    pub fn cyclic_nodes(&self) -> &[NodeId] {
        &self.order().cyclic
    }

    /// For each node, whether it is one of `starts` or one of them depends on it, by data or control.
    pub fn upstream(&self, starts: impl IntoIterator<Item = NodeId>) -> Vec<bool> {
        self.reachable(starts, Node::sources)
    }

    /// For each node, whether it is one of `starts` or depends on one of them.
    pub fn downstream(&self, starts: impl IntoIterator<Item = NodeId>) -> Vec<bool> {
        self.reachable(starts, Node::consumers)
    }

    /// For each node, whether it can be reached from `starts` by steps of `next`.
    pub fn reachable<'a, Next: IntoIterator<Item = Node<'a>>>(
        &'a self,
        starts: impl IntoIterator<Item = NodeId>,
        mut next: impl FnMut(Node<'a>) -> Next,
    ) -> Vec<bool> {
        let mut reached = vec![false; self.node_count()];
        let mut first_time = |id: &NodeId| !std::mem::replace(&mut reached[*id], true);
        let mut pending: Vec<NodeId> = starts.into_iter().filter(&mut first_time).collect();
        while let Some(id) = pending.pop() {
            pending.extend(next(self.node(id)).into_iter().map(Node::id).filter(&mut first_time));
        }
        reached
    }

    fn order(&self) -> &Order {
        self.order.get_or_init(|| Order::of(self))
    }
}
