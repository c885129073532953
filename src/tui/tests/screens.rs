//! What is drawn.

use insta::assert_snapshot;
use ratatui::style::Modifier;

use super::{Harness, odd_graph, saved_model, saved_model_with, training};
use crate::analysis::Analysis;
use crate::testing;
use crate::text::is_unprintable;
use crate::tui::names::fitted_function;

#[test]
fn the_first_screen_gives_inputs_and_outputs() {
    assert_snapshot!(training().screen());
}

#[test]
fn a_signature_shows_key_tensor_and_producer() {
    assert_snapshot!(Harness::new(saved_model()).screen());
}

#[test]
fn a_node_shows_its_edges_and_attributes() {
    assert_snapshot!(training().resize(120, 36).go_to("layer_2/MatMul").screen());
}

#[test]
fn a_scope_shows_what_crosses_its_border() {
    assert_snapshot!(training().go_to("layer_2/Relu").keys("Left").screen());
}

#[test]
fn a_search_shows_its_count_and_the_details_of_the_best() {
    assert_snapshot!(training().keys("/").type_text("matmul").screen());
}

#[test]
fn a_narrow_terminal_stacks_the_panes() {
    assert_snapshot!(training().resize(44, 22).go_to("probs").screen());
}

#[test]
fn a_tiny_terminal_shows_the_pane_that_has_the_keys() {
    let mut explorer = training();
    explorer.resize(30, 8).go_to("layer_2/MatMul").shows("Relu").lacks("/gpu:0");
    explorer.keys("Tab").shows("/gpu:0").lacks("Nodes");
}

#[test]
fn faults_are_counted_in_the_header_and_listed_in_the_overview() {
    Harness::new(odd_graph()).resize(160, 40).shows("warnings").shows("that no node provides: ^gone, missing");
}

#[test]
fn control_characters_are_spelled_out() {
    let mut explorer = Harness::new(odd_graph());
    explorer.go_to("evil").shows(r"evil\x1b[2J\n").shows(r"Op\x07").shows(r"\x1b]0;title");
    assert!(!explorer.keys("Y").screen().replace('\n', "").contains(is_unprintable));
}

#[test]
fn a_long_attribute_can_be_read_to_its_end() {
    Harness::new(odd_graph()).go_to("op:Custom").shows("blob").lacks("d\"").keys("Tab End").shows("d\"");
}

#[test]
fn a_partial_model_says_so() {
    let mut model = testing::model("node { name: 'x' op: 'NoOp' }");
    model.origin.partial = Some(crate::error::Error::damaged("the file is cut short"));
    Harness::new(Analysis::new(model)).shows("the file is cut short").go_to("x").shows("PARTIAL");
}

#[test]
fn the_keys_of_a_checkpoint_form_the_tree() {
    let mut explorer = Harness::new(testing::open("tests/fixtures/checkpoints/keras3-training/model.index"));
    explorer.shows("Tensors").lacks("Likely outputs");
    let key = explorer.app.state.model().weights.last().unwrap().name.clone();
    assert_eq!(explorer.go_to(&key).keys("y").copied(), Some(key.as_str()));
}

#[test]
fn what_only_training_needs_is_faint() {
    let mut explorer = training();
    let (screen, cells) = (explorer.resize(80, 40).screen(), explorer.cells());
    let is_faint = |text| {
        let y = screen.lines().position(|line| line.contains(text)).unwrap();
        cells[(7, y as u16)].modifier.contains(Modifier::DIM)
    };
    assert!(is_faint("▾ gradients/") && !is_faint("▾ layer_2/"));
}

#[test]
fn help_opens_over_the_panes_and_closes() {
    training().keys("?").shows("Run the model").keys("End").shows("tflite_convert").keys("Esc").lacks("Keys");
}

#[test]
fn the_signature_on_the_first_screen_is_the_one_that_is_copied() {
    let other = "signature_def { key: 'echo' value { outputs { key: 'same' value { name: 'serving_default_x:0' } } } }";
    let mut explorer = Harness::new(saved_model_with("predict", other));
    explorer.shows("▾ predict").shows("out scores").lacks("out same").shows("y copy PartitionedCall:0");
}

#[test]
fn a_resource_variable_has_the_type_of_its_value_in_the_tree() {
    let graph = super::source("kernel", "VarHandleOp", &[3, 2]) + &super::source("x", "Placeholder", &[7]);
    let screen = Harness::new(testing::analysis(&graph)).resize(160, 20).screen();
    let in_tree = screen.lines().filter_map(|line| line.split("││").next()).find(|row| row.contains("  kernel  "));
    assert!(in_tree.unwrap().contains("float32 [3, 2]"), "{screen}");
}

#[test]
fn a_function_loses_its_boilerplate_before_its_layer() {
    let name = "__inference_conv2d_1_layer_call_and_return_conditional_losses_3956";
    assert_eq!(fitted_function(name, 80), name);
    assert_eq!(fitted_function(name, 60), "…conv2d_1_layer_call_and_return_conditional_losses_3956");
    assert_eq!(fitted_function(name, 30), "…conv2d_1…3956");
}

#[test]
fn a_checkpoint_alone_offers_no_dataflow() {
    let mut explorer = Harness::new(testing::open("tests/fixtures/checkpoints/keras3-training/model.index"));
    explorer.resize(200, 30).shows("w weights").lacks("d dataflow").keys("d").shows("no graph to draw");
}
