//! Weighing what was inferred of a node's outputs against what the file says of them.

use super::fact::{Fact, Outputs};
use super::rules::Context;
use crate::operation::family;
use crate::operation::num::Num::{self, Unknown};
use crate::ops::{Dialect, Family};

/// How far the shapes in a Keras or TFLite file hold in one walk.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trust {
    /// They were written by the framework itself, for inputs like these.
    Full,
    /// The runtime works the shapes out anew for the sizes that are given, so what is inferred comes first.
    Gaps,
    /// They were written for inputs of other sizes.
    Ranks,
}

pub fn add(context: &Context<'_>, outputs: &mut Outputs, trust: Trust) {
    let (node, stored) = (context.node, context.node.stored_shapes());
    match node.graph().dialect() {
        Dialect::TensorFlow => return context.refine(outputs, &stored),
        Dialect::Tflite | Dialect::Checkpoint => {}
        Dialect::Keras if trust == Trust::Ranks || node.carries_code() || *outputs != Outputs::default() => {}
        Dialect::Keras => *outputs = stored.iter().map(|shape| with_batch(context, shape.into())).collect(),
    }
    for (port, shape) in stored.iter().enumerate() {
        let (ours, stated) = (outputs.port_mut(port), Fact::from(shape));
        let stated = if trust == Trust::Ranks { stated.rank_only() } else { stated };
        match ours.unify(&stated) {
            Some(unified) => *ours = unified,
            None if trust == Trust::Full => *ours = settled(context, ours, stated),
            None => {}
        }
    }
}

/// What to believe where the file contradicts what was inferred.
fn settled(context: &Context<'_>, inferred: &Fact, stated: Fact) -> Fact {
    match (context.node.graph().dialect(), family(context.node)) {
        // Keras 3 states a shape for the scores that they do not have in a run.
        (Dialect::Keras, Some(Family::MultiHeadAttention)) => inferred.clone(),
        (Dialect::Keras | Dialect::TensorFlow, _) => inferred.join(&stated),
        (Dialect::Tflite | Dialect::Checkpoint, _) => stated,
    }
}

/// A layer with no rule is taken to keep the batch axis, as Keras asks of layers. That lets work be counted per example.
fn with_batch(context: &Context<'_>, output: Fact) -> Fact {
    match (output.dims(), context.length(0)) {
        (Some([Unknown, rest @ ..]), batch @ Num::Scaled(1, _)) => Fact::chained(&[&[batch], rest]),
        _ => output,
    }
}
