//! Products of `f32` matrices, on slices. Every heavy kernel but the depthwise convolution ends here.
//!
//! A tall product is cut into tiles of rows, which the cores share. A tile's left operand is made only when it is
//! needed, and its result is finished while it is still in the cache.

use rten_gemm::{BiasVector, GemmExecutor, GemmInputA, GemmInputB, GemmOptions};
use rten_tensor::NdTensorView;

use super::parallel::{Scratch, in_parts};
use crate::error::{Error, Result};
use crate::run::memory;

/// A tile's operand and result together have about this many elements, so that they stay in one core's cache.
const TILE_ELEMENTS: usize = 1 << 16;
/// With fewer rows, reading the right operand again for each tile would cost more than the arithmetic.
const MIN_TILE_ROWS: usize = 48;
/// Up to this many rows are one tile, whose columns the cores share.
const MAX_UNTILED_ROWS: usize = 256;

thread_local! {
    static EXECUTOR: GemmExecutor = GemmExecutor::new();
}

#[derive(Clone, Copy)]
pub struct Matrix<'a> {
    pub values: &'a [f32],
    pub rows: usize,
    pub columns: usize,
    /// The values lie column by column.
    pub is_transposed: bool,
}

/// What is done to each row of a result.
#[derive(Clone, Copy, Default)]
pub struct Finish<'a> {
    pub bias: Option<&'a [f32]>,
    /// The least and the greatest value. A NaN stays a NaN.
    pub bounds: Option<[f32; 2]>,
}

/// The left operand of a product.
#[derive(Clone, Copy)]
pub enum Rows<'a> {
    Stored(&'a [f32]),
    /// Writes whole rows, from the one with this index on.
    Made(&'a (dyn Fn(usize, &mut [f32]) + Sync)),
}

impl<'a> Matrix<'a> {
    pub fn new(values: &'a [f32], rows: usize, columns: usize) -> Self {
        Self { values, rows, columns, is_transposed: false }
    }

    fn view(self) -> Result<NdTensorView<'a, f32, 2>> {
        let strides = if self.is_transposed { [1, self.rows] } else { [self.columns, 1] };
        NdTensorView::<f32, 2>::from_slice_with_strides([self.rows, self.columns], self.values, strides).map_err(fault)
    }
}

pub fn fault(cause: impl std::fmt::Display) -> Error {
    Error::internal(format!("a matrix product failed: {cause}"))
}

/// `out` starts as zeros.
pub fn multiply(left: Matrix<'_>, right: Matrix<'_>, out: &mut [f32]) -> Result<()> {
    if out.is_empty() || right.rows == 0 {
        return Ok(());
    }
    multiply_tile(left, GemmInputB::Unpacked(right.view()?), Finish::default(), out)
}

/// As many rows as `out` has room for, times `right`. `out` starts as zeros.
pub fn multiply_rows(left: Rows<'_>, right: Matrix<'_>, finish: Finish<'_>, out: &mut [f32]) -> Result<()> {
    let (depth, width) = (right.rows, right.columns);
    if out.is_empty() || depth == 0 {
        out.iter_mut().zip(finish.bias.unwrap_or_default().iter().cycle()).for_each(|(out, bias)| *out = *bias);
        clamp(out, finish.bounds);
        return Ok(());
    }
    let tile = |first: usize, right: GemmInputB<'_, f32>, out: &mut [f32], made: &mut Vec<f32>| {
        let count = out.len() / width;
        let values = match left {
            Rows::Stored(values) => &values[first * depth..][..count * depth],
            Rows::Made(make) => {
                made.resize(count * depth, 0.0);
                make(first, made);
                &made[..]
            }
        };
        multiply_tile(Matrix::new(values, count, depth), right, finish, out)
    };
    let (rows, right) = (out.len() / width, right.view()?);
    let each = tile_rows(rows, depth, width);
    if let Rows::Made(_) = left {
        memory::require_room(each.saturating_mul(depth), size_of::<f32>())?;
    }
    if each >= rows {
        return tile(0, GemmInputB::Unpacked(right), out, &mut Vec::new());
    }
    let packed = EXECUTOR.with(|executor| executor.prepack_b(right));
    in_parts(out, each * width, &|index, out, scratch| {
        tile(index * each, GemmInputB::Packed(&packed), out, &mut scratch.reals)
    })
}

/// As [`multiply_rows`], with each sum kept in `f64`. This is several times slower.
pub fn multiply_rows_precisely(
    make_rows: &(dyn Fn(usize, &mut [f32]) + Sync),
    right: Matrix<'_>,
    finish: Finish<'_>,
    out: &mut [f32],
) -> Result<()> {
    let (depth, width) = (right.rows, right.columns);
    if out.is_empty() || depth == 0 {
        return multiply_rows(Rows::Made(make_rows), right, finish, out);
    }
    let each = (TILE_ELEMENTS / depth).max(1);
    memory::require_room((each + width).saturating_mul(depth), size_of::<f32>())?;
    let place = |at: usize| if right.is_transposed { at } else { at % depth * width + at / depth };
    let columns: Vec<_> = (0..width * depth).map(|at| right.values[place(at)]).collect();
    in_parts(out, each * width, &|index, out, Scratch { reals: rows, .. }| {
        rows.resize(out.len() / width * depth, 0.0);
        make_rows(index * each, rows);
        for (row, out) in rows.chunks_exact(depth).zip(out.chunks_exact_mut(width)) {
            for (place, (column, out)) in columns.chunks_exact(depth).zip(out).enumerate() {
                *out = (precise_dot(row, column) + finish.bias.map_or(0.0, |bias| f64::from(bias[place]))) as f32;
            }
        }
        clamp(out, finish.bounds);
        Ok(())
    })
}

#[multiversion::multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
fn precise_dot(left: &[f32], right: &[f32]) -> f64 {
    const LANES: usize = 32;
    let product = |(left, right): (&f32, &f32)| f64::from(*left) * f64::from(*right);
    let ((left, left_rest), (right, right_rest)) = (left.as_chunks::<LANES>(), right.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (left, right) in left.iter().zip(right) {
        sums.iter_mut().zip(left.iter().zip(right)).for_each(|(sum, pair)| *sum += product(pair));
    }
    sums.into_iter().chain(left_rest.iter().zip(right_rest).map(product)).sum()
}

/// How many rows of a product make a tile.
pub fn tile_rows(rows: usize, depth: usize, width: usize) -> usize {
    match rows {
        ..=MAX_UNTILED_ROWS => rows.max(1),
        _ => (TILE_ELEMENTS / (depth + width)).min(rows / 8).max(MIN_TILE_ROWS) / MIN_TILE_ROWS * MIN_TILE_ROWS,
    }
}

fn multiply_tile(left: Matrix<'_>, right: GemmInputB<'_, f32>, finish: Finish<'_>, out: &mut [f32]) -> Result<()> {
    let options = GemmOptions { bias: finish.bias.map(BiasVector::Row), ..GemmOptions::default() };
    let left = GemmInputA::Unpacked(left.view()?);
    EXECUTOR.with(|executor| executor.gemm(out, left, right, options)).map_err(fault)?;
    clamp(out, finish.bounds);
    Ok(())
}

#[multiversion::multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
pub fn clamp(values: &mut [f32], bounds: Option<[f32; 2]>) {
    let Some([low, high]) = bounds else { return };
    for value in values {
        let raised = if *value < low { low } else { *value };
        *value = if raised > high { high } else { raised };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_precise_product_keeps_what_is_left_when_large_terms_cancel() {
        let row: Vec<f32> = [1e8].into_iter().chain([1.0; 70]).chain([-1e8]).collect();
        let make_rows = |_, rows: &mut [f32]| rows.chunks_mut(row.len()).for_each(|made| made.copy_from_slice(&row));
        let (right, mut out) = ([1.0, 2.0].repeat(row.len()), [0.0; 4]);
        let finish = Finish { bias: Some(&[0.5, 0.0]), bounds: Some([0.0, 100.0]) };
        multiply_rows_precisely(&make_rows, Matrix::new(&right, row.len(), 2), finish, &mut out).unwrap();
        assert_eq!(out, [70.5, 100.0, 70.5, 100.0]);
    }
}
