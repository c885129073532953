//! Datasets stored as a grid of blocks, each perhaps compressed.

use std::io::Read;

use super::chunk_index::{Chunk, ChunkIndex};
use super::cursor::{Cursor, File, damaged, unsupported};
use super::datatype::byte_count;
use crate::error::{Error, Result};
use crate::heap;
use crate::limits::max_inflated_bytes;
use crate::text::byte_size;

const DEFLATE: u64 = 1;
const SHUFFLE: u64 = 2;
const FLETCHER32: u64 = 3;
/// Deflate cannot do better than about 1,032 to 1.
const MAX_RATIO: u64 = 1100;

pub struct Chunks {
    index: ChunkIndex,
    /// In the order in which they were applied.
    filters: Vec<u64>,
}

impl Chunks {
    pub fn new(index: ChunkIndex, filters: Option<Cursor<'_>>) -> Result<Self> {
        Ok(Self { index, filters: filters.map_or(Ok(Vec::new()), read_filters)? })
    }

    /// The whole dataset, row-major. It has at least one element.
    pub fn assemble(&self, file: &File, dims: &[u64], element_size: usize) -> Result<Vec<u8>> {
        if self.index.dims.len() != dims.len() || dims.is_empty() || self.index.dims.contains(&0) {
            return Err(damaged("dataset"));
        }
        let chunks = self.index.list(file, dims, element_size)?;
        let chunk_size = byte_count(&self.index.dims, element_size);
        let expanded = chunk_size.saturating_mul(chunks.len() as u64);
        let stored = chunks.iter().map(|chunk| chunk.stored.len() as u64).sum::<u64>().min(file.bytes.len() as u64);
        let limit = max_inflated_bytes(stored);
        if expanded > limit {
            return Err(Error::over_limit(format!("it expands past the limit of {}", byte_size(limit))));
        }
        if expanded / MAX_RATIO > stored {
            return Err(damaged("dataset"));
        }
        let mut whole = heap::filled(byte_count(dims, element_size) as usize, 0)?;
        for chunk in chunks {
            let block = self.unfilter(&chunk, chunk_size, element_size)?;
            self.place(&block, &chunk.origin, &mut whole, dims, element_size);
        }
        Ok(whole)
    }

    fn unfilter(&self, chunk: &Chunk<'_>, size: u64, element_size: usize) -> Result<Vec<u8>> {
        let mut bytes = heap::with_room(chunk.stored.len())?;
        bytes.extend_from_slice(chunk.stored);
        for (_, &filter) in self.filters.iter().enumerate().rev().filter(|(bit, _)| chunk.skipped >> bit & 1 == 0) {
            match filter {
                DEFLATE => {
                    let mut inflated = heap::with_room(size as usize + 8)?;
                    let mut decoder = flate2::bufread::ZlibDecoder::new(&bytes[..]).take(size + 8);
                    decoder.read_to_end(&mut inflated).map_err(|_| damaged("compressed chunk"))?;
                    bytes = inflated;
                }
                SHUFFLE => {
                    let (count, planes) = (bytes.len() / element_size, bytes);
                    bytes = heap::with_room(planes.len())?;
                    bytes.extend_from_slice(&planes);
                    for (index, byte) in bytes.iter_mut().enumerate().take(count * element_size) {
                        *byte = planes[index % element_size * count + index / element_size];
                    }
                }
                _ => {
                    let (content, &stored) = bytes.split_last_chunk().ok_or_else(|| damaged("chunk"))?;
                    if !passes_fletcher32(content, stored) {
                        return Err(Error::damaged("a chunk of its values fails its checksum"));
                    }
                    bytes.truncate(content.len());
                }
            }
        }
        if bytes.len() as u64 == size { Ok(bytes) } else { Err(damaged("chunk")) }
    }

    /// Copies each row of a block to its place, leaving out what lies past the edges.
    fn place(&self, block: &[u8], origin: &[u64], whole: &mut [u8], dims: &[u64], element_size: usize) {
        let last = dims.len() - 1;
        let length = self.index.dims[last].min(dims[last] - origin[last]) as usize * element_size;
        'rows: for (row, bytes) in block.chunks_exact(self.index.dims[last] as usize * element_size).enumerate() {
            let (mut rest, mut start, mut stride) = (row as u64, origin[last], dims[last]);
            for axis in (0..last).rev() {
                let along = origin[axis] + rest % self.index.dims[axis];
                if along >= dims[axis] {
                    continue 'rows;
                }
                (rest, start, stride) = (rest / self.index.dims[axis], start + along * stride, stride * dims[axis]);
            }
            whole[start as usize * element_size..][..length].copy_from_slice(&bytes[..length]);
        }
    }
}

/// Fletcher-32 is the sum of the big-endian 16-bit words and the sum of those running sums, each modulo 65,535.
fn passes_fletcher32(content: &[u8], [a, b, c, d]: [u8; 4]) -> bool {
    const MODULUS: u64 = 65_535;
    let (mut sum, mut sum_of_sums) = (0, 0);
    // Within a block neither sum can overflow.
    for block in content.chunks(1 << 16) {
        for word in block.chunks(2) {
            sum += u64::from(u16::from_be_bytes([word[0], word.get(1).copied().unwrap_or(0)]));
            sum_of_sums += sum;
        }
        (sum, sum_of_sums) = (sum % MODULUS, sum_of_sums % MODULUS);
    }
    // HDF5 before 1.6.3 stored each sum in the other byte order, which the library still accepts.
    let orders = [u16::from_le_bytes, u16::from_be_bytes];
    orders.iter().any(|read| [read([a, b]), read([c, d])].map(|half| u64::from(half) % MODULUS) == [sum, sum_of_sums])
}

fn read_filters(mut message: Cursor<'_>) -> Result<Vec<u64>> {
    let (is_padded, count) = (message.byte()? == 1, message.byte()?);
    message.skip(if is_padded { 6 } else { 0 })?;
    let mut filters = Vec::new();
    for _ in 0..count {
        let filter = message.number(2)?;
        match filter {
            DEFLATE | SHUFFLE | FLETCHER32 if !filters.contains(&filter) => filters.push(filter),
            4 => return Err(unsupported("szip compression")),
            32000 => return Err(unsupported("LZF compression")),
            _ => return Err(unsupported(format!("filter {filter}"))),
        }
        let name_size = message.number(if is_padded { 2 } else { 0 })?;
        let settings = message.skip(2)?.number(2)?;
        message.take(name_size + 4 * settings.next_multiple_of(if is_padded { 2 } else { 1 }))?;
    }
    Ok(filters)
}
