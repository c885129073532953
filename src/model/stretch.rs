//! Reading the nodes of a large message on several cores, in one walk.
//!
//! Protobuf does not mark where a field starts, so a thread that begins in the middle has to guess. Its work counts
//! only if the walk from the start arrives at that very byte. A wrong guess costs time, and never changes the result.

use std::hash::BuildHasher;
use std::ops::Range;

use hashbrown::{DefaultHashBuilder, HashMap};
use rayon::prelude::*;

use super::{Edge, NodeId, Reference};
use crate::proto::numbers::{NODE_INPUT, NODE_NAME, NODE_OP};
use crate::proto::wire::{self, Fault, Field};

/// A stretch is the fields that start within this many bytes.
const STRETCH_BYTES: usize = 512 << 10;
/// How many stretches are read ahead at most, which bounds the memory that has not been paid for.
const MOST_AHEAD: usize = 8;
/// With fewer nodes to a stretch the bytes are mostly weights, which a guess would fetch from the disk in vain.
const DENSE_NODES: usize = 256;
/// How far a guess looks for a node, and how many in a row convince it.
const GUESS_BYTES: usize = 4096;
const GUESS_NODES: usize = 3;

/// A GraphDef or a FunctionDef.
pub(super) struct NodeList<'a> {
    pub message: &'a [u8],
    /// The number of the field that holds the nodes.
    pub field: u32,
    /// Whether an input is `node:port`. In a function, what it means depends on ops that may be defined later.
    pub has_plain_inputs: bool,
    pub hasher: DefaultHashBuilder,
}

pub(super) struct Entry {
    /// A position in [`Stretch::ops`].
    pub op: u32,
    pub bytes: Range<u32>,
    pub name_length: u32,
    pub inputs: u32,
    /// Its inputs were all found earlier in the stretch, and are in [`Stretch::edges`].
    pub is_connected: bool,
}

#[derive(Default)]
pub(super) struct Stretch<'a> {
    bytes: Range<usize>,
    pub nodes: Vec<Entry>,
    pub names: String,
    pub hashes: Vec<u64>,
    pub ops: Vec<&'a str>,
    /// Their sources count from the stretch's first node.
    pub edges: Vec<Edge>,
    /// The fields that are not nodes.
    pub others: Vec<Field<'a>>,
    /// Why nothing after it can be read.
    pub fault: Option<Fault<'a>>,
}

impl<'a> NodeList<'a> {
    /// Gives `take` each stretch in order, until one has a fault or it returns false.
    pub fn read(&self, take: &mut (dyn FnMut(Stretch<'a>) -> bool + Send)) {
        let count = self.message.len().div_ceil(STRETCH_BYTES);
        let (mut at, mut wave, mut guessed, mut is_dense) = (0, 0..count.min(1), Vec::new(), false);
        while !wave.is_empty() {
            let next = wave.end..count.min(wave.end + MOST_AHEAD.min(2 * wave.len()));
            let confirm = || self.confirm(wave.clone(), guessed, &mut at, take);
            let guess = || next.clone().into_par_iter().map(|index| self.guess(index)).collect();
            let nodes;
            (nodes, guessed) = if is_dense { rayon::join(confirm, guess) } else { ({ confirm }(), Vec::new()) };
            let Some(nodes) = nodes else { return };
            (is_dense, wave) = (nodes >= DENSE_NODES * wave.len(), next);
        }
    }

    /// Walks on from `at` through some stretches, and counts their nodes. `None` if the reading is over.
    fn confirm(
        &self,
        wave: Range<usize>,
        guessed: Vec<Option<Stretch<'a>>>,
        at: &mut usize,
        take: &mut (dyn FnMut(Stretch<'a>) -> bool + Send),
    ) -> Option<usize> {
        let (mut guessed, mut nodes) = (guessed.into_iter(), 0);
        for index in wave {
            let guess = guessed.next().flatten().filter(|guess| guess.bytes.start == *at);
            let stretch = guess.unwrap_or_else(|| self.stretch(*at..self.end_of(index)));
            let is_last = stretch.fault.is_some();
            (*at, nodes) = (stretch.bytes.end, nodes + stretch.nodes.len());
            if !take(stretch) || is_last {
                return None;
            }
        }
        Some(nodes)
    }

    fn end_of(&self, index: usize) -> usize {
        self.message.len().min((index + 1) * STRETCH_BYTES)
    }

    fn guess(&self, index: usize) -> Option<Stretch<'a>> {
        let is_node = |field: &Field<'_>| {
            let mut parts = wire::fields(field.bytes().unwrap_or_default()).map(|part| part.number);
            field.number == self.field && parts.next() == Some(NODE_NAME) && parts.next() == Some(NODE_OP)
        };
        let starts_nodes =
            |&at: &usize| wire::fields(&self.message[at..]).take_while(is_node).nth(GUESS_NODES - 1).is_some();
        let start = (index * STRETCH_BYTES..self.end_of(index)).take(GUESS_BYTES).find(starts_nodes)?;
        Some(self.stretch(start..self.end_of(index)))
    }

    /// The fields that start in `starts`, which is empty if an earlier field reaches past it.
    fn stretch(&self, starts: Range<usize>) -> Stretch<'a> {
        let mut reader = Reader::new(self, starts.len());
        let (mut walk, mut end) = (wire::fields(&self.message[starts.start..]), starts.start);
        while end < starts.end {
            let Some(field) = walk.next() else { break };
            end += field.encoded.len();
            if field.number != self.field {
                reader.stretch.others.extend(field.bytes().map(|_| field));
            } else if field.bytes().and_then(|node| reader.node(node, end)).is_none() {
                reader.stretch.fault = Some(Fault::Malformed);
                break;
            }
        }
        Stretch { bytes: starts.start..end, fault: reader.stretch.fault.or(walk.fault()), ..reader.stretch }
    }
}

struct Reader<'a, 'b> {
    list: &'b NodeList<'a>,
    stretch: Stretch<'a>,
    op_ids: HashMap<&'a [u8], u32>,
    /// By hash, a node and its name. Most inputs lie just before their consumer, and this table stays in the cache.
    recent: Vec<(NodeId, &'a str)>,
}

impl<'a, 'b> Reader<'a, 'b> {
    fn new(list: &'b NodeList<'a>, bytes: usize) -> Self {
        let slots = if list.has_plain_inputs { bytes / 64 } else { 0 };
        let recent = vec![Default::default(); slots.next_power_of_two()];
        Self { list, stretch: Stretch::default(), op_ids: HashMap::new(), recent }
    }

    /// Adds a node that ends at `end`. Fails if it is not a NodeDef.
    fn node(&mut self, node: &'a [u8], end: usize) -> Option<()> {
        let (mut name, mut op, mut inputs, first_edge) = (&[][..], &[][..], 0, self.stretch.edges.len());
        // A huge node gets its edges only once they have been paid for.
        let mut is_connected = self.list.has_plain_inputs && node.len() <= STRETCH_BYTES;
        let mut walk = wire::fields(node);
        for field in walk.by_ref() {
            match (field.number, field.bytes()) {
                (NODE_NAME, text) => name = text?,
                (NODE_OP, text) => op = text?,
                (NODE_INPUT, Some(input)) => {
                    inputs += 1;
                    is_connected = is_connected && self.connect(input).is_some();
                }
                _ => {}
            }
        }
        let name = wire::text(name).filter(|_| walk.fault().is_none())?;
        let (op, hash) = (self.op_id(op)?, self.list.hasher.hash_one(name));
        if !is_connected {
            self.stretch.edges.truncate(first_edge);
        }
        let (slot, bytes) = (self.slot(hash), (end - node.len()) as u32..end as u32);
        self.recent[slot] = (NodeId::new(self.stretch.nodes.len()), name);
        self.stretch.nodes.push(Entry { op, bytes, name_length: name.len() as u32, inputs, is_connected });
        self.stretch.names.push_str(name);
        self.stretch.hashes.push(hash);
        Some(())
    }

    fn op_id(&mut self, op: &'a [u8]) -> Option<u32> {
        if let Some(&known) = self.op_ids.get(op) {
            return Some(known);
        }
        self.stretch.ops.push(wire::text(op)?);
        Some(*self.op_ids.entry(op).or_insert(self.stretch.ops.len() as u32 - 1))
    }

    fn slot(&self, hash: u64) -> usize {
        hash as usize & (self.recent.len() - 1)
    }

    fn connect(&mut self, input: &[u8]) -> Option<()> {
        let reference = Reference::parse(wire::text(input)?);
        let (source, name) = self.recent[self.slot(self.list.hasher.hash_one(reference.node))];
        // An empty slot has an empty name.
        (name == reference.node && !name.is_empty()).then(|| self.stretch.edges.push(reference.edge(Some(source))))
    }
}

#[cfg(test)]
mod tests {
    use prost::Message;

    use crate::model::{Edge, IndexedGraphs, MAIN, NodeId, index_graph_def};
    use crate::proto::numbers::{GRAPH_NODE, NODE_DEVICE};
    use crate::proto::{NodeDef, wire};

    const COUNT: usize = 120_000;

    fn node(name: usize, inputs: &[String]) -> Vec<u8> {
        NodeDef {
            name: format!("n{name}"),
            op: format!("Op{}", name % 7),
            input: inputs.to_vec(),
            ..NodeDef::default()
        }
        .encode_to_vec()
    }

    fn graph(nodes: impl Iterator<Item = Vec<u8>>) -> Vec<u8> {
        let mut graph = Vec::new();
        nodes.for_each(|node| wire::put_bytes(&mut graph, GRAPH_NODE, &node));
        graph
    }

    /// Most take a near input. Some also take a far one, which may come later in the file.
    fn sources(index: usize) -> Vec<usize> {
        [index.saturating_sub(1)].into_iter().chain(index.is_multiple_of(5).then_some(index * 7919 % COUNT)).collect()
    }

    /// Each node holds, as a string, what looks like further nodes. So most guesses start inside one.
    fn with_decoys() -> Vec<u8> {
        let decoy = graph((0..4).map(|_| node(0, &[])));
        graph((0..COUNT).map(|index| {
            let inputs: Vec<_> = sources(index).iter().map(|source| format!("n{source}:{}", index % 3)).collect();
            let mut encoded = node(index, &inputs);
            wire::put_bytes(&mut encoded, NODE_DEVICE, if index < COUNT / 2 { &decoy } else { b"" });
            encoded
        }))
    }

    #[test]
    fn a_large_graph_reads_as_it_was_written_whether_guesses_are_right_or_wrong() {
        let IndexedGraphs { graphs, partial } = index_graph_def(&with_decoys().into(), Vec::new());
        assert_eq!((graphs[MAIN].node_count(), partial), (COUNT, None));
        for (index, node) in graphs[MAIN].nodes().enumerate() {
            assert_eq!((node.name(), node.op()), (&*format!("n{index}"), &*format!("Op{}", index % 7)));
            let edge = |source| Edge::new(Some(NodeId::new(source)), Some(index % 3));
            assert_eq!(node.edges(), Vec::from_iter(sources(index).into_iter().map(edge)));
            assert_eq!(graphs[MAIN].find(node.name()).map(|found| found.id()), Some(node.id()));
        }
    }

    #[test]
    fn damage_ends_the_graph_though_later_stretches_are_whole() {
        let before = graph((0..COUNT).map(|index| node(index, &[])));
        let damaged = [&before[..], b"\x17", &before].concat();
        for (bytes, count, word) in
            [(damaged, COUNT, "damaged"), (before[..before.len() - 1].to_vec(), COUNT - 1, "cut")]
        {
            let IndexedGraphs { graphs, partial } = index_graph_def(&bytes.into(), Vec::new());
            assert_eq!(graphs[MAIN].node_count(), count);
            assert!(partial.unwrap().contains(word));
        }
    }

    #[test]
    fn an_input_is_the_first_node_of_its_name_and_not_the_nearest() {
        let nodes = (0..COUNT).map(|index| node(index, &[])).chain([node(3, &[]), node(COUNT, &["^n3".to_owned()])]);
        let IndexedGraphs { graphs, .. } = index_graph_def(&graph(nodes).into(), Vec::new());
        assert_eq!(graphs[MAIN].duplicates(), [NodeId::new(COUNT)]);
        assert_eq!(graphs[MAIN].node(NodeId::new(COUNT + 1)).edges(), [Edge::new(Some(NodeId::new(3)), None)]);
    }
}
