//! Finding the variables that a file holds more than once.
//!
//! No file says which they are. Equal values do not prove it either: every bias starts as zeros, and two layers with
//! one seed start alike. So a copy must have the same values, and also a name or a place that explains them.

use hashbrown::{HashMap, HashSet};

use super::placement::Placement;
use crate::format::keras::hdf5::Tree;
use crate::model::WeightKind;
use crate::tensor::{Tensor, Values};

/// How many earlier datasets one is compared with. More than a few namesakes are no real model's.
const MAX_CANDIDATES: usize = 8;
/// Elements that are compared at a time. Different variables differ at once.
const CHUNK: u64 = 1024;
/// Deeper than this, a wrapper is not looked for above a layer.
const MAX_WRAPPING: usize = 4;

/// A variable as an `.h5` file lists it.
pub struct Listed<'a> {
    /// The outer model's layer under which it is stored.
    pub group: &'a str,
    /// Its own name, such as `dense/kernel`.
    pub name: String,
    /// An index into the placements.
    pub placement: usize,
}

/// The variables of one scope within one group: in practice, those of one layer.
struct Scope<'a> {
    group: &'a str,
    name: &'a str,
    /// The name and the placement of each.
    variables: Vec<(&'a str, usize)>,
}

/// An `.h5` file stores a shared layer under each of the outer model's layers that holds it, with the same names.
///
/// With `left/shared/kernel` and `right/shared/kernel`, the scope `shared` is one layer if all of its variables are
/// equal in both groups. A scope of nothing but fills, such as an untrained batch norm, would be equal anyway. It is
/// shared if the two groups share something else, or if one of them is that layer alone.
pub fn link_namesakes(tree: &Tree, listed: &[Listed<'_>], placements: &mut [Placement]) {
    let scopes = scopes_of(listed);
    let tensor = |placement: usize| &tree.datasets[placements[placement].dataset].1;
    let (mut by_name, mut equal) = (HashMap::<_, Vec<&Scope<'_>>>::new(), Vec::new());
    for scope in &scopes {
        let earlier = by_name.entry(scope.name).or_default();
        let is_equal = |other: &&&Scope<'_>| {
            let mut pairs = other.variables.iter().zip(&scope.variables);
            other.variables.len() == scope.variables.len()
                && pairs.all(|(a, b)| a.0 == b.0 && same_values(tensor(a.1), tensor(b.1)))
        };
        match earlier.iter().take(MAX_CANDIDATES).find(is_equal) {
            Some(&first) => equal.push((first, scope, scope.variables.iter().all(|it| is_fill(tensor(it.1))))),
            None => earlier.push(scope),
        }
    }
    let mut scope_counts = HashMap::<_, usize>::new();
    scopes.iter().for_each(|scope| *scope_counts.entry(scope.group).or_default() += 1);
    let proven = equal.iter().filter(|(.., only_fills)| !only_fills);
    let sharing: HashSet<_> = proven.map(|(first, copy, _)| (first.group, copy.group)).collect();
    for (first, copy, _) in equal {
        let stands_alone = |scope: &Scope<'_>| scope.group == scope.name && scope_counts[scope.group] == 1;
        if sharing.contains(&(first.group, copy.group)) || stands_alone(first) || stands_alone(copy) {
            for (first, copy) in first.variables.iter().zip(&copy.variables) {
                placements[copy.1].variable = placements[first.1].variable;
            }
        }
    }
}

fn scopes_of<'a>(listed: &'a [Listed<'a>]) -> Vec<Scope<'a>> {
    let (mut positions, mut scopes) = (HashMap::new(), Vec::new());
    for &Listed { group, name: ref variable, placement } in listed {
        let name = variable.rsplit_once('/').map_or(variable.as_str(), |(scope, _)| scope);
        let position = *positions.entry((group, name)).or_insert(scopes.len());
        if position == scopes.len() {
            scopes.push(Scope { group, name, variables: Vec::new() });
        }
        scopes[position].variables.push((variable, placement));
    }
    // Trainable variables are listed first, so the order depends on what was frozen.
    scopes.iter_mut().for_each(|scope| scope.variables.sort_unstable());
    scopes
}

/// An archive stores each layer once, but a wrapper that keeps its layer's kernel in an attribute, as
/// `SpectralNormalization` does, stores it again among its own variables.
pub fn link_wrapped(tree: &Tree, placements: &mut [Placement]) {
    let parameters = placements.iter().filter(|placed| placed.kind == WeightKind::Parameter);
    let datasets: Vec<_> = parameters.map(|placed| placed.dataset).collect();
    let mut by_object = HashMap::<_, Vec<_>>::new();
    for &dataset in &datasets {
        let (path, tensor) = &tree.datasets[dataset];
        by_object.entry((objects_around(path).next(), &tensor.dims)).or_default().push(dataset);
    }
    let mut originals = HashMap::new();
    for &dataset in &datasets {
        let (path, tensor) = &tree.datasets[dataset];
        let wrappers = objects_around(path).skip(1).take(MAX_WRAPPING);
        let alike = wrappers.filter_map(|wrapper| by_object.get(&(Some(wrapper), &tensor.dims))).flatten();
        let copies = alike.take(MAX_CANDIDATES).filter(|&&other| same_values(tensor, &tree.datasets[other].1));
        originals.extend(copies.filter(|_| !is_fill(tensor)).map(|&copy| (copy, dataset)));
    }
    for placed in placements {
        placed.variable = originals.get(&placed.dataset).copied().unwrap_or(placed.variable);
    }
}

/// For `a/b/vars/0`: `a/b`, `a` and the root.
fn objects_around(dataset: &str) -> impl Iterator<Item = &str> {
    dataset.rmatch_indices('/').map(|(at, _)| &dataset[..at]).chain([""]).skip(1)
}

fn numbers(tensor: &Tensor) -> Option<Values> {
    tensor.values().ok().filter(|_| tensor.dtype.width().is_some())
}

fn chunks(count: u64) -> impl Iterator<Item = std::ops::Range<u64>> {
    (0..count).step_by(CHUNK as usize).map(move |start| start..count.min(start + CHUNK))
}

fn same_values(a: &Tensor, b: &Tensor) -> bool {
    let alike = (a.dtype, &a.dims) == (b.dtype, &b.dims);
    let Some((a, b)) = alike.then(|| numbers(a).zip(numbers(b))).flatten() else { return false };
    let (mut left, mut right) = (Vec::new(), Vec::new());
    chunks(a.count()).all(|chunk| a.bytes_of(chunk.clone(), &mut left) == b.bytes_of(chunk, &mut right))
}

/// Whether all elements are the same.
fn is_fill(tensor: &Tensor) -> bool {
    numbers(tensor).is_none_or(|values| (1..values.count()).all(|index| values.get(index) == values.get(0)))
}
