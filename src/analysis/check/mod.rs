//! What is wrong with a model. An error stops it from loading or spoils its results; a warning may, somewhere.

mod graphs;
mod portability;
mod values;
mod variables;

use super::Analysis;
use super::parameters::{Entry, stored_tensors};
use crate::error::Result;
use crate::model::{MAIN, Model, Node, NodeRef, Origin, WeightSource};
use crate::progress::Progress;
use crate::text::counted;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub severity: Severity,
    /// What sort of fault it is, for scripts: `dangling_input`, `not_finite`.
    pub kind: &'static str,
    pub node: Option<NodeRef>,
    /// The stored tensor at fault, which may have no node.
    pub tensor: Option<String>,
    /// As [`Error::cause`](crate::error::Error::cause), perhaps with advice after it.
    pub message: String,
}

/// A check that is ready to run. It reads every stored value.
pub struct Check<'a> {
    analysis: &'a Analysis,
    stored: Vec<Entry>,
}

impl Severity {
    pub fn label(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
        }
    }
}

impl Finding {
    fn error(kind: &'static str, message: impl ToString) -> Self {
        Self { severity: Severity::Error, kind, node: None, tensor: None, message: message.to_string() }
    }

    fn warning(kind: &'static str, message: impl ToString) -> Self {
        Self { severity: Severity::Warning, ..Self::error(kind, message) }
    }

    fn at(self, node: Node<'_>) -> Self {
        Self { node: Some(node.key()), ..self }
    }

    /// The name of its node, or else of its tensor.
    pub fn name<'a>(&'a self, model: &'a Model) -> Option<&'a str> {
        self.node.map(|node| model.node(node).name()).or(self.tensor.as_deref())
    }

    pub fn function<'a>(&self, model: &'a Model) -> Option<&'a str> {
        self.node.filter(|node| node.graph != MAIN).map(|node| model.graph(node.graph).name())
    }

    /// Its name and its function, for people. Empty if it is about the whole model.
    pub fn place(&self, model: &Model) -> String {
        let inside = self.function(model).map(|function| format!(" in {function}"));
        self.name(model).unwrap_or_default().to_owned() + &inside.unwrap_or_default()
    }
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
        variables::check(self.analysis, &mut findings);
        let conflicts = self.analysis.input_shape_warnings().into_iter();
        findings.extend(conflicts.map(|conflict| Finding::error("input_shape", conflict)));
        portability::check(model, &mut findings);
        values::check(model, &self.stored, progress, &mut findings);
        progress.advance(0)?;
        findings.sort_by_key(|finding| finding.severity);
        Ok(findings)
    }
}

/// `2 errors, 1 warning`.
pub fn tally(findings: &[Finding]) -> String {
    let errors = findings.partition_point(|finding| finding.severity == Severity::Error);
    format!("{}, {}", counted(errors, "error"), counted(findings.len() - errors, "warning"))
}

fn of_files(origin: &Origin) -> Vec<Finding> {
    let partial = origin.partial.iter().map(|why| Finding::error("partial", why));
    let unreadable = origin.unreadable.iter().map(|fault| Finding::error("unreadable_file", fault));
    let is_repeat = |warning: &String| origin.unreadable.first().is_some_and(|first| warning.starts_with(&first.cause));
    let noticed = origin.warnings.iter().filter(|warning| !is_repeat(warning));
    partial.chain(unreadable).chain(noticed.map(|warning| Finding::warning("reading", warning))).collect()
}

#[cfg(test)]
mod tests;
