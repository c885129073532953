//! What TensorFlow would refuse in each node of a stored graph: its encoding, and the rules of the import.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::finding::Finding;
use super::import::{Importer, Violation, spelling};
use crate::limits::MAX_TEXT_DEPTH;
use crate::model::{Envelope, Graph, MAIN, Model, Node, NodeId};
use crate::proto::schema::{Kind, MessageType, NODE_DEF};
use crate::proto::{ops, wire};
use crate::tensor::DType;
use crate::text::{counted, quote_bytes};

/// Fewer nodes than this are not worth handing to another thread.
const BATCH: usize = 4096;

enum Unparsable {
    TooDeep,
    Malformed,
}

pub(super) fn check(model: &Model, findings: &mut Vec<Finding>) {
    for graph in model.graphs() {
        let depth = depth_of_nodes(model, graph);
        let ids = (0..graph.listed_nodes().len()).into_par_iter().with_min_len(BATCH).map(NodeId::new);
        let found = ids.map_init(|| Importer::new(graph), |importer, id| of_node(importer, graph.node(id), depth));
        findings.par_extend(found.flatten_iter());
        result_types(graph, findings);
    }
    unknown_attributes(model, findings);
}

/// How many messages lie around each node of a graph.
fn depth_of_nodes(model: &Model, graph: &Graph) -> usize {
    model.origin.format.envelope().map_or(0, Envelope::depth) + if graph.id() == MAIN { 1 } else { 3 }
}

fn of_node(importer: &mut Importer<'_, Graph>, node: Node<'_>, depth: usize) -> Vec<Finding> {
    if let Err(why) = parse(node.encoded(), &NODE_DEF, depth) {
        let finding = match why {
            Unparsable::TooDeep => Finding::error(
                "nesting",
                format!("its attributes nest past protobuf's limit of {MAX_TEXT_DEPTH} messages"),
            ),
            Unparsable::Malformed => Finding::error("invalid_attribute", "protobuf cannot parse its attributes"),
        };
        return vec![finding.at(node)];
    }
    let broken =
        importer.violations(node.id()).into_iter().map(|Violation { kind, message }| Finding::error(kind, message));
    let others = [control_with_port(node), invalid_device(node), invalid_name_in_function(node)];
    broken.chain(others.into_iter().flatten()).map(|finding| finding.at(node)).collect()
}

/// Walks every message within one, as a parser does. `depth` is that of the message itself, and bounds the recursion.
fn parse(encoded: &[u8], message: &MessageType, depth: usize) -> Result<(), Unparsable> {
    if depth > MAX_TEXT_DEPTH {
        return Err(Unparsable::TooDeep);
    }
    let mut walk = wire::fields(encoded);
    for field in walk.by_ref() {
        let kind = message.fields.iter().find(|known| known.number == field.number).map(|known| known.kind);
        if let (Some(Kind::Message(inner)), Some(payload)) = (kind, field.bytes()) {
            parse(payload, inner, depth + 1)?;
        }
    }
    walk.fault().map_or(Ok(()), |_| Err(Unparsable::Malformed))
}

/// tftui reads `^node:0` as `^node`, and TensorFlow does not.
fn control_with_port(node: Node<'_>) -> Option<Finding> {
    node.edges().iter().find(|edge| edge.is_control())?;
    let (_, input) = node.edges().iter().zip(node.stored_inputs()).find(|(edge, input)| {
        edge.is_control() && edge.source().is_some_and(|source| node.graph().node(source).name() != &input[1..])
    })?;
    Some(Finding::error(
        "dangling_input",
        format!("its control input {input} has a port, so TensorFlow finds no such node"),
    ))
}

fn invalid_device(node: Node<'_>) -> Option<Finding> {
    let device = node.device();
    // A colocation takes the place of the device, which is then never parsed.
    let is_refused = node.graph().id() == MAIN
        && !device.is_empty()
        && !spelling::is_valid_device(&device)
        && node.colocated_with().is_empty();
    let message = || format!("import_graph_def cannot parse its device {}", quote_bytes(device.as_bytes()));
    is_refused.then(|| Finding::error("invalid_device", message()))
}

fn invalid_name_in_function(node: Node<'_>) -> Option<Finding> {
    let message = || format!("TensorFlow refuses its name if the function is called. {}.", spelling::NAME_RULE);
    let is_refused = node.graph().id() != MAIN && !spelling::is_valid_in_function(node.name());
    is_refused.then(|| Finding::warning("invalid_name", message()))
}

fn result_types(graph: &Graph, findings: &mut Vec<Finding>) {
    let Some(function) = graph.function() else { return };
    let mut importer = Importer::new(graph);
    for (result, declared) in function.results.iter().zip(&function.signature.output_arg) {
        let Some(tensor) = graph.follow(result.edge) else { continue };
        let given = importer.type_of(tensor.node.id(), tensor.port).and_then(|given| given.dtype);
        let wanted = DType::from_code(declared.r#type);
        if let Some((given, wanted)) = given.zip(wanted).filter(|(given, wanted)| given != wanted) {
            let message = format!("it gives {given} for the function's result {}, which is {wanted}", result.name);
            findings.push(Finding::error("input_type", message).at(tensor.node));
        }
    }
}

/// One finding for each op and attribute. Names that start with `_` are open to anyone.
fn unknown_attributes(model: &Model, findings: &mut Vec<Finding>) {
    let mut groups = BTreeMap::new();
    for graph in model.graphs() {
        let stock: Vec<_> = graph.op_names().map(ops::stock).collect();
        for node in graph.listed_nodes() {
            let Some(def) = stock[node.op_index()] else { continue };
            for (name, _) in node.encoded_attrs() {
                if !name.starts_with(b"_") && def.attr.iter().all(|attr| attr.name.as_bytes() != name) {
                    groups.entry((node.op(), name)).or_insert((node, 0)).1 += 1;
                }
            }
        }
    }
    findings.extend(groups.into_iter().map(|((op, name), (first, count))| {
        let message = format!(
            "{op} has no attribute {} ({}). Current TensorFlow ignores it, which may change the results, and older \
             versions refuse it.",
            String::from_utf8_lossy(name),
            counted(count, "node")
        );
        Finding::warning("unknown_attribute", message).at(first)
    }));
}
