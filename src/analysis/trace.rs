//! Following a tensor back through `Identity` nodes and calls, to the node that really computes it.

use crate::model::{Function, Graph, Model, Node, Output};
use crate::ops::Trait;

/// Calls may nest without end, or pass a value through each other exponentially often. No real path comes near this.
const MAX_STEPS: usize = 1 << 21;

/// The tensor itself, if nothing hides where it comes from.
/// Stops at anything that computes, at a loop or branch, and at an argument of the function that it started in.
pub fn trace<'a>(model: &'a Model, tensor: Output<'a>) -> Output<'a> {
    let (mut producer, mut calls) = (tensor, Vec::new());
    // A cycle is noticed when the walk comes back to a mark, which moves on at every power of two.
    let mut mark = None;
    for step in 1..MAX_STEPS {
        let Some(next) = step_back(model, producer, &mut calls) else { return producer };
        producer = next;
        let here = Some((producer.key(), calls.len()));
        if calls.len() > model.functions().len() || (calls.is_empty() && here == mark) {
            break;
        }
        if step.is_power_of_two() {
            mark = here;
        }
    }
    tensor
}

/// The function that a node runs exactly once, with its inputs as the arguments and its outputs as the results.
pub fn plain_callee<'a>(model: &'a Model, node: Node<'_>) -> Option<(&'a Graph, &'a Function)> {
    let graph = match node.is(Trait::Call) {
        true => model.function(node.attr("f")?.function_names().next()?)?,
        false => model.function(node.op())?,
    };
    Some((graph, graph.function()?))
}

fn step_back<'a>(model: &'a Model, tensor: Output<'a>, calls: &mut Vec<Node<'a>>) -> Option<Output<'a>> {
    let Output { node, port } = tensor;
    if node.is(Trait::Identity) && port == 0 {
        node.input(0)
    } else if node.is(Trait::IdentityN) {
        node.input(port)
    } else if node.is_implied() {
        let passed = calls.last()?.input(node.argument_position()?)?;
        calls.pop();
        Some(passed)
    } else {
        let (graph, function) = plain_callee(model, node)?;
        let result = graph.follow(function.results.get(port)?.edge)?;
        calls.push(node);
        Some(result)
    }
}
