//! The one run of a model that a snippet is about: where the model is, what goes in and what comes out.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::sample::Sample;
use super::template::joined;
use super::{Request, quote};
use crate::analysis::Analysis;
use crate::analysis::interface::{End, inputs_for, signature_with};
use crate::analysis::roles::{Setting, Switch};
use crate::error::{Error, Hint, Result};
use crate::model::{Format, MAIN, Model, Output, Signature, SignatureTensor};
use crate::ops::{Dialect, Trait};
use crate::source::{Member, Place};
use crate::tensor::{DType, Shape};

/// A checkpoint whose first few tensors are all unreadable has lost its data files.
const MOST_TRIED: usize = 8;

pub struct Call<'a> {
    pub analysis: &'a Analysis,
    pub model: &'a Model,
    /// Absolute, so that the code runs from any folder.
    pub path: PathBuf,
    /// The signature that gives the outputs, if one does.
    pub signature: Option<&'a Signature>,
    pub feeds: Vec<Feed<'a>>,
    /// Placeholders that are left at their defaults.
    pub defaults: Vec<Output<'a>>,
    pub outputs: Vec<Output<'a>>,
    /// The user has chosen the outputs, one by one.
    pub is_chosen: bool,
}

pub struct Feed<'a> {
    pub tensor: Output<'a>,
    pub dtype: DType,
    pub sample: Sample,
    pub is_switch: bool,
    /// The shape as far as it is known, and what the input is for. Safe in a comment.
    pub remark: String,
}

/// The code opens the model's files by their paths.
fn require_path(file: &Member) -> Result<()> {
    let (whence, advice) = match file.place() {
        Place::File(_) => return Ok(()),
        Place::Archive(_) => ("lies in an archive", "Unpack it first."),
        Place::Stdin => ("came from standard input", "Save it to a file first."),
        Place::Pipe => ("came through a pipe", "Save it to a file first."),
    };
    Err(Error::unsupported(format!("the code needs a path, but the model {whence}")).advise(advice))
}

impl<'a> Call<'a> {
    pub fn new(analysis: &'a Analysis, request: &Request) -> Result<Self> {
        let model = analysis.model();
        model.origin.files.iter().try_for_each(require_path)?;
        if request.outputs.iter().any(|output| output.node.graph != MAIN) {
            return Err(
                Error::new("a tensor inside a function cannot be fetched").advise("Choose an output of the call.")
            );
        }
        if let Some(node) =
            request.outputs.iter().map(|output| model.node(output.node)).find(|node| node.ports().is_empty())
        {
            return Err(
                Error::new(format!("{} has no output to fetch", node.name())).advise("Choose one of its inputs.")
            );
        }
        let named = request.signature.as_deref().map(|key| signature_named(model, key)).transpose()?;
        let outputs: Vec<_> = match (&request.outputs[..], named) {
            ([], Some(signature)) => parts(&signature.outputs).filter_map(|part| part.output).collect(),
            ([], None) => analysis.interface().main_outputs().collect(),
            (chosen, _) => chosen.to_vec(),
        };
        let signature = signature_with(model, &outputs, named);
        let inputs = match model.dialect() {
            Dialect::TensorFlow => inputs_for(model, outputs.iter().copied(), signature),
            Dialect::Tflite | Dialect::Keras | Dialect::Checkpoint => analysis.interface().inputs.clone(),
        };
        let mut call = Self {
            analysis,
            model,
            path: absolute(&model.origin.path),
            signature,
            feeds: Vec::new(),
            defaults: inputs.iter().filter(|end| !end.is_main).map(|end| model.output(end.tensor)).collect(),
            outputs: outputs.iter().map(|&output| model.output(output)).collect(),
            is_chosen: !request.outputs.is_empty(),
        };
        let mut seen = hashbrown::HashSet::new();
        call.feeds =
            inputs.iter().filter(|end| end.is_main && seen.insert(end.tensor)).map(|end| call.feed(end)).collect();
        Ok(call)
    }

    fn feed(&self, end: &End) -> Feed<'a> {
        let tensor = self.model.output(end.tensor);
        let mut feed = self.sampled(tensor, tensor.dtype(), &self.analysis.shapes().of(end.tensor));
        if let Some(quantization) = tensor.quantization() {
            feed.remark += &format!(", {quantization}");
        }
        feed
    }

    fn sampled(&self, tensor: Output<'a>, dtype: Option<DType>, shape: &Shape) -> Feed<'a> {
        let dtype = dtype.unwrap_or(DType::Float32);
        if let Some(switch) = Switch::of(self.model, tensor.node) {
            let off = if dtype == DType::Bool { Setting::Flag(false) } else { Setting::Number(0.0) };
            let sample = Sample::of_setting(switch.for_inference.or(switch.default).unwrap_or(off), shape);
            let doubt =
                if switch.for_inference.is_some() { "set for inference" } else { "check which way it should be" };
            return Feed { tensor, dtype, sample, is_switch: true, remark: format!("{}, {doubt}", switch.purpose) };
        }
        let sample = Sample::of(self.model, tensor, dtype, shape);
        let remark = match (sample.remark, shape.dims()) {
            ("", Some(_)) => format!("{dtype} {shape}"),
            ("", None) => format!("{dtype}; the model states no shape, so this one is a guess"),
            (remark, _) => remark.to_owned(),
        };
        Feed { tensor, dtype, sample, is_switch: false, remark }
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
                .advise("Give the file that holds the graph. `--for python` reads the values.")),
            (true, _) => Err(Error::new("no outputs were detected").hint(Hint::ChooseOutputs)),
        }
    }

    /// The folder, if TensorFlow can load the model as a SavedModel.
    pub fn saved_model_folder(&self) -> Option<&Path> {
        let origin = &self.model.origin;
        let expected = if origin.text { "saved_model.pbtxt" } else { "saved_model.pb" };
        let is_loadable = origin.format == Format::SavedModel && !origin.unpacked && self.path.ends_with(expected);
        let folder = self.path.parent().filter(|_| is_loadable)?;
        let has_own_values = self.checkpoint().is_some_and(|prefix| prefix == folder.join("variables/variables"));
        (has_own_values || self.model.main().nodes_of(Trait::Variable).next().is_none()).then_some(folder)
    }

    /// The prefix of the checkpoint, if its values are there.
    pub fn checkpoint(&self) -> Option<PathBuf> {
        let is_readable = self.model.weights.iter().take(MOST_TRIED).any(|weight| weight.tensor.values().is_ok());
        self.model.origin.checkpoint.as_deref().filter(|_| is_readable).map(absolute)
    }

    /// TensorFlow opens a V1 checkpoint of several files not by its prefix but as `model-?????-of-00002`.
    pub fn shard_pattern(&self, prefix: PathBuf) -> OsString {
        let start = format!("{}-00000-of-", prefix.file_name().unwrap_or_default().to_string_lossy());
        let count = self.model.origin.files.iter().find_map(|file| file.file_name().to_str()?.strip_prefix(&start));
        let mut pattern = prefix.into_os_string();
        pattern.push(count.map(|count| format!("-?????-of-{count}")).unwrap_or_default());
        pattern
    }

    pub fn tags(&self) -> &'a [String] {
        self.model.meta.as_ref().map_or(&[], |meta| &meta.tags)
    }

    /// For each node of the main graph, whether the outputs need it when the inputs are fed.
    pub fn needed(&self) -> Vec<bool> {
        let fed: hashbrown::HashSet<_> = self.feeds.iter().map(|feed| feed.tensor.node.id()).collect();
        let starts = self.outputs.iter().map(|output| output.node.id());
        self.model
            .main()
            .reachable(starts, |node| (!fed.contains(&node.id())).then(|| node.sources()).into_iter().flatten())
    }

    /// The command that writes `frozen.pb`, with placeholders for `cuts`, unless the file will do as it stands.
    pub fn freezing(&self, cuts: &[Output<'a>]) -> Result<Option<String>> {
        let (origin, needed) = (&self.model.origin, self.needed());
        let has_variables = self.model.main().nodes_of(Trait::Variable).any(|variable| needed[variable.id()]);
        if origin.format == Format::GraphDef && !origin.text && !origin.unpacked && !has_variables && cuts.is_empty() {
            return Ok(None);
        }
        let mut words = vec!["tftui freeze".to_owned(), quote::shell(&self.path)];
        let has_choice = self.model.meta.as_ref().is_some_and(|meta| meta.tag_sets.len() > 1);
        words.extend(has_choice.then(|| format!("--tags={}", quote::shell(self.tags().join(",")))));
        match self.checkpoint() {
            Some(prefix) if has_variables => words.push(format!("--checkpoint={}", quote::shell(prefix))),
            None if has_variables => {
                return Err(Error::missing("the graph has variables, but no checkpoint with their values was found")
                    .hint(Hint::NameCheckpoint));
            }
            _ => {}
        }
        if !cuts.is_empty() {
            words.push(format!("--inputs={}", listed(cuts.iter().map(|cut| cut.name()))?));
        }
        words.push(format!("--outputs={} -o frozen.pb", listed(self.outputs.iter().map(|output| output.name()))?));
        Ok(Some(words.join(" ")))
    }
}

/// Names as one shell word, with commas between them.
pub fn listed(names: impl Iterator<Item = String> + Clone) -> Result<String> {
    match names.clone().find(|name| name.contains(',')) {
        Some(name) => {
            Err(Error::new(format!("the name {name} holds a comma, which a list on the command line cannot"))
                .advise("`--for python` takes any name."))
        }
        None => Ok(quote::shell(joined(names, ","))),
    }
}

fn parts(tensors: &[SignatureTensor]) -> impl Iterator<Item = &SignatureTensor> {
    tensors.iter().flat_map(SignatureTensor::parts)
}

fn signature_named<'a>(model: &'a Model, key: &str) -> Result<&'a Signature> {
    let keys = model.signatures.iter().map(|signature| signature.key.as_str());
    let found = model.signatures.iter().find(|signature| signature.key == key);
    found.ok_or_else(|| Error::new(format!("no signature is named {key}")).suggest(key, keys))
}

fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.to_owned())
}
