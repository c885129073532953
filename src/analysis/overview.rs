//! The labelled facts that introduce a model.

use super::Analysis;
use super::parameters::Parameters;
use super::traced::{self, TracedFunction};
use crate::model::{Model, SignatureTensor};
use crate::ops::Dialect;
use crate::text::{byte_size, compact, first_few, grouped};

const MOST_TRACED: usize = 4;

/// Parameters are left out until they have been counted.
pub fn facts(model: &Model, parameters: Option<&Parameters>) -> Vec<(&'static str, String)> {
    let origin = &model.origin;
    let mut facts = vec![("File", origin.path.display().to_string()), ("Format", origin.describe())];
    facts.extend(origin.checkpoint.iter().map(|prefix| ("Checkpoint", prefix.display().to_string())));
    facts.extend(origin.facts.iter().cloned());
    let holds_constants = match model.dialect() {
        Dialect::TensorFlow => {
            facts.push(("Producer", super::release::describe(model.main().producer())));
            true
        }
        Dialect::Tflite | Dialect::Keras | Dialect::Checkpoint => false,
    };
    if let Some(meta) = model.meta.as_ref().filter(|meta| !meta.tags.is_empty() || meta.tag_sets.len() > 1) {
        let others: Vec<_> = meta
            .tag_sets
            .iter()
            .filter(|tags| **tags != meta.tags)
            .map(|tags| format!("--tags '{}'", tags.join(",")))
            .collect();
        let also =
            if others.is_empty() { String::new() } else { format!("  (also {})", first_few(&others, others.len())) };
        facts.push(("Tags", meta.tags.join(", ") + &also));
    }
    let function_nodes: usize = model.functions().iter().map(|graph| graph.listed_nodes().len()).sum();
    match model.main().listed_nodes().len() {
        0 if !model.weights.is_empty() => facts.push(("Tensors", grouped(model.weights.len() as u64))),
        nodes => facts.push(("Nodes", grouped(nodes as u64))),
    }
    if !model.functions().is_empty() {
        let functions = grouped(model.functions().len() as u64);
        facts.push(("Functions", format!("{functions}, with {}", crate::text::counted(function_nodes, "node"))));
    }
    if !holds_constants && model.weights.is_empty() {
        facts.push(("Parameters", "none are stored".to_owned()));
    } else if let Some(&Parameters { count, bytes, .. }) = parameters {
        let rounded = if count < 1000 { String::new() } else { format!("{}, ", compact(count)) };
        facts.push(("Parameters", format!("{} ({rounded}{})", grouped(count), byte_size(bytes))));
    }
    let functions = traced::find(model);
    let labels = std::iter::once("Traced").chain(std::iter::repeat(""));
    facts.extend(labels.zip(functions.iter().take(MOST_TRACED).map(describe_traced)));
    let unlisted = functions.len().saturating_sub(MOST_TRACED);
    facts
        .extend((unlisted > 0).then(|| ("", format!("and {} more, which `tftui io` lists", grouped(unlisted as u64)))));
    facts
}

/// `__call__ takes x float32 [?, 3], and gives output_0 float32 [?, 2]`.
fn describe_traced(function: &TracedFunction) -> String {
    let side = |tensors: &[SignatureTensor]| {
        let described = tensors.iter().map(|tensor| {
            format!("{} {} {}", tensor.key, tensor.dtype.map_or("?", |dtype| dtype.name()), tensor.shape)
        });
        if tensors.is_empty() { "nothing".to_owned() } else { first_few(described, tensors.len()) }
    };
    format!("{} takes {}, and gives {}", function.title(), side(&function.inputs), side(&function.outputs))
}

/// The model's ops, the most frequent first, with a few words on which nodes were counted.
pub fn op_counts(analysis: &Analysis) -> (&'static str, Vec<(&str, usize)>) {
    let model = analysis.model();
    match analysis.serving() {
        Some(serving) => ("in the serving function", serving.op_counts(model)),
        None => (if model.functions().is_empty() { "" } else { "outside functions" }, model.main().op_counts()),
    }
}
