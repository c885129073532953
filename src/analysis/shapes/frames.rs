//! Which loop of TensorFlow 1 each node is in. A value gets into a loop's frame by `Enter`, and leaves it by `Exit`.

use hashbrown::HashMap;

use super::cost::MultiplyAdds;
use super::graph_shapes::GraphShapes;
use super::rules::{Rule, trips};
use crate::model::{Graph, Node, NodeId};

/// The graph outside all loops.
const ROOT: u32 = 0;

struct Frame {
    /// It comes earlier in the list.
    parent: u32,
    depth: u32,
    loop_cond: Option<NodeId>,
}

pub struct Frames {
    frames: Vec<Frame>,
    by_name: HashMap<(u32, String), u32>,
    /// For each node that has been placed, its frame.
    of_nodes: Vec<u32>,
}

impl Frames {
    pub fn new(graph: &Graph) -> Self {
        let frames = vec![Frame { parent: ROOT, depth: 0, loop_cond: None }];
        Self { frames, by_name: HashMap::new(), of_nodes: vec![ROOT; graph.node_count()] }
    }

    /// To be called for each node after its sources.
    pub fn place(&mut self, node: Node<'_>, rule: Option<Rule>) {
        let of_sources = node.sources().map(|source| self.of_nodes[source.id()]);
        let frame = of_sources.max_by_key(|&frame| self.frames[frame as usize].depth).unwrap_or(ROOT);
        self.of_nodes[node.id()] = match rule {
            Some(Rule::Enter) => self.child(frame, node.attr_text("frame_name").unwrap_or_default()),
            Some(Rule::Exit) => self.frames[frame as usize].parent,
            Some(Rule::LoopCond) => {
                self.frames[frame as usize].loop_cond = Some(node.id());
                frame
            }
            _ => frame,
        };
    }

    fn child(&mut self, parent: u32, name: String) -> u32 {
        *self.by_name.entry((parent, name)).or_insert_with(|| {
            self.frames.push(Frame { parent, depth: self.frames[parent as usize].depth + 1, loop_cond: None });
            self.frames.len() as u32 - 1
        })
    }

    pub fn is_in_loop(&self, node: NodeId) -> bool {
        self.of_nodes[node] != ROOT
    }

    /// Multiplies the cost of each node by the trip counts of the loops around it.
    pub fn repeat_costs(&self, graph: &Graph, shapes: &mut GraphShapes) {
        // For each frame, the product of the counts that are known, and whether all are.
        let mut repeats = vec![(1u64, true)];
        for frame in &self.frames[1..] {
            let own = frame.loop_cond.and_then(|node| trips::of_frame(graph.node(node), shapes));
            let (outer, is_known) = repeats[frame.parent as usize];
            repeats.push((outer.saturating_mul(own.unwrap_or(1)), is_known && own.is_some()));
        }
        for (&node, cost) in &mut shapes.costs {
            let (count, is_known) = repeats[self.of_nodes[node] as usize];
            let counted: MultiplyAdds = cost.repeated(Some(count));
            *cost = if is_known { counted } else { counted.repeated(None) };
        }
    }
}
