//! Replacing calls by the bodies of their functions.
//!
//! The body's nodes are copied under the call's name, with the call's inputs in place of the arguments. The call itself
//! becomes an `IdentityN` of the results, so that its consumers stay valid while deeper calls are expanded. Two `NoOp`s
//! keep the order of side effects: the copies wait for `start`, which has the call's control inputs, and whatever waited
//! for the call waits for `done`. With `f(a) = Relu(a)`:
//!
//! ```text
//! call = f(x, ^before)    →    call/start = NoOp(^before)
//! y    = Neg(call)             call/Relu  = Relu(x, ^call/start)
//!                              call/done  = NoOp(^call/start)
//!                              call       = IdentityN(call/Relu, ^call/done)
//! ```
//!
//! At the end, an `IdentityN` that has nothing to wait for is bypassed.

use hashbrown::HashMap;

use super::effects::Effects;
use crate::analysis::check::import::Importable;
use crate::analysis::check::import::spelling::nearest_valid_name;
use crate::error::Result;
use crate::format::budget::Budget;
use crate::model::{Edge, Function, Graph, GraphId, Model, Node, NodeId};
use crate::ops::{Trait, names};
use crate::proto::{Attr, AttrList};
use crate::rewrite::bypass::{Bypasses, bypass};
use crate::rewrite::draft::{Draft, Link, LinkKind, colocations};
use crate::rewrite::limits::{MAX_CALL_DEPTH, pay_for_copy};

/// TensorFlow 1's loops and branches. Among them, a node's inputs also decide where and whether it runs.
const DATAFLOW_CONTROL: [Trait; 2] = [Trait::Switch, Trait::Enter];

struct Inliner<'a, 'd> {
    model: &'a Model,
    draft: &'d mut Draft<'a>,
    /// For each call that has been inlined, the node that waits for its side effects.
    done: HashMap<NodeId, NodeId>,
    self_contained: HashMap<GraphId, bool>,
    has_dataflow_control: bool,
}

#[derive(Default)]
pub struct Inlined {
    pub calls: usize,
    pub branches: usize,
}

/// Inlines the kept calls, and those within them. A call that is one of `roots`, or that has side effects, stays as
/// an `IdentityN` of its results. Returns how many calls went; the rest are left for retyping.
pub fn inline_calls<'a>(model: &'a Model, draft: &mut Draft<'a>, roots: &[NodeId], budget: &Budget) -> Result<usize> {
    inline(model, draft, draft.kept_of(Trait::Call), roots, budget)
}

/// The same, and each `If` or `Case` whose condition is known counts as a call of the branch that it takes.
pub fn inline_decided<'a>(
    model: &'a Model,
    draft: &mut Draft<'a>,
    roots: &[NodeId],
    budget: &Budget,
) -> Result<Inlined> {
    let branches = draft.kept_of(Trait::Branch);
    let all = inline(model, draft, [draft.kept_of(Trait::Call), branches.clone()].concat(), roots, budget)?;
    let branches = branches.into_iter().filter(|&id| !draft.is(id, Trait::Branch)).count();
    Ok(Inlined { calls: all - branches, branches })
}

fn inline<'a>(
    model: &'a Model,
    draft: &mut Draft<'a>,
    calls: Vec<NodeId>,
    roots: &[NodeId],
    budget: &Budget,
) -> Result<usize> {
    if model.functions().is_empty() || DATAFLOW_CONTROL.iter().any(|&op| !draft.kept_of(op).is_empty()) {
        return Ok(0);
    }
    let mut inliner =
        Inliner { model, draft, done: HashMap::new(), self_contained: HashMap::new(), has_dataflow_control: false };
    for &call in &calls {
        inliner.expand(call, (calls.len() == 1).then_some(""), &mut Vec::new(), budget)?;
    }
    let Inliner { done, has_dataflow_control, .. } = inliner;
    if done.is_empty() {
        return Ok(0);
    }
    draft.redirect(|link| {
        Some(Link::new(*done.get(&link.source().filter(|_| link.kind == LinkKind::Control)?)?, LinkKind::Control))
    });
    if !has_dataflow_control {
        drop_idle_waits(model, draft);
    }
    let without_effects = done.keys().filter(|&&call| draft.links_of_kind(call, LinkKind::Control).next().is_none());
    let results = |&call: &NodeId| draft.inputs(call).enumerate().map(move |(port, result)| ((call, port), result));
    let bypasses: Bypasses<'a> = without_effects.flat_map(results).collect();
    bypass(draft, bypasses);
    draft.keep_needed(roots);
    Ok(done.len())
}

/// A function waits for each read of a variable, in case a write follows. A constant needs no such care, and these
/// control inputs would tie every output to every weight.
fn drop_idle_waits(model: &Model, draft: &mut Draft<'_>) {
    let effects = Effects::of(model);
    let mut idle = vec![false; draft.id_count()];
    for id in draft.sorted() {
        draft.retain_links(id, |_, link| {
            link.kind != LinkKind::Control || !link.source().is_some_and(|source| idle[source])
        });
        let only_reads = draft.is(id, Trait::NoOp) || draft.origin(id).is_some_and(|node| effects.only_reads(node));
        idle[id] = draft.is_added(id) && only_reads && draft.links_of_kind(id, LinkKind::Control).next().is_none();
    }
}

impl<'a> Inliner<'a, '_> {
    /// `callers` are the functions that the call lies within. If it is the only call there, `around` is their prefix.
    fn expand(
        &mut self,
        call: NodeId,
        around: Option<&str>,
        callers: &mut Vec<GraphId>,
        budget: &Budget,
    ) -> Result<()> {
        let Some((body, function)) = self.callee(call) else { return Ok(()) };
        if callers.len() >= MAX_CALL_DEPTH || callers.contains(&body.id()) {
            return Ok(());
        }
        // A lone call with the name that TensorFlow gave it would add nothing to the names of its nodes.
        let is_anonymous = self.draft.origin(call).is_some_and(|node| node.name().starts_with(node.op()));
        let prefix =
            around.filter(|_| is_anonymous).map_or_else(|| format!("{}/", self.draft.name(call)), str::to_owned);
        pay_for_copy(budget, body, prefix.len())?;
        let first = self.copy_body(call, &prefix, body, function);
        if DATAFLOW_CONTROL.iter().any(|&op| body.has(op)) {
            self.has_dataflow_control = true;
            self.separate_frames(&format!("{}/", self.draft.name(call)), body, first);
            return Ok(());
        }
        callers.push(body.id());
        let around = (body.nodes_of(Trait::Call).count() == 1).then_some(prefix.as_str());
        body.nodes_of(Trait::Call)
            .try_for_each(|inner| self.expand(inner.id().after(first), around, callers, budget))?;
        callers.pop();
        Ok(())
    }

    /// The function behind a call, if the call can be inlined.
    fn callee(&mut self, call: NodeId) -> Option<(&'a Graph, &'a Function)> {
        // One that has been retyped runs copies of the model's functions.
        let node =
            self.draft.origin(call).filter(|_| self.draft.changes(call).is_none_or(|it| it.callees.is_none()))?;
        let (attr, position) = if node.is(Trait::Branch) { self.taken_branch(call, node)? } else { ("f", 0) };
        let body = self.model.function(node.attr(attr)?.function_names().nth(position)?)?;
        let function = body.function()?;
        // Some ops exist only inside a function that XLA compiles.
        let inlines = node.attr_bool("_XlaMustCompile") != Some(true)
            && function.arguments.len() + usize::from(node.is(Trait::Branch)) == self.draft.inputs(call).count()
            && function.results.len() == node.ports().len()
            && *self.self_contained.entry(body.id()).or_insert_with(|| is_self_contained(body, function));
        inlines.then_some((body, function))
    }

    /// The attribute that names the function, and its position there. A `Case` takes its last for any other index.
    fn taken_branch(&self, id: NodeId, node: Node<'_>) -> Option<(&'static str, usize)> {
        let condition =
            self.draft.input(id, 0).filter(|&it| self.draft.known(it).is_some_and(|it| it.dims.is_empty()))?;
        let value = self.draft.known_number(condition)?;
        let Some(branches) = node.attr_list("branches") else {
            return Some((if value == 0.0 { "else_branch" } else { "then_branch" }, 0));
        };
        let last = branches.func.len().checked_sub(1)?;
        Some(("branches", if value < 0.0 { last } else { last.min(value as usize) }))
    }

    /// Returns the id of the copy of the body's first node. The others follow in order.
    fn copy_body(&mut self, call: NodeId, prefix: &str, body: &'a Graph, function: &Function) -> NodeId {
        let draft = &mut *self.draft;
        let arguments: Vec<Link<'a>> = draft.inputs(call).skip(usize::from(draft.is(call, Trait::Branch))).collect();
        let controls: Vec<Link<'a>> = draft.links_of_kind(call, LinkKind::Control).collect();
        let start = (!controls.is_empty())
            .then(|| Link::new(draft.add(&format!("{prefix}start"), names::NO_OP, controls), LinkKind::Control));
        let (first, listed) = (NodeId::new(draft.id_count()), body.listed_nodes().len());
        let link_for = |edge: Edge| {
            let source = edge.source()?;
            match (source.index().checked_sub(listed), edge.port()) {
                (None, Some(port)) => Some(Link::data(source.after(first), port)),
                (None, None) => Some(Link::new(source.after(first), LinkKind::Control)),
                (Some(argument), Some(_)) => arguments.get(argument).copied(),
                (Some(argument), None) => Some(Link::new(arguments.get(argument)?.source()?, LinkKind::Control)),
            }
        };
        for node in body.listed_nodes() {
            let id = draft.add_copy(&nearest_valid_name(&format!("{prefix}{}", node.name())), Some(node));
            let inputs = node.edges().iter().filter_map(|&edge| link_for(edge));
            let start = start.filter(|_| node.sources().all(Node::is_implied));
            let beside = colocations(node).flatten().filter(|other| !other.is_implied() && !other.is(Trait::Call));
            draft.set_links(
                id,
                inputs.chain(start).chain(beside.map(|other| Link::new(other.id().after(first), LinkKind::Colocation))),
            );
        }

        let effects = function.control_results.iter().filter_map(|&id| link_for(Edge::new(Some(id), None)));
        let done = draft.add(&format!("{prefix}done"), names::NO_OP, effects.chain(start));
        self.done.insert(call, done);
        let results = function.results.iter().filter_map(|result| link_for(result.edge));
        // This wait for the call itself becomes one for `done`, along with everyone else's.
        draft.set_links(call, results.chain([Link::new(call, LinkKind::Control)]));
        draft.replace_op(call, if function.results.is_empty() { names::NO_OP } else { names::IDENTITY_N });
        if !function.results.is_empty() {
            let types = function.signature.output_arg.iter().map(|output| output.r#type).collect();
            draft.set_attr(call, "T", Attr::List(AttrList { r#type: types, ..Default::default() }));
        }
        first
    }

    /// Two copies of a loop must not share the name of its frame.
    fn separate_frames(&mut self, prefix: &str, body: &Graph, first: NodeId) {
        for node in body.nodes_of(Trait::Enter) {
            let frame = format!("{prefix}{}", node.attr_text("frame_name").unwrap_or_default());
            self.draft.set_attr(node.id().after(first), "frame_name", Attr::S(frame.into()));
        }
    }
}

/// Whether the body means the same in any graph: no attributes of its own to fill in, and every port known.
fn is_self_contained(body: &Graph, function: &Function) -> bool {
    let is_known =
        |edge: &Edge| edge.source().is_some_and(|id| body.node(id).is_implied() || body.node(id).op_def().is_some());
    function.signature.attr.is_empty()
        && body.listed_nodes().all(|node| !body.may_take_lists(node.id()))
        && body.duplicates().is_empty()
        && body.cyclic_nodes().is_empty()
        && body
            .listed_nodes()
            .flat_map(Node::edges)
            .chain(function.results.iter().map(|result| &result.edge))
            .all(is_known)
}
