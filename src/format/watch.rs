//! Noticing that a model's files changed while they were open, as they do during training.

use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use crate::error::{Error, Hint, Result};
use crate::model::{Format, Origin, Stamp};

static SURVIVE: AtomicBool = AtomicBool::new(false);
static FAULTS: AtomicUsize = AtomicUsize::new(0);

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

/// Notes the state of a model's files, for every later [`Watch`] to compare with.
pub(super) fn record(origin: &mut Origin) {
    origin.stamps = origin.files.iter().map(|path| stamp(path)).collect();
}

impl Watch {
    pub fn new(origin: &Origin) -> Self {
        let stamps = origin.files.iter().cloned().zip(origin.stamps.iter().cloned()).collect();
        Self { stamps, faults: FAULTS.load(Ordering::Relaxed), is_log: origin.format == Format::Events }
    }

    /// A file that has been written to, replaced or removed since. Attributes and values read after that may be
    /// wrong. Costs one `stat` a file.
    pub fn changed(&self) -> Option<&Path> {
        self.first_changed(0)
    }

    /// A log that has only grown passes, since what was read of it still holds.
    pub fn require_unchanged(&self) -> Result<()> {
        let has_grown = |(path, before): &(PathBuf, Option<Stamp>)| {
            let both = before.as_ref().zip(stamp(path));
            both.is_some_and(|(before, now)| now.length > before.length && now.created == before.created)
        };
        let skipped = usize::from(self.is_log && self.stamps.first().is_some_and(has_grown));
        let refusal = |path| Error::new("it changed while it was being read").hint(Hint::Reload).in_file(path);
        self.first_changed(skipped).map(refusal).map_or(Ok(()), Err)
    }

    fn first_changed(&self, skipped: usize) -> Option<&Path> {
        let differing = self.stamps.iter().skip(skipped).find(|(path, before)| stamp(path) != *before);
        let faulted = self.stamps.first().filter(|_| FAULTS.load(Ordering::Relaxed) != self.faults);
        differing.or(faulted).map(|(path, _)| path.as_path())
    }
}

/// By default, reading past the new end of a truncated file ends the program with a message and status 2. After
/// this call it reads zeros instead, and [`Watch::changed`] reports it.
pub fn survive_truncation() {
    SURVIVE.store(true, Ordering::Relaxed);
}

/// Windows does not let a mapped file be truncated.
#[cfg(not(unix))]
pub(super) fn guard_against_truncation() {}

#[cfg(unix)]
pub(super) fn guard_against_truncation() {
    static PAGE: AtomicUsize = AtomicUsize::new(0);

    extern "C" fn on_bus_error(signal: libc::c_int, info: *mut libc::siginfo_t, _: *mut libc::c_void) {
        const MESSAGE: &[u8] =
            b"error: a file of the model was cut short while it was being read. Run the command again.\n";
        // SAFETY: the kernel passes a valid `info`, and only plain system calls are made. The page that is replaced
        // belongs to a read-only file mapping, whose owner unmaps it along with the rest.
        unsafe {
            if (*info).si_code != libc::BUS_ADRERR {
                libc::signal(signal, libc::SIG_DFL);
                libc::raise(signal);
                return;
            }
            let page = PAGE.load(Ordering::Relaxed);
            let start = (*info).si_addr().map_addr(|address| address & !(page - 1));
            let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED;
            FAULTS.fetch_add(1, Ordering::Relaxed);
            if !SURVIVE.load(Ordering::Relaxed)
                || libc::mmap(start, page, libc::PROT_READ, flags, -1, 0) == libc::MAP_FAILED
            {
                libc::write(libc::STDERR_FILENO, MESSAGE.as_ptr().cast(), MESSAGE.len());
                libc::_exit(2);
            }
        }
    }

    static INSTALL: std::sync::Once = std::sync::Once::new();
    // SAFETY: a zeroed `sigaction` is valid, and the handler has the signature that SA_SIGINFO asks for.
    INSTALL.call_once(|| unsafe {
        PAGE.store(libc::sysconf(libc::_SC_PAGESIZE) as usize, Ordering::Relaxed);
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = on_bus_error as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO;
        libc::sigaction(libc::SIGBUS, &action, std::ptr::null_mut());
    });
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    fn watching(format: Format, path: &Path) -> Watch {
        let mut origin = Origin::new(format, path.to_owned());
        record(&mut origin);
        Watch::new(&origin)
    }

    #[test]
    fn a_truncated_mapping_reads_zeros_and_only_a_log_may_grow() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(file.path(), vec![7; 1 << 20]).unwrap();
        let bytes = crate::format::file::map(file.path()).unwrap();
        let watch = watching(Format::GraphDef, file.path());
        survive_truncation();
        file.as_file().set_len(0).unwrap();
        assert_eq!(std::hint::black_box(&bytes)[1 << 19], 0);
        assert_eq!(watch.changed(), Some(file.path()));

        // In the same test, since a fault counts for every watch in the process.
        let (log, graph) = (watching(Format::Events, file.path()), watching(Format::GraphDef, file.path()));
        file.as_file().set_len(10).unwrap();
        assert!(log.changed().is_some() && log.require_unchanged().is_ok() && graph.require_unchanged().is_err());
    }
}
