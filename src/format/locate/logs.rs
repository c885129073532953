//! Choosing the event file in a log folder. Most of them hold only metrics.

use std::path::{Path, PathBuf};

use super::{Located, entries, folder_of, name_of, sniff, subfolders};
use crate::format::detect::Kind;
use crate::format::{events, file, gzip};

/// Keras's usual layout is `logs/fit/20240131-120000/train`.
const MAX_DEPTH: usize = 3;
/// Enough for a large sweep, and quick to give up on a folder that is something else.
const MAX_FOLDERS: usize = 2000;

pub fn with_graph_in(folder: &Path) -> Option<Located> {
    let logs = entries(folder).into_iter().filter(|path| sniff(path) == Ok(Kind::Events));
    newest_with_graph(&mut logs.collect::<Vec<_>>())
}

/// If no log has a graph, the newest of them, which says so when it is read.
pub fn anywhere_under(folder: &Path) -> Option<Located> {
    let (mut level, mut logs) = (vec![folder.to_owned()], Vec::new());
    for _ in 0..=MAX_DEPTH {
        let named = level.iter().flat_map(|folder| entries(folder)).filter(|path| name_of(path).contains("tfevents"));
        logs.extend(named.filter(|path| sniff(path) == Ok(Kind::Events)));
        level = level.iter().flat_map(|folder| subfolders(folder)).take(MAX_FOLDERS).collect();
    }
    newest_with_graph(&mut logs).or_else(|| logs.pop().map(Located::from))
}

/// Leaves `logs` sorted. A run named `train` counts as newer than its evaluations.
fn newest_with_graph(logs: &mut [PathBuf]) -> Option<Located> {
    logs.sort_by_cached_key(|log| (folder_of(log).ends_with("train"), started_at(log), log.clone()));
    let newest = logs.iter().rfind(|log| holds_graph(log))?;
    let choice = format!("opened {}, the newest with a graph of {} event files", newest.display(), logs.len());
    Some(Located { notes: Vec::from_iter((logs.len() > 1).then_some(choice)), ..newest.clone().into() })
}

/// The seconds in `events.out.tfevents.1700000000.host`. Copying a folder changes the files' own times.
fn started_at(log: &Path) -> Option<u64> {
    name_of(log).split_once("tfevents.")?.1.split('.').next()?.parse().ok()
}

fn holds_graph(log: &Path) -> bool {
    let content = file::map_regular(log).and_then(|bytes| Ok(gzip::inflate_all(&bytes)?.unwrap_or(bytes)));
    content.is_ok_and(|bytes| events::holds_graph(&bytes))
}
