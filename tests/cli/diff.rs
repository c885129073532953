//! `tftui diff`

use serde_json::Value;

use crate::{Scratch, json, refusal, tftui};

const BEFORE: &str = "tests/fixtures/differences/before";
const AFTER: &str = "tests/fixtures/differences/after";

#[test]
fn two_checkpoints_differ_by_what_numpy_finds() {
    let run = tftui(&["diff", BEFORE, AFTER, "--json"]);
    let found: Value = serde_json::from_str(&run.stdout).expect("JSON");
    let expected: Value = serde_json::from_str(include_str!("../fixtures/differences/expected.json")).expect("JSON");
    let (weights, expected) = (found["weights"].as_array().expect("a list"), expected.as_object().expect("a table"));
    assert_eq!((run.status, weights.len()), (1, expected.len()));
    for (weight, (name, figures)) in weights.iter().zip(expected) {
        assert_eq!(weight["name"], **name);
        for figure in ["max_abs_diff", "at", "differing"] {
            assert_eq!(weight[figure], figures[figure], "{name} {figure}");
        }
    }
}

#[test]
fn a_model_equals_itself() {
    let found = json(&["diff", "assets/sample", "assets/sample"]);
    assert!(["added", "removed", "changed", "weights"].iter().all(|list| found[list] == serde_json::json!([])));
}

#[test]
fn text_has_a_sign_for_each_difference_and_the_explorer_prints_it_into_a_pipe() {
    let scratch = Scratch::default();
    let old = scratch.file("old", "node { name: 'a' op: 'NoOp' } node { name: 'y' op: 'Relu' }");
    let new = scratch.file("new", "node { name: 'b' op: 'NoOp' } node { name: 'y' op: 'Elu' }");
    let expected = "-  a  NoOp\n+  b  NoOp\n~  y\n     op  Relu → Elu\nNodes: 1 added, 1 removed, 1 changed\n";
    for args in [["diff", &old, &new], [&old, "--diff", &new]] {
        let run = tftui(&args);
        assert_eq!((run.status, &*run.stdout), (1, expected));
    }
    assert_eq!(tftui(&["diff", &old, &new, "--weights"]).status, 0);
}

#[test]
fn weights_that_cannot_be_read_are_not_called_equal() {
    let scratch = Scratch::default();
    let index = scratch.file("after.index", include_bytes!("../fixtures/differences/after.index"));
    assert!(refusal(&["diff", AFTER, &index]).contains("could not be compared"));
}

#[test]
fn a_graph_without_its_checkpoint_has_no_weights_to_call_equal() {
    let scratch = Scratch::default();
    let alone = scratch.file("model.meta", include_bytes!("../fixtures/checkpoints/averages/model.meta"));
    for other in [&alone, "tests/fixtures/checkpoints/averages/model.meta"] {
        let run = tftui(&["diff", &alone, other, "--weights"]);
        assert!(run.status == 2 && run.stderr.contains("no trained value"), "{}{}", run.stdout, run.stderr);
    }
    assert_eq!(tftui(&["diff", &alone, &alone]).status, 0);
}
