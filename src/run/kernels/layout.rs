//! Rearranging elements: reshaping, transposing, joining, splitting, padding and tiling.

use super::broadcast::broadcast_to;
use super::slicing::block;
use crate::error::{Error, Result};
use crate::run::array::{Array, Layout, resolve_axis};
use crate::run::memory;

/// One of the sizes may be -1, which stands for whatever is left.
pub fn reshape(array: Array, sizes: &[i64]) -> Result<Array> {
    let refusal = || Error::new(format!("{array} cannot be given the shape {sizes:?}"));
    let size = |&size: &i64| if size == -1 { Some(1) } else { usize::try_from(size).ok() };
    let mut dims = sizes.iter().map(size).collect::<Option<Vec<_>>>().ok_or_else(refusal)?;
    if let Some(open) = sizes.iter().position(|&size| size == -1) {
        // With a zero among the sizes, TensorFlow leaves the zeros out on both sides.
        let nonzero = |dims: &[usize]| dims.iter().filter(|&&size| size > 0).product::<usize>();
        let total = if memory::count(&dims)? == 0 { nonzero(array.dims()) } else { array.count() };
        dims[open] = total / nonzero(&dims);
    }
    if memory::count(&dims)? != array.count() {
        return Err(refusal());
    }
    array.reshaped(&dims)
}

pub fn expand_dims(array: Array, axis: i64) -> Result<Array> {
    let mut dims = array.dims().to_vec();
    dims.insert(resolve_axis(axis, dims.len() + 1)?, 1);
    array.reshaped(&dims)
}

/// With no `axes`, every axis of size 1 goes.
pub fn squeeze(array: Array, axes: &[i64]) -> Result<Array> {
    let listed = marked_axes(&array, axes)?;
    let stays = |&(&size, is_listed): &(&usize, bool)| if axes.is_empty() { size != 1 } else { !is_listed };
    let dims: Vec<_> = array.dims().iter().zip(listed).filter(stays).map(|(&size, _)| size).collect();
    array.reshaped(&dims)
}

/// For each axis of the array, whether it is among `axes`.
pub fn marked_axes(array: &Array, axes: &[i64]) -> Result<Vec<bool>> {
    let mut marked = vec![false; array.rank()];
    for &axis in axes {
        marked[array.axis(axis)?] = true;
    }
    Ok(marked)
}

/// Axis `i` of the result is axis `order[i]` of the array.
pub fn transpose(array: Array, order: &[usize]) -> Result<Array> {
    if order.len() != array.rank() || inverse(order).is_err() {
        return Err(Error::new(format!("{order:?} is no order of the axes of {array}")));
    }
    let dims: Vec<_> = order.iter().map(|&axis| array.dims()[axis]).collect();
    if order.iter().filter(|&&axis| array.dims()[axis] != 1).is_sorted() {
        return array.reshaped(&dims);
    }
    let strides = Layout::dense(array.dims()).strides;
    array.pick(&dims, &Layout { start: 0, strides: order.iter().map(|&axis| strides[axis]).collect() })
}

/// The permutation that undoes this one.
pub fn inverse(order: &[usize]) -> Result<Vec<usize>> {
    let mut inverse = vec![usize::MAX; order.len()];
    for (at, &index) in order.iter().enumerate() {
        let free = inverse.get_mut(index).filter(|place| **place == usize::MAX);
        *free.ok_or_else(|| Error::new(format!("{index} is repeated or out of range in a permutation")))? = at;
    }
    Ok(inverse)
}

/// As [`transpose`], with axes that may count from the end.
pub fn transpose_by(array: Array, order: &[i64]) -> Result<Array> {
    let order = order.iter().map(|&axis| array.axis(axis)).collect::<Result<Vec<_>>>()?;
    transpose(array, &order)
}

pub fn concat(mut arrays: Vec<Array>, axis: i64) -> Result<Array> {
    let first = arrays.first().ok_or_else(|| Error::new("there is nothing to join"))?;
    let (axis, dtype, mut dims) = (first.axis(axis)?, first.dtype(), first.dims().to_vec());
    if arrays.len() == 1 {
        return Ok(arrays.remove(0));
    }
    let mut total = 0;
    for array in &arrays {
        dims[axis] = array.dims().get(axis).copied().unwrap_or(0);
        array.require_dims(&dims)?;
        total += dims[axis];
    }
    dims[axis] = total;
    let (mut joined, mut origin) = (Array::zeros(dtype, &dims)?, vec![0; dims.len()]);
    for array in arrays {
        place(&mut joined, &origin, &array)?;
        origin[axis] += array.dims()[axis];
    }
    Ok(joined)
}

/// Overwrites the part of `whole` that begins at the position `origin`.
pub fn place(whole: &mut Array, origin: &[usize], part: &Array) -> Result<()> {
    whole.copy_block(&Layout::from_origin(whole.dims(), origin), part, &Layout::dense(part.dims()), part.dims())
}

pub fn stack(arrays: Vec<Array>, axis: i64) -> Result<Array> {
    concat(arrays.into_iter().map(|array| expand_dims(array, axis)).collect::<Result<_>>()?, axis)
}

pub fn unstack(array: &Array, axis: i64) -> Result<Vec<Array>> {
    let (axis, mut dims, mut layout) = (array.axis(axis)?, array.dims().to_vec(), Layout::dense(array.dims()));
    let (count, stride) = (dims.remove(axis), layout.strides.remove(axis) as usize);
    memory::require_room(count, memory::ARRAY_BYTES)?;
    let mut parts = Vec::with_capacity(count);
    for index in 0..count {
        layout.start = index * stride;
        parts.push(array.pick(&dims, &layout)?);
    }
    Ok(parts)
}

pub fn split_evenly(array: &Array, axis: i64, count: usize) -> Result<Vec<Array>> {
    let size = array.dims()[array.axis(axis)?].checked_div(count).unwrap_or(0);
    memory::require_room(count, memory::ARRAY_BYTES)?;
    split(array, axis, &vec![size as i64; count])
}

pub fn equal_parts<const N: usize>(array: &Array, axis: i64) -> Result<[Array; N]> {
    split_evenly(array, axis, N)?.try_into().map_err(|_| Error::internal("a split gave too few parts"))
}

/// One of the sizes may be -1, which stands for whatever is left.
pub fn split(array: &Array, axis: i64, sizes: &[i64]) -> Result<Vec<Array>> {
    let (axis, mut dims, mut origin) = (array.axis(axis)?, array.dims().to_vec(), vec![0; array.rank()]);
    let stated = sizes.iter().fold(0usize, |sum, &size| sum.saturating_add(size.max(0) as usize));
    memory::require_room(sizes.len(), memory::ARRAY_BYTES)?;
    let (rest, mut parts) = (dims[axis].saturating_sub(stated), Vec::new());
    for &size in sizes {
        dims[axis] = usize::try_from(size).unwrap_or(rest);
        parts.push(block(array, &origin, &dims)?);
        origin[axis] += dims[axis];
    }
    if origin[axis] != array.dims()[axis] {
        return Err(Error::new(format!("axis {axis} of {array} cannot be split into {} such parts", sizes.len())));
    }
    Ok(parts)
}

/// The rows of an `[n, 2]` array of paddings or crops.
pub fn pairs(array: &Array) -> Result<Vec<[usize; 2]>> {
    array.require_dims(&[array.count() / 2, 2])?;
    let sizes = array.sizes()?;
    sizes.iter().try_for_each(|&size| memory::count(&[size]).map(drop))?;
    Ok(sizes.as_chunks().0.to_vec())
}

/// Adds elements before and after along each axis: the one in `value`, or else zeros.
pub fn pad(array: Array, paddings: &[[usize; 2]], value: Option<Array>) -> Result<Array> {
    require_each_axis(&array, paddings.len())?;
    let grown = |(&size, &[before, after]): (&usize, &[usize; 2])| size.saturating_add(before).saturating_add(after);
    let dims: Vec<_> = array.dims().iter().zip(paddings).map(grown).collect();
    if dims == array.dims() {
        return Ok(array);
    }
    let mut padded = match value {
        Some(value) => broadcast_to(value.reshaped(&[])?, &dims)?,
        None => Array::zeros(array.dtype(), &dims)?,
    };
    place(&mut padded, &paddings.iter().map(|pair| pair[0]).collect::<Vec<_>>(), &array)?;
    Ok(padded)
}

/// Pads with a mirror image, which starts with the edge itself if `repeats_edge`.
pub fn mirror_pad(array: Array, paddings: &[[usize; 2]], repeats_edge: bool) -> Result<Array> {
    require_each_axis(&array, paddings.len())?;
    let (mut array, skipped) = (array, usize::from(!repeats_edge));
    for (axis, &[before, after]) in paddings.iter().enumerate().filter(|(_, pair)| **pair != [0, 0]) {
        let size = array.dims()[axis];
        if before.max(after).saturating_add(skipped) > size {
            return Err(Error::new(format!("axis {axis} of {array} is too short to mirror {}", before.max(after))));
        }
        let mirrored = |start: usize, length: usize| {
            let (mut origin, mut dims) = (vec![0; array.rank()], array.dims().to_vec());
            (origin[axis], dims[axis]) = (start, length);
            reverse(&block(&array, &origin, &dims)?, &[axis as i64])
        };
        let (head, tail) = (mirrored(skipped, before)?, mirrored(size - skipped - after, after)?);
        array = concat(vec![head, array, tail], axis as i64)?;
    }
    Ok(array)
}

pub fn tile(array: &Array, multiples: &[usize]) -> Result<Array> {
    require_each_axis(array, multiples.len())?;
    let dims: Vec<_> = array.dims().iter().zip(multiples).map(|(&size, &times)| size.saturating_mul(times)).collect();
    let apart: Vec<_> = array.dims().iter().zip(multiples).flat_map(|(&size, &times)| [times, size]).collect();
    let strides = Layout::dense(array.dims()).strides.into_iter().flat_map(|stride| [0, stride]).collect();
    array.pick(&apart, &Layout { start: 0, strides })?.reshaped(&dims)
}

pub fn reverse(array: &Array, axes: &[i64]) -> Result<Array> {
    let mut layout = Layout::dense(array.dims());
    for (axis, _) in marked_axes(array, axes)?.into_iter().enumerate().filter(|(_, is_marked)| *is_marked) {
        layout.start += array.dims()[axis].saturating_sub(1) * layout.strides[axis] as usize;
        layout.strides[axis] *= -1;
    }
    array.pick(array.dims(), &layout)
}

/// Reverses the first `lengths[i]` steps of each sequence `i` of a batch.
pub fn reverse_sequence(array: &Array, lengths: &[usize], time_axis: i64, batch_axis: i64) -> Result<Array> {
    let (time, batch, mut dims) = (array.axis(time_axis)?, array.axis(batch_axis)?, array.dims().to_vec());
    if time == batch || lengths.len() != dims[batch] || lengths.iter().any(|&length| length > dims[time]) {
        return Err(Error::new(format!("the lengths of the sequences do not suit {array}")));
    }
    let (mut reversed, dense) = (array.clone(), Layout::dense(array.dims()));
    for (index, &length) in lengths.iter().enumerate().filter(|(_, length)| **length > 1) {
        (dims[batch], dims[time]) = (1, length);
        let to = Layout { start: index * dense.strides[batch] as usize, ..dense.clone() };
        let mut from = Layout { start: to.start + (length - 1) * dense.strides[time] as usize, ..dense.clone() };
        from.strides[time] *= -1;
        reversed.copy_block(&to, array, &from, &dims)?;
    }
    Ok(reversed)
}

pub fn roll(mut array: Array, shifts: &[i64], axes: &[i64]) -> Result<Array> {
    let mut totals = vec![0; array.rank()];
    for (&shift, &axis) in shifts.iter().zip(axes) {
        let axis = array.axis(axis)?;
        let size = array.dims()[axis].max(1) as i64;
        totals[axis] = (totals[axis] + shift.rem_euclid(size)) % size;
    }
    for (axis, shift) in (0..).zip(totals).filter(|&(_, shift)| shift != 0) {
        array = concat(split(&array, axis, &[-1, shift])?.into_iter().rev().collect(), axis)?;
    }
    Ok(array)
}

/// Moves each square of pixels of an NHWC image into the channels.
pub fn space_to_depth(image: Array, side: usize) -> Result<Array> {
    let [batch, height, width, channels] = image.dims_of_rank()?;
    let (height, width) = (quotient(height, side)?, quotient(width, side)?);
    let apart = image.reshaped(&[batch, height, side, width, side, channels])?;
    transpose(apart, &[0, 1, 3, 2, 4, 5])?.reshaped(&[batch, height, width, side * side * channels])
}

pub fn depth_to_space(image: Array, side: usize) -> Result<Array> {
    let [batch, height, width, channels] = image.dims_of_rank()?;
    let channels = quotient(quotient(channels, side)?, side)?;
    let apart = image.reshaped(&[batch, height, width, side, side, channels])?;
    transpose(apart, &[0, 1, 3, 2, 4, 5])?.reshaped(&[batch, height * side, width * side, channels])
}

/// Pads the axes after the first, and moves the position within each block into the batch.
pub fn space_to_batch(array: Array, blocks: &[usize], paddings: &[[usize; 2]]) -> Result<Array> {
    let (spatial, rest) = require_spatial(&array, blocks, paddings)?;
    let array = pad(array, &[&[[0, 0]], paddings, &vec![[0, 0]; rest.len()]].concat(), None)?;
    let (mut apart, mut dims) = (vec![array.dims()[0]], vec![array.dims()[0].saturating_mul(memory::count(blocks)?)]);
    for (&size, &side) in array.dims()[1..].iter().zip(blocks) {
        apart.extend([quotient(size, side)?, side]);
        dims.push(size / side);
    }
    let within = (0..spatial).map(|axis| 2 * axis + 2);
    let order = within.chain([0]).chain((0..spatial).map(|axis| 2 * axis + 1)).chain([2 * spatial + 1]);
    apart.push(rest.iter().product());
    transpose(array.reshaped(&apart)?, &order.collect::<Vec<_>>())?.reshaped(&[dims, rest].concat())
}

pub fn batch_to_space(array: Array, blocks: &[usize], crops: &[[usize; 2]]) -> Result<Array> {
    let (spatial, rest) = require_spatial(&array, blocks, crops)?;
    let (batch, sizes) = (quotient(array.dims()[0], memory::count(blocks)?)?, array.dims()[1..=spatial].to_vec());
    let apart = array.reshaped(&[blocks, &[batch], &sizes, &[rest.iter().product()]].concat())?;
    let order = [spatial].into_iter().chain((0..spatial).flat_map(|axis| [spatial + 1 + axis, axis]));
    let joined = transpose(apart, &order.chain([2 * spatial + 1]).collect::<Vec<_>>())?;
    let grown = sizes.iter().zip(blocks).map(|(size, side)| size * side).collect();
    let whole = joined.reshaped(&[vec![batch], grown, rest].concat())?;
    let (mut origin, mut dims) = (vec![0; whole.rank()], whole.dims().to_vec());
    for (axis, &[before, after]) in (1..).zip(crops) {
        origin[axis] = before;
        dims[axis] = dims[axis].checked_sub(before + after).ok_or_else(|| Error::new("it crops more than there is"))?;
    }
    block(&whole, &origin, &dims)
}

/// The number of spatial axes, and the sizes of those after them.
fn require_spatial(array: &Array, blocks: &[usize], margins: &[[usize; 2]]) -> Result<(usize, Vec<usize>)> {
    match array.dims().get(blocks.len() + 1..) {
        Some(rest) if margins.len() == blocks.len() => Ok((blocks.len(), rest.to_vec())),
        _ => Err(Error::new(format!("blocks of {blocks:?} do not suit {array}"))),
    }
}

fn quotient(size: usize, divisor: usize) -> Result<usize> {
    match size.checked_rem(divisor) {
        Some(0) => Ok(size / divisor),
        _ => Err(Error::new(format!("a size of {size} cannot be divided by {divisor}"))),
    }
}

fn require_each_axis(array: &Array, count: usize) -> Result<()> {
    if count == array.rank() { Ok(()) } else { Err(Error::new(format!("{count} axes are given for {array}"))) }
}
