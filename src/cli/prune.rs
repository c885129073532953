//! `tftui prune`

use super::Status;
use super::out::Out;
use super::writing::{Common, Target};
use crate::error::Result;
use crate::rewrite::{Operation, Request};

/// Remove the Identity, StopGradient and CheckNumerics nodes that can go
///
/// This is TensorFlow's remove_training_nodes. To drop gradients, optimizers and savers, use extract.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tftui prune model.pb -o pruned.pb                    Keep the detected outputs
  tftui prune model.pb --protect probs,top -o pruned.pb")]
pub struct Args {
    /// Nodes that must stay [default: the detected outputs]
    #[arg(long, value_name = "A,B")]
    protect: Vec<String>,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    common: Common,
}

pub fn run(args: Args, out: &mut Out) -> Result<Status> {
    let request = Request { operation: Operation::Prune, outputs: args.protect, ..Request::default() };
    args.common.write(args.target, request, out)
}
