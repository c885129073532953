//! Cheap views of one node and of one of its outputs. Attributes are decoded each time they are asked for.

use bytes::Bytes;
use prost::Message;

use super::{Declared, DeclaredOutput, Edge, Graph, Node, NodeId, NodeRef, OutputRef, Settings, WeightId};
use crate::error::Result;
use crate::ops::{Dialect, Family, Op, Trait};
use crate::proto::numbers::{LIST_FUNC, NODE_ATTR, NODE_DEVICE, NODE_INPUT, VALUE_FUNC, VALUE_LIST, VALUE_TENSOR};
use crate::proto::{Attr, AttrList, AttrValue, OpDef, wire};
use crate::sorting::Arrange;
use crate::tensor::{DType, Quantization, Shape, Tensor};

/// A tensor in the graph. The port comes from the file, so the node may have no such output.
#[derive(Clone, Copy)]
pub struct Output<'a> {
    pub node: Node<'a>,
    pub port: usize,
}

fn map_entries(message: &[u8], number: u32) -> impl Iterator<Item = (&[u8], &[u8])> {
    wire::repeated(message, number).map(|entry| {
        let (mut key, mut value) = (&entry[..0], &entry[..0]);
        for field in wire::fields(entry) {
            match (field.number, field.bytes()) {
                (1, Some(bytes)) => key = bytes,
                (2, Some(bytes)) => value = bytes,
                _ => {}
            }
        }
        (key, value)
    })
}

/// The encoded value under a string key in the map field `number`. The last of a repeated key wins.
pub(super) fn map_value<'a>(message: &'a [u8], number: u32, key: &str) -> Option<&'a [u8]> {
    map_entries(message, number).filter(|entry| entry.0 == key.as_bytes()).last().map(|entry| entry.1)
}

impl<'a> Node<'a> {
    #[inline]
    pub fn id(self) -> NodeId {
        self.id
    }

    pub fn key(self) -> NodeRef {
        NodeRef { graph: self.graph.id, node: self.id }
    }

    pub fn graph(self) -> &'a Graph {
        self.graph
    }

    #[inline]
    pub fn name(self) -> &'a str {
        &self.graph.names[self.graph.records.name(self.id)]
    }

    pub fn op(self) -> &'a str {
        &self.graph.ops[self.op_index()].name
    }

    /// What the registry says of the op.
    #[inline]
    pub fn entry(self) -> Op {
        self.graph.ops[self.op_index()].entry
    }

    /// Which description the op has. For a Keras node, whose class may be somebody's own, ask `operation::family`.
    pub fn family(self) -> Option<Family> {
        self.entry().family()
    }

    #[inline]
    pub fn is(self, wanted: Trait) -> bool {
        self.entry().is(wanted)
    }

    #[inline]
    pub fn is_any(self, wanted: &[Trait]) -> bool {
        self.entry().is_any(wanted)
    }

    /// The op's position in [`Graph::op_names`].
    #[inline]
    pub fn op_index(self) -> usize {
        self.graph.records.op(self.id)
    }

    /// From stock TensorFlow, the model's own list of ops, or the function that the op names.
    pub fn op_def(self) -> Option<&'a OpDef> {
        self.graph.ops[self.op_index()].def.as_deref().filter(|_| self.declared().is_none())
    }

    /// See [`Graph`].
    pub fn is_implied(self) -> bool {
        self.id.index() >= self.graph.listed
    }

    /// Which of its function's arguments the node stands for, if it is one.
    pub fn argument_position(self) -> Option<usize> {
        let arguments = &self.graph.function.as_ref()?.arguments;
        // A nested Keras model lists its inputs among its layers.
        let in_order = self.id.index().checked_sub(self.graph.listed).or(self.is(Trait::Placeholder).then_some(0))?;
        match arguments.get(in_order) == Some(&self.id) {
            true => Some(in_order),
            false => arguments.iter().position(|&argument| argument == self.id),
        }
    }

    pub fn device(self) -> String {
        String::from_utf8_lossy(wire::single(self.encoded(), NODE_DEVICE).unwrap_or_default()).into_owned()
    }

    /// The NodeDef as stored, with any fields that tftui does not know.
    pub fn encoded(self) -> &'a [u8] {
        &self.buffer()[self.graph.records.bytes(self.id)]
    }

    /// A part of [`Node::encoded`] as bytes of its own, without a copy.
    pub fn share(self, part: &[u8]) -> Bytes {
        self.buffer().slice_ref(part)
    }

    /// Data and control inputs, as stored.
    #[inline]
    pub fn edges(self) -> &'a [Edge] {
        &self.graph.edges[self.graph.records.edges(self.id)]
    }

    /// The spelling of each of [`Node::edges`].
    pub fn stored_inputs(self) -> impl Iterator<Item = std::borrow::Cow<'a, str>> {
        wire::repeated(self.encoded(), NODE_INPUT).map(String::from_utf8_lossy)
    }

    /// The data inputs in the op's own order, with `None` for one that is omitted or names no node.
    pub fn inputs(self) -> impl Iterator<Item = Option<Output<'a>>> + Clone {
        let (mut edges, omitted) = (self.edges().iter().filter(|edge| !edge.is_control()), self.omitted_inputs());
        (0..).map_while(move |position| match omitted.binary_search(&position) {
            Ok(_) => Some(None),
            Err(_) => edges.next().map(|&edge| self.graph.follow(edge)),
        })
    }

    /// One of [`Node::inputs`].
    #[inline]
    pub fn input(self, position: usize) -> Option<Output<'a>> {
        // An omitted input has no edge, and control inputs come last.
        let omitted_before = self.omitted_inputs().binary_search(&position).err()?;
        self.graph.follow(*self.edges().get(position - omitted_before)?)
    }

    /// The positions of the optional inputs that a TFLite operator leaves out.
    #[inline]
    pub fn omitted_inputs(self) -> &'a [usize] {
        self.declared().map_or(&[], |declared| &declared.omitted_inputs)
    }

    /// What each edge is to the op, where the format's reader has said so.
    pub fn declared_input_names(self) -> &'a [String] {
        self.declared().map_or(&[], |declared| &declared.input_names)
    }

    pub fn settings(self) -> Option<&'a Settings> {
        self.declared()?.settings.as_deref()
    }

    /// The node behind each data or control input.
    #[inline]
    pub fn sources(self) -> impl Iterator<Item = Node<'a>> + Clone {
        self.edges().iter().filter_map(move |edge| Some(self.graph.node(edge.source()?)))
    }

    #[inline]
    pub fn output(self, port: usize) -> Output<'a> {
        Output { node: self, port }
    }

    /// The name and encoded value of each stored attribute, in file order.
    pub fn encoded_attrs(self) -> impl Iterator<Item = (&'a [u8], &'a [u8])> {
        map_entries(self.encoded(), NODE_ATTR)
    }

    /// The stored attribute or, failing that, the op's default. For tensors use [`Node::attr_tensor`].
    pub fn attr(self, name: &str) -> Option<AttrValue> {
        match map_value(self.encoded(), NODE_ATTR, name) {
            Some(value) => AttrValue::decode(value).ok(),
            None => self.op_def()?.attr.iter().find(|attr| attr.name == name)?.default_value.clone(),
        }
    }

    pub fn attr_int(self, name: &str) -> Option<i64> {
        self.attr(name)?.int()
    }

    pub fn attr_float(self, name: &str) -> Option<f32> {
        if let Some(Attr::F(number)) = self.attr(name)?.value { Some(number) } else { None }
    }

    pub fn attr_bool(self, name: &str) -> Option<bool> {
        self.attr(name)?.bool()
    }

    pub fn attr_text(self, name: &str) -> Option<String> {
        self.attr(name)?.text().map(str::to_owned)
    }

    pub fn attr_dtype(self, name: &str) -> Option<DType> {
        DType::from_code(self.attr(name)?.type_code()?)
    }

    pub fn attr_shape(self, name: &str) -> Option<Shape> {
        self.attr(name)?.shape().map(Shape::from)
    }

    pub fn attr_list(self, name: &str) -> Option<AttrList> {
        self.attr(name)?.into_list()
    }

    /// A tensor attribute, whose values are neither copied nor read.
    pub fn attr_tensor(self, name: &str) -> Option<Result<Tensor>> {
        self.tensor_in(map_value(self.encoded(), NODE_ATTR, name)?)
    }

    /// The tensor in a value from [`Node::encoded_attrs`], if it holds one.
    pub fn tensor_in(self, value: &[u8]) -> Option<Result<Tensor>> {
        let stored = wire::single(value, VALUE_TENSOR)?;
        Some(self.lent().map_or_else(|| Tensor::from_proto(self.share(stored)), Ok))
    }

    /// The value of a `Const`.
    pub fn constant(self) -> Option<Result<Tensor>> {
        self.is(Trait::Constant).then(|| self.lent().map(Ok).or_else(|| self.attr_tensor("value")))?
    }

    /// The value that [`Graph::lend`] gave it.
    pub fn lent(self) -> Option<Tensor> {
        self.graph.lent.get(&self.id).cloned()
    }

    /// The entry of `Model::weights` that the format says this node is. Variables are bound by analysis instead.
    pub fn weight(self) -> Option<WeightId> {
        self.declared()?.weight
    }

    /// Whether loading the model in its own framework would run code that the file holds for this node.
    pub fn carries_code(self) -> bool {
        self.declared().is_some_and(|declared| declared.carries_code)
    }

    /// Whether the format says that its stock runtime lacks the op.
    pub fn is_custom(self) -> bool {
        self.declared().is_some_and(|declared| declared.is_custom)
    }

    /// The nodes that `_class` says this one must be placed with.
    pub fn colocated_with(self) -> Vec<String> {
        let classes = self.attr_list("_class").unwrap_or_default().s;
        classes.iter().filter_map(|class| Some(str::from_utf8(class).ok()?.strip_prefix("loc:@")?.to_owned())).collect()
    }

    /// Each attribute that names a function, with that name.
    pub(super) fn function_attrs(self) -> Vec<(String, String)> {
        let names_functions = |value: &[u8]| match wire::fields(value).next() {
            Some(field) if field.number == VALUE_LIST => {
                wire::single(field.bytes().unwrap_or_default(), LIST_FUNC).is_some()
            }
            field => field.is_some_and(|field| field.number == VALUE_FUNC),
        };
        let mut named = Vec::new();
        for (attr, value) in self.encoded_attrs().filter(|entry| names_functions(entry.1)) {
            let (attr, value) = (String::from_utf8_lossy(attr), AttrValue::decode(value).unwrap_or_default());
            named.extend(value.function_names().map(|name| (attr.to_string(), name.to_owned())));
        }
        named.arrange_by(|a, b| a.0.cmp(&b.0));
        named
    }

    #[inline]
    pub(super) fn declared(self) -> Option<&'a Declared> {
        if self.graph.declared.is_empty() { None } else { self.graph.declared.get(&self.id) }
    }

    fn buffer(self) -> &'a Bytes {
        if self.is_implied() { &self.graph.implied_bytes } else { &self.graph.listed_bytes }
    }
}

impl<'a> Output<'a> {
    pub fn key(self) -> OutputRef {
        OutputRef { node: self.node.key(), port: self.port }
    }

    /// The name that the model's runtime wants: `node:0` in a TensorFlow graph.
    pub fn name(self) -> String {
        match self.declared() {
            Some(output) => output.name.clone(),
            None => format!("{}:{}", self.node.name(), self.port),
        }
    }

    /// The nodes of the original graph that a converter fused into this tensor's operator. TFLite lists them in the name.
    pub fn fused_names(self) -> impl Iterator<Item = &'a str> {
        let listed = self.declared().filter(|_| self.node.graph.dialect == Dialect::Tflite);
        listed.into_iter().flat_map(|output| output.name.split(';'))
    }

    /// What to call the tensor on screen: its name or, if it has none, one by which [`Graph::lookup`] finds it.
    pub fn label(self) -> String {
        match (self.name(), self.port) {
            (name, _) if !name.is_empty() => name,
            (_, 0) => self.node.name().to_owned(),
            (_, port) => format!("{}:{port}", self.node.name()),
        }
    }

    /// The number by which the model's runtime knows the tensor, if it numbers them.
    pub fn index(self) -> Option<usize> {
        self.declared()?.index
    }

    pub fn quantization(self) -> Option<&'a Quantization> {
        self.declared()?.quantization.as_deref()
    }

    /// `index 3, scale 0.5, zero point -128`: what there is to know besides dtype and shape, if anything.
    pub fn remarks(self) -> Option<String> {
        let index = self.index().map(|index| format!("index {index}"));
        let parts: Vec<_> = index.into_iter().chain(self.quantization().map(ToString::to_string)).collect();
        (!parts.is_empty()).then(|| parts.join(", "))
    }

    fn declared(self) -> Option<&'a DeclaredOutput> {
        self.node.declared()?.outputs.get(self.port)
    }
}

impl Graph {
    /// The tensor that a data edge carries.
    #[inline]
    pub fn follow(&self, edge: Edge) -> Option<Output<'_>> {
        Some(self.node(edge.source()?).output(edge.port()?))
    }
}
