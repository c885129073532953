//! Arrays made from a few numbers, and the bands and diagonals of matrices.

use super::broadcast::broadcast_to;
use crate::error::{Error, Result};
use crate::run::array::{Array, Layout, Scalar};
use crate::run::memory;
use crate::tensor::{DType, Number};

pub fn fill(dims: &[usize], value: Array) -> Result<Array> {
    broadcast_to(value.reshaped(&[])?, dims)
}

/// From `start` up to `limit`, which is left out. It has the dtype of `start`.
pub fn range(start: &Array, limit: &Array, step: &Array) -> Result<Array> {
    let (from, to, by) = (start.real()?, limit.real()?, step.real()?);
    if by == 0.0 || (to - from) * by < 0.0 {
        return Err(Error::new(format!("there is no range from {from} to {to} in steps of {by}")));
    }
    if start.dtype().number() != Number::Float {
        let (from, by) = (start.integer()?, step.integer()?);
        let count = limit.integer()?.abs_diff(from).div_ceil(by.unsigned_abs()) as usize;
        return counted(count, |index| from.wrapping_add(by.wrapping_mul(index as i64)))?.cast(start.dtype());
    }
    // The count depends on how the quotient is rounded.
    let rounded = |value: f64| if start.dtype() == DType::Float64 { value } else { f64::from(value as f32) };
    let count = rounded(rounded(to - from) / by).abs().ceil() as usize;
    counted(count, |index| from + rounded(by * index as f64))?.cast(start.dtype())
}

/// `count` evenly spaced numbers, with both ends among them.
pub fn linspace(start: &Array, stop: &Array, count: usize) -> Result<Array> {
    let (from, to) = (start.real()?, stop.real()?);
    counted(count, |index| from + (to - from) * index as f64 / (count.max(2) - 1) as f64)?.cast(start.dtype())
}

/// A vector of a function of each index.
pub fn counted<T: Scalar>(count: usize, value: impl Fn(usize) -> T) -> Result<Array> {
    memory::require_room(count, size_of::<T>())?;
    Array::vector((0..count).map(value).collect())
}

/// Zeroes each matrix but for `below` diagonals under the main one and `above` over it. A negative number keeps all.
pub fn band_part(array: &Array, below: i64, above: i64) -> Result<Array> {
    let (_, [height, width]) = array.last_dims()?;
    let reach = |diagonals: i64| usize::try_from(diagonals).unwrap_or(usize::MAX);
    let mut band = Array::zeros(array.dtype(), array.dims())?;
    for line in 0..array.count() / width.max(1) {
        let row = line % height;
        let (first, end) = (row.saturating_sub(reach(below)), row.saturating_add(reach(above)).min(width - 1) + 1);
        let start = line * width + first;
        band.copy_runs(array, end.saturating_sub(first), &mut std::iter::once((start, start)))?;
    }
    Ok(band)
}

/// The sizes and the places of a diagonal of each matrix. A positive `offset` is above the main one.
fn diagonal_of(matrices: &Array, offset: i64) -> Result<(Vec<usize>, Layout)> {
    let (leading, [height, width]) = matrices.last_dims()?;
    let distance = usize::try_from(offset.unsigned_abs()).unwrap_or(usize::MAX);
    let (row, column) = if offset < 0 { (distance.min(height), 0) } else { (0, distance.min(width)) };
    let mut layout = Layout { start: row * width + column, ..Layout::dense(matrices.dims()) };
    layout.strides.splice(leading.len().., [width as isize + 1]);
    Ok(([leading, &[(height - row).min(width - column)]].concat(), layout))
}

pub fn diagonal(matrices: &Array, offset: i64) -> Result<Array> {
    let (dims, layout) = diagonal_of(matrices, offset)?;
    matrices.pick(&dims, &layout)
}

pub fn set_diagonal(mut matrices: Array, values: &Array, offset: i64) -> Result<Array> {
    let (dims, layout) = diagonal_of(&matrices, offset)?;
    values.require_dims(&dims)?;
    matrices.copy_block(&layout, values, &Layout::dense(&dims), &dims)?;
    Ok(matrices)
}

/// Square matrices of zeros with these main diagonals.
pub fn diagonal_matrices(values: &Array) -> Result<Array> {
    let (_, [size]) = values.last_dims()?;
    set_diagonal(Array::zeros(values.dtype(), &[values.dims(), &[size]].concat())?, values, 0)
}
