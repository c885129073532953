//! One tensor to feed or to fetch.

use crate::analysis::roles::ModeInput;
use crate::model::{Model, OutputRef};

#[derive(Clone, Debug)]
pub struct End {
    pub tensor: OutputRef,
    /// A few words on why it is listed. May be empty.
    pub reason: String,
    /// Inference uses it: an input that must be fed, or one of the outputs to fetch.
    pub is_main: bool,
    pub switch: Option<ModeInput>,
    /// For an output that only passes a value on, the tensor that it comes from.
    pub producer: Option<OutputRef>,
}

impl End {
    pub(super) fn new(tensor: OutputRef, reason: impl Into<String>, is_main: bool) -> Self {
        Self { tensor, reason: reason.into(), is_main, switch: None, producer: None }
    }

    /// One that the file itself lists as an input or an output.
    pub(super) fn stated(model: &Model, tensor: OutputRef) -> Self {
        Self::new(tensor, model.output(tensor).remarks().unwrap_or_default(), true)
    }
}
