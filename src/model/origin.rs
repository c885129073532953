//! Where a model came from, and what was noticed while reading it.

use std::path::PathBuf;
use std::time::SystemTime;

use super::format::{Envelope, Format};
use crate::error::Error;
use crate::source::Member;

#[derive(Clone, Debug)]
pub struct Origin {
    pub format: Format,
    /// The file that holds the graph (or the checkpoint's index), which may differ from what the user typed.
    /// It is for showing: it may be `-`, or lie inside an archive. [`Origin::member`] tells which.
    pub path: PathBuf,
    /// Every file that is read, now or when values are asked for, starting with `path`. No writer may touch them.
    pub files: Vec<Member>,
    /// Files and folders that are not read, but that no writer may touch either, such as a SavedModel's assets.
    pub companions: Vec<Member>,
    /// Each file on disk that holds one of `files`, with its state when the model was opened, or `None` if missing.
    pub stamps: Vec<(PathBuf, Option<Stamp>)>,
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
    /// Files of values that are missing or damaged. `warnings` mentions them too.
    pub unreadable: Vec<Error>,
    /// What the model's own runtime would refuse, though tftui reads on.
    pub refusals: Vec<Refusal>,
    /// Why only the start of the model could be read.
    pub partial: Option<Error>,
}

#[derive(Clone, Debug)]
pub struct Refusal {
    /// As in a finding of `check`.
    pub kind: &'static str,
    /// The tensor, weight or layer at fault.
    pub subject: Option<String>,
    pub cause: String,
}

/// Enough to tell that a file has been written to or replaced.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stamp {
    pub length: u64,
    pub modified: Option<SystemTime>,
    pub created: Option<SystemTime>,
}

impl Origin {
    /// For a model that is made in memory, and said to come from `path`.
    #[cfg(any(test, feature = "fuzzing"))]
    pub fn new(format: Format, path: PathBuf) -> Self {
        Self::of(format, crate::source::in_memory(&path, bytes::Bytes::new()))
    }

    pub fn of(format: Format, file: Member) -> Self {
        Self {
            format,
            path: file.path().to_owned(),
            files: vec![file],
            companions: Vec::new(),
            stamps: Vec::new(),
            checkpoint: None,
            text: false,
            unpacked: false,
            stored_bytes: 0,
            facts: Vec::new(),
            notes: Vec::new(),
            warnings: Vec::new(),
            unreadable: Vec::new(),
            refusals: Vec::new(),
            partial: None,
        }
    }

    /// The file at `path`, from which its neighbours can be reached.
    pub fn member(&self) -> &Member {
        &self.files[0]
    }

    pub fn is_in(&self, envelope: Envelope) -> bool {
        self.format.envelope() == Some(envelope)
    }

    /// Notes parts that are missing or damaged, with one warning for all of them.
    pub fn report_unreadable(&mut self, faults: Vec<Error>) {
        self.warnings.extend(faults.split_first().map(|(first, rest)| match rest.len() {
            0 => first.cause.clone(),
            more => format!("{} (and {more} more, which `tftui check` lists)", first.cause),
        }));
        self.unreadable.extend(faults);
    }

    /// `MetaGraph + checkpoint`, `GraphDef (text)`.
    pub fn describe(&self) -> String {
        let has_no_values = self.format.envelope().is_some_and(|envelope| envelope != Envelope::SavedModel);
        let beside = has_no_values && self.checkpoint.is_some();
        let (text, checkpoint) = (if self.text { " (text)" } else { "" }, if beside { " + checkpoint" } else { "" });
        format!("{}{text}{checkpoint}", self.format.title())
    }
}
