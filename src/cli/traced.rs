//! What `tftui io` says of a SavedModel that has traced functions and no signature.

use serde::Serialize;

use super::Out;
use super::json::Object;
use super::out::{DIM, PLAIN, TYPE, type_text};
use crate::analysis::Analysis;
use crate::analysis::interface::describe_producer;
use crate::analysis::trace::trace;
use crate::analysis::traced::TracedFunction;
use crate::error::Result;
use crate::model::{Model, Output, SignatureTensor};
use crate::tensor::{DType, Shape};

#[derive(Serialize)]
pub struct TracedRow<'a> {
    function: &'a str,
    traced_for: Vec<String>,
    inputs: Object<&'a str, TensorRow<'a>>,
    outputs: Object<&'a str, TensorRow<'a>>,
}

#[derive(Serialize)]
struct TensorRow<'a> {
    dtype: Option<DType>,
    shape: &'a Shape,
    #[serde(skip_serializing_if = "Option::is_none")]
    producer: Option<&'a str>,
}

pub fn rows(analysis: &Analysis) -> Option<Object<&str, TracedRow<'_>>> {
    let functions = analysis.traced_functions();
    let rows = functions.iter().map(|function| (function.key.as_str(), row(analysis.model(), function)));
    (!functions.is_empty()).then(|| Object(rows.collect()))
}

fn row<'a>(model: &'a Model, function: &'a TracedFunction) -> TracedRow<'a> {
    let keyed = |tensor: &'a SignatureTensor, producer: Option<Output<'a>>| {
        let producer = producer.map(|producer| producer.node.name());
        (tensor.key.as_str(), TensorRow { dtype: tensor.dtype, shape: &tensor.shape, producer })
    };
    TracedRow {
        function: model.graph(function.graph).name(),
        traced_for: function.settings(),
        inputs: Object(function.inputs.iter().map(|input| keyed(input, None)).collect()),
        outputs: Object(function.outputs.iter().map(|output| keyed(output, producer(model, output))).collect()),
    }
}

fn producer<'a>(model: &'a Model, output: &SignatureTensor) -> Option<Output<'a>> {
    Some(trace(model, model.output(output.output?)))
}

pub fn print(out: &mut Out, analysis: &Analysis) -> Result<()> {
    out.line(PLAIN, "This SavedModel has no signature. Python calls its traced functions on the loaded object.")?;
    for function in analysis.traced_functions() {
        out.heading(&format!("Traced function {}", function.title()))?;
        let row = |side: &str, tensor: &SignatureTensor, remark: String| {
            [side.to_owned(), tensor.key.clone(), type_text(tensor.dtype, &tensor.shape), remark]
        };
        let inputs = function.inputs.iter().map(|input| row("in", input, String::new()));
        let outputs = function.outputs.iter().map(|output| {
            let producer = producer(analysis.model(), output).map(describe_producer);
            row("out", output, producer.map(|producer| format!("from {producer}")).unwrap_or_default())
        });
        out.table("  ", [DIM, PLAIN, TYPE, DIM], inputs.chain(outputs))?;
    }
    out.line(PLAIN, "")?;
    out.line(DIM, "`tftui snippet` and `tftui freeze` take a function's name with --signature.")
}
