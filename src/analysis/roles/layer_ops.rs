//! The ops at which data meets a weight, and the layer that each later node continues.
//!
//! The last such ops are where a model ends and its loss begins.

use hashbrown::HashMap;

use super::critics::{self, Backward};
use super::flow::{AFTER_LAYER, APPLIES_VARIABLE, CRITIC, FEATURE, FED, Flow, HIDDEN, IN_LOOP, LEARNED, PIPED, RANDOM};
use super::hints;
use super::kind::{Kind, is_embedded_input};
use super::mode_inputs::ModeInput;
use super::role::Role;
use super::slots::Slots;
use super::weights::{self, WeightUse};
use crate::analysis::parallel::{MANY_NODES, pair};
use crate::model::{Model, Node, NodeId};

/// Each neighbour of a node may ask about its inputs, so the answers are kept for a node that has more than these.
const FEW_INPUTS: usize = 16;

#[derive(Clone, Copy)]
pub struct LayerOp<'a> {
    pub used: WeightUse<'a>,
    /// The weight by which copies of a layer know each other. A target network's is that of its original.
    pub identity: NodeId,
    /// The identity of the first layer on the longest path to this one.
    pub root: NodeId,
    /// The number of layers on that path.
    pub depth: u32,
    /// The layer before it on that path.
    pub previous: Option<usize>,
    /// No trained layer follows, or only those of a critic.
    pub is_last: bool,
}

pub struct LayerOps<'a> {
    /// Each comes after those that it depends on.
    pub all: Vec<LayerOp<'a>>,
    /// The nodes of the tail, each after its inputs.
    pub tail: Vec<Node<'a>>,
    /// For each node, the layer that it most directly continues.
    origins: Slots<usize>,
    /// For each node, how many nodes lie between it and the last use of a weight.
    hops: Vec<u8>,
    /// [`LayerOps::main_input`] and [`LayerOps::joins_layers`] of the nodes that have many inputs.
    wide: HashMap<NodeId, (Option<Node<'a>>, bool)>,
}

impl<'a> LayerOps<'a> {
    /// `seeds` are the nodes with which the differentiations start.
    pub fn find(model: &Model, flow: &mut Flow<'a>, seeds: &[Node<'a>]) -> Self {
        mark_sources(model, flow);
        mark_loops(flow);
        let is_large = flow.graph.node_count() >= MANY_NODES;
        let (backward, (uses, lesser_uses)) =
            pair(is_large, || Backward::trace(flow, seeds), || weights::uses(model, flow));
        lesser_uses.iter().for_each(|&node| flow.mark(node, APPLIES_VARIABLE));
        flow.mark_downstream(uses.iter().map(|used| used.node).collect(), AFTER_LAYER | LEARNED);
        flow.mark_downstream(lesser_uses, LEARNED);
        backward.into_iter().for_each(|backward| critics::mark(flow, &uses, backward));
        mark_hidden(flow, &uses);

        let mut layers = Self {
            all: Vec::with_capacity(uses.len()),
            tail: Vec::new(),
            origins: Slots::new(flow.graph),
            hops: vec![0; flow.graph.node_count()],
            wide: HashMap::new(),
        };
        let mut order: Vec<_> = flow.graph.sorted_nodes().filter(|&node| flow.has(node, AFTER_LAYER)).collect();
        layers.link(flow, &order, &uses);
        let wide = order.iter().filter(|node| node.edges().len() > FEW_INPUTS);
        layers.wide =
            wide.map(|&node| (node.id(), (layers.main_input(flow, node), layers.joins_layers(flow, node)))).collect();
        order.retain(|&node| !flow.has(node, HIDDEN));
        order.shrink_to_fit();
        Self { tail: order, ..layers }
    }

    pub fn origin_index(&self, node: Node<'_>) -> Option<usize> {
        self.origins.get(node.id())
    }

    pub fn origin(&self, node: Node<'_>) -> Option<&LayerOp<'a>> {
        self.origin_index(node).map(|index| &self.all[index])
    }

    pub fn hops(&self, node: Node<'_>) -> u8 {
        self.hops[node.id()]
    }

    pub fn is_layer(&self, node: Node<'_>) -> bool {
        self.origin(node).is_some_and(|layer| layer.used.node.id() == node.id())
    }

    /// Whether the node is in a scope named as a loss, which its layer is not in.
    pub fn is_in_scope_of_loss(&self, node: Node<'_>) -> bool {
        hints::in_loss_scope(node) && !self.origin(node).is_some_and(|layer| hints::in_loss_scope(layer.used.node))
    }

    /// The input that continues the most advanced layer.
    pub fn main_input(&self, flow: &Flow<'a>, node: Node<'a>) -> Option<Node<'a>> {
        if let Some(known) = self.wide.get(&node.id()) {
            return known.0;
        }
        let advance = |input: &Node<'_>| {
            self.origin(*input).map(|layer| (layer.used.is_trained, layer.is_last, layer.depth, self.hops(*input)))
        };
        let inputs = flow.value_inputs(node).chain(flow.loop_result(node));
        inputs.filter(|&input| self.origin(input).is_some()).max_by_key(advance)
    }

    /// Whether the node combines what different layers give, as a dot product does and an entropy does not.
    pub fn joins_layers(&self, flow: &Flow<'a>, node: Node<'a>) -> bool {
        if let Some(known) = self.wide.get(&node.id()) {
            return known.1;
        }
        let mut origins = flow.value_inputs(node).filter_map(|input| self.origin_index(input));
        origins.next().is_some_and(|first| origins.any(|origin| origin != first))
    }

    /// Whether a node's two operands are one network's results for two examples, as in `good - bad` of a ranking loss.
    pub fn pairs_twins(&self, node: Node<'a>) -> bool {
        let (Some(left), Some(right)) = (node.input(0), node.input(1)) else { return false };
        let build = |side: Node<'_>| {
            self.origin(side).map(|layer| (layer.identity, layer.depth, self.hops(side), side.op_index()))
        };
        left.key() != right.key() && build(left.node).is_some() && build(left.node) == build(right.node)
    }

    fn link(&mut self, flow: &Flow<'a>, order: &[Node<'a>], uses: &[WeightUse<'a>]) {
        for &node in order {
            let input = self.main_input(flow, node);
            let previous = input.and_then(|input| self.origin_index(input));
            if let Some(&used) = uses.get(self.all.len()).filter(|used| used.node.id() == node.id()) {
                let identity = used.original.unwrap_or(used.weight).id();
                let before = previous.map(|index| self.all[index]);
                let (root, depth) = before.map_or((identity, 1), |before| (before.root, before.depth + 1));
                self.all.push(LayerOp { used, identity, root, depth, previous, is_last: !flow.has(node, HIDDEN) });
                // A fixed filter or change of colour space only goes on with what a variable has made.
                let is_filter = !used.is_trained && flow.kind(used.weight) == Kind::Constant;
                if !(is_filter && before.is_some_and(|before| flow.kind(before.used.weight) == Kind::Variable)) {
                    self.origins.set(node.id(), Some(self.all.len() - 1));
                    continue;
                }
            }
            if let (Some(input), Some(previous)) = (input, previous) {
                self.origins.set(node.id(), Some(previous));
                self.hops[node.id()] =
                    if flow.has(node, APPLIES_VARIABLE) { 0 } else { self.hops(input).saturating_add(1) };
            }
        }
    }
}

fn mark_sources(model: &Model, flow: &mut Flow<'_>) {
    // A sampled loss looks up weights by label, which must not be taken for a layer.
    flow.claim(flow.unassigned(&[Kind::Sampler], |_| true), Role::Loss, Flow::is_value_use);
    let mut feeds =
        flow.unassigned_by_reading(&[Kind::Feed, Kind::Batch], &|feed| ModeInput::of(model, feed).is_none());
    if !flow.contains(Kind::Feed) {
        feeds.extend(flow.unassigned(&[Kind::Constant], is_embedded_input));
    }
    flow.mark_downstream(feeds, FED);
    flow.mark_downstream(flow.unassigned(&[Kind::Batch], |_| true), PIPED);
    flow.mark_downstream(flow.unassigned(&[Kind::Random], |_| true), RANDOM);
}

/// A node is as deep in loops as its inputs, one deeper if it is an `Enter`, and one less if it is an `Exit`.
fn mark_loops(flow: &mut Flow<'_>) {
    if !flow.contains(Kind::Enter) {
        return;
    }
    let mut depths = vec![0_u8; flow.graph.node_count()];
    for node in flow.graph.sorted_nodes() {
        let around = node.sources().map(|source| depths[source.id()]).max().unwrap_or_default();
        depths[node.id()] = match flow.kind(node) {
            Kind::Enter => around.saturating_add(1),
            Kind::Exit => around.saturating_sub(1),
            _ => around,
        };
        if depths[node.id()] > 0 {
            flow.mark(node, IN_LOOP);
        }
    }
}

fn mark_hidden<'a>(flow: &mut Flow<'a>, uses: &[WeightUse<'a>]) {
    let trained = uses.iter().filter(|used| used.is_trained && !flow.has(used.node, CRITIC));
    let operands: Vec<_> = trained.flat_map(|used| flow.value_inputs(used.node)).collect();
    if !flow.contains(Kind::NextIteration) {
        return flow.mark_upstream(operands, HIDDEN | FEATURE, |flow, node| flow.is_unassigned(node));
    }
    flow.mark_upstream(operands.clone(), HIDDEN, |flow, node| flow.is_unassigned(node));
    flow.spread(operands, FEATURE, |flow, node, next| {
        next.extend(flow.value_inputs(node).filter(|&input| flow.is_unassigned(input)));
    });
}
