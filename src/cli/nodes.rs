//! `tftui nodes`

use super::json::{List, NodeRow, Tensor};
use super::model_args::ModelArgs;
use super::out::{self, DIM, OP, PLAIN, TYPE};
use super::{Out, Status};
use crate::error::{Error, Result};
use crate::model::{Graph, Model, Node};
use crate::text::first_few;

/// List the nodes in file order, with their outputs and inputs
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tftui nodes model.pb --op Placeholder
  tftui nodes export/ --function __inference_serve_42 --json")]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,
    /// Only nodes with this op, or with one of several. With no match the exit status is 1
    #[arg(long, value_name = "OP", value_delimiter = ',')]
    op: Vec<String>,
    /// List this function's body instead of the main graph
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, out: &mut Out) -> Result<Status> {
    let analysis = args.model.open()?;
    let graph =
        analysis.model().require_graph(args.function.as_deref()).map_err(|error| error.in_file(args.model.path()))?;
    let wanted: Vec<bool> = graph
        .op_names()
        .map(|op| args.op.is_empty() || args.op.iter().any(|typed| typed.eq_ignore_ascii_case(op)))
        .collect();
    let (nodes, shapes) = (graph.listed_nodes().filter(|node| wanted[node.op_index()]), analysis.shapes());
    if args.json {
        out.json(&List(nodes.clone().map(|node| NodeRow::of(node, shapes))))?;
    } else {
        let row = |node: Node<'_>| {
            let outputs = Tensor::outputs_of(node, shapes);
            let inputs = node.stored_inputs().collect::<Vec<_>>().join(", ");
            let inputs = if inputs.is_empty() { inputs } else { format!("<- {inputs}") };
            [
                node.name().to_owned(),
                node.op().to_owned(),
                first_few(outputs.iter().map(Tensor::type_text), outputs.len()),
                inputs,
            ]
        };
        out.table("", [PLAIN, OP, TYPE, DIM], nodes.clone().map(row))?;
    }
    out.finish()?;
    match (nodes.clone().next(), args.op.first()) {
        (None, Some(op)) => {
            out::note(&explain_no_match(analysis.model(), graph, op).to_string());
            return Ok(Status::Finding);
        }
        (None, None) if !analysis.model().weights.is_empty() => {
            out::note("there is no graph here; `tftui weights` lists the tensors")
        }
        _ => {}
    }
    Ok(Status::Fine)
}

/// A TensorFlow 2 model has all its layers in functions, so its main graph's lack of an op says little.
fn explain_no_match(model: &Model, graph: &Graph, op: &str) -> Error {
    let mut everywhere = model.graphs().iter().flat_map(Graph::op_counts).map(|(known, _)| known);
    match everywhere.find(|known| known.eq_ignore_ascii_case(op)) {
        Some(op) => Error::new(format!("no node of this graph has the op {op}"))
            .advise(format!("Another has some: `tftui find MODEL op:{op}` searches functions too.")),
        None => Error::new(format!("no node has the op {op}")).suggest(op, graph.op_names()),
    }
}
