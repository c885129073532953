//! Values that a model stores apart from its nodes.

use crate::tensor::Tensor;

/// What an object checkpoint puts after the path of each variable.
pub const OBJECT_KEY_SUFFIX: &str = "/.ATTRIBUTES/VARIABLE_VALUE";

#[derive(Clone)]
pub struct Weight {
    /// The checkpoint key, or the name that the format's own tools use.
    pub name: String,
    pub source: WeightSource,
    pub kind: WeightKind,
    pub tensor: Tensor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum WeightSource {
    Constant,
    Checkpoint,
    Keras,
    /// What a variable holds before training, where no checkpoint has it.
    InitialValue,
    /// A variable of which the graph gives only the dtype and shape.
    Declared,
}

impl WeightSource {
    /// The spelling in JSON.
    pub fn key(self) -> &'static str {
        match self {
            Self::Constant => "constant",
            Self::Checkpoint => "checkpoint",
            Self::Keras => "keras",
            Self::InitialValue => "initial_value",
            Self::Declared => "declared",
        }
    }

    /// The same for people.
    pub fn describe(self) -> &'static str {
        match self {
            Self::InitialValue => "initial value, not trained",
            Self::Declared => "declared, with no value",
            Self::Constant | Self::Checkpoint | Self::Keras => self.key(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum WeightKind {
    /// What inference needs, batch-norm statistics included.
    Parameter,
    Optimizer,
    /// Step counters, metrics, recurrent state, object graphs, and constants that only give a shape or an axis.
    Bookkeeping,
}

impl WeightKind {
    /// The spelling in JSON.
    pub fn key(self) -> &'static str {
        match self {
            Self::Parameter => "parameter",
            Self::Optimizer => "optimizer",
            Self::Bookkeeping => "bookkeeping",
        }
    }
}
