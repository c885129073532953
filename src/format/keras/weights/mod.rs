//! Which layer each dataset belongs to, and what to call it. A dataset that cannot be placed keeps its own path.

mod copies;
mod groups;
mod helpers;
mod int8;
mod named;
mod numbered;
mod placement;
pub mod refusals;
mod roles;
#[cfg(test)]
mod tests;

use hashbrown::{HashMap, HashSet};

use super::hdf5::{Tree, join};
use super::network::Network;
use crate::error::Result;
use crate::format::budget::Budget;
use crate::format::names::Names;
use crate::model::{Weight, WeightId, WeightSource};
use crate::sorting::Arrange;
pub use named::OPTIMIZER;
use placement::Placement;
pub use placement::{Owner, Stored};

pub fn is_keras(tree: &Tree) -> bool {
    named::root(tree).is_some() || numbered::is_layout_of(tree)
}

/// The layers that have weights in an `.h5` file. An archive's layout does not name them.
pub fn listed_layers(tree: &Tree) -> Vec<String> {
    let Some(root) = named::root(tree) else { return Vec::new() };
    let has_weights = |layer: &String| !tree.listed(&join(root, layer), "weight_names").is_empty();
    tree.listed(root, "layer_names").into_iter().filter(has_weights).collect()
}

/// Parameters come first, in the order of their layers. The further uses of shared variables come last.
pub fn collect(tree: &Tree, networks: &[Network<'_>], budget: &Budget) -> Result<Vec<Stored>> {
    let mut placements = match named::root(tree) {
        Some(root) => named::place(tree, root, networks, budget)?,
        None if tree.groups.is_empty() => named::place_by_scope(tree, networks, budget)?,
        None => numbered::place(tree, networks, budget)?,
    };
    sort_by_layer(&mut placements, networks);
    let mut tensors: Vec<_> = placements.iter().map(|placed| tree.datasets[placed.dataset].1.clone()).collect();
    int8::attach_scales(&placements, &mut tensors, networks);
    let mut seen = HashSet::new();
    let (first_uses, further_uses): (Vec<_>, Vec<_>) =
        placements.into_iter().zip(tensors).partition(|(placed, _)| seen.insert(placed.variable));

    let (mut names, mut ids, mut all) = (Names::default(), HashMap::new(), Vec::new());
    for (Placement { dataset, variable, owner, role, kind }, tensor) in first_uses.into_iter().chain(further_uses) {
        let name = match owner.map(|(network, layer)| (&networks[network], layer)) {
            Some((network, layer)) => format!("{}{}/{role}", network.prefix, network.layers[layer].name),
            None => role.clone(),
        };
        budget.spend(size_of::<Stored>() + 2 * name.len())?;
        let id = *ids.entry(variable).or_insert(WeightId::new(all.len()));
        let weight = Weight { name: names.unique(&name, all.len()), source: WeightSource::Keras, kind, tensor };
        all.push(Stored { weight, id, owner, role, dataset: tree.datasets[dataset].0.clone() });
    }
    Ok(all)
}

/// The model's weights: each variable once, at the index of its id.
pub fn distinct(all: Vec<Stored>) -> Vec<Weight> {
    all.into_iter().enumerate().filter(|(at, stored)| stored.id.index() == *at).map(|(_, it)| it.weight).collect()
}

fn sort_by_layer(placements: &mut [Placement], networks: &[Network<'_>]) {
    // For each network, the layers that lead to it.
    let mut routes = vec![Vec::new(); networks.len()];
    for (id, network) in networks.iter().enumerate() {
        for (index, nested) in network.layers.iter().enumerate().filter_map(|(at, layer)| Some((at, layer.nested?))) {
            routes[nested] = [&routes[id][..], &[index]].concat();
        }
    }
    let route = |(network, layer): Owner| [&routes[network][..], &[layer]].concat();
    placements.arrange_by_key(|placed| (placed.kind as u8, placed.owner.is_none(), placed.owner.map(route)));
}
