//! Quantised numbers as TFLite has them, and its way of scaling integers without floats.

use super::parallel::{TASK_ELEMENTS, in_parts};
use crate::error::{Error, Result};
use crate::run::array::Array;
use crate::run::memory;
use crate::tensor::{DType, Number, Quantization};

/// The integers of a dtype, each of which stands for `scale × (level − zero)`.
#[derive(Clone, Copy, PartialEq)]
pub struct Levels {
    pub dtype: DType,
    pub scale: f32,
    pub zero: i64,
}

impl Levels {
    /// The least and the greatest.
    pub fn range(self) -> [i64; 2] {
        let bits = 8 * self.dtype.width().unwrap_or(1).min(4);
        if self.dtype.number() == Number::Unsigned {
            [0, (1 << bits) - 1]
        } else {
            [-1 << (bits - 1), (1 << (bits - 1)) - 1]
        }
    }

    /// The range of an activation that clamps to these real numbers.
    pub fn range_within(self, bounds: Option<[f32; 2]>) -> [i64; 2] {
        bounds.map_or(self.range(), |bounds| bounds.map(|bound| self.nearest(bound)))
    }

    pub fn nearest(self, real: f32) -> i64 {
        let [least, greatest] = self.range();
        ((real / self.scale).round() as i64).saturating_add(self.zero).clamp(least, greatest)
    }

    pub fn quantize(self, reals: &Array) -> Result<Array> {
        if sign_flip(self.dtype).is_none() {
            let levels = reals.to::<f32>()?.iter().map(|&real| self.nearest(real)).collect();
            return Array::new(reals.dims(), levels)?.cast(self.dtype);
        }
        let mut levels = Array::zeros(self.dtype, reals.dims())?;
        round_to_bytes(self, &reals.to()?, levels.bytes_mut()?);
        Ok(levels)
    }

    /// The distance of each level from zero.
    #[inline(never)]
    pub fn distances(self, levels: &Array) -> Result<Vec<i64>> {
        Ok(levels.integers()?.iter().map(|level| level.wrapping_sub(self.zero)).collect())
    }

    /// The levels at these distances from zero, within the range of an activation.
    #[inline(never)]
    pub fn at(self, dims: &[usize], mut distances: Vec<i64>, bounds: Option<[f32; 2]>) -> Result<Array> {
        let [least, greatest] = self.range_within(bounds);
        distances.iter_mut().for_each(|level| *level = level.saturating_add(self.zero).max(least).min(greatest));
        Array::new(dims, distances)?.cast(self.dtype)
    }
}

#[multiversion::multiversion(targets("x86_64+avx2"))]
fn round_to_bytes(levels: Levels, reals: &[f32], out: &mut [u8]) {
    /// A whole number that is added to this ends up in the low bits of the sum. Unlike a cast, that is vectorised.
    const LOW_BITS: f32 = (3 << 22) as f32;
    let ([least, greatest], zero) = (levels.range().map(|level| level as f32), levels.zero as f32);
    for (out, real) in out.iter_mut().zip(reals) {
        *out = (((real / levels.scale).round() + zero).max(least).min(greatest) + LOW_BITS).to_bits() as u8;
    }
}

/// A positive factor as `mantissa / 2³¹ × 2^exponent`.
#[derive(Clone, Copy)]
pub struct Multiplier {
    pub mantissa: i32,
    pub exponent: i32,
}

impl Multiplier {
    pub fn new(factor: f64) -> Self {
        let (fraction, exponent) = libm::frexp(factor);
        let (mantissa, exponent) = match (fraction * f64::from(1u32 << 31)).round() as i64 {
            0x8000_0000 => (1 << 30, exponent + 1),
            mantissa => (mantissa as i32, exponent),
        };
        if exponent < -31 { Self { mantissa: 0, exponent: 0 } } else { Self { mantissa, exponent: exponent.min(30) } }
    }

    /// From levels of the first scale to those of the second.
    pub fn between(from: f32, to: f32) -> Self {
        Self::new(f64::from(from) / f64::from(to))
    }

    pub fn apply(self, value: i64) -> i64 {
        self.apply_narrow(value as i32).into()
    }

    /// It rounds twice, as LiteRT does: the product's high half, and then the shift.
    #[inline(always)]
    pub fn apply_narrow(self, value: i32) -> i32 {
        let raised = value.wrapping_shl(self.exponent.max(0) as u32);
        let high = (i64::from(raised) * i64::from(self.mantissa) + (1 << 30)) >> 31;
        shift_rounding(high as i32, (-self.exponent).max(0) as u32)
    }

    /// For the 48-bit sums of int16, which leave room for only half of the mantissa.
    pub fn apply_wide(self, value: i64) -> i64 {
        let shift = (15 - self.exponent).max(1);
        value.saturating_mul(self.short_mantissa()).saturating_add(1 << (shift - 1)) >> shift
    }

    /// Over 2¹⁵.
    pub fn short_mantissa(self) -> i64 {
        ((i64::from(self.mantissa) + (1 << 15)) >> 16).min(i16::MAX.into())
    }

    /// The same factor divided by a count, with no loss from rounding the quotient first.
    pub fn over(self, count: usize) -> Self {
        let count = count.max(1) as i64;
        let shift = (count.ilog2() as i32).min(32).min(31 + self.exponent);
        Self { mantissa: ((i64::from(self.mantissa) << shift) / count) as i32, exponent: self.exponent - shift }
    }
}

/// Divides by a power of two. Halves go away from zero.
#[inline(always)]
pub fn shift_rounding(value: i32, bits: u32) -> i32 {
    let nearly_half = (1u32.wrapping_shl(bits) - u32::from(value < 0)) >> 1;
    value.wrapping_add(nearly_half as i32).wrapping_shr(bits)
}

/// For an 8-bit dtype, the bits to flip to get a uint8. Flipping the top bit of an int8 adds 128.
pub fn sign_flip(dtype: DType) -> Option<u8> {
    match dtype {
        DType::Int8 => Some(128),
        DType::Uint8 => Some(0),
        _ => None,
    }
}

/// Levels less their zero, as `f32`.
pub fn centred(levels: &Array, zero: i64) -> Result<Array> {
    let mut out = memory::zeros::<f32>(levels.dims())?;
    if let Some(flip) = sign_flip(levels.dtype()) {
        let (bytes, zero) = (levels.bytes(), zero as f32 + f32::from(flip));
        in_parts(&mut out, TASK_ELEMENTS, &|task, out, _| {
            centre_bytes(&bytes[task * TASK_ELEMENTS..], flip, zero, out);
            Ok(())
        })?;
    } else {
        out.iter_mut().zip(&*levels.integers()?).for_each(|(out, level)| *out = level.wrapping_sub(zero) as f32);
    }
    Array::new(levels.dims(), out)
}

#[multiversion::multiversion(targets("x86_64+avx2"))]
fn centre_bytes(bytes: &[u8], flip: u8, zero: f32, out: &mut [f32]) {
    for (out, byte) in out.iter_mut().zip(bytes) {
        *out = f32::from(byte ^ flip) - zero;
    }
}

pub fn dequantize(levels: &Array, quantization: &Quantization) -> Result<Array> {
    let Quantization { scales, zero_points, axis } = quantization;
    let [_, count, inner] = match scales.len() {
        1 => [1, 1, levels.count()],
        _ => levels.around(levels.axis(*axis as i64)?),
    };
    if count != scales.len() {
        return Err(Error::damaged(format!("{} scales do not suit {levels}", scales.len())));
    }
    let mut reals = centred(levels, 0)?;
    for (index, run) in reals.slice_mut::<f32>()?.chunks_exact_mut(inner.max(1)).enumerate() {
        let zero = zero_points.get(index % count).or(zero_points.first()).map_or(0.0, |&zero| zero as f32);
        let scale = scales[index % count];
        run.iter_mut().for_each(|value| *value = (*value - zero) * scale);
    }
    Ok(reals)
}

/// Dynamic-range quantisation: rounds each run of `length` values to the int8 levels of its own range.
pub fn round_to_own_range(values: &mut [f32], length: usize, is_asymmetric: bool) {
    for run in values.chunks_exact_mut(length.max(1)) {
        let (low, high) = run.iter().fold((0f32, 0f32), |(low, high), &value| (low.min(value), high.max(value)));
        if low == high {
            continue;
        }
        let (scale, inverse, zero, least) = if is_asymmetric {
            let scale = (f64::from(high) - f64::from(low)) / 255.0;
            let (below, above) = (f64::from(low) / scale, f64::from(high) / scale);
            let zero = if 128.0 - below < 127.0 + above { -128.0 - below } else { 127.0 - above };
            (scale as f32, 1.0 / scale as f32, zero.clamp(-128.0, 127.0).round() as f32, -128.0)
        } else {
            (high.max(-low) / 127.0, 127.0 / high.max(-low), 0.0, -127.0)
        };
        run.iter_mut()
            .for_each(|value| *value = ((zero + *value * inverse).round().clamp(least, 127.0) - zero) * scale);
    }
}
