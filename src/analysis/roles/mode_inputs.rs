//! Placeholders that choose between training and inference, and the value that chooses inference.
//!
//! Users know them as switches, as in `io --json`. In the code, that word is kept for TensorFlow's op.

use std::collections::VecDeque;
use std::fmt;

use super::flow::scalar;
use crate::model::{Model, Node, Use};
use crate::ops::Trait;
use crate::tensor::DType;

/// What such an input controls is close to it, so each search gives up after this many steps.
const MAX_STEPS: usize = 64;
/// The same, for the search around one condition.
const MAX_BRANCH_STEPS: usize = 24;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Setting {
    Flag(bool),
    Number(f64),
}

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub struct ModeInput {
    pub purpose: &'static str,
    /// `None` if the graph does not show which way is inference.
    pub for_inference: Option<Setting>,
    /// What it is when it is not fed.
    pub default: Option<Setting>,
}

impl fmt::Display for Setting {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Flag(flag) => write!(out, "{flag}"),
            // Rates are stored as float32, whose 0.9 is not float64's.
            Self::Number(number) => write!(out, "{:?}", number as f32),
        }
    }
}

impl serde::Serialize for Setting {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Flag(flag) => serializer.serialize_bool(flag),
            Self::Number(number) => serializer.serialize_f32(number as f32),
        }
    }
}

/// `dropout rate: feed 0.0 for inference; its default is 0.5`.
impl fmt::Display for ModeInput {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let purpose = self.purpose;
        match (self.for_inference, self.default) {
            (Some(wanted), Some(default)) if wanted == default => {
                write!(out, "{purpose}: {default} by default, as inference needs")
            }
            (Some(wanted), Some(default)) => {
                write!(out, "{purpose}: feed {wanted} for inference; {default} by default")
            }
            (Some(wanted), None) => write!(out, "{purpose}: feed {wanted} for inference"),
            (None, Some(default)) => write!(out, "{purpose}: {default} by default"),
            (None, None) => out.write_str(purpose),
        }
    }
}

impl ModeInput {
    pub fn of(model: &Model, feed: Node<'_>) -> Option<Self> {
        if !feed.is(Trait::Placeholder) || feed.output(0).stored_shape().dims().is_some_and(|dims| dims.len() > 1) {
            return None;
        }
        Self::judged(model, feed, feed.attr_dtype("dtype")?)
    }

    /// The same by what a loop or a branch does with the placeholder inside its functions.
    pub fn in_functions(model: &Model, feed: Node<'_>) -> Option<Self> {
        let (dtype, mut reached) = (feed.attr_dtype("dtype")?, vec![feed]);
        for place in 0..MAX_STEPS {
            let node = *reached.get(place)?;
            let found = Self::judged(model, node, dtype).filter(|found| place > 0 && found.for_inference.is_some());
            if found.is_some() {
                return found.map(|found| Self { default: None, ..found });
            }
            for (used, _) in nearby_uses(node, |_| false).filter(|(used, _)| used.port.is_some()) {
                let position = used.slot.checked_sub(usize::from(used.consumer.is(Trait::Branch)));
                let bodies = model.callees(used.consumer).into_iter().filter_map(|callee| callee.graph);
                reached.extend(bodies.filter_map(|body| Some(body.node(*body.function()?.arguments.get(position?)?))));
            }
        }
        None
    }

    fn judged(model: &Model, feed: Node<'_>, dtype: DType) -> Option<Self> {
        let (purpose, for_inference) = match dtype {
            DType::Bool | DType::Uint8 | DType::Int32 => match training_value(model, feed, dtype == DType::Bool)? {
                Some(training) => ("training switch", Some(f64::from(!training))),
                None => ("switch", None),
            },
            _ => match rate_without_dropout(feed)? {
                0.0 => ("dropout rate", Some(0.0)),
                keep => ("dropout keep probability", Some(keep)),
            },
        };
        let setting =
            |value: f64| if dtype == DType::Bool { Setting::Flag(value != 0.0) } else { Setting::Number(value) };
        let default = feed.input(0).and_then(|default| scalar(default.node));
        Some(Self { purpose, for_inference: for_inference.map(setting), default: default.map(setting) })
    }
}

fn passes_on(used: &Use<'_>) -> bool {
    used.consumer.is(Trait::Merge)
        || used.slot == 0 && used.consumer.is_any(&[Trait::Forwards, Trait::Casts, Trait::Reshapes])
}

/// The nearest uses of `start`'s value, each with whether the value has been inverted on the way.
fn nearby_uses<'a>(start: Node<'a>, inverts: fn(&Use<'_>) -> bool) -> impl Iterator<Item = (Use<'a>, bool)> {
    let uses = |node: Node<'a>, inverted| node.uses().take(MAX_STEPS).map(move |used| (used, inverted));
    let mut pending: VecDeque<_> = uses(start, false).collect();
    let next = move || {
        let (used, inverted) = pending.pop_front()?;
        if pending.len() < MAX_STEPS && used.port.is_some() && (passes_on(&used) || inverts(&used)) {
            pending.extend(uses(used.consumer, inverted != inverts(&used)));
        }
        Some((used, inverted))
    };
    std::iter::from_fn(next).take(MAX_STEPS)
}

/// 1 for a keep probability and 0 for a rate. A mask is `floor(keep + random)` or `random >= rate`.
fn rate_without_dropout(node: Node<'_>) -> Option<f64> {
    let is_complement = |used: &Use<'_>| {
        used.consumer.is(Trait::Subtracts)
            && used.slot == 1
            && used.consumer.input(0).and_then(|one| scalar(one.node)) == Some(1.0)
    };
    nearby_uses(node, is_complement).find_map(|(Use { consumer, slot, .. }, inverted)| {
        let keeps = consumer.is(Trait::Adds) && consumer.consumers().take(2).any(|user| user.is(Trait::Floor));
        let drops = consumer.is(Trait::AtLeast) && slot == 1;
        if !keeps && !drops {
            return None;
        }
        let other = consumer.input(1_usize.checked_sub(slot)?)?.node;
        // Old versions scale and shift the random numbers first.
        let mut chain = std::iter::successors(Some(other), |node| Some(node.input(0)?.node)).take(3);
        chain.any(|node| node.is(Trait::Random)).then_some(f64::from(keeps != inverted))
    })
}

/// `None` if the feed is no condition at all; otherwise the value that means training, if that can be told.
fn training_value(model: &Model, feed: Node<'_>, is_bool: bool) -> Option<Option<bool>> {
    let is_vector = feed.output(0).stored_shape().dims().is_some_and(|dims| !dims.is_empty());
    let mut is_condition = false;
    for (Use { consumer, slot, .. }, inverted) in nearby_uses(feed, |used| used.consumer.is(Trait::Not)) {
        let training = match slot {
            1 if consumer.is(Trait::Switch) => training_port(consumer),
            0 if consumer.is(Trait::Branch) && consumer.attr("then_branch").is_some() => {
                training_branch(model, consumer)
            }
            0 if consumer.is(Trait::Selects) && !is_vector => training_choice(consumer),
            _ => continue,
        };
        is_condition = true;
        if let Some(training) = training {
            return Some(Some(training != inverted));
        }
    }
    let name = feed.name().rsplit('/').next().unwrap_or_default().to_lowercase();
    let says = |words: &[&str]| words.iter().any(|word| name.contains(word));
    let by_name = match (says(&["train", "learning_phase"]), says(&["test", "infer", "eval"])) {
        (true, false) if !says(&["not"]) => Some(true),
        (false, true) => Some(false),
        _ => None,
    };
    (is_condition || is_bool && !is_vector && by_name.is_some()).then_some(by_name)
}

fn is_training_work(node: Node<'_>) -> bool {
    node.is_any(&[Trait::Random, Trait::Decrements])
        || node.is(Trait::NormalisesBatch) && node.attr_bool("is_training") == Some(true)
}

/// The one side for which `trains` holds.
fn only_side(trains: impl Fn(bool) -> bool) -> Option<bool> {
    let (on, off) = (trains(true), trains(false));
    (on != off).then_some(on)
}

fn training_port(switch: Node<'_>) -> Option<bool> {
    only_side(|side| {
        let of_side = switch.uses().take(MAX_BRANCH_STEPS).filter(|used| used.port == Some(usize::from(side)));
        let mut branch: Vec<_> = of_side.map(|used| used.consumer).collect();
        for index in 0..MAX_BRANCH_STEPS {
            match branch.get(index) {
                Some(&node) if is_training_work(node) => return true,
                Some(node) if !node.is(Trait::Merge) => branch.extend(node.consumers().take(MAX_BRANCH_STEPS)),
                _ => {}
            }
        }
        false
    })
}

fn training_branch(model: &Model, choice: Node<'_>) -> Option<bool> {
    only_side(|side| {
        let attr = choice.attr(if side { "then_branch" } else { "else_branch" }).unwrap_or_default();
        let branch = attr.function_names().next().and_then(|name| model.function(name));
        branch.is_some_and(|branch| branch.listed_nodes().take(MAX_STEPS).any(is_training_work))
    })
}

/// For `where(is_training, 0.5, 1.0)` as a dropout rate.
fn training_choice(select: Node<'_>) -> Option<bool> {
    let off = rate_without_dropout(select)?;
    only_side(|side| select.input(if side { 1 } else { 2 }).and_then(|rate| scalar(rate.node)) != Some(off))
}
