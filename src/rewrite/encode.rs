//! A draft's nodes as fields of a message. A node that did not change is passed on as the bytes that it was.

use std::io::Write;

use prost::Message;

use super::draft::{CLASS, Draft, Edit, LOCATION, Link, LinkKind, classes};
use super::part::{Part, Parts};
use super::patch;
use super::request::Operation;
use crate::model::{Node, NodeId};
use crate::proto::numbers::{
    LIST_STRING, NODE_ATTR, NODE_DEVICE, NODE_FULL_TYPE, NODE_INPUT, NODE_NAME, NODE_OP, VALUE_LIST, VALUE_TENSOR,
};
use crate::proto::wire::{self, Field};
use crate::proto::{TensorProto, ops};
use crate::tensor::{Shape, Values};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Devices {
    Kept,
    Cleared,
}

impl Devices {
    pub fn of(operation: Operation) -> Self {
        if operation == Operation::Freeze { Self::Cleared } else { Self::Kept }
    }
}

pub fn is_pinned(node: Node<'_>) -> bool {
    wire::single(node.encoded(), NODE_DEVICE).is_some_and(|device| !device.is_empty())
}

impl Draft<'_> {
    /// The node as field `number` of a graph or function.
    pub fn encode(&self, id: NodeId, number: u32, devices: Devices) -> Part<'_> {
        let stored = self.origin(id).map_or(&[][..], Node::encoded);
        let unchanged = !self.is_relinked(id)
            && self.changes(id).is_none()
            && self.links(id).iter().all(|&link| !self.needs_respelling(link))
            && (devices == Devices::Kept || !self.origin(id).is_some_and(is_pinned));
        if unchanged {
            return Part::Encoded(number, stored);
        }

        let mut node = Parts::default();
        node.tail.reserve(stored.len().min(1024) + 64);
        wire::put_bytes(&mut node.tail, NODE_NAME, self.name(id).as_bytes());
        wire::put_bytes(&mut node.tail, NODE_OP, self.op(id).as_bytes());
        let mut input = Vec::new();
        for &link in self.links(id).iter().filter(|link| link.kind != LinkKind::Colocation) {
            self.spell(link, &mut input);
            wire::put_bytes(&mut node.tail, NODE_INPUT, &input);
        }
        let no_edit = Edit::default();
        let edit = self.changes(id).unwrap_or(&no_edit);
        for field in wire::fields(stored) {
            match field.number {
                NODE_NAME | NODE_OP | NODE_INPUT => {}
                NODE_DEVICE if devices == Devices::Cleared => {}
                NODE_FULL_TYPE if edit.retyped => {}
                NODE_ATTR => self.encode_stored_attr(id, edit, field, &mut node),
                _ => node.pass_on(field.encoded),
            }
        }
        for (name, value) in edit.attrs.iter().filter_map(|(name, value)| Some((name, value.as_ref()?))) {
            wire::put_bytes(&mut node.tail, NODE_ATTR, &patch::entry(name.as_bytes(), value));
        }
        if let Some(values) = self.changes(id).and_then(|edit| edit.value.as_ref()) {
            node.push(value_attr(self.name(id), values));
        }
        node.into_field(number)
    }

    /// Replaces the contents of `out` by the link as an input of a node in this graph.
    pub fn spell(&self, link: Link<'_>, out: &mut Vec<u8>) {
        out.clear();
        let Some(source) = link.source().filter(|_| link.spelling.is_empty() || self.needs_respelling(link)) else {
            return out.extend(link.spelling);
        };
        let name = self.name(source);
        let _ = match link.kind {
            LinkKind::Port(port) => match self.new_output_name(source, port) {
                Some(output) => write!(out, "{name}:{output}:0"),
                None if port == 0 => write!(out, "{name}"),
                None => write!(out, "{name}:{port}"),
            },
            LinkKind::Control | LinkKind::Colocation => write!(out, "^{name}"),
        };
    }

    fn needs_respelling(&self, link: Link<'_>) -> bool {
        let renamed = link.source().and_then(|id| self.changes(id)).is_some_and(|edit| edit.name.is_some());
        renamed || link.tensor().is_some_and(|(id, port)| self.new_output_name(id, port as u32).is_some())
    }

    /// A function names a tensor by an output argument of the op, which changes with the op. None of the ops that
    /// are put into functions has a list among its outputs.
    fn new_output_name(&self, id: NodeId, port: u32) -> Option<&'static str> {
        self.graph.function()?;
        Some(&ops::stock(self.changes(id)?.op.as_ref()?)?.output_arg.get(port as usize)?.name)
    }

    fn encode_stored_attr<'a>(&self, id: NodeId, edit: &Edit, field: Field<'a>, node: &mut Parts<'a>) {
        let name = patch::key(field.bytes().unwrap_or_default());
        if !edit.keeps_attr(name) {
            return;
        }
        if name == CLASS.as_bytes() && self.graph.function().is_none() {
            self.encode_class(id, &mut node.tail);
        } else {
            node.pass_on(field.encoded);
        }
    }

    fn encode_class(&self, id: NodeId, out: &mut Vec<u8>) {
        let mut list = Vec::new();
        for target in self.links_of_kind(id, LinkKind::Colocation).filter_map(Link::source) {
            wire::put_bytes(&mut list, LIST_STRING, &[LOCATION, self.name(target).as_bytes()].concat());
        }
        for other in self.origin(id).into_iter().flat_map(classes).filter(|class| !class.starts_with(LOCATION)) {
            wire::put_bytes(&mut list, LIST_STRING, other);
        }
        if !list.is_empty() {
            wire::put_bytes(out, NODE_ATTR, &patch::entry(CLASS.as_bytes(), &patch::set(&[], VALUE_LIST, &list)));
        }
    }
}

fn value_attr<'a>(variable: &'a str, values: &'a Values) -> Part<'a> {
    let tensor_shape = Some((&Shape::of_sizes(values.dims())).into());
    let head = TensorProto { dtype: values.dtype().code(), tensor_shape, ..Default::default() }.encode_to_vec();
    let tensor = Part::Message(VALUE_TENSOR, vec![Part::Fields(head.into()), Part::Values(variable, values)]);
    let key = Part::Fields(patch::set(&[], patch::KEY, b"value").into());
    Part::Message(NODE_ATTR, vec![key, Part::Message(patch::VALUE, vec![tensor])])
}
