//! Quantised operators that round on the way, in the same places as LiteRT's reference kernels.

use super::broadcast::{broadcast_to, common_dims};
use super::fixed_point::{Levels, Multiplier};
use super::reduce::{Reduction, reduce};
use crate::error::{Error, Result};
use crate::run::array::Array;
use crate::run::memory;
use crate::tensor::DType;

/// The levels of two operands and of their result, and the range of the activation that follows.
#[derive(Clone, Copy)]
pub struct Pair {
    pub inputs: [Levels; 2],
    pub output: Levels,
    pub bounds: Option<[f32; 2]>,
}

impl Pair {
    /// `function` takes and gives distances from zero.
    fn combine(&self, [left, right]: [Array; 2], function: impl Fn(i64, i64) -> i64) -> Result<Array> {
        let dims = common_dims(left.dims(), right.dims())?;
        let mut results = self.inputs[0].distances(&broadcast_to(left, &dims)?)?;
        let others = self.inputs[1].distances(&broadcast_to(right, &dims)?)?;
        results.iter_mut().zip(others).for_each(|(result, other)| *result = function(*result, other));
        self.output.at(&dims, results, self.bounds)
    }

    /// Brings both operands to a common scale, with this many more bits. Returns their multipliers, and that scale.
    fn common_scale(&self, bits: u32) -> ([Multiplier; 2], f64) {
        let twice_larger = 2.0 * f64::from(self.inputs[0].scale.max(self.inputs[1].scale));
        let multipliers = self.inputs.map(|input| Multiplier::new(f64::from(input.scale) / twice_larger));
        (multipliers, twice_larger / f64::from(1 << bits))
    }

    /// The first operand, plus the second times `sign`.
    pub fn add(&self, operands: [Array; 2], sign: i64) -> Result<Array> {
        let bits = if self.output.dtype == DType::Int16 { 15 } else { 20 };
        let ([first, second], scale) = self.common_scale(bits);
        let last = Multiplier::new(scale / f64::from(self.output.scale));
        self.combine(operands, |a, b| last.apply(first.apply(a << bits) + sign * second.apply(b << bits)))
    }

    pub fn squared_difference(&self, operands: [Array; 2]) -> Result<Array> {
        let bits = if self.output.dtype == DType::Int16 { 0 } else { 7 };
        let ([first, second], scale) = self.common_scale(bits);
        let last = Multiplier::new(scale * scale / f64::from(self.output.scale));
        self.combine(operands, |a, b| last.apply((first.apply(a << bits) - second.apply(b << bits)).wrapping_pow(2)))
    }

    pub fn multiply(&self, operands: [Array; 2]) -> Result<Array> {
        let factor = Multiplier::new(f64::from(self.inputs[0].scale * self.inputs[1].scale / self.output.scale));
        self.combine(operands, |a, b| factor.apply(a.wrapping_mul(b)))
    }

    pub fn prelu(&self, operands: [Array; 2]) -> Result<Array> {
        let [input, slopes] = self.inputs.map(|levels| levels.scale);
        let [above, below] = [input, input * slopes].map(|scale| Multiplier::new(f64::from(scale / self.output.scale)));
        self.combine(operands, |a, b| if a < 0 { below.apply(a.wrapping_mul(b)) } else { above.apply(a) })
    }
}

/// To other levels, with the negative numbers times `slope`. Every kind of ReLU is this.
pub fn requantize(array: &Array, [from, to]: [Levels; 2], slope: f32, bounds: Option<[f32; 2]>) -> Result<Array> {
    let [above, below] = [from.scale, from.scale * slope].map(|scale| Multiplier::between(scale, to.scale));
    let scaled = from.distances(array)?.into_iter().map(|x| if x < 0 { below.apply(x) } else { above.apply(x) });
    to.at(array.dims(), scaled.collect(), bounds)
}

/// A sum or a mean.
pub fn total(array: &Array, [from, to]: [Levels; 2], reduction: Reduction, axes: &[i64], keeps: bool) -> Result<Array> {
    let sums = reduce(Array::new(array.dims(), from.distances(array)?)?, Reduction::Sum, axes, keeps)?;
    let terms = if reduction == Reduction::Mean { array.count() / sums.count().max(1) } else { 1 };
    let factor = Multiplier::between(from.scale, to.scale).over(terms);
    to.at(sums.dims(), sums.integers()?.iter().map(|&sum| factor.apply(sum)).collect(), None)
}

/// The positions of a bilinear resize have this many bits after the point.
const POSITION_BITS: u32 = 10;
const ONE: i64 = 1 << POSITION_BITS;

/// The two pixels that each of `to` pixels lies between, with their weights.
fn neighbours(from: usize, to: usize, aligns_corners: bool, has_half_pixels: bool) -> Vec<[(usize, i64); 2]> {
    let shorter = i64::from(aligns_corners && to > 1);
    let (last, to_span) = (from as i64 - 1, to as i64 - shorter);
    let step = (ONE * (from as i64 - shorter) + to_span / 2) / to_span.max(1);
    let around = |index: i64| {
        let position = index * step + if has_half_pixels { step / 2 - ONE / 2 } else { 0 };
        let (lower, upper) = ((position / ONE).clamp(0, last), ((position + ONE - 1) / ONE).clamp(0, last));
        let share = position - lower * ONE;
        [(lower as usize, ONE - share), (upper as usize, share)]
    };
    (0..to as i64).map(around).collect()
}

pub fn resize_bilinear(image: &Array, size: &[usize], aligns_corners: bool, has_half_pixels: bool) -> Result<Array> {
    let [batch, height, width, channels] = image.dims_of_rank()?;
    let (&[rows, columns], 1..) = (size, image.count()) else {
        return Err(Error::new(format!("{image} cannot be resized to {size:?}")));
    };
    let (dims, levels) = ([batch, rows, columns, channels], image.integers()?);
    let mut out = memory::with_room::<i64>(&dims)?;
    memory::require_room(rows.saturating_add(columns), size_of::<[(usize, i64); 2]>())?;
    let downs = neighbours(height, rows, aligns_corners, has_half_pixels);
    let acrosses = neighbours(width, columns, aligns_corners, has_half_pixels);
    for picture in levels.chunks_exact(height * width * channels) {
        for (down, across) in downs.iter().flat_map(|down| acrosses.iter().map(move |across| (down, across))) {
            for channel in 0..channels {
                let line =
                    |y: usize| across.iter().map(|&(x, it)| it * picture[(y * width + x) * channels + channel]).sum();
                let sum: i64 = down.iter().map(|&(y, weight)| i64::wrapping_mul(weight, line(y))).sum();
                out.push((sum + sum.signum() * ONE * ONE / 2) / (ONE * ONE));
            }
        }
    }
    Array::new(&dims, out)?.cast(image.dtype())
}
