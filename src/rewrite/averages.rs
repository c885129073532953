//! Taking moving averages if they are asked for, and telling the user about them either way.

use hashbrown::HashSet;

use super::report::Report;
use super::request::{Operation, Request};
use crate::analysis::Analysis;
use crate::error::{Error, Result};
use crate::model::{MAIN, NodeId};
use crate::text::counted;

pub fn if_asked_for<'a>(analysis: &'a Analysis, request: &Request) -> Result<&'a Analysis> {
    match (request.ema, request.operation) {
        (false, _) => Ok(analysis),
        (true, Operation::Freeze) => analysis.with_averages(),
        (true, _) => Err(Error::new("the result keeps its variables and has no values, so it cannot take averages")
            .advise("`tftui freeze --ema` puts them in the graph, and `tftui resave --ema` in a checkpoint for it.")),
    }
}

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
