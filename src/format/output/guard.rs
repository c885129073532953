//! Which targets may be written: never a file of the model, and no other existing file unless the user insists.

use std::path::Path;

use same_file::Handle;

use crate::error::{Error, Hint, Result};
use crate::model::Origin;
use crate::source::{Member, Place, is_stdin};

/// How far down a model's own folders are searched. It also ends a loop of symbolic links.
const MAX_DEPTH: usize = 8;

pub fn check_target(target: &Path, force: bool, origin: &Origin) -> Result<()> {
    const NAME_A_FILE: &str = "Give the name of a file to write.";
    if is_stdin(target) || leads_to_a_stream(target) {
        return Err(Error::unsupported("standard output cannot be written to").advise(NAME_A_FILE));
    }
    let refusal = if belongs_to_model(target, origin) {
        Error::not_permitted("it is a file of the model being read").advise("Choose another name.")
    } else if target.exists() && !target.is_file() {
        Error::not_permitted("it is not an ordinary file").advise(NAME_A_FILE)
    } else if target.symlink_metadata().is_ok() && !force {
        Error::not_permitted("it already exists").hint(Hint::Overwrite)
    } else {
        return Ok(());
    };
    Err(refusal.in_file(target))
}

/// `/dev/stdout` is a link, and passes for an ordinary file when the shell redirects to one. A rename would replace it.
fn leads_to_a_stream(target: &Path) -> bool {
    target.read_link().is_ok_and(|to| to.starts_with("/proc/self/fd") || to.starts_with("/dev/fd"))
}

/// Also through a symbolic or a hard link, as the archive that holds it, or as the file that standard input comes from.
fn belongs_to_model(target: &Path, origin: &Origin) -> bool {
    let Some(target) = open(target) else { return false };
    origin.files.iter().chain(&origin.companions).any(|member| holds(member, &target, MAX_DEPTH))
}

fn holds(member: &Member, target: &Handle, depth: usize) -> bool {
    if member.containers().is_empty() && member.is_folder() {
        return depth > 0 && member.list().unwrap_or_default().iter().any(|inner| holds(inner, target, depth - 1));
    }
    let own = match member.place() {
        Place::File(path) | Place::Archive(path) => open(&path),
        Place::Stdin => Handle::stdin().ok(),
        Place::Pipe => None,
    };
    own.as_ref() == Some(target)
}

/// Only an ordinary file, since opening a pipe could wait for ever.
fn open(path: &Path) -> Option<Handle> {
    path.is_file().then(|| Handle::from_path(path).ok()).flatten()
}
