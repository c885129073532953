mod freezing;
mod networks;
mod optimizing;
mod properties;
mod trimming;

use std::path::Path;

use prost::Message;

use super::*;
use crate::format::{self, OpenOptions};
use crate::progress::Progress;
use crate::proto::GraphDef;
use crate::testing;

/// Text for nodes that are written `name op input...`, one to a line. Each is of floats, and `@a` is a colocation.
fn graph(lines: &str) -> String {
    let node = |line: &str| {
        let mut words = line.split_whitespace();
        let (name, op) = (words.next()?, words.next()?);
        let (classes, inputs): (Vec<_>, Vec<_>) = words.partition(|word| word.starts_with('@'));
        let mut text = format!("node {{ name: '{name}' op: '{op}' input: {inputs:?}");
        let typed =
            ["Const", "Placeholder", "Var", "ReadVar", "AssignVar", "Resource"].iter().any(|is| op.starts_with(is));
        text += &format!(" attr {{ key: '{}' value {{ type: DT_FLOAT }} }}", if typed { "dtype" } else { "T" });
        if op == "Const" {
            let value = name.bytes().map(u32::from).sum::<u32>();
            text += &format!(" attr {{ key: 'value' value {{ tensor {{ dtype: DT_FLOAT float_val: {value} }} }} }}");
        }
        if !classes.is_empty() {
            let classes: Vec<_> = classes.iter().map(|class| format!("loc:{class}")).collect();
            text += &format!(" attr {{ key: '_class' value {{ list {{ s: {classes:?} }} }} }}");
        }
        Some(text + " }\n")
    };
    lines.split(['\n', ';']).filter_map(node).collect()
}

fn request(operation: Operation, outputs: &str) -> Request {
    let outputs = outputs.split_whitespace().map(str::to_owned).collect();
    Request { operation, outputs, initial_values: true, ..Request::default() }
}

fn opened(bytes: Vec<u8>) -> Analysis {
    Analysis::new(format::read(bytes.into(), Path::new("test.pb"), &OpenOptions::default()).unwrap())
}

/// The result in binary, or in text with its warnings.
fn encoded(result: &Rewritten<'_>, as_text: bool) -> (Vec<u8>, Vec<String>) {
    let (mut bytes, progress) = (Vec::new(), Progress::default());
    let mut sink = |piece: &[u8]| {
        bytes.extend(piece);
        Ok(())
    };
    if as_text {
        let warnings = result.text(&mut sink, &progress).unwrap();
        return (bytes, warnings);
    }
    result.binary(&mut sink, &progress).unwrap();
    assert_eq!(bytes.len() as u64, result.report.bytes);
    (bytes, Vec::new())
}

fn rewritten(text: &str, request: &Request) -> Result<GraphDef> {
    Ok(GraphDef::decode(&encoded(&plan(&testing::analysis(text), request)?, false).0[..]).unwrap())
}

/// The result in the notation of [`graph`].
fn outline(text: &str, request: &Request) -> String {
    let line = |node: crate::proto::NodeDef| {
        let classes = node.attr.get("_class").cloned().and_then(|attr| attr.into_list()).unwrap_or_default().s;
        let classes = classes.iter().map(|class| String::from_utf8_lossy(&class[4..]).into_owned());
        [node.name, node.op].into_iter().chain(node.input).chain(classes).collect::<Vec<_>>().join(" ")
    };
    rewritten(text, request).unwrap().node.into_iter().map(line).collect::<Vec<_>>().join("; ")
}

fn refusal(text: &str, request: &Request) -> String {
    rewritten(text, request).unwrap_err().to_string()
}
