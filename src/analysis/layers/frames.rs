//! TensorFlow 1's loops, which are cycles of nodes between `Enter` and `Exit` nodes that name the same frame.

use hashbrown::HashMap;

use crate::model::{Graph, Node, NodeId};
use crate::ops::Trait;

/// The outermost loops of one graph.
pub struct Frames {
    by_node: Vec<Option<u32>>,
    members: Vec<Vec<NodeId>>,
}

impl Frames {
    /// A node that is not `needed` belongs to no loop: training adds many to each, for the gradients.
    pub fn of(graph: &Graph, needed: &[bool]) -> Self {
        let mut frames = Self { by_node: vec![None; graph.node_count()], members: Vec::new() };
        // How many loops are around each node's outputs.
        let mut depths = vec![0_u32; graph.node_count()];
        let mut by_name = HashMap::new();
        for node in graph.sorted_nodes().filter(|node| needed[node.id()]) {
            let inner =
                node.sources().filter(|source| depths[source.id()] > 0).max_by_key(|source| depths[source.id()]);
            let around = inner.map_or(0, |source| depths[source.id()]);
            let frame = match inner {
                Some(source) => frames.by_node[source.id()],
                None if node.is(Trait::Enter) => {
                    let next = by_name.len() as u32;
                    Some(*by_name.entry(node.attr_text("frame_name")).or_insert(next))
                }
                None => None,
            };
            depths[node.id()] = (around + u32::from(node.is(Trait::Enter))).saturating_sub(node.is(Trait::Exit).into());
            frames.by_node[node.id()] = frame;
            frames.members.resize_with(by_name.len(), Vec::new);
            frame.into_iter().for_each(|frame| frames.members[frame as usize].push(node.id()));
        }
        frames
    }

    /// The nodes of the loop that this one is in, each after its inputs. Empty outside loops.
    pub fn around(&self, node: Node<'_>) -> &[NodeId] {
        self.by_node[node.id()].map_or(&[], |frame| &self.members[frame as usize])
    }
}
