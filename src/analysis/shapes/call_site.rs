//! Nodes that run functions: calls, branches, loops and Keras's nested models.

use super::conflict::Conflict;
use super::cost::MultiplyAdds;
use super::engine::{Callees, Engine, MAX_ROUNDS, Run, RunId};
use super::fact::{Fact, Outputs};
use super::rules::{Context, keras, trips};
use crate::model::Graph;
use crate::operation::KerasCall;
use crate::operation::num::Num;
use crate::ops::{Dialect, Family};
use crate::tensor::Shape;

/// A function reports no more than these to each caller.
const CONFLICTS_PER_CALL: usize = 4;

// The attributes that name each function, in TensorFlow and in TFLite.
const THEN: &[&str] = &["then_branch", "then_subgraph_index"];
const ELSE: &[&str] = &["else_branch", "else_subgraph_index"];
const BRANCHES: &[&str] = &["branches", "branch_subgraph_indices"];
const CONDITION: &[&str] = &["cond", "cond_subgraph_index"];
const BODY: &[&str] = &["body", "body_subgraph_index"];

pub struct CallSite<'a, 'model> {
    pub engine: &'a mut Engine<'model>,
    pub context: &'a Context<'a>,
    /// The last run of each function is noted here.
    pub callees: &'a mut Callees,
}

impl<'model> CallSite<'_, 'model> {
    pub fn call(mut self, attr: &str) -> Option<Outputs> {
        let node = self.context.node;
        let by_op = self.engine.model.function(node.op()).filter(|_| node.graph().dialect() == Dialect::TensorFlow);
        let callee = by_op.or_else(|| self.function(&[attr]))?;
        self.results(callee, alive(&self.context.inputs))
    }

    pub fn layer(mut self) -> Option<Outputs> {
        let (context, layer) = (self.context, KerasCall::of(self.context.node)?);
        let Some(model) = self.function(&["model"]) else { return keras::outputs(context, layer) };
        let count = model.function()?.arguments.len();
        let mut call =
            |arguments: Vec<Fact>| self.results(model, if arguments.len() == count { arguments } else { Vec::new() });
        match context.node.family() {
            Some(Family::TimeDistributed) => keras::each_step(context, layer, |step| call(vec![step.clone()])),
            _ => call(layer.inputs().into_iter().map(|position| context.input(position).clone()).collect()),
        }
    }

    /// `If` and `Case`.
    pub fn branch(mut self) -> Option<Outputs> {
        let context = self.context;
        let mut branches = self.functions(BRANCHES);
        let chosen = context.int(0).filter(|_| context.dims(0) == Some(&[]));
        let chosen = if branches.is_empty() {
            branches = [self.functions(ELSE), self.functions(THEN)].concat();
            chosen.filter(|_| branches.len() == 2).map(|condition| usize::from(condition != 0))
        } else {
            // An index out of range takes the last branch.
            chosen.map(|index| usize::try_from(index).unwrap_or(usize::MAX).min(branches.len() - 1))
        };
        let arguments = alive(context.inputs.get(1..)?);
        let mut runs: Vec<_> = branches.iter().map(|&branch| self.run(branch?, arguments.clone())).collect();
        if let Some(chosen) = chosen {
            runs = vec![runs.swap_remove(chosen)];
        }
        let runs = runs.into_iter().map(|run| Some(&self.engine.runs[run?])).collect::<Option<Vec<_>>>();
        Some(with_declared_shapes(context, runs.and_then(|runs| any_of(context, &runs))))
    }

    pub fn while_loop(mut self) -> Option<Outputs> {
        let (condition, body) = (self.function(CONDITION), self.function(BODY));
        let settled = body.and_then(|body| self.fixed_point(body));
        let variables = settled.as_ref().map(|(variables, _)| variables.clone());
        let tested = condition.and_then(|condition| self.run(condition, variables.clone().unwrap_or_default()));
        if let Some((body, (_, run))) = body.zip(settled) {
            let (runs, context) = (&self.engine.runs, self.context);
            let trip_count = condition.zip(tested).and_then(|(condition, tested)| {
                trips::of_functions(context, (condition, &runs[tested].shapes), (body, &runs[run].shapes))
            });
            context.include(runs[run].cost.repeated(trip_count), first_conflicts(&runs[run]));
        }
        Some(with_declared_shapes(self.context, variables.map(Outputs::from_iter)))
    }

    /// What holds for a loop's variables in every iteration, and the run of the body on that.
    ///
    /// The variables start as the loop's inputs, and are joined with what the body makes of them until that changes
    /// nothing. One that starts as `[1, 8]` and gains a row each time is `[?, 8]` after the first round, and stays so.
    fn fixed_point(&mut self, body: &Graph) -> Option<(Vec<Fact>, RunId)> {
        let (mut variables, mut round) = (alive(&self.context.inputs), 0);
        loop {
            let run = self.run(body, variables.clone())?;
            let results = &self.engine.runs[run].results;
            let next: Vec<_> = variables.iter().enumerate().map(|(port, fact)| fact.join(results.port(port))).collect();
            if next == variables {
                return Some((variables, run));
            }
            round += 1;
            variables = if round < MAX_ROUNDS { next } else { vec![Fact::default(); variables.len()] };
        }
    }

    /// Those in the first of these attributes that the node has. `None` for one that the file lacks.
    fn functions(&self, attrs: &[&str]) -> Vec<Option<&'model Graph>> {
        let value = attrs.iter().find_map(|attr| self.context.node.attr(attr)).unwrap_or_default();
        value.function_names().map(|name| self.engine.model.function(name)).collect()
    }

    fn function(&self, attrs: &[&str]) -> Option<&'model Graph> {
        self.functions(attrs).pop()?
    }

    /// The results of a function that runs once, whose multiply-adds and conflicts are then the node's.
    fn results(&mut self, callee: &Graph, arguments: Vec<Fact>) -> Option<Outputs> {
        let run = self.run(callee, arguments)?;
        any_of(self.context, &[&self.engine.runs[run]])
    }

    fn run(&mut self, callee: &Graph, arguments: Vec<Fact>) -> Option<RunId> {
        let run = self.engine.run_for(self.context.node, callee, arguments);
        match run {
            Some(run) => drop(self.callees.insert((self.context.node.id(), callee.id()), run)),
            None => self.context.count(&[Num::Unknown]),
        }
        run
    }
}

/// For a node that makes one of these runs.
fn any_of(context: &Context<'_>, runs: &[&Run]) -> Option<Outputs> {
    let cost = runs.iter().map(|run| run.cost).reduce(MultiplyAdds::costlier)?;
    // A branch that cannot take these shapes may be there for other ones.
    let all_fail = runs.iter().all(|run| !run.conflicts.is_empty());
    context.include(cost, if all_fail { first_conflicts(runs[0]) } else { &[] });
    runs.iter().map(|run| run.results.clone()).reduce(|ours, theirs| ours.join(&theirs))
}

fn alive(inputs: &[&Fact]) -> Vec<Fact> {
    inputs.iter().map(|input| input.alive()).collect()
}

fn first_conflicts(run: &Run) -> &[Conflict] {
    &run.conflicts[..run.conflicts.len().min(CONFLICTS_PER_CALL)]
}

fn with_declared_shapes(context: &Context<'_>, outputs: Option<Outputs>) -> Outputs {
    let mut outputs = outputs.unwrap_or_default();
    let declared = context.node.attr_list("output_shapes").unwrap_or_default().shape;
    context.refine(&mut outputs, &declared.iter().map(Shape::from).collect::<Vec<_>>());
    outputs
}
