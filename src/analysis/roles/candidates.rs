//! The tensors that may be results, and which of them stands best for a layer.
//!
//! One layer's result exists in several forms: logits, probabilities, classes. [`Preference`] orders them.

use std::cmp::Reverse;

use hashbrown::HashSet;

use super::flow::{
    AFTER_LAYER, BEFORE_LOSS, BEFORE_SCORE, BEFORE_SINK, CRITIC, FINISHED, Flow, HIDDEN, IN_LOOP, LEARNED, PREDICTION,
    SINK, UNFINISHED,
};
use super::hints;
use super::kind::{Kind, is_block};
use super::layer_ops::LayerOps;
use super::predictions::{is_measured_by_metric, restores_shape};
use super::role::Role;
use crate::model::{Model, Node, NodeId};
use crate::ops::Trait;

/// An activation belongs to a layer when at most this many nodes lead from one to the other.
const NEAR: u8 = 4;
/// How many of a node's users are asked what they want with it.
const MAX_USERS: usize = 64;

/// Why a tensor is a candidate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evidence {
    Collected,
    Named,
    Unconsumed,
    FeedsLoss,
    FeedsMetric,
    FeedsCritic,
    /// Only summaries or other side work take it further.
    EndsModel,
    Probabilities,
    Classes,
    Logits,
    /// It is compared with what another tower gives.
    Embedding,
    Attention,
    /// A loss or metric that was kept when the graph was frozen.
    Score,
}

/// The forms of one result, the most wanted first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Form {
    /// Work that nothing in the graph uses was done to be fetched.
    PostProcessed,
    /// They tell more than classes, and mean more than logits.
    Probabilities,
    UnusedClasses,
    /// The tensor as training takes it.
    Prediction,
    Classes,
    /// Logits, and anything else on the way to a result.
    Intermediate,
    /// A loop's last state, which it gives whether or not anybody wants it.
    LoopState,
}

/// The principles that choose among one layer's tensors. They apply in the order of the fields, and `false` wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Preference {
    /// The author knows best: a tensor that was put in a collection was meant to be found again.
    pub is_uncollected: bool,
    /// A result is finished: no later step completes it before the labels enter.
    is_unfinished: bool,
    /// A result is whole, and not one of the parts that a loss cuts it into.
    is_part: bool,
    /// A name such as `output` or `predictions` says what was meant.
    pub is_unnamed: bool,
    pub form: Form,
    /// Other things being equal, ends come first, in file order, and of the others the one made last.
    place: Result<NodeId, Reverse<NodeId>>,
}

#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    pub node: Node<'a>,
    pub evidence: Evidence,
    pub preference: Preference,
}

struct Search<'a, 'b> {
    flow: &'b Flow<'a>,
    layers: &'b LayerOps<'a>,
    collected: HashSet<NodeId>,
}

/// In file order. None lies inside a loop, where nothing can be fetched.
pub fn find<'a>(model: &Model, flow: &Flow<'a>, layers: &LayerOps<'a>) -> Vec<Candidate<'a>> {
    let search = Search { flow, layers, collected: hints::collected_nodes(model, flow.graph) };
    let is_fetchable = |node: Node<'_>| flow.is_unassigned(node) && !flow.has(node, IN_LOOP) && !node.is_implied();
    flow.pick(|node| is_fetchable(node).then(|| Some(search.candidate(node, search.evidence(node)?)))?)
}

/// Whether the node is part of a result, as opposed to the training around it.
pub fn is_of_model(flow: &Flow<'_>, node: Node<'_>) -> bool {
    flow.is_unassigned(node) && flow.has(node, BEFORE_SINK | PREDICTION)
}

impl<'a> Search<'a, '_> {
    fn evidence(&self, node: Node<'a>) -> Option<Evidence> {
        let flow = self.flow;
        match () {
            () if flow.has(node, AFTER_LAYER) && self.collected.contains(&node.id()) => Some(Evidence::Collected),
            () if flow.has(node, SINK) => Some(Evidence::Unconsumed),
            // Attention may work on embeddings alone, before any layer.
            () if flow.has(node, HIDDEN) && flow.has(node, LEARNED) && self.is_attention(node) => {
                (is_of_model(flow, node) && !flow.is_frozen()).then_some(Evidence::Attention)
            }
            () if !flow.has(node, AFTER_LAYER) || is_block(node) => None,
            () if !is_of_model(flow, node) => self.is_named_aside(node).then_some(Evidence::Named),
            () if flow.has(node, HIDDEN) => self.evidence_in_hidden_layer(node),
            () => self.evidence_in_tail(node),
        }
    }

    fn evidence_in_tail(&self, node: Node<'a>) -> Option<Evidence> {
        let flow = self.flow;
        let is_end = flow.has(node, FINISHED) && (flow.has(node, BEFORE_SCORE) || !flow.has(node, BEFORE_SINK));
        match () {
            () if is_end && self.users(node).any(|user| self.is_critic(user)) => Some(Evidence::FeedsCritic),
            () if is_end && flow.has(node, BEFORE_LOSS) => Some(Evidence::FeedsLoss),
            () if self.is_probabilities(node) => Some(Evidence::Probabilities),
            () if is_end && flow.has(node, BEFORE_SCORE) => Some(Evidence::FeedsMetric),
            () if is_end => Some(Evidence::EndsModel),
            () if flow.is_frozen() => None,
            () if hints::is_named_as_result(node) && !hints::is_named_as_logits(node) => Some(Evidence::Named),
            () if !flow.trains => None,
            () if flow.kind(node) == Kind::Decision && is_measured_by_metric(flow, node) => Some(Evidence::FeedsMetric),
            () if flow.kind(node) == Kind::Decision && self.layers.hops(node) <= NEAR => Some(Evidence::Classes),
            () if self.is_compared_with_tower(node) => Some(Evidence::Embedding),
            () if self.is_scored(node) => Some(Evidence::FeedsLoss),
            () if self.users(node).any(|user| self.takes_logits(user)) => Some(Evidence::Logits),
            () => self.is_named_aside(node).then_some(Evidence::Named),
        }
    }

    /// People also fetch from the middle of a network. In a frozen graph, somebody has chosen the ends already.
    fn evidence_in_hidden_layer(&self, node: Node<'a>) -> Option<Evidence> {
        match () {
            () if self.flow.is_frozen() => None,

            () if self.is_named_aside(node) => Some(Evidence::Named),
            () if self.is_scored(node) => Some(Evidence::FeedsLoss),
            () if self.is_probabilities(node)
                && self.users(node).any(|user| {
                    !is_of_model(self.flow, user)
                        && self.flow.has(user, BEFORE_SCORE)
                        && self.flow.role(user) != Some(Role::Gradient)
                }) =>
            {
                Some(Evidence::FeedsMetric)
            }
            () => self.is_compared_with_tower(node).then_some(Evidence::Embedding),
        }
    }

    fn users(&self, node: Node<'a>) -> impl Iterator<Item = Node<'a>> {
        node.uses().take(MAX_USERS).filter(move |used| self.flow.is_value_use(node, used)).map(|used| used.consumer)
    }

    fn is_critic(&self, user: Node<'a>) -> bool {
        let is_layer = |node: Node<'a>| self.flow.has(node, CRITIC) && self.layers.is_layer(node);
        is_layer(user) || !is_of_model(self.flow, user) && self.users(user).take(2).any(is_layer)
    }

    fn is_named_aside(&self, node: Node<'a>) -> bool {
        let is_renamed = self.flow.kind(node) == Kind::Identity && !hints::is_named_by_library(node);
        hints::has_chosen_name(node)
            && !self.flow.is_frozen()
            && (is_of_model(self.flow, node) || !self.flow.has(node, BEFORE_SCORE))
            && (is_renamed || hints::is_named_as_result(node) || hints::is_named_as_side_result(node))
    }

    /// Whether a loss takes the node directly, as it takes an earlier stage's result or one factor of a product.
    fn is_scored(&self, node: Node<'a>) -> bool {
        let flow = self.flow;
        let is_loss = |user: Node<'a>| match flow.role(user) {
            Some(role) => role == Role::Loss && !user.is(Trait::Penalty),
            None => flow.has(user, BEFORE_LOSS) && !is_of_model(flow, user) && !flow.is_magnitude(user),
        };
        self.users(node).any(is_loss)
    }

    fn is_probabilities(&self, node: Node<'a>) -> bool {
        let (flow, is_near) = (self.flow, self.layers.hops(node) <= NEAR || !self.flow.has(node, BEFORE_SINK));
        flow.kind(node) == Kind::Probability && is_near || restores_shape(flow, node)
    }

    fn takes_logits(&self, user: Node<'a>) -> bool {
        is_of_model(self.flow, user) && (self.is_probabilities(user) || self.flow.kind(user) == Kind::Decision)
    }

    /// A softmax in the middle of a network, in the shape that its author gave it.
    fn is_attention(&self, node: Node<'a>) -> bool {
        let softmax = node.input(0).filter(|_| restores_shape(self.flow, node)).map_or(node, |input| input.node);
        softmax.is(Trait::NormalisesScores) && !self.users(node).any(|user| restores_shape(self.flow, user))
    }

    fn is_compared_with_tower(&self, node: Node<'a>) -> bool {
        self.users(node).any(|user| compares_towers(self.flow, self.layers, user))
    }

    fn candidate(&self, node: Node<'a>, evidence: Evidence) -> Candidate<'a> {
        let flow = self.flow;
        let (form, is_sink) = (self.form(node, evidence), flow.has(node, SINK));
        let is_end = flow.has(node, FINISHED) && !flow.has(node, UNFINISHED);
        let is_named = hints::is_named_as_result(node) && (is_sink || !hints::is_named_as_logits(node));
        let preference = Preference {
            is_uncollected: evidence != Evidence::Collected,
            is_unfinished: flow.has(node, UNFINISHED | HIDDEN)
                || self.users(node).any(|user| self.gathers_results(user)),
            is_part: !is_sink && !is_end && self.lineage(node).any(|earlier| self.cuts_part(earlier)),
            is_unnamed: !is_named,
            form,
            place: if is_sink || is_end { Ok(node.id()) } else { Err(Reverse(node.id())) },
        };
        Candidate { node, evidence, preference }
    }

    fn form(&self, node: Node<'a>, evidence: Evidence) -> Form {
        let flow = self.flow;
        let computed_by = flow.computed_by(node);
        let is_classes = matches!(flow.kind(computed_by), Kind::Decision | Kind::Compare);
        let is_probabilities = flow.kind(computed_by) == Kind::Probability;
        match evidence {
            Evidence::Unconsumed if flow.is_frozen() => Form::PostProcessed,
            Evidence::Unconsumed if self.is_loop_state(node) => Form::LoopState,
            Evidence::Unconsumed if !flow.trains => Form::PostProcessed,
            _ if is_probabilities => Form::Probabilities,
            Evidence::Unconsumed if is_classes && self.layers.hops(computed_by) <= NEAR + 1 => Form::UnusedClasses,
            Evidence::Unconsumed => Form::PostProcessed,
            _ if is_classes => Form::Classes,
            _ if flow.has(node, FINISHED) => Form::Prediction,
            _ => Form::Intermediate,
        }
    }

    /// Whether a node puts the results of several towers or heads side by side.
    fn gathers_results(&self, node: Node<'a>) -> bool {
        self.flow.kind(node) == Kind::Join && is_of_model(self.flow, node) && self.layers.joins_layers(self.flow, node)
    }

    /// An `Exit`, unless its loop appends to it, as a decoder does to its tokens.
    fn is_loop_state(&self, node: Node<'a>) -> bool {
        let flow = self.flow;
        let Some(next_value) = flow.loop_result(node).and_then(|next| next.input(0)) else { return false };
        let join = Some(flow.computed_by(next_value.node)).filter(|&join| flow.kind(join) == Kind::Join);
        let so_far = join.and_then(|join| join.input(0)).map(|first| flow.computed_by(first.node).id());
        so_far != node.input(0).map(|variable| variable.node.id())
    }

    /// The node and the nearest before it, back to the last use of a weight.
    fn lineage(&self, node: Node<'a>) -> impl Iterator<Item = Node<'a>> {
        let before = std::iter::successors(Some(node), |&node| self.layers.main_input(self.flow, node));
        before.take(usize::from(self.layers.hops(node).min(NEAR)))
    }

    /// Whether the node cuts out one of several parts, as a detector's loss does with a grid of boxes and classes.
    fn cuts_part(&self, node: Node<'a>) -> bool {
        match self.flow.kind(node) {
            Kind::Split => true,
            Kind::Slice => node.input(0).is_some_and(|whole| self.users(whole.node).nth(1).is_some()),
            _ => false,
        }
    }
}

/// Whether a node takes a difference or a product of two towers' results: those of one network on two examples, or
/// those of two networks with inputs of their own.
pub fn compares_towers<'a>(flow: &Flow<'a>, layers: &LayerOps<'a>, node: Node<'a>) -> bool {
    let is_comparison = matches!(flow.kind(node), Kind::Sub | Kind::Mul | Kind::Product | Kind::Magnitude);
    if !is_comparison || flow.role(node) == Some(Role::Gradient) {
        return false;
    }
    let root = |slot| node.input(slot).and_then(|side| layers.origin(side.node)).map(|layer| layer.root);
    let are_two_networks = !flow.has(node, HIDDEN) && root(0).zip(root(1)).is_some_and(|(left, right)| left != right);
    are_two_networks || layers.pairs_twins(node) && (!flow.has(node, HIDDEN) || layers.joins_layers(flow, node))
}
