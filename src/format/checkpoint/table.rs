//! LevelDB's sorted table, which holds a V2 checkpoint's index and all of a V1 checkpoint.

use std::ops::Range;
use std::sync::OnceLock;

use bytes::Bytes;

use crate::error::{Error, Result};
use crate::format::budget::Budget;
use crate::format::crc;
use crate::format::detect::TABLE_MAGIC;
use crate::proto::wire;

pub const FOOTER_BYTES: usize = 48;
/// A block is followed by its compression and its checksum.
const TRAILER_BYTES: usize = 5;
/// Snappy cannot expand by more than 22 times, and writers store every 16th key whole.
const MAX_EXPANSION: usize = 64;
/// An entry, with the weight and the node that are made of it.
const ENTRY_BYTES: usize = 256;

pub struct Table {
    file: Bytes,
    blocks: Vec<Block>,
    budget: Budget,
}

struct Block {
    /// No key of this block sorts after it, and every key of the next one does.
    limit: Vec<u8>,
    place: Range<usize>,
    /// In V1 many small tensors can share a block with a huge one, which should be checked only once.
    entries: OnceLock<Result<Vec<Entry>>>,
}

pub type Entry = (Vec<u8>, Bytes);

pub fn damaged(cause: impl Into<String>) -> Error {
    Error::damaged(cause).advise("The checkpoint is damaged. Copy it again, or use an earlier one.")
}

impl Table {
    /// Reads the list of blocks and none of the blocks themselves.
    pub fn open(file: Bytes, budget: Budget) -> Result<Self> {
        let Some(mut footer) = file.last_chunk::<FOOTER_BYTES>().and_then(|footer| footer.strip_suffix(TABLE_MAGIC))
        else {
            return Err(if file.starts_with(b"version https://git-lfs") {
                Error::damaged("it is a Git LFS pointer, not the checkpoint").advise("Run `git lfs pull` to fetch it.")
            } else {
                damaged("it does not end as a checkpoint does, so it may be cut short")
            });
        };
        read_handle(&mut footer, &file)?;
        let index = read_handle(&mut footer, &file)?;
        verify(&file, &index)?;
        let mut blocks: Vec<Block> = Vec::new();
        for (limit, handle) in read_block(&file, &index, &budget)? {
            let place = read_handle(&mut &handle[..], &file)?;
            if blocks.last().is_some_and(|last| place.start < last.place.end + TRAILER_BYTES) {
                return Err(damaged("its blocks overlap"));
            }
            blocks.push(Block { limit, place, entries: OnceLock::new() });
        }
        Ok(Self { file, blocks, budget })
    }

    /// The value of the empty key. Its checksum is not verified, since a large tensor may share its block.
    pub fn header(&self) -> Result<Bytes> {
        let entries =
            self.blocks.first().map(|block| read_block(&self.file, &block.place, &self.budget)).transpose()?;
        let first = entries.and_then(|entries| entries.into_iter().next());
        first.filter(|entry| entry.0.is_empty()).map(|entry| entry.1).ok_or_else(|| damaged("it has no header"))
    }

    /// Every entry, in order of key.
    pub fn entries(&self) -> Result<Vec<&Entry>> {
        let blocks: Result<Vec<_>> = self.blocks.iter().map(|block| self.entries_of(block)).collect();
        Ok(blocks?.into_iter().flatten().collect())
    }

    pub fn get(&self, key: &[u8]) -> Result<Option<Bytes>> {
        let Some(block) = self.blocks.get(self.blocks.partition_point(|block| *block.limit < *key)) else {
            return Ok(None);
        };
        let entries = self.entries_of(block)?;
        Ok(entries.binary_search_by(|entry| entry.0[..].cmp(key)).ok().map(|at| entries[at].1.clone()))
    }

    fn entries_of<'a>(&self, block: &'a Block) -> Result<&'a [Entry]> {
        let read =
            || verify(&self.file, &block.place).and_then(|()| read_block(&self.file, &block.place, &self.budget));
        block.entries.get_or_init(read).as_deref().map_err(Error::clone)
    }
}

/// Where a block lies. It and its trailer are within the file.
fn read_handle(handle: &mut &[u8], file: &[u8]) -> Result<Range<usize>> {
    let mut read = || {
        let (start, size) = (read_size(handle)?, read_size(handle)?);
        let end = start.checked_add(size)?;
        (end.checked_add(TRAILER_BYTES)? <= file.len()).then_some(start..end)
    };
    read().ok_or_else(|| damaged("one of its blocks lies outside the file"))
}

fn read_size(bytes: &mut &[u8]) -> Option<usize> {
    wire::varint(bytes)?.try_into().ok()
}

fn verify(file: &[u8], place: &Range<usize>) -> Result<()> {
    let (covered, stored) = file[place.start..place.end + TRAILER_BYTES].split_at(place.len() + 1);
    if stored.first_chunk().is_some_and(|&stored| crc::agree(crc::masked(covered), u32::from_le_bytes(stored))) {
        Ok(())
    } else {
        Err(damaged(format!("the block at byte {} fails its checksum", place.start)))
    }
}

fn read_block(file: &Bytes, place: &Range<usize>, budget: &Budget) -> Result<Vec<Entry>> {
    let stored = file.slice(place.clone());
    let contents = match file[place.end] {
        0 => Some(stored),
        1 => inflate(&stored),
        _ => None,
    };
    let entries = contents.and_then(|contents| split_entries(&contents, budget));
    budget.check()?;
    entries.ok_or_else(|| damaged(format!("the block at byte {} cannot be read", place.start)))
}

fn inflate(stored: &[u8]) -> Option<Bytes> {
    snap::raw::decompress_len(stored).ok().filter(|&size| size <= stored.len().saturating_mul(MAX_EXPANSION))?;
    snap::raw::Decoder::new().decompress_vec(stored).ok().map(Bytes::from)
}

fn split_entries(block: &Bytes, budget: &Budget) -> Option<Vec<Entry>> {
    let (body, restarts) = block.split_last_chunk::<4>()?;
    let mut rest = &body[..body.len().checked_sub((u32::from_le_bytes(*restarts) as usize).checked_mul(4)?)?];
    let mut entries: Vec<Entry> = Vec::new();
    let mut key_bytes_left = block.len().saturating_mul(MAX_EXPANSION);
    while !rest.is_empty() {
        let (shared, unshared, length) = (read_size(&mut rest)?, read_size(&mut rest)?, read_size(&mut rest)?);
        let previous = entries.last().map_or(&[][..], |entry| &entry.0);
        let key = [previous.get(..shared)?, rest.split_off(..unshared)?].concat();
        key_bytes_left = key_bytes_left.checked_sub(key.len())?;
        budget.spend(ENTRY_BYTES + key.len()).ok()?;
        entries.push((key, block.slice_ref(rest.split_off(..length)?)));
    }
    Some(entries)
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    fn block(entries: &[(&[u8], &[u8])]) -> Vec<u8> {
        let (mut out, mut previous) = (Vec::new(), &[][..]);
        for &(key, value) in entries {
            let shared = key.iter().zip(previous).take_while(|(a, b)| a == b).count();
            [shared, key.len() - shared, value.len()]
                .into_iter()
                .for_each(|size| wire::put_varint(&mut out, size as u64));
            out.extend([&key[shared..], value].concat());
            previous = key;
        }
        [out, vec![0, 0, 0, 0, 1, 0, 0, 0]].concat()
    }

    /// Appends a block and returns its handle.
    fn append(file: &mut Vec<u8>, contents: &[u8], snappy: bool) -> Vec<u8> {
        let mut stored =
            if snappy { snap::raw::Encoder::new().compress_vec(contents).unwrap() } else { contents.into() };
        let mut handle = Vec::new();
        [file.len(), stored.len()].into_iter().for_each(|size| wire::put_varint(&mut handle, size as u64));
        stored.push(snappy.into());
        file.extend([&stored[..], &crc::masked(&stored).to_le_bytes()].concat());
        handle
    }

    /// A table with two entries to a block.
    pub fn table(entries: &[(&[u8], &[u8])], snappy: bool) -> Vec<u8> {
        let mut file = Vec::new();
        let handles: Vec<_> =
            entries.chunks(2).map(|pair| (pair[pair.len() - 1].0, append(&mut file, &block(pair), snappy))).collect();
        let index: Vec<_> = handles.iter().map(|(key, handle)| (*key, &handle[..])).collect();
        let mut footer = append(&mut file, &block(&index), snappy).repeat(2);
        footer.resize(40, 0);
        [file, footer, TABLE_MAGIC.into()].concat()
    }

    const ENTRIES: &[(&[u8], &[u8])] = &[(b"", b"head"), (b"w", b"1"), (b"w/Adam", b"2"), (b"w/Adam_1", b"3")];

    #[test]
    fn keys_are_found_across_raw_and_compressed_blocks() {
        for snappy in [false, true] {
            let table = Table::open(table(ENTRIES, snappy).into(), Budget::for_file(0)).unwrap();
            assert_eq!(table.header().unwrap(), "head");
            let listed: Vec<_> = table.entries().unwrap().iter().map(|entry| (&entry.0[..], &entry.1[..])).collect();
            assert_eq!(listed, ENTRIES);
            assert_eq!(table.get(b"w/Adam_1").unwrap().unwrap(), "3");
            assert_eq!([table.get(b"v"), table.get(b"x")], [Ok(None), Ok(None)]);
        }
    }

    #[test]
    fn no_changed_byte_gives_other_entries() {
        let whole = table(ENTRIES, false);
        for at in 0..whole.len() {
            let mut changed = whole.clone();
            changed[at] ^= 0x10;
            let count = Table::open(changed.into(), Budget::for_file(0)).and_then(|table| Ok(table.entries()?.len()));
            assert!(count.is_err() || (at >= whole.len() - FOOTER_BYTES && count == Ok(4)), "byte {at}");
        }
    }

    #[test]
    fn keys_that_multiply_without_bound_are_refused() {
        let key = [b'k'; 5000];
        assert!(
            split_entries(&block(&vec![(&key[..], &b""[..]); 5000]).into(), &Budget::for_file(usize::MAX)).is_none()
        );
    }
}
