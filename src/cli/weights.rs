//! `tftui weights`

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::json;

use super::json::List;
use super::model_args::ModelArgs;
use super::out::{self, BAD, DIM, PLAIN, STRONG, TYPE};
use super::progress::with_progress;
use super::{Out, Status};
use crate::analysis::inventory::{Inventory, Measured, Order};
use crate::analysis::parameters::Entry;
use crate::error::{Error, Result};
use crate::model::{MAIN, Model, WeightKind, WeightSource};
use crate::rewrite::arrays::{Arrays, Container};
use crate::tensor::{DType, Npy, Scheme, Shape, Statistics};
use crate::text::{byte_size, counted, first_few, grouped};

/// List the stored weights, with their sizes and statistics, or save them
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tftui weights model.ckpt-100
  tftui weights export/ --stats
  tftui weights model.tflite --sort magnitude --dequantize
  tftui weights model.pb --all --json
  tftui weights model.h5 -o weights.safetensors")]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,
    /// Add what is not a parameter: small constants, optimizer slots, bookkeeping
    #[arg(long)]
    all: bool,
    /// Read every value: min, max, mean, std, and counts of zeros, NaN and Inf. Checks the checksums
    #[arg(long)]
    stats: bool,
    /// Take the real numbers that quantised tensors stand for. Implies --stats, unless they are saved
    #[arg(long)]
    dequantize: bool,
    /// The order of the list, which is otherwise that of the file. Magnitude implies --stats
    #[arg(long, value_name = "ORDER")]
    sort: Option<Order>,
    /// Save the weights in place of listing them, as FILE.npz or FILE.safetensors
    #[arg(short, long, value_name = "FILE", value_hint = clap::ValueHint::FilePath, conflicts_with_all = ["stats", "sort"])]
    output: Option<PathBuf>,
    /// Replace the file if it exists
    #[arg(long, requires = "output")]
    force: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Row<'a> {
    name: &'a str,
    source: WeightSource,
    dtype: DType,
    shape: &'a [u64],
    bytes: u64,
    stats: Option<&'a Statistics>,
    kind: WeightKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    variable: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    function: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    quantization: Option<&'a Scheme>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a str>,
}

impl<'a> Row<'a> {
    fn new(model: &'a Model, entry: &'a Entry, bytes: u64, measured: Option<&'a Measured>) -> Self {
        Self {
            name: &entry.name,
            source: entry.source,
            dtype: entry.tensor.dtype,
            shape: &entry.tensor.dims,
            bytes,
            stats: measured.and_then(|measured| measured.as_ref().ok()?.as_ref()),
            kind: entry.kind,
            variable: entry.variable(model),
            function: entry.node.filter(|node| node.graph != MAIN).map(|node| model.graph(node.graph).name()),
            quantization: entry.tensor.quantization.as_ref(),
            error: measured.and_then(|measured| Some(&*measured.as_ref().err()?.cause)),
        }
    }
}

pub fn run(args: Args, out: &mut Out) -> Result<Status> {
    let analysis = args.model.open()?;
    let inventory = Inventory::new(analysis, args.all);
    let Inventory { entries, sizes } = &inventory;
    if let Some(target) = &args.output {
        return save(analysis.model(), entries, target, &args, out);
    }
    let measured = match args.stats || args.dequantize || args.sort == Some(Order::Magnitude) {
        true => with_progress("Reading the weights", inventory.bytes_to_measure(args.dequantize), |progress| {
            inventory.measure(args.dequantize, progress)
        }),
        false => Vec::new(),
    };
    let mut order: Vec<usize> = (0..entries.len()).collect();
    args.sort.inspect(|&by| inventory.sort(&mut order, by, &measured, |entry| &entry.name));
    let rows = order.iter().map(|&at| Row::new(analysis.model(), &entries[at], sizes[at], measured.get(at)));
    if args.json {
        out.json(&List(rows))?;
    } else if entries.is_empty() {
        out::note(if args.all {
            "this model stores no tensors"
        } else {
            "no parameters are stored; --all lists every tensor"
        });
    } else {
        let count = entries.iter().map(|entry| entry.tensor.count()).fold(0, u64::saturating_add);
        write_table(out, rows.collect())?;
        let (tensors, noun) = (counted(entries.len(), "tensor"), if args.all { "values" } else { "parameters" });
        out.line(STRONG, &format!("{tensors}, {} {noun}, {}", grouped(count), byte_size(inventory.bytes())))?;
        if !measured.is_empty() && !args.dequantize && entries.iter().any(|entry| entry.tensor.is_quantized()) {
            out.line(DIM, "Quantised tensors are measured as stored; --dequantize measures what they stand for.")?;
        }
    }
    out.finish()?;
    warn_of_failures(entries, &measured);
    Ok(Status::Fine)
}

fn save(model: &Model, entries: &[Entry], target: &Path, args: &Args, out: &mut Out) -> Result<Status> {
    let result = Arrays::plan(entries.iter(), Container::for_file(target)?, args.dequantize)?;
    let write = |progress: &_| result.write(target, args.force, &model.origin, progress);
    let written = with_progress("Writing", result.bytes(), write)?;
    written.warnings.iter().for_each(|warning| out::warning(warning));
    if args.json {
        let described =
            |(name, array): &(String, Npy)| json!({"name": name, "dtype": array.dtype(), "shape": array.dims()});
        let (path, arrays) = (target.to_string_lossy(), result.arrays.iter().map(described).collect::<Vec<_>>());
        out.json(&json!({"path": path, "bytes": written.bytes, "arrays": arrays, "warnings": written.warnings}))?;
    } else {
        out.line(STRONG, &format!("{} with {}", written.describe(), counted(result.arrays.len(), "array")))?;
    }
    Ok(Status::Fine)
}

const FIGURES: [&str; 7] = ["min", "max", "mean", "std", "zeros", "NaN", "Inf"];

fn cells(row: &Row<'_>) -> [String; 13] {
    let facts = row.stats.map(Statistics::facts).unwrap_or_default();
    let figure = |label| facts.iter().find(|fact| fact.0 == label).map(|fact| fact.1.clone()).unwrap_or_default();
    let [min, max, mean, std, zeros, nan, inf] = FIGURES.map(figure);
    let kind = if row.kind == WeightKind::Parameter { String::new() } else { format!(", {}", row.kind.key()) };
    let place = row.function.map(|function| format!(" in {function}")).unwrap_or_default();
    let (shape, size) = (Shape::of_sizes(row.shape).to_string(), byte_size(row.bytes));
    // The warnings that follow say why, once for each cause.
    let error = if row.error.is_some() && row.source != WeightSource::Declared { "unreadable" } else { "" };
    let variable = row.variable.map(|variable| format!(" for {variable}")).unwrap_or_default();
    let (source, error) = (format!("{}{kind}{variable}{place}", row.source.key()), error.to_owned());
    [row.name.to_owned(), row.dtype.to_string(), shape, size, min, max, mean, std, zeros, nan, inf, source, error]
}

fn write_table(out: &mut Out, rows: Vec<Row<'_>>) -> Result<()> {
    let mut table: Vec<_> = rows.iter().map(cells).collect();
    let [min, max, mean, std, zeros, nan, inf] =
        if rows.iter().any(|row| row.stats.is_some()) { FIGURES } else { [""; 7] };
    let titles = ["name", "dtype", "shape", "size", min, max, mean, std, zeros, nan, inf, "source", ""];
    table.insert(0, titles.map(str::to_uppercase));
    out::align_right(&mut table, 3..4 + FIGURES.len());
    let mut styles = [PLAIN; 13];
    (styles[1], styles[11], styles[12]) = (TYPE, DIM, BAD);
    out.table("", styles, table)
}

/// One warning for each cause, since a missing shard fails every tensor in it.
fn warn_of_failures(entries: &[Entry], measured: &[Measured]) {
    let mut by_cause: BTreeMap<&str, (&Error, Vec<&str>)> = BTreeMap::new();
    for (entry, error) in
        entries.iter().zip(measured).filter_map(|(entry, result)| Some((entry, result.as_ref().err()?)))
    {
        by_cause.entry(&error.cause).or_insert((error, Vec::new())).1.push(&entry.name);
    }
    for (error, names) in by_cause.into_values() {
        out::warning(&error.clone().about(first_few(&names, names.len())).to_string());
    }
}
