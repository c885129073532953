//! What has been read of a checkpoint so far.

use crate::error::{Error, Result};
use crate::model::{Origin, Weight, WeightKind, WeightSource};
use crate::source::Member;
use crate::tensor::Tensor;

#[derive(Default)]
pub struct Contents {
    pub weights: Vec<Weight>,
    pub files: Vec<Member>,
    /// Parts that are missing or damaged, while the rest can be used.
    pub faults: Vec<Error>,
    /// One of the files is, so TensorFlow would not read the checkpoint.
    pub is_gzipped: bool,
}

impl Contents {
    pub fn add(&mut self, name: String, tensor: Result<Tensor>) {
        let (source, kind) = (WeightSource::Checkpoint, WeightKind::Parameter);
        match tensor {
            Ok(tensor) => self.weights.push(Weight { name, source, kind, tensor }),
            Err(error) => self.faults.push(error.about(name)),
        }
    }

    pub fn report_to(self, origin: &mut Origin) -> Vec<Weight> {
        origin.files.extend(self.files);
        origin.files.dedup();
        if self.is_gzipped {
            origin.warnings.push("the checkpoint is gzipped; TensorFlow reads it only after gunzip".into());
        }
        origin.report_unreadable(self.faults);
        self.weights
    }
}
