//! Choosing the model in a folder.

use std::path::{Path, PathBuf};

use super::checkpoints::{self, series_and_step};
use super::{
    Located, entries, folder_of, logs, name_of, of_prefix, saved_model_around, saved_model_in, sniff, subfolders,
};
use crate::error::{Error, Result};
use crate::format::detect::Kind;
use crate::text::first_few;

/// Looks in `folder`, and then one level down.
pub fn model_in(folder: &Path) -> Result<Located> {
    std::fs::read_dir(folder).map_err(|error| Error::io(folder, &error))?;
    if let Some(file) = saved_model_in(folder).or_else(|| saved_model_around(folder)) {
        return Ok(file.into());
    }
    if let Some(found) = directly_in(folder) {
        return found;
    }
    if let Some(log) = logs::with_graph_in(folder) {
        return Ok(log);
    }
    let mut found: Vec<_> = subfolders(folder)
        .filter_map(|path| {
            Some((saved_model_in(&path).map(|file| Ok(file.into())).or_else(|| directly_in(&path))?, path))
        })
        .collect();
    // TensorFlow Serving's rule: numbered folders are versions, and anything beside them is not.
    let version = |path: &Path| name_of(path).parse::<u64>().ok();
    let versions = found.iter().filter(|(_, path)| version(path).is_some()).count();
    found.sort_by_key(|(_, path)| (version(path), series_and_step(path)));
    let paths: Vec<_> = found.iter().map(|(_, path)| path.clone()).collect();
    let one_series = paths.windows(2).all(|pair| series_and_step(&pair[0]).0 == series_and_step(&pair[1]).0);
    match found.pop() {
        None => logs::anywhere_under(folder).ok_or_else(|| nothing_in(folder)),
        Some(_) if versions == 0 && !one_series => Err(several(folder, &paths)),
        Some((located, path)) => located.map(|mut located| {
            let choice = format!(
                "opened {}, the highest of {} versions",
                path.display(),
                if versions > 0 { versions } else { paths.len() }
            );
            located.notes.splice(..0, (paths.len() > 1).then_some(choice));
            located
        }),
    }
}

/// The checkpoint that a state file calls the newest.
pub fn checkpoint_named_by(state: &Path) -> Result<Located> {
    let (folder, stated) = (folder_of(state), checkpoints::named_by_state(state)?);
    let named = stated
        .first()
        .into_iter()
        .flat_map(|newest| checkpoints::follow(folder, newest))
        .find_map(|prefix| of_prefix(&prefix));
    named.or_else(|| newest_checkpoint(folder)).ok_or_else(|| {
        let newest = stated.first().map_or("no checkpoint", String::as_str);
        Error::new(format!("this state file names {newest}, and no checkpoint lies beside it"))
            .advise("Copy the checkpoint's .index, .data and .meta files as well.")
            .in_file(state)
    })
}

fn newest_checkpoint(folder: &Path) -> Option<Located> {
    let mut notes = Vec::new();
    let mut located = of_prefix(&checkpoints::newest_in(folder, None, &mut notes)?)?;
    located.notes.splice(..0, notes);
    Some(located)
}

/// `None` if no model is there at all.
fn directly_in(folder: &Path) -> Option<Result<Located>> {
    let prefixes = checkpoints::prefixes_in(folder);
    let (mut models, is_prefix) = (Vec::new(), prefixes.iter().collect::<hashbrown::HashSet<_>>());
    for path in entries(folder).into_iter().filter(|path| !checkpoints::is_data_shard(path)) {
        match sniff(&path) {
            Ok(Kind::Events | Kind::Table | Kind::CheckpointState) | Err(_) => {}
            Ok(_) if is_prefix.contains(&checkpoints::prefix_of_file(&path)) => {}
            Ok(_) => models.push(path),
        }
    }
    // A training folder also holds its graph and its logs, and its state file says that it is one.
    let is_training = folder.join("checkpoint").is_file() || models.iter().all(|path| path.ends_with("graph.pbtxt"));
    if let Some(mut located) = is_training.then(|| newest_checkpoint(folder)).flatten() {
        models.retain(|path| !path.ends_with("graph.pbtxt"));
        let others = first_few(models.iter().map(|path| name_of(path)), models.len());
        located
            .notes
            .extend((!models.is_empty()).then(|| format!("opened the checkpoint; the folder also holds {others}")));
        return Some(Ok(located));
    }

    match (&mut models[..], &prefixes[..]) {
        ([], []) => None,
        ([only], []) => Some(Ok(std::mem::take(only).into())),
        _ => Some(Err(several(folder, &[&prefixes[..], &models].concat()))),
    }
}

fn several(folder: &Path, models: &[PathBuf]) -> Error {
    let names: Vec<_> = models.iter().take(20).map(|path| name_of(path)).collect();
    let more = if models.len() > names.len() { ", and more" } else { "" };
    Error::new(format!("the folder holds {} models: {}{more}", models.len(), names.join(", ")))
        .advise("Name the one to open.")
        .in_file(folder)
}

/// If the folder has a file that was meant to be the model, says what that is instead.
fn nothing_in(folder: &Path) -> Error {
    let extensions =
        [".pb", ".meta", ".tflite", ".h5", ".hdf5", ".keras", ".onnx", ".pth", ".pt", ".caffemodel", ".safetensors"];
    let meant = entries(folder)
        .into_iter()
        .filter(|path| extensions.iter().any(|extension| name_of(path).ends_with(extension)));
    let state = folder.join("checkpoint");
    let of_state = || state.is_file().then(|| checkpoint_named_by(&state).err()).flatten();
    meant.filter_map(|path| Some(sniff(&path).err()?.in_file(&path))).next().or_else(of_state).unwrap_or_else(|| {
        Error::new("no model is in this folder or one level down")
            .advise("Give the path of the model's own file or folder.")
            .in_file(folder)
    })
}
