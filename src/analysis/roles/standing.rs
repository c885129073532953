//! Which of a graph's networks, and which of their heads, are the model.
//!
//! Each layer that has candidates starts as [`Standing::Leading`], and the principles in [`PRINCIPLES`] set layers
//! back, one after the other. Each sees only the layers that still lead.

use std::cmp::Reverse;

use hashbrown::{HashMap, HashSet};

use super::candidates::{Candidate, Evidence, Form, is_of_model};
use super::comparisons::Comparison;
use super::flow::{
    AFTER_LAYER, BEFORE_LOSS, BEFORE_SCORE, BEFORE_SINK, FED, Flow, HIDDEN, IN_LOOP, PIPED, RANDOM, SINK,
};
use super::hints;
use super::kind::{Kind, is_block};
use super::layer_ops::{LayerOp, LayerOps};
use super::machinery::written_variable;
use super::weights::WeightUse;
use crate::model::{Node, NodeId};

const PRINCIPLES: &[fn(&mut Contest<'_, '_>)] = &[
    the_model_is_trained,
    a_result_ends_the_model,
    inference_has_no_labels,
    the_deepest_head_answers_for_its_labels,
    a_target_network_follows_another,
    a_pass_for_inference_speaks_for_its_layers,
    one_copy_of_a_network_is_enough,
];

/// How a layer stands among the others, the best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Leading,
    /// It goes on into post-processing or further layers.
    Intermediate,
    /// It only helps to train the layers under it.
    Auxiliary,
    NeedsLabels,
    Critic,
    Untrained,
    /// The same weights, or copies of them, are applied elsewhere in a way that suits inference better.
    Duplicate,
}

/// A reason to check the answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// No layer led, so the best of the others was taken.
    NoClearResult,
    /// The graph changes its weights, but no gradient shows where the loss begins.
    TrainedByHand,
    /// A deeper head was preferred to one that learns the same labels.
    HeadsShareLabels,
    /// Only a name told a target network from the model.
    TargetToldByName,
    /// The last layer is also applied after other layers than those of the chosen copy.
    CopiesDiffer,
}

/// The candidates that continue one layer, best first.
pub struct Group<'a> {
    /// `None` for the candidates that follow no layer.
    pub layer: Option<LayerOp<'a>>,
    pub members: Vec<Candidate<'a>>,
    pub standing: Standing,
}

struct Contest<'a, 'b> {
    flow: &'b Flow<'a>,
    layers: &'b LayerOps<'a>,
    comparisons: &'b [Comparison<'a>],
    groups: &'b mut [Group<'a>],
    doubts: Vec<Doubt>,
}

/// Leaves at least one group leading, if there is any.
pub fn decide<'a>(
    flow: &Flow<'a>,
    layers: &LayerOps<'a>,
    comparisons: &[Comparison<'a>],
    groups: &mut [Group<'a>],
) -> Vec<Doubt> {
    let mut contest = Contest { flow, layers, comparisons, groups, doubts: Vec::new() };
    PRINCIPLES.iter().for_each(|principle| principle(&mut contest));
    contest.promote_if_none_leads();
    contest.doubts.extend(is_trained_by_hand(flow, layers).then_some(Doubt::TrainedByHand));
    contest.doubts
}

/// Nobody wants the result of weights that training never touches: a pretrained network's old head, a target network,
/// a layer that was built and forgotten.
fn the_model_is_trained(contest: &mut Contest<'_, '_>) {
    let (flow, layers) = (contest.flow, contest.layers);
    let is_unscored = |layer: &LayerOp<'_>| !flow.has(layer.used.node, BEFORE_SCORE | HIDDEN);
    contest.set_back(Standing::Untrained, |_, layer| {
        let follows_trained = layer.previous.is_some_and(|index| layers.all[index].used.is_trained);
        !layer.used.is_trained && layer.is_last && (is_unscored(layer) || !follows_trained)
    });
    // Such a step has been run only to learn the shapes of a loop's variables.
    contest.set_back(Standing::Duplicate, |group, layer| {
        layer.used.is_loop_step_outside && is_unscored(layer) && !group.is_chosen(flow)
    });
}

/// What goes on into another layer, or is joined with another layer's result, is a step on the way, unless the author
/// chose it. So is what nothing learned has touched.
fn a_result_ends_the_model(contest: &mut Contest<'_, '_>) {
    let (flow, layers) = (contest.flow, contest.layers);
    let mut joined = HashSet::new();
    let closes_loop = |node: Node<'_>| flow.kind(node) == Kind::Merge && flow.has(node, IN_LOOP);
    for &node in layers.tail.iter().filter(|&&node| is_of_model(flow, node) && !closes_loop(node)) {
        let others = flow.value_inputs(node).filter(|&input| layers.origin_index(input) != layers.origin_index(node));
        joined.extend(others.filter_map(|input| layers.origin(input)).map(|layer| layer.used.node.id()));
    }
    for group in contest.groups.iter_mut().filter(|group| group.standing == Standing::Leading) {
        let goes_on = match group.layer {
            Some(layer) => !layer.is_last || joined.contains(&layer.used.node.id()) && !group.has_sink(flow),
            None => !layers.all.is_empty() && !group.members.iter().any(|member| flow.has(member.node, AFTER_LAYER)),
        };
        let is_loop_state = group.members[0].preference.form == Form::LoopState && group.layer.is_none();
        if (goes_on || is_loop_state) && !group.is_chosen(flow) {
            group.standing = Standing::Intermediate;
        }
    }
}

/// A head that has to be given the labels, as a capsule network's decoder has, yields to any that a metric measures.
fn inference_has_no_labels(contest: &mut Contest<'_, '_>) {
    let (flow, comparisons) = (contest.flow, contest.comparisons);
    let labels = comparisons.iter().filter(|comparison| comparison.takes_classes(flow));
    let labels = labels.map(|comparison| comparison.source(flow).node).filter(|&node| flow.kind(node) == Kind::Feed);
    let needs_labels = flow.downstream(&labels.collect::<Vec<_>>());
    let is_free = |group: &Group<'_>| !needs_labels[group.members[0].node.id()];
    if !contest.leading().any(|(group, _)| is_free(group)) {
        let is_measured =
            |group: &Group<'_>| group.members.iter().any(|member| member.evidence == Evidence::FeedsMetric);
        let measured = contest.groups.iter_mut().filter(|group| group.standing == Standing::Intermediate);
        measured
            .filter(|group| is_free(group) && is_measured(group))
            .for_each(|group| group.standing = Standing::Leading);
    }
    if contest.leading().any(|(group, _)| is_free(group)) {
        contest.set_back(Standing::NeedsLabels, |group, _| !is_free(group));
    }
}

/// Where several heads learn the same labels, the shallower ones are there to help the gradient along.
fn the_deepest_head_answers_for_its_labels(contest: &mut Contest<'_, '_>) {
    let (flow, layers) = (contest.flow, contest.layers);
    let leading: HashSet<_> = contest.leading().map(|(_, layer)| layer.identity).collect();
    let heads = contest.comparisons.iter().filter_map(|comparison| {
        let layer = layers.origin(comparison.prediction).filter(|layer| leading.contains(&layer.identity))?;
        Some((comparison.source(flow).key(), layer))
    });
    let mut deepest: HashMap<_, &LayerOp<'_>> = HashMap::new();
    for (labels, layer) in heads.clone() {
        let known = deepest.entry(labels).or_insert(layer);
        *known = std::cmp::max_by_key(*known, layer, |layer| layer.depth);
    }
    let mut auxiliary: HashSet<_> =
        heads.filter(|(labels, layer)| layer.depth < deepest[labels].depth).map(|(_, layer)| layer.identity).collect();
    deepest.values().for_each(|layer| _ = auxiliary.remove(&layer.identity));
    if contest.set_back(Standing::Auxiliary, |_, layer| auxiliary.contains(&layer.identity)) {
        contest.doubts.push(Doubt::HeadsShareLabels);
    }
    contest
        .set_back_unless_all(Standing::Auxiliary, |layer| flow.trains && hints::is_named_as_auxiliary(layer.used.node));
}

/// A target network that was built with an optimizer of its own, and is copied outside the graph, has only its name
/// to give it away. The others have been found untrained, or are copies.
fn a_target_network_follows_another(contest: &mut Contest<'_, '_>) {
    let flow = contest.flow;
    let is_target = |layer: &LayerOp<'_>| {
        !flow.is_frozen() && layer.used.original.is_none() && hints::is_named_as_target(layer.used.weight)
    };
    if contest.set_back_unless_all(Standing::Duplicate, is_target) {
        contest.doubts.push(Doubt::TargetToldByName);
    }
}

/// A pass for inference may join heads that the pass for training leaves apart, as a detector's does.
fn a_pass_for_inference_speaks_for_its_layers(contest: &mut Contest<'_, '_>) {
    let flow = contest.flow;
    let leading: HashSet<_> = contest.leading().map(|(_, layer)| layer.used.node.id()).collect();
    let only_infers =
        |node| flow.has(node, FED) && flow.has(node, BEFORE_SINK) && !flow.has(node, BEFORE_SCORE | HIDDEN);
    let is_joined = |used: &WeightUse<'_>| !leading.contains(&used.node.id()) && !used.is_loop_step_outside;
    let uses = contest.layers.all.iter().map(|layer| layer.used);
    let joined: HashSet<_> =
        uses.filter(|used| only_infers(used.node) && is_joined(used)).map(|used| used.weight.id()).collect();
    contest.set_back_unless_all(Standing::Duplicate, |layer| {
        flow.has(layer.used.node, BEFORE_LOSS) && joined.contains(&layer.identity)
    });
}

/// Towers, and the passes for training and for evaluation, end in layers with the same weights. [`Fitness`] chooses.
fn one_copy_of_a_network_is_enough(contest: &mut Contest<'_, '_>) {
    let flow = contest.flow;
    if !flow.trains {
        return an_inference_graph_keeps_its_fed_copies(contest);
    }
    // A decoding loop that is one node counts as one layer, whichever weights it shares with the training pass.
    if contest.leading().any(|(_, layer)| is_block(layer.used.node) && !flow.has(layer.used.node, BEFORE_SCORE)) {
        contest.set_back(Standing::Duplicate, |_, layer| layer.used.is_loop_step_outside);
    }
    let mut copies: HashMap<NodeId, Vec<_>> = HashMap::new();
    for (group, layer) in contest.leading() {
        copies.entry(layer.identity).or_default().push((Fitness::of(flow, group, &layer), layer));
    }
    let mut chosen = HashSet::new();
    for copies in copies.values() {
        let Some(&(_, best)) = copies.iter().min_by_key(|copy| copy.0) else { continue };
        chosen.insert(best.used.node.id());
        let differs = copies.iter().any(|(_, other)| other.root != best.root && flow.has(other.used.node, FED));
        if differs && !contest.doubts.contains(&Doubt::CopiesDiffer) {
            contest.doubts.push(Doubt::CopiesDiffer);
        }
    }
    contest.set_back(Standing::Duplicate, |_, layer| !chosen.contains(&layer.used.node.id()));
}

/// With no training to serve, each copy that can be fed was built to be fetched.
fn an_inference_graph_keeps_its_fed_copies(contest: &mut Contest<'_, '_>) {
    let flow = contest.flow;
    let is_fed = |layer: &LayerOp<'_>| flow.has(layer.used.node, FED);
    let fed: HashSet<_> =
        contest.leading().filter(|(_, layer)| is_fed(layer)).map(|(_, layer)| layer.identity).collect();
    contest.set_back(Standing::Duplicate, |_, layer| !is_fed(layer) && fed.contains(&layer.identity));
}

/// The principles that choose among the copies of a network. They apply in the order of the fields, and `false` wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Fitness {
    is_uncollected: bool,
    /// A worker's or a target's variables are assigned from the real ones.
    has_copied_weights: bool,
    /// It runs on zeros or on stored examples.
    is_unfed: bool,
    /// A placeholder is easier to feed than a queue.
    is_piped: bool,
    /// A copy that the loss does not need was built for another purpose.
    is_for_training: bool,
    is_all_consumed: bool,
    /// It has dropout or noise built in.
    is_random: bool,
    /// A network that refines its own result, or steps through a sequence, is done after the last round.
    depth: Reverse<u32>,
    /// Of equal towers, the first.
    place: NodeId,
}

impl Fitness {
    fn of(flow: &Flow<'_>, group: &Group<'_>, layer: &LayerOp<'_>) -> Self {
        let node = layer.used.node;
        let is_differentiated = group.members.iter().any(|member| flow.is_differentiated(member.node));
        Self {
            is_uncollected: group.members[0].preference.is_uncollected,
            has_copied_weights: layer.used.original.is_some(),
            is_unfed: !flow.has(node, FED),
            is_piped: flow.has(node, PIPED),
            is_for_training: flow.has(node, BEFORE_LOSS) || is_differentiated,
            is_all_consumed: !group.has_sink(flow) || is_differentiated && !flow.has(node, BEFORE_LOSS),
            is_random: flow.has(node, RANDOM),
            depth: Reverse(layer.depth),
            place: node.id(),
        }
    }
}

fn is_trained_by_hand<'a>(flow: &Flow<'a>, layers: &LayerOps<'a>) -> bool {
    let from_data = |write: &Node<'a>| write.input(1).is_some_and(|value| flow.has(value.node, AFTER_LAYER));
    let written: HashSet<_> = flow
        .all(Kind::Write)
        .filter(from_data)
        .filter_map(|write| written_variable(flow, write))
        .map(Node::id)
        .collect();
    !flow.trains
        && layers
            .all
            .iter()
            .any(|layer| flow.kind(layer.used.node) == Kind::Product && written.contains(&layer.identity))
}

impl<'a> Group<'a> {
    fn has_sink(&self, flow: &Flow<'_>) -> bool {
        self.members.iter().any(|member| flow.has(member.node, SINK) && member.preference.form != Form::LoopState)
    }

    /// Whether somebody has singled out one of its tensors: by a collection, by freezing the graph, or by naming it and
    /// doing nothing more with it. Classes from a hidden layer are a leftover, whatever their name.
    fn is_chosen(&self, flow: &Flow<'_>) -> bool {
        self.members.iter().any(|Candidate { node, evidence, preference }| match evidence {
            Evidence::Collected => !flow.has(*node, HIDDEN),
            Evidence::Unconsumed => {
                flow.is_frozen() || !preference.is_unnamed && preference.form != Form::UnusedClasses
            }
            _ => false,
        })
    }
}

impl<'a> Contest<'a, '_> {
    fn leading(&self) -> impl Iterator<Item = (&Group<'a>, LayerOp<'a>)> {
        let leading = self.groups.iter().filter(|group| group.standing == Standing::Leading);
        leading.filter_map(|group| Some((group, group.layer?)))
    }

    /// Gives `standing` to the leading layers that pass `test`, and says whether there were any.
    fn set_back(&mut self, standing: Standing, test: impl Fn(&Group<'a>, &LayerOp<'a>) -> bool) -> bool {
        let mut found = false;
        for group in self.groups.iter_mut().filter(|group| group.standing == Standing::Leading) {
            if group.layer.is_some_and(|layer| test(group, &layer)) {
                (group.standing, found) = (standing, true);
            }
        }
        found
    }

    fn set_back_unless_all(&mut self, standing: Standing, test: impl Fn(&LayerOp<'a>) -> bool) -> bool {
        !self.leading().all(|(_, layer)| test(&layer)) && self.set_back(standing, |_, layer| test(layer))
    }

    fn promote_if_none_leads(&mut self) {
        let rank = |group: &Group<'_>| {
            (group.standing, !group.layer.is_some_and(|layer| layer.is_last), !group.has_sink(self.flow))
        };
        let best = self.groups.iter().map(rank).min().filter(|best| best.0 != Standing::Leading);
        if best.is_some() {
            self.groups
                .iter_mut()
                .filter(|group| Some(rank(group)) == best)
                .for_each(|group| group.standing = Standing::Leading);
            self.doubts.push(Doubt::NoClearResult);
        }
    }
}
