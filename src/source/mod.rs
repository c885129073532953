//! The one way to reach a file: a tree of named byte ranges, which may be the disk, an archive or a single stream.
//!
//! Readers hold a [`Member`], which is a path within some [`FileTree`], and ask it for its bytes and its neighbours. They
//! never use the file system, so a model in an archive is read as one in a folder is.

mod archive;
mod disk;
pub mod gzip;
mod member;
mod mount;
mod spill;
mod stream;
mod tar;
#[cfg(test)]
mod tests;
mod zip;

use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;

pub use self::zip::Zip;
use crate::error::Result;
#[cfg(any(test, feature = "fuzzing"))]
pub use member::FileTree;
pub use member::{Container, Entry, Member, Packing, Place};
pub use mount::{as_folder, packing_of};
pub use spill::unpacking;
use stream::Stream;

pub fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Whether it can be read only once.
pub fn is_stream(path: &Path) -> bool {
    is_stdin(path) || Member::new(Arc::new(disk::Disk), path).entry() == Ok(Entry::Special)
}

/// What a person means by a path, whether or not anything is there. It may lead into an archive, which is then
/// opened. Standard input and pipes are read at once.
pub fn at(typed: &Path) -> Result<Member> {
    let on_disk = Member::new(Arc::new(disk::Disk), typed);
    if is_stdin(typed) {
        Stream::of_stdin(typed)
    } else if on_disk.entry() == Ok(Entry::Special) {
        Stream::of_pipe(typed)
    } else {
        mount::through_archives(on_disk)
    }
}

/// The file at `path`, whose content is at hand and whose neighbours are out of reach.
#[cfg(any(test, feature = "fuzzing"))]
pub fn in_memory(path: &Path, bytes: Bytes) -> Member {
    Stream::member(path, bytes, Place::File(path.to_owned()))
}

/// `size` bytes at `offset`, if they are all there. Nothing is copied.
pub fn part(bytes: &Bytes, offset: u64, size: u64) -> Option<Bytes> {
    let end = offset.checked_add(size).filter(|&end| end <= bytes.len() as u64)?;
    Some(bytes.slice(offset as usize..end as usize))
}
