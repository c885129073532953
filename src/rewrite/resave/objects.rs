//! Keeping the object graph of a TF2 checkpoint true to keys that were renamed or dropped.
//!
//! TensorFlow restores by walking this graph beside the Python objects, and reads whichever key it finds at the end. So
//! a renamed key alone would change nothing for the user: the object has to move to the path that its new key spells.

use std::collections::BTreeMap;
use std::ops::Bound;

use bytes::Bytes;
use hashbrown::{HashMap, HashSet};
use prost::Message;

use crate::error::{Error, Result};
use crate::format::checkpoint::SLOT_MARKER;
use crate::proto::{ObjectReference, TrackableObject, TrackableObjectGraph, wire};
use crate::rewrite::patch;
use crate::sorting::Arrange;
use crate::tensor::{DType, Element, Storage, Tensor};

const NODES: u32 = 1;
/// The fields of a node after this one are not in `proto/`, and are passed on.
const LAST_KNOWN_FIELD: u32 = 3;
const ATTRIBUTES_MARKER: &str = "/.ATTRIBUTES/";
const ROOT: usize = 0;
/// Each prefix of a path is looked at, so the work grows with the square of its length.
const MAX_PATH_BYTES: usize = 4096;

/// The new name of every key of the checkpoint, or `None` for one that is dropped.
pub type Fates<'a> = BTreeMap<&'a str, Option<&'a str>>;

pub fn updated(stored: &Tensor, fates: &Fates<'_>) -> Result<Tensor> {
    let unreadable = || Error::damaged("the checkpoint's object graph cannot be read");
    let Some(Element::String(encoded)) = stored.values()?.iter().next() else { return Err(unreadable()) };
    let mut nodes = TrackableObjectGraph::decode(encoded.clone()).map_err(|_| unreadable())?.nodes;
    move_objects(&mut nodes, &moves(fates));
    update_keys(&mut nodes, fates);

    let (mut graph, mut before) = (Vec::new(), wire::repeated(&encoded, NODES));
    for node in nodes {
        let unknown = patch::retain(before.next().unwrap_or_default(), |field| field.number > LAST_KNOWN_FIELD);
        wire::put_bytes(&mut graph, NODES, &[node.encode_to_vec(), unknown].concat());
    }
    let graph = Bytes::from(graph);
    Ok(Tensor::new(DType::String, Vec::new(), move || Ok(Storage::Strings(vec![graph.clone()]))))
}

/// An object that has lost all its values is cut off, as if it had not been saved. Ids stay as they are.
fn update_keys(nodes: &mut [TrackableObject], fates: &Fates<'_>) {
    let mut emptied = HashSet::new();
    for (id, node) in nodes.iter_mut().enumerate().filter(|(_, node)| !node.attributes.is_empty()) {
        node.attributes.retain_mut(|attribute| {
            // A lookup table's `table` stands for the keys `table-keys` and `table-values`.
            let stated = attribute.checkpoint_key.as_str();
            let from_stated = fates.range::<str, _>((Bound::Included(stated), Bound::Unbounded));
            let Some((ending, fate)) =
                from_stated.take(1).find_map(|(key, fate)| Some((key.strip_prefix(stated)?, fate)))
            else {
                return true;
            };
            fate.inspect(|new| attribute.checkpoint_key = new.strip_suffix(ending).unwrap_or(new).to_owned()).is_some()
        });
        emptied.extend((node.attributes.is_empty() && node.children.is_empty()).then_some(id as i32));
    }
    for node in nodes {
        node.children.retain(|edge| !emptied.contains(&edge.node_id));
        let is_gone = |id| emptied.contains(&id);
        node.slot_variables.retain(|it| !is_gone(it.slot_variable_node_id) && !is_gone(it.original_variable_node_id));
    }
}

/// The path to the object that holds a key. A slot has none: it hangs on its variable and its optimizer.
fn path_of(key: &str) -> Option<&str> {
    let (path, _) = key.rsplit_once(ATTRIBUTES_MARKER)?;
    (path.len() <= MAX_PATH_BYTES && !path.contains(SLOT_MARKER)).then_some(path)
}

/// `a`, `a/b` and `a/b/c` for `a/b/c`.
fn prefixes(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(at, _)| &path[..at]).chain([path])
}

/// The outermost objects that move whole, to a place that nothing else takes, with their old and new paths.
fn moves<'a>(fates: &Fates<'a>) -> BTreeMap<&'a str, &'a str> {
    let kept = fates.iter().filter_map(|(old, new)| Some((path_of(old)?, path_of((*new)?)?)));
    let paths: HashSet<(&str, &str)> = kept.collect();
    let ways = |(old, new): (&'a str, &'a str)| {
        prefixes(old).filter_map(move |from| Some((from, new.strip_suffix(&old[from.len()..])?)))
    };
    let (mut leaving, mut arriving) = (HashMap::<_, usize>::new(), HashMap::<_, usize>::new());
    let mut moving = HashMap::<_, usize>::new();
    for &(old, new) in &paths {
        prefixes(old).for_each(|from| *leaving.entry(from).or_default() += 1);
        prefixes(new).for_each(|to| *arriving.entry(to).or_default() += 1);
        ways((old, new)).for_each(|way| *moving.entry(way).or_default() += 1);
    }
    let is_whole = |&(from, to): &(&str, &str)| {
        let count = moving.get(&(from, to));
        count == leaving.get(from) && count == arriving.get(to)
    };
    let changed = paths.iter().filter(|(old, new)| old != new);
    changed.map(|&pair| ways(pair).find(is_whole).unwrap_or(pair)).collect()
}

/// A key doubles each `.` of a name, and spells `/` as `.S`.
fn names_along(path: &str) -> Vec<String> {
    let unescaped = |part: &str| part.split("..").map(|it| it.replace(".S", "/")).collect::<Vec<_>>().join(".");
    path.split('/').map(unescaped).collect()
}

fn move_objects(nodes: &mut Vec<TrackableObject>, moves: &BTreeMap<&str, &str>) {
    let mut edges: HashMap<(usize, String), usize> = HashMap::new();
    for (parent, node) in nodes.iter().enumerate() {
        let sound = node.children.iter().filter(|edge| (edge.node_id as usize) < nodes.len());
        edges.extend(sound.map(|edge| ((parent, edge.local_name.clone()), edge.node_id as usize)));
    }
    // All are found before any moves, so that two may swap.
    let last_edge = |path: &str| {
        let step = |(_, parent), name: String| Some(((parent, name.clone()), *edges.get(&(parent, name))?));
        names_along(path).into_iter().try_fold(((ROOT, String::new()), ROOT), step)
    };
    let mut found: Vec<_> = moves.iter().filter_map(|(from, to)| Some((last_edge(from)?, names_along(to)))).collect();
    found.iter().for_each(|((edge, _), _)| _ = edges.remove(edge));
    found.arrange_by_key(|(_, names)| names.len());

    let mut added = Vec::new();
    for ((_, object), names) in found {
        let mut parent = ROOT;
        for (depth, name) in names.iter().enumerate() {
            let edge = (parent, name.clone());
            parent = match edges.get(&edge) {
                _ if depth + 1 == names.len() => object,
                Some(&child) => child,
                None => {
                    nodes.push(TrackableObject::default());
                    nodes.len() - 1
                }
            };
            if edges.insert(edge.clone(), parent) != Some(parent) {
                added.push(edge);
            }
        }
    }
    for (parent, local_name) in added {
        nodes[parent].children.push(ObjectReference { node_id: 0, local_name });
    }
    for (parent, node) in nodes.iter_mut().enumerate() {
        node.children.retain_mut(|edge| {
            edges.remove(&(parent, edge.local_name.clone())).inspect(|&child| edge.node_id = child as i32).is_some()
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::OBJECT_KEY_SUFFIX;

    fn moved(pairs: &[(&str, &str)]) -> Vec<String> {
        let keys: Vec<_> =
            pairs.iter().map(|&(old, new)| [old, new].map(|path| format!("{path}{OBJECT_KEY_SUFFIX}"))).collect();
        let fates = keys.iter().map(|[old, new]| (old.as_str(), Some(new.as_str()))).collect();
        moves(&fates).into_iter().map(|(from, to)| format!("{from}>{to}")).collect()
    }

    #[test]
    fn the_outermost_object_that_moves_whole_is_moved() {
        assert_eq!(moved(&[("m/a/w", "m/b/w"), ("m/a/x", "m/b/x"), ("m/c", "m/c")]), ["m/a>m/b"]);
        assert_eq!(moved(&[("m/a/w", "m/b/w"), ("m/a/x", "m/a/x")]), ["m/a/w>m/b/w"]);
        assert_eq!(moved(&[("m/a/w", "a/w"), ("m/b/w", "b/w")]), ["m/a>a", "m/b>b"]);
        assert_eq!(moved(&[("a/w", "b/w"), ("b/x", "b/x")]), ["a/w>b/w"]);
        assert_eq!(moved(&[("a/w", "b/w"), ("b/w", "a/w")]), ["a>b", "b>a"]);
    }

    #[test]
    fn names_are_unescaped() {
        assert_eq!(names_along("a..b/c.Sd/e..S"), ["a.b", "c/d", "e.S"]);
    }
}
