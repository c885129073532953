//! Planning a run: which nodes the fetches need, with their attributes decoded and their weights loaded.

mod frames;
mod needs;
mod program;
mod setup;
mod steps;

pub(super) use program::{Action, Program, Read, Step};

use super::memory;
use crate::analysis::Analysis;
use crate::error::{Error, ErrorKind, Hint, Result};
use crate::model::{Instance, InstanceOutput, Model, ROOT};
use crate::sorting::order_by;
use crate::text::{counted, first_few};
use needs::Needs;
use steps::Planner;

/// Any tensor can be fed or fetched, in any call of any function.
#[derive(Clone, Debug)]
pub struct Request {
    pub feeds: Vec<InstanceOutput>,
    /// Of a tensor in a loop, a run gives the last value.
    pub fetches: Vec<InstanceOutput>,
    /// The bytes that weights may take where they cannot be used in place.
    pub max_memory: u64,
    /// Each large constant is loaded when its turn comes, and freed after its last use. That suits a single run.
    pub streams_weights: bool,
}

impl Request {
    pub fn new(feeds: Vec<InstanceOutput>, fetches: Vec<InstanceOutput>) -> Self {
        Self { feeds, fetches, max_memory: memory::DEFAULT_LIMIT, streams_weights: false }
    }
}

/// A tensor of the main graph.
#[cfg(test)]
pub fn in_main(tensor: crate::model::Output<'_>) -> InstanceOutput {
    needs::in_call(ROOT, tensor)
}

/// A node that the fetches need, and that cannot run.
#[derive(Clone, Debug)]
pub enum Obstacle {
    /// An input that the request does not feed.
    Unfed(InstanceOutput),
    /// An op or a setting that is not implemented, or a node or a weight that is damaged.
    Refused(Instance, Error),
}

pub struct Plan<'a> {
    pub(super) model: &'a Model,
    pub(super) request: Request,
    /// Indexed by `Callee`.
    pub(super) programs: Vec<Program>,
    /// What a run consists of, in order.
    pub(super) entries: Vec<usize>,
    obstacles: Vec<Obstacle>,
}

impl<'a> Plan<'a> {
    /// Never fails: what cannot run is listed in [`Plan::obstacles`], and the rest still can.
    pub fn new(analysis: &'a Analysis, request: Request) -> Self {
        let model = analysis.model();
        let mut planner = Planner::new(analysis, request.streams_weights);
        let entries = memory::limited(request.max_memory, || {
            let mut needs = Needs::new(model, &request.feeds);
            needs.fetch(&request.fetches);
            let setup = setup::needs(analysis, &needs, &request.feeds);
            let roots = model.call_tree().calls().take_while(|(_, call)| call.caller.is_none());
            let mut entries = Vec::from_iter(setup.map(|setup| planner.plan(&setup, ROOT)));
            entries.extend(roots.map(|(root, _)| planner.plan(&needs, root)));
            entries
        });
        Self { model, request, programs: planner.programs, entries, obstacles: planner.obstacles }
    }

    pub fn obstacles(&self) -> &[Obstacle] {
        &self.obstacles
    }

    /// How far a whole run advances its `Progress`.
    pub fn step_count(&self) -> u64 {
        self.entries.iter().map(|&entry| self.programs[entry].steps.len() as u64).sum()
    }

    /// Fails with all obstacles in one message, each op and setting once.
    pub fn require_runnable(&self) -> Result<()> {
        if self.obstacles.is_empty() {
            return Ok(());
        }
        let mut error = Error::unsupported(format!("the model cannot run: {}", self.describe_obstacles().join("; ")));
        for obstacle in &self.obstacles {
            if let Obstacle::Refused(_, refusal) = obstacle
                && !refusal.hints.iter().all(|hint| error.hints.contains(hint))
            {
                error.hints.extend(&refusal.hints);
            }
        }
        let is_limit = |it: &Obstacle| matches!(it, Obstacle::Refused(_, error) if error.kind == ErrorKind::OverLimit);
        if self.obstacles.iter().any(is_limit) {
            error.kind = ErrorKind::OverLimit;
        }
        Err(error.hint(Hint::KeepGoing))
    }

    /// A clause for each kind of obstacle, such as `Qr: the op is not supported (2 nodes: a, b)`.
    pub fn describe_obstacles(&self) -> Vec<String> {
        let describe = |obstacle: &Obstacle| match obstacle {
            Obstacle::Unfed(tensor) => ("an input is not fed".to_owned(), self.model.instance(tensor.instance).name()),
            Obstacle::Refused(instance, error) => {
                let node = self.model.instance(*instance);
                (format!("{}: {}", node.op(), error.cause), node.name())
            }
        };
        let all: Vec<_> = self.obstacles.iter().map(describe).collect();
        let line = |alike: &[usize]| match (&all[alike[0]], alike.len()) {
            ((kind, only), 1) => format!("{kind} ({only})"),
            ((kind, _), count) => {
                format!("{kind} ({}: {})", counted(count, "node"), first_few(alike.iter().map(|&at| all[at].1), count))
            }
        };
        let order = order_by(all.len(), &|one, other| all[one].0.cmp(&all[other].0));
        order.chunk_by(|&one, &other| all[one].0 == all[other].0).map(line).collect()
    }
}
