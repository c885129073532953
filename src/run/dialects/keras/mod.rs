//! Keras's layers, as they act at inference, and the functions that a model applies to tensors.
//!
//! A wrapped layer is no node, so the tables here take a [`LayerSite`] where those of other dialects take a site.

mod arguments;
mod attention;
mod embedded;
mod functions;
mod images;
mod indexing;
mod layer;
mod merging;
mod operand;
mod plain;
mod recurrent;
mod reshaping;
mod vocabulary;
mod weighted;
mod wrappers;

use self::layer::{Compute, Given, LayerSite, Table, is_float};
use super::Families;
use crate::error::{Error, Result};
use crate::operation::KerasCall;
use crate::run::kernel::{Kernel, Row, Site, general, row, unsupported};
use crate::run::value::Value;
use crate::tensor::DType;

const WRAPPERS: Table = &[
    ("Functional Sequential Model", wrappers::nested_model),
    ("TimeDistributed", time_distributed),
    ("TensorFlowOpLayer", embedded::op_layer),
];
const LAYERS: [Table; 9] = [
    vocabulary::TABLE,
    weighted::TABLE,
    plain::TABLE,
    merging::TABLE,
    reshaping::TABLE,
    images::TABLE,
    recurrent::TABLE,
    attention::TABLE,
    WRAPPERS,
];

macro_rules! rows_of {
    ($table:expr) => {
        &rows::<{ $table.len() }>($table)
    };
}

pub const FAMILIES: Families = &[
    ("Products, convolutions, pooling, normalisation and activations", rows_of!(weighted::TABLE)),
    ("Masking, scaling, and layers that act only in training", rows_of!(plain::TABLE)),
    ("Merging", rows_of!(merging::TABLE)),
    ("Reshaping", rows_of!(reshaping::TABLE)),
    ("Resizing", rows_of!(images::TABLE)),
    ("Recurrent layers", rows_of!(recurrent::TABLE)),
    ("Attention", rows_of!(attention::TABLE)),
    ("Words and categories", rows_of!(vocabulary::TABLE)),
    ("Nested models and wrappers", rows_of!(WRAPPERS)),
    ("Functions of `tf` and `keras.ops`: maths", rows_of!(functions::TABLE)),
    ("Functions of `tf` and `keras.ops`: layout", rows_of!(indexing::TABLE)),
];

const fn rows<const N: usize>(table: Table) -> [Row; N] {
    let (mut rows, mut at) = ([const { row("", build) }; N], 0);
    while at < N {
        rows[at].ops = table[at].0;
        at += 1;
    }
    rows
}

pub fn build(site: &Site<'_>) -> Result<Kernel> {
    let call = KerasCall::of(site.node).ok_or_else(|| Error::new("it is no layer"))?;
    let compute = make(LayerSite { site, call })?;
    let dtypes: Vec<_> = site.node.ports().iter().map(|port| port.dtype).collect();
    let cleared: Vec<_> =
        call.all_tensors().into_iter().filter(|&at| attention::has_cleared_mask(site.node, at)).collect();
    general(move |run, operands| {
        let mut given = Given::new(operands)?;
        cleared.iter().for_each(|&position| drop(given.masks.get_mut(position).map(Option::take)));
        let outputs = compute(run, given)?.into_iter().enumerate();
        outputs.map(|(port, output)| with_precision(output, dtypes.get(port).copied().flatten())).collect()
    })
}

/// A layer's policy decides the precision of the floats that it gives.
fn with_precision(output: Value, dtype: Option<DType>) -> Result<Value> {
    let Some(dtype) = dtype.filter(|&dtype| is_float(dtype)) else { return Ok(output) };
    Ok(match output {
        Value::Array(array) if is_float(array.dtype()) => Value::Array(array.cast(dtype)?),
        Value::Masked(array, mask) if is_float(array.dtype()) => Value::Masked(array.cast(dtype)?, mask),
        other => other,
    })
}

fn make(layer: LayerSite<'_>) -> Result<Compute> {
    let find = |tables: &[Table], name: &str| {
        tables.iter().copied().flatten().find(|row| row.0.split_whitespace().any(|own| own == name)).map(|row| row.1)
    };
    if let Some(function) = layer.function() {
        return match find(&[functions::TABLE, indexing::TABLE], &function) {
            Some(make) => make(layer),
            None => unsupported(format_args!("the function {function}")),
        };
    }
    let policy = &layer.config["dtype"];
    if policy["class_name"].as_str().is_some_and(|class| class.starts_with("Quantized")) {
        return unsupported("a quantised layer");
    }
    match find(&LAYERS, layer.class) {
        Some(make) if layer.is_stock_layer() => make(layer),
        None if layer.is_stock_layer() => unsupported(format_args!("the layer {}", layer.class)),
        _ => {
            Err(Error::unsupported(format!("{} is a custom layer, whose Python code is not in the file", layer.class)))
        }
    }
}

/// This recurses as deep as the settings go, which their parser has bounded.
fn time_distributed(layer: LayerSite<'_>) -> Result<Compute> {
    let inner = LayerSite { call: layer.wrapped(&layer.call.config["layer"]), ..layer };
    wrappers::at_each_step(
        layer,
        if layer.site.callees.is_empty() { make(inner)? } else { wrappers::nested_model(layer)? },
    )
}
