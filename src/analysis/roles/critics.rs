//! Discriminators and critics: networks that exist to give another network its gradient.
//!
//! A GAN differentiates twice. The generator's gradient passes back through the discriminator's weights and leaves
//! them as they are, and a second gradient, of another loss, trains them. So a critic's weight is one that some
//! differentiation passes without training, and that another trains. An actor's critic is told in the same way.

use hashbrown::{HashMap, HashSet};

use super::flow::{AFTER_LAYER, CRITIC, FED, Flow, RANDOM};
use super::hints;
use super::kind::Kind;
use super::machinery::written_variable;
use super::role::Role;
use super::weights::WeightUse;
use crate::model::{Node, NodeId};

/// A set of differentiations, one bit for each. After 64 of them, bits are shared.
type Passes = u64;

/// What the gradients and the optimizers alone tell.
pub struct Backward {
    /// For each of their nodes, the differentiations that it belongs to or takes from.
    passes: Vec<Passes>,
    /// For each variable, those that change it.
    training: HashMap<NodeId, Passes>,
    /// Those that change any variable, unlike that of a saliency map.
    effective: Passes,
}

struct Gradients {
    backward: Backward,
    /// For each weight, the differentiations that use it.
    using: HashMap<NodeId, Passes>,
    /// For each differentiation, the others that lack some of the data that it uses.
    narrower: [Passes; Passes::BITS as usize],
}

/// Marks the critics and what follows them.
pub fn mark<'a>(flow: &mut Flow<'a>, layers: &[WeightUse<'a>], backward: Backward) {
    let Some(gradients) = Gradients::trace(flow, layers, backward) else { return };
    let generating = layers.iter().fold(0, |all, layer| all | gradients.only_passing(layer));
    let (generators, others): (Vec<_>, Vec<_>) =
        layers.iter().copied().partition(|layer| gradients.training(layer) & generating != 0);
    let mut critics: Vec<_> = others.iter().copied().filter(|layer| gradients.only_passing(layer) != 0).collect();
    // A classifier on a feature extractor may be passed in this way too. It never sees real data itself, and some
    // step trains the two together.
    let sees_data = |critic: &WeightUse<'a>| !flow.value_inputs(critic.node).any(|input| flow.has(input, AFTER_LAYER));
    let with_generators = gradients.training_any(&generators);
    if !critics.iter().any(sees_data) {
        critics.retain(|critic| gradients.training(critic) & with_generators == 0);
    }
    if critics.is_empty() {
        return;
    }
    // What learns only in the critics' steps is one of them, such as a second Q function.
    let of_critics = gradients.training_any(&critics) & !with_generators;
    let learns_with_critics =
        |layer: &WeightUse<'a>| gradients.training(layer) != 0 && gradients.training(layer) & !of_critics == 0;
    critics.extend(others.into_iter().filter(learns_with_critics));
    flow.mark_downstream(critics.iter().map(|critic| critic.node).collect(), CRITIC);
    flow.mark_downstream(cycles(flow, &generators, &critics), CRITIC);
}

/// A generator that is applied to what was generated, to compare the round trip with the original, is part of a loss.
fn cycles<'a>(flow: &Flow<'a>, generators: &[WeightUse<'a>], critics: &[WeightUse<'a>]) -> Vec<Node<'a>> {
    let is_generator: HashSet<_> = generators.iter().map(|layer| layer.node.id()).collect();
    let judged = flow.graph.reachable(critics.iter().map(|critic| critic.node.id()), |node| {
        (!is_generator.contains(&node.id())).then(|| flow.value_inputs(node)).into_iter().flatten()
    });
    let last_weights: HashSet<_> =
        generators.iter().filter(|layer| judged[layer.node.id()]).map(|layer| layer.weight.id()).collect();
    let last_layers = generators.iter().filter(|layer| last_weights.contains(&layer.weight.id()));
    let generated = flow.downstream(&last_layers.flat_map(|layer| flow.value_users(layer.node)).collect::<Vec<_>>());
    let (again, first): (Vec<&WeightUse<'a>>, Vec<_>) = generators.iter().partition(|layer| generated[layer.node.id()]);
    let first: HashSet<_> = first.iter().map(|layer| layer.weight.id()).collect();
    again.iter().filter(|layer| first.contains(&layer.weight.id())).map(|layer| layer.node).collect()
}

impl Backward {
    /// `seeds` are the nodes with which the differentiations start. `None` if there are too few for a critic.
    pub fn trace<'a>(flow: &Flow<'a>, seeds: &[Node<'a>]) -> Option<Self> {
        let passes = (seeds.len() >= 2).then(|| backward_passes(flow, seeds))?;
        let (mut training, mut effective) = (HashMap::new(), 0);
        for update in flow.all(Kind::Update).chain(flow.all(Kind::Write)) {
            if let Some(variable) = written_variable(flow, update) {
                *training.entry(variable.id()).or_default() |= passes[update.id()];
                effective |= passes[update.id()];
            }
        }
        Some(Self { passes, training, effective })
    }
}

fn backward_passes<'a>(flow: &Flow<'a>, seeds: &[Node<'a>]) -> Vec<Passes> {
    let mut passes: Vec<Passes> = vec![0; flow.graph.node_count()];
    let mut pending: Vec<_> = (0..).zip(seeds).map(|(index, &seed)| (seed, 1 << (index % Passes::BITS))).collect();
    while let Some((node, pass)) = pending.pop() {
        if passes[node.id()] & pass == 0 {
            passes[node.id()] |= pass;
            let users = node.uses().filter(|used| used.port.is_some() && is_backward(flow, used.consumer));
            pending.extend(users.map(|used| (used.consumer, pass)));
        }
    }
    // A gradient's helpers take only forward values, and belong to what they serve.
    for node in flow.graph.nodes().rev().filter(|&node| flow.role(node) == Some(Role::Gradient)) {
        if passes[node.id()] == 0 {
            passes[node.id()] = passes_using(flow, &passes, node);
        }
    }
    passes
}

fn is_backward(flow: &Flow<'_>, node: Node<'_>) -> bool {
    matches!(flow.role(node), Some(Role::Gradient | Role::Optimizer))
}

fn passes_using(flow: &Flow<'_>, passes: &[Passes], node: Node<'_>) -> Passes {
    let users = node.uses().filter(|used| flow.role(used.consumer) == Some(Role::Gradient));
    users.fold(0, |all, used| all | passes[used.consumer.id()])
}

impl Gradients {
    /// `None` if each differentiation trains all that it passes, which leaves no room for a critic.
    fn trace<'a>(flow: &Flow<'a>, layers: &[WeightUse<'a>], backward: Backward) -> Option<Self> {
        let mut gradients = Self { backward, using: HashMap::new(), narrower: [0; Passes::BITS as usize] };
        let passes = &gradients.backward.passes;
        let mut seen = HashSet::new();
        for layer in layers {
            let using = gradients.using.entry(layer.weight.id()).or_default();
            if seen.insert(layer.operand.id()) {
                *using |= passes_using(flow, passes, layer.operand);
            }
        }
        if layers.iter().all(|layer| gradients.passing(layer) == 0) {
            return None;
        }
        for node in flow.graph.nodes().filter(|&node| flow.has(node, FED | RANDOM) && !is_backward(flow, node)) {
            let using = passes_using(flow, passes, node);
            each(using).for_each(|pass| gradients.narrower[pass] |= !using);
        }
        Some(gradients)
    }

    fn training(&self, layer: &WeightUse<'_>) -> Passes {
        self.backward.training.get(&layer.weight.id()).copied().unwrap_or_default()
    }

    fn training_any(&self, layers: &[WeightUse<'_>]) -> Passes {
        layers.iter().fold(0, |all, layer| all | self.training(layer))
    }

    /// The differentiations that pass a layer's weight without training it.
    fn passing(&self, layer: &WeightUse<'_>) -> Passes {
        self.using[&layer.weight.id()] & self.backward.effective & !self.training(layer)
    }

    /// The same without those of the loss that trains it, unless the name says otherwise: that is one network with two
    /// learning rates.
    fn only_passing(&self, layer: &WeightUse<'_>) -> Passes {
        let (training, passing) = (self.training(layer), self.passing(layer));
        let of_other_losses = match passing != 0 && training != 0 && hints::is_named_as_critic(layer.weight) {
            true => Passes::MAX,
            false => each(training).fold(0, |all, pass| all | self.narrower[pass]),
        };
        passing & of_other_losses
    }
}

/// The position of each bit that is set.
fn each(passes: Passes) -> impl Iterator<Item = usize> {
    let without_lowest = |rest: &Passes| Some(rest & rest.wrapping_sub(1));
    std::iter::successors(Some(passes), without_lowest)
        .take_while(|&rest| rest != 0)
        .map(|rest| rest.trailing_zeros() as usize)
}
