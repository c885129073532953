//! `tftui tensor`

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::json::List;
use super::model_args::ModelArgs;
use super::out::{self, DIM, PLAIN, STRONG, TYPE};
use super::progress::with_progress;
use super::{Out, Status};
use crate::analysis::stored::NamedTensor;
use crate::error::{Error, Result};
use crate::format::output::write_file;
use crate::model::{Origin, WeightSource};
use crate::progress::Progress;
use crate::tensor::{DType, Npy, Scheme, Values, parse_slice};
use crate::text::grouped;

/// Text leaves out the middle of each axis of a tensor with more elements than this, as NumPy does.
const MOST_SHOWN_WHOLE: u64 = 1000;
const EDGE: u64 = 3;

/// Print the values of a constant, a variable or a checkpoint key, or save them for NumPy
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tftui tensor model.pb conv1/kernel
  tftui tensor model.ckpt-100 fc/W --slice 0,:3 --json
  tftui tensor model.tflite conv/weights --dequantize -o kernel.npy")]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,
    /// A constant, a variable or a checkpoint key. A node wins over a key of the same name
    name: String,
    /// Take NAME as a checkpoint key, even if a node has that name
    #[arg(long, conflicts_with = "function")]
    key: bool,
    /// Look for NAME in this function's body
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// Take a part, as in NumPy: 0,:3 or ...,-1 or ::2
    #[arg(long, value_name = "INDICES", allow_hyphen_values = true)]
    slice: Option<String>,
    /// Give the real numbers that a quantised tensor stands for, as float32
    #[arg(long)]
    dequantize: bool,
    /// Print every value as text, not only the ends of a large tensor
    #[arg(long)]
    full: bool,
    /// Save the values in NumPy's format instead of printing them
    #[arg(short, long, value_name = "FILE.npy")]
    output: Option<PathBuf>,
    /// Replace the file if it exists
    #[arg(long, requires = "output")]
    force: bool,
    /// Print JSON, with every value
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Answer<'a, V> {
    name: &'a str,
    source: WeightSource,
    dtype: DType,
    shape: &'a [u64],
    #[serde(skip_serializing_if = "Option::is_none")]
    stored_as: Option<&'a str>,
    /// Only while it still has to be applied.
    #[serde(skip_serializing_if = "Option::is_none")]
    quantization: Option<&'a Scheme>,
    #[serde(skip_serializing_if = "Option::is_none")]
    values: Option<V>,
}

pub fn run(args: Args, out: &mut Out) -> Result<Status> {
    let analysis = args.model.open()?;
    let found = match args.key {
        true => analysis.tensor_keyed(&args.name),
        false => analysis.tensor_named(&args.name, args.function.as_deref()),
    };
    let named = found.map_err(|error| error.in_file(args.model.path()))?;
    let (values, quantization) = select(&args, &named).map_err(|error| blame(error, &args, &named))?;
    let command = Command { args, named, values, quantization };
    match &command.args.output {
        Some(path) => command.save(path, &analysis.model().origin, out)?,
        None if command.args.json => command.print_json(out)?,
        None => command.print_text(out)?,
    }
    Ok(Status::Fine)
}

fn select(args: &Args, NamedTensor { tensor, .. }: &NamedTensor) -> Result<(Values, Option<Scheme>)> {
    let whole = if args.dequantize { tensor.dequantized()?.values() } else { tensor.values() }?;
    let Some(slice) = &args.slice else { return Ok((whole, tensor.quantization.clone())) };
    let spans = parse_slice(slice, whole.dims())?;
    Ok((whole.select(&spans)?, tensor.quantization.as_ref().map(|whole| whole.select(&spans))))
}

fn blame(error: Error, args: &Args, named: &NamedTensor) -> Error {
    error.about(&named.name).in_file(args.model.path())
}

struct Command {
    args: Args,
    named: NamedTensor,
    values: Values,
    /// Of the slice, if one is taken.
    quantization: Option<Scheme>,
}

impl Command {
    fn blame(&self, error: Error) -> Error {
        blame(error, &self.args, &self.named)
    }

    fn answer<V>(&self, values: Option<V>) -> Answer<'_, V> {
        let NamedTensor { name, source, stored_as, .. } = &self.named;
        Answer {
            name,
            source: *source,
            dtype: self.values.dtype(),
            shape: self.values.dims(),
            stored_as: stored_as.as_deref(),
            quantization: self.quantization.as_ref().filter(|_| !self.args.dequantize),
            values,
        }
    }

    fn save(&self, path: &Path, origin: &Origin, out: &mut Out) -> Result<()> {
        let npy = Npy::new(self.values.clone()).map_err(|error| self.blame(error))?;
        let blamed =
            |error: io::Error| error.downcast().map_or_else(|other| other, |ours| io::Error::other(self.blame(ours)));
        with_progress("Saving", npy.data_size(), |progress| {
            write_file(path, self.args.force, origin, |file| npy.write(file, progress).map_err(blamed))
        })?;
        npy.conversion().inspect(|conversion| out::note(conversion));
        if self.named.tensor.is_quantized() && !self.args.dequantize {
            out::note("these are the stored integers; --dequantize saves the real numbers that they stand for");
        }
        match self.args.json {
            true => out.json(&self.answer(None::<()>)),
            false => out.line(PLAIN, &format!("Saved {} to {}", npy.describe(), path.display())),
        }
    }

    fn print_json(&self, out: &mut Out) -> Result<()> {
        let count = self.values.count();
        self.values.limit_expansion(count).and_then(|()| self.values.verify()).map_err(|error| self.blame(error))?;
        let mut print = |progress: &Progress| {
            let elements = (0..count).map(|index| self.values.get(index));
            out.json(&self.answer(Some(List(elements.inspect(|_| _ = progress.advance(1))))))
        };
        // A bar would be drawn over the values.
        if io::stdout().is_terminal() { print(&Progress::default()) } else { with_progress("Printing", count, print) }
    }

    fn print_text(&self, out: &mut Out) -> Result<()> {
        let (values, NamedTensor { name, origin, .. }) = (&self.values, &self.named);
        let edge = (!self.args.full && values.count() > MOST_SHOWN_WHOLE).then_some(EDGE);
        values.limit_expansion(values.printed_count(edge)).map_err(|error| self.blame(error))?;
        // A whole fill is measured at once, but some slices of one would have to be walked.
        let statistics = match self.args.slice.is_none() || values.limit_expansion(values.count()).is_ok() {
            true => with_progress("Reading", values.byte_size(), |progress| values.statistics(progress)),
            false => Ok(None),
        };
        let statistics = statistics.map_err(|error| self.blame(error))?.filter(|_| values.dtype().is_real());
        let title = self.args.slice.as_ref().map_or_else(|| name.clone(), |slice| format!("{name}[{slice}]"));
        let kind = format!("{} {}", values.dtype(), values.shape());
        out.table("", [STRONG, TYPE, DIM], [[&title, &kind, origin]])?;
        if let Some(quantization) = &self.quantization {
            let state = if self.args.dequantize { "dequantised with" } else { "as stored; --dequantize applies" };
            out.line(DIM, &format!("{state} {quantization}"))?;
        }
        if let Some(statistics) = statistics.filter(|_| values.count() > 1) {
            let facts: Vec<_> =
                statistics.facts().into_iter().map(|(label, figure)| format!("{label} {figure}")).collect();
            out.line(DIM, &facts.join("  "))?;
        }
        out.raw(|text| values.print(text, edge).and_then(|()| writeln!(text)))?;
        if values.printed_count(edge) < values.count() {
            let (shown, all) = (grouped(values.printed_count(edge)), grouped(values.count()));
            out.line(DIM, &format!("{shown} of {all} values; for more, use --slice, --full, --json or -o FILE.npy"))?;
        }
        Ok(())
    }
}
