//! A program on TensorFlow's C API.

use std::ffi::OsStr;

use super::call::{Call, Feed};
use super::sample::Value;
use super::template::{joined, render};
use super::{quote, unsuitable};
use crate::error::{Error, Result};
use crate::model::Output;
use crate::ops::Dialect;
use crate::tensor::DType;

pub fn program(call: &Call<'_>) -> Result<String> {
    if call.model.dialect() != Dialect::TensorFlow {
        return Err(unsuitable(call, "TensorFlow's C API loads only GraphDefs and SavedModels"));
    }
    call.require_outputs()?;
    let mut helpers = if call.feeds.is_empty() { String::new() } else { render!("filled.c") };
    let (preparation, load) = match call.saved_model_folder() {
        Some(folder) => {
            let tags = rows(call.tags().iter().map(string), "NULL", ", ");
            (
                None,
                render!(
                    "load_saved_model.c",
                    tags = tags,
                    count = call.tags().len().to_string(),
                    folder = string(folder)
                ),
            )
        }
        None => {
            helpers += &render!("read_file.c");
            let freezing = call.freezing(&[])?;
            let path = if freezing.is_some() { string("frozen.pb") } else { string(&call.path) };
            // The command is one line that ends in plain text, so the comment ends where it does.
            (
                freezing.map(|command| format!("// It loads the file that this writes:\n//   {command}")),
                render!("load_graph.c", path = path),
            )
        }
    };
    let found = |tensor: Output<'_>| format!("find(graph, {}, {}),", string(tensor.node.name()), tensor.port);
    Ok(render!(
        "session.c",
        preparation = preparation.unwrap_or_default(),
        helpers = helpers,
        load = load,
        input_count = call.feeds.len().to_string(),
        output_count = call.outputs.len().to_string(),
        inputs = rows(call.feeds.iter().map(|feed| found(feed.tensor)), "{NULL, 0},", "\n"),
        values = rows(call.feeds.iter().map(value).collect::<Result<Vec<_>>>()?.into_iter(), "NULL,", "\n"),
        outputs = joined(call.outputs.iter().copied().map(found), "\n"),
    ))
}

fn string(text: impl AsRef<OsStr>) -> String {
    quote::c(text.as_ref().as_encoded_bytes())
}

/// C has no empty arrays.
fn rows(items: impl ExactSizeIterator<Item = String>, stand_in: &str, separator: &str) -> String {
    if items.len() == 0 { stand_in.to_owned() } else { joined(items, separator) }
}

fn value(feed: &Feed<'_>) -> Result<String> {
    let (constant, c_type) = match feed.dtype {
        DType::Float32 => ("FLOAT".to_owned(), "float".to_owned()),
        DType::Float64 => ("DOUBLE".to_owned(), "double".to_owned()),
        DType::Float16 => ("HALF".to_owned(), "uint16_t".to_owned()),
        DType::Bool => ("BOOL".to_owned(), "uint8_t".to_owned()),
        DType::String => ("STRING".to_owned(), String::new()),
        dtype if dtype.name().contains("int") && !dtype.name().ends_with("int4") && !dtype.name().ends_with("int2") => {
            (dtype.name().to_uppercase(), format!("{}_t", dtype.name().trim_start_matches('q')))
        }
        dtype => {
            return Err(Error::unsupported(format!(
                "{} takes {dtype}, for which C has no plain type",
                feed.tensor.name()
            )));
        }
    };
    let number = |number: &dyn std::fmt::Display| format!("&({c_type}){{{number}}}, sizeof({c_type})");
    let element = match &feed.sample.value {
        Value::Flag(flag) => number(&u8::from(*flag)),
        Value::Number(half) if feed.dtype == DType::Float16 => number(&half::f16::from_f64(*half).to_bits()),
        Value::Number(plain) => number(plain),
        Value::Text(text) => format!("{}, {}", string(text), text.len()),
        Value::Bytes(bytes) => format!("{}, {}", quote::c(bytes), bytes.len()),
    };
    let dims = match &feed.sample.dims[..] {
        [] => "0, NULL".to_owned(),
        dims => format!("{}, (int64_t[]){{{}}}", dims.len(), joined(dims, ", ")),
    };
    Ok(format!("filled(TF_{constant}, {dims}, {element}),  // {}", feed.remark))
}
