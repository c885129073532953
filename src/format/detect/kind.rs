//! The kinds of file that tftui reads.

use crate::model::Format;
use crate::proto::schema::{self, MessageType};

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
    /// A GraphDef in a package with its large constants.
    Memmapped,
    /// A TensorFlow.js model, or the manifest of its weights alone.
    Tfjs,
    /// What Keras's `to_json()` writes.
    KerasJson,
    /// The map of Keras weights that are in several files.
    KerasShards,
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
