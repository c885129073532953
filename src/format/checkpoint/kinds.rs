//! Telling parameters from optimizer state and bookkeeping, by what variables are called and what they hold.

use hashbrown::HashMap;

use crate::format::names;
use crate::model::{OBJECT_KEY_SUFFIX, WeightKind};
use crate::tensor::{DType, Number, Shape};

/// The default names of optimizers, which become a scope or a suffix of their variables. Any case matches.
const OPTIMIZERS: &[&str] = &[
    "adadelta",
    "adafactor",
    "adagrad",
    "adagradda",
    "adam",
    "adam_m",
    "adam_v",
    "adamax",
    "adamw",
    "ftrl",
    "nadam",
    "proximaladagrad",
    "rmsprop",
    "sgd",
    "beta1_power",
    "beta2_power",
];
/// Spelled otherwise, these are ordinary words.
const CAPITALISED_OPTIMIZERS: &[&str] = &["Momentum", "LAMB", "Lamb", "Lion", "OptimizeLoss", ".OPTIMIZER_SLOT"];
const COUNTERS: &[&str] = &[
    "global_step",
    "global_epoch",
    "step",
    "epoch",
    "iteration",
    "iterations",
    "save_counter",
    "learning_rate",
    "lr",
    "local_step",
    "loss_scale",
    "current_loss_scale",
    "good_steps",
    "accuracy",
    "loss",
    "total",
    "count",
];
/// Scopes above a slot's own variable, as in `train/OptimizeLoss/w/Adam`, are looked through up to this depth.
const MAX_SLOT_SCOPES: usize = 8;

/// A checkpoint's key or a variable node.
pub struct Named<'a> {
    pub name: &'a str,
    pub dtype: Option<DType>,
    pub shape: Shape,
}

/// A kind for each of a model's `variables`, which are judged together since a slot is named after its variable.
pub fn kinds_by_name(variables: &[Named<'_>]) -> Vec<WeightKind> {
    let shapes: HashMap<&str, &Shape> = variables.iter().map(|variable| (variable.name, &variable.shape)).collect();
    let kind = |variable: &Named<'_>| {
        if names_optimizer(variable.name) || is_slot(variable, &shapes) {
            WeightKind::Optimizer
        } else if is_bookkeeping(variable) {
            WeightKind::Bookkeeping
        } else {
            WeightKind::Parameter
        }
    };
    variables.iter().map(kind).collect()
}

/// `Adam_1` as `Adam`.
fn unnumbered(part: &str) -> &str {
    names::unnumbered(part).unwrap_or(part)
}

fn names_optimizer(name: &str) -> bool {
    // Keras 3 reaches the model's own variables through the optimizer.
    let in_object = name.ends_with(OBJECT_KEY_SUFFIX) && !name.contains("/_trainable_variables/");
    name.split('/').map(unnumbered).any(|part| {
        OPTIMIZERS.iter().any(|optimizer| optimizer.eq_ignore_ascii_case(part))
            || CAPITALISED_OPTIMIZERS.contains(&part)
            || (in_object && part == "optimizer")
    })
}

/// Whether it is named `VARIABLE/SLOT` after a variable of the same shape, as moving averages are too.
fn is_slot(variable: &Named<'_>, shapes: &HashMap<&str, &Shape>) -> bool {
    let Some((owner, slot)) = variable.name.rsplit_once('/') else { return false };
    // A layer's own scope can end like another variable's name, but its variables are not named like classes.
    let scopes = if slot.starts_with(char::is_uppercase) && slot.len() > 2 { MAX_SLOT_SCOPES } else { 0 };
    let owners = std::iter::successors(Some(owner), |name| Some(name.split_once('/')?.1));
    owners.take(1 + scopes).any(|owner| shapes.get(owner) == Some(&&variable.shape))
}

fn is_bookkeeping(&Named { name, dtype, ref shape }: &Named<'_>) -> bool {
    let scalar = shape.count() == Some(1);
    let path = name.strip_suffix(OBJECT_KEY_SUFFIX).unwrap_or(name);
    let last = unnumbered(path.rsplit('/').next().unwrap_or(path));
    let by_dtype = match dtype.map(DType::number) {
        Some(Number::Bool | Number::Other) => true,
        // Lookup tables and random generators keep their state in integers.
        Some(Number::Signed | Number::Unsigned) => {
            let is_seed = dtype.and_then(DType::width) >= Some(4) && shape.count().is_some_and(|count| count <= 3);
            scalar
                || is_seed
                || path.contains("/.ATTRIBUTES/")
                || last.ends_with("-keys")
                || last.to_lowercase().contains("state")
        }
        Some(Number::Float | Number::Complex) | None => false,
    };
    by_dtype
        || (scalar && COUNTERS.contains(&last))
        || last == "biased"
        || path.split('/').any(|part| part == "metrics")
}

#[cfg(test)]
mod tests {
    use super::*;
    use WeightKind::*;

    #[test]
    fn names_shapes_and_dtypes_decide_together() {
        let float = |name, dims: &[i64], kind| (name, DType::Float32, Shape::new(dims.to_vec()), kind);
        let cases = [
            float("w", &[2], Parameter),
            float("w/fit_1", &[2], Optimizer),
            float("w/u", &[1], Parameter),
            float("train/w/ExponentialMovingAverage", &[2], Optimizer),
            float("moments/mean/ExponentialMovingAverage", &[2], Parameter),
            float("block/w/bias", &[2], Parameter),
            float("training/RMSprop/Variable_3", &[5], Optimizer),
            float("bn/momentum", &[2], Parameter),
            float("beta1_power_1", &[], Optimizer),
            float("head/learning_rate", &[], Bookkeeping),
            float("optimizer/_variables/2/.ATTRIBUTES/VARIABLE_VALUE", &[2], Optimizer),
            float("optimizer/_trainable_variables/2/.ATTRIBUTES/VARIABLE_VALUE", &[2], Parameter),
            ("Variable_7", DType::Int32, Shape::scalar(), Bookkeeping),
            ("packed", DType::Int8, Shape::new([4]), Parameter),
        ];
        let named = cases.clone().map(|(name, dtype, shape, _)| Named { name, dtype: Some(dtype), shape });
        for (case, kind) in cases.iter().zip(kinds_by_name(&named)) {
            assert_eq!(kind, case.3, "{}", case.0);
        }
    }
}
