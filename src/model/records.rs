//! Where each node's parts lie. There is an array for each part, so a walk over a large graph reads only what it uses.

use std::ops::Range;

use super::NodeId;

pub(super) struct Records {
    ops: Vec<u32>,
    bytes: Vec<Range<u32>>,
    /// A node's name ends where the next one's starts, so there is one more start than nodes. The same goes for edges.
    name_starts: Vec<u32>,
    edge_starts: Vec<u32>,
}

impl Default for Records {
    fn default() -> Self {
        Self { ops: Vec::new(), bytes: Vec::new(), name_starts: vec![0], edge_starts: vec![0] }
    }
}

impl Records {
    pub fn len(&self) -> usize {
        self.ops.len()
    }

    #[inline]
    pub fn push(&mut self, op: u32, bytes: Range<u32>, name_length: u32, edge_count: u32) {
        self.name_starts.push(self.name_starts[self.len()] + name_length);
        self.edge_starts.push(self.edge_starts[self.len()] + edge_count);
        self.ops.push(op);
        self.bytes.push(bytes);
    }

    #[inline]
    pub fn op(&self, node: NodeId) -> usize {
        self.ops[node] as usize
    }

    /// The encoded NodeDef, within the graph's listed or implied bytes.
    #[inline]
    pub fn bytes(&self, node: NodeId) -> Range<usize> {
        self.bytes[node].start as usize..self.bytes[node].end as usize
    }

    #[inline]
    pub fn name(&self, node: NodeId) -> Range<usize> {
        self.name_starts[node] as usize..self.name_starts[node.index() + 1] as usize
    }

    #[inline]
    pub fn edge(&self, node: NodeId, slot: u32) -> Option<usize> {
        Some(*self.edge_starts.get(node.index())? as usize + slot as usize)
    }

    #[inline]
    pub fn edges(&self, node: NodeId) -> Range<usize> {
        self.edge_starts[node] as usize..self.edge_starts[node.index() + 1] as usize
    }
}
