//! Faults of a graph as a whole: references that lead nowhere, cycles, and names or versions that clash.

use prost::Message;

use super::finding::Finding;
use crate::analysis::structure::{Fault, FaultKind, faults};
use crate::model::{Callee, Graph, Model, Node, SignatureTensor};
use crate::ops::{Dialect, Trait};
use crate::proto::numbers::GRAPH_VERSIONS;
use crate::proto::{FunctionDef, VersionDef, ops, wire};

/// `tf.version.GRAPH_DEF_VERSION` of the TensorFlow that the op table comes from.
const GRAPH_DEF_VERSION: i32 = 2474;

pub(super) fn check(model: &Model, findings: &mut Vec<Finding>) {
    findings.extend(faults(model).into_iter().filter_map(|fault| of_fault(model, fault)));
    for graph in model.graphs() {
        missing_results(graph, findings);
        graph.listed_nodes().for_each(|node| missing_functions(model, node, findings));
    }
    for signature in &model.signatures {
        let tensors = signature.inputs.iter().chain(&signature.outputs);
        let with_parts = tensors.flat_map(|tensor| std::iter::once(tensor).chain(&tensor.components));
        let is_missing = |tensor: &&SignatureTensor| tensor.output.is_none() && !tensor.name.is_empty();
        findings.extend(with_parts.filter(is_missing).map(|SignatureTensor { key, name, .. }| {
            let message = format!("signature {} maps {key} to {name}, which is not in the graph", signature.key);
            Finding::error("dangling_signature", message)
        }));
    }
}

/// What only TensorFlow's graphs can get wrong.
pub(super) fn check_for_import(model: &Model, findings: &mut Vec<Finding>) {
    // In a function the attribute often names a node of the graph that was traced, which does no harm.
    model.main().listed_nodes().for_each(|node| missing_colocations(node, findings));
    for node in model.graphs().iter().filter_map(unclosed_loop) {
        findings
            .push(Finding::error("cycle", "it lies in or after a cycle that no Merge lets the import enter").at(node));
    }
    findings.extend(model.functions().iter().filter_map(|function| name_clash(model, function)));
    findings.extend(refused_versions(model.main()));
}

fn of_fault(model: &Model, Fault { kind, node, subject }: Fault) -> Option<Finding> {
    let finding = match kind {
        FaultKind::DanglingInput => Finding::error("dangling_input", format!("no node provides its input {subject}")),
        FaultKind::DuplicateName => Finding::error("duplicate_name", "an earlier node has the same name"),
        FaultKind::Cycle => match model.dialect() {
            Dialect::TensorFlow => Finding::error("cycle", "it depends on itself, outside any loop"),
            // A shared Keras layer can feed itself, and a TFLite operator can update a tensor in place.
            Dialect::Tflite | Dialect::Keras | Dialect::Checkpoint => return None,
        },
        FaultKind::UnknownOp => return None,
    };
    Some(finding.at(model.node(node)))
}

fn missing_results(graph: &Graph, findings: &mut Vec<Finding>) {
    let results = graph.function().into_iter().flat_map(|function| &function.results);
    findings.extend(results.filter(|result| result.edge.source().is_none()).map(|result| {
        let message = format!("no node provides the result {} of function {}", result.name, graph.name());
        Finding::error("dangling_input", message)
    }));
}

fn missing_functions(model: &Model, node: Node<'_>, findings: &mut Vec<Finding>) {
    for Callee { attr, name, graph } in model.callees(node) {
        let Some(attr) = attr else { continue };
        // Internal attributes are hints, and a function attribute may also name a plain op.
        if graph.is_none() && !name.is_empty() && !attr.starts_with('_') && ops::stock(&name).is_none() {
            let message = format!("its attribute {attr} names the function {name}, which is not in the file");
            findings.push(Finding::error("missing_function", message).at(node));
        }
    }
}

fn missing_colocations(node: Node<'_>, findings: &mut Vec<Finding>) {
    for name in node.colocated_with().iter().filter(|name| node.graph().find(name).is_none()) {
        let message = format!("it is colocated with {name}, which is not in the graph, so import_graph_def refuses it");
        findings.push(Finding::error("dangling_colocation", message).at(node));
    }
}

/// The import adds a node once all its inputs are there. A `Merge` that closes a loop goes ahead with one data input,
/// and that is the only way into a cycle. The store's order lets any `NextIteration` close one, so this repeats the
/// import's own order, and gives a node that it never reaches.
fn unclosed_loop(graph: &Graph) -> Option<Node<'_>> {
    if !graph.has(Trait::NextIteration) || !graph.cyclic_nodes().is_empty() {
        return None;
    }
    let mut waiting: Vec<usize> = graph.nodes().map(awaited_inputs).collect();
    let mut ready: Vec<_> = graph.nodes().filter(|node| waiting[node.id()] == 0).collect();
    while let Some(node) = ready.pop() {
        for consumer in node.uses().map(|used| used.consumer) {
            ready.extend((waiting[consumer.id()] == 1).then_some(consumer));
            waiting[consumer.id()] = waiting[consumer.id()].saturating_sub(1);
        }
    }
    graph.nodes_of(Trait::NextIteration).find(|node| waiting[node.id()] > 0)
}

fn awaited_inputs(node: Node<'_>) -> usize {
    let closes_loop = node.is(Trait::Merge) && node.inputs().flatten().any(|input| input.node.is(Trait::NextIteration));
    let known = node.edges().iter().filter(|edge| edge.source().is_some());
    if closes_loop { known.filter(|edge| edge.is_control()).count() + 1 } else { known.count() }
}

fn refused_versions(main: &Graph) -> Option<Finding> {
    let versions = VersionDef::decode(wire::single(main.encoded(), GRAPH_VERSIONS)?).ok()?;
    let VersionDef { producer, min_consumer, bad_consumers } = versions;
    let message = match () {
        () if producer < 0 => format!("the graph's producer version is {producer}, and none is below 0"),
        () if min_consumer > GRAPH_DEF_VERSION || bad_consumers.contains(&GRAPH_DEF_VERSION) => {
            format!(
                "the graph rules out GraphDef version {GRAPH_DEF_VERSION}, that of the newest TensorFlow that tftui knows"
            )
        }
        () => return None,
    };
    Some(Finding::error("version", message))
}

/// The same function twice does no harm.
fn name_clash(model: &Model, function: &Graph) -> Option<Finding> {
    let (name, first) = (function.name(), model.function(function.name())?);
    let other = match ops::stock(name) {
        Some(_) => "an op",
        None if first.id() != function.id() && canonical(first) != canonical(function) => "another function",
        None => return None,
    };
    Some(Finding::error("duplicate_name", format!("the function {name} has the name of {other}")))
}

/// Encoded anew, so that the order of its maps does not matter.
fn canonical(function: &Graph) -> Option<Vec<u8>> {
    Some(FunctionDef::decode(function.encoded()).ok()?.encode_to_vec())
}
