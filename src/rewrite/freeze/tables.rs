//! Lookup tables are state, but not variables: a checkpoint does not fill them, an initialiser does.

use hashbrown::HashMap;

use super::retype::refusal;
use crate::error::Result;
use crate::model::{Model, NodeId};
use crate::ops::Trait;
use crate::rewrite::draft::{Draft, Link, LinkKind};
use crate::rewrite::tables::{fillers, initializer};

/// Makes the users of each table wait for the node that fills it from constants, which does nothing from the second
/// run on. Returns those tables. Any other is refused, unless its initialiser is one of `roots`.
pub fn fill_on_first_use(model: &Model, draft: &mut Draft<'_>, roots: &[NodeId]) -> Result<Vec<NodeId>> {
    let mut filled = HashMap::new();
    let asked_for = draft
        .graph
        .upstream(roots.iter().copied().filter(|&id| !draft.is_added(id) && draft.graph.node(id).is(Trait::NoOp)));
    for id in draft.kept_of(Trait::Table) {
        let Some(table) = draft.origin(id).filter(|table| table.is(Trait::FixedTable)) else {
            return Err(refusal(
                draft,
                id,
                "is a lookup table whose contents can change, and are not part of the graph",
            ));
        };
        let initializer = initializer(model, table).filter(|_| !draft.is_added(id));
        if initializer.is_some_and(|node| roots.contains(&node.id()) || asked_for[node.id()]) {
            continue;
        }
        match (fillers(model, table, Trait::FillsTableFromTensors).next(), initializer) {
            (Some(filler), Some(_)) => filled.insert(id, filler.id()),
            (_, Some(initializer)) => {
                let advice = format!(
                    "Do without the lookup, or add {} to the outputs and run it once after loading.",
                    initializer.name()
                );
                return Err(
                    refusal(draft, id, "is a lookup table that is filled from outside the graph").advise(advice)
                );
            }
            (_, None) => return Err(refusal(draft, id, "is a lookup table, whose contents cannot be frozen")),
        };
    }
    if filled.is_empty() {
        return Ok(Vec::new());
    }
    for id in draft.kept().collect::<Vec<_>>() {
        let mut awaited: Vec<_> = draft.inputs(id).filter_map(|link| filled.get(&link.source()?).copied()).collect();
        awaited.sort_unstable();
        awaited.dedup();
        if !awaited.is_empty() && !awaited.contains(&id) {
            let waits = awaited.into_iter().map(|filler| Link::new(filler, LinkKind::Control));
            draft.set_links(id, draft.links(id).iter().copied().chain(waits).collect::<Vec<_>>());
        }
    }
    draft.keep_needed(roots);
    let mut tables: Vec<_> = filled.into_keys().collect();
    tables.sort_unstable();
    Ok(tables)
}
