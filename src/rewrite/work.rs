//! A rewrite under way: what its steps hand to each other.

use super::draft::Draft;
use super::ends::Ends;
use super::library::Library;
use super::report::Report;
use super::request::Request;
use super::snapshot::Snapshot;
use super::sources::Sources;
use crate::analysis::Analysis;

pub struct Work<'a, 'r> {
    pub analysis: &'a Analysis,
    pub request: &'r Request,
    pub draft: Draft<'a>,
    /// All of the model's functions, or once the draft is trimmed, those that it calls.
    pub library: Library<'a>,
    pub ends: Ends<'a>,
    pub sources: Sources<'a>,
    pub report: Report,
}

impl Work<'_, '_> {
    pub fn snapshot(&self) -> Snapshot {
        Snapshot::of(self.analysis, &self.draft, &self.library)
    }
}
