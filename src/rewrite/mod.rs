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
mod importable;
mod library;
mod limits;
mod misnamed;
mod numbering;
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
mod work;
mod write;

use hashbrown::HashMap;

pub use command::CommandLine;
pub use ends::argument_for;
pub use report::Report;
pub use request::{Assignment, Operation, Rename, Request};
pub use tables::initializer as table_initializer;
pub use write::{Rewritten, Written};

use crate::analysis::Analysis;
use crate::error::{Error, Result};
use crate::format::stock;
use crate::model::{Id, Model, NodeId};
use crate::ops::{Dialect, Trait};
use crate::progress::Progress;
use crate::text::first_few;
use draft::Draft;
use encode::{Devices, is_pinned};
use ends::{End, Ends};
use library::Library;
use report::Named;
use sources::Sources;
use work::Work;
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
            "On this file, every command works that only reads it. To freeze, prune or convert the model, use its SavedModel.",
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
    let mut report = Report::default();
    report.notes.extend(stock::note(analysis.model()));
    let analysis = averages::if_asked_for(analysis.in_stock_tensorflow()?, request)?;
    let analysis = match request.operation {
        Operation::Freeze => analysis.with_traced_call(request.signature.as_deref(), &request.outputs)?,
        Operation::Convert | Operation::Prune | Operation::Extract => analysis,
    };
    let is_as_stored = request.renames.is_empty() && request.input_shapes.is_empty() && !request.strip_defaults;
    if request.operation == Operation::Convert && is_as_stored {
        report.note_variables(analysis.model().main().nodes_of(Trait::Variable).count());
        return Rewritten::new(analysis.model(), None, report);
    }

    let mut work = start(analysis, request, report)?;
    change(&mut work)?;
    check(&mut work, progress)?;
    work.report.removed = NodeId::range(0..own_nodes).filter(|&id| !work.draft.is_kept(id)).collect();
    finish(work)
}

/// Chooses the outputs, and says which they are.
fn start<'a, 'r>(analysis: &'a Analysis, request: &'r Request, mut report: Report) -> Result<Work<'a, 'r>> {
    let model = analysis.model();
    let ends = match request.operation {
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
    let (draft, library) = (Draft::new(model.main()), Library::whole(model));
    Ok(Work { analysis, request, draft, library, ends, sources: Sources::default(), report })
}

/// Inputs get their new shapes before anything is folded that follows from shapes.
fn change(work: &mut Work<'_, '_>) -> Result<()> {
    if work.request.operation == Operation::Prune {
        prune::prune(work)?;
    }
    let trimmed = work.request.operation.trims().then(|| trim::trim(work)).transpose()?;
    resize::resize(work)?;
    if let Some(trimmed) = trimmed {
        trimmed.simplify(work)?;
    }
    rename::rename(&mut work.draft, &work.request.renames, &mut work.ends.outputs)
}

/// Describes the outputs, and refuses a result that TensorFlow would not import or that computes something else.
fn check(work: &mut Work<'_, '_>, progress: &Progress) -> Result<()> {
    work.report.warnings.extend(importable::require_importable(&work.draft, &work.library, work.request.operation)?);
    work.report.outputs = describe_ends(work.analysis, &work.ends.outputs, &work.draft);
    let (verifies, is_resized) = (agreement::is_wanted(work), !work.sources.resized.is_empty());
    if !verifies && !is_resized {
        return Ok(());
    }
    let result = work.snapshot();
    for (named, end) in work.report.outputs.iter_mut().zip(&work.ends.outputs).filter(|_| is_resized) {
        named.shape = result.shape(end.at);
    }
    if verifies { agreement::verify(work, &result, progress) } else { Ok(()) }
}

fn finish<'a>(work: Work<'a, '_>) -> Result<Rewritten<'a>> {
    let Work { analysis, request, mut draft, mut library, ends, mut report, .. } = work;
    if request.operation.trims() {
        let keys: HashMap<_, _> = ends.inputs.iter().filter_map(|end| Some((end.at.0, end.key.clone()?))).collect();
        report.list_inputs(&draft, &keys);
        report.add_hints(analysis.model(), &draft);
    }
    if request.saved_model {
        saved_model::choose_signature(&draft, &mut report)?;
    }
    report.note_variables(draft.kept_of(Trait::Variable).len());
    let devices = Devices::of(request.operation);
    if devices == Devices::Cleared {
        let in_functions = library.origins().flat_map(|function| function.listed_nodes());
        let nodes = draft.kept().filter_map(|id| draft.origin(id)).chain(in_functions);
        report.cleared_devices = nodes.filter(|&node| is_pinned(node)).count();
    }
    if request.strip_defaults {
        report.stripped_attributes = defaults::strip(&mut draft) + library.bodies().map(defaults::strip).sum::<usize>();
    }
    let library = Some(library).filter(|library| request.operation.trims() || library.changed().next().is_some());
    Rewritten::new(analysis.model(), Some(Changes { draft, library, devices }), report)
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
