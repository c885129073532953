//! From what a person typed to the file that holds the model, and to the checkpoint that goes with it.
//!
//! A path is a folder, an archive, a file or a checkpoint's prefix. `folder` chooses among what a folder holds, and
//! each of the other modules knows one way to lay a model out.

pub mod archives;
pub mod catalogue;
mod checkpoints;
mod folder;
mod located;
mod logs;
pub mod packed;
mod saved_model;
pub mod series;
mod state;
#[cfg(test)]
mod tests;

use super::checkpoint::prefix::{self, Prefix};
use super::detect::{Kind, sniff};
use super::{keras, pieces};
use crate::error::{Error, ErrorKind, Result};
use crate::model::{Envelope, Format, Model};
use crate::ops::Trait;
use crate::source::{Entry, Member};
pub use located::Located;
pub use saved_model::keras_metadata;

/// How a checkpoint came to go with a graph.
pub enum Pairing {
    /// The user named it, or the names of the files pair them.
    Certain(Prefix),
    /// It only lies in the same folder.
    Guessed(Prefix),
    /// The model must have one, and this is why none was found.
    Lacking(Error),
}

pub fn model(typed: &Member) -> Result<Located> {
    match typed.entry() {
        Ok(Entry::Folder) => archives::model_in_folder(typed),
        Ok(_) if packed::is_archive(typed) => archives::model_in(typed),
        Ok(_) if !typed.has_neighbours() => Ok(typed.clone().into()),
        Ok(_) => of_file(typed),
        Err(error) => checkpoints::of_prefix(&Prefix::spelled(typed)).ok_or_else(|| not_found(typed, error)),
    }
}

/// The prefix that the user means by a prefix, any file of a checkpoint, its folder, or a SavedModel.
pub fn checkpoint(typed: &Member, notes: &mut Vec<String>) -> Result<Prefix> {
    let opened = packed::is_archive(typed).then(|| archives::content(typed)).transpose()?;
    let typed = opened.as_ref().unwrap_or(typed);
    let named = match typed.is_folder() {
        true => checkpoints::newest_in(typed, None, notes),
        false if prefix::is_table(typed) => Some(Prefix::of_file(typed)),
        false => Some(Prefix::spelled(typed)),
    };
    if let Some(prefix) = named.filter(|prefix| prefix.table().is_some()) {
        return Ok(prefix);
    }
    let located = model(typed)?;
    notes.extend(located.notes);
    let beside = [Prefix::of_file(&located.file), saved_model::variables(&located.file)];
    located.checkpoint.or_else(|| beside.into_iter().find(|prefix| prefix.table().is_some())).ok_or_else(|| {
        Error::missing("no checkpoint is there")
            .advise("Give a prefix such as model.ckpt-100, or its folder.")
            .in_file(typed.path())
    })
}

/// The checkpoint that lies beside a graph.
pub fn checkpoint_beside(model: &Model) -> Option<Pairing> {
    let graph = model.origin.member();
    graph.has_neighbours().then_some(())?;
    let (own, has_variables) = (Prefix::of_file(graph), model.main().has(Trait::Variable));
    match model.origin.format.envelope()? {
        Envelope::SavedModel => {
            let variables = saved_model::variables(graph);
            if variables.table().is_some() {
                return Some(Pairing::Certain(variables));
            }
            let has_saver = model.meta.as_ref().is_some_and(|meta| meta.saver.is_some());
            (has_variables && has_saver).then(|| Pairing::Lacking(saved_model::no_variables(&variables)))
        }
        Envelope::MetaGraph if own.table().is_some() => Some(Pairing::Certain(own)),
        Envelope::MetaGraph | Envelope::GraphDef | Envelope::Events => {
            let newest = has_variables.then(|| checkpoints::newest_in(&graph.folder(), Some(&own), &mut Vec::new()))?;
            newest.filter(|prefix| prefix.table().is_some()).map(Pairing::Guessed)
        }
    }
}

/// The files and folders that belong to a model though they are not read.
pub fn companions(model: &Model, checkpoint: Option<&Prefix>) -> Vec<Member> {
    let file = model.origin.member();
    let mut companions = match model.origin.format {
        Format::SavedModel => saved_model::parts(file),
        Format::Keras => Vec::from_iter(keras::folder_around(file).map(|folder| folder.join("assets"))),
        _ => Vec::new(),
    };
    companions.extend(checkpoint.map(|prefix| state::file_in(&prefix.folder)));
    companions
}

fn of_file(file: &Member) -> Result<Located> {
    if let Some(folder) = keras::folder_around(file) {
        return Ok(folder.join(keras::WEIGHTS).into());
    }
    let prefix = Prefix::of_file(file);
    if prefix::is_data_shard(file) {
        return checkpoints::of_prefix(&prefix).ok_or_else(|| {
            Error::missing("this is a checkpoint's data shard, which means nothing without its index")
                .advise(format!("Copy {} as well.", prefix.file(".index")))
                .in_file(file.path())
        });
    }
    match sniff(file) {
        Ok(Kind::Table) => Ok(checkpoints::of_prefix(&prefix).unwrap_or_else(|| file.clone().into())),
        Ok(Kind::CheckpointState) => checkpoints::named_by(file),
        Ok(_) if !matches!(&*file.name(), "tfhub_module.pb" | pieces::TFJS_GRAPH_DEF) => Ok(file.clone().into()),
        // Reading the file itself gives the error, unless it is one of a model's lesser files.
        _ => Ok(saved_model::around(file).or_else(|| pieces::model_with(file)).unwrap_or_else(|| file.clone()).into()),
    }
}

fn not_found(typed: &Member, error: Error) -> Error {
    if typed.to_string().contains("://") {
        return error.advise("tftui reads local files. Copy the model here, or pipe it to `tftui -`.");
    }
    let siblings = typed.folder().list().unwrap_or_default();
    let names: Vec<_> = siblings.iter().map(Member::name).collect();
    match error.kind == ErrorKind::Missing && !names.is_empty() {
        true => error.suggest(&typed.name(), names.iter().map(AsRef::as_ref)),
        false => error,
    }
}
