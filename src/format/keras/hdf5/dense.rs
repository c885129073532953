//! Where newer files keep an object's links or attributes once there are many: a fractal heap, with a version 2
//! B-tree that lists what is in it.

use super::cursor::{Cursor, File, NOWHERE, damaged, unsupported};
use super::header::{self, Message};
use crate::error::Result;
use crate::format::budget::Budget;

/// A node's signature, version, type and checksum.
const NODE_OVERHEAD: u64 = 10;
/// Each level multiplies the number of records, so real trees and heaps have a few.
const MAX_DEPTH: u64 = 16;

pub fn links<'a>(file: &'a File, messages: &[Message<'_>], budget: &Budget) -> Result<Vec<Cursor<'a>>> {
    header::find(messages, header::LINK_INFO).map_or(Ok(Vec::new()), |info| stored(file, info, 8, 4, budget))
}

pub fn attributes<'a>(file: &'a File, messages: &[Message<'_>], budget: &Budget) -> Result<Vec<Cursor<'a>>> {
    header::find(messages, header::ATTRIBUTE_INFO).map_or(Ok(Vec::new()), |info| stored(file, info, 2, 0, budget))
}

/// The start of each message in the heap. `id_at` is where a record of the index has the message's heap id.
fn stored<'a>(
    file: &'a File,
    mut info: Cursor<'_>,
    counter_size: usize,
    id_at: usize,
    budget: &Budget,
) -> Result<Vec<Cursor<'a>>> {
    let is_counted = info.skip(1)?.byte()? & 1 != 0;
    let (heap, index) = (info.skip(if is_counted { counter_size } else { 0 })?.address()?, info.address()?);
    if heap == NOWHERE {
        return Ok(Vec::new());
    }
    let heap = Heap::read(file, heap)?;
    records(file, index, budget)?.into_iter().map(|mut record| heap.object(record.skip(id_at)?, budget)).collect()
}

struct Heap<'a> {
    file: &'a File,
    id_size: usize,
    /// The index of objects too large for a block.
    huge_index: u64,
    width: u64,
    first_block_size: u64,
    max_direct_size: u64,
    offset_size: usize,
    root: u64,
    root_is_direct: bool,
}

impl<'a> Heap<'a> {
    fn read(file: &'a File, address: u64) -> Result<Self> {
        let mut header = file.signed(address, b"FRHP", "fractal heap")?;
        let id_size = header.skip(1)?.number(2)? as usize;
        if header.number(2)? != 0 {
            return Err(unsupported("compressed heaps"));
        }
        let huge_index = header.skip(5 + file.length_size)?.address()?;
        let width = header.skip(9 * file.length_size + file.address_size)?.number(2)?;
        let (first_block_size, max_direct_size) = (header.length()?, header.length()?);
        let offset_size = header.number(2)?.div_ceil(8) as usize;
        let (root, root_is_direct) = (header.skip(2)?.address()?, header.number(2)? == 0);
        if width == 0 || first_block_size == 0 || offset_size > 8 {
            return Err(damaged("fractal heap"));
        }
        Ok(Self {
            file,
            id_size,
            huge_index,
            width,
            first_block_size,
            max_direct_size,
            offset_size,
            root,
            root_is_direct,
        })
    }

    fn object(&self, id: &mut Cursor<'_>, budget: &Budget) -> Result<Cursor<'a>> {
        match id.byte()? >> 4 {
            0 => self.managed(id.number(self.offset_size)?),
            1 => {
                let key = id.number(self.id_size.saturating_sub(1).min(8))?;
                for mut record in records(self.file, self.huge_index, budget)? {
                    let address = record.address()?;
                    if record.skip(self.file.length_size)?.length()? == key {
                        return self.file.at(address);
                    }
                }
                Err(damaged("fractal heap"))
            }
            _ => Err(unsupported("tiny heap objects")),
        }
    }

    /// An indirect block is a table of blocks: two rows of the first size, then each row twice the size of the last.
    fn managed(&self, mut offset: u64) -> Result<Cursor<'a>> {
        let (mut block, mut is_direct) = (self.root, self.root_is_direct);
        for _ in 0..MAX_DEPTH {
            if is_direct {
                return self.file.at(block.saturating_add(offset));
            }
            let (mut row, mut size) = (0, self.first_block_size);
            while offset / size >= self.width {
                offset -= size * self.width;
                (row, size) = (row + 1, if row == 0 { size } else { size.saturating_mul(2) });
            }
            let entry = (row * self.width + offset / size) as usize;
            let mut table = self.file.signed(block, b"FHIB", "fractal heap")?;
            block = table.skip(1 + self.offset_size + (1 + entry) * self.file.address_size)?.address()?;
            (offset, is_direct) = (offset % size, size <= self.max_direct_size);
        }
        Err(damaged("fractal heap"))
    }
}

/// Every record of a version 2 B-tree, in no particular order.
pub fn records<'a>(file: &'a File, address: u64, budget: &Budget) -> Result<Vec<Cursor<'a>>> {
    let mut header = file.signed(address, b"BTHD", "index")?;
    let (node_size, record_size, depth) = (header.skip(2)?.number(4)?, header.number(2)?, header.number(2)?);
    let (root, root_count) = (header.skip(2)?.address()?, header.number(2)?);
    if record_size == 0 || depth > MAX_DEPTH {
        return Err(damaged("index"));
    }
    // A pointer to a child has the child's count of records and, above the leaves, that of its whole subtree.
    // Both fields are just wide enough for the most that could be there.
    let size_of_count = |most: u64| most.max(1).ilog2() as usize / 8 + 1;
    let room = node_size.saturating_sub(NODE_OVERHEAD);
    let (count_size, mut most, mut total_sizes) = (size_of_count(room / record_size), room / record_size, vec![0]);
    for level in 0..depth as usize {
        let pointer_size = (file.address_size + count_size + total_sizes[level]) as u64;
        let fit = room.saturating_sub(pointer_size) / (record_size + pointer_size);
        most = most.saturating_mul(fit + 1).saturating_add(fit);
        total_sizes.push(size_of_count(most));
    }
    let (mut pending, mut records) =
        (Vec::from_iter((root != NOWHERE).then_some((root, root_count, depth))), Vec::new());
    while let Some((address, count, level)) = pending.pop() {
        budget.spend((count as usize).saturating_add(1).saturating_mul(64))?;
        let mut node = file.signed(address, if level == 0 { b"BTLF" } else { b"BTIN" }, "index")?;
        node.skip(2)?;
        for _ in 0..count {
            records.push(file.over(node.take(record_size)?));
        }
        for _ in (0..=count).take_while(|_| level > 0) {
            pending.push((node.address()?, node.number(count_size)?, level - 1));
            node.skip(total_sizes[level as usize - 1])?;
        }
    }
    Ok(records)
}
