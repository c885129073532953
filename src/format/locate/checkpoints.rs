//! The names of a checkpoint's files, and finding the newest checkpoint in a folder.

use std::path::{Path, PathBuf};

use prost::Message;

use super::{entries, folder_of, name_of, sniff};
use crate::error::{Error, Result};
use crate::format::detect::{Container, Kind};
use crate::format::{file, text};
use crate::proto::{CheckpointState, schema};

/// `Path::with_extension` would take the `.ckpt-100` of a prefix for an extension.
pub fn with_suffix(prefix: &Path, suffix: &str) -> PathBuf {
    let mut name = prefix.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// The name without its `-00000-of-00002`, in which a state file has `?????` for the first number.
fn without_shard(name: &str) -> Option<&str> {
    let (stem, shard) = name.split_at_checked(name.len().checked_sub("-00000-of-00000".len())?)?;
    let (index, count) = shard.strip_prefix('-')?.split_once("-of-")?;
    (index.len() == 5 && index.bytes().chain(count.bytes()).all(|byte| byte.is_ascii_digit() || byte == b'?'))
        .then_some(stem)
}

pub fn is_data_shard(path: &Path) -> bool {
    without_shard(&name_of(path)).is_some_and(|stem| stem.ends_with(".data"))
}

fn prefix_of_name(name: &str) -> &str {
    let unsharded = without_shard(name).map(|stem| stem.strip_suffix(".data").unwrap_or(stem));
    unsharded.or_else(|| name.strip_suffix(".index")).or_else(|| name.strip_suffix(".meta")).unwrap_or(name)
}

/// The prefix that a checkpoint's file belongs to. It ends in a separator if the files are named just `.index`.
pub fn prefix_of_file(path: &Path) -> PathBuf {
    match path.file_name().and_then(|name| name.to_str()) {
        Some(name) => folder_of(path).join(prefix_of_name(name)),
        None => path.to_owned(),
    }
}

/// The V2 index, the V1 file, or the first V1 shard.
pub fn table_of(prefix: &Path) -> Option<PathBuf> {
    let index = with_suffix(prefix, ".index");
    if index.is_file() {
        return Some(index);
    }
    let is_table = |path: &PathBuf| sniff(path) == Ok(Kind::Table);
    let is_shard = |path: &PathBuf| without_shard(&name_of(path)).is_some_and(|stem| stem == name_of(prefix));
    Some(prefix.to_owned())
        .filter(is_table)
        .or_else(|| entries(folder_of(prefix)).into_iter().filter(is_shard).find(is_table))
}

/// `model.ckpt-100` is step 100 of the series `model.ckpt`.
pub fn series_and_step(prefix: &Path) -> (String, Option<u64>) {
    let name = name_of(&with_suffix(prefix, ".")).into_owned();
    let name = name.strip_suffix('.').unwrap_or_default();
    let Some(end) = name.rfind(|letter: char| letter.is_ascii_digit()).map(|last| last + 1) else {
        return (name.to_owned(), None);
    };
    let stem = name[..end].trim_end_matches(|letter: char| letter.is_ascii_digit());
    (format!("{}{}", stem.trim_end_matches(['-', '_']), &name[end..]), name[stem.len()..end].parse().ok())
}

/// The prefixes in a folder that have a table or a meta graph, by series and then step.
pub fn prefixes_in(folder: &Path) -> Vec<PathBuf> {
    let belongs = |path: &PathBuf| match name_of(path) {
        name if name.ends_with(".index") => path.is_file(),
        name if name.ends_with(".meta") => {
            matches!(sniff(path), Ok(Kind::Binary(Container::MetaGraph) | Kind::Text(Container::MetaGraph)))
        }
        _ => !is_data_shard(path) && sniff(path) == Ok(Kind::Table),
    };
    let mut prefixes: Vec<_> =
        entries(folder).iter().filter(|path| belongs(path)).map(|path| prefix_of_file(path)).collect();
    prefixes.sort_by_cached_key(|prefix| series_and_step(prefix));
    prefixes.dedup();
    prefixes
}

/// The last component of each path in a state file, the newest first. The folders are often another machine's.
pub fn named_by_state(state: &Path) -> Result<Vec<String>> {
    let bytes = file::map_regular(state)?;
    let translation = text::translate(&text::encoding::decode(&bytes).0, &schema::CHECKPOINT_STATE)
        .map_err(|error| error.in_file(state))?;
    let decoded = CheckpointState::decode(&translation.encoded[..])
        .map_err(|_| Error::new("its paths are not UTF-8").in_file(state))?;
    let newest_first =
        std::iter::once(decoded.model_checkpoint_path).chain(decoded.all_model_checkpoint_paths.into_iter().rev());
    Ok(newest_first.filter(|path| !path.is_empty()).collect())
}

/// Where a path from a state file leads: to its last component in the state file's folder, or else where it says.
pub fn follow(folder: &Path, stated: &str) -> [PathBuf; 2] {
    let stated = without_shard(stated).unwrap_or(stated);
    [folder.join(stated.rsplit(['/', '\\']).next().unwrap_or_default()), folder.join(stated)]
}

/// What the state file calls newest or, failing that, the highest step of the series of `like` or of the only
/// series there is. One with values is preferred to a lone meta graph.
pub fn newest_in(folder: &Path, like: Option<&Path>, notes: &mut Vec<String>) -> Option<PathBuf> {
    let all = prefixes_in(folder);
    let with_values: Vec<_> =
        all.iter().filter(|prefix| with_suffix(prefix, ".index").is_file() || table_of(prefix).is_some()).collect();
    let mut candidates = if with_values.is_empty() { all.iter().collect() } else { with_values };
    let in_series = |prefix: &Path, of: &Path| series_and_step(prefix).0 == series_and_step(of).0;
    let own_series = like.filter(|like| candidates.iter().any(|prefix| in_series(prefix, like)));
    candidates.retain(|prefix| own_series.is_none_or(|like| in_series(prefix, like)));

    let stated = named_by_state(&folder.join("checkpoint")).unwrap_or_default();
    let [here, there] =
        stated.first().map(|newest| follow(folder, newest)).map_or([None, None], |paths| paths.map(Some));
    if let Some(like) = here.as_ref().filter(|here| candidates.iter().any(|prefix| in_series(prefix, here))) {
        candidates.retain(|prefix| in_series(prefix, like));
    }
    let highest = || {
        candidates
            .last()
            .filter(|last| candidates.iter().all(|prefix| in_series(prefix, last)))
            .map(|last| last.to_path_buf())
    };
    let elsewhere = || there.filter(|there| candidates.is_empty() && table_of(there).is_some());
    let newest = here.filter(|here| candidates.contains(&here)).or_else(highest).or_else(elsewhere)?;
    if all.len() > 1 {
        notes.push(format!("opened {}, the newest of {} checkpoints", newest.display(), all.len()));
    }
    Some(newest)
}

/// For a checkpoint saved without a meta graph: that of the latest step that has one, or the folder's `graph.pbtxt`.
pub fn graph_of_series(prefix: &Path) -> Option<PathBuf> {
    let folder = folder_of(&with_suffix(prefix, ".meta")).to_owned();
    let steps = entries(&folder).into_iter().filter(|path| name_of(path).ends_with(".meta"));
    let steps = steps.map(|meta| (series_and_step(&prefix_of_file(&meta)), meta));
    let latest = steps.filter(|((series, _), _)| *series == series_and_step(prefix).0).max().map(|(_, meta)| meta);
    latest
        .or_else(|| Some(folder.join("graph.pbtxt")))
        .filter(|graph| matches!(sniff(graph), Ok(Kind::Binary(_) | Kind::Text(_))))
}
