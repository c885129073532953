//! Writing a V2 checkpoint of one shard. The data is streamed, and only the index is held in memory.

use std::collections::BTreeMap;

use bytes::Bytes;
use prost::Message;

use super::slices;
use super::table::FOOTER_BYTES;
use crate::error::Result;
use crate::format::crc;
use crate::format::detect::TABLE_MAGIC;
use crate::format::text::print::Sink;
use crate::proto::tensor_slice_proto::Extent;
use crate::proto::{BundleEntryProto, BundleHeaderProto, TensorSliceProto, VersionDef, wire};
use crate::tensor::{DType, Element, Piece, Shape, Storage, Tensor, Values, checksum};

pub const INDEX_SUFFIX: &str = ".index";
pub const DATA_SUFFIX: &str = ".data-00000-of-00001";

/// A reader loads a whole block to find one key.
const BLOCK_BYTES: usize = 1 << 16;
const UNCOMPRESSED: u8 = 0;

#[derive(Default)]
pub struct BundleWriter {
    /// Encoded, in the order that the table needs.
    entries: BTreeMap<Vec<u8>, Vec<u8>>,
    data_bytes: u64,
}

impl BundleWriter {
    /// Hands the tensor's bytes to `data`, after checking them against their checksum.
    pub fn add(&mut self, key: &str, tensor: &Tensor, data: &mut Sink<'_>) -> Result<()> {
        let entry = match tensor.opaque_bytes()? {
            Some((bytes, checksum)) => {
                self.put_block(tensor.dtype, &tensor.dims, data, |data| data(&bytes).map(|()| checksum))?
            }
            None => self.put_whole(key, &tensor.values()?, data)?,
        };
        self.entries.insert(key.into(), entry.encode_to_vec());
        Ok(())
    }

    /// A partitioned tensor stays so, since TensorFlow can cut only some dtypes anew while it restores.
    fn put_whole(&mut self, key: &str, values: &Values, data: &mut Sink<'_>) -> Result<BundleEntryProto> {
        let pieces = match values.storage() {
            Storage::Pieces(pieces) if values.count() > 0 => pieces,
            _ => return self.put_values(values, data),
        };
        let mut whole = entry_for(values.dtype(), values.dims());
        for Piece { origin, values } in pieces {
            let extent = |(&start, &size): (&u64, &u64)| Extent { start: start as i64, length: Some(size as i64) };
            let slice = TensorSliceProto { extent: origin.iter().zip(values.dims()).map(extent).collect() };
            let entry = self.put_values(values, data)?;
            self.entries.insert(slices::key(key.as_bytes(), &slice), entry.encode_to_vec());
            whole.slices.push(slice);
        }
        Ok(whole)
    }

    fn put_values(&mut self, values: &Values, data: &mut Sink<'_>) -> Result<BundleEntryProto> {
        values.limit_expansion(values.count())?;
        self.put_block(values.dtype(), values.dims(), data, |data| match (values.dtype(), values.storage()) {
            (DType::String, _) => put_strings(values, data),
            (_, Storage::Dense { checksum: Some(checksum), .. }) => values.for_each_chunk(data).map(|()| *checksum),
            _ => {
                let mut checksum = 0;
                values.for_each_chunk(|chunk| {
                    checksum = checksum::append(checksum, chunk);
                    data(chunk)
                })?;
                Ok(checksum)
            }
        })
    }

    /// `fill` returns the checksum of what it wrote.
    fn put_block(
        &mut self,
        dtype: DType,
        dims: &[u64],
        data: &mut Sink<'_>,
        fill: impl FnOnce(&mut Sink<'_>) -> Result<u32>,
    ) -> Result<BundleEntryProto> {
        let offset = self.data_bytes;
        let checksum = fill(&mut |bytes| {
            self.data_bytes += bytes.len() as u64;
            data(bytes)
        })?;
        let size = (self.data_bytes - offset) as i64;
        Ok(BundleEntryProto { offset: offset as i64, size, crc32c: crc::mask(checksum), ..entry_for(dtype, dims) })
    }

    /// The content of the `.index` file.
    pub fn into_index(mut self) -> Vec<u8> {
        let version = Some(VersionDef { producer: 1, ..VersionDef::default() });
        self.entries.insert(Vec::new(), BundleHeaderProto { num_shards: 1, endianness: 0, version }.encode_to_vec());
        let (mut file, mut index, mut block) = (Vec::new(), Block::default(), Block::default());
        let mut entries = self.entries.iter().peekable();
        while let Some((key, value)) = entries.next() {
            block.add(key, value);
            if block.bytes.len() >= BLOCK_BYTES || entries.peek().is_none() {
                index.add(key, &std::mem::take(&mut block).append_to(&mut file));
            }
        }
        let mut footer = [Block::default().append_to(&mut file), index.append_to(&mut file)].concat();
        footer.resize(FOOTER_BYTES - TABLE_MAGIC.len(), 0);
        file.extend(footer.iter().chain(TABLE_MAGIC));
        file
    }
}

fn entry_for(dtype: DType, dims: &[u64]) -> BundleEntryProto {
    BundleEntryProto { dtype: dtype.code(), shape: Some((&Shape::of_sizes(dims)).into()), ..Default::default() }
}

/// The lengths, their checksum, and then the strings. Checksums take the lengths as fixed-width numbers.
fn put_strings(values: &Values, data: &mut Sink<'_>) -> Result<u32> {
    let strings = || values.iter().map(|element| if let Element::String(text) = element { text } else { Bytes::new() });
    let (mut checksum, mut varint) = (0, Vec::new());
    for length in strings().map(|string| string.len() as u64) {
        let width = if length > u32::MAX.into() { 8 } else { 4 };
        checksum = checksum::append(checksum, &length.to_le_bytes()[..width]);
        varint.clear();
        wire::put_varint(&mut varint, length);
        data(&varint)?;
    }
    let of_lengths = Bytes::copy_from_slice(&crc::mask(checksum).to_le_bytes());
    for bytes in std::iter::once(of_lengths).chain(strings()) {
        checksum = checksum::append(checksum, &bytes);
        data(&bytes)?;
    }
    Ok(checksum)
}

/// A block of the table. Every key is stored whole, so each is a place where a search may start.
#[derive(Default)]
struct Block {
    bytes: Vec<u8>,
    restarts: Vec<u32>,
}

impl Block {
    fn add(&mut self, key: &[u8], value: &[u8]) {
        self.restarts.push(self.bytes.len() as u32);
        [0, key.len(), value.len()].into_iter().for_each(|size| wire::put_varint(&mut self.bytes, size as u64));
        self.bytes.extend(key.iter().chain(value));
    }

    /// Returns the block's handle.
    fn append_to(self, file: &mut Vec<u8>) -> Vec<u8> {
        let Self { mut bytes, mut restarts } = self;
        restarts.resize(restarts.len().max(1), 0);
        bytes.extend(restarts.iter().chain(&[restarts.len() as u32]).flat_map(|number| number.to_le_bytes()));
        let mut handle = Vec::new();
        [file.len(), bytes.len()].into_iter().for_each(|size| wire::put_varint(&mut handle, size as u64));
        bytes.push(UNCOMPRESSED);
        file.extend(bytes.iter().chain(&crc::masked(&bytes).to_le_bytes()));
        handle
    }
}
