//! The files that a meta graph needs beside it.

use prost::Message;

use crate::proto::collection_def::Kind;
use crate::proto::{AssetFileDef, MetaGraphDef};

/// TensorFlow 1's builder lists them in a collection, which a loader reads only if the newer field is empty.
pub fn of(meta_graph: &MetaGraphDef) -> Vec<AssetFileDef> {
    match meta_graph.collection_def.get("saved_model_assets").and_then(|collection| collection.kind.as_ref()) {
        Some(Kind::AnyList(list)) if meta_graph.asset_file_def.is_empty() => {
            list.value.iter().filter_map(|any| AssetFileDef::decode(any.value.clone()).ok()).collect()
        }
        _ => meta_graph.asset_file_def.clone(),
    }
}
