//! What a file is, by its content alone: magic numbers first, then text, then binary protobuf, which has none.

mod lookalike;
mod protobuf;

use super::{crc, text};
use crate::error::Result;
use crate::model::Format;
use crate::proto::schema::{self, MessageType};
pub use lookalike::Lookalike;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Binary(Container),
    Text(Container),
    /// A V2 checkpoint's index, or a V1 checkpoint.
    Table,
    CheckpointState,
    Tflite,
    Hdf5,
    /// A zip that may be a `.keras` archive.
    Zip,
    Events,
}

/// The messages that hold a graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Container {
    GraphDef,
    MetaGraph,
    SavedModel,
}

impl Container {
    pub fn format(self) -> Format {
        match self {
            Self::GraphDef => Format::GraphDef,
            Self::MetaGraph => Format::MetaGraph,
            Self::SavedModel => Format::SavedModel,
        }
    }

    pub fn schema(self) -> &'static MessageType {
        match self {
            Self::GraphDef => &schema::GRAPH_DEF,
            Self::MetaGraph => &schema::META_GRAPH_DEF,
            Self::SavedModel => &schema::SAVED_MODEL,
        }
    }
}

const TABLE_MAGIC: &[u8] = b"\x57\xfb\x80\x8b\x24\x75\x47\xdb";
pub(super) const HDF5_MAGIC: &[u8] = b"\x89HDF\r\n\x1a\n";

/// The error says what the file is instead, and what to do about it.
pub fn kind(bytes: &[u8]) -> Result<Kind> {
    if let Some(kind) = by_magic(bytes) {
        return Ok(kind?);
    }
    if let Some(text) = text::encoding::sample(bytes) {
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
        _ if bytes.starts_with(HDF5_MAGIC) => Ok(Kind::Hdf5),
        [b'P', b'K', 3, 4, ..] => Lookalike::of_zip(bytes).map_or(Ok(Kind::Zip), Err),
        _ if bytes.get(8..12).is_some_and(|stored| stored == crc::masked(&bytes[..8]).to_le_bytes()) => {
            // An Event starts with its wall time, and an Example with its features.
            if matches!(bytes.get(12), None | Some(0x09)) { Ok(Kind::Events) } else { Err(Lookalike::TfRecord) }
        }
        _ => Err(Lookalike::by_magic(bytes)?),
    })
}

fn has_hdf5_after_user_block(bytes: &[u8]) -> bool {
    (9..32).map_while(|power| bytes.get(1usize << power..)).any(|rest| rest.starts_with(HDF5_MAGIC))
}

/// Decides by the first top-level field that belongs to one format only.
fn by_text(text: &[u8]) -> Result<Kind> {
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
    Err(text::stray_start(text).unwrap_or_else(|| Lookalike::OtherText.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cause(bytes: &[u8]) -> String {
        kind(bytes).unwrap_err().cause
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
            (b"{\"modelTopology\": {}}", "TensorFlow.js"),
            (b"\x01\x02\x03\xff", "not a model"),
        ];
        for (bytes, word) in files {
            assert!(cause(bytes).contains(word), "{}", cause(bytes));
        }
    }
}
