//! Roles across calls: a call that saves is a saver, and a function serves whatever calls it.

use super::kind::Kind;
use super::role::Role;
use crate::model::{Graph, GraphId, Id, MAIN, Model, Node, NodeId};
use crate::sorting::Arrange;

pub struct Calls {
    /// For each graph, its nodes that call a function, with that function.
    made: Vec<Vec<(NodeId, GraphId)>>,
    /// For each function, the role that its own ops, or those of its callees, give it.
    own: Vec<Option<Role>>,
}

impl Calls {
    pub fn of(model: &Model) -> Self {
        let made: Vec<_> = model.graphs().iter().map(|graph| calls_in(model, graph)).collect();
        let mut callers = vec![Vec::new(); made.len()];
        for (caller, calls) in GraphId::enumerate(&made).skip(1) {
            calls.iter().for_each(|&(_, callee)| callers[callee].push(caller));
        }
        let mut own = vec![None; made.len()];
        let mut saving = Vec::new();
        for function in model.functions() {
            own[function.id()] = contains(function, &[Kind::Setup]).then_some(Role::Initializer);
            saving.extend(contains(function, &[Kind::Saver]).then_some(function.id()));
        }
        while let Some(function) = saving.pop() {
            if own[function].replace(Role::Saver) != Some(Role::Saver) {
                saving.extend(&callers[function]);
            }
        }
        Self { made, own }
    }

    /// The calls in a graph that have a role because of what they call.
    pub fn with_roles(&self, graph: GraphId) -> impl Iterator<Item = (NodeId, Role)> {
        self.made[graph].iter().filter_map(|&(node, callee)| Some((node, self.own[callee]?)))
    }

    /// What each function is for, as a whole. One that is called for several ends serves the most essential.
    pub fn purposes(&self, main_roles: &[Role]) -> Vec<Role> {
        let mut pending: Vec<_> = self.made[MAIN].iter().map(|&(node, callee)| (main_roles[node], callee)).collect();
        pending.arrange_by(|a, b| b.cmp(a));
        let mut purposes = vec![None; self.made.len()];
        while let Some((role, function)) = pending.pop() {
            if purposes[function].is_none() {
                purposes[function] = Some(role);
                pending.extend(self.made[function].iter().map(|&(_, callee)| (role, callee)));
            }
        }
        purposes.iter().zip(&self.own).map(|(purpose, own)| purpose.or(*own).unwrap_or(Role::Model)).collect()
    }
}

pub fn contains(graph: &Graph, kinds: &[Kind]) -> bool {
    kinds.iter().any(|kind| kind.is_in(graph))
}

/// Whether what the node calls multiplies by weights, or calls further.
pub fn may_hold_layer(model: &Model, node: Node<'_>) -> bool {
    model
        .callees(node)
        .into_iter()
        .any(|callee| callee.graph.is_none_or(|body| contains(body, &[Kind::Product, Kind::Call])))
}

/// The op table gives no types for attributes, but TensorFlow names these ones consistently.
fn holds_function(attr: &str) -> bool {
    matches!(attr, "f" | "body" | "cond" | "predicate")
        || ["branch", "func", "_fn"].iter().any(|part| attr.contains(part))
}

fn calls_in(model: &Model, graph: &Graph) -> Vec<(NodeId, GraphId)> {
    if model.functions().is_empty() {
        return Vec::new();
    }
    let mut may_call = vec![None; graph.op_names().len()];
    let callers = graph.listed_nodes().filter(|node| {
        *may_call[node.op_index()].get_or_insert_with(|| {
            let takes_function = node.op_def().is_none_or(|def| def.attr.iter().any(|attr| holds_function(&attr.name)));
            takes_function || model.function(node.op()).is_some()
        })
    });
    let callees = callers.flat_map(|node| model.callees(node).into_iter().map(move |callee| (node.id(), callee.graph)));
    callees.filter_map(|(node, callee)| Some((node, callee?.id()))).collect()
}
