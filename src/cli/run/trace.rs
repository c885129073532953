//! The trace for people: a row for each layer, and where NaN or infinity began.

use std::time::Duration;

use crate::analysis::layers::Layer;
use crate::cli::Out;
use crate::cli::out::{BAD, DIM, OP, PLAIN, STRONG, TYPE};
use crate::error::Result;
use crate::run::trace::{Nonfinite, Record, Trace};
use crate::run::{Job, output_of};
use crate::text::{elide_middle, grouped};

const NAME_WIDTH: usize = 44;
const KIND_WIDTH: usize = 28;
const HEADER: [&str; 8] = ["LAYER", "KIND", "OUTPUT", "MIN", "MAX", "ZEROS", "MS", ""];

pub fn write(out: &mut Out, job: &Job<'_>, trace: &Trace, seconds: f64) -> Result<()> {
    let (model, layers) = (job.model(), &job.analysis.layers().layers);
    let of_layer = |layer: &Layer| {
        Some(row(&layer.name, &layer.kind, trace.record(layer.output)?, trace.time_of_layer(model, layer)))
    };
    let of_node = |record: &Record| {
        let output = output_of(model, record.tensor);
        row(&output.label(), output.node.op(), record, trace.time_of(record.tensor.instance))
    };
    // Layers describe only what the main outputs need.
    let is_described = job.outputs.iter().all(|port| {
        let is_main = job.analysis.interface().main_outputs().any(|it| it == output_of(model, port.tensor).key());
        is_main || layers.iter().any(|layer| layer.output == port.tensor || layer.nodes.contains(&port.tensor.instance))
    });
    let mut rows: Vec<_> = layers.iter().filter(|_| is_described).filter_map(of_layer).collect();
    let mut header = HEADER.map(str::to_owned);
    if rows.is_empty() {
        let is_fed = |record: &Record| job.feeds.iter().any(|feed| feed.0.port.tensor == record.tensor);
        rows = trace.records.iter().filter(|record| !record.is_given || is_fed(record)).map(of_node).collect();
        [header[0], header[1]] = ["TENSOR", "OP"].map(str::to_owned);
    }
    out.table("", [STRONG, OP, TYPE, PLAIN, PLAIN, PLAIN, DIM, BAD], std::iter::once(header).chain(rows))?;
    out.line(DIM, &format!("Computed in {:.2} ms", seconds * 1e3))?;
    if trace.first_nonfinite.is_none() {
        out.line(DIM, "No tensor holds NaN or infinity")?;
    }
    trace.firsts().try_for_each(|first| write_cause(out, first))?;
    out.line(PLAIN, "")
}

/// Ranges and zeros are those of the real numbers that a quantised tensor stands for.
fn row(name: &str, kind: &str, record: &Record, time: Duration) -> [String; 8] {
    let (stats, count) = (record.stats_in_real_units(), record.shape.count().unwrap_or(0).max(1));
    let [min, max] = [stats.and_then(|it| it.min.as_ref()), stats.and_then(|it| it.max.as_ref())];
    let faults = stats.into_iter().flat_map(|stats| [(stats.nan, "NaN"), (stats.inf, "Inf")]).filter(|it| it.0 > 0);
    [
        elide_middle(name, NAME_WIDTH).into_owned(),
        elide_middle(kind, KIND_WIDTH).into_owned(),
        format!("{} {}", record.dtype, record.shape),
        min.map(|it| it.brief()).unwrap_or_default(),
        max.map(|it| it.brief()).unwrap_or_default(),
        stats.map(|stats| share(stats.zeros, count)).unwrap_or_default(),
        if record.is_given { String::new() } else { format!("{:.2}", time.as_secs_f64() * 1e3) },
        faults.map(|(count, what)| format!("{} {what}", grouped(count))).collect::<Vec<_>>().join(", "),
    ]
}

/// Only none is 0%, and only all is 100%.
fn share(part: u64, whole: u64) -> String {
    match (100.0 * part as f64 / whole as f64).round() {
        0.0 if part > 0 => "<1%".to_owned(),
        100.0 if part < whole => ">99%".to_owned(),
        percent => format!("{percent}%"),
    }
}

fn write_cause(out: &mut Out, first: &Nonfinite) -> Result<()> {
    let what = if first.nan > 0 { "NaN" } else { "infinity" };
    let place = first.function.as_ref().map(|function| format!(" in {function}")).unwrap_or_default();
    out.line(PLAIN, "")?;
    out.line(BAD, &format!("The first {what} is in {} ({}){place}", first.name, first.op))?;
    let inputs = first.inputs.iter().map(|input| ["input".to_owned(), input.name.clone(), input.describe()]);
    let own = ["result".to_owned(), first.name.clone(), first.describe()];
    out.table("  ", [DIM, STRONG, PLAIN], std::iter::once(own).chain(inputs))
}
