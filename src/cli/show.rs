//! `tftui show`, whose flags and text are those of `saved_model_cli show`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::model_args::ModelArgs;
use super::out::PLAIN;
use super::{Out, Status};
use crate::analysis::trace::plain_callee;
use crate::error::{Error, Result};
use crate::format::each_meta_graph;
use crate::model::{MAIN, MetaGraph, Model};
use crate::proto::tensor_info::Encoding;
use crate::proto::{SignatureDef, TensorInfo};
use crate::sorting::Arrange;
use crate::tensor::Shape;

/// Print a SavedModel's tag sets and signatures, as `saved_model_cli show` does
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tftui show --dir export/ --all
  tftui show --dir export/ --tag_set serve --signature_def serving_default

Unlike saved_model_cli, it sorts the ops, and it leaves out the section \"Concrete Functions\", which takes Python.")]
pub struct Args {
    /// The SavedModel
    #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::AnyPath)]
    dir: PathBuf,
    /// The meta graph whose signatures to list, by all of its tags
    #[arg(long = "tag_set", alias = "tag-set", value_name = "A,B")]
    tag_set: Option<String>,
    /// The signature whose inputs and outputs to print
    #[arg(long = "signature_def", alias = "signature-def", value_name = "KEY")]
    signature_def: Option<String>,
    /// Print every meta graph with its signatures and ops
    #[arg(long)]
    all: bool,
    /// Print the ops of the meta graph that --tag_set names
    #[arg(long = "list_ops", alias = "list-ops")]
    list_ops: bool,
}

pub fn run(args: Args, out: &mut Out) -> Result<Status> {
    let tags = args.tag_set.as_ref().filter(|_| !args.all).map(|tags| tags.split(',').map(str::to_owned).collect());
    let has_tags = tags.is_some();
    let model = open(&args, tags)?;
    let meta = meta_of(&model)?;
    let mut lines = Vec::new();
    if args.all {
        match meta.tag_sets.len() {
            1 => lines = everything(&model)?,
            _ => {
                for each in each_meta_graph(&model) {
                    lines.extend(everything(&whole(each)?)?);
                }
            }
        }
    } else if has_tags {
        lines.extend(args.list_ops.then(|| ops_line(&model, meta)));
        lines.extend(signatures(meta, args.signature_def.as_deref())?);
    } else {
        lines.extend(args.list_ops.then(|| "--list_ops must be paired with a tag-set or with --all.".to_owned()));
        lines.push("The given SavedModel contains the following tag-sets:".to_owned());
        let mut tag_sets = meta.tag_sets.clone();
        tag_sets.arrange();
        for mut tags in tag_sets {
            tags.arrange();
            lines.push(python_repr(&tags.join(", ")));
        }
    }
    lines.iter().try_for_each(|line| out.line(PLAIN, line))?;
    Ok(Status::Fine)
}

/// Quietly, since the reader's notes on which meta graph it chose would only mislead here.
fn open(args: &Args, tags: Option<Vec<String>>) -> Result<Model> {
    let mut model_args = ModelArgs::of(args.dir.clone());
    model_args.tags = tags;
    whole(model_args.read()?)
}

fn whole(model: Model) -> Result<Model> {
    match &model.origin.partial {
        Some(reason) => Err(reason.clone().in_file(&model.origin.path)),
        None => Ok(model),
    }
}

fn meta_of(model: &Model) -> Result<&MetaGraph> {
    model.meta.as_ref().ok_or_else(|| {
        Error::new(format!("its format is {}, which has no tag sets", model.origin.format.title()))
            .advise("`tftui io` prints the inputs and outputs of any model.")
            .in_file(&model.origin.path)
    })
}

fn everything(model: &Model) -> Result<Vec<String>> {
    let meta = meta_of(model)?;
    let title = format!("MetaGraphDef with tag-set: '{}' contains the following SignatureDefs:", meta.tags.join(", "));
    let mut lines = vec![String::new(), title];
    for (key, signature) in &meta.signature_defs {
        lines.extend([String::new(), format!("signature_def['{key}']:")]);
        lines.extend(signature_lines(signature).into_iter().map(|line| format!("  {line}")));
    }
    lines.push(ops_line(model, meta));
    Ok(lines)
}

fn signatures(meta: &MetaGraph, key: Option<&str>) -> Result<Vec<String>> {
    let keys = meta.signature_defs.keys().map(String::as_str);
    let Some(key) = key else {
        let title = "The given SavedModel MetaGraphDef contains SignatureDefs with the following keys:".to_owned();
        return Ok(std::iter::once(title).chain(keys.map(|key| format!("SignatureDef key: \"{key}\""))).collect());
    };
    let unknown = || Error::new(format!("no signature is named {key}")).suggest(key, keys);
    meta.signature_defs.get(key).map(signature_lines).ok_or_else(unknown)
}

fn signature_lines(signature: &SignatureDef) -> Vec<String> {
    let mut lines = Vec::new();
    for (side, tensors) in [("input", &signature.inputs), ("output", &signature.outputs)] {
        lines.push(format!("The given SavedModel SignatureDef contains the following {side}(s):"));
        for (key, tensor) in tensors {
            lines.push(format!("  {side}s['{key}'] tensor_info:"));
            lines.extend(tensor_lines(tensor));
        }
    }
    lines.push(format!("Method name is: {}", signature.method_name));
    lines
}

fn tensor_lines(tensor: &TensorInfo) -> [String; 3] {
    let dtype = crate::proto::DataType::try_from(tensor.dtype);
    let dtype = dtype.map_or_else(|_| tensor.dtype.to_string(), |dtype| dtype.as_str_name().to_owned());
    let shape = match tensor.tensor_shape.as_ref().map_or(Shape::scalar(), Shape::from).dims() {
        Some(dims) => format!("({})", dims.iter().map(i64::to_string).collect::<Vec<_>>().join(", ")),
        None => "unknown_rank".to_owned(),
    };
    let name = if let Some(Encoding::Name(name)) = &tensor.encoding { name } else { "" };
    [format!("      dtype: {dtype}"), format!("      shape: {shape}"), format!("      name: {name}")]
}

/// TensorFlow looks into the functions that are called outright, but not into branches, loops or datasets.
fn ops_line(model: &Model, meta: &MetaGraph) -> String {
    let (mut ops, mut reached, mut pending) = (BTreeSet::new(), BTreeSet::new(), vec![MAIN]);
    while let Some(id) = pending.pop() {
        let graph = model.graph(id);
        ops.extend(graph.op_counts().into_iter().map(|(op, _)| op).filter(|op| model.function(op).is_none()));
        let callees = graph.listed_nodes().filter_map(|node| Some(plain_callee(model, node)?.0.id()));
        pending.extend(callees.filter(|&callee| reached.insert(callee)));
    }
    let list = |items: Vec<&str>| items.into_iter().map(python_repr).collect::<Vec<_>>().join(", ");
    let ops = if ops.is_empty() { "set()".to_owned() } else { format!("{{{}}}", list(ops.into_iter().collect())) };
    let tags = list(meta.tags.iter().map(String::as_str).collect());
    format!("The MetaGraph with tag set [{tags}] contains the following ops: {ops}")
}

fn python_repr(text: &str) -> String {
    let text = text.replace('\\', "\\\\");
    match text.contains('\'') && !text.contains('"') {
        true => format!("\"{text}\""),
        false => format!("'{}'", text.replace('\'', "\\'")),
    }
}
