//! Sparse tensors, as a list of positions with a value at each.

use super::broadcast::broadcast_to;
use super::gather::rows;
use super::layout::{concat, inverse};
use crate::error::{Error, Result};
use crate::run::array::{Array, resolve_axis};
use crate::run::memory;
use crate::sorting::order_by;
use crate::tensor::DType;

pub struct Sparse {
    /// One position after another. Each lies within `dims`, which are at least one.
    pub positions: Vec<usize>,
    /// A vector.
    pub values: Array,
    /// Their product may be far more than memory holds.
    pub dims: Vec<usize>,
}

impl Sparse {
    /// From the three arrays that a graph passes.
    pub fn new(indices: &Array, values: Array, shape: &Array) -> Result<Self> {
        let (positions, dims, [count]) = (indices.sizes()?, shape.sizes()?, values.dims_of_rank()?);
        indices.require_dims(&[count, dims.len()])?;
        if dims.is_empty() || positions.iter().zip(dims.iter().cycle()).any(|(at, size)| at >= size) {
            return Err(Error::new(format!("an index of a sparse tensor is outside its shape {dims:?}")));
        }
        Ok(Self { positions, values, dims })
    }

    /// A matrix with every element listed.
    pub fn of_matrix(matrix: Array) -> Result<Self> {
        let [height, width] = matrix.dims_of_rank()?;
        let mut positions = memory::with_room(&[height, width, 2])?;
        positions.extend((0..height * width).flat_map(|at| [at / width, at % width]));
        Ok(Self { positions, values: matrix.reshaped(&[height * width])?, dims: vec![height, width] })
    }

    pub fn indices(&self) -> Result<Array> {
        Array::of_sizes(DType::Int64, &self.positions)?.reshaped(&[self.values.count(), self.dims.len()])
    }

    /// The indices, the values and the shape.
    pub fn into_arrays(self) -> Result<Vec<Array>> {
        Ok(vec![self.indices()?, self.values, Array::of_sizes(DType::Int64, &self.dims)?])
    }

    pub fn position(&self, entry: usize) -> &[usize] {
        &self.positions[entry * self.dims.len()..][..self.dims.len()]
    }

    fn keep(&self, entries: &[usize]) -> Result<Self> {
        let positions = entries.iter().flat_map(|&entry| self.position(entry)).copied().collect();
        Ok(Self { positions, values: rows(&self.values, entries)?, dims: self.dims.clone() })
    }

    /// In row-major order.
    pub fn sorted(&self) -> Result<Self> {
        self.keep(&order_by(self.values.count(), &|one, other| self.position(one).cmp(self.position(other))))
    }

    /// Gives each row with no value the `default` at its start. Also returns which rows were empty, and where each
    /// value went.
    pub fn fill_empty_rows(mut self, default: Array) -> Result<(Self, Array, Array)> {
        let (count, mut is_empty) = (self.values.count(), memory::filled(&self.dims[..1], true)?);
        (0..count).for_each(|entry| is_empty[self.position(entry)[0]] = false);
        memory::require_room(is_empty.len(), (self.dims.len() + 2) * size_of::<usize>())?;
        for row in (0..is_empty.len()).filter(|&row| is_empty[row]) {
            self.positions.extend(std::iter::once(row).chain(std::iter::repeat_n(0, self.dims.len() - 1)));
        }
        let total = self.positions.len() / self.dims.len();
        self.values = concat(vec![self.values, broadcast_to(default, &[total - count])?], 0)?;
        let order = order_by(total, &|one, other| self.position(one)[0].cmp(&self.position(other)[0]));
        Ok((
            self.keep(&order)?,
            Array::of_flags(&self.dims[..1], is_empty)?,
            Array::of_sizes(DType::Int64, &inverse(&order)?[..count])?,
        ))
    }

    /// The block of sizes `dims` that begins at `origin`, as far as it exists.
    pub fn slice(&self, origin: &[usize], dims: &[usize]) -> Result<Self> {
        if (origin.len(), dims.len()) != (self.dims.len(), self.dims.len()) {
            return Err(Error::new(format!("a slice at {origin:?} does not suit the shape {:?}", self.dims)));
        }
        let is_inside = |&entry: &usize| {
            self.position(entry)
                .iter()
                .zip(origin)
                .zip(dims)
                .all(|((at, start), size)| at >= start && at - start < *size)
        };
        let mut part = self.keep(&(0..self.values.count()).filter(is_inside).collect::<Vec<_>>())?;
        part.positions.iter_mut().zip(origin.iter().cycle()).for_each(|(at, start)| *at -= start);
        (0..dims.len()).for_each(|axis| part.dims[axis] = self.dims[axis].saturating_sub(origin[axis]).min(dims[axis]));
        Ok(part)
    }
}

pub fn concat_sparse(parts: Vec<Sparse>, axis: i64) -> Result<Sparse> {
    let mut dims = parts.first().map(|first| first.dims.clone()).unwrap_or_default();
    let (axis, mut positions, mut values) = (resolve_axis(axis, dims.len())?, Vec::new(), Vec::new());
    dims[axis] = 0;
    for mut part in parts {
        let total =
            part.dims.get(axis).and_then(|size| size.checked_add(dims[axis])).filter(|_| part.dims.len() == dims.len());
        let total = total.ok_or_else(|| Error::new("the shapes of the sparse tensors do not match"))?;
        part.positions.iter_mut().skip(axis).step_by(dims.len()).for_each(|at| *at += dims[axis]);
        positions.extend(part.positions);
        values.push(part.values);
        dims[axis] = total;
    }
    Sparse { positions, values: concat(values, 0)?, dims }.sorted()
}

/// The positions of a sparse tensor of shape `from` once it is reshaped, and its new shape. One size may be -1.
pub fn reshape_positions(indices: &Array, from: &[usize], sizes: &[i64]) -> Result<[Array; 2]> {
    let refusal = || Error::new(format!("the shape {from:?} cannot be made {sizes:?}"));
    let product =
        |dims: &[usize]| dims.iter().try_fold(1usize, |product, &size| product.checked_mul(size)).ok_or_else(refusal);
    let mut dims: Vec<_> = sizes.iter().map(|&size| usize::try_from(size).unwrap_or(1)).collect();
    if let Some(open) = sizes.iter().position(|&size| size < 0) {
        dims[open] = product(from)?.checked_div(product(&dims)?).ok_or_else(refusal)?;
    }
    let [count, rank] = indices.dims_of_rank()?;
    if product(&dims)? != product(from)? || rank != from.len() {
        return Err(refusal());
    }
    let (old, mut new) = (indices.sizes()?, memory::zeros::<usize>(&[count, dims.len()])?);
    for (old, new) in old.chunks(rank.max(1)).zip(new.chunks_mut(dims.len().max(1))) {
        let mut place =
            old.iter().zip(from).fold(0usize, |place, (&at, &size)| place.wrapping_mul(size).wrapping_add(at));
        for (at, &size) in new.iter_mut().zip(&dims).rev() {
            (*at, place) = (place % size.max(1), place / size.max(1));
        }
    }
    Ok([Array::of_sizes(DType::Int64, &new)?.reshaped(&[count, dims.len()])?, Array::of_sizes(DType::Int64, &dims)?])
}
