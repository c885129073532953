//! TensorFlow's own quantisation, which states a range of real numbers where TFLite states a scale.

use super::broadcast::unsupported_dtype;
use crate::error::{Error, Result};
use crate::run::array::Array;
use crate::run::real::integer_range;
use crate::tensor::{DType, Number};

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// The ends of the range are the ends of the dtype.
    MinCombined,
    /// The same, moved a little so that zero is exact.
    MinFirst,
    /// Zero is zero, and the range only gives the scale.
    Scaled,
}

/// The least and the greatest real number: one pair, or one for each index along `axis`.
pub struct Ranges<'a> {
    pub low: &'a Array,
    pub high: &'a Array,
    pub axis: Option<i64>,
}

impl Ranges<'_> {
    /// Makes a function of each range, and applies it to the elements that the range is for.
    fn apply<F: Fn(f32) -> f32>(&self, array: Array, mut function: impl FnMut(f32, f32) -> F) -> Result<Array> {
        let mut array = array.cast(DType::Float32)?;
        let [_, count, inner] = match self.axis {
            Some(axis) => array.around(array.axis(axis)?),
            None => [1, 1, array.count()],
        };
        if (self.low.count(), self.high.count()) != (count, count) {
            return Err(Error::new(format!("{} and {} are no ranges for {array}", self.low, self.high)));
        }
        let (low, high) = (self.low.to::<f32>()?, self.high.to::<f32>()?);
        let functions: Vec<_> = low.iter().zip(&*high).map(|(&low, &high)| function(low, high)).collect();
        for (run, function) in array.slice_mut::<f32>()?.chunks_exact_mut(inner.max(1)).zip(functions.iter().cycle()) {
            run.iter_mut().for_each(|value| *value = function(*value));
        }
        Ok(array)
    }
}

/// The least and the greatest integer of a dtype.
fn levels(dtype: DType) -> Result<(f32, f32)> {
    let (least, greatest) = integer_range(dtype);
    match dtype.number() {
        Number::Signed | Number::Unsigned => Ok((least as f32, greatest as f32)),
        _ => Err(unsupported_dtype(dtype)),
    }
}

pub fn dequantize(array: Array, ranges: &Ranges<'_>, mode: Mode, is_narrow: bool) -> Result<Array> {
    let (least, greatest) = levels(array.dtype())?;
    ranges.apply(array, |low, high| {
        let step = (high - low) / (greatest - least);
        let (first, scale, offset) = match mode {
            Mode::MinCombined => (least, step, low),
            Mode::MinFirst if low == high => (least, step, low),
            // TensorFlow flushes so small a step to zero, and then divides by it.
            Mode::MinFirst if step.is_subnormal() => (least, step, f32::NAN),
            Mode::MinFirst => (least, step, (low / step).round() * step),
            Mode::Scaled if least == 0.0 => (0.0, high / greatest, 0.0),
            Mode::Scaled => (0.0, (low / (least + f32::from(is_narrow))).max(high / greatest), 0.0),
        };
        move |level| (level - first) * scale + offset
    })
}

/// The integers, and the ranges that they came to stand for.
pub fn quantize(
    array: Array,
    ranges: &Ranges<'_>,
    dtype: DType,
    mode: Mode,
    rounding: Rounding,
    minimum_range: f32,
) -> Result<[Array; 3]> {
    let ((least, greatest), round) = (levels(dtype)?, rounding.round);
    let (mut lows, mut highs) = (Vec::new(), Vec::new());
    let levels = ranges.apply(array, |low, high| {
        let margin = low.abs().max(high.abs()).max(1.0) * minimum_range;
        let (mut low, mut high) = (low.min(0.0), high.max(low.min(0.0) + margin).max(0.0));
        let mut scale = ((f64::from(greatest) - f64::from(least)) / f64::from(high - low)) as f32;
        if mode == Mode::Scaled {
            (scale, low, high) = symmetric(least + f32::from(rounding.is_narrow), greatest, low, high);
        }
        lows.push(low);
        highs.push(high);
        move |value: f32| match mode {
            Mode::MinCombined => ((value.max(low).min(high) - low) * scale + least).round(),
            Mode::MinFirst => ((value * scale).round() - (low * scale).round() + least).clamp(least, greatest),
            Mode::Scaled => round(value.max(low).min(high) * scale),
        }
    })?;
    Ok([levels.cast(dtype)?, Array::new(ranges.low.dims(), lows)?, Array::new(ranges.high.dims(), highs)?])
}

/// The largest scale at which the range fits the levels with zero at zero, and the range that the levels then cover.
fn symmetric(least: f32, greatest: f32, low: f32, high: f32) -> (f32, f32, f32) {
    let side = |level: f32, end: f32| if level * end > 0.0 { level / end } else { f32::MAX };
    let scale = side(least, low).min(side(greatest, high));
    (scale, least / scale, greatest / scale)
}

#[derive(Clone, Copy)]
pub struct Rounding {
    pub round: fn(f32) -> f32,
    /// The least level is not used.
    pub is_narrow: bool,
}

/// Rounds to the nearest of the `2^bits` levels of a range, which is first nudged so that zero is one of them.
pub fn fake_quantize(array: Array, ranges: &Ranges<'_>, bits: i32, is_narrow: bool) -> Result<Array> {
    let (least, greatest) = (f32::from(is_narrow), 2f32.powi(bits) - 1.0);
    ranges.apply(array, |low, high| {
        let (step, is_unset) = ((high - low) / (greatest - least), low == 0.0 && high == 0.0);
        let (scale, zero) = ((greatest - least) / (high - low), (least - low / step).max(least).min(greatest).round());
        let (low, high) = ((least - zero) * step, (greatest - zero) * step);
        move |value: f32| match is_unset {
            true => 0.0,
            false => ((value.max(low).min(high) - low) * scale + 0.5).floor() * step + low,
        }
    })
}

/// Rounds to levels that have zero at zero.
pub fn round_symmetrically(
    array: Array,
    ranges: &Ranges<'_>,
    bits: i32,
    is_signed: bool,
    rounding: Rounding,
) -> Result<Array> {
    let (dtype, count) = (array.dtype(), 2f32.powi(bits));
    let least = if is_signed { f32::from(rounding.is_narrow) - count / 2.0 } else { 0.0 };
    let rounded = ranges.apply(array, |low, high| {
        let (scale, low, high) = symmetric(least, if is_signed { count / 2.0 } else { count } - 1.0, low, high);
        move |value: f32| (rounding.round)(value.max(low).min(high) * scale) / scale
    });
    rounded?.cast(dtype)
}
