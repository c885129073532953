//! Dropping control inputs that order nothing.
//!
//! A wait matters if it leads to a side effect, or if it puts a node in one of TensorFlow 1's branches or loops.

use hashbrown::HashSet;

use super::state::Optimizer;
use crate::error::Result;
use crate::model::NodeId;
use crate::ops::Trait;
use crate::proto::ops;
use crate::rewrite::draft::{Draft, Link, LinkKind};
use crate::rewrite::freeze::Effects;

const ENCLOSES: &[Trait] = &[Trait::Switch, Trait::Merge, Trait::Enter];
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
    let writes =
        draft.kept().any(|id| draft.is(id, Trait::WritesVariable) || runs_functions(id) && !only_reads(draft, id));
    let acts = |draft: &Draft<'_>, id: NodeId| match draft.entry(id) {
        op if op.is_any(ENCLOSES) => true,
        op if op.is(Trait::InspectsVariable) => writes,
        op if op.is_any(LEAVE_NO_TRACE) => false,
        _ => is_stateful(draft, id) && (writes || !only_reads(draft, id)),
    };
    let (mut matters, mut has_changed) = (vec![false; draft.id_count()], false);
    for id in draft.sorted() {
        let (count, mut seen) = (draft.links(id).len(), HashSet::new());
        let is_needed = |link: &Link<'_>| {
            link.kind != LinkKind::Control || link.source().is_none_or(|source| matters[source] && seen.insert(source))
        };
        let links: Vec<_> = draft.links(id).iter().copied().filter(is_needed).collect();
        matters[id] = links.iter().filter_map(|link| link.source()).any(|source| matters[source]) || acts(draft, id);
        if links.len() < count {
            draft.set_links(id, links);
            has_changed = true;
        }
    }
    Ok(has_changed)
}

/// An unknown op may be.
fn is_stateful(draft: &Draft<'_>, id: NodeId) -> bool {
    ops::stock(draft.op(id)).is_none_or(|def| def.is_stateful)
}
