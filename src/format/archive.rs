//! Zip archives: a `.keras` file, or the files packed onto a TFLite model.

use std::io::Cursor;

use bytes::Bytes;
use flate2::Crc;
use flate2::bufread::DeflateDecoder;
use zip::{CompressionMethod, ZipArchive};

use super::{crc, file, gzip};
use crate::error::{Error, Result};
use crate::limits::max_inflated_bytes;
use crate::text::byte_size;

/// The record that closes an archive is 22 bytes, and a comment may follow it.
const END_WITHIN: usize = 22 + u16::MAX as usize;

pub struct Archive {
    bytes: Bytes,
    zip: ZipArchive<Cursor<Bytes>>,
}

impl Archive {
    /// Other data may come before the archive.
    pub fn open(bytes: Bytes) -> Result<Self> {
        // Left to itself, the zip reader would search a whole gigabyte for the closing record.
        let is_closed =
            memchr::memmem::rfind(&bytes[bytes.len().saturating_sub(END_WITHIN)..], b"PK\x05\x06").is_some();
        let zip = is_closed.then(|| ZipArchive::new(Cursor::new(bytes.clone())).ok()).flatten();
        Ok(Self { zip: zip.ok_or_else(|| damaged("the zip archive is cut short or damaged"))?, bytes })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.zip.file_names()
    }

    /// A member, if there is one of that name. One that is not compressed is neither copied nor read.
    pub fn member(&mut self, name: &str, limit: u64) -> Result<Option<Bytes>> {
        let Some(index) = self.zip.index_for_name(name) else { return Ok(None) };
        let unreadable = || damaged(format!("{name} in the archive is damaged"));
        let entry = self.zip.by_index_raw(index).map_err(|_| unreadable())?;
        let (size, method) = (entry.size(), entry.compression());
        if entry.encrypted() || !matches!(method, CompressionMethod::Stored | CompressionMethod::Deflated) {
            return Err(Error::new(format!("{name} is encrypted, or compressed other than by deflate")).advise(UNPACK));
        }
        let stored = file::part(&self.bytes, entry.data_start(), entry.compressed_size()).ok_or_else(unreadable)?;
        if method == CompressionMethod::Stored {
            return Ok(Some(stored));
        }
        let limit = limit.min(max_inflated_bytes(stored.len() as u64));
        if size > limit {
            let (size, limit) = (byte_size(size), byte_size(limit));
            return Err(Error::new(format!("{name} expands to {size}, past the limit of {limit}")).advise(UNPACK));
        }
        let inflated = gzip::inflate(|| DeflateDecoder::new(&stored[..]), size).map_err(|_| unreadable())?;
        let mut checksum = Crc::new();
        checksum.update(&inflated);
        if crc::agree(checksum.sum(), entry.crc32()) { Ok(Some(inflated)) } else { Err(unreadable()) }
    }
}

const UNPACK: &str = "If you trust the file, unzip it and open the folder.";

fn damaged(cause: impl Into<String>) -> Error {
    Error::new(cause).advise("Copy or download the file again.")
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    fn zipped(method: CompressionMethod, content: &[u8]) -> Vec<u8> {
        let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
        writer.start_file("a", zip::write::SimpleFileOptions::default().compression_method(method)).unwrap();
        writer.write_all(content).unwrap();
        writer.finish().unwrap().into_inner()
    }

    #[test]
    fn a_stored_member_is_a_slice_of_the_archive() {
        let bytes = Bytes::from([b"a model comes first", &zipped(CompressionMethod::Stored, b"labels")[..]].concat());
        let member = Archive::open(bytes.clone()).unwrap().member("a", 0).unwrap().unwrap();
        assert_eq!(member, "labels");
        assert!(bytes.as_ptr_range().contains(&member.as_ptr()));
    }

    #[test]
    fn a_member_may_not_expand_past_the_limit_or_its_stated_size() {
        let mut bytes = zipped(CompressionMethod::Deflated, &[0; 5000]);
        let member = |bytes: &[u8], limit| Archive::open(bytes.to_vec().into()).unwrap().member("a", limit);
        assert_eq!(member(&bytes, 5000).unwrap().unwrap().len(), 5000);
        assert!(member(&bytes, 4999).unwrap_err().cause.contains("past the limit"));
        let directory = memchr::memmem::find(&bytes, b"PK\x01\x02").unwrap();
        bytes[directory + 24..][..4].copy_from_slice(&10u32.to_le_bytes());
        assert!(member(&bytes, 4999).unwrap_err().cause.contains("damaged"));
    }
}
