//! Products of arrays of matrices, and dense layers.

use std::num::Wrapping;
use std::ops::{AddAssign, Mul};

use super::broadcast::{broadcast_to, common_dims, compute_dtype};
use super::gemm::{self, Finish, Matrix, Rows};
use super::layout;
use super::parallel::in_parts;
use crate::error::{Error, Result};
use crate::operation::Dense;
use crate::run::array::{Array, Complex64};
use crate::run::memory;
use crate::tensor::DType;

/// The matrices are the last two axes, and the axes before them are broadcast.
pub fn matmul(left: &Array, right: &Array, transposes: [bool; 2]) -> Result<Array> {
    right.require_dtype(left.dtype())?;
    let ((ours, [rows, depth]), (theirs, [same, columns])) = (side(left, transposes[0])?, side(right, transposes[1])?);
    if depth != same {
        return Err(Error::new(format!("{left} and {right} cannot be multiplied: {depth} columns meet {same} rows")));
    }
    let batch = common_dims(ours, theirs)?;
    let (dims, wide) = ([&batch[..], &[rows, columns]].concat(), compute_dtype(left.dtype())?);
    let mut result = Array::zeros(wide, &dims)?;
    if result.count() == 0 || depth == 0 {
        return result.cast(left.dtype());
    }
    let (first, second) = (matrix_indices(ours, &batch)?, matrix_indices(theirs, &batch)?);
    let pairs: Vec<_> = first.into_iter().zip(second).collect();
    let sizes = [rows, depth, columns];
    if wide == DType::Float32 {
        multiply_singles([&left.to()?, &right.to()?], transposes, &pairs, sizes, result.slice_mut()?)?;
        return result.cast(left.dtype());
    }
    let (a, b) = (upright(left, transposes[0])?.cast(wide)?, upright(right, transposes[1])?.cast(wide)?);
    match wide {
        DType::Float64 => multiply_plainly::<f64>(a.slice()?, b.slice()?, &pairs, sizes, result.slice_mut()?),
        DType::Complex128 => multiply_plainly::<Complex64>(a.slice()?, b.slice()?, &pairs, sizes, result.slice_mut()?),
        _ => {
            result = result.cast(DType::Int64)?;
            let (a, b, out) = (a.to::<i64>()?, b.to::<i64>()?, bytemuck::cast_slice_mut(result.slice_mut::<i64>()?));
            multiply_plainly::<Wrapping<i64>>(bytemuck::cast_slice(&a), bytemuck::cast_slice(&b), &pairs, sizes, out);
        }
    }
    result.cast(left.dtype())
}

/// The batch axes of an operand, and its matrix as it enters the product.
fn side(array: &Array, is_transposed: bool) -> Result<(&[usize], [usize; 2])> {
    let (batch, [rows, columns]) = array.last_dims()?;
    Ok((batch, if is_transposed { [columns, rows] } else { [rows, columns] }))
}

fn upright(array: &Array, is_transposed: bool) -> Result<Array> {
    let mut order: Vec<_> = (0..array.rank()).collect();
    if is_transposed {
        order.swap(array.rank() - 2, array.rank() - 1);
    }
    layout::transpose(array.clone(), &order)
}

/// For each matrix of the result, which of an operand's own it is made from.
fn matrix_indices(own: &[usize], batch: &[usize]) -> Result<Vec<usize>> {
    broadcast_to(Array::new(own, (0..own.iter().product::<usize>() as i64).collect())?, batch)?.sizes()
}

fn multiply_singles(
    [left, right]: [&[f32]; 2],
    transposes: [bool; 2],
    pairs: &[(usize, usize)],
    [rows, depth, columns]: [usize; 3],
    out: &mut [f32],
) -> Result<()> {
    let second = |index: usize| Matrix {
        is_transposed: transposes[1],
        ..Matrix::new(&right[index * depth * columns..][..depth * columns], depth, columns)
    };
    if right.len() == depth * columns && !transposes[0] {
        return gemm::multiply_rows(Rows::Stored(left), second(0), Finish::default(), out);
    }
    in_parts(out, rows * columns, &|index, out, _| {
        let (ours, theirs) = pairs[index];
        let first = Matrix::new(&left[ours * rows * depth..][..rows * depth], rows, depth);
        gemm::multiply(Matrix { is_transposed: transposes[0], ..first }, second(theirs), out)
    })
}

fn multiply_plainly<T: Copy + AddAssign + Mul<Output = T>>(
    left: &[T],
    right: &[T],
    pairs: &[(usize, usize)],
    [rows, depth, columns]: [usize; 3],
    out: &mut [T],
) {
    for (index, out) in out.chunks_exact_mut(columns).enumerate() {
        let (ours, theirs) = pairs[index / rows];
        let factors = &left[(ours * rows + index % rows) * depth..][..depth];
        for (&factor, row) in factors.iter().zip(right[theirs * depth * columns..].chunks_exact(columns)) {
            out.iter_mut().zip(row).for_each(|(out, &value)| *out += factor * value);
        }
    }
}

/// The input's rows times the weights.
pub fn dense(dense: &Dense, input: Array, weights: &Array) -> Result<Array> {
    let (_, [depth, _]) = side(weights, dense.has_units_first)?;
    let input = match dense.flattens {
        true => layout::reshape(input, &[-1, depth as i64])?,
        false => input,
    };
    let (leading, [own]) = input.last_dims()?;
    let rows = input.clone().reshaped(&[memory::count(leading)?, own])?;
    let product = matmul(&rows, &weights.clone().cast(input.dtype())?, [false, dense.has_units_first])?;
    let [_, units] = product.dims_of_rank()?;
    product.reshaped(&[leading, &[units]].concat())
}
