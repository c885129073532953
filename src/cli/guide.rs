//! How to feed a model and read its results, as `io` and `summary` print it.

use serde::Serialize;

use super::Out;
use super::out::{self, DIM, PLAIN, STRONG};
use crate::analysis::guide::{Entry, Fact, Guide};
use crate::error::Result;
use crate::model::card::Purpose;
use crate::text::{counted, first_few};

#[derive(Serialize)]
pub struct FactRow<'a> {
    tensor: &'a str,
    key: Option<&'a str>,
    side: &'static str,
    #[serde(flatten)]
    fact: &'a Fact,
}

pub fn rows(guide: &Guide) -> Vec<FactRow<'_>> {
    let facts = guide.entries.iter().flat_map(|entry| entry.facts.iter().map(move |fact| (entry, fact)));
    let side = |entry: &Entry| if entry.is_input { "input" } else { "output" };
    facts
        .map(|(entry, fact)| FactRow { tensor: &entry.name, key: entry.key.as_deref(), side: side(entry), fact })
        .collect()
}

/// Nothing, if nothing is known. Each tensor has at most `most` facts.
pub fn print(out: &mut Out, guide: &Guide, most: usize) -> Result<()> {
    for (title, is_input) in [("How to feed it", true), ("How to read it", false)] {
        let entries = guide.distinct(is_input);
        if !entries.is_empty() {
            out.heading(title)?;
        }
        entries.into_iter().try_for_each(|entry| print_entry(out, entry, most))?;
    }
    // A README alone is no news.
    if guide.files.iter().any(|file| !matches!(file.purpose, Purpose::Description | Purpose::Licence)) {
        let names = first_few(guide.files.iter().map(|file| &file.name), guide.files.len());
        out.heading("Files")?;
        out.line(PLAIN, &format!("  {names}"))?;
        out.line(DIM, "  `tftui files` lists and prints them")?;
    }
    out.finish()?;
    guide.doubts.iter().for_each(|doubt| out::note(doubt));
    Ok(())
}

/// The facts of one source stand together, under it.
fn print_entry(out: &mut Out, entry: &Entry, most: usize) -> Result<()> {
    let (shown, rest) = entry.facts.split_at(entry.facts.len().min(most));
    out.table("  ", [STRONG], [[entry.label()]])?;
    let width = shown.iter().map(|fact| fact.topic.len()).max().unwrap_or(0);
    for facts in shown.chunk_by(|one, other| one.source == other.source) {
        out.table(
            "    ",
            [DIM, PLAIN],
            facts.iter().map(|fact| [format!("{:width$}", fact.topic), fact.text.clone()]),
        )?;
        out.line(DIM, &format!("    {:width$}  from {}", "", facts[0].source))?;
    }
    match rest.len() {
        0 => Ok(()),
        more => out.line(DIM, &format!("    and {}, which `tftui io` lists", counted(more, "other fact"))),
    }
}
