use super::distance::Distance;
use super::*;
use crate::tensor::{DType, Quantization, Storage, Tensor};
use crate::testing::{analysis, open};

fn diff(old: &Analysis, new: &Analysis) -> Diff {
    Comparison::new(old, new).run(&Progress::default()).unwrap()
}

fn of_fixtures(old: &str, new: &str) -> Diff {
    let [old, new] = [old, new].map(|name| open(&format!("tests/fixtures/{name}")));
    diff(&old, &new)
}

/// Each field as `node field: old > new`.
fn changes(diff: &Diff) -> Vec<String> {
    let line = |name: &str, Field { field, old, new }: &Field| {
        format!("{name} {field}: {} > {}", old.as_deref().unwrap_or("-"), new.as_deref().unwrap_or("-"))
    };
    diff.changed.iter().flat_map(|change| change.fields.iter().map(|field| line(&change.name, field))).collect()
}

fn constant(name: &str, dtype: &str, size: u64, values: &str) -> String {
    format!(
        "node {{ name: '{name}' op: 'Const' attr {{ key: 'value' value {{ tensor {{
           dtype: {dtype} tensor_shape {{ dim {{ size: {size} }} }} {values} }} }} }} }}"
    )
}

#[test]
fn other_spellings_of_the_same_graph_are_no_difference() {
    let common = "node { name: 'x' op: 'Placeholder' } node { name: 'x' op: 'NoOp' } node { name: 'z' op: 'NoOp' }";
    let old = format!(
        "{common} {} {} node {{ name: 'y' op: 'MatMul' input: ['x', 'w', '^z', '^x', '^gone'] }}",
        constant("w", "DT_FLOAT", 2, "float_val: 1"),
        constant("axes", "DT_INT32", 1, "int_val: 1"),
    );
    let new = format!(
        "node {{ name: 'y' op: 'MatMul' input: ['x:0', 'w:0', '^gone', '^x', '^z']
                 attr {{ key: 'transpose_a' value {{ b: false }} }}
                 attr {{ key: '_output_shapes' value {{ list {{ shape {{ }} }} }} }} }} {common} {} {}",
        constant("w", "DT_FLOAT", 2, r"tensor_content: '\0\0\200?\0\0\200?'"),
        constant("axes", "DT_INT32", 1, r"tensor_content: '\1\0\0\0'"),
    );
    let found = diff(&analysis(&old), &analysis(&new));
    assert_eq!(found.tally(), "No differences (1 weight compared)", "{:?}", changes(&found));
}

#[test]
fn ops_inputs_devices_and_attributes_are_told_apart() {
    let old = "node { name: 'a' op: 'Placeholder' } node { name: 'gone' op: 'NoOp' }
               node { name: 'act' op: 'Relu' input: ['a', '^gone'] }
               node { name: 'y' op: 'MatMul' input: ['a', 'act'] }";
    let new = "node { name: 'new' op: 'NoOp' } node { name: 'a' op: 'Placeholder' device: '/gpu:0' }
               node { name: 'act' op: 'Elu' input: 'a' }
               node { name: 'y' op: 'MatMul' input: ['act', 'a'] attr { key: 'transpose_b' value { b: true } } }";
    let shape = |values| constant("shape", "DT_INT32", 2, values);
    let (old, new) = (old.to_owned() + &shape("int_val: [1, 2]"), new.to_owned() + &shape("int_val: [1, 3]"));
    let found = diff(&analysis(&old), &analysis(&new));
    assert_eq!(
        (found.removed.len(), found.removed[0].node.index(), found.added.len(), found.added[0].node.index()),
        (1, 1, 1, 0)
    );
    let expected = [
        "a device: - > /gpu:0",
        "act op: Relu > Elu",
        "act control inputs: ^gone > -",
        "y inputs: a, act > act, a",
        "y attr transpose_b: false > true",
        "shape attr value: int32 [2]  [1, 2] > int32 [2]  [1, 3]",
    ];
    assert_eq!(changes(&found), expected);
}

#[test]
fn the_numbers_that_tracing_gives_functions_are_no_difference() {
    let again = of_fixtures("differences/first", "differences/again");
    assert_eq!(again.tally(), "No differences (2 weights compared)", "{:?}", changes(&again));
    let elu = of_fixtures("differences/first", "differences/elu");
    assert_eq!(changes(&elu), ["activation op: Relu > Elu"]);
    assert!(elu.changed[0].function.as_ref().unwrap().starts_with("__inference_run_"));
}

#[test]
fn a_function_that_returns_another_node_has_changed() {
    let returning = |node: &str| {
        analysis(&format!(
            "node {{ name: 'call' op: 'f' }} library {{ function {{
               signature {{ name: 'f' output_arg {{ name: 'y' type: DT_FLOAT }} }}
               node_def {{ name: 'a' op: 'Const' }} node_def {{ name: 'b' op: 'Const' }}
               ret {{ key: 'y' value: '{node}:output:0' }} }} }}"
        ))
    };
    assert_eq!(changes(&diff(&returning("a"), &returning("b"))), ["(results) result 0: a:0 > b:0"]);
}

#[test]
fn a_frozen_graph_has_the_weights_of_its_own_checkpoint_only() {
    // Two parts of w, b and scale.
    assert_eq!(
        of_fixtures("differences/after", "differences/frozen.pb").tally(),
        "No differences (4 weights compared)"
    );
    let earlier = of_fixtures("differences/frozen.pb", "differences/before");
    assert_eq!(earlier.weights.iter().map(WeightChange::name).collect::<Vec<_>>(), ["w/part_0", "w/part_1", "b"]);
}

#[test]
fn weights_that_freezing_renamed_are_found_by_their_values() {
    let found = of_fixtures("differences/first", "differences/frozen-function.pb");
    assert_eq!((found.weights.len(), found.equal_weights), (0, 2));
}

#[test]
fn a_graph_and_its_checkpoint_alone_are_paired_by_key() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/checkpoints/averages");
    let read = |name| std::fs::read(folder.join(name)).unwrap();
    let (index, shard) = ("model.index", "model.data-00000-of-00001");
    let copy = crate::testing::folder_with(&[(index, &read(index)), (shard, &read(shard))]);
    let alone = crate::format::open(copy.path(), &Default::default()).unwrap();
    // This graph restores its node w from another key than w.
    let found = diff(&open("tests/fixtures/checkpoints/averages/eval.meta"), &Analysis::new(alone));
    assert!(found.is_empty() && found.equal_weights > 2, "{}", found.tally());
}

#[test]
fn every_change_to_a_constant_is_reported_once() {
    let cases = [
        ("DT_INT32", 2, "int_val: [1, 2]", "int_val: 1", (1, 0)),
        ("DT_INT32", 100, "int_val: 1", "int_val: 2", (0, 1)),
        ("DT_INT8", 2, "int_val: [1, 2]", "int_val: 1", (0, 1)),
        ("DT_FLOAT", 1, "float_val: 0.001", "float_val: 0.01", (0, 1)),
        ("DT_STRING", 1, "string_val: 'a'", "string_val: 'b'", (1, 0)),
    ];
    for (dtype, size, old, new, expected) in cases {
        let [old, new] = [old, new].map(|values| analysis(&constant("c", dtype, size, values)));
        let found = diff(&old, &new);
        assert_eq!((found.changed.len(), found.weights.len()), expected, "{dtype} {size}");
    }
}

#[test]
fn a_weight_that_changed_shape_or_dtype_differs() {
    let old = constant("a", "DT_FLOAT", 2, "float_val: [1, 2]") + &constant("b", "DT_FLOAT", 2, "float_val: [1, 2]");
    let new = constant("a", "DT_FLOAT", 3, "float_val: [1, 2]") + &constant("b", "DT_DOUBLE", 2, "double_val: [1, 2]");
    let found = diff(&analysis(&old), &analysis(&new));
    let told: Vec<_> = found.weights.iter().map(|change| (change.types(), change.largest_difference())).collect();
    assert_eq!(told, [("float32 [2] → float32 [3]".into(), None), ("float32 [2] → float64 [2]".into(), Some(0.0))]);
}

fn between(old: &Tensor, new: &Tensor) -> (u64, f64, u64) {
    let Distance { differing, largest, index } = distance::between(old, new, &Progress::default()).unwrap();
    (differing, largest, index)
}

fn leading<const WIDTH: usize>(dtype: DType, count: u64, numbers: &[[u8; WIDTH]]) -> Tensor {
    let bytes = bytes::Bytes::copy_from_slice(numbers.as_flattened());
    Tensor::new(dtype, vec![count], move || Ok(Storage::Leading(bytes.clone())))
}

#[test]
fn distances_are_exact_for_nan_large_integers_fills_and_quantised_values() {
    let floats = |count, numbers: [f32; 3]| leading(DType::Float32, count, &numbers.map(f32::to_le_bytes));
    let odd = floats(3, [f32::NAN, -0.0, f32::INFINITY]);
    assert_eq!(between(&odd, &floats(3, [-f32::NAN, 0.0, f32::INFINITY])), (0, 0.0, 0));
    assert_eq!(between(&odd, &floats(3, [1.0, 5.0, f32::INFINITY])), (2, f64::INFINITY, 0));
    let huge = 1 << 50;
    assert_eq!(between(&floats(huge, [0.0, 3.0, 1.0]), &floats(huge, [0.0, 0.0, 2.0])), (huge - 1, 3.0, 1));

    let integer = |number: i64| leading(DType::Int64, 1, &[number.to_le_bytes()]);
    assert_eq!(between(&integer(i64::MAX), &integer(i64::MAX - 1)), (1, 1.0, 0));
    let quantization = Quantization { scales: vec![0.5], zero_points: vec![2], axis: 0 };
    let quantised = leading(DType::Uint8, 3, &[[2], [4], [5]]).with_quantization(quantization);
    assert_eq!(between(&quantised, &floats(3, [0.0, 1.0, 1.25])), (1, 0.25, 2));
}
