//! Normalisations. Their statistics are small, so they are made of reductions and element-wise steps.

use super::binary::{ADD, DIVIDE, MAXIMUM, MULTIPLY, SUBTRACT};
use super::broadcast::compute_dtype;
use super::layout::marked_axes;
use super::reduce::{Reduction, reduce};
use super::unary::{RSQRT, SQRT, SQUARE, map_reals};
use crate::error::{Error, Result};
use crate::operation::{Neighbours, Norm};
use crate::ops::NormKind;
use crate::run::array::Array;
use crate::run::memory;

/// The least deviation that Keras's `Normalization` divides by.
const MIN_DEVIATION: f64 = 1e-7;

/// Each is absent where the normalisation has no such weight.
#[derive(Default)]
pub struct Weights {
    pub scale: Option<Array>,
    pub offset: Option<Array>,
    pub mean: Option<Array>,
    pub variance: Option<Array>,
}

pub fn normalise(norm: &Norm, array: Array, weights: Weights) -> Result<Array> {
    let dtype = array.dtype();
    let x = array.cast(compute_dtype(dtype)?)?;
    let (wide, marked) = (x.dtype(), marked_axes(&x, &norm.axes)?);
    let dims: Vec<_> = x.dims().iter().zip(&marked).map(|(&size, &mark)| if mark { size } else { 1 }).collect();
    let aligned = |weight: Option<Array>| match weight {
        Some(weight) if weight.count() == 1 => weight.cast(wide)?.reshaped(&[]).map(Some),
        Some(weight) => weight.cast(wide)?.reshaped(&dims).map(Some),
        None => Ok(None),
    };
    let stored = |weight| aligned(weight)?.ok_or_else(|| Error::missing("its mean and variance are not stored"));
    let (mut scale, offset) = (aligned(weights.scale)?, aligned(weights.offset)?);
    let mut x = match (norm.kind, &norm.neighbours) {
        (NormKind::Batch, _) => {
            let [mean, variance] = match norm.is_training {
                true => moments(&x, &other_axes(&marked))?,
                false => [stored(weights.mean)?, stored(weights.variance)?],
            };
            let mut factor = inverse_deviation(variance, norm.epsilon)?;
            if let Some(scale) = scale.take() {
                factor = MULTIPLY.apply(factor, scale)?;
            }
            MULTIPLY.apply(SUBTRACT.apply(x, mean)?, factor)?
        }
        (NormKind::Standard, _) => {
            let deviation = MAXIMUM.apply(SQRT.apply(stored(weights.variance)?)?, scalar(MIN_DEVIATION, &x)?)?;
            DIVIDE.apply(SUBTRACT.apply(x, stored(weights.mean)?)?, deviation)?
        }
        (NormKind::Layer, _) => standardise(x, &norm.axes, norm.epsilon)?,
        (NormKind::Group, _) => standardise_groups(x, norm)?,
        (NormKind::Rms, _) => {
            let power = reduce(SQUARE.apply(x.clone())?, Reduction::Mean, &norm.axes, true)?;
            MULTIPLY.apply(x, inverse_deviation(power, norm.epsilon)?)?
        }
        (NormKind::LocalResponse, Some(neighbours)) => local_response(&x, neighbours, norm.epsilon)?,
        (NormKind::L2 | NormKind::LocalResponse, _) => unit_length(x, &norm.axes, norm.epsilon.max(1e-12))?,
    };
    for (function, weight) in [(MULTIPLY, scale), (ADD, offset)] {
        if let Some(weight) = weight {
            x = function.apply(x, weight)?;
        }
    }
    x.cast(dtype)
}

/// The axes that are not marked.
pub fn other_axes(marked: &[bool]) -> Vec<i64> {
    (0..).zip(marked).filter(|(_, mark)| !**mark).map(|(axis, _)| axis).collect()
}

/// The mean and the variance, with the reduced axes kept.
pub fn moments(x: &Array, axes: &[i64]) -> Result<[Array; 2]> {
    let mean = reduce(x.clone(), Reduction::Mean, axes, true)?;
    let squares = SQUARE.apply(SUBTRACT.apply(x.clone(), mean.clone())?)?;
    Ok([mean, reduce(squares, Reduction::Mean, axes, true)?])
}

/// Divides by the Euclidean length, whose square counts as at least `least_square`.
pub fn unit_length(x: Array, axes: &[i64], least_square: f64) -> Result<Array> {
    let squares = reduce(SQUARE.apply(x.clone())?, Reduction::Sum, axes, true)?;
    let length = SQRT.apply(MAXIMUM.apply(squares, scalar(least_square, &x)?)?)?;
    DIVIDE.apply(x, length)
}

fn scalar(value: f64, like: &Array) -> Result<Array> {
    Array::scalar(value)?.cast(like.dtype())
}

fn inverse_deviation(variance: Array, epsilon: f64) -> Result<Array> {
    RSQRT.apply(map_reals(variance, |variance| variance + epsilon)?)
}

/// Down a column it keeps four running sums, as TensorFlow does. Where the values hardly vary, normalising magnifies the
/// rounding error of their mean, and a single sum has several times as much.
fn mean(x: Array, axes: &[i64]) -> Result<Array> {
    let &[axis] = axes else { return reduce(x, Reduction::Mean, axes, true) };
    let (axis, mut dims) = (x.axis(axis)?, x.dims().to_vec());
    let [outer, length, inner] = x.around(axis);
    if inner == 1 || length % 4 != 0 {
        return reduce(x, Reduction::Mean, axes, true);
    }
    dims[axis] = 1;
    let lanes = x.reshaped(&[outer, length / 4, 2, 2, inner])?;
    let sum = [1, 3, 2].into_iter().try_fold(lanes, |sums, axis| reduce(sums, Reduction::Sum, &[axis], true))?;
    let count = scalar(length as f64, &sum)?;
    DIVIDE.apply(sum, count)?.reshaped(&dims)
}

pub fn standardise(x: Array, axes: &[i64], epsilon: f64) -> Result<Array> {
    let centred = SUBTRACT.apply(x.clone(), mean(x, axes)?)?;
    let variance = reduce(SQUARE.apply(centred.clone())?, Reduction::Mean, axes, true)?;
    MULTIPLY.apply(centred, inverse_deviation(variance, epsilon)?)
}

fn standardise_groups(x: Array, norm: &Norm) -> Result<Array> {
    let (dims, axis) = (x.dims().to_vec(), x.axis(norm.axes.first().copied().unwrap_or(-1))?);
    let [_, channels, after] = x.around(axis);
    let groups = norm.groups.and_then(|groups| usize::try_from(groups).ok()).unwrap_or(channels);
    if axis == 0 || groups == 0 || !channels.is_multiple_of(groups) {
        return Err(Error::new(format!("axis {axis} of {x} cannot be split into {groups} groups")));
    }
    let grouped = x.reshaped(&[dims[0], dims[1..axis].iter().product(), groups, channels / groups * after])?;
    standardise(grouped, &[1, 3], norm.epsilon)?.reshaped(&dims)
}

fn local_response(x: &Array, neighbours: &Neighbours, bias: f64) -> Result<Array> {
    let (radius, (_, [channels])) = (usize::try_from(neighbours.radius).unwrap_or(0), x.last_dims()?);
    let (values, mut out) = (x.to::<f32>()?, memory::with_room::<f32>(x.dims())?);
    for pixel in values.chunks_exact(channels.max(1)) {
        for (channel, value) in pixel.iter().enumerate() {
            let near = &pixel[channel.saturating_sub(radius)..channels.min(channel.saturating_add(radius) + 1)];
            let squares: f32 = near.iter().map(|value| value * value).sum();
            out.push(value * (bias as f32 + neighbours.alpha as f32 * squares).powf(-neighbours.beta as f32));
        }
    }
    Array::new(x.dims(), out)?.cast(x.dtype())
}
