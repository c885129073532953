//! From a path to a [`Model`]: locate the file, detect its format by content, then hand it to that format's reader.

mod archive;
pub mod budget;
mod callable;
pub mod checkpoint;
pub mod crc;
pub mod detect;
mod events;
pub mod file;
mod graph;
pub mod gzip;
mod keras;
mod locate;
mod names;
pub mod output;
mod settings;
pub mod text;
mod tflite;
pub mod watch;

use std::path::{Path, PathBuf};

use bytes::Bytes;

use crate::error::{Error, Result};
use crate::model::{Format, Model, Origin};
use detect::Kind;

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
    let located = locate::model(typed)?;
    let bare = located.checkpoint.as_ref().filter(|prefix| locate::table_of(prefix).as_ref() == Some(&located.file));
    let mut model = match bare {
        Some(prefix) => checkpoint::open(prefix, &located.file)?,
        None => {
            let bytes = file::map(&located.file)?;
            let model = match keras::Folder::around(&located.file) {
                Some(folder) => folder.read(bytes),
                None => read(bytes, &located.file, options),
            };
            model.map_err(|error| error.in_file(&located.file))?
        }
    };
    model.origin.notes.splice(..0, located.notes);
    if options.tags.is_some() && model.meta.is_none() {
        model.origin.warnings.push("--tags has no effect, since this file holds no meta graph".into());
    }
    if options.checkpoint.is_some() || bare.is_none() {
        let prefix = match &options.checkpoint {
            Some(typed) => Some(locate::checkpoint(typed, &mut model.origin.notes)?),
            None => located.checkpoint.or_else(|| locate::checkpoint_beside(&mut model)),
        };
        checkpoint::attach(&mut model, prefix);
    }
    watch::record(&mut model.origin);
    Ok(model)
}

/// Reads one file's content, and looks at no other file. `path` is only recorded.
pub fn read(bytes: Bytes, path: &Path, options: &OpenOptions) -> Result<Model> {
    let inflated = gzip::inflate_all(&bytes)?;
    let unpacked = inflated.is_some();
    let stored_bytes = bytes.len();
    let bytes = inflated.unwrap_or(bytes);
    let origin = |format| Origin { unpacked, stored_bytes, ..Origin::new(format, path.to_owned()) };
    match detect::kind(&bytes)? {
        Kind::Binary(container) => graph::read(container, bytes, origin(container.format()), options),
        Kind::Text(container) => graph::read_text(container, &bytes, origin(container.format()), options),
        Kind::Table => checkpoint::read(bytes, None, origin(Format::Checkpoint)),
        Kind::Tflite => tflite::read(bytes, origin(Format::Tflite)),
        Kind::Hdf5 => keras::read_hdf5(bytes, origin(Format::Keras)),
        Kind::Zip => keras::read_archive(bytes, origin(Format::Keras)),
        Kind::Events => events::read(&bytes, origin(Format::Events), options),
        Kind::CheckpointState => Err(Error::new("this is a checkpoint's state file, which only names other files")
            .advise("Give the path of the folder that holds the checkpoint.")),
    }
}
