//! What a search gives.

use super::rank::Tier;
use super::vocabulary::Purpose;
use crate::model::{NodeRef, OutputRef, ScopeId};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hit {
    /// For a scope, the best match inside it.
    pub node: NodeRef,
    /// The output that was typed, or that the signature or the detection names.
    pub port: Option<usize>,
    /// Set if the result is this scope rather than the node.
    pub scope: Option<ScopeId>,
    pub reason: Option<Reason>,
    /// It matches only once a slip is forgiven.
    pub is_near: bool,
}

/// What a result is to the model, which is why it ranks where it does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    Is(Purpose),
    /// It may be a result, but is not among the likely outputs.
    Candidate,
    TrainingInput,
    /// The index by which TFLite knows it.
    Index(usize),
    /// The output itself only passes this value on.
    ComputesOutput,
    Key {
        signature: String,
        key: String,
        is_output: bool,
    },
}

#[derive(Debug, Default)]
pub struct Results {
    /// The best first.
    pub hits: Vec<Hit>,
    /// How many match, those past the limit included.
    pub total: usize,
    /// With no hits, or only near ones for a purpose that the model lacks, sentences on why and on what to try.
    pub advice: Vec<String>,
}

impl Hit {
    pub(super) fn of_node(node: NodeRef, port: Option<usize>, tier: Tier) -> Self {
        Self { node, port, scope: None, reason: None, is_near: tier == Tier::Near }
    }

    pub(super) fn of_tensor(tensor: OutputRef, reason: Reason, tier: Tier) -> Self {
        Self { reason: Some(reason), ..Self::of_node(tensor.node, Some(tensor.port), tier) }
    }

    pub fn tensor(&self) -> OutputRef {
        OutputRef { node: self.node, port: self.port.unwrap_or(0) }
    }
}

impl Reason {
    /// `likely output`, `serving_default output scores`.
    pub fn describe(&self) -> String {
        match self {
            Self::Is(Purpose::Output) => "likely output".to_owned(),
            Self::Is(purpose) => purpose.noun().to_owned(),
            Self::Index(index) => format!("index {index}"),
            Self::Candidate => "other candidate".to_owned(),
            Self::TrainingInput => "training input".to_owned(),
            Self::ComputesOutput => "computes an output".to_owned(),
            Self::Key { signature, key, .. } => format!("{signature} {} {key}", self.word()),
        }
    }

    /// The same, for a narrow row.
    pub fn word(&self) -> &'static str {
        match self {
            Self::Is(Purpose::Probabilities) => "probs",
            Self::Is(purpose) => purpose.noun(),
            Self::Index(_) => "index",
            Self::Candidate => "candidate",
            Self::TrainingInput => "training",
            Self::ComputesOutput => "→ output",
            Self::Key { is_output: true, .. } => "output",
            Self::Key { is_output: false, .. } => "input",
        }
    }
}
