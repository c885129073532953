//! Paying for a graph's structure before any of it is built.
//!
//! Two bytes of protobuf make a node, an edge or a function, each of which takes far more to keep, and gzip makes
//! millions of them from next to nothing. Nodes and functions are always counted. Smaller items cost `EDGE_BYTES` each,
//! so they are counted only in a message that is long enough to overdraw the budget with them. That spares most files a
//! second walk through every node.

use bytes::Bytes;

use super::budget::{Budget, EDGE_BYTES, NODE_BYTES};
use super::detect::Container;
use crate::error::Result;
use crate::limits::MAX_TEXT_DEPTH;
use crate::model::{IndexedGraphs, Part, index_admitted};
use crate::proto::numbers::{FUNCTION_NODE, FUNCTION_SIGNATURE, LIBRARY_FUNCTION, NODE_INPUT};
use crate::proto::schema::{self, Kind, MessageType};
use crate::proto::wire::{self, FieldValue};

/// A meta graph, a signature, a collection or an argument of a function.
const ENTRY_BYTES: usize = 256;
const FUNCTION_BYTES: usize = 1024;
/// A name and an op of one letter each. A shorter node lacks one, which costs a warning as well.
const SHORTEST_NODE: usize = 6;
const SHORTEST_FIELD: usize = 2;
/// Nodes are paid for this many bytes at a time, since each payment is an atomic operation.
const MOST_OWED: usize = 1 << 16;

pub fn graph(container: Container, message: &[u8], budget: &Budget) -> Result<()> {
    let mut meter = Meter::new(message, budget);
    meter.container(container.schema(), message)?;
    meter.settle()
}

/// Indexes a GraphDef, and pays for each field just before it is kept. Measuring first would take a walk of its own,
/// which waits for memory at every node.
pub fn index(graph_def: &Bytes, budget: &Budget) -> Result<IndexedGraphs> {
    let mut meter = Meter::new(graph_def, budget);
    let indexed = index_admitted(graph_def, Vec::new(), &mut |part| match part {
        Part::Node { encoded, inputs } => meter.node_with(encoded, || inputs).is_ok(),
        Part::Other { number, payload } => meter.field(&schema::GRAPH_DEF, number, payload).is_ok(),
    });
    meter.settle().map(|()| indexed)
}

/// Parsed JSON takes many times its own size. Punctuation inside strings is counted too, which errs on the safe side.
pub fn json(text: &[u8], budget: &Budget) -> Result<()> {
    const VALUE: usize = size_of::<serde_json::Value>();
    // A list or an object starts with room for four items.
    let costs = [(b',', VALUE), (b':', VALUE), (b'[', 4 * VALUE), (b'{', 6 * VALUE)];
    costs
        .into_iter()
        .try_for_each(|(mark, cost)| budget.spend(memchr::memchr_iter(mark, text).count().saturating_mul(cost)))
}

fn could_overdraw(message: &[u8], budget: &Budget) -> bool {
    (message.len() / SHORTEST_FIELD).saturating_mul(EDGE_BYTES) as u64 > budget.total()
}

struct Meter<'a> {
    budget: &'a Budget,
    counts_small_items: bool,
    owed: usize,
}

impl<'a> Meter<'a> {
    fn new(message: &[u8], budget: &'a Budget) -> Self {
        Self { budget, counts_small_items: could_overdraw(message, budget), owed: 0 }
    }

    fn settle(&mut self) -> Result<()> {
        self.budget.spend(std::mem::take(&mut self.owed))
    }

    fn container(&mut self, of_type: &MessageType, message: &[u8]) -> Result<()> {
        for (number, value) in wire::values_so_far(message) {
            let FieldValue::Bytes(payload) = value else { continue };
            self.field(of_type, number, payload)?;
        }
        Ok(())
    }

    fn field(&mut self, of_type: &MessageType, number: u32, payload: &[u8]) -> Result<()> {
        match message_type(of_type, number) {
            Some(inner) if std::ptr::eq(inner, &schema::NODE_DEF) => self.node(payload),
            Some(inner) if std::ptr::eq(inner, &schema::FUNCTION_DEF_LIBRARY) => {
                self.budget.spend(ENTRY_BYTES)?;
                wire::repeated(payload, LIBRARY_FUNCTION).try_for_each(|function| self.function(function))
            }
            Some(inner) if std::ptr::eq(inner, &schema::META_GRAPH_DEF) || std::ptr::eq(inner, &schema::GRAPH_DEF) => {
                self.budget.spend(ENTRY_BYTES)?;
                self.container(inner, payload)
            }
            inner => self.entry(inner, payload),
        }
    }

    fn function(&mut self, function: &[u8]) -> Result<()> {
        self.budget.spend(FUNCTION_BYTES)?;
        for field in wire::fields(function) {
            let Some(payload) = field.bytes() else { continue };
            if field.number == FUNCTION_NODE {
                self.node(payload)?;
                continue;
            }
            if field.number == FUNCTION_SIGNATURE {
                self.budget.spend(wire::fields(payload).count().saturating_mul(ENTRY_BYTES))?;
            }
            self.entry(message_type(&schema::FUNCTION_DEF, field.number), payload)?;
        }
        Ok(())
    }

    fn node(&mut self, node: &[u8]) -> Result<()> {
        self.node_with(node, || wire::repeated(node, NODE_INPUT).count())
    }

    /// Attributes are decoded for one node at a time, so they count only where one node could hold too many.
    fn node_with(&mut self, node: &[u8], inputs: impl FnOnce() -> usize) -> Result<()> {
        let items = match self.counts_small_items {
            false => 0,
            true if could_overdraw(node, self.budget) => count_items(Some(&schema::NODE_DEF), node, 0),
            true => inputs(),
        };
        let own = if node.len() < SHORTEST_NODE { ENTRY_BYTES } else { NODE_BYTES };
        self.owed = items.saturating_mul(EDGE_BYTES).saturating_add(own + self.owed);
        if self.owed > MOST_OWED { self.settle() } else { Ok(()) }
    }

    fn entry(&self, of_type: Option<&MessageType>, entry: &[u8]) -> Result<()> {
        let items = if self.counts_small_items { count_items(of_type, entry, 0) } else { 0 };
        self.budget.spend(items.saturating_mul(EDGE_BYTES).saturating_add(ENTRY_BYTES))
    }
}

fn message_type(outer: &MessageType, number: u32) -> Option<&'static MessageType> {
    match outer.fields.iter().find(|field| field.number == number)?.kind {
        Kind::Message(inner) => Some(inner),
        _ => None,
    }
}

/// The strings and messages at any depth. Packed numbers, as weights are, count as one.
fn count_items(of_type: Option<&MessageType>, message: &[u8], depth: usize) -> usize {
    let Some(of_type) = of_type.filter(|_| depth < MAX_TEXT_DEPTH) else { return 0 };
    let items = wire::fields(message).filter_map(|field| Some((field.number, field.bytes()?)));
    items.map(|(number, payload)| 1 + count_items(message_type(of_type, number), payload, depth + 1)).sum()
}

#[cfg(test)]
mod tests {
    use crate::error::ErrorKind;
    use crate::format::{OpenOptions, read};
    use crate::proto::wire;
    use crate::testing::gzipped;

    const NAME_AND_OP: &[u8] = b"\x0a\x01a\x12\x01B";

    /// `payload` inside fields of these numbers, the outermost first.
    fn nested(numbers: &[u32], payload: &[u8]) -> Vec<u8> {
        numbers.iter().rev().fold(payload.to_vec(), |inner, &number| {
            let mut outer = Vec::new();
            wire::put_bytes(&mut outer, number, &inner);
            outer
        })
    }

    fn node_with(fields: &[u8]) -> Vec<u8> {
        nested(&[1], &[NAME_AND_OP, fields].concat())
    }

    fn refusal(file: Vec<u8>) -> Option<ErrorKind> {
        read(file.into(), "test".as_ref(), &OpenOptions::default()).err().map(|error| error.kind)
    }

    #[test]
    fn floods_are_measured_against_the_gzipped_size() {
        let nodes = node_with(b"").repeat(600_000);
        let edges = node_with(&b"\x1a\x01a".repeat(1000)).repeat(600);
        let strings_of_an_attribute = node_with(&nested(&[5, 2, 1], &b"\x12\x00".repeat(600_000)));
        let collection = [nested(&[2], &node_with(b"")), nested(&[4, 2, 1], &b"\x0a\x00".repeat(600_000))].concat();
        for (index, flood) in [nodes, edges, strings_of_an_attribute, collection].into_iter().enumerate() {
            assert_eq!(refusal(gzipped(&flood)), Some(ErrorKind::OverLimit), "{index}");
        }
    }

    #[test]
    fn empty_nodes_and_functions_are_refused_without_gzip_and_even_if_cut_short() {
        let nodes = [node_with(b""), b"\x0a\x00".repeat(200_000)].concat();
        let functions = [node_with(b""), nested(&[2], &b"\x0a\x02\x0a\x00".repeat(40_000))].concat();
        for flood in [nodes, functions[..functions.len() - 1].to_vec(), functions] {
            assert_eq!(refusal(flood), Some(ErrorKind::OverLimit));
        }
    }

    #[test]
    fn weights_are_no_structure() {
        let zeros = node_with(&nested(&[5, 2, 8, 4], &vec![0; 4 << 20]));
        assert_eq!(refusal(gzipped(&zeros)), None);
    }
}
