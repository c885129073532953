//! `tftui snippet`

use clap::ValueEnum;
use clap::builder::PossibleValue;

use super::model_args::ModelArgs;
use super::{Out, Status};
use crate::error::Result;
use crate::model::{Model, OutputRef};
use crate::snippet::{self, Request, Target};

/// Print code or a command with this model's names, dtypes and shapes filled in
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tftui snippet model.pb --for python > run.py
  tftui snippet model.ckpt-100.meta --for tf2onnx --outputs probs
  tftui snippet export/ --for serving --signature classify")]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,
    /// What to write
    #[arg(long = "for", value_name = "TARGET")]
    target: Target,
    /// The tensors to fetch, which may be inside functions [default: the detected outputs]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    outputs: Vec<String>,
    /// The signature or traced function to call [default: serving_default]
    #[arg(long, value_name = "KEY")]
    signature: Option<String>,
}

impl ValueEnum for Target {
    fn value_variants<'a>() -> &'a [Self] {
        &Self::ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.key()).help(self.purpose()))
    }
}

pub fn run(args: Args, out: &mut Out) -> Result<Status> {
    let analysis = args.model.open()?;
    let model = analysis.model();
    let outputs = args.outputs.iter().map(|name| tensor_named(model, name));
    let request = Request { outputs: outputs.collect::<Result<_>>()?, signature: args.signature };
    let text = snippet::write(analysis, args.target, &request).map_err(|error| error.in_file(&model.origin.path))?;
    out.raw(|writer| writer.write_all(text.as_bytes()))?;
    Ok(Status::Fine)
}

/// In the main graph or else, as `freeze` has it, in a function. Which call of which function is for that to say.
fn tensor_named(model: &Model, name: &str) -> Result<OutputRef> {
    let graph = model.graphs().iter().find(|graph| graph.lookup(name).is_some()).unwrap_or(model.main());
    Ok(graph.require(name)?.output().key())
}
