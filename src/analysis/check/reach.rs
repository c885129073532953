//! Following calls, for the checks that ask what a model's nodes lead to.

use crate::model::{Graph, MAIN, Model, Node, NodeId};

/// For each node of each graph, whether running `roots` of the main graph may run it. All of a called function counts.
pub(super) struct Reached {
    main: Vec<bool>,
    functions: Vec<bool>,
}

impl Reached {
    pub fn from(model: &Model, roots: impl IntoIterator<Item = NodeId>) -> Self {
        let main = model.main().upstream(roots);
        let mut functions = vec![false; model.graphs().len()];
        let has_functions = !model.functions().is_empty();
        let mut pending: Vec<_> = model.main().listed_nodes().filter(|node| has_functions && main[node.id()]).collect();
        while let Some(node) = pending.pop() {
            for callee in called(model, node) {
                if !std::mem::replace(&mut functions[callee.id()], true) {
                    pending.extend(callee.listed_nodes());
                }
            }
        }
        Self { main, functions }
    }

    pub fn has(&self, node: Node<'_>) -> bool {
        if node.graph().id() == MAIN { self.main[node.id()] } else { self.functions[node.graph().id()] }
    }
}

pub(super) fn called<'a>(model: &'a Model, node: Node<'_>) -> impl Iterator<Item = &'a Graph> + use<'a> {
    model.callees(node).into_iter().filter_map(|callee| callee.graph)
}

/// For each graph, whether it is a function with such a node, or calls one that is.
pub(super) fn functions_with(model: &Model, is_wanted: impl Fn(Node<'_>) -> bool) -> Vec<bool> {
    let (mut callers, mut pending) = (vec![Vec::new(); model.graphs().len()], Vec::new());
    for function in model.functions() {
        for callee in function.listed_nodes().flat_map(|node| called(model, node)) {
            callers[callee.id()].push(function.id());
        }
        pending.extend(function.listed_nodes().any(&is_wanted).then_some(function.id()));
    }
    let mut found = vec![false; callers.len()];
    while let Some(id) = pending.pop() {
        found[id] = true;
        pending.append(&mut callers[id]);
    }
    found
}

/// The nodes of the main graph that a SavedModel's signatures fetch.
pub(super) fn signature_outputs(model: &Model) -> impl Iterator<Item = NodeId> {
    let tensors = model.signatures.iter().flat_map(|signature| &signature.outputs).flat_map(|tensor| tensor.parts());
    tensors.filter_map(|tensor| tensor.output).filter(|at| at.node.graph == MAIN).map(|at| at.node.node)
}
