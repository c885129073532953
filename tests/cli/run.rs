//! `tftui run` and `tftui diff --run`

use serde_json::{Value, json as value};

use crate::inputs::placeholder;
use crate::{Scratch, json, refusal, tftui};

/// Each op takes the result of the one before, and is named for itself in lower case.
fn chain(scratch: &Scratch, file: &str, ops: &[&str]) -> String {
    let (mut text, mut input) = (placeholder("x", "FLOAT", &[-1, 3]), "x".to_owned());
    for op in ops {
        let name = op.to_lowercase();
        text += &format!(
            "node {{ name: '{name}' op: '{op}' input: '{input}' attr {{ key: 'T' value {{ type: DT_FLOAT }} }} }}\n"
        );
        input = name;
    }
    scratch.file(file, text)
}

fn finding(args: &[&str]) -> Value {
    let run = tftui(&[args, &["--json"]].concat());
    assert_eq!(run.status, 1, "{}", run.stderr);
    serde_json::from_str(&run.stdout).expect("JSON")
}

#[test]
fn the_trace_names_the_first_nan_and_the_value_that_caused_it() {
    let scratch = Scratch::default();
    let model = chain(&scratch, "m.pbtxt", &["Log", "Sqrt", "Neg"]);
    let args = ["run", &model, "--input", "x=[[1, 0, 1]]", "--trace"];
    let answer = finding(&args);
    assert_eq!([&answer["first_nonfinite"], &answer["first_nan"]], ["log:0", "sqrt:0"]);
    assert_eq!(answer["causes"][0]["at"], value!([0, 1]));
    assert_eq!([0, 1].map(|at| answer["causes"][at]["inputs"][0]["value"].clone()), [value!(0.0), value!("-inf")]);
    assert!(tftui(&args).stdout.contains("The first NaN is in sqrt:0 (Sqrt)"));
    assert_eq!(json(&["run", &model, "--input", "ones", "--trace"])["first_nonfinite"], Value::Null);
}

#[test]
fn an_op_that_cannot_run_is_named_and_the_rest_can_still_be_computed() {
    let scratch = Scratch::default();
    let model = chain(&scratch, "m.pbtxt", &["Neg", "Cholesky", "MatrixSquareRoot"]);
    let said = refusal(&["run", &model]);
    assert!(["Cholesky", "MatrixSquareRoot", "--keep-going"].iter().all(|word| said.contains(word)), "{said}");
    let partial = finding(&["run", &model, "--keep-going", "--input", "ones"]);
    assert_eq!([&partial["trace"][1]["name"], &partial["trace"][1]["stats"]["max"]], [&value!("neg:0"), &value!(-1.0)]);
    let past = json(&["run", &model, "--input", "cholesky=ones", "--outputs", "cholesky"]);
    assert_eq!(past["outputs"][0]["stats"]["mean"], 1.0);
}

#[test]
fn probabilities_are_shown_as_classes_with_the_labels_beside_the_model() {
    let scratch = Scratch::default();
    let model = chain(&scratch, "m.pbtxt", &["Softmax"]);
    scratch.file("labels.txt", "cat\r\ndog\r\nowl\r\n");
    let run = tftui(&["run", &model, "--input", "[[0, 1, 0]]", "--top", "1"]);
    // e / (2 + e)
    assert_eq!(
        run.stdout,
        "softmax:0  float32 [1, 3]\n  class 1  0.5761  dog\nlabels from labels.txt, beside the model\n"
    );
}

#[test]
fn samples_are_never_mixed_with_real_data() {
    let scratch = Scratch::default();
    let sum = "node { name: 'y' op: 'AddV2' input: ['a', 'b'] attr { key: 'T' value { type: DT_FLOAT } } }";
    let other = placeholder("b", "FLOAT", &[2]).replace("versions { producer: 100 }", "");
    let model = scratch.file("m.pbtxt", placeholder("a", "FLOAT", &[2]) + &other + sum);
    assert!(refusal(&["run", &model, "--input", "a=[1, 2]"]).contains("also need b:0 (float32 [2])"));
    assert!(refusal(&["run", &model, "--input", "[1, 2]"]).contains("several inputs"));
    assert!(refusal(&["run", &model, "--input", "a=ones", "--input", "a:0=ones"]).contains("twice"));
}

#[test]
fn a_name_is_no_path_in_an_archive_and_no_code_in_advice() {
    let scratch = Scratch::default();
    let input = |name| {
        format!("node {{ name: '{name}' op: 'Placeholder' attr {{ key: 'dtype' value {{ type: DT_FLOAT }} }} }}")
    };
    let sum = "node { name: '../y' op: 'AddV2' input: ['$(a)', 'b'] attr { key: 'T' value { type: DT_FLOAT } } }";
    let (model, saved) = (scratch.file("m.pbtxt", input("$(a)") + &input("b") + sum), scratch.path("o.npz"));
    assert!(tftui(&["run", &model, "-o", &saved]).stderr.contains("--input-shape '$(a):0'=1,"));
    let archive = zip::ZipArchive::new(std::fs::File::open(saved).unwrap()).unwrap();
    assert_eq!(archive.file_names().collect::<Vec<_>>(), ["_../y:0.npy"]);
    assert!(refusal(&["run", &model, "--input", "1"]).contains("--input '$(a):0'=1"));
    assert!(!tftui(&["diff", &model, &model, "--run"]).stderr.contains("--input-shape"));
}

#[test]
fn a_quantised_model_is_compared_in_real_units() {
    let [float, int8] = ["float", "int8"].map(|name| format!("tests/fixtures/tflite/{name}.tflite"));
    let answer = json(&["diff", &float, &int8, "--run", "--tolerance", "0.05"]);
    let convolution = answer["activations"].as_array().expect("a list").iter().find(|pair| pair["a"] == "Relu6");
    // ReLU6 gives 0 to 6 in 255 steps, so a stored integer would be off by tens.
    assert!((0.001..0.2).contains(&convolution.expect("a pair")["max_abs"].as_f64().expect("a number")), "{answer}");
}

#[test]
fn a_weight_that_the_converter_transposed_is_paired() {
    let (scratch, converted) = (Scratch::default(), "tests/fixtures/tflite/float.tflite");
    let stored = json(&["tensor", converted, "matmul1"]);
    let at = |index: usize| stored["values"][index % 3 * 16 + index / 3].as_f64().expect("a number");
    let kernel: Vec<_> = (0..48).map(|index| at(index) + if index == 7 { 0.01 } else { 0.0 }).collect();
    let nodes = format!(
        "node {{ name: 'w' op: 'Const' attr {{ key: 'value' value {{ tensor {{ dtype: DT_FLOAT float_val: {kernel:?} \
         tensor_shape {{ dim {{ size: 16 }} dim {{ size: 3 }} }} }} }} }} }} node {{ name: 'y' op: 'MatMul' input: ['x', 'w'] }}"
    );
    let original = scratch.file("m.pbtxt", placeholder("x", "FLOAT", &[-1, 16]) + &nodes);
    let weight = &finding(&["diff", &original, converted, "--weights"])["weights"][0];
    let found = value!([weight["b"]["name"], weight["rearranged"], weight["differing"], weight["at"]]);
    assert_eq!(found, value!(["matmul1", true, 1, [2, 1]]));
}

#[test]
fn two_models_differ_from_the_layer_that_was_changed() {
    let scratch = Scratch::default();
    let old = chain(&scratch, "old.pbtxt", &["Softmax", "Tanh"]);
    let new = chain(&scratch, "new.pbtxt", &["Softmax", "Sigmoid"]);
    assert_eq!(json(&["diff", &old, &old, "--run"])["outputs"][0]["sqnr_db"], "inf");

    let args = ["diff", &old, &new, "--run", "--input", "x=zeros"];
    let answer = finding(&args);
    let (tanh, sigmoid) = ((1.0f64 / 3.0).tanh(), 1.0 / (1.0 + (-1.0f64 / 3.0).exp()));
    let figure = |name: &str| answer["outputs"][0][name].as_f64().expect("a number");
    assert!((figure("max_abs") - (sigmoid - tanh)).abs() < 1e-6);
    assert!((figure("sqnr_db") - 20.0 * (tanh / (sigmoid - tanh)).log10()).abs() < 1e-4);
    assert_eq!(answer["first_jump"]["tensors"], value!({"a": "tanh:0", "b": "sigmoid:0"}));
    assert_eq!(answer["activations"][0], answer["first_jump"]);
    assert_eq!(tftui(&[&args[..], &["--tolerance", "0.3"]].concat()).status, 0);
    assert!(refusal(&["diff", &old, &new, "--input", "x=zeros"]).contains("--run"));
}
