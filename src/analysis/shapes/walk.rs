//! Taking one graph from its arguments to its results, with TF1 loops brought to a fixed point.

use std::sync::Arc;

use hashbrown::HashMap;

use super::calls::{Engine, Run};
use super::fact::{Content, Fact, Outputs, UNKNOWN};
use super::rules::{self, Context, Rule};
use super::{Conflict, GraphShapes};
use crate::model::{Edge, Graph, MAIN, Node, NodeId};
use crate::operation::num::Num;
use crate::tensor::{DType, Shape};

/// A loop whose shapes still change after this many rounds is given up on. Real ones settle in two or three.
pub const MAX_ROUNDS: usize = 8;

/// One pass over a graph.
struct Pass<'a> {
    graph: &'a Graph,
    arguments: &'a [Fact],
    /// By [`Node::op_index`].
    rules: &'a [Option<Rule>],
    /// For each `Merge` at the head of a loop, what earlier passes saw come round.
    carried: &'a HashMap<NodeId, Fact>,
    shapes: GraphShapes,
    /// For each node, how many TF1 loops it is in.
    depths: Vec<u8>,
    loop_heads: Vec<NodeId>,
    conflicts: Vec<Conflict>,
}

/// Arguments past the end of `arguments` are known only by what the file says of them.
pub fn walk(engine: &mut Engine<'_>, graph: &Graph, arguments: &[Fact]) -> (GraphShapes, Run) {
    let rule = |op| if engine.model.function(op).is_some() { Some(Rule::Call) } else { rules::find(op) };
    let rules: Vec<_> = graph.op_names().map(rule).collect();
    let (mut carried, mut round) = (HashMap::new(), 0);
    loop {
        let outputs = vec![engine.share(Outputs::default()); graph.node_count()];
        let mut pass = Pass {
            graph,
            arguments,
            rules: &rules,
            carried: &carried,
            shapes: GraphShapes { outputs, costs: HashMap::new() },
            depths: vec![0; graph.node_count()],
            loop_heads: Vec::new(),
            conflicts: Vec::new(),
        };
        graph.sorted_nodes().for_each(|node| pass.visit(engine, node));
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
        edge.source().zip(edge.port()).map_or(&UNKNOWN, |(node, port)| self.shapes.outputs[node].port(port))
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
        let depth = node.sources().map(|source| self.depths[source.id()]).max().unwrap_or(0);
        self.depths[node.id()] = match rule {
            Some(Rule::Enter) => depth.saturating_add(1),
            Some(Rule::Exit) if depth < u8::MAX => depth.saturating_sub(1),
            _ => depth,
        };
        let is_merge = matches!(rule, Some(Rule::Merge));
        if is_merge && node.edges().iter().any(|&edge| self.is_back_edge(edge)) {
            self.loop_heads.push(node.id());
        }

        let data = node.edges().iter().filter(|&&edge| !(edge.is_control() || is_merge && self.is_back_edge(edge)));
        let context = Context::new(node, data.map(|&edge| self.fact(edge)).collect());
        let mut outputs = self.apply(engine, rule, &context).unwrap_or_default();
        if !matches!(rule, Some(Rule::Constant)) {
            context.refine(&mut outputs, &node.stored_shapes());
        }
        if self.graph.id() == MAIN {
            feed(engine, &context, &mut outputs);
            if depth == 0 && matches!(rule, Some(Rule::Input(_))) {
                name_open_sizes(engine, node, &mut outputs);
            }
        }

        let (cost, conflicts) = context.finish();
        if !is_merge && node.edges().iter().any(|&edge| self.is_dead(edge)) {
            outputs.facts_mut().for_each(|fact| fact.is_dead = true);
        } else {
            self.conflicts.extend(conflicts);
            if !cost.is_zero() {
                self.shapes.costs.insert(node.id(), if depth > 0 { cost.looped() } else { cost });
            }
        }
        self.shapes.outputs[node.id()] = engine.share(outputs);
    }

    fn is_dead(&self, edge: Edge) -> bool {
        match edge.source() {
            Some(source) if edge.is_control() => self.shapes.outputs[source].rest.is_dead,
            _ => self.fact(edge).is_dead,
        }
    }

    fn apply(&self, engine: &mut Engine<'_>, rule: Option<Rule>, context: &Context<'_>) -> Option<Outputs> {
        let node = context.node;
        if node.is_implied() {
            return self.argument(node).map(Outputs::from);
        }
        match rule {
            Some(Rule::Compute(compute) | Rule::Input(compute)) => compute(context),
            Some(Rule::Pattern(pattern)) => rules::apply_pattern(pattern, context),
            Some(Rule::Constant) => rules::constant(node).map(Outputs::from),
            Some(Rule::Enter | Rule::Exit | Rule::NextIteration) => Some(context.input(0).clone().into()),
            Some(Rule::Merge) => self.merge(context),
            Some(Rule::Call) => engine.call(context),
            Some(Rule::Branch) => engine.branch(context),
            Some(Rule::Loop) => engine.while_loop(context),
            None => {
                engine.note_other_callers(node);
                rules::by_signature(node)
            }
        }
    }

    fn argument(&self, node: Node<'_>) -> Option<Fact> {
        let index = node.id().index() - self.graph.listed_nodes().len();
        let passed = self.arguments.get(index).cloned().unwrap_or_default();
        let declared = self.graph.function()?.signature.input_arg.get(index)?;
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

    /// The loop heads that claimed more than what came round to them, each with what holds for both.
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

    fn finish(self) -> (GraphShapes, Run) {
        let results = self.graph.function().into_iter().flat_map(|function| &function.results);
        let results = results.map(|result| self.fact(result.edge).alive()).collect();
        let cost = self.shapes.total();
        (self.shapes, Run { results, cost, conflicts: self.conflicts })
    }
}

/// Puts in the shapes that the user gave. A tensor that is fed has whatever values it is fed.
fn feed(engine: &Engine<'_>, context: &Context<'_>, outputs: &mut Outputs) {
    for (port, shape) in engine.given_for(context.node.id()) {
        let (given, own): (&Shape, _) = (shape, outputs.port_mut(*port));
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
