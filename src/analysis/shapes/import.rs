//! The conflicts for which TensorFlow's import refuses a graph.
//!
//! The import infers shapes too, but knows less than `walk` does, so this walk holds back. It stays out of functions and
//! loops, has no symbols for open sizes, follows no values but those of constants, and knows only some ops. Like the
//! import, it does not skip a branch that is never taken.

use std::sync::Arc;

use hashbrown::HashSet;

use super::conflict::Conflict;
use super::fact::{Content, Outputs};
use super::graph_shapes::GraphShapes;
use super::rules::{self, Context, ImportRule, Rule};
use crate::model::Graph;

pub fn conflicts(graph: &Graph) -> Vec<Conflict> {
    let rules: Vec<_> = graph.op_names().map(ImportRule::find).collect();
    let mut shapes = GraphShapes { outputs: vec![Arc::default(); graph.node_count()], ..GraphShapes::default() };
    let (mut found, mut shared) = (Vec::new(), HashSet::new());
    for node in graph.sorted_nodes() {
        let context = Context::new(node, node.inputs().map(|input| shapes.fact(input)).collect());
        let outputs = outputs(rules[node.op_index()], &context);
        found.extend(context.finish().1);
        shapes.outputs[node.id()] = shared.get_or_insert(Arc::new(outputs)).clone();
    }
    found
}

fn outputs(rule: Option<ImportRule>, context: &Context<'_>) -> Outputs {
    rule.inspect(|rule| rule.check_lists(context));
    let mut outputs = match rule.map(|rule| rule.rule) {
        Some(Rule::Constant) => return rules::constant(context.node).map(Outputs::from).unwrap_or_default(),
        Some(Rule::Compute(compute) | Rule::Input(compute)) => compute(context).unwrap_or_default(),
        Some(Rule::Pattern(pattern)) => rules::apply_pattern(pattern, context).unwrap_or_default(),
        _ => Outputs::default(),
    };
    for fact in outputs.facts_mut() {
        fact.is_dead = false;
        if fact.has_numbers() {
            fact.content = Content::Unknown;
        }
    }
    context.refine(&mut outputs, &context.node.stored_shapes());
    outputs
}
