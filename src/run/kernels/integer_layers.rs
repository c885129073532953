//! Quantised convolutions and products, computed exactly by the kernels for `f32`.
//!
//! An `f32` holds every integer up to 2²⁴, so a sum of products of levels is exact in any order while the magnitudes of
//! its terms add up to no more than that. For int8 that holds for over 500 terms. Where it does not, the input is
//! written in digits that are small enough: with digits of 4 bits, `W·x` is `16 × W·(x / 16) + W·(x % 16)`.

use rayon::prelude::*;

use super::fixed_point::{Levels, Multiplier, TASK_ELEMENTS};
use crate::error::{Error, Result};
use crate::run::array::Array;
use crate::run::memory;
use crate::tensor::DType;

const EXACT_LIMIT: u64 = 1 << 24;
/// A whole number that is added to this ends up in the low bits of the sum. Unlike a cast, that is vectorised.
const LOW_BITS: f64 = (3u64 << 51) as f64;
/// The channels' factors are repeated to this length, so that the loop over them is a long one.
const MIN_PERIOD: usize = 256;

/// Applies a linear function to whole numbers of up to `bits` bits and a sign. `gain` bounds the sum of the magnitudes
/// of the weights behind one result. The sums are `f32` where that is exact, and `f64` otherwise.
pub fn exact_sums(input: Array, bits: u32, gain: u64, linear: &dyn Fn(Array) -> Result<Array>) -> Result<Array> {
    let digit_bits = (EXACT_LIMIT / gain.max(1) + 1).ilog2().max(1);
    if digit_bits >= bits {
        return linear(input);
    }
    let (mut dims, mut totals) = (Vec::new(), Vec::new());
    for shift in (0..bits).step_by(digit_bits as usize) {
        let digit = |&value: &f32| (((value.abs() as u32 >> shift) & ((1 << digit_bits) - 1)) as f32).copysign(value);
        let sums = linear(Array::new(input.dims(), input.slice()?.iter().map(digit).collect())?)?;
        if shift == 0 {
            (dims, totals) = (sums.dims().to_vec(), memory::zeros::<f64>(sums.dims())?);
        }
        let weight = f64::from(1 << shift);
        totals.iter_mut().zip(sums.slice::<f32>()?).for_each(|(total, &sum)| *total += weight * f64::from(sum));
    }
    Array::new(&dims, totals)
}

/// The `gain` of int8 weights that lie in rows, one for each result.
#[multiversion::multiversion(targets("x86_64+avx2"))]
pub fn largest_row_sum(weights: &[i8], length: usize) -> u64 {
    let mut largest = 0;
    for row in weights.chunks_exact(length.max(1)) {
        let sum = row.iter().fold(0u32, |sum, weight| sum.wrapping_add(weight.unsigned_abs().into()));
        largest = largest.max(sum);
    }
    largest.into()
}

/// From sums to the levels of the output.
pub struct Rescaling {
    /// One for all channels, or one for each. The channels are the last axis.
    pub multipliers: Vec<Multiplier>,
    pub output: Levels,
    pub bounds: Option<[f32; 2]>,
    pub apply: Rounding,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Rounding {
    /// [`Multiplier::apply`]
    Twice,
    /// [`Multiplier::apply_wide`]
    Wide,
}

/// A bias and a multiplier for each element of a stretch of the sums.
struct Period {
    biases: Vec<i64>,
    mantissas: Vec<i32>,
    exponents: Vec<i32>,
    zero: i64,
    range: [i64; 2],
}

impl Rescaling {
    pub fn apply(&self, sums: &Array, bias: Option<&Array>) -> Result<Array> {
        let channels = sums.last_dims::<1>()?.1[0].max(1);
        let biases = bias.map_or(Ok(vec![0; channels].into()), Array::integers)?;
        if biases.len() != channels || ![1, channels].contains(&self.multipliers.len()) {
            return Err(Error::damaged(format!("its bias or its scales do not suit {channels} channels")));
        }
        let multipliers = self.multipliers.iter().cycle();
        if (sums.dtype(), self.output.dtype.width(), self.apply) != (DType::Float32, Some(1), Rounding::Twice) {
            let apply = if self.apply == Rounding::Wide { Multiplier::apply_wide } else { Multiplier::apply };
            let (totals, each) = (sums.to::<i64>()?, biases.iter().cycle().zip(multipliers));
            let scaled = totals.iter().zip(each).map(|(sum, (&bias, &factor))| apply(factor, sum.wrapping_add(bias)));
            return self.output.at(sums.dims(), scaled.collect(), self.bounds);
        }
        let length = MIN_PERIOD.next_multiple_of(channels);
        let (mantissas, exponents) = multipliers.take(length).map(|it| (it.mantissa, it.exponent)).unzip();
        let (zero, range) = (self.output.zero, self.output.range_within(self.bounds));
        let period = Period { biases: biases.repeat(length / channels), mantissas, exponents, zero, range };
        let (mut out, task) = (memory::zeros::<u8>(sums.dims())?, TASK_ELEMENTS.next_multiple_of(length));
        out.par_chunks_mut(task)
            .zip(sums.slice()?.par_chunks(task))
            .for_each(|(out, sums)| rescale(&period, sums, out));
        let levels = Array::new(sums.dims(), out)?;
        if self.output.dtype == DType::Uint8 {
            Ok(levels)
        } else {
            Array::of_bytes(DType::Int8, sums.dims(), levels.bytes())
        }
    }
}

#[multiversion::multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
fn rescale(period: &Period, sums: &[f32], out: &mut [u8]) {
    let (zero, [least, greatest], length) = (period.zero, period.range, period.biases.len());
    for (out, sums) in out.chunks_mut(length).zip(sums.chunks(length)) {
        let count = out.len();
        let (sums, biases) = (&sums[..count], &period.biases[..count]);
        let (mantissas, exponents) = (&period.mantissas[..count], &period.exponents[..count]);
        for index in 0..count {
            let sum = ((f64::from(sums[index]) + LOW_BITS).to_bits() as i64).wrapping_add(biases[index]);
            let scaled = Multiplier { mantissa: mantissas[index], exponent: exponents[index] }.apply(sum);
            out[index] = (scaled + zero).max(least).min(greatest) as u8;
        }
    }
}
