//! `tftui extract`

use super::Status;
use super::out::Out;
use super::writing::{Common, Ends, Target};
use crate::error::Result;
use crate::rewrite::Operation;

/// Keep just the nodes and functions that some outputs need
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tftui extract model.pb --outputs probs -o inference.pb
  tftui extract model.pb --inputs pool3 --outputs probs -o head.pb    Feed pool3 in place of what computes it")]
pub struct Args {
    #[command(flatten)]
    ends: Ends,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    common: Common,
}

pub fn run(args: Args, out: &mut Out) -> Result<Status> {
    args.common.write(args.target, args.ends.request(Operation::Extract), out)
}
