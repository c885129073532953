//! Telling JSON files apart by the keys near their start, so that a folder of large ones is quick to look through.

use memchr::memmem;

use super::kind::Kind;

/// Enough to get past a list of labels that comes before the model.
const HEAD_BYTES: usize = 1 << 20;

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
