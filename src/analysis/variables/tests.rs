use std::path::Path;

use super::*;
use crate::analysis::Analysis;
use crate::format::{self, OpenOptions};
use crate::testing::{analysis, assert_tensor, checkpoint_answers, open};

fn fixture(path: &str) -> Analysis {
    open(&format!("tests/fixtures/checkpoints/{path}"))
}

fn with_checkpoint(graph: &Path, prefix: &str) -> Analysis {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/checkpoints");
    let options = OpenOptions { checkpoint: Some(fixtures.join(prefix)), ..Default::default() };
    Analysis::new(format::open(&fixtures.join(graph), &options).unwrap())
}

fn value(analysis: &Analysis, name: &str) -> StoredValue {
    analysis.value_of(analysis.model().main().find(name).unwrap()).unwrap()
}

fn assert_variables(analysis: &Analysis, expected: &serde_json::Value) {
    assert!(!expected.as_object().unwrap().is_empty());
    for (name, expected) in expected.as_object().unwrap() {
        assert_tensor(name, &value(analysis, name).tensor.unwrap(), expected);
    }
}

fn why_not(analysis: &Analysis, name: &str) -> String {
    value(analysis, name).tensor.err().unwrap().cause.clone()
}

#[test]
fn variables_hold_what_tensorflow_restores() {
    let metas = ["v1-sharded/model.meta", "v2-sharded/model.meta", "averages/model.meta"];
    for path in metas.into_iter().chain(["keras2", "keras3", "namesakes"]) {
        assert_variables(&fixture(path), &checkpoint_answers(path.split('/').next().unwrap())["variables"]);
    }
}

#[test]
fn partitions_need_not_be_the_slices_that_were_saved() {
    for folder in ["v1-sharded", "v2-sharded"] {
        let regrouped = with_checkpoint(&Path::new(folder).join("regrouped.meta"), &format!("{folder}/model"));
        assert_variables(&regrouped, &checkpoint_answers(folder)["regrouped"]);
        assert_eq!(value(&regrouped, "columns/part_1/read").describe(), "checkpoint key columns[1:2, :]");
    }
}

#[test]
fn the_meta_graphs_own_saver_wins_over_another_and_over_names() {
    let evaluation = with_checkpoint(Path::new("averages/eval.meta"), "averages/model");
    assert_variables(&evaluation, &checkpoint_answers("averages")["eval"]);
    assert_eq!(value(&evaluation, "w").name, "w/ExponentialMovingAverage");
}

#[test]
fn without_wiring_a_name_binds_only_if_dtype_and_shape_agree() {
    let variable = |name: &str, dtype: &str| {
        format!(
            "node {{ name: '{name}' op: 'VariableV2' attr {{ key: 'dtype' value {{ type: {dtype} }} }}
                     attr {{ key: 'shape' value {{ shape {{ dim {{ size: 3 }} }} }} }} }}"
        )
    };
    let graph = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&graph, variable("double", "DT_DOUBLE") + &variable("words", "DT_FLOAT")).unwrap();
    let bound = with_checkpoint(graph.path(), "v2-sharded/model");
    assert_tensor(
        "double",
        &value(&bound, "double").tensor.unwrap(),
        &checkpoint_answers("v2-sharded")["keys"]["double"],
    );
    assert_eq!(why_not(&bound, "words"), "the graph wants float32 [3], but the checkpoint's words is string [3]");
}

#[test]
fn another_graphs_checkpoint_gives_an_error_and_never_an_initial_value() {
    let mismatched = with_checkpoint(Path::new("averages/model.meta"), "v2-sharded/model");
    assert_eq!(why_not(&mismatched, "w"), "the checkpoint has no key w");
}

#[test]
fn with_no_checkpoint_a_constant_or_a_fill_is_the_initial_value() {
    let graph = fixture("initial/graph.pb");
    assert_variables(&graph, &checkpoint_answers("initial")["variables"]);
    assert!(value(&graph, "given/read").is_initial());
    let random = "no value is stored: it starts from random numbers";
    assert_eq!(why_not(&graph, "normal"), format!("{random} (truncated normal, mean 0.0, stddev 0.25)"));
    assert_eq!(why_not(&graph, "uniform"), format!("{random} (uniform from -2.0 to 3.0)"));
}

#[test]
fn a_weight_is_found_through_calls_loops_and_branches() {
    let saved = fixture("namesakes");
    for (name, expected) in checkpoint_answers("namesakes")["used"].as_object().unwrap() {
        let mut nodes =
            saved.model().functions().iter().flat_map(|graph| graph.nodes().filter(|node| node.op() == "MatMul"));
        let used: Vec<_> = saved.weights_used_by(nodes.find(|node| node.name().ends_with(name)).unwrap()).collect();
        assert_eq!(used.len(), 1);
        assert_tensor(name, used[0].tensor.as_ref().unwrap(), expected);
    }
}

#[test]
fn an_argument_has_a_value_only_if_every_caller_passes_the_same() {
    let graph = analysis(
        "node { name: 'a' op: 'Const' attr { key: 'value' value { tensor { dtype: DT_FLOAT float_val: 1 } } } }
         node { name: 'b' op: 'Const' attr { key: 'value' value { tensor { dtype: DT_FLOAT float_val: 2 } } } }
         node { name: 'first' op: 'f' input: ['a', 'a'] }
         node { name: 'second' op: 'f' input: ['a', 'b'] }
         node { name: 'cycle' op: 'Identity' input: 'cycle' }
         library { function {
           signature { name: 'f' input_arg { name: 'x' type: DT_FLOAT } input_arg { name: 'y' type: DT_FLOAT } }
           node_def { name: 'again' op: 'f' input: ['x', 'y'] } } }",
    );
    let holder = |name| Some(graph.value_of(graph.model().function("f")?.find(name)?)?.name);
    assert_eq!([holder("x"), holder("y")], [Some("a".to_owned()), None]);
    assert!(graph.value_of(graph.model().main().find("cycle").unwrap()).is_none());
}

#[test]
fn each_output_of_an_identity_n_has_its_own_value() {
    let graph = analysis(
        "node { name: 'a' op: 'Const' attr { key: 'value' value { tensor { dtype: DT_FLOAT float_val: 1 } } } }
         node { name: 'b' op: 'Const' attr { key: 'value' value { tensor { dtype: DT_FLOAT float_val: 2 } } } }
         node { name: 'both' op: 'IdentityN' input: ['a', 'b']
                attr { key: 'T' value { list { type: [DT_FLOAT, DT_FLOAT] } } } }",
    );
    assert_eq!(["both", "both:1"].map(|name| graph.tensor_named(name, None).unwrap().stored_as.unwrap()), ["a", "b"]);
}
