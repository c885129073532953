//! What the copy keys give.

use super::{Harness, node, odd_graph, saved_model, source, training};
use crate::testing;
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

fn picker(mut explorer: Harness) -> Harness {
    explorer.app.state.picking = true;
    explorer
}

fn picked(text: &str) -> [Request; 1] {
    [Request::Pick(text.to_owned(), None)]
}

#[test]
fn a_picker_ends_with_the_result_or_the_marks() {
    assert_eq!(
        picker(training()).type_text("/2/relu").shows("Enter pick").keys("Enter").requests,
        picked("layer_2/Relu:0")
    );
    let mut explorer = picker(training());
    explorer.type_text("/op:VariableV2").keys("Tab Tab Enter");
    assert_eq!(explorer.requests, picked("layer_2/W:0\nlayer_10/W:0"));
}

#[test]
fn escape_at_the_top_cancels_a_picker() {
    let mut explorer = picker(training());
    assert_eq!(explorer.keys("/ Esc Tab Esc").requests, []);
    assert_eq!(explorer.keys("Esc").requests, [Request::Quit]);
    let mut explorer = picker(training());
    explorer.app.start_with_query("relu");
    assert_eq!(explorer.resume().shows("/relu").keys("Esc").requests, [Request::Quit]);
}

#[test]
fn a_picker_gives_only_names_that_can_be_fetched() {
    assert_eq!(picker(Harness::new(saved_model())).go_to("dense/Tanh").requests, picked("PartitionedCall:0"));
    assert_eq!(picker(Harness::new(saved_model())).go_to("a").shows("inside a function").requests, []);
}

#[test]
fn marks_and_groups_are_copied_as_lists() {
    let mut explorer = training();
    let mut copy = |keys| explorer.keys(keys).copied().unwrap().to_owned();
    assert_eq!([copy("Down y"), copy("Down A")], ["x:0", "x"]);
    explorer.type_text("/op:VariableV2").keys("Ctrl-T").shows("2 marked");
    assert_eq!(explorer.keys("Ctrl-Y").copied(), Some("layer_2/W:0,layer_10/W:0"));
    assert_eq!(explorer.keys("Esc").go_to("loss:1").keys("m A").copied(), Some("layer_2/W,layer_10/W,loss:1"));
}

#[test]
fn every_output_is_copied_from_its_heading() {
    let graph = source("x", "Placeholder", &[1]) + &node("a", "Tanh", &["x"], "") + &node("b", "Tanh", &["x"], "");
    let mut explorer = Harness::new(testing::analysis(&graph));
    let copied = explorer.keys("Down Down Down").shows("Likely outputs").keys("a").copied().unwrap();
    assert!(["a:0,b:0", "b:0,a:0"].contains(&copied), "{copied}");
}

#[test]
fn control_characters_leave_by_no_route() {
    let name = r"evil\x1b[2J\n";
    for keys in ["y", "Y", "m a", "m A", "c Enter", "d y"] {
        assert_eq!(
            Harness::new(odd_graph()).go_to("evil").keys(keys).copied().map(|text| &text[..name.len()]),
            Some(name)
        );
    }
    let mut explorer = picker(Harness::new(odd_graph()));
    let [Request::Pick(text, Some(_))] = &explorer.type_text("/evil").keys("Tab Enter").requests[..] else { panic!() };
    assert_eq!(text, &format!("{name}:0"));
}

#[test]
fn a_snippet_has_no_line_end_but_its_own() {
    let graph = |name| source("x", "Placeholder", &[1]) + &format!("node {{ name: '{name}' op: 'Relu' input: 'x' }}");
    let snippets = |name| {
        let mut explorer = Harness::new(testing::analysis(&graph(name)));
        explorer.keys("c End Enter c End Up Up Enter c End Up Up Up Enter c End Up Up Up Up Enter");
        let copies = explorer
            .requests
            .iter()
            .filter_map(|request| if let Request::Copy(text) = request { Some(text) } else { None });
        copies.map(|text| (text.lines().count(), text.replace('\n', "").contains(char::is_control))).collect::<Vec<_>>()
    };
    assert!(!snippets("ab").is_empty());
    assert_eq!(snippets(r"a\n\033b"), snippets("ab"));
}

#[test]
fn the_name_of_a_tflite_operator_comes_with_a_warning() {
    let mut explorer = Harness::new(testing::open("tests/fixtures/tflite/int8.tflite"));
    let model = explorer.app.state.model();
    let made_up = model.main().listed_nodes().find(|node| node.name() != node.output(0).name()).unwrap();
    let name = made_up.name().to_owned();
    explorer.resize(400, 30).go_to(&name).keys("Y").shows("works only in tftui").keys("y").lacks("only in tftui");
}
