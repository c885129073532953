use serde_json::json as value;

use crate::{Scratch, json, refusal, tftui};

/// `y = x · w`, with `x` of shape `[?, ?]` under the signature key `features`, and `w` of shape `[4, 5]`.
const MODEL: &str = r#"
meta_graphs {
  meta_info_def { tags: "serve" }
  graph_def {
    node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } }
           attr { key: "shape" value { shape { dim { size: -1 } dim { size: -1 } } } } }
    node { name: "w" op: "Const" attr { key: "dtype" value { type: DT_FLOAT } }
           attr { key: "value" value { tensor { dtype: DT_FLOAT tensor_shape { dim { size: 4 } dim { size: 5 } } } } } }
    node { name: "y" op: "MatMul" input: ["x", "w"] attr { key: "T" value { type: DT_FLOAT } } }
    versions { producer: 100 }
  }
  signature_def { key: "serving_default" value {
    inputs { key: "features" value { name: "x:0" dtype: DT_FLOAT tensor_shape { unknown_rank: true } } }
    outputs { key: "scores" value { name: "y:0" dtype: DT_FLOAT tensor_shape { unknown_rank: true } } }
  } }
}"#;

fn model() -> (Scratch, String) {
    let scratch = Scratch::default();
    let path = scratch.file("saved_model.pbtxt", MODEL);
    (scratch, path)
}

#[test]
fn shapes_and_work_are_shown_without_any_option() {
    let (_scratch, model) = model();
    let summary = tftui(&["summary", &model]).stdout;
    assert!(summary.contains("float32 [?, 5]") && summary.contains("20 per example"), "{summary}");
    assert!(tftui(&["node", &model, "y"]).stdout.contains("Multiply-adds\n  20 per example"));
}

#[test]
fn an_input_shape_goes_by_tensor_name_or_signature_key() {
    let (_scratch, model) = model();
    for given in ["x=3,4", "x:0=3,4", "features=3,4"] {
        let node = json(&["node", &model, "y", "--input-shape", given]);
        assert_eq!((&node["outputs"][0]["shape"], &node["multiply_adds"]["fixed"]), (&value!([3, 5]), &value!(60)));
        let io = json(&["io", &model, "--input-shape", given]);
        assert_eq!(io["signatures"]["serving_default"]["outputs"]["scores"]["shape"], value!([3, 5]));
    }
}

#[test]
fn a_conflict_names_its_node_and_is_a_finding() {
    let (_scratch, model) = model();
    let run = tftui(&["nodes", &model, "--input-shape", "x=3,7"]);
    assert_eq!(run.status, 1);
    assert!(run.stderr.contains("at y (MatMul): sizes 7 and 4 must be equal"), "{}", run.stderr);
}

#[test]
fn a_writer_tells_of_a_conflict_and_leaves_the_shape_out() {
    let (scratch, model) = model();
    for command in ["convert", "prune", "extract", "freeze"] {
        let file = scratch.path(&format!("{command}.pb"));
        let run = tftui(&[command, &model, "--input-shape", "x=3,7", "-o", &file]);
        assert!(run.status == 1 && run.stderr.contains("at y (MatMul)"), "{}", run.stderr);
        assert_eq!(json(&["node", &file, "x"])["outputs"][0]["shape"], value!([-1, -1]));
    }
    assert!(refusal(&["export", &model, "--input-shape", "x=3,7", "-o", &scratch.path("1")]).contains("prevents"));
}

#[test]
fn an_input_shape_counts_with_the_flags_of_saved_model_cli() {
    let (_scratch, model) = model();
    assert_eq!(json(&["run", "--dir", &model, "--input-shape", "x=3,4"])["outputs"][0]["shape"], value!([3, 5]));
}

#[test]
fn an_input_shape_that_cannot_apply_is_refused() {
    let (_scratch, model) = model();
    let refused = |given: &str| refusal(&["io", &model, "--input-shape", "x=1,4", "--input-shape", given]);
    assert!(refused("feature=1,4").contains("features"));
    assert!(refused("x=1,2,3").contains("x:0 is declared as [?, ?]"));
    assert!(refused("features=2,4").contains("two shapes"));
    assert!(refused("x=a").contains("'a' is not a size"));
}

#[test]
fn a_tflite_input_can_be_resized_but_keeps_its_rank() {
    let model = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/tflite/float.tflite");
    let own = json(&["io", model]);
    let (name, mut sizes) = (own["inputs"][0]["name"].as_str().unwrap(), own["inputs"][0]["shape"].clone());
    sizes[0] = value!(7);
    let resized = json(&["io", model, "--input-shape", &format!("{name}={sizes}")]);
    assert_eq!((&resized["inputs"][0]["shape"], &resized["outputs"][0]["shape"][0]), (&sizes, &value!(7)));
    assert!(refusal(&["io", model, "--input-shape", &format!("{name}=7")]).contains("Keep its rank."));
}
