//! The models that a person may choose among, in a folder or an archive.

use std::path::{Path, PathBuf};

use super::locate::catalogue::{self, DEEP, Form, Listed};
use super::locate::{archives, packed};
use crate::error::Result;
use crate::model::{Format, Model};
use crate::source::{self, Member};

/// Levels of subfolders on disk. More would be slow in a home folder.
const DEPTH_ON_DISK: usize = 3;

pub struct Choices {
    /// The folder that the models' paths start from.
    pub top: Member,
    pub models: Vec<Listed>,
}

impl Choices {
    pub fn at(typed: &Path) -> Result<Self> {
        Self::within(typed, DEPTH_ON_DISK)
    }

    fn within(typed: &Path, depth_on_disk: usize) -> Result<Self> {
        let typed = source::at(typed)?;
        let top = if packed::is_archive(&typed) { archives::content(&typed)? } else { typed };
        let depth = if top.containers().is_empty() { depth_on_disk } else { DEEP };
        Ok(Self { models: catalogue::models_under(&top, depth), top })
    }

    /// Whether a folder itself, or an archive, has models that are not one another's checkpoints. A command would take a
    /// training folder's checkpoint, and only note the frozen graph beside it.
    pub fn are_several(typed: &Path) -> Result<bool> {
        let Self { top, models } = Self::within(typed, 0)?;
        let count = |wanted: fn(Form) -> bool| models.iter().filter(|model| wanted(model.form)).count();
        let checkpoints = count(|form| matches!(form, Form::Checkpoints(_))).min(1);
        Ok(top.is_folder() && checkpoints + count(|form| matches!(form, Form::File | Form::SavedModel)) > 1)
    }

    /// Whether the current folder has anything to open. Any archive may lie there, so only a model's counts.
    pub fn are_here() -> bool {
        let is_model = |it: &Listed| it.form != Form::Archive || packed::names_a_model(&it.member);
        Self::within(Path::new("."), 1).is_ok_and(|choices| choices.models.iter().any(is_model))
    }

    /// Where to look for the neighbours of a model: its archive, or else the folder that it lies in.
    pub fn place_around(model: &Model) -> PathBuf {
        let file = model.origin.member();
        let is_folder = model.origin.format == Format::SavedModel;
        match (file.containers().first(), file.folder()) {
            (Some(archive), _) => archive.file.path().to_owned(),
            (None, folder) if is_folder && folder.file_name().is_empty() => folder.path().join(".."),
            (None, folder) => Path::new(".").join(if is_folder { folder.folder() } else { folder }.path()),
        }
    }
}
