//! The file system. A large file is mapped, so that only the pages that are looked at are ever read.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use bytes::Bytes;
use memmap2::Mmap;

use super::member::{Entry, FileTree, Place};
use crate::error::{Error, Result};
use crate::signals::Guarded;

/// A smaller file is copied, which costs no more and makes it immune to later changes.
const MAP_FROM_BYTES: u64 = 256 << 10;

pub struct Disk;

impl FileTree for Disk {
    fn entry(&self, path: &Path) -> Result<Entry> {
        Ok(match fs::metadata(or_current(path)).map_err(|error| Error::io(path, &error))? {
            metadata if metadata.is_dir() => Entry::Folder,
            metadata if metadata.is_file() => Entry::File { length: metadata.len() },
            _ => Entry::Special,
        })
    }

    fn list(&self, folder: &Path) -> Result<Vec<OsString>> {
        let listing = fs::read_dir(or_current(folder)).map_err(|error| Error::io(or_current(folder), &error))?;
        Ok(listing.flatten().map(|entry| entry.file_name()).collect())
    }

    fn bytes(&self, path: &Path) -> Result<Bytes> {
        match self.entry(path)? {
            Entry::File { length } => content(path, length).map_err(|error| Error::io(path, &error)),
            // Opening a pipe that lies beside a model could wait for ever.
            _ => Err(Error::unsupported("it is not an ordinary file").in_file(path)),
        }
    }

    fn place(&self, path: &Path) -> Place {
        Place::File(path.to_owned())
    }
}

fn or_current(folder: &Path) -> &Path {
    if folder.as_os_str().is_empty() { Path::new(".") } else { folder }
}

fn content(path: &Path, length: u64) -> io::Result<Bytes> {
    let mut file = File::open(path)?;
    if length >= MAP_FROM_BYTES {
        // SAFETY: another program can still change the file. Every reader treats the bytes as untrusted and checks
        // its indices, names are copied out, and `Guarded` catches the fault that truncation raises.
        match unsafe { Mmap::map(&file) } {
            Ok(mapping) => return Ok(Bytes::from_owner(Guarded::new(mapping))),
            Err(error) if error.kind() == io::ErrorKind::OutOfMemory => return Err(error),
            // Some network file systems cannot map.
            Err(_) => {}
        }
    }
    let mut content = Vec::new();
    file.read_to_end(&mut content)?;
    Ok(content.into())
}
