//! Variables that the checkpoint does not have, or has in another shape or dtype.

use super::finding::Finding;
use crate::analysis::Analysis;
use crate::analysis::parameters::Entry;
use crate::text::counted;

pub(super) fn check(analysis: &Analysis, untrained: &[Entry], findings: &mut Vec<Finding>) {
    let (model, variables) = (analysis.model(), analysis.variables());
    let mut untrained = untrained.iter().filter_map(|entry| variables.get(entry.node?));
    // What a file that could not be read would have held is not known, and that file has its own finding.
    let is_whole = model.origin.unreadable.is_empty();
    if model.origin.checkpoint.is_none() {
        if let Some(first) = untrained.next().filter(|_| is_whole) {
            let message = format!(
                "no trained value for {}, since no checkpoint was found. Name one with --checkpoint.",
                counted(1 + untrained.count(), "variable")
            );
            findings.push(Finding::warning("no_checkpoint", message).at(model.node(first.node)));
        }
        return;
    }
    for variable in variables.all() {
        let Some(binding) = variable.binding.as_ref().filter(|bound| is_whole || bound.weight.is_some()) else {
            continue;
        };
        if let Err(error) = variable.restored(model, binding) {
            let kind = if binding.weight.is_some() { "mismatch" } else { "missing_value" };
            findings.push(Finding::error(kind, &error.cause).at(model.node(variable.node)));
        }
    }
    findings.extend(untrained.filter(|variable| is_whole && variable.binding.is_none()).map(|variable| {
        let message = "nothing restores it from the checkpoint, so it has no trained value";
        Finding::warning("missing_value", message).at(model.node(variable.node))
    }));
    super::keys::explain(analysis, findings);
}
