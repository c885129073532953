//! Writing a file so that it appears whole or not at all.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use crate::error::{Error, Result};
use crate::model::Origin;

/// Refuses a target that is one of the model's files, or that exists when `force` is not given.
pub fn check_target(target: &Path, force: bool, origin: &Origin) -> Result<()> {
    if origin.files.iter().any(|input| same_file::is_same_file(input, target).unwrap_or(false)) {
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
        let create = |path: &Path| std::fs::File::create_new(path);
        let mut temporary = tempfile::Builder::new().prefix(".tftui-").suffix(".part").make_in(folder, create)?;
        let mut writer = BufWriter::with_capacity(1 << 18, temporary.as_file_mut());
        fill(&mut writer)?;
        writer.into_inner()?.sync_all()?;
        let renamed = if force { temporary.persist(target) } else { temporary.persist_noclobber(target) };
        renamed.map(drop).map_err(io::Error::from)
    };
    write().map_err(|error| error.downcast::<Error>().unwrap_or_else(|error| Error::io(target, &error)))
}
