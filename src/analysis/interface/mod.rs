//! What to feed a model and what to fetch from it.

mod end;
mod feeds;
mod results;
#[cfg(test)]
mod tests;
mod warnings;

pub use end::End;
pub use feeds::{inputs_for, signature_with};
pub use warnings::about_missing_inputs;

use super::parallel::{MANY_NODES, pair};
use super::roles::Roles;
use crate::model::{Model, Output, OutputRef};

#[derive(Default)]
pub struct Interface {
    /// What the main outputs need: data first, then switches and whatever has a default.
    pub inputs: Vec<End>,
    /// What the main outputs can do without: labels, a learning rate, a pipeline's file names.
    pub training_inputs: Vec<End>,
    /// The most likely first. Those with `is_main` come before the alternatives to them.
    pub outputs: Vec<End>,
    /// Why the main outputs should be checked: weak or split evidence, or a result that depends on no input.
    pub warnings: Vec<String>,
}

impl Interface {
    pub(super) fn detect(model: &Model, roles: &Roles) -> Self {
        let outputs = results::ranked(model, roles);
        if let Some(ends) = model.stated_ends() {
            let inputs = ends.inputs.iter().map(|&tensor| End::stated(model, tensor)).collect();
            return Self { inputs, outputs, ..Self::default() };
        }
        let mut interface = Self { outputs, ..Self::default() };
        interface.inputs = inputs_for(model, interface.main_outputs(), model.main_signature());
        let (needed, outputs) = (interface.inputs.clone(), Vec::from_iter(interface.main_outputs()));
        (interface.warnings, interface.training_inputs) = pair(
            model.main().node_count() >= MANY_NODES,
            || warnings::all(model, roles, &needed, &outputs),
            || feeds::others(model, roles, &mut interface.inputs),
        );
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
