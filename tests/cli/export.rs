//! `export`

use std::fs;
use std::path::Path;

use serde_json::json;

use super::{Scratch, json, refusal, tftui};

/// `net/y` is `x` doubled in training, and `x + offset` otherwise.
const SWITCHED: &str = r#"
    node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } }
           attr { key: "shape" value { shape { dim { size: -1 } } } } }
    node { name: "is_training" op: "Placeholder" attr { key: "dtype" value { type: DT_BOOL } } }
    node { name: "one" op: "Const" attr { key: "dtype" value { type: DT_FLOAT } }
           attr { key: "value" value { tensor { dtype: DT_FLOAT tensor_shape { dim { size: 1 } } float_val: 1 } } } }
    node { name: "offset" op: "PlaceholderWithDefault" input: "one" attr { key: "dtype" value { type: DT_FLOAT } }
           attr { key: "shape" value { shape { dim { size: 1 } } } } }
    node { name: "s" op: "Switch" input: "x" input: "is_training" attr { key: "T" value { type: DT_FLOAT } } }
    node { name: "learn" op: "AddV2" input: "s:1" input: "s:1" attr { key: "T" value { type: DT_FLOAT } } }
    node { name: "infer" op: "AddV2" input: "s" input: "offset" attr { key: "T" value { type: DT_FLOAT } } }
    node { name: "either" op: "Merge" input: "infer" input: "learn" attr { key: "T" value { type: DT_FLOAT } }
           attr { key: "N" value { i: 2 } } }
    node { name: "net/y" op: "Relu" input: "either" attr { key: "T" value { type: DT_FLOAT } } }"#;

#[test]
fn the_signature_has_the_data_and_no_switch() {
    let scratch = Scratch::default();
    let (model, folder) = (scratch.file("m.pbtxt", SWITCHED), scratch.path("export/1"));
    json(&["export", &model, "--outputs", "net/y", "-o", &folder]);
    assert_eq!(json(&["summary", &folder])["format"], "saved_model");
    let signature = &json(&["io", &folder])["signatures"]["serving_default"];
    assert_eq!(signature["inputs"], json!({"x": {"name": "x:0", "dtype": "float32", "shape": [-1]}}));
    assert_eq!(signature["outputs"]["net_y"]["name"], "net/y:0");
    assert_eq!(json(&["run", &folder, "--input", "x=[3, 5]"])["outputs"][0]["values"], json!([4.0, 6.0]));
    assert_eq!(tftui(&["check", &folder]).status, 0);

    json(&["export", &model, "--outputs", "net/y", "--inputs", "offset", "-o", &folder, "--force"]);
    assert_eq!(json(&["io", &folder])["signatures"]["serving_default"]["inputs"]["offset"]["name"], "offset:0");
}

#[test]
fn a_saved_model_is_replaced_whole_and_never_by_its_own_export() {
    let (scratch, source) =
        (Scratch::default(), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/layers/keras2"));
    let files = ["saved_model.pb", "keras_metadata.pb", "variables/variables.index"];
    files.iter().for_each(|file| _ = scratch.file(&format!("old/{file}"), fs::read(source.join(file)).unwrap()));
    let (folder, notes) = (scratch.path("old"), scratch.file("old/notes.txt", "mine"));
    assert!(refusal(&["export", &folder, "-o", &folder, "--force"]).contains("a file of the model"));
    assert!(refusal(&["export", "assets/sample", "-o", &folder]).contains("--force"));
    assert!(refusal(&["export", "assets/sample", "-o", &notes, "--force"]).contains("is a folder"));

    json(&["export", "assets/sample", "-o", &folder, "--force"]);
    assert_eq!(files.map(|file| Path::new(&folder).join(file).exists()), [true, false, false]);
    assert_eq!(fs::read_to_string(notes).unwrap(), "mine");
    assert_eq!(tftui(&["diff", "assets/sample", &folder, "--run"]).status, 0);
}

#[cfg(unix)]
#[test]
fn a_write_that_fails_leaves_no_folder() {
    let scratch = Scratch::default();
    let (sample, folder) = (format!("{}/assets/sample", env!("CARGO_MANIFEST_DIR")), scratch.path("export/1"));
    let script = "ulimit -c 0; ulimit -f 4; exec \"$@\"";
    let args = ["-c", script, "sh", env!("CARGO_BIN_EXE_tftui"), "export", &sample, "-o", &folder];
    assert_eq!(std::process::Command::new("sh").args(args).output().unwrap().status.code(), Some(2));
    assert_eq!(fs::read_dir(scratch.path("")).unwrap().count(), 0);
}
