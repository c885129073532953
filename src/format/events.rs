//! Event files, as TensorBoard reads them. Only a graph is wanted of them.

use bytes::Bytes;

use super::detect::Container;
use super::records::{Fault, Records};
use super::{graph, keras};
use crate::error::{Error, Result};
use crate::model::{Model, Origin};
use crate::proto::wire;
use crate::text::{counted, grouped};

const EVENT_STEP: u32 = 2;
const EVENT_GRAPH: u32 = 4;
const EVENT_SUMMARY: u32 = 5;
const EVENT_META_GRAPH: u32 = 9;
const SUMMARY_VALUE: u32 = 1;
const VALUE_TAG: u32 = 1;
/// From a summary's value: its metadata, the plugin's data, the plugin's name.
const VALUE_PLUGIN: [u32; 3] = [9, 1, 1];
/// From a summary's value: its tensor, and the string in that.
const VALUE_STRING: [u32; 2] = [8, 8];
const RUN_FUNCTIONS: u32 = 4;
const FUNCTION_UNOPTIMIZED: u32 = 2;

/// The ways to log a graph, the least preferred first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    KerasModel,
    Trace,
    MetaGraph,
    GraphDef,
}

struct Logged<'a> {
    kind: Kind,
    encoded: &'a [u8],
    /// The name that a summary was written under.
    tag: &'a [u8],
}

pub fn holds_graph(file: &[u8]) -> bool {
    Records::new(file).any(|record| !graphs_in(record.payload).is_empty())
}

pub fn read(file: &Bytes, mut origin: Origin, tags: Option<&[String]>) -> Result<Model> {
    let (mut records, mut events, mut last_step) = (Records::new(file), 0, 0);
    let (mut best, mut counts) = (None::<(Logged<'_>, Option<Fault>)>, [0; Kind::GraphDef as usize + 1]);
    let rank = |(logged, fault): &(Logged<'_>, Option<Fault>)| (fault.is_none(), logged.kind);
    for record in records.by_ref() {
        let step = wire::fields(record.payload).find(|field| field.number == EVENT_STEP);
        (events, last_step) = (events + 1, step.and_then(|step| step.varint()).unwrap_or(last_step));
        let graphs = graphs_in(record.payload);
        let fault = if graphs.is_empty() { None } else { record.fault() };
        for logged in graphs {
            counts[logged.kind as usize] += 1;
            best = best.into_iter().chain([(logged, fault)]).max_by_key(rank);
        }
    }
    let (Logged { kind, encoded, tag }, fault) = best.ok_or_else(|| no_graph(events, records.fault))?;
    origin.facts.push(("Events", format!("{}, to step {}", grouped(events as u64), grouped(last_step))));
    let tag = String::from_utf8_lossy(tag);
    let source = match kind {
        Kind::KerasModel => format!("a Keras model's layers, tagged '{tag}'"),
        Kind::Trace => format!("a traced tf.function, tagged '{tag}'"),
        Kind::MetaGraph => "a meta graph".to_owned(),
        Kind::GraphDef => "a GraphDef".to_owned(),
    };
    let count = counts[kind as usize];
    origin.facts.push(("Graph", if count > 1 { format!("{source}, the last of {count}") } else { source }));
    match (fault, records.fault) {
        (Some(Fault::Cut), _) => {
            origin.partial = Some(Error::damaged("the file is cut short in the middle of its graph"))
        }
        (Some(Fault::Damaged), _) => origin.partial = Some(Error::damaged("its graph is damaged: the checksum fails")),
        (None, Some(Fault::Cut)) => {
            origin.notes.push("the log ends in the middle of an event, as one does while it is written".into());
        }
        (None, Some(Fault::Damaged)) => {
            origin
                .warnings
                .push(format!("the log is damaged after {}; the rest is not read", counted(events, "event")));
        }
        (None, None) => {}
    }
    match kind {
        Kind::KerasModel => keras::read_config(file.slice_ref(encoded), origin),
        Kind::MetaGraph => graph::read(Container::MetaGraph, file.slice_ref(encoded), origin, tags),
        Kind::Trace | Kind::GraphDef => graph::read(Container::GraphDef, file.slice_ref(encoded), origin, tags),
    }
}

fn graphs_in(event: &[u8]) -> Vec<Logged<'_>> {
    let whole = |number, encoded| {
        let kind = [(EVENT_GRAPH, Kind::GraphDef), (EVENT_META_GRAPH, Kind::MetaGraph)];
        kind.into_iter().find(|kind| kind.0 == number).map(|(_, kind)| Logged { kind, encoded, tag: &[] })
    };
    let (mut fields, mut graphs) = (wire::fields(event), Vec::new());
    for field in fields.by_ref() {
        match (field.number, field.bytes()) {
            (EVENT_SUMMARY, Some(summary)) => {
                graphs.extend(wire::repeated(summary, SUMMARY_VALUE).filter_map(of_value))
            }
            (number, Some(encoded)) => graphs.extend(whole(number, encoded)),
            _ => {}
        }
    }
    if let Some(wire::Fault::Cut { number, present }) = fields.fault() {
        graphs.extend(whole(number, present));
    }
    // Some writers log the default graph before anything is in it.
    graphs.retain(|logged| !logged.encoded.is_empty());
    graphs
}

/// TensorFlow 2 logs a graph as a string, under the name of the plugin that draws it.
fn of_value(value: &[u8]) -> Option<Logged<'_>> {
    let inside = |path: &[u32]| path.iter().try_fold(value, |message, &number| wire::single(message, number));
    let (kind, encoded) = match inside(&VALUE_PLUGIN)? {
        b"graph_keras_model" => (Kind::KerasModel, inside(&VALUE_STRING)?),
        b"graph_run_metadata_graph" | b"graph_run_metadata" => {
            let functions = wire::repeated(inside(&VALUE_STRING)?, RUN_FUNCTIONS);
            // A trace also catches small functions, such as those that initialise variables.
            let graphs = functions.filter_map(|function| wire::single(function, FUNCTION_UNOPTIMIZED));
            (Kind::Trace, graphs.max_by_key(|graph| graph.len())?)
        }
        _ => return None,
    };
    Some(Logged { kind, encoded, tag: inside(&[VALUE_TAG]).unwrap_or_default() })
}

fn no_graph(events: usize, fault: Option<Fault>) -> Error {
    let ending = match fault {
        Some(Fault::Cut) => ", and is cut short or still being written",
        Some(Fault::Damaged) => ", and is damaged after that",
        None => "",
    };
    Error::missing(format!("this event log has no graph in its {}{ending}", counted(events, "event"))).advise(
        "Open the checkpoint or the exported model instead. To log a graph, use tf.summary.graph, or Keras's \
         TensorBoard callback with write_graph=True.",
    )
}
