//! Between a quantised array's stored integers and the real numbers that they stand for.

use super::array::Array;
use super::memory;
use crate::error::{Error, Result};
use crate::tensor::{DType, Number, Quantization, Scheme};

/// The least and the greatest value of an integer dtype.
pub fn integer_range(dtype: DType) -> (f64, f64) {
    let count = 2f64.powi(8 * dtype.width().unwrap_or(1) as i32);
    if dtype.number() == Number::Signed { (-count / 2.0, count / 2.0 - 1.0) } else { (0.0, count - 1.0) }
}

/// The quantisation, if it is one that gives values of this dtype another meaning.
pub fn applying(quantization: Option<&Quantization>, dtype: DType) -> Option<&Quantization> {
    let is_integer = matches!(dtype.number(), Number::Signed | Number::Unsigned);
    quantization.filter(|it| is_integer && it.scales.iter().any(|&scale| scale != 0.0))
}

/// The array itself, unless it is quantised.
pub fn in_real_units(array: &Array, quantization: Option<&Quantization>) -> Result<Array> {
    let Some(quantization) = applying(quantization, array.dtype()) else { return Ok(array.clone()) };
    if let Some((scale, zero)) = one_for_all(quantization) {
        let mut reals = array.clone().cast(DType::Float32)?;
        reals.slice_mut::<f32>()?.iter_mut().for_each(|value| *value = (*value - zero) * scale);
        return Ok(reals);
    }
    let mut tensor = array.tensor();
    tensor.quantization = Some(Scheme::Affine(quantization.clone().into()));
    Array::load(&tensor.dequantized()?.values()?)
}

/// The nearest stored integers, and how many values were out of their range.
pub fn quantized(reals: &Array, quantization: &Quantization, dtype: DType) -> Result<(Array, usize)> {
    let refusal = || Error::unsupported("it has a scale for each channel").advise("Give it the stored integers.");
    let (scale, zero) = one_for_all(quantization).ok_or_else(refusal)?;
    let ((least, most), mut clipped) = (integer_range(dtype), 0);
    let mut stored = memory::with_room(reals.dims())?;
    for &real in reals.to::<f32>()?.iter() {
        if real.is_nan() {
            return Err(Error::new(format!("it is quantised to {dtype}, which has no NaN")));
        }
        let exact = f64::from((real / scale).round() + zero);
        // The top of a range, such as 1.0 for a scale of 1/256, is commonly one step out.
        clipped += usize::from(exact < least - 1.0 || exact > most + 1.0);
        stored.push(exact.clamp(least, most));
    }
    Ok((Array::new(reals.dims(), stored)?.cast(dtype)?, clipped))
}

fn one_for_all(quantization: &Quantization) -> Option<(f32, f32)> {
    let zero = quantization.zero_points.first().map_or(0.0, |&zero| zero as f32);
    if let [scale] = quantization.scales[..] { Some((scale, zero)) } else { None }
}
