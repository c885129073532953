//! Models for unit tests.

use std::path::Path;

use bytes::Bytes;

use crate::analysis::Analysis;
use crate::format::{self, OpenOptions};
use crate::model::Model;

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
