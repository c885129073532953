//! Writing a file so that it appears whole or not at all.

mod unfinished;

use std::io::{self, BufWriter, Write};
use std::path::Path;

use same_file::Handle;

use super::file::is_stdin;
use crate::error::{Error, Result};
use crate::model::Origin;
use unfinished::Unfinished;

/// Also through a symbolic or a hard link, or as the file that standard input comes from.
fn is_an_input(target: &Path, origin: &Origin) -> bool {
    // Opening a pipe could wait for ever.
    let open = |path: &Path| path.is_file().then(|| Handle::from_path(path).ok()).flatten();
    let state_file = origin.checkpoint.as_ref().map(|prefix| prefix.with_file_name("checkpoint"));
    let paths = origin.files.iter().chain(&state_file);
    let mut inputs = paths.filter_map(|path| if is_stdin(path) { Handle::stdin().ok() } else { open(path) });
    open(target).is_some_and(|target| inputs.any(|input| input == target))
}

#[cfg(test)]
thread_local! {
    /// Set by tests that press keys at random, and so may type any path.
    pub static REFUSES_ALL: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

/// Refuses a target that is one of the model's files, or that exists when `force` is not given.
pub fn check_target(target: &Path, force: bool, origin: &Origin) -> Result<()> {
    #[cfg(test)]
    if REFUSES_ALL.get() {
        return Err(Error::new("this test writes no files").in_file(target));
    }
    if is_stdin(target) {
        return Err(Error::new("standard output cannot be written to").advise("Give the name of a file to write."));
    }
    if is_an_input(target, origin) {
        return Err(Error::new("it is a file of the model being read").advise("Choose another name.").in_file(target));
    }
    match target.symlink_metadata() {
        Ok(_) if target.exists() && !target.is_file() => {
            Err(Error::new("it is not an ordinary file").advise("Give the name of a file to write.").in_file(target))
        }
        Ok(_) if !force => Err(Error::new("it already exists").advise("Add --force to replace it.").in_file(target)),
        _ => Ok(()),
    }
}

/// Lets `fill` write a temporary file, then renames that to `target`. An [`Error`] that `fill` wraps with
/// [`io::Error::other`] comes back as it is.
pub fn write_file(
    target: &Path,
    force: bool,
    origin: &Origin,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    check_target(target, force, origin)?;
    let write = || {
        let folder = target.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let unfinished = Unfinished::create(folder)?;
        if let Ok(replaced) = target.metadata() {
            // A private file stays private. Some file systems have no permissions to set.
            let _ = unfinished.file().set_permissions(replaced.permissions());
        }
        let mut writer = BufWriter::with_capacity(1 << 18, unfinished.file());
        fill(&mut writer)?;
        writer.into_inner()?;
        let temporary = unfinished.finish(folder)?;
        let renamed = if force { temporary.persist(target) } else { temporary.persist_noclobber(target) };
        renamed.map_err(io::Error::from)
    };
    write().map_err(|error| error.downcast::<Error>().unwrap_or_else(|error| Error::io(target, &error)))
}
