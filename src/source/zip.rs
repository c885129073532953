//! A zip archive as a folder: a `.keras` file, or the files packed onto a TFLite model.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{Cursor, Read};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use zip::{CompressionMethod, ZipArchive};

use super::member::{Entry, Member, Place, Source};
use crate::error::{Error, Result};
use crate::limits::max_inflated_bytes;
use crate::text::byte_size;

/// The record that closes an archive is 22 bytes, and a comment may follow it.
const END_WITHIN: usize = 22 + u16::MAX as usize;
const UNPACK: &str = "If you trust the file, unzip it and open the folder.";

pub struct Zip {
    archive: Member,
    bytes: Bytes,
    /// Its clones share the list of members.
    reader: ZipArchive<Cursor<Bytes>>,
    /// The index of each file, by its path within the archive.
    files: BTreeMap<PathBuf, usize>,
}

impl Zip {
    /// `bytes` is the content of `archive`. Other data may come before the zip in it.
    pub fn open(archive: &Member, bytes: Bytes) -> Result<Self> {
        // Left to itself, the zip reader would search a whole gigabyte for the closing record.
        let is_closed =
            memchr::memmem::rfind(&bytes[bytes.len().saturating_sub(END_WITHIN)..], b"PK\x05\x06").is_some();
        let reader = is_closed.then(|| ZipArchive::new(Cursor::new(bytes.clone())).ok()).flatten();
        let reader =
            reader.ok_or_else(|| Error::damaged("the zip archive is cut short or damaged").in_file(archive.path()))?;
        let files = reader.file_names().enumerate().filter_map(|(index, name)| Some((file_path(name)?, index)));
        Ok(Self { archive: archive.clone(), bytes, files: files.collect(), reader })
    }

    /// As they are stored, and in that order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.reader.file_names()
    }

    /// The folder that the archive stands for. It has the archive's own path.
    pub fn into_folder(self) -> Member {
        let path = self.archive.path().to_owned();
        Member::new(Arc::new(self), path)
    }

    fn inner<'a>(&self, path: &'a Path) -> Result<&'a Path> {
        path.strip_prefix(self.archive.path()).map_err(|_| absent(path))
    }

    /// The files at any depth under `folder`, relative to it.
    fn files_under<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = &'a Path> {
        self.files.range(folder.to_owned()..).map_while(move |(file, _)| file.strip_prefix(folder).ok())
    }

    /// One that is not compressed is neither copied nor read, so its checksum is not verified.
    fn content(&self, index: usize) -> Result<Bytes> {
        let mut reader = self.reader.clone();
        let entry = reader.by_index_raw(index).map_err(|_| damaged())?;
        let (size, method, stored_size) = (entry.size(), entry.compression(), entry.compressed_size());
        if entry.encrypted() || !matches!(method, CompressionMethod::Stored | CompressionMethod::Deflated) {
            return Err(Error::unsupported("it is encrypted, or compressed other than by deflate").advise(UNPACK));
        }
        let start = usize::try_from(entry.data_start()).map_err(|_| damaged())?;
        let stored = self.bytes.get(start..).and_then(|rest| rest.get(..stored_size.try_into().ok()?));
        let stored = stored.ok_or_else(damaged)?;
        if method == CompressionMethod::Stored {
            return Ok(self.bytes.slice_ref(stored));
        }
        let (limit, mut content) = (max_inflated_bytes(stored_size), Vec::new());
        if size > limit {
            let cause = format!("it expands to {}, past the limit of {}", byte_size(size), byte_size(limit));
            return Err(Error::over_limit(cause).advise(UNPACK));
        }
        let no_room = |_| Error::over_limit(format!("there is no memory for its {}", byte_size(size))).advise(UNPACK);
        content.try_reserve_exact(size as usize).map_err(no_room)?;
        drop(entry);
        // Asking for one byte more takes the reader to the end, where it compares the checksum.
        let read = reader.by_index(index).map_err(|_| damaged())?.take(size + 1).read_to_end(&mut content);
        if read.is_ok_and(|length| length as u64 == size) { Ok(content.into()) } else { Err(damaged()) }
    }
}

/// `None` for a folder, and for a name that leads out of the archive.
fn file_path(name: &str) -> Option<PathBuf> {
    let parts = Path::new(name).components().filter(|part| *part != Component::CurDir);
    let is_inside = parts.clone().all(|part| matches!(part, Component::Normal(_)));
    (is_inside && !name.ends_with('/') && parts.clone().next().is_some()).then(|| parts.collect())
}

fn damaged() -> Error {
    Error::damaged("this member of the archive is damaged")
}

fn absent(path: &Path) -> Error {
    Error::missing("the archive has no such member").in_file(path)
}

impl Source for Zip {
    fn entry(&self, path: &Path) -> Result<Entry> {
        let inner = self.inner(path)?;
        let Some(&index) = self.files.get(inner) else {
            return self.files_under(inner).next().map(|_| Entry::Folder).ok_or_else(|| absent(path));
        };
        let length = self.reader.clone().by_index_raw(index).map_err(|_| damaged().in_file(path))?.size();
        Ok(Entry::File { length })
    }

    fn list(&self, folder: &Path) -> Result<Vec<OsString>> {
        let mut names: Vec<_> = self.files_under(self.inner(folder)?).filter_map(|file| file.iter().next()).collect();
        names.dedup();
        Ok(names.into_iter().map(OsString::from).collect())
    }

    fn bytes(&self, path: &Path) -> Result<Bytes> {
        let index = self.files.get(self.inner(path)?).ok_or_else(|| absent(path))?;
        self.content(*index).map_err(|error| error.in_file(path))
    }

    fn place(&self, _: &Path) -> Place {
        match self.archive.place() {
            Place::File(path) => Place::Archive(path),
            other => other,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;
    use crate::error::ErrorKind;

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
