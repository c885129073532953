//! The tensors that may be a graph's results, best first.
//!
//! `candidates` finds them and orders those of one layer, and `standing` decides which layers are the model. This
//! file merges the two orders into one list, whose sections are those of [`Tier`].

use std::cmp::Reverse;

use hashbrown::HashSet;

use super::candidates::{self, Candidate, Evidence, Form, compares_towers};
use super::comparisons::Comparison;
use super::flow::{AFTER_LAYER, APPLIES_VARIABLE, CRITIC, FED, FINISHED, Flow, IN_LOOP, SINK, UNFINISHED};
use super::hints;
use super::kind::Kind;
use super::layer_ops::LayerOps;
use super::sinks::is_sink;
use super::standing::{self, Doubt, Group, Standing};
use crate::model::{Model, Node, Output, OutputRef};
use crate::ops::Trait;
use crate::sorting::Arrange;

/// A sink with more outputs than this, such as an unused `Unpack`, is listed by its first ones.
const MAX_PORTS: usize = 64;
/// More side results than these would hide the other forms of the main ones, so the rest come later.
const MAX_NOTABLE: usize = 4;
/// A critic's last layer is followed by a bias and perhaps an activation.
const MAX_STEPS_TO_VERDICT: usize = 3;

#[derive(Clone, Copy, Debug)]
pub struct Head {
    pub tensor: OutputRef,
    pub evidence: Evidence,
    pub standing: Standing,
    /// It is one of the results to fetch, and not an alternative to one.
    pub is_main: bool,
}

#[derive(Default)]
pub struct Ranking {
    pub heads: Vec<Head>,
    pub doubts: Vec<Doubt>,
}

/// The sections of the list, in their order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Tier {
    /// The best tensor of each leading layer, and any other result that it has.
    Main,
    /// Further results that people fetch: an earlier stage's, attention weights, each tower's embedding.
    Notable,
    /// The main results in other forms.
    OtherForm,
    Rest,
}

struct Entry<'a> {
    tier: Tier,
    group: usize,
    /// Its position in its group.
    place: usize,
    candidate: Candidate<'a>,
}

pub fn rank<'a>(model: &Model, flow: &Flow<'a>, layers: &LayerOps<'a>, comparisons: &[Comparison<'a>]) -> Ranking {
    let mut groups = group_by_layer(layers, candidates::find(model, flow, layers));
    let mut doubts = standing::decide(flow, layers, comparisons, &mut groups);
    doubts.extend((flow.trains && groups.is_empty()).then_some(Doubt::NoClearResult));
    groups.arrange_by_key(|group| (group.standing, prominence(flow, group)));
    let mut heads = Vec::new();
    for Entry { tier, group, candidate, .. } in merge(flow, layers, &groups) {
        heads.extend(heads_of(flow, candidate.node, candidate.evidence, groups[group].standing, tier == Tier::Main));
    }
    add_other_sinks(flow, &mut heads);
    for verdict in verdicts(flow, layers) {
        heads.extend(heads_of(flow, verdict, Evidence::FeedsLoss, Standing::Critic, false));
    }
    let mut seen = HashSet::new();
    heads.retain(|head| seen.insert(head.tensor));
    Ranking { heads, doubts }
}

fn group_by_layer<'a>(layers: &LayerOps<'a>, mut candidates: Vec<Candidate<'a>>) -> Vec<Group<'a>> {
    let layer = |candidate: &Candidate<'_>| layers.origin_index(candidate.node);
    candidates.arrange_by_key(|candidate| (layer(candidate), candidate.preference));
    let group = |members: &[Candidate<'a>]| Group {
        layer: layers.origin(members[0].node).copied(),
        members: members.to_vec(),
        standing: Standing::Leading,
    };
    candidates.chunk_by(|a, b| layer(a) == layer(b)).map(group).collect()
}

/// Among layers that stand equally, what the author singled out comes first. Then come what a metric measures, a
/// policy before a value, and a deep head before a shallow one. Without training, the file's order is that of whoever
/// exported it.
fn prominence(flow: &Flow<'_>, group: &Group<'_>) -> impl Ord + use<> {
    let best = group.members[0];
    let is_plain = best.preference.is_uncollected && best.preference.is_unnamed;
    let is_measured = group.members.iter().any(|member| member.evidence == Evidence::FeedsMetric);
    let (is_last, depth) = group.layer.map_or((false, 0), |layer| (layer.is_last, layer.depth));
    match flow.trains {
        true => (is_plain, !is_measured, best.preference.form >= Form::Prediction, Reverse(depth), best.node.id()),
        false => (group.layer.is_none(), !is_last, is_plain, Reverse(0), best.node.id()),
    }
}

/// Within a tier, every group's best comes before any group's second best.
fn merge<'a>(flow: &Flow<'a>, layers: &LayerOps<'a>, groups: &[Group<'a>]) -> Vec<Entry<'a>> {
    let mut entries = Vec::new();
    for (index, group) in groups.iter().enumerate() {
        for (place, &candidate) in group.members.iter().enumerate() {
            let tier = tier(flow, layers, group, place);
            entries.extend(tier.map(|tier| Entry { tier, group: index, place, candidate }));
        }
    }
    let mut notable: Vec<_> = entries.iter_mut().filter(|entry| entry.tier == Tier::Notable).collect();
    notable.arrange_by_key(|entry| notability(entry.candidate));
    notable.into_iter().skip(MAX_NOTABLE).for_each(|entry| entry.tier = Tier::Rest);
    entries.arrange_by_key(|entry| {
        let round = if flow.trains && entry.tier != Tier::Rest { entry.place } else { 0 };
        (entry.tier, (entry.tier == Tier::Notable).then(|| notability(entry.candidate)), round, entry.group)
    });
    entries
}

fn notability(candidate: Candidate<'_>) -> u8 {
    match candidate.evidence {
        Evidence::Collected => 0,
        Evidence::FeedsLoss | Evidence::FeedsMetric | Evidence::Embedding => 1,
        Evidence::Attention => 2,
        _ => 3,
    }
}

/// `None` for another form of what is itself only an alternative.
fn tier<'a>(flow: &Flow<'a>, layers: &LayerOps<'a>, group: &Group<'a>, place: usize) -> Option<Tier> {
    let Candidate { node, evidence, preference } = group.members[place];
    let is_tower = || flow.value_users(node).take(MAX_PORTS).any(|user| compares_towers(flow, layers, user));
    let is_side_result = match evidence {
        Evidence::Named => !hints::is_named_as_output(node),
        Evidence::Collected | Evidence::Attention | Evidence::Embedding => true,
        Evidence::FeedsLoss | Evidence::FeedsMetric => true,
        Evidence::Unconsumed => !preference.is_unnamed,
        _ => false,
    };
    Some(match group.standing {
        Standing::Leading
            if place == 0 || is_further_result(flow, group, place) && (flow.has(node, SINK) || !is_tower()) =>
        {
            Tier::Main
        }
        Standing::Leading if evidence == Evidence::Embedding => Tier::Notable,
        Standing::Leading if preference.form != Form::LoopState => Tier::OtherForm,
        Standing::Intermediate if is_side_result => Tier::Notable,
        Standing::Duplicate if place == 0 && is_tower() => Tier::Notable,
        _ if place > 0 && matches!(evidence, Evidence::Probabilities | Evidence::Logits | Evidence::Classes) => {
            return None;
        }
        _ => Tier::Rest,
    })
}

/// One layer may give several results: boxes and their scores, or a prediction for each of two sources.
fn is_further_result<'a>(flow: &Flow<'a>, group: &Group<'a>, place: usize) -> bool {
    let is_scored_end = |member: &Candidate<'a>| {
        member.evidence == Evidence::FeedsLoss && flow.has(member.node, FINISHED) && !flow.has(member.node, UNFINISHED)
    };
    let member = &group.members[place];
    member.evidence == Evidence::Collected
        || flow.has(member.node, SINK) && member.preference.form != Form::LoopState
        || is_scored_end(member) && is_scored_end(&group.members[0])
}

/// What each critic says, for one of its copies.
fn verdicts<'a>(flow: &Flow<'a>, layers: &LayerOps<'a>) -> Vec<Node<'a>> {
    let critics =
        layers.all.iter().enumerate().filter(|(_, layer)| flow.has(layer.used.node, CRITIC) && layer.used.is_trained);
    let followed: HashSet<_> = critics.clone().filter_map(|(_, layer)| layer.previous).collect();
    let mut seen = HashSet::new();
    let last = critics.filter(|(index, layer)| !followed.contains(index) && seen.insert(layer.identity));
    let finish = |node: &Node<'a>| {
        let finishes = |user: &Node<'a>| {
            flow.has(*user, APPLIES_VARIABLE) || matches!(flow.kind(*user), Kind::Probability | Kind::Activation)
        };
        flow.value_users(*node).find(finishes)
    };
    let ends = last.filter_map(|(_, layer)| {
        std::iter::successors(Some(layer.used.node), finish).take(MAX_STEPS_TO_VERDICT).last()
    });
    ends.filter(|&end| !flow.has(end, IN_LOOP)).collect()
}

/// Results that depend on no input, and the scores that a frozen graph was made to give.
fn add_other_sinks(flow: &Flow<'_>, heads: &mut Vec<Head>) {
    let is_alone = heads.is_empty();
    if !is_alone && !flow.is_frozen() {
        return;
    }
    for node in flow.graph.listed_nodes().filter(|&node| node.uses().len() == 0 && !flow.has(node, IN_LOOP)) {
        let (evidence, is_main) = match flow.role(node) {
            _ if flow.is_score(node) && flow.kind(node) != Kind::Write => (Evidence::Score, is_alone),
            None if flow.has(node, FED | AFTER_LAYER) || !is_sink(flow, node) => continue,
            None if is_alone || flow.kind(node) == Kind::Identity => (Evidence::Unconsumed, true),
            _ => continue,
        };
        heads.extend(heads_of(flow, node, evidence, Standing::Leading, is_main));
    }
    heads.arrange_by_key(|head| !head.is_main);
}

fn heads_of<'a>(
    flow: &Flow<'a>,
    node: Node<'a>,
    evidence: Evidence,
    standing: Standing,
    is_main: bool,
) -> impl Iterator<Item = Head> {
    tensors(flow, node).into_iter().map(move |tensor| Head { tensor: tensor.key(), evidence, standing, is_main })
}

/// The outputs of a node that hold its result.
fn tensors<'a>(flow: &Flow<'a>, node: Node<'a>) -> Vec<Output<'a>> {
    if node.is(Trait::Sends) {
        return node.input(0).into_iter().collect();
    }
    match (flow.value_uses(node).find_map(|used| used.port), flow.kind(node)) {
        (Some(port), _) => vec![node.output(port)],
        (None, Kind::Merge | Kind::BatchNorm | Kind::Loss | Kind::Product) => vec![node.output(0)],
        (None, _) => node.outputs().take(MAX_PORTS).collect(),
    }
}
