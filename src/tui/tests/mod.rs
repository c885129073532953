//! The explorer as a user drives it.

mod any_keys;
mod copying;
mod differences;
mod files;
mod findings;
mod layers;
mod moving;
mod reading;
mod running;
mod screens;
mod searching;
mod switching;

use super::harness::Harness;
use crate::analysis::Analysis;
use crate::testing;

const FLOAT: &str = "value { type: DT_FLOAT }";

/// A node with `T` set to float32. `rest` is more of its text.
fn node(name: &str, op: &str, inputs: &[&str], rest: &str) -> String {
    format!("node {{ name: {name:?} op: {op:?} input: {inputs:?} attr {{ key: 'T' {FLOAT} }} {rest} }}\n")
}

fn source(name: &str, op: &str, dims: &[i64]) -> String {
    let dims: String = dims.iter().map(|size| format!("dim {{ size: {size} }} ")).collect();
    let shape = format!("attr {{ key: 'shape' value {{ shape {{ {dims} }} }} }}");
    format!("node {{ name: {name:?} op: {op:?} attr {{ key: 'dtype' {FLOAT} }} {shape} }}\n")
}

/// Two layers, a node with two outputs, a node with none, and a training step.
fn training_graph() -> Analysis {
    let nodes = [
        source("x", "Placeholder", &[-1, 4]),
        source("labels", "Placeholder", &[-1, 3]),
        source("layer_2/W", "VariableV2", &[4, 8]),
        node("layer_2/W/read", "Identity", &["layer_2/W"], ""),
        node("layer_2/MatMul", "MatMul", &["x", "layer_2/W/read"], "device: '/gpu:0'"),
        node("layer_2/Relu", "Relu", &["layer_2/MatMul"], ""),
        source("layer_10/W", "VariableV2", &[8, 3]),
        node("layer_10/MatMul", "MatMul", &["layer_2/Relu", "layer_10/W"], ""),
        node("probs", "Softmax", &["layer_10/MatMul"], ""),
        node("loss", "SoftmaxCrossEntropyWithLogits", &["layer_10/MatMul", "labels"], ""),
        node("gradients/ReluGrad", "ReluGrad", &["loss:1", "layer_2/Relu"], ""),
        node(
            "gradients/MatMul",
            "MatMul",
            &["x", "gradients/ReluGrad"],
            "attr { key: 'transpose_a' value { b: true } }",
        ),
        source("rate", "Placeholder", &[]),
        node("train/update", "ApplyGradientDescent", &["layer_2/W", "rate", "gradients/MatMul"], ""),
        "node { name: 'train' op: 'NoOp' input: '^train/update' }".to_owned(),
    ];
    testing::analysis(&nodes.concat())
}

/// A signature whose output is computed inside a function.
fn saved_model() -> Analysis {
    saved_model_with("serving_default", "")
}

/// `before` is text that comes before the signature `key`.
fn saved_model_with(key: &str, before: &str) -> Analysis {
    let types = "value { list { type: DT_FLOAT } }";
    let tensor = |name| format!("value {{ name: '{name}' dtype: DT_FLOAT tensor_shape {{ dim {{ size: 2 }} }} }}");
    testing::analysis(&format!(
        "saved_model_schema_version: 1 meta_graphs {{ meta_info_def {{ tags: 'serve' }} graph_def {{ {}
            node {{ name: 'PartitionedCall' op: 'PartitionedCall' input: 'serving_default_x'
                attr {{ key: 'Tin' {types} }} attr {{ key: 'Tout' {types} }}
                attr {{ key: 'f' value {{ func {{ name: 'body' }} }} }} }}
            library {{ function {{
                signature {{ name: 'body' input_arg {{ name: 'a' type: DT_FLOAT }} output_arg {{ name: 'r' type: DT_FLOAT }} }}
                node_def {{ name: 'dense/Tanh' op: 'Tanh' input: 'a' attr {{ key: 'T' {FLOAT} }} }}
                ret {{ key: 'r' value: 'dense/Tanh:y:0' }} }} }} }}
            {before} signature_def {{ key: '{key}' value {{
                inputs {{ key: 'x' {} }} outputs {{ key: 'scores' {} }} }} }} }}",
        source("serving_default_x", "Placeholder", &[2]),
        tensor("serving_default_x:0"),
        tensor("PartitionedCall:0"),
    ))
}

/// Much that can be wrong with a graph that still opens.
fn odd_graph() -> Analysis {
    let nodes = [
        node("a", "Relu", &["b"], ""),
        node("b", "Relu", &["a:7", "^gone"], ""),
        node(
            "a",
            "Custom",
            &["missing"],
            &format!("attr {{ key: 'blob' value {{ s: '{}end' }} }}", "é".repeat(20_000)),
        ),
        node("", "Relu", &[], ""),
        node("日本語/名前//", "Relu", &["a"], ""),
        "node { name: 'evil\\033[2J\\n' op: 'Op\\007' device: '\\033]0;title' }".to_owned(),
    ];
    testing::analysis(&nodes.concat())
}

fn training() -> Harness {
    Harness::new(training_graph())
}
