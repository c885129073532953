//! `tftui io`

use serde::Serialize;

use super::guide::{self, FactRow};
use super::json::{Object, Tensor};
use super::model_args::ModelArgs;
use super::out::{self, DIM, PLAIN, STRONG, TYPE, type_text};
use super::traced::{self, TracedRow};
use super::{Out, Status};
use crate::analysis::Analysis;
use crate::analysis::interface::{End, describe_producer, outputs_title};
use crate::analysis::roles::ModeInput;
use crate::analysis::trace::trace;
use crate::error::Result;
use crate::model::{Model, Output, Signature, SignatureTensor};
use crate::ops::Dialect;
use crate::sorting::Arrange;
use crate::tensor::{DType, Element, Shape};
use crate::text::grouped;

/// Without `--all`, the alternatives to the main outputs are cut to this many.
const SHOWN_ALTERNATIVES: usize = 8;

/// Print what to feed a model and what to fetch from it
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tftui io model.pb
  tftui io model.ckpt-100.meta      Finds the prediction behind the loss, and sets the labels apart
  tftui io export/ --json | jq -r '.outputs[0].name'")]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,
    /// List every other candidate for an output, not just the first few
    #[arg(long)]
    all: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Answer<'a> {
    inputs: Vec<EndRow<'a>>,
    training_inputs: Vec<EndRow<'a>>,
    outputs: Vec<EndRow<'a>>,
    signatures: Object<&'a str, SignatureRow<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    traced_functions: Option<Object<&'a str, TracedRow<'a>>>,
    guide: Vec<FactRow<'a>>,
    warnings: &'a [String],
}

#[derive(Serialize)]
struct EndRow<'a> {
    #[serde(flatten)]
    tensor: Tensor,
    reason: &'a str,
    main: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    index: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    switch: Option<ModeInput>,
    #[serde(flatten)]
    producer: Option<Producer<'a>>,
}

#[derive(Serialize)]
struct Producer<'a> {
    producer: &'a str,
    producer_function: Option<&'a str>,
}

#[derive(Serialize)]
struct SignatureRow<'a> {
    inputs: Object<&'a str, KeyRow<'a>>,
    outputs: Object<&'a str, KeyRow<'a>>,
}

#[derive(Serialize)]
struct KeyRow<'a> {
    name: &'a str,
    dtype: Option<DType>,
    shape: &'a Shape,
    #[serde(skip_serializing_if = "Option::is_none")]
    components: Option<Vec<KeyRow<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    default: Option<Vec<Element>>,
    #[serde(flatten)]
    producer: Option<Producer<'a>>,
}

pub fn run(args: Args, out: &mut Out) -> Result<Status> {
    let analysis = args.model.open()?;
    let interface = analysis.interface_with_shapes();
    match args.json {
        true => out.json(&answer(analysis))?,
        false => {
            print(out, analysis, args.all)?;
            out.finish()?;
            interface.warnings.iter().for_each(|warning| out::warning(warning));
        }
    }
    Ok(Status::Fine)
}

fn answer<'a>(analysis: &'a Analysis) -> Answer<'a> {
    let (model, interface) = (analysis.model(), analysis.interface());
    let rows = |ends: &'a [End]| ends.iter().map(|end| EndRow::of(analysis, end)).collect();
    let side = |tensors: &'a [SignatureTensor], is_output| {
        Object(tensors.iter().map(|tensor| (tensor.key.as_str(), KeyRow::of(model, tensor, is_output))).collect())
    };
    let signatures = model.signatures.iter().map(|Signature { key, inputs, outputs }| {
        (key.as_str(), SignatureRow { inputs: side(inputs, false), outputs: side(outputs, true) })
    });
    Answer {
        inputs: rows(&interface.inputs),
        training_inputs: rows(&interface.training_inputs),
        outputs: rows(&interface.outputs),
        signatures: Object(signatures.collect()),
        traced_functions: traced::rows(analysis),
        guide: guide::rows(analysis.guide()),
        warnings: &interface.warnings,
    }
}

impl<'a> EndRow<'a> {
    fn of(analysis: &'a Analysis, end: &'a End) -> Self {
        let output = analysis.model().output(end.tensor);
        Self {
            tensor: tensor_of(analysis, end),
            reason: &end.reason,
            main: end.is_main,
            index: output.index(),
            switch: end.switch,
            producer: end.producer.map(|producer| Producer::of(analysis.model().output(producer))),
        }
    }
}

impl<'a> Producer<'a> {
    fn of(producer: Output<'a>) -> Self {
        let function = Some(producer.node.graph().name()).filter(|name| !name.is_empty());
        Self { producer: producer.node.name(), producer_function: function }
    }
}

impl<'a> KeyRow<'a> {
    fn of(model: &'a Model, tensor: &'a SignatureTensor, is_output: bool) -> Self {
        let components = tensor.components.iter().map(|part| Self::of(model, part, is_output));
        Self {
            name: &tensor.name,
            dtype: tensor.dtype,
            shape: &tensor.shape,
            default: tensor.default_elements(),
            components: (!tensor.components.is_empty()).then(|| components.collect()),
            producer: producer_of(model, tensor).filter(|_| is_output).map(Producer::of),
        }
    }
}

fn tensor_of(analysis: &Analysis, end: &End) -> Tensor {
    let output = analysis.model().output(end.tensor);
    Tensor { name: output.name(), dtype: output.dtype(), shape: analysis.shape_of_end(end.tensor) }
}

fn producer_of<'a>(model: &'a Model, tensor: &SignatureTensor) -> Option<Output<'a>> {
    Some(trace(model, model.output(tensor.output?)))
}

fn print(out: &mut Out, analysis: &Analysis, all: bool) -> Result<()> {
    let (model, interface) = (analysis.model(), analysis.interface());
    if !analysis.traced_functions().is_empty() {
        return traced::print(out, analysis).and_then(|()| guide::print(out, analysis.guide(), usize::MAX));
    }
    let mut sections = Sections { out, is_first: true };
    // A TensorFlow signature says all that the lists would, and with its keys.
    let has_lists = model.signatures.is_empty() || model.ends.is_some();
    if has_lists {
        let (main, others) = interface.outputs.split_at(interface.main_outputs().count());
        let shown = if all { others.len() } else { others.len().min(SHOWN_ALTERNATIVES) };
        sections.ends(analysis, "Inputs", &interface.inputs)?;
        sections.ends(analysis, outputs_title(model), main)?;
        sections.ends(analysis, "Other candidates", &others[..shown])?;
        if shown < others.len() {
            sections
                .out
                .line(DIM, &format!("  and {} more, which --all lists", grouped((others.len() - shown) as u64)))?;
        }
    }
    let mut signatures: Vec<_> = model.signatures.iter().collect();
    let main = model.main_signature();
    signatures.arrange_by_key(|&signature| !main.is_some_and(|main| std::ptr::eq(main, signature)));
    signatures.into_iter().try_for_each(|signature| sections.signature(model, signature))?;
    if !has_lists {
        let stated = model.main_signature().into_iter().flat_map(|main| &main.inputs).flat_map(SignatureTensor::parts);
        let stated: hashbrown::HashSet<_> = stated.filter_map(|part| part.output).collect();
        let unstated: Vec<_> = interface.inputs.iter().filter(|end| !stated.contains(&end.tensor)).cloned().collect();
        sections.ends(analysis, "Inputs that the signature leaves out", &unstated)?;
    }
    sections.ends(analysis, "Training inputs", &interface.training_inputs)?;
    let is_empty = sections.is_first;
    if !is_empty {
        guide::print(out, analysis.guide(), usize::MAX)?;
    }
    match (is_empty, model.dialect()) {
        (true, _) if model.main().listed_nodes().len() == 0 => out.line(
            PLAIN,
            "This file holds no graph, so it has no inputs or outputs. `tftui weights` lists its tensors.",
        ),
        (true, _) => out.line(PLAIN, "No inputs or outputs were found. `tftui nodes` lists every node."),
        (false, Dialect::TensorFlow) => out.line(PLAIN, "").and_then(|()| out.line(DIM, which_name(model))),
        (false, Dialect::Tflite | Dialect::Keras | Dialect::Checkpoint) => Ok(()),
    }
}

fn which_name(model: &Model) -> &'static str {
    match model.signatures.is_empty() {
        true => "x:0 is output 0 of the node x. Sessions and tf2onnx take x:0; freezing, TFLite and OpenCV take x.",
        false => "TensorFlow Serving and model.signatures take the keys; sessions and the C API take the tensors.",
    }
}

struct Sections<'a> {
    out: &'a mut Out,
    is_first: bool,
}

impl Sections<'_> {
    fn title(&mut self, title: &str) -> Result<()> {
        match std::mem::take(&mut self.is_first) {
            true => self.out.line(STRONG, title),
            false => self.out.heading(title),
        }
    }

    fn ends(&mut self, analysis: &Analysis, title: &str, ends: &[End]) -> Result<()> {
        if ends.is_empty() {
            return Ok(());
        }
        self.title(title)?;
        let row = |end: &End| {
            let output = analysis.model().output(end.tensor);
            [output.label(), tensor_of(analysis, end).type_text(), end.reason.clone()]
        };
        self.out.table("  ", [PLAIN, TYPE, DIM], ends.iter().map(row))
    }

    fn signature(&mut self, model: &Model, signature: &Signature) -> Result<()> {
        self.title(&format!("Signature {}", signature.key))?;
        let mut rows = Vec::new();
        for (side, tensors) in [("in", &signature.inputs), ("out", &signature.outputs)] {
            for (whole, part) in tensors.iter().flat_map(|whole| whole.parts().map(move |part| (whole, part))) {
                let key =
                    if whole.components.is_empty() { whole.key.clone() } else { format!("{}.{}", whole.key, part.key) };
                let remark = match producer_of(model, part) {
                    None => "not in the graph".to_owned(),
                    Some(_) if side == "in" => whole.describe_default().unwrap_or_default(),
                    Some(producer) if Some(producer.key()) == part.output => String::new(),
                    Some(producer) => format!("from {}", describe_producer(producer)),
                };
                rows.push([side.to_owned(), key, part.name.clone(), type_text(part.dtype, &part.shape), remark]);
            }
        }
        self.out.table("  ", [DIM, PLAIN, PLAIN, TYPE, DIM], rows)
    }
}
