//! The search bar.

use super::{Harness, node, saved_model, source, training, training_graph};
use crate::testing;
use crate::tui::app::Request;
use crate::tui::input::Input;

#[test]
fn keys_typed_before_anything_is_ready_act_on_the_whole_query() {
    let mut explorer = Harness::paused(training_graph());
    explorer.type_text("/layer_10/MatMul").keys("Enter y q");
    assert_eq!(explorer.requests, []);
    assert_eq!(explorer.resume().requests, [Request::Copy("layer_10/MatMul:0".to_owned()), Request::Quit]);
}

#[test]
fn typing_goes_on_while_a_search_runs_and_enter_waits_for_it() {
    let mut explorer = training();
    explorer.type_text("/l").is_paused = true;
    explorer.type_text("abels").shows("/labels").keys("Enter y");
    assert_eq!(explorer.copied(), None);
    assert_eq!(explorer.resume().copied(), Some("labels:0"));
}

#[test]
fn ctrl_c_never_waits() {
    assert_eq!(Harness::paused(training_graph()).keys("/ x Enter Ctrl-C").requests, [Request::Quit]);
}

#[test]
fn a_paste_starts_a_search() {
    training().input(Input::Paste("^layer_2/Relu\n".to_owned())).shows("/^layer_2/Relu").shows("╭ layer_2/Relu ");
}

#[test]
fn escape_returns_to_what_was_selected() {
    assert_eq!(training().go_to("x").type_text("/probs").keys("Esc y").copied(), Some("x:0"));
}

#[test]
fn signature_keys_are_found() {
    assert_eq!(Harness::new(saved_model()).go_to("scores").keys("y").copied(), Some("PartitionedCall:0"));
}

#[test]
fn a_search_can_keep_to_one_side_of_a_node() {
    let mut explorer = training();
    explorer.go_to("layer_2/Relu").keys("<").type_text("op:MatMul").shows("1 of 1 ");
    assert_eq!(explorer.keys("Ctrl-Y").copied(), Some("layer_2/MatMul:0"));
    explorer.keys("Esc >").type_text("op:MatMul").shows("Downstream of").shows("1 of 2 ");
}

#[test]
fn a_query_that_fails_says_why() {
    let mut explorer = training();
    explorer.type_text("/zzz").shows("no match").shows("The closest names are").keys("Enter").shows("Nothing matches");
    explorer.keys("Ctrl-U").type_text("upstream:nope").shows("no node is named nope");
}

#[test]
fn the_other_results_are_a_key_away() {
    let mut explorer = training();
    explorer.go_to("op:VariableV2");
    let mut copies = ["y", "n y", "n y"].map(|keys| explorer.keys(keys).copied().unwrap().to_owned());
    assert_eq!(copies[0], copies[2]);
    copies[..2].sort();
    assert_eq!(copies[..2], ["layer_10/W:0", "layer_2/W:0"]);
}

#[test]
fn a_row_says_why_it_is_there() {
    let row = |query: &str| training().type_text(query).screen().lines().nth(3).unwrap().to_owned();
    assert!(["probs:0", "output", "Softmax"].iter().all(|part| row("/out").contains(part)), "{}", row("/out"));
    assert!(["layer_2/MatMul", "near"].iter().all(|part| row("/2/matmlu").contains(part)), "{}", row("/2/matmlu"));
}

#[test]
fn a_scope_is_a_result() {
    training().type_text("/layer_2").shows("4 nodes").keys("Enter").shows("▾ layer_2/").shows("╭ layer_2 ");
}

#[test]
fn long_names_keep_the_match_and_what_tells_them_apart() {
    let name = |index| format!("a_long_outer_scope/block_{index}/a_long_inner_scope/needle/another_long_scope/Relu");
    let nodes: String = (1..=3).map(|index| node(&name(index), "Relu", &["x"], "")).collect();
    let mut explorer = Harness::new(testing::analysis(&(source("x", "Placeholder", &[]) + &nodes)));
    let screen = explorer.type_text("/needle op:Relu").screen();
    for (index, row) in (1..=3).zip(screen.lines().skip(3).filter_map(|line| line.split("││").next())) {
        assert!(row.contains("needle") && row.contains(&format!("_{index}")) && row.ends_with("Relu "), "{screen}");
    }
    explorer.keys("Esc").go_to("x").shows("_1").shows("_2").shows("_3");
}

#[test]
fn earlier_queries_are_recalled() {
    let mut explorer = training();
    explorer.go_to("labels").type_text("/probs").keys("Esc /").shows("Earlier");
    explorer.keys("Up").shows("/probs").keys("Up").shows("/labels");
    assert_eq!(explorer.keys("Up Enter y").copied(), Some("labels:0"));
}

#[test]
fn a_reload_keeps_the_query_and_is_not_repeated_by_keys_that_came_meanwhile() {
    let (mut old, mut new) = (training(), training());
    old.go_to("labels").type_text("/layer_2/Re");
    new.app.resume(&old.app);
    new.resume().shows("/layer_2/Re").shows("╭ layer_2/Relu ").keys("Esc");
    new.app.replay(["r", "j", "r", "r"].map(Input::key));
    assert_eq!(new.resume().requests, []);
    assert_eq!(new.keys("r").requests, [Request::Reload]);
}
