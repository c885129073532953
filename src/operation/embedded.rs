//! A TensorFlow op inside another dialect, made into a node of its own so that TensorFlow's rules apply to it.

use prost::Message;

use super::keras::KerasCall;
use crate::model::{Graph, Node, NodeId, index_graph_def};
use crate::ops::Trait;
use crate::proto::{Attr, AttrValue, NodeDef, json, numbers::GRAPH_NODE, schema};

/// A node with no inputs, in a graph of its own.
pub struct EmbeddedOp(Graph);

impl EmbeddedOp {
    pub fn new<'a>(op: &str, attrs: impl IntoIterator<Item = (&'a str, AttrValue)>) -> Option<Self> {
        let attr = attrs.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
        let mut encoded = Vec::new();
        let def = NodeDef { name: op.to_owned(), op: op.to_owned(), attr, ..Default::default() };
        prost::encoding::message::encode(GRAPH_NODE, &def, &mut encoded);
        let graph = index_graph_def(&encoded.into(), Vec::new()).graphs.into_iter().next()?;
        (graph.node_count() == 1).then_some(Self(graph))
    }

    /// The op behind one of TFLite's `Flex` operators, which has the op's attributes.
    pub fn of_flex(node: Node<'_>) -> Option<Self> {
        let op = node.op().strip_prefix("Flex").filter(|_| node.is_custom())?;
        let decoded = |(name, value)| Some((str::from_utf8(name).ok()?, AttrValue::decode(value).ok()?));
        Self::new(op, node.encoded_attrs().filter_map(decoded))
    }

    /// The op of a `TensorFlowOpLayer`, whose settings hold the NodeDef in protobuf's JSON form.
    pub fn of_layer(layer: KerasCall<'_>) -> Option<Self> {
        let def = layer.config.get("node_def").filter(|_| layer.op().is(Trait::HoldsNodeDef))?;
        let attrs = def["attr"].as_object().into_iter().flatten();
        // An attribute that is not read is kept as a placeholder, so that the op's default does not stand in for it.
        let read = |value| json::decode(value, &schema::ATTR_VALUE).unwrap_or(Attr::Placeholder(String::new()).into());
        Self::new(def["op"].as_str()?, attrs.map(|(name, value)| (name.as_str(), read(value))))
    }

    pub fn node(&self) -> Node<'_> {
        self.0.node(NodeId::new(0))
    }
}
