//! What a model does to an input before its first layer: decoding, resizing and arithmetic with constants.

use std::collections::VecDeque;

use super::constants::{self, is_float};
use crate::analysis::Analysis;
use crate::analysis::trace::plain_callee;
use crate::model::card::spelled;
use crate::model::{Function, Graph, Model, Node, Output, Use};
use crate::operation::{KerasCall, Norm, family};
use crate::ops::{Dialect, Family, NormKind, Operator, Trait};
use crate::tensor::DType;

/// What decides an input's form comes soon after it.
const MAX_HOPS: usize = 256;

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// With the number of channels, if the graph sets it.
    DecodesImage(Option<i64>),
    DecodesSound,
    /// To this height and width, if they are constant.
    Resizes(Option<[u32; 2]>),
    /// With the input as the first operand.
    Applies(Operator, Vec<f32>),
    ReversesChannels,
}

/// The steps in order, each with its node.
pub fn steps<'a>(analysis: &'a Analysis, input: Output<'a>) -> Vec<(Step, Node<'a>)> {
    let (model, mut steps) = (analysis.model(), Vec::new());
    let mut walk = Walk { model, calls: Vec::new(), tensor: input };
    if let Some(decoder) = readers(model, input, Trait::DecodesMedia).into_iter().next() {
        let channels = decoder.attr_int("channels").filter(|&count| count > 0);
        let step = if decoder.is(Trait::DecodesAudio) { Step::DecodesSound } else { Step::DecodesImage(channels) };
        steps.push((step, decoder));
        walk.tensor = decoder.output(0);
    }
    for _ in 0..MAX_HOPS {
        let Some(used) = walk.only_use() else { break };
        if walk.enters(&used) {
            continue;
        }
        let (node, slot) = (used.consumer, used.slot);
        let own = match KerasCall::of(node) {
            Some(layer) => of_layer(analysis, node, layer),
            None => of_op(analysis, node, slot),
        };
        let Some(own) = own else { break };
        steps.extend(own.into_iter().filter(|step| !step.changes_nothing()).map(|step| (step, node)));
        if node.attr_text("fused_activation_function").is_some_and(|fused| fused != "NONE") {
            break;
        }
        walk.tensor = node.output(if node.is(Trait::IdentityN) { slot } else { 0 });
    }
    steps
}

/// The nodes with this trait that a string input reaches unchanged, in functions and loops too. A path that is read
/// first, or Base64 that is decoded, is not what they take.
pub fn readers<'a>(model: &'a Model, input: Output<'a>, wanted: Trait) -> Vec<Node<'a>> {
    use Trait::{Forwards, HoldsSteps, IdentityN, Merge, Reshapes, Slices, Splits};
    const MOVES: &[Trait] = &[Forwards, IdentityN, Merge, Reshapes, Slices, Splits, HoldsSteps];
    let (mut found, mut pending) =
        (Vec::new(), VecDeque::from_iter((input.dtype() == Some(DType::String)).then_some(input)));
    let mut seen = hashbrown::HashSet::new();
    while let Some(tensor) = pending.pop_front().filter(|_| seen.len() < MAX_HOPS) {
        for Use { consumer, slot, .. } in
            uses(tensor).take(MAX_HOPS).filter(|used| seen.insert((used.consumer.key(), used.slot)))
        {
            if consumer.is(wanted) {
                found.extend((slot == 0).then_some(consumer));
                continue;
            }
            // A branch does not pass its first input on.
            let position = slot.checked_sub(usize::from(consumer.is(Trait::Branch)));
            let graphs = model.callees(consumer).into_iter().filter_map(|callee| callee.graph);
            pending.extend(
                graphs.filter_map(|graph| Some(graph.node(*graph.function()?.arguments.get(position?)?).output(0))),
            );
            pending.extend(consumer.outputs().take(if consumer.is_any(MOVES) { MAX_HOPS } else { 0 }));
        }
    }
    found
}

fn uses(tensor: Output<'_>) -> impl Iterator<Item = Use<'_>> {
    tensor.node.uses().filter(move |used| used.port == Some(tensor.port))
}

/// Follows a tensor forwards, into the functions that take it and out again.
struct Walk<'a> {
    model: &'a Model,
    calls: Vec<Node<'a>>,
    tensor: Output<'a>,
}

impl<'a> Walk<'a> {
    /// `None` if the values go several ways, since a step on one of them is no step of the input.
    fn only_use(&mut self) -> Option<Use<'a>> {
        loop {
            let is_aside = |used: &Use<'_>| used.consumer.is_any(&[Trait::ReadsShape, Trait::Summary]);
            let (mut all, graph) = (uses(self.tensor).filter(|used| !is_aside(used)), self.tensor.node.graph());
            let gives_it = |edge| graph.follow(edge).is_some_and(|given| given.key() == self.tensor.key());
            let result = graph.function().and_then(|function| function.results.iter().position(|it| gives_it(it.edge)));
            match (all.next(), all.next(), result) {
                (Some(only), None, None) => return Some(only),
                (None, _, Some(port)) => self.tensor = self.calls.pop()?.output(port),
                _ => return None,
            }
        }
    }

    fn enters(&mut self, used: &Use<'a>) -> bool {
        let argument =
            self.callee(used.consumer).and_then(|(graph, it)| Some(graph.node(*it.arguments.get(used.slot)?)));
        if let Some(argument) = argument {
            self.calls.push(used.consumer);
            self.tensor = argument.output(0);
        }
        argument.is_some()
    }

    fn callee(&self, node: Node<'a>) -> Option<(&'a Graph, &'a Function)> {
        if node.graph().dialect() != Dialect::Keras {
            return plain_callee(self.model, node);
        }
        let graph = self.model.callees(node).pop().filter(|_| family(node).is_none())?.graph?;
        Some((graph, graph.function()?))
    }
}

/// `None` for an op that ends the prelude.
fn of_op(analysis: &Analysis, node: Node<'_>, slot: usize) -> Option<Vec<Step>> {
    let operand = |position| constants::numbers(analysis, node.input(position)?);
    let is_tflite = node.graph().dialect() == Dialect::Tflite;
    let operator = match family(node) {
        Some(Family::Arithmetic(operator)) if node.inputs().count() == 2 => Some(operator),
        _ => node.is(Trait::AddsBias).then_some(Operator::Add).filter(|_| node.is(Trait::Adds)),
    };
    if let Some(operator) = operator {
        let is_real = is_float(node.output(0)) || node.output(0).quantization().is_some();
        return arithmetic(operator, operand(1_usize.checked_sub(slot)?).filter(|_| is_real)?, slot == 0);
    }
    let keeps_numbers = node.is(Trait::Casts) && is_float(node.output(0))
        || is_tflite
            && node.is(Trait::Requantizes)
            && (is_float(node.output(0)) || node.output(0).quantization().is_some());
    let passes_on = node.is(Trait::Forwards) && !node.is(Trait::Switch);
    if node.is(Trait::IdentityN) || slot == 0 && (passes_on || node.is(Trait::Reshapes) || keeps_numbers) {
        Some(Vec::new())
    } else if slot == 0 && node.is(Trait::Resizes) {
        Some(vec![Step::Resizes(
            operand(1).and_then(|size| Some(<[f32; 2]>::try_from(size).ok()?.map(|it| it as u32))),
        )])
    } else if slot == 0 && node.is(Trait::Reverses) {
        let last = node.input(0)?.stored_shape().dims().map(|dims| dims.len() as f32 - 1.0);
        matches!(operand(1)?[..], [axis] if axis == -1.0 || Some(axis) == last).then(|| vec![Step::ReversesChannels])
    } else if slot == 0 && node.is(Trait::Slices) {
        // `x[..., ::-1]`
        let masks = ["begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"];
        let is_reversal =
            masks.map(|mask| node.attr_int(mask).unwrap_or(0)) == [2, 2, 1, 0, 0] && operand(3)? == [1.0, -1.0];
        is_reversal.then(|| vec![Step::ReversesChannels])
    } else {
        None
    }
}

fn of_layer(analysis: &Analysis, node: Node<'_>, layer: KerasCall<'_>) -> Option<Vec<Step>> {
    let (op, setting) = (layer.op(), |keys: &[&str]| constants::of_setting(layer.setting(keys)));
    match op.family() {
        Some(Family::Arithmetic(operator)) if !layer.is_stock_layer() && layer.all_tensors().len() == 1 => {
            let is_first = layer.tensor(&["arg0", "x", "x1"]).is_some();
            arithmetic(operator, setting(if is_first { &["arg1", "y", "x2"] } else { &["arg0", "x", "x1"] })?, is_first)
        }
        Some(Family::Norm(NormKind::Standard)) if !layer.flag("invert") => {
            let norm = Norm::of_keras(layer, NormKind::Standard);
            let statistic = |key, weight: Option<usize>| {
                setting(&[key]).or_else(|| constants::numbers(analysis, node.input(weight?)?))
            };
            let deviation = statistic("variance", norm.variance)?.into_iter().map(|variance| variance.sqrt().max(1e-7));
            let mean = statistic("mean", norm.mean)?;
            Some(vec![Step::Applies(Operator::Subtract, mean), Step::Applies(Operator::Divide, deviation.collect())])
        }
        _ if op.is(Trait::Rescales) => Some(vec![
            Step::Applies(Operator::Multiply, setting(&["scale"])?),
            Step::Applies(Operator::Add, setting(&["offset"])?),
        ]),
        _ if op.is(Trait::Resizes) => {
            let side = |key| u32::try_from(layer.config[key].as_u64()?).ok();
            Some(vec![Step::Resizes(side("height").zip(side("width")).map(Into::into))])
        }
        _ => op.is_any(&[Trait::Drops, Trait::Augments]).then(Vec::new),
    }
}

fn arithmetic(operator: Operator, constant: Vec<f32>, is_input_first: bool) -> Option<Vec<Step>> {
    constant.iter().all(|number| number.is_finite()).then_some(())?;
    match (operator, is_input_first) {
        (Operator::Add | Operator::Multiply, _) | (Operator::Subtract | Operator::Divide, true) => {
            Some(vec![Step::Applies(operator, constant)])
        }
        (Operator::Subtract, false) => {
            Some(vec![Step::Applies(Operator::Multiply, vec![-1.0]), Step::Applies(Operator::Add, constant)])
        }
        _ => None,
    }
}

impl Step {
    fn changes_nothing(&self) -> bool {
        let Self::Applies(operator, numbers) = self else { return false };
        let neutral = if matches!(operator, Operator::Add | Operator::Subtract) { 0.0 } else { 1.0 };
        numbers.iter().all(|&number| number == neutral)
    }

    /// As it would follow "the model".
    pub fn describe(&self) -> String {
        match self {
            Self::DecodesImage(Some(1)) => "decodes an image file to grey".to_owned(),
            Self::DecodesImage(Some(3)) => "decodes an image file to RGB".to_owned(),
            Self::DecodesImage(_) => "decodes an image file".to_owned(),
            Self::DecodesSound => "decodes a WAV file".to_owned(),
            Self::Resizes(Some([height, width])) if height == width => format!("resizes to {height}×{width}"),
            Self::Resizes(Some([height, width])) => format!("resizes to {height} high and {width} wide"),
            Self::Resizes(None) => "resizes".to_owned(),
            Self::ReversesChannels => "reverses the last axis".to_owned(),
            Self::Applies(Operator::Add, numbers) if numbers.iter().all(|&number| number < 0.0) => {
                format!("subtracts {}", spelled(&Vec::from_iter(numbers.iter().map(|number| -number))))
            }
            Self::Applies(Operator::Add, numbers) => format!("adds {}", spelled(numbers)),
            Self::Applies(Operator::Subtract, numbers) => format!("subtracts {}", spelled(numbers)),
            Self::Applies(Operator::Divide, numbers) => format!("divides by {}", spelled(numbers)),
            Self::Applies(_, numbers) => match [127.5_f32, 255.0].into_iter().find(|it| numbers[..] == [it.recip()]) {
                Some(divisor) => format!("divides by {divisor}"),
                None => format!("multiplies by {}", spelled(numbers)),
            },
        }
    }
}
