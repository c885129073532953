//! What both layouts say of a dataset.

use crate::model::{Weight, WeightId, WeightKind};

/// A network, and a layer of it.
pub type Owner = (usize, usize);

/// A dataset as one layer has it. That of a shared layer is placed once for each of its uses.
pub struct Placement {
    /// An index into the file's datasets.
    pub dataset: usize,
    /// The first dataset that holds the same variable, which is usually this one.
    pub variable: usize,
    pub owner: Option<Owner>,
    /// What it is to its layer. The whole name, if it has no owner.
    pub role: String,
    pub kind: WeightKind,
}

impl Placement {
    pub fn new(dataset: usize, owner: Option<Owner>, role: String, kind: WeightKind) -> Self {
        Self { dataset, variable: dataset, owner, role, kind }
    }
}

/// A weight as one layer has it.
pub struct Stored {
    pub weight: Weight,
    /// Its place among the model's weights. All uses of a shared variable have that of the first.
    pub id: WeightId,
    pub owner: Option<Owner>,
    /// What it is to its layer, such as `kernel`.
    pub role: String,
    /// Its path in the HDF5 file.
    pub dataset: String,
}
