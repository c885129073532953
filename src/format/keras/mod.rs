//! Keras models: `.h5`, `.keras` and `.weights.h5`. Each call of a layer is a node, and a nested model is a function.

mod assets;
mod calls;
mod graphs;
mod hdf5;
mod json;
mod network;
mod outputs;
mod parts;
pub mod pieces;
#[cfg(test)]
mod tests;
mod weights;

use bytes::Bytes;

use super::budget::Budget;
use super::detect;
use crate::error::{Error, Result};
use crate::limits::MAX_CONFIG_BYTES;
use crate::model::{Format, Model, Origin, Refusal};
use crate::source::{Member, Zip};
use crate::text::{byte_size, first_few};
pub use assets::learned_vocabulary;
use hdf5::Tree;
use parts::Parts;

const CONFIG: &str = "config.json";
const METADATA: &str = "metadata.json";
pub const WEIGHTS: &str = "model.weights.h5";

pub fn read_hdf5(bytes: Bytes, mut origin: Origin) -> Result<Model> {
    let budget = Budget::of(&origin);
    let mut parts = Parts { tree: Tree::read(bytes, &budget)?, ..Parts::default() };
    let attribute = |name| parts.tree.groups.get("")?.bytes(name).cloned();
    (parts.config, parts.training) = (attribute("model_config").map(within_limit), attribute("training_config"));
    if parts.config.is_some() || weights::is_keras(&parts.tree) {
        let note = parts.config.is_none().then(|| pieces::note_on_the_whole(origin.member()));
        origin.notes.extend(note.flatten());
        return parts.into_model(origin, &budget);
    }
    Err(match parts.tree.faults.first() {
        _ if parts.tree.missing_bytes > 0 => hdf5::cut_short(parts.tree.missing_bytes),
        Some(fault) => fault.clone(),
        None => Error::unsupported("this is an HDF5 file, but it holds no Keras model or weights")
            .advise("Read it with h5py."),
    })
}

/// A `.keras` file.
pub fn read_archive(bytes: Bytes, mut origin: Origin) -> Result<Model> {
    let archive = Zip::open(origin.member(), bytes)?;
    let names: Vec<_> = archive.names().map(str::to_owned).collect();
    let folder = archive.into_folder();
    if !folder.join(CONFIG).is_file() {
        let cause = format!("this is a zip archive of {}, not a .keras file", first_few(&names, names.len()));
        return Err(Error::unsupported(cause).advise("Unpack it, then open the model inside.").in_file(&origin.path));
    }
    let assets: Vec<_> = names.into_iter().filter(|name| name.starts_with("assets/") && !name.ends_with('/')).collect();
    origin.facts.extend((!assets.is_empty()).then(|| ("Packed files", assets.join(", "))));
    read_members(&folder, origin)
}

/// The unpacked `.keras` archive that `file` is one of the three files of.
pub fn folder_around(file: &Member) -> Option<Member> {
    let (folder, names) = (file.folder(), [CONFIG, METADATA, WEIGHTS]);
    (names.contains(&&*file.name()) && names.iter().all(|name| folder.join(name).is_file())).then_some(folder)
}

/// A `.keras` archive that was unpacked, or never packed.
pub fn read_folder(folder: &Member) -> Result<Model> {
    let mut origin = Origin::of(Format::Keras, folder.join(WEIGHTS));
    detect::sniff(origin.member())?;
    origin.files.extend([folder.join(CONFIG), folder.join(METADATA)]);
    origin.stored_bytes = origin.files.iter().map(|file| file.length() as usize).sum();
    read_members(folder, origin)
}

/// The layers alone, as an event log has them.
pub fn read_config(config: Bytes, origin: Origin) -> Result<Model> {
    let budget = Budget::of(&origin);
    Parts { config: Some(within_limit(config)), ..Parts::default() }.into_model(origin, &budget)
}

fn read_members(folder: &Member, mut origin: Origin) -> Result<Model> {
    let (budget, path) = (Budget::of(&origin), origin.path.clone());
    let [config, metadata, weights] = [CONFIG, METADATA, WEIGHTS].map(|name| folder.join(name));
    let mut parts = Parts::default();
    if weights.is_file() {
        parts.tree = Tree::read(weights.bytes()?, &budget).map_err(|error| error.in_file(weights.path()))?;
    } else {
        let cause = format!("the archive has no {WEIGHTS}, so it has no weights and Keras refuses it");
        origin.refusals.push(Refusal { kind: "missing_weight", subject: None, cause });
    }
    parts.config = Some(match config.length() {
        length if length > MAX_CONFIG_BYTES => Err(oversized(length)),
        _ => Ok(config.bytes()?),
    });
    parts.metadata = (1..=MAX_CONFIG_BYTES).contains(&metadata.length()).then(|| metadata.bytes()).transpose()?;
    parts.into_model(origin, &budget).map_err(|error| error.in_file(&path))
}

fn within_limit(config: Bytes) -> Result<Bytes> {
    if config.len() as u64 > MAX_CONFIG_BYTES { Err(oversized(config.len() as u64)) } else { Ok(config) }
}

/// The weights can still be read, so a model that has any opens as a partial one.
fn oversized(length: u64) -> Error {
    let (size, limit) = (byte_size(length), byte_size(MAX_CONFIG_BYTES));
    Error::over_limit(format!(
        "its layers are not read, since their configuration takes {size} and the limit is {limit}"
    ))
    .advise("To see the layers, load the model in Keras and call its summary().")
}
