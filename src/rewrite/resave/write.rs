//! Streaming a planned checkpoint to its files.

use std::io;
use std::path::{Path, PathBuf};

use super::Resaved;
use crate::error::{Error, Result};
use crate::format::checkpoint::{BundleWriter, DATA_SUFFIX, INDEX_SUFFIX};
use crate::format::output::{Output, check_target};
use crate::model::Origin;
use crate::progress::Progress;
use crate::rewrite::Written;
use crate::source::is_stdin;
use crate::text::quote_bytes;

const STATE_FILE: &str = "checkpoint";

fn with_suffix(prefix: &Path, suffix: &str) -> PathBuf {
    let mut name = prefix.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// People also give the name of the index for that of the checkpoint.
fn prefix_of(typed: &Path) -> PathBuf {
    if typed.extension().is_some_and(|ending| ending == "index") { typed.with_extension("") } else { typed.to_owned() }
}

/// The file whose presence shows that a checkpoint is there already.
pub fn index_file(typed: &Path) -> PathBuf {
    with_suffix(&prefix_of(typed), INDEX_SUFFIX)
}

pub fn check_prefix(typed: &Path, force: bool, origin: &Origin) -> Result<()> {
    let prefix = &prefix_of(typed);
    let ends_as_folder = prefix.to_string_lossy().ends_with(std::path::is_separator);
    if is_stdin(prefix) || prefix.is_dir() || ends_as_folder {
        let example = if is_stdin(prefix) { Path::new("fixed") } else { prefix }.join("model.ckpt");
        return Err(Error::new("a checkpoint is named by a prefix for its files")
            .advise(format!("Give one such as {}.", example.display()))
            .in_file(prefix));
    }
    // A V1 checkpoint has other files, but TensorFlow would read the new ones in their place.
    let resolved =
        |path: &Path| Some(std::path::absolute(path).ok()?.parent()?.canonicalize().ok()?.join(path.file_name()?));
    if origin.checkpoint.as_deref().and_then(resolved).is_some_and(|own| Some(own) == resolved(prefix)) {
        return Err(Error::not_permitted("it is the checkpoint being read")
            .advise("Choose another name.")
            .in_file(prefix));
    }
    [INDEX_SUFFIX, DATA_SUFFIX].iter().try_for_each(|suffix| check_target(&with_suffix(prefix, suffix), force, origin))
}

impl Resaved<'_> {
    /// Missing folders are made, and a new one gets a state file. `progress` goes up to about `report.bytes`.
    pub fn write(&self, typed: &Path, force: bool, progress: &Progress) -> Result<Written> {
        std::iter::once(self.origin).chain(&self.matched).try_for_each(|origin| check_prefix(typed, force, origin))?;
        let (prefix, mut output) = (prefix_of(typed), Output::new(self.origin, force));
        let new_folder = prefix.parent().filter(|folder| !folder.as_os_str().is_empty() && !folder.exists());
        if let Some(folder) = new_folder {
            output.folder(folder)?;
            let name = quote_bytes(prefix.file_name().unwrap_or_default().as_encoded_bytes());
            let state = format!("model_checkpoint_path: {name}\nall_model_checkpoint_paths: {name}\n");
            output.file(&folder.join(STATE_FILE), |file| file.write_all(state.as_bytes()))?;
        }
        let mut bundle = BundleWriter::default();
        let data_bytes = output.file(&with_suffix(&prefix, DATA_SUFFIX), |file| {
            for entry in &self.entries {
                let mut written = Ok(());
                let read = bundle.add(&entry.key, &entry.tensor, &mut |bytes| {
                    written = file
                        .write_all(bytes)
                        .and_then(|()| progress.advance(bytes.len() as u64).map_err(io::Error::other));
                    written.as_ref().copied().map_err(|_| Error::stopped())
                });
                written.and(read.map_err(|error| io::Error::other(error.about(entry.stored_key))))?;
            }
            Ok(())
        })?;
        let index_bytes = output.file(&index_file(typed), |file| file.write_all(&bundle.into_index()))?;
        output.commit()?;
        Ok(Written { path: prefix, bytes: data_bytes + index_bytes, warnings: Vec::new() })
    }
}
