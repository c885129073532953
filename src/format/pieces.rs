//! Models that come as several files: which files of a folder are only pieces of another.

use super::detect::{Kind, sniff};
use super::keras;
use crate::source::Member;
use crate::source::gzip::Content;

/// Before version 1.0, TensorFlow.js kept the graph and the manifest of its weights in these two files.
pub const TFJS_GRAPH_DEF: &str = "tensorflowjs_model.pb";
pub const TFJS_MANIFEST: &str = "weights_manifest.json";

/// Those of a folder's model files that stand for a model of their own.
pub fn whole_models(files: Vec<Member>) -> Vec<Member> {
    let kinds: Vec<_> = files.iter().map(|file| sniff(file).ok()).collect();
    let of_kind = |kind| files.iter().zip(&kinds).filter(move |(_, it)| **it == Some(kind)).map(|(file, _)| file);
    let mut pieces = Vec::new();
    pieces.extend(of_kind(Kind::KerasShards).flat_map(keras::pieces::shards_of));
    pieces.extend(of_kind(Kind::KerasJson).filter_map(keras::pieces::lesser_of_pair));
    let manifests = of_kind(Kind::Tfjs).filter(|file| file.name() == TFJS_MANIFEST);
    pieces.extend(manifests.map(|manifest| manifest.folder().join(TFJS_GRAPH_DEF)));
    files.into_iter().filter(|file| !pieces.contains(file)).collect()
}

/// Whether it is a conversion for the web, or layers with no weights. Beside another model, the other is the one meant.
pub fn is_derived(file: &Member) -> bool {
    match sniff(file) {
        Ok(Kind::Tfjs) => true,
        Ok(Kind::KerasJson) => keras::pieces::lesser_of_pair(file).is_none(),
        _ => false,
    }
}

/// The TensorFlow.js model that a shard of weights, or a graph with no weights in it, belongs to.
pub fn model_with(piece: &Member) -> Option<Member> {
    let name = piece.name();
    let names_it = |json: &Member| {
        let quoted = [format!("\"{name}\""), format!("\"./{name}\"")];
        let has = |text: &[u8]| quoted.iter().any(|name| memchr::memmem::find(text, name.as_bytes()).is_some());
        (name == TFJS_GRAPH_DEF && json.name() == TFJS_MANIFEST) || Content::of(json).is_ok_and(|it| has(&it.bytes))
    };
    let mut beside = piece.folder().list().ok()?.into_iter();
    beside.find(|file| file.name().ends_with(".json") && sniff(file) == Ok(Kind::Tfjs) && names_it(file))
}
