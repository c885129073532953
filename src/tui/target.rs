//! What the explorer has open, and asking for something else.

use std::path::PathBuf;

use crate::format::{OpenOptions, SeriesStep};

#[derive(Clone, Debug)]
pub struct Target {
    pub path: PathBuf,
    pub options: OpenOptions,
    /// The signature to show in place of the main one.
    pub signature: Option<String>,
    /// It is still the model that the command line named, so that what was said of its inputs applies.
    pub is_as_typed: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Switch {
    Checkpoint(SeriesStep),
    MetaGraph(Vec<String>),
    Signature(String),
}

impl Switch {
    /// What to say once it is done.
    pub fn describe(&self) -> String {
        match self {
            Self::Checkpoint(step) => format!("Opened {}.", step.name),
            Self::MetaGraph(tags) => format!("Opened the meta graph tagged '{}'.", tags.join(",")),
            Self::Signature(key) => format!("The signature is now {key}."),
        }
    }
}

impl Target {
    pub fn after(&self, switch: Switch) -> Self {
        let mut next = self.clone();
        match switch {
            Switch::Checkpoint(step) => (next.path, next.options.checkpoint) = (step.path, step.checkpoint),
            Switch::MetaGraph(tags) => {
                (next.options.tags, next.signature, next.is_as_typed) = (Some(tags), None, false)
            }
            Switch::Signature(key) => next.signature = Some(key),
        }
        next
    }

    pub fn of_other_model(path: PathBuf) -> Self {
        Self { path, options: OpenOptions::default(), signature: None, is_as_typed: false }
    }
}
