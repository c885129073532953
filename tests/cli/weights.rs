//! `weights` and `tensor`.

use serde_json::json;

use crate::{Scratch, json, refusal, tftui};

const GRAPH: &str = r#"
node { name: "w" op: "Const" attr { key: "dtype" value { type: DT_FLOAT } } attr { key: "value" value { tensor {
       dtype: DT_FLOAT tensor_shape { dim { size: 2 } dim { size: 3 } } float_val: [1, 3, nan, -inf, 0, 0] } } } }
node { name: "short" op: "Const" attr { key: "dtype" value { type: DT_FLOAT } } attr { key: "value" value { tensor {
       dtype: DT_FLOAT tensor_shape { dim { size: 4 } } tensor_content: "abc" } } } }
node { name: "huge" op: "Const" attr { key: "dtype" value { type: DT_INT32 } } attr { key: "value" value { tensor {
       dtype: DT_INT32 tensor_shape { dim { size: 2000000 } dim { size: 2000000 } } int_val: [5, 0] } } } }
node { name: "words" op: "Const" attr { key: "dtype" value { type: DT_STRING } } attr { key: "value" value { tensor {
       dtype: DT_STRING tensor_shape { dim { size: 2 } } string_val: ["\033[2J", "\377"] } } } }
node { name: "sum" op: "AddV2" input: "w" input: "w" attr { key: "T" value { type: DT_FLOAT } } }
library { function { signature { name: "f" }
  node_def { name: "w" op: "Const" attr { key: "dtype" value { type: DT_BOOL } }
             attr { key: "value" value { tensor { dtype: DT_BOOL bool_val: true } } } } } }
"#;

fn model() -> (Scratch, String) {
    let scratch = Scratch::default();
    let path = scratch.file("model.pbtxt", GRAPH);
    (scratch, path)
}

#[test]
fn a_bad_tensor_fails_alone_and_a_fill_is_measured_unexpanded() {
    let (_scratch, model) = model();
    let rows = json(&["weights", &model, "--all", "--stats"]);
    // The last digit depends on the order of the sums.
    let std = rows[0]["stats"]["std"].as_f64().unwrap();
    assert!((std - 1.5f64.sqrt()).abs() < 1e-14, "{std}");
    let stats = json!({"min": 0.0, "max": 3.0, "mean": 1.0, "std": std, "nan": 1, "inf": 1, "zeros": 2});
    assert_eq!([&rows[0]["stats"], &rows[0]["bytes"], &rows[0]["source"]], [&stats, &json!(24), &json!("constant")]);
    assert_eq!(rows[1]["error"], "float32 [4] needs 16 bytes, but 3 are stored");
    assert_eq!(rows[2]["stats"]["zeros"], 3_999_999_999_999u64);
    assert_eq!([&rows[1]["stats"], &rows[3]["stats"]], [&json!(null); 2]);
    assert!(tftui(&["weights", &model, "--all", "--stats"]).stderr.contains("short: float32 [4] needs"));
    assert!(refusal(&["tensor", &model, "short"]).contains("needs 16 bytes"));
}

#[test]
fn values_are_flat_and_can_be_sliced() {
    let (_scratch, model) = model();
    let expected = json!({"name": "w", "source": "constant", "dtype": "float32", "shape": [2, 3],
                          "values": [1.0, 3.0, "nan", "-inf", 0.0, 0.0]});
    assert_eq!(json(&["tensor", &model, "import/w:0"]), expected);
    let part = json(&["tensor", &model, "w", "--slice", "-2,1::-1"]);
    assert_eq!([&part["shape"], &part["values"]], [&json!([2]), &json!([3.0, 1.0])]);
    assert_eq!(json(&["tensor", &model, "words"])["values"], json!(["\x1b[2J", {"base64": "/w=="}]));
    assert_eq!(json(&["tensor", &model, "w", "--function", "f"])["values"], json!([true]));
    assert!(tftui(&["tensor", &model, "words"]).stdout.contains(r#""\x1b[2J""#));
}

#[test]
fn trillions_are_summarised_or_refused() {
    let (scratch, model) = model();
    assert!(tftui(&["tensor", &model, "huge"]).stdout.contains("[[5, 0, 0, ..., 0, 0, 0],"));
    assert_eq!(tftui(&["tensor", &model, "huge", "--slice", "::-1,::2"]).status, 0);
    for flags in [&["--json"][..], &["--full"], &["-o", &scratch.path("huge.npy")]] {
        assert!(refusal(&[&["tensor", &model, "huge"], flags].concat()).contains("4,000,000,000,000"));
    }
    assert_eq!(json(&["tensor", &model, "huge", "--slice", "0,:2"])["values"], json!([5, 0]));
}

#[test]
fn a_name_without_a_value_is_explained() {
    let (_scratch, model) = model();
    assert!(refusal(&["tensor", &model, "sum"]).contains("its op is AddV2"));
    assert!(refusal(&["tensor", &model, "wrods"]).contains("closest are words"));
    assert!(refusal(&["tensor", &model, "w", "--key"]).contains("--checkpoint"));
    assert!(refusal(&["tensor", &model, "w", "--dequantize"]).contains("no scale"));
}

#[test]
fn saving_replaces_nothing_unasked() {
    let (scratch, model) = model();
    let target = scratch.file("w.npy", "precious");
    assert!(refusal(&["tensor", &model, "w", "-o", &target]).contains("--force"));
    assert!(refusal(&["tensor", &model, "w", "-o", &model, "--force"]).contains("of the model"));
    assert_eq!(tftui(&["tensor", &model, "w", "--slice", "0,:2", "-o", &target, "--force"]).status, 0);
    let file = std::fs::read(target).unwrap();
    assert!(file.starts_with(b"\x93NUMPY") && file.ends_with([1f32, 3.0].map(f32::to_le_bytes).as_flattened()));
}

#[test]
fn weights_sort_by_size_name_or_magnitude() {
    let (_scratch, model) = model();
    let names = |order| {
        let rows = json(&["weights", &model, "--all", "--sort", order]);
        rows.as_array().unwrap().iter().map(|row| row["name"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(names("size"), "huge w short words");
    assert_eq!(names("name"), "huge short w words");
    assert_eq!(names("magnitude"), "w huge short words");
}
