//! Whatever depends on the order or the equality of elements.

use std::cmp::Reverse;

use hashbrown::HashMap;

use super::broadcast::unsupported_dtype;
use super::gather::{gather, rows};
use super::layout::{concat, transpose};
use crate::error::{Error, Result};
use crate::run::array::Array;
use crate::run::memory;
use crate::tensor::{DType, Number};

/// Integers that are ordered as the elements are, so that one piece of code serves every dtype. A NaN gets `nan`.
fn keys(array: &Array, nan: i64) -> Result<Vec<i64>> {
    memory::require_room(array.count(), size_of::<i64>())?;
    let of_float = |&value: &f64| match (value + 0.0).to_bits() as i64 {
        _ if value.is_nan() => nan,
        bits if bits < 0 => bits ^ i64::MAX,
        bits => bits,
    };
    match array.dtype().number() {
        Number::Float => Ok(array.to::<f64>()?.iter().map(of_float).collect()),
        _ if array.dtype() == DType::Uint64 => Ok(array.integers()?.iter().map(|bits| bits ^ i64::MIN).collect()),
        Number::Signed | Number::Unsigned | Number::Bool => Ok(array.integers()?.into_owned()),
        Number::Complex | Number::Other => Err(unsupported_dtype(array.dtype())),
    }
}

/// The first index of the largest element along an axis, as int64.
pub fn arg_max(array: &Array, axis: i64) -> Result<Array> {
    first_largest(array, &keys(array, i64::MIN)?, axis)
}

pub fn arg_min(array: &Array, axis: i64) -> Result<Array> {
    first_largest(array, &keys(array, i64::MAX)?.into_iter().map(|key| !key).collect::<Vec<_>>(), axis)
}

fn first_largest(array: &Array, keys: &[i64], axis: i64) -> Result<Array> {
    let (axis, mut dims) = (array.axis(axis)?, array.dims().to_vec());
    let [_, size, inner] = array.around(axis);
    if dims.remove(axis) == 0 {
        return Err(Error::new(format!("axis {axis} of {array} is empty")));
    }
    let mut best = memory::zeros::<i64>(&dims)?;
    for (at, best) in best.iter_mut().enumerate() {
        let line = &keys[at / inner * size * inner + at % inner..];
        *best =
            (1..size).fold(0, |best, index| if line[index * inner] > line[best * inner] { index } else { best }) as i64;
    }
    Array::new(&dims, best)
}

/// The `count` largest along the last axis, the largest first, and their indices as int32. Ties keep their order.
pub fn top_k(array: &Array, count: usize) -> Result<[Array; 2]> {
    let (leading, [size]) = array.last_dims()?;
    if count > size {
        return Err(Error::new(format!("{array} has fewer than {count} values along its last axis")));
    }
    let (dims, mut order) = ([leading, &[count]].concat(), Vec::new());
    let mut indices = memory::with_room(&dims)?;
    for row in keys(array, i64::MAX)?.chunks_exact(size.max(1)) {
        order.clear();
        order.extend(row.iter().copied().map(Reverse).zip(0i32..));
        if count < size {
            order.select_nth_unstable(count);
        }
        order[..count].sort_unstable();
        indices.extend(order[..count].iter().map(|entry| entry.1));
    }
    let indices = Array::new(&dims, indices)?;
    Ok([gather(array, &indices, -1, leading.len() as i64)?, indices])
}

/// Whether each row's target is among its `count` largest predictions. Ties count in the target's favour.
pub fn in_top_k(predictions: &Array, targets: &Array, count: usize) -> Result<Array> {
    let [batch, classes] = predictions.dims_of_rank()?;
    let (scores, targets) =
        (predictions.to::<f64>()?, targets.require_dims(&[batch]).and_then(|()| targets.integers())?);
    let is_in = |(row, &target): (usize, &i64)| {
        let row = &scores[row * classes..][..classes];
        let own = usize::try_from(target).ok().and_then(|target| row.get(target));
        own.is_some_and(|own| row.iter().all(|it| it.is_finite()) && row.iter().filter(|it| *it > own).count() < count)
    };
    Array::of_flags(&[batch], targets.iter().enumerate().map(is_in))
}

/// Where each value would go in its row of `sorted`, as int64: after the elements that equal it, or else before them.
pub fn search_sorted(sorted: &Array, values: &Array, after_equal: bool) -> Result<Array> {
    let ([rows, size], [value_rows, each]) = (sorted.dims_of_rank()?, values.dims_of_rank()?);
    if rows != value_rows {
        return Err(Error::new(format!("{sorted} and {values} differ in their rows")));
    }
    let sorted = keys(sorted, i64::MAX)?;
    let place = |(at, key): (usize, i64)| {
        sorted[at / each * size..][..size].partition_point(|&other| other < key || (after_equal && other == key)) as i64
    };
    Array::new(values.dims(), keys(values, i64::MAX)?.into_iter().enumerate().map(place).collect())
}

/// How many of the boundaries each value has reached, as int32.
pub fn bucketize(array: &Array, boundaries: &[f32]) -> Result<Array> {
    // TensorFlow compares an integer as a float32.
    let values = if array.dtype() == DType::Float64 { array.clone() } else { array.clone().cast(DType::Float32)? };
    let bucket = |&value: &f64| boundaries.partition_point(|&edge| value >= f64::from(edge) || value.is_nan()) as i32;
    Array::new(array.dims(), values.to::<f64>()?.iter().map(bucket).collect())
}

/// For each element, a number that it shares with those equal to it. They count up in order of first appearance.
pub fn classes(array: &Array) -> Result<Vec<usize>> {
    memory::require_room(array.count(), 4 * size_of::<usize>())?;
    if array.dtype() == DType::String {
        return Ok(number(array.strings()?.iter().map(|string| &string[..])));
    }
    Ok(number(keys(array, i64::MAX)?.chunks(1).map(bytemuck::cast_slice)))
}

fn number<'a>(items: impl Iterator<Item = &'a [u8]>) -> Vec<usize> {
    let mut numbers = HashMap::new();
    let number = |item| {
        let next = numbers.len();
        *numbers.entry(item).or_insert(next)
    };
    items.map(number).collect()
}

/// The distinct slices along an axis in order of first appearance, the index among them of each slice, and how often
/// each occurs. The last two are int64.
pub fn unique(array: &Array, axis: i64) -> Result<[Array; 3]> {
    let position = array.axis(axis)?;
    let order: Vec<_> = [position].into_iter().chain((0..array.rank()).filter(|&other| other != position)).collect();
    let slices = transpose(array.clone(), &order)?;
    let ([_, count, length], elements) = (slices.around(0), classes(&slices)?);
    memory::require_room(count, 4 * size_of::<usize>())?;
    let ids = number((0..count).map(|slice| bytemuck::cast_slice(&elements[slice * length..][..length])));
    let (mut firsts, mut counts) = (Vec::new(), Vec::new());
    for (slice, &id) in ids.iter().enumerate() {
        if id == firsts.len() {
            firsts.push(slice);
            counts.push(0);
        }
        counts[id] += 1;
    }
    let wide = |sizes: &[usize]| Array::of_sizes(DType::Int64, sizes);
    Ok([gather(array, &wide(&firsts)?, axis, 0)?, wide(&ids)?, wide(&counts)?])
}

/// The elements of a vector that `removed` lacks, and their indices as int64.
pub fn difference(array: &Array, removed: &Array) -> Result<[Array; 2]> {
    let ([_], [gone]) = (array.dims_of_rank()?, removed.dims_of_rank()?);
    let classes = classes(&concat(vec![removed.clone(), array.clone()], 0)?)?;
    let first_new = classes[..gone].iter().max().map_or(0, |last| last + 1);
    let kept: Vec<_> = (0..array.count()).filter(|&at| classes[gone + at] >= first_new).collect();
    Ok([rows(array, &kept)?, Array::of_sizes(DType::Int64, &kept)?])
}
