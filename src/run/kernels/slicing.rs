//! Taking a block of an array, and NumPy's slices as TensorFlow encodes them.

use super::broadcast::broadcast_to;
use crate::error::{Error, Result};
use crate::run::array::{Array, Layout};

/// The block of sizes `dims` that begins at the position `origin`.
pub fn block(array: &Array, origin: &[usize], dims: &[usize]) -> Result<Array> {
    let fits = |axis: usize| origin[axis].saturating_add(dims[axis]) <= array.dims()[axis];
    if origin.len() != array.rank() || dims.len() != array.rank() || !(0..array.rank()).all(fits) {
        return Err(Error::new(format!("{array} has no block of shape {dims:?} at {origin:?}")));
    }
    if dims == array.dims() { Ok(array.clone()) } else { array.pick(dims, &Layout::from_origin(array.dims(), origin)) }
}

/// As [`block`], where a size of -1 reaches to the end.
pub fn slice(array: &Array, origin: &[usize], sizes: &[i64]) -> Result<Array> {
    let left = |axis: usize| Some(array.dims().get(axis)?.saturating_sub(*origin.get(axis)?));
    let size = |(axis, &size): (usize, &i64)| if size == -1 { left(axis) } else { size.try_into().ok() };
    let dims: Vec<_> = sizes.iter().enumerate().map(|entry| size(entry).unwrap_or(usize::MAX)).collect();
    block(array, origin, &dims)
}

/// Bit `i` of each says something of entry `i` of a slice.
#[derive(Clone, Copy, Default)]
pub struct Masks {
    /// Its start is left out, as in `:3`.
    pub begin: i64,
    pub end: i64,
    pub ellipsis: i64,
    pub new_axis: i64,
    /// It is a single index, whose axis goes.
    pub shrink_axis: i64,
}

/// The elements that a slice picks from an array.
pub struct Selection {
    dims: Vec<usize>,
    layout: Layout,
}

impl Selection {
    pub fn new(array: &Array, [begin, end, steps]: [&[i64]; 3], masks: Masks) -> Result<Self> {
        let refusal = || Error::new(format!("the slice from {begin:?} to {end:?} by {steps:?} does not suit {array}"));
        if begin.len() != end.len() || begin.len() != steps.len() || begin.len() > 63 {
            return Err(refusal());
        }
        let has = |mask: i64, entry: usize| mask >> entry & 1 == 1;
        let takes_axis = |&entry: &usize| !has(masks.ellipsis | masks.new_axis, entry);
        let mut skipped = array.rank().checked_sub((0..begin.len()).filter(takes_axis).count()).ok_or_else(refusal)?;
        let mut axes = array.dims().iter().copied().zip(Layout::dense(array.dims()).strides);
        let (mut picked, mut start) = (Vec::new(), 0);
        for entry in 0..begin.len() {
            if has(masks.ellipsis, entry) {
                picked.extend(axes.by_ref().take(std::mem::take(&mut skipped)));
                continue;
            }
            if has(masks.new_axis, entry) {
                picked.push((1, 0));
                continue;
            }
            let (size, stride) = axes.next().filter(|_| steps[entry] != 0).ok_or_else(refusal)?;
            let (first, count) = if has(masks.shrink_axis, entry) {
                (index_within(begin[entry], size).ok_or_else(refusal)?, None)
            } else {
                let bound = |mask, bounds: &[i64]| (!has(mask, entry)).then(|| bounds[entry]);
                let (first, count) = span(bound(masks.begin, begin), bound(masks.end, end), steps[entry], size);
                (first, Some(count))
            };
            start += first * stride as usize;
            picked.extend(count.map(|count| (count, if count > 1 { stride * steps[entry] as isize } else { stride })));
        }
        let (dims, strides) = picked.into_iter().chain(axes).unzip();
        Ok(Self { dims, layout: Layout { start, strides } })
    }

    pub fn read(&self, array: Array) -> Result<Array> {
        let is_whole = self.dims.iter().product::<usize>() == array.count();
        if is_whole && self.layout.strides.iter().all(|&stride| stride >= 0) {
            return array.reshaped(&self.dims);
        }
        array.pick(&self.dims, &self.layout)
    }

    pub fn write(&self, mut array: Array, value: Array) -> Result<Array> {
        array.copy_block(&self.layout, &broadcast_to(value, &self.dims)?, &Layout::dense(&self.dims), &self.dims)?;
        Ok(array)
    }
}

pub fn strided_slice(array: Array, bounds: [&[i64]; 3], masks: Masks) -> Result<Array> {
    Selection::new(&array, bounds, masks)?.read(array)
}

fn index_within(index: i64, size: usize) -> Option<usize> {
    usize::try_from(if index < 0 { index + size as i64 } else { index }).ok().filter(|&index| index < size)
}

/// The first index and the number of indices of `begin:end:step`.
fn span(begin: Option<i64>, end: Option<i64>, step: i64, size: usize) -> (usize, usize) {
    let size = size as i64;
    let (low, high) = if step > 0 { (0, size) } else { (-1, size - 1) };
    let clamped = |index: i64| (if index < 0 { index + size } else { index }).clamp(low, high);
    let (from, to) = if step > 0 { (low, high) } else { (high, low) };
    let (first, last) = (begin.map_or(from, clamped), end.map_or(to, clamped));
    let length = ((last - first) * step.signum()).max(0) as u64;
    (first.max(0) as usize, length.div_ceil(step.unsigned_abs()) as usize)
}
