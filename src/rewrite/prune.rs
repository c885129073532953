//! What TensorFlow's `remove_training_nodes` does, without the cases in which it breaks the graph.

use hashbrown::HashSet;

use super::bypass::{Bypasses, bypass};
use super::draft::{Draft, Link, LinkKind};
use super::ends::likely_outputs;
use super::work::Work;
use crate::analysis::Analysis;
use crate::analysis::roles::Role;
use crate::error::{Error, Result};
use crate::format::budget::{Budget, EDGE_BYTES};
use crate::model::{Node, NodeId};
use crate::ops::Trait;
use crate::text::{counted, first_few};

/// Takes out each `CheckNumerics`, `Identity` and `StopGradient` that can go.
pub fn prune(Work { analysis, draft, ends, report, .. }: &mut Work<'_, '_>) -> Result<()> {
    let protected = ends.outputs.iter().map(|end| end.at.0);
    let mut stays = vec![false; draft.id_count()];
    // With one node of each cycle in place, every chain of removed nodes has an end.
    protected.chain(draft.graph.cyclic_nodes().iter().copied()).for_each(|id| stays[id] = true);
    remove_checks(draft, &stays, &Budget::of(&analysis.model().origin))?;

    for id in draft.kept() {
        for link in draft.links(id).iter().filter(|link| !link.is_data()) {
            stays[id] |= link.kind == LinkKind::Control;
            link.source().into_iter().for_each(|source| stays[source] = true);
        }
    }
    let spliced = remove(draft, Trait::Spliced, &stays);
    bypass(draft, spliced);
    draft.require_resolved_names()?;
    report.warnings.extend(lost_outputs(analysis, draft));
    Ok(())
}

/// A warning, if nodes went that someone may fetch: detected outputs, and names given to a computed tensor.
fn lost_outputs(analysis: &Analysis, draft: &Draft<'_>) -> Option<String> {
    let likely: HashSet<_> = likely_outputs(analysis).iter().map(|output| output.node.id()).collect();
    let is_computed = |node: Node<'_>| !node.is_any(&[Trait::Variable, Trait::ReadsVariable, Trait::Switch]);
    let is_only_a_name = |node: Node<'_>| {
        node.uses().len() == 0
            && node.sources().all(is_computed)
            && matches!(analysis.roles().of(node.key()), Role::Model | Role::Loss | Role::Metric)
    };
    let gone = draft.graph.listed_nodes().filter(|node| !draft.is_kept(node.id()));
    let lost: Vec<_> =
        gone.filter(|&node| likely.contains(&node.id()) || is_only_a_name(node)).map(Node::name).collect();
    let (count, names) = (counted(lost.len(), "possible output"), first_few(&lost, lost.len()));
    (!lost.is_empty()).then(|| format!("removed {count} that --protect would keep: {names}"))
}

/// Removes the nodes, and returns what each of them passed on.
fn remove<'a>(draft: &mut Draft<'a>, removed: Trait, stays: &[bool]) -> Bypasses<'a> {
    // A port that the op lacks cannot be rewired, and must not be left dangling.
    let sound = |id: NodeId| draft.graph.node(id).uses().all(|used| used.port.unwrap_or(0) == 0);
    let going = draft.graph.nodes_of(removed).map(|node| node.id()).filter(|&id| !stays[id] && sound(id));
    let passed: Bypasses<'a> = going.filter_map(|id| Some(((id, 0), draft.inputs(id).next()?))).collect();
    passed.keys().for_each(|&(id, _)| draft.set_kept(id, false));
    passed
}

fn remove_checks(draft: &mut Draft<'_>, stays: &[bool], budget: &Budget) -> Result<()> {
    let checks = remove(draft, Trait::ChecksNumerics, stays);
    if checks.is_empty() {
        return Ok(());
    }
    for id in draft.ids() {
        draft.retain_links(id, |draft, link| link.is_data() || link.source().is_none_or(|id| draft.is_kept(id)));
    }
    let (ordered, plain): (Bypasses<'_>, _) =
        checks.into_iter().partition(|&((id, _), _)| draft.links_of_kind(id, LinkKind::Control).next().is_some());
    bypass(draft, plain);
    pass_on_controls(draft, &ordered, budget)
}

/// Rewires the consumers of checks that have control inputs, which the consumers inherit: with `c = CheckNumerics(x, ^n)`,
/// `y = Relu(c)` becomes `y = Relu(x, ^n)`. That multiplies control inputs by consumers, so each step is paid for.
fn pass_on_controls<'a>(draft: &mut Draft<'a>, checks: &Bypasses<'a>, budget: &Budget) -> Result<()> {
    let check_behind =
        |link: &Link<'_>| link.tensor().filter(|tensor| checks.contains_key(tensor)).map(|tensor| tensor.0);
    let consumers: Vec<_> =
        draft.kept().filter(|&id| draft.links(id).iter().any(|link| check_behind(link).is_some())).collect();
    for id in consumers {
        let mut links = draft.links(id).to_vec();
        let mut awaited: HashSet<_> = draft.links_of_kind(id, LinkKind::Control).map(Link::source).collect();
        let mut inherited = Vec::new();
        for link in &mut links {
            while let Some((check, input)) =
                check_behind(link).and_then(|check| Some((check, draft.inputs(check).next()?)))
            {
                budget
                    .spend(draft.links(check).len() * EDGE_BYTES)
                    .map_err(|_| too_many_controls(draft.name(check)))?;
                inherited.extend(
                    draft.links_of_kind(check, LinkKind::Control).filter(|control| awaited.insert(control.source())),
                );
                *link = input;
            }
        }
        draft.set_links(id, links.into_iter().chain(inherited));
    }
    Ok(())
}

fn too_many_controls(check: &str) -> Error {
    Error::over_limit(
        "passing its control inputs on to each consumer takes far more edges than a file of this size may",
    )
    .about(format!("cannot remove {check}"))
    .advise("Protect it along with the outputs, and it stays.")
}
