//! Keras models: `.h5`, `.keras` and `.weights.h5`. Each call of a layer is a node, and a nested model is a function.

mod calls;
mod graphs;
mod hdf5;
mod json;
mod network;
mod shapes;
#[cfg(test)]
mod tests;
mod weights;

use std::path::{Path, PathBuf};

use bytes::Bytes;
use serde_json::Value;

use super::archive::Archive;
use super::budget::Budget;
use super::{file, settings};
use crate::error::{Error, Result};
use crate::limits::MAX_CONFIG_BYTES;
use crate::model::{Format, Model, Origin};
use crate::text::first_few;
use hdf5::Tree;
use network::Network;

const CONFIG: &str = "config.json";
const METADATA: &str = "metadata.json";
const WEIGHTS: &str = "model.weights.h5";

/// What the containers have in common. The first three are JSON.
#[derive(Default)]
struct Parts {
    config: Option<Bytes>,
    training: Option<Bytes>,
    metadata: Option<Bytes>,
    tree: Tree,
    /// The size of the HDF5 file that `tree` was read from.
    tree_bytes: usize,
}

pub fn read_hdf5(bytes: Bytes, origin: Origin) -> Result<Model> {
    let mut parts = Parts::with_weights(bytes)?;
    let attribute = |name| parts.tree.groups.get("")?.bytes(name).cloned();
    (parts.config, parts.training) = (attribute("model_config"), attribute("training_config"));
    if parts.config.is_some() || weights::is_keras(&parts.tree) {
        return parts.into_model(origin);
    }
    Err(match parts.tree.faults.first() {
        _ if parts.tree.missing_bytes > 0 => hdf5::cut_short(parts.tree.missing_bytes),
        Some(fault) => fault.clone(),
        None => Error::new("this is an HDF5 file, but it holds no Keras model or weights").advise("Read it with h5py."),
    })
}

pub fn read_archive(bytes: Bytes, mut origin: Origin) -> Result<Model> {
    let mut archive = Archive::open(bytes)?;
    let Some(config) = archive.member(CONFIG, MAX_CONFIG_BYTES)? else {
        let names = first_few(archive.names(), archive.names().count());
        return Err(Error::new(format!("this is a zip archive of {names}, not a .keras file"))
            .advise("Unpack it, then open the model inside."));
    };
    let parts = match archive.member(WEIGHTS, u64::MAX)? {
        Some(weights) => Parts::with_weights(weights).map_err(|error| error.about(WEIGHTS))?,
        None => {
            origin.warnings.push(format!("the archive has no {WEIGHTS}, so no weights are shown"));
            Parts::default()
        }
    };
    let assets: Vec<_> = archive.names().filter(|name| name.starts_with("assets/") && !name.ends_with('/')).collect();
    origin.facts.extend((!assets.is_empty()).then(|| ("Packed files", assets.join(", "))));
    Parts { config: Some(config), metadata: archive.member(METADATA, MAX_CONFIG_BYTES)?, ..parts }.into_model(origin)
}

/// The layers alone, as an event log has them.
pub fn read_config(config: &[u8], origin: Origin) -> Result<Model> {
    Parts { config: Some(Bytes::copy_from_slice(config)), ..Parts::default() }.into_model(origin)
}

/// A `.keras` archive that was unpacked, or never packed.
pub struct Folder(PathBuf);

impl Folder {
    /// The folder that `path` is one of the three files of.
    pub fn around(path: &Path) -> Option<Self> {
        let (folder, names) = (path.parent()?, [CONFIG, METADATA, WEIGHTS]);
        let is_part = names.iter().any(|name| path.ends_with(name));
        (is_part && names.iter().all(|name| folder.join(name).is_file())).then(|| Self(folder.to_owned()))
    }

    pub fn weights(&self) -> PathBuf {
        self.0.join(WEIGHTS)
    }

    pub fn read(self, weights: Bytes) -> Result<Model> {
        super::detect::kind(&weights)?;
        let (config, metadata) = (self.0.join(CONFIG), self.0.join(METADATA));
        let mut parts = Parts::with_weights(weights)?;
        (parts.config, parts.metadata) = (Some(file::map_regular(&config)?), Some(file::map_regular(&metadata)?));
        let mut origin = Origin::new(Format::Keras, self.weights());
        origin.files.extend([config, metadata]);
        parts.into_model(origin)
    }
}

impl Parts {
    fn with_weights(bytes: Bytes) -> Result<Self> {
        Ok(Self {
            tree_bytes: bytes.len(),
            tree: Tree::read(bytes.clone(), &Budget::for_file(bytes.len()))?,
            ..Self::default()
        })
    }

    fn into_model(self, mut origin: Origin) -> Result<Model> {
        let config = match self.config.as_deref().map(json::model).transpose() {
            Err(error) if self.tree.datasets.is_empty() => return Err(error),
            Err(error) => {
                origin.partial = Some(error);
                None
            }
            Ok(config) => config,
        };
        let budget = Budget::for_file(self.tree_bytes + self.config.as_ref().map_or(0, Bytes::len));
        let networks = config.as_ref().map_or(Ok(Vec::new()), |config| network::all(config, &budget))?;
        let weights = weights::collect(&self.tree, &networks, &budget)?;
        origin.facts.splice(..0, self.facts(config.as_ref(), networks.first()));
        let cut = (self.tree.missing_bytes > 0).then(|| hdf5::cut_short(self.tree.missing_bytes));
        let fault = cut.or_else(|| self.tree.faults.first().cloned());
        origin.partial = fault.or(origin.partial);
        graphs::model(origin, &networks, weights, &budget)
    }

    fn facts(&self, config: Option<&Value>, main: Option<&Network<'_>>) -> Vec<(&'static str, String)> {
        let parsed = |json: &Option<Bytes>| json.as_deref().and_then(|json| json::parse(json).ok()).unwrap_or_default();
        let (metadata, training) = (parsed(&self.metadata), parsed(&self.training));
        let stated = |key: &str| {
            let of_file = || ["", "model_weights"].iter().find_map(|group| self.tree.groups.get(*group)?.text(key));
            metadata[key].as_str().map(str::to_owned).or_else(of_file)
        };
        let backend = stated("backend").map_or(String::new(), |backend| format!(" on {backend}"));
        let model = config.zip(main).map(|(config, main)| {
            let wiring = if main.is_wired { "" } else { ", whose layers are wired in Python code and not in the file" };
            format!("{} ({}{wiring})", main.name, network::class_of(config))
        });
        let compiled = config.and_then(|config| config.get("compile_config")).unwrap_or(&training);
        let named = |value: &Value| match value["class_name"].as_str() {
            Some(class) if class != "function" => Some(class.to_owned()),
            _ => value.as_str().map(str::to_owned).or_else(|| (!value.is_null()).then(|| settings::spelled(value))),
        };
        let facts = [
            ("Model", model.or_else(|| self.config.is_none().then(|| "weights only, with no layers or wiring".into()))),
            ("Written by", stated("keras_version").map(|version| format!("Keras {version}{backend}"))),
            ("Saved", stated("date_saved").map(|date| date.replace('@', " "))),
            ("Optimizer", named(&compiled["optimizer"]).or_else(|| named(&compiled["optimizer_config"]))),
            ("Loss", named(&compiled["loss"])),
        ];
        facts.into_iter().filter_map(|(label, text)| Some((label, text?))).collect()
    }
}
