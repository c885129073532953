//! Roles for the nodes that have none of their own: each serves whatever uses it, or else follows its inputs.

use hashbrown::HashSet;

use super::flow::{FED, Flow, NEEDED};
use super::kind::Kind;
use super::machinery::written_variable;
use super::role::Role;
use crate::model::Node;
use crate::ops::Trait;

pub fn assign<'a>(flow: &mut Flow<'a>, results: Vec<Node<'a>>) -> Vec<Role> {
    flow.claim(flow.unassigned(&[Kind::Batch], |_| true), Role::InputPipeline, |_, _, _| false);
    flow.spread(results, NEEDED, |flow, node, next| {
        next.extend(node.sources().filter(|_| flow.kind(node) != Kind::Batch))
    });
    for node in flow.graph.nodes() {
        if flow.has(node, NEEDED) && flow.kind(node) != Kind::Batch {
            flow.roles[node.id()] = Some(Role::Model);
        }
    }
    claim_writes(flow);

    // A loop's body is used by an earlier node, so it needs a second pass.
    for _ in 0..1 + usize::from(flow.contains(Kind::NextIteration)) {
        for node in flow.graph.sorted_nodes().rev() {
            if flow.is_unassigned(node) {
                let served = node.uses().filter_map(|used| flow.role(used.consumer)).min();
                // That a variable is initialised and saved says nothing about what it is for.
                let is_idle = flow.kind(node) == Kind::Variable && served >= Some(Role::Initializer);
                flow.roles[node.id()] = if is_idle { Some(Role::Model) } else { served };
            }
        }
    }
    let loose: Vec<_> = flow.graph.sorted_nodes().filter(|&node| flow.is_unassigned(node)).collect();
    for &node in &loose {
        flow.roles[node.id()] = node.sources().filter_map(|source| flow.role(source)).max();
    }
    for &node in loose.iter().rev() {
        flow.roles[node.id()] =
            flow.role(node).or_else(|| node.uses().filter_map(|used| flow.role(used.consumer)).min());
    }
    flow.roles.iter().map(|role| role.unwrap_or(Role::Model)).collect()
}

/// A variable's first assignment initialises it. Later ones set it from outside, or are a step of training.
fn claim_writes(flow: &mut Flow<'_>) {
    let mut written = HashSet::new();
    for write in flow.unassigned(&[Kind::Write], |_| true) {
        let is_first = written_variable(flow, write).is_none_or(|variable| written.insert(variable.id()));
        let value = write.input(1).map(|value| value.node);
        let sets = write.is(Trait::Assigns)
            && value.is_none_or(|value| {
                is_first && !flow.has(value, FED) || matches!(flow.kind(value), Kind::Feed | Kind::Constant)
            });
        let counts_a_metric = || write.sources().any(|source| flow.role(source) == Some(Role::Metric));
        flow.roles[write.id()] = Some(match () {
            () if sets => Role::Initializer,
            () if counts_a_metric() => Role::Metric,
            () if flow.trains => Role::Optimizer,
            () => Role::Model,
        });
    }
}
