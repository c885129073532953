//! What `--diff` found, placed in the tree of the model that is open.

use std::ops::Range;
use std::sync::Arc;

use hashbrown::HashMap;

use super::row_marks::{RowMarks, Sign};
use super::theme;
use crate::analysis::Analysis;
use crate::analysis::diff::{Comparison, Diff, Outcome, WeightChange};
use crate::error::Result;
use crate::model::{GraphId, MAIN, Model, NodeRef, ScopeId, ScopeKind, ScopeTree};
use crate::progress::Progress;

/// By their order, the first of a row's differences gives it its sign.
const SIGNS: &[Sign] = &[
    Sign { glyph: "-", style: theme::ERROR },
    Sign { glyph: "~", style: theme::WARNING },
    Sign { glyph: "+", style: theme::GOOD },
    Sign { glyph: "?", style: theme::WARNING },
];
/// An added node is placed by at most this many of the scopes in its name.
const MAX_SCOPES: usize = 64;

/// An index into one of the lists of a [`Diff`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Difference {
    Removed(usize),
    Changed(usize),
    Weight(usize),
    Added(usize),
    NotCompared(usize),
}

pub struct Differences {
    pub other: Analysis,
    pub diff: Diff,
    /// Sorted. What only the other model has is placed at the nearest scope that this one has too.
    pub placed: Vec<(ScopeId, Difference)>,
    pub marks: Arc<RowMarks>,
}

impl Differences {
    /// Reads the weights of both models in full.
    pub fn new(ours: &Analysis, tree: &ScopeTree, other: Analysis) -> Result<Self> {
        let diff = Comparison::new(ours, &other).run(&Progress::default())?;
        let placed = place(&diff, ours.model(), other.model(), tree);
        let signed = placed.chunk_by(|one, next| one.0 == next.0).map(|row| (row[0].0, sign_index(row[0].1, &diff)));
        let marks = Arc::new(RowMarks::new(tree, "- gone  + gains  ~ changed", SIGNS, signed));
        Ok(Self { other, diff, placed, marks })
    }

    /// The part of `placed` that lies at these entries of the tree.
    pub fn among(&self, ids: Range<ScopeId>) -> Range<usize> {
        let before = |id| self.placed.partition_point(|placed| placed.0 < id);
        before(ids.start)..before(ids.end)
    }

    pub fn sign(&self, difference: Difference) -> Sign {
        SIGNS[sign_index(difference, &self.diff)]
    }

    pub fn weight(&self, difference: Difference) -> Option<&WeightChange> {
        match difference {
            Difference::Weight(index) => Some(&self.diff.weights[index]),
            Difference::NotCompared(index) => Some(&self.diff.not_compared[index]),
            Difference::Removed(_) | Difference::Changed(_) | Difference::Added(_) => None,
        }
    }
}

fn sign_index(difference: Difference, diff: &Diff) -> usize {
    match difference {
        Difference::Removed(_) => 0,
        Difference::Changed(_) => 1,
        Difference::Added(_) => 2,
        Difference::NotCompared(_) => 3,
        Difference::Weight(index) => match diff.weights[index].outcome {
            Outcome::Removed => 0,
            Outcome::Added => 2,
            _ => 1,
        },
    }
}

fn place(diff: &Diff, ours: &Model, other: &Model, tree: &ScopeTree) -> Vec<(ScopeId, Difference)> {
    let named = (0..tree.count()).map(|id| (id, tree.scope(id))).filter(|(_, scope)| scope.kind == ScopeKind::Name);
    let scopes: HashMap<_, _> =
        named.filter(|(_, scope)| scope.has_children()).map(|(id, at)| ((at.graph(), at.path(ours)), id)).collect();
    let nearest = |graph: GraphId, name: &str| {
        let mut paths = name.rmatch_indices('/').take(MAX_SCOPES).map(|(end, _)| &name[..end]);
        paths.find_map(|path| scopes.get(&(graph, path)).copied()).unwrap_or(tree.root(graph))
    };
    let nearest_to = |theirs: NodeRef| match diff.old_graphs[theirs.graph] {
        Some(graph) => nearest(graph, other.node(theirs).name()),
        None => tree.root(MAIN),
    };
    let of_weight = |change: &WeightChange| match (&change.old, change.first().and_then(|side| side.node)) {
        (Some(_), Some(node)) => tree.home(node),
        (None, Some(theirs)) => nearest_to(theirs),
        (_, None) => nearest(MAIN, change.name()),
    };

    // A node that is only a weight is left to the list of weights.
    let nodes = |model: &Model, nodes: &[NodeRef]| -> Vec<_> {
        nodes.iter().copied().enumerate().filter(|(_, node)| !Diff::is_listed_as_weight(model, *node)).collect()
    };
    let mut placed = Vec::new();
    placed.extend(nodes(ours, &diff.removed).into_iter().map(|(at, node)| (tree.home(node), Difference::Removed(at))));
    placed.extend(nodes(other, &diff.added).into_iter().map(|(at, node)| (nearest_to(node), Difference::Added(at))));
    placed.extend(diff.changed.iter().enumerate().map(|(at, change)| {
        let graph = change.function.as_ref().and_then(|name| ours.function(name)).map_or(MAIN, |graph| graph.id());
        (change.node.map_or(tree.root(graph), |node| tree.home(node)), Difference::Changed(at))
    }));
    placed.extend(diff.weights.iter().enumerate().map(|(at, change)| (of_weight(change), Difference::Weight(at))));
    let unknown = diff.not_compared.iter().enumerate();
    placed.extend(unknown.map(|(at, change)| (of_weight(change), Difference::NotCompared(at))));
    placed.sort_unstable();
    placed
}
