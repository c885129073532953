//! What is wrong with a model. An error stops it from loading or spoils its results; a warning may, somewhere.

mod access;
mod assets;
mod finding;
mod graphs;
pub mod import;
mod keys;
pub mod nan;
mod nodes;
mod portability;
mod reach;
mod shapes;
pub mod tables;
mod values;
mod variables;

use std::sync::LazyLock;

use super::Analysis;
use super::parallel::beside;
use super::parameters::{Entry, stored_tensors};
use crate::error::Result;
use crate::model::{Origin, Refusal, WeightSource};
use crate::ops::Dialect;
use crate::progress::Progress;
use crate::sorting::Arrange;
pub use finding::{Finding, Severity, tally};

/// A check that is ready to run. It reads every stored value.
pub struct Check<'a> {
    analysis: &'a Analysis,
    stored: Vec<Entry>,
    /// The parameters that have no trained value.
    untrained: Vec<Entry>,
}

impl<'a> Check<'a> {
    pub fn new(analysis: &'a Analysis) -> Self {
        let is_stored = |entry: &Entry| !matches!(entry.source, WeightSource::Declared | WeightSource::InitialValue);
        let (stored, untrained) = stored_tensors(analysis).partition(is_stored);
        Self { analysis, stored, untrained }
    }

    /// How far [`Check::run`] advances its progress.
    pub fn total_bytes(&self) -> u64 {
        self.stored.iter().map(|entry| entry.tensor.byte_size()).fold(0, u64::saturating_add)
    }

    /// The findings, errors first. Fails only if it is cancelled.
    pub fn run(&self, progress: &Progress) -> Result<Vec<Finding>> {
        let model = self.analysis.model();
        let mut findings = of_files(&model.origin);
        match model.dialect() {
            Dialect::TensorFlow => of_tensorflow(self.analysis, &mut findings),
            Dialect::Tflite | Dialect::Keras | Dialect::Checkpoint => {
                graphs::check(model, &mut findings);
                portability::check_declared(model, &mut findings);
            }
        }
        variables::check(self.analysis, &self.untrained, &mut findings);
        let conflicts = self.analysis.input_shape_warnings().into_iter();
        findings.extend(conflicts.map(|conflict| Finding::error("input_shape", conflict)));
        values::check(model, &self.stored, progress, &mut findings);
        progress.advance(0)?;
        findings.arrange_by_key(|finding| finding.severity);
        Ok(findings)
    }
}

fn of_tensorflow(analysis: &Analysis, findings: &mut Vec<Finding>) {
    // Shapes take one walk in order, which costs about as much as the other checks that need a single core.
    let (model, conflicts, mut later) = (analysis.model(), LazyLock::new(|| shapes::check(analysis)), Vec::new());
    let others = || {
        graphs::check(model, findings);
        graphs::check_for_import(model, findings);
        assets::check(model, &mut later);
        tables::check(model, &mut later);
        access::check(analysis, &mut later);
        portability::check_ops_and_devices(model, &mut later);
        nodes::check(model, findings);
    };
    beside(|| _ = LazyLock::force(&conflicts), others);
    findings.extend(conflicts.iter().cloned().chain(later));
}

fn of_files(origin: &Origin) -> Vec<Finding> {
    let partial = origin.partial.iter().map(|why| Finding::error("partial", why));
    let unreadable = origin.unreadable.iter().map(|fault| Finding::error("unreadable_file", fault));
    let is_reported =
        |warning: &String| origin.unreadable.first().is_some_and(|first| warning.starts_with(&first.cause));
    let noticed = origin.warnings.iter().filter(|warning| !is_reported(warning));
    let refused = origin
        .refusals
        .iter()
        .map(|Refusal { kind, subject, cause }| Finding { tensor: subject.clone(), ..Finding::error(kind, cause) });
    partial
        .chain(unreadable)
        .chain(refused)
        .chain(noticed.map(|warning| Finding::warning("reading", warning)))
        .collect()
}

#[cfg(test)]
mod tests;
