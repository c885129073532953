//! The tensors that may be a graph's results, best first.

use std::cmp::Reverse;

use hashbrown::{HashMap, HashSet};

use super::flow::{CRITIC, DEEP, FED, Flow, INNER, KEPT, LIVE, NOISY, PIPED, SCORED, SINK};
use super::kind::Kind;
use super::layers::Layers;
use super::objective::{is_handover, is_sink};
use super::{Role, hints, predictions};
use crate::model::{Model, Node, NodeId, Output, OutputRef};

/// An activation belongs to a layer when at most this many nodes lead from one to the other.
const NEAR: u8 = 4;
/// A sink with more outputs than this, such as an unused `Unpack`, is listed by its first ones.
const MAX_PORTS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evidence {
    Unconsumed,
    Collected,
    FeedsLoss,
    FeedsMetric,
    FeedsCritic,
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
        let place = |node: Node<'_>| if flow.has(node, SINK) { node.id() } else { usize::MAX - node.id() };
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
        } else if !flow.has(node, DEEP) {
            return None;
        } else if let Some(evidence) = self.use_in_training(node) {
            let before = std::iter::successors(Some(node), |&node| layers.main_input(flow, node));
            let is_activated = before.take(usize::from(layers.hops(node).min(NEAR))).any(is_probability);
            let score = match kind {
                Kind::Decision => 55,
                Kind::Probability => 70,
                Kind::Reshape if is_activated => 68,
                _ if is_activated => 72,
                _ => 60,
            };
            (evidence, score)
        } else if is_probability(node) {
            (Evidence::Probabilities, 70)
        } else if self.trains && flow.value_users(node).any(|user| is_probability(user) || self.decides(user)) {
            (Evidence::Logits, 40)
        } else {
            return None;
        };
        Some(Candidate { node, evidence, score })
    }

    fn decides(&self, node: Node<'_>) -> bool {
        self.flow.kind(node) == Kind::Decision && self.flow.has(node, SINK)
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
            None => (!flow.has(node, LIVE | INNER) && !flow.value_users(node).any(is_model))
                .then_some(Evidence::FeedsMetric),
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
        let generates = members.iter().any(|member| member.evidence == Evidence::FeedsCritic);
        match () {
            () if generates => Standing::Leading,
            () if flow.has(layer.node, CRITIC) => Standing::Critic,
            () if is_chosen => Standing::Leading,
            () if !layer.is_last || !has_sink && flow.has(members[0].node, LIVE) => Standing::Intermediate,
            () if !layer.is_trained && layer.previous.is_none_or(|index| !self.layers.all[index].is_trained) => {
                Standing::Untrained
            }
            () => Standing::Leading,
        }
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
        for mut twins in twins.into_values() {
            twins.sort_unstable();
            twins[1..].iter().for_each(|&(_, index)| groups[index].standing = Standing::Duplicate);
        }
    }

    /// The best of every leading group comes before the second best of any.
    fn ranked(&self, groups: Vec<Group<'a>>) -> Vec<Head> {
        let flow = self.flow;
        let best = groups.iter().map(|group| group.standing).min();
        let mut ranked = Vec::new();
        for Group { layer, members, standing } in groups {
            let standing = if Some(standing) == best { Standing::Leading } else { standing };
            let layer = layer.map(|index| &self.layers.all[index]);
            let prominence = match self.trains {
                true => (members[0].score > 90, layer.map_or(0, |layer| layer.depth), members[0].score),
                false => (layer.is_some(), u32::from(layer.is_some_and(|layer| layer.is_last)), members[0].score),
            };
            for (place, member) in members.iter().enumerate() {
                let is_result =
                    flow.has(member.node, SINK) && member.score > 30 || member.evidence == Evidence::Collected;
                let is_main = standing == Standing::Leading && (place == 0 || is_result);
                let round = if self.trains { place } else { 0 };
                let key = (!is_main, standing, round, Reverse(prominence), Reverse(member.score), member.node.id());
                let head =
                    |tensor: Output<'_>| Head { tensor: tensor.key(), evidence: member.evidence, standing, is_main };
                ranked.extend(self.tensors(member.node).into_iter().map(|tensor| (key, head(tensor))));
            }
        }
        ranked.sort_by_key(|entry| entry.0);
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
