//! Telling the user about moving averages, whether or not they were asked for.

use hashbrown::HashSet;

use super::report::Report;
use crate::analysis::Analysis;
use crate::model::{MAIN, NodeId};
use crate::text::counted;

pub fn note(weights: usize) -> Option<String> {
    let count = counted(weights, "weight");
    (weights > 0).then(|| format!("the checkpoint has moving averages of {count}; --ema takes them in their place"))
}

/// For the variables that a freeze of `outputs` takes.
pub fn report(analysis: &Analysis, outputs: impl Iterator<Item = NodeId>, are_taken: bool, report: &mut Report) {
    let averages = analysis.averages();
    if averages.pairs().len() == 0 {
        return;
    }
    let is_needed = analysis.model().main().upstream(outputs);
    let needed = analysis.variables().all().iter().filter(|it| it.node.graph == MAIN && is_needed[it.node.node]);
    let averaged: HashSet<_> = needed.filter_map(|it| averages.of(it.binding.as_ref()?.weight?)).collect();
    report.notes.extend(match (are_taken, averaged.len()) {
        (false, count) => note(count),
        (true, 0) => Some("--ema changes nothing: the outputs need no weight that has a moving average".to_owned()),
        (true, count) => Some(format!("using the moving averages of {}", counted(count, "weight"))),
    });
}
