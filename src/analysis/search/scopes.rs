//! Scopes as results. A scope that matches has nodes that match, so it is found by walking up from the best of those.

use hashbrown::HashSet;

use super::hit::Hit;
use super::matching::{Matcher, OpMatch};
use super::rank::{Rank, Tier};
use super::scan::Match;
use crate::model::{Model, ScopeId, ScopeKind, ScopeTree};

/// `conv1` finds `net/conv1`, but not each of the scopes inside it.
pub fn around(best: &[Match], matcher: Matcher<'_>, model: &Model, tree: &ScopeTree) -> Vec<(Rank, Hit)> {
    let rank_of = |id: ScopeId| {
        let scope = Some(tree.scope(id)).filter(|scope| scope.kind == ScopeKind::Name)?;
        matcher.rank(scope.path(model), OpMatch::default()).filter(|rank| rank.tier != Tier::Scattered)
    };
    let parent = |&id: &ScopeId| tree.scope(id).parent();
    let (mut seen, mut hits) = (HashSet::new(), Vec::new());
    for found in best.iter().filter(|found| found.rank.tier != Tier::Scattered) {
        for id in std::iter::successors(parent(&tree.home(found.node)), parent).take_while(|&id| seen.insert(id)) {
            let Some(rank) = rank_of(id) else { break };
            let adds_to_the_match = !rank.only_in_scopes || parent(&id).and_then(rank_of).is_none();
            if adds_to_the_match && tree.scope(id).node().is_none() && rank.tier >= found.rank.tier {
                let hit = Hit { scope: Some(id), ..Hit::of_node(found.node, None, rank.tier) };
                // A node that is named as typed comes before a scope that is.
                hits.push((
                    Rank {
                        is_scope: true,
                        is_partial: true,
                        standing: found.rank.standing,
                        is_in_other_trace: found.rank.is_in_other_trace,
                        ..rank
                    },
                    hit,
                ));
            }
        }
    }
    hits
}
