//! Paths that TensorFlow would take for patterns.
//!
//! It looks for a checkpoint's files with a glob, and then opens them by their plain names. So `lr=[1,2]/model` matches
//! nothing as it is, and cannot be opened once it is escaped. The only way in is a path without such characters.

use std::ffi::OsStr;
use std::path::Path;

use super::quote;
use super::template::render;
use crate::sorting::Arrange;

pub fn is_pattern(path: impl AsRef<OsStr>) -> bool {
    let is_special = |&byte: &u8| b"[*?".contains(&byte) || (byte == b'\\' && !cfg!(windows));
    path.as_ref().as_encoded_bytes().iter().any(is_special)
}

/// Python for a path that TensorFlow can open.
#[derive(Default)]
pub struct PythonPath {
    pub imports: &'static [&'static str],
    /// What has to run first.
    pub lines: String,
    pub expression: String,
}

impl PythonPath {
    pub fn of_folder(folder: &Path) -> Self {
        Self::within(folder, OsStr::new(""))
    }

    /// `shards` is a pattern that is meant as one, and follows the prefix.
    pub fn of_checkpoint(prefix: &Path, shards: &str) -> Self {
        let mut name = prefix.file_name().unwrap_or_default().to_owned();
        if is_pattern(&name) {
            return Self {
                imports: &["import glob", "import os", "import tempfile"],
                lines: render!("link_checkpoint.py", prefix = quote::python(prefix)),
                expression: format!("os.path.join(links.name, {})", quote::python(format!("model{shards}"))),
            };
        }
        name.push(shards);
        Self::within(prefix.parent().unwrap_or(prefix), &name)
    }

    fn within(folder: &Path, name: &OsStr) -> Self {
        let path = |folder: &Path| quote::python(if name.is_empty() { folder.to_owned() } else { folder.join(name) });
        match is_pattern(folder) {
            false => Self { expression: path(folder), ..Self::default() },
            true => Self {
                imports: &["import os"],
                lines: render!("change_folder.py", folder = quote::python(folder)),
                expression: path(Path::new(".")),
            },
        }
    }
}

/// The imports from Python's own library, each once, with a blank line after them.
pub fn import_lines<'a>(imports: impl IntoIterator<Item = &'a str>) -> String {
    let mut lines: Vec<_> = imports.into_iter().collect();
    lines.arrange_by_key(|line| (line.starts_with("from"), *line));
    lines.dedup();
    lines.iter().flat_map(|line| [line, "\n"]).chain((!lines.is_empty()).then_some("\n")).collect()
}
