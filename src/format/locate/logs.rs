//! Choosing the event file in a log folder. Most of them hold only metrics.

use super::located::Located;
use crate::format::detect::{Kind, sniff};
use crate::format::events;
use crate::sorting::Arrange;
use crate::source::Member;
use crate::source::gzip::Content;

pub fn with_graph_in(folder: &Member) -> Option<Located> {
    let logs = folder.list().ok()?.into_iter().filter(is_log);
    newest_with_graph(&mut logs.collect::<Vec<_>>())
}

/// If no log has a graph, the newest of them, which says so when it is read.
pub fn among(folders: &[Member]) -> Option<Located> {
    let files = folders.iter().flat_map(|folder| folder.list().unwrap_or_default());
    let mut logs: Vec<_> = files.filter(|file| file.name().contains("tfevents") && is_log(file)).collect();
    newest_with_graph(&mut logs).or_else(|| logs.pop().map(Located::from))
}

fn is_log(file: &Member) -> bool {
    sniff(file) == Ok(Kind::Events)
}

/// Leaves `logs` sorted. A run named `train` counts as newer than its evaluations.
fn newest_with_graph(logs: &mut [Member]) -> Option<Located> {
    logs.arrange_by_key(|log| (log.folder().name() == "train", started_at(log), log.path().to_owned()));
    let (newest, content) = logs.iter().rev().find_map(|log| Some((log, content_with_graph(log)?)))?;
    let choice = format!("opened {newest}, the newest with a graph of {} event files", logs.len());
    let notes = Vec::from_iter((logs.len() > 1).then_some(choice));
    Some(Located { notes, content: Some(content), ..newest.clone().into() })
}

/// The seconds in `events.out.tfevents.1700000000.host`. Copying a folder changes the files' own times.
fn started_at(log: &Member) -> Option<u64> {
    log.name().split_once("tfevents.")?.1.split('.').next()?.parse().ok()
}

fn content_with_graph(log: &Member) -> Option<Content> {
    Content::of(log).ok().filter(|content| events::holds_graph(&content.bytes))
}
