//! What the commands that write a graph have in common: their arguments, their steps and their report.

use std::path::PathBuf;

use serde::Serialize;

use super::Status;
use super::json::List;
use super::model_args::{ModelArgs, warn_of_conflicts};
use super::out::{self, DIM, Out, PLAIN, STRONG};
use super::progress::{with_progress, with_spinner};
use crate::analysis::Analysis;
use crate::error::Result;
use crate::format::output::check_target;
use crate::model::Graph;
use crate::rewrite::{self, Assignment, Rename, Report, Request, Rewritten, Written};

/// Inputs or outputs past this many are only counted, except in JSON.
const MOST_LISTED: usize = 20;
const FOR_INFERENCE: &str = "For inference";

#[derive(clap::Args)]
pub struct Common {
    #[command(flatten)]
    pub model: ModelArgs,
    /// Give a node or tensor of the result another name; may be repeated
    #[arg(long, value_name = "OLD=NEW", value_delimiter = ',', display_order = 50)]
    pub rename: Vec<Rename>,
    /// Leave out attributes that have their default value, which an older TensorFlow may not know
    #[arg(long, display_order = 51)]
    pub strip_defaults: bool,
    /// Print the report as JSON, with the name of every node that went
    #[arg(long, display_order = 60)]
    pub json: bool,
}

#[derive(clap::Args)]
pub struct Target {
    /// The file to write: text if it ends in .pbtxt, else binary, and gzipped if .gz follows
    #[arg(short, long, value_name = "FILE", value_hint = clap::ValueHint::FilePath, display_order = 40)]
    pub output: PathBuf,
    /// Replace the file if it exists
    #[arg(long, display_order = 41)]
    pub force: bool,
}

/// Where a graph is cut, and what is done to it for inference.
#[derive(clap::Args)]
pub struct Ends {
    /// The nodes or tensors to compute [default: the detected outputs]
    #[arg(long, value_name = "A,B")]
    outputs: Vec<String>,
    /// Tensors to replace by placeholders, dropping what only they need
    #[arg(long, value_name = "C,D")]
    inputs: Vec<String>,
    /// Make a placeholder a constant: is_training=false, keep_prob=1.0, mean=mean.npy. Repeatable
    #[arg(long, value_name = "NAME=VALUE", help_heading = FOR_INFERENCE)]
    set: Vec<Assignment>,
    /// Set the switches for inference, remove dead branches, dropout and updates, and fold constants and batch norms
    #[arg(long, help_heading = FOR_INFERENCE)]
    optimize: bool,
    /// Take each weight's moving average in its place, where variables are frozen
    #[arg(long, help_heading = FOR_INFERENCE)]
    ema: bool,
    /// Run the model and the result on the same inputs, and write nothing if they disagree [default: with --optimize,
    /// or if --input-shape changes a fixed size]
    #[arg(long, help_heading = FOR_INFERENCE)]
    verify: bool,
    /// Verify on this value in place of a random one, written as for `run --input`. Repeatable
    #[arg(long, value_name = "NAME=SOURCE", help_heading = FOR_INFERENCE)]
    verify_input: Vec<Assignment>,
    /// Write the result without running it
    #[arg(long, conflicts_with_all = ["verify", "verify_input"], help_heading = FOR_INFERENCE)]
    no_verify: bool,
}

impl Ends {
    pub fn request(self, operation: rewrite::Operation) -> Request {
        let Self { outputs, inputs, set, optimize, ema, verify, verify_input: verify_inputs, no_verify } = self;
        let verify = (verify || no_verify).then_some(verify);
        Request { operation, outputs, inputs, set, optimize, ema, verify, verify_inputs, ..Request::default() }
    }
}

#[derive(Serialize)]
struct Answer<'a, Names> {
    path: &'a str,
    bytes: u64,
    #[serde(flatten)]
    report: &'a Report,
    removed: Names,
}

/// Splits at commas, except within the name of a node.
fn split_names(graph: &Graph, lists: &[String]) -> Vec<String> {
    let split = |list: &String| match graph.lookup(list) {
        Some(_) => vec![list.clone()],
        None => list.split(',').map(str::trim).map(str::to_owned).collect(),
    };
    lists.iter().flat_map(split).collect()
}

/// A conflict among sizes that the model leaves open is a finding, as for every command, and scripts expect the file
/// all the same. A SavedModel would state in its signature the shapes that conflict.
fn writes_despite_conflict(analysis: &Analysis, request: &Request) -> bool {
    !request.saved_model
        && request.input_shapes.iter().all(|input| input.fits(analysis.model()))
        && !analysis.input_shape_warnings().is_empty()
}

impl Common {
    /// Carries out a request whose names are still lists as they were typed.
    pub fn write(self, target: Target, request: Request, out: &mut Out) -> Result<Status> {
        let analysis = self.model.open_to_rewrite()?;
        rewrite::require_graph(analysis.model())?;
        let check = if request.saved_model { rewrite::saved_model::check_folder } else { check_target };
        check(&target.output, target.force, &analysis.model().origin)?;
        let result = self.plan(analysis, request)?;
        result.report.notes.iter().for_each(|note| out::note(note));
        let write = |progress: &_| result.write(&target.output, target.force, progress);
        let written = with_progress("Writing", result.report.bytes, write)?;
        self.report(analysis, result, written, out)
    }

    pub fn plan<'a>(&self, analysis: &'a Analysis, request: Request) -> Result<Rewritten<'a>> {
        let graph = analysis.model().main();
        let (outputs, inputs) = (split_names(graph, &request.outputs), split_names(graph, &request.inputs));
        let (renames, input_shapes) = (self.rename.clone(), self.model.input_shape.clone());
        let request =
            Request { outputs, inputs, renames, input_shapes, strip_defaults: self.strip_defaults, ..request };
        let plan = |request: &Request| with_spinner("Planning", || rewrite::plan(analysis, request));
        match plan(&request) {
            Err(_) if writes_despite_conflict(analysis, &request) => {
                let mut result = plan(&Request { input_shapes: Vec::new(), ..request })?;
                warn_of_conflicts(analysis);
                result.report.warnings.push("--input-shape is not written, because of the conflict".to_owned());
                Ok(result)
            }
            planned => planned,
        }
    }

    pub fn report(
        &self,
        analysis: &Analysis,
        mut result: Rewritten<'_>,
        written: Written,
        out: &mut Out,
    ) -> Result<Status> {
        let (graph, mut report) = (analysis.model().main(), std::mem::take(&mut result.report));
        // Taking a million nodes apart would only delay the exit.
        std::mem::forget(result);
        report.warnings.extend_from_slice(&written.warnings);
        report.warnings.iter().for_each(|warning| out::warning(warning));
        if self.json {
            let removed = List(report.removed.iter().map(|&id| graph.node(id).name()));
            out.json(&Answer {
                path: &written.path.to_string_lossy(),
                bytes: written.bytes,
                report: &report,
                removed,
            })?;
            return Ok(Status::Fine);
        }
        out.line(STRONG, &written.describe())?;
        let rows = [report.changes(graph, true), report.ends(MOST_LISTED)].concat();
        out.table("  ", [DIM, PLAIN], rows.iter().map(|(label, text)| [*label, text.as_str()]))?;
        Ok(Status::Fine)
    }
}
