//! References that lead nowhere: inputs, ports, functions, results and signatures.

use super::Finding;
use crate::analysis::structure::{Fault, FaultKind, faults};
use crate::model::{Callee, Graph, Model, Node, SignatureTensor};
use crate::ops::Dialect;
use crate::proto::ops;
use crate::text::counted;

pub(super) fn check(model: &Model, findings: &mut Vec<Finding>) {
    findings.extend(faults(model).into_iter().filter_map(|fault| of_fault(model, fault)));
    for graph in model.graphs() {
        missing_ports(graph, findings);
        missing_results(graph, findings);
        graph.listed_nodes().for_each(|node| missing_functions(model, node, findings));
    }
    // In a function the attribute often names a node of the graph that was traced, which does no harm.
    model.main().listed_nodes().for_each(|node| missing_colocations(node, findings));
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

fn of_fault(model: &Model, Fault { kind, node, subject }: Fault) -> Option<Finding> {
    let finding = match kind {
        FaultKind::DanglingInput => Finding::error("dangling_input", format!("no node provides its input {subject}")),
        FaultKind::DuplicateName => Finding::error("duplicate_name", "an earlier node has the same name"),
        // Only TensorFlow's graphs must be free of cycles: a shared Keras layer can feed itself.
        FaultKind::Cycle if model.dialect() == Dialect::TensorFlow => {
            Finding::error("cycle", "it depends on itself, outside any loop")
        }
        FaultKind::Cycle | FaultKind::UnknownOp => return None,
    };
    Some(finding.at(model.node(node)))
}

fn missing_ports(graph: &Graph, findings: &mut Vec<Finding>) {
    for node in graph.listed_nodes().filter(|node| node.uses().len() > 0 && node.op_def().is_some()) {
        let count = node.ports().len();
        for (used, port) in node.uses().filter_map(|used| Some((used, used.port.filter(|&port| port >= count)?))) {
            let message = format!("it takes output {port} of {}, which has {}", node.name(), counted(count, "output"));
            findings.push(Finding::error("dangling_input", message).at(used.consumer));
        }
    }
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
        findings.push(Finding::warning("dangling_colocation", message).at(node));
    }
}
