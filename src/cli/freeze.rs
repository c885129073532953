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
    freezing: Freezing,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    common: Common,
}

/// What to freeze, for `export` too.
#[derive(clap::Args)]
pub struct Freezing {
    #[command(flatten)]
    ends: Ends,
    /// The signature to freeze [default: serving_default, or the only one]
    #[arg(long, value_name = "KEY")]
    signature: Option<String>,
    /// Where no trained value is stored, accept a variable's constant initial value
    #[arg(long)]
    initial_values: bool,
}

impl Freezing {
    pub fn request(self) -> Request {
        let Self { ends, signature, initial_values } = self;
        Request { signature, initial_values, ..ends.request(Operation::Freeze) }
    }
}

pub fn run(Args { freezing, target, common }: Args, out: &mut Out) -> Result<Status> {
    common.write(target, freezing.request(), out)
}
