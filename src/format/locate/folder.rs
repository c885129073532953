//! Choosing the model in a folder.

use hashbrown::HashSet;

use super::located::Located;
use super::{checkpoints, logs, packed, saved_model, state};
use crate::error::{Error, ErrorKind, Hint, Result};
use crate::format::checkpoint::prefix::{Prefix, is_data_shard, series_and_step};
use crate::format::detect::{Kind, sniff};
use crate::format::pieces;
use crate::sorting::Arrange;
use crate::source::Member;
use crate::text::first_few;

/// How far down logs are looked for. Keras's usual layout is `logs/fit/20240131-120000/train`.
const MAX_LOG_DEPTH: usize = 3;
/// On each level. Enough for a large sweep, and quick to give up on a folder that is something else.
const MAX_LOG_FOLDERS: usize = 2000;
const MAX_NAMED_MODELS: usize = 20;
pub const NO_MODEL: &str = "no model is in this folder or one level down";
/// A file with such a name was meant to be the model, even if it is not one that tftui reads.
const MODEL_EXTENSIONS: [&str; 11] =
    [".pb", ".meta", ".tflite", ".h5", ".hdf5", ".keras", ".onnx", ".pth", ".pt", ".caffemodel", ".safetensors"];

/// Looks in `folder`, then one level down, and then for logs further down.
pub fn model_in(folder: &Member) -> Result<Located> {
    if let Some(graph) = saved_model::graph_in(folder).or_else(|| saved_model::around(folder)) {
        return Ok(graph.into());
    }
    folder.list()?;
    let found = directly_in(folder).or_else(|| logs::with_graph_in(folder).map(Ok)).or_else(|| one_level_down(folder));
    found.unwrap_or_else(|| {
        let folders = with_those_below(folder);
        logs::among(&folders).ok_or_else(|| nothing_in(folder, &folders))
    })
}

/// `None` if no model is there at all.
pub fn directly_in(folder: &Member) -> Option<Result<Located>> {
    let prefixes = checkpoints::prefixes_in(folder);
    let mut models = single_file_models(folder, &prefixes);
    let passed_over = without_derived(&mut models, !prefixes.is_empty(), |file| Some(file));
    // A training folder also holds its graph and its logs, and its state file says that it is one.
    let others: Vec<_> = models.iter().map(Member::name).filter(|name| name != "graph.pbtxt").collect();
    let is_training = others.is_empty() || state::file_in(folder).is_file();
    if let Some(mut located) = is_training.then(|| checkpoints::newest_model_in(folder)).flatten() {
        let note = format!("opened the checkpoint; the folder also holds {}", first_few(&others, others.len()));
        located.notes.extend((!others.is_empty()).then_some(note));
        return Some(Ok(located));
    }
    match (&models[..], &prefixes[..]) {
        ([], []) => None,
        ([only], []) => Some(Ok(Located { notes: Vec::from_iter(passed_over), ..only.clone().into() })),
        _ => {
            let all: Vec<_> = prefixes.iter().map(|prefix| folder.at(prefix.path())).chain(models.clone()).collect();
            Some(Err(several(folder, &all)))
        }
    }
}

/// Takes out the models that were derived from another, unless that leaves none, and returns a note on them.
fn without_derived<T>(found: &mut Vec<T>, has_others: bool, file: fn(&T) -> Option<&Member>) -> Option<String> {
    let derived: Vec<_> = found.iter().filter_map(file).filter(|file| pieces::is_derived(file)).cloned().collect();
    if derived.is_empty() || (derived.len() == found.len() && !has_others) {
        return None;
    }
    found.retain(|each| file(each).is_none_or(|file| !derived.contains(file)));
    Some(format!("the folder also holds {}", first_few(derived.iter().map(Member::to_string), derived.len())))
}

/// The files of a folder that are models, and neither logs, archives nor parts of its checkpoints.
pub fn single_file_models(folder: &Member, prefixes: &[Prefix]) -> Vec<Member> {
    let prefixes: HashSet<_> = prefixes.iter().map(Prefix::path).collect();
    let mut files = folder.list().unwrap_or_default();
    files.retain(|file| {
        !is_data_shard(file)
            && !prefixes.contains(&Prefix::of_file(file).path())
            && !matches!(sniff(file), Ok(Kind::Events | Kind::Table | Kind::CheckpointState) | Err(_))
            && !packed::is_archive(file)
    });
    pieces::whole_models(files)
}

/// The model of the only subfolder that has one, or of the highest in a series. By TensorFlow Serving's rule, numbered
/// folders are versions, and anything beside them is not.
fn one_level_down(folder: &Member) -> Option<Result<Located>> {
    let mut found: Vec<_> =
        folder.subfolders().filter_map(|inner| Some((model_of_subfolder(&inner)?, inner))).collect();
    let passed_over = without_derived(&mut found, false, |(located, _)| Some(&located.as_ref().ok()?.file));
    found.arrange_by_key(|(_, inner)| (version(inner), series(inner)));
    let folders: Vec<_> = found.iter().map(|(_, inner)| inner.clone()).collect();
    let versions = folders.iter().filter_map(version).count();
    if versions == 0 && folders.windows(2).any(|pair| series(&pair[0]).0 != series(&pair[1]).0) {
        return Some(Err(several(folder, &folders)));
    }
    let (mut located, highest) = found.pop()?;
    if let (Ok(located), 2..) = (&mut located, folders.len()) {
        let count = if versions > 0 { versions } else { folders.len() };
        located.notes.insert(0, format!("opened {highest}, the highest of {count} versions"));
    }
    located.iter_mut().for_each(|located| located.notes.extend(passed_over.clone()));
    Some(located)
}

/// A version that cannot be read still counts, so that an older one is never taken for the newest.
fn model_of_subfolder(folder: &Member) -> Option<Result<Located>> {
    let saved = saved_model::graph_in(folder).map(|graph| Ok(graph.into()));
    saved.or_else(|| directly_in(folder)).or_else(|| version(folder).and_then(|_| denial_in(folder)).map(Err))
}

fn version(folder: &Member) -> Option<u64> {
    folder.name().parse().ok()
}

fn series(folder: &Member) -> (Vec<u8>, Option<u64>) {
    series_and_step(folder.file_name().as_encoded_bytes())
}

fn with_those_below(folder: &Member) -> Vec<Member> {
    let (mut all, mut level_start) = (vec![folder.clone()], 0);
    for _ in 0..MAX_LOG_DEPTH {
        let next: Vec<_> = all[level_start..].iter().flat_map(Member::subfolders).take(MAX_LOG_FOLDERS).collect();
        level_start = all.len();
        all.extend(next);
    }
    all
}

pub fn several(folder: &Member, models: &[Member]) -> Error {
    let within =
        |model: &Member| model.path().strip_prefix(folder.path()).unwrap_or(model.path()).display().to_string();
    let names: Vec<_> = models.iter().take(MAX_NAMED_MODELS).map(within).collect();
    let holder = if folder.containers().is_empty() { "folder" } else { "archive" };
    let more = if models.len() > names.len() { ", and more" } else { "" };
    Error::new(format!("the {holder} holds {} models: {}{more}", models.len(), names.join(", ")))
        .hint(Hint::ChooseModel)
        .in_file(folder.path())
}

/// Says what the file that was meant to be the model is instead, or what could not be looked at.
fn nothing_in(folder: &Member, searched: &[Member]) -> Error {
    let state_file = Some(state::file_in(folder)).filter(Member::is_file);
    let meant = folder.list().unwrap_or_default().into_iter().filter(is_named_as_a_model);
    meant
        .filter_map(|file| sniff(&file).err())
        .next()
        .or_else(|| searched.iter().find_map(denial_in))
        .or_else(|| checkpoints::named_by(&state_file?).err())
        .unwrap_or_else(|| {
            Error::missing(NO_MODEL).advise("Give the path of the model's own file or folder.").in_file(folder.path())
        })
}

pub fn is_named_as_a_model(file: &Member) -> bool {
    MODEL_EXTENSIONS.iter().any(|extension| file.name().ends_with(extension))
}

/// The error, if the system keeps tftui out of a folder or out of a file in it that may be a model.
fn denial_in(folder: &Member) -> Option<Error> {
    let is_denial = |error: &Error| error.kind == ErrorKind::NotPermitted;
    let fault = |file: &Member| match is_named_as_a_model(file) || file.name().contains("tfevents") {
        true => file.bytes().err(),
        false => file.entry().err(),
    };
    match folder.list() {
        Ok(files) => files.iter().filter_map(fault).find(is_denial),
        Err(error) => Some(error).filter(is_denial),
    }
}
