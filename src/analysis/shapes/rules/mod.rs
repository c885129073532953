//! What each of TensorFlow's ops does to shapes. Each family has a table, and an op is one entry in one of them.

mod containers;
mod context;
mod control;
mod elementwise;
mod generators;
mod joining;
mod layout;
mod linear;
mod media;
mod pattern;
mod reduction;
mod sequences;
mod slicing;
mod sparse;
mod state;
mod text;
mod windows;

use std::sync::LazyLock;

use hashbrown::HashMap;

pub use context::Context;
pub use generators::constant;
pub use pattern::apply as apply_pattern;

use super::fact::{Fact, Outputs};
use crate::model::Node;
use crate::tensor::DType;

/// What the families are written with.
mod prelude {
    pub(super) use super::super::fact::{Content, Fact, Outputs};
    pub(super) use super::Rule::{Compute, Pattern};
    pub(super) use super::{Context, Table};
    pub(super) use crate::operation::num::Num::{self, Known, Unknown};
}

/// Gives `None` where nothing can be said. That is a conflict only if it has told the context so.
type Function = fn(&Context<'_>) -> Option<Outputs>;

#[derive(Clone, Copy)]
pub enum Rule {
    /// See [`pattern`].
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
    Call,
    Branch,
    Loop,
}

/// Names of ops, with spaces between them, and their rule.
type Table = &'static [(&'static str, Rule)];

const FAMILIES: &[Table] = &[
    containers::RULES,
    control::RULES,
    elementwise::RULES,
    generators::RULES,
    joining::RULES,
    layout::RULES,
    linear::RULES,
    media::RULES,
    reduction::RULES,
    sequences::RULES,
    slicing::RULES,
    sparse::RULES,
    state::RULES,
    text::RULES,
    windows::RULES,
];

fn entries() -> impl Iterator<Item = (&'static str, Rule)> {
    FAMILIES.iter().copied().flatten().flat_map(|&(ops, rule)| ops.split_ascii_whitespace().map(move |op| (op, rule)))
}

#[cfg(test)]
pub fn ops() -> impl Iterator<Item = &'static str> {
    entries().map(|entry| entry.0)
}

pub fn find(op: &str) -> Option<Rule> {
    static BY_OP: LazyLock<HashMap<&str, Rule>> = LazyLock::new(|| entries().collect());
    BY_OP.get(op).copied()
}

/// For the hundreds of stock ops that only make a dataset or a resource: its handle is a scalar.
pub fn by_signature(node: Node<'_>) -> Option<Outputs> {
    let [output] = &crate::proto::ops::stock(node.op())?.output_arg[..] else { return None };
    let is_handle = match DType::from_code(output.r#type)? {
        DType::Resource => true,
        DType::Variant => node.op().contains("Dataset"),
        _ => false,
    };
    is_handle.then(|| Outputs::all(Fact::scalar()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::proto::ops;

    #[test]
    fn each_op_is_real_and_has_one_rule() {
        let mut seen = hashbrown::HashSet::new();
        let wrong = super::ops().filter(|op| !seen.insert(*op) || ops::stock(op).is_none());
        assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
    }

    #[test]
    fn patterns_fit_the_signatures_of_their_ops() {
        let misfits = entries().filter(|&(op, rule)| {
            let (Rule::Pattern(pattern), Some(def)) = (rule, ops::stock(op)) else { return false };
            let (inputs, outputs, _) = pattern::parts(pattern);
            let mut attrs = outputs.split('@').skip(1).filter_map(|rest| rest.split([',', ']', '.']).next());
            let count = outputs.split_whitespace().count();
            inputs.split_whitespace().count() > def.input_arg.len()
                || if outputs.ends_with("...") {
                    count > def.output_arg.len() + 1
                } else {
                    count != def.output_arg.len()
                }
                || attrs.any(|name| def.attr.iter().all(|attr| attr.name != name))
        });
        assert_eq!(misfits.map(|entry| entry.0).collect::<Vec<_>>(), [""; 0]);
    }
}
