//! The ways into a graph whose format lists its inputs and outputs: as a function, or by a signature.

use std::sync::Arc;

use super::budget::Budget;
use crate::error::Result;
use crate::model::{Edge, Function, FunctionResult, Graph, OutputRef, SignatureTensor};
use crate::proto::{ArgDef, OpDef};
use crate::tensor::DType;

pub fn with_ends(graph: Graph, inputs: &[OutputRef], outputs: &[OutputRef], budget: &Budget) -> Result<Graph> {
    let argument = |at: &OutputRef| {
        let output = graph.node(at.node.node).output(at.port);
        let name = output.label();
        budget.spend(size_of::<ArgDef>() + name.len() + output.node.ports().len())?;
        Ok(ArgDef { name, r#type: output.dtype().map_or(0, DType::code), ..Default::default() })
    };
    let input_arg = inputs.iter().map(argument).collect::<Result<_>>()?;
    let output_arg: Vec<_> = outputs.iter().map(argument).collect::<Result<_>>()?;
    let result = |(at, arg): (&OutputRef, &ArgDef)| FunctionResult {
        name: arg.name.clone(),
        edge: Edge::new(Some(at.node.node), Some(at.port)),
    };
    let function = Function {
        arguments: inputs.iter().map(|at| at.node.node).collect(),
        results: outputs.iter().zip(&output_arg).map(result).collect(),
        control_results: Vec::new(),
        signature: Arc::new(OpDef { name: graph.name().to_owned(), input_arg, output_arg, ..Default::default() }),
    };
    Ok(graph.with_function(function))
}

pub fn signature_tensor(graph: &Graph, key: String, at: Option<OutputRef>, budget: &Budget) -> Result<SignatureTensor> {
    let output = at.map(|at| graph.node(at.node.node).output(at.port));
    let (name, ports) = output.map(|output| (output.name(), output.node.ports().len())).unwrap_or_default();
    budget.spend(size_of::<SignatureTensor>() + key.len() + name.len() + ports)?;
    let (dtype, shape) = output.map(|output| (output.dtype(), output.stored_shape())).unwrap_or_default();
    Ok(SignatureTensor { key, name, dtype, shape, output: at, ..SignatureTensor::default() })
}
