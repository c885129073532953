//! Rows of different lengths.

use std::ops::Range;

use super::broadcast::broadcast_to;
use super::gather::{self, index_below};
use super::sparse::Sparse;
use crate::error::{Error, Result};
use crate::run::array::Array;
use crate::run::memory;
use crate::tensor::DType;

pub struct Ragged {
    pub values: Array,
    /// For each ragged axis from the outermost, where each row starts and where the last one ends. They count the rows
    /// of the next axis or, at the last, those of `values`.
    levels: Vec<Vec<usize>>,
}

impl Ragged {
    pub fn new(values: Array, splits: Vec<usize>) -> Result<Self> {
        Self::nested(values, vec![splits])
    }

    /// For kernels that index `values` by its rows.
    pub fn of_vector(values: Array, splits: Vec<usize>) -> Result<Self> {
        values.dims_of_rank::<1>()?;
        Self::new(values, splits)
    }

    pub fn nested(values: Array, levels: Vec<Vec<usize>>) -> Result<Self> {
        let mut count = values.dims().first().copied().filter(|_| !levels.is_empty());
        for splits in levels.iter().rev() {
            let is_sound = splits.first() == Some(&0) && splits.is_sorted() && splits.last().copied() <= count;
            count = is_sound.then(|| splits.len() - 1);
        }
        match count {
            Some(_) => Ok(Self { values, levels }),
            None => Err(Error::new(format!("the row splits do not suit {values}"))),
        }
    }

    /// The rows of the outermost axis.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = Range<usize>> {
        rows_of(&self.levels[0])
    }

    /// The splits of each level.
    pub fn splits(&self, dtype: DType) -> Result<Vec<Array>> {
        self.levels.iter().map(|splits| Array::of_sizes(dtype, splits)).collect()
    }

    /// The sizes of the smallest dense array that holds it.
    pub fn bounding_dims(&self) -> Vec<usize> {
        let longest = self.levels.iter().map(|splits| rows_of(splits).map(|row| row.len()).max().unwrap_or(0));
        [self.rows().len()].into_iter().chain(longest).chain(self.values.dims()[1..].iter().copied()).collect()
    }

    /// For each row of `values` that is in use, its position along the first axis and along each ragged one.
    fn positions(&self) -> Result<Vec<usize>> {
        let mut positions: Vec<_> = (0..self.rows().len()).collect();
        for (depth, splits) in (1..).zip(&self.levels) {
            let mut deeper = memory::with_room(&[splits[splits.len() - 1], depth + 1])?;
            for (outer, row) in positions.chunks(depth).zip(rows_of(splits)) {
                (0..row.len()).for_each(|index| deeper.extend(outer.iter().copied().chain([index])));
            }
            positions = deeper;
        }
        Ok(positions)
    }

    /// Rows are cut or padded to the sizes of `dims`, which must end with those of a row of `values`.
    pub fn to_dense(&self, dims: &[usize], padding: Array) -> Result<Array> {
        let (depth, [_, _, length]) = (self.levels.len() + 1, self.values.around(0));
        if dims.get(depth..) != Some(&self.values.dims()[1..]) {
            return Err(Error::unsupported(format!("rows of {} cannot be given the shape {dims:?}", self.values)));
        }
        let padding = if padding.count() == 1 { padding.reshaped(&[])? } else { padding };
        let (mut dense, positions) = (broadcast_to(padding, dims)?, self.positions()?);
        let start = |(row, position): (usize, &[usize])| {
            let place =
                position.iter().zip(dims).try_fold(0, |place, (&at, &size)| (at < size).then(|| place * size + at))?;
            Some((place * length, row * length))
        };
        dense.copy_runs(&self.values, length, &mut positions.chunks(depth).enumerate().filter_map(start))?;
        Ok(dense)
    }

    pub fn to_sparse(&self) -> Result<Sparse> {
        let (dims, depth, [_, _, length]) = (self.bounding_dims(), self.levels.len() + 1, self.values.around(0));
        memory::require_room(length, size_of::<usize>())?;
        let inner = gather::positions(&(0..length).collect::<Vec<_>>(), &dims[depth..])?.sizes()?;
        let (outer, inner_rank) = (self.positions()?, dims.len() - depth);
        let mut positions = memory::with_room(&[outer.len() / depth, length, dims.len()])?;
        for outer in outer.chunks(depth) {
            (0..length).for_each(|at| positions.extend(outer.iter().chain(&inner[at * inner_rank..][..inner_rank])));
        }
        let count = positions.len() / dims.len();
        Ok(Sparse { positions, values: self.values.run(0..count, &[count])?, dims })
    }

    /// The rows at `indices`, whose axes after the first become ragged ones.
    pub fn gather(&self, indices: &Array) -> Result<Self> {
        let (mut picked, mut levels) = (gather::indices_below(indices, self.rows().len())?, Vec::new());
        for axis in 1..indices.rank() {
            let count: usize = indices.dims()[..axis].iter().product();
            memory::require_room(count, size_of::<usize>())?;
            levels.push((0..=count).map(|row| row * indices.dims()[axis]).collect());
        }
        for splits in &self.levels {
            let own = splits_of(picked.iter().map(|&row| splits[row + 1] - splits[row]));
            memory::require_room(own[own.len() - 1], size_of::<usize>())?;
            picked = picked.iter().flat_map(|&row| splits[row]..splits[row + 1]).collect();
            levels.push(own);
        }
        // A single index leaves no outer axis.
        Ok(Self {
            values: gather::rows(&self.values, &picked)?,
            levels: levels.split_off(usize::from(indices.rank() == 0)),
        })
    }
}

fn rows_of(splits: &[usize]) -> impl ExactSizeIterator<Item = Range<usize>> {
    splits.windows(2).map(|pair| pair[0]..pair[1])
}

/// The splits of rows of these lengths.
pub fn splits_of(lengths: impl IntoIterator<Item = usize>) -> Vec<usize> {
    let mut splits = vec![0usize];
    lengths.into_iter().for_each(|length| splits.push(splits[splits.len() - 1].saturating_add(length)));
    splits
}

/// The splits of `count` rows, given the row of each value in order.
pub fn splits_of_ids(ids: &Array, count: usize) -> Result<Vec<usize>> {
    let mut lengths = memory::zeros::<usize>(&[count])?;
    ids.integers()?.iter().try_for_each(|&id| index_below(id, count).map(|row| lengths[row] += 1))?;
    Ok(splits_of(lengths))
}
