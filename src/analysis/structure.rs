//! Faults in how a graph is put together. A model opens despite them, with a warning.

use crate::model::{Graph, Model, NodeId, NodeRef, Refusal};
use crate::sorting::Arrange;
use crate::text::{counted, first_few};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    DanglingInput,
    DuplicateName,
    Cycle,
    /// Neither stock TensorFlow nor the file describes the op.
    UnknownOp,
}

pub struct Fault {
    pub kind: FaultKind,
    pub node: NodeRef,
    /// The input, name or op at fault.
    pub subject: String,
}

/// Every fault of every graph. An unknown op is reported at its first node in each graph.
pub fn faults(model: &Model) -> Vec<Fault> {
    let mut found = Vec::new();
    for graph in model.graphs() {
        let mut report = |kind, node, subject: &str| {
            found.push(Fault { kind, node: NodeRef { graph: graph.id(), node }, subject: subject.to_owned() });
        };
        for node in graph.listed_nodes().filter(|node| node.edges().iter().any(|edge| edge.source().is_none())) {
            for (input, _) in node.stored_inputs().zip(node.edges()).filter(|(_, edge)| edge.source().is_none()) {
                report(FaultKind::DanglingInput, node.id(), &input);
            }
        }
        for (kind, nodes) in [(FaultKind::DuplicateName, graph.duplicates()), (FaultKind::Cycle, graph.cyclic_nodes())]
        {
            nodes.iter().for_each(|&node| report(kind, node, graph.node(node).name()));
        }
        if !model.dialect().declares_tensors() {
            unknown_ops(graph).for_each(|node| report(FaultKind::UnknownOp, node, graph.node(node).op()));
        }
    }
    found
}

fn unknown_ops(graph: &Graph) -> impl Iterator<Item = NodeId> {
    let mut seen = vec![false; graph.op_names().len()];
    let firsts = graph.listed_nodes().filter(move |node| !std::mem::replace(&mut seen[node.op_index()], true));
    firsts.filter(|node| node.op_def().is_none()).map(|node| node.id())
}

/// What the reader noticed, and one line for each kind of fault.
pub fn warnings(model: &Model) -> Vec<String> {
    let faults = faults(model);
    let kinds = [
        (FaultKind::DanglingInput, "missing input", "that no node provides"),
        (FaultKind::DuplicateName, "name", "used by more than one node"),
        (FaultKind::Cycle, "cycle", "outside any loop, at"),
        (FaultKind::UnknownOp, "unknown op", "whose outputs have no known dtype"),
    ];
    let lines = kinds.into_iter().filter_map(|(kind, noun, rest)| {
        let mut subjects: Vec<_> =
            faults.iter().filter(|fault| fault.kind == kind).map(|fault| &fault.subject).collect();
        subjects.arrange();
        subjects.dedup();
        let count = subjects.len();
        (count > 0).then(|| format!("{} {rest}: {}", counted(count, noun), first_few(subjects, count)))
    });
    model.origin.warnings.iter().cloned().chain(lines).chain(refusal(model)).collect()
}

/// The first thing that the model's runtime would refuse.
fn refusal(model: &Model) -> Option<String> {
    let (Refusal { subject, cause, .. }, others) = model.origin.refusals.split_first()?;
    let subject = subject.as_ref().map(|subject| format!("{subject}: ")).unwrap_or_default();
    let more =
        if others.is_empty() { String::new() } else { format!(" (and {})", counted(others.len(), "more error")) };
    Some(format!("{subject}{cause}{more}"))
}
