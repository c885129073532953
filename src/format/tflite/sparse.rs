//! Sparse constants: a tree with one level for each axis, and then one for each axis of a block.

use super::flatbuffer::Table;
use crate::error::{Error, Result};
use crate::heap;
use crate::limits::max_densified_bytes;
use crate::tensor::{damaged, element_count};
use crate::text::byte_size;

const MAX_LEVELS: usize = 16;

pub struct Sparsity {
    /// The axis that each level runs along. Those past the rank are the axes of a block.
    order: Vec<usize>,
    /// The tensor's axis that each axis of a block divides.
    block_axes: Vec<usize>,
    levels: Vec<Level>,
}

enum Level {
    Dense(u32),
    /// The children of the parent at `p` are `indices[segments[p]..segments[p + 1]]`.
    Compressed {
        segments: Vec<u32>,
        indices: Vec<u32>,
    },
}

impl Sparsity {
    pub fn read(table: Table<'_>) -> Result<Self> {
        let axes = |slot| Ok::<_, Error>(table.numbers::<u32>(slot)?.into_iter().map(|axis| axis as usize).collect());
        let level = |level: Table<'_>| {
            Ok(if level.flag(0)? {
                Level::Compressed { segments: index_vector(level, 2)?, indices: index_vector(level, 4)? }
            } else {
                Level::Dense(level.scalar(1)?)
            })
        };
        let levels = table.tables(2)?.into_iter().map(level).collect::<Result<_>>()?;
        Ok(Self { order: axes(0)?, block_axes: axes(1)?, levels })
    }

    /// Every element, with zeros where none is stored.
    pub fn densify(&self, stored: &[u8], width: usize, dims: &[u64]) -> Result<Vec<u8>> {
        let size = element_count(dims).unwrap_or(u64::MAX).saturating_mul(width as u64);
        let limit = max_densified_bytes(stored.len() as u64);
        if size > limit {
            return Err(Error::over_limit(format!(
                "it expands to {}, past the limit of {}",
                byte_size(size),
                byte_size(limit)
            )));
        }
        if size == 0 {
            return Ok(Vec::new());
        }
        let places = self.places(dims, stored.len() / width).filter(|places| places.len() <= stored.len() / width);
        let mut dense = heap::filled(size as usize, 0)?;
        for (place, value) in places.ok_or_else(misfit)?.into_iter().zip(stored.chunks_exact(width)) {
            let start = usize::try_from(place).ok().and_then(|place| place.checked_mul(width));
            start.and_then(|start| dense.get_mut(start..)?.get_mut(..width)).ok_or_else(misfit)?.copy_from_slice(value);
        }
        Ok(dense)
    }

    /// The row-major index of each stored value, of which there are `stored`, in a tensor that is not empty.
    fn places(&self, dims: &[u64], stored: usize) -> Option<Vec<u64>> {
        let depth = self.levels.len();
        if depth > MAX_LEVELS || self.order.len() != depth || dims.len() + self.block_axes.len() != depth {
            return None;
        }
        // Each place leads to a stored value or has a segment of its own, so the file bounds how many there can be.
        let segments = |level: &Level| if let Level::Compressed { segments, .. } = level { segments.len() } else { 0 };
        let most = self.levels.iter().map(segments).fold(stored, usize::max);
        let mut places = vec![0u64];
        for (&axis, level) in self.order.iter().zip(&self.levels) {
            let (extent, stride) = self.span(axis, dims)?;
            let mut children = Vec::new();
            for (parent, &place) in places.iter().enumerate() {
                let child = |index: u64| place.saturating_add(index * stride);
                match level {
                    Level::Dense(size) if u64::from(*size) == extent && *size as usize <= most => {
                        children.extend((0..extent).map(child))
                    }
                    Level::Dense(_) => return None,
                    Level::Compressed { segments, indices } => {
                        for &index in
                            indices.get(*segments.get(parent)? as usize..*segments.get(parent + 1)? as usize)?
                        {
                            children.push(child(Some(u64::from(index)).filter(|&index| index < extent)?));
                        }
                    }
                }
                if children.len() > most {
                    return None;
                }
            }
            places = children;
        }
        Some(places)
    }

    /// How many steps a level has, and how many elements apart they are.
    fn span(&self, level_axis: usize, dims: &[u64]) -> Option<(u64, u64)> {
        let block = level_axis.checked_sub(dims.len());
        let axis = block.map_or(Some(level_axis), |block| self.block_axes.get(block).copied())?;
        let block_size = match self.block_axes.iter().position(|&divided| divided == axis) {
            Some(block) => match self.levels.get(self.order.iter().position(|&other| other == dims.len() + block)?)? {
                Level::Dense(size) => u64::from(*size),
                Level::Compressed { .. } => return None,
            },
            None => 1,
        };
        let size = *dims.get(axis).filter(|&&size| size.checked_rem(block_size) == Some(0))?;
        let stride = element_count(&dims[axis + 1..])?;
        Some(if block.is_some() { (block_size, stride) } else { (size / block_size, stride * block_size) })
    }
}

fn misfit() -> Error {
    damaged("its sparse indices do not fit its shape and values")
}

/// A union of tables that each hold one vector, of integers as narrow as would do.
fn index_vector(level: Table<'_>, type_slot: usize) -> Result<Vec<u32>> {
    let Some(vector) = level.table(type_slot + 1)? else { return Ok(Vec::new()) };
    Ok(match level.scalar::<u8>(type_slot)? {
        2 => vector.numbers::<u16>(0)?.into_iter().map(u32::from).collect(),
        3 => vector.numbers::<u8>(0)?.into_iter().map(u32::from).collect(),
        _ => vector.numbers(0)?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn blocks(indices: Vec<u32>) -> Sparsity {
        let levels = vec![Level::Dense(2), Level::Compressed { segments: vec![0, 1, 2], indices }, Level::Dense(2)];
        Sparsity { order: vec![0, 1, 2], block_axes: vec![1], levels }
    }

    #[test]
    fn blocks_go_to_their_places() {
        assert_eq!(blocks(vec![1, 0]).densify(&[1, 2, 3, 4], 1, &[2, 4]).unwrap(), [0, 0, 1, 2, 3, 4, 0, 0]);
    }

    #[test]
    fn indices_and_sizes_are_not_trusted() {
        assert!(blocks(vec![2, 0]).densify(&[1, 2, 3, 4], 1, &[2, 4]).is_err());
        assert!(blocks(vec![1, 0]).densify(&[1, 2, 3], 1, &[2, 4]).is_err());
        assert!(blocks(vec![1, 0]).densify(&[1, 2, 3, 4], 1, &[2, 1 << 30]).unwrap_err().cause.contains("limit"));
    }

    #[test]
    fn a_dense_level_is_not_walked_past_what_is_stored() {
        let flat = Sparsity { order: vec![0], block_axes: Vec::new(), levels: vec![Level::Dense(u32::MAX)] };
        assert_eq!(flat.places(&[u32::MAX.into()], 1 << 20), None);
    }
}
