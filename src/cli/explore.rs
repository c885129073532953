//! `tftui MODEL`

use super::model_args::ModelArgs;
use super::{Out, Status, summary};
use crate::error::Result;

#[derive(clap::Args)]
#[group(id = "explore")]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,
}

pub fn run(args: Args, out: &mut Out) -> Result<Status> {
    summary::run(summary::Args { model: args.model, json: false }, out)
}
