//! What each op does to shapes. An op that has a description in `operation/` needs no rule. Any other is one entry in
//! a table: TensorFlow has one for each family of ops, TFLite one, and Keras one for layers and one for functions.

mod containers;
mod context;
mod control;
mod described;
mod elementwise;
mod generators;
mod imported;
mod joining;
pub mod keras;
mod keras_functions;
mod layout;
mod linear;
mod media;
mod pattern;
mod prelude;
mod reduction;
mod rule;
mod sequences;
mod slicing;
mod sparse;
mod state;
mod tensorflow;
mod text;
mod tflite;
pub mod trips;
mod windows;

pub use context::Context;
pub use generators::{constant, small_values};
pub use imported::ImportRule;
pub use pattern::apply as apply_pattern;
pub use rule::Rule;
pub use tensorflow::by_signature;
#[cfg(test)]
pub use tensorflow::ops;

use crate::ops::{Dialect, Trait};

pub fn find(dialect: Dialect, op: &str) -> Option<Rule> {
    match dialect {
        Dialect::TensorFlow => tensorflow::find(op),
        Dialect::Tflite => Some(tflite::find(op)),
        Dialect::Keras if dialect.op(op).is(Trait::Placeholder) => Some(Rule::Input(|_| None)),
        Dialect::Keras => Some(Rule::Layer),
        Dialect::Checkpoint => None,
    }
}
