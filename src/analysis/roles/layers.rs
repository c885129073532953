//! Where data meets weights. The last such places are where a model ends and its loss begins.

use hashbrown::{HashMap, HashSet};

use super::flow::{CRITIC, DEEP, FED, Flow, INNER, LEARNED, NOISY, PIPED, UPDATED, WEIGHTED};
use super::kind::{Kind, is_block};
use super::machinery::written_variable;
use super::{Role, Switch, calls, is_embedded_input};
use crate::model::{Model, Node, NodeId};

const NONE: u32 = u32::MAX;

/// How far a layer can be from its weight, or a critic's first layer from its generator's last activation.
const MAX_ADAPTERS: usize = 16;
/// Each neighbour of a node may ask about its inputs, so the answers are kept for a node that has more than these.
const FEW_INPUTS: usize = 16;

#[derive(Clone, Copy)]
pub struct Layer<'a> {
    pub node: Node<'a>,
    /// The variable or constant. A copy, such as a target network's, counts as its original.
    pub weight: NodeId,
    /// The weight of the first layer on the longest path to this one.
    pub root: NodeId,
    /// The number of layers on that path.
    pub depth: u32,
    pub is_trained: bool,
    pub is_copy: bool,
    /// It uses a loop's weights outside the loop. Keras runs one step of an RNN that way, just to learn its shapes.
    pub is_rehearsal: bool,
    /// No trained layer follows, or only those of a critic.
    pub is_last: bool,
    /// The layer before it on the longest path.
    pub previous: Option<usize>,
}

pub struct Layers<'a> {
    pub all: Vec<Layer<'a>>,
    /// What generators and actors hand to their critics.
    pub generated: Vec<Node<'a>>,
    /// For each node, the layer that it most directly continues.
    origins: Vec<u32>,
    /// For each node, how many nodes lie between it and the last use of a weight.
    hops: Vec<u8>,
    /// [`Layers::main_input`] and [`Layers::joins_layers`] of the nodes that have many inputs.
    wide: HashMap<NodeId, (Option<Node<'a>>, bool)>,
}

impl<'a> Layers<'a> {
    pub fn find(model: &Model, flow: &mut Flow<'a>, differentiations: usize) -> Self {
        mark_sources(model, flow);
        let order: Vec<_> = flow.graph.sorted_nodes().filter(|&node| flow.is_open(node)).collect();
        let count = flow.graph.node_count();
        let mut layers = Self {
            all: weighted_nodes(model, flow, &order),
            generated: Vec::new(),
            origins: vec![NONE; count],
            hops: vec![0; count],
            wide: HashMap::new(),
        };
        let trained = layers.all.iter().filter(|layer| layer.is_trained);
        let operands = trained.flat_map(|layer| flow.value_inputs(layer.node)).collect();
        flow.mark_upstream(operands, INNER, |flow, node| flow.is_open(node));
        flow.mark_downstream(layers.all.iter().map(|layer| layer.node).collect(), DEEP);
        flow.mark_downstream(order.iter().copied().filter(|&node| flow.has(node, WEIGHTED | DEEP)).collect(), LEARNED);
        layers.link(flow, &order);
        layers.survey_wide_nodes(flow);
        if differentiations > 1 {
            layers.find_critics(flow);
            layers.survey_wide_nodes(flow);
        }
        layers
    }

    pub fn origin_index(&self, node: Node<'_>) -> Option<usize> {
        Some(self.origins[node.id()]).filter(|&index| index != NONE).map(|index| index as usize)
    }

    pub fn origin(&self, node: Node<'_>) -> Option<&Layer<'a>> {
        self.origin_index(node).map(|index| &self.all[index])
    }

    pub fn hops(&self, node: Node<'_>) -> u8 {
        self.hops[node.id()]
    }

    pub fn is_layer(&self, node: Node<'_>) -> bool {
        self.origin(node).is_some_and(|layer| layer.node.id() == node.id())
    }

    /// The input that continues the most advanced layer.
    pub fn main_input(&self, flow: &Flow<'a>, node: Node<'a>) -> Option<Node<'a>> {
        if let Some(known) = self.wide.get(&node.id()) {
            return known.0;
        }
        let advance =
            |input: &Node<'_>| self.origin(*input).map(|layer| (layer.is_last, layer.depth, self.hops(*input)));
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

    fn survey_wide_nodes(&mut self, flow: &Flow<'a>) {
        self.wide.clear();
        let wide = flow.graph.nodes().filter(|node| node.edges().len() > FEW_INPUTS);
        self.wide =
            wide.map(|node| (node.id(), (self.main_input(flow, node), self.joins_layers(flow, node)))).collect();
    }

    fn link(&mut self, flow: &Flow<'a>, order: &[Node<'a>]) {
        let mut next = 0;
        for &node in order.iter().filter(|&&node| flow.has(node, DEEP)) {
            let input = self.main_input(flow, node);
            let previous = input.and_then(|input| self.origin_index(input));
            if self.all.get(next).is_some_and(|layer| layer.node.id() == node.id()) {
                let before = previous.map(|index| self.all[index]);
                let layer = &mut self.all[next];
                (layer.previous, layer.is_last) = (previous, !flow.has(node, INNER));
                (layer.root, layer.depth) = before.map_or((layer.weight, 1), |before| (before.root, before.depth + 1));
                self.origins[node.id()] = next as u32;
                next += 1;
            } else if let (Some(input), Some(previous)) = (input, previous) {
                self.origins[node.id()] = previous as u32;
                self.hops[node.id()] = if flow.has(node, WEIGHTED) { 0 } else { self.hops(input).saturating_add(1) };
            }
        }
    }

    /// A critic is given both real data and another network's output, or has an optimizer of its own.
    fn find_critics(&mut self, flow: &mut Flow<'a>) {
        let firsts: HashSet<_> = self.all.iter().filter(|layer| layer.depth == 1).map(|layer| layer.weight).collect();
        let trainers = trainers(flow);
        let mut judges = HashSet::new();
        for index in 0..self.all.len() {
            let layer = self.all[index];
            let Some(previous) = layer.previous.filter(|_| layer.is_trained) else { continue };
            let is_result = |node: &Node<'_>| {
                matches!(flow.kind(*node), Kind::Probability | Kind::Activation) || self.hops(*node) == 0
            };
            let chain = std::iter::successors(Some(layer.node), |&node| self.main_input(flow, node));
            let Some(result) = chain.skip(1).take(MAX_ADAPTERS).find(is_result) else { continue };
            let also_takes_data = firsts.contains(&layer.weight) && layer.root != layer.weight;
            let trainer = |layer: &Layer<'_>| trainers.get(&layer.weight).copied().flatten();
            let trained_apart = trainer(&layer).zip(trainer(&self.all[previous])).is_some_and(|(a, b)| a != b);
            if self.all[previous].is_trained
                && (also_takes_data || trained_apart && matches!(result.op(), "Tanh" | "Sigmoid"))
            {
                judges.insert(layer.weight);
                self.all[previous].is_last = true;
                self.generated.push(result);
            }
        }
        let critics = self.all.iter().filter(|layer| judges.contains(&layer.weight));
        flow.mark_downstream(critics.map(|layer| layer.node).collect(), CRITIC);
    }
}

fn mark_sources(model: &Model, flow: &mut Flow<'_>) {
    // A sampled loss looks up weights by label, which must not be taken for a layer.
    flow.claim(flow.open(&[Kind::Sampler], |_| true), Role::Loss, Flow::is_value_use);
    let mut feeds = flow.open(&[Kind::Feed, Kind::Batch], |feed| Switch::of(model, feed).is_none());
    if !flow.contains(Kind::Feed) {
        feeds.extend(flow.open(&[Kind::Const], is_embedded_input));
    }
    flow.mark_downstream(feeds, FED);
    flow.mark_downstream(flow.open(&[Kind::Batch], |_| true), PIPED);
    flow.mark_downstream(flow.open(&[Kind::Random], |_| true), NOISY);
}

/// The layers, in `order`. Lesser uses of variables are marked, and stand in for layers in a model that has none.
fn weighted_nodes<'a>(model: &Model, flow: &mut Flow<'a>, order: &[Node<'a>]) -> Vec<Layer<'a>> {
    let graph = flow.graph;
    // For each node that carries no data, the variable or constant that it is made from.
    let mut holders = vec![NONE; graph.node_count()];
    let mut is_data = vec![false; graph.node_count()];
    let (mut strong, mut weak, mut originals) = (Vec::new(), Vec::new(), HashMap::new());
    let mut differentiated = HashSet::new();
    for &node in order {
        let kind = flow.kind(node);
        let is_variable = |holder: Node<'_>| flow.kind(holder) == Kind::Variable;
        let held = flow.value_inputs(node).map(|input| holders[input.id()]).filter(|&holder| holder != NONE);
        let held = held.map(|holder| graph.node(NodeId::new(holder as usize)));
        let holder = held.clone().min_by_key(|&holder| (!flow.has(holder, UPDATED), !is_variable(holder)));
        let variable = holder.filter(|&holder| is_variable(holder));
        // Data may also be drawn at random, as for a generator, or be stored in the graph.
        let has_own_data = kind == Kind::Product
            && variable.is_some()
            && flow.value_inputs(node).any(|input| match holders[input.id()] {
                NONE => flow.has(input, NOISY),
                holder => !is_variable(graph.node(NodeId::new(holder as usize))) && node.edges().len() == 2,
            });
        is_data[node.id()] =
            flow.has(node, FED) || has_own_data || flow.value_inputs(node).any(|input| is_data[input.id()]);
        match (kind, variable) {
            (Kind::Write, _) => {
                let source = node.input(1).and_then(|_| held.clone().find(|&holder| flow.has(holder, UPDATED)));
                let target = written_variable(flow, node).filter(|&target| !flow.has(target, UPDATED));
                originals.extend(target.map(Node::id).zip(source.map(Node::id)));
                is_data[node.id()] = false;
            }
            (Kind::Variable | Kind::Const, _) if !is_data[node.id()] => holders[node.id()] = node.id().index() as u32,
            (Kind::Reduce | Kind::Loss, _) => {}
            _ if !is_data[node.id()] => {
                holders[node.id()] = holder.map_or(NONE, |holder| holder.id().index() as u32);
                differentiated.extend(
                    variable.filter(|&of| !flow.has(of, UPDATED) && flow.is_differentiated(node)).map(Node::id),
                );
            }
            (Kind::Opaque, Some(_)) if is_block(node) && !calls::may_hold_layer(model, node) => {}
            (Kind::Product, _) | (Kind::Opaque, Some(_)) => strong.extend(holder.map(|holder| (node, holder))),
            (Kind::Gather | Kind::BatchNorm | Kind::Add | Kind::Sub | Kind::Mul, Some(variable)) => {
                weak.push((node, variable))
            }
            _ => {}
        }
    }
    weak.iter().for_each(|&(node, _)| flow.mark(node, WEIGHTED));
    const LOOP_ENTRIES: &[&str] = &["Enter", "RefEnter", "While", "StatelessWhile"];
    let looped: HashSet<_> = graph
        .nodes()
        .filter(|node| LOOP_ENTRIES.contains(&node.op()))
        .flat_map(Node::sources)
        .map(|input| holders[input.id()])
        .collect();
    let is_inside_loop = |layer: Node<'a>, weight: Node<'a>| {
        let towards_weight =
            |node: &Node<'a>| node.sources().find(|input| holders[input.id()] as usize == weight.id().index());
        std::iter::successors(Some(layer), towards_weight)
            .take(MAX_ADAPTERS)
            .any(|node| LOOP_ENTRIES.contains(&node.op()))
    };
    let layer = |(node, holder): (Node<'a>, Node<'a>)| {
        let original = originals.get(&holder.id()).copied();
        // A worker's copy of a shared network is trained, in that the shared one gets its gradients.
        let is_trained = flow.has(holder, UPDATED) || original.is_some() && differentiated.contains(&holder.id());
        let weight = original.unwrap_or(holder.id());
        Layer {
            node,
            weight,
            root: weight,
            depth: 1,
            is_trained,
            is_copy: original.is_some(),
            is_rehearsal: looped.contains(&(holder.id().index() as u32)) && !is_inside_loop(node, holder),
            is_last: true,
            previous: None,
        }
    };
    let is_updated = |found: &(Node<'_>, Node<'_>)| flow.has(found.1, UPDATED);
    let only_weak_are_trained = !strong.iter().any(is_updated) && weak.iter().any(is_updated);
    if strong.is_empty() || only_weak_are_trained && strong.iter().all(|found| flow.kind(found.1) != Kind::Variable) {
        strong = weak;
    }
    let mut layers: Vec<_> = strong.into_iter().map(layer).collect();
    if !layers.iter().any(|layer| layer.is_trained) {
        layers.iter_mut().for_each(|layer| layer.is_trained = true);
    }
    layers
}

/// For each variable that exactly one optimizer updates, a node that stands for that optimizer.
fn trainers(flow: &Flow<'_>) -> HashMap<NodeId, Option<NodeId>> {
    let mut trainers = HashMap::new();
    for update in flow.all(Kind::Update) {
        let step = update.uses().find(|used| used.port.is_none()).map(|used| used.consumer.id());
        if let Some(variable) = written_variable(flow, update) {
            trainers.entry(variable.id()).and_modify(|trainer| *trainer = None).or_insert(step);
        }
    }
    trainers
}
