use serde_json::{Value, json};

use crate::model::{Model, Output, OutputRef};
use crate::tensor::Element;
use crate::testing;

fn fixture(name: &str) -> crate::analysis::Analysis {
    testing::open(&format!("tests/fixtures/tflite/{name}.tflite"))
}

fn described(output: Output<'_>) -> Value {
    let (scales, zero_points) =
        output.quantization().map(|it| (&it.scales[..], &it.zero_points[..])).unwrap_or_default();
    json!([output.name(), output.index(), output.dtype(), output.stored_shape(), scales, zero_points])
}

/// Numbers are compared as float32, which is what the file holds.
fn narrowed(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(narrowed).collect(),
        _ => value.as_f64().map_or(value.clone(), |number| (number as f32).into()),
    }
}

fn for_each_model(check: impl Fn(&str, &Model, &Value)) {
    let expected = testing::json("tests/fixtures/tflite/expected.json");
    expected.as_object().unwrap().iter().for_each(|(name, want)| check(name, fixture(name).model(), want));
}

#[test]
fn operators_ends_and_signatures_are_the_interpreters() {
    for_each_model(|name, model, want| {
        let all = |tensors: &[OutputRef]| narrowed(&tensors.iter().map(|&at| described(model.output(at))).collect());
        let ends = model.ends.as_ref().unwrap();
        assert_eq!(model.main().listed_nodes().map(|node| node.op()).collect::<Value>(), want["ops"], "{name}");
        assert_eq!([all(&ends.inputs), all(&ends.outputs)], ["inputs", "outputs"].map(|side| narrowed(&want[side])));
        assert_eq!(model.signatures.len(), want["signatures"].as_object().unwrap().len(), "{name}");
        for signature in &model.signatures {
            for (side, tensors) in [("inputs", &signature.inputs), ("outputs", &signature.outputs)] {
                let want = &want["signatures"][&signature.key][side];
                assert_eq!(tensors.len(), want.as_object().unwrap().len());
                for tensor in tensors {
                    assert_eq!(all(&[tensor.output.unwrap()])[0], narrowed(&want[&tensor.key]), "{name}");
                }
            }
        }
    });
}

#[test]
fn constants_have_their_values_however_they_are_stored() {
    let plain = |element: Element| match element {
        Element::String(bytes) => Value::from(String::from_utf8_lossy(&bytes)),
        number => number.real().into(),
    };
    for_each_model(|name, model, want| {
        for (tensor, want) in want["constants"].as_object().unwrap() {
            let weight = &model.weights[model.main().lookup(tensor).unwrap().node.weight().unwrap()];
            let values = weight.tensor.values().unwrap().iter().map(plain).collect();
            assert_eq!((&weight.name, narrowed(&values)), (tensor, narrowed(want)), "{name}");
        }
    });
}

#[test]
fn options_are_attributes() {
    let (float, flex) = (fixture("float"), fixture("flex"));
    let convolution = float.model().main().nodes().find(|node| node.op() == "CONV_2D").unwrap();
    assert_eq!(convolution.attr_text("fused_activation_function").unwrap(), "RELU6");
    assert_eq!(
        (convolution.attr_text("padding").unwrap().as_str(), convolution.attr_int("stride_h")),
        ("SAME", Some(2))
    );
    assert_eq!(convolution.input_names(), ["input", "filter", "bias"]);
    let replace = flex.model().main().nodes().find(|node| node.op() == "FlexStaticRegexReplace").unwrap();
    assert_eq!(replace.attr_text("rewrite").unwrap(), "0");
}

#[test]
fn a_loop_calls_its_subgraphs() {
    let analysis = fixture("control_flow");
    let model = analysis.model();
    let callees = model.callees(model.main().nodes().find(|node| node.op() == "WHILE").unwrap());
    let ops: Vec<_> = callees
        .iter()
        .map(|callee| callee.graph.unwrap().nodes().filter(|node| ["LESS", "IF"].contains(&node.op())).count() > 0)
        .collect();
    assert_eq!(ops, [true, true]);
}

#[test]
fn packed_files_are_named() {
    assert!(fixture("float").model().origin.facts.contains(&("Packed files", "labels.txt".to_owned())));
}

/// See `scripts/fixtures/feeding_models.py`.
#[test]
fn metadata_describes_sound_tokens_and_boxes() {
    let analysis = testing::open("tests/fixtures/feeding/described.tflite");
    let [sound, tokens, boxes] = &analysis.model().card.tensors[..] else { panic!("three are described") };
    assert_eq!(sound.sample_rate, Some(16_000));
    assert_eq!(
        Vec::from_iter(tokens.remarks.iter().map(|remark| &remark.1)),
        [
            "BERT's WordPiece, with pieces.txt",
            "SentencePiece, with sp.model, with sp.txt",
            "split at  +, with words.txt"
        ]
    );
    assert_eq!(boxes.remarks, [("boxes", "top, left, bottom, right, in pixels".to_owned())]);
}

#[test]
fn damage_gives_a_model_or_an_error() {
    for name in ["int8", "control_flow", "flex", "sparse", "outside"] {
        testing::survives_damage(&format!("tests/fixtures/tflite/{name}.tflite"));
    }
}
