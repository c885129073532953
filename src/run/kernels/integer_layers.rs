//! Quantised convolutions and products, computed exactly by the kernels for `f32`.
//!
//! An `f32` holds every integer up to 2²⁴, so a sum of products of levels is exact in any order while the magnitudes of
//! its terms add up to no more than that. For int8 that holds for 256 terms. Where it does not, the input is
//! written in digits that are small enough: with digits of 4 bits, `W·x` is `16 × W·(x / 16) + W·(x % 16)`.

use crate::error::Result;
use crate::run::array::Array;
use crate::run::memory;

const EXACT_LIMIT: u64 = 1 << 24;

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
