//! Quantised operators that round on the way, in the same places as LiteRT's reference kernels.

use super::broadcast::{broadcast_to, common_dims};
use super::fixed_point::{Levels, Multiplier, shift_rounding, sign_flip};
use super::reduce::{Reduction, reduce};
use crate::error::{Error, Result};
use crate::run::array::Array;
use crate::run::memory;
use crate::tensor::DType;

/// Bytes get this many more bits before they are added.
const BYTE_SUM_BITS: u32 = 20;

/// The levels of two operands and of their result, and the range of the activation that follows.
#[derive(Clone, Copy)]
pub struct Pair {
    pub inputs: [Levels; 2],
    pub output: Levels,
    pub bounds: Option<[f32; 2]>,
}

impl Pair {
    /// `function` takes and gives distances from zero.
    fn combine(&self, operands: [Array; 2], function: impl Fn(i64, i64) -> i64) -> Result<Array> {
        self.combine_all(operands, &|results, others| {
            results.iter_mut().zip(others).for_each(|(result, &other)| *result = function(*result, other));
        })
    }

    #[inline(never)]
    fn combine_all(&self, [left, right]: [Array; 2], function: &dyn Fn(&mut [i64], &[i64])) -> Result<Array> {
        let dims = common_dims(left.dims(), right.dims())?;
        let mut results = self.inputs[0].distances(&broadcast_to(left, &dims)?)?;
        let others = self.inputs[1].distances(&broadcast_to(right, &dims)?)?;
        function(&mut results, &others);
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
        let bits = if self.output.dtype == DType::Int16 { 15 } else { BYTE_SUM_BITS };
        let ([first, second], scale) = self.common_scale(bits);
        let last = Multiplier::new(scale / f64::from(self.output.scale));
        let ([left, right], dtype) = (&operands, self.output.dtype);
        let is_plain = left.dims() == right.dims() && [left.dtype(), right.dtype()] == [dtype; 2];
        let Some(flip) = sign_flip(dtype).filter(|_| is_plain && sign == 1) else {
            return self.combine(operands, |a, b| last.apply(first.apply(a << bits) + sign * second.apply(b << bits)));
        };
        let mut sums = Array::zeros(dtype, left.dims())?;
        add_bytes(self, flip, [first, second, last], left.bytes(), right.bytes(), sums.bytes_mut()?);
        Ok(sums)
    }

    pub fn squared_difference(&self, operands: [Array; 2]) -> Result<Array> {
        let bits = if self.output.dtype == DType::Int16 { 0 } else { 7 };
        let ([first, second], scale) = self.common_scale(bits);
        let last = Multiplier::new(scale * scale / f64::from(self.output.scale));
        self.combine(operands, |a, b| last.apply((first.apply(a << bits) - second.apply(b << bits)).wrapping_pow(2)))
    }

    pub fn multiply(&self, operands: [Array; 2]) -> Result<Array> {
        let [first, second] = self.inputs.map(|levels| f64::from(levels.scale));
        let factor = Multiplier::new(first * second / f64::from(self.output.scale));
        self.combine(operands, |a, b| factor.apply(a.wrapping_mul(b)))
    }

    pub fn prelu(&self, operands: [Array; 2]) -> Result<Array> {
        let [input, slopes] = self.inputs.map(|levels| levels.scale);
        let [above, below] = [input, input * slopes].map(|scale| Multiplier::new(f64::from(scale / self.output.scale)));
        self.combine(operands, |a, b| if a < 0 { below.apply(a.wrapping_mul(b)) } else { above.apply(a) })
    }
}

/// The sum in a residual block, which is common enough for a loop of its own.
#[multiversion::multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
fn add_bytes(pair: &Pair, flip: u8, factors: [Multiplier; 3], left: &[u8], right: &[u8], out: &mut [u8]) {
    let zeros = pair.inputs.map(|levels| (levels.zero + i64::from(flip)) as i32);
    let ([least, greatest], zero) =
        (pair.output.range_within(pair.bounds).map(|it| it as i32), pair.output.zero as i32);
    for ((out, left), right) in out.iter_mut().zip(left).zip(right) {
        let first = factors[0].apply_narrow(i32::from(left ^ flip).wrapping_sub(zeros[0]) << BYTE_SUM_BITS);
        let second = factors[1].apply_narrow(i32::from(right ^ flip).wrapping_sub(zeros[1]) << BYTE_SUM_BITS);
        *out = factors[2].apply_narrow(first.wrapping_add(second)).wrapping_add(zero).max(least).min(greatest) as u8;
    }
}

/// To other levels, with the negative numbers times `slope`. Every kind of ReLU is this.
pub fn requantize(array: &Array, [from, to]: [Levels; 2], slope: f32, bounds: Option<[f32; 2]>) -> Result<Array> {
    let [above, below] = [from.scale, from.scale * slope].map(|scale| Multiplier::between(scale, to.scale));
    let scaled = from.distances(array)?.into_iter().map(|x| if x < 0 { below.apply(x) } else { above.apply(x) });
    to.at(array.dims(), scaled.collect(), bounds)
}

/// `x × relu6(x + 3) / 6` of bytes, with both factors as 16-bit fractions.
pub fn hard_swish(array: &Array, [from, to]: [Levels; 2]) -> Result<Array> {
    let fine_scale = from.scale / 128.0;
    let [value, gate] = [to.scale, 3.0 / 32768.0].map(|scale| Multiplier::new((fine_scale / scale).into()));
    let times = |x: i64, factor: Multiplier| (x * factor.short_mantissa() + (1 << 14)) >> 15;
    let raised = |x: i64, bits: i32| (x << bits.max(0)).clamp(i16::MIN.into(), i16::MAX.into());
    let lowered = |x: i64, bits: i32| i64::from(shift_rounding(x as i32, bits.max(0) as u32));
    let swish = |distance: i64| {
        let fine = distance.clamp(-255, 255) * 128;
        let opening = raised(times(raised(fine, gate.exponent - 1), gate), gate.exponent.min(1));
        let share = (lowered(opening, -gate.exponent) + (1 << 15)) >> 1;
        lowered(share * times(fine, value) / (1 << 15), -value.exponent)
    };
    to.at(array.dims(), from.distances(array)?.into_iter().map(swish).collect(), None)
}

/// An int16 function is interpolated between knots that are this many levels apart.
const KNOT_BITS: u32 = 7;

/// A function from int16 to int16, as 513 knots.
pub struct Curve(Vec<i64>);

impl Curve {
    /// Each knot is moved by half of the error in the middle of its segment.
    pub fn new([from, to]: [Levels; 2], function: &dyn Fn(Array) -> Result<Array>) -> Result<Self> {
        let ends = |levels: Levels| levels.range().map(|level| levels.scale * (level - levels.zero) as f32);
        let ([low, high], [least, greatest], segments) = (ends(from), ends(to), 1 << (16 - KNOT_BITS));
        let step = (high - low) / segments as f32;
        let points = (0..=segments).flat_map(|knot| [0.0, step / 2.0].map(|more| low + knot as f32 * step + more));
        let values = function(Array::vector(points.collect::<Vec<f32>>())?)?;
        let levels: Vec<_> =
            values.slice::<f32>()?.iter().map(|value| value * (65536.0 / (greatest - least))).collect();
        let knot = |at: usize| {
            let (start, middle) = (levels[at].round(), levels[at + 1].round());
            let error = levels.get(at + 2).map_or(0.0, |end| ((end + start) / 2.0).round() - middle);
            i64::from((start - if error.is_finite() { (error / 2.0).round() } else { 0.0 }) as i16)
        };
        Ok(Self((0..levels.len()).step_by(2).map(knot).collect()))
    }

    pub fn apply(&self, mut levels: Array) -> Result<Array> {
        for level in levels.slice_mut::<i16>()? {
            let place = level.abs_diff(i16::MIN);
            let (knot, past) = (usize::from(place >> KNOT_BITS), i64::from(place % (1 << KNOT_BITS)));
            let rise = ((self.0[knot + 1] - self.0[knot]) * past + (1 << (KNOT_BITS - 1))) >> KNOT_BITS;
            *level = (self.0[knot] + rise) as i16;
        }
        Ok(levels)
    }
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
    let (&[rows, columns], 1.., Some(1 | 2)) = (size, image.count(), image.dtype().width()) else {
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
