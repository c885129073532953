//! Room for what an archive expands to: a little heap, and past that a mapped file that has no name.

use std::io::{self, BufRead, Read, Write};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;
use memmap2::Mmap;

use crate::error::{Error, Result};
use crate::limits::{MAX_ARCHIVE_HEAP_BYTES, max_inflated_bytes};
use crate::text::byte_size;

const BLOCK_BYTES: usize = 256 << 10;

/// In thousandths, plus one. Zero while nothing is being unpacked.
static PROGRESS: AtomicU64 = AtomicU64::new(0);

/// How many thousandths of an archive, or of its member, have been unpacked, if that is going on. Any reader's request
/// for bytes can start it, so a front end asks here and passes nothing down.
pub fn unpacking() -> Option<u64> {
    PROGRESS.load(Relaxed).checked_sub(1)
}

/// Compressed bytes that report how far they have been read.
pub struct Tracked<'a> {
    pub rest: &'a [u8],
    total: usize,
}

impl<'a> Tracked<'a> {
    pub fn new(packed: &'a [u8]) -> Self {
        Self { rest: packed, total: packed.len() }
    }
}

impl Read for Tracked<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.rest.read(buffer)
    }
}

impl BufRead for Tracked<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        Ok(self.rest)
    }

    fn consume(&mut self, count: usize) {
        self.rest.consume(count);
        PROGRESS.store(1 + (self.total - self.rest.len()) as u64 * 1000 / self.total.max(1) as u64, Relaxed);
    }
}

impl Drop for Tracked<'_> {
    fn drop(&mut self) {
        PROGRESS.store(0, Relaxed);
    }
}

/// What one file may expand to at a time. Its members, and the archives among them, all draw on it.
pub struct Allowance {
    /// The size of that file.
    pub stored_bytes: u64,
    limit: u64,
    held: AtomicU64,
    held_on_heap: AtomicU64,
}

/// Expanded bytes, which give their share of the allowance back when they go.
struct Held {
    content: Bytes,
    is_on_heap: bool,
    allowance: Arc<Allowance>,
}

impl Allowance {
    pub fn for_file(stored_bytes: u64) -> Arc<Self> {
        Self::with_limit(stored_bytes, max_inflated_bytes(stored_bytes))
    }

    pub fn with_limit(stored_bytes: u64, limit: u64) -> Arc<Self> {
        Arc::new(Self { stored_bytes, limit, held: 0.into(), held_on_heap: 0.into() })
    }

    pub fn require_room(&self, size: u64) -> Result<()> {
        if self.held.load(Relaxed).saturating_add(size) <= self.limit {
            return Ok(());
        }
        let cause = format!("it expands past {}, the limit for an archive of this size", byte_size(self.limit));
        Err(Error::over_limit(cause).advise("If you trust it, unpack it and open the folder."))
    }

    /// All that `stream` gives. `failure` words a fault of the stream.
    pub fn collect(self: &Arc<Self>, mut stream: impl Read, failure: impl Fn(io::Error) -> Error) -> Result<Bytes> {
        let heap_room = MAX_ARCHIVE_HEAP_BYTES.saturating_sub(self.held_on_heap.load(Relaxed));
        let mut start = Vec::new();
        let is_on_heap =
            stream.by_ref().take(heap_room + 1).read_to_end(&mut start).map_err(&failure)? as u64 <= heap_room;
        self.require_room(start.len() as u64)?;
        let content: Bytes = match is_on_heap {
            true => start.into_boxed_slice().into(),
            false => self.spill(start, stream, failure)?,
        };
        self.held.fetch_add(content.len() as u64, Relaxed);
        self.held_on_heap.fetch_add(if is_on_heap { content.len() as u64 } else { 0 }, Relaxed);
        Ok(Bytes::from_owner(Held { content, is_on_heap, allowance: self.clone() }))
    }

    fn spill(&self, start: Vec<u8>, mut rest: impl Read, failure: impl Fn(io::Error) -> Error) -> Result<Bytes> {
        let mut file = tempfile::tempfile().map_err(no_room)?;
        file.write_all(&start).map_err(no_room)?;
        let mut size = start.len() as u64;
        drop(start);
        let mut block = vec![0; BLOCK_BYTES];
        while let length @ 1.. = rest.read(&mut block).map_err(&failure)? {
            size += length as u64;
            self.require_room(size)?;
            file.write_all(&block[..length]).map_err(no_room)?;
        }
        // SAFETY: the file has no name and this is its only handle, so nothing changes it while it is mapped.
        Ok(Bytes::from_owner(unsafe { Mmap::map(&file) }.map_err(no_room)?))
    }
}

fn no_room(error: io::Error) -> Error {
    let cause = Error::io(&std::env::temp_dir(), &error).cause.clone();
    Error::over_limit(format!("it cannot be unpacked into {cause}")).advise("Set TMPDIR to a folder with room for it.")
}

impl AsRef<[u8]> for Held {
    fn as_ref(&self) -> &[u8] {
        &self.content
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        let size = self.content.len() as u64;
        self.allowance.held.fetch_sub(size, Relaxed);
        self.allowance.held_on_heap.fetch_sub(if self.is_on_heap { size } else { 0 }, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::ErrorKind;

    fn collect(allowance: &Arc<Allowance>, size: u64) -> Result<Bytes> {
        allowance.collect(io::repeat(7).take(size), |_| Error::stopped())
    }

    #[test]
    fn members_share_the_limit_for_as_long_as_they_are_held() {
        let allowance = Allowance::with_limit(1, 1000);
        let first = collect(&allowance, 600).unwrap();
        assert_eq!(collect(&allowance, 401).unwrap_err().kind, ErrorKind::OverLimit);
        drop(first);
        assert_eq!(collect(&allowance, 1000).unwrap().len(), 1000);
    }

    #[test]
    fn what_the_heap_has_no_room_for_is_spilled_and_still_limited() {
        let (most, more) = (MAX_ARCHIVE_HEAP_BYTES, BLOCK_BYTES as u64 * 2 + 1);
        let allowance = Allowance::with_limit(1, most + more);
        let _on_heap = collect(&allowance, most).unwrap();
        assert_eq!(collect(&allowance, more + 1).unwrap_err().kind, ErrorKind::OverLimit);
        let spilled = collect(&allowance, more).unwrap();
        assert!(spilled == vec![7; more as usize]);
        assert_eq!(allowance.held_on_heap.load(Relaxed), most);
    }
}
