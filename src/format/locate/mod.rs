//! From what a person typed to the file that holds the model, and to the checkpoint that goes with it.

mod checkpoints;
mod folder;
mod logs;

use std::path::{Path, PathBuf};

use super::detect::{self, Kind};
use super::{file, gzip, keras};
use crate::error::{Error, Result};
use crate::model::{Format, Model};
use crate::ops::{Dialect, Trait};
use checkpoints::prefix_of_file;
pub use checkpoints::{table_of, with_suffix};

const SAVED_MODEL_FILES: [&str; 4] =
    ["saved_model.pb", "saved_model.pbtxt", "saved_model.pb.gz", "saved_model.pbtxt.gz"];

#[derive(Debug, Default)]
pub struct Located {
    /// The graph or, for a checkpoint that has none, its index or first table.
    pub file: PathBuf,
    /// The checkpoint's prefix, when it was the checkpoint that led here.
    pub checkpoint: Option<PathBuf>,
    /// The choices that were made on the way.
    pub notes: Vec<String>,
}

impl From<PathBuf> for Located {
    fn from(file: PathBuf) -> Self {
        Self { file, ..Self::default() }
    }
}

pub fn model(typed: &Path) -> Result<Located> {
    if file::is_stdin(typed) {
        return Ok(typed.to_owned().into());
    }
    match typed.metadata() {
        Ok(metadata) if metadata.is_dir() => folder::model_in(typed),
        Ok(metadata) if metadata.is_file() => of_file(typed),
        // A pipe can be read only once, so it cannot be sniffed first.
        Ok(_) => Ok(typed.to_owned().into()),
        Err(error) => of_prefix(typed).ok_or_else(|| not_found(typed, &error)),
    }
}

/// The prefix that `--checkpoint` means: a prefix, any file of a checkpoint, its folder, or a SavedModel.
pub fn checkpoint(typed: &Path, notes: &mut Vec<String>) -> Result<PathBuf> {
    if !typed.is_dir() && table_of(typed).is_some() {
        return Ok(prefix_of_file(typed));
    }
    let in_folder = typed.is_dir().then(|| checkpoints::newest_in(typed, None, notes)).flatten();
    if let Some(prefix) = in_folder.filter(|prefix| table_of(prefix).is_some()) {
        return Ok(prefix);
    }
    let located = model(typed)?;
    notes.extend(located.notes);
    let beside = [prefix_of_file(&located.file), variables_prefix(&located.file)];
    located.checkpoint.or_else(|| beside.into_iter().find(|prefix| table_of(prefix).is_some())).ok_or_else(|| {
        Error::new("no checkpoint is there")
            .advise("Give --checkpoint a prefix such as model.ckpt-100, or its folder.")
            .in_file(typed)
    })
}

/// The prefix of the checkpoint that lies beside a graph.
pub fn checkpoint_beside(model: &mut Model) -> Option<PathBuf> {
    let has_variables = model.dialect() == Dialect::TensorFlow && model.main().has(Trait::Variable);
    let (path, notes) = (&model.origin.path, &mut model.origin.notes);
    let present = |prefix: PathBuf| table_of(&prefix).map(|_| prefix);
    let own = match model.origin.format {
        _ if !path.is_file() || file::is_stdin(path) => return None,
        Format::SavedModel => return present(variables_prefix(path)),
        Format::MetaGraph => present(prefix_of_file(path)),
        _ => None,
    };
    own.or_else(|| {
        has_variables.then_some(())?;
        let mut choices = Vec::new();
        let prefix = present(checkpoints::newest_in(folder_of(path), Some(&prefix_of_file(path)), &mut choices)?)?;
        notes.push(format!("values come from {}; --checkpoint names another", prefix.display()));
        Some(prefix)
    })
}

fn of_file(path: &Path) -> Result<Located> {
    if let Some(folder) = keras::Folder::around(path) {
        return Ok(folder.weights().into());
    }
    let is_shard = checkpoints::is_data_shard(path);
    let kind = if is_shard { Ok(Kind::Table) } else { sniff(path) };
    match kind {
        Ok(Kind::Table) => {
            of_prefix(&prefix_of_file(path)).or_else(|| (!is_shard).then(|| path.to_owned().into())).ok_or_else(|| {
                let index = checkpoints::with_suffix(&prefix_of_file(path), ".index");
                Error::new("this is a checkpoint's data shard, which means nothing without its index")
                    .advise(format!("Copy {} as well.", index.display()))
                    .in_file(path)
            })
        }
        Ok(Kind::CheckpointState) => folder::checkpoint_named_by(path),
        Ok(_) if !path.ends_with("tfhub_module.pb") => Ok(path.to_owned().into()),
        // Reading the file itself gives the error, unless it is one of a SavedModel's lesser files.
        _ => Ok(saved_model_around(path).unwrap_or_else(|| path.to_owned()).into()),
    }
}

/// The graph and checkpoint that go by a prefix, if either is there.
fn of_prefix(prefix: &Path) -> Option<Located> {
    let table = table_of(prefix);
    let checkpoint = table.as_ref().map(|_| prefix.to_owned());
    let own_graph = Some(checkpoints::with_suffix(prefix, ".meta")).filter(|meta| meta.is_file());
    let own_graph = own_graph.or_else(|| saved_model_around(table.as_ref()?));
    let borrowed = || checkpoints::graph_of_series(prefix).filter(|_| table.is_some());
    Some(match own_graph.ok_or_else(borrowed) {
        Ok(file) => Located { file, checkpoint, notes: Vec::new() },
        Err(Some(file)) => {
            Located { notes: vec![format!("the graph comes from {}", file.display())], file, checkpoint }
        }
        Err(None) => Located { file: table?, checkpoint, notes: Vec::new() },
    })
}

fn sniff(path: &Path) -> Result<Kind> {
    let bytes = file::map_regular(path)?;
    if gzip::is_gzip(&bytes) { detect::kind(&gzip::peek(&bytes)) } else { detect::kind(&bytes) }
}

fn saved_model_in(folder: &Path) -> Option<PathBuf> {
    SAVED_MODEL_FILES.iter().map(|name| folder.join(name)).find(|file| file.is_file())
}

/// The graph of the SavedModel that `path` is a file or folder of.
fn saved_model_around(path: &Path) -> Option<PathBuf> {
    let is_part = |path: &&Path| {
        let parts =
            ["variables", "assets", "assets.extra", "debug", "fingerprint.pb", "keras_metadata.pb", "tfhub_module.pb"];
        parts.iter().any(|part| path.ends_with(part))
    };
    let within = |path: &Path| path.ancestors().take(3).filter(is_part).find_map(|part| saved_model_in(part.parent()?));
    within(path).or_else(|| within(&std::path::absolute(path).ok()?))
}

fn variables_prefix(saved_model: &Path) -> PathBuf {
    folder_of(saved_model).join("variables").join("variables")
}

/// Empty for a bare file name, so that joining adds no `./`.
fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new(""))
}

fn name_of(path: &Path) -> std::borrow::Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

/// A folder's entries in name order. None if it cannot be read.
fn entries(folder: &Path) -> Vec<PathBuf> {
    let listing = std::fs::read_dir(if folder.as_os_str().is_empty() { Path::new(".") } else { folder });
    let mut entries: Vec<_> =
        listing.into_iter().flatten().flatten().map(|entry| folder.join(entry.file_name())).collect();
    entries.sort();
    entries
}

/// Hidden ones are left out.
fn subfolders(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    entries(folder).into_iter().filter(|path| path.is_dir() && !name_of(path).starts_with('.'))
}

fn not_found(typed: &Path, error: &std::io::Error) -> Error {
    let failure = Error::io(typed, error);
    let siblings = entries(folder_of(typed));
    let names: Vec<_> = siblings.iter().map(|path| name_of(path)).collect();
    match typed.to_string_lossy() {
        url if url.contains("://") => {
            failure.advise("tftui reads local files. Copy the model here, or pipe it to `tftui -`.")
        }
        _ if names.is_empty() || error.kind() != std::io::ErrorKind::NotFound => failure,
        _ => failure.suggest(&name_of(typed), names.iter().map(AsRef::as_ref)),
    }
}

#[cfg(test)]
mod tests;
