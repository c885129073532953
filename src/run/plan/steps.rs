//! Turning the needed nodes into steps.

use hashbrown::{HashMap, HashSet};

use super::needs::{Needs, Wiring, function_of, ignored_inputs, in_call, input_of, result_of, wiring};
use super::program::{Action, Program, Read, Step, Write};
use super::{Obstacle, frames};
use crate::analysis::Analysis;
use crate::error::{Error, Result};
use crate::model::{CallId, Graph, Instance, InstanceOutput, Model, Node, NodeId, NodeRef};
use crate::ops::Trait;
use crate::proto::AssetFileDef;
use crate::proto::tensor_info::Encoding;
use crate::run::array::Array;
use crate::run::dialects;
use crate::run::kernel::{Callee, Kernel, Site, one};
use crate::tensor::Tensor;

/// Smaller constants are not worth streaming.
const STREAMED_ELEMENTS: u64 = 1 << 14;

pub struct Planner<'a> {
    analysis: &'a Analysis,
    model: &'a Model,
    pub programs: Vec<Program>,
    pub obstacles: Vec<Obstacle>,
    /// A function's constants are loaded once, however often it is called.
    constants: HashMap<NodeRef, Array>,
    /// The nodes that a loader feeds with the names of the model's assets.
    assets: HashMap<NodeRef, &'a str>,
    streams_weights: bool,
}

/// A program in the making.
struct Draft<'a> {
    needs: &'a Needs<'a>,
    steps: Vec<Step>,
    /// By node and port. No port stands for the node's having run.
    slots: HashMap<(Instance, Option<usize>), usize>,
}

impl<'a> Planner<'a> {
    pub fn new(analysis: &'a Analysis, streams_weights: bool) -> Self {
        let (model, programs, obstacles) = (analysis.model(), Vec::new(), Vec::new());
        let fed_with_file = |asset: &'a AssetFileDef| match &asset.tensor_info.as_ref()?.encoding {
            Some(Encoding::Name(name)) => Some((model.main().lookup(name)?.node.key(), &*asset.filename)),
            _ => None,
        };
        let assets = model.meta.iter().flat_map(|meta| &meta.assets).filter_map(fed_with_file).collect();
        Self { analysis, model, programs, obstacles, constants: HashMap::new(), assets, streams_weights }
    }

    /// Returns the position of the call's program. This recurses only as deep as the call tree goes.
    pub fn plan(&mut self, needs: &Needs<'_>, call: CallId) -> usize {
        let mut draft = Draft { needs, steps: Vec::new(), slots: HashMap::new() };
        self.add_graph(&mut draft, call, false);
        if let Some(caller) = self.model.call_tree().call(call).caller {
            let mut step = Step::new(caller, Action::Return);
            draft.read_results(self.model, &mut step, call);
            draft.steps.push(step);
        }
        let slot_count = draft.slots.len();
        let steps = frames::schedule(draft.steps, slot_count).unwrap_or_else(|(instance, error)| {
            self.obstacles.push(Obstacle::Refused(instance, error));
            Vec::new()
        });
        self.programs.push(Program { steps, slot_count });
        self.programs.len() - 1
    }

    fn graph_of(&self, call: CallId) -> &'a Graph {
        self.model.graph(self.model.call_tree().call(call).graph)
    }

    fn add_graph(&mut self, draft: &mut Draft<'_>, call: CallId, is_inlined: bool) {
        let (graph, needs) = (self.graph_of(call), draft.needs);
        let cyclic = graph.cyclic_nodes().iter().map(|&node| Instance { call, node });
        for instance in cyclic.filter(|instance| needs.nodes.contains(instance)) {
            self.obstacles.push(Obstacle::Refused(instance, Error::new("it depends on its own output")));
        }
        for node in self.order(graph) {
            let instance = Instance { call, node: node.id() };
            for tensor in needs.outputs_of(instance) {
                if let Some(&position) = needs.feeds.get(&tensor) {
                    let mut step = Step::new(instance, Action::Feed { position, port: tensor.port });
                    step.outputs.push(draft.write(tensor));
                    draft.steps.push(step);
                }
            }
            if needs.nodes.contains(&instance) {
                let mut step = self.step(draft, instance, is_inlined);
                draft.connect(&mut step, node);
                draft.steps.push(step);
            }
        }
    }

    /// Execution order, with each streamed weight just before its first use.
    fn order(&self, graph: &'a Graph) -> Vec<Node<'a>> {
        let is_held_back = |node: &Node<'_>| node.edges().is_empty() && self.streamed(*node).is_some();
        let mut held: HashSet<_> = graph.nodes_of(Trait::Constant).filter(is_held_back).map(Node::id).collect();
        let others: Vec<_> = graph.sorted_nodes().filter(|node| !held.contains(&node.id())).collect();
        if held.is_empty() {
            return others;
        }
        let mut order = Vec::with_capacity(graph.node_count());
        for node in others {
            order.extend(node.sources().filter(|source| held.remove(&source.id())));
            order.push(node);
        }
        order.extend(graph.nodes_of(Trait::Constant).filter(|node| held.contains(&node.id())));
        order
    }

    fn streamed(&self, node: Node<'_>) -> Option<Tensor> {
        self.streams_weights.then(|| node.constant())??.ok().filter(|tensor| tensor.count() >= STREAMED_ELEMENTS)
    }

    /// The node's step, with its data inputs.
    fn step(&mut self, draft: &mut Draft<'_>, instance: Instance, is_inlined: bool) -> Step {
        let node = self.model.instance(instance);
        let mut step = Step::new(instance, Action::Compute(Kernel::Forward));
        let caller = self.model.call_tree().call(instance.call).caller;
        if let Some((caller, position)) = caller.zip(node.argument_position()) {
            match is_inlined {
                true => step.inputs.push(draft.read(input_of(self.model, caller, position))),
                false => step.action = Action::Argument(position),
            }
        } else if let Some(call) = self.inlined_call(instance) {
            self.add_graph(draft, call, true);
            draft.read_results(self.model, &mut step, call);
        } else {
            let tensors = node.inputs().map(|input| Some(in_call(instance.call, input?)));
            step.inputs = tensors.map(|tensor| draft.read(tensor)).collect();
            step.inputs.iter_mut().take(ignored_inputs(node)).for_each(|input| *input = None);
            step.action = self.action(draft.needs, instance).unwrap_or_else(|error| {
                self.obstacles.push(Obstacle::Refused(instance, error));
                Action::Unavailable
            });
        }
        step
    }

    /// Inlining lets a function free and reuse its arguments. But a call with a dead input must give only dead results,
    /// so calls stay calls wherever there is a `Switch`.
    fn inlined_call(&self, instance: Instance) -> Option<CallId> {
        let Wiring::Call(call) = wiring(self.model, instance) else { return None };
        [instance.call, call].iter().all(|&call| !self.graph_of(call).has(Trait::Switch)).then_some(call)
    }

    fn action(&mut self, needs: &Needs<'_>, instance: Instance) -> Result<Action> {
        let (tree, node) = (self.model.call_tree(), self.model.instance(instance));
        let computed = needs.outputs_of(instance).filter(|tensor| !needs.feeds.contains_key(tensor));
        if let Some(file) = self.assets.get(&node.key()) {
            return Array::of_strings(&[], vec![file.to_string().into()]).map(Action::Stored);
        }
        if is_input(node) {
            self.obstacles.extend(computed.map(Obstacle::Unfed));
            return Ok(Action::Unavailable);
        }
        require_sources(node)?;
        if let Some(weight) = self.streamed(node) {
            return one(move |_| Array::load(&weight.values()?)).map(Action::Compute);
        }
        if let Some(array) = self.constant(node)? {
            return Ok(Action::Stored(array));
        }
        if let Some(action) = control_flow(node) {
            return Ok(action);
        }
        tree.require_open(self.model, instance)?;
        let plan = |call| (tree.call(call).attr.as_deref(), Callee(self.plan(needs, call)));
        let callees = tree.made_by(instance).map(plan).collect();
        let needed = computed.map(|tensor| tensor.port).collect();
        dialects::build(&Site { analysis: self.analysis, node, callees, needed }).map(Action::Compute)
    }

    fn constant(&mut self, node: Node<'_>) -> Result<Option<Array>> {
        if let Some(array) = self.constants.get(&node.key()) {
            return Ok(Some(array.clone()));
        }
        let weight = node.weight().and_then(|id| self.model.weights.get(id.index()));
        let Some(tensor) = weight.map(|weight| Ok(weight.tensor.clone())).or_else(|| node.constant()) else {
            return Ok(None);
        };
        let array = Array::load(&tensor?.values()?)?;
        self.constants.insert(node.key(), array.clone());
        Ok(Some(array))
    }
}

fn is_input(node: Node<'_>) -> bool {
    node.is_any(&[Trait::Dequeues, Trait::Receives, Trait::Placeholder]) && !node.is(Trait::HasDefault)
}

fn require_sources(node: Node<'_>) -> Result<()> {
    let dangling = node.edges().iter().position(|edge| edge.source().is_none());
    match dangling.and_then(|index| node.stored_inputs().nth(index)) {
        Some(name) => Err(Error::new(format!("its input {name} is not in the graph"))),
        None => Ok(()),
    }
}

fn control_flow(node: Node<'_>) -> Option<Action> {
    if node.is(Trait::Enter) {
        let frame = node.attr_text("frame_name").unwrap_or_default();
        return Some(Action::Enter { frame, is_constant: node.attr_bool("is_constant") == Some(true) });
    }
    let actions = [
        (Trait::Switch, Action::Switch),
        (Trait::Merge, Action::Merge),
        (Trait::Exit, Action::Exit),
        (Trait::NextIteration, Action::NextIteration),
    ];
    actions.into_iter().find_map(|(wanted, action)| node.is(wanted).then_some(action))
}

impl Draft<'_> {
    fn slot(&mut self, instance: Instance, port: Option<usize>) -> usize {
        let next = self.slots.len();
        *self.slots.entry((instance, port)).or_insert(next)
    }

    fn read(&mut self, tensor: Option<InstanceOutput>) -> Option<Read> {
        let tensor = tensor.filter(|&tensor| self.needs.has(tensor))?;
        Some(Read { slot: self.slot(tensor.instance, Some(tensor.port)), is_last: false })
    }

    fn write(&mut self, tensor: InstanceOutput) -> Write {
        let slot = Some(self.slot(tensor.instance, Some(tensor.port)));
        Write { port: tensor.port, slot, is_fetched: self.needs.fetches.contains(&tensor) }
    }

    fn wait_for(&mut self, step: &mut Step, call: CallId, node: NodeId) {
        let source = Instance { call, node };
        if self.needs.awaited.contains(&source) {
            step.controls.push(Read { slot: self.slot(source, None), is_last: false });
        }
    }

    /// Gives a step its control inputs and its outputs.
    fn connect(&mut self, step: &mut Step, node: Node<'_>) {
        let (needs, instance) = (self.needs, step.instance);
        for source in node.edges().iter().filter(|edge| edge.is_control()).filter_map(|edge| edge.source()) {
            self.wait_for(step, instance.call, source);
        }
        let computed = needs.outputs_of(instance).filter(|tensor| !needs.feeds.contains_key(tensor));
        step.outputs = computed.map(|tensor| self.write(tensor)).collect();
        step.done = needs.awaited.contains(&instance).then(|| self.slot(instance, None));
    }

    /// Makes a function's results the inputs of a step.
    fn read_results(&mut self, model: &Model, step: &mut Step, call: CallId) {
        let Some(function) = function_of(model, call) else { return };
        for position in 0..function.results.len() {
            let result = result_of(model, call, position).filter(|_| self.needs.results.contains(&(call, position)));
            step.inputs.push(self.read(result));
        }
        // A control result may be dead while the call is not.
        if !model.graph(model.call_tree().call(call).graph).has(Trait::Switch) {
            function.control_results.iter().for_each(|&node| self.wait_for(step, call, node));
        }
    }
}
