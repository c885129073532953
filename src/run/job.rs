//! What to run: the outputs to fetch, the inputs that they need, and a value for each of those.

use hashbrown::HashSet;

use super::array::Array;
use super::execute::Limits;
use super::inputs::{Content, Expected, Fill, Reading, Settings, Source};
use super::plan::{Plan, Request};
use super::real::applying;
use crate::analysis::Analysis;
use crate::analysis::interface::{inputs_for, signature_with};
use crate::analysis::roles::{ModeInput, Setting};
use crate::error::{Error, Hint, Result};
use crate::model::{
    Instance, InstanceOutput, MAIN, Model, Node, NodeId, Output, OutputRef, Signature, SignatureTensor,
};
use crate::ops::{Dialect, Trait};
use crate::tensor::{DType, Tensor};
use crate::text::first_few;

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
        let chosen = signature.map(|key| signature_named(model, key)).transpose()?;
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

    /// The inputs that the outputs need and that are not fed yet, data first.
    pub fn open_inputs(&self) -> Vec<Input> {
        let model = self.model();
        let outer: Vec<_> = self.outputs.iter().map(|port| self.outermost(port.tensor)).collect();
        let listed: Vec<(OutputRef, bool)> = match (model.dialect(), self.signature) {
            (Dialect::TensorFlow, _) => {
                let ends = inputs_for(model, outer.iter().copied(), self.signature);
                ends.iter().map(|end| (end.tensor, !end.is_main)).collect()
            }
            (Dialect::Tflite, Some(signature)) => {
                signature.inputs.iter().filter_map(|it| Some((it.output?, false))).collect()
            }
            (Dialect::Tflite | Dialect::Keras | Dialect::Checkpoint, _) => {
                self.analysis.interface().inputs.iter().map(|end| (end.tensor, false)).collect()
            }
        };
        let fed: HashSet<_> = self.feeds.iter().map(|feed| output_of(model, feed.0.port.tensor).key()).collect();
        let graph = model.graph(outer.first().map_or(MAIN, |tensor| tensor.node.graph));
        let starts = outer.iter().filter(|it| it.node.graph == graph.id() && !fed.contains(*it)).map(|it| it.node.node);
        let needed = graph.reachable(starts, |node| {
            let data = node.inputs().flatten().filter(|input| !fed.contains(&input.key())).map(|input| input.node);
            let controls = node.edges().iter().filter(|edge| edge.is_control()).filter_map(|edge| edge.source());
            data.chain(controls.map(|id: NodeId| graph.node(id)))
        });
        let mut seen = fed.clone();
        let is_needed = |tensor: OutputRef| tensor.node.graph == graph.id() && needed[tensor.node.node];
        let open = listed.into_iter().filter(|&(tensor, _)| is_needed(tensor) && seen.insert(tensor));
        open.filter_map(|(tensor, is_optional)| Some(Input { is_optional, ..self.input(tensor).ok()? })).collect()
    }

    /// By the signature's key, or by the name of any tensor.
    pub fn input_named(&self, name: &str) -> Result<Input> {
        let tensor = self.named(&self.keyed(|signature| &signature.inputs), name).map_err(|error| {
            let inputs = self.open_inputs();
            let listed = inputs.iter().map(|input| format!("{} ({})", input.port.label(), input.expected));
            let advice = error.advice.clone().unwrap_or_default();
            match inputs.len() {
                0 => error,
                count => error.advise(format!("The model takes {}. {advice}", first_few(listed, count))),
            }
        })?;
        self.input(tensor)
    }

    pub fn input(&self, tensor: OutputRef) -> Result<Input> {
        let (model, keyed) = (self.model(), self.keyed(|signature| &signature.inputs));
        let (output, port) = (model.output(tensor), self.port(tensor, &keyed)?);
        let stated = keyed.iter().find(|(_, part)| part.output == Some(tensor)).map(|(_, part)| *part);
        let dtype = output.dtype().or(stated.and_then(|part| part.dtype)).unwrap_or(DType::Float32);
        // Inferring shapes takes a walk over the whole model, and few inputs need it.
        let stored = Some(output.stored_shape()).filter(|shape| shape.dims().is_some_and(|dims| !dims.is_empty()));
        let names = port.key.iter().cloned().chain([port.name.clone(), output.node.name().to_owned()]);
        let expected = Expected {
            names: names.collect(),
            dtype,
            shape: stored.unwrap_or_else(|| self.analysis.shapes().of(tensor)),
            quantization: applying(output.quantization(), dtype).cloned(),
            content: if dtype == DType::String { content_of(model, output.node) } else { Content::Text },
        };
        let (switch, default) = (ModeInput::of(model, output.node), stated.and_then(|part| part.default.clone()));
        Ok(Input { port, expected, switch, default, is_optional: output.node.is(Trait::HasDefault) })
    }

    /// What the input takes, with the sizes that `--input-shape` and the layers after it settle.
    pub fn expected_of_sample(&self, input: &Input) -> Expected {
        let inferred = || self.analysis.shapes().of_instance(input.port.tensor);
        let is_open = input.expected.shape.sizes().is_none();
        let shape = is_open.then(inferred).filter(|shape| shape.refines(&input.expected.shape));
        Expected { shape: shape.unwrap_or_else(|| input.expected.shape.clone()), ..input.expected.clone() }
    }

    /// Reads the source for the input, in place of any value that it had.
    pub fn feed(&mut self, input: Input, source: &Source, settings: &Settings) -> Result<()> {
        let expected = if source.is_sample() { self.expected_of_sample(&input) } else { input.expected.clone() };
        let reading = source.read(&expected, settings).map_err(|error| about(error, &input))?;
        self.set(input, reading);
        Ok(())
    }

    pub fn set(&mut self, input: Input, reading: Reading) {
        self.feeds.retain(|feed| feed.0.port.tensor != input.port.tensor);
        self.feeds.push((input, reading));
    }

    /// Sets the open switches for inference, and gives the signature's defaults. The other inputs get seeded samples,
    /// unless some data has been fed: noise beside real data would give an answer that only looks real.
    pub fn complete(&mut self, settings: &Settings) -> Result<()> {
        let open = self.open_inputs();
        let missing: Vec<_> = open.iter().filter(|input| input.is_data()).collect();
        if !missing.is_empty() && self.feeds.iter().any(|feed| feed.0.is_data()) {
            let listed = missing.iter().map(|input| format!("{} ({})", input.port.label(), input.expected));
            return Err(Error::new(format!("the outputs also need {}", first_few(listed, missing.len())))
                .advise("Give each a file, a JSON value, or one of zeros, ones and random."));
        }
        for input in open.into_iter().filter(|input| !input.is_optional) {
            match automatic(&input).map_err(|error| about(error, &input))? {
                Some(reading) => self.set(input, reading),
                None => self.feed(input, &Source::Filled(Fill::Random, None), settings)?,
            }
        }
        Ok(())
    }

    /// A line for each input of which there is something to tell.
    pub fn notes(&self) -> impl Iterator<Item = String> {
        let noted = self.feeds.iter().filter(|feed| !feed.1.notes.is_empty());
        noted.map(|(input, reading)| format!("{}: {}", input.port.label(), reading.notes.join("; ")))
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

    /// The dense parts of one side of the signature. One of a sparse or ragged tensor has a key such as `ids/values`.
    fn keyed(&self, side: fn(&'a Signature) -> &'a Vec<SignatureTensor>) -> Vec<(String, &'a SignatureTensor)> {
        let mut keyed = Vec::new();
        for whole in self.signature.into_iter().flat_map(side) {
            let is_dense = whole.components.is_empty();
            let key = |part: &SignatureTensor| {
                if is_dense { whole.key.clone() } else { format!("{}/{}", whole.key, part.key) }
            };
            keyed.extend(whole.parts().map(|part| (key(part), part)));
        }
        keyed
    }

    /// A key, a name in the main graph, a name that only one function has, or `FUNCTION/NAME`.
    fn named(&self, keyed: &[(String, &SignatureTensor)], name: &str) -> Result<OutputRef> {
        let model = self.model();
        if let Some((key, part)) = keyed.iter().find(|(key, _)| key == name) {
            return stated_tensor(key, part);
        }
        let unknown = match model.main().require(name) {
            Ok(found) if found.node.ports().is_empty() => return Err(Error::new(format!("{name} gives no tensor"))),
            Ok(found) => return Ok(found.output().key()),
            Err(error) => error,
        };
        if let Some((function, inner)) =
            name.split_once('/').and_then(|(outer, inner)| Some((model.function(outer)?, inner)))
        {
            return Ok(function.require(inner)?.output().key());
        }
        let (tree, reached) = (model.call_tree(), self.reached_calls());
        let graphs: std::collections::BTreeSet<_> = reached.iter().map(|&call| tree.call(call).graph).collect();
        let holders: Vec<_> =
            graphs.into_iter().map(|id| model.graph(id)).filter(|it| it.lookup(name).is_some()).collect();
        match holders[..] {
            [] => Err(unknown),
            [only] => Ok(only.require(name)?.output().key()),
            [first, ..] => {
                let names = first_few(holders.iter().map(|graph| graph.name()), holders.len());
                Err(Error::new(format!("several functions have a node named {name}: {names}"))
                    .advise(format!("Put one before it, as in {}/{name}.", first.name())))
            }
        }
    }

    /// The calls that the signature's outputs lead to, or all of them if there is no signature.
    fn reached_calls(&self) -> Vec<crate::model::CallId> {
        let (model, keyed) = (self.model(), self.keyed(|signature| &signature.outputs));
        let ends = keyed.iter().filter_map(|(_, part)| part.output).filter(|it| it.node.graph == MAIN);
        let (tree, upstream) = (model.call_tree(), model.main().upstream(ends.map(|it| it.node.node)));
        let is_reached = |outer: Instance| keyed.is_empty() || upstream.get(outer.node.index()) == Some(&true);
        tree.calls().map(|(id, _)| id).filter(|&id| tree.callers(id).last().is_none_or(is_reached)).collect()
    }

    fn port(&self, tensor: OutputRef, keyed: &[(String, &SignatureTensor)]) -> Result<Port> {
        let (output, tree) = (self.model().output(tensor), self.model().call_tree());
        let preferred = if tensor.node.graph == MAIN { Vec::new() } else { self.reached_calls() };
        let mut calls = preferred.into_iter().chain(tree.calls().map(|(id, _)| id));
        let call = calls.find(|&call| tree.call(call).graph == tensor.node.graph).ok_or_else(|| {
            let (name, graph) = (output.label(), output.node.graph().name());
            Error::unsupported(format!("{name} is in {graph}, which the main graph never calls"))
        })?;
        let key = keyed.iter().find(|(_, part)| part.output == Some(tensor)).map(|(key, _)| key.clone());
        let tensor = InstanceOutput { instance: Instance { call, node: tensor.node.node }, port: tensor.port };
        Ok(Port { tensor, name: output.label(), key })
    }

    /// The tensor itself, or an output of the outermost node that calls its function.
    fn outermost(&self, tensor: InstanceOutput) -> OutputRef {
        let caller = self.model().call_tree().callers(tensor.instance.call).last();
        output_of(self.model(), caller.map_or(tensor, |instance| InstanceOutput { instance, port: 0 })).key()
    }
}

fn about(error: Error, input: &Input) -> Error {
    error.about(format_args!("input {}", input.port.label()))
}

fn signature_named<'a>(model: &'a Model, key: &str) -> Result<&'a Signature> {
    let keys = model.signatures.iter().map(|signature| signature.key.as_str());
    let found = model.signatures.iter().find(|signature| signature.key == key);
    found.ok_or_else(|| Error::new(format!("no signature is named {key}")).suggest(key, keys))
}

/// In TFLite, the one of the first subgraph, which an interpreter runs by default.
fn default_signature(model: &Model) -> Option<&Signature> {
    match &model.ends {
        Some(ends) => signature_with(model, &ends.outputs, None),
        None => model.main_signature(),
    }
}

fn stated_tensor(key: &str, part: &SignatureTensor) -> Result<OutputRef> {
    part.output.ok_or_else(|| Error::new(format!("the signature's {key} is {}, which is not in the graph", part.name)))
}

/// The value of a switch or a default.
fn automatic(input: &Input) -> Result<Option<Reading>> {
    let Some(switch) = input.switch.filter(|switch| switch.for_inference.is_some() || input.default.is_none()) else {
        let Some(default) = &input.default else { return Ok(None) };
        return Ok(Some(input.expected.conform(Array::load(&default.values()?)?)?.noting("the signature's default")));
    };
    let setting = switch.for_inference.unwrap_or(Setting::Flag(false));
    let value = match setting {
        Setting::Flag(flag) => f64::from(flag),
        Setting::Number(number) => number,
    };
    let note = match switch.for_inference {
        Some(_) => format!("{setting}, which sets this {} for inference", switch.purpose),
        None => format!("{setting}, though the graph does not show which way this switch should be"),
    };
    Ok(Some(input.expected.conform(Array::scalar(value)?)?.noting(note)))
}

/// Judged by what follows the input in its graph, and else by what any function does.
fn content_of(model: &Model, input: Node<'_>) -> Content {
    let after = input.graph().downstream([input.id()]);
    let near = input.graph().nodes().filter(|node| after[node.id()]);
    let mut nodes = near.chain(model.functions().iter().flat_map(|function| function.nodes()));
    match nodes.find(|node| node.is_any(&[Trait::ParsesExamples, Trait::DecodesMedia])) {
        None => Content::Text,
        Some(node) if node.is(Trait::ParsesExamples) => Content::Examples,
        // Sound comes with its sample rate.
        Some(node) if node.ports().len() > 1 => Content::Sound,
        Some(_) => Content::Picture,
    }
}
