//! Walking each function once for each different set of arguments, within a bound on the work.

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};

use super::conflict::Conflict;
use super::cost::MultiplyAdds;
use super::fact::{Content, Fact, Outputs};
use super::graph_shapes::GraphShapes;
use super::stated::Trust;
use super::walk::walk;
use crate::model::{Graph, GraphId, MAIN, Model, Node, NodeId, NodeRef, OutputRef};
use crate::operation::num::Symbol;
use crate::ops::Dialect;
use crate::tensor::Shape;

/// A loop whose shapes still change after this many rounds is given up on. Real ones settle in two or three.
pub const MAX_ROUNDS: usize = 8;
/// Deeper calls are not followed, which bounds the stack. Their functions are walked on their own later.
const MAX_DEPTH: usize = 40;
/// Calls can multiply without end. After this much work, a function is walked just once more, for any arguments.
const STEPS_PER_NODE: usize = 24;
const FREE_STEPS: usize = 1 << 19;
/// Past this many different sets of outputs, values are no longer followed, which bounds the memory.
const MAX_WITH_NUMBERS: usize = 1 << 19;
/// A call that takes its count of outputs from its function, at no cost to the file, is believed up to this.
const FREE_RESULTS: usize = 256;

pub type GivenShapes = HashMap<OutputRef, Shape>;

/// A position in the engine's list of runs.
pub type RunId = usize;

/// For a node and a function that it runs, the run that holds there.
pub type Callees = HashMap<(NodeId, GraphId), RunId>;

/// What a graph does with one set of arguments.
pub struct Run {
    pub shapes: Arc<GraphShapes>,
    pub results: Outputs,
    pub cost: MultiplyAdds,
    pub conflicts: Vec<Conflict>,
    pub callees: Callees,
}

/// All that the engine finds.
pub struct Inferred {
    /// For each graph, what holds in all of its calls.
    pub graphs: Vec<Arc<GraphShapes>>,
    /// For each call in the model's call tree, what holds in it.
    pub calls: Vec<Arc<GraphShapes>>,
    /// The earliest first.
    pub conflicts: Vec<Conflict>,
}

pub struct Engine<'a> {
    pub model: &'a Model,
    pub trust: Trust,
    pub runs: Vec<Run>,
    /// For each node of the main graph, whether to walk it. `None` walks all.
    pub part: Option<&'a [bool]>,
    given: HashMap<NodeRef, Vec<(usize, Shape)>>,
    graphs: Vec<Option<Arc<GraphShapes>>>,
    /// Graphs that are being walked, so that a call of one is recursion.
    active: Vec<bool>,
    /// Graphs that later calls no longer add to.
    sealed: Vec<bool>,
    /// Functions that something runs on arguments which were not followed.
    unfollowed: Vec<GraphId>,
    by_arguments: HashMap<(GraphId, Vec<Fact>), RunId>,
    shared: HashSet<Arc<Outputs>>,
    symbols: HashMap<(NodeId, usize, usize), Symbol>,
    depth: usize,
    steps_left: usize,
}

pub fn infer(model: &Model, given: &GivenShapes) -> Inferred {
    let mut engine = Engine::new(model, given);
    let main = engine.run_alone(model.main());
    let mut conflicts = engine.runs[main].conflicts.clone();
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
            let run = engine.run_alone(graph);
            if given.keys().any(|tensor| tensor.node.graph == graph.id()) {
                conflicts.extend_from_slice(&engine.runs[run].conflicts);
            }
        }
    }
    let mut seen = HashSet::new();
    conflicts.retain(|conflict| seen.insert(conflict.node));
    let graphs: Vec<_> = engine.graphs.into_iter().map(Option::unwrap_or_default).collect();
    let calls = by_call(model, &engine.runs, main, &graphs);
    Inferred { graphs, calls, conflicts }
}

/// The main graph's shapes at the nodes of `part`, which must include their sources.
pub fn infer_part(model: &Model, part: &[bool]) -> Arc<GraphShapes> {
    let mut engine = Engine { part: Some(part), ..Engine::new(model, &GivenShapes::new()) };
    let main = engine.run(model.main(), Vec::new());
    engine.runs[main].shapes.clone()
}

/// Follows the call tree through the runs. A call that was not followed has what holds in all calls of its function.
fn by_call(model: &Model, runs: &[Run], main: RunId, graphs: &[Arc<GraphShapes>]) -> Vec<Arc<GraphShapes>> {
    let (mut found, mut shapes) = (Vec::<Option<RunId>>::new(), Vec::new());
    for (_, call) in model.call_tree().calls() {
        let run = match call.caller {
            Some(caller) => {
                found[caller.call].and_then(|run| runs[run].callees.get(&(caller.node, call.graph)).copied())
            }
            None => (call.graph == MAIN).then_some(main),
        };
        found.push(run);
        shapes.push(run.map_or(&graphs[call.graph], |run| &runs[run].shapes).clone());
    }
    shapes
}

fn trust(model: &Model, given: &GivenShapes) -> Trust {
    let is_as_declared = |(&tensor, shape): (&OutputRef, &Shape)| shape.refines(&model.output(tensor).stored_shape());
    match model.dialect() {
        Dialect::Tflite if given.is_empty() => Trust::Full,
        Dialect::Tflite if given.iter().all(is_as_declared) => Trust::Gaps,
        Dialect::Tflite => Trust::Ranks,
        Dialect::TensorFlow | Dialect::Keras | Dialect::Checkpoint => Trust::Full,
    }
}

impl<'a> Engine<'a> {
    fn new(model: &'a Model, shapes: &GivenShapes) -> Self {
        let mut given = HashMap::<_, Vec<_>>::new();
        for (output, shape) in shapes {
            given.entry(output.node).or_default().push((output.port, shape.clone()));
        }
        let count = model.graphs().len();
        Self {
            model,
            trust: trust(model, shapes),
            runs: Vec::new(),
            part: None,
            given,
            graphs: model.graphs().iter().map(|_| None).collect(),
            active: vec![false; count],
            sealed: vec![false; count],
            unfollowed: Vec::new(),
            by_arguments: HashMap::new(),
            shared: HashSet::new(),
            symbols: HashMap::new(),
            depth: 0,
            steps_left: FREE_STEPS + STEPS_PER_NODE * model.graphs().iter().map(Graph::node_count).sum::<usize>(),
        }
    }

    /// The ports of a node that the user gave shapes for.
    pub fn given_for(&self, node: NodeRef) -> &[(usize, Shape)] {
        self.given.get(&node).map_or(&[], Vec::as_slice)
    }

    pub fn symbol(&mut self, node: NodeId, port: usize, axis: usize) -> Symbol {
        // The inputs of a Keras model make one batch. So do TFLite's, where the symbol serves only to count work.
        let shares_batch = match self.model.dialect() {
            Dialect::Keras => true,
            Dialect::Tflite => self.given.is_empty(),
            Dialect::TensorFlow | Dialect::Checkpoint => false,
        };
        let key = if shares_batch && axis == 0 { Default::default() } else { (node, port, axis) };
        let fresh = Symbol::new(self.symbols.len(), axis == 0);
        *self.symbols.entry(key).or_insert(fresh)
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

    /// `None` if the call is not followed.
    pub fn run_for(&mut self, caller: Node<'_>, callee: &Graph, arguments: Vec<Fact>) -> Option<RunId> {
        let is_modest = callee.function()?.results.len() <= FREE_RESULTS + caller.encoded().len();
        // The depth counts the outermost graph too, so it is that of the call to be made.
        if self.active[callee.id()] || self.depth > MAX_DEPTH || !is_modest {
            self.unfollowed.push(callee.id());
            return None;
        }
        self.spend(arguments.len());
        Some(self.run(callee, if self.steps_left > 0 { arguments } else { Vec::new() }))
    }

    /// Walks a graph for any arguments, and then the functions that this could not follow.
    fn run_alone(&mut self, graph: &Graph) -> RunId {
        let run = self.run(graph, Vec::new());
        while let Some(id) = self.unfollowed.pop() {
            self.run(self.model.graph(id), Vec::new());
        }
        run
    }

    fn run(&mut self, graph: &Graph, arguments: Vec<Fact>) -> RunId {
        let key = (graph.id(), arguments);
        if let Some(&run) = self.by_arguments.get(&key) {
            return run;
        }
        (self.active[graph.id()], self.depth) = (true, self.depth + 1);
        let run = walk(self, graph, &key.1);
        (self.active[graph.id()], self.depth) = (false, self.depth - 1);
        self.graphs[graph.id()] = Some(match self.graphs[graph.id()].take() {
            Some(earlier) if self.sealed[graph.id()] => earlier,
            Some(earlier) => Arc::new(self.join(Arc::unwrap_or_clone(earlier), &run.shapes)),
            None => run.shapes.clone(),
        });
        self.runs.push(run);
        self.by_arguments.insert(key, self.runs.len() - 1);
        self.runs.len() - 1
    }

    fn join(&mut self, mut ours: GraphShapes, theirs: &GraphShapes) -> GraphShapes {
        for (ours, theirs) in ours.outputs.iter_mut().zip(&theirs.outputs) {
            if !Arc::ptr_eq(ours, theirs) {
                *ours = self.share(ours.join(theirs));
            }
        }
        for (&node, &cost) in &theirs.costs {
            let ours = ours.costs.entry(node).or_insert(cost);
            if *ours != cost {
                *ours = MultiplyAdds { uncounted: 1, ..MultiplyAdds::default() };
            }
        }
        ours
    }
}
