//! The values section, the viewer and the table, as a user drives them.

use std::path::Path;

use bytes::Bytes;

use crate::analysis::Analysis;
use crate::error::Error;
use crate::model::{Format, Graph, MAIN, Model, NodeSpec, Origin, Weight, WeightId, WeightKind, WeightSource};
use crate::ops::Dialect;
use crate::tensor::{DType, Quantization, Storage, Tensor};
use crate::testing;
use crate::tui::harness::Harness;
use crate::tui::input::Input;
use crate::tui::state::Subject;

fn stored(dtype: DType, dims: &[u64], storage: Storage) -> Tensor {
    Tensor::new(dtype, dims.to_vec(), move || Ok(storage.clone()))
}

fn floats(dims: &[u64], number: impl Fn(u64) -> f32) -> Tensor {
    let bytes = (0..dims.iter().product()).flat_map(|index| number(index).to_le_bytes()).collect();
    stored(DType::Float32, dims, Storage::Dense { bytes, checksum: None })
}

/// Each value is its row-major index.
fn counting(dims: &[u64]) -> Tensor {
    floats(dims, |index| index as f32)
}

fn checkpoint(tensors: Vec<(&str, Tensor)>) -> Harness {
    let node = |(id, (name, tensor)): (usize, &(&str, Tensor))| {
        let mut node = NodeSpec::source(name, "Tensor", Some(tensor.dtype), tensor.shape());
        node.declared.weight = Some(WeightId::new(id));
        node
    };
    let graph =
        Graph::assemble(Dialect::Checkpoint, MAIN, "", Vec::new(), tensors.iter().enumerate().map(node).collect());
    let mut model = Model::new(Origin::new(Format::Checkpoint, "test.index".into()), vec![graph]);
    let (source, kind) = (WeightSource::Checkpoint, WeightKind::Parameter);
    model.weights =
        tensors.into_iter().map(|(name, tensor)| Weight { name: name.into(), source, kind, tensor }).collect();
    Harness::new(Analysis::new(model))
}

fn viewing(tensor: Tensor) -> Harness {
    let mut harness = checkpoint(vec![("w", tensor)]);
    harness.go_to("w").keys("v");
    harness
}

fn fixture(path: &str) -> Harness {
    let mut harness = Harness::new(testing::open(&format!("tests/fixtures/checkpoints/{path}")));
    harness.resize(200, 50);
    harness
}

/// Answers the open question with `text`, in place of what it proposes.
fn answer<'a>(harness: &'a mut Harness, text: &str) -> &'a mut Harness {
    harness.keys("Ctrl-U").input(Input::Paste(text.to_owned())).keys("Enter")
}

/// The screen without the header, the status line and the footer, which others draw.
fn body(harness: &mut Harness) -> String {
    let screen = harness.screen();
    let lines: Vec<_> = screen.lines().collect();
    lines[1..lines.len() - 2].join("\n")
}

#[test]
fn a_weight_is_previewed_wherever_it_is_held_read_or_used() {
    let mut explorer = fixture("averages/model.meta");
    explorer.go_to("w").shows("Values").shows("checkpoint key w");
    explorer.go_to("w/read").shows("checkpoint key w");
    explorer.go_to("MatMul").shows("Weights").shows("checkpoint key w").keys("v").shows("float32 [3, 2]");
    explorer.keys("Esc").go_to("x").lacks("Values").keys("v").shows("Select a constant");
    fixture("namesakes").go_to("looped").shows("checkpoint key z/");
}

#[test]
fn initial_values_say_that_they_are() {
    let mut explorer = fixture("initial/graph.pb");
    explorer.go_to("filled").shows("initial value, not trained").shows("[[0.5, 0.5, 0.5], [0.5, 0.5, 0.5]]");
    explorer.keys("v").shows("initial value, not trained").keys("Esc");
    explorer.go_to("normal").shows("No value is stored").shows("truncated normal");
}

#[test]
fn faults_are_said_plainly() {
    let bad = Storage::Dense { bytes: Bytes::from_static(&[1, 2, 3]), checksum: Some(0) };
    let missing = Tensor::new(DType::Int8, vec![3], || Err(Error::new("this data shard is missing")));
    let mut explorer = checkpoint(vec![("bad", stored(DType::Int8, &[3], bad)), ("gone", missing)]);
    explorer.resize(120, 24).go_to("gone").shows("This data shard is missing.").keys("v m y s").shows("is missing");
    assert_eq!(explorer.copied(), None);
    explorer.keys("Esc").go_to("bad").shows("fail their checksum").shows("[1, 2, 3]");
    explorer.keys("v y").shows("to the clipboard. The stored bytes fail their checksum");
    explorer.keys("Esc w").shows("unreadable");
}

#[test]
fn large_tensors_are_read_in_the_background_and_can_be_left() {
    let mut explorer = checkpoint(vec![("a", counting(&[300, 300])), ("b", counting(&[2]))]);
    explorer.go_to("b").is_paused = true;
    explorer.keys("Up").shows("Reading… 0%").keys("Down").shows("[0.0, 1.0]").resume().lacks("Reading");
    explorer.is_paused = true;
    explorer.keys("Up v > y").resume().shows("max 89999");
    assert_eq!(explorer.copied(), Some("89999.0"));
}

#[test]
fn a_kernel_is_tiled_as_numbers_and_as_a_heat_map() {
    let mut viewer = viewing(floats(&[3, 3, 2, 8], |index| (index * 7 % 19) as f32 / 8.0 - 1.0));
    insta::assert_snapshot!("kernel_numbers", body(viewer.keys("Right Down")));
    viewer.app.state.look.color = false;
    insta::assert_snapshot!("kernel_heat_without_colour", body(viewer.keys("m")));
}

#[test]
fn the_cursor_crosses_tiles_and_follows_the_axes() {
    let mut viewer = viewing(counting(&[3, 3, 2, 8]));
    viewer.keys("l l l").shows("[0, 0, 0, 1] = 1.0").keys("h").shows("[0, 2, 0, 0] = 32.0");
    viewer.keys("] Tab ]").shows("[0, 2, 1, 1] = 41.0").keys("r").shows("[0, :, :, 1]").shows("= 41.0");
    answer(viewer.keys(":"), "2,1,:,:").shows("[2, 1, :, :]").keys("$ y");
    assert_eq!(viewer.copied(), Some("119.0"));
    answer(viewer.keys(":"), "9").shows("index 9 is outside axis 0").keys("Esc").shows("= 119.0");
    viewer.click_on("114.000").shows("[2, 1, 0, 2] = 114.0");
}

#[test]
fn a_matrix_scrolls_and_finds_what_is_not_finite() {
    let number = |index| match index {
        7_030 => f32::NAN,
        15_999 => f32::INFINITY,
        _ => (index / 200) as f32 - 9.0,
    };
    let mut viewer = viewing(floats(&[100, 200], number));
    insta::assert_snapshot!("matrix_at_nan", body(viewer.keys("n")));
    viewer.keys("n").shows("[79, 199] = inf").keys("n").shows("[35, 30] = nan");
    viewer.keys("<").shows("[0, 0] = -9.0").keys("G").shows("[99, 199] = 90.0").keys("t 0").shows("[0, 199] = -9.0");
    insta::assert_snapshot!("matrix_overview", body(viewer.keys("t m")));
    viewing(counting(&[4])).keys("n").shows("There is no NaN or infinity.");
}

#[test]
fn trillions_of_one_value_are_never_walked() {
    let mut viewer = viewing(stored(DType::Int8, &[1 << 31, 1 << 31], Storage::Leading(Bytes::from_static(&[5, 1]))));
    viewer.keys("G").shows("[2147483647, 2147483647] = 1").keys("m >").shows("[0, 0] = 5").shows("RMS of each");
    viewer.keys("s").shows("too many to write out").keys("Y Enter").shows("Take a smaller slice");
}

#[test]
fn quantised_values_are_shown_both_ways() {
    let quantization = Quantization { scales: vec![0.5, 2.0], zero_points: vec![1], axis: 0 };
    let tensor = stored(DType::Int8, &[2, 1], Storage::Leading(Bytes::from_static(&[4, 0xff])));
    let mut viewer = viewing(tensor.with_quantization(quantization));
    viewer.shows("As stored").shows("[0, 0] = 4  stands for 1.5");
    viewer.keys("d l").shows("Dequantised").shows("[1, 0] = -4.0  stored as -1").shows("min -4");
    let screen = viewer.resize(160, 30).screen();
    let under_bars = screen.lines().skip_while(|line| !line.contains('█')).find(|line| !line.contains('█')).unwrap();
    assert!(under_bars.contains(" -4 ") && under_bars.contains(" 1.5 "), "{screen}");
}

#[test]
fn strings_are_text_or_hex_and_never_act_on_the_terminal() {
    let strings = Storage::Strings(vec!["plain é".into(), Bytes::from_static(b"\x1b[2J\xff"), "x".repeat(999).into()]);
    let mut viewer = viewing(stored(DType::String, &[3], strings));
    assert_eq!(viewer.shows(r#""\x1b[2J\xff""#).keys("y").copied(), Some("plain é"));
    assert_eq!(viewer.keys("j y").copied(), Some(r#""\x1b[2J\xff""#));
    assert_eq!(viewer.keys("x y").copied(), Some("1b 5b 32 4a ff"));
    viewer.keys("j Enter").shows("999 bytes").keys("G").shows("000003e0  78 78 78 78 78 78 78  ").keys("x").lacks("78");
}

#[test]
fn a_slice_is_copied_as_nested_lists() {
    let mut viewer = viewing(counting(&[2, 2, 2]));
    assert_eq!(viewer.keys("] Y Enter").copied(), Some("[[4.0, 5.0],\n [6.0, 7.0]]"));
    assert_eq!(answer(viewer.keys("Y"), ":,0,1").copied(), Some("[1.0, 5.0]"));
}

#[test]
fn saving_asks_before_it_replaces_a_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("w.npy").to_string_lossy().into_owned();
    let ends_with =
        |numbers: [f32; 2]| std::fs::read(&path).unwrap().ends_with(numbers.map(f32::to_le_bytes).as_flattened());
    let mut viewer = viewing(counting(&[2, 2]));
    answer(viewer.keys("s").shows("w.npy"), &path).shows("Saved float32 [2, 2]");
    answer(answer(viewer.keys("S"), ":,0"), &path).shows("Replace the").keys("Enter Esc").lacks("Replace the");
    assert!(ends_with([2.0, 3.0]));
    viewer.keys("Enter y").shows("Saved float32 [2]");
    assert!(ends_with([0.0, 2.0]));
    let nowhere = Path::new(&path).with_file_name("absent").join("w.npy");
    answer(viewer.keys("s"), &nowhere.to_string_lossy()).shows("Save for NumPy").shows("path.");
}

#[test]
fn the_table_sorts_filters_and_leads_to_the_node() {
    let nan = floats(&[4], |index| if index == 2 { f32::NAN } else { 0.0 });
    let tensors = vec![("layer10/bias", counting(&[90])), ("layer2/kernel", floats(&[20, 30], |_| -0.5)), ("odd", nan)];
    let mut table = checkpoint(tensors);
    insta::assert_snapshot!("table", body(table.resize(100, 12).keys("w")));
    let mut first_after = |keys| table.keys(keys).keys("y").copied().map(str::to_owned).unwrap();
    assert_eq!(["s", "n", "m", "j"].map(&mut first_after), ["odd", "layer2/kernel", "odd", "layer10/bias"]);
    table.keys("/").type_text("LAYER ker").keys("Enter").shows("1 of 3 tensors").lacks("odd");
    table.keys("v").shows("[0, 0] = -0.5").keys("Esc Enter Y").lacks("Magnitude");
    assert_eq!(table.copied(), Some("layer2/kernel"));
}

#[test]
fn the_table_calls_a_numbered_key_by_its_variable() {
    let mut table = fixture("keras3");
    table.keys("w /").type_text("dense/kernel").keys("Enter y").shows("[3, 2]");
    assert!(table.copied().unwrap().ends_with("/.ATTRIBUTES/VARIABLE_VALUE"));
}

#[test]
fn every_key_works_at_every_size_on_every_shape() {
    let shapes: [&[u64]; 7] = [&[], &[0, 3], &[1, 1], &[77], &[40, 50], &[3, 3, 2, 9], &[2, 1, 2, 3, 2]];
    for (dims, (width, height)) in
        shapes.into_iter().flat_map(|dims| [(1, 1), (5, 3), (13, 6), (30, 12)].map(|size| (dims, size)))
    {
        let mut viewer = viewing(counting(dims));
        let moves = "l j PgDn L ] Tab r G c t H PgUp $ 0 > g";
        viewer.resize(width, height).keys(moves).keys("m").keys(moves).keys("z").keys(moves).keys("Y Esc");
        viewer.resize(80, 24).keys("w").shows("float32");
    }
}

#[test]
fn a_long_search_is_stopped_by_escape_or_by_moving() {
    let mut viewer = viewing(counting(&[300, 300]));
    viewer.is_paused = true;
    viewer.keys(">").shows("Searching…").keys("Esc").shows("Stopped searching").keys("> l").resume();
    viewer.shows("[0, 1] = 1.0").lacks("Searching");
}

#[test]
fn the_table_gives_up_columns_before_it_cuts_a_name() {
    let name = "network/block_12/depthwise_conv/kernel_scale";
    checkpoint(vec![(name, counting(&[3, 3, 16, 16]))]).keys("w").shows(&format!("│ {name}  9.00 KiB"));
}

#[test]
fn captured_variables_are_never_traced_between_keys() {
    let mut explorer = Harness::paused(testing::open("tests/fixtures/checkpoints/keras3/saved_model.pb"));
    let analysis = explorer.app.state.analysis.clone();
    let in_functions = || analysis.model().functions().iter().flat_map(Graph::listed_nodes);
    let product = in_functions().find(|node| node.op() == "MatMul").unwrap();
    analysis.variables();
    explorer.app.go(Subject::node(product.key()));
    explorer.resize(200, 50).lacks("checkpoint key").resume().shows("checkpoint key");
}
