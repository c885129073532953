//! `tftui check`

use serde::Serialize;

use super::json::List;
use super::model_args::{self, ModelArgs};
use super::out::{self, BAD, PLAIN, STRONG, WARN};
use super::progress::with_progress;
use super::{Out, Status};
use crate::analysis::check::{Check, Severity, tally};
use crate::error::Result;

/// Look for what would stop a model from loading or spoil its results
///
/// Reads every stored value. Errors: what TensorFlow's import, Keras or LiteRT would refuse, NaN or Inf in weights,
/// bad checksums, missing shards and assets, empty lookup tables, variables that the checkpoint lacks or holds in
/// another shape or dtype. Warnings: ops that use files, the network or Python, ops that stock TensorFlow lacks,
/// device pins, layers that carry code. The exit status is 1 if there is an error.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tftui check export/
  tftui check graph.pbtxt --checkpoint model.ckpt-100
  tftui check model.h5 --json")]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Row<'a> {
    severity: &'static str,
    node: Option<&'a str>,
    message: &'a str,
    kind: &'static str,
    function: Option<&'a str>,
    tensor: Option<&'a str>,
}

pub fn run(args: Args, out: &mut Out) -> Result<Status> {
    // What other commands refuse or warn of while opening is a finding here.
    let analysis = model_args::watched(args.model.analysis()?);
    let (model, check) = (analysis.model(), Check::new(analysis));
    model.origin.notes.iter().for_each(|note| out::note(note));
    let findings = with_progress("Reading the weights", check.total_bytes(), |progress| check.run(progress))?;
    if args.json {
        out.json(&List(findings.iter().map(|finding| Row {
            severity: finding.severity.label(),
            node: finding.name(model),
            message: &finding.message,
            kind: finding.kind,
            function: finding.function(model),
            tensor: finding.tensor.as_deref(),
        })))?;
    } else {
        for alike in findings.chunk_by(|one, other| (one.severity, one.kind) == (other.severity, other.kind)) {
            let style = if alike[0].severity == Severity::Error { BAD } else { WARN };
            let rows = alike.iter().map(|finding| {
                [format!("{:7}", finding.severity.label()), finding.place(model), finding.message.clone()]
            });
            out.table("", [style, STRONG, PLAIN], rows)?;
        }
        out.line(STRONG, &tally(&findings))?;
    }
    Ok(if findings.iter().any(|finding| finding.severity == Severity::Error) { Status::Finding } else { Status::Fine })
}
