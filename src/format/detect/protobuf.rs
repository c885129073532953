//! Telling binary messages apart. That a parse succeeds proves nothing, so this looks at the shape of what is there.

use super::kind::Container;
use super::lookalike::Lookalike;
use crate::proto::wire::{self, Fault, FieldValue};

/// Writers may put fields in any order, so a meta graph's graph can follow many signatures and collections.
const FIELDS_PASSED_OVER: usize = 4096;
/// Enough to get past a damaged first node, and few enough to leave a large file's pages untouched.
const REPEATS_LOOKED_AT: usize = 8;

pub fn container(bytes: &[u8]) -> Result<Container, Lookalike> {
    let has = |number| first_fields(bytes).any(|field| field.0 == number);
    let starts_with_number = matches!(first_fields(bytes).next(), Some((1, FieldValue::Varint(_))));
    if is_graph(bytes)
        && !starts_with_number
        && (has(1) || !payloads(bytes, 2).any(|inner| is_graph(inner) || is_meta_graph(inner)))
    {
        Ok(Container::GraphDef)
    } else if !has(7) && payloads(bytes, 2).any(is_meta_graph) && payloads(bytes, 1).next().is_none() {
        Ok(Container::SavedModel)
    } else if !starts_with_number && is_meta_graph(bytes) {
        Ok(Container::MetaGraph)
    } else if starts_with_number && (has(7) || has(8)) && payloads(bytes, 2).all(is_plain_text) {
        Err(Lookalike::Onnx)
    } else if has(100) || has(2) && payloads(bytes, 1).any(|name| !name.is_empty() && is_plain_text(name)) {
        Err(Lookalike::Caffe)
    } else if is_cut_before_its_graph(bytes) {
        Err(Lookalike::CutShort)
    } else {
        Err(Lookalike::OtherBinary)
    }
}

/// An Event has a time, a step and one payload, each of which may be left out. An Example starts with a message.
pub fn is_event(record: &[u8]) -> bool {
    let mut fields = wire::fields(record);
    match fields.next().map(|field| (field.number, field.value)) {
        Some((1, FieldValue::Fixed64(_))) => true,
        Some((2, FieldValue::Varint(_)) | (3..=10, FieldValue::Bytes(_))) => {
            fields.by_ref().all(|field| field.number <= 10) && fields.fault() != Some(Fault::Malformed)
        }
        Some(_) => false,
        // The file ends within the time.
        None => record.first() == Some(&0x09),
    }
}

fn first_fields(message: &[u8]) -> impl Iterator<Item = (u32, FieldValue<'_>)> {
    wire::values_so_far(message).take(FIELDS_PASSED_OVER)
}

fn payloads(message: &[u8], wanted: u32) -> impl Iterator<Item = &[u8]> {
    let payloads = first_fields(message).filter_map(move |field| match field {
        (number, FieldValue::Bytes(payload)) if number == wanted => Some(payload),
        _ => None,
    });
    payloads.take(REPEATS_LOOKED_AT)
}

fn is_plain_text(bytes: &[u8]) -> bool {
    bytes.iter().take(256).all(|byte| (b' '..=b'~').contains(byte))
}

fn is_identifier(bytes: &[u8]) -> bool {
    let allowed = |byte: &u8| byte.is_ascii_alphanumeric() || b"_>.-:".contains(byte);
    (1..256).contains(&bytes.len()) && bytes.iter().all(allowed)
}

fn is_node(message: &[u8]) -> bool {
    payloads(message, 2).any(is_identifier) && payloads(message, 1).all(|name| str::from_utf8(name).is_ok())
}

/// It has a node or, if it has no field where nodes go, functions or a version.
fn is_graph(message: &[u8]) -> bool {
    let is_function = |function| payloads(function, 1).any(|signature| payloads(signature, 1).any(is_identifier));
    let is_versions = |versions| matches!(first_fields(versions).next(), Some((1, FieldValue::Varint(_))));
    match payloads(message, 1).next() {
        Some(_) => payloads(message, 1).any(is_node),
        None => {
            payloads(message, 4).any(is_versions)
                || payloads(message, 2).any(|library| payloads(library, 1).any(is_function))
        }
    }
}

fn is_meta_graph(message: &[u8]) -> bool {
    payloads(message, 2).any(is_graph)
}

/// A meta graph starts with its list of ops, which can run to many kilobytes.
fn is_cut_before_its_graph(bytes: &[u8]) -> bool {
    let lists_ops = |meta| {
        let ops = payloads(meta, 1).flat_map(|info| payloads(info, 2)).flat_map(|list| payloads(list, 1));
        ops.flat_map(|op| payloads(op, 1)).any(is_identifier)
    };
    let mut walk = wire::fields(bytes);
    walk.by_ref().take(FIELDS_PASSED_OVER).for_each(drop);
    matches!(walk.fault(), Some(Fault::Cut { .. })) && (lists_ops(bytes) || payloads(bytes, 2).any(lists_ops))
}
