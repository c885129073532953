//! Telling stateful nodes that only read variables from those that do something.

use crate::model::{Model, Node};
use crate::ops::Trait;

const READS: &[Trait] = &[Trait::InspectsVariable, Trait::TestsInitialization];

pub struct Effects<'a> {
    model: &'a Model,
    /// For each graph, whether running it can do more than compute its results.
    acts: Vec<bool>,
}

fn runs_functions(node: Node<'_>) -> bool {
    node.is_any(&[Trait::Call, Trait::Branch, Trait::Loop])
}

impl<'a> Effects<'a> {
    pub fn of(model: &'a Model) -> Self {
        let mut callers = vec![Vec::new(); model.graphs().len()];
        let mut pending = Vec::new();
        for function in model.functions() {
            for node in function.listed_nodes().filter(|node| !node.is_any(READS)) {
                if runs_functions(node) {
                    for callee in model.callees(node).into_iter().map(|callee| callee.graph) {
                        callee.map_or(&mut pending, |callee| &mut callers[callee.id()]).push(function.id());
                    }
                } else if node.op_def().is_none_or(|def| def.is_stateful) {
                    pending.push(function.id());
                }
            }
        }
        let mut acts = vec![false; callers.len()];
        while let Some(id) = pending.pop() {
            acts[id] = true;
            pending.append(&mut callers[id]);
        }
        Self { model, acts }
    }

    /// Whether the node is a read of a variable, or runs functions whose only state is such reads.
    pub fn only_reads(&self, node: Node<'_>) -> bool {
        let callees_only_read =
            || self.model.callees(node).iter().all(|callee| callee.graph.is_some_and(|graph| !self.acts[graph.id()]));
        node.is_any(READS) || (runs_functions(node) && callees_only_read())
    }
}
