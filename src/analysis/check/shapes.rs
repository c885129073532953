//! Shapes that contradict each other.

use hashbrown::HashSet;

use super::finding::Finding;
use crate::analysis::Analysis;
use crate::analysis::shapes::{Conflict, import_conflicts};

/// Later conflicts often just follow from the first.
const MOST_SHOWN: usize = 10;

/// A conflict is an error if TensorFlow's import sees it. Any other can fail only a run that needs its node.
pub(super) fn check(analysis: &Analysis) -> Vec<Finding> {
    let (model, mut findings) = (analysis.model(), Vec::new());
    // Conflicts with the sizes that the user gave are reported as such.
    let inferred = analysis.shapes_if_quick().filter(|_| !analysis.has_input_shapes());
    let refused = import_conflicts(model.main());
    for Conflict { node, reason } in refused.iter().take(MOST_SHOWN) {
        let message = format!("{reason}, so import_graph_def refuses it");
        findings.push(Finding::error("shape", message).at(model.node(*node)));
    }
    let refused: HashSet<_> = refused.iter().map(|conflict| conflict.node).collect();
    let others = inferred.into_iter().flat_map(|shapes| shapes.conflicts());
    for Conflict { node, reason } in others.filter(|conflict| !refused.contains(&conflict.node)).take(MOST_SHOWN) {
        findings.push(Finding::warning("shape", reason).at(model.node(*node)));
    }
    findings
}
