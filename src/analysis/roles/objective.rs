//! Losses and metrics, here called scores.
//!
//! A score starts in one of these ways, and takes whatever depends on its start:
//!
//! 1. with an op that is only ever a score, such as a cross-entropy, or with a sum over the batch;
//! 2. with a label;
//! 3. with a network that only judges: a critic, a target network, or the VGG of a perceptual loss;
//! 4. with the arithmetic of a loss, such as a logarithm or a squared difference, unless a result needs it.
//!
//! In `-mean(y * log(softmax(x·W)))`, the mean starts one by the first rule, the product by the second and the
//! logarithm by the last, which leaves the softmax as the end of the model. A score that training minimises is a loss,
//! and any other is a metric.

use hashbrown::HashSet;

use super::comparisons::{Comparison, is_measured, is_squared_difference};
use super::flow::{
    AFTER_LAYER, BEFORE_NORMALISATION, BEFORE_SCORE, BEFORE_SINK, BEFORE_SOFTMAX, CRITIC, FEATURE, FED, Flow, HIDDEN,
    small_constant,
};
use super::kind::Kind;
use super::layer_ops::LayerOps;
use super::role::Role;
use super::{hints, labels, sinks};
use crate::model::{Node, Output};
use crate::ops::Trait;

/// Gives the roles `Loss` and `Metric`, and marks the sinks that remain.
pub fn claim<'a>(flow: &mut Flow<'a>, layers: &LayerOps<'a>, comparisons: &[Comparison<'a>]) {
    mark_before_normalisations(flow);
    mark_before_softmaxes(flow);
    let labels = labels::first_users(flow, comparisons);
    let mut starts = scoring_ops(flow, &labels);
    mark_before_scores(flow, &starts);

    // What no score depends on is no label, but serves post-processing, as the size of the image does.
    starts.extend(labels.into_iter().filter(|users| users.iter().any(|&user| flow.has(user, BEFORE_SCORE))).flatten());
    starts.extend(judging_layers(flow, layers));
    claim_downstream(flow, starts);
    sinks::mark(flow, layers);
    claim_downstream(flow, loss_arithmetic(flow, layers, comparisons));
    tell_metrics_apart(flow);
}

fn claim_downstream<'a>(flow: &mut Flow<'a>, starts: Vec<Node<'a>>) {
    flow.claim(starts, Role::Loss, |flow, node, used| {
        flow.is_value_use(node, used) && !flow.has(used.consumer, FEATURE)
    });
}

/// A normalisation takes means and squares as a loss does.
fn mark_before_normalisations(flow: &mut Flow<'_>) {
    let scales = flow.unassigned(&[Kind::InverseRoot], |node| flow.has(node, AFTER_LAYER));
    flow.mark_upstream(scales, BEFORE_NORMALISATION, |flow, node| flow.is_unassigned(node) && !flow.has(node, HIDDEN));
}

/// Whatever goes into a softmax is still a matter of scores for classes, be it a distance or a mask.
fn mark_before_softmaxes<'a>(flow: &mut Flow<'a>) {
    let is_softmax = |node: Node<'a>| node.is(Trait::NormalisesScores) || divides_by_own_sum(flow, node);
    let softmaxes = flow.unassigned(&[Kind::Probability, Kind::Div], |node| flow.is_in_tail(node) && is_softmax(node));
    let loss_operands: HashSet<_> = flow.all(Kind::Loss).flat_map(Node::sources).map(Node::id).collect();
    flow.mark_upstream(softmaxes, BEFORE_SOFTMAX, |flow, node| {
        let is_label = !flow.has(node, AFTER_LAYER) && loss_operands.contains(&node.id());
        let picks_by_label = matches!(flow.kind(node), Kind::OneHot | Kind::Gather);
        flow.is_unassigned(node) && !flow.has(node, HIDDEN) && !is_label && !picks_by_label
    });
}

fn divides_by_own_sum<'a>(flow: &Flow<'a>, node: Node<'a>) -> bool {
    let (Some(top), Some(bottom)) = (node.input(0), node.input(1)) else { return false };
    let sum = flow.computed_by(bottom.node);
    sum.is(Trait::Sums) && sum.input(0).map(Output::key) == Some(top.key())
}

fn is_after_model(flow: &Flow<'_>, node: Node<'_>) -> bool {
    flow.has(node, AFTER_LAYER) && !flow.has(node, FEATURE | BEFORE_NORMALISATION | BEFORE_SOFTMAX)
}

/// The first rule.
fn scoring_ops<'a>(flow: &Flow<'a>, labels: &[Vec<Node<'a>>]) -> Vec<Node<'a>> {
    let mut sums =
        flow.unassigned_by_reading(&[Kind::Reduce], &|node| is_after_model(flow, node) && sums_over_batch(flow, node));
    if !flow.trains && !sums.is_empty() {
        // An inference graph may average its result too. That is a score only if it needs labels.
        let labelled = flow.downstream(&labels.concat());
        sums.retain(|sum| labelled[sum.id()] && (sum.is(Trait::Averages) || !flow.is_frozen()));
    }
    [flow.unassigned(&[Kind::Loss, Kind::Metric], |node| !flow.has(node, HIDDEN)), sums].concat()
}

fn sums_over_batch<'a>(flow: &Flow<'a>, reduction: Node<'a>) -> bool {
    let (Some(operand), Some(axes)) = (reduction.input(0), reduction.input(1)) else { return false };
    let takes_batch = match small_constant(axes.node) {
        // The first axis of a stack counts the members of an ensemble.
        Some(axes) if axes == [0.0] => !operand.node.is(Trait::Stacks),
        Some(axes) => axes.is_empty() || axes.contains(&0.0),
        None => {
            axes.node.is(Trait::Range)
                && axes.node.input(0).and_then(|start| small_constant(start.node)) == Some(vec![0.0])
        }
    };
    let centres =
        |user: Node<'_>| flow.kind(user) == Kind::Sub && user.input(0).map(Output::key) == Some(operand.key());
    reduction.is(Trait::Sums) && takes_batch && !flow.value_users(reduction).any(centres)
}

fn mark_before_scores<'a>(flow: &mut Flow<'a>, scores: &[Node<'a>]) {
    let mut ends = scores.to_vec();
    if flow.trains || flow.contains(Kind::Sampler) || flow.graph.function().is_some() {
        let is_data = |node| flow.is_unassigned(node) && flow.has(node, FED | AFTER_LAYER);
        ends.extend(flow.select(|node| is_data(node) && gives_values_to_training(flow, node)));
    }
    flow.mark_upstream(ends, BEFORE_SCORE, |flow, node| flow.is_unassigned(node));
}

fn gives_values_to_training(flow: &Flow<'_>, node: Node<'_>) -> bool {
    node.uses().any(|used| {
        matches!(flow.role(used.consumer), Some(Role::Gradient | Role::Loss)) && flow.is_value_use(node, &used)
    })
}

/// The third rule. One fixed layer alone, or several with no activation between them, is more likely a filter or a
/// change of colour space than a network.
fn judging_layers<'a>(flow: &Flow<'a>, layers: &LayerOps<'a>) -> Vec<Node<'a>> {
    let uses = layers.all.iter().map(|layer| layer.used);
    let mut judges: Vec<_> = uses.clone().map(|used| used.node).filter(|&node| flow.has(node, CRITIC)).collect();
    let fixed =
        uses.filter(|used| !used.is_trained && !flow.has(used.node, HIDDEN) && flow.has(used.node, BEFORE_SCORE));
    let fixed_nodes: Vec<_> = fixed.clone().map(|used| used.node).collect();
    if !fixed_nodes.is_empty() {
        let before_fixed = flow.upstream(&fixed_nodes, |node| flow.is_in_tail(node));
        let activations =
            flow.unassigned(&[Kind::Activation, Kind::Probability, Kind::Clip], |node| before_fixed[node.id()]);
        let in_network = flow.upstream(&activations, |node| flow.is_in_tail(node));
        judges.extend(fixed.filter(|used| used.original.is_some() || in_network[used.node.id()]).map(|used| used.node));
    }
    judges
}

/// The last rule.
fn loss_arithmetic<'a>(flow: &Flow<'a>, layers: &LayerOps<'a>, comparisons: &[Comparison<'a>]) -> Vec<Node<'a>> {
    let is_spare = |node: Node<'_>| is_after_model(flow, node) && !flow.has(node, BEFORE_SINK);
    let kinds = [Kind::Log, Kind::Magnitude, Kind::Sub, Kind::Add];
    let mut terms = flow.unassigned(&kinds, |node| is_spare(node) && is_loss_term(flow, layers, node));
    for comparison in comparisons.iter().filter(|comparison| is_spare(comparison.node)) {
        terms.extend((flow.kind(comparison.node) != Kind::Compare).then_some(comparison.node));
        terms.extend(is_masked_on_both_sides(flow, comparison).then_some(comparison.prediction));
    }
    // A decoder's tokens are both its features and, as rows of zeros and ones, its labels.
    let is_label = |node| flow.is_raw(node) && flow.has(node, BEFORE_SCORE) && !flow.has(node, FEATURE | BEFORE_SINK);
    terms.extend(flow.unassigned(&[Kind::OneHot], is_label));
    if !terms.is_empty() {
        let unassigned = layers.tail.iter().copied().filter(|&node| flow.is_unassigned(node));
        let named: Vec<_> =
            unassigned.filter(|&node| hints::is_named_as_result(node) && !hints::in_loss_scope(node)).collect();
        let before_named = flow.upstream(&named, |node| flow.is_in_tail(node));
        terms.retain(|term| !before_named[term.id()]);
    }
    terms
}

fn is_loss_term<'a>(flow: &Flow<'a>, layers: &LayerOps<'a>, node: Node<'a>) -> bool {
    match flow.kind(node) {
        Kind::Sub => is_measured(flow, node) || layers.pairs_twins(node),
        Kind::Add => is_margin(flow, node),
        Kind::Magnitude => is_squared_difference(flow, node),
        _ => true,
    }
}

/// `margin - good + bad`, cut off at zero.
fn is_margin<'a>(flow: &Flow<'a>, sum: Node<'a>) -> bool {
    let takes_from_constant = |term: Node<'a>| {
        flow.kind(term) == Kind::Sub && term.input(0).is_some_and(|margin| flow.kind(margin.node) == Kind::Constant)
    };
    flow.value_inputs(sum).any(takes_from_constant)
        && flow.value_users(sum).any(|user| matches!(flow.kind(user), Kind::Clip | Kind::Activation))
}

/// `known * guess - known * truth`.
fn is_masked_on_both_sides<'a>(flow: &Flow<'a>, comparison: &Comparison<'a>) -> bool {
    let (prediction, target) = (comparison.prediction, comparison.target.node);
    let factors = |product: Node<'a>| product.inputs().flatten().take(2).map(Output::key);
    flow.kind(prediction) == Kind::Mul
        && flow.kind(target) == Kind::Mul
        && factors(prediction).any(|factor| factors(target).any(|other| other == factor))
}

/// So far every score has the role `Loss`. It keeps that if it leads to, or follows from, one that is minimised.
fn tell_metrics_apart<'a>(flow: &mut Flow<'a>) {
    let is_loss = |node: &Node<'_>| flow.role(*node) == Some(Role::Loss);
    let scores: Vec<_> = flow.graph.nodes().filter(is_loss).collect();
    if scores.is_empty() {
        return;
    }
    let minimised = scores.iter().filter(|&&node| is_minimised(flow, node)).map(|node| node.id());
    let after = flow.graph.reachable(minimised, |node| {
        flow.value_users(node).filter(|user| is_loss(user) && flow.kind(*user) != Kind::Write)
    });
    let ends = scores.iter().map(|node| node.id()).filter(|&id| after[id]);
    let losses = flow.graph.reachable(ends, |node| node.sources().filter(is_loss));
    for metric in scores.into_iter().filter(|node| !losses[node.id()]) {
        flow.roles[metric.id()] = Some(Role::Metric);
    }
}

/// With no gradients to go by, the arithmetic has to tell.
fn is_minimised(flow: &Flow<'_>, score: Node<'_>) -> bool {
    match flow.kind(score) {
        Kind::Loss | Kind::Sampler => true,
        _ if flow.trains => flow.has(score, AFTER_LAYER) && flow.is_differentiated(score),
        kind => matches!(kind, Kind::Log | Kind::Magnitude),
    }
}
