//! The one run of a model that a snippet is about: where the model is, what goes in and what comes out.

use std::path::{Path, PathBuf};

use super::paths::PythonPath;
use super::quote;
use super::sample::Sample;
use super::unpacking::Unpacking;
use crate::analysis::Analysis;
use crate::analysis::interface::{End, inputs_for, signature_with};
use crate::analysis::roles::{ModeInput, Setting};
use crate::analysis::traced::TracedFunction;
use crate::error::{Error, Hint, Result};
use crate::model::{Envelope, MAIN, Model, Output, OutputRef, Signature, SignatureTensor};
use crate::ops::{Dialect, Trait};
use crate::source::{Member, Place};
use crate::tensor::{DType, Shape};

/// A checkpoint whose first few tensors are all unreadable has lost its data files.
const MOST_TRIED: usize = 8;

#[derive(Clone, Debug, Default)]
pub struct Request {
    /// In place of the detected ones. Those of a TensorFlow graph may lie inside functions.
    pub outputs: Vec<OutputRef>,
    /// In place of the main one. It may also be the key of a traced function.
    pub signature: Option<String>,
}

pub struct Call<'a> {
    /// Of the model with a call added, if it has only traced functions.
    pub analysis: &'a Analysis,
    pub model: &'a Model,
    pub unpacking: Unpacking,
    /// Where the code finds the model's file.
    pub path: PathBuf,
    /// The signature that gives the outputs, if one does.
    pub signature: Option<&'a Signature>,
    /// The function that `signature` stands for, if the file has none.
    pub traced: Option<&'a TracedFunction>,
    pub feeds: Vec<Feed<'a>>,
    /// Placeholders that are left at their defaults.
    pub defaults: Vec<Output<'a>>,
    pub outputs: Vec<Output<'a>>,
    /// The tensors of the main graph that are the outputs, or whose calls hold them.
    outermost: Vec<Output<'a>>,
    /// The user has chosen the outputs, one by one.
    pub is_chosen: bool,
}

#[derive(Clone)]
pub struct Feed<'a> {
    pub tensor: Output<'a>,
    /// The tensor's name in the file that the code loads.
    pub name: String,
    pub dtype: DType,
    pub sample: Sample,
    pub is_switch: bool,
    /// The shape as far as it is known, and what the input is for. Safe in a comment.
    pub remark: String,
}

/// The code opens the model's files by their paths.
fn require_path(file: &Member) -> Result<()> {
    let whence = match file.place() {
        Place::File(_) | Place::Archive(_) => return Ok(()),
        Place::Stdin => "came from standard input",
        Place::Pipe => "came through a pipe",
    };
    Err(Error::unsupported(format!("the code needs a path, but the model {whence}")).advise("Save it to a file first."))
}

impl<'a> Call<'a> {
    pub fn new(analysis: &'a Analysis, request: &Request) -> Result<Self> {
        let model = analysis.model();
        model.origin.files.iter().try_for_each(require_path)?;
        request.outputs.iter().try_for_each(|&output| require_fetchable(model.output(output)))?;
        let names: Vec<_> = request.outputs.iter().map(|&output| model.output(output).name()).collect();
        let (original, analysis) = (analysis, analysis.with_traced_call(request.signature.as_deref(), &names)?);
        let model = analysis.model();
        let named = request.signature.as_deref().map(|key| model.require_signature(key)).transpose()?;
        let (mut outermost, inner): (Vec<OutputRef>, Vec<_>) =
            request.outputs.iter().partition(|it| it.node.graph == MAIN);
        match named.or(model.main_signature().filter(|_| !inner.is_empty())) {
            _ if inner.is_empty() && !outermost.is_empty() => {}
            Some(signature) => outermost.extend(parts(&signature.outputs).filter_map(|part| part.output)),
            None => outermost.extend(analysis.interface().main_outputs()),
        }
        let signature = signature_with(model, &outermost, named);
        let inputs = match model.dialect() {
            Dialect::TensorFlow => inputs_for(model, outermost.iter().copied(), signature),
            Dialect::Tflite | Dialect::Keras | Dialect::Checkpoint => analysis.interface().inputs.clone(),
        };
        let is_chosen = !request.outputs.is_empty();
        let tensors = |all: &[OutputRef]| all.iter().map(|&output| model.output(output)).collect();
        let unpacking = Unpacking::of(&original.model().origin);
        let mut call = Self {
            analysis,
            model,
            path: unpacking.path_of(&model.origin.path),
            unpacking,
            signature,
            traced: signature.and_then(|it| original.traced_functions().iter().find(|traced| traced.key == it.key)),
            feeds: Vec::new(),
            defaults: inputs.iter().filter(|end| !end.is_main).map(|end| model.output(end.tensor)).collect(),
            outputs: tensors(if is_chosen { &request.outputs } else { &outermost }),
            outermost: tensors(&outermost),
            is_chosen,
        };
        let mut seen = hashbrown::HashSet::new();
        let fed = inputs.iter().filter(|end| end.is_main && seen.insert(end.tensor));
        call.feeds = fed.map(|end| call.feed(end)).collect::<Result<_>>()?;
        Ok(call)
    }

    fn feed(&self, end: &End) -> Result<Feed<'a>> {
        let tensor = self.model.output(end.tensor);
        if let Some(dtype @ (DType::Resource | DType::Variant)) = tensor.dtype() {
            return Err(Error::unsupported(format!("the input {} is a {dtype}, which cannot be fed", tensor.name()))
                .advise("A traced graph takes its variables this way, and holds no values. Use the SavedModel."));
        }
        let mut feed = self.sampled(tensor, tensor.dtype(), &self.analysis.shapes().of(end.tensor));
        if let Some(quantization) = tensor.quantization() {
            feed.remark += &format!(", {quantization}");
        }
        Ok(feed)
    }

    fn sampled(&self, tensor: Output<'a>, dtype: Option<DType>, shape: &Shape) -> Feed<'a> {
        let (name, dtype) = (tensor.name(), dtype.unwrap_or(DType::Float32));
        if let Some(switch) = ModeInput::of(self.model, tensor.node) {
            let off = if dtype == DType::Bool { Setting::Flag(false) } else { Setting::Number(0.0) };
            let sample = Sample::of_setting(switch.for_inference.or(switch.default).unwrap_or(off), shape);
            let doubt =
                if switch.for_inference.is_some() { "set for inference" } else { "check which way it should be" };
            return Feed {
                tensor,
                name,
                dtype,
                sample,
                is_switch: true,
                remark: format!("{}, {doubt}", switch.purpose),
            };
        }
        let default = self.signature_input(tensor).and_then(Sample::of_default);
        let sample = default.unwrap_or_else(|| Sample::of(self.analysis, tensor, dtype, shape));
        let mut remark = match (sample.remark, shape.dims()) {
            ("", Some(_)) => format!("{dtype} {shape}"),
            ("", None) => format!("{dtype}; the model states no shape, so this one is a guess"),
            (remark, _) => remark.to_owned(),
        };
        let told =
            sample.feeding.facts.iter().filter(|fact| matches!(fact.topic, "colours" | "pixels" | "sample rate"));
        told.for_each(|fact| {
            remark += &format!(", {} {}", fact.topic, quote::comment(fact.text.split(", ").next().unwrap_or_default()))
        });
        Feed { tensor, name, dtype, sample, is_switch: false, remark }
    }

    pub fn signature_input(&self, tensor: Output<'_>) -> Option<&'a SignatureTensor> {
        self.signature?.inputs.iter().find(|input| input.output == Some(tensor.key()))
    }

    /// Whether an output lies inside a function, where only freezing reaches it.
    pub fn needs_inlining(&self) -> bool {
        self.traced.is_some() || self.outputs.iter().any(|output| output.node.graph().id() != MAIN)
    }

    pub fn unsuitable(&self, what_is_needed: &str) -> Error {
        Error::new(format!("{what_is_needed}, but this model's format is {}", self.model.origin.describe()))
    }

    /// The signature's inputs by key.
    pub fn keyed_feeds(&self, signature: &'a Signature) -> Result<Vec<(&'a str, Feed<'a>)>> {
        let keyed = |input: &'a SignatureTensor| {
            let missing = || Error::new(format!("the signature's input {} is not one tensor of the graph", input.key));
            let at = input.output.ok_or_else(|| missing().advise("`tftui io` lists the tensors behind each key."))?;
            let inferred = self.analysis.shapes().of(at);
            let shape = if inferred.refines(&input.shape) { &inferred } else { &input.shape };
            Ok((input.key.as_str(), self.sampled(self.model.output(at), input.dtype, shape)))
        };
        signature.inputs.iter().map(keyed).collect()
    }

    pub fn require_outputs(&self) -> Result<()> {
        match (self.outputs.is_empty(), self.model.main().listed_nodes().len()) {
            (false, _) => Ok(()),
            (true, 0) => Err(Error::new("the file holds weights but no graph, so there is nothing to run")
                .advise("Give the file that holds the graph. The Python snippet reads the values.")),
            (true, _) => Err(Error::new("no outputs were detected").hint(Hint::ChooseOutputs)),
        }
    }

    /// The folder, if TensorFlow can load the model as a SavedModel.
    pub fn saved_model_folder(&self) -> Option<&Path> {
        let origin = &self.model.origin;
        let expected = if origin.text { "saved_model.pbtxt" } else { "saved_model.pb" };
        let is_loadable = origin.is_in(Envelope::SavedModel) && !origin.unpacked && self.path.ends_with(expected);
        let folder = self.path.parent().filter(|_| is_loadable)?;
        let has_own_values = self.checkpoint().is_some_and(|prefix| prefix == folder.join("variables/variables"));
        (has_own_values || self.model.main().nodes_of(Trait::Variable).next().is_none()).then_some(folder)
    }

    /// The prefix of the checkpoint, if its values are there.
    pub fn checkpoint(&self) -> Option<PathBuf> {
        let is_readable = self.model.weights.iter().take(MOST_TRIED).any(|weight| weight.tensor.values().is_ok());
        self.model.origin.checkpoint.as_deref().filter(|_| is_readable).map(|prefix| self.unpacking.path_of(prefix))
    }

    /// TensorFlow opens a V1 checkpoint of several files not by its prefix but as `model-?????-of-00002`.
    fn shard_pattern(&self, prefix: &Path) -> String {
        let start = format!("{}-00000-of-", prefix.file_name().unwrap_or_default().to_string_lossy());
        let count = self.model.origin.files.iter().find_map(|file| file.file_name().to_str()?.strip_prefix(&start));
        count.map(|count| format!("-?????-of-{count}")).unwrap_or_default()
    }

    /// The checkpoint as Python has to name it, if its values are there.
    pub fn python_checkpoint(&self) -> Option<PythonPath> {
        self.checkpoint().map(|prefix| PythonPath::of_checkpoint(&prefix, &self.shard_pattern(&prefix)))
    }

    pub fn tags(&self) -> &'a [String] {
        self.model.meta.as_ref().map_or(&[], |meta| &meta.tags)
    }

    /// For each node of the main graph, whether the outputs need it when the inputs are fed.
    pub fn needed(&self) -> Vec<bool> {
        let fed: hashbrown::HashSet<_> = self.feeds.iter().map(|feed| feed.tensor.node.id()).collect();
        let starts = self.outermost.iter().map(|output| output.node.id());
        self.model
            .main()
            .reachable(starts, |node| (!fed.contains(&node.id())).then(|| node.sources()).into_iter().flatten())
    }
}

fn require_fetchable(tensor: Output<'_>) -> Result<()> {
    let (node, graph) = (tensor.node, tensor.node.graph());
    match graph.dialect() {
        _ if node.ports().is_empty() => {
            Err(Error::new(format!("{} has no output to fetch", node.name())).advise("Choose one of its inputs."))
        }
        Dialect::Tflite | Dialect::Keras if graph.id() != MAIN => {
            Err(Error::new(format!("{} is inside {}, and cannot be fetched", node.name(), graph.name()))
                .advise("Choose an output of the call."))
        }
        Dialect::TensorFlow | Dialect::Tflite | Dialect::Keras | Dialect::Checkpoint => Ok(()),
    }
}

/// Names with commas between them.
pub fn listed(names: &[String]) -> Result<String> {
    match names.iter().find(|name| name.contains(',')) {
        Some(name) => {
            Err(Error::new(format!("the name {name} holds a comma, which a list on the command line cannot"))
                .advise("The Python snippet takes any name."))
        }
        None => Ok(names.join(",")),
    }
}

fn parts(tensors: &[SignatureTensor]) -> impl Iterator<Item = &SignatureTensor> {
    tensors.iter().flat_map(SignatureTensor::parts)
}
