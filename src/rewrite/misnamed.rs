//! Names that promise another format than the GraphDef that is written under them.

use std::path::Path;

use crate::format::output::without_gz;

pub fn warning(target: &Path) -> Option<String> {
    let name = without_gz(target).file_name()?.to_string_lossy().to_lowercase();
    let ending = name.rsplit('.').next()?;
    // A checkpoint's name may go on with its step or its shard.
    let stem = ending.split('-').next()?;
    let (format, remedy) = match (name.as_str(), stem) {
        ("saved_model.pb" | "saved_model.pbtxt", _) => ("a SavedModel", "`tftui export` writes one"),
        (_, "ckpt" | "checkpoint" | "index" | "meta") => ("a checkpoint", "`tftui resave` writes one"),
        (_, "data") if ending.contains("-of-") => ("a checkpoint", "`tftui resave` writes one"),
        (_, "npz" | "safetensors") => ("a file of arrays", "`tftui weights -o` writes one"),
        (_, "tflite" | "onnx" | "h5" | "keras") => ("another format", "`tftui snippet` gives commands that convert"),
        _ => return None,
    };
    Some(format!("the file holds a GraphDef, though its name is that of {format}; {remedy}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_names_of_other_formats_get_a_warning() {
        let says = |name: &str, word| warning(Path::new(name)).is_some_and(|text| text.contains(word));
        for name in ["a/model.ckpt", "M.CKPT-100", "m.ckpt-5.meta", "m.index", "m.data-00000-of-00001", "checkpoint"] {
            assert!(says(name, "resave"), "{name}");
        }
        assert!(says("1/saved_model.pb", "export"));
        assert!(["model.ckpt.pb", "run.ckpt/graph", "frozen.pbtxt.gz"].iter().all(|name| !says(name, "")));
    }
}
