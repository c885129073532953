//! How often a loop runs, where that follows from constants and shapes.
//!
//! Recurrent layers, `map_fn` and `for i in tf.range(n)` all come to the same form. The condition is `i < limit`, or
//! several of these joined by "and", and the body adds a constant step to each such counter. With a start of 0, a limit
//! of 7 and a step of 2, the body runs for 0, 2, 4 and 6. A loop with any other part in its condition may end sooner,
//! so its count is unknown.

use super::super::graph_shapes::GraphShapes;
use super::prelude::*;
use crate::model::{Graph, Node, Output};
use crate::ops::{Family, Operator, Trait};

/// Real conditions have two parts, and a few `Identity` nodes around them.
const MAX_NODES: usize = 16;

/// A function of a loop, with what holds in all of its iterations.
pub type Walked<'a> = (&'a Graph, &'a GraphShapes);

/// For a `While`, whose inputs are the first values of its variables.
pub fn of_functions(
    cx: &Context<'_>,
    (condition, in_condition): Walked<'_>,
    (body, in_body): Walked<'_>,
) -> Option<u64> {
    let test = condition.follow(condition.function()?.results.first()?.edge)?;
    least(test, |counter, limit| {
        let position = counter.node.argument_position()?;
        let next = body.follow(body.function()?.results.get(position)?.edge)?;
        let step = step(next, in_body, |tensor| tensor.node.argument_position() == Some(position))?;
        count(cx.int(position)?, in_condition.integer(limit)?, step)
    })
}

/// For a loop of TensorFlow 1. A counter is a `Merge` of its first value and of its next.
pub fn of_frame(loop_cond: Node<'_>, shapes: &GraphShapes) -> Option<u64> {
    least(loop_cond.input(0)?, |counter, limit| {
        let (first, next) = (counter.node.input(0)?, counter.node.input(1)?.node);
        if !(counter.node.is(Trait::Merge) && first.node.is(Trait::Enter) && next.is(Trait::NextIteration)) {
            return None;
        }
        let step = step(next.input(0)?, shapes, |tensor| tensor.key() == counter.key())?;
        count(shapes.integer(first)?, shapes.integer(limit)?, step)
    })
}

/// The least of the counts that each `counter < limit` in a condition allows.
fn least<'a>(condition: Output<'a>, allowed: impl Fn(Output<'a>, Output<'a>) -> Option<u64>) -> Option<u64> {
    let (mut pending, mut least) = (vec![condition], u64::MAX);
    for _ in 0..MAX_NODES {
        let Some(part) = pending.pop() else { return Some(least) };
        let node = origin(part)?.node;
        let (left, right) = (node.input(0)?, node.input(1)?);
        match node.op() {
            "LogicalAnd" | "LOGICAL_AND" => pending.extend([left, right]),
            "Less" | "LESS" => least = least.min(allowed(origin(left)?, right)?),
            _ => return None,
        }
    }
    None
}

/// What is added to a counter to make its next value.
fn step(next: Output<'_>, shapes: &GraphShapes, is_counter: impl Fn(Output<'_>) -> bool) -> Option<i64> {
    let sum = origin(next).filter(|sum| sum.node.family() == Some(Family::Arithmetic(Operator::Add)))?.node;
    let [left, right] = sum.inputs().collect::<Option<Vec<_>>>()?.try_into().ok()?;
    let (_, added) =
        [(left, right), (right, left)].into_iter().find(|(own, _)| origin(*own).is_some_and(&is_counter))?;
    shapes.integer(added)
}

/// The tensor that this one only passes on.
fn origin(tensor: Output<'_>) -> Option<Output<'_>> {
    let mut chain = std::iter::successors(Some(tensor), |tensor| tensor.node.input(0)).take(MAX_NODES);
    chain.find(|tensor| !tensor.node.is_any(&[Trait::Identity, Trait::Switch]))
}

fn count(start: i64, limit: i64, step: i64) -> Option<u64> {
    let step = u64::try_from(step).ok().filter(|&step| step > 0)?;
    Some(limit.checked_sub(start)?.max(0).unsigned_abs().div_ceil(step))
}
