//! The rule of every op that has a description.

use super::prelude::*;
use crate::operation::{Operation, describe, family};
use crate::ops::Family;

pub fn described(cx: &Context<'_>) -> Option<Outputs> {
    let operation = describe(cx.node, cx);
    if operation.is_some() || family(cx.node).is_some_and(Family::has_products) { follow(cx, operation) } else { None }
}

/// The shapes and multiply-adds of a description. With none, the node is one that is not counted.
pub fn follow(cx: &Context<'_>, operation: Option<Operation>) -> Option<Outputs> {
    cx.count(&[operation.as_ref().map_or(Unknown, |operation| operation.multiply_adds(cx))]);
    Some(operation?.outputs(cx)?.into_iter().map(Fact::new).collect())
}

/// Somebody's own op that has a matrix among its weights is likely to multiply by it, in a way that is not known.
pub fn custom(cx: &Context<'_>) -> Option<Outputs> {
    let is_matrix = |position| cx.dims(position).is_some_and(|dims| dims.len() >= 2);
    let mut inputs = cx.node.inputs().enumerate();
    if inputs.any(|(position, input)| input.is_some_and(|input| input.node.weight().is_some()) && is_matrix(position)) {
        cx.count(&[Unknown]);
    }
    None
}
