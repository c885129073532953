//! The formats that a model can come from, with one row of facts for each.

/// Outside `format/`, code asks for a fact of the format, or asks the model what it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    GraphDef,
    MetaGraph,
    SavedModel,
    Events,
    Memmapped,
    Checkpoint,
    Tflite,
    Keras,
    /// What `to_json()` wrote, with the weights in other files.
    KerasJson,
    TfjsGraph,
    TfjsLayers,
}

/// The message of TensorFlow's own in which a file holds its graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Envelope {
    GraphDef,
    MetaGraph,
    SavedModel,
    Events,
}

impl Format {
    fn row(self) -> (&'static str, &'static str, Option<Envelope>) {
        match self {
            Self::GraphDef => ("graphdef", "GraphDef", Some(Envelope::GraphDef)),
            Self::MetaGraph => ("metagraph", "MetaGraph", Some(Envelope::MetaGraph)),
            Self::SavedModel => ("saved_model", "SavedModel", Some(Envelope::SavedModel)),
            Self::Events => ("events", "Event log", Some(Envelope::Events)),
            Self::Memmapped => ("graphdef", "Memory-mapped GraphDef", None),
            Self::Checkpoint => ("checkpoint", "Checkpoint", None),
            Self::Tflite => ("tflite", "TFLite", None),
            Self::Keras => ("keras", "Keras", None),
            Self::KerasJson => ("keras", "Keras JSON", None),
            Self::TfjsGraph => ("tfjs", "TensorFlow.js graph", None),
            Self::TfjsLayers => ("tfjs", "TensorFlow.js layers", None),
        }
    }

    /// The spelling in JSON.
    pub fn key(self) -> &'static str {
        self.row().0
    }

    pub fn title(self) -> &'static str {
        self.row().1
    }

    /// A TensorFlow graph that has none must be converted before TensorFlow's own loaders read it.
    pub fn envelope(self) -> Option<Envelope> {
        self.row().2
    }
}

impl Envelope {
    /// How many messages lie around the GraphDef. A log holds it as plain bytes.
    pub fn depth(self) -> usize {
        match self {
            Self::GraphDef | Self::Events => 0,
            Self::MetaGraph => 1,
            Self::SavedModel => 2,
        }
    }
}
