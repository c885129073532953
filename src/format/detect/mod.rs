//! What a file is, by its content alone: magic numbers first, then text, then binary protobuf, which has none.

mod json;
mod kind;
mod lookalike;
mod protobuf;

use std::borrow::Cow;

use super::records::Records;
use super::{crc, memmapped, text};
use crate::error::Result;
use crate::source::{Member, gzip};
pub use kind::{Container, Kind};
use lookalike::Lookalike;

/// Text has no control character this early.
const OPENING_BYTES: usize = 4096;
/// How much of a text that has to be transcoded is looked at.
const TRANSCODED_BYTES: usize = 1 << 20;
pub const TABLE_MAGIC: &[u8] = b"\x57\xfb\x80\x8b\x24\x75\x47\xdb";
pub(super) const HDF5_MAGIC: &[u8] = b"\x89HDF\r\n\x1a\n";

/// As [`kind`], for a file that may be gzipped, of which only the start is inflated.
pub fn sniff(file: &Member) -> Result<Kind> {
    let bytes = file.bytes()?;
    let found = match gzip::is_gzip(&bytes) {
        false => kind(&bytes),
        // A table is known by its end, which is out of sight here.
        true if file.name().trim_end_matches(".gz").ends_with(".index") => Ok(Kind::Table),
        true => kind(&gzip::peek(&bytes)),
    };
    found.map_err(|error| error.in_file(file.path()))
}

/// The error says what the file is instead, and what to do about it.
pub fn kind(bytes: &[u8]) -> Result<Kind> {
    if let Some(kind) = by_magic(bytes) {
        return Ok(kind?);
    }
    if let Some(text) = as_text(bytes) {
        return by_text(&text);
    }
    match protobuf::container(bytes) {
        Ok(container) => Ok(Kind::Binary(container)),
        // Looked for last, since the places where it may lie are spread over the whole file.
        Err(_) if has_hdf5_after_user_block(bytes) => Ok(Kind::Hdf5),
        Err(lookalike) => Err(lookalike.into()),
    }
}

fn by_magic(bytes: &[u8]) -> Option<Result<Kind, Lookalike>> {
    Some(match bytes {
        _ if bytes.ends_with(TABLE_MAGIC) => Ok(Kind::Table),
        [_, _, _, _, b'T', b'F', b'L', b'3', ..] => Ok(Kind::Tflite),
        _ if memmapped::directory(bytes).is_some() => Ok(Kind::Memmapped),
        _ if bytes.starts_with(HDF5_MAGIC) => Ok(Kind::Hdf5),
        [b'P', b'K', 3, 4, ..] => Lookalike::of_zip(bytes).map_or(Ok(Kind::Zip), Err),
        _ if bytes.get(8..12).is_some_and(|stored| stored == crc::masked(&bytes[..8]).to_le_bytes()) => {
            let first = Records::new(bytes).find(|record| !record.payload.is_empty());
            if first.is_none_or(|record| protobuf::is_event(record.payload)) {
                Ok(Kind::Events)
            } else {
                Err(Lookalike::TfRecord)
            }
        }
        _ => Err(Lookalike::by_magic(bytes)?),
    })
}

fn has_hdf5_after_user_block(bytes: &[u8]) -> bool {
    (9..32).map_while(|power| bytes.get(1usize << power..)).any(|rest| rest.starts_with(HDF5_MAGIC))
}

/// Enough of the decoded text to tell its format, or `None` if the bytes are not text.
fn as_text(bytes: &[u8]) -> Option<Cow<'_, [u8]>> {
    let text = match text::encoding::decode(&bytes[..bytes.len().min(TRANSCODED_BYTES)]).0 {
        Cow::Borrowed(_) => text::encoding::decode(bytes).0,
        transcoded => transcoded,
    };
    // Field 2, which every node and container has, is tagged by a control character. Text may end in Ctrl-Z.
    let opening = &text[..text.len().min(OPENING_BYTES)];
    let is_control = |&byte: &u8| byte < b' ' && !byte.is_ascii_whitespace() && byte != 0x1a;
    (!opening.iter().any(is_control) || starts_with_node(opening)).then_some(text)
}

/// Settles the matter for text that has raw control characters in an early string.
fn starts_with_node(opening: &[u8]) -> bool {
    let first = text::top_level_fields(opening).next();
    first.is_some_and(|(name, value)| name == b"node" && text::first_field_names(value).count() > 0)
}

/// Decides by the first top-level field that belongs to one format only.
fn by_text(text: &[u8]) -> Result<Kind> {
    if let Some(kind) = json::kind(text) {
        return Ok(kind);
    }
    if let Some(lookalike) = Lookalike::by_opening_text(text) {
        return Err(lookalike.into());
    }
    for (name, value) in text::top_level_fields(text) {
        return Ok(match name {
            b"node" if text::first_field_names(value).any(|name| name == b"calculator") => Err(Lookalike::MediaPipe)?,
            b"node" | b"library" | b"versions" => Kind::Text(Container::GraphDef),
            b"meta_info_def" | b"graph_def" => Kind::Text(Container::MetaGraph),
            b"saved_model_schema_version" | b"meta_graphs" => Kind::Text(Container::SavedModel),
            b"model_checkpoint_path" | b"all_model_checkpoint_paths" => Kind::CheckpointState,
            _ => match Lookalike::by_field_name(name) {
                Some(lookalike) => Err(lookalike)?,
                None => continue,
            },
        });
    }
    Err(text::stray_start(text).or_else(|| json::stray_start(text)).unwrap_or_else(|| Lookalike::OtherText.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cause(bytes: &[u8]) -> String {
        kind(bytes).unwrap_err().cause.clone()
    }

    #[test]
    fn text_is_told_by_its_first_decisive_field() {
        assert_eq!(kind(b"\n# a title\nfuture { node: 1 }\nnode { name: 'a' }"), Ok(Kind::Text(Container::GraphDef)));
        assert_eq!(kind(b"meta_graphs {"), Ok(Kind::Text(Container::SavedModel)));
        assert_eq!(kind(b"model_checkpoint_path: \"a\""), Ok(Kind::CheckpointState));
    }

    #[test]
    fn containers_are_told_apart_one_level_down() {
        let graph = b"\x0a\x09\x0a\x01a\x12\x04NoOp";
        let meta = [b"\x0a\x00\x12\x0b", &graph[..]].concat();
        assert_eq!(kind(graph), Ok(Kind::Binary(Container::GraphDef)));
        assert_eq!(kind(&meta), Ok(Kind::Binary(Container::MetaGraph)));
        assert_eq!(kind(&meta[2..]), Ok(Kind::Binary(Container::MetaGraph)));
        assert_eq!(kind(&[b"\x08\x01\x12\x0f", &meta[..]].concat()), Ok(Kind::Binary(Container::SavedModel)));
        assert_eq!(kind(&[b"\x12\x0f", &meta[..]].concat()), Ok(Kind::Binary(Container::SavedModel)));
    }

    #[test]
    fn fields_may_come_in_any_order() {
        let meta = [&b"\x2a\x00".repeat(20)[..], b"\x12\x0b\x0a\x09\x12\x04NoOp\x0a\x01a"].concat();
        assert_eq!(kind(&[b"\x12\x35", &meta[..], b"\x08\x01"].concat()), Ok(Kind::Binary(Container::SavedModel)));
    }

    #[test]
    fn an_event_needs_no_time_and_an_example_is_no_event() {
        let framed = |payload: &[u8]| {
            let length = (payload.len() as u64).to_le_bytes();
            [&length[..], &crc::masked(&length).to_le_bytes(), payload, &crc::masked(payload).to_le_bytes()].concat()
        };
        for event in [&b"\x09\0\0\0\0\0\0\0\0"[..], b"\x1a\x0dbrain.Event:2", b"\x10\x01\x22\x00", b""] {
            assert_eq!(kind(&framed(event)), Ok(Kind::Events));
        }
        for data in [&b"\x0a\x00"[..], b"\x12\x00", b"\x08\x01\x22\x00", b"\"a quoted line\""] {
            assert!(cause(&[framed(b""), framed(data)].concat()).contains("TFRecord of data"));
        }
    }

    #[test]
    fn other_files_are_named() {
        let files: [(&[u8], &str); 13] = [
            (b"", "empty"),
            (b" \n\n", "empty"),
            (b"\n\n<!DOCTYPE html><html>", "HTML"),
            (b"version https://git-lfs.github.com/spec/v1\noid sha256:0", "Git LFS"),
            (b"item { id: 1 }", "label map"),
            (b"# SSD\nmodel { ssd {} }", "pipeline config"),
            (b"name: 'net' layer { }", "Caffe"),
            (b"node { calculator: 'X' }", "MediaPipe"),
            (b"\x08\x03\x12\x07pytorch\x3a\x00", "ONNX"),
            (b"\x0a\x03net\xa2\x06\x00", "Caffe"),
            (b"\x80\x04\x95", "pickle"),
            (b"{\"layers\": []}", "JSON"),
            (b"\x01\x02\x03\xff", "not a model"),
        ];
        for (bytes, word) in files {
            assert!(cause(bytes).contains(word), "{}", cause(bytes));
        }
    }
}
