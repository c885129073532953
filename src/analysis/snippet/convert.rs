//! Shell commands that convert a model to ONNX or TFLite.

use super::call::{Call, listed};
use super::python::{cut_keras, load_keras};
use super::spellings::without_first_port;
use super::template::{joined, render};
use super::{quote, unsuitable};
use crate::error::{Error, Result};
use crate::model::{Format, Output};
use crate::ops::Dialect;

/// What a converter is given.
enum Source {
    SavedModel { folder: String, tags: String, key: String },
    GraphDef(String),
}

pub fn to_onnx(call: &Call<'_>) -> Result<String> {
    const COMMAND: &str = "python3 -m tf2onnx.convert --output model.onnx";
    if call.model.origin.format == Format::Tflite {
        if call.model.origin.unpacked {
            return Err(
                Error::unsupported("tf2onnx does not read compressed files").advise("Unpack it with gunzip first.")
            );
        }
        let outputs =
            call.is_chosen.then(|| names("--outputs", call.outputs.iter().copied(), Output::name)).transpose()?;
        return Ok(command("", COMMAND, [Some(format!("--tflite={}", quote::shell(&call.path))), outputs]));
    }
    // tf2onnx cannot read an input pipeline, even one that it is told to leave out.
    let fed = call.feeds.iter().map(|feed| feed.tensor);
    let cuts: Vec<_> = fed.clone().filter(|tensor| tensor.node.op() != "Placeholder").collect();
    let (preparation, source) = source(call, &cuts)?;
    let flags = match source {
        Source::SavedModel { folder, tags, key } => {
            [Some(format!("--saved-model={folder}")), Some(format!("--tag={tags} --signature_def={key}")), None, None]
        }
        Source::GraphDef(path) => {
            let defaults = || names("--use_default", call.defaults.iter().copied(), without_first_port);
            [
                Some(format!("--graphdef={path}")),
                Some(format!("--inputs={}", listed(fed.map(name_after_cut).collect::<Result<Vec<_>>>()?.into_iter())?)),
                Some(names("--outputs", call.outputs.iter().copied(), Output::name)?),
                (!call.defaults.is_empty()).then(defaults).transpose()?,
            ]
        }
    };
    Ok(command(&preparation, COMMAND, flags))
}

pub fn to_tflite(call: &Call<'_>) -> Result<String> {
    if call.model.origin.format == Format::Tflite {
        return Err(Error::new("this is a TFLite model already"));
    }
    let (mut preparation, source) = source(call, &[])?;
    let flags = match source {
        Source::SavedModel { folder, tags, key } => {
            vec![
                format!("--saved_model_dir={folder}"),
                format!("--saved_model_tag_set={tags} --saved_model_signature_key={key}"),
            ]
        }
        Source::GraphDef(path) => {
            let shapes = call.feeds.iter().map(|feed| joined(&feed.sample.dims, ","));
            if call.feeds.iter().any(|feed| call.analysis.shapes().of(feed.tensor.key()).count().is_none()) {
                preparation += "# The model leaves some sizes open. Put your own in --input_shapes.\n";
            }
            vec![
                format!("--enable_v1_converter --graph_def_file={path}"),
                names("--input_arrays", call.feeds.iter().map(|feed| feed.tensor), without_first_port)?,
                format!("--input_shapes={}", quote::shell(joined(shapes, ":"))),
                names("--output_arrays", call.outputs.iter().copied(), without_first_port)?,
            ]
        }
    };
    Ok(command(&preparation, "tflite_convert --output_file=model.tflite", flags.into_iter().map(Some)))
}

/// The model in a form that converters read, after the lines that it takes to get it into that form.
fn source<'a>(call: &Call<'a>, cuts: &[Output<'a>]) -> Result<(String, Source)> {
    if call.model.origin.format == Format::Keras {
        let exported =
            Source::SavedModel { folder: "exported".into(), tags: "serve".into(), key: "serving_default".into() };
        return Ok((render!("export_keras.sh", load = load_keras(call)?, cut = cut_keras(call)), exported));
    }
    call.require_outputs()?;
    if call.model.dialect() != Dialect::TensorFlow {
        return Err(unsuitable(call, "a converter needs a graph with its weights"));
    }
    if let (Some(folder), Some(signature), false) = (call.saved_model_folder(), call.signature, call.is_chosen) {
        let (tags, key) = (quote::shell(call.tags().join(",")), quote::shell(&signature.key));
        return Ok((String::new(), Source::SavedModel { folder: quote::shell(folder), tags, key }));
    }
    if call.feeds.is_empty() {
        return Err(Error::new("the outputs depend on no input, and a converter needs one"));
    }
    let switches = call.feeds.iter().filter(|feed| feed.is_switch);
    let notes =
        switches.map(|feed| format!("# {} stays an input: {}.\n", quote::comment(&feed.tensor.name()), feed.remark));
    Ok(match (joined(notes, ""), call.freezing(cuts)?) {
        (notes, Some(freezing)) => (format!("{freezing}\n{notes}"), Source::GraphDef("frozen.pb".to_owned())),
        (notes, None) => (notes, Source::GraphDef(quote::shell(&call.path))),
    })
}

/// `tftui freeze --inputs` gives the placeholder for `batch:1` the name `batch_1`, if that is free.
fn name_after_cut(tensor: Output<'_>) -> Result<String> {
    let own = format!("{}_{}", tensor.node.name(), tensor.port);
    match (tensor.port, tensor.node.graph().find(&own)) {
        (0, _) => Ok(tensor.name()),
        (_, None) => Ok(own + ":0"),
        (_, Some(_)) => Err(Error::new(format!("{} has to become a placeholder with a new name first", tensor.name()))
            .advise("Run `tftui freeze` with --inputs, and ask for the snippet of the file that it writes.")),
    }
}

fn names<'a>(
    flag: &str,
    tensors: impl Iterator<Item = Output<'a>> + Clone,
    spell: fn(Output<'a>) -> String,
) -> Result<String> {
    Ok(format!("{flag}={}", listed(tensors.map(spell))?))
}

fn command(preparation: &str, start: &str, flags: impl IntoIterator<Item = Option<String>>) -> String {
    format!("{preparation}{start} \\\n  {}\n", joined(flags.into_iter().flatten(), " \\\n  "))
}
