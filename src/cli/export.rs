//! `tftui export`

use std::path::PathBuf;

use super::Status;
use super::freeze::Freezing;
use super::out::Out;
use super::writing::{Common, Target};
use crate::error::Result;
use crate::rewrite::Request;

/// Write a SavedModel with a signature, from a checkpoint or a frozen graph
///
/// It is tagged serve, its signature is serving_default, and its weights are constants. Switches such as is_training
/// are set for inference, and tensors keep their names.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tftui export frozen.pb -o export/1                       For the detected outputs
  tftui export run/ --outputs probs --ema --optimize -o export/1
  tftui export frozen.pb --rename Placeholder=image,Softmax=probs -o export/1")]
pub struct Args {
    #[command(flatten)]
    freezing: Freezing,
    /// The folder to write; it is made if need be
    #[arg(short, long, value_name = "DIR", value_hint = clap::ValueHint::DirPath, display_order = 40)]
    output: PathBuf,
    /// Replace a SavedModel that is there
    #[arg(long, display_order = 41)]
    force: bool,
    #[command(flatten)]
    common: Common,
}

pub fn run(Args { freezing, output, force, common }: Args, out: &mut Out) -> Result<Status> {
    common.write(Target { output, force }, Request { saved_model: true, ..freezing.request() }, out)
}
