//! One tensor's name, as each tool wants it.

use super::quote;
use crate::model::{Envelope, MAIN, Model, Output};
use crate::ops::Dialect;

pub struct Spelling {
    pub text: String,
    /// Who wants it that way.
    pub tools: String,
}

pub fn spellings(model: &Model, tensor: Output<'_>) -> Vec<Spelling> {
    let (node, name, mut all) = (tensor.node, tensor.name(), Vec::new());
    let mut add = |text: String, tools: &str| all.push(Spelling { text, tools: tools.to_owned() });
    match (model.dialect(), tensor.index()) {
        (_, Some(index)) => {
            add(name, "Interpreter details, Netron");
            add(index.to_string(), "set_tensor, get_tensor");
        }
        (Dialect::Keras, _) if node.is_implied() => add(node.name().to_owned(), "The weight's name"),
        (Dialect::Keras | Dialect::Tflite | Dialect::Checkpoint, _) => add(node.name().to_owned(), "Its name"),
        (Dialect::TensorFlow, _) if node.graph().id() != MAIN => {
            add(node.name().to_owned(), "Inside a function, so no tool can fetch it")
        }
        (Dialect::TensorFlow, _) if node.is_implied() => add(node.name().to_owned(), "The checkpoint key"),
        (Dialect::TensorFlow, _) if node.ports().is_empty() => {
            add(node.name().to_owned(), "Session.run; it has no output")
        }
        (Dialect::TensorFlow, _) => {
            add(name.clone(), "Session.run, tf2onnx, OpenVINO");
            add(without_first_port(tensor), "Freezing, tflite_convert, OpenCV, ML.NET");
            add(format!("import/{name}"), "After import_graph_def with no name");
            add(format!("graph.get_tensor_by_name({})", quote::python(&name)), "Python");
            add(
                format!("{{TF_GraphOperationByName(graph, {}), {}}}", quote::c(node.name().as_bytes()), tensor.port),
                "C",
            );
        }
    }
    if model.dialect() == Dialect::Keras
        && !model.origin.is_in(Envelope::Events)
        && !node.is_implied()
        && node.graph().id() == MAIN
    {
        add(format!("model.get_layer({})", quote::python(node.name())), "Keras");
    }
    for signature in &model.signatures {
        for keyed in
            signature.inputs.iter().chain(&signature.outputs).filter(|keyed| keyed.output == Some(tensor.key()))
        {
            add(keyed.key.clone(), &format!("Its key in the signature {}", signature.key));
        }
    }
    all.retain(|spelling| !spelling.text.is_empty());
    all
}

/// `node` for output 0, and `node:1` for the others.
fn without_first_port(tensor: Output<'_>) -> String {
    if tensor.port == 0 { tensor.node.name().to_owned() } else { tensor.name() }
}
