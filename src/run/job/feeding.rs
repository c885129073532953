//! The inputs that a job's outputs need, and giving each a value.

use hashbrown::HashSet;

use super::{Input, Job, output_of};
use crate::analysis::guide::Feeding;
use crate::analysis::interface::inputs_for;
use crate::analysis::roles::{ModeInput, Setting};
use crate::error::{Error, Result};
use crate::model::{MAIN, Model, Node, NodeId, OutputRef};
use crate::ops::{Dialect, Trait};
use crate::run::array::Array;
use crate::run::inputs::{Content, Expected, Fill, Reading, Settings, Source};
use crate::run::real::applying;
use crate::tensor::DType;
use crate::text::first_few;

impl Job<'_> {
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
        let keyed = self.keyed(|signature| &signature.inputs);
        let tensor = self.named(&keyed, name).map_err(|error| {
            let inputs = self.open_inputs();
            let listed = inputs.iter().map(|input| format!("{} ({})", input.port.label(), input.expected));
            let advice = error.advice.clone().unwrap_or_default();
            match inputs.len() {
                0 => error,
                count => error.advise(format!("The model takes {}. {advice}", first_few(listed, count))),
            }
        })?;
        let mut input = self.input(tensor)?;
        // Two keys may name one tensor.
        input.port.key = keyed.into_iter().map(|(key, _)| key).find(|key| key == name).or(input.port.key);
        Ok(input)
    }

    pub fn input(&self, tensor: OutputRef) -> Result<Input> {
        let (model, keyed) = (self.model(), self.keyed(|signature| &signature.inputs));
        let (output, port) = (model.output(tensor), self.port(tensor, &keyed)?);
        let stated = keyed.iter().find(|(_, part)| part.output == Some(tensor)).map(|(_, part)| *part);
        let dtype = output.dtype().or(stated.and_then(|part| part.dtype)).unwrap_or(DType::Float32);
        // Inferring shapes takes a walk over the whole model, and few inputs need it.
        let stored = Some(output.stored_shape()).filter(|shape| shape.dims().is_some_and(|dims| !dims.is_empty()));
        let names = port.key.iter().cloned().chain([port.name.clone(), output.node.name().to_owned()]);
        let feeding = Feeding::of(self.analysis, output);
        let content = match dtype {
            DType::String if feeding.features.is_empty() => content_of(model, output.node),
            DType::String => Content::Examples,
            _ => Content::Text,
        };
        let expected = Expected {
            names: names.collect(),
            dtype,
            shape: stored.unwrap_or_else(|| self.analysis.shapes().of(tensor)),
            quantization: applying(output.quantization(), dtype).cloned(),
            content,
            feeding,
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
}

fn about(error: Error, input: &Input) -> Error {
    error.about(format_args!("input {}", input.port.label()))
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
