//! Which functions are the model.
//!
//! TensorFlow 2 leaves only handles, savers and a call in the main graph. The network lies in a function that the
//! signature reaches through a wrapper or two, among other traces of the same code that nothing runs.

use hashbrown::HashMap;

use super::trace::plain_callee;
use crate::model::{Graph, GraphId, MAIN, Model, Node, NodeId};
use crate::ops::{Dialect, Trait};
use crate::sorting::Arrange;

pub struct Serving {
    /// The function that holds most of the model.
    pub body: GraphId,
    /// For each graph, whether the signature runs it.
    is_run: Vec<bool>,
}

impl Serving {
    /// `None` if the main graph does the work itself.
    pub fn of(model: &Model) -> Option<Self> {
        match model.dialect() {
            Dialect::TensorFlow if !model.functions().is_empty() => {}
            Dialect::TensorFlow | Dialect::Tflite | Dialect::Keras | Dialect::Checkpoint => return None,
        }
        let needed = model.main().upstream(results(model)?);
        let needed = || model.main().listed_nodes().filter(|node| needed[node.id()]);
        let called = reached(model, needed(), |node| Vec::from_iter(plain_callee(model, node).map(|callee| callee.0)));
        let work = |graph: &Graph| graph.listed_nodes().filter(|&node| computes(model, node)).count();
        let (body, most) = called.iter().map(|graph| (graph.id(), work(graph))).max_by_key(|called| called.1)?;
        if most <= needed().filter(|&node| computes(model, node)).count() {
            return None;
        }
        let mut is_run = vec![false; model.graphs().len()];
        let callees = |node: Node<'_>| model.callees(node).into_iter().filter_map(|callee| callee.graph).collect();
        reached(model, needed(), callees).iter().for_each(|graph| is_run[graph.id()] = true);
        Some(Self { body, is_run })
    }

    /// Whether it is a function that the signature runs.
    pub fn runs(&self, graph: GraphId) -> bool {
        self.is_run[graph]
    }

    /// Whether a node does the model's work, rather than hand on its inputs and weights or lie in another trace.
    pub fn is_model(&self, model: &Model, node: Node<'_>) -> bool {
        self.runs(node.graph().id()) && computes(model, node)
    }

    /// Of the nodes that do the model's work, the most frequent first. A function counts once, however often it runs.
    pub fn op_counts<'a>(&self, model: &'a Model) -> Vec<(&'a str, usize)> {
        let mut counts = HashMap::<&str, usize>::new();
        let nodes = model.functions().iter().filter(|graph| self.runs(graph.id())).flat_map(Graph::listed_nodes);
        nodes.filter(|&node| computes(model, node)).for_each(|node| *counts.entry(node.op()).or_default() += 1);
        let mut counts: Vec<_> = counts.into_iter().collect();
        counts.arrange_by(|a, b| b.1.cmp(&a.1).then(a.0.cmp(b.0)));
        counts
    }
}

/// What the main signature gives. A frozen graph has none, and no saver either, so all of it is the model.
fn results(model: &Model) -> Option<Vec<NodeId>> {
    let Some(signature) = model.main_signature() else {
        return (!model.main().has(Trait::Variable)).then(|| model.main().nodes().map(Node::id).collect());
    };
    let tensors = signature.outputs.iter().flat_map(|whole| whole.parts()).filter_map(|part| part.output);
    Some(tensors.filter(|tensor| tensor.node.graph == MAIN).map(|tensor| tensor.node.node).collect())
}

/// The functions that `nodes` lead to, directly or through each other.
fn reached<'a>(
    model: &'a Model,
    nodes: impl Iterator<Item = Node<'a>>,
    callees: impl Fn(Node<'a>) -> Vec<&'a Graph>,
) -> Vec<&'a Graph> {
    let may_call = |node: &Node<'_>| node.is_any(&[Trait::Branch, Trait::Loop]) || is_call(model, *node);
    let mut pending: Vec<_> = nodes.filter(may_call).flat_map(&callees).collect();
    let (mut found, mut is_found) = (Vec::new(), vec![false; model.graphs().len()]);
    while let Some(graph) = pending.pop() {
        if !std::mem::replace(&mut is_found[graph.id()], true) {
            found.push(graph);
            pending.extend(graph.listed_nodes().filter(may_call).flat_map(&callees));
        }
    }
    found
}

fn is_call(model: &Model, node: Node<'_>) -> bool {
    node.is(Trait::Call) || model.function(node.op()).is_some()
}

fn computes(model: &Model, node: Node<'_>) -> bool {
    const PLUMBING: &[Trait] =
        &[Trait::Constant, Trait::Variable, Trait::ReadsVariable, Trait::Identity, Trait::IdentityN];
    let has_data = node.input(0).is_some() || node.is(Trait::Random);
    !node.is_implied() && has_data && !node.is_any(PLUMBING) && !is_call(model, node)
}
