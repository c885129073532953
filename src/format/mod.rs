//! From a path to a [`Model`]: locate the file, detect its format by content, then hand it to that format's reader.

mod assets;
pub mod budget;
mod callable;
pub mod checkpoint;
mod choices;
pub mod crc;
pub mod detect;
mod events;
pub mod files;
mod graph;
mod json;
mod keras;
pub mod labels;
mod locate;
mod measure;
mod memmapped;
pub mod names;
pub mod output;
mod pieces;
mod records;
pub mod settings;
pub mod stock;
pub mod text;
mod tfjs;
mod tflite;
pub mod watch;

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::model::{Format, Model, Origin};
use crate::ops::Dialect;
use crate::source::gzip::Content;
use crate::source::{self, Member};
use checkpoint::prefix::Prefix;
pub use choices::Choices;
use detect::Kind;
pub use graph::each_meta_graph;
pub use keras::learned_vocabulary;
pub use locate::catalogue::{Form, Listed};
pub use locate::series::{Series, SeriesStep};
use locate::{Located, Pairing};

#[derive(Clone, Debug, Default)]
pub struct OpenOptions {
    /// Picks a meta graph. By default `serve`, or else the first.
    pub tags: Option<Vec<String>>,
    /// Where the variables' values are, in place of the checkpoint beside the graph.
    pub checkpoint: Option<PathBuf>,
}

/// Opens whatever a person typed. A model that is cut short or damaged opens as far as it can, with
/// `origin.partial` saying why; whether that will do is for the caller to decide.
pub fn open(typed: &Path, options: &OpenOptions) -> Result<Model> {
    open_member(&source::at(typed)?, options)
}

pub fn open_member(typed: &Member, options: &OpenOptions) -> Result<Model> {
    let Located { file, content, checkpoint: found, notes } = locate::model(typed)?;
    let without_graph = found.as_ref().filter(|prefix| prefix.table().as_ref() == Some(&file));
    let mut model = match (without_graph, keras::folder_around(&file)) {
        (Some(prefix), _) => checkpoint::open(prefix, &file)?,
        (None, Some(folder)) => keras::read_folder(&folder)?,
        (None, None) => read_content(&file, content.map_or_else(|| Content::of(&file), Ok)?, options)?,
    };
    model.origin.notes.splice(..0, notes);
    if options.tags.is_some() && model.meta.is_none() {
        model.origin.warnings.push("--tags has no effect, since this file holds no meta graph".into());
    }
    if let Some(meta) = &mut model.meta {
        meta.keras_metadata = locate::keras_metadata(&file);
    }
    let pairing = match &options.checkpoint {
        // Its reader has taken the weights from there.
        Some(_) if model.origin.format == Format::KerasJson => None,
        Some(typed) => Some(Pairing::Certain(locate::checkpoint(&source::at(typed)?, &mut model.origin.notes)?)),
        None if without_graph.is_some() => None,
        None => found.clone().map(Pairing::Certain).or_else(|| locate::checkpoint_beside(&model)),
    };
    let attached = pairing.and_then(|pairing| pair(&mut model, pairing));
    model.origin.companions = locate::companions(&model, attached.or(found).as_ref());
    watch::record(&mut model.origin);
    Ok(model)
}

/// Reads one file's content, and looks at no other file. `path` is only recorded.
#[cfg(any(test, feature = "fuzzing"))]
pub fn read(bytes: bytes::Bytes, path: &Path, options: &OpenOptions) -> Result<Model> {
    read_member(&source::in_memory(path, bytes), options)
}

/// Reads a file and those that it names, wherever they are kept.
#[cfg(any(test, feature = "fuzzing"))]
pub fn read_member(file: &Member, options: &OpenOptions) -> Result<Model> {
    read_content(file, Content::of(file)?, options)
}

fn read_content(file: &Member, content: Content, options: &OpenOptions) -> Result<Model> {
    let Content { bytes, stored_bytes, was_gzipped } = content;
    let origin = |format| Origin { unpacked: was_gzipped, stored_bytes, ..Origin::of(format, file.clone()) };
    let tags = options.tags.as_deref();
    let model = match detect::kind(&bytes).map_err(|error| error.in_file(file.path()))? {
        // Its errors name the member of the archive.
        Kind::Zip => return keras::read_archive(bytes, origin(Format::Keras)),
        Kind::Binary(container) => graph::read(container, bytes, origin(container.format()), tags),
        Kind::Text(container) => graph::read_text(container, &bytes, origin(container.format()), tags),
        Kind::Table => checkpoint::read(bytes, None, origin(Format::Checkpoint)),
        Kind::Tflite => tflite::read(bytes, origin(Format::Tflite)),
        Kind::Hdf5 => keras::read_hdf5(bytes, origin(Format::Keras)),
        Kind::Events => events::read(&bytes, origin(Format::Events), tags),
        Kind::Memmapped => memmapped::read(&bytes, origin(Format::Memmapped)),
        Kind::Tfjs => tfjs::read(&bytes, origin(Format::TfjsGraph)),
        Kind::KerasJson => keras::pieces::read_json(&bytes, origin(Format::KerasJson), options.checkpoint.as_deref()),
        Kind::KerasShards => keras::pieces::read_shards(&bytes, origin(Format::Keras)),
        Kind::CheckpointState => Err(Error::new("this is a checkpoint's state file, which only names other files")
            .advise("Give the path of the folder that holds the checkpoint.")),
    };
    model.map_err(|error| error.in_file(file.path()))
}

/// Gives a graph its variables' values, and returns the checkpoint that they came from.
fn pair(model: &mut Model, pairing: Pairing) -> Option<Prefix> {
    match (model.dialect(), pairing) {
        (Dialect::Checkpoint | Dialect::Tflite | Dialect::Keras, _) => {
            let warning = "--checkpoint has no effect, since this file has no graph that needs one";
            model.origin.warnings.push(warning.into());
            None
        }
        (Dialect::TensorFlow, Pairing::Certain(prefix)) => {
            checkpoint::attach(model, &prefix);
            Some(prefix)
        }
        (Dialect::TensorFlow, Pairing::Guessed(prefix)) => {
            let fits = checkpoint::attach_if_it_fits(model, &prefix);
            model.origin.notes.push(match fits {
                true => format!("values come from {prefix}; --checkpoint names another"),
                false => format!("{prefix} is not used, since none of its keys fit the graph; --checkpoint names one"),
            });
            fits.then_some(prefix)
        }
        (Dialect::TensorFlow, Pairing::Lacking(fault)) => {
            model.origin.warnings.push(fault.cause.clone());
            model.origin.unreadable.push(fault);
            None
        }
    }
}
