//! Python scripts that run a TensorFlow graph in a session.

use hashbrown::HashSet;

use super::call::{Call, Feed};
use super::frozen::FrozenGraph;
use super::literals::{entries, strings};
use super::needs::{Pinning, table_initializers};
use super::paths::{PythonPath, import_lines};
use super::quote;
use super::template::{joined, render};
use crate::analysis::roles::Role;
use crate::analysis::variables::Part;
use crate::error::{Error, Hint, Result};
use crate::model::{Envelope, Node, NodeRef};
use crate::ops::Trait;

/// Looking at a saver takes a walk over the graph.
const MOST_SAVERS: usize = 8;

/// Lines of Python, and the nodes that they use.
#[derive(Default)]
struct Setup<'a> {
    lines: String,
    nodes: Vec<Node<'a>>,
}

/// How the script gets the graph into its session.
#[derive(Default)]
struct Loading {
    imports: Vec<&'static str>,
    /// The lines before the session opens.
    read: String,
    /// The session's arguments.
    config: &'static str,
    /// The first lines within the session.
    load: String,
}

pub fn script(call: &Call<'_>) -> Result<String> {
    call.require_outputs()?;
    let Some(envelope) = call.model.origin.format.envelope().filter(|_| !call.needs_inlining()) else {
        let why = match call.needs_inlining() {
            true => "A session cannot reach into a function. Freezing inlines it, and gives its tensors names.",
            false => "TensorFlow does not read this format. Freezing gives a GraphDef of stock ops, with the weights.",
        };
        let frozen = FrozenGraph::written(call, &[])?;
        let loading = Loading {
            imports: vec!["import subprocess", "import tempfile", "from pathlib import Path"],
            read: render!("read_frozen.py", why = why, arguments = strings(frozen.arguments.iter().flatten())),
            load: r#"tf.import_graph_def(stored, name="")"#.to_owned(),
            ..Loading::default()
        };
        return Ok(with(loading, &frozen.feeds, &frozen.fetches) + &super::classes::of_only_output(call));
    };
    let fetches: Vec<_> = call.outputs.iter().map(|output| output.name()).collect();
    let loading = match call.saved_model_folder().map(|folder| (PythonPath::of_folder(folder), Pinning::of(call))) {
        Some((path, pinning @ (Pinning::None | Pinning::Devices))) => Loading {
            imports: path.imports.to_vec(),
            read: path.lines,
            config: if pinning == Pinning::None { "" } else { "config=tf1.ConfigProto(allow_soft_placement=True)" },
            load: format!("tf1.saved_model.load(session, [{}], {})", strings(call.tags()), path.expression),
        },
        Some((_, Pinning::Jobs)) | None => {
            let ((mut imports, read), checkpoint) = (read(call, envelope), call.python_checkpoint());
            let load = import(call, checkpoint.as_ref().map(|path| path.expression.as_str()))?;
            let checkpoint = checkpoint.unwrap_or_default();
            imports.extend(checkpoint.imports);
            Loading { imports, read: read + &checkpoint.lines, load, ..Loading::default() }
        }
    };
    Ok(with(loading, &call.feeds, &fetches) + &super::classes::lines(call, |at, _| Some(format!("results[{at}]"))))
}

fn with(Loading { imports, read, config, load }: Loading, feeds: &[Feed<'_>], fetches: &[String]) -> String {
    render!(
        "session.py",
        imports = import_lines(imports),
        feeds = entries(feeds.iter().map(|feed| (feed.name.as_str(), feed))),
        fetches = strings(fetches),
        read = if read.is_empty() { read } else { read + "\n" },
        config = config,
        load = load,
    )
}

/// The imports and the lines that leave the file's message in `stored`.
fn read(call: &Call<'_>, envelope: Envelope) -> (Vec<&'static str>, String) {
    let (origin, path) = (&call.model.origin, quote::python(&call.path));
    let (message, own_import) = match envelope {
        Envelope::Events => return (vec!["import contextlib"], render!("read_events.py", path = path)),
        Envelope::SavedModel => ("SavedModel", Some("from tensorflow.core.protobuf.saved_model_pb2 import SavedModel")),
        Envelope::MetaGraph => ("tf1.MetaGraphDef", None),
        Envelope::GraphDef => ("tf1.GraphDef", None),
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

/// `checkpoint` is Python for its path.
fn import(call: &Call<'_>, checkpoint: Option<&str>) -> Result<String> {
    let (model, needed) = (call.model, call.needed());
    let dangles = |node: &Node<'_>| needed[node.id()] && node.edges().iter().any(|edge| edge.source().is_none());
    if let Some(node) = model.main().listed_nodes().find(dangles) {
        return Err(Error::damaged(format!(
            "TensorFlow cannot load the graph: an input of {} is missing",
            node.name()
        ))
        .advise("`tftui check` lists what is wrong."));
    }
    let graph_def = match (model.origin.format.envelope(), &model.meta) {
        (Some(Envelope::SavedModel), Some(meta)) => {
            let position = meta.tag_sets.iter().position(|tags| *tags == meta.tags).unwrap_or_default();
            format!("stored.meta_graphs[{position}].graph_def")
        }
        (Some(Envelope::MetaGraph), _) => "stored.graph_def".to_owned(),
        _ => "stored".to_owned(),
    };
    let [restore, initialise] = variables(call, &needed, checkpoint)?;
    let setups = [restore, initialise, tables(call, &needed)];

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

/// Restores the variables that the checkpoint has, and initialises the others.
fn variables<'a>(call: &Call<'a>, needed: &[bool], checkpoint: Option<&str>) -> Result<[Setup<'a>; 2]> {
    let variables: Vec<_> =
        call.model.main().nodes_of(Trait::Variable).filter(|variable| needed[variable.id()]).collect();
    let Some(checkpoint) = checkpoint.filter(|_| !variables.is_empty()) else {
        return Ok([Setup::default(), initialise(call, &variables)?]);
    };
    let bound = |node: Node<'_>| {
        let variable = call.analysis.variables().get(node.key())?;
        Some((variable, variable.binding.as_ref()?))
    };
    let (saved, mut unsaved): (Vec<_>, Vec<_>) = variables.into_iter().partition(|&node| bound(node).is_some());
    let mut values = Vec::new();
    for (node, (variable, binding)) in saved.iter().filter_map(|&node| Some((node, bound(node)?))) {
        variable.restored(call.model, binding).map_err(|error| error.about(node.name()))?;
        let (name, key) = (quote::python(node.name()), quote::python(&binding.key));
        let block = binding.part.as_ref().map(Part::describe).unwrap_or_default();
        values.push(format!("{name}: checkpoint.get_tensor({key}){block},"));
    }
    // A graph that was fine-tuned has a saver for the pretrained layers alone, too.
    let restore = match savers(call).find(|saver| saved.iter().all(|&node| saver.restores(call, node))) {
        Some(saver) => {
            unsaved.retain(|&node| !saver.restores(call, node));
            let (restore, path) = (quote::python(saver.restore.name()), quote::python(&saver.path));
            Setup { lines: format!("session.run({restore}, {{{path}: {checkpoint}}})\n"), nodes: vec![saver.restore] }
        }
        None => {
            let lines = render!("assign_by_key.py", checkpoint = checkpoint, values = joined(values, "\n"));
            Setup { lines, nodes: Vec::new() }
        }
    };
    Ok([restore, initialise(call, &unsaved)?])
}

fn initialise<'a>(call: &Call<'a>, variables: &[Node<'a>]) -> Result<Setup<'a>> {
    if variables.is_empty() {
        return Ok(Setup::default());
    }
    let roles = call.analysis.roles();
    let initialises = |user: &Node<'_>| user.is(Trait::WritesVariable) && roles.of(user.key()) == Role::Initializer;
    let initializer = |variable: &Node<'a>| {
        variable.consumers().find(initialises).ok_or_else(|| {
            Error::new(format!(
                "the variable {} has neither a value in a checkpoint nor an initial one",
                variable.name()
            ))
            .hint(Hint::NameCheckpoint)
        })
    };
    let nodes = variables.iter().map(initializer).collect::<Result<Vec<_>>>()?;
    let warning = match call.checkpoint() {
        Some(_) => "# The checkpoint has no values for these variables, so they get their initial ones.",
        None => "# No checkpoint was found, so the variables have their initial values: the model is untrained.",
    };
    let lines = format!("{warning}\nsession.run([{}], feeds)\n", strings(nodes.iter().map(|node| node.name())));
    Ok(Setup { lines, nodes })
}

struct Saver<'a> {
    restore: Node<'a>,
    /// The tensor that takes the checkpoint's path.
    path: String,
    /// The variables that it reaches, each by its first handle.
    variables: HashSet<NodeRef>,
}

impl Saver<'_> {
    fn restores(&self, call: &Call<'_>, handle: Node<'_>) -> bool {
        call.analysis.variables().get(handle.key()).is_some_and(|variable| self.variables.contains(&variable.node))
    }
}

/// The meta graph's own saver or, if there is none, those that the graph has.
fn savers<'a>(call: &Call<'a>) -> impl Iterator<Item = Saver<'a>> {
    let (graph, variables) = (call.model.main(), call.analysis.variables());
    let own = call.model.meta.as_ref().and_then(|meta| meta.saver.as_ref());
    let restores: Vec<_> = match own {
        Some(saver) => Vec::from_iter(graph.lookup(&saver.restore_op_name).map(|found| found.node)),
        None => graph.nodes_of(Trait::NoOp).filter(|node| node.name().ends_with("/restore_all")).collect(),
    };
    restores.into_iter().take(MOST_SAVERS).filter_map(move |restore| {
        let upstream = graph.upstream([restore.id()]);
        let path = match own {
            Some(saver) => graph.lookup(&saver.filename_tensor_name)?.output(),
            None => graph.nodes_of(Trait::Restores).find(|reader| upstream[reader.id()])?.input(0)?,
        };
        let handles = graph.nodes_of(Trait::Variable).filter(|handle| upstream[handle.id()]);
        let variables = handles.filter_map(|handle| Some(variables.get(handle.key())?.node)).collect();
        Some(Saver { restore, path: path.name(), variables })
    })
}

fn tables<'a>(call: &Call<'a>, needed: &[bool]) -> Setup<'a> {
    let nodes = table_initializers(call, needed);
    match nodes.is_empty() {
        true => Setup::default(),
        false => Setup { lines: format!("session.run([{}])\n", strings(nodes.iter().map(|node| node.name()))), nodes },
    }
}
