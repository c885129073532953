//! `tftui check`

use std::fs;

use serde_json::Value;

use crate::{Scratch, json, tftui};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/checkpoints");

/// A copy of a fixture in which `edit` has changed one file, or removed it by returning false.
fn damaged(folder: &str, name: &str, edit: impl Fn(&mut Vec<u8>) -> bool) -> Scratch {
    let scratch = Scratch::default();
    for file in fs::read_dir(format!("{FIXTURES}/{folder}")).expect("the fixture").flatten() {
        let mut bytes = fs::read(file.path()).expect("its files");
        if file.file_name() != name || edit(&mut bytes) {
            scratch.file(&file.file_name().to_string_lossy(), bytes);
        }
    }
    scratch
}

/// Requires status 1.
fn findings(args: &[&str]) -> Vec<Value> {
    let run = tftui(&[&["check", "--json"], args].concat());
    assert_eq!(run.status, 1, "{}{}", run.stdout, run.stderr);
    serde_json::from_str(&run.stdout).expect("a list")
}

#[test]
fn a_healthy_model_passes_and_so_does_one_with_only_warnings() {
    assert_eq!(json(&["check", "assets/sample"]), serde_json::json!([]));
    let scratch = Scratch::default();
    let run = tftui(&["check", &scratch.file("graph", "node { name: 'a' op: 'Mine\\033' }")]);
    assert_eq!(run.status, 0);
    assert!(run.stdout.starts_with("warning  a  stock TensorFlow lacks the op Mine\\x1b (1 node)."), "{}", run.stdout);
    assert!(run.stdout.ends_with("0 errors, 1 warning\n"));
}

#[test]
fn a_changed_byte_is_a_bad_checksum_of_one_variable() {
    let copy = damaged("averages", "model.data-00000-of-00001", |bytes| {
        bytes[0] ^= 1;
        true
    });
    let found = findings(&[&copy.path("model.meta")]);
    assert_eq!((found.len(), &found[0]["kind"], &found[0]["node"]), (1, &"checksum".into(), &"b".into()));
}

#[test]
fn a_missing_shard_is_one_error() {
    for (folder, shard) in [("v2-sharded", "model.data-00001-of-00002"), ("v1-sharded", "model-00001-of-00002")] {
        let found = findings(&[&damaged(folder, shard, |_| false).path("model.meta")]);
        assert_eq!(found.len(), 1, "{found:?}");
        assert!(found[0]["message"].as_str().expect("text").contains(shard));
    }
}

#[test]
fn a_graph_that_is_cut_short_is_a_finding() {
    let copy = damaged("initial", "graph.pb", |bytes| {
        bytes.truncate(3000);
        true
    });
    assert_eq!(findings(&[&copy.path("graph.pb")])[0]["kind"], "partial");
}

#[test]
fn variables_must_be_in_the_checkpoint_with_their_shape() {
    // That checkpoint's w is [4, 2] and this graph's [3, 2]. Both have a b of [2]; only the graph has a pace.
    let graph = format!("{FIXTURES}/averages/model.meta");
    let found = findings(&[&graph, "--checkpoint", "tests/fixtures/differences/after"]);
    let kind_of = |name: &str| found.iter().find(|finding| finding["node"] == name).and_then(|at| at["kind"].as_str());
    assert_eq!(["w", "b", "pace"].map(kind_of), [Some("mismatch"), None, Some("missing_value")]);
}

#[test]
fn summary_and_freeze_warn_of_nan() {
    let scratch = Scratch::default();
    let float = "value { type: DT_FLOAT }";
    let graph = format!(
        "node {{ name: 'w' op: 'Const' attr {{ key: 'dtype' {float} }} attr {{ key: 'value' value {{
           tensor {{ dtype: DT_FLOAT tensor_shape {{ dim {{ size: 2 }} }} float_val: [1, nan] }} }} }} }}
         node {{ name: 'y' op: 'AddV2' input: ['w', 'w'] attr {{ key: 'T' {float} }} }}"
    );
    let (graph, frozen) = (scratch.file("graph", graph), scratch.path("frozen.pb"));
    for args in [&["summary", &graph][..], &["freeze", &graph, "--outputs", "y", "-o", &frozen]] {
        let run = tftui(args);
        assert!(run.status == 0 && run.stderr.contains("NaN in 1 weight: w"), "{}", run.stderr);
    }
}
