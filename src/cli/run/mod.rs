//! `tftui run`

mod json;
mod outputs;
mod saved_model_cli;
mod saving;
mod text;
mod trace;

use std::path::PathBuf;

use super::feeding::{FeedArgs, require_distinct};
use super::model_args::ModelArgs;
use super::out;
use super::progress::with_progress;
use super::{Out, Status};
use crate::error::Result;
use crate::format::labels::LabelFile;
use crate::format::output::check_target;
use crate::run::trace::{Keep, Trace};
use crate::run::{Job, Observer, Options, Outcome};
use outputs::Fetched;

/// Run the model, with no TensorFlow, and print its outputs
///
/// The exit status is 1 if an output holds NaN, or if --keep-going could not compute one.
#[derive(clap::Args)]
#[command(
    mut_arg("model", |model| model.required(false).required_unless_present("dir")),
    after_help = "\
Examples:
  tftui run model.pb                                On seeded samples
  tftui run model.tflite --input cat.jpg            The top classes
  tftui run model.pb --input x=batch.npy --trace    Each layer's range, and the first NaN
  tftui run export/ --input text='[\"a b\"]' -o outputs.npz
  tftui run --dir export/ --tag_set serve --signature_def serving_default --input_exprs 'x=[[1, 2]]'"
)]
pub struct Args {
    /// List each layer's range, zeros and time, and the first NaN or infinity with its cause
    #[arg(long)]
    trace: bool,
    /// Compute whatever does not depend on a node that cannot run
    #[arg(long)]
    keep_going: bool,
    /// The names of the classes: lines, CSV, JSON or a label map [default: those in or beside the model]
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// Show the N highest classes of every output that has one axis of scores [default: 5, for probabilities]
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// Print every value as text, not the top classes or the ends of a large tensor
    #[arg(long, conflicts_with = "top")]
    full: bool,
    /// Save the outputs for NumPy, under their keys or names. A single one can be saved as FILE.npy
    #[arg(short, long, value_name = "FILE.npz")]
    output: Option<PathBuf>,
    /// Replace files that exist
    #[arg(long, alias = "overwrite")]
    force: bool,
    /// Print JSON, with every value of the outputs
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    feed: FeedArgs,
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    compatible: saved_model_cli::CompatibleArgs,
}

pub fn run(args: Args, out: &mut Out) -> Result<Status> {
    let analysis = args.compatible.model(&args.model).open()?;
    let origin = &analysis.model().origin;
    args.output.iter().try_for_each(|target| check_target(target, args.force, origin))?;
    let read_labels = |path: &PathBuf| LabelFile::read(&crate::source::at(path)?);
    let labels = args.labels.clone().zip(args.labels.as_ref().map(read_labels).transpose()?);
    let job = prepare(&args, Job::new(analysis, args.feed.signature.as_deref(), &args.feed.outputs)?)?;
    let (outcome, trace) = execute(&args, &job)?;
    let seconds = outcome.time.as_secs_f64();
    let fetched = outputs::collect(&job, outcome, args.keep_going)?;
    let is_whole = fetched.len() == job.outputs.len();
    // A run that stopped short is shown as far as it got.
    let trace = trace.filter(|_| args.trace || !is_whole);

    let mut saved = Vec::new();
    if let Some(target) = &args.output {
        saved.push(saving::to_file(&fetched, target, args.force, origin)?);
    }
    if let Some(folder) = &args.compatible.outdir {
        saved.extend(saving::to_folder(&fetched, folder, args.force, origin)?);
    }
    if args.json {
        json::write(out, &job, &fetched, seconds, trace.as_ref())?;
    } else {
        trace.iter().try_for_each(|trace| trace::write(out, &job, trace, seconds))?;
        match args.compatible.is_used() {
            true => saved_model_cli::write(out, &fetched)?,
            false => text::write(out, &job, &fetched, &text::Shown { labels, top: args.top, is_full: args.full })?,
        }
        saved.iter().try_for_each(|line| out.line(out::PLAIN, line))?;
    }
    let has_nan = fetched.iter().any(Fetched::has_nan);
    if has_nan && trace.is_none() {
        out.finish()?;
        out::note("an output holds NaN; --trace shows where it starts");
    }
    Ok(if has_nan || !is_whole { Status::Finding } else { Status::Fine })
}

fn prepare<'a>(args: &Args, mut job: Job<'a>) -> Result<Job<'a>> {
    let mut sources = args.feed.sources(&job, |name| job.input_named(name))?;
    sources.extend(args.compatible.sources(&job)?);
    require_distinct(&sources)?;
    for (input, source) in sources {
        job.feed(input, &source, &args.feed.settings())?;
    }
    job.complete(&args.feed.settings())?;
    Ok(job)
}

fn execute(args: &Args, job: &Job<'_>) -> Result<(Outcome, Option<Trace>)> {
    let (limits, keep_going) = (args.feed.limits(), args.keep_going);
    let plan = job.plan(limits);
    if !keep_going {
        plan.require_runnable()?;
    }
    args.feed.tell(std::slice::from_ref(job));
    plan.describe_obstacles().iter().for_each(|line| out::warning(line));
    let (mut trace, is_traced) = (Trace::default(), args.trace || keep_going);
    let outcome = with_progress("Running", plan.step_count(), |progress| {
        let mut recorder = trace.recorder(job.model(), Keep::default());
        let observer = is_traced.then_some(&mut recorder as &mut dyn Observer);
        plan.run(&job.arrays(), Options { limits, keep_going, progress: Some(progress), observer })
    })?;
    outcome.failures.iter().for_each(|failure| out::warning(&failure.cause));
    Ok((outcome, is_traced.then_some(trace)))
}
