//! The list that `!` opens.

use crate::testing::analysis;
use crate::tui::harness::Harness;

const BROKEN: &str = "node { name: 'a/lost' op: 'NoOp' input: '^gone' } node { name: 'b/custom' op: 'Mine' }";

#[test]
fn enter_goes_to_the_node_and_the_list_keeps_its_place() {
    let mut explorer = Harness::new(analysis(BROKEN));
    explorer.keys("!").shows("1 error, 1 warning").shows("a/lost: no node provides its input ^gone");
    assert_eq!(explorer.keys("Down Enter Y").copied(), Some("b/custom"));
    explorer.keys("!").shows("b/custom: stock TensorFlow lacks").keys("!").lacks("1 error, 1 warning");
}

#[test]
fn keys_wait_for_a_slow_check() {
    let mut explorer = Harness::new(analysis(BROKEN));
    explorer.is_paused = true;
    explorer.keys("!").shows("Checking…").keys("Enter Y").resume();
    assert_eq!(explorer.copied(), Some("a/lost"));
}

#[test]
fn a_healthy_model_says_so() {
    Harness::new(crate::testing::open("assets/sample"))
        .keys("!")
        .shows("found nothing wrong")
        .keys("Down Enter y Esc")
        .lacks("found nothing wrong");
}
