//! What a name scope holds, and what crosses its border.

use hashbrown::HashMap;

use crate::model::{MAIN, Model, NodeRef, OutputRef, ScopeId, ScopeKind, ScopeTree};
use crate::ops::Trait;
use crate::sorting::Arrange;

/// How many nodes are looked at between two checks for cancellation.
const BATCH: usize = 4096;

#[derive(Debug, Default)]
pub struct ScopeFacts {
    /// The most frequent first.
    pub ops: Vec<(String, usize)>,
    /// Tensors from outside that nodes inside use, in file order.
    pub entering: Vec<OutputRef>,
    /// Tensors from inside that nodes outside use, in file order.
    pub leaving: Vec<OutputRef>,
    /// For a whole function, the nodes that call it.
    pub callers: Vec<NodeRef>,
}

/// Takes a walk over the scope, or over the model for a function. `None` if it was cancelled.
pub fn scope_facts(model: &Model, tree: &ScopeTree, id: ScopeId, cancelled: impl Fn() -> bool) -> Option<ScopeFacts> {
    let (mut facts, mut ops) = (ScopeFacts::default(), HashMap::<&str, usize>::new());
    let scope = tree.scope(id);
    for (index, node) in tree.nodes_in(id).map(|node| model.node(node)).enumerate() {
        if index % BATCH == 0 && cancelled() {
            return None;
        }
        *ops.entry(node.op()).or_default() += usize::from(!node.is_implied());
        if scope.kind == ScopeKind::Name {
            let inputs = node.inputs().flatten().map(|input| input.key());
            facts.entering.extend(inputs.filter(|input| !tree.contains(id, input.node)));
            let outside = node.uses().filter(|used| !tree.contains(id, used.consumer.key()));
            facts.leaving.extend(outside.filter_map(|used| Some(node.output(used.port?).key())));
        }
    }
    for tensors in [&mut facts.entering, &mut facts.leaving] {
        tensors.sort_unstable();
        tensors.dedup();
    }
    facts.ops = ops.into_iter().filter(|op| op.1 > 0).map(|(op, count)| (op.to_owned(), count)).collect();
    facts.ops.arrange_by(|a, b| b.1.cmp(&a.1).then(a.0.cmp(&b.0)));
    if scope.kind == ScopeKind::Graph && scope.graph() != MAIN {
        let name = scope.path(model);
        let mention = memchr::memmem::Finder::new(name);
        for (index, node) in model.graphs().iter().flat_map(|graph| graph.listed_nodes()).enumerate() {
            if index % BATCH == 0 && cancelled() {
                return None;
            }
            // Searching the bytes is far cheaper than decoding the attributes.
            let may_call = !node.is(Trait::Constant) && mention.find(node.encoded()).is_some();
            if may_call && model.callees(node).iter().any(|callee| callee.name == name) {
                facts.callers.push(node.key());
            }
        }
    }
    Some(facts)
}
