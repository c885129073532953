//! What a source must answer, and a path within one.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;

use super::spill::Allowance;
use crate::error::Result;
use crate::sorting::Arrange;

/// How many folders deep an archive may wrap its content.
const MAX_WRAPPERS: usize = 16;

/// Paths are whole, as a person would type them: `model.keras/config.json`. Every error names its path.
pub trait FileTree: Send + Sync {
    fn entry(&self, path: &Path) -> Result<Entry>;

    /// The names in a folder, in any order.
    fn list(&self, folder: &Path) -> Result<Vec<OsString>>;

    /// A file's content. A large one should cost nothing until its bytes are looked at.
    fn bytes(&self, path: &Path) -> Result<Bytes>;

    fn place(&self, path: &Path) -> Place;

    /// The archive that this source is the content of.
    fn container(&self) -> Option<&Container> {
        None
    }
}

/// An archive, as its members see it.
pub struct Container {
    pub file: Member,
    pub packing: Packing,
    pub(super) allowance: Arc<Allowance>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Packing {
    /// Gzipped or not.
    Tar,
    Zip,
}

impl Container {
    pub(super) fn of(file: &Member, packing: Packing, length: usize) -> Self {
        let outer = file.source.container().map(|outer| outer.allowance.clone());
        Self { file: file.clone(), packing, allowance: outer.unwrap_or_else(|| Allowance::for_file(length as u64)) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entry {
    Folder,
    File {
        length: u64,
    },
    /// A pipe, a socket or a device.
    Special,
}

/// Where a member's bytes are kept. It tells what to watch, what not to overwrite, and whether a snippet can name it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    File(PathBuf),
    /// Inside this file on disk.
    Archive(PathBuf),
    Stdin,
    Pipe,
}

impl Place {
    /// The file on disk that holds the bytes.
    pub fn on_disk(self) -> Option<PathBuf> {
        match self {
            Self::File(path) | Self::Archive(path) => Some(path),
            Self::Stdin | Self::Pipe => None,
        }
    }
}

/// A path within a source. Nothing needs to be there.
#[derive(Clone)]
pub struct Member {
    source: Arc<dyn FileTree>,
    path: PathBuf,
}

impl Member {
    pub fn new(source: Arc<dyn FileTree>, path: impl Into<PathBuf>) -> Self {
        Self { source, path: path.into() }
    }

    /// For showing and comparing. It is a path on disk only if [`Member::place`] says so.
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn file_name(&self) -> &OsStr {
        self.path.file_name().unwrap_or_default()
    }

    /// The file name as text, in which bytes that are not UTF-8 are replaced.
    pub fn name(&self) -> Cow<'_, str> {
        self.file_name().to_string_lossy()
    }

    /// Another path in the same source.
    pub fn at(&self, path: impl Into<PathBuf>) -> Self {
        Self::new(self.source.clone(), path)
    }

    pub fn join(&self, name: impl AsRef<Path>) -> Self {
        self.at(self.path.join(name))
    }

    /// Its path is empty for a lone file name, so that joining adds no `./`.
    pub fn folder(&self) -> Self {
        self.at(self.path.parent().unwrap_or(Path::new("")))
    }

    pub fn entry(&self) -> Result<Entry> {
        self.source.entry(&self.path)
    }

    pub fn is_file(&self) -> bool {
        matches!(self.entry(), Ok(Entry::File { .. }))
    }

    pub fn is_folder(&self) -> bool {
        self.entry() == Ok(Entry::Folder)
    }

    /// What a folder holds, in order of name.
    pub fn list(&self) -> Result<Vec<Self>> {
        let mut names = self.source.list(&self.path)?;
        names.arrange();
        Ok(names.into_iter().map(|name| self.join(name)).collect())
    }

    /// The folders in this one, but for hidden ones. There are none if it cannot be listed.
    pub fn subfolders(&self) -> impl Iterator<Item = Self> + use<> {
        let members = self.list().unwrap_or_default().into_iter();
        members.filter(|member| !member.name().starts_with('.') && member.is_folder())
    }

    /// This folder, its only subfolder if it has just one, that one's only subfolder, and so on.
    pub fn with_lone_subfolders(&self) -> Vec<Self> {
        let lone = |folder: &Self| {
            let mut inner = folder.subfolders();
            inner.next().filter(|_| inner.next().is_none())
        };
        std::iter::successors(Some(self.clone()), lone).take(MAX_WRAPPERS).collect()
    }

    /// The archives that it lies in, the outermost first.
    pub fn containers(&self) -> Vec<&Container> {
        let mut all: Vec<_> = std::iter::successors(self.source.container(), |it| it.file.source.container()).collect();
        all.reverse();
        all
    }

    /// What `length` bytes of it count as in a limit: no more than the archive that they were inflated from.
    pub fn stored_share(&self, length: usize) -> usize {
        self.source.container().map_or(length, |archive| archive.allowance.stored_bytes.min(length as u64) as usize)
    }

    /// False for a lone file that came as a stream.
    pub fn has_neighbours(&self) -> bool {
        self.source.container().is_some() || self.place().on_disk().is_some()
    }

    pub fn length(&self) -> u64 {
        if let Ok(Entry::File { length }) = self.entry() { length } else { 0 }
    }

    pub fn bytes(&self) -> Result<Bytes> {
        self.source.bytes(&self.path)
    }

    pub fn place(&self) -> Place {
        self.source.place(&self.path)
    }
}

impl PartialEq for Member {
    fn eq(&self, other: &Self) -> bool {
        self.path == other.path
    }
}

impl Eq for Member {}

impl fmt::Debug for Member {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.fmt(out)
    }
}

impl fmt::Display for Member {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.display().fmt(out)
    }
}
