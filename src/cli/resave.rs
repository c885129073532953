//! `tftui resave`

use std::path::PathBuf;

use serde::Serialize;

use super::Status;
use super::model_args::ModelArgs;
use super::out::{self, DIM, Out, PLAIN, STRONG};
use super::progress::{with_progress, with_spinner};
use crate::error::Result;
use crate::rewrite::resave::{self, KeyRename, Report, Request};

/// Renamed keys past this many are only counted, except in JSON.
const MOST_LISTED: usize = 20;

/// Write a checkpoint again, with keys renamed or dropped
///
/// The result is a V2 checkpoint, whatever the source was. Averages are put in place first, then keys are dropped, then
/// renamed, and then matched.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tftui resave old/ --match new/model.meta -o fixed/model.ckpt   Mend \"key not found\"
  tftui resave run/ --rename encoder/=model/encoder/ -o moved/model.ckpt
  tftui resave run/ --drop 'logits/*' --drop-optimizer -o start/model.ckpt
  tftui resave run/ --ema --drop-optimizer -o serve/model.ckpt")]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,
    /// Rename a key, or a scope if OLD ends in /. An empty side adds or removes a scope. May be repeated
    #[arg(long, value_name = "OLD=NEW")]
    rename: Vec<KeyRename>,
    /// Rename keys to those that this graph restores, wherever only one fits
    #[arg(long = "match", value_name = "GRAPH", value_hint = clap::ValueHint::AnyPath)]
    match_graph: Option<PathBuf>,
    /// Leave out a key or a scope, in which * is any text and ? any character. May be repeated
    #[arg(long, value_name = "PATTERN")]
    drop: Vec<String>,
    /// Leave out the optimizer's state, and with --ema the averages' own keys
    #[arg(long)]
    drop_optimizer: bool,
    /// Put each weight's moving average in its place
    #[arg(long)]
    ema: bool,
    /// What the names of the files start with; missing folders are made
    #[arg(short, long, value_name = "PREFIX", value_hint = clap::ValueHint::FilePath)]
    output: PathBuf,
    /// Replace the files if they exist
    #[arg(long)]
    force: bool,
    /// Print the report as JSON, with every key that was renamed or dropped
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Answer<'a> {
    path: &'a str,
    bytes: u64,
    #[serde(flatten)]
    report: &'a Report,
}

pub fn run(args: Args, out: &mut Out) -> Result<Status> {
    let Args { model, rename, match_graph, drop, drop_optimizer, ema, output, force, json } = args;
    let analysis = model.open()?;
    resave::check_prefix(&output, force, &analysis.model().origin)?;
    let request = Request { ema, drop_optimizer, drops: drop, renames: rename, match_graph };
    let result = with_spinner("Planning", || resave::plan(analysis, &request))?;
    let report = &result.report;
    report.notes.iter().for_each(|note| out::note(note));
    let written = with_progress("Writing", report.bytes, |progress| result.write(&output, force, progress))?;
    report.warnings.iter().for_each(|warning| out::warning(warning));
    if json {
        out.json(&Answer { path: &written.path.to_string_lossy(), bytes: written.bytes, report })?;
    } else {
        out.line(STRONG, &written.describe())?;
        let rows = report.changes(MOST_LISTED);
        out.table("  ", [DIM, PLAIN], rows.iter().map(|(label, text)| [*label, text.as_str()]))?;
    }
    Ok(Status::Fine)
}
