//! A zip archive: a download, a MediaPipe bundle, a `.keras` file, or the files packed onto a TFLite model.

use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use flate2::CrcReader;
use flate2::bufread::DeflateDecoder;
use zip::{CompressionMethod, ZipArchive};

use super::archive::{Archive, Item};
use super::member::{Container, Member, Packing};
use super::spill::{Allowance, Tracked};
use crate::error::{Error, Result};

/// The record that closes an archive is 22 bytes, and a comment may follow it.
const END_WITHIN: usize = 22 + u16::MAX as usize;
/// A smaller member is inflated whenever it is asked for, since there may be very many of them.
const KEPT_FROM_BYTES: u64 = 64 << 10;

pub struct Zip {
    archive: Archive,
    names: Vec<String>,
}

impl Zip {
    /// `bytes` is the content of `file`. Other data may come before the zip in it.
    pub fn open(file: &Member, bytes: Bytes) -> Result<Self> {
        Self::index(Container::of(file, Packing::Zip, bytes.len()), &bytes).map_err(|error| error.in_file(file.path()))
    }

    fn index(container: Container, bytes: &Bytes) -> Result<Self> {
        // Left to itself, the zip reader would search a whole gigabyte for the closing record.
        if memchr::memmem::rfind(&bytes[bytes.len().saturating_sub(END_WITHIN)..], b"PK\x05\x06").is_none() {
            return Err(Error::damaged("the zip archive is cut short, as an unfinished download is"));
        }
        let mut reader = ZipArchive::new(Cursor::new(bytes.clone()))
            .map_err(|_| Error::damaged("the zip archive is cut short or damaged"))?;
        let names: Vec<_> = reader.file_names().map(str::to_owned).collect();
        let (allowance, mut archive) = (container.allowance.clone(), Archive::new(container));
        for (index, name) in names.iter().enumerate().filter(|(_, name)| !name.ends_with(['/', '\\'])) {
            let item = item(&mut reader, index, bytes, &allowance).unwrap_or_else(|| Item::unreadable(0, damaged()));
            // Some programs on Windows write their own separator.
            archive.add(Path::new(&name.replace('\\', "/")), item)?;
        }
        Ok(Self { archive, names })
    }

    /// As they are stored, and in that order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(String::as_str)
    }

    /// The folder that the archive stands for. It has the archive's own path.
    pub fn into_folder(self) -> Member {
        self.archive.into_folder()
    }
}

/// One that is not compressed is neither copied nor read, so its checksum is not verified.
fn item(
    reader: &mut ZipArchive<Cursor<Bytes>>,
    index: usize,
    bytes: &Bytes,
    allowance: &Arc<Allowance>,
) -> Option<Item> {
    let entry = reader.by_index_raw(index).ok()?;
    let (length, method) = (entry.size(), entry.compression());
    if entry.encrypted() || !matches!(method, CompressionMethod::Stored | CompressionMethod::Deflated) {
        let error = Error::unsupported("it is encrypted, or compressed other than by deflate");
        return Some(Item::unreadable(length, error.advise("If you trust the file, unzip it and open the folder.")));
    }
    let stored = super::part(bytes, entry.data_start(), entry.compressed_size())?;
    let deflated = Deflated { stored: stored.clone(), length, checksum: entry.crc32(), allowance: allowance.clone() };
    let (is_stored, kept) = (method == CompressionMethod::Stored, OnceLock::new());
    Some(match length {
        ..KEPT_FROM_BYTES if entry.is_symlink() => {
            let target = if is_stored { stored } else { deflated.inflate().ok()? };
            Item::Link(PathBuf::from(str::from_utf8(&target).ok()?))
        }
        _ if is_stored => Item::Stored(stored),
        ..KEPT_FROM_BYTES => Item::Packed { length, unpack: Arc::new(move || deflated.inflate()) },
        _ => Item::Packed { length, unpack: Arc::new(move || kept.get_or_init(|| deflated.inflate()).clone()) },
    })
}

struct Deflated {
    stored: Bytes,
    length: u64,
    checksum: u32,
    allowance: Arc<Allowance>,
}

impl Deflated {
    fn inflate(&self) -> Result<Bytes> {
        self.allowance.require_room(self.length)?;
        // Asking for one byte more shows a member that is longer than it says.
        let mut stream = CrcReader::new(DeflateDecoder::new(Tracked::new(&self.stored)).take(self.length + 1));
        let failure = |_: io::Error| damaged();
        let content = match self.length {
            ..KEPT_FROM_BYTES => {
                let mut content = Vec::new();
                stream.read_to_end(&mut content).map_err(failure)?;
                content.into()
            }
            _ => self.allowance.collect(&mut stream, failure)?,
        };
        // A fuzzer would never get past a checksum.
        let agrees = stream.crc().sum() == self.checksum || cfg!(all(feature = "fuzzing", not(test)));
        if agrees && content.len() as u64 == self.length { Ok(content) } else { Err(damaged()) }
    }
}

fn damaged() -> Error {
    Error::damaged("this member of the archive is damaged")
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;
    use crate::error::ErrorKind;
    use crate::source::{Entry, Place};

    fn zipped(method: CompressionMethod, names: &[&str], content: &[u8]) -> Vec<u8> {
        let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for name in names {
            writer.start_file(name, zip::write::SimpleFileOptions::default().compression_method(method)).unwrap();
            writer.write_all(content).unwrap();
        }
        writer.finish().unwrap().into_inner()
    }

    fn folder(bytes: Bytes) -> Member {
        Zip::open(&crate::source::in_memory("m.zip".as_ref(), bytes.clone()), bytes).unwrap().into_folder()
    }

    #[test]
    fn a_stored_member_is_a_slice_of_the_archive() {
        let zip = zipped(CompressionMethod::Stored, &["a"], b"labels");
        let bytes = Bytes::from([b"a model comes first", &zip[..]].concat());
        let member = folder(bytes.clone()).join("a");
        assert_eq!(member.bytes().unwrap(), "labels");
        assert!(bytes.as_ptr_range().contains(&member.bytes().unwrap().as_ptr()));
        assert_eq!(member.place(), Place::Archive("m.zip".into()));
    }

    #[test]
    fn folders_follow_from_the_names_and_none_leads_outside() {
        let root = folder(zipped(CompressionMethod::Stored, &["b/c/d", "./a", "b/e", "b.txt", "../f"], b"12").into());
        let names = |folder: &Member| Vec::from_iter(folder.list().unwrap().iter().map(|it| it.name().into_owned()));
        assert_eq!(names(&root), ["a", "b", "b.txt"]);
        assert_eq!(names(&root.join("b")), ["c", "e"]);
        assert_eq!(root.join("b/c/d").entry(), Ok(Entry::File { length: 2 }));
        assert!(root.join("b/c").is_folder());
        assert_eq!(root.join("../f").bytes().unwrap_err().kind, ErrorKind::Missing);
    }

    #[test]
    fn a_member_may_not_expand_past_the_limit_or_its_stated_size() {
        let with_field = |offset: usize, value: u32| {
            let mut bytes = zipped(CompressionMethod::Deflated, &["a"], &[0; 5000]);
            let directory = memchr::memmem::find(&bytes, b"PK\x01\x02").unwrap();
            bytes[directory + offset..][..4].copy_from_slice(&value.to_le_bytes());
            folder(bytes.into()).join("a").bytes().map(|content| content.len()).map_err(|error| error.kind)
        };
        let (checksum, size) = (16, 24);
        assert_eq!(with_field(size, 5000), Ok(5000));
        assert_eq!(with_field(size, 1 << 30), Err(ErrorKind::OverLimit));
        assert_eq!(with_field(size, 10), Err(ErrorKind::Damaged));
        assert_eq!(with_field(checksum, 1), Err(ErrorKind::Damaged));
    }
}
