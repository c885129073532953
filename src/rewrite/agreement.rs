//! Running the model and a planned result on the same inputs, and refusing a result that gives other outputs.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::report::Verified;
use super::request::Assignment;
use super::snapshot::Snapshot;
use super::work::Work;
use crate::analysis::check::nan::has_nan;
use crate::error::{Error, ErrorKind, Hint, Result};
use crate::model::{Instance, InstanceOutput, NodeId, Output};
use crate::ops::Trait;
use crate::progress::Progress;
use crate::run::array::Layout;
use crate::run::compare::Gap;
use crate::run::inputs::{Fill, Settings, Source};
use crate::run::{self, Array, Computed, Job, Limits, Observer, Options, Plan, memory};
use crate::tensor::Number;

/// As a share of an output's largest value. Weights that were scaled beforehand round differently in every layer.
const TOLERANCE: f64 = 1e-3;
/// What the runs may take where nobody asked for them, so that a writer stays within its bound on memory.
const MODEST_MEMORY: u64 = 128 << 20;
/// And how long. A random value for a size or a scale can make a model do any amount of work.
const MODEST_TIME: Duration = Duration::from_secs(8);

struct Trial<'t, 'a> {
    work: &'t Work<'a, 't>,
    result: &'t Snapshot,
    progress: &'t Progress,
}

enum Verdict {
    Agrees(Verified),
    Differs(String),
}

/// Ends a run that is still going at this time.
struct Deadline(Option<Instant>);

impl Observer for Deadline {
    fn observe(&mut self, _: &Computed<'_>) -> Result<()> {
        match self.0.is_some_and(|deadline| Instant::now() > deadline) {
            true => Err(Error::over_limit(format!("it takes over {} seconds", MODEST_TIME.as_secs()))),
            false => Ok(()),
        }
    }
}

type Feeds = BTreeMap<InstanceOutput, Array>;

/// The model's job, what it is fed, and what the result is fed.
struct Inputs<'a> {
    source: Job<'a>,
    theirs: Feeds,
    ours: Feeds,
    /// The old and the new number of examples, if that has changed.
    batches: Option<(usize, usize)>,
}

/// Unless the request says, the runs are for the changes that could go wrong unseen.
pub fn is_wanted(Work { request, sources, .. }: &Work<'_, '_>) -> bool {
    let by_default = request.optimize || !request.verify_inputs.is_empty() || sources.is_loosened();
    request.operation.trims() && request.verify.unwrap_or(by_default)
}

/// A trial that cannot be run gives a warning, unless the fault is in what the user fed.
pub fn verify(work: &mut Work<'_, '_>, result: &Snapshot, progress: &Progress) -> Result<()> {
    let mut job = Job { analysis: &result.analysis, signature: None, outputs: Vec::new(), feeds: Vec::new() };
    let outputs = work.ends.outputs.iter().filter(|end| !end.tensor.node.ports().is_empty());
    let (stored, planned): (Vec<_>, Vec<_>) = outputs.filter_map(|end| Some((end.tensor, result.key(end.at)?))).unzip();
    job.outputs = job.output_ports(&planned)?;
    for Assignment { name, value } in &work.request.verify_inputs {
        let found = work.sources.node_named(work.analysis.model(), &work.draft, name).ok().flatten();
        let input = found.and_then(|id| result.key((id, 0))).map_or_else(|| job.input_named(name), |it| job.input(it));
        let fed = input.and_then(|input| job.feed(input, &Source::parse(value)?, &Settings::default()));
        fed.map_err(|error| error.about("--verify-input"))?;
    }
    let verdict = Trial { work, result, progress }.compare(job, &stored);
    // A run that was stopped says nothing of the result.
    progress.advance(0)?;
    match verdict {
        Ok(Verdict::Agrees(verified)) => work.report.verified = Some(verified),
        Ok(Verdict::Differs(how)) => {
            let cause = format!("the result does not compute what the model does: {how}");
            return Err(Error::new(cause).advise("Nothing was written.").hint(Hint::SkipVerifying));
        }
        Err(error) => {
            let remedy = match error.kind == ErrorKind::OverLimit && work.request.verify.is_none() {
                true => "; --verify allows it more, and --verify-input gives it real data",
                false => "",
            };
            work.report.warnings.push(format!("the result is not verified: {}{remedy}", error.cause));
        }
    }
    Ok(())
}

impl<'a> Trial<'_, 'a> {
    fn compare(&self, mut job: Job<'_>, outputs: &[Output<'a>]) -> Result<Verdict> {
        if outputs.is_empty() {
            return Err(Error::new("it has no tensor to compare"));
        }
        let Inputs { source, theirs, ours, batches } =
            memory::limited(self.memory(), || self.inputs(&mut job, outputs))?;
        let mut deadline = Deadline(self.work.request.verify.is_none().then(|| Instant::now() + MODEST_TIME));
        let wanted =
            self.run(&source, theirs, &mut deadline).map_err(|error| error.about("the model could not run"))?;
        let got = match self.run(&job, ours, &mut deadline) {
            Ok(got) => got,
            Err(error) if matches!(error.kind, ErrorKind::OverLimit | ErrorKind::Unsupported) => return Err(error),
            Err(error) => return Ok(Verdict::Differs(format!("it fails at {}", error.cause))),
        };
        let names = job.outputs.iter().map(|port| port.name.as_str());
        match verdict(names.zip(wanted.into_iter().zip(got)), batches)? {
            Verdict::Differs(_) if job.model().graphs().iter().any(|graph| graph.has(Trait::Random)) => {
                Err(Error::new("it draws random numbers, and so differs from one run to the next"))
            }
            verdict => Ok(verdict),
        }
    }

    fn memory(&self) -> u64 {
        if self.work.request.verify.is_some() { Limits::default().memory } else { MODEST_MEMORY }
    }

    /// Gives `job` samples for what the user has not fed, and the model the same.
    fn inputs(&self, job: &mut Job<'_>, outputs: &[Output<'a>]) -> Result<Inputs<'a>> {
        job.complete(&Settings::default())?;
        let (mut ours, mut theirs, mut batches) = (Feeds::new(), Feeds::new(), None);
        let mut source = Job { analysis: self.work.analysis, signature: self.work.ends.signature, ..job.clone() };
        (source.outputs, source.feeds) =
            (source.output_ports(&outputs.iter().map(|it| it.key()).collect::<Vec<_>>())?, Vec::new());
        for (input, reading) in &job.feeds {
            let at = run::output_of(job.model(), input.port.tensor).key();
            let Some(id) = self.result.in_draft(at.node.graph, at.node.node) else { continue };
            let (mut mine, mut stored) = (reading.array.clone(), reading.array.clone());
            if let Some((old, new)) = self.batches(id) {
                (mine, stored, batches) = (repeated(&mine, new)?, repeated(&mine, old)?, Some((old, new)));
            }
            ours.insert(input.port.tensor, mine);
            if let Some(tensor) = self.work.sources.stored(&self.work.draft, (id, at.port)) {
                self.feed(&mut source, &mut theirs, tensor, stored)?;
            }
        }
        for (tensor, array) in &self.work.sources.fixed {
            self.feed(&mut source, &mut theirs, *tensor, array.clone())?;
        }
        // The model may want inputs for what the result does without.
        for input in source.open_inputs().into_iter().filter(|input| !input.is_optional) {
            let sample =
                Source::Filled(Fill::Random, None).read(&source.expected_of_sample(&input), &Settings::default());
            theirs.insert(input.port.tensor, sample?.array);
        }
        Ok(Inputs { source, theirs, ours, batches })
    }

    /// The old and the new number of examples, for an input whose batch has changed.
    fn batches(&self, id: NodeId) -> Option<(usize, usize)> {
        let input = self.work.sources.resized.iter().find(|input| input.id == id)?;
        let (old, new) = (input.old_batch()?, *input.new.dims()?.first()?);
        let open = if old == 2 { 3 } else { 2 };
        Some((usize::try_from(old).ok()?, usize::try_from(new).unwrap_or(open)))
    }

    /// A tensor inside a function is fed in each of its calls.
    fn feed(&self, source: &mut Job<'_>, feeds: &mut Feeds, tensor: Output<'a>, array: Array) -> Result<()> {
        let (graph, node) = (tensor.node.graph().id(), tensor.node.id());
        for (call, _) in self.work.analysis.model().call_tree().calls().filter(|(_, call)| call.graph == graph) {
            feeds.insert(InstanceOutput { instance: Instance { call, node }, port: tensor.port }, array.clone());
        }
        let input = source.input(tensor.key())?;
        let reading = run::inputs::Expected::new(array.dtype(), array.shape()).conform(array)?;
        source.set(input, reading);
        Ok(())
    }

    /// What cannot run is no obstacle if it lies in a branch that is not taken.
    fn run(&self, job: &Job<'_>, feeds: Feeds, deadline: &mut Deadline) -> Result<Vec<Array>> {
        let memory = self.memory();
        let (feeds, arrays): (Vec<_>, Vec<_>) = feeds.into_iter().unzip();
        let fetches = job.outputs.iter().map(|port| port.tensor).collect();
        let plan = Plan::new(job.analysis, run::Request { feeds, fetches, max_memory: memory, streams_weights: true });
        let limits = Limits { memory, ..Limits::default() };
        let outcome = plan.run(
            &arrays,
            Options { limits, keep_going: true, progress: Some(self.progress), observer: Some(deadline) },
        )?;
        outcome.fetched.into_iter().collect::<Result<_>>().map_err(|error| {
            let obstacle = || {
                let clause = plan.describe_obstacles().into_iter().next()?;
                Some(plan.require_runnable().err()?.hints.iter().copied().fold(Error::unsupported(clause), Error::hint))
            };
            outcome.failures.into_iter().next().or_else(obstacle).unwrap_or(error)
        })
    }
}

/// The first example, `count` times. Then batches of two sizes agree even where the examples of one affect each other.
fn repeated(array: &Array, count: usize) -> Result<Array> {
    let one = [&[1], array.dims().get(1..).unwrap_or_default()].concat();
    let dims = [&[count], &one[1..]].concat();
    array.run(0..one.iter().product(), &one)?.pick(&dims, &Layout::broadcast(&one, dims.len()))
}

/// The examples that both have, where the two differ in one axis that is the batch.
fn common_examples(wanted: &Array, got: &Array, batches: (usize, usize)) -> Option<(Array, Array)> {
    let mut unequal = wanted.dims().iter().zip(got.dims()).enumerate().filter(|(_, (one, other))| one != other);
    let (axis, (&old, &new)) = unequal.next().filter(|_| unequal.next().is_none() && wanted.rank() == got.rank())?;
    let mut dims = wanted.dims().to_vec();
    dims[axis] = old.min(new);
    let first = |array: &Array| array.pick(&dims, &Layout::dense(array.dims())).ok();
    first(wanted).zip(first(got)).filter(|_| (old, new) == batches)
}

fn verdict<'n>(
    outputs: impl Iterator<Item = (&'n str, (Array, Array))>,
    batches: Option<(usize, usize)>,
) -> Result<Verdict> {
    let mut verified = Verified { outputs: 0, max_abs: 0.0 };
    for (name, both) in outputs {
        let Some((wanted, got)) = batches.map_or(Some(both.clone()), |it| common_examples(&both.0, &both.1, it)) else {
            continue;
        };
        if (wanted.dtype(), wanted.dims()) != (got.dtype(), got.dims()) {
            return Ok(Verdict::Differs(format!("{name} is {got}, where the model gives {wanted}")));
        }
        let Gap { max_abs, magnitude, .. } = Gap::between(&wanted, &got)?;
        let is_inexact = matches!(wanted.dtype().number(), Number::Float | Number::Complex);
        if max_abs > if is_inexact { TOLERANCE * magnitude } else { 0.0 } {
            let how = format!("{name} differs by up to {max_abs:.2e}, among values up to {magnitude:.2e}");
            return Ok(Verdict::Differs(how));
        }
        if magnitude == 0.0 && has_nan(&wanted.values()?, &Progress::default()) {
            return Err(Error::new(format!("{name} is NaN in the model too, so there is nothing to compare")));
        }
        verified = Verified { outputs: verified.outputs + 1, max_abs: verified.max_abs.max(max_abs) };
    }
    match verified.outputs {
        0 => Err(Error::new("it runs, but no output has an axis along which the examples could be compared")),
        _ => Ok(Verdict::Agrees(verified)),
    }
}
