//! What a run has left, by the tensors and layers of the model that is open.

use std::time::Duration;

use hashbrown::{HashMap, HashSet};

use super::comparison::{Comparison, Pair};
use super::request::Target;
use crate::analysis::Analysis;
use crate::analysis::layers::LayerId;
use crate::analysis::trace::trace;
use crate::error::Result;
use crate::model::{Instance, InstanceOutput, Model, OutputRef};
use crate::run::classes::{Scores, labels_of, names_among, top};
use crate::run::inputs::{Provenance, Reading};
use crate::run::real::{applying, in_real_units};
use crate::run::trace::{Nonfinite, Record, Trace};
use crate::run::{Array, Input, Job, Obstacle, Outcome, Plan, output_of};
use crate::tui::layers::{Chart, EntryId, WHOLE};

const TOP_CLASSES: usize = 5;

pub struct Run {
    pub(super) target: Target,
    pub(super) feeds: Vec<(Input, Reading)>,
    pub trace: Trace,
    pub time: Duration,
    pub outputs: Vec<Fetched>,
    /// What the inputs were, a line for each.
    pub notes: Vec<String>,
    /// What could not run, or failed.
    pub problems: Vec<String>,
    /// In the order in which they deserve a look.
    pub suspects: Vec<Suspect>,
    pub comparison: Option<Result<Comparison>>,
    /// A traced function is run in a copy of the model, whose calls are not those of the layers.
    is_of_copy: bool,
    /// For each activation the call that stands for it, and in how many it was computed.
    calls: HashMap<OutputRef, (InstanceOutput, usize)>,
}

/// An output.
pub struct Fetched {
    pub label: String,
    pub tensor: InstanceOutput,
    pub link: Option<OutputRef>,
    /// As stored.
    pub array: Result<Array>,
    /// Those of the first example, the best first, if it holds scores for classes.
    pub classes: Vec<Class>,
    pub example_count: usize,
}

pub struct Class {
    pub index: usize,
    pub name: Option<String>,
    pub score: f64,
}

/// A place at which something begins to go wrong.
pub struct Suspect {
    pub trouble: Trouble,
    pub tensor: OutputRef,
    /// In the whole network.
    pub layer: Option<LayerId>,
    /// A sentence that names it.
    pub message: String,
    pub cause: Option<Nonfinite>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trouble {
    Nan,
    Infinity,
    Jump,
    Obstacle,
}

impl Run {
    /// `open` is the model of the explorer. It takes time in proportion to the run.
    pub(super) fn new(
        open: &Analysis,
        target: Target,
        (job, plan): (&Job<'_>, &Plan<'_>),
        (outcome, trace): (Outcome, Trace),
        comparison: Option<Result<Comparison>>,
    ) -> Self {
        let failures = outcome.failures.iter().map(crate::tui::hints::explain);
        let mut run = Self {
            target,
            feeds: job.feeds.clone(),
            time: outcome.time,
            notes: job.notes().collect(),
            problems: plan.describe_obstacles().into_iter().chain(failures).collect(),
            outputs: fetched(open, job, outcome.fetched),
            suspects: Vec::new(),
            is_of_copy: !std::ptr::eq(open, job.analysis),
            calls: activations(open, job, &trace),
            trace,
            comparison,
        };
        run.find_suspects(open, job, plan);
        run
    }

    fn find_suspects(&mut self, open: &Analysis, job: &Job<'_>, plan: &Plan<'_>) {
        let mut found = Vec::new();
        for first in self.trace.firsts().collect::<Vec<_>>().into_iter().rev() {
            let (trouble, what) = if first.nan > 0 { (Trouble::Nan, "NaN") } else { (Trouble::Infinity, "infinity") };
            let message = format!("The first {what} is in {} ({}).", first.name, first.op);
            found.push((trouble, first.tensor, message, Some(first.clone())));
        }
        if let Some(pair) = self.compared().and_then(Comparison::jump) {
            let message = format!("The error first jumps at {}, {}.", pair.names[0], pair.fall());
            found.push((Trouble::Jump, pair.tensor, message, None));
        }
        if let Some(Obstacle::Refused(instance, error)) = plan.obstacles().first() {
            let node = job.model().instance(*instance);
            let message = format!("{} ({}) cannot run: {}.", node.name(), node.op(), error.cause);
            found.push((Trouble::Obstacle, InstanceOutput { instance: *instance, port: 0 }, message, None));
        }
        for (trouble, computed, message, cause) in found {
            let Some(tensor) = in_open(open.model(), output_of(job.model(), computed).key()) else { continue };
            // Of a function's calls, this is the one to show.
            self.calls.get_mut(&tensor).into_iter().for_each(|call| call.0 = computed);
            let layer = if self.is_of_copy { None } else { layer_with(open, computed.instance) };
            self.suspects.push(Suspect { trouble, tensor, layer, message, cause });
        }
    }

    /// `None` for a weight or a constant, and for what the run did not compute.
    pub fn of_tensor(&self, tensor: OutputRef) -> Option<&Record> {
        self.trace.record(self.calls.get(&tensor)?.0)
    }

    /// In how many calls of its function a tensor was computed.
    pub fn call_count(&self, tensor: OutputRef) -> usize {
        self.calls.get(&tensor).map_or(0, |call| call.1)
    }

    /// The result of a layer or a block.
    pub fn of_layer(&self, chart: &Chart, entry: EntryId) -> Option<&Record> {
        let last = chart.last(entry);
        if self.is_of_copy { self.of_tensor(chart.result(last)) } else { self.trace.record(last.output) }
    }

    pub fn time_of_layers(&self, model: &Model, chart: &Chart, entry: EntryId) -> Option<Duration> {
        let times = chart.layers(entry).iter().map(|layer| self.trace.time_of_layer(model, layer));
        (!self.is_of_copy).then(|| times.sum())
    }

    pub fn suspects_in<'a>(&'a self, chart: &'a Chart, entry: EntryId) -> impl Iterator<Item = &'a Suspect> {
        self.suspects.iter().filter(move |suspect| {
            let layer = suspect.layer.filter(|_| chart.id == WHOLE).or_else(|| chart.layer_of(suspect.tensor.node));
            layer.is_some_and(|layer| chart.block(entry).layers.contains(&layer.index()))
        })
    }

    pub fn compared(&self) -> Option<&Comparison> {
        self.comparison.as_ref()?.as_ref().ok()
    }

    pub fn pair(&self, record: &Record) -> Option<&Pair> {
        self.compared()?.pair(record.tensor)
    }

    /// Whether it ran the explorer's layers, which are those of the usual signature.
    pub fn shares_layers(&self) -> bool {
        !self.is_of_copy && self.target.signature.is_none()
    }

    /// The values as stored, unless they have to be computed again.
    pub fn kept<'a>(&'a self, record: &'a Record) -> Option<&'a Array> {
        let output = || self.outputs.iter().find(|output| output.tensor == record.tensor)?.array.as_ref().ok();
        record.value.as_ref().or_else(output)
    }

    pub fn is_on_samples(&self) -> bool {
        self.feeds.iter().any(|feed| feed.1.provenance == Provenance::Random)
    }

    /// `on samples`, or nothing.
    pub fn caveat(&self) -> &'static str {
        if self.is_on_samples() { " on samples" } else { "" }
    }
}

impl Class {
    /// `tabby (281)`, or `class 281`
    pub fn title(&self) -> String {
        self.name.as_ref().map_or_else(|| format!("class {}", self.index), |name| format!("{name} ({})", self.index))
    }
}

/// The copy in which a traced function is run has some nodes more.
fn in_open(open: &Model, tensor: OutputRef) -> Option<OutputRef> {
    let graph = open.graphs().get(tensor.node.graph.index())?;
    (tensor.node.node.index() < graph.node_count()).then_some(tensor)
}

fn layer_with(open: &Analysis, node: Instance) -> Option<LayerId> {
    let mut layers = open.layers().layers.iter();
    layers.position(|layer| layer.output.instance == node || layer.nodes.contains(&node)).map(LayerId::new)
}

fn activations(open: &Analysis, job: &Job<'_>, trace: &Trace) -> HashMap<OutputRef, (InstanceOutput, usize)> {
    let fed: HashSet<_> = job.feeds.iter().map(|feed| feed.0.port.tensor).collect();
    let mut calls = HashMap::new();
    for record in &trace.records {
        let Some(tensor) = in_open(open.model(), output_of(job.model(), record.tensor).key()) else { continue };
        let is_stored = || record.is_given || open.value_of(open.model().node(tensor.node)).is_some();
        if fed.contains(&record.tensor) || !is_stored() {
            calls.entry(tensor).or_insert((record.tensor, 0)).1 += 1;
        }
    }
    calls
}

fn fetched(open: &Analysis, job: &Job<'_>, arrays: Vec<Result<Array>>) -> Vec<Fetched> {
    let results: Vec<_> =
        job.outputs.iter().zip(&arrays).filter_map(|(port, array)| Some((port.tensor, array.as_ref().ok()?))).collect();
    let (model, (labels, _)) = (job.model(), labels_of(job, &results));
    let ranked = |label: &str, tensor: InstanceOutput, array: &Array| {
        let quantization = applying(output_of(model, tensor).quantization(), array.dtype());
        let reals = in_real_units(array, quantization).ok()?;
        let scores = Scores::of(&reals).filter(Scores::are_finite)?;
        let file =
            labels[results.iter().position(|result| result.0 == tensor)?].as_ref().filter(|labels| !labels.are_ids);
        if file.is_none() && !scores.are_for_classes(label, quantization.is_some()) {
            return None;
        }
        let names = file.map_or_else(|| names_among(arrays.iter().flatten(), &reals), |file| file.names.clone());
        let row = scores.rows().next()?;
        let class = |index: usize| Class { index, name: names.get(index).cloned(), score: row[index] };
        Some((top(row, TOP_CLASSES).into_iter().map(class).collect::<Vec<_>>(), scores.rows().len()))
    };
    let outputs = job.outputs.iter().zip(&arrays).map(|(port, array)| {
        let ranking = array.as_ref().ok().and_then(|array| ranked(port.label(), port.tensor, array));
        let ((classes, example_count), output) = (ranking.unwrap_or_default(), output_of(model, port.tensor));
        let link = in_open(open.model(), output.key()).or_else(|| in_open(open.model(), trace(model, output).key()));
        let label = port.label().to_owned();
        Fetched { label, tensor: port.tensor, link, array: array.clone(), classes, example_count }
    });
    outputs.collect()
}
