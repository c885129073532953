//! TensorFlow.js models, against what TensorFlow.js computes. See `scripts/fixtures/tfjs_models.py`.

use serde_json::{Value, json};

use crate::pieces::{assert_runs_as, copy_of, read};
use crate::{Scratch, json, refusal, tftui};

const FUSED: &str = "tests/fixtures/tfjs/fused";
const SHARDS: [&str; 3] = ["group1-shard1of3.bin", "group1-shard2of3.bin", "group1-shard3of3.bin"];

/// A copy of a fixture, and the path of its JSON file after a change.
fn edited(fixture: &str, change: impl FnOnce(&mut Value)) -> (Scratch, String) {
    let mut model = serde_json::from_slice(&read(&format!("{fixture}/model.json"))).expect("it is JSON");
    change(&mut model);
    let copy = copy_of(fixture);
    let path = copy.file("model.json", model.to_string());
    (copy, path)
}

#[test]
fn graphs_and_layers_give_the_same_numbers() {
    for name in ["fused", "loop", "table", "converted", "trained"] {
        let model = format!("tests/fixtures/tfjs/{name}");
        assert_eq!(json(&["summary", &model])["format"], "tfjs");
        assert_eq!(json(&["check", &model]), json!([]), "{name}");
        assert_runs_as(&format!("tfjs/{name}"), &[&model]);
    }
}

#[test]
fn what_is_written_has_stock_ops_and_the_same_numbers() {
    assert_eq!(json(&["summary", FUSED])["ops"]["FusedDepthwiseConv2dNative"], 2);
    for (name, command) in ["fused", "loop", "table"]
        .into_iter()
        .flat_map(|name| ["convert", "freeze", "export"].map(|command| (name, command)))
    {
        let scratch = Scratch::default();
        let written = scratch.path("written");
        assert_eq!(tftui(&[command, &format!("tests/fixtures/tfjs/{name}"), "-o", &written]).status, 0);
        let summary = json(&["summary", &written]);
        for function in summary["function_names"].as_array().into_iter().flatten().filter_map(Value::as_str) {
            let nodes = json(&["nodes", &written, "--function", function]).to_string();
            assert!(!nodes.contains(r#""name":"_"#), "TensorFlow refuses such a name: {nodes}");
        }
        let ops = summary["ops"].to_string();
        assert!(!ops.contains("Fused") && !ops.contains("Prelu"), "{ops}");
        assert_eq!(json(&["check", &written]), json!([]), "{name}");
        assert_runs_as(&format!("tfjs/{name}"), &[&written]);
    }
}

#[test]
fn a_shard_at_fault_is_named_and_gives_no_values() {
    let whole = SHARDS.map(|shard| read(&format!("tfjs/fused/{shard}")));
    let faults: [(usize, Option<&[u8]>, &str); 5] = [
        (1, None, "is missing"),
        (0, Some(&whole[0][..700]), "cut short by 1 byte"),
        (1, Some(&whole[1][..600]), "cut short by 101 bytes"),
        (2, Some(&whole[2][..whole[2].len() - 4]), "cut short by 4 bytes"),
        (2, Some(b"version https://git-lfs.github.com/spec/v1\n"), "Git LFS"),
    ];
    for (index, content, cause) in faults {
        let copy = copy_of("tfjs/fused");
        match content {
            Some(content) => drop(copy.file(SHARDS[index], content)),
            None => std::fs::remove_file(copy.path(SHARDS[index])).unwrap(),
        }
        let model = copy.path("model.json");
        let names_it = |text: &str| text.contains(SHARDS[index]) && text.contains(cause);
        let (layers, check) = (tftui(&["layers", &model]), tftui(&["check", &model]));
        assert!(layers.status == 0 && names_it(&layers.stderr), "{}", layers.stderr);
        assert!(check.status == 1 && names_it(&check.stdout), "{}", check.stdout);
        assert!(names_it(&refusal(&["run", &model])));
        assert!(names_it(&refusal(&["convert", &model, "-o", &copy.path("graph.pb")])));
    }
}

#[test]
fn a_shard_outside_the_folder_is_not_read() {
    let inside = format!("{}/tests/fixtures/tfjs/loop/group1-shard1of1.bin", env!("CARGO_MANIFEST_DIR"));
    for path in [&*inside, "../group1-shard1of1.bin"] {
        let (_copy, model) = edited("tfjs/loop", |model| model["weightsManifest"][0]["paths"][0] = path.into());
        assert!(refusal(&["run", &model]).contains("outside the model's folder"));
    }
}

#[test]
fn a_constant_that_the_manifest_lacks_is_not_taken_for_zeros() {
    let (_copy, model) = edited("tfjs/fused", |model| model["weightsManifest"] = json!([]));
    assert!(refusal(&["run", &model]).contains("does not list it"));
}

#[test]
fn the_json_opens_as_editors_save_it_and_by_any_name() {
    let text = String::from_utf8(read("tfjs/fused/model.json")).unwrap().replace(", ", ",\r\n\t");
    let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for content in [format!("\u{feff}\r\n{text}\r\n").into_bytes(), utf16] {
        assert_runs_as("tfjs/fused", &[&copy_of("tfjs/fused").file("Face Model.TXT", content)]);
    }
    assert_runs_as("tfjs/fused", &[&format!("{FUSED}/{}", SHARDS[1])]);
    assert!(refusal(&["summary", &Scratch::default().file("cut", &text[..900])]).contains("cut short at line"));
    let commented = Scratch::default();
    assert!(refusal(&["summary", &commented.file("m", format!("// mine\n{text}"))]).contains("only at line 2"));
}

#[test]
fn a_changed_weight_is_a_difference() {
    let copy = copy_of("tfjs/loop");
    assert_eq!(tftui(&["diff", "tests/fixtures/tfjs/loop", &copy.path("")]).status, 0);
    let shard = read("tfjs/loop/group1-shard1of1.bin");
    for at in (0..shard.len()).step_by(4) {
        let mut changed = shard.clone();
        changed[at] ^= 1;
        copy.file("group1-shard1of1.bin", changed);
        assert_eq!(tftui(&["diff", "tests/fixtures/tfjs/loop", &copy.path("")]).status, 1, "{at}");
    }
}

#[test]
fn a_manifest_alone_gives_its_weights() {
    let weights = json!([
        {"name": "w", "shape": [3], "dtype": "float32", "quantization": {"dtype": "uint8", "scale": 0.5, "min": -1}},
        {"name": "n", "shape": [1], "dtype": "int32", "quantization": {"dtype": "uint16", "scale": 0.5, "min": 0}},
    ]);
    let scratch = Scratch::default();
    scratch.file("a", [0, 1, 255, 5]);
    scratch.file("b", [1]);
    let manifest = scratch.file("m.json", json!([{"paths": ["a", "b"], "weights": weights}]).to_string());
    assert_eq!(json(&["tensor", &manifest, "w"])["values"], json!([-1.0, -0.5, 126.5]));
    assert_eq!(json(&["tensor", &manifest, "n"])["values"], json!([131]));
}

#[test]
fn beside_its_source_a_conversion_gives_way() {
    let copy = copy_of("tfjs/converted");
    copy.file("model.h5", read("keras/sequential1.h5"));
    let run = tftui(&["summary", &copy.path(""), "--json"]);
    assert!(run.stdout.contains("\"keras\"") && run.stderr.contains("model.json"), "{}", run.stderr);
}

#[test]
fn no_shard_is_overwritten() {
    let copy = copy_of("tfjs/fused");
    refusal(&["convert", &copy.path("model.json"), "-o", &copy.path(SHARDS[2]), "--force"]);
    assert_runs_as("tfjs/fused", &[&copy.path("model.json")]);
}
