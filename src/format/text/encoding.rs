//! Text as editors and shells save it: with a byte order mark, or in UTF-16.

use std::borrow::Cow;

const UTF8_MARK: &[u8] = b"\xef\xbb\xbf";
const SNIFFED_BYTES: usize = 4096;
const SAMPLED_UTF16_BYTES: usize = 1 << 20;

#[derive(Clone, Copy)]
enum Encoding {
    Plain,
    Utf8Marked,
    Utf16(fn([u8; 2]) -> u16),
}

fn encoding_of(bytes: &[u8]) -> Encoding {
    match bytes {
        _ if bytes.starts_with(UTF8_MARK) => Encoding::Utf8Marked,
        [0xff, 0xfe, ..] | [1..=0x7f, 0, 1..=0x7f, 0, 1..=0x7f, 0, ..] => Encoding::Utf16(u16::from_le_bytes),
        [0xfe, 0xff, ..] | [0, 1..=0x7f, 0, 1..=0x7f, 0, 1..=0x7f, ..] => Encoding::Utf16(u16::from_be_bytes),
        _ => Encoding::Plain,
    }
}

/// The text without a mark and in UTF-8, and what had to be undone, which TensorFlow would have rejected.
pub fn decode(bytes: &[u8]) -> (Cow<'_, [u8]>, Option<&'static str>) {
    match encoding_of(bytes) {
        Encoding::Plain => (bytes.into(), None),
        Encoding::Utf8Marked => (bytes[UTF8_MARK.len()..].into(), Some("starts with a byte order mark")),
        Encoding::Utf16(unit) => {
            let letters = char::decode_utf16(bytes.as_chunks().0.iter().map(|&pair| unit(pair)));
            let letters = letters.map(|letter| letter.unwrap_or(char::REPLACEMENT_CHARACTER));
            let text: String = letters.skip_while(|&letter| letter == '\u{feff}').collect();
            (text.into_bytes().into(), Some("is in UTF-16"))
        }
    }
}

/// Enough of the decoded text to tell its format, or `None` if the bytes are not text.
pub fn sample(bytes: &[u8]) -> Option<Cow<'_, [u8]>> {
    let is_wide = matches!(encoding_of(bytes), Encoding::Utf16(_));
    let text = decode(if is_wide { &bytes[..bytes.len().min(SAMPLED_UTF16_BYTES)] } else { bytes }).0;
    // Field 2, which every node and container has, is tagged by a control character. Text may end in Ctrl-Z.
    let opening = &text[..text.len().min(SNIFFED_BYTES)];
    let is_control = |&byte: &u8| byte < b' ' && !byte.is_ascii_whitespace() && byte != 0x1a;
    (!opening.iter().any(is_control) || starts_with_block(opening)).then_some(text)
}

/// Settles the matter for text that has raw control characters in an early string.
fn starts_with_block(opening: &[u8]) -> bool {
    super::top_level_fields(opening)
        .next()
        .is_some_and(|(name, value)| name == b"node" && super::first_field_names(value).count() > 0)
}
