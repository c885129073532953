use tempfile::TempDir;

use super::{Choice, Preview, Progress, Setting, Settings};
use crate::testing;
use crate::tui::harness::Harness;
use crate::tui::input::Input;

const CHAIN: &str = r#"
    node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
    node { name: "it's" op: "Relu" input: "x" attr { key: "T" value { type: DT_FLOAT } } }
    node { name: "same" op: "Identity" input: "it's" attr { key: "T" value { type: DT_FLOAT } } }
    node { name: "probs" op: "Softmax" input: "same" attr { key: "T" value { type: DT_FLOAT } } }"#;

fn chain() -> Harness {
    Harness::new(testing::analysis(CHAIN))
}

fn name_file<'a>(explorer: &'a mut Harness, path: &std::path::Path) -> &'a mut Harness {
    explorer.keys("Enter Ctrl-U").input(Input::Paste(path.display().to_string())).keys("Enter")
}

#[test]
fn the_detected_outputs_are_previewed_and_spelled_out_in_the_command() {
    let mut explorer = chain();
    explorer.keys("s").shows("[Extract]").shows("4 nodes kept").keys("Tab").shows("3 nodes kept");
    explorer.keys("Space").shows("1 node removed").keys("y");
    assert_eq!(explorer.copied(), Some("tftui prune test.pbtxt --protect probs -o pruned.pb"));
}

#[test]
fn marked_outputs_replace_them() {
    let mut explorer = chain();
    explorer.go_to("it's").keys("m s").shows("1 marked output").shows("2 nodes kept").keys("y");
    assert_eq!(explorer.copied(), Some(r"tftui extract test.pbtxt --outputs 'it'\''s' -o extracted.pb"));
}

#[test]
fn keys_wait_for_the_preview() {
    let mut explorer = chain();
    explorer.is_paused = true;
    assert_eq!(explorer.keys("s y").shows("Working").copied(), None);
    assert!(explorer.resume().copied().is_some());
}

#[test]
fn a_file_is_replaced_only_when_that_is_confirmed() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("out.pbtxt");
    std::fs::write(&path, "old").unwrap();
    let mut explorer = chain();
    name_file(explorer.keys("s"), &path).shows("Replace the existing").keys("Enter Esc").shows("Write to");
    assert_eq!(std::fs::read_to_string(&path).unwrap(), "old");
    explorer.keys("Enter y").shows("Wrote");
    assert_eq!(std::fs::read_to_string(&path).unwrap().matches("node {").count(), 4);
}

#[test]
fn nothing_is_written_when_stopped_or_when_the_model_has_changed() {
    let folder = TempDir::new().unwrap();
    let mut explorer = chain();
    explorer.keys("s").is_paused = true;
    name_file(&mut explorer, &folder.path().join("a.pb")).shows("Writing").keys("Esc").resume().shows("Stopped");
    explorer.app.state.is_stale = true;
    name_file(&mut explorer, &folder.path().join("b.pb")).shows("have changed");
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn refusals_are_shown() {
    let variable = r#"node { name: "w" op: "VariableV2" } node { name: "y" op: "Relu" input: "w" }"#;
    let mut explorer = Harness::new(testing::analysis(variable));
    explorer.go_to("y").keys("m s").shows("cannot freeze w").keys("Enter").lacks("Write to");
}

#[test]
fn a_model_is_offered_only_what_can_be_written_of_it() {
    let mut explorer = Harness::new(testing::open("tests/fixtures/checkpoints/size-limited/model.index"));
    explorer.keys("s").shows("[Resave]  Weights").lacks("Freeze");
    let mut explorer = Harness::new(testing::open("tests/fixtures/quantized/blocks.tflite"));
    explorer.keys("s").shows("[Weights]").shows("stored integers").keys("z").lacks("stored integers");
    assert!(explorer.keys("f y").copied().unwrap().ends_with("--dequantize -o weights.safetensors"));
}

#[test]
fn options_change_the_preview_and_the_command() {
    let mut explorer = chain();
    explorer.resize(100, 30).keys("s o").shows("[x] optimise").shows("[x] verify").shows("not verified");
    explorer.keys("i").type_text("x=[2, 3]").keys("Enter").shows("Verified").shows("3 nodes kept");
    explorer.keys("v d r").type_text("probs").keys("Enter").shows("old=new").type_text("=p").keys("Enter");
    explorer.shows("p:0  float32 [2, 3]").lacks("Verified").keys("y");
    let flags = "--optimize --no-verify --strip-defaults --outputs probs --input-shape 'x=2,3' --rename 'probs=p'";
    assert_eq!(explorer.copied().unwrap(), format!("tftui extract test.pbtxt {flags} -o extracted.pb"));
    explorer.keys("i").shows("input shape: x=[2, 3]").keys("Esc t").shows("Extract has no option");
}

#[test]
fn a_saved_model_a_checkpoint_and_arrays_are_written_and_replaced_only_when_confirmed() {
    let folder = TempDir::new().unwrap();
    let mut explorer = Harness::new(testing::open("tests/fixtures/checkpoints/averages/model.meta"));
    explorer.go_to("y").keys("m s e Tab Tab Tab").shows("[Export]").shows("moving averages of 2 weights");
    name_file(&mut explorer, &folder.path().join("export")).shows("Wrote");
    name_file(&mut explorer, &folder.path().join("export")).shows("Replace the existing").keys("y").shows("Wrote");

    explorer.keys("Tab t r").type_text("w=kernel").keys("Enter").shows("w → kernel").shows("3 keys kept");
    name_file(&mut explorer, &folder.path().join("m")).shows("Wrote");
    name_file(&mut explorer, &folder.path().join("m")).shows("Replace the existing").keys("Esc Esc y");
    assert!(explorer.copied().unwrap().contains(" --ema --drop-optimizer --rename 'w=kernel' -o "));

    name_file(explorer.keys("Tab").shows("2 arrays saved"), &folder.path().join("w.npz")).shows("Wrote");
    assert!(["export/saved_model.pb", "m.index", "w.npz"].iter().all(|file| folder.path().join(file).is_file()));
}

#[test]
fn a_verification_that_nobody_waits_for_stops() {
    let (analysis, mut settings) = (testing::analysis(CHAIN), Settings::default());
    settings.toggle(Setting::Verify);
    settings.set_text(Setting::InputShapes, Choice::Extract, "x=2,3");
    let preview = |progress| Preview::of(&analysis, settings.plan(Choice::Extract, &[]).unwrap(), progress);
    let (wanted, unwanted) = (Progress::default(), Progress::default());
    unwanted.cancel();
    assert!(preview(&wanted).is_ok() && preview(&unwanted).is_err());
    assert!(unwanted.done() < wanted.done() / 2, "{unwanted:?} against {wanted:?}");
}

#[test]
fn it_draws_at_any_size() {
    let mut explorer = Harness::new(testing::open("assets/sample"));
    explorer.keys("s End Enter");
    for (width, height) in [(1, 1), (11, 3), (30, 8), (120, 6), (200, 50)] {
        explorer.resize(width, height);
    }
    explorer.shows("[Freeze]").shows("nodes kept").shows("Write to frozen.pb");
}
