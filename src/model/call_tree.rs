//! Every call that a run of the main graph can make, so that a node inside a function has an identity for each.
//!
//! A function is stored once, however often it is called. A model that applies one tower to two images has one
//! `MatMul` node in the file, and two instances of it here: one in the call for each image. They can differ in their
//! shapes, in the layer that they belong to, and in the name that freezing gives them.

use std::collections::BTreeSet;
use std::ops::Range;

use super::ids::id_type;
use super::{Graph, GraphId, Id, MAIN, Model, Node, NodeId, NodeRef};
use crate::error::{Error, Result};
use crate::limits::max_structure_bytes;
use crate::ops::{Dialect, Trait};

/// What the analyses keep for a node in one call. A few functions that each call the next twice would expand without
/// end, so calls past the limit on structure are left closed.
const INSTANCE_BYTES: u64 = 256;
/// Real models nest about ten calls deep. This also ends recursion.
const MAX_DEPTH: usize = 64;

id_type! {
    /// A position in a [`CallTree`]. A call comes after the call that makes it.
    CallId
}

/// The run of the main graph itself.
pub const ROOT: CallId = CallId::new(0);

/// One node in one call of its graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Instance {
    pub call: CallId,
    pub node: NodeId,
}

/// One output of an [`Instance`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct InstanceOutput {
    pub instance: Instance,
    pub port: usize,
}

pub struct Call {
    pub graph: GraphId,
    /// The node that makes the call. `None` for [`ROOT`], and for the graph of another signature.
    pub caller: Option<Instance>,
    /// The caller's attribute that names the function, such as `body`.
    pub attr: Option<String>,
    depth: usize,
    /// The calls that it makes, in the order of their nodes.
    made: Range<usize>,
}

pub struct CallTree {
    calls: Vec<Call>,
    is_cut_short: bool,
}

/// A node that runs a function, the attribute that names it, and the function.
type CallSite = (NodeId, Option<String>, GraphId);

impl CallTree {
    pub fn new(model: &Model) -> Self {
        // Each signature of a TFLite model has a graph of its own.
        let tensors = model.signatures.iter().flat_map(|signature| &signature.outputs);
        let entered: BTreeSet<_> = tensors.filter_map(|tensor| Some(tensor.output?.node.graph)).chain([MAIN]).collect();
        let root = |graph| Call { graph, caller: None, attr: None, depth: 0, made: 0..0 };
        let mut calls: Vec<_> = entered.into_iter().map(root).collect();
        let mut sites: Vec<Option<Vec<CallSite>>> = vec![None; model.graphs().len()];
        let copies = (max_structure_bytes(model.origin.stored_bytes as u64) / INSTANCE_BYTES) as usize;
        let mut room = copies + model.functions().iter().map(Graph::node_count).sum::<usize>();
        let mut next = 0;
        while let Some(&Call { graph, depth, .. }) = calls.get(next).filter(|call| call.depth < MAX_DEPTH) {
            let first = calls.len();
            for (node, attr, callee) in sites[graph].get_or_insert_with(|| call_sites(model, model.graph(graph))) {
                let Some(left) = room.checked_sub(model.graph(*callee).node_count() + 1) else {
                    room = 0;
                    break;
                };
                room = left;
                let caller = Some(Instance { call: CallId::new(next), node: *node });
                calls.push(Call { graph: *callee, caller, attr: attr.clone(), depth: depth + 1, made: 0..0 });
            }
            calls[next].made = first..calls.len();
            next += 1;
        }
        Self { calls, is_cut_short: room == 0 }
    }

    /// Whether some calls were left closed, because they expand past the limit on structure.
    pub fn is_cut_short(&self) -> bool {
        self.is_cut_short
    }

    pub fn count(&self) -> usize {
        self.calls.len()
    }

    pub fn call(&self, id: CallId) -> &Call {
        &self.calls[id]
    }

    /// Callers come before the calls that they make.
    pub fn calls(&self) -> impl Iterator<Item = (CallId, &Call)> {
        CallId::enumerate(&self.calls)
    }

    /// The calls that a node makes: one for a plain call, and one for each function of a branch or a loop.
    pub fn made_by(&self, caller: Instance) -> impl ExactSizeIterator<Item = CallId> + Clone + use<> {
        let made = self.calls[caller.call].made.clone();
        let siblings = &self.calls[made.clone()];
        let start = siblings.partition_point(|call| call.caller < Some(caller));
        let end = siblings.partition_point(|call| call.caller <= Some(caller));
        CallId::range(made.start + start..made.start + end)
    }

    /// Fails with the reason if the node runs a function that is in the file, but its call was left closed.
    pub fn require_open(&self, model: &Model, caller: Instance) -> Result<()> {
        let (node, is_deepest) = (model.node(self.stored(caller)), self.calls[caller.call].depth == MAX_DEPTH);
        if !(is_deepest || self.is_cut_short) || !runs_functions(node, model.function(node.op()).is_some()) {
            return Ok(());
        }
        let Some((.., callee)) = sites_of(model, node).nth(self.made_by(caller).len()) else { return Ok(()) };
        let mut running = self.callers(caller.call).chain([caller]);
        Err(Error::over_limit(if running.any(|outer| self.calls[outer.call].graph == callee) {
            "its function calls itself".to_owned()
        } else if is_deepest {
            format!("calls are nested more than {MAX_DEPTH} deep")
        } else {
            "the calls expand to far more nodes than the file holds".to_owned()
        }))
    }

    /// The nodes whose calls lead to this one, the innermost first.
    pub fn callers(&self, call: CallId) -> impl Iterator<Item = Instance> {
        std::iter::successors(self.calls[call].caller, |caller| self.calls[caller.call].caller)
    }

    /// The stored node behind an instance.
    pub fn stored(&self, instance: Instance) -> NodeRef {
        NodeRef { graph: self.calls[instance.call].graph, node: instance.node }
    }
}

fn call_sites(model: &Model, graph: &Graph) -> Vec<CallSite> {
    if model.functions().is_empty() {
        return Vec::new();
    }
    let names_function: Vec<bool> = graph.op_names().map(|op| model.function(op).is_some()).collect();
    let callers = graph.listed_nodes().filter(|&node| runs_functions(node, names_function[node.op_index()]));
    callers.flat_map(|node| sites_of(model, node)).collect()
}

fn runs_functions(node: Node<'_>, op_is_function: bool) -> bool {
    match node.graph().dialect() {
        // A dataset names functions too, but runs them in its own time.
        Dialect::TensorFlow => node.is_any(&[Trait::Call, Trait::Branch, Trait::Loop]) || op_is_function,
        Dialect::Tflite | Dialect::Keras | Dialect::Checkpoint => true,
    }
}

fn sites_of<'a>(model: &'a Model, node: Node<'a>) -> impl Iterator<Item = CallSite> {
    // Attributes that start with `_` are hints, such as the name of a gradient's function.
    let callees = model.callees(node).into_iter();
    let run = callees.filter(|callee| callee.attr.as_ref().is_none_or(|attr| !attr.starts_with('_')));
    run.filter_map(move |callee| Some((node.id(), callee.attr, callee.graph?.id())))
}

impl Model {
    pub fn call_tree(&self) -> &CallTree {
        self.call_tree.get_or_init(|| CallTree::new(self))
    }

    pub fn instance(&self, instance: Instance) -> Node<'_> {
        self.node(self.call_tree().stored(instance))
    }
}
