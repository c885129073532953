//! One thing that is wrong with a model.

use crate::model::{MAIN, Model, Node, NodeRef};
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

impl Severity {
    pub fn label(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
        }
    }
}

impl Finding {
    pub(super) fn error(kind: &'static str, message: impl ToString) -> Self {
        Self { severity: Severity::Error, kind, node: None, tensor: None, message: message.to_string() }
    }

    pub(super) fn warning(kind: &'static str, message: impl ToString) -> Self {
        Self { severity: Severity::Warning, ..Self::error(kind, message) }
    }

    pub(super) fn at(self, node: Node<'_>) -> Self {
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

/// `2 errors, 1 warning`.
pub fn tally(findings: &[Finding]) -> String {
    let errors = findings.partition_point(|finding| finding.severity == Severity::Error);
    format!("{}, {}", counted(errors, "error"), counted(findings.len() - errors, "warning"))
}
