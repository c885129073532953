//! Comparing the values of paired tensors, and saying what was found.

use rayon::prelude::*;

use super::distance::{self, Distance};
use super::stored::{Pair, Stored};
use crate::analysis::Analysis;
use crate::error::Error;
use crate::model::{MAIN, Model};
use crate::progress::Progress;
use crate::tensor::{DType, Element, Tensor, brief};
use crate::text::grouped;

pub struct WeightChange {
    pub old: Option<Stored>,
    pub new: Option<Stored>,
    /// The function whose body holds it.
    pub function: Option<String>,
    /// No name links the two: each was the only one left of its shape.
    pub by_shape: bool,
    /// The new one has its axes in another order. Positions are those in the old one.
    pub is_rearranged: bool,
    /// The key of one side's moving average, if the other side equals that.
    pub equal_average: Option<String>,
    pub outcome: Outcome,
}

pub enum Outcome {
    Added,
    Removed,
    /// The shapes differ, so the values cannot be compared.
    Reshaped,
    /// The values or the dtypes differ.
    Values {
        distance: Distance,
        /// Where the largest difference is, and the two values there, unless all are equal.
        largest: Option<(Vec<u64>, [Element; 2])>,
    },
    Unreadable(Error),
}

/// `None` for each pair that is equal.
pub(super) fn compare(
    old: &Analysis,
    new: &Analysis,
    pairs: Vec<Pair>,
    progress: &Progress,
) -> Vec<Option<Box<WeightChange>>> {
    pairs.into_par_iter().map(|pair| change(old, new, pair, progress)).collect()
}

fn change(old: &Analysis, new: &Analysis, pair: Pair, progress: &Progress) -> Option<Box<WeightChange>> {
    let (analyses, old, new) = ([old, new], old.model(), new.model());
    let outcome = match (&pair.old, &pair.new) {
        (None, _) => Outcome::Added,
        (_, None) => Outcome::Removed,
        (Some(ours), Some(theirs)) if ours.tensor.dims != theirs.tensor.dims && pair.rearranged.is_none() => {
            Outcome::Reshaped
        }
        (Some(ours), Some(theirs))
            if ours.weight.is_some() && ours.weight == theirs.weight && share_checkpoint(old, new) =>
        {
            return progress.advance(pair.count()).ok().and(None);
        }
        (Some(ours), Some(theirs)) => match distance::between(&ours.tensor, pair.comparable(theirs), progress) {
            Ok(distance) if distance.differing == 0 && ours.tensor.dtype == theirs.tensor.dtype => return None,
            Ok(distance) => {
                Outcome::Values { distance, largest: largest(&ours.tensor, pair.comparable(theirs), distance) }
            }
            Err(_)
                if !ours.is_lent(old)
                    && ours.constant_bytes(old).is_some_and(|bytes| Some(bytes) == theirs.constant_bytes(new)) =>
            {
                return None;
            }
            Err(error) => Outcome::Unreadable(error),
        },
    };
    let (model, side) = if pair.old.is_some() { (old, &pair.old) } else { (new, &pair.new) };
    let node = side.as_ref().and_then(|side| side.node).filter(|node| node.graph != MAIN);
    let function = node.map(|node| model.graph(node.graph).name().to_owned());
    let is_rearranged = pair.rearranged.is_some();
    let equal_average = matches!(outcome, Outcome::Values { .. }).then(|| equal_average(analyses, &pair)).flatten();
    Some(Box::new(WeightChange {
        old: pair.old,
        new: pair.new,
        function,
        by_shape: pair.by_shape,
        is_rearranged,
        equal_average,
        outcome,
    }))
}

fn equal_average([old, new]: [&Analysis; 2], pair: &Pair) -> Option<String> {
    let (ours, theirs) = pair.old.as_ref().zip(pair.new.as_ref())?;
    let equal = |analysis: &Analysis, side: &Stored, other: &Tensor| {
        let average = &analysis.model().weights[analysis.averages().of(side.weight?)?];
        // A pair that differs shows so in its first values, which spares most averages from being read.
        let first = |tensor: &Tensor| tensor.values().ok()?.iter().next()?.real();
        let is_equal =
            first(&average.tensor) == first(other) && distance::are_equal(&average.tensor, other, &Progress::default());
        is_equal.then(|| average.name.clone())
    };
    equal(old, ours, pair.comparable(theirs)).or_else(|| equal(new, theirs, &ours.tensor))
}

fn share_checkpoint(old: &Model, new: &Model) -> bool {
    old.origin.checkpoint.is_some() && old.origin.checkpoint == new.origin.checkpoint
}

fn largest(old: &Tensor, new: &Tensor, distance: Distance) -> Option<(Vec<u64>, [Element; 2])> {
    let [old, new] = [old, new].map(|tensor| {
        (distance.differing > 0).then(|| tensor.dequantized().as_ref().unwrap_or(tensor).values().ok())?
    });
    let (old, new) = old.zip(new)?;
    Some((old.position(distance.index), [old.get(distance.index), new.get(distance.index)]))
}

impl WeightChange {
    /// The old side, or the new if there is no old.
    pub fn first(&self) -> Option<&Stored> {
        self.old.as_ref().or(self.new.as_ref())
    }

    pub fn name(&self) -> &str {
        self.first().map_or("", |side| &side.name)
    }

    /// `added`, `removed`, `changed` or `not_compared`.
    pub fn status(&self) -> &'static str {
        match self.outcome {
            Outcome::Added => "added",
            Outcome::Removed => "removed",
            Outcome::Reshaped | Outcome::Values { .. } => "changed",
            Outcome::Unreadable(_) => "not_compared",
        }
    }

    /// `float32 [3]`, or `float32 [3] → float16 [3]`.
    pub fn types(&self) -> String {
        let mut texts: Vec<_> = self.old.iter().chain(&self.new).map(Stored::type_text).collect();
        texts.dedup();
        texts.join(" → ")
    }

    /// The largest absolute difference, where both sides hold numbers.
    pub fn largest_difference(&self) -> Option<f64> {
        let Outcome::Values { distance, .. } = &self.outcome else { return None };
        self.old.iter().chain(&self.new).all(|side| side.tensor.dtype != DType::String).then_some(distance.largest)
    }

    /// What was found, with a label for each part.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let mut facts = Vec::from_iter(self.equal_average.clone().map(|key| ("equals the average", key)));
        facts.extend(self.largest_difference().map(|largest| ("max diff", brief(largest))));
        match &self.outcome {
            Outcome::Values { distance, largest } => {
                if let Some((position, [old, new])) = largest {
                    facts.extend((!position.is_empty()).then(|| ("at", format!("{position:?}"))));
                    facts.push(("value", format!("{old} → {new}")));
                }
                let count = self.first().map_or(0, |side| side.tensor.count());
                facts.extend(
                    (count > 1)
                        .then(|| ("differing", format!("{} of {}", grouped(distance.differing), grouped(count)))),
                );
            }
            Outcome::Unreadable(error) => facts.push(("not compared", error.cause.clone())),
            Outcome::Added | Outcome::Removed | Outcome::Reshaped => {}
        }
        if let Some(new) = self.new.as_ref().filter(|new| new.name != self.name()) {
            let label = match (self.by_shape, self.is_rearranged) {
                (true, _) => "paired by shape with",
                (_, true) => "transposed as",
                _ => "paired with",
            };
            facts.push((label, new.name.clone()));
        }
        facts
    }
}
