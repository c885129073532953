//! Dropping control inputs that order nothing.
//!
//! A wait matters if it leads to a side effect, or if it puts a node in one of TensorFlow 1's branches or loops.

use hashbrown::HashSet;

use super::state::Optimizer;
use crate::error::Result;
use crate::model::NodeId;
use crate::ops::Trait;
use crate::proto::ops;
use crate::rewrite::draft::{Draft, LinkKind};
use crate::rewrite::freeze::Effects;

const ENCLOSES: &[Trait] = &[Trait::Switch, Trait::Merge, Trait::Enter];
/// To wait for a `NoOp` is to wait for its inputs, which takes less if they are few.
const MAX_UNGROUPED: usize = 2;
/// They are stateful, but nothing can tell whether they have run.
const LEAVE_NO_TRACE: &[Trait] = &[Trait::Variable, Trait::Table, Trait::Random, Trait::Forwards];

pub fn drop_idle<'a>(optimizer: &mut Optimizer<'a>, draft: &mut Draft<'a>) -> Result<bool> {
    if draft.kept().all(|id| draft.links_of_kind(id, LinkKind::Control).next().is_none()) {
        return Ok(false);
    }
    let effects = Effects::of(optimizer.analysis.model());
    let only_reads = |draft: &Draft<'_>, id| draft.origin(id).is_some_and(|node| effects.only_reads(node));
    let runs_functions = |id| draft.entry(id).is_any(&[Trait::Call, Trait::Branch, Trait::Loop]);
    // A read has to come before a write that waits for it.
    let writes_here = draft.kept().any(|id| draft.is(id, Trait::WritesVariable));
    let writes = writes_here || draft.kept().any(|id| runs_functions(id) && !only_reads(draft, id));
    let acts = |draft: &Draft<'_>, id: NodeId| match draft.entry(id) {
        op if op.is_any(ENCLOSES) => true,
        op if op.is(Trait::InspectsVariable) => writes,
        // Any op that takes a reference variable is a read of it.
        op if op.is(Trait::Variable) && !op.is(Trait::Handle) => writes_here,
        op if op.is_any(LEAVE_NO_TRACE) => false,
        _ => is_stateful(draft, id) && (writes || !only_reads(draft, id)),
    };
    let (mut matters, mut has_changed) = (vec![false; draft.id_count()], false);
    for id in draft.sorted() {
        let (mut links, mut seen, mut is_changed) = (Vec::new(), HashSet::new(), false);
        for link in draft.links(id) {
            let Some(source) = link.source().filter(|_| link.kind == LinkKind::Control) else {
                links.push(*link);
                continue;
            };
            let is_small_group = draft.is(source, Trait::NoOp) && draft.links(source).len() <= MAX_UNGROUPED;
            let awaited = if is_small_group { draft.links(source) } else { std::slice::from_ref(link) };
            let count = links.len();
            links.extend(awaited.iter().filter(|it| it.source().is_some_and(|it| matters[it] && seen.insert(it))));
            is_changed |= is_small_group || links.len() == count;
        }
        matters[id] = links.iter().filter_map(|link| link.source()).any(|source| matters[source]) || acts(draft, id);
        if is_changed {
            draft.set_links(id, links);
            has_changed = true;
        }
    }
    Ok(has_changed)
}

/// An unknown op may be. One that takes a reference is, although its signature does not say so.
fn is_stateful(draft: &Draft<'_>, id: NodeId) -> bool {
    ops::stock(draft.op(id)).is_none_or(|def| def.is_stateful || def.input_arg.iter().any(|input| input.is_ref))
}
