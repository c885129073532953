//! What to feed a model and what to fetch from it.

mod feeds;
mod results;
#[cfg(test)]
mod tests;

pub use feeds::{inputs_for, signature_with};

use super::Analysis;
use super::roles::Switch;
use crate::model::{Model, Output, OutputRef};

#[derive(Default)]
pub struct Interface {
    /// What the main outputs need: data first, then switches and whatever has a default.
    pub inputs: Vec<End>,
    /// What the main outputs can do without: labels, a learning rate, a pipeline's file names.
    pub training_inputs: Vec<End>,
    /// The most likely first. Those with `is_main` come before the alternatives to them.
    pub outputs: Vec<End>,
}

#[derive(Clone, Debug)]
pub struct End {
    pub tensor: OutputRef,
    /// A few words on why it is listed. May be empty.
    pub reason: String,
    /// Inference uses it: an input that must be fed, or one of the outputs to fetch.
    pub is_main: bool,
    pub switch: Option<Switch>,
    /// For an output that only passes a value on, the tensor that it comes from.
    pub producer: Option<OutputRef>,
}

impl End {
    fn new(tensor: OutputRef, reason: impl Into<String>, is_main: bool) -> Self {
        Self { tensor, reason: reason.into(), is_main, switch: None, producer: None }
    }
}

impl Interface {
    pub(super) fn detect(analysis: &Analysis) -> Self {
        let model = analysis.model();
        let outputs = results::ranked(analysis);
        if let Some(ends) = &model.ends {
            let inputs = ends.inputs.iter().map(|&tensor| End::new(tensor, remarks(model, tensor), true)).collect();
            return Self { inputs, training_inputs: Vec::new(), outputs };
        }
        let mut interface = Self { outputs, ..Self::default() };
        interface.inputs = inputs_for(model, interface.main_outputs(), model.main_signature());
        interface.training_inputs = feeds::others(analysis, &mut interface.inputs);
        interface
    }

    /// The outputs to fetch, freeze or convert when nobody has chosen any.
    pub fn main_outputs(&self) -> impl Iterator<Item = OutputRef> + Clone {
        self.outputs.iter().filter(|end| end.is_main).map(|end| end.tensor)
    }
}

/// What to call the list of outputs: they are only likely unless the model states them.
pub fn outputs_title(model: &Model) -> &'static str {
    if model.ends.is_some() || !model.signatures.is_empty() { "Outputs" } else { "Likely outputs" }
}

/// `sequential/dense/Softmax in __inference_call_57`.
pub fn describe_producer(producer: Output<'_>) -> String {
    match producer.node.graph().name() {
        "" => producer.node.name().to_owned(),
        function => format!("{} in {function}", producer.node.name()),
    }
}

fn remarks(model: &Model, tensor: OutputRef) -> String {
    model.output(tensor).remarks().unwrap_or_default()
}
