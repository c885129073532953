//! `tftui tensorboard`

use std::path::PathBuf;

use super::Status;
use super::out::{self, Out};
use super::progress::with_progress;
use super::writing::Common;
use crate::error::Result;
use crate::rewrite::Request;
use crate::text::shell_word;

/// Write a log folder that TensorBoard opens on its graph page
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tftui tensorboard model.pb --logdir logs && tensorboard --logdir logs
  tftui tensorboard frozen.pb --logdir logs/frozen         One more run under logs")]
pub struct Args {
    /// The folder to write an event file in; it is made if need be
    #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    logdir: PathBuf,
    /// Write even if the folder holds event files already; they are kept
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    common: Common,
}

pub fn run(Args { logdir, force, common }: Args, out: &mut Out) -> Result<Status> {
    let analysis = common.model.open_to_rewrite()?;
    let result = common.plan(analysis, Request::default())?;
    let write = |progress: &_| result.write_events(&logdir, force, progress);
    let written = with_progress("Writing", result.report.bytes, write)?;
    out::note(&format!("to see the graph, run: tensorboard --logdir={}", shell_word(&logdir)));
    common.report(analysis, result, written, out)
}
