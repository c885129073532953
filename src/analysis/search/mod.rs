//! Finding nodes by name. The explorer and `find` share this ranking.

mod matching;
mod query;

use std::sync::atomic::{AtomicBool, Ordering};

use rayon::prelude::*;

use super::Analysis;
use super::roles::Role;
use crate::error::Result;
use crate::model::{GraphId, MAIN, Model, Node, NodeId, NodeRef, OutputRef, Signature, SignatureTensor};
use matching::Rank;
use query::Filter;
pub use query::{Direction, Query};

/// Nodes are matched in batches of this many, in parallel when there are several.
const BATCH: usize = 8192;
/// The fuzzy scorer is slow, so it only reorders this many of the best.
const RESCORED: usize = 300;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hit {
    pub node: NodeRef,
    /// The output that was typed, or that the signature or the detection names.
    pub port: Option<usize>,
    /// Why it is here, when its name is not the reason: `likely output`, `serving_default output scores`.
    pub reason: Option<String>,
}

#[derive(Debug, Default)]
pub struct Results {
    /// The best first.
    pub hits: Vec<Hit>,
    /// How many nodes match, those past the limit included.
    pub total: usize,
}

/// Remembers the last matches, so that typing one more letter searches only those. Use one per model.
#[derive(Default)]
pub struct Searcher {
    last: Option<(Query, Vec<Match>)>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Match {
    rank: Rank,
    graph: GraphId,
    node: NodeId,
}

impl Match {
    fn key(self) -> NodeRef {
        NodeRef { graph: self.graph, node: self.node }
    }
}

impl Searcher {
    /// `None` if `cancel` was set meanwhile. It may have to wait for other analyses, so keep it off the UI thread.
    pub fn search(
        &mut self,
        analysis: &Analysis,
        query: &Query,
        limit: usize,
        cancel: &AtomicBool,
    ) -> Option<Result<Results>> {
        let model = analysis.model();
        let filter = match query.filter(model) {
            Ok(filter) => filter,
            Err(error) => return Some(Err(error)),
        };
        let matches = self.matches(analysis, query, &filter, cancel)?;
        let mut hits = named_hits(analysis, query, &filter);
        let by_name = |hit: &&Hit| {
            filter.admits(model.node(hit.node))
                && matching::rank(model.node(hit.node).name(), &query.words, true).is_some()
        };
        let total = matches.len() + hits.len() - hits.iter().filter(by_name).count();

        let named: hashbrown::HashSet<_> = hits.iter().map(|hit| hit.node).collect();
        let best = best_first(&matches, limit.saturating_add(hits.len()), query, model);
        hits.extend(
            best.iter()
                .map(|found| Hit { node: found.key(), port: None, reason: None })
                .filter(|hit| !named.contains(&hit.node)),
        );
        hits.truncate(limit);
        self.last = Some((query.clone(), matches));
        Some(Ok(Results { hits, total }))
    }

    fn matches(&self, analysis: &Analysis, query: &Query, filter: &Filter, cancel: &AtomicBool) -> Option<Vec<Match>> {
        let (model, roles) = (analysis.model(), analysis.roles());
        let test = |node: Node<'_>| {
            let rank = matching::rank(node.name(), &query.words, roles.of(node.key()) == Role::Model)?;
            filter.admits(node).then(|| Match { rank, graph: node.graph().id(), node: node.id() })
        };
        let narrowed = self.last.as_ref().filter(|(last, _)| query.narrows(last)).map(|(_, matches)| matches);
        let spans = |graph: GraphId, count: usize| {
            (0..count).step_by(BATCH).map(move |start| (graph, start..count.min(start + BATCH)))
        };
        let batches: Vec<_> = match narrowed {
            Some(matches) => spans(MAIN, matches.len()).collect(),
            None => model.graphs().iter().flat_map(|graph| spans(graph.id(), graph.node_count())).collect(),
        };
        let run = |(graph, span): &(GraphId, std::ops::Range<usize>)| {
            let node = |index: usize| {
                narrowed.map_or_else(
                    || model.graph(*graph).node(NodeId::new(index)),
                    |matches| model.node(matches[index].key()),
                )
            };
            (!cancel.load(Ordering::Relaxed)).then(|| span.clone().map(node).filter_map(test).collect::<Vec<_>>())
        };
        let found: Option<Vec<_>> = match batches.iter().map(|batch| batch.1.len()).sum::<usize>() > 2 * BATCH {
            true => batches.par_iter().map(run).collect(),
            false => batches.iter().map(run).collect(),
        };
        Some(found?.concat())
    }
}

/// The best `count` matches, in order.
fn best_first(matches: &[Match], count: usize, query: &Query, model: &Model) -> Vec<Match> {
    let mut best = matches.to_vec();
    let count = count.max(RESCORED);
    if count < best.len() {
        best.select_nth_unstable(count);
        best.truncate(count);
    }
    best.sort_unstable();
    let rescored = best.len().min(RESCORED);
    best[..rescored].sort_by_cached_key(|found| found.rank.refined(model.node(found.key()).name(), &query.words));
    best
}

/// What the query names outright: exact names, then detected inputs or outputs, then signature keys.
fn named_hits(analysis: &Analysis, query: &Query, filter: &Filter) -> Vec<Hit> {
    let model = analysis.model();
    let exact = |text: &str| {
        let found = model
            .graphs()
            .iter()
            .filter_map(|graph| graph.lookup(text).or_else(|| graph.lookup(query::without_output(text)?)));
        let mut hits: Vec<_> =
            found.map(|found| Hit { node: found.node.key(), port: found.port, reason: None }).collect();
        hits.sort_by_key(|hit| (hit.node.graph != MAIN, analysis.roles().of(hit.node) != Role::Model));
        hits
    };
    // The whole text comes first and unfiltered: a name may hold a space, and `op:0` is the output of a node `op`.
    let mut hits = if query.text.is_empty() { Vec::new() } else { exact(&query.text) };
    hits.retain(|hit| filter.is_within_reach(hit.node));
    let mut others = match &query.typed_words[..] {
        [word] if *word != query.text => exact(word),
        _ => Vec::new(),
    };
    others.extend(detected(analysis, query));
    others.extend(model.signatures.iter().flat_map(|signature| signature_hits(signature, query)));
    hits.extend(others.into_iter().filter(|hit| filter.admits(model.node(hit.node))));
    let mut seen = hashbrown::HashSet::new();
    hits.retain(|hit| seen.insert((hit.node, hit.port.unwrap_or(0))));
    hits
}

fn hit_for(output: OutputRef, reason: String) -> Hit {
    Hit { node: output.node, port: Some(output.port), reason: Some(reason) }
}

fn detected(analysis: &Analysis, query: &Query) -> Vec<Hit> {
    let (ends, reason) = match query.words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["input" | "inputs"] => (&analysis.interface().inputs, "input"),
        ["output" | "outputs"] => (&analysis.interface().outputs, "likely output"),
        _ => return Vec::new(),
    };
    ends.iter().map(|end| hit_for(end.tensor, reason.to_owned())).collect()
}

/// The tensors whose key, or whose signature's key, holds every word.
fn signature_hits(signature: &Signature, query: &Query) -> Vec<Hit> {
    let side = |tensors: &[SignatureTensor], side: &str| -> Vec<Hit> {
        let holds = |key: &str, word: &String| {
            key.to_ascii_lowercase() == *word || word.len() > 2 && key.to_ascii_lowercase().contains(word)
        };
        let wanted = tensors
            .iter()
            .filter(|tensor| query.words.iter().all(|word| holds(&tensor.key, word) || holds(&signature.key, word)));
        let hits = wanted.flat_map(|tensor| {
            let outputs = tensor.output.into_iter().chain(tensor.components.iter().filter_map(|part| part.output));
            outputs.map(move |output| hit_for(output, format!("{} {side} {}", signature.key, tensor.key)))
        });
        hits.collect()
    };
    if query.words.is_empty() {
        Vec::new()
    } else {
        [side(&signature.inputs, "input"), side(&signature.outputs, "output")].concat()
    }
}

#[cfg(test)]
mod tests;
