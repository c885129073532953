//! The tensors that may be a graph's results, best first.

use std::cmp::Reverse;

use hashbrown::{HashMap, HashSet};

use super::flow::{CRITIC, DEEP, FED, Flow, INNER, KEPT, LIVE, NOISY, PIPED, SCORED, SINK};
use super::kind::{Kind, is_block};
use super::layers::Layers;
use super::objective::{is_handover, is_sink};
use super::{Role, hints, predictions};
use crate::model::{Model, Node, NodeId, Output, OutputRef};

/// An activation belongs to a layer when at most this many nodes lead from one to the other.
const NEAR: u8 = 4;
/// How far back from a candidate to look for what it was made by.
const MAX_LINEAGE: usize = 12;
/// A sink with more outputs than this, such as an unused `Unpack`, is listed by its first ones.
const MAX_PORTS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evidence {
    Unconsumed,
    Collected,
    FeedsLoss,
    FeedsMetric,
    FeedsCritic,
    /// Only summaries or other side work take it further.
    EndsModel,
    Probabilities,
    Logits,
    /// A loss or metric that was kept when the graph was frozen.
    Score,
}

/// How the network that a tensor ends stands among the others in the graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Leading,
    /// It goes on into post-processing or further layers.
    Intermediate,
    Critic,
    Untrained,
    /// The same weights are applied elsewhere, in a way that suits inference better.
    Duplicate,
}

#[derive(Clone, Copy, Debug)]
pub struct Head {
    pub tensor: OutputRef,
    pub evidence: Evidence,
    pub standing: Standing,
    /// It is one of the results to fetch, and not an alternative to one.
    pub is_main: bool,
}

#[derive(Clone, Copy)]
struct Candidate<'a> {
    node: Node<'a>,
    evidence: Evidence,
    score: u8,
}

/// The candidates that continue one layer, best first.
struct Group<'a> {
    layer: Option<usize>,
    members: Vec<Candidate<'a>>,
    standing: Standing,
}

struct Search<'a, 'b> {
    flow: &'b Flow<'a>,
    layers: &'b Layers<'a>,
    collected: HashSet<NodeId>,
    trains: bool,
    /// There are no variables, so somebody has already chosen what to keep.
    is_frozen: bool,
}

pub fn find<'a>(model: &Model, flow: &Flow<'a>, layers: &Layers<'a>, trains: bool) -> Vec<Head> {
    let collected = hints::collected_nodes(model, flow.graph);
    let search = Search { flow, layers, collected, trains, is_frozen: !flow.contains(Kind::Variable) };
    let mut groups = search.groups();
    if trains {
        search.demote_duplicates(&mut groups);
    }
    let mut heads = search.ranked(groups);
    search.add_other_sinks(&mut heads);
    heads
}

impl<'a> Search<'a, '_> {
    fn groups(&self) -> Vec<Group<'a>> {
        let (flow, layers) = (self.flow, self.layers);
        let generated = layers.generated.iter().flat_map(|&node| {
            let end = predictions::finished(flow, layers, node);
            let score = if matches!(flow.kind(end), Kind::Reshape) { 68 } else { 72 };
            [(node, 70), (end, score)].map(|(node, score)| Candidate { node, evidence: Evidence::FeedsCritic, score })
        });
        let of_model = flow.graph.listed_nodes().filter(|&node| flow.has(node, LIVE | KEPT) && flow.is_open(node));
        let mut candidates: Vec<_> = of_model.filter_map(|node| self.candidate(node)).chain(generated).collect();
        for candidate in &mut candidates {
            candidate.score +=
                25 * u8::from(hints::is_named_as_result(candidate.node) && candidate.evidence != Evidence::Logits);
        }
        let layer = |candidate: &Candidate<'_>| layers.origin_index(candidate.node);
        let place =
            |node: Node<'_>| if flow.has(node, SINK) { node.id().index() } else { usize::MAX - node.id().index() };
        candidates.sort_by_key(|candidate| (layer(candidate), Reverse(candidate.score), place(candidate.node)));
        let group = |members: &[Candidate<'a>]| {
            let layer = layer(&members[0]);
            Group { layer, members: members.to_vec(), standing: self.standing(layer, members) }
        };
        candidates.chunk_by(|a, b| layer(a) == layer(b)).map(group).collect()
    }

    /// The scores order what continues one layer: post-processed results, probabilities, classes, raw values.
    fn candidate(&self, node: Node<'a>) -> Option<Candidate<'a>> {
        let (flow, layers) = (self.flow, self.layers);
        let kind = flow.kind(node);
        let is_near = layers.hops(node) <= NEAR;
        let is_probability = |node: Node<'_>| {
            flow.kind(node) == Kind::Probability
                && layers.hops(node) <= NEAR
                && flow.is_open(node)
                && !flow.has(node, INNER)
        };
        let (evidence, score) = if flow.has(node, DEEP) && self.collected.contains(&node.id()) {
            (Evidence::Collected, 110)
        } else if flow.has(node, SINK) {
            let score = match kind {
                _ if !self.trains => 80,
                Kind::Exit => 30,
                Kind::Identity => 80,
                _ if !is_near => 80,
                Kind::Probability | Kind::Activation => 75,
                Kind::Decision | Kind::Reshape => 65,
                _ => 50,
            };
            (Evidence::Unconsumed, score)
        } else if !flow.has(node, DEEP) || is_block(node) {
            return None;
        } else if let Some(evidence) = self.use_in_training(node) {
            let is_activated = self.lineage(node).take(usize::from(NEAR)).any(is_probability);
            let score = match kind {
                _ if self.lineage(node).any(|earlier| flow.kind(earlier) == Kind::Decision) => 55,
                Kind::Probability => 70,
                Kind::Reshape if is_activated => 68,
                _ if is_activated => 72,
                _ => 60,
            };
            (evidence, score)
        } else if is_probability(node) {
            (Evidence::Probabilities, 70)
        } else if !self.trains {
            return None;
        } else if flow.value_users(node).take(MAX_PORTS).any(|user| self.takes_part(user))
            && !flow.has(node, LIVE | INNER)
        {
            (Evidence::FeedsLoss, 60)
        } else if flow
            .value_users(node)
            .any(|user| is_probability(user) || flow.kind(user) == Kind::Decision && flow.is_open(user))
        {
            let joins_towers = kind == Kind::Arrange && layers.joins_layers(flow, node);
            let is_activated = self.lineage(node).skip(1).any(is_probability);
            (if is_activated { Evidence::Probabilities } else { Evidence::Logits }, if joins_towers { 62 } else { 40 })
        } else {
            return None;
        };
        let joins = |user: Node<'a>| {
            flow.kind(user) == Kind::Arrange
                && flow.is_open(user)
                && flow.has(user, LIVE | KEPT)
                && layers.joins_layers(flow, user)
        };
        let is_part = !flow.has(node, LIVE) && self.lineage(node).any(|earlier| self.takes_part(earlier))
            || flow.value_users(node).take(MAX_PORTS).any(joins);
        Some(Candidate {
            node,
            evidence,
            score: if is_part && evidence != Evidence::Collected { score - 20 } else { score },
        })
    }

    /// The node and those before it, back to the last use of a weight.
    fn lineage(&self, node: Node<'a>) -> impl Iterator<Item = Node<'a>> {
        let before = std::iter::successors(Some(node), |&node| self.layers.main_input(self.flow, node));
        before.take(usize::from(self.layers.hops(node)).min(MAX_LINEAGE))
    }

    /// Whether the node cuts out one of several parts, as a detector's loss does with a grid of boxes and classes.
    fn takes_part(&self, node: Node<'a>) -> bool {
        let is_shared = |whole: Output<'a>| self.flow.value_users(whole.node).nth(1).is_some();
        matches!(node.op(), "Split" | "SplitV" | "Unpack")
            || self.flow.kind(node) == Kind::Slice && node.input(0).is_some_and(is_shared)
    }

    /// What a node of the model hands its value to, if that is not the model.
    fn use_in_training(&self, node: Node<'a>) -> Option<Evidence> {
        let flow = self.flow;
        let is_model = |user: Node<'_>| flow.is_open(user) && flow.has(user, LIVE | KEPT | INNER);
        let is_score = |user: Node<'_>| match flow.role(user) {
            Some(role) => matches!(role, Role::Loss | Role::Metric),
            None => !is_model(user) && flow.has(user, SCORED),
        };
        let is_metric = |user: Node<'_>| flow.role(user) == Some(Role::Metric);
        let mut scores = flow.value_users(node).filter(|&user| is_score(user)).peekable();
        match scores.peek() {
            Some(_) => Some(if scores.all(is_metric) { Evidence::FeedsMetric } else { Evidence::FeedsLoss }),
            None if self.is_frozen || flow.has(node, LIVE | INNER) || flow.value_users(node).any(is_model) => None,
            None => Some(if flow.has(node, SCORED) { Evidence::FeedsMetric } else { Evidence::EndsModel }),
        }
    }

    fn standing(&self, layer: Option<usize>, members: &[Candidate<'a>]) -> Standing {
        let flow = self.flow;
        let has_sink = members.iter().any(|member| flow.has(member.node, SINK));
        let is_chosen = members.iter().any(|member| {
            member.evidence == Evidence::Collected && !flow.has(member.node, INNER)
                || flow.has(member.node, SINK) && (self.is_frozen || hints::is_named_as_result(member.node))
        });
        let Some(layer) = layer.map(|index| &self.layers.all[index]) else {
            let leads =
                is_chosen || self.layers.all.is_empty() || members.iter().any(|member| flow.has(member.node, DEEP));
            return if leads { Standing::Leading } else { Standing::Intermediate };
        };
        let is_unscored = !flow.has(layer.node, SCORED | INNER);
        let generates = members.iter().any(|member| member.evidence == Evidence::FeedsCritic);
        match () {
            () if generates => Standing::Leading,
            () if flow.has(layer.node, CRITIC) => Standing::Critic,
            () if is_chosen => Standing::Leading,
            () if is_unscored && layer.is_rehearsal => Standing::Duplicate,
            () if is_unscored && !layer.is_trained && flow.kind(flow.graph.node(layer.weight)) == Kind::Variable => {
                Standing::Untrained
            }
            () if !layer.is_last
                || !has_sink && (flow.has(members[0].node, LIVE) || self.joins_another(members[0].node)) =>
            {
                Standing::Intermediate
            }
            () if !layer.is_trained && layer.previous.is_none_or(|index| !self.layers.all[index].is_trained) => {
                Standing::Untrained
            }
            () => Standing::Leading,
        }
    }

    /// Whether the prediction goes on as a part of another layer's.
    fn joins_another(&self, node: Node<'a>) -> bool {
        let (flow, layers) = (self.flow, self.layers);
        let mut users = flow.value_users(node).filter(|&user| flow.is_open(user) && flow.has(user, KEPT));
        users.any(|user| layers.origin_index(user) != layers.origin_index(node))
    }

    /// Towers, and the training and evaluation passes of one network, end in layers with the same weights.
    fn demote_duplicates(&self, groups: &mut [Group<'a>]) {
        let flow = self.flow;
        let mut twins: HashMap<_, Vec<_>> = HashMap::new();
        for (index, group) in groups.iter().enumerate().filter(|(_, group)| group.standing == Standing::Leading) {
            let Some(layer) = group.layer.map(|index| &self.layers.all[index]) else { continue };
            let any = |test: &dyn Fn(&Candidate<'_>) -> bool| group.members.iter().any(test);
            let drawbacks = (
                !any(&|member| member.evidence == Evidence::Collected),
                flow.has(layer.node, PIPED),
                !any(&|member| flow.has(member.node, SINK)),
                flow.has(layer.node, NOISY),
            );
            twins.entry((layer.weight, layer.root)).or_default().push((drawbacks, index));
        }
        // A decoding loop that is one node counts as one layer, whichever weights it shares with the training pass.
        let layer = |group: &Group<'_>| {
            group.layer.map(|index| self.layers.all[index]).filter(|_| group.standing == Standing::Leading)
        };
        let decodes =
            |group: &Group<'_>| layer(group).is_some_and(|layer| is_block(layer.node) && !flow.has(layer.node, SCORED));
        if groups.iter().any(decodes) {
            let forced = groups.iter_mut().filter(|group| layer(group).is_some_and(|layer| layer.is_rehearsal));
            forced.for_each(|group| group.standing = Standing::Duplicate);
        }
        for mut twins in twins.into_values() {
            twins.sort_unstable();
            twins[1..].iter().for_each(|&(_, index)| groups[index].standing = Standing::Duplicate);
        }
    }

    /// The best of every leading group comes before the second best of any.
    fn ranked(&self, groups: Vec<Group<'a>>) -> Vec<Head> {
        let flow = self.flow;
        let rank = |standing, layer: Option<usize>| {
            (standing, standing != Standing::Leading && !layer.is_some_and(|index| self.layers.all[index].is_last))
        };
        let best = groups.iter().map(|group| rank(group.standing, group.layer)).min();
        let mut ranked = Vec::new();
        for Group { layer, members, standing } in groups {
            let standing = if Some(rank(standing, layer)) == best { Standing::Leading } else { standing };
            let layer = layer.map(|index| &self.layers.all[index]);
            let prominence = match self.trains {
                true => (members[0].score > 90, layer.map_or(0, |layer| layer.depth), members[0].score),
                false => (layer.is_some(), u32::from(layer.is_some_and(|layer| layer.is_last)), members[0].score),
            };
            for (place, member) in members.iter().enumerate() {
                let is_result =
                    flow.has(member.node, SINK) && member.score > 30 || member.evidence == Evidence::Collected;
                let goes_on =
                    || flow.value_users(member.node).any(|user| flow.is_open(user) && flow.has(user, LIVE | KEPT));
                let is_peer = member.score == members[0].score && member.evidence == Evidence::FeedsLoss && !goes_on();
                let is_main = standing == Standing::Leading && (place == 0 || is_result || is_peer);
                let round = if self.trains { place } else { 0 };
                let key = (!is_main, standing, round, Reverse(prominence), Reverse(member.score), member.node.id());
                let head =
                    |tensor: Output<'_>| Head { tensor: tensor.key(), evidence: member.evidence, standing, is_main };
                ranked.extend(self.tensors(member.node).into_iter().map(|tensor| (key, head(tensor))));
            }
        }
        ranked.sort_by_key(|entry| entry.0);
        let is_hidden = |head: &Head| {
            head.standing != Standing::Leading && matches!(head.evidence, Evidence::Probabilities | Evidence::Logits)
        };
        ranked.retain(|entry| !is_hidden(&entry.1));
        let mut seen = HashSet::new();
        ranked.into_iter().map(|entry| entry.1).filter(|head| seen.insert(head.tensor)).collect()
    }

    /// Results that depend on no input, and the scores that a frozen graph was made to give.
    fn add_other_sinks(&self, heads: &mut Vec<Head>) {
        let flow = self.flow;
        let is_alone = heads.is_empty();
        if !is_alone && !self.is_frozen {
            return;
        }
        for node in flow.graph.listed_nodes().filter(|node| node.uses().len() == 0) {
            let (evidence, is_main) = match flow.role(node) {
                Some(Role::Loss | Role::Metric) if flow.kind(node) != Kind::Write => (Evidence::Score, is_alone),
                None if flow.has(node, FED | DEEP) || !is_sink(flow, node) => continue,
                None if is_alone || flow.kind(node) == Kind::Identity => (Evidence::Unconsumed, true),
                _ => continue,
            };
            let head =
                |tensor: Output<'_>| Head { tensor: tensor.key(), evidence, standing: Standing::Leading, is_main };
            heads.extend(self.tensors(node).into_iter().map(head));
        }
        heads.sort_by_key(|head| !head.is_main);
    }

    /// The outputs of a node that hold its result.
    fn tensors(&self, node: Node<'a>) -> Vec<Output<'a>> {
        if is_handover(node) {
            return node.input(0).into_iter().collect();
        }
        match (self.flow.value_uses(node).find_map(|used| used.port), self.flow.kind(node)) {
            (Some(port), _) => vec![node.output(port)],
            (None, Kind::Merge | Kind::BatchNorm | Kind::Loss | Kind::Product) => vec![node.output(0)],
            (None, _) => node.outputs().take(MAX_PORTS).collect(),
        }
    }
}
