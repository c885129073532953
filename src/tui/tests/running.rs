//! Running the model from the explorer.

use ratatui::layout::Position;
use ratatui::style::Color;

use super::{FLOAT, Harness, node, saved_model, source};
use crate::analysis::Analysis;
use crate::testing;
use crate::tui::app::Loaded;
use crate::tui::input::Input;
use crate::tui::keymap::Context;

/// Each op takes the result of the one before, and is named for itself in lower case.
fn chain(dims: &[i64], ops: &[&str]) -> String {
    let names: Vec<_> = ["x"].iter().chain(ops).map(|op| op.to_lowercase()).collect();
    let link = |(op, names): (&&str, &[String])| node(&names[1], op, &[&names[0]], "");
    source("x", "Placeholder", dims) + &ops.iter().zip(names.windows(2)).map(link).collect::<String>()
}

fn exploring(dims: &[i64], ops: &[&str]) -> Harness {
    Harness::new(testing::analysis(&chain(dims, ops)))
}

fn run_on<'a>(explorer: &'a mut Harness, typed: &str) -> &'a mut Harness {
    explorer.keys("R Ctrl-U").input(Input::Paste(typed.to_owned())).keys("Enter")
}

/// As `y` in the viewer gives it.
fn value_at(explorer: &mut Harness, name: &str, index: &str) -> f64 {
    let copied = explorer.go_to(name).keys("v :").type_text(index).keys("Enter y Esc").copied();
    copied.unwrap().parse().unwrap()
}

fn comparing(ours: Analysis, theirs: Analysis) -> Harness {
    let mut explorer = Harness::of(Loaded::new(ours).compared_with(Some(theirs)).unwrap());
    explorer.resume();
    explorer
}

#[test]
fn the_form_has_a_row_for_each_input_and_the_options_for_images() {
    let mut explorer = exploring(&[1, 8, 8, 3], &["Neg"]);
    insta::assert_snapshot!(explorer.keys("R").screen());
    exploring(&[-1, 3], &["Neg"]).keys("R").shows("a sample, float32 [?, 3]").lacks("Image range");
}

#[test]
fn one_key_goes_to_the_first_nan_and_again_to_the_infinity_before_it() {
    let mut explorer = exploring(&[-1, 3], &["Log", "Sqrt", "Neg"]);
    explorer.keys("x").shows("Run the model first");
    run_on(&mut explorer, "[[1, 0, 1]]").shows("The first NaN is in sqrt:0 (Sqrt). x goes there.");
    let screen = explorer.keys("x").screen();
    let timeless = screen.lines().map(|line| line.split("took").next().unwrap());
    insta::assert_snapshot!(timeless.collect::<Vec<_>>().join("\n"));
    assert_eq!(explorer.shows("nan at [0, 1]").shows("log:0: -inf there").keys("y").copied(), Some("sqrt:0"));
    assert_eq!(explorer.keys("x y").copied(), Some("log:0"));
    assert_eq!(explorer.keys("x y").copied(), Some("sqrt:0"));
    explorer.keys("L").shows("[Layers]").shows("first NaN");
    run_on(&mut explorer, "ones").lacks("first NaN").keys("x").shows("No tensor holds NaN or infinity.");
}

#[test]
fn rows_show_ranges_until_the_run_is_forgotten() {
    let mut explorer = exploring(&[1, 4], &["Square", "Neg", "Relu"]);
    run_on(&mut explorer, "[[-3, 1, 2, 0.5]]").shows("-3…2").shows("0.250…9").shows("-9…-0.250").shows("all zero");
    explorer.go_to("square").shows("[[9, 1, 4, 0.25]]");
    assert_eq!(value_at(&mut explorer, "neg", "0,3"), -0.25);
    explorer.keys("X").lacks("all zero").lacks("Activation");
}

#[test]
fn layers_have_their_activations_in_every_format() {
    for form in ["layers/small.h5.gz", "layers/small.tflite.gz", "differences/first"] {
        let mut explorer = Harness::new(testing::open(&format!("tests/fixtures/{form}")));
        explorer.keys("R Enter").shows("Ran on samples.").shows("min    max");
        let state = &explorer.app.state;
        let (run, chart) = (state.run.as_ref().unwrap(), state.charts.ready().unwrap());
        for entry in chart.children(None) {
            let record = run.of_layer(&chart, entry).unwrap_or_else(|| panic!("{form}: {}", chart.label(entry)));
            assert!(record.shape.refines(&chart.last(entry).shape), "{form}: {}", chart.label(entry));
        }
    }
}

#[test]
fn the_layers_after_a_run() {
    let mut explorer = Harness::new(testing::open("tests/fixtures/layers/small.h5.gz"));
    insta::assert_snapshot!(explorer.keys("R Enter z").screen());
}

#[test]
fn a_tensor_inside_a_function_has_its_values() {
    let mut explorer = Harness::new(saved_model());
    run_on(&mut explorer, "[0, 1]");
    assert!((value_at(&mut explorer, "dense/Tanh", "1") - 1f64.tanh()).abs() < 1e-6);
}

#[test]
fn a_model_with_no_signature_runs_its_traced_function() {
    let mut explorer = Harness::new(testing::open("tests/fixtures/traced/unsigned"));
    explorer.keys("R Enter").shows("Ran on samples.");
    let run = explorer.app.state.run.clone().unwrap();
    assert!(run.outputs.iter().all(|output| output.link.and_then(|link| run.of_tensor(link)).is_some()));
}

#[test]
fn top_classes_have_the_labels_beside_the_model() {
    let model = chain(&[-1, 3], &["Softmax"]);
    let folder = testing::folder_with(&[("m.pbtxt", model.as_bytes()), ("labels.txt", b"cat\ndog\nowl\n")]);
    let mut explorer = Harness::new(testing::open(folder.path().join("m.pbtxt").to_str().unwrap()));
    // e / (2 + e), and 1 / (2 + e)
    run_on(&mut explorer, "[[0, 1, 0]]").shows("The top score is 0.5761, for dog (1).").shows("0.2119  cat (0)");
}

#[test]
fn what_cannot_run_is_named_and_the_rest_is_offered() {
    let mut explorer = exploring(&[2, 2], &["Neg", "Cholesky", "MatrixSquareRoot"]);
    run_on(&mut explorer, "ones").shows("Cholesky").shows("MatrixSquareRoot").shows("Enter run as far as it can");
    assert!(explorer.app.state.run.is_none());
    assert_eq!(explorer.keys("Enter").shows("Ran only in part").keys("x y").copied(), Some("cholesky:0"));
    assert_eq!(value_at(&mut explorer, "neg", "1,1"), -1.0);
}

#[test]
fn a_wrong_input_stays_in_the_form_and_keys_typed_ahead_are_dropped() {
    let mut explorer = exploring(&[-1, 3], &["Neg"]);
    explorer.keys("R").type_text("[1,2]").is_paused = true;
    explorer.keys("Enter x v").resume().shows("expected float32 [?, 3]").shows("[1,2] ").lacks("xv");
    explorer.keys("Ctrl-U - Enter").shows("cannot read standard input");
    explorer.keys("Ctrl-U").type_text("no/such.npy").keys("Enter").shows("no/such.npy:");
    explorer.keys("Esc R").shows("no/such.npy");
}

#[test]
fn keys_wait_for_a_run_but_escape_stops_it() {
    let mut explorer = exploring(&[-1, 3], &["Neg"]);
    explorer.keys("R").is_paused = true;
    explorer.keys("Enter").shows("Esc stop").keys("y Esc").resume().shows("Stopped the run.");
    assert!(explorer.app.state.run.is_none() && explorer.app.context() == Context::RunForm);
    explorer.is_paused = true;
    assert_eq!(explorer.keys("Enter y").copied(), None);
    assert_eq!(explorer.resume().copied(), Some("neg:0"));
}

#[test]
fn values_that_were_not_kept_are_computed_again_with_the_same_random_numbers() {
    let sizes = "attr { key: 'dtype' value { type: DT_INT32 } } attr { key: 'value' value { tensor {
        dtype: DT_INT32 tensor_shape { dim { size: 1 } } int_val: 4 } } }";
    let noise = |name: &str| {
        let types = format!("attr {{ key: 'dtype' {FLOAT} }} attr {{ key: 'T' value {{ type: DT_INT32 }} }}");
        format!("node {{ name: '{name}' op: 'RandomUniform' input: 'sizes' {types} }}")
    };
    let graph = [
        format!("node {{ name: 'sizes' op: 'Const' {sizes} }}"),
        source("x", "Placeholder", &[4]),
        noise("first"),
        noise("second"),
        node("scaled", "Mul", &["x", "first"], ""),
        node("sum", "AddV2", &["scaled", "second"], ""),
    ];
    let mut explorer = Harness::new(testing::analysis(&graph.concat()));
    explorer.app.keep_values_within(0);
    run_on(&mut explorer, "ones").go_to("second").is_paused = true;
    explorer.keys("v").shows("Its values were not kept").keys("Esc").resume();
    let [first, second, sum] = ["first", "second", "sum"].map(|name| value_at(&mut explorer, name, "2"));
    assert!(first != second && (first + second - sum).abs() < 1e-6, "{first} + {second} is not {sum}");
}

#[test]
fn an_image_is_read_as_the_form_says_and_is_shown_as_a_picture() {
    let folder = tempfile::tempdir().unwrap();
    image::RgbImage::from_pixel(8, 8, image::Rgb([255, 0, 0])).save(folder.path().join("all red.png")).unwrap();
    let mut explorer = exploring(&[1, 8, 8, 3], &["Neg"]);
    explorer.keys("R").input(Input::Paste(format!("{}/al", folder.path().display()))).keys("Tab Enter");
    // In the 256 colours, 196 is red and 51 is cyan.
    for (name, colour) in [("x", 196), ("neg", 51)] {
        assert_eq!(explorer.go_to(name).keys("v").cells()[(40, 12)].bg, Color::Indexed(colour));
        explorer.keys("Esc");
    }
    explorer.keys("R Ctrl-U").input(Input::Paste(format!("'{}/all red.png' ", folder.path().display())));
    explorer.keys("Down Right Right").shows("[-1..1]").keys("Down Left").shows("[bgr]").keys("Enter");
    assert_eq!(["0,0,0,0", "0,0,0,2"].map(|index| value_at(&mut explorer, "x", index)), [-1.0, 1.0]);
}

#[test]
fn feature_maps_open_as_a_sheet() {
    let mut explorer = exploring(&[1, 2, 2, 4], &["Relu"]);
    explorer.app.state.look.color = false;
    run_on(&mut explorer, "[[[[0, 1, 8, 4], [0, 3, 8, 4]], [[0, 5, 0, 4], [0, 7, 0, 4]]]]").go_to("relu").keys("v");
    insta::assert_snapshot!(explorer.keys("Right").shows("slice 1: 1 to 7").screen());
    explorer.keys("z Right").shows("slice 2: 0 to 8").shows("z all maps").keys("p y");
    assert_eq!(explorer.shows("p pictures").copied(), Some("8.0"));
}

#[test]
fn a_quantised_activation_opens_in_real_units() {
    let mut explorer = Harness::new(testing::open("tests/fixtures/tflite/int8.tflite"));
    explorer.keys("R Enter G Up").resize(160, 50).shows("in real units").keys("v").shows("Dequantised");
}

#[test]
fn a_comparison_marks_the_layer_at_which_the_error_jumps() {
    let with = |op: &str| {
        let nodes = [node("a", "Square", &["x"], ""), node("b/act", op, &["a"], ""), node("c", "Neg", &["b/act"], "")];
        testing::analysis(&(source("x", "Placeholder", &[1, 3]) + &nodes.concat()))
    };
    let mut explorer = comparing(with("Relu"), with("Relu6"));
    run_on(explorer.resize(150, 30).shows("R runs both"), "[[1, 2, 3]]").shows("The outputs differ.");
    // 1, 4, 9 against 1, 4, 6 is 10 log(98 / 9) decibels.
    insta::assert_snapshot!(explorer.shows("▼ 10.4 dB").screen());
    explorer.keys("x").shows("Against B").shows("Max diff   3, of up to 9");
    run_on(&mut explorer, "ones").shows("The outputs agree.").lacks("▼");
}

#[test]
fn a_model_that_cannot_be_compared_leaves_the_run_of_the_open_one() {
    let [ours, theirs] = [["Neg"], ["Cholesky"]].map(|ops| testing::analysis(&chain(&[2, 2], &ops)));
    let mut explorer = comparing(ours, theirs);
    run_on(&mut explorer, "ones").shows("No comparison: B: the model cannot run");
    assert_eq!(value_at(&mut explorer, "neg", "0,0"), -1.0);
}

#[test]
fn a_marked_tensor_is_computed_besides_the_outputs() {
    let model = chain(&[-1, 3], &["Square", "Softmax"]) + &node("gradients/aside", "Neg", &["square"], "");
    let mut explorer = Harness::new(testing::analysis(&model));
    run_on(&mut explorer, "[1, 2, 3]").go_to("gradients/aside").keys("v").shows("mark it with m and run again");
    explorer.keys("m R Enter");
    assert_eq!(value_at(&mut explorer, "gradients/aside", "0,2"), -9.0);
}

#[test]
fn another_signature_is_chosen_in_the_form_and_shown_among_the_nodes() {
    let mut explorer = Harness::new(testing::open("tests/fixtures/tflite/signatures.tflite"));
    explorer.shows("[Layers]").keys("R Up Right Enter").shows("[Nodes]").shows("Ran on samples.");
    let (model, run) = (explorer.app.state.model(), explorer.app.state.run.as_ref().unwrap());
    assert!(
        model.signatures.len() > 1 && run.outputs.iter().all(|it| it.link.unwrap().node.graph != crate::model::MAIN)
    );
}

#[test]
fn the_form_and_the_pictures_cope_with_any_screen_and_any_axes() {
    let sizes = [(0, 0), (1, 1), (3, 30), (11, 5), (13, 9), (90, 4), (141, 23)];
    for dims in [&[2, 9, 20, 3][..], &[1, 70, 2, 1], &[1, 3, 3, 40]] {
        let mut explorer = exploring(dims, &["Neg", "Sqrt"]);
        for (width, height) in sizes {
            explorer.resize(width, height).keys("R Down Space Up Enter L L").go_to("neg").keys("v");
            for key in "Right z Down Tab PgDn z r End c z t Up p p m p > Esc x v z n Esc".split(' ') {
                let middle = Position::new(width / 2, height / 2);
                let is_viewing = explorer.keys(key).app.context() == Context::Viewer;
                assert_eq!(is_viewing, !["Esc", "x"].contains(&key), "{key} on {dims:?} at {width}x{height}");
                if is_viewing {
                    explorer.input(Input::Click(middle));
                }
            }
        }
    }
}

#[test]
fn a_map_marks_where_it_is_not_finite() {
    let mut explorer = exploring(&[1, 2, 2, 1], &["Sqrt"]);
    run_on(&mut explorer, "[[1, 4], [9, -1]]").keys("x v").shows("!!!!").shows("! NaN or Inf");
    explorer.keys("n").shows("[0, 1, 1, 0] = nan");
}
