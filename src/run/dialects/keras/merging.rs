//! Layers that make one tensor of several. Keras 2 keeps the steps that all masks keep, and Keras 3 those that any does.

use super::layer::{Compute, LayerSite, Table, filled_outside, is_float, masked, single, widened};
use crate::error::Result;
use crate::operation::{Kind, describe_keras};
use crate::ops::Operator;
use crate::run::array::Array;
use crate::run::kernel::unsupported;
use crate::run::kernels::binary::{self, AND, OR};
use crate::run::kernels::broadcast::{broadcast_to, select};
use crate::run::kernels::layout;
use crate::run::kernels::reduce::{Reduction, reduce};

pub const TABLE: Table = &[("Add Subtract Multiply Average Maximum Minimum Concatenate Merge", merge)];

type Part = (Array, Option<Array>);
type Join = Box<dyn Fn(Vec<Part>) -> Result<Part> + Send + Sync>;

fn merge(layer: LayerSite<'_>) -> Result<Compute> {
    let (is_keras_3, dtype) = (layer.is_keras_3(), layer.dtype());
    let (positions, join): (_, Join) = match describe_keras(layer.call, &Vec::new()).map(|operation| operation.kind) {
        Some(Kind::Arithmetic(it)) => (it.inputs, Box::new(move |parts| arithmetic(it.operator, parts, is_keras_3))),
        Some(Kind::Concat(it)) => (it.inputs, Box::new(move |parts| concatenate(parts, it.axis, is_keras_3))),
        _ => return unsupported("its way of merging"),
    };
    single(move |mut given| {
        let arrays = positions.iter().map(|&position| given.inputs.take(position)).collect::<Result<Vec<_>>>()?;
        let has_floats = arrays.iter().any(|array| is_float(array.dtype()));
        let part = |(array, &position): (Array, &usize)| -> Result<Part> {
            Ok((if has_floats { array.cast(dtype)? } else { array }, given.mask(position)))
        };
        let (output, mask) = join(arrays.into_iter().zip(&positions).map(part).collect::<Result<_>>()?)?;
        Ok(masked(output, mask))
    })
}

pub fn combine(operator: Operator, arrays: Vec<Array>) -> Result<Array> {
    let count = arrays.len() as f64;
    let function = match operator {
        Operator::Add | Operator::Average => binary::ADD,
        Operator::Subtract => binary::SUBTRACT,
        Operator::Multiply => binary::MULTIPLY,
        Operator::Divide => binary::DIVIDE,
        Operator::Maximum => binary::MAXIMUM,
        Operator::Minimum => binary::MINIMUM,
    };
    let result = function.fold(arrays)?;
    let count = Array::scalar(count)?.cast(result.dtype())?;
    if operator == Operator::Average { binary::DIVIDE.apply(result, count) } else { Ok(result) }
}

fn arithmetic(operator: Operator, mut parts: Vec<Part>, is_keras_3: bool) -> Result<Part> {
    let rank = parts.iter().map(|part| part.0.rank()).max().unwrap_or(0);
    for (array, _) in &mut parts {
        while (1..rank).contains(&array.rank()) {
            *array = layout::expand_dims(array.clone(), 1)?;
        }
    }
    let masks: Vec<_> = parts.iter().filter_map(|part| part.1.clone()).collect();
    if masks.is_empty() {
        return Ok((combine(operator, parts.into_iter().map(|part| part.0).collect())?, None));
    }
    let mask = if is_keras_3 { (masks.len() == parts.len()).then(|| OR.fold(masks)) } else { Some(AND.fold(masks)) };
    let mask = mask.transpose()?;
    let output = match operator {
        Operator::Multiply if is_keras_3 => {
            let factor = |(array, mask): Part| match mask {
                Some(mask) => filled_outside(widened(mask, rank)?, array, 1.0),
                None => Ok(array),
            };
            let product = combine(operator, parts.into_iter().map(factor).collect::<Result<_>>()?)?;
            mask.iter().try_fold(product, |product, mask| filled_outside(widened(mask.clone(), rank)?, product, 0.0))?
        }
        Operator::Maximum | Operator::Minimum if is_keras_3 => {
            let first = parts.remove(0);
            parts.into_iter().try_fold(first, |best, part| extreme_of_unmasked(operator, best, part))?.0
        }
        _ => combine(operator, parts.into_iter().map(|part| part.0).collect())?,
    };
    Ok((output, mask))
}

/// Where one of the two is masked, the other stands in for it.
fn extreme_of_unmasked(operator: Operator, best: Part, next: Part) -> Result<Part> {
    let or_else = |(array, mask): &Part, other: &Array| match mask {
        Some(mask) => select(widened(mask.clone(), array.rank())?, array.clone(), other.clone()),
        None => Ok(array.clone()),
    };
    let second = or_else(&next, &best.0)?;
    let output = combine(operator, vec![or_else(&best, &second)?, second])?;
    Ok((output, best.1.zip(next.1).map(|(ours, theirs)| OR.apply(ours, theirs)).transpose()?))
}

fn concatenate(parts: Vec<Part>, axis: i64, is_keras_3: bool) -> Result<Part> {
    let mut mask = None;
    if parts.iter().any(|part| part.1.is_some()) {
        let whole = |(array, mask): &Part| {
            let mask = mask.clone().map_or_else(|| Array::of_flags(&[], [true]), Ok)?;
            broadcast_to(widened(mask, array.rank())?, array.dims())
        };
        let joined = layout::concat(parts.iter().map(whole).collect::<Result<_>>()?, axis)?;
        mask = Some(reduce(joined, if is_keras_3 { Reduction::Max } else { Reduction::Min }, &[-1], false)?);
    }
    Ok((layout::concat(parts.into_iter().map(|part| part.0).collect(), axis)?, mask))
}
