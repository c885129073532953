//! Transparent gzip, within a limit on expansion.

use std::io::{self, Read};

use bytes::Bytes;
use flate2::bufread::MultiGzDecoder;

use crate::error::{Error, Result};
use crate::limits::{MAX_GZIP_LAYERS, max_inflated_bytes};
use crate::text::byte_size;

/// Content larger than this is measured before it is kept, so that refusing it takes no memory.
const KEPT_UNMEASURED: u64 = 32 << 20;

pub fn is_gzip(bytes: &[u8]) -> bool {
    bytes.starts_with(&[0x1f, 0x8b])
}

/// The content under every layer of gzip, or `None` if there is no such layer.
pub fn inflate_all(bytes: &Bytes) -> Result<Option<Bytes>> {
    let limit = max_inflated_bytes(bytes.len() as u64);
    let mut content = bytes.clone();
    for layer in 0..=MAX_GZIP_LAYERS {
        if !is_gzip(&content) {
            return Ok((layer > 0).then_some(content));
        }
        content = inflate(|| MultiGzDecoder::new(&content[..]), limit)?;
    }
    Err(Error::new(format!("it is gzipped more than {MAX_GZIP_LAYERS} times over")).advise("Unpack it first."))
}

/// The first bytes of the content, enough to tell its format.
pub fn peek(bytes: &[u8]) -> Vec<u8> {
    let mut start = Vec::new();
    // What came before a fault is still worth looking at.
    let _ = MultiGzDecoder::new(bytes).take(1 << 16).read_to_end(&mut start);
    start
}

/// All that a decoder gives, unless that is over `limit`. `decoder` may be called twice.
pub fn inflate<R: Read>(mut decoder: impl FnMut() -> R, limit: u64) -> Result<Bytes> {
    let damaged = |error: io::Error| match error.kind() {
        io::ErrorKind::UnexpectedEof => {
            Error::new("the compressed data is cut short").advise("Download or copy it again.")
        }
        _ => Error::new(format!("the compressed data is damaged ({error})")).advise("Download or copy it again."),
    };
    let (mut content, mut stream) = (Vec::new(), decoder().take(limit + 1));
    let kept = stream.by_ref().take(KEPT_UNMEASURED).read_to_end(&mut content).map_err(damaged)? as u64;
    let size = kept + io::copy(&mut stream, &mut io::sink()).map_err(damaged)?;
    drop(stream);
    if size > limit {
        return Err(Error::new(format!("it expands past {}, the limit for a file of its size", byte_size(limit)))
            .advise("If it really is a model, unpack it first."));
    }
    if size > kept {
        content.clear();
        let no_room =
            |_| Error::new(format!("there is no memory for its {}", byte_size(size))).advise("Unpack it first.");
        content.try_reserve_exact(size as usize).map_err(no_room)?;
        decoder().take(size).read_to_end(&mut content).map_err(damaged)?;
    }
    Ok(content.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn endless_content_is_refused_at_the_limit() {
        assert!(inflate(|| io::repeat(0), 1 << 20).unwrap_err().cause.contains("expands past 1.00 MiB"));
    }

    #[test]
    fn content_that_had_to_be_measured_is_whole() {
        let size = KEPT_UNMEASURED + 5;
        assert_eq!(inflate(|| io::repeat(1).take(size), size).unwrap().len() as u64, size);
    }
}
