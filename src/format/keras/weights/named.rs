//! The layout of `.h5` files: a group for each of the outer model's layers, with datasets named after variables.

use hashbrown::HashMap;

use super::copies::{self, Listed};
use super::placement::{Owner, Placement};
use crate::error::Result;
use crate::format::budget::Budget;
use crate::format::keras::hdf5::{Tree, join};
use crate::format::keras::network::Network;
use crate::format::names::unnumbered;
use crate::model::WeightKind;

pub const OPTIMIZER: &str = "optimizer_weights/";
const OWN_WEIGHTS: &str = "top_level_model_weights";

/// The group that lists the layers.
pub fn root(tree: &Tree) -> Option<&'static str> {
    let lists_layers = |group: &&str| {
        tree.groups.get(*group).is_some_and(|group| group.list("layer_names").or(group.list("nb_layers")).is_some())
    };
    ["model_weights", ""].into_iter().find(lists_layers)
}

pub fn place(tree: &Tree, root: &str, networks: &[Network<'_>], budget: &Budget) -> Result<Vec<Placement>> {
    let mut left: HashMap<&str, usize> = tree.datasets.iter().enumerate().map(|(id, entry)| (&*entry.0, id)).collect();
    let layers = networks.first().filter(|main| main.is_wired).map_or(&[][..], |main| &main.layers);
    let by_name: HashMap<_, _> = layers.iter().enumerate().map(|(index, layer)| (layer.name, index)).collect();
    let (mut placed, mut named) = (Vec::new(), Vec::new());
    let layer_names = tree.listed(root, "layer_names");
    for layer in layer_names.iter().map(String::as_str).chain([OWN_WEIGHTS]) {
        let group = join(root, layer);
        let variables = tree.listed(&group, "weight_names");
        budget.spend(variables.iter().map(|variable| group.len() + variable.len() + 64).sum())?;
        let present = |variable: &String| left.remove(&*join(&group, variable));
        let datasets: Vec<_> = variables.iter().map(present).collect();
        let variables: Vec<_> = variables.iter().map(|variable| without_port(variable)).collect();
        let owner = by_name.get(layer).copied();
        let inner = match owner.and_then(|owner| layers[owner].nested) {
            Some(nested) => within_nested(networks, nested, &variables, budget)?,
            None => Vec::new(),
        };
        for (position, dataset) in datasets.into_iter().enumerate().filter_map(|(at, dataset)| Some((at, dataset?))) {
            let (variable, role) = (variables[position], role(variables[position], layer));
            let (owner, role) = match (inner.get(position).copied().flatten(), owner) {
                (Some((owner, role)), _) => (Some(owner), role.to_owned()),
                (None, Some(owner)) => (Some((0, owner)), role.to_owned()),
                (None, None) if layer == OWN_WEIGHTS => (None, variable.to_owned()),
                (None, None) => (None, join(layer, role)),
            };
            named.push(Listed { group: layer, name: variable.to_owned(), placement: placed.len() });
            placed.push(Placement::new(dataset, owner, role, WeightKind::Parameter));
        }
    }
    copies::link_namesakes(tree, &named, &mut placed);
    for (dataset, (path, _)) in tree.datasets.iter().enumerate().filter(|(_, entry)| left.contains_key(&*entry.0)) {
        let (role, kind) = match (without_port(path).strip_prefix(OPTIMIZER), path.strip_prefix(root)) {
            (Some(name), _) => (join("optimizer", name), WeightKind::Optimizer),
            (None, Some(name)) => (without_port(name).trim_start_matches('/').to_owned(), WeightKind::Parameter),
            (None, None) => (path.clone(), WeightKind::Bookkeeping),
        };
        placed.push(Placement::new(dataset, None, role, kind));
    }
    Ok(placed)
}

/// For variables that come as one list, with nothing but their names to tell their layers.
pub fn place_by_scope(tree: &Tree, networks: &[Network<'_>], budget: &Budget) -> Result<Vec<Placement>> {
    let variables: Vec<_> = tree.datasets.iter().map(|(path, _)| without_port(path)).collect();
    let owners = match networks.first() {
        Some(main) if main.is_wired => within_nested(networks, 0, &variables, budget)?,
        _ => vec![None; variables.len()],
    };
    let place = |(dataset, (variable, owner)): (usize, (&str, _))| match (variable.strip_prefix(OPTIMIZER), owner) {
        (Some(name), _) => Placement::new(dataset, None, join("optimizer", name), WeightKind::Optimizer),
        (None, Some((owner, role))) => Placement::new(dataset, Some(owner), String::from(role), WeightKind::Parameter),
        (None, None) => Placement::new(dataset, None, variable.into(), WeightKind::Parameter),
    };
    Ok(variables.into_iter().zip(owners).enumerate().map(place).collect())
}

fn without_port(variable: &str) -> &str {
    variable.strip_suffix(":0").unwrap_or(variable)
}

/// Each way to cut a variable's name into a scope that may be a layer's name, and the rest. Outer scopes come first.
fn scopes(variable: &str) -> impl Iterator<Item = (&str, &str)> {
    // Real names have a few parts, and the pairs of them are tried.
    let cuts = || variable.match_indices('/').map(|(at, _)| at).take(16);
    let starts = std::iter::once(0).chain(cuts().map(|at| at + 1));
    starts.flat_map(move |start| {
        cuts().filter(move |&end| end > start).map(move |end| (&variable[start..end], &variable[end + 1..]))
    })
}

/// What follows the layer's name: `kernel` of `model/dense/kernel` or `dense_2/kernel`, and `W` of `dense_W`.
fn role<'a>(variable: &'a str, layer: &str) -> &'a str {
    let scoped = scopes(variable).find(|&(scope, _)| scope == layer || unnumbered(scope) == Some(layer));
    // Keras 1 had no scopes. Since Keras 2, `depthwise_kernel` is a whole name, even in a layer called `depthwise`.
    let is_suffix = |rest: &&str| !rest.contains('/') && !rest.ends_with("kernel");
    let suffix = || variable.strip_prefix(layer)?.strip_prefix('_').filter(is_suffix);
    scoped.map(|(_, rest)| rest).or_else(suffix).unwrap_or(variable)
}

/// A nested model's weights lie in one group, so only their names tell which of its layers has each.
fn within_nested<'a>(
    networks: &[Network<'_>],
    nested: usize,
    variables: &[&'a str],
    budget: &Budget,
) -> Result<Vec<Option<(Owner, &'a str)>>> {
    // `None` for a name that several layers have.
    let (mut by_name, mut pending) = (HashMap::<&str, Option<Owner>>::new(), vec![nested]);
    while let Some(network) = pending.pop() {
        for (index, layer) in networks[network].layers.iter().enumerate() {
            budget.spend(layer.name.len() + 16)?;
            match layer.nested {
                Some(inner) => pending.push(inner),
                None => {
                    by_name.entry(layer.name).and_modify(|owner| *owner = None).or_insert(Some((network, index)));
                }
            }
        }
    }
    budget.spend(variables.iter().map(|variable| variable.len() * scopes(variable).count()).sum())?;
    let owner = |variable: &'a str, layer_of: fn(&str) -> Option<&str>| {
        let (owner, rest) = scopes(variable).find_map(|(scope, rest)| Some((by_name.get(layer_of(scope)?)?, rest)))?;
        Some(((*owner)?, rest))
    };
    let readings: Vec<_> =
        variables.iter().map(|variable| (owner(variable, |scope| Some(scope)), owner(variable, unnumbered))).collect();
    // TensorFlow 1 numbered the scopes of a model that was built twice, and then `dense_1` may mean either layer.
    let is_renumbered = readings.iter().any(|(exact, renumbered)| exact.is_none() && renumbered.is_some());
    Ok(readings
        .into_iter()
        .map(|(exact, renumbered)| if is_renumbered { exact.xor(renumbered) } else { exact })
        .collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_role_is_what_follows_the_layer() {
        assert_eq!(role("sequential/lstm/lstm_cell/bias", "lstm"), "lstm_cell/bias");
        assert_eq!(role("conv1/bn_1/gamma", "conv1/bn"), "gamma");
        assert_eq!(role("dense_1_W", "dense_1"), "W");
        assert_eq!(role("depthwise_kernel", "depthwise"), "depthwise_kernel");
        assert_eq!(role("late_steps/kernel", "late"), "late_steps/kernel");
        assert_eq!(role("mean", "normalization"), "mean");
    }
}
