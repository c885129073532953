//! Opening a file as a folder, and following a typed path into it.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;

use super::member::{Member, Packing};
use super::zip::Zip;
use super::{gzip, tar};
use crate::error::{Error, Result};
use crate::limits::MAX_ARCHIVE_DEPTH;

/// MediaPipe puts zeros before a bundle, so that its members are aligned.
const MAX_PADDING: usize = 64;
const MOST_REMEMBERED: usize = 4;

/// A member's path, and the file on disk that holds it with its size and time.
type Key = (PathBuf, PathBuf, u64, SystemTime);

/// The archives that were opened last. Choosing a model, and then another, inflates its archive only once.
static RECENT: Mutex<VecDeque<(Key, Member)>> = Mutex::new(VecDeque::new());

/// By how the content starts.
pub fn packing_of(bytes: &[u8]) -> Option<Packing> {
    let padding = bytes.iter().take(MAX_PADDING).take_while(|&&byte| byte == 0).count();
    match &bytes[padding..] {
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Some(Packing::Zip),
        _ if gzip::is_gzip(bytes) => tar::is_tar(&gzip::peek(bytes)).then_some(Packing::Tar),
        _ => tar::is_tar(bytes).then_some(Packing::Tar),
    }
}

/// The folder that a file stands for, if it is an archive or has a zip at its end, as a TFLite model may.
pub fn as_folder(file: &Member) -> Result<Option<Member>> {
    let key = key_of(file);
    let recalled = RECENT.lock().ok().and_then(|recent| recent.iter().find(|it| Some(&it.0) == key.as_ref()).cloned());
    if let Some((_, folder)) = recalled {
        return Ok(Some(folder));
    }
    let bytes = file.bytes()?;
    let Some(packing) = packing_of(&bytes) else {
        return Ok(Zip::open(file, bytes).ok().map(Zip::into_folder));
    };
    if file.containers().len() >= MAX_ARCHIVE_DEPTH {
        let error = Error::over_limit(format!("it lies within {MAX_ARCHIVE_DEPTH} other archives"));
        return Err(error.advise("Unpack the outer one first.").in_file(file.path()));
    }
    let folder = match packing {
        Packing::Tar => tar::open(file, bytes).map_err(|error| error.in_file(file.path()))?,
        Packing::Zip => Zip::open(file, bytes)?.into_folder(),
    };
    if let (Some(key), Ok(mut recent)) = (key, RECENT.lock()) {
        recent.push_front((key, folder.clone()));
        recent.truncate(MOST_REMEMBERED);
    }
    Ok(Some(folder))
}

fn key_of(file: &Member) -> Option<Key> {
    let on_disk = file.place().on_disk()?;
    let metadata = on_disk.metadata().ok()?;
    Some((file.path().to_owned(), on_disk, metadata.len(), metadata.modified().ok()?))
}

/// The member that a path means if it leads through archives, and otherwise the same.
pub fn through_archives(mut typed: Member) -> Result<Member> {
    while typed.entry().is_err() {
        let above = typed.path().ancestors().skip(1).map(|path| typed.at(path)).find(|above| above.entry().is_ok());
        let Some(root) = above.filter(Member::is_file).map(|file| as_folder(&file)).transpose()?.flatten() else {
            break;
        };
        let rest = typed.path().strip_prefix(root.path()).unwrap_or(Path::new(""));
        typed = folder_with(root, rest).join(rest);
    }
    Ok(typed)
}

/// Most archives hold one folder with everything in it, whose name may be left out of a path.
fn folder_with(root: Member, rest: &Path) -> Member {
    let first = rest.iter().next().unwrap_or_default().to_string_lossy();
    // A checkpoint's prefix is only the start of its files' names.
    let is_meant = |member: &Member| {
        member
            .name()
            .strip_prefix(&*first)
            .is_some_and(|end| end.is_empty() || end.starts_with('.') && member.is_file())
    };
    let folders = root.with_lone_subfolders();
    let holder = folders.iter().find(|folder| folder.list().unwrap_or_default().iter().any(is_meant));
    holder.or(folders.get(1)).cloned().unwrap_or(root)
}
