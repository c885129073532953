//! Bounds on what a rewrite may build.

use crate::error::{Error, Hint, Result};
use crate::format::budget::{Budget, EDGE_BYTES};
use crate::model::{Graph, Node};
use crate::text::byte_size;

/// Real models nest about ten calls deep.
pub const MAX_CALL_DEPTH: usize = 100;

/// What a draft keeps for a node that it adds, besides its name and its links.
const ADDED_NODE_BYTES: usize = 256;

pub fn too_large(what: &str, bytes: u64) -> Error {
    Error::over_limit(format!("{what} would take {}, and protobuf cannot read more than 2 GiB", byte_size(bytes)))
        .advise("Nothing was written. Keep the weights in a checkpoint, or take a part of the model.")
        .hint(Hint::ChooseOutputs)
        .hint(Hint::CutAtInputs)
}

/// Pays for one copy of a function whose names grow by `prefix` bytes. A few small functions that each call the next
/// twice would otherwise expand without bound.
pub fn pay_for_copy(budget: &Budget, body: &Graph, prefix: usize) -> Result<()> {
    let cost = |node: Node<'_>| ADDED_NODE_BYTES + prefix + node.name().len() + node.edges().len() * EDGE_BYTES;
    let results = body.function().map_or(0, |function| function.results.len() + function.control_results.len());
    let around = 2 * (ADDED_NODE_BYTES + prefix) + results * EDGE_BYTES;
    budget.spend(body.nodes().map(cost).fold(around, usize::saturating_add)).map_err(|_| {
        let name = body.name();
        Error::over_limit(format!(
            "cannot freeze: the calls to {name} expand to far more nodes than a file of this size may"
        ))
        .advise("Choose outputs that need less of the model.")
    })
}
