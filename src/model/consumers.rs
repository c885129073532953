//! Edges in the forward direction, built on first use.

use super::graph::Consumers;
use super::{Graph, Node, NodeId};

/// One place where a node is used.
#[derive(Clone, Copy)]
pub struct Use<'a> {
    pub consumer: Node<'a>,
    /// The position among the consumer's edges.
    pub slot: usize,
    /// The output that is used, or `None` for a control input.
    pub port: Option<usize>,
}

impl Consumers {
    fn of(graph: &Graph) -> Self {
        // Counted two places ahead, so that filling leaves each start one place ahead of its cursor.
        let mut starts = vec![0u32; graph.node_count() + 2];
        graph.edges.iter().filter_map(|edge| edge.source()).for_each(|source| starts[source.index() + 2] += 1);
        for index in 1..starts.len() {
            starts[index] += starts[index - 1];
        }
        let mut uses = vec![(NodeId::default(), 0); starts[graph.node_count() + 1] as usize];
        for node in graph.nodes() {
            for (slot, source) in
                node.edges().iter().enumerate().filter_map(|(slot, edge)| Some((slot, edge.source()?)))
            {
                uses[starts[source.index() + 1] as usize] = (node.id, slot as u32);
                starts[source.index() + 1] += 1;
            }
        }
        Self { starts, uses }
    }
}

impl Graph {
    /// Builds what [`Node::uses`] needs, if that has not been done.
    pub fn index_uses(&self) {
        self.consumers.get_or_init(|| Consumers::of(self));
    }
}

impl<'a> Node<'a> {
    /// Every edge that leaves this node, in the file order of the consumers.
    #[inline]
    pub fn uses(self) -> impl DoubleEndedIterator<Item = Use<'a>> + ExactSizeIterator + Clone {
        let Consumers { starts, uses } = self.graph.consumers.get_or_init(|| Consumers::of(self.graph));
        uses[starts[self.id] as usize..starts[self.id.index() + 1] as usize].iter().map(move |&(consumer, slot)| {
            // With nothing here that can panic, the look-up is compiled away where the port is not used.
            let edge = self.graph.records.edge(consumer, slot).and_then(|edge| self.graph.edges.get(edge));
            Use { consumer: self.graph.node(consumer), slot: slot as usize, port: edge.and_then(|edge| edge.port()) }
        })
    }

    /// Each node that has this one as a data or control input, once.
    pub fn consumers(self) -> impl Iterator<Item = Node<'a>> {
        let mut last = None;
        self.uses().map(|used| used.consumer).filter(move |consumer| last.replace(consumer.id) != Some(consumer.id))
    }
}
