//! The layout of `.keras` and `.weights.h5` files: groups named after classes, with datasets that are only numbered.

use hashbrown::HashMap;

use super::groups::{self, Claim, LAYER_LISTS, VARIABLES, own_name};
use super::placement::{Owner, Placement};
use super::{copies, helpers, roles};
use crate::error::Result;
use crate::format::budget::Budget;
use crate::format::keras::hdf5::{Tree, join};
use crate::format::keras::network::Network;
use crate::format::names::unnumbered;
use crate::model::WeightKind;
use crate::sorting::Arrange;
use crate::tensor::{Number, Tensor};

pub fn is_layout_of(tree: &Tree) -> bool {
    tree.groups.keys().any(|group| group.rsplit('/').next() == Some(VARIABLES))
}

pub fn place(tree: &Tree, networks: &[Network<'_>], budget: &Budget) -> Result<Vec<Placement>> {
    let (claims, keras_3) = (groups::claims(tree, networks, budget)?, is_keras_3(tree, networks));
    let mut by_group: Vec<_> =
        tree.datasets.iter().map(|(path, _)| path.rsplit_once('/').unwrap_or(("", path))).zip(0..).collect();
    by_group.arrange_by_key(|&((group, number), _)| (natural(group), number.len(), number));
    let mut placements = Vec::new();
    for members in by_group.chunk_by(|a, b| a.0.0 == b.0.0) {
        let group = members[0].0.0;
        let object = group.strip_suffix(VARIABLES).map_or(group, |object| object.trim_end_matches('/'));
        budget.spend(object.len() * object.split('/').count())?;
        let tensors: Vec<&Tensor> =
            members.iter().map(|&(_, dataset): &(_, usize)| &tree.datasets[dataset].1).collect();
        let kind = helpers::kind_of(object, own_name(tree, object).as_deref(), &tensors);
        let mut uses = Vec::new();
        for (owner, inner) in if kind == WeightKind::Parameter { owners(&claims, object) } else { Vec::new() } {
            let roles = roles::within(networks[owner.0].layers[owner.1].entry, &inner, keras_3);
            uses.push((Some(owner), inner, roles));
        }
        if uses.is_empty() {
            uses.push((None, readable(tree, object), roles::by_path(object, keras_3)));
        }
        for (owner, scope, roles) in uses {
            budget.spend(members.len() * (size_of::<Placement>() + scope.len()))?;
            let roles = fitted(roles, &tensors);
            for (position, &((_, number), dataset)) in members.iter().enumerate() {
                let role = join(&scope, roles.get(position).map_or(number, String::as_str));
                placements.push(Placement::new(dataset, owner, role, kind));
            }
        }
    }
    copies::link_wrapped(tree, &mut placements);
    Ok(placements)
}

/// Keras 3 records each object's name, except in its first releases. Its calls name their arguments.
fn is_keras_3(tree: &Tree, networks: &[Network<'_>]) -> bool {
    let mut entries = networks.iter().flat_map(|network| &network.layers).map(|layer| layer.entry);
    own_name(tree, "").is_some()
        || entries
            .any(|entry| entry["inbound_nodes"][0]["args"].is_array() || entry["config"]["batch_shape"].is_array())
}

/// The layers that have the variables of `object`, each with the path from it to the object. They are those that
/// claim the nearest group which is some layer itself, and the wrappers of any group on the way there.
fn owners(claims: &HashMap<String, Vec<Claim>>, object: &str) -> Vec<(Owner, String)> {
    let ancestors = object.rmatch_indices('/').map(|(at, _)| (&object[..at], &object[at + 1..]));
    let mut owners = Vec::new();
    for (group, rest) in std::iter::once((object, "")).chain(ancestors) {
        let here = claims.get(group).map_or(&[][..], Vec::as_slice);
        let inner =
            |claim: &Claim| if rest.is_empty() { claim.attribute.to_owned() } else { join(claim.attribute, rest) };
        owners.extend(here.iter().map(|claim| (claim.owner, inner(claim))));
        // A layer that is first met inside a wrapper belongs to that wrapper too.
        if here.iter().any(|claim| claim.attribute.is_empty()) && groups::is_listed_layer(group) {
            break;
        }
    }
    owners
}

/// A name for each variable, or none at all. A layer that is quantised to integers has its scale last.
fn fitted(roles: Vec<&str>, variables: &[&Tensor]) -> Vec<String> {
    let mut roles: Vec<String> = roles.into_iter().map(str::to_owned).collect();
    if variables[0].dtype.number() != Number::Float {
        // With no configuration, only the count tells whether there is a bias.
        roles.truncate(variables.len() - 1);
        roles.extend(roles.first().map(|kernel| format!("{kernel}_scale")));
    }
    if roles.len() == variables.len() { roles } else { Vec::new() }
}

/// Puts `dense_2` before `dense_10`.
fn natural(group: &str) -> Vec<(&str, usize, &str)> {
    group.split('/').map(|part| (unnumbered(part).unwrap_or(part), part.len(), part)).collect()
}

/// A path with no `layers` in it, and with each member of such a list under its own name, if that is known.
fn readable(tree: &Tree, object: &str) -> String {
    let (mut parts, mut end, mut is_listed) = (Vec::new(), 0, false);
    for part in object.split('/') {
        let name = is_listed.then(|| own_name(tree, &object[..end + part.len()])).flatten();
        (end, is_listed) = (end + part.len() + 1, LAYER_LISTS.contains(&part));
        parts.extend((!is_listed).then(|| name.unwrap_or_else(|| part.to_owned())));
    }
    parts.join("/")
}
