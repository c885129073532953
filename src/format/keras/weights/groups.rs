//! Which group of an archive holds each layer of the configuration.
//!
//! Within each model, the layers of a class are `layers/dense`, `layers/dense_1` and so on, whatever their own names.
//! Keras walks the models depth first and stores a layer only where it first meets it. If the first of three `Dense`
//! layers was met before, Keras 3 leaves a gap (`dense_1`, `dense_2`) and Keras 2 closes it (`dense`, `dense_1`). So
//! the groups that exist are matched, in order, with the layers that are new.

use hashbrown::HashMap;
use serde_json::Value;

use super::placement::Owner;
use crate::error::Result;
use crate::format::budget::Budget;
use crate::format::keras::hdf5::{Tree, join};
use crate::format::keras::network::{Network, class_of, is_operation};
use crate::operation::snake_case;

pub const VARIABLES: &str = "vars";
/// The attributes that list a model's layers. Early files have the second, which counts a layer with weights twice.
pub const LAYER_LISTS: [&str; 2] = ["layers", "_layer_checkpoint_dependencies"];
/// The settings in which a wrapper describes another layer, which are also the attributes that hold it.
const WRAPPED: [&str; 2] = ["layer", "cell"];

/// A layer's claim to the variables in a group.
pub struct Claim {
    pub owner: Owner,
    /// The attribute of the owner that the group is. Empty if it is the owner itself.
    pub attribute: &'static str,
}

struct Walk<'a> {
    tree: &'a Tree,
    networks: &'a [Network<'a>],
    budget: &'a Budget,
    claims: HashMap<String, Vec<Claim>>,
    /// For each name, the layers that have been met, with their groups.
    met: HashMap<&'a str, Vec<(&'a Value, String)>>,
}

/// The claims to each group.
pub fn claims<'a>(
    tree: &'a Tree,
    networks: &'a [Network<'a>],
    budget: &'a Budget,
) -> Result<HashMap<String, Vec<Claim>>> {
    let mut walk = Walk { tree, networks, budget, claims: HashMap::new(), met: HashMap::new() };
    if networks.first().is_some_and(|main| main.is_wired) {
        walk.network(0, "")?;
    }
    Ok(walk.claims)
}

pub fn is_listed_layer(group: &str) -> bool {
    group.rsplit('/').nth(1).is_some_and(|list| LAYER_LISTS.contains(&list))
}

/// Recent files record it.
pub fn own_name(tree: &Tree, object: &str) -> Option<String> {
    tree.groups.get(&join(object, VARIABLES))?.text("name")
}

/// The groups of one class in one model, as they are handed out.
struct Numbering {
    /// Those that are left, the last first.
    groups: Vec<String>,
    /// How many layers have yet to get one.
    layers: usize,
}

impl<'a> Walk<'a> {
    /// It recurses only as deep as the configuration's JSON is nested, which its parser limits.
    fn network(&mut self, id: usize, home: &str) -> Result<()> {
        let layers = || self.networks[id].layers.iter().enumerate().filter(|(_, layer)| !is_operation(layer.entry));
        let layers: Vec<_> = layers().map(|(index, layer)| (index, layer, snake_case(class_of(layer.entry)))).collect();
        let mut counts = HashMap::<_, usize>::new();
        layers.iter().for_each(|(.., class)| *counts.entry(class).or_default() += 1);
        let mut numberings = HashMap::new();
        for (class, count) in counts {
            self.budget.spend(3 * count * (home.len() + class.len() + 64))?;
            numberings.insert(class, self.numbering(home, class, count));
        }
        for (index, layer, class) in &layers {
            let Some(numbering) = numberings.get_mut(class) else { continue };
            let earlier = self.earlier_group(layer.entry)?;
            let is_short = numbering.groups.len() < numbering.layers;
            let is_next = match numbering.groups.last().and_then(|group| own_name(self.tree, group)) {
                Some(name) => name == layer.name,
                None => !(is_short && earlier.is_some()),
            };
            numbering.layers -= 1;
            let Some(group) = is_next.then(|| numbering.groups.pop()).flatten().or(earlier) else { continue };
            let wrapped = self.claim((id, *index), layer.entry, &group)?;
            if let Some(nested) = layer.nested {
                self.network(nested, &wrapped.unwrap_or(group))?;
            }
        }
        Ok(())
    }

    fn numbering(&self, home: &str, class: &str, layers: usize) -> Numbering {
        let group = |list: &str, number: usize| {
            join(home, &if number == 0 { format!("{list}/{class}") } else { format!("{list}/{class}_{number}") })
        };
        let existing = |list: &str, count: usize| -> Vec<_> {
            (0..count).rev().map(|number| group(list, number)).filter(|group| self.exists(group)).collect()
        };
        let [current, early] = LAYER_LISTS;
        let groups = Some(existing(early, 2 * layers)).filter(|groups| (1..=layers).contains(&groups.len()));
        Numbering { groups: groups.unwrap_or_else(|| existing(current, layers)), layers }
    }

    fn exists(&self, group: &str) -> bool {
        self.tree.groups.contains_key(&join(group, VARIABLES))
    }

    /// Gives a layer its group and that of the layer which it wraps, and returns the latter.
    fn claim(&mut self, owner: Owner, entry: &'a Value, group: &str) -> Result<Option<String>> {
        self.remember(entry, group);
        self.claims.entry_ref(group).or_default().push(Claim { owner, attribute: "" });
        let Some(attribute) = WRAPPED.into_iter().find(|key| entry["config"][key].is_object()) else { return Ok(None) };
        let (wrapped, inside) = (&entry["config"][attribute], join(group, attribute));
        if self.exists(&inside) {
            self.remember(wrapped, &inside);
            return Ok(Some(inside));
        }
        let Some(earlier) = self.earlier_group(wrapped)? else { return Ok(Some(inside)) };
        self.claims.entry_ref(&earlier).or_default().push(Claim { owner, attribute });
        Ok(Some(earlier))
    }

    fn remember(&mut self, entry: &'a Value, group: &str) {
        let name = entry["config"]["name"].as_str().unwrap_or_default();
        self.met.entry(name).or_default().push((entry, group.to_owned()));
    }

    /// Where a layer that may be the same one is stored. Some files number the layers that are shared.
    fn earlier_group(&self, entry: &Value) -> Result<Option<String>> {
        let namesakes = entry["config"]["name"].as_str().and_then(|name| self.met.get(name));
        self.budget.spend(namesakes.map_or(0, Vec::len))?;
        let is_same = |other: &Value| match (entry["shared_object_id"].as_u64(), other["shared_object_id"].as_u64()) {
            (Some(ours), Some(theirs)) => ours == theirs,
            _ => class_of(entry) == class_of(other),
        };
        Ok(namesakes.into_iter().flatten().find(|(other, _)| is_same(other)).map(|(_, group)| group.clone()))
    }
}
