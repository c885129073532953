//! Where each chunk of a dataset lies. HDF5 1.10 chooses among five kinds of index, by how the dataset may grow.

use super::arrays::{ExtensibleArray, FixedArray};
use super::cursor::{Cursor, File, NOWHERE, damaged, unsupported};
use super::datatype::byte_count;
use super::{dense, group};
use crate::error::{Error, Result};
use crate::format::budget::Budget;
use crate::sorting::Arrange;

/// The mask of a chunk to which no filter was applied.
const UNFILTERED: u64 = u64::MAX;

pub struct ChunkIndex {
    /// The sizes of every chunk. Those at the far edges reach past the dataset.
    pub dims: Vec<u64>,
    kind: Kind,
    address: u64,
    max_dims: Vec<Option<u64>>,
    skips_filters_at_edges: bool,
}

#[derive(Clone, Copy)]
enum Kind {
    OldTree,
    /// With its stored size and its mask, if it is filtered.
    Single(Option<(u64, u64)>),
    /// Unfiltered chunks, one after the other.
    Implicit,
    FixedArray,
    ExtensibleArray,
    Tree,
}

pub struct Chunk<'a> {
    pub origin: Vec<u64>,
    /// A bit for each filter that was left out.
    pub skipped: u64,
    pub stored: &'a [u8],
}

fn never_written() -> Error {
    Error::damaged("some of its values were never written")
}

impl ChunkIndex {
    /// From a layout message, after its class. The element's size is stored as one more axis.
    pub fn read(version: u8, mut layout: Cursor<'_>, max_dims: Vec<Option<u64>>) -> Result<Self> {
        if version == 3 {
            let (rank, address) = (layout.byte()?.saturating_sub(1), layout.address()?);
            let dims = (0..rank).map(|_| layout.number(4)).collect::<Result<_>>()?;
            return Ok(Self { dims, kind: Kind::OldTree, address, max_dims, skips_filters_at_edges: false });
        }
        let (flags, rank, width) = (layout.byte()?, layout.byte()?, layout.byte()?.min(8));
        let mut dims = (0..rank).map(|_| layout.number(width.into())).collect::<Result<Vec<_>>>()?;
        dims.pop();
        // The settings of an index are in its own header too.
        let (kind, settings) = match layout.byte()? {
            1 if flags & 2 != 0 => (Kind::Single(Some((layout.length()?, layout.number(4)?))), 0),
            1 => (Kind::Single(None), 0),
            2 => (Kind::Implicit, 0),
            3 => (Kind::FixedArray, 1),
            4 => (Kind::ExtensibleArray, 5),
            5 => (Kind::Tree, 6),
            other => return Err(unsupported(format!("chunk index of type {other}"))),
        };
        let address = layout.skip(settings)?.address()?;
        Ok(Self { dims, kind, address, max_dims, skips_filters_at_edges: flags & 1 != 0 })
    }

    /// Every cell of the grid, once each. `dims` are those of the dataset.
    pub fn list<'a>(&self, file: &'a File, dims: &[u64], element_size: usize) -> Result<Vec<Chunk<'a>>> {
        let grid: Vec<_> = dims.iter().zip(&self.dims).map(|(size, step)| size.div_ceil(*step)).collect();
        let (count, budget) = (byte_count(&grid, 1), Budget::for_file(file.bytes.len()));
        if self.address == NOWHERE || count > file.bytes.len() as u64 {
            return Err(never_written());
        }
        budget.spend(count as usize * (size_of::<Chunk<'_>>() + 8 * dims.len()))?;
        let mut chunks = self.in_any_order(file, &grid, byte_count(&self.dims, element_size), &budget)?;
        chunks.arrange_by(|a, b| a.origin.cmp(&b.origin));
        let is_on_grid = |chunk: &Chunk<'_>| {
            (0..dims.len())
                .all(|axis| chunk.origin[axis] < dims[axis] && chunk.origin[axis].is_multiple_of(self.dims[axis]))
        };
        if !chunks.iter().all(is_on_grid) || chunks.windows(2).any(|pair| pair[0].origin == pair[1].origin) {
            return Err(damaged("chunk index"));
        }
        for chunk in chunks.iter_mut().filter(|_| self.skips_filters_at_edges) {
            if (0..dims.len()).any(|axis| dims[axis] - chunk.origin[axis] < self.dims[axis]) {
                chunk.skipped = UNFILTERED;
            }
        }
        if chunks.len() as u64 == count { Ok(chunks) } else { Err(never_written()) }
    }

    /// `size` is that of a chunk before any filter.
    fn in_any_order<'a>(&self, file: &'a File, grid: &[u64], size: u64, budget: &Budget) -> Result<Vec<Chunk<'a>>> {
        let cells = (0..byte_count(grid, 1)).map(|number| cell_at(number, grid));
        let chunk = |cell: &[u64], (address, stored_size, skipped)| {
            let origin = cell.iter().zip(&self.dims).map(|(along, step)| along.saturating_mul(*step)).collect();
            let start = (address != NOWHERE).then_some(address).ok_or_else(never_written)?;
            Ok(Chunk { origin, skipped, stored: file.at(start)?.take(stored_size)? })
        };
        let listed =
            |cell: &[u64], entry: Option<Cursor<'_>>| chunk(cell, place_in(entry.ok_or_else(never_written)?, size)?);
        match self.kind {
            Kind::OldTree => {
                let leaf = |(mut key, address): (Cursor<'_>, u64)| {
                    let (size, skipped) = (key.number(4)?, key.number(4)?);
                    let origin = grid.iter().map(|_| key.number(8)).collect::<Result<_>>()?;
                    Ok(Chunk { origin, skipped, stored: file.at(address)?.take(size)? })
                };
                group::leaves(file, self.address, 16 + 8 * grid.len(), budget)?.into_iter().map(leaf).collect()
            }
            Kind::Single(filtered) => {
                let (size, skipped) = filtered.unwrap_or((size, UNFILTERED));
                Ok(vec![chunk(&vec![0; grid.len()], (self.address, size, skipped))?])
            }
            Kind::Implicit => {
                let address = |cell: &[u64]| self.number_of(cell).saturating_mul(size).saturating_add(self.address);
                cells.map(|cell| chunk(&cell, (address(&cell), size, UNFILTERED))).collect()
            }
            Kind::FixedArray => {
                let array = FixedArray::read(file, self.address)?;
                cells.map(|cell| listed(&cell, array.entry(self.number_of(&cell))?)).collect()
            }
            Kind::ExtensibleArray => {
                let array = ExtensibleArray::read(file, self.address)?;
                cells.map(|cell| listed(&cell, array.entry(self.number_of(&cell))?)).collect()
            }
            Kind::Tree => {
                // A record is an entry as the arrays have it, and then its cell.
                let record = |mut record: Cursor<'_>| {
                    let entry = file.over(record.take(record.rest.len().saturating_sub(8 * grid.len()) as u64)?);
                    listed(&grid.iter().map(|_| record.number(8)).collect::<Result<Vec<_>>>()?, Some(entry))
                };
                dense::records(file, self.address, budget)?.into_iter().map(record).collect()
            }
        }
    }

    /// Cells are numbered row by row in the largest grid that the dataset may have. An axis with no limit comes first.
    fn number_of(&self, cell: &[u64]) -> u64 {
        let axes = || cell.iter().zip(&self.max_dims).zip(&self.dims);
        let unlimited = axes().find(|((_, most), _)| most.is_none()).map_or(0, |((&along, _), _)| along);
        axes().fold(unlimited, |number, ((&along, most), &step)| match most {
            Some(most) => number.saturating_mul(most.div_ceil(step)).saturating_add(along),
            None => number,
        })
    }
}

fn cell_at(mut number: u64, grid: &[u64]) -> Vec<u64> {
    let mut cell = vec![0; grid.len()];
    for (along, &size) in cell.iter_mut().zip(grid).rev() {
        (*along, number) = (number % size, number / size);
    }
    cell
}

/// A chunk's address, stored size and mask. The entry of one that has no filters is its address alone.
fn place_in(mut entry: Cursor<'_>, unfiltered_size: u64) -> Result<(u64, u64, u64)> {
    let address = entry.address()?;
    match entry.rest.len() {
        0 => Ok((address, unfiltered_size, UNFILTERED)),
        length @ 5..=12 => Ok((address, entry.number(length - 4)?, entry.number(4)?)),
        _ => Err(damaged("chunk index")),
    }
}
