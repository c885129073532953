//! How to feed a model, and the files that come with it.

use super::Harness;
use crate::testing;

fn with_metadata() -> Harness {
    Harness::new(testing::open("tests/fixtures/feeding/float.tflite"))
}

#[test]
fn the_overview_says_how_to_feed_it_and_from_where() {
    let mut explorer = with_metadata();
    explorer
        .resize(200, 50)
        .shows("How to feed it")
        .shows("(pixel - [100, 110, 120]) / 50")
        .shows("from the TFLite metadata");
    explorer.shows("3 names: red, green, blue");
}

#[test]
fn a_file_is_shown_filtered_and_copied_from() {
    let mut explorer = with_metadata();
    explorer.keys("F").shows("colours.txt").shows("0  red").shows("3 lines");
    explorer.keys("/").type_text("BL").shows("2  blue").lacks("0  red");
    assert_eq!(explorer.keys("Enter y").copied(), Some("blue"));
    explorer.keys("Esc").shows("0  red").keys("Esc Esc").lacks("3 lines");
}
