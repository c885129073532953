//! What the copy keys give.

use super::{Harness, saved_model, training};
use crate::tui::app::Request;

#[test]
fn the_first_screen_copies_the_likeliest_output() {
    assert_eq!(training().shows("y copy probs:0").keys("y").copied(), Some("probs:0"));
}

#[test]
fn any_port_can_be_chosen() {
    let mut explorer = training();
    assert_eq!(explorer.go_to("loss").keys("p y").copied(), Some("loss:1"));
    assert_eq!(explorer.keys("p y").copied(), Some("loss:0"));
    assert_eq!(explorer.go_to("import/loss:1").keys("y").copied(), Some("loss:1"));
    assert_eq!(explorer.keys("Y").copied(), Some("loss"));
}

#[test]
fn a_name_that_cannot_be_fetched_comes_with_a_warning() {
    assert_eq!(training().go_to("train").keys("y").shows("has no output").copied(), Some("train"));
    Harness::new(saved_model()).go_to("dense/Tanh").keys("y").shows("inside a function");
}

#[test]
fn a_signature_has_three_names() {
    let mut explorer = Harness::new(saved_model());
    explorer.click_on("out scores");
    let copies = ["y", "Y", "K"].map(|key| explorer.keys(key).copied().unwrap().to_owned());
    assert_eq!(copies, ["PartitionedCall:0", "PartitionedCall", "scores"]);
}

#[test]
fn a_copy_is_only_sent_until_a_clipboard_confirms_it() {
    let mut explorer = training();
    explorer.keys("y").shows("Sent probs:0").app.confirm_copy("probs:0");
    explorer.shows("Copied probs:0");
}

#[test]
fn picking_ends_with_the_choice() {
    let mut explorer = training();
    explorer.app.state.picking = true;
    explorer.go_to("layer_2/Relu").shows("Enter pick").keys("Enter");
    assert_eq!(explorer.requests, [Request::Pick("layer_2/Relu:0".to_owned(), None)]);
}

#[test]
fn the_name_of_a_tflite_operator_comes_with_a_warning() {
    let mut explorer = Harness::new(crate::testing::open("tests/fixtures/tflite/int8.tflite"));
    let model = explorer.app.state.model();
    let made_up = model.main().listed_nodes().find(|node| node.name() != node.output(0).name()).unwrap();
    let name = made_up.name().to_owned();
    explorer.resize(400, 30).go_to(&name).keys("Y").shows("works only in tftui").keys("y").lacks("only in tftui");
}
