//! Transparent gzip, within a limit on expansion.

use std::io::{self, Read};

use bytes::Bytes;
use flate2::bufread::MultiGzDecoder;

use super::member::Member;
use crate::error::{Error, Result};
use crate::limits::{MAX_GZIP_LAYERS, max_inflated_bytes};
use crate::text::byte_size;

/// What a file holds under any layers of gzip.
#[derive(Clone, Debug)]
pub struct Content {
    pub bytes: Bytes,
    /// The size of the file itself, or of its archive if that is less.
    pub stored_bytes: usize,
    pub was_gzipped: bool,
}

impl Content {
    pub fn of(file: &Member) -> Result<Self> {
        let bytes = file.bytes()?;
        Self::unpack(file.stored_share(bytes.len()), bytes).map_err(|error| error.in_file(file.path()))
    }

    fn unpack(stored_bytes: usize, mut bytes: Bytes) -> Result<Self> {
        for layer in 0..=MAX_GZIP_LAYERS {
            if !is_gzip(&bytes) {
                return Ok(Self { bytes, stored_bytes, was_gzipped: layer > 0 });
            }
            bytes = inflate(&bytes, max_inflated_bytes(stored_bytes as u64))?;
        }
        let cause = format!("it is gzipped more than {MAX_GZIP_LAYERS} times over");
        Err(Error::over_limit(cause).advise("Unpack it first."))
    }
}

pub fn is_gzip(bytes: &[u8]) -> bool {
    bytes.starts_with(&[0x1f, 0x8b])
}

/// The first bytes of the content, enough to tell its format.
pub fn peek(bytes: &[u8]) -> Vec<u8> {
    let mut start = Vec::new();
    // What came before a fault is still worth looking at.
    let _ = MultiGzDecoder::new(bytes).take(1 << 16).read_to_end(&mut start);
    start
}

/// A whole file ends in the size of its last part, modulo 4 GiB, so its content is at least that large. If that size is
/// over the limit, the file is either too large or cut short. The one pass then only finds out which, and keeps nothing.
fn inflate(packed: &[u8], limit: u64) -> Result<Bytes> {
    let stated = packed.last_chunk().map_or(0, |&size| u64::from(u32::from_le_bytes(size)));
    let (mut stream, mut content) = (MultiGzDecoder::new(packed).take(limit + 1), Vec::new());
    let size = if stated > limit {
        io::copy(&mut stream, &mut io::sink())
    } else {
        // It only saves growing the vector, which reports any lack of memory itself.
        let _ = content.try_reserve_exact(stated as usize);
        stream.read_to_end(&mut content).map(|size| size as u64)
    };
    if size.map_err(failure)? > limit {
        let cause = format!("it expands past {}, the limit for a file of its size", byte_size(limit));
        return Err(Error::over_limit(cause).advise("If it really is a model, unpack it first."));
    }
    Ok(content.into())
}

pub(super) fn failure(error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => Error::damaged("the compressed data is cut short"),
        io::ErrorKind::OutOfMemory => Error::over_limit("there is no memory to inflate it").advise("Unpack it first."),
        _ => Error::damaged(format!("the compressed data is damaged ({error})")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::ErrorKind;
    use crate::testing::gzipped;

    #[test]
    fn content_past_the_limit_is_refused_whatever_size_the_file_states() {
        let (whole, in_parts) = (gzipped(&[7; 3000]), gzipped(&[7; 1000]).repeat(3));
        for packed in [whole, in_parts] {
            assert_eq!(inflate(&packed, 3000).unwrap(), [7; 3000][..]);
            assert_eq!(inflate(&packed, 2999).unwrap_err().kind, ErrorKind::OverLimit);
        }
    }

    #[test]
    fn a_file_that_is_cut_short_says_so_whatever_it_ends_in() {
        let packed = gzipped(&Vec::from_iter(0..=255));
        for length in 10..packed.len() {
            assert!(inflate(&packed[..length], 1000).unwrap_err().cause.contains("cut short"), "{length}");
        }
    }
}
