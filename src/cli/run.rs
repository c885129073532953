//! `tftui run`

use std::path::Path;

use serde::Serialize;

use super::json::{List, Tensor};
use super::model_args::ModelArgs;
use super::out::{self, PLAIN, STRONG};
use super::progress::with_progress;
use super::{Out, Status};
use crate::analysis::Analysis;
use crate::error::{Error, Result};
use crate::model::{Model, Output, Signature, SignatureTensor};
use crate::progress::Progress;
use crate::run::{Array, Computed, Limits, Observer, Options, Plan, Request, in_main};
use crate::tensor::{DType, Element, Statistics};

/// Run the model, and print its outputs
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tftui run model.pb --input x=batch.npy
  tftui run export/ --input text='[\"a b\"]' --trace --json")]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,
    /// A tensor or a signature's key, and a .npy file or a JSON value for it. Repeatable
    #[arg(long, value_name = "NAME=SOURCE")]
    input: Vec<String>,
    /// The tensors to compute [default: the detected outputs]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    outputs: Vec<String>,
    /// The signature to call [default: serving_default]
    #[arg(long, value_name = "KEY")]
    signature: Option<String>,
    /// List every tensor that is computed
    #[arg(long)]
    trace: bool,
    /// Compute whatever does not depend on a node that cannot run
    #[arg(long)]
    keep_going: bool,
    /// The most memory that tensors may take at once
    #[arg(long, value_name = "MIB", default_value_t = Limits::default().memory >> 20)]
    max_memory: u64,
    /// The most turns that all loops together may take
    #[arg(long, value_name = "N", default_value_t = Limits::default().iterations)]
    max_iterations: u64,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Traced<'a> {
    #[serde(flatten)]
    tensor: Tensor,
    function: Option<&'a str>,
    stats: Option<Statistics>,
}

struct Trace<'a> {
    model: &'a Model,
    rows: Vec<Traced<'a>>,
}

impl Observer for Trace<'_> {
    fn observe(&mut self, computed: &Computed<'_>) -> Result<()> {
        let node = self.model.instance(computed.instance);
        let function = Some(node.graph().name()).filter(|name| !name.is_empty());
        for (port, array) in computed.outputs {
            self.rows.push(Traced {
                tensor: described(node.output(*port), array),
                function,
                stats: statistics(array)?,
            });
        }
        Ok(())
    }
}

fn described(tensor: Output<'_>, array: &Array) -> Tensor {
    Tensor { name: tensor.name(), dtype: Some(array.dtype()), shape: array.shape() }
}

fn statistics(array: &Array) -> Result<Option<Statistics>> {
    array.values()?.statistics(&Progress::default())
}

pub fn run(args: Args, out: &mut Out) -> Result<Status> {
    let analysis = args.model.open()?;
    let model = analysis.model();
    let signature = match &args.signature {
        Some(key) => Some(model.signatures.iter().find(|signature| signature.key == *key).ok_or_else(|| {
            Error::new(format!("no signature is named {key}")).suggest(key, model.signatures.iter().map(|it| &*it.key))
        })?),
        None => model.main_signature(),
    };
    let (mut feeds, mut arrays) = (Vec::new(), Vec::new());
    for input in &args.input {
        let (name, source) = input.split_once('=').ok_or_else(|| Error::new(format!("{input} is not NAME=SOURCE")))?;
        let tensor = named(model, signature.map_or(&[], |signature| &signature.inputs), name)?;
        arrays.push(read(source, tensor.dtype().unwrap_or(DType::Float32)).map_err(|error| error.about(name))?);
        feeds.push(in_main(tensor));
    }
    let fetches = fetches(analysis, signature, &args.outputs)?;
    let limits = Limits { memory: args.max_memory.saturating_mul(1 << 20), iterations: args.max_iterations };
    let request = Request::new(feeds, fetches.iter().map(|fetch| in_main(fetch.1)).collect());
    let plan = Plan::new(analysis, Request { max_memory: limits.memory, ..request });

    let mut trace = Trace { model, rows: Vec::new() };
    let outcome = with_progress("Running", plan.step_count(), |progress| {
        let observer = args.trace.then_some(&mut trace as &mut dyn Observer);
        plan.run(&arrays, Options { limits, keep_going: args.keep_going, progress: Some(progress), observer })
    })?;
    plan.describe_obstacles().iter().for_each(|line| out::warning(line));
    outcome.failures.iter().for_each(|failure| out::warning(&failure.cause));

    #[derive(Serialize)]
    struct Fetched<'a, V> {
        #[serde(flatten)]
        tensor: Tensor,
        key: Option<&'a str>,
        stats: Option<Statistics>,
        values: V,
    }
    let mut outputs = Vec::new();
    for ((key, tensor), array) in fetches.into_iter().zip(outcome.fetched) {
        match array {
            Ok(array) => outputs.push((key, described(tensor, &array), statistics(&array)?, array.values()?)),
            Err(error) if args.keep_going => out::warning(&error.cause),
            Err(error) => return Err(error),
        }
    }
    let has_nan = outputs.iter().any(|output| output.2.as_ref().is_some_and(|stats| stats.nan > 0));
    if args.json {
        let fetched = |(key, tensor, stats, values): (_, _, _, crate::tensor::Values)| {
            let values = List((0..values.count()).map(move |index| values.get(index)));
            Fetched { tensor, key, stats, values }
        };
        #[derive(Serialize)]
        struct Answer<'a, O> {
            outputs: O,
            seconds: f64,
            #[serde(skip_serializing_if = "Option::is_none")]
            trace: Option<&'a [Traced<'a>]>,
            #[serde(skip_serializing_if = "Option::is_none")]
            first_nonfinite: Option<Option<&'a str>>,
        }
        let is_nonfinite = |row: &&Traced<'_>| row.stats.as_ref().is_some_and(|stats| stats.nan + stats.inf > 0);
        out.json(&Answer {
            outputs: outputs.into_iter().map(fetched).collect::<Vec<_>>(),
            seconds: outcome.time.as_secs_f64(),
            trace: args.trace.then_some(&trace.rows),
            first_nonfinite: args.trace.then(|| trace.rows.iter().find(is_nonfinite).map(|row| &*row.tensor.name)),
        })?;
    } else {
        out.table("", [PLAIN; 2], trace.rows.iter().map(|row| [row.tensor.name.clone(), row.tensor.type_text()]))?;
        for (_, tensor, _, values) in &outputs {
            out.line(STRONG, &format!("{}  {}", tensor.name, tensor.type_text()))?;
            out.line(PLAIN, &values.preview(100, Element::brief))?;
        }
    }
    Ok(if has_nan { Status::Finding } else { Status::Fine })
}

/// A signature's key, or else a tensor's name.
fn named<'a>(model: &'a Model, keys: &[SignatureTensor], name: &str) -> Result<Output<'a>> {
    match keys.iter().find(|tensor| tensor.key == name).and_then(|tensor| tensor.output) {
        Some(tensor) => Ok(model.output(tensor)),
        None => Ok(model.main().require(name)?.output()),
    }
}

fn fetches<'a>(
    analysis: &'a Analysis,
    signature: Option<&'a Signature>,
    names: &[String],
) -> Result<Vec<(Option<&'a str>, Output<'a>)>> {
    let model = analysis.model();
    let keyed = signature.map_or(&[][..], |signature| &signature.outputs);
    if !names.is_empty() {
        return names.iter().map(|name| Ok((None, named(model, keyed, name)?))).collect();
    }
    if signature.is_none() {
        return Ok(analysis.interface().main_outputs().map(|tensor| (None, model.output(tensor))).collect());
    }
    let parts = keyed.iter().flat_map(SignatureTensor::parts);
    Ok(parts.filter_map(|part| Some((Some(&*part.key), model.output(part.output?)))).collect())
}

fn read(source: &str, dtype: DType) -> Result<Array> {
    if let Ok(literal) = serde_json::from_str(source) {
        return from_json(&literal, dtype);
    }
    let bytes = std::fs::read(source).map_err(|error| Error::io(Path::new(source), &error))?;
    match dtype {
        DType::String => Array::of_strings(&[], vec![bytes.into()]),
        _ => from_npy(&bytes).ok_or_else(|| Error::new(format!("{source} is not a plain .npy file")))?.cast(dtype),
    }
}

fn from_json(literal: &serde_json::Value, dtype: DType) -> Result<Array> {
    let (mut dims, mut leaves) = (Vec::new(), vec![literal]);
    while let Some(list) = leaves.first().and_then(|first| first.as_array()) {
        dims.push(list.len());
        leaves = leaves.iter().filter_map(|list| list.as_array()).flatten().collect();
    }
    if dtype == DType::String {
        return Array::of_strings(
            &dims,
            leaves.iter().filter_map(|leaf| Some(leaf.as_str()?.to_owned().into())).collect(),
        );
    }
    let number = |leaf: &&serde_json::Value| leaf.as_f64().or(leaf.as_bool().map(f64::from));
    Array::new(&dims, leaves.iter().filter_map(number).collect())?.cast(dtype)
}

fn from_npy(bytes: &[u8]) -> Option<Array> {
    let (length, rest) = bytes.strip_prefix(b"\x93NUMPY\x01\x00")?.split_first_chunk()?;
    let (header, numbers) = rest.split_at_checked(u16::from_le_bytes(*length).into())?;
    let header = str::from_utf8(header).ok().filter(|header| header.contains("False"))?;
    let (kind, width) = header.split('\'').nth(3)?.strip_prefix(['<', '|'])?.split_at_checked(1)?;
    let bits = usize::from(width.parse::<u8>().ok()?) * 8;
    let kinds = [("f", "float"), ("i", "int"), ("u", "uint"), ("c", "complex")];
    let name = kinds.iter().find(|row| row.0 == kind).map(|row| format!("{}{bits}", row.1));
    let dtype = if kind == "b" { DType::Bool } else { DType::from_name(&name?)? };
    let sizes = header.split_once('(')?.1.split_once(')')?.0.split(',').map(str::trim).filter(|size| !size.is_empty());
    Array::of_bytes(dtype, &sizes.map(|size| size.parse().ok()).collect::<Option<Vec<_>>>()?, numbers).ok()
}
