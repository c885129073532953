//! Following calls, branches and loops into functions, once for each different set of arguments.

use std::rc::Rc;
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};

use super::fact::{Content, Fact, Outputs};
use super::rules::Context;
use super::walk::{MAX_ROUNDS, walk};
use super::{Conflict, GivenShapes, GraphShapes, MultiplyAdds, Shapes};
use crate::model::{Graph, GraphId, Model, Node, NodeId};
use crate::operation::num::{Num, Symbol};
use crate::tensor::Shape;

/// Deeper calls are not followed, which bounds the stack. Their functions are walked on their own later.
const MAX_DEPTH: usize = 40;
/// Calls can multiply without end. After this much work, a function is walked just once more, for any arguments.
const STEPS_PER_NODE: usize = 24;
const FREE_STEPS: usize = 1 << 19;
/// Past this many different sets of outputs, values are no longer followed, which bounds the memory.
const MAX_WITH_NUMBERS: usize = 1 << 19;
/// A function reports no more than these to each caller.
const CONFLICTS_PER_CALL: usize = 4;
/// A call that takes its count of outputs from its function, at no cost to the file, is believed up to this.
const FREE_RESULTS: usize = 256;

/// What a graph does with one set of arguments.
pub struct Run {
    pub results: Outputs,
    pub cost: MultiplyAdds,
    pub conflicts: Vec<Conflict>,
}

pub struct Engine<'a> {
    pub model: &'a Model,
    given: HashMap<NodeId, Vec<(usize, Shape)>>,
    graphs: Vec<Option<GraphShapes>>,
    /// Graphs that are being walked, so that a call of one is recursion.
    active: Vec<bool>,
    /// Graphs that later calls no longer add to.
    sealed: Vec<bool>,
    /// Functions that something runs on arguments which were not followed.
    unfollowed: Vec<GraphId>,
    runs: HashMap<(GraphId, Vec<Fact>), Rc<Run>>,
    shared: HashSet<Arc<Outputs>>,
    symbols: HashMap<(NodeId, usize, usize), Symbol>,
    depth: usize,
    steps_left: usize,
}

pub fn infer(model: &Model, given: &GivenShapes) -> Shapes {
    let mut engine = Engine::new(model, given);
    let mut conflicts = engine.run_alone(model.main());
    // Given shapes ask about a run of the main graph, so functions that it never calls must not blur the answer.
    if !given.is_empty() {
        engine.sealed = engine.graphs.iter().map(Option::is_some).collect();
    }
    let unreached = |engine: &Engine<'_>, graph: &Graph| engine.graphs[graph.id()].is_none();
    let mut is_called = vec![false; model.graphs().len()];
    for node in model.functions().iter().filter(|graph| unreached(&engine, graph)).flat_map(Graph::listed_nodes) {
        model.callees(node).iter().filter_map(|callee| callee.graph).for_each(|callee| is_called[callee.id()] = true);
    }
    // Callers go first, since they know more about the arguments.
    let (called, uncalled): (Vec<_>, Vec<_>) = model.functions().iter().partition(|graph| is_called[graph.id()]);
    for graph in uncalled.into_iter().chain(called) {
        if unreached(&engine, graph) {
            engine.run_alone(graph);
        }
    }
    let mut seen = HashSet::new();
    conflicts.retain(|conflict| seen.insert(conflict.node));
    Shapes { graphs: engine.graphs.into_iter().map(Option::unwrap_or_default).collect(), conflicts }
}

impl<'a> Engine<'a> {
    fn new(model: &'a Model, shapes: &GivenShapes) -> Self {
        let mut given = HashMap::<_, Vec<_>>::new();
        for (output, shape) in shapes {
            given.entry(output.node.node).or_default().push((output.port, shape.clone()));
        }
        let count = model.graphs().len();
        Self {
            model,
            given,
            graphs: model.graphs().iter().map(|_| None).collect(),
            active: vec![false; count],
            sealed: vec![false; count],
            unfollowed: Vec::new(),
            runs: HashMap::new(),
            shared: HashSet::new(),
            symbols: HashMap::new(),
            depth: 0,
            steps_left: FREE_STEPS + STEPS_PER_NODE * model.graphs().iter().map(Graph::node_count).sum::<usize>(),
        }
    }

    /// The ports of a node of the main graph that the user gave shapes for.
    pub fn given_for(&self, node: NodeId) -> &[(usize, Shape)] {
        self.given.get(&node).map_or(&[], Vec::as_slice)
    }

    pub fn symbol(&mut self, node: NodeId, port: usize, axis: usize) -> Symbol {
        let fresh = Symbol::new(self.symbols.len(), axis == 0);
        *self.symbols.entry((node, port, axis)).or_insert(fresh)
    }

    pub fn spend(&mut self, steps: usize) {
        self.steps_left = self.steps_left.saturating_sub(steps);
    }

    pub fn share(&mut self, mut outputs: Outputs) -> Arc<Outputs> {
        if let Some(shared) = self.shared.get(&outputs) {
            return shared.clone();
        }
        if self.shared.len() > MAX_WITH_NUMBERS {
            let is_long = |fact: &&mut Fact| matches!(&fact.content, Content::Numbers(numbers) if numbers.len() > 8);
            outputs.facts_mut().filter(is_long).for_each(|fact| fact.content = Content::Unknown);
        }
        self.shared.get_or_insert(Arc::new(outputs)).clone()
    }

    /// For a node that may run functions in its own way, as datasets do.
    pub fn note_other_callers(&mut self, node: Node<'_>) {
        if !self.model.functions().is_empty() {
            self.unfollowed.extend(self.model.callees(node).iter().filter_map(|callee| Some(callee.graph?.id())));
        }
    }

    pub fn call(&mut self, context: &Context<'_>) -> Option<Outputs> {
        let callee = self.model.function(context.node.op()).or_else(|| self.named(context, "f").pop()?)?;
        let run = self.run_for(context, callee, alive(&context.inputs))?;
        context.include(run.cost, first_conflicts(&run));
        Some(run.results.clone())
    }

    /// `If` and `Case`.
    pub fn branch(&mut self, context: &Context<'_>) -> Option<Outputs> {
        let mut branches = self.named(context, "branches");
        let chosen = context.int(0).filter(|_| context.dims(0) == Some(&[]));
        let chosen = if branches.is_empty() {
            branches = [self.named(context, "else_branch"), self.named(context, "then_branch")].concat();
            chosen.filter(|_| branches.len() == 2).map(|condition| usize::from(condition != 0))
        } else {
            // An index out of range takes the last branch.
            chosen.map(|index| usize::try_from(index).unwrap_or(usize::MAX).min(branches.len() - 1))
        };
        let arguments = alive(context.inputs.get(1..)?);
        let mut runs: Vec<_> =
            branches.iter().map(|&branch| self.run_for(context, branch?, arguments.clone())).collect();
        if let Some(chosen) = chosen {
            runs = vec![runs.swap_remove(chosen)];
        }
        let outputs = runs.into_iter().collect::<Option<Vec<_>>>().and_then(|runs| {
            let cost = runs.iter().map(|run| run.cost).reduce(MultiplyAdds::costlier)?;
            // A branch that cannot take these shapes may be there for other ones.
            let all_fail = runs.iter().all(|run| !run.conflicts.is_empty());
            context.include(cost, if all_fail { first_conflicts(&runs[0]) } else { &[] });
            runs.iter().map(|run| run.results.clone()).reduce(|ours, theirs| ours.join(&theirs))
        });
        Some(with_declared_shapes(context, outputs))
    }

    /// `While`.
    pub fn while_loop(&mut self, context: &Context<'_>) -> Option<Outputs> {
        let settled = self.named(context, "body").pop().flatten().and_then(|body| self.settle(context, body));
        if let Some(condition) = self.named(context, "cond").pop().flatten() {
            self.run_for(context, condition, settled.clone().unwrap_or_default());
        }
        Some(with_declared_shapes(context, settled.map(Outputs::from_iter)))
    }

    /// What holds for the loop's variables in every iteration.
    fn settle(&mut self, context: &Context<'_>, body: &Graph) -> Option<Vec<Fact>> {
        let mut state = alive(&context.inputs);
        for round in 1.. {
            let run = self.run_for(context, body, state.clone())?;
            let next: Vec<_> = state.iter().enumerate().map(|(port, fact)| fact.join(run.results.port(port))).collect();
            if next == state {
                context.include(run.cost.looped(), first_conflicts(&run));
                break;
            }
            state = if round < MAX_ROUNDS { next } else { vec![Fact::default(); state.len()] };
        }
        Some(state)
    }

    fn named(&self, context: &Context<'_>, attr: &str) -> Vec<Option<&'a Graph>> {
        let value = context.node.attr(attr).unwrap_or_default();
        value.function_names().map(|name| self.model.function(name)).collect()
    }

    fn run_for(&mut self, context: &Context<'_>, callee: &Graph, arguments: Vec<Fact>) -> Option<Rc<Run>> {
        let is_modest = callee.function()?.results.len() <= FREE_RESULTS + context.node.encoded().len();
        if self.active[callee.id()] || self.depth >= MAX_DEPTH || !is_modest {
            self.unfollowed.push(callee.id());
            context.count(&[Num::Unknown]);
            return None;
        }
        self.spend(arguments.len());
        Some(self.run(callee, if self.steps_left > 0 { arguments } else { Vec::new() }))
    }

    /// Walks a graph for any arguments, and then the functions that this could not follow.
    fn run_alone(&mut self, graph: &Graph) -> Vec<Conflict> {
        let conflicts = self.run(graph, Vec::new()).conflicts.clone();
        while let Some(id) = self.unfollowed.pop() {
            self.run(self.model.graph(id), Vec::new());
        }
        conflicts
    }

    fn run(&mut self, graph: &Graph, arguments: Vec<Fact>) -> Rc<Run> {
        let key = (graph.id(), arguments);
        if let Some(run) = self.runs.get(&key) {
            return run.clone();
        }
        (self.active[graph.id()], self.depth) = (true, self.depth + 1);
        let (shapes, run) = walk(self, graph, &key.1);
        (self.active[graph.id()], self.depth) = (false, self.depth - 1);
        self.graphs[graph.id()] = Some(match self.graphs[graph.id()].take() {
            Some(earlier) if self.sealed[graph.id()] => earlier,
            Some(earlier) => self.in_common(earlier, shapes),
            None => shapes,
        });
        self.runs.entry(key).or_insert(Rc::new(run)).clone()
    }

    fn in_common(&mut self, mut ours: GraphShapes, theirs: GraphShapes) -> GraphShapes {
        for (ours, theirs) in ours.outputs.iter_mut().zip(&theirs.outputs) {
            if !Arc::ptr_eq(ours, theirs) {
                *ours = self.share(ours.join(theirs));
            }
        }
        for (node, cost) in theirs.costs {
            let ours = ours.costs.entry(node).or_insert(cost);
            if *ours != cost {
                *ours = MultiplyAdds { uncounted: 1, ..MultiplyAdds::default() };
            }
        }
        ours
    }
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
