//! How far one tensor is from another, in real units.

use crate::error::Result;
use crate::run::array::Array;
use crate::tensor::{DType, Number};

/// How many elements stand for a tensor while its counterpart is sought.
const SAMPLED: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Gap {
    /// The largest absolute difference. It is infinite where only one side is finite, and for unequal strings.
    pub max_abs: f64,
    /// The first tensor's power over that of the difference, in decibels. It is infinite if they are equal.
    pub sqnr_db: f64,
    /// The first tensor's largest finite absolute value.
    pub magnitude: f64,
}

impl Gap {
    /// Both have the same number of elements. NaN equals NaN.
    pub fn between(ours: &Array, theirs: &Array) -> Result<Self> {
        if ours.dtype() == DType::String || theirs.dtype() == DType::String {
            let are_equal = ours.strings().ok() == theirs.strings().ok();
            let (max_abs, sqnr_db) = if are_equal { (0.0, f64::INFINITY) } else { (f64::INFINITY, f64::NEG_INFINITY) };
            return Ok(Self { max_abs, sqnr_db, magnitude: 0.0 });
        }
        let (mut max_abs, mut magnitude, mut signal, mut noise) = (0f64, 0f64, 0.0, 0.0);
        for (one, other) in numbers(ours)?.into_iter().zip(numbers(theirs)?) {
            let difference = match (one - other).abs() {
                _ if one == other || one.is_nan() && other.is_nan() => 0.0,
                difference if difference.is_nan() => f64::INFINITY,
                difference => difference,
            };
            (max_abs, noise) = (max_abs.max(difference), noise + difference * difference);
            if one.is_finite() {
                (magnitude, signal) = (magnitude.max(one.abs()), signal + one * one);
            }
        }
        let sqnr_db = if max_abs == 0.0 { f64::INFINITY } else { 10.0 * (signal / noise).log10() };
        Ok(Self { max_abs, sqnr_db, magnitude })
    }
}

pub fn decibels(level: f64) -> String {
    if level == f64::INFINITY { "equal".to_owned() } else { format!("{level:.1} dB") }
}

/// A complex number counts as its two parts.
fn numbers(array: &Array) -> Result<Vec<f64>> {
    match array.dtype().number() {
        Number::Complex => Ok(bytemuck::cast_slice(&array.to::<crate::run::array::Complex64>()?).to_vec()),
        _ => Ok(array.to::<f64>()?.into_owned()),
    }
}

/// A tensor's shape and some of its values.
pub struct Sketch {
    /// Without the axes of size 1, which converters add and remove.
    pub dims: Vec<usize>,
    values: Vec<f64>,
}

impl Sketch {
    pub fn of(array: &Array) -> Result<Self> {
        let (values, count) = (array.values()?, array.count() as u64);
        // A large prime stride visits all channels and places, where an even one would keep to a few.
        let indices = (0..count.min(SAMPLED as u64)).map(|nth| nth * 2_147_483_647 % count);
        let finite = |index| values.get(index).real().filter(|value| value.is_finite()).unwrap_or(0.0);
        Ok(Self {
            dims: array.dims().iter().copied().filter(|&size| size != 1).collect(),
            values: indices.map(finite).collect(),
        })
    }

    /// From 0 for equal values to about 1 for unrelated ones. It is measured against their spread, not their size, so
    /// that two tensors are not alike merely for being positive.
    pub fn unlikeness(&self, other: &Self) -> f64 {
        let noise: f64 = self.values.iter().zip(&other.values).map(|(one, other)| (one - other) * (one - other)).sum();
        if noise == 0.0 { 0.0 } else { noise / (self.spread() + other.spread()) }
    }

    pub fn is_constant(&self) -> bool {
        self.values.len() > 1 && self.values.iter().all(|&value| value == self.values[0])
    }

    fn spread(&self) -> f64 {
        let mean = if self.values.len() > 2 { self.values.iter().sum::<f64>() / self.values.len() as f64 } else { 0.0 };
        self.values.iter().map(|value| (value - mean) * (value - mean)).sum()
    }
}
