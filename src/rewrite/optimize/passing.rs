//! Taking out the nodes that only pass a value on.

use hashbrown::HashSet;

use super::state::Optimizer;
use crate::error::Result;
use crate::model::NodeId;
use crate::ops::Trait;
use crate::rewrite::bypass::{Bypasses, bypass};
use crate::rewrite::draft::{Draft, Link, LinkKind};

/// They forward their input, but for a purpose that inference has too.
const ROUTES: &[Trait] = &[Trait::Switch, Trait::Enter, Trait::Exit, Trait::ReadsVariable, Trait::ChecksShape];

pub fn bypass_all<'a>(optimizer: &mut Optimizer<'a>, draft: &mut Draft<'a>) -> Result<bool> {
    let mut passed = Bypasses::new();
    // A root may be fed. And with one node of each cycle in place, every chain has an end.
    let stays: HashSet<_> = draft.graph.cyclic_nodes().iter().chain(&optimizer.roots).collect();
    for id in draft.kept().filter(|&id| only_passes_on(draft, id) && !stays.contains(&id)) {
        let inputs = draft.inputs(id).enumerate().filter(|&(_, input)| can_be_taken_directly(draft, input));
        passed.extend(inputs.map(|(port, input)| ((id, port), input)));
    }
    let is_passed = |link: Link<'_>| link.tensor().is_some_and(|tensor| passed.contains_key(&tensor));
    let has_users = draft.kept().any(|id| draft.inputs(id).any(is_passed));
    bypass(draft, passed);
    Ok(has_users)
}

fn only_passes_on(draft: &Draft<'_>, id: NodeId) -> bool {
    let op = draft.entry(id);
    (op.is(Trait::IdentityN) || op.is(Trait::Forwards) && !op.is_any(ROUTES))
        && draft.links_of_kind(id, LinkKind::Control).next().is_none()
}

/// Converters know a TensorFlow 1 branch or loop by the `Identity` after each `Switch`. That after a variable reads it.
fn can_be_taken_directly(draft: &Draft<'_>, input: Link<'_>) -> bool {
    let Some((source, port)) = input.tensor() else { return false };
    let is_reference =
        || draft.ask(source, |node| node.ports().get(port).is_some_and(|port| port.is_ref)) == Some(true);
    draft.is(source, Trait::Constant) || !draft.is(source, Trait::Switch) && !is_reference()
}
