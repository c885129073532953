//! Files and folders that are still being written, and that leave nothing behind if the program ends first.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use crate::signals::{self, Hook, Moment};

/// A file or a folder under a temporary name. Dropping it, or a signal, removes whatever still has that name.
pub struct Hidden {
    path: PathBuf,
    _on_signal: Hook,
}

impl Hidden {
    /// Lets `make` create something under an unused name in `folder`.
    pub fn make<T>(folder: &Path, make: impl FnMut(&Path) -> io::Result<T>) -> io::Result<(T, Self)> {
        // A truncated input would otherwise end the program on the spot, with no chance to clean up.
        signals::survive_truncation();
        signals::uninterrupted(|| {
            let made = tempfile::Builder::new().prefix(".tftui-").suffix(".part").make_in(folder, make)?;
            let (made, path) = made.keep()?;
            let doomed = path.clone();
            let on_signal = Hook::new(move |moment| {
                if moment == Moment::Exit {
                    remove(&doomed);
                }
            });
            Ok((made, Self { path, _on_signal: on_signal }))
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for Hidden {
    fn drop(&mut self) {
        remove(&self.path);
    }
}

/// Nothing is there if it has been given its real name.
fn remove(path: &Path) {
    let _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
}

pub struct Unfinished {
    pub file: File,
    /// `None` while the file is in no folder at all, so that even a kill leaves no trace. Only Linux has such files.
    name: Option<Hidden>,
}

impl Unfinished {
    pub fn create(folder: &Path) -> io::Result<Self> {
        if let Some(file) = nameless::create(folder) {
            return Ok(Self { file, name: None });
        }
        let (file, name) = Hidden::make(folder, |path| File::create_new(path))?;
        Ok(Self { file, name: Some(name) })
    }

    /// The name in `folder` from which the whole file can be renamed.
    pub fn finish(self, folder: &Path) -> io::Result<Hidden> {
        self.file.sync_all()?;
        match self.name {
            Some(name) => Ok(name),
            None => Ok(Hidden::make(folder, |path| nameless::link(&self.file, path))?.1),
        }
    }
}

#[cfg(target_os = "linux")]
mod nameless {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, Mode, OFlags};

    use super::*;

    fn descriptor_path(file: &File) -> PathBuf {
        format!("/proc/self/fd/{}", file.as_raw_fd()).into()
    }

    pub fn create(folder: &Path) -> Option<File> {
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::open(folder, flags, Mode::from_raw_mode(0o666)).ok()?);
        // Without /proc it could never be given a name.
        descriptor_path(&file).exists().then_some(file)
    }

    pub fn link(file: &File, path: &Path) -> io::Result<()> {
        Ok(rustix::fs::linkat(CWD, descriptor_path(file), CWD, path, AtFlags::SYMLINK_FOLLOW)?)
    }
}

#[cfg(not(target_os = "linux"))]
mod nameless {
    use super::*;

    pub fn create(_: &Path) -> Option<File> {
        None
    }

    pub fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
