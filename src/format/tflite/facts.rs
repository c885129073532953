//! What a file says about itself, for the overview.

use super::file::ModelFile;
use super::flatbuffer::Table;
use crate::error::Result;
use crate::source::{Member, Zip};
use crate::text::first_few;

const VERSION: usize = 0;
const DESCRIPTION: usize = 3;
const METADATA: usize = 6;
const LONGEST_VERSION: usize = 32;

type Fact = (&'static str, String);

pub fn of(file: &ModelFile<'_>, root: Table<'_>, member: &Member) -> Result<Vec<Fact>> {
    let mut facts = vec![("Description", root.text(DESCRIPTION)?)];
    facts.push(("Schema", format!("version {}", root.scalar::<u32>(VERSION)?)));
    let mut entries = Vec::new();
    for entry in root.tables(METADATA)? {
        let (name, bytes) = (entry.text(0)?, file.buffer(entry.scalar(1)?).unwrap_or_default());
        match name.as_str() {
            "min_runtime_version" => facts.extend(oldest_runtime(&bytes)),
            "TFLITE_METADATA" => facts.extend(model_card(file, &bytes)),
            _ => {}
        }
        entries.push(name);
    }
    facts.push(("Metadata", first_few(&entries, entries.len())));
    if let Ok(archive) = Zip::open(member, file.bytes.clone()) {
        facts.push(("Packed files", archive.names().collect::<Vec<_>>().join(", ")));
    }
    facts.retain(|(_, text)| !text.is_empty());
    Ok(facts)
}

/// The version is padded with zeros.
fn oldest_runtime(bytes: &[u8]) -> Option<Fact> {
    let padded = String::from_utf8_lossy(&bytes[..bytes.len().min(LONGEST_VERSION)]);
    let version = padded.split('\0').next().filter(|version| !version.is_empty())?;
    Some(("Runtime", format!("{version} or later")))
}

/// What the publisher says of the model, in a FlatBuffer of its own.
fn model_card(file: &ModelFile<'_>, bytes: &[u8]) -> Vec<Fact> {
    let Ok(card) = Table::root(bytes, file.budget) else { return Vec::new() };
    let labels = [("Model name", 0), ("Model version", 2), ("Author", 4), ("Licence", 5)];
    labels.into_iter().filter_map(|(label, slot)| Some((label, card.text(slot).ok()?))).collect()
}
