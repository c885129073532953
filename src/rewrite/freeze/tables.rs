//! Lookup tables are state, but not variables: a checkpoint does not fill them, an initialiser does.

use hashbrown::{HashMap, HashSet};

use super::retype::refusal;
use crate::analysis::Analysis;
use crate::error::{Error, Result};
use crate::model::{Instance, InstanceOutput, Node, NodeId};
use crate::ops::{Trait, names};
use crate::rewrite::draft::{Draft, Link, LinkKind};
use crate::rewrite::tables::{MAX_DEPTH, fillers, initializer, too_deep};
use crate::run::{self, Plan};
use crate::tensor::DType;
use crate::text::{counted, first_few};

/// Makes the users of each table wait for a node that fills it from constants, which does nothing from the second
/// run on. A table whose initialiser is one of `roots` is left to that. Returns a note if there were any.
pub fn fill_on_first_use<'a>(
    analysis: &'a Analysis,
    draft: &mut Draft<'a>,
    roots: &[NodeId],
) -> Result<Option<String>> {
    let (model, mut filled) = (analysis.model(), HashMap::new());
    let asked_for = draft
        .graph
        .upstream(roots.iter().copied().filter(|&id| !draft.is_added(id) && draft.graph.node(id).is(Trait::NoOp)));
    let mut seen = HashSet::new();
    // A filler brings in what it needs, which can be a lookup in another table.
    for round in 0.. {
        for id in draft.kept_of(Trait::Table).into_iter().filter(|id| !seen.contains(id)) {
            let Some(table) = draft.origin(id).filter(|table| table.is(Trait::FixedTable)) else {
                let reason = "is a lookup table whose contents can change, and are not part of the graph";
                return Err(refusal(draft, id, reason));
            };
            let initializer = initializer(model, table).filter(|_| !draft.is_added(id));
            if !initializer.is_some_and(|node| roots.contains(&node.id()) || asked_for[node.id()]) {
                filled.insert(id, filler_of(analysis, draft, id, table, initializer)?);
            }
        }
        if filled.is_empty() {
            return Ok(None);
        }
        let new: Vec<_> = draft.kept().filter(|&id| seen.insert(id)).collect();
        if new.is_empty() {
            break;
        }
        if round > MAX_DEPTH {
            return Err(too_deep());
        }
        new.into_iter().for_each(|id| wait_for_fillers(draft, id, &filled));
        draft.keep_needed(roots);
    }
    let mut tables: Vec<_> = filled.into_keys().collect();
    tables.sort_unstable();
    draft.require_resolved_names()?;
    let names = first_few(tables.iter().map(|&id| draft.name(id)), tables.len());
    Ok(Some(format!("{} will be filled from constants on first use: {names}", counted(tables.len(), "lookup table"))))
}

fn wait_for_fillers(draft: &mut Draft<'_>, id: NodeId, filled: &HashMap<NodeId, NodeId>) {
    let mut awaited: Vec<_> = draft.inputs(id).filter_map(|link| filled.get(&link.source()?).copied()).collect();
    awaited.retain(|&filler| filler != id);
    awaited.sort_unstable();
    awaited.dedup();
    if !awaited.is_empty() {
        let waits = awaited.into_iter().map(|filler| Link::new(filler, LinkKind::Control));
        draft.set_links(id, draft.links(id).iter().copied().chain(waits).collect::<Vec<_>>());
    }
}

/// The graph's own node if it fills the table from tensors, or else a new one.
fn filler_of<'a>(
    analysis: &'a Analysis,
    draft: &mut Draft<'a>,
    id: NodeId,
    table: Node<'a>,
    initializer: Option<Node<'a>>,
) -> Result<NodeId> {
    let own = fillers(analysis.model(), table, Trait::FillsTableFromTensors).next().filter(|_| initializer.is_some());
    match own {
        Some(filler) => Ok(filler.id()),
        None => add_filler(analysis, draft, id, table).map_err(|error| {
            let reason = format!("is a lookup table whose contents cannot be read: {}", error.cause);
            let run_it = |node: Node<'_>| {
                format!("Do without the lookup, or add {} to the outputs and run it once after loading.", node.name())
            };
            let advice: Vec<_> = error.advice.iter().cloned().chain(initializer.map(run_it)).collect();
            let refused = refusal(draft, id, &reason);
            if advice.is_empty() { refused } else { refused.advise(advice.join(" ")) }
        }),
    }
}

/// Runs what a loader would to fill the table, from an asset or in a function, and adds a node that puts the same in.
fn add_filler<'a>(analysis: &'a Analysis, draft: &mut Draft<'a>, id: NodeId, table: Node<'a>) -> Result<NodeId> {
    let mut calls = analysis.model().call_tree().calls();
    let (call, _) =
        calls.find(|(_, call)| call.graph == table.graph().id()).ok_or_else(|| Error::new("nothing makes it"))?;
    let handle = InstanceOutput { instance: Instance { call, node: table.id() }, port: 0 };
    let [keys, values] = Plan::new(analysis, run::Request::new(Vec::new(), vec![handle])).table_contents()?;
    let links = [
        Link::data(id, 0),
        draft.add_constant(id, "keys", keys.values()?, Vec::new()),
        draft.add_constant(id, "values", values.values()?, Vec::new()),
    ];
    let op = if table.output(0).dtype() == Some(DType::Resource) { names::FILL_TABLE } else { names::FILL_OLD_TABLE };
    let filler = draft.add(&format!("{}/fill", draft.name(id)), op, links);
    draft.set_dtype(filler, "Tin", keys.dtype());
    draft.set_dtype(filler, "Tout", values.dtype());
    Ok(filler)
}
