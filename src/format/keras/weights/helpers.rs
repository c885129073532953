//! Telling an archive's layers from its optimizers and metrics.
//!
//! A group in a list is named after its class, and any other after the attribute that holds it. Authors choose both,
//! so `self.box_tracker` may be a `Dense` and `self.opt` an `Adam`. What the group holds decides: an optimizer's first
//! variable counts its steps, and a metric's variables are totals of one shape.

use super::groups::is_listed_layer;
use crate::format::names::unnumbered;
use crate::model::WeightKind;
use crate::tensor::{Number, Tensor};

/// Where Keras itself keeps metrics, without any underscore in front.
const METRIC_ATTRIBUTES: &[&str] = &["metrics", "compile_metrics", "compiled_metrics", "compiled_loss", "loss_tracker"];
/// Words in the name of an attribute or a class that suggest a metric.
const METRIC_WORDS: &[&str] =
    &["tracker", "metric", "metrics", "loss", "acc", "accuracy", "precision", "recall", "auc", "iou", "f1", "mean"];

/// The kind of the `variables` of the group `object`. Recent files record its `own_name`.
pub fn kind_of(object: &str, own_name: Option<&str>, variables: &[&Tensor]) -> WeightKind {
    let attributes = || attributes_in(object).map(|attribute| attribute.trim_start_matches('_'));
    if attributes().any(|attribute| attribute == "optimizer") {
        return WeightKind::Optimizer;
    }
    if attributes().any(|attribute| METRIC_ATTRIBUTES.contains(&attribute)) {
        return WeightKind::Bookkeeping;
    }
    if object.is_empty() || is_listed_layer(object) {
        return WeightKind::Parameter;
    }
    let names = object.rsplit('/').take(2).chain(own_name);
    let is_named_as_metric =
        names.flat_map(|name| unnumbered(name).unwrap_or(name).split('_')).any(|word| METRIC_WORDS.contains(&word));
    if variables.first().is_some_and(|first| is_step_counter(first)) {
        WeightKind::Optimizer
    } else if is_total_and_count(variables) || (is_named_as_metric && could_be_totals(variables)) {
        WeightKind::Bookkeeping
    } else {
        WeightKind::Parameter
    }
}

/// The parts of a path, but for the class names of listed layers.
fn attributes_in(object: &str) -> impl Iterator<Item = &str> {
    let ends = object.match_indices('/').map(|(at, _)| at).chain([object.len()]);
    ends.map(|end| &object[..end]).filter(|path| !is_listed_layer(path)).filter_map(|path| path.rsplit('/').next())
}

fn is_step_counter(variable: &Tensor) -> bool {
    variable.dims.is_empty() && matches!(variable.dtype.number(), Number::Signed | Number::Unsigned)
}

/// Scalars, a vector for each threshold or class, or one confusion matrix.
fn could_be_totals(variables: &[&Tensor]) -> bool {
    match variables {
        [matrix] if matrix.dims.len() == 2 => matrix.dims[0] == matrix.dims[1],
        _ => variables.iter().all(|variable| variable.dims.len() <= 1 && variable.dims == variables[0].dims),
    }
}

/// The state of a mean. A layer's two scalars are seldom both zero, and the second seldom a whole number above one.
fn is_total_and_count(variables: &[&Tensor]) -> bool {
    let scalar = |variable: &Tensor| variable.dims.is_empty().then(|| variable.values().ok()?.get(0).real())?;
    let [total, count] = variables else { return false };
    scalar(total).zip(scalar(count)).is_some_and(|state| state == (0.0, 0.0) || state.1 > 1.0 && state.1.fract() == 0.0)
}
