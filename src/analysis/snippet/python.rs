//! Python scripts, by the way in which each kind of model is loaded. Those that need a session are in `session`.

use super::call::{Call, Feed};
use super::sample::Value;
use super::template::{joined, render};
use super::{quote, session};
use crate::error::{Error, Result};
use crate::model::{Format, Output};
use crate::ops::Dialect;
use crate::tensor::{DType, Number};

pub fn script(call: &Call<'_>) -> Result<String> {
    let (model, origin) = (call.model, &call.model.origin);
    let has_objects = model.meta.as_ref().is_some_and(|meta| meta.object_graph.is_some());
    match (origin.format, call.saved_model_folder(), call.signature) {
        (Format::Checkpoint, ..) => {
            let missing =
                || Error::missing("the checkpoint's values are missing").advise("`tftui check` names the file.");
            let prefix = call.checkpoint().ok_or_else(missing)?;
            Ok(render!("checkpoint.py", checkpoint = quote::python(call.shard_pattern(prefix))))
        }
        (Format::Tflite, ..) => interpreter(call),
        (Format::Keras, ..) if model.ends.is_none() && is_hdf5_of_weights(call) => {
            Ok(render!("hdf5.py", path = quote::python(&call.path)))
        }
        (Format::Keras, ..) => keras(call),
        _ if model.dialect() != Dialect::TensorFlow => {
            Err(Error::new("the log describes a Keras model's layers, but holds no model to run")
                .advise("Give the .keras file, the .h5 file or the SavedModel."))
        }
        (_, Some(folder), Some(signature)) if has_objects && !call.is_chosen => Ok(render!(
            "signature.py",
            folder = quote::python(folder),
            tags = strings(call.tags()),
            key = quote::python(&signature.key),
            feeds = entries(call.keyed_feeds(signature)?.iter().map(|(key, feed)| (quote::python(key), feed))),
        )),
        _ => session::script(call),
    }
}

pub fn strings(texts: impl IntoIterator<Item = impl AsRef<std::ffi::OsStr>>) -> String {
    joined(texts.into_iter().map(quote::python), ", ")
}

/// The lines of a dictionary of sample input.
pub fn entries<'a>(feeds: impl Iterator<Item = (String, &'a Feed<'a>)>) -> String {
    joined(feeds.map(|(key, feed)| format!("{key}: {},  # {}", array(feed), feed.remark)), "\n")
}

fn array(feed: &Feed<'_>) -> String {
    let value = match &feed.sample.value {
        Value::Flag(flag) => (if *flag { "True" } else { "False" }).to_owned(),
        Value::Number(number) if feed.dtype.number() == Number::Float => format!("{number:?}"),
        Value::Number(number) => number.to_string(),
        Value::Text(text) => quote::python_bytes(text.as_bytes()),
        // NumPy would drop the zeros at the end of bytes that it is given bare.
        Value::Bytes(bytes) => format!("np.array({}, object)", quote::python_bytes(bytes)),
    };
    let dtype = match (feed.dtype, feed.dtype.number()) {
        (_, Number::Other) => "object".to_owned(),
        (DType::Bool, _) => "bool".to_owned(),
        (DType::Bfloat16, _) => "\"bfloat16\"".to_owned(),
        (dtype, _) => format!("np.{}", dtype.name().trim_start_matches('q')),
    };
    format!("np.full([{}], {value}, {dtype})", joined(&feed.sample.dims, ", "))
}

fn interpreter(call: &Call<'_>) -> Result<String> {
    call.require_outputs()?;
    let index = |tensor: Output<'_>| tensor.index().unwrap_or_default();
    let (feeds, run) = match call.signature.filter(|_| !call.is_chosen) {
        Some(signature) => {
            let feeds = entries(call.keyed_feeds(signature)?.iter().map(|(key, feed)| (quote::python(key), feed)));
            (feeds, render!("run_by_key.py", key = quote::python(&signature.key)))
        }
        None => {
            let line = |feed: &Feed<'_>| {
                format!(
                    "{}: {},  # {}: {}",
                    index(feed.tensor),
                    array(feed),
                    quote::comment(&feed.tensor.label()),
                    feed.remark
                )
            };
            let outputs =
                call.outputs.iter().map(|&output| format!("{}: {}", index(output), quote::python(output.label())));
            (joined(call.feeds.iter().map(line), "\n"), render!("run_by_index.py", outputs = joined(outputs, ", ")))
        }
    };
    let path = quote::python(&call.path);
    let (imports, read, mut options) = match call.model.origin.unpacked {
        true => (
            "import gzip\nfrom pathlib import Path\n\n",
            render!("unpack.py", path = path),
            "model_content=data".to_owned(),
        ),
        false => ("", String::new(), format!("model_path={path}")),
    };
    options.extend(call.is_chosen.then_some(", experimental_preserve_all_tensors=True"));
    Ok(render!("interpreter.py", imports = imports, read = read, options = options, feeds = feeds, run = run))
}

fn keras(call: &Call<'_>) -> Result<String> {
    let load = load_keras(call)?;
    // A model that is cut at chosen outputs takes a list, whatever the original took.
    let (open, feeds, close) = match call.signature.filter(|_| !call.is_chosen) {
        Some(signature) => {
            ("{", entries(call.keyed_feeds(signature)?.iter().map(|(key, feed)| (quote::python(key), feed))), "}")
        }
        None => {
            let line = |feed: &Feed<'_>| {
                format!("{},  # {}: {}", array(feed), quote::comment(&feed.tensor.label()), feed.remark)
            };
            ("[", joined(call.feeds.iter().map(line), "\n"), "]")
        }
    };
    let argument = if open == "[" && call.feeds.len() == 1 { "inputs[0]" } else { "inputs" };
    Ok(render!(
        "keras.py",
        load = load,
        cut = cut_keras(call),
        open = open,
        feeds = feeds,
        close = close,
        argument = argument
    ))
}

fn is_hdf5_of_weights(call: &Call<'_>) -> bool {
    !call.model.origin.unpacked && call.path.extension().is_none_or(|extension| extension != "keras")
}

/// The lines that leave a Keras model in `model`.
pub fn load_keras(call: &Call<'_>) -> Result<String> {
    let origin = &call.model.origin;
    if call.model.ends.is_none() || call.outputs.is_empty() {
        return Err(Error::unsupported(
            "the file does not say how its layers are wired, so it cannot run without the model's code",
        )
        .advise("Build the model in Python, and call its load_weights."));
    }
    if origin.unpacked {
        return Err(Error::unsupported("Keras does not read compressed files").advise("Unpack it with gunzip first."));
    }
    let is_old = |fact: &(&str, String)| {
        fact.0 == "Written by" && ["Keras 1", "Keras 2"].iter().any(|old| fact.1.starts_with(old))
    };
    let mut lines =
        if origin.facts.iter().any(is_old) { render!("import_keras2.py") } else { "import keras\n\n".to_owned() };
    if call.model.graphs().iter().any(|graph| graph.nodes().any(|node| node.carries_code())) {
        lines +=
            "# The file holds Python code, in Lambda layers. Add safe_mode=False only if you trust it, and beware\n";
        lines += "# that Keras runs the code of an .h5 file without asking in all but its latest versions.\n";
    }
    let is_folder = origin.files.iter().any(|file| file.name() == "config.json");
    let path = call.path.parent().filter(|_| is_folder).unwrap_or(&call.path);
    Ok(lines + &format!("model = keras.models.load_model({}, compile=False)", quote::python(path)))
}

/// The line that ends a Keras model at the chosen layers.
pub fn cut_keras(call: &Call<'_>) -> String {
    let layer_output = |output: &Output<'_>| {
        let (node, shared) = (output.node, output.node.attr_text("shared_layer"));
        let layer = format!("model.get_layer({})", quote::python(shared.as_deref().unwrap_or(node.name())));
        if shared.is_none() && call.model.callees(node).is_empty() {
            return format!("{layer}.output")
                + &if node.ports().len() > 1 { format!("[{}]", output.port) } else { String::new() };
        }
        // `output` is that of a layer's first call, which for a nested model is the one that built it.
        let later = node.graph().nodes().skip(node.id().index() + 1);
        let from_end =
            1 + later.take_while(|next| shared.is_some() && next.attr_text("shared_layer") == shared).count();
        format!("tf.nest.flatten({layer}._inbound_nodes[-{from_end}].output_tensors)[{}]", output.port)
    };
    match call.is_chosen {
        true => format!("model = keras.Model(model.inputs, [{}])", joined(call.outputs.iter().map(layer_output), ", ")),
        false => String::new(),
    }
}
