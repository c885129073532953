//! Another signature or another version of the model that is open.

use std::path::PathBuf;
use std::sync::Arc;

use super::{Harness, saved_model_with};
use crate::testing;
use crate::tui::app::Request;
use crate::tui::opening::{Arrival, Order};
use crate::tui::target::Target;

const SIGNATURES: &str = "tests/fixtures/tflite/signatures.tflite";

/// An explorer that reads the model again when it asks to switch, as the session would.
struct Opened {
    target: Target,
    explorer: Harness,
}

impl Opened {
    fn at(path: PathBuf) -> Self {
        let mut opened = Self::read(Target::of_other_model(path));
        opened.explorer.resume();
        opened
    }

    fn read(target: Target) -> Self {
        let order = Order {
            target,
            input_shapes: Vec::new(),
            open_other: Arc::new(|| Ok(None)),
            node: None,
            prefers_list: false,
        };
        let Ok(Arrival::Model(opened)) = order.carry_out() else { panic!("it did not open") };
        Self { target: opened.target, explorer: Harness::of(opened.loaded) }
    }

    fn switch(&mut self, keys: &str) -> &mut Harness {
        let Some(Request::Switch(switch)) = self.explorer.keys(keys).requests.pop() else { panic!("no switch") };
        let mut next = Self::read(self.target.after(switch));
        next.explorer.app.resume(&self.explorer.app);
        *self = next;
        self.explorer.resume()
    }
}

#[test]
fn a_tflite_signature_gives_the_layers_the_names_the_code_and_the_run() {
    let mut opened = Opened::at(testing::path(SIGNATURES));
    // What was selected and chosen for the old signature stays behind.
    opened.explorer.keys("G R Up Right Right Esc");
    let explorer = opened.switch("S Down Enter").shows("[Layers]").lacks("decode_code").lacks("PartitionedCall:0");
    assert_eq!(explorer.keys("y").copied(), Some("PartitionedCall_1:0"));
    assert!(explorer.keys("c End Up Up Up Up Enter").copied().unwrap().contains(r#"get_signature_runner("encode")"#));
    assert_eq!(explorer.keys("G y").copied(), Some("PartitionedCall_1:0"));
    explorer.keys("R").shows("Run the model for code").keys("Enter").shows("[Layers]");
    explorer.shows("Activation on samples  float32 [1, 3]").keys("d").shows("encode_x:0").keys("Esc");
    for query in ["output", "input", "logits", "probabilities", "encode_x:0"] {
        explorer.go_to(query).keys("Esc");
    }
    explorer.keys("!").shows("0 errors").keys("Esc");
    assert_eq!(opened.switch("S Up Enter").keys("g y").copied(), Some("PartitionedCall:0"));
}

#[test]
fn the_versions_of_a_saved_model_are_stepped_through_with_the_selection() {
    let graph = std::fs::read(testing::path("tests/fixtures/feeding/strings/saved_model.pb")).unwrap();
    let folder = testing::folder_with(&[("9/saved_model.pb", &graph), ("10/saved_model.pb", &graph)]);
    let mut opened = Opened::at(folder.path().join("9"));
    opened.explorer.shows("{ 1 of 2 }").keys("{").shows("the oldest version").go_to("saver_filename");
    let explorer = opened.switch("}").shows("{ 2 of 2 }").keys("}").shows("the newest version").keys("y");
    assert_eq!(explorer.copied(), Some("saver_filename:0"));
}

#[test]
fn a_freeze_takes_the_signature_in_sight_where_none_is_the_default() {
    let other = "signature_def { key: 'z' value { outputs { key: 'y' value { name: 'serving_default_x:0' } } } }";
    let mut explorer = Harness::new(saved_model_with("predict", other));
    assert!(explorer.keys("s y").copied().unwrap().contains("--signature predict"));
}
