//! The names of a model's classes, from a file in any of the forms in which people save them.
//!
//! Some files can be read in more than one way: an empty line may be a class with no name, and a first line `label` a
//! heading. So a file gives all its readings, and the number of classes that the model has chooses among them.

mod lines;
mod structured;
#[cfg(test)]
mod tests;

use crate::error::{Error, Result};
use crate::limits::MAX_LABEL_BYTES;
use crate::source::Member;
use crate::text::{byte_size, counted};

/// The highest number that a class may have.
const MAX_ID: usize = 1 << 20;

#[derive(Clone, Debug)]
pub struct LabelFile {
    /// Each has a name for every class from 0 on, which may be empty. The likeliest comes first, and there is one.
    readings: Vec<Vec<String>>,
    /// If it is UTF-8 with exactly one name on each line, then how many.
    plain_lines: Option<usize>,
}

impl LabelFile {
    pub fn read(file: &Member) -> Result<Self> {
        if file.length() > MAX_LABEL_BYTES {
            let cause = format!("it is over {}, which is too large for labels", byte_size(MAX_LABEL_BYTES));
            return Err(Error::over_limit(cause).in_file(file.path()));
        }
        Self::parse(&file.bytes()?).map_err(|error| error.in_file(file.path()))
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let text = super::files::as_text(bytes).ok_or_else(|| unreadable("it is not text"))?;
        // Text that is copied from a chat or a web page may keep the fence around it.
        let text: String = text.split_inclusive('\n').filter(|line| !line.starts_with("```")).collect();
        let mut readings = structured::read(&text).map_or_else(|| lines::read(&text), |names| Ok(vec![names?]))?;
        readings.retain(|names| names.iter().any(|name| !name.is_empty()));
        let first = readings.first().ok_or_else(|| unreadable("it names no class"))?;
        let is_plain = str::from_utf8(bytes).is_ok_and(|stored| stored.lines().eq(first))
            && !first.iter().any(|it| it.contains(crate::text::is_unprintable));
        Ok(Self { plain_lines: is_plain.then_some(first.len()), readings })
    }

    /// For an output that holds the classes' numbers, and so does not show how many there are.
    pub fn names(&self) -> &[String] {
        &self.readings[0]
    }

    pub fn for_classes(&self, count: usize) -> Option<&[String]> {
        self.readings.iter().find(|names| names.len() == count).map(Vec::as_slice)
    }

    /// Whether splitting the file into lines gives `names`, which is one of its readings.
    pub fn is_plain(&self, names: &[String]) -> bool {
        self.plain_lines == Some(names.len())
    }

    /// `3 labels`.
    pub fn describe(&self) -> String {
        counted(self.names().len(), "label")
    }
}

fn unreadable(cause: impl Into<String>) -> Error {
    Error::unsupported(cause).advise("Write one label on each line, in the order of the classes.")
}

/// Each name at the place that its number gives.
fn by_id(entries: impl IntoIterator<Item = (usize, String)>) -> Result<Vec<String>> {
    let mut names: Vec<Option<String>> = Vec::new();
    for (id, name) in entries {
        if id > MAX_ID {
            return Err(unreadable(format!("{id} is too high for the number of a class")));
        }
        names.resize(names.len().max(id + 1), None);
        if let Some(other) = names[id].replace(name.clone()).filter(|other| *other != name) {
            return Err(unreadable(format!("class {id} is both {other} and {name}")));
        }
    }
    Ok(names.into_iter().map(Option::unwrap_or_default).collect())
}

/// The headings, or keys, of a class's name, from the most fit for people to the least.
const NAME_KEYS: [&str; 14] = [
    "displayname",
    "classname",
    "labelname",
    "categoryname",
    "name",
    "names",
    "classnames",
    "label",
    "labels",
    "class",
    "classes",
    "category",
    "categories",
    "description",
];
const ID_KEYS: [&str; 9] = ["index", "idx", "id", "classid", "classindex", "labelid", "categoryid", "number", "no"];

/// A heading without its case and punctuation.
fn key(heading: &str) -> String {
    heading.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
