//! HDF5's two kinds of array of entries, which list a dataset's chunks. An entry that was never written is `None`.
//!
//! A block of many entries is cut into pages, each with a checksum after it, and a bitmap tells which were written.

use super::cursor::{Cursor, File, NOWHERE, damaged};
use crate::error::Result;

const CHECKSUM: u64 = 4;
const PART: &str = "chunk index";

#[derive(Clone, Copy)]
struct Paging {
    entry_size: u64,
    page_entries: u64,
}

impl Paging {
    fn new(entry_size: u8, page_bits: u8) -> Result<Self> {
        let page_entries = (page_bits < 32).then(|| 1 << page_bits).ok_or_else(|| damaged(PART))?;
        Ok(Self { entry_size: entry_size.into(), page_entries })
    }

    /// None for a block that is too small to have pages.
    fn pages(self, entries: u64) -> u64 {
        if entries > self.page_entries { entries.div_ceil(self.page_entries) } else { 0 }
    }

    /// `block` is just past its header. The pages, if it has any, follow a checksum.
    fn entry<'a>(self, file: &'a File, mut block: Cursor<'a>, is_paged: bool, index: u64) -> Result<Cursor<'a>> {
        let checksums = if is_paged { index / self.page_entries + 1 } else { 0 };
        block.take(index.saturating_mul(self.entry_size).saturating_add(checksums.saturating_mul(CHECKSUM)))?;
        Ok(file.over(block.take(self.entry_size)?))
    }
}

/// Just past what every block starts with: a signature, a version, a class and the address of the array's header.
fn block_at<'a>(file: &'a File, address: u64, signature: &[u8; 4]) -> Result<Option<Cursor<'a>>> {
    if address == NOWHERE {
        return Ok(None);
    }
    let mut block = file.signed(address, signature, PART)?;
    block.skip(2 + file.address_size)?;
    Ok(Some(block))
}

fn is_set(bitmap: &[u8], bit: u64) -> bool {
    bitmap.get((bit / 8) as usize).is_some_and(|byte| byte & 0x80 >> (bit % 8) != 0)
}

fn address_at(file: &File, mut table: Cursor<'_>, index: u64) -> Result<u64> {
    table.take(index.saturating_mul(file.address_size as u64))?;
    table.address()
}

pub struct FixedArray<'a> {
    file: &'a File,
    paging: Paging,
    count: u64,
    block: u64,
}

impl<'a> FixedArray<'a> {
    pub fn read(file: &'a File, address: u64) -> Result<Self> {
        let mut header = file.signed(address, b"FAHD", PART)?;
        let paging = Paging::new(header.skip(2)?.byte()?, header.byte()?)?;
        Ok(Self { file, paging, count: header.length()?, block: header.address()? })
    }

    pub fn entry(&self, index: u64) -> Result<Option<Cursor<'a>>> {
        let Some(mut block) = block_at(self.file, self.block, b"FADB")? else { return Ok(None) };
        let pages = self.paging.pages(self.count);
        let bitmap = block.take(pages.div_ceil(8))?;
        let is_written = index < self.count && (pages == 0 || is_set(bitmap, index / self.paging.page_entries));
        is_written.then(|| self.paging.entry(self.file, block, pages > 0, index)).transpose()
    }
}

/// The first few entries lie in the index block, and the others in levels of data blocks. Each level holds twice as
/// many as the last, by doubling in turn the size of its blocks and their number. The index block points to the blocks
/// of the first levels itself, and to a secondary block for each further level.
pub struct ExtensibleArray<'a> {
    file: &'a File,
    paging: Paging,
    /// The width of the field in which a block says where in the array it starts.
    offset_size: usize,
    inline_entries: u64,
    smallest_block: u64,
    direct_levels: u32,
    index_block: u64,
}

impl<'a> ExtensibleArray<'a> {
    pub fn read(file: &'a File, address: u64) -> Result<Self> {
        let mut header = file.signed(address, b"EAHD", PART)?;
        let &[entry_size, index_bits, inline_entries, smallest_block @ 1..=255, fewest_pointers @ 1..=255, page_bits] =
            header.skip(2)?.take(6)?
        else {
            return Err(damaged(PART));
        };
        Ok(Self {
            file,
            paging: Paging::new(entry_size, page_bits)?,
            offset_size: index_bits.div_ceil(8).into(),
            inline_entries: inline_entries.into(),
            smallest_block: smallest_block.into(),
            direct_levels: 2 * fewest_pointers.ilog2(),
            index_block: header.skip(6 * file.length_size)?.address()?,
        })
    }

    pub fn entry(&self, index: u64) -> Result<Option<Cursor<'a>>> {
        let Self { file, paging, .. } = *self;
        let Some(mut pointers) = block_at(file, self.index_block, b"EAIB")? else { return Ok(None) };
        let Some(index) = index.checked_sub(self.inline_entries) else {
            return paging.entry(file, pointers, false, index).map(Some);
        };
        if index >> 48 != 0 {
            return Err(damaged(PART));
        }
        pointers.take(self.inline_entries * paging.entry_size)?;
        let blocks_in = |level: u32| 1u64 << (level / 2);
        let level = (index / self.smallest_block + 1).ilog2();
        let block_entries = self.smallest_block << level.div_ceil(2);
        let within_level = index - ((1 << level) - 1) * self.smallest_block;
        let (number, within_block) = (within_level / block_entries, within_level % block_entries);
        let (pages, earlier) = (paging.pages(block_entries), (0..level.min(self.direct_levels)).map(blocks_in));
        let earlier: u64 = earlier.sum();
        let address = match level.checked_sub(self.direct_levels) {
            None => address_at(file, pointers, earlier + number)?,
            Some(further) => {
                let address = address_at(file, pointers, earlier + u64::from(further))?;
                let Some(mut secondary) = block_at(file, address, b"EASB")? else { return Ok(None) };
                let bitmap = secondary.skip(self.offset_size)?.take(blocks_in(level) * pages.div_ceil(8))?;
                if pages > 0 && !is_set(bitmap, number * pages + within_block / paging.page_entries) {
                    return Ok(None);
                }
                address_at(file, secondary, number)?
            }
        };
        let Some(mut block) = block_at(file, address, b"EADB")? else { return Ok(None) };
        block.skip(self.offset_size)?;
        paging.entry(file, block, pages > 0, within_block).map(Some)
    }
}
