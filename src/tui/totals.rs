//! The answers that are worked out in the background as soon as a model is open.

use super::job::Running;
use crate::analysis::roles::Role;
use crate::analysis::{Analysis, structure};
use crate::model::{ScopeId, ScopeTree};

/// A value for each entry of the scope tree. Each list is empty until it has been worked out.
#[derive(Default)]
pub struct Totals {
    roles: Vec<Purpose>,
    parameters: Vec<u64>,
}

/// What the nodes of a subtree are for.
#[derive(Clone, Copy, Default)]
pub struct Purpose {
    /// The role of most of them, if one has a majority, and by how many votes it leads.
    leading: Option<(Role, u32)>,
    serves_inference: bool,
}

pub enum Answer {
    /// `Analysis::ready` has more.
    Ready,
    Roles(Vec<Purpose>),
    Parameters(Vec<u64>),
    Warnings(Vec<String>),
}

impl Purpose {
    fn of(role: Role) -> Self {
        Self { leading: Some((role, 1)), serves_inference: role == Role::Model }
    }

    /// A majority vote: different roles cancel each other out.
    fn with(self, other: Self) -> Self {
        let leading = match (self.leading, other.leading) {
            (Some(ours), Some(theirs)) if ours.0 == theirs.0 => Some((ours.0, ours.1 + theirs.1)),
            (Some(ours), Some(theirs)) => {
                Some((if ours.1 >= theirs.1 { ours.0 } else { theirs.0 }, ours.1.abs_diff(theirs.1)))
            }
            (ours, theirs) => ours.or(theirs),
        };
        Self { leading, serves_inference: self.serves_inference || other.serves_inference }
    }
}

impl Totals {
    /// Stores an answer, or returns it if it is the warnings.
    pub fn accept(&mut self, answer: Answer) -> Option<Vec<String>> {
        match answer {
            Answer::Ready => {}
            Answer::Roles(roles) => self.roles = roles,
            Answer::Parameters(parameters) => self.parameters = parameters,
            Answer::Warnings(warnings) => return Some(warnings),
        }
        None
    }

    pub fn has_roles(&self) -> bool {
        !self.roles.is_empty()
    }

    /// What an entry is mostly for, if inference needs none of it.
    pub fn training_role(&self, id: ScopeId) -> Option<Role> {
        Some(self.roles.get(id).filter(|purpose| !purpose.serves_inference)?.leading?.0)
    }

    pub fn parameters(&self, id: ScopeId) -> u64 {
        self.parameters.get(id).copied().unwrap_or(0)
    }
}

/// Asks every question, those that the first screen needs first.
pub fn work_out(analysis: &Analysis, tree: &ScopeTree, job: &Running<Answer>) -> Option<Answer> {
    let report = |answer| (!job.is_cancelled()).then(|| job.report(answer));
    let model = analysis.model();

    let roles = analysis.roles();
    let nodes = model.graphs().iter().flat_map(|graph| graph.nodes());
    let purposes = nodes.map(|node| (node.key(), Purpose::of(roles.of(node.key()))));
    report(Answer::Roles(tree.totals(purposes, Purpose::with)))?;

    analysis.interface();
    report(Answer::Ready)?;
    report(Answer::Warnings(structure::warnings(model)))?;

    analysis.variables();
    let entries = analysis.parameters().entries.iter();
    let counts = entries.filter_map(|entry| Some((entry.node?, entry.tensor.count())));
    report(Answer::Parameters(tree.totals(counts, u64::saturating_add)))?;

    analysis.shapes();
    Some(Answer::Ready)
}
