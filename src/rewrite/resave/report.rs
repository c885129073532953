//! What a new checkpoint has that the old one had not, and the other way round.

use serde::Serialize;

use crate::text::{byte_size, counted, first_few, grouped};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Report {
    pub keys: usize,
    /// The size of the values.
    #[serde(skip)]
    pub bytes: u64,
    pub renamed: Vec<Renamed>,
    pub dropped: Vec<String>,
    pub dropped_bytes: u64,
    /// How many weights hold their moving average.
    pub averaged: usize,
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Renamed {
    pub old: String,
    pub new: String,
}

impl Report {
    /// Labelled lines, which list at most `most` renamed keys. Their strings come from the model, unescaped.
    pub fn changes(&self, most: usize) -> Vec<(&'static str, String)> {
        let mut lines = vec![("Result", counted(self.keys, "key"))];
        lines.extend((self.averaged > 0).then(|| ("Averaged", counted(self.averaged, "weight"))));
        if !self.dropped.is_empty() {
            let count = self.dropped.len();
            lines.push(("Dropped", format!("{}, {}", counted(count, "key"), byte_size(self.dropped_bytes))));
            lines.extend((most > 0).then(|| ("", first_few(&self.dropped, count))));
        }
        if !self.renamed.is_empty() {
            lines.push(("Renamed", counted(self.renamed.len(), "key")));
            lines.extend(self.renamed.iter().take(most).map(|Renamed { old, new }| ("", format!("{old} → {new}"))));
            let unlisted = self.renamed.len().saturating_sub(most);
            lines.extend((most > 0 && unlisted > 0).then(|| ("", format!("and {} more", grouped(unlisted as u64)))));
        }
        lines
    }
}
