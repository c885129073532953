//! Reducing the rows that share an id, and counting values.

use super::binary;
use super::broadcast::{broadcast_to, compute_dtype};
use super::gather::{as_rows, index_below};
use super::reduce::{Reduction, combine_runs};
use crate::error::{Error, Result};
use crate::run::array::Array;
use crate::run::memory;
use crate::tensor::DType;

/// What a segment with no rows gives.
#[derive(Clone, Copy, PartialEq)]
pub enum Empty {
    Zero,
    /// The identity of the reduction. Of a maximum or a minimum, that is the dtype's last finite value.
    Identity,
}

/// Row `i` of the result reduces the rows whose id is `i`. Rows with a negative id are dropped. With no `count`, the
/// largest id gives it.
pub fn segment(data: Array, ids: &Array, count: Option<usize>, reduction: Reduction, empty: Empty) -> Result<Array> {
    let (data, dtype) = (as_rows(data.clone(), ids)?, data.dtype());
    let members = members(ids, count)?;
    let (dims, length) = ([&[members.len()], &data.dims()[1..]].concat(), data.around(0)[2]);
    let ids = ids.integers()?;
    let start = broadcast_to(finite(reduction.identity(dtype)?, empty)?, &dims)?;
    let mut runs =
        (0..).zip(ids.iter()).filter(|(_, id)| **id >= 0).map(|(row, &id)| (id as usize * length, row * length));
    let mut result = combine_runs(reduction.function(), start, data, length, &mut runs)?;
    if empty == Empty::Zero && matches!(reduction, Reduction::Max | Reduction::Min) && result.count() > 0 {
        let mut unused = (0..members.len()).filter(|&id| members[id] == 0).map(|id| (id * length, 0));
        result.copy_runs(&Array::zeros(dtype, &[length])?, length, &mut unused)?;
    }
    if reduction == Reduction::Mean { divide_rows(result, &members, |count| count) } else { Ok(result) }
}

/// The sum of each segment, over the square root of its number of rows.
pub fn segment_sqrt_n(data: Array, ids: &Array, count: Option<usize>) -> Result<Array> {
    divide_rows(segment(data, ids, count, Reduction::Sum, Empty::Zero)?, &members(ids, count)?, f64::sqrt)
}

/// How many rows each segment has.
fn members(ids: &Array, count: Option<usize>) -> Result<Vec<usize>> {
    let ids = ids.integers()?;
    let count = count.unwrap_or_else(|| ids.iter().filter(|id| **id >= 0).max().map_or(0, |&last| last as usize + 1));
    let mut members = memory::zeros::<usize>(&[count])?;
    for &id in ids.iter().filter(|id| **id >= 0) {
        members[index_below(id, count)?] += 1;
    }
    Ok(members)
}

fn finite(identity: Array, empty: Empty) -> Result<Array> {
    let largest = match identity.dtype() {
        DType::Float16 => half::f16::MAX.to_f64(),
        DType::Bfloat16 => half::bf16::MAX.to_f64(),
        DType::Float32 => f32::MAX.into(),
        _ => f64::MAX,
    };
    match identity.real()? {
        value if value.is_infinite() && empty == Empty::Identity => {
            Array::scalar(largest.copysign(value))?.cast(identity.dtype())
        }
        _ => Ok(identity),
    }
}

fn divide_rows(sums: Array, members: &[usize], divisor: fn(f64) -> f64) -> Result<Array> {
    let (dtype, wide, mut dims) = (sums.dtype(), compute_dtype(sums.dtype())?, vec![1; sums.rank()]);
    dims[0] = members.len();
    let divisors = Array::new(&dims, members.iter().map(|&count| divisor(count.max(1) as f64)).collect())?;
    binary::DIVIDE.apply(sums.cast(wide)?, divisors.cast(wide)?)?.cast(dtype)
}

/// For each of `rows` rows, the total weight of each value below `size`, as a matrix. `row_of` gives the row of the
/// value at an index. Empty `weights` count each value once, and with `is_binary` a bin is 1 if anything fell in it.
pub fn bincount(
    values: &Array,
    [rows, size]: [usize; 2],
    row_of: &dyn Fn(usize) -> usize,
    weights: Array,
    is_binary: bool,
) -> Result<Array> {
    let (mut bins, values) = (Array::zeros(weights.dtype(), &[rows, size])?, values.sizes()?);
    if (0..values.len()).any(|at| row_of(at) >= rows) {
        return Err(Error::new("a value is in a row that does not exist"));
    }
    let (is_unweighted, one) = (weights.count() == 0, Array::scalar(1i64)?.cast(weights.dtype())?);
    let counted = values.iter().enumerate().filter(|(_, value)| **value < size);
    let mut runs =
        counted.map(|(at, value)| (row_of(at) * size + value, if is_binary || is_unweighted { 0 } else { at }));
    if is_binary {
        return bins.copy_runs(&one, 1, &mut runs).map(|()| bins);
    }
    combine_runs(binary::ADD, bins, if is_unweighted { one } else { weights }, 1, &mut runs)
}
