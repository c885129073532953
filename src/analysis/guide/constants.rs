//! Small values that the graph or a layer's settings hold.

use serde_json::Value;

use crate::analysis::Analysis;
use crate::model::{Output, WeightSource};
use crate::operation::family;
use crate::ops::{Dialect, Family, Operator, Trait};
use crate::tensor::{Element, Tensor};

/// A number for each channel of an image, a size, an axis.
const MOST_NUMBERS: u64 = 4;
const MOST_STRINGS: u64 = 1 << 20;
/// Keras's `Normalization` gets its divisor in three steps.
const MAX_STEPS: usize = 6;

/// The tensor that a constant holds. A variable's does not count, since training may change it.
fn stored(analysis: &Analysis, tensor: Output<'_>) -> Option<Tensor> {
    analysis
        .value_of(analysis.holder_of(tensor)?)
        .filter(|value| matches!(value.source, WeightSource::Constant | WeightSource::Keras))?
        .tensor
        .ok()
}

pub fn elements(analysis: &Analysis, tensor: Output<'_>) -> Option<Vec<Element>> {
    let values = stored(analysis, tensor).filter(|tensor| tensor.count() <= MOST_STRINGS)?.values().ok()?;
    values.limit_expansion(values.count().saturating_mul(values.longest_string() as u64)).ok()?;
    Some(values.iter().collect())
}

pub fn strings(analysis: &Analysis, tensor: Output<'_>) -> Option<Vec<String>> {
    let text = |element| match element {
        Element::String(bytes) => Some(String::from_utf8_lossy(&bytes).into_owned()),
        _ => None,
    };
    elements(analysis, tensor)?.into_iter().map(text).collect()
}

/// The few real numbers that a tensor has whatever the input.
pub fn numbers(analysis: &Analysis, tensor: Output<'_>) -> Option<Vec<f32>> {
    within(analysis, tensor, MAX_STEPS)
}

fn within(analysis: &Analysis, tensor: Output<'_>, steps: usize) -> Option<Vec<f32>> {
    if let Some(stored) = stored(analysis, tensor) {
        (1..=MOST_NUMBERS).contains(&stored.count()).then_some(())?;
        let real = if stored.quantization.is_some() { stored.dequantized().ok()? } else { stored };
        return real.values().ok()?.iter().map(|element| Some(element.real()? as f32)).collect();
    }
    let (node, steps) = (tensor.node, steps.checked_sub(1)?);
    let operand = |position| within(analysis, node.input(position)?, steps);
    let is_tensorflow = node.graph().dialect() == Dialect::TensorFlow;
    if node.is(Trait::Reshapes)
        || node.is(Trait::Requantizes) && is_float(tensor) && (!is_tensorflow || node.is(Trait::Casts))
    {
        operand(0)
    } else if is_tensorflow && node.is(Trait::Root) && !node.is(Trait::InverseRoot) {
        Some(operand(0)?.into_iter().map(f32::sqrt).collect())
    } else if family(node) == Some(Family::Arithmetic(Operator::Maximum)) {
        let [least] = operand(1)?[..] else { return None };
        Some(operand(0)?.into_iter().map(|number| number.max(least)).collect())
    } else {
        None
    }
}

pub fn is_float(tensor: Output<'_>) -> bool {
    tensor.dtype().is_some_and(|dtype| dtype.number() == crate::tensor::Number::Float)
}

/// A number or a short list of them, in any of the forms in which Keras writes an array.
pub fn of_setting(value: &Value) -> Option<Vec<f32>> {
    match value {
        Value::Number(number) => Some(vec![number.as_f64()? as f32]),
        Value::Array(items) if items.len() == 1 => of_setting(&items[0]),
        Value::Array(items) if (2..=MOST_NUMBERS).contains(&(items.len() as u64)) => {
            items.iter().map(|item| Some(item.as_f64()? as f32)).collect()
        }
        Value::Object(_) => of_setting(value.get("config")?.get("value")?),
        _ => None,
    }
}
