//! V2 checkpoints: a table that describes every tensor, and data shards that hold their bytes.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use prost::Message;

use super::contents::Contents;
use super::prefix::Prefix;
use super::slices;
use super::table::{Table, damaged};
use crate::error::{Error, ErrorKind, Result};
use crate::format::crc;
use crate::proto::{BundleEntryProto, BundleHeaderProto};
use crate::source::gzip::Content;
use crate::source::{self, Entry, Member};
use crate::tensor::{DType, Storage, Tensor, checksum, element_count, split_strings};

/// Between the lengths of a tensor's strings and the strings themselves.
const LENGTHS_CHECKSUM_BYTES: usize = 4;

struct Bundle {
    index: Table,
    big_endian: bool,
    shards: BTreeMap<i32, Shard>,
    given: Option<Bytes>,
}

struct Shard {
    file: Member,
    /// Where its last tensor ends.
    needed: u64,
    mapped: OnceLock<Result<Bytes>>,
}

/// Where the bytes of an index's tensors are.
pub enum Data<'a> {
    /// In files named after this prefix.
    Beside(&'a Prefix),
    /// Every shard has this content. With none, the values are out of reach.
    Given(Option<Bytes>),
}

/// Lists the tensors of `index`.
pub fn read(index: Table, data: &Data<'_>, contents: &mut Contents) -> Result<()> {
    let header = BundleHeaderProto::decode(index.header()?).map_err(|_| damaged("its header cannot be read"))?;
    let (mut listed, mut shards) = (Vec::new(), BTreeMap::new());
    for (key, value) in index.entries()?.into_iter().filter(|entry| !entry.0.is_empty()) {
        let entry = decode_entry(value.clone())?;
        if let Data::Beside(prefix) = data
            && entry.slices.is_empty()
        {
            let shard = shards.entry(entry.shard_id).or_insert_with(|| Shard {
                file: prefix.file(&format!(".data-{:05}-of-{:05}", entry.shard_id, header.num_shards)),
                needed: 0,
                mapped: OnceLock::new(),
            });
            shard.needed = shard.needed.max(entry.offset.saturating_add(entry.size).max(0) as u64);
        }
        if key[0] != 0 {
            listed.push((key.clone(), entry));
        }
    }
    for shard in shards.values() {
        contents.files.push(shard.file.clone());
        contents.is_gzipped |= shard.is_gzipped();
        contents.faults.extend(shard.fault());
    }
    let given = if let Data::Given(bytes) = data { bytes.clone() } else { None };
    let bundle = Arc::new(Bundle { index, big_endian: header.endianness != 0, shards, given });
    for (key, entry) in listed {
        let (name, bundle) = (String::from_utf8_lossy(&key).into_owned(), bundle.clone());
        let tensor = slices::stated(entry.dtype, entry.shape.as_ref())
            .map(|(dtype, dims)| Tensor::new(dtype, dims.clone(), move || bundle.load(&key, &entry, dtype, &dims)));
        contents.add(name, tensor);
    }
    Ok(())
}

fn decode_entry(value: Bytes) -> Result<BundleEntryProto> {
    BundleEntryProto::decode(value).map_err(|_| damaged("one of its entries cannot be read"))
}

impl Shard {
    /// By its name, since a tensor's bytes may start as gzip does.
    fn is_gzipped(&self) -> bool {
        self.file.name().ends_with(".gz")
    }

    /// What can be told without reading it.
    fn fault(&self) -> Option<Error> {
        let error = match self.file.entry() {
            Ok(Entry::File { length }) if length >= self.needed || self.is_gzipped() => return None,
            Ok(Entry::File { length }) => {
                Error::damaged(format!("it has {length} of the {} bytes that it should", self.needed))
                    .advise("Copy it again, or run `git lfs pull` if it is a Git LFS pointer.")
            }
            Ok(Entry::Folder | Entry::Special) => Error::damaged("this data shard is not an ordinary file"),
            Err(error) if error.kind == ErrorKind::Missing => Error::missing("this data shard is missing")
                .advise("The index has only names and shapes. Put the shard beside it to see the values."),
            Err(error) => return Some(error),
        };
        Some(error.in_file(self.file.path()))
    }

    fn content(&self) -> Result<Bytes> {
        let content = if self.is_gzipped() { Content::of(&self.file).map(|it| it.bytes) } else { self.file.bytes() };
        content.map_err(|error| self.fault().unwrap_or(error))
    }

    fn bytes(&self, entry: &BundleEntryProto) -> Result<Bytes> {
        bytes_of(entry, self.mapped.get_or_init(|| self.content()).as_ref().map_err(Error::clone)?)
            .map_err(|outside| self.fault().unwrap_or_else(|| outside.in_file(self.file.path())))
    }
}

fn bytes_of(entry: &BundleEntryProto, shard: &Bytes) -> Result<Bytes> {
    let part = || source::part(shard, entry.offset.try_into().ok()?, entry.size.try_into().ok()?);
    part().ok_or_else(|| damaged("its bytes lie outside the shard"))
}

impl Bundle {
    fn load(&self, key: &[u8], entry: &BundleEntryProto, dtype: DType, dims: &[u64]) -> Result<Storage> {
        if entry.slices.is_empty() {
            return self.load_block(entry, dtype, dims);
        }
        slices::join(dtype, dims, &entry.slices, &|index, sizes| {
            let stored = self.index.get(&slices::key(key, &entry.slices[index]))?;
            let stored = stored.ok_or_else(|| damaged("one of its slices is not in the index"))?;
            self.load_block(&decode_entry(stored)?, dtype, sizes)
        })
    }

    fn load_block(&self, entry: &BundleEntryProto, dtype: DType, dims: &[u64]) -> Result<Storage> {
        if self.big_endian {
            return Err(Error::unsupported("the checkpoint is big-endian, so its values cannot be read")
                .advise("Load and save it with TensorFlow on a little-endian machine."));
        }
        let bytes = match (self.shards.get(&entry.shard_id), &self.given) {
            (Some(shard), _) => shard.bytes(entry)?,
            (None, Some(given)) => bytes_of(entry, given)?,
            (None, None) => {
                return Err(Error::missing("an index alone has no values")
                    .advise("Open it by its path, with its .data files beside it."));
            }
        };
        let checksum = crc::unmask(entry.crc32c);
        match dtype {
            DType::String => checked_strings(&bytes, dims, checksum).map(Storage::Strings),
            _ => Ok(Storage::Dense { bytes, checksum: Some(checksum) }),
        }
    }
}

/// The checksum covers the lengths as fixed-width numbers, not as the varints that are stored.
fn checked_strings(stored: &Bytes, dims: &[u64], checksum: u32) -> Result<Vec<Bytes>> {
    let count = element_count(dims).unwrap_or(u64::MAX);
    let strings = split_strings(stored, count, LENGTHS_CHECKSUM_BYTES)?;
    let mut lengths = Vec::with_capacity(strings.len() * 4);
    for length in strings.iter().map(|string| string.len() as u64) {
        lengths.extend(&length.to_le_bytes()[..if length > u32::MAX.into() { 8 } else { 4 }]);
    }
    let after_lengths = stored.len() - strings.iter().map(Bytes::len).sum::<usize>() - LENGTHS_CHECKSUM_BYTES;
    if !crc::agree(checksum::append(checksum::of(&lengths), &stored[after_lengths..]), checksum) {
        return Err(damaged("the stored strings fail their checksum"));
    }
    Ok(strings)
}
