//! What a node is for.

/// From the most essential to the least: a node that serves several has the first.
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
