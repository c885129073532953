//! Getting around the tree and the details.

use ratatui::layout::Position;

use super::{Harness, node, saved_model, source, training};
use crate::testing;
use crate::tui::input::Input;
use crate::tui::row_marks::{RowMarks, Sign};
use crate::tui::theme;

fn selected(explorer: &mut Harness) -> &str {
    explorer.app.state.node().map_or("", |node| node.name())
}

#[test]
fn links_are_followed_and_retraced() {
    let mut explorer = training();
    assert_eq!(selected(explorer.go_to("probs").keys("Tab Down Down Down Enter")), "layer_10/MatMul");
    assert_eq!(selected(explorer.click_on("layer_2/Relu:0")), "layer_2/Relu");
    assert_eq!(selected(explorer.keys("b b")), "probs");
    assert_eq!(selected(explorer.keys("f")), "layer_10/MatMul");
}

#[test]
fn enter_on_a_signature_output_goes_to_its_producer() {
    let mut explorer = Harness::new(saved_model());
    assert_eq!(selected(explorer.keys("L Down Down Down")), "PartitionedCall");
    assert_eq!(selected(explorer.keys("Enter")), "dense/Tanh");
    assert_eq!(explorer.keys("Esc K").copied(), Some("scores"));
}

#[test]
fn enter_on_a_frozen_identity_goes_to_its_producer() {
    let graph = source("x", "Placeholder", &[1])
        + &node("m/Tanh", "Tanh", &["x"], "")
        + &node("Identity", "Identity", &["m/Tanh"], "");
    let mut explorer = Harness::new(testing::analysis(&graph));
    assert_eq!(selected(explorer.shows("← m/Tanh").keys("Down Down Down Down")), "Identity");
    assert_eq!(selected(explorer.keys("Enter")), "m/Tanh");
}

#[test]
fn a_call_steps_into_its_function() {
    Harness::new(saved_model())
        .keys("L")
        .go_to("PartitionedCall")
        .keys("Enter")
        .shows("╭ body ")
        .shows("Arguments")
        .shows("Called by");
}

#[test]
fn hiding_training_moves_the_cursor_off_what_goes() {
    let mut explorer = training();
    explorer.resize(80, 40).go_to("train/update").keys("t").lacks("gradients/").lacks("update");
    assert_eq!(selected(&mut explorer), "probs");
    assert_eq!(selected(explorer.keys("Down")), "probs");
    explorer.go_to("gradients/MatMul").shows("ReluGrad").lacks("training hidden");
}

#[test]
fn the_model_comes_first_in_execution_order_until_another_order_is_chosen() {
    let mut explorer = training();
    explorer.resize(80, 50);
    let mut is_listed = |keys: &str, names: &[&str]| {
        let screen = explorer.keys(keys).screen();
        let tree = &screen[screen.find("▾ Graph").unwrap()..];
        let rows: Vec<_> = tree.lines().skip(1).filter_map(|line| line.split('│').nth(1)).collect();
        let is_named = |row: &str, name: &str| row.trim_start_matches([' ', '▸', '▾']).split(' ').next() == Some(name);
        assert!(
            names.iter().map(|name| rows.iter().position(|row| is_named(row, name)).expect(name)).is_sorted(),
            "{screen}"
        );
    };
    is_listed("", &["x", "layer_2/", "MatMul", "Relu", "W", "layer_10/", "probs", "labels", "gradients/"]);
    is_listed("o", &["gradients/", "labels", "layer_2/", "layer_10/", "probs", "x"]);
    is_listed("o", &["x", "labels", "layer_2/", "W", "MatMul", "probs"]);
}

#[test]
fn marks_keep_their_order_and_survive_a_reload() {
    let mut old = training();
    old.go_to("probs").keys("m").go_to("x").keys("m m").go_to("loss:1").keys("m").shows("● loss");
    let mut new = Harness::new(testing::analysis(&node("loss", "SoftmaxCrossEntropyWithLogits", &[], "")));
    new.app.resume(&old.app);
    let marked = |explorer: &Harness| -> Vec<_> {
        explorer.app.state.marked.iter().map(|&output| explorer.app.state.model().output(output).name()).collect()
    };
    assert_eq!(marked(&old), ["probs:0", "loss:1"]);
    assert_eq!(marked(&new), ["loss:1"]);
    assert_eq!(new.keys("y").copied(), Some("loss:1"));
}

#[test]
fn row_marks_add_up_in_scopes_and_are_stepped_through() {
    const SIGNS: &[Sign] = &[Sign { glyph: "-", style: theme::ERROR }];
    let mut explorer = training();
    let state = &mut explorer.app.state;
    let nodes = ["layer_10/W", "layer_10/MatMul", "layer_2/Relu"]
        .map(|name| (state.tree.home(state.model().main().find(name).unwrap().key()), 0));
    state.row_marks = Some(RowMarks::new(&state.tree, "- dropped", SIGNS, nodes).into());
    explorer.resize(80, 40).shows("- layer_10/").shows("~ layer_2/").shows("- Relu");
    assert_eq!(selected(explorer.keys("]")), "layer_2/Relu");
    assert_eq!(selected(explorer.keys("[")), "layer_10/W");
}

#[test]
fn long_lists_scroll_to_their_ends() {
    let users = (0..3000).map(|index| node(&format!("wide/n{index}"), "Relu", &["x"], ""));
    let mut explorer = Harness::new(testing::analysis(&(source("x", "Placeholder", &[]) + &users.collect::<String>())));
    assert_eq!(selected(explorer.go_to("x").keys("Tab End Enter")), "wide/n2999");
    explorer.keys("Tab").input(Input::Wheel(Position::new(5, 5), -300)).lacks("n2999").shows("n2690");
    explorer.keys("Left").shows("3,000  Relu");
}

#[test]
fn the_wheel_moves_three_steps_in_a_view_whose_steps_are_jobs() {
    let mut explorer = Harness::new(testing::open("tests/fixtures/layers/small.h5.gz"));
    explorer.go_to("classes").keys("d").input(Input::Wheel(Position::new(5, 5), -3));
    assert_eq!(explorer.keys("Y").copied(), Some("skip"));
}
