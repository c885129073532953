//! What a function's arguments stand for: the variable or constant that every caller passes.
//!
//! This is constant propagation over calls. An argument starts unknown, takes the first holder that it is passed, and
//! becomes "differs" at the second, so it changes at most twice. If the main graph calls `f(kernel)` and `g(bias)`,
//! and both pass their argument on to `h`, then `f`'s argument is `kernel`, `g`'s is `bias`, and `h`'s is neither.

use hashbrown::{HashMap, HashSet};

use crate::analysis::trace::plain_callee;
use crate::analysis::traced::objects_of;
use crate::model::{Graph, Model, Node, NodeRef, Output};
use crate::ops::Trait;
use crate::tensor::DType;

/// Real values pass through a few nodes on their way. The bound keeps a question about each node of a long
/// chain from costing the square of its length.
const MAX_HOPS: usize = 64;

/// Ops that only change how a weight, their first input, is stored or laid out.
pub const ADAPTERS: &[Trait] = &[Trait::Requantizes, Trait::Reshapes, Trait::Permutes, Trait::Repacks];

/// For each argument that is known to be passed something, its holder, or `None` if callers differ.
pub(super) struct Captures(HashMap<NodeRef, Option<NodeRef>>);

/// The node that a tensor comes from unchanged, within its own graph.
pub fn source(mut tensor: Output<'_>) -> Option<Node<'_>> {
    for _ in 0..MAX_HOPS {
        let Output { node, port } = tensor;
        if node.is(Trait::IdentityN) {
            tensor = node.input(port)?;
        } else if node.is_any(&[Trait::Identity, Trait::ReadsVariable, Trait::Enter, Trait::Switch]) {
            tensor = node.input(0)?;
        } else {
            return Some(node);
        }
    }
    None
}

pub(super) fn holds_value(node: Node<'_>) -> bool {
    node.weight().is_some() || node.is_any(&[Trait::Variable, Trait::Constant])
}

impl Captures {
    pub fn trace(model: &Model) -> Self {
        // Each entry says that an argument is passed a holder, or with `None` something else.
        let mut pending: Vec<(NodeRef, Option<NodeRef>)> = Vec::new();
        let mut passed_on: HashMap<NodeRef, Vec<NodeRef>> = HashMap::new();
        let mut called = vec![false; model.graphs().len()];
        for node in model.graphs().iter().flat_map(Graph::listed_nodes) {
            for (argument, input) in passed_arguments(model, node) {
                called[argument.graph] = true;
                match input.and_then(source) {
                    Some(from) if from.argument_position().is_some() => {
                        passed_on.entry(from.key()).or_default().push(argument);
                    }
                    from => pending.push((argument, from.filter(|from| holds_value(*from)).map(Node::key))),
                }
            }
        }
        let (objects, bound) = (captured_objects(model), bound_inputs(model));
        for graph in model.functions().iter().filter(|graph| !called[graph.id()]) {
            let mut captured = bound.get(graph.name()).into_iter().flatten().rev();
            for &id in graph.function().into_iter().flat_map(|function| &function.arguments).rev() {
                let (argument, holder) = (graph.node(id), captured.next().and_then(|id| objects.get(id)).copied());
                let holder = holder.filter(|&holder| holds_value(model.node(holder)));
                // A handle of unknown origin, as in a gradient function, is no evidence against the other callers.
                if holder.is_some() || argument.output(0).dtype() != Some(DType::Resource) {
                    pending.push((argument.key(), holder));
                }
            }
        }

        let mut known = HashMap::new();
        while let Some((argument, holder)) = pending.pop() {
            let merged = holder.filter(|_| known.get(&argument).is_none_or(|before| *before == holder));
            if known.insert(argument, merged) != Some(merged) {
                pending.extend(passed_on.get(&argument).into_iter().flatten().map(|&next| (next, merged)));
            }
        }
        Self(known)
    }

    pub fn holder(&self, argument: NodeRef) -> Option<NodeRef> {
        *self.0.get(&argument)?
    }
}

/// The arguments of the functions that `node` runs, each with the input that it always has, if there is one.
fn passed_arguments<'a>(model: &'a Model, node: Node<'a>) -> Vec<(NodeRef, Option<Output<'a>>)> {
    let skipped = usize::from(node.is(Trait::Branch));
    if !node.is_any(&[Trait::Branch, Trait::Loop]) && plain_callee(model, node).is_none() {
        return Vec::new();
    }
    let callees = model.callees(node);
    let body = callees.iter().find(|callee| callee.attr.as_deref() == Some("body")).and_then(|callee| callee.graph);
    let unchanged = |position: usize| {
        let returned = |body: &'a Graph| source(body.follow(body.function()?.results.get(position)?.edge)?);
        body.is_none_or(|body| returned(body).and_then(Node::argument_position) == Some(position))
    };
    // The work follows the size of the node, however often it names a function and however many arguments that has.
    let (mut passed, mut seen) = (Vec::new(), HashSet::new());
    for graph in callees.iter().filter_map(|callee| callee.graph).filter(|graph| seen.insert(graph.id())) {
        let arguments = graph.function().into_iter().flat_map(|function| &function.arguments).take(node.edges().len());
        passed.extend(arguments.enumerate().map(|(position, &argument)| {
            (graph.node(argument).key(), node.input(position + skipped).filter(|_| unchanged(position)))
        }));
    }
    passed
}

/// For each function of a TF2 SavedModel, the objects behind its trailing arguments.
fn bound_inputs(model: &Model) -> HashMap<String, Vec<usize>> {
    let functions = objects_of(model).concrete_functions.into_iter();
    functions.map(|(name, saved)| (name, saved.bound_inputs.iter().map(|&id| id as usize).collect())).collect()
}

/// The node of the main graph that stands for each object that a call in it captures.
pub fn captured_objects(model: &Model) -> HashMap<usize, NodeRef> {
    let is_state = |node: &Node<'_>| holds_value(*node) || node.is(Trait::Table);
    let (bound, mut nodes) = (bound_inputs(model), HashMap::new());
    for call in model.main().listed_nodes().take_while(|_| !bound.is_empty()) {
        let Some(ids) = plain_callee(model, call).and_then(|callee| bound.get(callee.0.name())) else { continue };
        let inputs: Vec<_> = call.inputs().collect();
        for (&id, input) in ids.iter().rev().zip(inputs.into_iter().rev()) {
            nodes.extend(input.and_then(source).filter(is_state).map(|node| (id, node.key())));
        }
    }
    nodes
}
