//! Reading and writing an array at the places that another array gives.

use super::binary::Binary;
use super::broadcast::broadcast_to;
use super::reduce::combine_runs;
use crate::error::{Error, Result};
use crate::run::array::{Array, resolve_axis, strides_of};
use crate::run::memory;
use crate::tensor::DType;

/// The indices, all of which must be below `size`.
pub fn indices_below(indices: &Array, size: usize) -> Result<Vec<usize>> {
    memory::require_room(indices.count(), size_of::<usize>())?;
    indices.integers()?.iter().map(|&index| index_below(index, size)).collect()
}

pub fn index_below(index: i64, size: usize) -> Result<usize> {
    let position = usize::try_from(index).ok().filter(|&position| position < size);
    position.ok_or_else(|| Error::new(format!("the index {index} is out of range for a size of {size}")))
}

/// The first `batch_dims` axes of both arrays correspond.
pub fn gather(array: &Array, indices: &Array, axis: i64, batch_dims: i64) -> Result<Array> {
    let axis = array.axis(axis)?;
    let shared = usize::try_from(if batch_dims < 0 { batch_dims + indices.rank() as i64 } else { batch_dims }).ok();
    let shared = shared.filter(|&shared| shared <= axis && indices.dims().starts_with(&array.dims()[..shared]));
    let shared = shared.ok_or_else(|| Error::new(format!("{array} and {indices} share no {batch_dims} batch axes")))?;
    let dims = [&array.dims()[..axis], &indices.dims()[shared..], &array.dims()[axis + 1..]].concat();
    let (mut gathered, [outer, size, inner]) = (Array::zeros(array.dtype(), &dims)?, array.around(axis));
    if gathered.count() == 0 {
        return Ok(gathered);
    }
    let (places, each) = (indices_below(indices, size)?, indices.dims()[shared..].iter().product::<usize>());
    let planes_in_batch: usize = array.dims()[shared..axis].iter().product();
    let start = |run: usize| {
        let plane = run / each;
        (run * inner, (plane * size + places[plane / planes_in_batch * each + run % each]) * inner)
    };
    gathered.copy_runs(array, inner, &mut (0..outer * each).map(start))?;
    gathered.recounted()
}

/// These rows along the first axis.
pub fn rows(array: &Array, rows: &[usize]) -> Result<Array> {
    gather(array, &Array::of_sizes(DType::Int64, rows)?, 0, 0)
}

/// Where the slices of an array start that some indices name.
pub struct Places {
    starts: Vec<usize>,
    length: usize,
    /// The sizes of all slices together.
    dims: Vec<usize>,
}

impl Places {
    /// The last axis of `indices` holds positions along the leading axes of an array of sizes `dims`.
    pub fn of_positions(dims: &[usize], indices: &Array) -> Result<Self> {
        let (leading, [depth]) = indices.last_dims()?;
        let rest = dims.get(depth..).ok_or_else(|| Error::new(format!("{indices} cannot index the shape {dims:?}")))?;
        let (strides, positions, mut starts) =
            (strides_of(dims), indices.integers()?, memory::zeros::<usize>(leading)?);
        for (start, position) in starts.iter_mut().zip(positions.chunks_exact(depth.max(1))) {
            for axis in 0..depth {
                *start += index_below(position[axis], dims[axis])? * strides[axis];
            }
        }
        Ok(Self { starts, length: rest.iter().product(), dims: [leading, rest].concat() })
    }

    /// Each of `indices` is a position along the first axis.
    pub fn of_rows(dims: &[usize], indices: &Array) -> Result<Self> {
        Self::of_positions(dims, &indices.clone().reshaped(&[indices.dims(), &[1]].concat())?)
    }

    pub fn read(&self, array: &Array) -> Result<Array> {
        let mut gathered = Array::zeros(array.dtype(), &self.dims)?;
        gathered.copy_runs(array, self.length, &mut self.runs().map(|(place, run)| (run, place)))?;
        gathered.recounted()
    }

    /// Combines the updates with what is there or, with no function, replaces it.
    pub fn write(&self, mut array: Array, updates: Array, function: Option<Binary>) -> Result<Array> {
        let updates =
            if updates.rank() == 0 { broadcast_to(updates, &self.dims)? } else { updates.reshaped(&self.dims)? };
        match function {
            Some(function) => combine_runs(function, array, updates, self.length, &mut self.runs()),
            None => array.copy_runs(&updates, self.length, &mut self.runs()).map(|()| array),
        }
    }

    fn runs(&self) -> impl Iterator<Item = (usize, usize)> {
        self.starts.iter().enumerate().map(|(index, &start)| (start, index * self.length))
    }
}

pub fn gather_nd(array: &Array, indices: &Array) -> Result<Array> {
    Places::of_positions(array.dims(), indices)?.read(array)
}

pub fn scatter_nd(array: Array, indices: &Array, updates: Array, function: Option<Binary>) -> Result<Array> {
    Places::of_positions(array.dims(), indices)?.write(array, updates, function)
}

/// An index that is out of range gives `off` all along the new axis.
pub fn one_hot(indices: &Array, depth: usize, on: &Array, off: Array, axis: i64) -> Result<Array> {
    let (axis, mut dims) = (resolve_axis(axis, indices.rank() + 1)?, indices.dims().to_vec());
    let inner: usize = dims[axis..].iter().product();
    dims.insert(axis, depth);
    let (mut hot, indices) = (broadcast_to(off, &dims)?, indices.integers()?);
    let start = |(at, &index): (usize, &i64)| {
        let index = usize::try_from(index).ok().filter(|&index| index < depth)?;
        Some(((at / inner * depth + index) * inner + at % inner, 0))
    };
    hot.copy_runs(on, 1, &mut indices.iter().enumerate().filter_map(start))?;
    Ok(hot)
}

/// The positions of the elements that are true or not zero, one to a row.
pub fn nonzero(array: Array) -> Result<Array> {
    let flags = array.cast(DType::Bool)?;
    let places: Vec<_> = flags.flags()?.iter().enumerate().filter(|(_, flag)| **flag != 0).map(|(at, _)| at).collect();
    positions(&places, flags.dims())
}

/// Row-major indices into an array of sizes `dims` as positions, one to a row.
pub fn positions(places: &[usize], dims: &[usize]) -> Result<Array> {
    let (shape, strides) = ([places.len(), dims.len()], strides_of(dims));
    let mut positions = memory::with_room(&shape)?;
    for place in places {
        positions.extend(strides.iter().zip(dims).map(|(&stride, &size)| (place / stride.max(1) % size.max(1)) as i64));
    }
    Array::new(&shape, positions)
}

/// Sends each slice of `data` to the output that `partitions` names.
pub fn partition(data: Array, partitions: &Array, count: usize) -> Result<Vec<Array>> {
    let data = as_rows(data, partitions)?;
    memory::require_room(count, memory::ARRAY_BYTES)?;
    let mut members = vec![Vec::new(); count];
    indices_below(partitions, count)?.into_iter().enumerate().for_each(|(row, output)| members[output].push(row));
    members.iter().map(|members| rows(&data, members)).collect()
}

/// The reverse of [`partition`]: each slice of each of `data` goes to the row that its index names.
pub fn stitch(indices: &[Array], data: &[Array]) -> Result<Array> {
    let (first, first_indices) = data.first().zip(indices.first()).ok_or_else(|| Error::new("it has no inputs"))?;
    let mut dims = as_rows(first.clone(), first_indices)?.dims().to_vec();
    dims[0] = 0;
    for indices in indices {
        dims[0] = indices.sizes()?.into_iter().map(|index| index + 1).fold(dims[0], usize::max);
    }
    let write =
        |array, (indices, data): (&Array, &Array)| Places::of_rows(&dims, indices)?.write(array, data.clone(), None);
    indices.iter().zip(data).try_fold(Array::zeros(first.dtype(), &dims)?, write)
}

/// Joins the leading axes of `data`, which are those of `ids`, into one.
pub fn as_rows(data: Array, ids: &Array) -> Result<Array> {
    let rest = data.dims().strip_prefix(ids.dims()).ok_or_else(|| Error::new(format!("{ids} does not suit {data}")))?;
    let dims = [&[ids.count()], rest].concat();
    data.reshaped(&dims)
}
