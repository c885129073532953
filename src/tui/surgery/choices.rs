//! What can be written, and the settings that each takes.

use crate::model::Model;
use crate::rewrite::{self, resave};
use crate::tui::action::Setting;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Choice {
    Freeze,
    Extract,
    Prune,
    Export,
    Resave,
    Weights,
}

impl Choice {
    /// Never empty, since any model may have weights.
    pub fn all_for(model: &Model) -> Vec<Self> {
        let graph = rewrite::require_graph(model).map(|()| [Self::Freeze, Self::Extract, Self::Prune, Self::Export]);
        let checkpoint = resave::require_checkpoint(model).map(|()| Self::Resave);
        graph.into_iter().flatten().chain(checkpoint).chain([Self::Weights]).collect()
    }

    pub fn title(self) -> &'static str {
        self.words().0
    }

    pub fn purpose(self) -> &'static str {
        self.words().1
    }

    /// The name that is suggested for the result.
    pub fn file(self) -> &'static str {
        self.words().2
    }

    fn words(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Freeze => ("Freeze", "What the outputs need, with the variables' values as constants", "frozen.pb"),
            Self::Extract => ("Extract", "Just the nodes and functions that the outputs need", "extracted.pb"),
            Self::Prune => {
                ("Prune", "All but the Identity, StopGradient and CheckNumerics nodes that can go", "pruned.pb")
            }
            Self::Export => ("Export", "A SavedModel with a signature, frozen and set for inference", "exported"),
            Self::Resave => ("Resave", "A checkpoint, with keys renamed or dropped", "resaved/model.ckpt"),
            Self::Weights => ("Weights", "Named arrays, for NumPy, PyTorch or JAX", "weights.npz"),
        }
    }

    pub fn takes_outputs(self) -> bool {
        !matches!(self, Self::Resave | Self::Weights)
    }

    pub fn settings(self) -> &'static [Setting] {
        use Setting::*;
        match self {
            Self::Freeze | Self::Export => {
                &[Optimize, Verify, Averages, StripDefaults, Set, InputShapes, Inputs, Rename]
            }
            Self::Extract => &[Optimize, Verify, StripDefaults, Set, InputShapes, Inputs, Rename],
            Self::Prune => &[StripDefaults, Rename],
            Self::Resave => &[Averages, DropOptimizer, Drop, Rename, Match],
            Self::Weights => &[Safetensors, AllTensors, Dequantize],
        }
    }
}
