//! Taking one graph from its arguments to its results.
//!
//! Nodes are visited after their sources, which leaves out the back edges of TensorFlow 1's loops. So a `Merge` at the
//! head of a loop first claims just what enters the loop, say `[1, 8]`. If the body then sends `[2, 8]` back, the two
//! are joined to `[?, 8]` and the graph is walked again with that, until no head changes: a fixed point. Each round can
//! only lose knowledge, so this ends.

use std::sync::Arc;

use hashbrown::HashMap;

use super::call_site::CallSite;
use super::conflict::Conflict;
use super::cost::MultiplyAdds;
use super::engine::{Callees, Engine, MAX_ROUNDS, Run};
use super::fact::{Content, Fact, Outputs};
use super::frames::Frames;
use super::graph_shapes::GraphShapes;
use super::rules::{self, Context, Rule};
use super::stated::{self, Trust};
use crate::model::{Edge, Graph, MAIN, Node, NodeId};
use crate::operation::num::Num;
use crate::ops::Dialect;
use crate::tensor::DType;

/// One pass over a graph.
struct Pass<'a> {
    graph: &'a Graph,
    /// What each of the function's argument nodes is given.
    arguments: &'a HashMap<NodeId, &'a Fact>,
    trust: Trust,
    /// By [`Node::op_index`].
    rules: &'a [Option<Rule>],
    /// For each `Merge` at the head of a loop, what earlier passes saw on its back edge.
    carried: &'a HashMap<NodeId, Fact>,
    shapes: GraphShapes,
    frames: Frames,
    loop_heads: Vec<NodeId>,
    conflicts: Vec<Conflict>,
    callees: Callees,
}

/// Arguments past the end of `arguments` are known only by what the file says of them.
pub fn walk(engine: &mut Engine<'_>, graph: &Graph, arguments: &[Fact]) -> Run {
    let rule = |op| match graph.dialect() {
        Dialect::TensorFlow if engine.model.function(op).is_some() => Some(Rule::Call("f")),
        dialect => rules::find(dialect, op),
    };
    let rules: Vec<_> = graph.op_names().map(rule).collect();
    let argument_nodes = graph.function().into_iter().flat_map(|function| function.arguments.iter().copied());
    let arguments: HashMap<_, _> = argument_nodes.zip(arguments).collect();
    let is_as_declared = |(&node, passed): (&NodeId, &&Fact)| {
        passed.unify(&Fact::from(&graph.node(node).output(0).stored_shape())).is_some()
    };
    let trust = if arguments.iter().all(is_as_declared) { engine.trust } else { Trust::Ranks };
    let part = engine.part.filter(|_| graph.id() == MAIN);
    let (mut carried, mut round) = (HashMap::new(), 0);
    loop {
        let outputs = vec![engine.share(Outputs::default()); graph.node_count()];
        let mut pass = Pass {
            graph,
            arguments: &arguments,
            trust,
            rules: &rules,
            carried: &carried,
            shapes: GraphShapes { outputs, costs: HashMap::new() },
            frames: Frames::new(graph),
            loop_heads: Vec::new(),
            conflicts: Vec::new(),
            callees: Callees::new(),
        };
        let walked = graph.sorted_nodes().filter(|node| part.is_none_or(|part| part[node.id()]));
        walked.for_each(|node| pass.visit(engine, node));
        let unsettled = pass.unsettled_loops();
        round += 1;
        match round {
            _ if unsettled.is_empty() || round > MAX_ROUNDS => return pass.finish(),
            MAX_ROUNDS => carried = pass.loop_heads.iter().map(|&head| (head, Fact::default())).collect(),
            _ => carried.extend(unsettled),
        }
    }
}

impl Pass<'_> {
    fn fact(&self, edge: Edge) -> &Fact {
        self.shapes.fact(self.graph.follow(edge))
    }

    fn rule(&self, node: Node<'_>) -> Option<Rule> {
        self.rules[node.op_index()]
    }

    fn is_back_edge(&self, edge: Edge) -> bool {
        edge.source().is_some_and(|source| matches!(self.rule(self.graph.node(source)), Some(Rule::NextIteration)))
    }

    fn visit(&mut self, engine: &mut Engine<'_>, node: Node<'_>) {
        engine.spend(1 + node.edges().len());
        let rule = self.rule(node);
        self.frames.place(node, rule);
        let is_merge = matches!(rule, Some(Rule::Merge));
        if is_merge && node.edges().iter().any(|&edge| self.is_back_edge(edge)) {
            self.loop_heads.push(node.id());
        }

        let inputs = if is_merge {
            let forward = node.edges().iter().filter(|&&edge| !edge.is_control() && !self.is_back_edge(edge));
            forward.map(|&edge| self.fact(edge)).collect()
        } else {
            node.inputs().map(|input| self.shapes.fact(input)).collect()
        };
        let (context, mut callees) = (Context::new(node, inputs), Callees::new());
        let mut outputs = self.apply(engine, rule, &context, &mut callees).unwrap_or_default();
        if !matches!(rule, Some(Rule::Constant)) {
            stated::add(&context, &mut outputs, self.trust_in(engine, node));
        }
        feed(engine, &context, &mut outputs);
        if self.graph.id() == MAIN && !self.frames.is_in_loop(node.id()) && matches!(rule, Some(Rule::Input(_))) {
            name_open_sizes(engine, node, &mut outputs);
        }

        let (cost, conflicts) = context.finish();
        if !is_merge && node.edges().iter().any(|&edge| self.is_dead(edge)) {
            outputs.facts_mut().for_each(|fact| fact.is_dead = true);
        } else {
            self.conflicts.extend(conflicts);
            self.shapes.costs.extend((!cost.is_zero()).then_some((node.id(), cost)));
        }
        self.callees.extend(callees);
        self.shapes.outputs[node.id()] = engine.share(outputs);
    }

    /// A weight, a state or an input that is given nothing has the shape in the file, whatever the others are given.
    fn trust_in(&self, engine: &Engine<'_>, node: Node<'_>) -> Trust {
        let is_given = || self.arguments.contains_key(&node.id()) || !engine.given_for(node.key()).is_empty();
        if self.trust == Trust::Full || (node.edges().is_empty() && !is_given()) { Trust::Full } else { self.trust }
    }

    fn is_dead(&self, edge: Edge) -> bool {
        match edge.source() {
            Some(source) if edge.is_control() => self.shapes.outputs[source].rest.is_dead,
            _ => self.fact(edge).is_dead,
        }
    }

    fn apply(
        &self,
        engine: &mut Engine<'_>,
        rule: Option<Rule>,
        context: &Context<'_>,
        callees: &mut Callees,
    ) -> Option<Outputs> {
        let node = context.node;
        if node.is_implied() || self.arguments.contains_key(&node.id()) {
            let weight = node.weight().map(|id| rules::small_values(&engine.model.weights[id].tensor));
            return weight.or_else(|| self.argument(node)).map(Outputs::from);
        }
        match rule {
            Some(Rule::Compute(compute) | Rule::Input(compute)) => compute(context),
            Some(Rule::Pattern(pattern)) => rules::apply_pattern(pattern, context),
            Some(Rule::Constant) => rules::constant(node).map(Outputs::from),
            Some(Rule::Enter | Rule::Exit | Rule::NextIteration) => Some(context.input(0).clone().into()),
            Some(Rule::Merge) => self.merge(context),
            Some(Rule::LoopCond) => Some(Fact::scalar().into()),
            Some(Rule::Call(attr)) => CallSite { engine, context, callees }.call(attr),
            Some(Rule::Branch) => CallSite { engine, context, callees }.branch(),
            Some(Rule::Loop) => CallSite { engine, context, callees }.while_loop(),
            Some(Rule::Layer) => CallSite { engine, context, callees }.layer(),
            None => {
                engine.note_other_callers(node);
                rules::by_signature(node)
            }
        }
    }

    fn argument(&self, node: Node<'_>) -> Option<Fact> {
        let passed = self.arguments.get(&node.id()).copied().cloned().unwrap_or_default();
        // TensorFlow's signature may say what a handle holds.
        let position = node.id().index().checked_sub(self.graph.listed_nodes().len());
        let signature = &self.graph.function()?.signature;
        let Some(declared) = position.and_then(|position| signature.input_arg.get(position)) else {
            return Some(passed);
        };
        match (&passed.content, &declared.handle_data[..]) {
            (Content::Unknown, [held]) if declared.r#type == DType::Resource.code() => {
                Some(passed.with_content(Content::Holds(Arc::new([held.shape.as_ref()?.into()]))))
            }
            _ => Some(passed),
        }
    }

    fn merge(&self, context: &Context<'_>) -> Option<Outputs> {
        let (first, others) = context.inputs.split_first()?;
        let others = others.iter().copied().chain(self.carried.get(&context.node.id()));
        let mut merged = others.fold((*first).clone(), |merged, other| merged.join(other));
        // A loop's counter would take a second pass just to find that it changes.
        if self.loop_heads.last() == Some(&context.node.id()) && merged.has_numbers() {
            merged.content = Content::Unknown;
        }
        let index = Fact::scalar();
        Some(Outputs::from_iter([merged, index]))
    }

    /// The loop heads that claimed more than their back edges carry, each with the join of the two.
    fn unsettled_loops(&self) -> Vec<(NodeId, Fact)> {
        let widened = |&head: &NodeId| {
            let (node, claimed) = (self.graph.node(head), self.shapes.outputs[head].port(0));
            let returning = node.edges().iter().filter(|&&edge| !edge.is_control() && self.is_back_edge(edge));
            let wider = returning.fold(claimed.clone(), |wider, &edge| wider.join(self.fact(edge)));
            // The file's own word on the loop's shapes stands, whatever could be worked out of its body.
            let wider = wider.unify(&Fact::from(&node.output(0).stored_shape())).unwrap_or(wider);
            (wider != *claimed && self.carried.get(&head) != Some(&wider)).then_some((head, wider))
        };
        self.loop_heads.iter().filter_map(widened).collect()
    }

    /// TensorFlow runs only what a function's results need. Keras leaves a trial step of each recurrent cell behind.
    fn cost(&self) -> MultiplyAdds {
        let is_pruned = self.graph.dialect() == Dialect::TensorFlow && !self.shapes.costs.is_empty();
        let Some(function) = self.graph.function().filter(|_| is_pruned) else { return self.shapes.total(|_| true) };
        let results = function.results.iter().filter_map(|result| result.edge.source());
        let needed = self.graph.upstream(results.chain(function.control_results.iter().copied()));
        self.shapes.total(|node| needed[node])
    }

    fn finish(mut self) -> Run {
        self.frames.repeat_costs(self.graph, &mut self.shapes);
        let results = self.graph.function().into_iter().flat_map(|function| &function.results);
        let results = results.map(|result| self.fact(result.edge).alive()).collect();
        let (cost, shapes) = (self.cost(), Arc::new(self.shapes));
        Run { shapes, results, cost, conflicts: self.conflicts, callees: self.callees }
    }
}

/// Puts in the shapes that the user gave. A tensor that is fed has whatever values it is fed.
fn feed(engine: &Engine<'_>, context: &Context<'_>, outputs: &mut Outputs) {
    for (port, given) in engine.given_for(context.node.key()) {
        let own = outputs.port_mut(*port);
        let fed = Fact::from(given).unify(own);
        if fed.is_none() {
            context.conflict::<()>(format!("it gives {}, so it cannot be fed {given}", own.shape()));
        }
        *own = fed.unwrap_or_else(|| given.into());
    }
}

/// Gives each open size of an input a symbol, by which it is recognised wherever it turns up.
fn name_open_sizes(engine: &mut Engine<'_>, node: Node<'_>, outputs: &mut Outputs) {
    for (port, fact) in outputs.first.iter_mut().enumerate() {
        let Some(dims) = fact.dims() else { continue };
        let named = |(axis, &size): (usize, &Num)| match size {
            Num::Unknown => Num::Scaled(1, engine.symbol(node.id(), port, axis)),
            size => size,
        };
        *fact = Fact::new(dims.iter().enumerate().map(named));
    }
}
