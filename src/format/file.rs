//! A file's bytes, mapped so that only the pages that are looked at are ever read.

use std::fs::{self, File};
use std::io::{self, IsTerminal, Read};
use std::path::Path;

use bytes::Bytes;

use crate::error::{Error, Result};
use crate::limits::MAX_STREAM_BYTES;
use crate::text::byte_size;

/// A smaller file is copied, which costs no more and makes it immune to later changes.
const MAP_FROM_BYTES: u64 = 256 << 10;

pub fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// The content of a file or a pipe, or of standard input for `-`.
pub fn map(path: &Path) -> Result<Bytes> {
    if is_stdin(path) && io::stdin().is_terminal() {
        return Err(Error::new("-: standard input is a terminal").advise("Pipe a model in, or give its path."));
    }
    let content = if is_stdin(path) { read_stream(io::stdin()) } else { read_path(path) };
    content.map_err(|error| Error::io(path, &error))
}

/// As [`map`], for a file that the user did not name. Opening a pipe that lies beside a model could wait for ever.
pub fn map_regular(path: &Path) -> Result<Bytes> {
    match fs::metadata(path) {
        Ok(metadata) if !metadata.is_file() => Err(Error::new("it is not an ordinary file").in_file(path)),
        _ => read_path(path).map_err(|error| Error::io(path, &error)),
    }
}

/// `size` bytes at `offset`, if they are all there. Nothing is copied.
pub fn part(bytes: &Bytes, offset: u64, size: u64) -> Option<Bytes> {
    let end = offset.checked_add(size).filter(|&end| end <= bytes.len() as u64)?;
    Some(bytes.slice(offset as usize..end as usize))
}

fn read_path(path: &Path) -> io::Result<Bytes> {
    let file = File::open(path)?;
    let metadata = file.metadata()?;
    #[cfg(unix)]
    if std::os::unix::fs::FileTypeExt::is_char_device(&metadata.file_type()) {
        return Err(io::Error::other("it is a device, not a file"));
    }
    if metadata.is_file() && metadata.len() >= MAP_FROM_BYTES {
        super::watch::guard_against_truncation();
        // SAFETY: another program can still change the file. Every reader treats the bytes as untrusted and checks
        // its indices, names are copied out, and `watch` catches the fault that truncation raises.
        match unsafe { memmap2::Mmap::map(&file) } {
            Ok(mapping) => return Ok(Bytes::from_owner(mapping)),
            Err(error) if error.kind() == io::ErrorKind::OutOfMemory => return Err(error),
            // Some network file systems cannot map.
            Err(_) => {}
        }
    }
    read_stream(file)
}

fn read_stream(stream: impl Read) -> io::Result<Bytes> {
    let mut content = Vec::new();
    if stream.take(MAX_STREAM_BYTES + 1).read_to_end(&mut content)? as u64 > MAX_STREAM_BYTES {
        return Err(io::Error::other(format!(
            "more than {} arrived; save it to a file first",
            byte_size(MAX_STREAM_BYTES)
        )));
    }
    Ok(content.into())
}
