//! Models that come as several files or regions. See `scripts/fixtures/pieces.py`.

use serde_json::Value;

use crate::{Scratch, json, refusal, tftui};

fn whole_path(relative: &str) -> String {
    format!("{}/tests/fixtures/{relative}", env!("CARGO_MANIFEST_DIR"))
}

pub fn read(fixture: &str) -> Vec<u8> {
    std::fs::read(whole_path(fixture)).expect("the fixture is there")
}

pub fn copy_of(fixture: &str) -> Scratch {
    let scratch = Scratch::default();
    for file in std::fs::read_dir(whole_path(fixture)).expect("the folder is there").flatten() {
        let name = file.file_name().to_string_lossy().into_owned();
        scratch.file(&name, read(&format!("{fixture}/{name}")));
    }
    scratch
}

/// Requires a model to compute what the fixture's own runtime did. `model` may end in flags.
#[track_caller]
pub fn assert_runs_as(fixture: &str, model: &[&str]) {
    let expected: Value = serde_json::from_slice(&read(&format!("{fixture}/expected.json"))).expect("it is JSON");
    let side = |name: &str| expected[name].as_object().cloned().expect("it has both sides");
    let mut words = vec![format!("--outputs={}", side("outputs").keys().cloned().collect::<Vec<_>>().join(","))];
    words.extend(side("inputs").iter().map(|(name, values)| format!("--input={name}={values}")));
    let answer = json(&[&["run"], model, &words.iter().map(String::as_str).collect::<Vec<_>>()].concat());
    for (index, (name, want)) in side("outputs").iter().enumerate() {
        let got = &answer["outputs"][index];
        assert_eq!((got["name"].as_str(), &got["shape"]), (Some(&**name), &want["shape"]), "{fixture}");
        for (at, want) in want["values"].as_array().into_iter().flatten().enumerate() {
            let gap = got["values"][at].as_f64().zip(want.as_f64()).map(|(got, want)| (got - want).abs());
            assert!(gap.is_some_and(|gap| gap < 1e-5), "{fixture}: {name}[{at}] is {}, not {want}", got["values"][at]);
        }
    }
    if !expected["parameters"].is_null() {
        assert_eq!(json(&[&["summary"], model].concat())["parameters"], expected["parameters"], "{fixture}");
    }
}

#[test]
fn each_folder_opens_whole_and_gives_its_runtime_s_numbers() {
    for fixture in ["pieces/json2", "pieces/json3", "pieces/sharded", "pieces/memmapped"] {
        assert_runs_as(fixture, &[&whole_path(fixture)]);
        assert_eq!(json(&["check", &whole_path(fixture)]), Value::Array(Vec::new()), "{fixture}");
    }
}

#[test]
fn weights_are_not_guessed_among_several() {
    let copy = copy_of("pieces/json3");
    let (model, other) = (copy.path("model.json"), copy.file("other.h5", read("pieces/json3/trained.weights.h5")));
    let run = tftui(&["summary", &model]);
    assert!(run.stderr.contains("other.h5, trained.weights.h5") && run.stdout.contains("none are stored"));
    assert_runs_as("pieces/json3", &[&model, "--checkpoint", &other]);
}

#[test]
fn the_weights_of_other_layers_are_not_used() {
    let copy = copy_of("pieces/json2");
    let model =
        copy.file("model.json", String::from_utf8_lossy(&read("pieces/json2/model.json")).replace("hidden", "h"));
    let run = tftui(&["summary", &model]);
    assert!(run.stderr.contains("has no layer hidden") && run.stdout.contains("none are stored"), "{}", run.stderr);
    assert!(refusal(&["summary", &model, "--checkpoint", &copy.path("model.h5")]).contains("weights for hidden"));
}

#[test]
fn shards_open_by_their_map_and_a_missing_one_is_named() {
    let copy = copy_of("pieces/sharded");
    let map = copy.path("model.weights.json");
    let listed = json(&["weights", &map]);
    let names: Vec<_> = listed.as_array().into_iter().flatten().map(|weight| &weight["name"]).collect();
    assert_eq!(names, ["hidden/kernel", "hidden/bias", "scores/kernel", "scores/bias"]);
    assert!(tftui(&["weights", &copy.path("model_00000.weights.h5")]).stderr.contains("model.weights.json opens"));
    std::fs::remove_file(copy.path("model_00001.weights.h5")).unwrap();
    for model in [map, copy.path("model.json")] {
        assert!(refusal(&["weights", &model]).contains("model_00001.weights.h5"));
    }
}

#[test]
fn a_package_converts_to_a_graph_that_holds_its_values() {
    let scratch = Scratch::default();
    let plain = scratch.path("plain.pb");
    assert_eq!(tftui(&["convert", &whole_path("pieces/memmapped/model.pbmm"), "-o", &plain]).status, 0);
    assert_eq!(json(&["node", &plain, "w"])["op"], "Const");
    assert_runs_as("pieces/memmapped", &[&plain]);
}

#[test]
fn a_region_that_the_package_lacks_is_named() {
    let mut package = read("pieces/memmapped/model.pbmm");
    let in_directory = package.windows(4).rposition(|bytes| bytes == b"://w").unwrap();
    package[in_directory + 3] = b'v';
    let scratch = Scratch::default();
    assert!(refusal(&["tensor", &scratch.file("m", package), "w"]).contains("lacks the region memmapped_package://w"));
}
