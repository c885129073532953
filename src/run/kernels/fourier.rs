//! Discrete Fourier transforms over the last axes. They are computed in double precision, and give complex128 or float64.

use rustfft::{FftDirection, FftPlannerScalar};

use super::{layout, slicing};
use crate::error::{Error, Result};
use crate::run::array::{Array, Complex64};
use crate::run::memory;
use crate::tensor::DType;

/// The inverse divides by the number of elements.
pub fn transform(array: Array, axes: usize, is_inverse: bool) -> Result<Array> {
    (first_axis(&array, axes)?..array.rank()).try_fold(array, |array, axis| along(array, axis, is_inverse))
}

/// Cuts or pads the signal to these lengths. Of the last axis it gives only the half that the rest mirrors.
pub fn real_forward(signal: Array, lengths: &[usize]) -> Result<Array> {
    fitted(transform(fitted(signal, lengths)?, lengths.len(), false)?, &halved(lengths))
}

pub fn real_inverse(spectrum: Array, lengths: &[usize]) -> Result<Array> {
    let half = fitted(spectrum, &halved(lengths))?;
    let (first, last) = (first_axis(&half, lengths.len())?, half.rank() - 1);
    let half = (first..last).try_fold(half, |array, axis| along(array, axis, true))?;
    let mut whole = fitted(half, lengths)?.cast(DType::Complex128)?;
    let length = whole.dims()[last];
    for row in whole.slice_mut::<Complex64>()?.chunks_mut(length.max(1)) {
        (length / 2 + 1..length).for_each(|bin| row[bin] = row[length - bin].conj());
    }
    along(whole, last, true)?.cast(DType::Float64)
}

fn first_axis(array: &Array, axes: usize) -> Result<usize> {
    let first = array.rank().checked_sub(axes).filter(|_| axes > 0);
    first.ok_or_else(|| Error::new(format!("{array} cannot be transformed over {axes} axes")))
}

fn halved(lengths: &[usize]) -> Vec<usize> {
    let mut halved = lengths.to_vec();
    if let Some(last) = halved.last_mut().filter(|last| **last > 0) {
        *last = *last / 2 + 1;
    }
    halved
}

/// With its last axes cut or padded to these lengths.
fn fitted(array: Array, lengths: &[usize]) -> Result<Array> {
    let wanted = [&array.dims()[..first_axis(&array, lengths.len())?], lengths].concat();
    let kept: Vec<_> = wanted.iter().zip(array.dims()).map(|(&wanted, &own)| wanted.min(own)).collect();
    let paddings: Vec<_> = wanted.iter().zip(&kept).map(|(wanted, kept)| [0, wanted - kept]).collect();
    layout::pad(slicing::block(&array, &vec![0; kept.len()], &kept)?, &paddings, None)
}

fn along(array: Array, axis: usize, is_inverse: bool) -> Result<Array> {
    let mut order: Vec<_> = (0..array.rank()).collect();
    order.swap(axis, array.rank() - 1);
    let length = array.dims()[axis];
    let mut rows = layout::transpose(array.cast(DType::Complex128)?, &order)?;
    if rows.count() > 0 {
        // A length with a large prime factor takes tables of several times its size.
        memory::require_room(length, 8 * size_of::<Complex64>())?;
        let values = rows.slice_mut::<Complex64>()?;
        let direction = if is_inverse { FftDirection::Inverse } else { FftDirection::Forward };
        FftPlannerScalar::<f64>::new().plan_fft(length, direction).process(values);
        if is_inverse {
            values.iter_mut().for_each(|value| *value /= length as f64);
        }
    }
    layout::transpose(rows, &order)
}
