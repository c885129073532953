//! A program on TensorFlow's C API.

use std::ffi::OsStr;
use std::path::Path;

use super::call::{Call, Feed};
use super::frozen::FrozenGraph;
use super::needs::{Pinning, table_initializers};
use super::paths::is_pattern;
use super::quote;
use super::sample::Filling;
use super::template::{joined, render};
use crate::error::{Error, Result};
use crate::model::Reference;
use crate::ops::Dialect;
use crate::tensor::DType;

/// The parts of the program that depend on how it gets its graph.
#[derive(Default)]
struct Loading {
    /// A comment on what to run first.
    preparation: String,
    includes: &'static str,
    helpers: String,
    placement: String,
    load: String,
    tables: String,
}

pub fn program(call: &Call<'_>) -> Result<String> {
    match call.model.dialect() {
        Dialect::TensorFlow => call.require_outputs()?,
        Dialect::Tflite | Dialect::Keras | Dialect::Checkpoint => {
            return Err(call.unsuitable("TensorFlow's C API loads only GraphDefs and SavedModels"));
        }
    }
    let pinning = Pinning::of(call);
    let placement = if pinning == Pinning::None { String::new() } else { render!("soft_placement.c") };
    if let Some(folder) = call.saved_model_folder().filter(|_| pinning != Pinning::Jobs && !call.needs_inlining()) {
        let fetches: Vec<_> = call.outputs.iter().map(|output| output.name()).collect();
        return with(Loading { placement, ..saved_model(call, folder) }, &call.feeds, &fetches);
    }
    let graph = if pinning == Pinning::Jobs { FrozenGraph::written(call, &[])? } else { FrozenGraph::of(call, &[])? };
    let loading = Loading {
        helpers: render!("read_file.c"),
        load: render!("load_graph.c", path = string(graph.path(call))),
        ..Loading::default()
    };
    let loading = match graph.command() {
        // Freezing clears the pins, and makes each table fill itself. The command is one line that ends in plain
        // text, so the comment ends where it does.
        Some(command) => {
            Loading { preparation: format!("// It loads the file that this writes:\n//   {command}"), ..loading }
        }
        None => Loading { placement, tables: fill_tables(call), ..loading },
    };
    with(loading, &graph.feeds, &graph.fetches)
}

fn saved_model(call: &Call<'_>, folder: &Path) -> Loading {
    let (includes, entering, folder) = match is_pattern(folder) {
        true => ("#include <unistd.h>", render!("change_folder.c", folder = string(folder)), string(".")),
        false => ("", String::new(), string(folder)),
    };
    let (tags, count) = (rows(call.tags().iter().map(string), "NULL", ", "), call.tags().len().to_string());
    let load = entering + &render!("load_saved_model.c", tags = tags, count = count, folder = folder);
    Loading { includes, load, ..Loading::default() }
}

fn fill_tables(call: &Call<'_>) -> String {
    let nodes = table_initializers(call, &call.needed());
    let rows = joined(nodes.iter().map(|node| format!("find(graph, {}, 0).oper,", string(node.name()))), "\n");
    match nodes.len() {
        0 => String::new(),
        count => render!("fill_tables.c", initializers = rows, count = count.to_string()),
    }
}

fn with(loading: Loading, feeds: &[Feed<'_>], fetches: &[String]) -> Result<String> {
    let found = |name: &String| {
        let Reference { node, port, .. } = Reference::parse(name);
        format!("find(graph, {}, {}),", string(node), port.unwrap_or_default())
    };
    let filling = if feeds.is_empty() { String::new() } else { render!("filled.c") };
    Ok(render!(
        "session.c",
        preparation = loading.preparation,
        includes = loading.includes,
        helpers = filling + &loading.helpers,
        placement = loading.placement,
        load = loading.load,
        tables = loading.tables,
        input_count = feeds.len().to_string(),
        output_count = fetches.len().to_string(),
        inputs = rows(feeds.iter().map(|feed| found(&feed.name)), "{NULL, 0},", "\n"),
        values = rows(feeds.iter().map(value).collect::<Result<Vec<_>>>()?.into_iter(), "NULL,", "\n"),
        outputs = joined(fetches.iter().map(found), "\n"),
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
    let element = match &feed.sample.filling {
        Filling::Flag(flag) => number(&u8::from(*flag)),
        Filling::Number(half) if feed.dtype == DType::Float16 => number(&half::f16::from_f64(*half).to_bits()),
        Filling::Number(plain) => number(plain),
        Filling::Text(text) => format!("{}, {}", string(text), text.len()),
        Filling::Bytes(bytes) => format!("{}, {}", quote::c(bytes), bytes.len()),
    };
    let dims = match &feed.sample.dims[..] {
        [] => "0, NULL".to_owned(),
        dims => format!("{}, (int64_t[]){{{}}}", dims.len(), joined(dims, ", ")),
    };
    Ok(format!("filled(TF_{constant}, {dims}, {element}),  // {}", feed.remark))
}
