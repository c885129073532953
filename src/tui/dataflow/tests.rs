use crate::testing;
use crate::tui::harness::Harness;

fn sample() -> Harness {
    Harness::new(testing::open("assets/sample"))
}

fn fan(consumers: usize) -> Harness {
    let consumer = |index| format!(r#"node {{ name: "n{index}" op: "Relu" input: "x" }}"#);
    let nodes: String = (0..consumers).map(consumer).collect();
    Harness::new(testing::analysis(&format!(r#"node {{ name: "x" op: "Placeholder" }} {nodes}"#)))
}

#[test]
fn a_node_is_drawn_between_its_inputs_and_its_consumers() {
    insta::assert_snapshot!(sample().go_to("conv1/Conv2D").keys("d").screen());
}

#[test]
fn the_whole_model_is_drawn_as_scopes() {
    insta::assert_snapshot!(sample().resize(100, 40).keys("Home d t").screen());
}

#[test]
fn going_up_follows_the_activations_to_the_input() {
    let mut explorer = sample();
    explorer.go_to("probabilities").keys("d").keys(&"Up ".repeat(40));
    assert_eq!(explorer.keys("y").copied(), Some("image:0"));
}

#[test]
fn turning_round_retraces_the_way() {
    let mut explorer = fan(5);
    explorer.go_to("n3").keys("d Up Up Down");
    assert_eq!(explorer.keys("y").copied(), Some("n3:0"));
}

#[test]
fn boxes_that_do_not_fit_are_counted_and_can_be_reached() {
    let mut explorer = fan(1000);
    explorer.go_to("x").keys("d").shows("997 more ›").keys("End").shows("‹ 998");
    assert_eq!(explorer.keys("Left Enter y").copied(), Some("n998:0"));
}

#[test]
fn a_click_moves_the_cursor() {
    assert_eq!(fan(3).go_to("x").keys("d").click_on("n1").keys("y").copied(), Some("n1:0"));
}

#[test]
fn scopes_fold_and_unfold_around_the_cursor() {
    let mut explorer = sample();
    explorer.go_to("conv1/Conv2D").keys("d -").shows("conv1/ ").lacks("conv1/Conv2D");
    explorer.keys("+").shows("conv1/Conv2D");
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
    explorer.go_to("call").keys("d +").shows("double › sum").keys("Esc").lacks("AddV2").shows("Placeholder");
}

#[test]
fn a_cycle_is_drawn_once_round_and_an_empty_graph_says_so() {
    let cycle = r#"node { name: "a" op: "Neg" input: "b" } node { name: "b" op: "Neg" input: "a" }"#;
    let screen = Harness::new(testing::analysis(cycle)).resize(80, 60).go_to("a").keys("d").screen();
    assert_eq!(screen.matches("Neg").count(), 5);
    Harness::new(testing::analysis("versions { producer: 1 }")).keys("d").shows("no graph to draw");
    let hollow = "node { name: 'a' op: 'NoOp' } library { function { signature { name: 'f' } } }";
    Harness::new(testing::analysis(hollow)).keys("G Right G d Up").shows("no nodes to draw");
}
