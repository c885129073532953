//! Python scripts that run a TensorFlow graph in a session.

use super::call::Call;
use super::python::{entries, strings};
use super::quote;
use super::template::{joined, render};
use crate::analysis::roles::{Kind, Role};
use crate::error::{Error, Result};
use crate::model::{Format, Node, VARIABLE_OPS};

/// Lines of Python, and the nodes that they use.
#[derive(Default)]
struct Setup<'a> {
    lines: String,
    nodes: Vec<Node<'a>>,
}

pub fn script(call: &Call<'_>) -> Result<String> {
    call.require_outputs()?;
    let (imports, read, load) = match call.saved_model_folder() {
        Some(folder) => {
            let load = format!("tf1.saved_model.load(session, [{}], {})", strings(call.tags()), quote::python(folder));
            (String::new(), String::new(), load)
        }
        None => {
            let (imports, read) = read(call);
            (joined(imports, "\n") + "\n\n", read + "\n", import(call)?)
        }
    };
    Ok(render!(
        "session.py",
        imports = imports,
        feeds = entries(call.feeds.iter().map(|feed| (quote::python(feed.tensor.name()), feed))),
        fetches = strings(call.outputs.iter().map(|output| output.name())),
        read = read,
        load = load,
    ))
}

/// The imports and the lines that leave the file's message in `stored`.
fn read(call: &Call<'_>) -> (Vec<&'static str>, String) {
    let (origin, path) = (&call.model.origin, quote::python(&call.path));
    let (message, own_import) = match origin.format {
        Format::Events => return (vec!["import contextlib"], render!("read_events.py", path = path)),
        Format::SavedModel => ("SavedModel", Some("from tensorflow.core.protobuf.saved_model_pb2 import SavedModel")),
        Format::MetaGraph => ("tf1.MetaGraphDef", None),
        _ => ("tf1.GraphDef", None),
    };
    let text_import = origin.text.then_some("from google.protobuf import text_format");
    let imports = [origin.unpacked.then_some("import gzip"), Some("from pathlib import Path"), text_import, own_import];
    let (unpack, data, encoding) = match origin.unpacked {
        true => {
            (render!("unpack.py", path = path), "data".to_owned(), r#""utf-16" if data[0] >= 0xFE else "utf-8-sig""#)
        }
        false => (String::new(), format!("Path({path}).read_bytes()"), r#""utf-8-sig""#),
    };
    let parse = match origin.text {
        true => render!("read_text.py", data = data, encoding = encoding, message = message),
        false => render!("read_binary.py", data = data, message = message),
    };
    (imports.into_iter().flatten().collect(), unpack + &parse)
}

fn import(call: &Call<'_>) -> Result<String> {
    let (model, needed) = (call.model, call.needed());
    let dangles = |node: &Node<'_>| needed[node.id()] && node.edges().iter().any(|edge| edge.source().is_none());
    if let Some(node) = model.main().listed_nodes().find(dangles) {
        return Err(Error::new(format!("TensorFlow cannot load the graph: an input of {} is missing", node.name()))
            .advise("`tftui check` lists what is wrong."));
    }
    let graph_def = match (model.origin.format, &model.meta) {
        (Format::SavedModel, Some(meta)) => {
            let position = meta.tag_sets.iter().position(|tags| *tags == meta.tags).unwrap_or_default();
            format!("stored.meta_graphs[{position}].graph_def")
        }
        (Format::MetaGraph, _) => "stored.graph_def".to_owned(),
        _ => "stored".to_owned(),
    };
    let setups = [variables(call, &needed)?, tables(call, &needed)];

    let others = call.feeds.iter().map(|feed| feed.tensor.node).filter(|node| !needed[node.id()]);
    let others: Vec<_> =
        others.chain(setups.iter().flat_map(|setup| setup.nodes.iter().copied())).map(Node::name).collect();
    let mut roots = "[name.rsplit(\":\", 1)[0] for name in fetches]".to_owned();
    if !others.is_empty() {
        roots += &format!(" + [{}]", strings(others));
    }
    Ok(render!("import_graph.py", graph_def = graph_def, roots = roots)
        + &joined(setups.iter().map(|setup| &setup.lines), ""))
}

fn variables<'a>(call: &Call<'a>, needed: &[bool]) -> Result<Setup<'a>> {
    let (graph, roles) = (call.model.main(), call.analysis.roles());
    let variables: Vec<_> = graph.nodes_of(VARIABLE_OPS).filter(|variable| needed[variable.id()]).collect();
    if variables.is_empty() {
        return Ok(Setup::default());
    }
    let Some(checkpoint) = call.checkpoint().map(|prefix| quote::python(call.shard_pattern(prefix))) else {
        let initialises =
            |user: &Node<'_>| Kind::of(user.op()) == Kind::Write && roles.of(user.key()) == Role::Initializer;
        let nodes: Option<Vec<_>> = variables.iter().map(|variable| variable.consumers().find(initialises)).collect();
        let missing =
            Error::new("the graph has variables, but neither a checkpoint with their values nor initial values");
        let nodes = nodes.ok_or_else(|| missing.advise("Name a checkpoint with --checkpoint."))?;
        let warning = "# No checkpoint was found, so the variables have their initial values: the model is untrained.";
        let lines = format!("{warning}\nsession.run([{}], feeds)\n", strings(nodes.iter().map(|node| node.name())));
        return Ok(Setup { lines, nodes });
    };
    Ok(match saver(call) {
        Some((restore, path)) => {
            let lines =
                format!("session.run({}, {{{}: {checkpoint}}})\n", quote::python(restore.name()), quote::python(path));
            Setup { lines, nodes: vec![restore] }
        }
        None => Setup { lines: render!("assign_by_name.py", checkpoint = checkpoint), nodes: Vec::new() },
    })
}

/// The op that restores the variables, and the tensor that takes the checkpoint's path.
fn saver<'a>(call: &Call<'a>) -> Option<(Node<'a>, String)> {
    let graph = call.model.main();
    if let Some(saver) = call.model.meta.as_ref().and_then(|meta| meta.saver.as_ref()) {
        return Some((
            graph.lookup(&saver.restore_op_name)?.node,
            graph.lookup(&saver.filename_tensor_name)?.output().name(),
        ));
    }
    let restore = graph.nodes_of(&["NoOp"]).find(|node| node.name().ends_with("/restore_all"))?;
    let upstream = graph.upstream([restore.id()]);
    let reader = graph.nodes_of(&["RestoreV2", "RestoreSlice", "Restore"]).find(|reader| upstream[reader.id()])?;
    Some((restore, reader.input(0)?.name()))
}

fn tables<'a>(call: &Call<'a>, needed: &[bool]) -> Setup<'a> {
    let fills_table = |node: &Node<'_>| {
        let is_table = |table: Node<'_>| needed[table.id()] && table.op().starts_with("HashTable");
        node.input(0).is_some_and(|table| is_table(table.node)) && Kind::of(node.op()) == Kind::Setup
    };
    let nodes: Vec<_> = call.model.main().listed_nodes().filter(fills_table).collect();
    match nodes.is_empty() {
        true => Setup::default(),
        false => Setup { lines: format!("session.run([{}])\n", strings(nodes.iter().map(|node| node.name()))), nodes },
    }
}
