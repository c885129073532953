//! The kernel of each op: a table of rows for each dialect. A row decodes attributes, and leaves the arithmetic to
//! `kernels`.

mod control;
mod described;
mod keras;
mod tensorflow;
mod tflite;

use std::sync::LazyLock;

use hashbrown::HashMap;

pub use tensorflow::table_contents;

use super::array::Array;
use super::kernel::{Build, Inputs, Kernel, Row, Site, unsupported};
use crate::analysis::Analysis;
use crate::error::{Error, Result};
use crate::model::Node;
use crate::operation::EmbeddedOp;
use crate::ops::{Dialect, Trait};

/// Each module's rows, under their title in `docs/ops.md`.
pub type Families = &'static [(&'static str, &'static [Row])];

pub fn families(dialect: Dialect) -> Families {
    match dialect {
        Dialect::TensorFlow => tensorflow::FAMILIES,
        Dialect::Tflite => tflite::FAMILIES,
        Dialect::Keras => keras::FAMILIES,
        Dialect::Checkpoint => &[],
    }
}

/// The row of an op, for a kernel that is made of others.
pub fn find(dialect: Dialect, op: &str) -> Option<Build> {
    type Table = HashMap<&'static str, Build>;
    fn table(dialect: Dialect) -> Table {
        let rows = families(dialect).iter().flat_map(|family| family.1);
        rows.flat_map(|row| row.ops.split_whitespace().map(|op| (op, row.build))).collect()
    }
    static TENSORFLOW: LazyLock<Table> = LazyLock::new(|| table(Dialect::TensorFlow));
    static TFLITE: LazyLock<Table> = LazyLock::new(|| table(Dialect::Tflite));
    static KERAS: LazyLock<Table> = LazyLock::new(|| table(Dialect::Keras));
    match dialect {
        Dialect::TensorFlow => TENSORFLOW.get(op).copied(),
        Dialect::Tflite => TFLITE.get(op).copied(),
        Dialect::Keras => KERAS.get(op).copied(),
        Dialect::Checkpoint => None,
    }
}

pub fn build(site: &Site<'_>) -> Result<Kernel> {
    let node = site.node;
    if let [(None, _)] = site.callees[..] {
        return control::call(site);
    }
    if let Some(embedded) = EmbeddedOp::of_flex(node) {
        return build_embedded(site, &embedded);
    }
    let refusal = |what: &str| Err(Error::not_permitted(format!("it {what}, which tftui never lets a model do")));
    match find(node.graph().dialect(), node.op()) {
        _ if node.is(Trait::RunsPython) || node.carries_code() => refusal("runs Python"),
        Some(build) => build(site),
        // A function goes by the name in its settings, and not by its class.
        None if node.graph().dialect() == Dialect::Keras => keras::build(site),
        None if node.is(Trait::UsesNetwork) => refusal("uses the network"),
        None if node.is_any(&[Trait::WritesFiles, Trait::Saves]) => refusal("writes files"),
        None if node.is(Trait::ReadsFiles) => refusal("reads files that are not its own assets"),
        None => unsupported("the op"),
    }
}

/// The kernel of a TensorFlow op that stands in for a node of another dialect.
pub fn build_embedded(site: &Site<'_>, embedded: &EmbeddedOp) -> Result<Kernel> {
    build(&Site { analysis: site.analysis, node: embedded.node(), callees: Vec::new(), needed: site.needed.clone() })
}

/// Computes one node from the values of its inputs, for folding constants. The node may be in any graph, such as one
/// assembled for the purpose. `None` if it has no kernel, or if its outputs depend on more than its inputs.
pub fn evaluate(analysis: &Analysis, node: Node<'_>, inputs: Vec<Array>) -> Option<Result<Vec<Array>>> {
    let site = Site { analysis, node, callees: Vec::new(), needed: (0..node.ports().len()).collect() };
    match build(&site).ok()? {
        Kernel::Pure(compute) => Some(compute(Inputs::of(inputs))),
        Kernel::Forward => Some(Ok(inputs)),
        Kernel::General(_) => None,
    }
}
