//! Making a GraphDef from a model: as it is, pruned, cut down to some outputs, frozen, or optimised for inference.
//! It may go into a SavedModel. [`resave`] and [`arrays`] write a model's values alone.
//!
//! [`plan`] decides everything, so its result can be previewed, measured or refused before a byte is written. It
//! reads tensors only to optimise or to verify.

mod agreement;
pub mod arrays;
mod averages;
mod bypass;
mod command;
mod cut;
mod defaults;
mod draft;
mod encode;
mod ends;
mod events;
mod freeze;
mod library;
mod limits;
mod misnamed;
mod optimize;
mod part;
mod patch;
mod prune;
mod reading;
mod rename;
mod replacing;
mod report;
mod request;
pub mod resave;
mod resize;
pub mod saved_model;
mod snapshot;
mod sources;
mod switches;
mod tables;
#[cfg(test)]
mod tests;
mod trim;
mod verify;
mod write;

use hashbrown::HashMap;

pub use command::CommandLine;
pub use ends::argument_for;
pub use report::Report;
pub use request::{Assignment, Operation, Rename, Request};
pub use write::{Rewritten, Written};

use crate::analysis::Analysis;
use crate::error::{Error, Result};
use crate::format::budget::Budget;
use crate::format::stock;
use crate::model::{Id, Model, NodeId};
use crate::ops::{Dialect, Trait};
use crate::progress::Progress;
use crate::text::first_few;
use agreement::Trial;
use draft::Draft;
use encode::{Devices, is_pinned};
use ends::{End, Ends};
use library::Library;
use report::Named;
use resize::Resized;
use snapshot::Snapshot;
use sources::Sources;
use write::Changes;

/// Past this many nodes, inferring shapes only to show those of the outputs would be most of the work.
const MAX_NODES_TO_INFER: usize = 50_000;

/// Refuses a model that has no complete TensorFlow graph.
pub fn require_graph(model: &Model) -> Result<()> {
    let origin = &model.origin;
    let refusal = match (model.dialect(), &origin.partial) {
        (Dialect::TensorFlow, None) => return Ok(()),
        (Dialect::TensorFlow, Some(why)) => why.clone().advise("A part of a graph is never rewritten. Fetch the file again."),
        (Dialect::Checkpoint, _) => {
            Error::unsupported("this checkpoint has values but no graph to rewrite").advise(
                "Open its .meta file or SavedModel, or a GraphDef with --checkpoint. On the checkpoint alone, weights, tensor, check and diff work.",
            )
        }
        (Dialect::Tflite | Dialect::Keras, _) => Error::unsupported(format!("this {} file holds no TensorFlow graph to rewrite", origin.format.title())).advise(
            "On this file, the explorer, io, weights, tensor, check, diff and snippet work. To freeze, prune or convert the model, use its SavedModel.",
        ),
    };
    Err(refusal.in_file(&origin.path))
}

pub fn plan<'a>(analysis: &'a Analysis, request: &Request) -> Result<Rewritten<'a>> {
    plan_watched(analysis, request, &Progress::default())
}

/// As [`plan`]. Cancelling `progress` stops the runs that verify the result.
pub fn plan_watched<'a>(analysis: &'a Analysis, request: &Request, progress: &Progress) -> Result<Rewritten<'a>> {
    require_graph(analysis.model())?;
    let own_nodes = analysis.model().main().node_count();
    let replaced = stock::note(analysis.model());
    let analysis = analysis.in_stock_tensorflow()?;
    let analysis = averages::if_asked_for(analysis, request)?;
    let analysis = match request.operation {
        Operation::Freeze => analysis.with_traced_call(request.signature.as_deref(), &request.outputs)?,
        Operation::Convert | Operation::Prune | Operation::Extract => analysis,
    };
    let model = analysis.model();
    let mut report = Report::default();
    report.notes.extend(replaced);
    let is_as_stored = request.renames.is_empty() && request.input_shapes.is_empty() && !request.strip_defaults;
    if request.operation == Operation::Convert && is_as_stored {
        report.note_variables(model.main().nodes_of(Trait::Variable).count());
        return Rewritten::new(model, None, report);
    }

    let mut draft = Draft::new(model.main());
    let mut ends = match request.operation {
        Operation::Convert => Ends::default(),
        _ => Ends::choose(analysis, request)?,
    };
    match ends.signature {
        Some(signature) => report.notes.push(format!("using the signature {}", signature.key)),
        None if request.outputs.is_empty() && !ends.outputs.is_empty() => {
            let names = first_few(ends.outputs.iter().map(|end| end.tensor.name()), ends.outputs.len());
            report.notes.push(format!("using the detected outputs: {names}"));
        }
        None => {}
    }
    report.warnings.extend(ends.warnings(analysis, request));
    if request.operation == Operation::Freeze {
        let outputs = ends.outputs.iter().chain(&ends.around_inner).map(|end| end.at.0);
        averages::report(analysis, outputs, request.ema, &mut report);
    }
    report.request = ends.spell_out(model, request);
    let (mut sources, mut resized) = (Sources::default(), Vec::new());
    let mut library = match request.operation {
        Operation::Convert => None,
        Operation::Prune => {
            prune::prune(&mut draft, ends.outputs.iter().map(|end| end.at.0), &Budget::of(&model.origin))?;
            draft.require_resolved_names()?;
            report.warnings.extend(prune::lost_outputs(analysis, &draft));
            None
        }
        Operation::Extract | Operation::Freeze => {
            let trimmed = trim::trim(analysis, request, &mut ends, &mut draft, &mut report)?;
            (sources, resized) = (trimmed.sources, trimmed.resized);
            Some(trimmed.library)
        }
    };
    let is_trimmed = library.is_some();
    if !is_trimmed && !request.input_shapes.is_empty() {
        let mut functions = Library::whole(model);
        resized = resize::resize(analysis, &mut draft, &mut functions, (&sources, &request.input_shapes), &mut report)?;
        library = Some(functions).filter(|functions| functions.changed().next().is_some());
    }
    rename::rename(&mut draft, &request.renames, &mut ends.outputs)?;
    report.warnings.extend(verify::verify(&draft, library.as_ref(), request.operation)?);

    report.outputs = describe_ends(analysis, &ends.outputs, &draft);
    let by_default = request.optimize || !request.verify_inputs.is_empty() || resized.iter().any(Resized::is_loosened);
    let verifies = is_trimmed && request.verify.unwrap_or(by_default);
    if verifies || !resized.is_empty() {
        let result = Snapshot::of(analysis, &draft, library.as_ref().unwrap_or(&Library::whole(model)));
        for (named, end) in report.outputs.iter_mut().zip(&ends.outputs).filter(|_| !resized.is_empty()) {
            named.shape = result.shape(end.at);
        }
        if verifies {
            let (draft, result, ends, sources, resized) = (&draft, &result, &ends, &sources, &resized[..]);
            Trial { analysis, request, draft, result, ends, sources, resized, progress }.judge(&mut report)?;
            progress.advance(0)?;
        }
    }
    if is_trimmed {
        let keys: HashMap<_, _> = ends.inputs.iter().filter_map(|end| Some((end.at.0, end.key.clone()?))).collect();
        report.list_inputs(&draft, &keys);
        report.add_hints(model, &draft);
    }
    if request.saved_model {
        saved_model::choose_signature(&draft, &mut report)?;
    }
    report.note_variables(draft.kept_of(Trait::Variable).len());
    report.removed = NodeId::range(0..own_nodes).filter(|&id| !draft.is_kept(id)).collect();
    let devices = Devices::of(request.operation);
    if devices == Devices::Cleared {
        let in_functions = library.iter().flat_map(Library::origins).flat_map(|function| function.listed_nodes());
        let nodes = draft.kept().filter_map(|id| draft.origin(id)).chain(in_functions);
        report.cleared_devices = nodes.filter(|&node| is_pinned(node)).count();
    }
    let library = match request.strip_defaults {
        true => Some(defaults::strip_all(model, &mut draft, library, &mut report)),
        false => library,
    };
    Rewritten::new(model, Some(Changes { draft, library, devices }), report)
}

fn describe_ends(analysis: &Analysis, outputs: &[End<'_>], draft: &Draft<'_>) -> Vec<Named> {
    let infers = !outputs.is_empty() && draft.graph.node_count() <= MAX_NODES_TO_INFER;
    let shapes = if infers { Some(analysis.shapes()) } else { analysis.ready().shapes };
    let named = |End { tensor, at, key }: &End<'_>| Named {
        name: if tensor.node.ports().is_empty() { draft.name(at.0).to_owned() } else { draft.tensor_name(*at) },
        dtype: tensor.dtype(),
        shape: shapes.map_or_else(|| tensor.stored_shape(), |shapes| shapes.of(tensor.key())),
        key: key.clone(),
    };
    outputs.iter().map(named).collect()
}
