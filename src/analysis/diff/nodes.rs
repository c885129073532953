//! Comparing nodes by what they mean, so that `x` is `x:0` and an attribute that is left out is its default.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use prost::Message;
use rayon::prelude::*;

use super::distance;
use super::pairing::{Pairing, unnumbered};
use super::stored::{SMALL_NODE_BYTES, is_weight};
use crate::analysis::attrs::ShownValue;
use crate::analysis::shapes::{GivenShapes, Shapes};
use crate::model::{Edge, Graph, MAIN, Model, Node, NodeId, NodeRef, SignatureTensor};
use crate::ops::Dialect;
use crate::progress::Progress;
use crate::proto::{Attr, AttrValue};
use crate::tensor::{DType, Shape};

/// Something that both models have, but not alike.
pub struct Change {
    /// The old node. The results of a function, and a signature, have none.
    pub node: Option<NodeRef>,
    pub name: String,
    pub function: Option<String>,
    pub fields: Vec<Field>,
}

/// One respect in which they differ. A side that lacks the thing has `None`.
#[derive(Debug, PartialEq, serde::Serialize)]
pub struct Field {
    /// `op`, `inputs`, `control inputs`, `device`, `output 0`, `attr NAME` and so on.
    pub field: String,
    #[serde(rename = "a")]
    pub old: Option<String>,
    #[serde(rename = "b")]
    pub new: Option<String>,
}

struct Sides<'a> {
    old: &'a Model,
    new: &'a Model,
    pairing: &'a Pairing,
    /// Those of the old and the new model, where its file does not state them.
    shapes: [Option<Shapes>; 2],
}

/// Of the nodes, the results of functions, and the interface.
pub(super) fn changes(old: &Model, new: &Model, pairing: &Pairing) -> Vec<Change> {
    let (sides, mut changes) = (Sides { old, new, pairing, shapes: [old, new].map(inferred_shapes) }, Vec::new());
    for graph in old.graphs() {
        let Some(other) = pairing.new_graph(graph.id()) else { continue };
        changes.par_extend((0..graph.node_count()).into_par_iter().filter_map(|id| {
            let node = graph.node(NodeId::new(id));
            change(graph, Some(node), node.name(), sides.node_fields(node, new.node(pairing.new_node(node.key())?)))
        }));
        changes.extend(change(graph, None, "(results)", sides.result_fields(graph, new.graph(other))));
    }
    changes.extend(change(
        old.main(),
        None,
        "(interface)",
        differing(ends(old, &sides.shapes[0]), ends(new, &sides.shapes[1])),
    ));
    changes
}

fn change(graph: &Graph, node: Option<Node<'_>>, name: &str, fields: Vec<Field>) -> Option<Change> {
    (!fields.is_empty()).then(|| Change {
        node: node.map(Node::key),
        name: name.to_owned(),
        function: (graph.id() != MAIN).then(|| graph.name().to_owned()),
        fields,
    })
}

fn field(name: impl Into<String>, old: impl Into<Option<String>>, new: impl Into<Option<String>>) -> Field {
    let text = |side: Option<String>| side.filter(|text| !text.is_empty());
    Field { field: name.into(), old: text(old.into()), new: text(new.into()) }
}

fn type_text(dtype: Option<DType>, shape: &Shape) -> String {
    format!("{} {shape}", dtype.map_or("?", DType::name))
}

/// The signatures' tensors, and the inputs and outputs that the format states.
fn ends(model: &Model, shapes: &Option<Shapes>) -> [BTreeMap<String, String>; 2] {
    let (mut signed, mut stated) = (BTreeMap::new(), BTreeMap::new());
    for signature in &model.signatures {
        for (side, tensors) in [("input", &signature.inputs), ("output", &signature.outputs)] {
            signed.extend(tensors.iter().map(|SignatureTensor { key, name, dtype, shape, output, .. }| {
                let shape = &shapes.as_ref().zip(*output).map_or(shape.clone(), |(shapes, output)| shapes.of(output));
                (format!("{} {side} {key}", signature.key), format!("{name} {}", type_text(*dtype, shape)))
            }));
        }
    }
    for (side, tensors) in model.ends.iter().flat_map(|ends| [("inputs", &ends.inputs), ("outputs", &ends.outputs)]) {
        let names: Vec<_> = tensors.iter().map(|&tensor| model.output(tensor).label()).collect();
        stated.insert(side.to_owned(), names.join(", "));
    }
    [signed, stated]
}

/// A table that one model lacks altogether, as a frozen graph lacks signatures, is no difference.
fn differing(old: [BTreeMap<String, String>; 2], new: [BTreeMap<String, String>; 2]) -> Vec<Field> {
    let mut fields = Vec::new();
    for (old, new) in old.iter().zip(&new).filter(|(old, new)| !old.is_empty() && !new.is_empty()) {
        let keys: BTreeSet<_> = old.keys().chain(new.keys()).filter(|&key| old.get(key) != new.get(key)).collect();
        fields.extend(keys.into_iter().map(|key| field(key, old.get(key).cloned(), new.get(key).cloned())));
    }
    fields
}

impl Sides<'_> {
    fn node_fields(&self, old: Node<'_>, new: Node<'_>) -> Vec<Field> {
        let mut fields = Vec::new();
        let same_bytes = old.encoded().len() <= SMALL_NODE_BYTES && old.encoded() == new.encoded();
        if !same_bytes {
            if old.op() != new.op() && self.renamed(old.op()) != new.op() {
                fields.push(field("op", old.op().to_owned(), new.op().to_owned()));
            }
            if old.device() != new.device() {
                fields.push(field("device", old.device(), new.device()));
            }
        }
        if !same_bytes || old.graph().id() != MAIN {
            fields.extend([false, true].into_iter().filter_map(|control| self.input_field(old, new, control)));
        }
        if !same_bytes || old.lent().or(new.lent()).is_some() {
            self.attr_fields(old, new, &mut fields);
        }
        // TensorFlow's nodes state their outputs in attributes, and a weight's type is compared with its values.
        let states_outputs = |model: &Model, node: Node<'_>| model.dialect().declares_tensors() || node.is_implied();
        if states_outputs(self.old, old) && states_outputs(self.new, new) && old.weight().is_none() {
            let (ours, theirs) = (output_texts(old, &self.shapes[0]), output_texts(new, &self.shapes[1]));
            let ports = (0..ours.len().max(theirs.len())).filter(|&port| ours.get(port) != theirs.get(port));
            fields
                .extend(ports.map(|at| field(format!("output {at}"), ours.get(at).cloned(), theirs.get(at).cloned())));
        }
        fields
    }

    /// What the new model calls a function of the old.
    fn renamed<'a>(&'a self, name: &'a str) -> &'a str {
        let counterpart = self.old.function(name).and_then(|graph| self.pairing.new_graph(graph.id()));
        counterpart.map_or(name, |id| self.new.graph(id).name())
    }

    /// An edge of the old `graph`, as the new one would have it. `None` if its source is gone.
    fn translated(&self, graph: &Graph, edge: Edge) -> Option<Edge> {
        let Some(source) = edge.source() else { return Some(edge) };
        Some(Edge::new(Some(self.pairing.new_node(graph.node(source).key())?.node), edge.port()))
    }

    fn input_field(&self, old: Node<'_>, new: Node<'_>, control: bool) -> Option<Field> {
        let ours = input_meanings(old, control, |edge| self.translated(old.graph(), edge));
        (ours != input_meanings(new, control, Some))
            .then(|| (spelled_inputs(old, control), spelled_inputs(new, control)))
            .filter(|(ours, theirs)| ours != theirs || old.graph().id() != MAIN)
            .map(|(ours, theirs)| field(if control { "control inputs" } else { "inputs" }, ours, theirs))
    }

    fn result_fields(&self, old: &Graph, new: &Graph) -> Vec<Field> {
        let Some((ours, theirs)) = old.function().zip(new.function()) else { return Vec::new() };
        let name = |graph: &Graph, edge| graph.follow(edge).map(|output| output.label());
        let mut fields = Vec::new();
        for index in 0..ours.results.len().max(theirs.results.len()) {
            let [one, other] = [ours, theirs].map(|function| function.results.get(index).map(|result| result.edge));
            if one.map(|edge| self.translated(old, edge)) != other.map(Some) {
                let (one, other) = (one.and_then(|edge| name(old, edge)), other.and_then(|edge| name(new, edge)));
                fields.push(field(format!("result {index}"), one, other));
            }
        }
        let [one, other] = [(old, ours), (new, theirs)].map(|(graph, function)| {
            let names: BTreeSet<_> = function.control_results.iter().map(|&id| graph.node(id).name()).collect();
            Vec::from_iter(names).join(", ")
        });
        fields.extend((one != other).then(|| field("control results", one, other)));
        fields
    }

    fn attr_fields(&self, old: Node<'_>, new: Node<'_>, fields: &mut Vec<Field>) {
        let mut stored: BTreeMap<&[u8], [Option<&[u8]>; 2]> = BTreeMap::new();
        for (side, node) in [old, new].into_iter().enumerate() {
            node.encoded_attrs().for_each(|(name, value)| stored.entry(name).or_default()[side] = Some(value));
        }
        for (name, [ours, theirs]) in stored {
            let (name, on_both) = (String::from_utf8_lossy(name), ours.is_some() && theirs.is_some());
            let is_moot = match &*name {
                "value" if is_weight(old) && is_weight(new) => true,
                // Whether shapes are noted is up to the writer, and another op has other attributes as a matter of course.
                // Where an HDF5 file keeps a weight says nothing about the model.
                _ if name == "_dataset" => true,
                _ => !on_both && (name == "_output_shapes" || old.op() != new.op()),
            };
            let is_lent = name == "value" && old.lent().or(new.lent()).is_some();
            if is_moot || (ours == theirs && !is_lent) {
                continue;
            }
            let tensors =
                ours.and_then(|value| old.tensor_in(value)).zip(theirs.and_then(|value| new.tensor_in(value)));
            let (ours, theirs) = match tensors {
                Some((Ok(ours), Ok(theirs))) if distance::are_equal(&ours, &theirs, &Progress::default()) => continue,
                Some((ours, theirs)) => (Some(ShownValue::Tensor(ours)), Some(ShownValue::Tensor(theirs))),
                None => match (old.attr(&name), new.attr(&name)) {
                    (Some(ours), Some(theirs)) if self.mean_the_same(&name, &ours, &theirs) => continue,
                    (ours, theirs) => (ours.map(ShownValue::from), theirs.map(ShownValue::from)),
                },
            };
            let text = |value: Option<ShownValue>| value.map(|value| value.to_string());
            fields.push(field(format!("attr {name}"), text(ours), text(theirs)));
        }
    }

    fn mean_the_same(&self, name: &str, old: &AttrValue, new: &AttrValue) -> bool {
        // These are names that tracing has numbered.
        if matches!(name, "_gradient_op_type" | "_user_specified_name") {
            return old.text().map(unnumbered) == new.text().map(unnumbered);
        }
        let mut old = old.clone();
        let functions = match &mut old.value {
            Some(Attr::Func(function)) => std::slice::from_mut(function),
            Some(Attr::List(list)) => &mut list.func[..],
            _ => &mut [],
        };
        functions.iter_mut().for_each(|function| function.name = self.renamed(&function.name).to_owned());
        // As bytes, so that NaN equals NaN.
        old.encode_to_vec() == new.encode_to_vec()
    }
}

/// A node's data inputs, or its control inputs, with their spellings.
fn inputs_of(node: Node<'_>, control: bool) -> impl Iterator<Item = (Edge, Cow<'_, str>)> {
    node.edges().iter().copied().zip(node.stored_inputs()).filter(move |(edge, _)| edge.is_control() == control)
}

/// The source and port of each input in the new model, or else its spelling. Control inputs have no order.
fn input_meanings(
    node: Node<'_>,
    control: bool,
    translate: impl Fn(Edge) -> Option<Edge>,
) -> Vec<Result<(NodeId, Option<usize>), String>> {
    let meanings = inputs_of(node, control).map(|(edge, spelling)| {
        let known = translate(edge).and_then(|edge| Some((edge.source()?, edge.port())));
        known.ok_or_else(|| spelling.trim_end_matches(":0").to_owned())
    });
    if control { meanings.collect::<BTreeSet<_>>().into_iter().collect() } else { meanings.collect() }
}

fn spelled_inputs(node: Node<'_>, control: bool) -> String {
    inputs_of(node, control).map(|(_, spelling)| spelling).collect::<Vec<_>>().join(", ")
}

fn inferred_shapes(model: &Model) -> Option<Shapes> {
    match model.dialect() {
        Dialect::Keras => Some(Shapes::infer(model, &GivenShapes::new())),
        Dialect::TensorFlow | Dialect::Tflite | Dialect::Checkpoint => None,
    }
}

fn output_texts(node: Node<'_>, shapes: &Option<Shapes>) -> Vec<String> {
    let described = node.ports().into_iter().zip(node.stored_shapes()).enumerate().map(|(port, (kind, shape))| {
        let shape = shapes.as_ref().map_or(shape, |shapes| shapes.of(node.output(port).key()));
        let quantization = node.output(port).quantization().map(|quantization| format!(", {quantization}"));
        type_text(kind.dtype, &shape) + &quantization.unwrap_or_default()
    });
    described.collect()
}
