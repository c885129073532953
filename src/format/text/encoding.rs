//! Text as editors and shells save it: with a byte order mark, in UTF-8 or UTF-16.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};

/// The text without a mark and in UTF-8, and what had to be undone, which TensorFlow would have rejected. Bytes that
/// are not UTF-8 stay as they are, since a string may hold raw data.
pub fn decode(bytes: &[u8]) -> (Cow<'_, [u8]>, Option<&'static str>) {
    match Encoding::for_bom(bytes) {
        None => (bytes.into(), None),
        Some((encoding, mark)) if encoding == UTF_8 => (bytes[mark..].into(), Some("starts with a byte order mark")),
        Some((encoding, _)) => (encoding.decode(bytes).0.into_owned().into_bytes().into(), Some("is in UTF-16")),
    }
}
