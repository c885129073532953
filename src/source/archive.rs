//! An archive as a folder, whatever its kind: a tree of members, out of which no path or link leads.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::ops::Bound;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;

use super::member::{Container, Entry, FileTree, Member, Place};
use crate::error::{Error, Result};
use crate::limits::MAX_ARCHIVE_INDEX_BYTES;

/// How many links one path may pass through. It also ends a loop of them.
const MAX_LINKS: usize = 16;
/// No file system holds a longer path. Following one takes time in the square of its length.
const MAX_PATH_BYTES: usize = 4096;
/// About what the tree keeps for a member, besides its name.
const MEMBER_BYTES: usize = 160;

#[derive(Clone)]
pub enum Item {
    /// A part of the archive's own bytes.
    Stored(Bytes),
    /// It takes work to read, or cannot be read.
    Packed { length: u64, unpack: Arc<dyn Fn() -> Result<Bytes> + Send + Sync> },
    /// A symbolic link.
    Link(PathBuf),
}

impl Item {
    pub fn unreadable(length: u64, error: Error) -> Self {
        Self::Packed { length, unpack: Arc::new(move || Err(error.clone())) }
    }
}

pub struct Archive {
    container: Container,
    /// By their paths within the archive. Folders follow from those.
    items: BTreeMap<PathBuf, Item>,
    index_bytes: usize,
}

impl Archive {
    pub fn new(container: Container) -> Self {
        Self { container, items: BTreeMap::new(), index_bytes: 0 }
    }

    /// A later member replaces one of the same name, as it would in unpacking.
    pub fn add(&mut self, name: &Path, item: Item) -> Result<()> {
        let target_bytes = if let Item::Link(target) = &item { target.as_os_str().len() } else { 0 };
        self.index_bytes += MEMBER_BYTES + name.as_os_str().len() + target_bytes;
        if self.index_bytes > MAX_ARCHIVE_INDEX_BYTES {
            return Err(Error::over_limit("the archive has too many members").advise("Unpack the model alone."));
        }
        let is_possible = name.as_os_str().len().max(target_bytes) <= MAX_PATH_BYTES;
        self.items.extend(inner_path(name).filter(|_| is_possible).map(|path| (path, item)));
        Ok(())
    }

    /// A member that was added, by the name that it is stored under.
    pub fn stored_as(&self, name: &Path) -> Option<&Item> {
        self.items.get(&inner_path(name)?)
    }

    /// The folder that the archive stands for. It has the archive's own path.
    pub fn into_folder(self) -> Member {
        let path = self.container.file.path().to_owned();
        Member::new(Arc::new(self), path)
    }

    /// The path within the archive, with no `..` and no link left in it.
    fn resolve(&self, path: &Path) -> Result<PathBuf> {
        let inner = path.strip_prefix(self.container.file.path()).map_err(|_| absent(path))?;
        let (mut pending, mut resolved, mut links) = (Vec::from_iter(inner.components().rev()), PathBuf::new(), 0);
        while let Some(part) = pending.pop() {
            match part {
                Component::CurDir => {}
                Component::Normal(name) => resolved.push(name),
                Component::ParentDir if resolved.pop() => {}
                _ if links == 0 => return Err(absent(path)),
                _ => return Err(bad_link("it is a link that leads out of the archive", path)),
            }
            if let Some(Item::Link(target)) = self.items.get(&resolved) {
                links += 1;
                if links > MAX_LINKS {
                    let cause = format!("it is a link that leads through more than {MAX_LINKS} links, or in a circle");
                    return Err(bad_link(&cause, path));
                }
                resolved.pop();
                pending.extend(target.components().rev());
            }
        }
        Ok(resolved)
    }

    /// The first name in `folder` whose path comes after `start`.
    fn next_in(&self, folder: &Path, start: &Path) -> Option<&OsStr> {
        let (path, _) = self.items.range::<Path, _>((Bound::Excluded(start), Bound::Unbounded)).next()?;
        path.strip_prefix(folder).ok()?.iter().next()
    }
}

/// `None` for a name with `..` in it, and for the resource forks that macOS adds. A leading `/` is dropped.
fn inner_path(name: &Path) -> Option<PathBuf> {
    let mut path = PathBuf::new();
    for part in name.components() {
        match part {
            Component::Normal(part) if part == "__MACOSX" || part.as_encoded_bytes().starts_with(b"._") => return None,
            Component::Normal(part) => path.push(part),
            Component::ParentDir => return None,
            Component::CurDir | Component::RootDir | Component::Prefix(_) => {}
        }
    }
    path.file_name().is_some().then_some(path)
}

fn absent(path: &Path) -> Error {
    Error::missing("the archive has no such member").in_file(path)
}

fn bad_link(cause: &str, path: &Path) -> Error {
    Error::not_permitted(cause).advise("Pack the file itself, as `tar --dereference` does.").in_file(path)
}

impl FileTree for Archive {
    fn entry(&self, path: &Path) -> Result<Entry> {
        let inner = self.resolve(path)?;
        match self.items.get(&inner) {
            Some(Item::Stored(bytes)) => Ok(Entry::File { length: bytes.len() as u64 }),
            Some(&Item::Packed { length, .. }) => Ok(Entry::File { length }),
            _ if inner.file_name().is_none() || self.next_in(&inner, &inner).is_some() => Ok(Entry::Folder),
            _ => Err(absent(path)),
        }
    }

    fn list(&self, folder: &Path) -> Result<Vec<OsString>> {
        let inner = self.resolve(folder)?;
        // A name with a zero byte added comes straight after all that lies under that name.
        let after = |name: &&OsStr| self.next_in(&inner, &inner.join(OsString::from_iter([*name, "\0".as_ref()])));
        Ok(std::iter::successors(self.next_in(&inner, &inner), after).map(OsString::from).collect())
    }

    fn bytes(&self, path: &Path) -> Result<Bytes> {
        match self.items.get(&self.resolve(path)?) {
            Some(Item::Stored(bytes)) => Ok(bytes.clone()),
            Some(Item::Packed { unpack, .. }) => unpack().map_err(|error| error.in_file(path)),
            Some(Item::Link(_)) | None => Err(absent(path)),
        }
    }

    fn place(&self, _: &Path) -> Place {
        match self.container.file.place() {
            Place::File(path) => Place::Archive(path),
            other => other,
        }
    }

    fn container(&self) -> Option<&Container> {
        Some(&self.container)
    }
}
