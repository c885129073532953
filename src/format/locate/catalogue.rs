//! Every model under a folder, for a person to choose from.

use std::collections::VecDeque;

use super::{checkpoints, folder, logs, packed, saved_model};
use crate::format::checkpoint::prefix::{Prefix, has_suffix};
use crate::model::natural_order;
use crate::sorting::Arrange;
use crate::source::{self, Member};

/// Levels of folders, for a search that is meant to be thorough.
pub const DEEP: usize = 6;
/// The search ends after this many files, since it may have started in a home folder.
const MAX_FILES: usize = 10_000;
/// A subfolder with more files than this, and none that is named as a model, holds data.
const CROWD: usize = 200;

#[derive(Clone, Debug)]
pub struct Listed {
    /// What to open: a file, a folder or a checkpoint's prefix.
    pub member: Member,
    pub form: Form,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    File,
    SavedModel,
    /// The newest of this many in one series.
    Checkpoints(usize),
    Logs,
    /// It lies on disk, and has not been looked into.
    Archive,
}

/// In order of path. `depth` is how many levels of subfolders are searched.
pub fn models_under(top: &Member, depth: usize) -> Vec<Listed> {
    let (mut found, mut pending, mut seen) = (Vec::new(), VecDeque::from([(top.clone(), 0)]), 0);
    while let Some((folder, level)) = pending.pop_front().filter(|_| seen < MAX_FILES) {
        let files = folder.list().unwrap_or_default();
        let is_promising = |file: &Member| folder::is_named_as_a_model(file) || has_suffix(file, ".index");
        if level > 0 && files.len() > CROWD && !files.iter().any(is_promising) {
            seen += CROWD;
            continue;
        }
        seen += 1 + files.len();
        if saved_model::graph_in(&folder).is_some() {
            found.push(Listed { member: folder, form: Form::SavedModel });
            continue;
        }
        found.extend(directly_in(&folder));
        for archive in files.into_iter().filter(packed::is_archive) {
            // A MediaPipe bundle holds other bundles. One that will not open is listed, and says why when chosen.
            match (!archive.containers().is_empty()).then(|| source::as_folder(&archive).ok().flatten()).flatten() {
                Some(inner) => pending.push_back((inner, level)),
                None => found.push(Listed { member: archive, form: Form::Archive }),
            }
        }
        pending.extend(folder.subfolders().filter(|_| level < depth).map(|inner| (inner, level + 1)));
    }
    found.arrange_by(|one, other| natural_order(&one.member.to_string(), &other.member.to_string()));
    found
}

fn directly_in(folder: &Member) -> Vec<Listed> {
    let prefixes = checkpoints::prefixes_in(folder);
    let newest = prefixes.chunk_by(Prefix::is_in_series_of).filter_map(|series| {
        // Asking lists the folder again, and a loss in each name makes as many series as there are checkpoints.
        let newest = (series.len() > 1).then(|| checkpoints::newest_in(folder, series.last(), &mut Vec::new()));
        let newest = newest.flatten().filter(|it| series.contains(it));
        let member = folder.at(newest.as_ref().or(series.last())?.path());
        Some(Listed { member, form: Form::Checkpoints(series.len()) })
    });
    let files = folder::single_file_models(folder, &prefixes).into_iter();
    let files = files.filter(|file| prefixes.is_empty() || file.name() != "graph.pbtxt");
    let mut found: Vec<_> = newest.chain(files.map(|member| Listed { member, form: Form::File })).collect();
    if found.is_empty() && logs::with_graph_in(folder).is_some() {
        found.push(Listed { member: folder.clone(), form: Form::Logs });
    }
    found
}
