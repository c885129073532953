//! Python scripts, by the way in which each kind of model is loaded. Those that need a session are in `session`.

use std::path::Path;

use super::call::{Call, Feed};
use super::literals::{array, entries, nested, strings};
use super::paths::{PythonPath, import_lines};
use super::template::{joined, render};
use super::{classes, keras, quote, session};
use crate::analysis::traced::TracedFunction;
use crate::error::{Error, Result};
use crate::model::{Envelope, Nest, Output, Signature};
use crate::ops::Dialect;

pub fn script(call: &Call<'_>) -> Result<String> {
    match call.model.dialect() {
        Dialect::TensorFlow => tensorflow(call),
        Dialect::Tflite => interpreter(call),
        Dialect::Keras if call.model.origin.is_in(Envelope::Events) => {
            Err(Error::new("the log describes a Keras model's layers, but holds no model to run")
                .advise("Give the .keras file, the .h5 file or the SavedModel."))
        }
        Dialect::Keras => keras::script(call),
        Dialect::Checkpoint => checkpoint(call),
    }
}

fn checkpoint(call: &Call<'_>) -> Result<String> {
    let missing = || Error::missing("the checkpoint's values are missing").advise("`tftui check` names the file.");
    let path = call.python_checkpoint().ok_or_else(missing)?;
    let imports = import_lines(path.imports.iter().copied());
    Ok(render!("checkpoint.py", imports = imports, preparation = path.lines, checkpoint = path.expression))
}

/// TensorFlow 2's own way if the model is of that kind and is run whole, and otherwise a session.
fn tensorflow(call: &Call<'_>) -> Result<String> {
    let has_objects = call.model.meta.as_ref().is_some_and(|meta| meta.object_graph.is_some());
    let whole = call.saved_model_folder().filter(|_| has_objects && !call.is_chosen);
    match (whole, call.traced, call.signature) {
        (Some(folder), Some(function), _) => traced(call, folder, function).map_or_else(|| session::script(call), Ok),
        (Some(folder), None, Some(signature)) => by_signature(call, folder, signature),
        _ => session::script(call),
    }
}

fn by_signature<'a>(call: &Call<'a>, folder: &Path, signature: &'a Signature) -> Result<String> {
    let path = PythonPath::of_folder(folder);
    Ok(render!(
        "signature.py",
        imports = import_lines(path.imports.iter().copied()),
        preparation = path.lines,
        folder = path.expression,
        tags = strings(call.tags()),
        key = quote::python(&signature.key),
        feeds = entries(call.keyed_feeds(signature)?.iter().map(|(key, feed)| (*key, feed))),
    ) + &classes::by_key(call))
}

/// `None` unless it is a method of the loaded object itself, with arguments that can be written out.
fn traced(call: &Call<'_>, folder: &Path, function: &TracedFunction) -> Option<String> {
    let [name] = &function.path[..] else { return None };
    let (by_keyword, positional): (Vec<_>, Vec<_>) = function.arguments.iter().partition(|it| it.is_keyword);
    let arguments = Nest::Tuple(vec![
        Nest::List(positional.into_iter().map(|argument| argument.value.clone()).collect()),
        Nest::Dict(by_keyword.into_iter().map(|argument| (argument.name.clone(), argument.value.clone())).collect()),
    ]);
    let leaf = |(key, feed): (&str, Feed<'_>)| {
        (format!("tf.constant({})", array(&feed)), format!("{}: {}", quote::comment(key), feed.remark))
    };
    let path = PythonPath::of_folder(folder);
    Some(
        render!(
            "traced.py",
            imports = import_lines(path.imports.iter().copied()),
            preparation = path.lines,
            folder = path.expression,
            tags = strings(call.tags()),
            name = quote::python(name),
            arguments = nested(&arguments, call.keyed_feeds(call.signature?).ok()?.into_iter().map(leaf))?,
        ) + &classes::of_only_output(call),
    )
}

fn interpreter(call: &Call<'_>) -> Result<String> {
    call.require_outputs()?;
    let index = |tensor: Output<'_>| tensor.index().unwrap_or_default();
    let (feeds, run) = match call.signature.filter(|_| !call.is_chosen) {
        Some(signature) => {
            let feeds = entries(call.keyed_feeds(signature)?.iter().map(|(key, feed)| (*key, feed)));
            (feeds, render!("run_by_key.py", key = quote::python(&signature.key)) + &classes::by_key(call))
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
            let classes = classes::lines(call, |_, output| Some(format!("interpreter.get_tensor({})", index(output))));
            (
                joined(call.feeds.iter().map(line), "\n"),
                render!("run_by_index.py", outputs = joined(outputs, ", ")) + &classes,
            )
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
