//! `tftui node`

use serde::Serialize;

use super::json::{NodeRow, Object, Tensor};
use super::model_args::ModelArgs;
use super::out::{BAD, DIM, OP, PLAIN, STRONG, TYPE};
use super::{Out, Status};
use crate::analysis::attrs::{self, Attribute};
use crate::analysis::shapes::Shapes;
use crate::error::Result;
use crate::model::Node;

/// Show one node: its outputs, inputs, consumers and attributes
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tftui node model.pb dense/MatMul
  tftui node model.pb import/output:0 --json")]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,
    /// The node, as node, node:1 or ^node
    name: String,
    /// Look in this function's body instead of the main graph
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Detail<'a> {
    #[serde(flatten)]
    row: NodeRow<'a>,
    attrs: Object<&'a str, &'a attrs::ShownValue>,
    /// The attributes that the file leaves out, and that have the op's default.
    default_attrs: Object<&'a str, &'a attrs::ShownValue>,
    consumers: Vec<&'a str>,
    role: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    shape_conflict: Option<&'a str>,
}

pub fn run(args: Args, out: &mut Out) -> Result<Status> {
    let analysis = args.model.open()?;
    let found = analysis.model().require_node(&args.name, args.function.as_deref());
    let node = found.map_err(|error| error.in_file(args.model.path()))?.node;
    let (attributes, shapes, role) =
        (attrs::attributes(node), analysis.shapes(), analysis.roles().of(node.key()).label());
    if args.json {
        let those = |is_default| {
            Object(
                attributes
                    .iter()
                    .filter(|attr| attr.is_default == is_default)
                    .map(|attr| (&*attr.name, &attr.value))
                    .collect(),
            )
        };
        let consumers = node.consumers().map(Node::name).collect();
        out.json(&Detail {
            row: NodeRow::of(node, shapes),
            attrs: those(false),
            default_attrs: those(true),
            consumers,
            role,
            shape_conflict: shapes.conflict_at(node.key()),
        })?;
    } else {
        out.table("", [STRONG, OP, DIM, DIM], [[node.name(), node.op(), role, &node.device()]])?;
        print_sections(out, node, shapes, &attributes)?;
    }
    Ok(Status::Fine)
}

fn print_sections(out: &mut Out, node: Node<'_>, shapes: &Shapes, attributes: &[Attribute]) -> Result<()> {
    let outputs = Tensor::outputs_of(node, shapes).into_iter().enumerate().map(|(port, tensor)| {
        [node.output(port).label(), tensor.type_text(), node.output(port).remarks().unwrap_or_default()]
    });
    section(out, "Outputs", [PLAIN, TYPE, DIM], outputs)?;
    section(
        out,
        "Shape conflict",
        [BAD],
        shapes.conflict_at(node.key()).map(|reason| [reason.to_owned()]).into_iter(),
    )?;
    let multiply_adds = shapes.multiply_adds(node.key());
    section(out, "Multiply-adds", [PLAIN], multiply_adds.map(|count| [count.to_string()]).into_iter())?;

    let mut names = node.input_names().into_iter();
    let inputs = node.stored_inputs().zip(node.edges()).map(|(stored, &edge)| {
        let argument = if edge.is_control() { "control".to_owned() } else { names.next().unwrap_or_default() };
        let missing = if edge.source().is_none() { "no such node" } else { "" }.to_owned();
        match node.graph().follow(edge) {
            Some(output) => [argument, output.label(), Tensor::of(output, shapes).type_text(), missing],
            None => [argument, stored.into_owned(), String::new(), missing],
        }
    });
    section(out, "Inputs", [DIM, PLAIN, TYPE, BAD], inputs)?;
    section(
        out,
        "Used by",
        [PLAIN, OP],
        node.consumers().map(|consumer| [consumer.name().to_owned(), consumer.op().to_owned()]),
    )?;
    let attribute = |attr: &Attribute| {
        [attr.name.clone(), format!("{}{}", attr.value, if attr.is_default { "  (default)" } else { "" })]
    };
    section(out, "Attributes", [DIM, PLAIN], attributes.iter().map(attribute))
}

fn section<const N: usize>(
    out: &mut Out,
    title: &str,
    styles: [clap::builder::styling::Style; N],
    rows: impl Iterator<Item = [String; N]>,
) -> Result<()> {
    let mut rows = rows.peekable();
    if rows.peek().is_none() {
        return Ok(());
    }
    out.heading(title)?;
    out.table("  ", styles, rows)
}
