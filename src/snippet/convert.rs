//! Shell commands that convert a model to ONNX or TFLite.

use super::call::{Call, Feed, listed};
use super::frozen::FrozenGraph;
use super::keras::{cut_keras, load_keras};
use super::paths::is_pattern;
use super::quote;
use super::template::{joined, render};
use crate::error::{Error, Result};
use crate::model::{Envelope, MAIN, Output};
use crate::ops::{Dialect, Trait};

/// What a converter is given. The strings are shell words.
enum Convertible<'a> {
    SavedModel { folder: String, tags: String, key: String },
    Graph(FrozenGraph<'a>),
}

pub fn to_onnx(call: &Call<'_>) -> Result<String> {
    const COMMAND: &str = "python3 -m tf2onnx.convert --output model.onnx";
    if call.model.dialect() == Dialect::Tflite {
        if call.model.origin.unpacked {
            return Err(Error::new("tf2onnx does not read compressed files").advise("Unpack it with gunzip first."));
        }
        if call.outputs.iter().any(|output| output.node.graph().id() != MAIN) {
            return Err(Error::new(
                "tf2onnx converts only the first subgraph of a TFLite model, which lacks these outputs",
            )
            .advise("Convert the model that this file was made from."));
        }
        let outputs = call.is_chosen.then(|| flag("--outputs", call.outputs.iter().map(|it| it.name()))).transpose()?;
        return Ok(command(
            "",
            COMMAND,
            std::iter::once(format!("--tflite={}", quote::shell(&call.path))).chain(outputs),
        ));
    }
    // tf2onnx cannot read an input pipeline, even one that it is told to leave out. And it takes one tag only.
    let is_piped = |tensor: &Output<'_>| !tensor.node.is(Trait::Placeholder) || tensor.node.is(Trait::HasDefault);
    let cuts: Vec<_> = call.feeds.iter().map(|feed| feed.tensor).filter(is_piped).collect();
    let (preparation, convertible) = convertible(call, &cuts, call.tags().len() == 1)?;
    let flags = match convertible {
        Convertible::SavedModel { folder, tags, key } => {
            vec![format!("--saved-model={folder}"), format!("--tag={tags} --signature_def={key}")]
        }
        Convertible::Graph(graph) => {
            let mut flags = vec![
                format!("--graphdef={}", quote::shell(graph.path(call))),
                onnx_inputs(call, &graph.feeds)?,
                flag("--outputs", graph.fetches.into_iter())?,
            ];
            if !graph.defaults.is_empty() {
                flags.push(flag("--use_default", graph.defaults.iter().map(|name| node_name(name)))?);
            }
            flags
        }
    };
    Ok(command(&preparation, COMMAND, flags))
}

/// tf2onnx takes an input of unknown rank for a scalar, so such a one is written `x:0[-1,-1]`.
fn onnx_inputs(call: &Call<'_>, feeds: &[Feed<'_>]) -> Result<String> {
    let input = |feed: &Feed<'_>| {
        let (name, rank) = (listed(std::slice::from_ref(&feed.name))?, feed.sample.dims.len());
        let needs_rank = rank > 0 && call.analysis.shapes().of(feed.tensor.key()).dims().is_none();
        Ok(if needs_rank { format!("{name}[{}]", vec!["-1"; rank].join(",")) } else { name })
    };
    Ok(format!("--inputs={}", quote::shell(feeds.iter().map(input).collect::<Result<Vec<_>>>()?.join(","))))
}

pub fn to_tflite(call: &Call<'_>) -> Result<String> {
    let (mut preparation, convertible) = convertible(call, &[], true)?;
    let flags = match convertible {
        Convertible::SavedModel { folder, tags, key } => vec![
            format!("--saved_model_dir={folder}"),
            format!("--saved_model_tag_set={tags} --saved_model_signature_key={key}"),
        ],
        Convertible::Graph(graph) => {
            let shapes = graph.feeds.iter().map(|feed| joined(&feed.sample.dims, ","));
            if graph.feeds.iter().any(|feed| call.analysis.shapes().of(feed.tensor.key()).count().is_none()) {
                preparation += "# The model leaves some sizes open. Put your own in --input_shapes.\n";
            }
            vec![
                format!("--enable_v1_converter --graph_def_file={}", quote::shell(graph.path(call))),
                flag("--input_arrays", graph.feeds.iter().map(|feed| node_name(&feed.name)))?,
                format!("--input_shapes={}", quote::shell(joined(shapes, ":"))),
                flag("--output_arrays", graph.fetches.iter().map(|name| node_name(name)))?,
            ]
        }
    };
    Ok(command(&preparation, "tflite_convert --output_file=model.tflite", flags))
}

/// The model in a form that converters read, after the lines that it takes to get it into that form.
fn convertible<'a>(call: &Call<'a>, cuts: &[Output<'a>], takes_its_tags: bool) -> Result<(String, Convertible<'a>)> {
    match call.model.dialect() {
        Dialect::TensorFlow => call.require_outputs()?,
        Dialect::Keras if !call.model.origin.is_in(Envelope::Events) => {
            let (folder, tags, key) = ("exported".into(), "serve".into(), "serving_default".into());
            let export = render!("export_keras.sh", load = load_keras(call)?, cut = cut_keras(call));
            return Ok((export, Convertible::SavedModel { folder, tags, key }));
        }
        Dialect::Tflite => return Err(Error::new("this is a TFLite model already")),
        Dialect::Keras | Dialect::Checkpoint => {
            call.require_outputs()?;
            return Err(call.unsuitable("a converter needs a graph with its weights"));
        }
    }
    let is_whole = takes_its_tags && !call.is_chosen && !call.needs_inlining();
    let folder = call.saved_model_folder().filter(|folder| is_whole && !is_pattern(folder));
    if let Some((folder, signature)) = folder.zip(call.signature) {
        let (tags, key) = (quote::shell(call.tags().join(",")), quote::shell(&signature.key));
        return Ok((String::new(), Convertible::SavedModel { folder: quote::shell(folder), tags, key }));
    }
    let graph = FrozenGraph::without_switches(call, cuts)?;
    if graph.feeds.is_empty() {
        return Err(Error::new("the outputs depend on no input, and a converter needs one"));
    }
    let switches = graph.feeds.iter().filter(|feed| feed.is_switch);
    let notes = switches.map(|feed| format!("# {} stays an input: {}.", quote::comment(&feed.name), feed.remark));
    let lines = graph.command().into_iter().chain(notes).map(|line| line + "\n").collect();
    Ok((lines, Convertible::Graph(graph)))
}

/// `node` for output 0, and `node:1` for the others.
fn node_name(tensor: &str) -> String {
    tensor.strip_suffix(":0").unwrap_or(tensor).to_owned()
}

fn flag(flag: &str, names: impl Iterator<Item = String>) -> Result<String> {
    Ok(format!("{flag}={}", quote::shell(listed(&names.collect::<Vec<_>>())?)))
}

fn command(preparation: &str, start: &str, flags: impl IntoIterator<Item = String>) -> String {
    format!("{preparation}{start} \\\n  {}\n", joined(flags, " \\\n  "))
}
