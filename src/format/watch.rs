//! Noticing that a model's files changed while they were open, as they do during training.

use std::fs::Metadata;
use std::path::{Path, PathBuf};

use crate::error::{Error, Hint, Result};
use crate::model::{Format, Origin, Stamp};
use crate::signals::truncation_faults;

/// The state of a model's files just after it was opened.
pub struct Watch {
    stamps: Vec<(PathBuf, Option<Stamp>)>,
    faults: usize,
    /// The first file is a log, to which its writer only ever adds.
    is_log: bool,
}

fn stamp(path: &Path) -> Option<Stamp> {
    let metadata = std::fs::metadata(path).ok().filter(Metadata::is_file)?;
    Some(Stamp { length: metadata.len(), modified: metadata.modified().ok(), created: metadata.created().ok() })
}

/// Notes the state of the files on disk that hold a model, for every later [`Watch`] to compare with.
pub(super) fn record(origin: &mut Origin) {
    let mut on_disk: Vec<_> = origin.files.iter().filter_map(|file| file.place().on_disk()).collect();
    on_disk.dedup();
    origin.stamps = on_disk.into_iter().map(|path| (path.clone(), stamp(&path))).collect();
}

impl Watch {
    pub fn new(origin: &Origin) -> Self {
        Self { stamps: origin.stamps.clone(), faults: truncation_faults(), is_log: origin.format == Format::Events }
    }

    /// A file that has been written to, replaced or removed since. Attributes and values read after that may be
    /// wrong. Costs one `stat` a file.
    pub fn changed(&self) -> Option<&Path> {
        self.first_changed(0)
    }

    /// A log that has only grown passes, since what was read of it still holds.
    pub fn require_unchanged(&self) -> Result<()> {
        match self.first_changed(usize::from(self.is_log && self.first_has_grown())) {
            Some(path) => Err(Error::new("it changed while it was being read").hint(Hint::Reload).in_file(path)),
            None => Ok(()),
        }
    }

    fn first_has_grown(&self) -> bool {
        let Some((path, Some(before))) = self.stamps.first() else { return false };
        stamp(path).is_some_and(|now| now.length > before.length && now.created == before.created)
    }

    fn first_changed(&self, skipped: usize) -> Option<&Path> {
        let differing = self.stamps.iter().skip(skipped).find(|(path, before)| stamp(path) != *before);
        let faulted = self.stamps.first().filter(|_| truncation_faults() != self.faults);
        differing.or(faulted).map(|(path, _)| path.as_path())
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use crate::{signals, source};

    fn watching(format: Format, path: &Path) -> Watch {
        let mut origin = Origin::new(format, path.to_owned());
        record(&mut origin);
        Watch::new(&origin)
    }

    #[test]
    fn a_truncated_mapping_reads_zeros_and_only_a_log_may_grow() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(file.path(), vec![7; 1 << 20]).unwrap();
        let bytes = source::at(file.path()).unwrap().bytes().unwrap();
        let watch = watching(Format::GraphDef, file.path());
        signals::install();
        signals::survive_truncation();
        file.as_file().set_len(0).unwrap();
        assert_eq!(std::hint::black_box(&bytes)[1 << 19], 0);
        assert_eq!(watch.changed(), Some(file.path()));

        // In the same test, since a fault counts for every watch in the process.
        let (log, graph) = (watching(Format::Events, file.path()), watching(Format::GraphDef, file.path()));
        file.as_file().set_len(10).unwrap();
        assert!(log.changed().is_some() && log.require_unchanged().is_ok() && graph.require_unchanged().is_err());
    }
}
