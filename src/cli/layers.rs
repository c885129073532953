//! `tftui layers`

use serde::Serialize;

use super::model_args::ModelArgs;
use super::out::{self, DIM, OP, PLAIN, STRONG, TYPE, type_text};
use super::{Out, Status};
use crate::analysis::Analysis;
use crate::analysis::layers::{Layer, Network};
use crate::analysis::shapes::MultiplyAdds;
use crate::error::{Error, Result};
use crate::model::{MAIN, Model};
use crate::sorting::Arrange;
use crate::tensor::{DType, Shape};
use crate::text::{counted, first_few, grouped};

/// Print the layers that the main outputs need, with their shapes, parameters and multiply-adds
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tftui layers model.keras
  tftui layers export/ --sort cost
  tftui layers frozen.pb --input-shape image=1,224,224,3 --json")]
pub struct Args {
    #[command(flatten)]
    pub model: ModelArgs,
    /// Put the largest first, in place of execution order
    #[arg(long, value_enum)]
    sort: Option<Sort>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Sort {
    Parameters,
    /// Multiply-adds
    Cost,
}

#[derive(Serialize)]
struct Row<'a> {
    name: &'a str,
    kind: &'a str,
    inputs: Vec<&'a str>,
    tensor: String,
    /// The function that the tensor lies in.
    function: Option<&'a str>,
    dtype: Option<DType>,
    shape: &'a Shape,
    parameters: u64,
    multiply_adds: MultiplyAdds,
}

pub fn run(args: Args, out: &mut Out) -> Result<Status> {
    let analysis = args.model.open()?;
    let analysis = analysis.with_traced_call(None, &[])?;
    let model = analysis.model();
    let network = network_of(analysis).map_err(|error| error.in_file(&model.origin.path))?;
    let mut layers: Vec<_> = network.layers.iter().collect();
    match args.sort {
        Some(Sort::Parameters) => layers.arrange_by_key(|layer| std::cmp::Reverse(layer.parameters)),
        Some(Sort::Cost) => layers.arrange_by_key(|layer| std::cmp::Reverse(layer.multiply_adds.for_one_example())),
        None => {}
    }
    if args.json {
        out.json(&layers.iter().map(|layer| row(model, network, layer)).collect::<Vec<_>>())?;
    } else {
        print_table(out, network, &layers)?;
        print_totals(out, analysis)?;
    }
    let uncounted: Vec<_> =
        layers.iter().filter(|layer| layer.multiply_adds.uncounted > 0).map(|layer| &layer.name).collect();
    if !uncounted.is_empty() {
        let (count, names) = (counted(uncounted.len(), "layer"), first_few(&uncounted, uncounted.len()));
        let remedy = if analysis.has_input_shapes() { "" } else { ". Where sizes are open, --input-shape gives them" };
        out::note(&format!("multiply-adds are left uncounted in {count}: {names}{remedy}"));
    }
    Ok(Status::Fine)
}

fn network_of(analysis: &Analysis) -> Result<&Network> {
    let model = analysis.model();
    let refusal = if model.call_tree().is_cut_short() {
        Error::over_limit("its calls expand to far more nodes than a file of its size may describe")
    } else if !analysis.layers().layers.is_empty() {
        return Ok(analysis.layers());
    } else if model.main().listed_nodes().len() == 0 {
        Error::new("it holds no graph, so its layers are unknown")
    } else {
        Error::new("no output was found in it, so it has no layers to list")
    };
    Err(refusal.advise("`tftui weights` and `tftui nodes` list what it holds."))
}

fn row<'a>(model: &'a Model, network: &'a Network, layer: &'a Layer) -> Row<'a> {
    let node = model.instance(layer.output.instance);
    Row {
        name: &layer.name,
        kind: &layer.kind,
        inputs: layer.inputs.iter().map(|&input| network.layers[input].name.as_str()).collect(),
        tensor: node.output(layer.output.port).name(),
        function: (node.graph().id() != MAIN).then(|| node.graph().name()),
        dtype: layer.dtype,
        shape: &layer.shape,
        parameters: layer.parameters,
        multiply_adds: layer.multiply_adds,
    }
}

fn print_table(out: &mut Out, network: &Network, layers: &[&Layer]) -> Result<()> {
    let count = |number: u64| if number == 0 { String::new() } else { grouped(number) };
    let mut rows = vec![["LAYER", "KIND", "OUTPUT", "PARAMETERS", "MULTIPLY-ADDS", "INPUTS"].map(str::to_owned)];
    rows.extend(layers.iter().map(|layer| {
        let inputs: Vec<_> = layer.inputs.iter().map(|&input| network.layers[input].name.as_str()).collect();
        let cost = match (count(layer.multiply_adds.for_one_example()), layer.multiply_adds.uncounted) {
            (cost, 0) if layer.multiply_adds.in_loop => format!("{cost} a step"),
            (cost, 0) => cost,
            (cost, _) if cost.is_empty() => "unknown".to_owned(),
            (cost, _) => format!("over {cost}"),
        };
        let output = type_text(layer.dtype, &layer.shape);
        [layer.name.clone(), layer.kind.clone(), output, count(layer.parameters), cost, inputs.join(", ")]
    }));
    out::align_right(&mut rows, 3..5);
    out.table("", [PLAIN, OP, TYPE, PLAIN, PLAIN, DIM], rows)
}

fn print_totals(out: &mut Out, analysis: &Analysis) -> Result<()> {
    let network = analysis.layers();
    let mut totals = vec![["Layers", &grouped(network.layers.len() as u64)].map(str::to_owned)];
    let parameters = match analysis.parameters().count.saturating_sub(network.parameters) {
        0 => grouped(network.parameters),
        rest => format!("{}, and {} more that these layers do not use", grouped(network.parameters), grouped(rest)),
    };
    totals.push(["Parameters".to_owned(), parameters]);
    totals.push(["Multiply-adds".to_owned(), network.multiply_adds.to_string()]);
    out.line(PLAIN, "")?;
    out.table("", [STRONG, PLAIN], totals)
}
