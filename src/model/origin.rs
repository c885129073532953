//! Where a model came from, and what was noticed while reading it.

use std::path::PathBuf;
use std::time::SystemTime;

use crate::error::Error;

/// For naming the format to the user. Code asks the model what it holds, not which of these it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    GraphDef,
    MetaGraph,
    SavedModel,
    Checkpoint,
    Tflite,
    Keras,
    Events,
}

impl Format {
    /// The spelling in JSON.
    pub fn key(self) -> &'static str {
        match self {
            Self::GraphDef => "graphdef",
            Self::MetaGraph => "metagraph",
            Self::SavedModel => "saved_model",
            Self::Checkpoint => "checkpoint",
            Self::Tflite => "tflite",
            Self::Keras => "keras",
            Self::Events => "events",
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::GraphDef => "GraphDef",
            Self::MetaGraph => "MetaGraph",
            Self::SavedModel => "SavedModel",
            Self::Checkpoint => "Checkpoint",
            Self::Tflite => "TFLite",
            Self::Keras => "Keras",
            Self::Events => "Event log",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Origin {
    pub format: Format,
    /// The file that holds the graph (or the checkpoint's index), which may differ from what the user typed.
    /// `-` is standard input.
    pub path: PathBuf,
    /// Every file that is read, now or when values are asked for. No writer may touch them.
    pub files: Vec<PathBuf>,
    /// The state of each of `files` when the model was opened. `None` for one that was no ordinary file.
    pub stamps: Vec<Option<Stamp>>,
    /// The prefix of the checkpoint that the weights come from.
    pub checkpoint: Option<PathBuf>,
    /// The graph is in protobuf's text format.
    pub text: bool,
    /// The file had to be inflated or transcoded first, so TensorFlow would not read it as it is.
    pub unpacked: bool,
    /// The size of the file before any inflating, which sets the budget for what is built from it.
    pub stored_bytes: usize,
    /// Labelled facts for the overview, such as the version of the program that wrote the file.
    pub facts: Vec<(&'static str, String)>,
    /// Choices made for the user, such as which of several versions was opened.
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
    /// Parts of the checkpoint that are missing or damaged. `warnings` mentions them too.
    pub unreadable: Vec<Error>,
    /// Why only the start of the model could be read.
    pub partial: Option<Error>,
}

/// Enough to tell that a file has been written to or replaced.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stamp {
    pub length: u64,
    pub modified: Option<SystemTime>,
    pub created: Option<SystemTime>,
}

impl Origin {
    pub fn new(format: Format, path: PathBuf) -> Self {
        Self {
            format,
            files: vec![path.clone()],
            stamps: Vec::new(),
            path,
            checkpoint: None,
            text: false,
            unpacked: false,
            stored_bytes: 0,
            facts: Vec::new(),
            notes: Vec::new(),
            warnings: Vec::new(),
            unreadable: Vec::new(),
            partial: None,
        }
    }

    /// `MetaGraph + checkpoint`, `GraphDef (text)`.
    pub fn describe(&self) -> String {
        let beside = self.checkpoint.is_some() && !matches!(self.format, Format::Checkpoint | Format::SavedModel);
        let (text, checkpoint) = (if self.text { " (text)" } else { "" }, if beside { " + checkpoint" } else { "" });
        format!("{}{text}{checkpoint}", self.format.title())
    }
}
