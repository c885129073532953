//! Following a tensor back through `Identity` nodes and calls, to the node that really computes it.

use crate::model::{Function, Graph, Model, Node, Output};

/// Calls may nest without end, or pass a value through each other exponentially often. No real path comes near this.
const MAX_STEPS: usize = 1 << 21;

const CALL_OPS: &[&str] = &["PartitionedCall", "StatefulPartitionedCall"];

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
    let graph = match CALL_OPS.contains(&node.op()) {
        true => model.function(node.attr("f")?.function_names().next()?)?,
        false => model.function(node.op())?,
    };
    Some((graph, graph.function()?))
}

fn step_back<'a>(model: &'a Model, tensor: Output<'a>, calls: &mut Vec<Node<'a>>) -> Option<Output<'a>> {
    let Output { node, port } = tensor;
    match node.op() {
        "Identity" if port == 0 => node.input(0),
        "IdentityN" => node.input(port),
        _ if node.is_implied() => {
            let position = node.argument_position()?;
            let passed = calls.last()?.input(position)?;
            calls.pop();
            Some(passed)
        }
        _ => {
            let (graph, function) = plain_callee(model, node)?;
            let result = graph.follow(function.results.get(port)?.edge)?;
            calls.push(node);
            Some(result)
        }
    }
}
