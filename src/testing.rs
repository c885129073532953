//! Models for unit tests.

use std::path::{Path, PathBuf};

use bytes::Bytes;
use serde_json::json;

use crate::analysis::Analysis;
use crate::format::{self, OpenOptions};
use crate::model::Model;
use crate::tensor::Tensor;

/// From the text form of a GraphDef, a MetaGraphDef or a SavedModel.
pub fn model(text: &str) -> Model {
    let mut model =
        format::read(Bytes::from(text.to_owned()), Path::new("test.pbtxt"), &OpenOptions::default()).unwrap();
    // Tests join pieces of text that each have their own `library`.
    model.origin.warnings.retain(|warning| !warning.contains("a second value"));
    assert_eq!((&model.origin.partial, &model.origin.warnings[..]), (&None, &[][..]));
    model
}

/// Text in which `y` calls a function on `x`, of shape `[2]`, that calls the next `times` over, `depth` functions in
/// all. The last has `last` as its op, which may be the name of a function such as `f1`.
pub fn nested_calls(depth: usize, times: usize, last: &str) -> String {
    let function = |level: usize| {
        let op = if level < depth { format!("f{}", level + 1) } else { last.to_owned() };
        let input = |at: usize| if at == 0 { "x".to_owned() } else { format!("n{}:y:0", at - 1) };
        let float = "attr { key: 'T' value { type: DT_FLOAT } }";
        let node = |at| format!("node_def {{ name: 'n{at}' op: '{op}' input: '{}' {float} }}", input(at));
        format!(
            "function {{ signature {{ name: 'f{level}' input_arg {{ name: 'x' type: DT_FLOAT }}
                output_arg {{ name: 'y' type: DT_FLOAT }} }} {} ret {{ key: 'y' value: '{}' }} }}",
            (0..times).map(node).collect::<String>(),
            input(times)
        )
    };
    format!(
        "node {{ name: 'x' op: 'Placeholder' attr {{ key: 'dtype' value {{ type: DT_FLOAT }} }}
            attr {{ key: 'shape' value {{ shape {{ dim {{ size: 2 }} }} }} }} }}
        node {{ name: 'y' op: 'f1' input: 'x' }} library {{ {} }}",
        (1..=depth).map(function).collect::<String>()
    )
}

pub fn analysis(text: &str) -> Analysis {
    Analysis::new(model(text))
}

/// From a path relative to the root of the project, such as `tests/fixtures/...`.
pub fn path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

pub fn open(relative: &str) -> Analysis {
    Analysis::new(format::open(&path(relative), &OpenOptions::default()).unwrap())
}

pub fn json(relative: &str) -> serde_json::Value {
    serde_json::from_slice(&std::fs::read(path(relative)).unwrap()).unwrap()
}

pub fn gzipped(content: &[u8]) -> Vec<u8> {
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut packed, content).unwrap();
    packed.finish().unwrap()
}

pub fn tarred(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (name, content) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        builder.append_data(&mut header, name, *content).unwrap();
    }
    builder.into_inner().unwrap()
}

pub fn zipped(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, content) in files {
        writer.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        std::io::Write::write_all(&mut writer, content).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

/// A temporary folder with these files, by their relative paths.
pub fn folder_with(files: &[(&str, &[u8])]) -> tempfile::TempDir {
    let folder = tempfile::TempDir::new().unwrap();
    for (name, content) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }
    folder
}

/// TensorFlow's answers for one folder of `tests/fixtures/checkpoints`.
pub fn checkpoint_answers(folder: &str) -> serde_json::Value {
    json(&format!("tests/fixtures/checkpoints/{folder}/expected.json"))
}

/// Reads a file with one byte changed, at places all over it, and cut short at each of them. Nothing may panic, and
/// some of the damage must be noticed.
pub fn survives_damage(relative: &str) {
    let whole = crate::source::gzip::Content::of(&crate::source::at(&path(relative)).unwrap()).unwrap().bytes;
    let is_noticed = |bytes: &Bytes| match format::read(bytes.clone(), Path::new("test"), &OpenOptions::default()) {
        Ok(model) => model.weights.iter().any(|weight| weight.tensor.values().is_err()),
        Err(_) => true,
    };
    let places = (0..whole.len()).step_by((whole.len() / 80) | 1);
    let changed = |at: usize| Bytes::from([&whole[..at], &[!whole[at]], &whole[at + 1..]].concat());
    assert!(places.flat_map(|at| [changed(at), whole.slice(..at)]).filter(is_noticed).count() > 2, "{relative}");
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
