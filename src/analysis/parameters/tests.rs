use crate::testing::{analysis, checkpoint_answers, open};

fn constant(name: &str, dtype: &str, values: &str) -> String {
    format!(
        "node {{ name: '{name}' op: 'Const' attr {{ key: 'value' value {{ tensor {{
           dtype: {dtype} tensor_shape {{ dim {{ size: 3 }} }} {values} }} }} }} }}"
    )
}

fn names(text: &str) -> Vec<String> {
    analysis(text).parameters().entries.iter().map(|entry| entry.name.clone()).collect()
}

#[test]
fn counts_are_those_of_the_models_own_variables() {
    let metas = ["v1-sharded/model.meta", "v2-sharded/model.meta", "averages/model.meta", "averages/eval.meta"];
    for path in metas.into_iter().chain(["keras2", "keras3", "namesakes", "initial/graph.pb"]) {
        let model = open(&format!("tests/fixtures/checkpoints/{path}"));
        assert_eq!(
            model.parameters().count,
            checkpoint_answers(path.split('/').next().unwrap())["parameters"],
            "{path}"
        );
        assert!(model.parameters().entries.iter().all(|entry| entry.node.is_some()), "{path}");
    }
}

#[test]
fn declared_shapes_give_the_same_count_with_no_checkpoint() {
    for path in ["v2-sharded/model.meta", "averages/model.meta", "keras2/saved_model.pb", "keras3/saved_model.pb"] {
        let (folder, alone) = (path.split('/').next().unwrap(), tempfile::TempDir::new().unwrap());
        let copy = alone.path().join("graph");
        std::fs::copy(format!("{}/tests/fixtures/checkpoints/{path}", env!("CARGO_MANIFEST_DIR")), &copy).unwrap();
        assert_eq!(open(copy.to_str().unwrap()).parameters().count, checkpoint_answers(folder)["parameters"], "{path}");
    }
}

#[test]
fn only_constants_that_training_could_have_made_count() {
    let float = |name| constant(name, "DT_FLOAT", "float_val: [1, 2, 3]");
    let graph = [
        float("kernel"),
        constant("quantised", "DT_QUINT8", "int_val: [1, 2, 3]"),
        constant("shape", "DT_INT32", "int_val: [1, 2, 3]"),
        constant("zero_state", "DT_FLOAT", "float_val: 0"),
        constant("bias", "DT_FLOAT", "float_val: 0") + "node { name: 'bias/read' op: 'Identity' input: 'bias' }",
        float("gradients/weights"),
        float("examples") + "node { name: 'data' op: 'TensorSliceDataset' input: 'examples' }",
    ];
    assert_eq!(names(&graph.concat()), ["kernel", "quantised", "bias"]);
}

#[test]
fn a_constant_that_tracing_copied_into_several_functions_counts_once() {
    let function = |name: &str, values: &str| {
        let body = constant("w", "DT_FLOAT", values).replacen("node", "node_def", 1);
        format!("function {{ signature {{ name: '{name}' }} {body} }}")
    };
    let bodies = [("f", "float_val: [1, 2, 3]"), ("g", "float_val: [1, 2, 3]"), ("h", "float_val: [1, 2, 4]")];
    let library = bodies.map(|(name, values)| function(name, values)).concat();
    assert_eq!(names(&format!("node {{ name: 'x' op: 'f' }} library {{ {library} }}")), ["w@f", "w@h"]);
}

#[test]
fn equal_constants_of_one_function_each_count() {
    let body =
        ["a", "b"].map(|name| constant(name, "DT_FLOAT", "float_val: [1, 2, 3]").replacen("node", "node_def", 1));
    let library = ["f", "g"].map(|name| format!("function {{ signature {{ name: '{name}' }} {} }}", body.concat()));
    assert_eq!(names(&format!("node {{ name: 'x' op: 'f' }} library {{ {} }}", library.concat())), ["a@f", "b@f"]);
}

#[test]
fn an_optimizer_that_was_frozen_with_its_model_does_not_count() {
    let float = |name| constant(name, "DT_FLOAT", "float_val: [1, 2, 3]");
    let graph = [
        float("fc/bias") + "node { name: 'fc/add' op: 'BiasAdd' input: ['x', 'fc/bias'] }",
        float("training/Adam/fc/bias/m"),
        float("fc/bias/Momentum") + "node { name: 'fc/bias/Momentum/read' op: 'Identity' input: 'fc/bias/Momentum' }",
        float("adam/bias") + "node { name: 'adam/add' op: 'BiasAdd' input: ['fc/add', 'adam/bias'] }",
        float("bn/moving_mean"),
    ];
    assert_eq!(names(&graph.concat()), ["fc/bias", "adam/bias", "bn/moving_mean"]);
}

#[test]
fn the_zeros_that_a_loop_starts_from_do_not_count() {
    let entering = |name: &str, is_constant: bool| {
        constant(name, "DT_FLOAT", "float_val: [0, 0, 0]")
            + &format!(
                "node {{ name: '{name}/in' op: 'Enter' input: '{name}'
                   attr {{ key: 'is_constant' value {{ b: {is_constant} }} }} }}"
            )
    };
    assert_eq!(names(&(entering("state", false) + &entering("bias", true))), ["bias"]);
}

/// A meta graph with the variable `v` for each name, which starts as zeros and is then assigned the node `v/new`.
fn with_untrainable(variables: &[(&str, &str)], rest: &str) -> String {
    let sizes = "dim { size: 1 } dim { size: 3 }";
    let declare = |(name, new): &(&str, &str)| {
        format!(
            "node {{ name: '{name}' op: 'VariableV2' attr {{ key: 'dtype' value {{ type: DT_FLOAT }} }}
               attr {{ key: 'shape' value {{ shape {{ {sizes} }} }} }} }}
             node {{ name: '{name}/zeros' op: 'Const'
               attr {{ key: 'value' value {{ tensor {{ dtype: DT_FLOAT tensor_shape {{ {sizes} }} }} }} }} }}
             node {{ name: '{name}/Assign' op: 'Assign' input: ['{name}', '{name}/zeros'] }}
             node {{ name: '{name}/new' {new} }}
             node {{ name: '{name}/update' op: 'Assign' input: ['{name}', '{name}/new'] }}"
        )
    };
    // A VariableDef with nothing but its name.
    let listed = |(name, _): &(&str, &str)| format!("value: '\\012\\{:03o}{name}'", name.len());
    format!(
        "graph_def {{ {} {rest} }} collection_def {{ key: 'variables' value {{ bytes_list {{ {} }} }} }}",
        variables.iter().map(declare).collect::<String>(),
        variables.iter().map(listed).collect::<Vec<_>>().join(" ")
    )
}

#[test]
fn recurrent_state_is_no_parameter_but_statistics_and_a_loaded_embedding_are() {
    let variables = [
        ("memory", "op: 'Tanh' input: 'x'"),
        ("mean", "op: 'AddV2' input: ['decayed', 'x']"),
        ("words", "op: 'Placeholder'"),
    ];
    let rest = "node { name: 'x' op: 'Placeholder' } node { name: 'decayed' op: 'Mul' input: ['mean', 'x'] }";
    assert_eq!(names(&with_untrainable(&variables, rest)), ["mean", "words"]);
}

#[test]
fn beside_variables_only_the_constants_that_a_layer_takes_count() {
    let float = |name| constant(name, "DT_FLOAT", "float_val: [1, 2, 3]");
    let rest = float("pixel_mean")
        + &float("pretrained")
        + "node { name: 'x' op: 'Placeholder' }
           node { name: 'centred' op: 'Sub' input: ['x', 'pixel_mean'] }
           node { name: 'hidden' op: 'MatMul' input: ['centred', 'pretrained'] }
           node { name: 'y' op: 'MatMul' input: ['hidden', 'w'] }";
    assert_eq!(names(&with_untrainable(&[("w", "op: 'Placeholder'")], &rest)), ["pretrained", "w"]);
}

#[test]
fn the_scales_of_a_blockwise_tensor_do_not_count() {
    let model = open("tests/fixtures/quantized/blocks.tflite");
    assert_eq!(model.parameters().entries.iter().map(|entry| &*entry.name).collect::<Vec<_>>(), ["blocks"]);
}

#[test]
fn masks_and_fillers_are_told_from_what_is_learned() {
    let graph = |op: &str, values: &str| {
        format!(
            "node {{ name: 'c' op: 'Const' attr {{ key: 'value' value {{ tensor {{ dtype: DT_FLOAT
               tensor_shape {{ dim {{ size: 3 }} dim {{ size: 3 }} }} float_val: [{values}] }} }} }} }}
             node {{ name: 'x' op: 'Placeholder' }} node {{ name: 'y' op: '{op}' input: ['c', 'x'] }}"
        )
    };
    let causal = "0, -1e9, -1e9, 0, 0, -1e9, 0, 0, 0";
    assert_eq!(names(&graph("AddV2", causal)), [""; 0]);
    assert_eq!(names(&graph("MatMul", causal)), ["c"]);
    assert_eq!(names(&graph("AddV2", "1, 2, 3, 4, 5, 6, 7, 8, 9")), ["c"]);
    for (op, values, expected) in [("Sub", "0", true), ("AddV2", "0", false), ("Sub", "0, 1", false)] {
        let model = analysis(&graph(op, values));
        let node = model.model().main().find("c").unwrap();
        assert_eq!(super::buffers::is_filler(node, &node.constant().unwrap().unwrap()), expected, "{op} {values}");
    }
}
