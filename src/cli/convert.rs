//! `tftui convert`

use super::Status;
use super::out::Out;
use super::writing::{Common, Target};
use crate::error::Result;
use crate::rewrite::Request;

/// Write a model's GraphDef, as binary or as text
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tftui convert model.pb -o model.pbtxt
  tftui convert logs/train -o graph.pb                     The graph of an event log
  tftui convert model.pb --rename Identity=probs -o named.pb")]
pub struct Args {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    common: Common,
}

pub fn run(args: Args, out: &mut Out) -> Result<Status> {
    args.common.write(args.target, Request::default(), out)
}
