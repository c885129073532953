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

use super::Analysis;
use super::parameters::{Entry, stored_tensors};
use crate::error::Result;
use crate::model::{Origin, Refusal, WeightSource};
use crate::ops::Dialect;
use crate::progress::Progress;
pub use finding::{Finding, Severity, tally};

/// A check that is ready to run. It reads every stored value.
pub struct Check<'a> {
    analysis: &'a Analysis,
    stored: Vec<Entry>,
}

impl<'a> Check<'a> {
    pub fn new(analysis: &'a Analysis) -> Self {
        let is_stored = |entry: &Entry| !matches!(entry.source, WeightSource::Declared | WeightSource::InitialValue);
        Self { analysis, stored: stored_tensors(analysis).filter(is_stored).collect() }
    }

    /// How far [`Check::run`] advances its progress.
    pub fn total_bytes(&self) -> u64 {
        self.stored.iter().map(|entry| entry.tensor.byte_size()).fold(0, u64::saturating_add)
    }

    /// The findings, errors first. Fails only if it is cancelled.
    pub fn run(&self, progress: &Progress) -> Result<Vec<Finding>> {
        let model = self.analysis.model();
        let mut findings = of_files(&model.origin);
        graphs::check(model, &mut findings);
        match model.dialect() {
            Dialect::TensorFlow => {
                graphs::check_for_import(model, &mut findings);
                // Each of these two decodes every node's attributes.
                let (_, conflicts) =
                    rayon::join(|| nodes::check(model, &mut findings), || shapes::check(self.analysis));
                findings.extend(conflicts);
                assets::check(model, &mut findings);
                tables::check(model, &mut findings);
                access::check(self.analysis, &mut findings);
                portability::check_ops_and_devices(model, &mut findings);
            }
            Dialect::Tflite | Dialect::Keras | Dialect::Checkpoint => portability::check_declared(model, &mut findings),
        }
        variables::check(self.analysis, &mut findings);
        let conflicts = self.analysis.input_shape_warnings().into_iter();
        findings.extend(conflicts.map(|conflict| Finding::error("input_shape", conflict)));
        values::check(model, &self.stored, progress, &mut findings);
        progress.advance(0)?;
        findings.sort_by_key(|finding| finding.severity);
        Ok(findings)
    }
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
