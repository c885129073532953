//! The tensors that each word of the vocabulary stands for, whatever they are named.

use hashbrown::{HashMap, HashSet};

use super::ends;
use super::hit::Reason;
use super::vocabulary::Purpose;
use crate::analysis::Analysis;
use crate::analysis::interface::End;
use crate::analysis::roles::{Role, has_chosen_name};
use crate::analysis::trace::trace;
use crate::model::{Model, Node, NodeId, Output, OutputRef};
use crate::ops::Trait;
use crate::tensor::Number;

/// Only the likeliest outputs are followed to their logits and probabilities.
const MOST_FOLLOWED: usize = 16;
/// The most ops between a classifier's activation and its output: reshaping, dequantising, choosing a class.
const MAX_FINISHING_OPS: usize = 6;
const MOST_LOSSES: usize = 4;

/// The likeliest first.
pub fn tensors_for(purpose: Purpose, analysis: &Analysis) -> Vec<(OutputRef, Reason)> {
    let interface = analysis.interface();
    let tensors: Vec<_> = match purpose {
        Purpose::Output => return ends::outputs(analysis).collect(),
        Purpose::Input => interface.inputs.iter().map(|end| end.tensor).collect(),
        Purpose::Probabilities => probabilities(analysis),
        Purpose::Logits => logits(analysis),
        Purpose::Loss => losses(analysis),
        Purpose::Labels => {
            interface.training_inputs.iter().filter(|end| holds_labels(end, analysis)).map(|end| end.tensor).collect()
        }
    };
    let mut seen = HashSet::new();
    tensors.into_iter().filter(|&tensor| seen.insert(tensor)).map(|tensor| (tensor, Reason::Is(purpose))).collect()
}

/// The node that turns an output's scores into probabilities.
struct Activation<'a> {
    node: Node<'a>,
    /// Where its result is best fetched: at the output, if that holds the same values.
    result: OutputRef,
}

fn activations(analysis: &Analysis) -> impl Iterator<Item = Activation<'_>> {
    let model = analysis.model();
    let outputs = analysis.interface().outputs.iter().take(MOST_FOLLOWED).map(|end| model.output(end.tensor));
    outputs.filter_map(|output| activation_before(model, output).or_else(|| activation_after(output)))
}

fn activation_before<'a>(model: &'a Model, output: Output<'a>) -> Option<Activation<'a>> {
    let (mut node, mut keeps_values) = (trace(model, output).node, true);
    for _ in 0..MAX_FINISHING_OPS {
        if gives_probabilities(node) {
            return Some(Activation { node, result: if keeps_values { output } else { node.output(0) }.key() });
        }
        keeps_values &= keeps_its_input(node);
        if !keeps_its_input(node) && !node.is(Trait::Chooses) {
            break;
        }
        node = trace(model, node.input(0)?).node;
    }
    None
}

fn activation_after(output: Output<'_>) -> Option<Activation<'_>> {
    let mut users = output.node.uses().filter(|used| used.port == Some(output.port)).map(|used| used.consumer);
    users.find(|user| user.is(Trait::GivesProbabilities)).map(|node| Activation { node, result: node.output(0).key() })
}

fn gives_probabilities(node: Node<'_>) -> bool {
    let is_fused = || node.attr_text("activation").is_some_and(|name| matches!(&*name, "softmax" | "sigmoid"));
    node.is(Trait::GivesProbabilities) || is_fused()
}

fn keeps_its_input(node: Node<'_>) -> bool {
    node.is(Trait::Identity) || node.is(Trait::Reshapes) || node.is(Trait::Requantizes)
}

fn probabilities(analysis: &Analysis) -> Vec<OutputRef> {
    activations(analysis).map(|activation| activation.result).collect()
}

/// What an output's activation takes, or else what a cross-entropy takes, or else an output that has no activation.
fn logits(analysis: &Analysis) -> Vec<OutputRef> {
    let model = analysis.model();
    // A layer with weights and an activation of its own keeps its logits to itself.
    let separate = activations(analysis).map(|found| found.node).filter(|node| node.inputs().count() == 1);
    let scoring = model.main().listed_nodes().filter(|node| node.is(Trait::ScoresLogits)).take(MOST_FOLLOWED);
    let logits: Vec<_> = separate.chain(scoring).filter_map(unflattened_input).collect();
    if !logits.is_empty() || activations(analysis).next().is_some() {
        return logits;
    }
    let outputs = analysis.interface().outputs.iter().take(MOST_FOLLOWED).map(|end| model.output(end.tensor));
    outputs.filter_map(|output| raw_scores(model, output)).collect()
}

/// Softmax and its losses flatten their input for themselves, in nodes of their own scope.
fn unflattened_input(user: Node<'_>) -> Option<OutputRef> {
    let input = user.input(0)?;
    let scope = input.node.name().rsplit_once('/').map_or("", |parts| parts.0);
    let is_its_own = input.node.is(Trait::Reshapes) && user.name().starts_with(scope) && !has_chosen_name(input.node);
    Some(input.node.input(0).filter(|_| is_its_own).unwrap_or(input).key())
}

/// The output, or what it chooses a class from, if that comes straight from a linear layer.
fn raw_scores<'a>(model: &'a Model, output: Output<'a>) -> Option<OutputRef> {
    let producer = trace(model, output).node;
    let scores = if producer.is(Trait::Chooses) { producer.input(0)? } else { output };
    let before = |node: &Node<'a>| Some(trace(model, node.input(0).filter(|_| keeps_its_input(*node))?).node);
    let layer = std::iter::successors(Some(trace(model, scores).node), before).take(MAX_FINISHING_OPS).last()?;
    let activation = layer.attr_text("activation").or_else(|| layer.attr_text("fused_activation_function"));
    let is_linear = activation.is_none_or(|name| name == "linear" || name == "NONE");
    (layer.is(Trait::EndsLinearLayer) && is_linear).then(|| scores.key())
}

/// The nodes in which the loss ends. The total follows all its terms, so it ends the longest chain.
fn losses(analysis: &Analysis) -> Vec<OutputRef> {
    let (graph, roles) = (analysis.model().main(), analysis.roles());
    let is_term = |node: &Node<'_>| roles.of(node.key()) == Role::Loss;
    let (mut depths, mut ends) = (HashMap::<NodeId, usize>::new(), Vec::new());
    // Files list a node after its inputs. In one that does not, only the order of the ends suffers.
    for node in graph.listed_nodes().filter(is_term) {
        let depth =
            node.inputs().flatten().filter_map(|input| depths.get(&input.node.id())).max().map_or(0, |most| most + 1);
        depths.insert(node.id(), depth);
        let goes_on = node.uses().any(|used| used.port.is_some() && is_term(&used.consumer));
        if !goes_on
            && node.input(0).is_some()
            && node.output(0).dtype().is_some_and(|dtype| dtype.number() == Number::Float)
        {
            ends.push((std::cmp::Reverse(depth), node.output(0).key()));
        }
    }
    ends.sort_unstable();
    // A much shorter chain is an unused part of a loss, not the loss of another network.
    let longest = ends.first().map_or(0, |end| end.0.0);
    ends.into_iter().take_while(|end| 2 * end.0.0 >= longest).take(MOST_LOSSES).map(|end| end.1).collect()
}

/// Unlike a learning rate or a weight of the loss, labels are no scalar, and a loss or a metric takes them.
fn holds_labels(end: &End, analysis: &Analysis) -> bool {
    let tensor = analysis.model().output(end.tensor);
    let scores = |node: Node<'_>| matches!(analysis.roles().of(node.key()), Role::Loss | Role::Metric);
    let is_scalar = tensor.stored_shape().dims().is_some_and(<[_]>::is_empty);
    end.switch.is_none() && !is_scalar && (scores(tensor.node) || tensor.node.consumers().any(scores))
}
