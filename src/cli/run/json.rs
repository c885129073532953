//! A run as JSON.

use serde::Serialize;

use super::outputs::Fetched;
use crate::cli::Out;
use crate::cli::json::{List, Tensor};
use crate::error::Result;
use crate::model::{MAIN, Model};
use crate::run::trace::{Nonfinite, Record, Trace};
use crate::run::{Array, Job, Port, output_of};
use crate::tensor::{Quantization, Statistics};

#[derive(Serialize)]
struct Answer<'a, O> {
    inputs: Vec<InputRow<'a>>,
    outputs: Vec<O>,
    seconds: f64,
    #[serde(flatten)]
    traced: Option<Traced<'a>>,
}

#[derive(Serialize)]
struct InputRow<'a> {
    #[serde(flatten)]
    tensor: Tensor,
    key: Option<&'a str>,
    notes: &'a [String],
}

#[derive(Serialize)]
struct OutputRow<'a, V> {
    #[serde(flatten)]
    tensor: Tensor,
    key: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    quantization: Option<&'a Quantization>,
    stats: Option<&'a Statistics>,
    values: V,
}

#[derive(Serialize)]
struct Traced<'a> {
    trace: Vec<TraceRow<'a>>,
    first_nonfinite: Option<&'a str>,
    first_nan: Option<&'a str>,
    /// Of the two above, each once.
    causes: Vec<&'a Nonfinite>,
}

#[derive(Serialize)]
struct TraceRow<'a> {
    #[serde(flatten)]
    tensor: Tensor,
    function: Option<&'a str>,
    op: &'a str,
    stats: Option<&'a Statistics>,
    turns: u64,
    seconds: f64,
}

pub fn write(out: &mut Out, job: &Job<'_>, fetched: &[Fetched<'_>], seconds: f64, trace: Option<&Trace>) -> Result<()> {
    let model = job.model();
    let inputs = job.feeds.iter().map(|(input, reading)| InputRow {
        tensor: described(model, &input.port, &reading.array),
        key: input.port.key.as_deref(),
        notes: &reading.notes,
    });
    let outputs = fetched.iter().map(|output| OutputRow {
        tensor: described(model, output.port, &output.array),
        key: output.port.key.as_deref(),
        quantization: output.quantization,
        stats: output.stats.as_ref(),
        values: List((0..output.values.count()).map(move |index| output.values.get(index))),
    });
    let traced = trace.map(|trace| Traced {
        trace: trace.records.iter().map(|record| trace_row(model, trace, record)).collect(),
        first_nonfinite: trace.first_nonfinite.as_ref().map(|first| first.name.as_str()),
        first_nan: trace.first_nan.as_ref().map(|first| first.name.as_str()),
        causes: trace.firsts().collect(),
    });
    out.json(&Answer { inputs: inputs.collect(), outputs: outputs.collect(), seconds, traced })
}

fn described(model: &Model, port: &Port, array: &Array) -> Tensor {
    Tensor { name: output_of(model, port.tensor).name(), dtype: Some(array.dtype()), shape: array.shape() }
}

fn trace_row<'a>(model: &'a Model, trace: &Trace, record: &'a Record) -> TraceRow<'a> {
    let output = output_of(model, record.tensor);
    let graph = output.node.graph();
    TraceRow {
        tensor: Tensor { name: output.name(), dtype: Some(record.dtype), shape: record.shape.clone() },
        function: (graph.id() != MAIN).then(|| graph.name()),
        op: output.node.op(),
        stats: record.stats.as_ref(),
        turns: record.turns,
        seconds: trace.time_of(record.tensor.instance).as_secs_f64(),
    }
}
