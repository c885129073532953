//! Choosing a checkpoint, and the graph that goes with it.

use super::located::Located;
use super::{saved_model, state};
use crate::error::{Error, Result};
use crate::format::checkpoint::prefix::{Prefix, has_suffix, is_data_shard, is_table};
use crate::format::detect::{Container, Kind, sniff};
use crate::sorting::Arrange;
use crate::source::Member;

/// The graph and checkpoint that go by a prefix, if either is there.
pub fn of_prefix(prefix: &Prefix) -> Option<Located> {
    let meta = Some(prefix.file(".meta")).filter(Member::is_file);
    let Some(table) = prefix.table() else { return meta.map(Located::from) };
    let own_graph = meta.or_else(|| saved_model::around(&table));
    let borrowed = own_graph.is_none().then(|| graph_of_series(prefix)).flatten();
    let notes = borrowed.iter().map(|graph| format!("the graph comes from {graph}")).collect();
    Some(Located { checkpoint: Some(prefix.clone()), notes, ..own_graph.or(borrowed).unwrap_or(table).into() })
}

/// For a checkpoint saved without a meta graph: that of the latest step that has one, or the folder's `graph.pbtxt`.
fn graph_of_series(prefix: &Prefix) -> Option<Member> {
    let metas = prefix.folder.list().unwrap_or_default().into_iter().filter(|file| has_suffix(file, ".meta"));
    let of_series = metas.filter(|meta| Prefix::of_file(meta).is_in_series_of(prefix));
    let latest = of_series.max_by_key(|meta| Prefix::of_file(meta).series_and_step());
    let graph = latest.unwrap_or_else(|| prefix.folder.join("graph.pbtxt"));
    matches!(sniff(&graph), Ok(Kind::Binary(_) | Kind::Text(_))).then_some(graph)
}

/// The checkpoint that a state file calls the newest or, if that is gone, the newest beside it.
pub fn named_by(state_file: &Member) -> Result<Located> {
    let (folder, path) = (state_file.folder(), state::newest_path(state_file)?);
    let named = path.iter().flat_map(|path| state::places(&folder, path)).find_map(|prefix| of_prefix(&prefix));
    named.or_else(|| newest_model_in(&folder)).ok_or_else(|| {
        let newest = path.as_deref().map_or("no checkpoint".into(), String::from_utf8_lossy);
        Error::missing(format!("this state file names {newest}, and no checkpoint lies beside it"))
            .advise("Copy the checkpoint's .index, .data and .meta files as well.")
            .in_file(state_file.path())
    })
}

pub fn newest_model_in(folder: &Member) -> Option<Located> {
    let mut notes = Vec::new();
    let mut located = of_prefix(&newest_in(folder, None, &mut notes)?)?;
    located.notes.splice(..0, notes);
    Some(located)
}

/// The prefixes in a folder that have a table or a meta graph, by series and then step.
pub fn prefixes_in(folder: &Member) -> Vec<Prefix> {
    let files = folder.list().unwrap_or_default().into_iter().filter(is_table_or_meta_graph);
    let mut prefixes: Vec<_> = files.map(|file| Prefix::of_file(&file)).collect();
    prefixes.arrange_by_key(|prefix| (prefix.series_and_step(), prefix.path()));
    prefixes.dedup();
    prefixes
}

fn is_table_or_meta_graph(file: &Member) -> bool {
    // macOS leaves such a file beside each of its own, on other systems' disks.
    if file.name().starts_with("._") {
        false
    } else if has_suffix(file, ".index") {
        file.is_file()
    } else if has_suffix(file, ".meta") {
        matches!(sniff(file), Ok(Kind::Binary(Container::MetaGraph) | Kind::Text(Container::MetaGraph)))
    } else {
        !is_data_shard(file) && is_table(file)
    }
}

/// The newest checkpoint of a folder. The candidates are those with values, if any have them, and then those in the
/// series of `like`, if any are. The state file chooses among them, or else the highest step of their one series does.
///
/// With `m-5`, `m-9` and `best-2`, a state file that names `m-5` gives `m-5`, one that names the deleted `m-12` gives
/// `m-9`, and with no state file there is no choice.
pub fn newest_in(folder: &Member, like: Option<&Prefix>, notes: &mut Vec<String>) -> Option<Prefix> {
    let mut candidates = prefixes_in(folder);
    let count = candidates.len();
    prefer(&mut candidates, |prefix| prefix.table().is_some());
    let own_series = like.filter(|like| prefer(&mut candidates, |prefix| prefix.is_in_series_of(like)));

    let path = state::newest_path(&state::file_in(folder)).ok().flatten();
    let places = path.map(|path| state::places(folder, &path));
    if let Some([likeliest, _]) = &places {
        let suits = own_series.is_none_or(|like| likeliest.is_in_series_of(like));
        if likeliest.folder != *folder && suits && likeliest.table().is_some() {
            notes.push(format!("opened {likeliest}, which the state file names"));
            return Some(likeliest.clone());
        }
        prefer(&mut candidates, |prefix| prefix.is_in_series_of(likeliest));
    }
    let is_usable = |place: &Prefix| candidates.contains(place) || candidates.is_empty() && place.table().is_some();
    let highest = candidates.last().filter(|last| candidates.iter().all(|prefix| prefix.is_in_series_of(last)));
    let newest = places.into_iter().flatten().find(is_usable).or(highest.cloned())?;
    notes.extend((count > 1).then(|| format!("opened {newest}, the newest of {count} checkpoints")));
    Some(newest)
}

/// Keeps the candidates that are `wanted`, if there are any, and says whether there were.
fn prefer(candidates: &mut Vec<Prefix>, wanted: impl Fn(&Prefix) -> bool) -> bool {
    let is_any_wanted = candidates.iter().any(&wanted);
    if is_any_wanted {
        candidates.retain(wanted);
    }
    is_any_wanted
}
