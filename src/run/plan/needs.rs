//! Which nodes and tensors the fetches need.
//!
//! The walk goes backwards one tensor at a time, and through calls, branches and loops. So a function that returns
//! ten results computes only those that are used, and a loop does not collect the values that only its gradient reads.

use std::collections::BTreeSet;

use hashbrown::{HashMap, HashSet};

use crate::model::{CallId, Function, Instance, InstanceOutput, Model, Node, NodeId, Output};
use crate::ops::Trait;

/// How a node's inputs and outputs relate to those of the functions that it runs.
#[derive(Clone, Copy, PartialEq)]
pub enum Wiring {
    /// They are the arguments and the results of one function.
    Call(CallId),
    /// The first input chooses the function, which takes the others.
    Branch,
    Loop {
        condition: CallId,
        body: CallId,
    },
    /// It needs all of its inputs, and all results of any function that it runs.
    Opaque,
}

pub fn wiring(model: &Model, instance: Instance) -> Wiring {
    let (tree, node) = (model.call_tree(), model.instance(instance));
    let is_body = |call: CallId| tree.call(call).attr.as_ref().is_some_and(|attr| attr.starts_with("body"));
    match tree.made_by(instance).collect::<Vec<_>>()[..] {
        [] => Wiring::Opaque,
        _ if node.is(Trait::Branch) => Wiring::Branch,
        [body, condition] | [condition, body] if node.is(Trait::Loop) && is_body(body) => {
            Wiring::Loop { condition, body }
        }
        [call] if node.is(Trait::Call) || tree.call(call).attr.is_none() => Wiring::Call(call),
        _ => Wiring::Opaque,
    }
}

pub fn in_call(call: CallId, tensor: Output<'_>) -> InstanceOutput {
    InstanceOutput { instance: Instance { call, node: tensor.node.id() }, port: tensor.port }
}

pub fn input_of(model: &Model, instance: Instance, position: usize) -> Option<InstanceOutput> {
    Some(in_call(instance.call, model.instance(instance).input(position)?))
}

pub fn result_of(model: &Model, call: CallId, position: usize) -> Option<InstanceOutput> {
    let graph = model.graph(model.call_tree().call(call).graph);
    Some(in_call(call, graph.follow(graph.function()?.results.get(position)?.edge)?))
}

pub fn function_of(model: &Model, call: CallId) -> Option<&Function> {
    model.graph(model.call_tree().call(call).graph).function()
}

#[derive(Clone, Copy)]
enum Want {
    Tensor(InstanceOutput),
    /// The node runs, though a call need do nothing for that alone.
    Node(Instance),
    /// The node runs, with the writes and checks inside the functions that it calls.
    Effects(Instance),
}

pub struct Needs<'a> {
    model: &'a Model,
    /// The position of each in the request.
    pub feeds: HashMap<InstanceOutput, usize>,
    pub fetches: HashSet<InstanceOutput>,
    pub nodes: HashSet<Instance>,
    tensors: BTreeSet<InstanceOutput>,
    /// For each call, the positions of the results that are used.
    pub results: HashSet<(CallId, usize)>,
    /// Nodes for which [`Want::Effects`] holds.
    pub effects: HashSet<Instance>,
    /// The sources of control edges.
    pub awaited: HashSet<Instance>,
    /// The calls whose inputs are all needed.
    entered: HashSet<Instance>,
    feeds_only_outside: bool,
    pending: Vec<Want>,
    has_ordered_state: bool,
}

impl<'a> Needs<'a> {
    pub fn new(model: &'a Model, feeds: &[InstanceOutput]) -> Self {
        Self {
            model,
            feeds: feeds.iter().copied().zip(0..).collect(),
            fetches: HashSet::new(),
            nodes: HashSet::new(),
            tensors: BTreeSet::new(),
            results: HashSet::new(),
            effects: HashSet::new(),
            awaited: HashSet::new(),
            entered: HashSet::new(),
            feeds_only_outside: feeds.iter().all(|feed| model.call_tree().call(feed.instance.call).caller.is_none()),
            pending: Vec::new(),
            has_ordered_state: model.graphs().iter().any(|graph| graph.has(Trait::OrderedByFile)),
        }
    }

    pub fn fetch(&mut self, tensors: &[InstanceOutput]) {
        self.fetches.extend(tensors);
        self.pending.extend(tensors.iter().copied().map(Want::Tensor));
        self.settle();
    }

    /// Adds a node that runs for its effect.
    pub fn run(&mut self, instance: Instance) {
        self.pending.push(Want::Effects(instance));
        self.settle();
    }

    pub fn has(&self, tensor: InstanceOutput) -> bool {
        self.tensors.contains(&tensor)
    }

    /// The outputs of a node that are needed, whether they are computed or fed.
    pub fn outputs_of(&self, instance: Instance) -> impl Iterator<Item = InstanceOutput> {
        let output = |port| InstanceOutput { instance, port };
        self.tensors.range(output(0)..=output(usize::MAX)).copied()
    }

    fn settle(&mut self) {
        while let Some(want) = self.pending.pop() {
            match want {
                Want::Tensor(tensor) if self.tensors.insert(tensor) => self.add_tensor(tensor),
                Want::Node(instance) if self.nodes.insert(instance) => self.add_node(instance),
                Want::Effects(instance) if self.effects.insert(instance) => self.add_effects(instance),
                Want::Tensor(_) | Want::Node(_) | Want::Effects(_) => {}
            }
        }
    }

    fn add_tensor(&mut self, tensor: InstanceOutput) {
        let (tree, InstanceOutput { instance, port }) = (self.model.call_tree(), tensor);
        let caller = tree.call(instance.call).caller;
        if self.feeds.contains_key(&tensor) {
            self.pending.extend(caller.map(Want::Node));
            return;
        }
        self.pending.push(Want::Effects(instance));
        if let Some((caller, position)) = caller.zip(self.model.instance(instance).argument_position()) {
            match wiring(self.model, caller) {
                Wiring::Call(_) => self.want_input(caller, position),
                Wiring::Branch => self.want_input(caller, position + 1),
                Wiring::Loop { body, .. } => self.want_loop_variable(caller, body, position),
                Wiring::Opaque => {}
            }
        }
        let wiring = wiring(self.model, instance);
        // As in a session, a call of the main graph takes all its inputs. A feed inside a function lifts that.
        if matches!(wiring, Wiring::Call(_))
            && caller.is_none()
            && self.feeds_only_outside
            && self.entered.insert(instance)
        {
            (0..self.model.instance(instance).inputs().count()).for_each(|index| self.want_input(instance, index));
        }
        match wiring {
            Wiring::Call(_) | Wiring::Branch => tree.made_by(instance).for_each(|call| self.want_result(call, port)),
            Wiring::Loop { body, .. } => self.want_loop_variable(instance, body, port),
            Wiring::Opaque => {}
        }
    }

    fn add_node(&mut self, instance: Instance) {
        let (tree, node) = (self.model.call_tree(), self.model.instance(instance));
        self.pending.extend(tree.call(instance.call).caller.map(Want::Node));
        for source in node.edges().iter().filter(|edge| edge.is_control()).filter_map(|edge| edge.source()) {
            self.wait_for(Instance { call: instance.call, node: source });
        }
        if node.is(Trait::GivesAllOutputs) {
            self.pending.extend((0..node.ports().len()).map(|port| Want::Tensor(InstanceOutput { instance, port })));
        }
        if is_ordered(node) {
            self.want_earlier_effect(instance.call, instance.node.index());
        }
        match wiring(self.model, instance) {
            Wiring::Call(_) => return,
            Wiring::Branch => self.want_input(instance, 0),
            Wiring::Loop { condition, body } => {
                self.want_result(condition, 0);
                // A converter has dropped what only gradients read, and a trace should list all that the file declares.
                let declared = if node.graph().dialect().declares_tensors() { node.ports().len() } else { 0 };
                (0..declared).for_each(|position| self.want_loop_variable(instance, body, position));
            }
            Wiring::Opaque => {
                (ignored_inputs(node)..node.inputs().count()).for_each(|index| self.want_input(instance, index));
                for call in tree.made_by(instance) {
                    let count = function_of(self.model, call).map_or(0, |function| function.results.len());
                    (0..count).for_each(|position| self.want_result(call, position));
                }
            }
        }
        self.pending.push(Want::Effects(instance));
    }

    fn add_effects(&mut self, instance: Instance) {
        self.pending.push(Want::Node(instance));
        for call in self.model.call_tree().made_by(instance) {
            for &node in function_of(self.model, call).into_iter().flat_map(|function| &function.control_results) {
                self.wait_for(Instance { call, node });
            }
            self.want_earlier_effect(call, usize::MAX);
        }
    }

    /// TFLite has no control edges: what an operator finds in a variable or a table is what those before it left there.
    /// Steps keep the order of the file, so it is enough that each such operator needs the one before.
    fn want_earlier_effect(&mut self, call: CallId, before: usize) {
        if self.has_ordered_state {
            let graph = self.model.graph(self.model.call_tree().call(call).graph);
            let mut earlier = (0..before.min(graph.node_count())).rev().map(NodeId::new);
            let last = earlier.find(|&id| is_ordered(graph.node(id)));
            self.pending.extend(last.map(|node| Want::Effects(Instance { call, node })));
        }
    }

    /// A node whose output is fed counts as having run.
    fn wait_for(&mut self, instance: Instance) {
        if !self.feeds.contains_key(&InstanceOutput { instance, port: 0 }) {
            self.awaited.insert(instance);
            self.pending.push(Want::Effects(instance));
        }
    }

    fn want_input(&mut self, instance: Instance, index: usize) {
        self.pending.extend(input_of(self.model, instance, index).map(Want::Tensor));
    }

    fn want_result(&mut self, call: CallId, position: usize) {
        self.results.insert((call, position));
        self.pending.extend(result_of(self.model, call, position).map(Want::Tensor));
    }

    fn want_loop_variable(&mut self, instance: Instance, body: CallId, position: usize) {
        self.want_input(instance, position);
        self.want_result(body, position);
    }
}

fn is_ordered(node: Node<'_>) -> bool {
    node.is_any(&[Trait::OrderedByFile, Trait::Branch, Trait::Loop])
}

/// A restore reads the checkpoint that the model was opened with, whatever path its first input would give. And
/// nothing is printed.
pub fn ignored_inputs(node: Node<'_>) -> usize {
    usize::from(node.is_any(&[Trait::Restores, Trait::Prints]))
}
