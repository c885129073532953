//! Matching every node of a model.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use rayon::prelude::*;

use super::filter::Filter;
use super::matching::{Matcher, OpMatch};
use super::rank::{Rank, Standing};
use super::slip::Sieve;
use crate::analysis::Analysis;
use crate::analysis::roles::Role;
use crate::model::{Graph, MAIN, Model, Node, NodeId, NodeRef};

/// Nodes are matched in batches of this many.
const BATCH: usize = 8192;
/// Up to this many nodes, threads cost more than they save.
const PARALLEL_NODES: usize = 2 * BATCH;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Match {
    pub rank: Rank,
    pub node: NodeRef,
}

/// In the batches that found them, since joining a million would take as long as finding them.
#[derive(Default)]
pub struct Matches(Vec<Vec<Match>>);

/// The nodes to look at.
#[derive(Clone, Copy)]
pub struct Among<'a> {
    /// All nodes, unless this is given.
    pub earlier: Option<&'a Matches>,
    /// Only about this many of them, from the start.
    pub most: usize,
}

impl Among<'_> {
    pub const ALL: Self = Self { earlier: None, most: usize::MAX };
}

enum Batch<'a> {
    Nodes(&'a Graph, Range<usize>),
    Earlier(&'a [Match]),
}

/// `None` if `cancel` was set meanwhile.
pub fn matches(
    model: &Model,
    matcher: Matcher<'_>,
    filter: &Filter,
    among: Among<'_>,
    cancel: &AtomicBool,
) -> Option<Matches> {
    let graphs = model.graphs().iter();
    let ops: Vec<Vec<OpMatch>> =
        graphs.map(|graph| graph.op_names().map(|op| matcher.match_op(op)).collect()).collect();
    let test = |node: Node<'_>, sieve: Option<&mut Sieve<'_>>| {
        let op = ops[node.graph().id()][node.op_index()];
        if !op.has_any_word() && sieve.is_some_and(|sieve| !sieve.passes(node.name())) {
            return None;
        }
        let rank = matcher.rank(node.name(), op)?;
        filter.admits(node).then(|| Match { rank, node: node.key() })
    };
    let run = |batch: &Batch<'_>| {
        if cancel.load(Ordering::Relaxed) {
            return None;
        }
        let mut sieve = matcher.sieve();
        Some((0..batch.len()).filter_map(|index| test(batch.node(index, model), sieve.as_mut())).collect())
    };
    let batches = among.batches(model);
    match batches.iter().map(Batch::len).sum::<usize>() > PARALLEL_NODES {
        true => batches.par_iter().map(run).collect::<Option<_>>().map(Matches),
        false => batches.iter().map(run).collect::<Option<_>>().map(Matches),
    }
}

impl<'a> Among<'a> {
    fn batches(self, model: &'a Model) -> Vec<Batch<'a>> {
        let of_graph = |graph: &'a Graph| {
            let starts = (0..graph.node_count()).step_by(BATCH);
            starts.map(move |start| Batch::Nodes(graph, start..graph.node_count().min(start + BATCH)))
        };
        let mut batches: Vec<_> = match self.earlier {
            Some(earlier) => earlier.0.iter().map(|batch| Batch::Earlier(batch)).collect(),
            None => model.graphs().iter().flat_map(of_graph).collect(),
        };
        let mut count = 0;
        batches.retain(|batch| {
            let is_wanted = count < self.most;
            count += batch.len();
            is_wanted
        });
        batches
    }
}

impl<'a> Batch<'a> {
    fn len(&self) -> usize {
        match self {
            Self::Nodes(_, span) => span.len(),
            Self::Earlier(earlier) => earlier.len(),
        }
    }

    fn node(&self, index: usize, model: &'a Model) -> Node<'a> {
        match self {
            Self::Nodes(graph, span) => graph.node(NodeId::new(span.start + index)),
            Self::Earlier(earlier) => model.node(earlier[index].node),
        }
    }
}

impl Matches {
    pub fn count(&self) -> usize {
        self.0.iter().map(Vec::len).sum()
    }

    pub fn nodes(&self) -> impl Iterator<Item = NodeRef> {
        self.0.iter().flatten().map(|found| found.node)
    }

    pub fn retain(&mut self, keeps: impl Fn(NodeRef) -> bool) {
        self.0.iter_mut().for_each(|batch| batch.retain(|found| keeps(found.node)));
    }

    /// The best `count`, in order.
    pub fn best(&self, count: usize) -> Vec<Match> {
        let (mut best, mut cutoff) = (Vec::new(), None);
        // Once enough are known, nearly every other match is ruled out by one comparison.
        for batch in &self.0 {
            best.extend(batch.iter().filter(|&&found| cutoff.is_none_or(|cutoff| found < cutoff)));
            if best.len() > count.saturating_mul(2) {
                cutoff = Some(*best.select_nth_unstable(count).1);
                best.truncate(count);
            }
        }
        best.sort_unstable();
        best.truncate(count);
        best
    }

    /// Puts gradients, savers and the like behind the model's own nodes.
    pub fn add_standings(&mut self, analysis: &Analysis) {
        let (model, roles, serving) = (analysis.model(), analysis.roles(), analysis.serving());
        let add = |batch: &mut Vec<Match>| {
            for Match { rank, node } in batch {
                rank.is_in_other_trace = serving.is_some_and(|serving| node.graph != MAIN && !serving.runs(node.graph));
                if roles.of(*node) != Role::Model {
                    rank.standing = Standing::Machinery;
                } else if serving.is_some_and(|serving| !serving.is_model(model, model.node(*node))) {
                    rank.standing = Standing::Plumbing;
                }
            }
        };
        if self.count() > PARALLEL_NODES {
            self.0.par_iter_mut().for_each(add)
        } else {
            self.0.iter_mut().for_each(add)
        }
    }
}
