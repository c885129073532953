//! The other checkpoints of a model's training, for stepping between them.

use std::path::PathBuf;

use super::{checkpoints, saved_model};
use crate::format::checkpoint::prefix::Prefix;
use crate::model::{Format, Model, natural_order};
use crate::sorting::Arrange;
use crate::source::Member;

#[derive(Clone, Debug, Default)]
pub struct Series {
    /// From the oldest to the newest. Empty if the model is in none.
    pub steps: Vec<SeriesStep>,
    /// The one that is open.
    pub current: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SeriesStep {
    pub name: String,
    pub path: PathBuf,
    /// The values, where the graph stays the same.
    pub checkpoint: Option<PathBuf>,
}

impl Series {
    /// A checkpoint's steps, a SavedModel's numbered versions, or Keras's files of each epoch.
    pub fn around(model: &Model) -> Self {
        let own = model.origin.member();
        let found = match (model.origin.format, &model.origin.checkpoint) {
            (Format::SavedModel, _) => {
                let is_version =
                    |folder: &Member| folder.name().parse::<u64>().is_ok() && saved_model::graph_in(folder).is_some();
                Self::among(&own.folder(), is_version)
            }
            (Format::Keras, _) => {
                let pattern = |file: &Member| file.name().replace(|letter: char| letter.is_ascii_digit(), "");
                Self::among(own, |file| pattern(file) == pattern(own) && file.is_file())
            }
            _ => Self::of_checkpoint(model),
        };
        found.unwrap_or_default()
    }

    fn among(own: &Member, is_alike: impl Fn(&Member) -> bool) -> Option<Self> {
        let mut members = own.folder().list().ok()?;
        members.retain(is_alike);
        members.arrange_by(|one, other| natural_order(&one.name(), &other.name()));
        let step =
            |member: &Member| SeriesStep { name: member.name().into(), path: member.path().into(), checkpoint: None };
        Some(Self {
            current: members.iter().position(|member| member == own)?,
            steps: members.iter().map(step).collect(),
        })
    }

    fn of_checkpoint(model: &Model) -> Option<Self> {
        let (graph, path) = (model.origin.member(), model.origin.checkpoint.as_ref()?);
        // With `--checkpoint`, it may lie in another source than the graph.
        let table = model.origin.files.iter().find(|file| Prefix::of_file(file).path() == *path)?;
        let own = Prefix::of_file(table);
        let mut prefixes = checkpoints::prefixes_in(&own.folder);
        prefixes.retain(|prefix| prefix.is_in_series_of(&own) && prefix.table().is_some());
        let has_own_graph = Prefix::of_file(graph).folder == own.folder && Prefix::of_file(graph).is_in_series_of(&own);
        let step = |prefix: &Prefix| {
            let name = prefix.path().file_name().unwrap_or_default().to_string_lossy().into_owned();
            match has_own_graph && model.origin.format != Format::GraphDef {
                true => SeriesStep { name, path: prefix.path(), checkpoint: None },
                false => SeriesStep { name, path: graph.path().to_owned(), checkpoint: Some(prefix.path()) },
            }
        };
        Some(Self {
            current: prefixes.iter().position(|prefix| *prefix == own)?,
            steps: prefixes.iter().map(step).collect(),
        })
    }
}
