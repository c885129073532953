//! One file in memory, with no neighbours: what arrived on standard input or through a pipe.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;

use super::member::{Entry, FileTree, Member, Place};
use crate::error::{Error, Result};
use crate::limits::MAX_STREAM_BYTES;
use crate::text::byte_size;

pub struct Stream {
    path: PathBuf,
    bytes: Bytes,
    place: Place,
}

impl Stream {
    pub fn member(path: &Path, bytes: Bytes, place: Place) -> Member {
        Member::new(Arc::new(Self { path: path.to_owned(), bytes, place }), path)
    }

    pub fn of_stdin(path: &Path) -> Result<Member> {
        if io::stdin().is_terminal() {
            return Err(Error::new("standard input is a terminal")
                .advise("Pipe a model in, or give its path.")
                .in_file(path));
        }
        Ok(Self::member(path, read_all(io::stdin(), path)?, Place::Stdin))
    }

    pub fn of_pipe(path: &Path) -> Result<Member> {
        let pipe = File::open(path).map_err(|error| Error::io(path, &error))?;
        #[cfg(unix)]
        if pipe.metadata().is_ok_and(|metadata| std::os::unix::fs::FileTypeExt::is_char_device(&metadata.file_type())) {
            return Err(Error::unsupported("it is a device, not a file").in_file(path));
        }
        Ok(Self::member(path, read_all(pipe, path)?, Place::Pipe))
    }
}

fn read_all(stream: impl Read, path: &Path) -> Result<Bytes> {
    let mut content = Vec::new();
    stream.take(MAX_STREAM_BYTES + 1).read_to_end(&mut content).map_err(|error| Error::io(path, &error))?;
    if content.len() as u64 > MAX_STREAM_BYTES {
        let cause = format!("more than {} arrived", byte_size(MAX_STREAM_BYTES));
        return Err(Error::over_limit(cause).advise("Save it to a file first.").in_file(path));
    }
    Ok(content.into())
}

fn out_of_reach(path: &Path) -> Error {
    Error::missing("no other file comes with a stream").advise("Open the model by its path.").in_file(path)
}

impl FileTree for Stream {
    fn entry(&self, path: &Path) -> Result<Entry> {
        self.bytes(path).map(|bytes| Entry::File { length: bytes.len() as u64 })
    }

    fn list(&self, folder: &Path) -> Result<Vec<OsString>> {
        Err(out_of_reach(folder))
    }

    fn bytes(&self, path: &Path) -> Result<Bytes> {
        if path == self.path { Ok(self.bytes.clone()) } else { Err(out_of_reach(path)) }
    }

    fn place(&self, _: &Path) -> Place {
        self.place.clone()
    }
}
