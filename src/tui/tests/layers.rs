//! The Layers tab, and TensorFlow 2 models in the rest of the explorer.

use super::{Harness, node, source, training};
use crate::testing;

const FORMS: [&str; 4] = ["small.h5.gz", "keras2", "keras3", "small.tflite.gz"];

fn small(form: &str) -> Harness {
    Harness::new(testing::open(&format!("tests/fixtures/layers/{form}")))
}

/// Every layer takes all those before it, as in DenseNet.
fn densely_wired(count: usize) -> Harness {
    let name = |index: usize| format!("{}x", char::from(b'a' + index as u8));
    let layer = |index: usize| {
        let inputs: Vec<_> = (0..index).map(name).collect();
        node(&name(index), "Einsum", &inputs.iter().map(String::as_str).collect::<Vec<_>>(), "")
    };
    Harness::new(testing::analysis(&(source("ax", "Placeholder", &[4]) + &(1..count).map(layer).collect::<String>())))
}

#[test]
fn the_network_is_the_first_screen_of_a_keras_model() {
    insta::assert_snapshot!(small("small.h5.gz").screen());
}

#[test]
fn a_wide_screen_has_the_details_beside_the_layers() {
    insta::assert_snapshot!(small("keras2").resize(150, 36).go_to("block2_add").screen());
}

#[test]
fn each_format_opens_on_the_tab_that_says_most() {
    for form in FORMS {
        small(form).shows("[Layers]").shows("Conv 3×3 /2");
    }
    training().shows("[Nodes]").keys("L").shows("[Layers]").shows("Dense · ReLU").lacks("gradients");
}

#[test]
fn a_repeat_is_one_row_until_it_is_unfolded() {
    let mut explorer = small("small.h5.gz");
    explorer.shows("3 × the same block").lacks("block2").keys("e").resize(120, 50).shows("block2");
    explorer.keys("E").lacks("block2");
}

#[test]
fn sorting_puts_the_largest_layer_first() {
    // By Keras's table the GRU has 165 parameters, and the attention block 118.
    let mut explorer = small("small.h5.gz");
    explorer.keys("o").shows("by parameters").shows("╭ read ").keys("Down").shows("╭ attend ");
    explorer.keys("o").shows("by multiply-adds").shows("╭ attend ");
    explorer.keys("o").lacks("without edges").shows("╭ attend ");
}

#[test]
fn one_key_goes_from_a_layer_to_its_nodes_and_back() {
    let mut explorer = training();
    explorer.go_to("layer_2/Relu").keys("L").shows("[Layers]").shows("╭ layer_2 ");
    assert_eq!(explorer.keys("L y").shows("[Nodes]").copied(), Some("layer_2/Relu:0"));
    assert_eq!(explorer.keys("L Down L y").copied(), Some("layer_10/MatMul:0"));
    explorer.go_to("gradients/ReluGrad").keys("L").shows("in no layer");
    assert_eq!(explorer.click_on("Nodes").keys("y").copied(), Some("gradients/ReluGrad:0"));
}

#[test]
fn a_search_among_the_layers_copies_the_node_that_was_asked_for() {
    let mut explorer = training();
    assert_eq!(
        explorer.keys("L").go_to("layer_2/MatMul").shows("[Layers]").keys("y").copied(),
        Some("layer_2/MatMul:0")
    );
    assert_eq!(explorer.keys("Up Down y").copied(), Some("layer_2/Relu:0"));
    explorer.go_to("train/update").shows("[Nodes]").keys("b").shows("[Layers]");
}

#[test]
fn keys_typed_before_the_layers_are_known_wait_for_them() {
    let mut explorer = Harness::paused(testing::open("tests/fixtures/layers/small.h5.gz"));
    assert_eq!(explorer.keys("G y").resume().copied(), Some("classes"));
}

#[test]
fn a_layer_has_values_and_edges_to_follow() {
    let mut explorer = small("small.h5.gz");
    explorer.keys("G v").shows("kernel").shows("[5, 3]").keys("Esc i").shows("╭ read ");
    explorer.go_to("skip").keys("i").shows("one of 2 inputs").shows("╭ attend ");
}

#[test]
fn an_attention_block_is_stepped_into_and_out_of() {
    let mut explorer = small("keras2");
    explorer.resize(140, 50).keys("o Down Enter").shows("› attend").shows("query").lacks("stem");
    explorer.keys("Esc").lacks("› attend").shows("╭ attend ");
}

#[test]
fn edges_that_have_no_lane_are_bundled_and_counted() {
    let mut explorer = densely_wired(12);
    explorer.keys("L e G").shows("║ bundles").shows("←║").shows("through the bundle");
    densely_wired(4).keys("L e").lacks("║");
}

#[test]
fn the_tree_of_a_saved_model_starts_with_its_serving_function() {
    for form in ["keras2", "keras3"] {
        let screen = small(form)
            .resize(160, 120)
            .keys("L")
            .shows("in the serving function")
            .shows("Conv2D")
            .shows("165 params")
            .screen();
        let rows =
            ["Serving function", "stem_conv", "block1_spread", "block3_add", "classes/", "Main graph", "Functions"];
        let left: Vec<_> =
            screen.lines().filter_map(|line| line.split('│').nth(1)).filter(|row| !row.contains('←')).collect();
        let places = rows.map(|name| left.iter().position(|row| row.contains(name)).expect(name));
        assert!(places.is_sorted(), "{screen}");
    }
}

#[test]
fn a_tensor_inside_a_function_is_marked_and_frozen() {
    let mut explorer = Harness::new(testing::analysis(
        r#"node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
           node { name: "call" op: "PartitionedCall" input: "x" attr { key: "f" value { func { name: "net" } } }
                  attr { key: "Tin" value { list { type: DT_FLOAT } } } attr { key: "Tout" value { list { type: DT_FLOAT } } } }
           library { function {
             signature { name: "net" input_arg { name: "a" type: DT_FLOAT } output_arg { name: "b" type: DT_FLOAT } }
             node_def { name: "features" op: "Relu" input: "a" attr { key: "T" value { type: DT_FLOAT } } }
             node_def { name: "head" op: "Softmax" input: "features:activations:0" attr { key: "T" value { type: DT_FLOAT } } }
             ret { key: "b" value: "head:softmax:0" } }
           function { signature { name: "unused" } node_def { name: "idle" op: "Tanh" } } }"#,
    ));
    explorer
        .go_to("idle")
        .lacks("m mark")
        .lacks("then s")
        .keys("y")
        .lacks("then s")
        .keys("m")
        .shows("an uncalled function");
    explorer.go_to("features").shows("m, then s").keys("m").shows("s freezes up to 1 mark");
    explorer.keys("s").shows("--outputs features").shows("2 nodes kept").lacks("Softmax");
}

#[test]
fn the_footer_and_the_first_page_of_help_reach_every_view() {
    let mut explorer = Harness::new(testing::open("assets/sample"));
    explorer.go_to("conv1/Conv2D");
    ["y copy conv1/Conv2D:0", "L layers", "R run", "d boxes", "w weights", "s surgery", "! check"]
        .iter()
        .for_each(|words| _ = explorer.shows(words));
    explorer.resize(90, 24).shows(": actions").resize(80, 24);
    explorer
        .keys("?")
        .shows("Press : to find")
        .shows("as boxes and edges")
        .shows("List the weights")
        .shows("Surgery")
        .shows("Check the model");
}

#[test]
fn the_palette_does_an_action_by_its_name() {
    let mut explorer = training();
    explorer.keys(":").type_text("hide tra").keys("Enter").shows("training hidden").lacks("Actions");
    explorer.keys(":").type_text("freeze").keys("Enter").shows("[Freeze]").keys("Esc");
    explorer.keys(":").type_text("heat map").keys("Enter").shows("another place: Tensor viewer");
}

#[test]
fn stepping_into_a_layer_waits_for_its_inside_without_blocking() {
    let mut explorer = small("keras3");
    explorer.go_to("attend").is_paused = true;
    explorer.keys("Enter").shows("your keys will follow").resume().shows("› ").shows("Esc step out");
}

#[test]
fn an_input_of_a_signature_goes_by_its_key() {
    for form in ["keras2", "keras3", "small.tflite.gz"] {
        let screen = small(form).screen();
        assert!(screen.lines().any(|row| row.contains('○') && row.contains(" image ")), "{screen}");
    }
}
