//! Telling JSON files apart by the keys near their start, so that a folder of large ones is quick to look through.

use memchr::memmem;

use super::kind::Kind;
use crate::error::Error;

/// Enough to get past a list of labels that comes before the model.
const HEAD_BYTES: usize = 1 << 20;
const MAX_STRAY_LINES: usize = 20;

pub fn kind(text: &[u8]) -> Option<Kind> {
    let text = text.trim_ascii_start();
    let head = &text[..text.len().min(HEAD_BYTES)];
    let has = |key: &str| memmem::find(head, format!("\"{key}\"").as_bytes()).is_some();
    match head.first()? {
        b'{' if has("modelTopology") || has("weightsManifest") || has("modelInitializer") => Some(Kind::Tfjs),
        b'[' if has("weights") && has("shape") && has("dtype") && has("paths") => Some(Kind::Tfjs),
        b'{' if has("class_name") && has("config") && (has("layers") || has("Sequential")) => Some(Kind::KerasJson),
        // PyTorch's shards have a map of the same name.
        b'{' if has("weight_map") && memmem::find(head, b".h5\"").is_some() => Some(Kind::KerasShards),
        _ => None,
    }
}

/// For text of no known format: the error, if a model's JSON follows a comment, a title or a Markdown fence.
pub fn stray_start(text: &[u8]) -> Option<Error> {
    let starts = memchr::memchr_iter(b'\n', text).take(MAX_STRAY_LINES).map(|end| &text[end + 1..]);
    let (lines_before, json) = (1..).zip(starts).find(|(_, rest)| rest.starts_with(b"{"))?;
    let cause = format!("the model's JSON starts only at line {}, and JSON allows nothing around it", lines_before + 1);
    kind(json).map(|_| Error::damaged(cause).advise("Remove the text before its first { and after its last }."))
}
