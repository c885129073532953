//! What an entry of a table can be.

use super::super::fact::Outputs;
use super::context::Context;

/// Gives `None` where nothing can be said. That is a conflict only if it has told the context so.
type Function = fn(&Context<'_>) -> Option<Outputs>;

#[derive(Clone, Copy)]
pub enum Rule {
    /// See `pattern.rs`.
    Pattern(&'static str),
    Compute(Function),
    /// Data enters the graph here, so its open sizes get symbols.
    Input(Function),
    Constant,
    // The rest steer the walk, which applies them itself.
    Enter,
    Exit,
    NextIteration,
    Merge,
    LoopCond,
    /// Of the function in this attribute, unless the op itself names one.
    Call(&'static str),
    Branch,
    Loop,
    /// A Keras layer. Its class does not settle the rule, since it may be somebody's own, or hold a model.
    Layer,
}

/// Names of ops, with spaces between them, and their rule.
pub type Table<R = Rule> = &'static [(&'static str, R)];

/// For a table that is too short to need an index.
pub fn look_up<R: Copy>(table: Table<R>, name: &str) -> Option<R> {
    table.iter().find(|(names, _)| names.split_ascii_whitespace().any(|other| other == name)).map(|entry| entry.1)
}
