//! `io`, `show` and `snippet`.

use serde_json::json;

use crate::{Scratch, json, refusal, tftui};

const SAVED_MODEL: &str = r#"
saved_model_schema_version: 1
meta_graphs {
  meta_info_def { tags: "serve" tags: "gpu" }
  graph_def {
    node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
    node { name: "call" op: "PartitionedCall" input: "x"
           attr { key: "f" value { func { name: "outer" } } } attr { key: "Tout" value { list { type: DT_FLOAT } } } }
    library { function {
      signature { name: "outer" input_arg { name: "a" type: DT_FLOAT } output_arg { name: "b" type: DT_FLOAT } }
      node_def { name: "dense/Relu" op: "Relu" input: "a" }
      node_def { name: "Identity" op: "Identity" input: "dense/Relu:activations:0" }
      ret { key: "b" value: "Identity:output:0" }
    } }
  }
  signature_def { key: "serving_default" value {
    inputs { key: "it's" value { name: "x:0" dtype: DT_FLOAT tensor_shape { dim { size: -1 } dim { size: 2 } } } }
    outputs { key: "y" value { name: "call:0" dtype: DT_FLOAT tensor_shape { unknown_rank: true } } }
    method_name: "tensorflow/serving/predict"
  } }
}"#;

const AWKWARD_NAMES: &str = r#"
node { name: "a\"'$(b)\n" op: "Placeholder" attr { key: "dtype" value { type: DT_INT32 } }
       attr { key: "shape" value { shape { dim { size: -1 } dim { size: 3 } } } } }
node { name: "split" op: "Unpack" input: "a\"'$(b)\n" attr { key: "num" value { i: 2 } } }"#;

fn printed(args: &[&str]) -> String {
    let run = tftui(args);
    assert_eq!(run.status, 0, "{}", run.stderr);
    run.stdout
}

#[test]
fn io_traces_a_signatures_output_into_its_function() {
    let scratch = Scratch::default();
    let model = scratch.file("saved_model.pbtxt", SAVED_MODEL);
    let signature = &json(&["io", &model])["signatures"]["serving_default"];
    assert_eq!(signature["inputs"]["it's"], json!({"name": "x:0", "dtype": "float32", "shape": [-1, 2]}));
    assert_eq!(signature["outputs"]["y"]["producer"], "dense/Relu");
    assert!(printed(&["io", &model]).contains("from dense/Relu in outer"));
}

#[test]
fn show_prints_what_saved_model_cli_does() {
    let scratch = Scratch::default();
    let model = scratch.file("saved_model.pbtxt", SAVED_MODEL);
    assert_eq!(
        printed(&["show", "--dir", &model]),
        "The given SavedModel contains the following tag-sets:\n'gpu, serve'\n"
    );
    let expected = "
MetaGraphDef with tag-set: 'serve, gpu' contains the following SignatureDefs:

signature_def['serving_default']:
  The given SavedModel SignatureDef contains the following input(s):
    inputs['it's'] tensor_info:
        dtype: DT_FLOAT
        shape: (-1, 2)
        name: x:0
  The given SavedModel SignatureDef contains the following output(s):
    outputs['y'] tensor_info:
        dtype: DT_FLOAT
        shape: unknown_rank
        name: call:0
  Method name is: tensorflow/serving/predict
The MetaGraph with tag set ['serve', 'gpu'] contains the following ops: {'Identity', 'PartitionedCall', 'Placeholder', 'Relu'}
";
    assert_eq!(printed(&["show", "--dir", &model, "--all"]), expected);
    assert!(refusal(&["show", "--dir", &model, "--tag_set", "serve"]).contains("'serve,gpu'"));
}

#[test]
fn a_serving_request_uses_the_signatures_keys() {
    let scratch = Scratch::default();
    let request = printed(&["snippet", &scratch.file("half/3/saved_model.pbtxt", SAVED_MODEL), "--for", "serving"]);
    assert!(request.contains("/v1/models/half:predict"), "{request}");
    assert!(request.contains(r#""inputs": {"it'\''s": [[0.5, 0.5]]}"#), "{request}");
}

#[test]
fn each_target_spells_and_quotes_names_its_own_way() {
    let scratch = Scratch::default();
    let model = scratch.file("my model.pbtxt", AWKWARD_NAMES);
    for (target, expected) in [
        ("python", r#""a\"'$(b)\u000a:0": np.full([1, 3], 1, np.int32)"#),
        ("python", r#"fetches = ["split:0", "split:1"]"#),
        ("tf2onnx", r"--inputs=$'a\042\047\044\050b\051\012:0'"),
        ("tf2onnx", "my model.pbtxt' --outputs=split:0,split:1 -o frozen.pb"),
        ("tflite", "--output_arrays=split,split:1"),
        ("c", r#"find(graph, "a\"'$(b)\012", 0)"#),
        ("c", r#"find(graph, "split", 1)"#),
    ] {
        let snippet = printed(&["snippet", &model, "--for", target]);
        assert!(snippet.contains(expected), "{snippet}");
    }
}

#[test]
fn chosen_outputs_bring_the_inputs_that_they_need() {
    let model = "tests/fixtures/training/handwritten_softmax.meta.gz";
    let detected = printed(&["snippet", model, "--for", "python"]);
    assert!(detected.contains(r#""Placeholder_2:0": np.full([], 1.0"#) && !detected.contains("Placeholder_1:0"));
    let chosen = printed(&["snippet", model, "--for", "python", "--outputs", "Equal"]);
    assert!(chosen.contains(r#"fetches = ["Equal:0"]"#) && chosen.contains("Placeholder_1:0"));
}

#[test]
fn an_unsuitable_target_names_the_suitable_ones() {
    assert!(
        refusal(&["snippet", "assets/sample", "--for", "serving"]).contains("suit it: python, tf2onnx, tflite, c.")
    );
}

#[test]
fn tf2onnx_gets_placeholders_in_place_of_a_pipeline() {
    let graph = r#"node { name: "batch" op: "IteratorGetNext"
                            attr { key: "output_types" value { list { type: [DT_FLOAT, DT_FLOAT] } } } }
                   node { name: "y" op: "Add" input: ["batch", "batch:1"] attr { key: "T" value { type: DT_FLOAT } } }"#;
    let scratch = Scratch::default();
    let commands = printed(&["snippet", &scratch.file("graph.pbtxt", graph), "--for", "tf2onnx"]);
    assert!(commands.contains("--inputs=batch:0,batch:1 --outputs=y:0 -o frozen.pb"), "{commands}");
    assert!(commands.contains("--inputs=batch:0,batch_1:0 \\"), "{commands}");
}

#[test]
fn a_keras_model_that_takes_a_dictionary_is_given_one() {
    let packed =
        std::fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/keras/branching3.keras.gz")).unwrap();
    let mut file = tempfile::NamedTempFile::new().unwrap();
    std::io::copy(&mut flate2::read::GzDecoder::new(&packed[..]), &mut file).unwrap();
    let code = tftui(&["snippet", file.path().to_str().unwrap(), "--for", "python"]).stdout;
    assert!(code.contains("inputs = {\n    \"a\": np.full([1, 4]") && code.contains("model(inputs, "), "{code}");
}
