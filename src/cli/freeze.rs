//! `tftui freeze`

use super::Status;
use super::out::Out;
use super::writing::{Common, Ends, Target};
use crate::error::Result;
use crate::rewrite::{Operation, Request};

/// Write one GraphDef with the variables' values as constants
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tftui freeze run/model.ckpt-100.meta -o frozen.pb        For the detected outputs
  tftui freeze run/ --optimize --input-shape x=1,224,224,3 -o frozen.pb
  tftui freeze graph.pbtxt --checkpoint run/ --outputs probs -o frozen.pb
  tftui freeze export/1 --signature predict -o frozen.pb   Tensors are named by their keys
  tftui freeze export/1 --rename output_0=probs -o frozen.pb")]
pub struct Args {
    #[command(flatten)]
    ends: Ends,
    /// The signature to freeze [default: serving_default, or the only one]
    #[arg(long, value_name = "KEY")]
    signature: Option<String>,
    /// Where no trained value is stored, accept a variable's constant initial value
    #[arg(long)]
    initial_values: bool,
    /// Take each weight's moving average in its place
    #[arg(long)]
    ema: bool,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    common: Common,
}

pub fn run(args: Args, out: &mut Out) -> Result<Status> {
    let Args { ends, signature, initial_values, ema, target, common } = args;
    common.write(target, Request { signature, initial_values, ema, ..ends.request(Operation::Freeze) }, out)
}
