//! The explorer as a user drives it.

mod differences;
mod findings;

use super::harness::Harness;
use crate::testing;

fn sample() -> Harness {
    Harness::new(testing::open("assets/sample"))
}

#[test]
fn help_opens_over_the_panes_and_closes() {
    sample().keys("?").shows("Copy the node name").keys("Esc").lacks("Copy the node name");
}
