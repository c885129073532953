//! A module imports only from those that `src/lib.rs` lists before it.

use std::fs;
use std::path::{Path, PathBuf};

fn sources(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        Ok(entries) => entries.flatten().flat_map(|entry| sources(entry.path())).collect(),
        Err(_) => Vec::from_iter(path.extension().is_some_and(|ending| ending == "rs").then_some(path)),
    }
}

#[test]
fn imports_point_one_way() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let lib = fs::read_to_string(src.join("lib.rs")).unwrap();
    let layers: Vec<_> = lib.lines().filter_map(|line| line.split_once("mod ")?.1.strip_suffix(';')).collect();
    assert!(layers.len() > 8);
    for file in sources(src.clone()) {
        let inner = file.strip_prefix(&src).unwrap().with_extension("");
        let Some(own) = layers.iter().position(|layer| inner.starts_with(layer)) else { continue };
        if inner.iter().any(|part| part == "tests") {
            continue;
        }
        let text = fs::read_to_string(&file).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        for later in &layers[own + 1..] {
            assert!(!code.contains(&format!("crate::{later}::")), "{} imports {later}", file.display());
        }
    }
}
