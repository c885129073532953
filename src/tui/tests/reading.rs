//! Reading one node, and walking on from it.

use ratatui::layout::Position;

use super::{Harness, node, source};
use crate::testing;
use crate::tui::app::Request;
use crate::tui::input::Input;

fn sample() -> Harness {
    Harness::new(testing::open("assets/sample"))
}

fn constant(name: &str, dtype: &str, count: usize, values: &str) -> String {
    let tensor = format!("tensor {{ dtype: {dtype} tensor_shape {{ dim {{ size: {count} }} }} {values} }}");
    let attrs =
        format!("attr {{ key: 'dtype' value {{ type: {dtype} }} }} attr {{ key: 'value' value {{ {tensor} }} }}");
    format!("node {{ name: '{name}' op: 'Const' {attrs} }}")
}

fn transposing() -> Harness {
    let nodes = [
        source("x", "Placeholder", &[2, 3, 4]),
        constant("order", "DT_INT32", 3, "int_val: [1, 0, 2]"),
        node("swapped", "Transpose", &["x", "order"], ""),
        constant("two", "DT_FLOAT", 1, "float_val: 2"),
        node("root", "Sqrt", &["two"], ""),
        node("size", "Shape", &["swapped"], ""),
        node("scaled", "Mul", &["root", "swapped"], ""),
        constant("names", "DT_STRING", 4, "string_val: ['cat', 'Python', 'dog', 'puppy']"),
    ];
    Harness::new(testing::analysis(&nodes.concat()))
}

#[test]
fn a_small_constant_shows_its_values_in_place() {
    transposing().go_to("swapped").shows("perm  [1, 0, 2]");
}

#[test]
fn the_settings_of_an_op_need_no_scrolling() {
    sample().go_to("op:MaxPool").shows("ksize [1, 2, 2, 1]").shows("strides [1, 2, 2, 1]").shows("padding ");
}

#[test]
fn one_key_follows_the_data_each_way() {
    let mut explorer = transposing();
    explorer.go_to("scaled");
    let mut visit = |key: &str| explorer.keys(key).keys("Y").copied().unwrap().to_owned();
    assert_eq!(["i", "i", "i", "u", "u", "b"].map(&mut visit), ["swapped", "x", "x", "swapped", "scaled", "swapped"]);
}

#[test]
fn a_pane_can_be_zoomed() {
    let mut explorer = transposing();
    explorer.go_to("swapped").keys("z").shows("Nodes").lacks("Attributes").keys("Tab").lacks("Nodes");
    explorer.shows("z unzoom").keys("Esc").shows("Nodes").shows("╭ swapped");
}

#[test]
fn an_attribute_is_copied_and_opened() {
    let mut explorer = sample();
    explorer.resize(120, 60).go_to("op:MaxPool").click_on("data_format").shows("copy the value of data_format");
    assert_eq!(explorer.keys("y").copied(), Some("NHWC"));
    explorer.keys("Enter").shows("data_format of").shows("4 bytes");
    assert_eq!(transposing().go_to("order").keys("Tab End y").copied(), Some("[1, 0, 2]"));
}

#[test]
fn a_tensor_of_strings_is_searched() {
    let mut explorer = transposing();
    assert_eq!(explorer.go_to("names").keys("v").type_text("/py").copied(), None);
    let mut copy = |keys| explorer.keys(keys).copied().unwrap().to_owned();
    assert_eq!(["Enter y", "n y", "n y", "N y"].map(&mut copy), ["Python", "puppy", "Python", "puppy"]);
    explorer.type_text("/cow").keys("Enter").shows("no string with \"cow\"");
}

#[test]
fn the_footer_and_the_scroll_bars_take_clicks() {
    let mut explorer = sample();
    assert_eq!(explorer.click_on("y copy").copied(), Some("probabilities:0"));
    explorer.lacks("Assign").input(Input::Click(Position::new(79, 19))).lacks("Model");
    explorer.shows("Overview").input(Input::Click(Position::new(39, 19))).lacks("Overview");
    assert_eq!(explorer.click_on("q quit").requests.last(), Some(&Request::Quit));
}
