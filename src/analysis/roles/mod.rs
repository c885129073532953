//! What each node is for.

use crate::model::{Model, Node, NodeRef};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Role {
    Model,
    InputPipeline,
    Loss,
    Metric,
    Gradient,
    Optimizer,
    Summary,
    Initializer,
    Saver,
}

impl Role {
    pub fn label(self) -> &'static str {
        match self {
            Self::Model => "model",
            Self::InputPipeline => "input pipeline",
            Self::Loss => "loss",
            Self::Metric => "metric",
            Self::Gradient => "gradient",
            Self::Optimizer => "optimizer",
            Self::Summary => "summary",
            Self::Initializer => "initialiser",
            Self::Saver => "saver",
        }
    }
}

/// A role for every node of every graph.
pub struct Roles(Vec<Vec<Role>>);

impl Roles {
    pub(super) fn classify(model: &Model) -> Self {
        Self(model.graphs().iter().map(|graph| graph.nodes().map(role_by_name).collect()).collect())
    }

    pub fn of(&self, node: NodeRef) -> Role {
        self.0[node.graph][node.node]
    }

    /// Whether inference can do without the node.
    pub fn only_for_training(&self, node: NodeRef) -> bool {
        !matches!(self.of(node), Role::Model | Role::InputPipeline)
    }
}

fn role_by_name(node: Node<'_>) -> Role {
    let in_scope = |scope: &str| {
        node.name().split('/').any(|part| part.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_') == scope)
    };
    match node.op() {
        _ if in_scope("save") || in_scope("saver_filename") => Role::Saver,
        _ if in_scope("gradients") => Role::Gradient,
        "Assign" | "AssignVariableOp" | "VarIsInitializedOp" => Role::Initializer,
        _ => Role::Model,
    }
}
