//! Dropping the writes to variables that the results of the same run do not depend on: moving statistics, spectral
//! norm's vector, a counter of steps.

use super::state::Optimizer;
use crate::error::Result;
use crate::model::{NodeId, NodeRef};
use crate::ops::Trait;
use crate::rewrite::bypass::{Bypasses, bypass};
use crate::rewrite::draft::{Draft, Link};

pub fn drop_unread<'a>(optimizer: &mut Optimizer<'a>, draft: &mut Draft<'a>) -> Result<bool> {
    let writes = draft.kept_of(Trait::WritesVariable);
    if writes.is_empty() {
        return Ok(false);
    }
    let (variables, is_needed) = (variables(optimizer, draft), needed_for_values(optimizer, draft));
    let variable_in = |link: Link<'_>| variables[link.source()?];
    let mut users = vec![Vec::new(); draft.id_count()];
    for id in draft.kept() {
        draft.links(id).iter().filter_map(|link| link.source()).for_each(|source| users[source].push(id));
    }
    let mut visited_for = vec![None; draft.id_count()];
    let mut is_read_after = |write: NodeId| {
        // An optimizer's step writes to its slots too.
        let written: Vec<_> = draft.inputs(write).filter_map(variable_in).collect();
        let written = if draft.is(write, Trait::AppliesGradient) { &written[..] } else { &written[..1] };
        let mut pending = vec![write];
        while let Some(id) = pending.pop() {
            if is_needed[id] && draft.inputs(id).filter_map(variable_in).any(|read| written.contains(&read)) {
                return true;
            }
            pending.extend(users[id].iter().filter(|&&user| visited_for[user].replace(write) != Some(write)));
        }
        false
    };
    let target = |write| draft.input(write, 0).and_then(|link| Some((write, link, variable_in(link)?)));
    let (read, mut unread): (Vec<_>, Vec<_>) =
        writes.into_iter().filter_map(target).partition(|target| is_read_after(target.0));
    // A write that stays may store what an earlier one has left in another variable.
    let comes_before = draft.needed_by(&read.iter().map(|target| target.0).collect::<Vec<_>>());
    unread.retain(|target| !comes_before[target.0]);

    // A write's output is its variable, which only nodes that are waited for take.
    bypass(draft, unread.iter().map(|&(write, variable, _)| ((write, 0), variable)).collect::<Bypasses<'_>>());
    for &(write, _, variable) in &unread {
        draft.become_no_op(write);
        optimizer.written_variables.push(optimizer.analysis.model().node(variable).name().to_owned());
    }
    optimizer.done.dropped_writes += unread.len();
    Ok(!unread.is_empty())
}

/// For each node, the variable that its output is. In a graph that TensorFlow has frozen, that may be a constant.
/// An `Identity` of a reference shares its memory, so it counts as the variable too.
fn variables(optimizer: &Optimizer<'_>, draft: &Draft<'_>) -> Vec<Option<NodeRef>> {
    let mut variables = vec![None; draft.id_count()];
    for id in draft.sorted() {
        let op = draft.entry(id);
        let hands_on =
            op.is_any(&[Trait::Forwards, Trait::Merge, Trait::WritesVariable]) && !op.is(Trait::ReadsVariable);
        if op.is_any(&[Trait::Variable, Trait::Constant]) {
            let shared = |key| optimizer.analysis.variables().get(key).map_or(key, |variable| variable.node);
            variables[id] = draft.origin(id).map(|node| shared(node.key()));
        } else if hands_on {
            variables[id] = draft.input(id, 0).and_then(|link| variables[link.source()?]);
        }
    }
    variables
}

/// The nodes on whose values the outputs depend. A root that gives no value is wanted for all that it does.
fn needed_for_values(optimizer: &Optimizer<'_>, draft: &Draft<'_>) -> Vec<bool> {
    // To wait for the node after a `Switch` is to depend on its condition.
    let is_pivot = |id| draft.input(id, 0).and_then(Link::source).is_some_and(|it| draft.is(it, Trait::Switch));
    let gives_nothing = |id| draft.ask(id, |node| node.ports().is_empty()) == Some(true);
    let mut is_needed = vec![false; draft.id_count()];
    for follows_waits in [true, false] {
        let mut pending: Vec<_> =
            optimizer.roots.iter().copied().filter(|&id| gives_nothing(id) == follows_waits).collect();
        while let Some(id) = pending.pop() {
            if !std::mem::replace(&mut is_needed[id], true) {
                let is_pivot = |source| draft.is(source, Trait::Identity) && is_pivot(source);
                let followed =
                    |link: &Link<'_>| link.source().filter(|&it| follows_waits || link.is_data() || is_pivot(it));
                pending.extend(draft.links(id).iter().filter_map(followed));
            }
        }
    }
    is_needed
}
