//! `summary`, `nodes`, `node` and `find`.

use serde_json::json;

use crate::{Scratch, json, refusal, tftui};

const GRAPH: &str = r#"
node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } }
       attr { key: "shape" value { shape { dim { size: -1 } dim { size: 4 } } } } }
node { name: "k" op: "Const" attr { key: "dtype" value { type: DT_INT32 } }
       attr { key: "value" value { tensor { dtype: DT_INT32 int_val: 2 } } } }
node { name: "top" op: "TopKV2" input: "x" input: "k" attr { key: "T" value { type: DT_FLOAT } } }
node { name: "done" op: "NoOp" input: "^top" }
node { name: "call" op: "twice" input: "top:1" }
library { function {
  signature { name: "twice" input_arg { name: "a" type: DT_INT32 } output_arg { name: "b" type: DT_INT32 } }
  node_def { name: "pair" op: "Unique" input: "a" attr { key: "T" value { type: DT_INT32 } } }
  node_def { name: "sum" op: "AddV2" input: "pair:idx:0" input: "a" attr { key: "T" value { type: DT_INT32 } } }
  ret { key: "b" value: "sum:z:0" } } }
versions { producer: 27 }
"#;

#[test]
fn summary_counts_the_main_graph() {
    let scratch = Scratch::default();
    let summary = json(&["summary", &scratch.file("model", GRAPH)]);
    assert_eq!(
        [&summary["format"], &summary["nodes"], &summary["functions"]],
        [&json!("graphdef"), &json!(5), &json!(1)]
    );
    assert_eq!(summary["ops"], json!({"Const": 1, "NoOp": 1, "Placeholder": 1, "TopKV2": 1, "twice": 1}));
}

#[test]
fn ports_and_dtypes_follow_the_op_and_its_defaults() {
    let scratch = Scratch::default();
    let nodes = json(&["nodes", &scratch.file("model", GRAPH)]);
    assert_eq!(nodes[0]["outputs"], json!([{"name": "x:0", "dtype": "float32", "shape": [-1, 4]}]));
    assert_eq!([&nodes[2]["outputs"][1]["name"], &nodes[2]["outputs"][1]["dtype"]], ["top:1", "int32"]);
    assert_eq!([&nodes[3]["inputs"], &nodes[3]["outputs"]], [&json!(["^top"]), &json!([])]);
    assert_eq!(nodes[4]["outputs"][0]["dtype"], "int32");
}

#[test]
fn a_node_has_its_consumers_and_attributes() {
    let scratch = Scratch::default();
    let model = scratch.file("model", GRAPH);
    let node = json(&["node", &model, "import/top:1"]);
    assert_eq!([&node["consumers"], &node["attrs"]], [&json!(["done", "call"]), &json!({"T": "float32"})]);
    assert_eq!(node["default_attrs"]["sorted"], true);
    assert!(tftui(&["node", &model, "sum", "--function", "twice"]).stdout.contains("x  pair:1  int32"));
}

#[test]
fn a_wrong_name_gets_help() {
    let scratch = Scratch::default();
    let model = scratch.file("model", GRAPH);
    assert!(refusal(&["node", &model, "tpo"]).contains("The closest are top, "));
    assert!(refusal(&["node", &model, "top:2"]).contains("from 0 to 1"));
    assert!(refusal(&["node", &model, "sum"]).contains("twice. Name the function with --function"));
}

#[test]
fn no_match_is_status_1() {
    let scratch = Scratch::default();
    let model = scratch.file("model", GRAPH);
    assert_eq!(json(&["find", &model, "sum"])[0]["function"], "twice");
    let run = tftui(&["find", &model, "zzz", "--json"]);
    assert_eq!((run.status, run.stdout.as_str()), (1, "[]\n"));
    assert_eq!(tftui(&["nodes", &model, "--op", "Conv2D"]).status, 1);
}

#[test]
fn control_characters_never_reach_the_terminal() {
    let scratch = Scratch::default();
    let model = scratch.file("model", r#"node { name: "a\033[2J\302\233" op: "Odd" input: "\007" device: "\033" }"#);
    for args in [
        &["summary", &model][..],
        &["nodes", &model],
        &["nodes", &model, "--json"],
        &["find", &model, "a"],
        &["node", &model, "b"],
    ] {
        let run = tftui(args);
        assert!(!(run.stdout + &run.stderr).contains(|letter: char| letter.is_control() && letter != '\n'), "{args:?}");
    }
    assert_eq!(json(&["nodes", &model])[0]["name"], "a\x1b[2J\u{9b}");
}

#[test]
fn an_op_that_is_only_in_functions_is_not_called_absent() {
    let scratch = Scratch::default();
    let run = tftui(&["nodes", &scratch.file("model", GRAPH), "--op", "unique"]);
    assert!(run.status == 1 && run.stderr.contains("find MODEL op:Unique"), "{}", run.stderr);
}
