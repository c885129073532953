//! Telling an archive of files from a model, or some other program's file, that only has the form of one.

use crate::source::{Member, Packing, Zip, packing_of};

pub fn is_archive(file: &Member) -> bool {
    let Ok(bytes) = file.bytes() else { return false };
    match packing_of(&bytes) {
        // A cut `.keras` file is still the model that was meant. Reading it says what is wrong.
        Some(Packing::Zip) => Zip::open(file, bytes).map_or(!file.name().ends_with(".keras"), |zip| !is_one_file(&zip)),
        Some(Packing::Tar) => true,
        None => false,
    }
}

/// Keras's, NumPy's or PyTorch's.
fn is_one_file(zip: &Zip) -> bool {
    let has = |wanted: &str| zip.names().any(|name| name == wanted);
    let is_keras_part = |name: &str| name.ends_with(".json") || name.starts_with("assets/");
    let is_keras = has("config.json")
        && (zip.names().any(|name| name.starts_with("model.weights.")) || zip.names().all(is_keras_part));
    let is_numpy = zip.names().next().is_some() && zip.names().all(|name| name.ends_with(".npy"));
    is_keras || is_numpy || zip.names().next().is_some_and(|first| first.ends_with("/data.pkl"))
}

/// A zip's names are at hand. A tar's would take inflating it, so its own name has to do.
pub fn names_a_model(archive: &Member) -> bool {
    let zip = archive.bytes().ok().and_then(|bytes| Zip::open(archive, bytes).ok());
    let is_model = |name: &str| {
        [".pb", ".tflite", ".h5", ".keras", ".index", ".task", "model.json"].iter().any(|end| name.ends_with(end))
    };
    zip.map_or_else(|| archive.name().to_lowercase().contains("model"), |zip| zip.names().any(is_model))
}
