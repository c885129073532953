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
use crate::model::{GraphId, MAIN, Model, Node, NodeId, NodeRef};

/// Nodes are matched in batches of this many, in parallel when there are several.
const BATCH: usize = 8192;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Match {
    pub rank: Rank,
    pub node: NodeRef,
}

/// Looks only at the nodes of `earlier` if it is given. `None` if `cancel` was set meanwhile.
pub fn matches(
    model: &Model,
    matcher: Matcher<'_>,
    filter: &Filter,
    earlier: Option<&[Match]>,
    cancel: &AtomicBool,
) -> Option<Vec<Match>> {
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
    let batches: Vec<_> = match earlier {
        Some(earlier) => batches(MAIN, earlier.len()).collect(),
        None => model.graphs().iter().flat_map(|graph| batches(graph.id(), graph.node_count())).collect(),
    };
    let run = |(graph, span): &(GraphId, Range<usize>)| {
        let node = |index: usize| match earlier {
            Some(earlier) => model.node(earlier[index].node),
            None => model.graph(*graph).node(NodeId::new(index)),
        };
        let mut sieve = matcher.sieve();
        let found = span.clone().filter_map(|index| test(node(index), sieve.as_mut()));
        (!cancel.load(Ordering::Relaxed)).then(|| found.collect::<Vec<_>>())
    };
    let found: Option<Vec<_>> = match batches.iter().map(|batch| batch.1.len()).sum::<usize>() > 2 * BATCH {
        true => batches.par_iter().map(run).collect(),
        false => batches.iter().map(run).collect(),
    };
    Some(found?.concat())
}

fn batches(graph: GraphId, count: usize) -> impl Iterator<Item = (GraphId, Range<usize>)> {
    (0..count).step_by(BATCH).map(move |start| (graph, start..count.min(start + BATCH)))
}

/// The best `count` matches, in order.
pub fn best(matches: &[Match], count: usize) -> Vec<Match> {
    let (mut best, mut cutoff) = (Vec::new(), None);
    // Once enough are known, nearly every other match is ruled out by one comparison.
    for &found in matches {
        if cutoff.is_none_or(|cutoff| found < cutoff) {
            best.push(found);
        }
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
pub fn add_standings(matches: &mut [Match], analysis: &Analysis) {
    let (model, roles, serving) = (analysis.model(), analysis.roles(), analysis.serving());
    for Match { rank, node } in matches {
        rank.is_in_other_trace = serving.is_some_and(|serving| node.graph != MAIN && !serving.runs(node.graph));
        if roles.of(*node) != Role::Model {
            rank.standing = Standing::Machinery;
        } else if serving.is_some_and(|serving| !serving.is_model(model, model.node(*node))) {
            rank.standing = Standing::Plumbing;
        }
    }
}
