use crate::testing;
use crate::tui::harness::Harness;

fn sample() -> Harness {
    Harness::new(testing::open("assets/sample"))
}

/// Among the nodes, on the one that is named.
fn fan(consumers: usize, start: &str) -> Harness {
    let consumer = |index| format!(r#"node {{ name: "n{index}" op: "Relu" input: "x" }}"#);
    let nodes: String = (0..consumers).map(consumer).collect();
    let mut explorer = Harness::new(testing::analysis(&format!(r#"node {{ name: "x" op: "Placeholder" }} {nodes}"#)));
    explorer.go_to(start).keys("d +");
    explorer
}

#[test]
fn a_node_is_drawn_between_its_inputs_and_its_consumers() {
    insta::assert_snapshot!(sample().go_to("conv1/Conv2D").keys("d +").screen());
}

#[test]
fn the_whole_model_is_drawn_as_its_layers() {
    insta::assert_snapshot!(sample().keys("d").screen());
}

#[test]
fn a_join_names_the_input_that_has_no_edge_drawn() {
    let mut explorer = Harness::new(testing::open("tests/fixtures/layers/small.h5.gz"));
    explorer.go_to("block1_mix").keys("d").shows("block1_add  ◂ stem_relu");
    explorer.keys("Down Space").lacks("block1_add  ◂").shows("│ stem_relu");
}

#[test]
fn going_up_follows_the_activations_to_the_input() {
    for keys in ["d", "d +"] {
        let mut explorer = sample();
        explorer.go_to("probabilities").keys(keys).keys(&"Up ".repeat(40));
        assert_eq!(explorer.keys("y").copied(), Some("image:0"));
    }
}

#[test]
fn turning_round_retraces_the_way() {
    assert_eq!(fan(5, "n3").keys("Up Up Down y").copied(), Some("n3:0"));
}

#[test]
fn boxes_that_do_not_fit_are_counted_and_can_be_reached() {
    let mut explorer = fan(1000, "x");
    explorer.shows("997 more ›").keys("End").shows("‹ 998");
    assert_eq!(explorer.keys("Left Enter y").copied(), Some("n998:0"));
}

#[test]
fn a_click_moves_the_cursor() {
    assert_eq!(fan(3, "x").click_on("n1").keys("y").copied(), Some("n1:0"));
}

#[test]
fn a_layer_gives_way_to_its_nodes_and_comes_back() {
    let mut explorer = sample();
    explorer.go_to("conv1/Conv2D").keys("d").shows("Conv 5×5").lacks("BiasAdd");
    explorer.keys("+").shows("conv1/BiasAdd").keys("-").shows("Conv 5×5").keys("Enter").shows("[Layers]");
}

#[test]
fn a_call_is_stepped_into_and_out_of() {
    let mut explorer = Harness::new(testing::analysis(
        r#"node { name: "x" op: "Placeholder" }
           node { name: "call" op: "double" input: "x" }
           library { function {
             signature { name: "double" input_arg { name: "a" type: DT_FLOAT } output_arg { name: "b" type: DT_FLOAT } }
             node_def { name: "sum" op: "AddV2" input: ["a", "a"] }
             ret { key: "b" value: "sum:z:0" } } }"#,
    ));
    explorer.go_to("x").keys("d + Down +").shows("double › sum").keys("Esc").lacks("AddV2").shows("Placeholder");
}

#[test]
fn a_cycle_is_drawn_once_round_and_an_empty_graph_says_so() {
    let cycle = r#"node { name: "a" op: "Neg" input: "b" } node { name: "b" op: "Neg" input: "a" }"#;
    let screen = Harness::new(testing::analysis(cycle)).resize(80, 60).go_to("a").keys("d +").screen();
    assert_eq!(screen.matches("Neg").count(), 5);
    Harness::new(testing::analysis("versions { producer: 1 }")).keys("d").shows("no graph to draw");
    let hollow = "node { name: 'a' op: 'NoOp' } library { function { signature { name: 'f' } } }";
    Harness::new(testing::analysis(hollow)).keys("G Right G d Up").shows("no nodes to draw");
}
