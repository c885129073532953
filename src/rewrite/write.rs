//! A planned rewrite, and streaming it to a file.

use std::io;
use std::path::{Path, PathBuf};

use hashbrown::HashSet;

use super::draft::Draft;
use super::encode::Devices;
use super::library::Library;
use super::limits::too_large;
use super::part::Part;
use super::report::Report;
use super::request::Operation;
use crate::analysis::check::nan;
use crate::error::{Error, Result};
use crate::format::output::{Output, without_gz};
use crate::format::text::print::{Printer, Sink};
use crate::limits::MAX_MESSAGE_BYTES;
use crate::model::{Model, Node, NodeId, Origin};
use crate::ops::Trait;
use crate::progress::Progress;
use crate::proto::numbers::{GRAPH_LIBRARY, GRAPH_NODE};
use crate::proto::schema::GRAPH_DEF;
use crate::proto::wire;
use crate::tensor::Values;
use crate::text::byte_size;

/// Progress moves, and a stop is noticed, at least this often.
const STEP_BYTES: usize = 1 << 20;

/// Text is about this many times the size of binary, for nodes and for weights alike.
const TEXT_GROWTH: u64 = 3;

/// How the result differs from the stored graph.
pub(super) struct Changes<'a> {
    pub draft: Draft<'a>,
    /// `None` passes the stored library on whole.
    pub library: Option<Library<'a>>,
    pub devices: Devices,
}

pub struct Rewritten<'a> {
    pub report: Report,
    model: &'a Model,
    changes: Option<Changes<'a>>,
    /// The draft's nodes in the order of the result.
    order: Vec<NodeId>,
}

#[derive(Clone, Debug)]
pub struct Written {
    pub path: PathBuf,
    pub bytes: u64,
    pub warnings: Vec<String>,
}

impl Written {
    pub fn describe(&self) -> String {
        format!("Wrote {} ({})", self.path.display(), byte_size(self.bytes))
    }
}

struct Weight<'a> {
    name: &'a str,
    node: Node<'a>,
    /// Its value, if it was a variable.
    frozen: Option<&'a Values>,
}

impl Weight<'_> {
    fn has_nan(&self, progress: &Progress) -> bool {
        // A lone NaN in a graph is put there on purpose.
        let stored = || self.node.constant()?.ok().filter(|tensor| tensor.count() > 1)?.values().ok();
        self.frozen.cloned().or_else(stored).is_some_and(|values| nan::has_nan(&values, progress))
    }
}

fn wants_text(target: &Path) -> bool {
    without_gz(target).extension().is_some_and(|extension| extension.eq_ignore_ascii_case("pbtxt"))
}

impl<'a> Rewritten<'a> {
    /// Measures the result, and refuses one that protobuf could not read.
    pub(super) fn new(model: &'a Model, changes: Option<Changes<'a>>, mut report: Report) -> Result<Self> {
        let order = changes.as_ref().map(|changes| changes.draft.file_order()).unwrap_or_default();
        let library = changes.as_ref().and_then(|changes| changes.library.as_ref());
        report.nodes = if changes.is_some() { order.len() } else { model.main().listed_nodes().len() };
        report.functions = library.map_or(model.functions().len(), |library| library.origins().len());
        if let Some(library) = library {
            let used: HashSet<_> = library.origins().map(|function| function.id()).collect();
            report.removed_functions = model.functions().len() - used.len();
        }
        let mut result = Self { report, model, changes, order };
        result.report.bytes = result.parts().map(|part| part.size()).fold(0, u64::saturating_add);
        if result.report.bytes > MAX_MESSAGE_BYTES {
            return Err(too_large("the result", result.report.bytes));
        }
        Ok(result)
    }

    /// The name and op of each node of a graph that has changed.
    pub fn nodes(&self) -> impl Iterator<Item = (&str, &str)> {
        let drafts = self.changes.iter().map(|changes| &changes.draft);
        drafts.flat_map(|draft| self.order.iter().map(|&id| (draft.name(id), draft.op(id))))
    }

    /// Writes the folder of a SavedModel if that was asked for. Otherwise text if the name ends in `.pbtxt`, else
    /// binary, and gzips it for a last `.gz`.
    /// `progress` goes up to about `report.bytes`.
    pub fn write(&self, target: &Path, force: bool, progress: &Progress) -> Result<Written> {
        let (weights, scan) = (self.frozen_weights(), Progress::default());
        // The search for NaN runs beside the writing, which waits for the disk.
        let (written, spoiled) = std::thread::scope(|scope| {
            let search = || weights.iter().filter(|weight| weight.has_nan(&scan)).map(|weight| weight.name).collect();
            let searching = std::thread::Builder::new().spawn_scoped(scope, search);
            let written = self.write_graph(target, force, progress).inspect_err(|_| scan.cancel());
            let spoiled: Vec<_> = searching.ok().and_then(|thread| thread.join().ok()).unwrap_or_else(search);
            (written, spoiled)
        });
        let mut written = written?;
        written.warnings.extend(super::misnamed::warning(target).filter(|_| !self.report.request.saved_model));
        written.warnings.extend(nan::warning(&spoiled, false).map(|warning| format!("the result has {warning}")));
        Ok(written)
    }

    /// The constants of a freeze, whether they were variables or not.
    fn frozen_weights(&self) -> Vec<Weight<'_>> {
        let Some(Changes { draft, .. }) =
            self.changes.as_ref().filter(|_| self.report.request.operation == Operation::Freeze)
        else {
            return Vec::new();
        };
        let constants = self.order.iter().filter(|&&id| draft.is(id, Trait::Constant));
        let weight = |&id: &NodeId| {
            let frozen = draft.changes(id).and_then(|edit| edit.value.as_ref());
            Some(Weight { name: draft.name(id), node: draft.origin(id)?, frozen })
        };
        constants.filter_map(weight).collect()
    }

    fn write_graph(&self, target: &Path, force: bool, progress: &Progress) -> Result<Written> {
        if self.report.request.saved_model {
            return self.write_saved_model(target, force, progress);
        }
        let output = self.output(force);
        if !wants_text(target) {
            return Self::stream_to(output, target, |sink| self.binary(sink, progress));
        }
        let mut warnings = Vec::new();
        let mut text_bytes = 0;
        let written = Self::stream_to(output, target, |sink| {
            let mut counting = |text: &[u8]| {
                text_bytes += text.len() as u64;
                sink(text)
            };
            self.text(&mut counting, progress).map(|lost| warnings = lost)
        })?;
        if text_bytes > MAX_MESSAGE_BYTES {
            warnings.push("the text takes over 2 GiB, which protobuf's C++ parser does not read".into());
        }
        Ok(Written { warnings, ..written })
    }

    pub(super) fn binary(&self, sink: &mut Sink<'_>, progress: &Progress) -> Result<()> {
        let mut counting = |bytes: &[u8]| {
            bytes.chunks(STEP_BYTES).try_for_each(|step| progress.advance(step.len() as u64).and_then(|()| sink(step)))
        };
        self.parts().try_for_each(|part| part.write_binary(&mut counting))
    }

    /// Returns warnings on what text cannot hold.
    pub fn text(&self, sink: &mut Sink<'_>, progress: &Progress) -> Result<Vec<String>> {
        let mut counting = |text: &[u8]| progress.advance(text.len() as u64 / TEXT_GROWTH).and_then(|()| sink(text));
        let mut printer = Printer::new(&GRAPH_DEF, &mut counting);
        self.parts().try_for_each(|part| part.write_text(&mut printer))?;
        printer.finish()
    }

    pub(super) fn origin(&self) -> &'a Origin {
        &self.model.origin
    }

    pub(super) fn output(&self, force: bool) -> Output<'a> {
        Output::new(&self.model.origin, force)
    }

    /// Adds a file of what `fill` hands over to `output`, and commits that.
    pub(super) fn stream_to(
        mut output: Output<'_>,
        target: &Path,
        fill: impl FnOnce(&mut Sink<'_>) -> Result<()>,
    ) -> Result<Written> {
        let bytes = output.file(target, |file| {
            fill(&mut |bytes| file.write_all(bytes).map_err(|error| Error::io(target, &error)))
                .map_err(io::Error::other)
        })?;
        output.commit()?;
        Ok(Written { path: target.to_owned(), bytes, warnings: Vec::new() })
    }

    /// The fields of the GraphDef. A node is encoded only when its turn comes.
    fn parts(&self) -> Box<dyn Iterator<Item = Part<'_>> + '_> {
        let stored = self.model.main().encoded();
        let Some(Changes { draft, library, devices }) = &self.changes else {
            return Box::new(std::iter::once(Part::Fields(stored.into())));
        };
        let (libraries, others): (Vec<_>, Vec<_>) = wire::fields(stored)
            .filter(|field| field.number != GRAPH_NODE)
            .partition(|field| field.number == GRAPH_LIBRARY && field.bytes().is_some());
        let libraries: Vec<_> = libraries.iter().filter_map(wire::Field::bytes).collect();
        // A field that is stored twice is merged, as text cannot have it twice.
        let library = (!libraries.is_empty()).then(|| match library {
            Some(library) => library.encode(&libraries, *devices),
            None => Part::Message(GRAPH_LIBRARY, libraries.iter().map(|&part| Part::Fields(part.into())).collect()),
        });
        let others = Part::Fields(others.iter().flat_map(|field| field.encoded).copied().collect());
        let nodes = self.order.iter().map(|&id| draft.encode(id, GRAPH_NODE, *devices));
        Box::new(nodes.chain(library).chain([others]))
    }
}
