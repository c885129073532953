//! `tftui summary`

use serde::Serialize;

use super::json::Object;
use super::model_args::ModelArgs;
use super::out::{self, DIM, OP, PLAIN, TYPE, type_text};
use super::{Out, Status};
use crate::analysis::check::nan;
use crate::analysis::interface::{End, outputs_title};
use crate::analysis::shapes::MultiplyAdds;
use crate::analysis::{Analysis, overview, structure};
use crate::error::Result;
use crate::progress::Progress;
use crate::text::{counted, grouped};

/// Longer lists are left to `io` and `--json`.
const SHOWN_ROWS: usize = 10;
/// Parameters up to this size are searched for NaN in full, which takes a few milliseconds.
const SCANNED_BYTES: u64 = 32 << 20;

/// Print a model's format, size, likely inputs and outputs, and most used ops
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tftui summary model.pb
  tftui summary export/ --tags serve --json")]
pub struct Args {
    #[command(flatten)]
    pub model: ModelArgs,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Serialize)]
struct Summary<'a> {
    format: &'static str,
    nodes: usize,
    functions: usize,
    ops: Object<&'a str, usize>,
    serving_ops: Option<Object<&'a str, usize>>,
    parameters: u64,
    parameter_bytes: u64,
    function_names: Vec<&'a str>,
    multiply_adds: Option<MultiplyAdds>,
    partial: bool,
}

pub fn run(args: Args, out: &mut Out) -> Result<Status> {
    let analysis = args.model.open()?;
    let (model, parameters) = (analysis.model(), analysis.parameters());
    structure::warnings(model).iter().skip(model.origin.warnings.len()).for_each(|warning| out::warning(warning));
    nan::in_parameters(&parameters.entries, SCANNED_BYTES, &Progress::default()).inspect(|text| out::warning(text));
    let (counted_where, ops) = overview::op_counts(analysis);
    let multiply_adds = analysis.shapes_if_quick().map(|_| analysis.inference_multiply_adds());
    let multiply_adds = multiply_adds.filter(|count| !count.is_zero());
    if args.json {
        out.json(&Summary {
            format: model.origin.format.key(),
            nodes: model.main().listed_nodes().len(),
            functions: model.functions().len(),
            ops: Object(model.main().op_counts()),
            serving_ops: analysis.serving().map(|_| Object(ops)),
            parameters: parameters.count,
            parameter_bytes: parameters.bytes,
            function_names: model.functions().iter().map(|function| function.name()).collect(),
            multiply_adds,
            partial: model.origin.partial.is_some(),
        })?;
        return Ok(Status::Fine);
    }
    let mut facts = overview::facts(model, Some(parameters));
    let keys: Vec<_> = model.signatures.iter().map(|signature| signature.key.as_str()).collect();
    facts.extend((!keys.is_empty()).then(|| ("Signatures", keys.join(", "))));
    facts.extend(multiply_adds.map(|count| ("Multiply-adds", count.to_string())));
    out.table("", [DIM, PLAIN], facts.iter().map(|(label, value)| [*label, value]))?;
    let interface = analysis.interface();
    let (main, others) = interface.outputs.split_at(interface.main_outputs().count());
    print_ends(out, analysis, "Inputs", &interface.inputs)?;
    print_ends(out, analysis, outputs_title(model), main)?;
    if !others.is_empty() {
        let noun = if model.signatures.is_empty() { "other candidate" } else { "other output" };
        out.line(DIM, &format!("  `tftui io` lists {}", counted(others.len(), noun)))?;
    }
    super::guide::print(out, analysis.guide(), SHOWN_ROWS)?;
    interface.warnings.iter().for_each(|warning| out::warning(warning));
    if let Some(widest) = ops.first().map(|(_, count)| grouped(*count as u64).len()) {
        out.heading(format!("Ops {counted_where}").trim_end())?;
        out.table(
            "  ",
            [PLAIN, OP],
            ops.iter()
                .take(SHOWN_ROWS)
                .map(|(op, count)| [format!("{:>widest$}", grouped(*count as u64)), op.to_string()]),
        )?;
        print_rest(out, ops.len(), "--json")?;
    }
    Ok(Status::Fine)
}

fn print_ends(out: &mut Out, analysis: &Analysis, title: &str, ends: &[End]) -> Result<()> {
    if ends.is_empty() {
        return Ok(());
    }
    out.heading(title)?;
    let row = |end: &End| {
        let output = analysis.model().output(end.tensor);
        let shape = analysis.shapes_if_quick().map_or_else(|| output.stored_shape(), |shapes| shapes.of(end.tensor));
        [output.label(), type_text(output.dtype(), &shape), end.reason.clone()]
    };
    out.table("  ", [PLAIN, TYPE, DIM], ends.iter().take(SHOWN_ROWS).map(row))?;
    print_rest(out, ends.len(), "`tftui io --all`")
}

fn print_rest(out: &mut Out, total: usize, lister: &str) -> Result<()> {
    match total.saturating_sub(SHOWN_ROWS) {
        0 => Ok(()),
        rest => out.line(DIM, &format!("  and {} more, which {lister} lists", grouped(rest as u64))),
    }
}
