//! How far past its last layer a prediction goes: to the last tensor before the labels enter.
//!
//! All that a layer gives to the loss passes through its prediction, whereas a loss takes its operand apart. So the
//! prediction is sought among the layer's post-dominators: the nodes that lie on every path from it to the loss.
//!
//! ```text
//! Conv ─ Sigmoid ─ Mul ─┐          ┌─ Slice ─ ... ─┐
//!                       Concat ────┤               ├─ loss
//! Conv ─ Sigmoid ─ Mul ─┘          └─ Slice ─ ... ─┘
//! ```
//!
//! Here they end with the `Concat`. The last one that adds something is the prediction. Those that only prepare it
//! for the loss, by flattening it or adding an epsilon, are passed over: see [`Step`].

use hashbrown::HashMap;

use super::comparisons::Comparison;
use super::flow::{
    AFTER_LAYER, APPLIES_VARIABLE, BEFORE_LOSS, BEFORE_SCORE, BEFORE_SINK, FED, FINISHED, Flow, IN_LOOP, LEARNED,
    PREDICTION, SINK, UNFINISHED, scalar, small_constant,
};
use super::kind::Kind;
use super::layer_ops::LayerOps;
use super::role::Role;
use super::slots::Slots;
use super::{hints, labels};
use crate::model::{Node, NodeId};
use crate::ops::Trait;

/// Paths that part, as in a normalisation, meet again within this many steps.
const MAX_STEPS_APART: usize = 24;
/// A constant smaller than this only keeps a logarithm or a division finite.
const EPSILON: f64 = 2e-3;

/// Where a node's value ends up. Only the paths to the first of these that it reaches are followed, so that a
/// regulariser or a metric on the side does not cut a prediction short.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Goal {
    ComparisonInLoss,
    Loss,
    Metric,
    Nothing,
}

/// What a post-dominator does to the prediction before it.
#[derive(Clone, Copy, PartialEq)]
enum Step {
    /// It computes on: an activation, a bias, a sum with another tensor.
    Completes,
    /// It scales or rearranges. That is part of the prediction only if nothing else takes the tensor as it was.
    Adjusts,
    /// It is no result, though one may follow.
    Passes,
    /// It flattens or cuts for the loss. Only a step that completes can still lead to a result.
    Prepares,
    /// It belongs to the loss.
    Stops,
}

/// What lies ahead of a node. Nodes are given by their positions in the tail.
#[derive(Clone, Copy)]
struct Outlook {
    goal: Goal,
    post_dominator: Option<u32>,
    /// The post-dominators run straight into a sum over the batch, so some of them are the loss's own arithmetic.
    ends_in_sum: bool,
    /// The end of the prediction, if it lies ahead.
    end: Option<u32>,
    /// The same, if a step on the way there completes the prediction.
    completed_end: Option<u32>,
}

struct Tail<'a, 'b> {
    flow: &'b Flow<'a>,
    layers: &'b LayerOps<'a>,
    /// For each node of the graph that is in the tail and no score, its position there.
    positions: Slots<usize>,
    /// For each `NextIteration`, the `Exit` by which its last value leaves the loop.
    exits: HashMap<NodeId, Node<'a>>,
    outlooks: Vec<Outlook>,
}

/// Marks the end of each prediction, and its other forms: probabilities, classes, and what is named as a result.
pub fn mark<'a>(flow: &mut Flow<'a>, layers: &LayerOps<'a>, comparisons: &[Comparison<'a>]) {
    if ends_in_sinks_alone(flow, layers) {
        return;
    }
    let tail = Tail::survey(flow, layers);
    let mut ends = tail.ends();
    let before_loss = layers.tail.iter().zip(&tail.outlooks).filter(|(_, outlook)| outlook.goal <= Goal::Loss);
    let before_loss: Vec<_> = before_loss.map(|(&node, _)| node).collect();
    before_loss.into_iter().for_each(|node| flow.mark(node, BEFORE_LOSS));

    ends.extend(comparisons.iter().map(|comparison| comparison.prediction).filter(|&node| masks_an_input(flow, node)));
    ends.extend(flow.unassigned(&[Kind::Join], |node| flow.has(node, BEFORE_LOSS) && assembles(flow, layers, node)));
    ends.iter().for_each(|&end| flow.mark(end, FINISHED));
    let operands =
        ends.iter().flat_map(|&end| flow.value_inputs(end)).filter(|&input| flow.is_in_tail(input)).collect();
    flow.mark_upstream(operands, UNFINISHED, |flow, node| flow.is_in_tail(node));
    flow.mark_upstream(ends, PREDICTION, |flow, node| flow.is_unassigned(node));
    for &node in &layers.tail {
        if flow.is_unassigned(node) && !flow.has(node, PREDICTION) && is_other_form(flow, layers, node) {
            flow.mark_upstream(vec![node], PREDICTION, |flow, node| flow.is_unassigned(node));
        }
    }
}

/// Whether the graph only infers, so that what nothing uses is the whole answer.
fn ends_in_sinks_alone(flow: &Flow<'_>, layers: &LayerOps<'_>) -> bool {
    let all_reach_sinks = layers.tail.iter().all(|&node| flow.has(node, BEFORE_SINK));
    let is_scored = flow.trains || layers.tail.iter().any(|&node| flow.has(node, BEFORE_SCORE));
    !is_scored && (all_reach_sinks || flow.is_frozen() && flow.graph.nodes().any(|node| flow.has(node, SINK)))
}

/// `share * mixture`, where the shares of several sources depend on each other and so have no post-dominator.
fn masks_an_input<'a>(flow: &Flow<'a>, node: Node<'a>) -> bool {
    flow.kind(node) == Kind::Mul
        && flow.is_unassigned(node)
        && flow.has(node, BEFORE_LOSS)
        && flow.value_inputs(node).any(|factor| flow.is_raw(factor) && !labels::is_setting(flow, factor))
        && flow.value_inputs(node).any(|factor| flow.kind(factor) == Kind::Div)
}

/// Whether a join puts decoded parts together again, as a detector does with its boxes and their probabilities.
fn assembles<'a>(flow: &Flow<'a>, layers: &LayerOps<'a>, join: Node<'a>) -> bool {
    let parts = flow.value_inputs(join).filter(|&part| flow.kind(part) != Kind::Constant);
    let is_probability = |part: Node<'_>| flow.kind(part) == Kind::Probability;
    parts.clone().all(|part| flow.is_in_tail(part))
        && parts.clone().any(is_probability)
        && !parts.clone().all(is_probability)
        && !layers.is_in_scope_of_loss(join)
}

fn is_other_form<'a>(flow: &Flow<'a>, layers: &LayerOps<'a>, node: Node<'a>) -> bool {
    let Some(input) = layers.main_input(flow, node) else { return false };
    let follows_prediction = || flow.spellings(input).any(|earlier| flow.has(earlier, PREDICTION));
    let by_kind = match flow.kind(node) {
        Kind::Probability => follows_prediction() && flow.is_in_tail(flow.computed_by(input)),
        Kind::Decision => follows_prediction() && flow.is_in_tail(input) || is_measured_by_metric(flow, node),
        _ => restores_shape(flow, node) && flow.has(input, PREDICTION),
    };
    by_kind
        || !flow.has(node, BEFORE_LOSS)
            && flow.kind(node) != Kind::Reduce
            && hints::is_named_as_result(node)
            && !layers.is_in_scope_of_loss(node)
}

pub fn is_measured_by_metric<'a>(flow: &Flow<'a>, node: Node<'a>) -> bool {
    let is_metric = |user: Node<'a>| flow.role(user) == Some(Role::Metric);
    flow.value_users(node)
        .any(|user| is_metric(user) || flow.kind(user) == Kind::Cast && flow.value_users(user).any(is_metric))
}

/// Older versions flatten the input of a softmax, and give the result its shape back.
pub fn restores_shape<'a>(flow: &Flow<'a>, node: Node<'a>) -> bool {
    let kind_of = |slot| node.input(slot).map(|input| flow.kind(input.node));
    node.is(Trait::Reshapes) && kind_of(0) == Some(Kind::Probability) && kind_of(1) == Some(Kind::ShapeOf)
}

impl<'a, 'b> Tail<'a, 'b> {
    /// Works out each node's outlook from those of its users.
    fn survey(flow: &'b Flow<'a>, layers: &'b LayerOps<'a>) -> Self {
        let exits = flow.all(Kind::Exit).filter_map(|exit| Some((flow.loop_result(exit)?.id(), exit))).collect();
        let nothing =
            Outlook { goal: Goal::Nothing, post_dominator: None, ends_in_sum: false, end: None, completed_end: None };
        let positions = Slots::new(flow.graph);
        let mut tail = Self { flow, layers, positions, exits, outlooks: vec![nothing; layers.tail.len()] };
        for (position, &node) in layers.tail.iter().enumerate().rev().filter(|(_, node)| flow.is_unassigned(**node)) {
            tail.outlooks[position] = tail.outlook(node).unwrap_or(nothing);
            tail.positions.set(node.id(), Some(position));
        }
        tail
    }

    /// The end of each last layer's prediction.
    fn ends(&self) -> Vec<Node<'a>> {
        // A fixed filter on the labels or the input serves the loss, and predicts nothing.
        let may_predict = self
            .layers
            .all
            .iter()
            .filter(|layer| layer.used.is_trained || self.flow.kind(layer.used.weight) == Kind::Variable);
        let last_layers = may_predict.map(|layer| layer.used.node).filter(|&node| self.layers.is_layer(node));
        let positions = last_layers.filter_map(|layer| self.position(layer));
        positions.map(|position| self.node(self.outlooks[position as usize].end.unwrap_or(position))).collect()
    }

    fn position(&self, node: Node<'_>) -> Option<u32> {
        self.positions.get(node.id()).map(|position| position as u32)
    }

    fn node(&self, position: u32) -> Node<'a> {
        self.layers.tail[position as usize]
    }

    fn users(&self, node: Node<'a>) -> impl Iterator<Item = Node<'a>> + Clone {
        let in_this_step = self.flow.value_users(node).filter(move |&user| match self.flow.kind(user) {
            Kind::Summary | Kind::Write => false,
            _ => self.flow.kind(node) != Kind::NextIteration,
        });
        let exit = (self.flow.kind(node) == Kind::NextIteration).then(|| self.exits.get(&node.id()).copied());
        in_this_step.chain(exit.flatten())
    }

    fn goal_through(&self, user: Node<'a>) -> Goal {
        match (self.flow.role(user), self.position(user)) {
            (Some(Role::Loss), _) if self.compares(user) => Goal::ComparisonInLoss,
            (Some(Role::Loss | Role::Optimizer), _) => Goal::Loss,
            (Some(Role::Metric), _) => Goal::Metric,
            (_, Some(position)) => self.outlooks[position as usize].goal,
            _ => Goal::Nothing,
        }
    }

    /// Whether a node of the loss asks how right a prediction is, and not just how large or how smooth.
    fn compares(&self, loss: Node<'a>) -> bool {
        let flow = self.flow;
        loss.is_any(&[Trait::ScoresLogits, Trait::Logarithm])
            || flow.value_inputs(loss).take(3).any(|operand| flow.is_raw(operand))
            || flow.kind(loss) == Kind::Sub && self.layers.joins_layers(flow, loss)
    }

    fn outlook(&self, node: Node<'a>) -> Option<Outlook> {
        let goal = self.users(node).map(|user| self.goal_through(user)).min()?;
        let followed = self.users(node).filter(|&user| self.goal_through(user) == goal);
        let meeting = followed.clone().map(|user| self.position(user)).reduce(|a, b| self.meeting(a?, b?));
        let Some(next) = meeting.flatten() else {
            let ends_in_sum =
                followed.clone().all(|user| self.flow.kind(user) == Kind::Reduce && self.flow.is_score(user));
            return Some(Outlook { goal, post_dominator: None, ends_in_sum, end: None, completed_end: None });
        };
        let (ahead, next_node) = (self.outlooks[next as usize], self.node(next));
        let forks = followed.clone().any(|user| user.id() != next_node.id());
        let sums_up = forks || self.flow.kind(next_node) == Kind::Reduce || self.flow.is_magnitude(next_node);
        let step = if ahead.ends_in_sum && sums_up { Step::Stops } else { self.step(node, next_node) };
        let completed_end = match step {
            Step::Stops => None,
            Step::Completes => ahead.end.or(Some(next)),
            Step::Adjusts | Step::Passes | Step::Prepares => ahead.completed_end,
        };
        let is_shared = followed.count() < self.users(node).count();
        let end = match step {
            Step::Adjusts if !is_shared => ahead.end.or(Some(next)),
            Step::Passes if !is_shared => ahead.end,
            _ => completed_end,
        };
        Some(Outlook { goal, post_dominator: Some(next), ends_in_sum: ahead.ends_in_sum, end, completed_end })
    }

    /// The first node that lies on every path from both of these.
    fn meeting(&self, a: u32, b: u32) -> Option<u32> {
        let (mut behind, mut ahead) = (a.min(b), a.max(b));
        for _ in 0..MAX_STEPS_APART {
            if behind == ahead {
                return Some(ahead);
            }
            let next = self.outlooks[behind as usize].post_dominator?;
            (behind, ahead) = (next.min(ahead), next.max(ahead));
        }
        None
    }

    /// What `next` does to `node`, whose post-dominator it is.
    fn step(&self, node: Node<'a>, next: Node<'a>) -> Step {
        let (flow, layers) = (self.flow, self.layers);
        match flow.kind(next) {
            _ if flow.has(next, IN_LOOP) => Step::Passes,
            _ if flow.has(next, APPLIES_VARIABLE) || layers.is_layer(next) => Step::Completes,
            Kind::Probability => Step::Completes,
            Kind::Reshape | Kind::Identity if layers.is_in_scope_of_loss(next) => Step::Prepares,
            _ if layers.is_in_scope_of_loss(next) => Step::Stops,
            Kind::Decision | Kind::Compare | Kind::Gather | Kind::Log => Step::Stops,
            _ if hints::is_named_as_result(next) && !hints::is_named_as_logits(next) => Step::Completes,
            Kind::Activation | Kind::Resample | Kind::Merge | Kind::Exit | Kind::BatchNorm | Kind::Segments => {
                Step::Completes
            }
            _ if next.is(Trait::ReadsSteps) => Step::Completes,
            Kind::Slice | Kind::Split => Step::Prepares,
            Kind::Reshape if self.flattens(next) => Step::Prepares,
            Kind::Join => self.join_step(next),
            _ if flow.is_magnitude(next) || next.is(Trait::Negates) => Step::Passes,
            Kind::Add | Kind::Sub | Kind::Mul | Kind::Div | Kind::Clip | Kind::Select | Kind::Product => {
                self.arithmetic_step(node, next)
            }
            Kind::Cast | Kind::Switch => Step::Passes,
            Kind::Other if next.is(Trait::Forwards) => Step::Passes,
            _ => Step::Adjusts,
        }
    }

    /// Joining several layers' results completes them. Joining one with anything else pads it, or shows it to a critic.
    fn join_step(&self, join: Node<'a>) -> Step {
        let mut parts = self.flow.value_inputs(join).filter(|&part| self.flow.kind(part) != Kind::Constant);
        match self.layers.joins_layers(self.flow, join) {
            true => Step::Completes,
            false if join.edges().len() > MAX_STEPS_APART || parts.all(|part| self.flow.has(part, AFTER_LAYER)) => {
                Step::Passes
            }
            false => Step::Stops,
        }
    }

    fn arithmetic_step(&self, node: Node<'a>, next: Node<'a>) -> Step {
        let flow = self.flow;
        let operands = flow.value_inputs(next).take(3);
        let is_data = |operand: &Node<'a>| flow.has(*operand, FED | LEARNED) && !labels::is_setting(flow, *operand);
        let is_epsilon = |operand: Node<'a>| scalar(operand).is_some_and(|value| value != 0.0 && value.abs() < EPSILON);
        if operands.clone().filter(is_data).count() > 1 {
            return if node.is(Trait::Logarithm) { Step::Stops } else { Step::Completes };
        }
        match flow.kind(next) {
            Kind::Sub if !operands.clone().next().is_some_and(|first| is_data(&first)) => Step::Stops,
            Kind::Sub => Step::Passes,
            _ if operands.clone().any(|operand| labels::is_setting(flow, operand)) => Step::Prepares,
            Kind::Add | Kind::Clip if operands.clone().any(is_epsilon) => Step::Prepares,
            Kind::Clip
                if flow.value_users(next).take(2).any(|user| matches!(flow.kind(user), Kind::Clip | Kind::Log)) =>
            {
                Step::Passes
            }
            _ => Step::Adjusts,
        }
    }

    /// Whether a reshape gives a vector or a matrix, or is made by an op that wants one.
    fn flattens(&self, reshape: Node<'a>) -> bool {
        let flow = self.flow;
        let Some(shape) = reshape.input(1).map(|shape| shape.node).filter(|_| reshape.is(Trait::Reshapes)) else {
            return false;
        };
        if flow.value_users(reshape).take(2).any(|user| flow.kind(user) == Kind::Split) {
            return true;
        }
        match flow.kind(shape) {
            Kind::Constant => small_constant(shape).is_some_and(|dims| dims.len() <= 2),
            Kind::Join if shape.is(Trait::Stacks) => shape.edges().len() <= 2,
            _ => flow
                .value_users(reshape)
                .take(2)
                .any(|user| matches!(flow.kind(user), Kind::Loss | Kind::Gather | Kind::Product)),
        }
    }
}
