//! Models for unit tests.

use std::path::Path;

use bytes::Bytes;
use serde_json::json;

use crate::analysis::Analysis;
use crate::format::{self, OpenOptions};
use crate::model::Model;
use crate::tensor::Tensor;

/// From the text form of a GraphDef, a MetaGraphDef or a SavedModel.
pub fn model(text: &str) -> Model {
    let model = format::read(Bytes::from(text.to_owned()), Path::new("test.pbtxt"), &OpenOptions::default()).unwrap();
    assert_eq!((&model.origin.partial, &model.origin.warnings[..]), (&None, &[][..]));
    model
}

pub fn analysis(text: &str) -> Analysis {
    Analysis::new(model(text))
}

/// From a path relative to the root of the project, such as `tests/fixtures/...`.
pub fn open(path: &str) -> Analysis {
    Analysis::new(format::open(&Path::new(env!("CARGO_MANIFEST_DIR")).join(path), &OpenOptions::default()).unwrap())
}

/// TensorFlow's answers for one folder of `tests/fixtures/checkpoints`.
pub fn checkpoint_answers(folder: &str) -> serde_json::Value {
    let path = format!("{}/tests/fixtures/checkpoints/{folder}/expected.json", env!("CARGO_MANIFEST_DIR"));
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

/// Requires a tensor to be one of those answers, and to pass its checksum.
#[track_caller]
pub fn assert_tensor(name: &str, tensor: &Tensor, expected: &serde_json::Value) {
    let values = tensor.values().unwrap();
    values.verify().unwrap();
    assert_eq!(json!([tensor.dtype, tensor.dims]), json!([expected["dtype"], expected["shape"]]), "{name}");
    for (element, expected) in values.iter().zip(expected["values"].as_array().unwrap()) {
        match (element.real(), expected.as_f64()) {
            (Some(ours), Some(theirs)) => assert_eq!(ours as f32, theirs as f32, "{name}"),
            _ => assert_eq!(json!(element), *expected, "{name}"),
        }
    }
}
