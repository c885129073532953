//! Writing a file so that it appears whole or not at all.

mod unfinished;

use std::io::{self, BufWriter, Write};
use std::path::Path;

use same_file::Handle;

use super::file::is_stdin;
use super::watch::Watch;
use crate::error::{Error, Hint, Result};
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

/// `/dev/stdout` is a link, and passes for an ordinary file when the shell redirects to one. A rename would replace it.
fn leads_to_a_stream(target: &Path) -> bool {
    target.read_link().is_ok_and(|to| to.starts_with("/proc/self/fd") || to.starts_with("/dev/fd"))
}

/// Refuses a target that is one of the model's files, or that exists when `force` is not given.
pub fn check_target(target: &Path, force: bool, origin: &Origin) -> Result<()> {
    if is_stdin(target) || leads_to_a_stream(target) {
        return Err(Error::new("standard output cannot be written to").advise("Give the name of a file to write."));
    }
    if is_an_input(target, origin) {
        return Err(Error::new("it is a file of the model being read").advise("Choose another name.").in_file(target));
    }
    match target.symlink_metadata() {
        Ok(_) if target.exists() && !target.is_file() => {
            Err(Error::new("it is not an ordinary file").advise("Give the name of a file to write.").in_file(target))
        }
        Ok(_) if !force => Err(Error::not_permitted("it already exists").hint(Hint::Overwrite).in_file(target)),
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
        let watch = Watch::new(origin);
        let filled = fill(&mut writer);
        // A source that has been overwritten explains any other fault, and spoils the result if there is none.
        watch.require_unchanged().map_err(io::Error::other).and(filled)?;
        writer.into_inner()?;
        let temporary = unfinished.finish(folder)?;
        let renamed = if force { temporary.persist(target) } else { temporary.persist_noclobber(target) };
        renamed.map_err(io::Error::from)
    };
    write().map_err(|error| error.downcast::<Error>().unwrap_or_else(|error| Error::io(target, &error)))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::format::{OpenOptions, open};

    #[test]
    fn nothing_is_written_from_a_model_that_changed_after_it_was_opened() {
        let folder = tempfile::TempDir::new().unwrap();
        let (source, target) = (folder.path().join("in.pbtxt"), folder.path().join("out.pb"));
        fs::write(&source, "node { name: 'a' op: 'NoOp' }").unwrap();
        let origin = open(&source, &OpenOptions::default()).unwrap().origin;
        fs::write(&source, "node { name: 'other' op: 'NoOp' }").unwrap();
        let refusal = write_file(&target, false, &origin, |file| file.write_all(b"stale")).unwrap_err();
        assert!(refusal.cause.contains("in.pbtxt: it changed") && !target.exists());
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_link_to_an_open_stream_is_not_replaced() {
        let folder = tempfile::TempDir::new().unwrap();
        let (stream, link) = (fs::File::create(folder.path().join("redirected")).unwrap(), folder.path().join("link"));
        let descriptor = std::os::fd::AsRawFd::as_raw_fd(&stream);
        std::os::unix::fs::symlink(format!("/proc/self/fd/{descriptor}"), &link).unwrap();
        let origin = Origin::new(crate::model::Format::GraphDef, "model.pb".into());
        assert!(write_file(&link, true, &origin, |_| Ok(())).is_err() && link.is_symlink());
    }
}
