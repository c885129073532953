//! The nodes that fill lookup tables. No edge leads from a lookup to them, so following inputs would leave them behind.

use super::draft::Draft;
use crate::analysis::check::tables::Fillers;
use crate::analysis::trace::plain_callee;
use crate::error::{Error, Result};
use crate::model::{Model, Node, NodeId};
use crate::ops::Trait;

/// A table can be filled from a lookup in another. Real models go one or two deep.
pub const MAX_DEPTH: usize = 16;

pub fn too_deep() -> Error {
    Error::over_limit(format!("lookup tables are filled from each other more than {MAX_DEPTH} deep"))
        .advise("Choose outputs that need fewer of them.")
}

/// The consumers of a table that have the trait `filler`, or that pass it straight to one in a function.
pub fn fillers<'a>(model: &'a Model, table: Node<'a>, filler: Trait) -> impl Iterator<Item = Node<'a>> {
    let fills = move |consumer: Node<'a>, slot: usize| match plain_callee(model, consumer) {
        Some((body, function)) => {
            function.arguments.get(slot).is_some_and(|&table| body.node(table).consumers().any(|user| user.is(filler)))
        }
        None => slot == 0 && consumer.is(filler),
    };
    table.uses().filter(move |used| used.port.is_some() && fills(used.consumer, used.slot)).map(|used| used.consumer)
}

/// The node that fills a table of the main graph.
pub fn initializer<'a>(model: &'a Model, table: Node<'a>) -> Option<Node<'a>> {
    fillers(model, table, Trait::FillsTableFromTensors)
        .chain(fillers(model, table, Trait::FillsTableFromOutside))
        .next()
}

/// Keeps the initialiser of each kept table too, with what it needs. Returns those that were not kept already.
pub fn keep_initializers(model: &Model, draft: &mut Draft<'_>, roots: &[NodeId]) -> Result<Vec<NodeId>> {
    let mut added = Vec::new();
    if draft.kept_of(Trait::FixedTable).is_empty() {
        return Ok(added);
    }
    let fillers = Fillers::of(model);
    let is_intact = |draft: &Draft<'_>, node: Node<'_>| draft.op(node.id()) == node.op();
    let available = fillers.of_tables(&|node| is_intact(draft, node));
    let stored = fillers.of_tables(&|_| true);
    // The last round only finds that nothing is left.
    for _ in 0..=MAX_DEPTH {
        let kept = fillers.of_tables(&|node| draft.is_kept(node.id()) && is_intact(draft, node));
        let mut empty = draft.kept_of(Trait::FixedTable);
        empty.retain(|&id| !draft.is_added(id) && kept[id].is_none() && stored[id].is_some());
        if empty.is_empty() {
            added.sort_unstable();
            added.dedup();
            return Ok(added);
        }
        for table in empty {
            let cut_off =
                || Error::new("the inputs cut off what fills this lookup table").advise("Cut at another tensor.");
            added.push(available[table].ok_or_else(|| cut_off().about(draft.name(table)))?);
        }
        draft.keep_needed(&[roots, &added].concat());
    }
    Err(too_deep())
}
