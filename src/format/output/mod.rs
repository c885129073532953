//! Writing files and folders so that they appear together and whole, or not at all.

mod guard;
#[cfg(test)]
mod tests;
mod unfinished;

use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;
use tempfile::TempPath;

use super::watch::Watch;
use crate::error::{Error, Result};
use crate::model::Origin;
use crate::signals;
pub use guard::check_target;
use unfinished::{Hidden, Unfinished};

const BUFFER_BYTES: usize = 1 << 18;

/// Writes a file's content. It is boxed so that the staging is compiled only once.
type Fill<'a> = Box<dyn FnOnce(&mut dyn Write) -> io::Result<()> + 'a>;

/// Writes one file, as [`Output::file`] does.
pub fn write_file(
    target: &Path,
    force: bool,
    origin: &Origin,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let mut output = Output::new(origin, force);
    output.file(target, fill)?;
    output.commit()
}

/// The name that tells a target's format: `graph.pbtxt` for `graph.pbtxt.gz`.
pub fn without_gz(target: &Path) -> PathBuf {
    if wants_gzip(target) { target.with_extension("") } else { target.to_owned() }
}

fn wants_gzip(target: &Path) -> bool {
    target.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"))
}

/// What one command writes. It is staged under hidden names, and dropping it before [`Output::commit`] leaves nothing.
pub struct Output<'a> {
    origin: &'a Origin,
    force: bool,
    watch: Watch,
    /// New folders, each with the files that go into it, and files for folders that exist.
    staged: Vec<Staged>,
    /// Files that go once the new ones are in place.
    outdated: Vec<PathBuf>,
}

struct Staged {
    hidden: Hidden,
    target: PathBuf,
    is_folder: bool,
}

impl<'a> Output<'a> {
    /// With `force`, existing files are replaced, unless they belong to the model of `origin`.
    pub fn new(origin: &'a Origin, force: bool) -> Self {
        Self { origin, force, watch: Watch::new(origin), staged: Vec::new(), outdated: Vec::new() }
    }

    /// Makes a folder and those above it, where they are missing. What an existing one holds stays.
    pub fn folder(&mut self, target: &Path) -> Result<()> {
        let failed = |error| Error::io(target, &error);
        if target.exists() && !target.is_dir() {
            return Err(Error::not_permitted("it is not a folder").advise("Choose another name.").in_file(target));
        }
        let is_missing = |path: &&Path| !path.as_os_str().is_empty() && path.symlink_metadata().is_err();
        if self.within_new_folder(target).is_none()
            && let Some(outermost) = target.ancestors().take_while(is_missing).last()
        {
            let ((), hidden) = Hidden::make(folder_of(outermost), |path| fs::create_dir(path)).map_err(failed)?;
            self.staged.push(Staged { hidden, target: outermost.to_owned(), is_folder: true });
        }
        self.within_new_folder(target).map_or(Ok(()), fs::create_dir_all).map_err(failed)
    }

    /// Lets `fill` write a file, and returns its size. It is gzipped if its name ends in `.gz`. An [`Error`] that
    /// `fill` wraps with [`io::Error::other`] comes back as it is.
    pub fn file(&mut self, target: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<u64> {
        self.checked_file(target, Box::new(fill))
    }

    fn checked_file(&mut self, target: &Path, fill: Fill<'_>) -> Result<u64> {
        check_target(target, self.force, self.origin)?;
        let written = self.stage_file(target, fill);
        // An input that has been overwritten explains any other fault, and spoils the result if there is none.
        self.watch.require_unchanged()?;
        written.map_err(|error| error.downcast::<Error>().unwrap_or_else(|error| Error::io(target, &error)))
    }

    /// Has a file removed by the commit, under the same rules as for replacing it.
    pub fn remove(&mut self, file: PathBuf) -> Result<()> {
        check_target(&file, self.force, self.origin).map(|()| self.outdated.push(file))
    }

    /// Gives everything its real name. If one part cannot have it, the earlier ones are taken back.
    pub fn commit(self) -> Result<()> {
        // The last part has no later one to fail, so what it replaces needs no copy.
        let undoable = &self.staged[..self.staged.len().saturating_sub(1)];
        let backups = undoable.iter().map(Staged::back_up).collect::<Result<Vec<_>>>()?;
        signals::uninterrupted(|| {
            for (done, part) in self.staged.iter().enumerate() {
                if let Err(error) = part.put_in_place(self.force) {
                    self.staged[..done].iter().zip(&backups).for_each(|(part, backup)| part.take_back(backup.as_ref()));
                    return Err(Error::io(&part.target, &error));
                }
            }
            self.outdated.iter().try_for_each(|file| fs::remove_file(file).map_err(|error| Error::io(file, &error)))
        })
    }

    /// Where `target` is for now, if it lies in a folder that is itself staged.
    fn within_new_folder(&self, target: &Path) -> Option<PathBuf> {
        let mut folders = self.staged.iter().filter(|part| part.is_folder);
        folders.find_map(|folder| Some(folder.hidden.path().join(target.strip_prefix(&folder.target).ok()?)))
    }

    fn stage_file(&mut self, target: &Path, fill: Fill<'_>) -> io::Result<u64> {
        let inside = self.within_new_folder(target);
        let folder = folder_of(inside.as_deref().unwrap_or(target));
        let unfinished = Unfinished::create(folder)?;
        if let Ok(replaced) = target.metadata() {
            // A private file stays private. Some file systems have no permissions to set.
            let _ = unfinished.file.set_permissions(replaced.permissions());
        }
        if wants_gzip(target) {
            buffered(GzEncoder::new(&unfinished.file, Compression::default()), fill)?.finish()?;
        } else {
            buffered(&unfinished.file, fill)?;
        }
        let size = unfinished.file.metadata()?.len();
        let hidden = unfinished.finish(folder)?;
        match &inside {
            Some(inside) => fs::rename(hidden.path(), inside)?,
            None => self.staged.push(Staged { hidden, target: target.to_owned(), is_folder: false }),
        }
        Ok(size)
    }
}

impl Staged {
    /// A second name for the file that this one will replace, or a copy where the file system has no hard links.
    fn back_up(&self) -> Result<Option<Hidden>> {
        let keep = |path: &Path| match fs::hard_link(&self.target, path) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => fs::copy(&self.target, path).map(drop),
            linked => linked,
        };
        let backup = self.target.is_file().then(|| Hidden::make(folder_of(&self.target), keep)).transpose();
        Ok(backup.map_err(|error| Error::io(&self.target, &error))?.map(|((), backup)| backup))
    }

    fn put_in_place(&self, force: bool) -> io::Result<()> {
        if force || self.is_folder {
            return fs::rename(self.hidden.path(), &self.target);
        }
        Ok(TempPath::try_from_path(self.hidden.path())?.persist_noclobber(&self.target)?)
    }

    /// The failure that led here is the one to report.
    fn take_back(&self, backup: Option<&Hidden>) {
        let _ = match backup {
            Some(backup) => fs::rename(backup.path(), &self.target),
            None => fs::rename(&self.target, self.hidden.path()),
        };
    }
}

fn buffered<W: Write>(inner: W, fill: Fill<'_>) -> io::Result<W> {
    let mut writer = BufWriter::with_capacity(BUFFER_BYTES, inner);
    fill(&mut writer)?;
    writer.into_inner().map_err(io::IntoInnerError::into_error)
}

fn folder_of(target: &Path) -> &Path {
    target.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
