//! What opens, with which warnings, and what is refused.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::{Scratch, command, finish, json, refusal, tftui};

/// Two nodes, `a` and `b`, in binary.
const GRAPH: &[u8] = b"\x0a\x09\x0a\x01a\x12\x04NoOp\x0a\x09\x0a\x01b\x12\x04NoOp";

#[test]
fn gzip_on_standard_input() {
    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    gzip.write_all(GRAPH).unwrap();
    let scratch = Scratch::default();
    let file = std::fs::File::open(scratch.file("model", gzip.finish().unwrap())).unwrap();
    assert_eq!(finish(command(&["nodes", "-"]).stdin(file)).stdout, "a  NoOp\nb  NoOp\n");
}

#[test]
fn a_cut_graph_says_so_and_opens_on_request() {
    let scratch = Scratch::default();
    let model = scratch.file("model.pb", &GRAPH[..GRAPH.len() - 2]);
    assert!(refusal(&["summary", &model]).contains("model.pb: the graph is cut short after 1 node"));
    assert_eq!(json(&["summary", &model, "--partial"])["nodes"], 1);
}

#[test]
fn a_broken_graph_opens_with_warnings() {
    let scratch = Scratch::default();
    let text = "node { name: 'a' op: 'Odd' input: 'b:2' input: 'gone' } node { name: 'b' op: 'Odd' input: 'a' } node { name: 'a' op: 'NoOp' }";
    let model = scratch.file("model", text);
    let run = tftui(&["summary", &model]);
    assert_eq!(run.status, 0);
    for warning in ["no node provides: gone", "more than one node: a", "1 cycle", "no known dtype: Odd"] {
        assert!(run.stderr.contains(warning), "{}", run.stderr);
    }
    assert_eq!(json(&["node", &model, "b"])["outputs"].as_array().unwrap().len(), 3);
}

#[test]
fn tags_pick_the_meta_graph() {
    let scratch = Scratch::default();
    let meta = |tags: &str, node: &str| {
        format!(
            "meta_graphs {{ meta_info_def {{ tags: {tags} }} graph_def {{ node {{ name: '{node}' op: 'NoOp' }} }} }}"
        )
    };
    let model = scratch.file("saved_model.pbtxt", meta("['train', 'gpu']", "t") + &meta("'serve'", "s"));
    assert_eq!(json(&["nodes", &model])[0]["name"], "s");
    assert_eq!(json(&["nodes", &model, "--tags", "gpu,train"])[0]["name"], "t");
    assert!(refusal(&["nodes", &model, "--tags", "gpu"]).contains("Choose from 'train,gpu', 'serve'."));
}

#[test]
fn a_syntax_error_names_the_file_line_and_column() {
    let scratch = Scratch::default();
    let model = scratch.file("graph.pbtxt", "node {\n  name: oops\n}\n");
    assert!(refusal(&["summary", &model]).contains("graph.pbtxt: line 2, column 9: expected a string in quotes"));
}

#[test]
fn with_no_terminal_the_explorer_is_the_summary() {
    let scratch = Scratch::default();
    let model = scratch.file("model", GRAPH);
    assert!(tftui(&[&model]).stdout.contains("2  NoOp"));
}
