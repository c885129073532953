//! Keras models whose layers and weights come apart: `to_json()` with weights beside it, weights in shards, and the
//! layers models of TensorFlow.js.

use std::path::Path;

use bytes::Bytes;
use hashbrown::HashSet;
use serde_json::Value;

use super::hdf5::{Tree, join};
use super::parts::Parts;
use super::weights::{self, OPTIMIZER};
use crate::error::{Error, Result};
use crate::format::budget::Budget;
use crate::format::detect::{Kind, sniff};
use crate::format::json;
use crate::model::{Format, Model, Origin};
use crate::sorting::Arrange;
use crate::source::gzip::Content;
use crate::source::{self, Member};
use crate::tensor::Tensor;
use crate::text::{counted, first_few};

/// How people name the weights that go with `NAME.json`, the most telling first.
const ENDINGS: [&str; 7] =
    [".weights.h5", ".weights.json", "_weights.h5", "-weights.h5", "_weights.hdf5", ".h5", ".hdf5"];

/// A folder with more of them holds data.
const MAX_JSON_FILES: usize = 32;

/// The file that `to_json()` wrote. Its weights are in `named`, or else beside it.
pub fn read_json(bytes: &[u8], mut origin: Origin, named: Option<&Path>) -> Result<Model> {
    let config = json::file(bytes, &Budget::of(&origin))?;
    let found =
        named.map_or_else(|| Ok(weights_beside(origin.member())), |path| source::at(path).map(|it| vec![it]))?;
    let mut tree = Tree::default();
    match &found[..] {
        [] => origin.notes.push("no weights lie beside the layers; --checkpoint names their file".into()),
        [file] => {
            let stored = read_weights(file, &mut origin)?;
            match (foreign_layer(&stored, &config), named) {
                (None, _) => {
                    origin.facts.push(("Weights", file.to_string()));
                    tree = stored;
                }
                (Some(layer), None) => {
                    origin.files.truncate(1);
                    origin.warnings.push(format!("{file} is not used, since the model has no layer {layer}"));
                }
                (Some(layer), Some(_)) => {
                    return Err(Error::new(format!("{file} has weights for {layer}, and the model has no such layer"))
                        .advise(
                            "Load the two in Keras, which pairs layers by their order, and save the model whole.",
                        ));
                }
            }
        }
        several => {
            let names = first_few(several.iter().map(Member::name), several.len());
            origin
                .notes
                .push(format!("no weights are used, since any of {names} may be meant; --checkpoint names one"));
        }
    }
    // The file is its own metadata: it says which Keras wrote it.
    let (text, budget) = (Bytes::from(config.to_string()), Budget::of(&origin));
    Parts { config: Some(Ok(text.clone())), metadata: Some(text), training: None, tree }.into_model(origin, &budget)
}

/// The `.weights.json` file that maps weights to their shards.
pub fn read_shards(map: &[u8], mut origin: Origin) -> Result<Model> {
    let tree = join_shards(&origin.member().clone(), map, &mut origin)?;
    let budget = Budget::of(&origin);
    Parts { tree, ..Parts::default() }.into_model(origin, &budget)
}

/// A weight of a layers model, as TensorFlow.js lists it.
pub struct Listed {
    pub name: String,
    pub tensor: Tensor,
    pub is_optimizer: bool,
}

/// `topology` is what an `.h5` file has among its attributes, or the model's configuration alone, or null.
pub fn read_listed(topology: &Value, training: &Value, listed: Vec<Listed>, origin: Origin) -> Result<Model> {
    let mut tree = Tree::default();
    let budget = Budget::of(&origin);
    for Listed { name, tensor, is_optimizer } in listed {
        // A model that was converted from a .keras file keeps that file's numbered layout.
        if name.contains("/vars/") {
            budget.spend(name.len().saturating_mul(name.matches('/').count()))?;
            let objects = name.match_indices('/').map(|(end, _)| &name[..end]);
            tree.groups.extend(objects.map(|object| (join(object, "vars"), Default::default())));
        }
        tree.datasets.push((if is_optimizer { format!("{OPTIMIZER}{name}") } else { name }, tensor));
    }
    let text = |value: &Value| (!value.is_null()).then(|| Bytes::from(value.to_string()));
    let is_by_keras = topology["keras_version"].as_str().is_some_and(|it| it.starts_with(char::is_numeric));
    let metadata = serde_json::json!({"keras_version": topology["keras_version"], "backend": topology["backend"]});
    let parts = Parts {
        config: text(topology.get("model_config").unwrap_or(topology)).map(Ok),
        training: text(&topology["training_config"]).or_else(|| text(training)),
        metadata: text(&metadata).filter(|_| is_by_keras),
        tree,
    };
    parts.into_model(origin, &budget)
}

/// The files that a map of shards names.
pub fn shards_of(map: &Member) -> Vec<Member> {
    Content::of(map).and_then(|content| shards_in(map, &content.bytes)).unwrap_or_default()
}

/// For a file of weights alone: which JSON file beside it opens the rest of the model with it.
pub fn note_on_the_whole(weights: &Member) -> Option<String> {
    let has_it = |json: &Member| match sniff(json) {
        Ok(Kind::KerasJson) => lesser_of_pair(json).as_ref() == Some(weights),
        Ok(Kind::KerasShards) => shards_of(json).contains(weights),
        _ => false,
    };
    let jsons = weights.folder().list().ok()?.into_iter().filter(|file| file.name().ends_with(".json"));
    let whole = jsons.take(MAX_JSON_FILES).find(has_it)?;
    Some(format!("this is one piece of a model; {whole} opens it with the others"))
}

/// Of a `to_json()` file and its weights, the one that adds nothing to the other.
pub fn lesser_of_pair(config: &Member) -> Option<Member> {
    let [weights] = <[Member; 1]>::try_from(weights_beside(config)).ok()?;
    let tree = read_weights(&weights, &mut Origin::of(Format::Keras, weights.clone())).ok();
    let is_whole = tree.as_ref().and_then(|tree| tree.groups.get("")?.bytes("model_config")).is_some();
    let layers = Content::of(config).and_then(|it| json::file(&it.bytes, &Budget::for_file(it.stored_bytes))).ok();
    let fits = layers.is_some_and(|layers| tree.is_none_or(|tree| foreign_layer(&tree, &layers).is_none()));
    Some(if fits && !is_whole { weights } else { config.clone() })
}

/// The file that is named after the layers' own or, failing that, every file of Keras weights in their folder that is
/// named after no other.
fn weights_beside(config: &Member) -> Vec<Member> {
    let holds_weights = |file: &Member| matches!(sniff(file), Ok(Kind::Hdf5 | Kind::KerasShards));
    let namesake = |json: &Member| {
        let stem = json.name().trim_end_matches(".gz").trim_end_matches(".json").to_owned();
        ENDINGS.iter().map(|ending| json.folder().join(format!("{stem}{ending}"))).find(Member::is_file)
    };
    if let Some(own) = namesake(config) {
        return vec![own];
    }
    let mut files = config.folder().list().unwrap_or_default();
    let jsons = || files.iter().filter(|file| file.name().ends_with(".json")).take(MAX_JSON_FILES);
    let mut taken: Vec<_> = jsons().filter(|file| sniff(file) == Ok(Kind::KerasJson)).filter_map(namesake).collect();
    taken.extend(jsons().filter(|file| sniff(file) == Ok(Kind::KerasShards)).flat_map(shards_of));
    files.retain(|file| !taken.contains(file) && holds_weights(file));
    files
}

/// A layer that has weights in the file, and that the configuration lacks.
fn foreign_layer(tree: &Tree, model: &Value) -> Option<String> {
    let layers = model["config"]["layers"].as_array().or(model["config"].as_array())?;
    let names: HashSet<_> = layers.iter().flat_map(|it| [&it["name"], &it["config"]["name"]]).collect();
    weights::listed_layers(tree).into_iter().find(|layer| !names.contains(&Value::from(layer.as_str())))
}

/// One HDF5 file, or all those of a map.
fn read_weights(file: &Member, origin: &mut Origin) -> Result<Tree> {
    match sniff(file)? {
        Kind::Hdf5 => read_tree(file, origin),
        Kind::KerasShards => {
            origin.files.push(file.clone());
            join_shards(file, &Content::of(file)?.bytes, origin)
        }
        _ => Err(Error::new("it holds no Keras weights")
            .advise("Name an .h5 file, or the .weights.json of several.")
            .in_file(file.path())),
    }
}

fn read_tree(file: &Member, origin: &mut Origin) -> Result<Tree> {
    origin.files.push(file.clone());
    let content = Content::of(file)?;
    origin.stored_bytes += content.stored_bytes;
    let read = Tree::read(content.bytes, &Budget::for_file(content.stored_bytes));
    let mut tree = read.map_err(|error| error.in_file(file.path()))?;
    let cut = (tree.missing_bytes > 0).then(|| super::hdf5::cut_short(std::mem::take(&mut tree.missing_bytes)));
    tree.faults = cut.into_iter().chain(tree.faults).map(|fault| fault.in_file(file.path())).collect();
    Ok(tree)
}

/// A group has one shard or a list of them.
fn shards_in(map: &Member, text: &[u8]) -> Result<Vec<Member>> {
    let parsed = json::file(text, &Budget::for_file(text.len()))?;
    let groups = parsed["weight_map"].as_object().into_iter().flat_map(|groups| groups.values());
    let names = groups.flat_map(|shards| shards.as_array().map_or(std::slice::from_ref(shards), Vec::as_slice));
    let mut files =
        names.filter_map(Value::as_str).map(|name| json::file_named_by(map, name)).collect::<Result<Vec<_>>>()?;
    files.arrange_by(|a, b| a.path().cmp(b.path()));
    files.dedup();
    Ok(files)
}

/// A shard that cannot be read is a fault, since nothing else says which weights it held.
fn join_shards(map: &Member, text: &[u8], origin: &mut Origin) -> Result<Tree> {
    let (shards, mut whole, mut paths) = (shards_in(map, text)?, Tree::default(), HashSet::new());
    origin.facts.push(("Shards", counted(shards.len(), "file")));
    for shard in &shards {
        let tree = read_tree(shard, origin).unwrap_or_else(|fault| Tree {
            faults: vec![fault.advise("Copy every shard that the .weights.json names.")],
            ..Tree::default()
        });
        for (path, attributes) in tree.groups {
            // A group that spans shards has its name in only one of them.
            if attributes.bytes("name").is_some() || !whole.groups.contains_key(&path) {
                whole.groups.insert(path, attributes);
            }
        }
        whole.datasets.extend(tree.datasets.into_iter().filter(|(path, _)| paths.insert(path.clone())));
        whole.links.extend(tree.links);
        whole.faults.extend(tree.faults);
    }
    Ok(whole)
}
