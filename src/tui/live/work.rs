//! The part of a run that takes place on another thread.

use super::comparison::Comparison;
use super::request::Request;
use super::run::Run;
use crate::analysis::Analysis;
use crate::error::{Error, Hint, Result};
use crate::model::InstanceOutput;
use crate::run::compare::{self, Ran, feed_both, same_outputs};
use crate::run::inputs::{Fill, Source};
use crate::run::trace::{Keep, Trace};
use crate::run::{Array, Computed, Input, Job, Limits, Observer, Options};
use crate::tui::job::Running;

pub enum Report<T> {
    /// What is going on, and how many percent of it are done.
    Progress(&'static str, u64),
    Done(Result<T>),
}

pub enum Ending {
    /// Nothing was computed, since these cannot run.
    Obstacles(Vec<String>),
    Ran(Box<Run>),
}

/// `other` is the model to compare with.
pub fn run(
    open: &Analysis,
    other: Option<&Analysis>,
    request: Request,
    running: &Running<Report<Ending>>,
) -> Result<Ending> {
    let (mut job, sources) = (request.target.job(open)?, request.sources()?);
    let both = other.map(|other| fed_alike(open, other, &request, sources.clone()));
    if let Some(Ok([ours, _])) = &both {
        job.feeds = ours.feeds.clone();
    }
    feed_the_rest(&mut job, &sources, &request)?;
    let plan = job.plan(Limits::default());
    if !request.skips_obstacles && !plan.obstacles().is_empty() {
        return Ok(Ending::Obstacles(plan.describe_obstacles()));
    }
    let (mut trace, keep) = (Trace::default(), Keep { histograms: true, value_bytes: request.value_bytes });
    let percent = |percent| Report::Progress("Running", percent);
    let outcome = running.watch(plan.step_count(), percent, |progress| {
        let observer: &mut dyn Observer = &mut trace.recorder(job.model(), keep);
        let options =
            Options { keep_going: true, progress: Some(progress), observer: Some(observer), ..Options::default() };
        plan.run(&job.arrays(), options)
    })?;
    let comparison = both.map(|jobs| compare(&jobs?, running));
    Ok(Ending::Ran(Box::new(Run::new(open, request.target, (&job, &plan), (outcome, trace), comparison))))
}

fn fed_alike<'a>(
    open: &'a Analysis,
    other: &'a Analysis,
    request: &Request,
    sources: Vec<(Input, Source)>,
) -> Result<[Job<'a>; 2]> {
    let signature = request.target.signature.as_deref();
    let theirs = Job::new(other, signature.filter(|_| !other.model().signatures.is_empty()), &[]);
    let mut jobs = [Job::new(open, signature, &[])?, theirs.map_err(|error| blame("B", error))?];
    same_outputs(&mut jobs)?;
    feed_both(&mut jobs, sources, &request.settings)?;
    Ok(jobs)
}

/// A comparison has fed only what the outputs that both models have need.
fn feed_the_rest(job: &mut Job<'_>, sources: &[(Input, Source)], request: &Request) -> Result<()> {
    let wants_samples = !sources.iter().any(|(input, _)| input.is_data());
    for input in job.open_inputs() {
        match sources.iter().find(|source| source.0.port.tensor == input.port.tensor) {
            Some((_, source)) => job.feed(input, source, &request.settings)?,
            None if wants_samples && input.is_data() => {
                job.feed(input, &Source::Filled(Fill::Random, None), &request.settings)?;
            }
            None => {}
        }
    }
    job.complete(&request.settings)
}

fn compare(jobs: &[Job<'_>; 2], running: &Running<Report<Ending>>) -> Result<Comparison> {
    let run = |side: usize| {
        let (plan, doing) = (jobs[side].plan(Limits::default()), ["Comparing: A", "Comparing: B"][side]);
        let percent = |percent| Report::Progress(doing, percent);
        running
            .watch(plan.step_count(), percent, |progress| Ran::new(&jobs[side], &plan, Limits::default(), progress))
            .map_err(|error| blame(["A", "B"][side], error))
    };
    let runs = [run(0)?, run(1)?];
    Ok(Comparison::new(&runs, &compare::Report::new(&runs)?))
}

/// A comparison cannot go on past an obstacle.
fn blame(side: &str, mut error: Error) -> Error {
    error.hints.retain(|&hint| hint != Hint::KeepGoing);
    error.about(side)
}

/// Repeats the run until it has given the tensor `turns` times. A plan for that tensor alone could draw other random
/// numbers, or miss a write to a variable.
pub fn compute_again(
    open: &Analysis,
    run: &Run,
    (tensor, turns): (InstanceOutput, u64),
    running: &Running<Report<Array>>,
) -> Result<Array> {
    let job = Job { feeds: run.feeds.clone(), ..run.target.job(open)? };
    let (plan, mut catcher) = (job.plan(Limits::default()), Catcher { tensor, turns, caught: None });
    let percent = |percent| Report::Progress("Computing it again", percent);
    let ended = running.watch(plan.step_count(), percent, |progress| {
        let options =
            Options { keep_going: true, progress: Some(progress), observer: Some(&mut catcher), ..Options::default() };
        plan.run(&job.arrays(), options)
    });
    catcher.caught.ok_or_else(|| ended.err().unwrap_or_else(|| Error::missing("the tensor was not computed this time")))
}

struct Catcher {
    tensor: InstanceOutput,
    /// Those that are still to come.
    turns: u64,
    caught: Option<Array>,
}

impl Observer for Catcher {
    fn observe(&mut self, computed: &Computed<'_>) -> Result<()> {
        let outputs = if computed.instance == self.tensor.instance { computed.outputs } else { &[] };
        let Some((_, array)) = outputs.iter().find(|output| output.0 == self.tensor.port) else { return Ok(()) };
        self.turns = self.turns.saturating_sub(1);
        if self.turns > 0 {
            return Ok(());
        }
        self.caught = Some(array.clone());
        Err(Error::stopped())
    }
}
