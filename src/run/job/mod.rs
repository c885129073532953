//! What to run: the outputs to fetch, the inputs that they need, and a value for each of those.

mod feeding;
mod names;

use super::array::Array;
use super::execute::Limits;
use super::inputs::{Expected, Reading};
use super::plan::{Plan, Request};
use crate::analysis::Analysis;
use crate::analysis::interface::signature_with;
use crate::analysis::roles::ModeInput;
use crate::error::{Error, Hint, Result};
use crate::model::{InstanceOutput, Model, Output, OutputRef, Signature};
use crate::ops::Dialect;
use crate::tensor::Tensor;
use names::stated_tensor;

/// A tensor to feed or to fetch.
#[derive(Clone, Debug)]
pub struct Port {
    pub tensor: InstanceOutput,
    pub name: String,
    /// What the signature calls it.
    pub key: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Input {
    pub port: Port,
    pub expected: Expected,
    pub switch: Option<ModeInput>,
    /// What the signature says it is if it is left out.
    pub default: Option<Tensor>,
    /// The graph has a value for it that suits inference.
    pub is_optional: bool,
}

#[derive(Clone)]
pub struct Job<'a> {
    /// For a SavedModel with no signature, this is the model with a call to its traced function.
    pub analysis: &'a Analysis,
    pub signature: Option<&'a Signature>,
    pub outputs: Vec<Port>,
    pub feeds: Vec<(Input, Reading)>,
}

impl Port {
    /// The key if there is one, and else the name.
    pub fn label(&self) -> &str {
        self.key.as_deref().unwrap_or(&self.name)
    }
}

impl Input {
    /// Whether the user has to choose its value, or take a sample.
    pub fn is_data(&self) -> bool {
        self.switch.is_none() && self.default.is_none() && !self.is_optional
    }
}

pub fn output_of(model: &Model, tensor: InstanceOutput) -> Output<'_> {
    model.instance(tensor.instance).output(tensor.port)
}

impl<'a> Job<'a> {
    /// With no `outputs`, it fetches those of the signature, or else the detected ones. Nothing is fed yet.
    pub fn new(analysis: &'a Analysis, signature: Option<&str>, outputs: &[String]) -> Result<Self> {
        let analysis = analysis.with_traced_call(signature, outputs)?;
        let model = analysis.model();
        if model.dialect() == Dialect::Checkpoint {
            return Err(Error::new("it holds only values, and no graph to run")
                .advise("Open the graph that they belong to.")
                .in_file(&model.origin.path));
        }
        let chosen = signature.map(|key| model.require_signature(key)).transpose()?;
        let signature = chosen.or_else(|| default_signature(model));
        let mut job = Self { analysis, signature, outputs: Vec::new(), feeds: Vec::new() };
        let keyed = job.keyed(|signature| &signature.outputs);
        let tensors = match signature {
            _ if !outputs.is_empty() => {
                outputs.iter().map(|name| job.named(&keyed, name)).collect::<Result<Vec<_>>>()?
            }
            Some(_) => keyed.iter().map(|(key, part)| stated_tensor(key, part)).collect::<Result<_>>()?,
            None => analysis.interface().main_outputs().collect(),
        };
        if tensors.is_empty() {
            return Err(Error::new("no outputs were detected").hint(Hint::ChooseOutputs));
        }
        if chosen.is_none() && !outputs.is_empty() {
            job.signature = signature_with(model, &tensors, signature).or(signature);
        }
        job.outputs = match outputs.is_empty() && signature.is_some() {
            // Two keys may name one tensor.
            true => keyed
                .iter()
                .zip(tensors)
                .map(|(key, it)| job.port(it, std::slice::from_ref(key)))
                .collect::<Result<_>>()?,
            false => job.output_ports(&tensors)?,
        };
        Ok(job)
    }

    /// For tensors of the main graph, or of the first call of any function.
    pub fn output_ports(&self, tensors: &[OutputRef]) -> Result<Vec<Port>> {
        let keyed = self.keyed(|signature| &signature.outputs);
        tensors.iter().map(|&tensor| self.port(tensor, &keyed)).collect()
    }

    pub fn model(&self) -> &'a Model {
        self.analysis.model()
    }

    pub fn plan(&self, limits: Limits) -> Plan<'a> {
        let feeds = self.feeds.iter().map(|feed| feed.0.port.tensor).collect();
        let request = Request::new(feeds, self.outputs.iter().map(|port| port.tensor).collect());
        Plan::new(self.analysis, Request { max_memory: limits.memory, ..request })
    }

    /// For [`Plan::run`].
    pub fn arrays(&self) -> Vec<Array> {
        self.feeds.iter().map(|feed| feed.1.array.clone()).collect()
    }
}

/// In TFLite, unless another is chosen, the one of the first subgraph, which an interpreter runs by default.
pub fn default_signature(model: &Model) -> Option<&Signature> {
    match model.stated_ends() {
        Some(ends) => signature_with(model, &ends.outputs, None),
        None => model.main_signature(),
    }
}
