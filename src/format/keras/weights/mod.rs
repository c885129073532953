//! Which layer each dataset belongs to, and what to call it. A dataset that cannot be placed keeps its own path.

mod named;
mod numbered;

use super::hdf5::Tree;
use super::network::Network;
use crate::error::Result;
use crate::format::budget::Budget;
use crate::format::names::{Names, unnumbered};
use crate::model::{Weight, WeightKind, WeightSource};

/// A network, and a layer of it.
pub type Owner = (usize, usize);

pub struct Stored {
    pub weight: Weight,
    pub owner: Option<Owner>,
    /// What it is to its layer, such as `kernel`.
    pub role: String,
    /// Its path in the HDF5 file.
    pub dataset: String,
}

struct Placed {
    /// An index into [`Tree::datasets`].
    dataset: usize,
    owner: Option<Owner>,
    /// The whole name, if it has no owner.
    role: String,
    kind: WeightKind,
}

pub fn is_keras(tree: &Tree) -> bool {
    named::root(tree).is_some() || numbered::is_layout_of(tree)
}

/// Parameters come first, in the order of their layers.
pub fn collect(tree: &Tree, networks: &[Network<'_>], budget: &Budget) -> Result<Vec<Stored>> {
    let mut placed = match named::root(tree) {
        Some(root) => named::place(tree, root, networks, budget)?,
        None => numbered::place(tree, networks, budget)?,
    };
    // For each network, the layers that lead to it.
    let mut routes = vec![Vec::new(); networks.len()];
    for (id, network) in networks.iter().enumerate() {
        for (index, nested) in network.layers.iter().enumerate().filter_map(|(at, layer)| Some((at, layer.nested?))) {
            routes[nested] = [&routes[id][..], &[index]].concat();
        }
    }
    let route = |(network, layer): Owner| [&routes[network][..], &[layer]].concat();
    placed.sort_by_cached_key(|placed| (placed.kind as u8, placed.owner.is_none(), placed.owner.map(route)));
    let mut names = Names::default();
    let stored = |(id, Placed { dataset, owner, role, kind }): (usize, Placed)| {
        let name = match owner.map(|(network, layer)| (&networks[network], layer)) {
            Some((network, layer)) => format!("{}{}/{role}", network.prefix, network.layers[layer].name),
            None => role.clone(),
        };
        budget.spend(size_of::<Stored>() + 2 * name.len())?;
        let (dataset, tensor) = tree.datasets[dataset].clone();
        let weight = Weight { name: names.unique(&name, id), source: WeightSource::Keras, kind, tensor };
        Ok(Stored { weight, owner, role, dataset })
    };
    placed.into_iter().enumerate().map(stored).collect()
}
