//! Weights that Keras would look for and not get: they are not in the file, or only a link to them is.

use hashbrown::{HashMap, HashSet};
use serde_json::Value;

use super::groups::VARIABLES;
use super::placement::{Owner, Stored};
use super::{named, roles};
use crate::format::keras::hdf5::{Link, Tree, join};
use crate::format::keras::network::{Network, stock_class};
use crate::model::{Refusal, WeightKind};
use crate::text::counted;

pub fn all(tree: &Tree, networks: &[Network<'_>], stored: &[Stored]) -> Vec<Refusal> {
    let datasets: HashSet<&str> = tree.datasets.iter().map(|(path, _)| path.as_str()).collect();
    let root = named::root(tree);
    let refusals = match root {
        Some(root) => of_listed_weights(tree, root, &datasets),
        None => of_numbered_weights(tree, stored, &datasets),
    };
    // A weight that has been reported would be missed by its layer too. A second name for a group hides what is in it.
    if !refusals.is_empty() || !tree.links.is_empty() {
        return refusals;
    }
    // In an .h5 file the weights of a nested model lie together, and only their names hint at their layers.
    short_layers(&networks[..networks.len().min(if root.is_some() { 1 } else { usize::MAX })], stored)
}

fn missing(subject: &str, cause: impl Into<String>) -> Refusal {
    Refusal { kind: "missing_weight", subject: Some(subject.to_owned()), cause: cause.into() }
}

fn linked(path: &str, link: Link) -> Option<Refusal> {
    let what = match link {
        Link::Hard => return None,
        Link::Soft => "is a soft link",
        Link::External => "is a link to another file",
        Link::ExternalValues => "keeps its values in other files or datasets",
    };
    let cause = format!("it {what}, which Keras 3 refuses and tftui does not follow");
    Some(Refusal { kind: "linked_weight", subject: Some(path.to_owned()), cause })
}

/// An `.h5` file lists its layers, and each layer its weights.
fn of_listed_weights(tree: &Tree, root: &str, datasets: &HashSet<&str>) -> Vec<Refusal> {
    let mut refusals = Vec::new();
    for layer in tree.listed(root, "layer_names") {
        let group = resolve(root, &layer);
        if !tree.groups.contains_key(&group) {
            refusals.extend(unless_linked(tree, &group, "the file lists this layer, but has no group for it"));
        }
        for path in tree.listed(&group, "weight_names").iter().map(|weight| resolve(&group, weight)) {
            if !datasets.contains(&*path) || tree.links.contains_key(&path) {
                refusals.extend(unless_linked(tree, &path, "the file lists this weight, but does not hold it"));
            }
        }
    }
    refusals
}

/// A path as [`Tree`] spells it.
fn resolve(group: &str, name: &str) -> String {
    let path = join(if name.starts_with('/') { "" } else { group }, name);
    path.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).collect::<Vec<_>>().join("/")
}

/// The refusal for a path that leads to nothing, or through a link.
fn unless_linked(tree: &Tree, path: &str, cause: &str) -> Option<Refusal> {
    let mut steps = path.match_indices('/').map(|(end, _)| &path[..end]).chain([path]);
    match steps.find_map(|step| tree.links.get_key_value(step)) {
        Some((step, &link)) => linked(step, link),
        None => Some(missing(path, cause)),
    }
}

/// An archive numbers each object's variables from 0, and holds nothing else.
fn of_numbered_weights(tree: &Tree, stored: &[Stored], datasets: &HashSet<&str>) -> Vec<Refusal> {
    let mut refusals: Vec<_> = tree.links.iter().filter_map(|(path, &link)| linked(path, link)).collect();
    let mut seen = HashSet::new();
    for each in stored.iter().filter(|each| each.weight.kind == WeightKind::Parameter && seen.insert(&each.dataset)) {
        let Some((group, number)) = each.dataset.rsplit_once('/').filter(|(group, _)| group.ends_with(VARIABLES))
        else {
            continue;
        };
        let before = number.parse::<usize>().ok().and_then(|number| number.checked_sub(1));
        let gap = before.map(|before| format!("{group}/{before}"));
        if let Some(gap) = gap.filter(|gap| !datasets.contains(&**gap) && !tree.links.contains_key(gap)) {
            refusals.push(missing(&gap, format!("the file lacks this weight, the one before {}", each.weight.name)));
        }
    }
    refusals
}

/// Stock layers with fewer weights than their settings call for.
fn short_layers(networks: &[Network<'_>], stored: &[Stored]) -> Vec<Refusal> {
    let parameters = || stored.iter().filter(|each| each.weight.kind == WeightKind::Parameter);
    let mut counts = HashMap::<Owner, usize>::new();
    parameters().filter_map(|each| each.owner).for_each(|owner| *counts.entry(owner).or_default() += 1);
    // A model that was never built has no weights at all, and one that has no owner may be any layer's.
    let all_are_placed = !counts.is_empty() && parameters().all(|each| each.owner.is_some());
    let mut refusals = Vec::new();
    for (id, network) in networks.iter().enumerate().filter(|(_, network)| network.is_wired) {
        for (index, layer) in network.layers.iter().enumerate() {
            let (wanted, held) = (required_roles(layer.entry), counts.get(&(id, index)).copied().unwrap_or(0));
            if held < wanted.len() && all_are_placed {
                let (count, roles) = (counted(wanted.len(), "weight"), wanted.join(", "));
                let cause = format!("this layer needs {count} ({roles}), but the file holds {held}");
                refusals.push(missing(&format!("{}{}", network.prefix, layer.name), cause));
            }
        }
    }
    refusals
}

/// The variables that a layer has in every version of Keras.
fn required_roles(entry: &Value) -> Vec<&'static str> {
    let (class, config) = (stock_class(entry), &entry["config"]);
    let mut roles = [roles::within(entry, "", true), roles::within(entry, "cell", true)].concat();
    roles.retain(|&role| match role {
        _ if class.ends_with("Normalization") && !config["mean"].is_null() => false,
        // Keras 1 calls the setting `bias`, and an einsum has a bias only along the axes that it names.
        "bias" => config["bias"] != false && config.get("bias_axes").is_none_or(|axes| !axes.is_null()),
        "beta" => config["rms_scaling"] != true,
        _ => true,
    });
    roles
}
