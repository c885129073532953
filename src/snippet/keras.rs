//! Python that loads a Keras model, and a script that runs it.

use super::call::{Call, Feed};
use super::literals::{array, nested};
use super::quote;
use super::template::{joined, render};
use crate::error::{Error, Hint, Result};
use crate::model::{Format, Nest, Output};

pub fn script(call: &Call<'_>) -> Result<String> {
    if call.model.ends.is_none() && is_hdf5_of_weights(call) {
        return Ok(render!("hdf5.py", path = quote::python(&call.path)));
    }
    let load = load_keras(call)?;
    let leaf = |feed: &Feed<'_>| (array(feed), format!("{}: {}", quote::comment(&feed.tensor.label()), feed.remark));
    let inputs = |nesting: &Nest| nested(nesting, call.feeds.iter().map(leaf));
    // A model that is cut at chosen outputs takes a list, whatever the original took.
    let flat = if call.feeds.len() == 1 { Nest::Tensor } else { Nest::List(vec![Nest::Tensor; call.feeds.len()]) };
    let stated = call.model.ends.as_ref().map(|ends| &ends.nesting).filter(|_| !call.is_chosen);
    // Keras 2 writes a lone input as a list of one.
    let stated = stated.filter(|nesting| **nesting != Nest::List(vec![Nest::Tensor]));
    let inputs = stated.and_then(inputs).or_else(|| inputs(&flat)).unwrap_or_default();
    Ok(render!("keras.py", load = load, cut = cut_keras(call), inputs = inputs) + &super::classes::of_only_output(call))
}

fn is_hdf5_of_weights(call: &Call<'_>) -> bool {
    !call.model.origin.unpacked
        && call.path.extension().is_none_or(|extension| extension != "keras" && extension != "json")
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
    let is_keras_3 = call.model.main().nodes().any(|node| node.settings().is_some_and(|it| it.is_keras_3));
    let needs_keras_2 = origin.facts.iter().any(is_old) || (origin.format == Format::TfjsLayers && !is_keras_3);
    let mut lines = if needs_keras_2 { render!("import_keras2.py") } else { "import keras\n\n".to_owned() };
    if call.model.graphs().iter().any(|graph| graph.nodes().any(|node| node.carries_code())) {
        lines +=
            "# The file holds Python code, in Lambda layers. Add safe_mode=False only if you trust it, and beware\n";
        lines += "# that Keras runs the code of an .h5 file without asking in all but its latest versions.\n";
    }
    Ok(lines + &loader(call)?)
}

fn loader(call: &Call<'_>) -> Result<String> {
    let (origin, path) = (&call.model.origin, quote::python(&call.path));
    Ok(match origin.format {
        Format::TfjsLayers => render!("load_tfjs_layers.py", path = path),
        Format::KerasJson => {
            let lacking = || Error::missing("no weights were found for these layers").hint(Hint::NameCheckpoint);
            let weights = origin.files.get(1).ok_or_else(lacking)?.path();
            render!("load_keras_json.py", path = path, weights = quote::python(call.unpacking.path_of(weights)))
        }
        _ => {
            let is_folder = origin.files.iter().any(|file| file.name() == "config.json");
            let path = call.path.parent().filter(|_| is_folder).unwrap_or(&call.path);
            format!("model = keras.models.load_model({}, compile=False)", quote::python(path))
        }
    })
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
