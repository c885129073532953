//! The explorer with `--diff`.

use crate::analysis::Analysis;
use crate::testing::{analysis, open};
use crate::tui::app::Loaded;
use crate::tui::harness::Harness;

fn comparing(old: Analysis, new: Analysis) -> Harness {
    let mut explorer = Harness::of(Loaded::new(old).compared_with(Some(new)).unwrap());
    explorer.resume();
    explorer
}

#[test]
fn brackets_step_through_removed_changed_and_added_nodes() {
    let same = "node { name: 'c/x' op: 'NoOp' } node { name: 'c/y' op: 'NoOp' }";
    let old = format!("node {{ name: 'a' op: 'NoOp' }} node {{ name: 'b' op: 'Relu' }} {same}");
    let new = format!("node {{ name: 'b' op: 'Elu' }} node {{ name: 'c/fresh' op: 'Tanh' input: 'b' }} {same}");
    let mut explorer = comparing(analysis(&old), analysis(&new));
    explorer.shows("Nodes: 1 added, 1 removed").shows("- a").shows("~ b");
    explorer.keys("]").shows("A  Relu").shows("B  Elu");
    explorer.keys("]").shows("Only in A");
    explorer.keys("]").shows("Only in B").shows("c/fresh");
    explorer.keys("]").shows("A  Relu").keys("[").shows("Only in B");
}

#[test]
fn a_key_shows_its_largest_difference() {
    let [old, new] = ["before", "after"].map(|name| open(&format!("tests/fixtures/differences/{name}")));
    comparing(old, new).go_to("global_step").shows("Weight changed").shows("0 → 1");
}

#[test]
fn the_tree_leaves_out_the_ending_that_all_object_keys_share() {
    let mut explorer = Harness::new(open("tests/fixtures/checkpoints/size-limited"));
    explorer.resize(200, 50).shows(" table ").go_to("table").keys("y");
    assert_eq!(explorer.copied(), Some("module/table/.ATTRIBUTES/VARIABLE_VALUE"));
}
