use crate::{Scratch, command, finish, json, refusal, tftui};

const MODEL: &str = "tests/fixtures/layers/small.h5.gz";

#[test]
fn rows_have_their_inputs_and_can_be_sorted() {
    let rows = json(&["layers", MODEL]);
    assert_eq!((&rows[0]["kind"], &rows[1]["inputs"][0]), (&"Input".into(), &"image".into()));
    // A GRU of 5 units on 4 features has 3 × 5 × (4 + 5 + 2) parameters.
    let largest = &json(&["layers", MODEL, "--sort", "parameters"])[0];
    assert_eq!((&largest["name"], &largest["parameters"]), (&"read".into(), &165.into()));
    assert_eq!(json(&["layers", MODEL, "--sort", "cost"])[0]["name"], "attend");
}

#[test]
fn the_last_tensor_of_a_signature_is_the_one_to_fetch() {
    let model = "tests/fixtures/layers/keras2";
    let last = json(&["layers", model]).as_array().unwrap().last().unwrap().clone();
    assert_eq!((&last["tensor"], last["function"].is_null()), (&"StatefulPartitionedCall:0".into(), true));
}

#[test]
fn a_checkpoint_without_a_graph_has_no_layers() {
    assert!(refusal(&["layers", "tests/fixtures/differences/after"]).contains("no graph"));
}

#[test]
fn a_folder_named_like_a_command_still_opens() {
    let scratch = Scratch::default();
    scratch.file("layers/model.pbtxt", "node { name: 'x' op: 'Placeholder' }");
    let run = finish(command(&["layers"]).current_dir(scratch.path("")));
    assert!(run.status == 0 && run.stdout.contains("GraphDef"), "{}", run.stderr);
    assert_eq!(tftui(&["layers"]).status, 2);
}
