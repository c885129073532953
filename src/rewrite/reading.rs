//! What the nodes of a draft are by now: their ops' signatures, their dtypes, and the values that are known.

use prost::Message;

use super::draft::{Draft, Link, LinkKind};
use super::encode::Devices;
use super::patch;
use crate::analysis::pattern::Subject;
use crate::analysis::roles::is_embedded_input;
use crate::model::{Graph, MAIN, Node, NodeId, Output, index_graph_def};
use crate::ops::{Op, Trait};
use crate::proto::numbers::{GRAPH_NODE, NODE_ATTR, NODE_INPUT, NODE_NAME, NODE_OP};
use crate::proto::{ArgDef, Attr, wire};
use crate::run::Array;
use crate::tensor::{DType, Tensor};

/// A value passes through a few reads, branches and loops on its way. The bound ends a cycle.
const MAX_HOPS: usize = 64;

/// The dtype that a node asks of one of its inputs, which is given as [`Node::input_args`] lists it.
pub fn dtype_taken(node: Node<'_>, (argument, index): (&ArgDef, usize)) -> Option<DType> {
    let listed = || DType::from_code(*node.attr_list(&argument.type_list_attr)?.r#type.get(index)?);
    DType::from_code(argument.r#type).or_else(|| node.attr_dtype(&argument.type_attr)).or_else(listed)
}

impl<'a> Draft<'a> {
    /// Appends the node as field `number`, without the value of a constant.
    pub fn encode_hollow(&self, id: NodeId, number: u32, out: &mut Vec<u8>) {
        if !self.is(id, Trait::Constant) {
            let mut append = |bytes: &[u8]| {
                out.extend_from_slice(bytes);
                Ok(())
            };
            // Only the value of a constant can fail to be read.
            let _ = self.encode(id, number, Devices::Kept).write_binary(&mut append);
            return;
        }
        let (mut node, mut input) = (Vec::new(), Vec::new());
        wire::put_bytes(&mut node, NODE_NAME, self.name(id).as_bytes());
        wire::put_bytes(&mut node, NODE_OP, self.op(id).as_bytes());
        for link in self.links_of_kind(id, LinkKind::Control) {
            self.spell(link, &mut input);
            wire::put_bytes(&mut node, NODE_INPUT, &input);
        }
        let dtype = self.attr(id, "dtype").unwrap_or_default().encode_to_vec();
        wire::put_bytes(&mut node, NODE_ATTR, &patch::entry(b"dtype", &dtype));
        wire::put_bytes(out, number, &node);
    }

    /// Asks about the node as it would be written. Its attributes and ports are right, but not its edges.
    pub fn ask<T>(&self, id: NodeId, question: impl FnOnce(Node<'_>) -> T) -> Option<T> {
        let is_as_stored =
            self.changes(id).is_none_or(|edit| edit.op.is_none() && edit.attrs.is_empty() && edit.value.is_none());
        match self.origin(id).filter(|_| is_as_stored) {
            Some(node) => Some(question(node)),
            None => self.alone(id)[MAIN].nodes().next().map(question),
        }
    }

    /// The graphs of a file that has only this node.
    fn alone(&self, id: NodeId) -> Vec<Graph> {
        let mut encoded = Vec::new();
        self.encode_hollow(id, GRAPH_NODE, &mut encoded);
        index_graph_def(&encoded.into(), Vec::new()).graphs
    }

    pub fn dtype_of(&self, (id, port): (NodeId, usize)) -> Option<DType> {
        self.ask(id, |node| node.output(port).dtype())?
    }

    /// The tensor of the model that one of the draft is made from.
    pub fn stored_tensor(&self, (id, port): (NodeId, usize)) -> Option<Output<'a>> {
        Some(self.origin(id)?.output(port))
    }

    pub fn input(&self, id: NodeId, position: usize) -> Option<Link<'a>> {
        self.inputs(id).nth(position)
    }

    /// The value of a constant. Nothing is read or copied.
    pub fn constant(&self, id: NodeId) -> Option<Tensor> {
        if !self.is(id, Trait::Constant) {
            return None;
        }
        let edit = self.changes(id);
        if let Some(values) = edit.and_then(|edit| edit.value.as_ref()) {
            let storage = values.storage().clone();
            return Some(Tensor::new(values.dtype(), values.dims().to_vec(), move || Ok(storage.clone())));
        }
        if edit.is_some_and(|edit| edit.replaced) {
            let Attr::Tensor(tensor) = self.attr(id, "value")?.value? else { return None };
            return Tensor::from_proto(tensor.encode_to_vec().into()).ok();
        }
        self.origin(id)?.constant()?.ok()
    }

    /// The constant whose value a link carries whenever it carries any. One that holds a sample file does not count,
    /// since it is there to be fed.
    pub fn constant_behind(&self, mut link: Link<'a>) -> Option<NodeId> {
        for _ in 0..MAX_HOPS {
            let id = link.tensor()?.0;
            let op = self.entry(id);
            if op.is(Trait::Constant) {
                let is_stored_text = |node: &Node<'_>| node.attr_dtype("dtype") == Some(DType::String);
                return (!self.origin(id).filter(is_stored_text).is_some_and(is_embedded_input)).then_some(id);
            }
            link = self.input(id, 0).filter(|_| op.is(Trait::Forwards))?;
        }
        None
    }

    pub fn known(&self, link: Link<'a>) -> Option<Tensor> {
        self.constant(self.constant_behind(link)?)
    }

    /// The same for a single number or boolean, in a tensor of any rank.
    pub fn known_number(&self, link: Link<'a>) -> Option<f64> {
        let single = self.known(link).filter(|tensor| tensor.count() == 1 && tensor.dtype.width().is_some())?;
        let single = Array::load(&single.values().ok()?).ok()?;
        match single.dtype() {
            DType::Bool => single.flag().ok().map(f64::from),
            dtype => single.real().ok().filter(|_| dtype.is_real()),
        }
    }

    /// The bytes that the node takes in the result.
    pub fn size_of(&self, id: NodeId) -> u64 {
        self.encode(id, GRAPH_NODE, Devices::Cleared).size()
    }
}

impl<'a> Subject for Draft<'a> {
    type Tensor = Link<'a>;

    /// A pattern is about first outputs, so any other has no op.
    fn op(&self, tensor: Link<'a>) -> Op {
        tensor.tensor().filter(|tensor| tensor.1 == 0).map(|(id, _)| self.entry(id)).unwrap_or_default()
    }

    fn operand(&self, tensor: Link<'a>, position: usize) -> Option<Link<'a>> {
        self.input(tensor.source()?, position)
    }

    fn is_constant(&self, tensor: Link<'a>) -> bool {
        self.constant_behind(tensor).is_some()
    }
}
