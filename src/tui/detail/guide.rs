//! How to feed the model and read its results: all of it in the overview, and a tensor's own with that tensor.

use ratatui::text::Span;

use crate::analysis::guide::{Entry, Fact};
use crate::text::first_few;
use crate::tui::page::Page;
use crate::tui::state::{State, Subject};
use crate::tui::theme;

/// The overview has more to say than the hundred features of one input.
const MOST_IN_OVERVIEW: usize = 8;

fn title(is_input: bool) -> &'static str {
    if is_input { "How to feed it" } else { "How to read it" }
}

pub fn in_overview(page: &mut Page, state: &State) {
    let Some(guide) = state.ready().guide else { return };
    for entries in [true, false].map(|is_input| guide.distinct(is_input)).into_iter().filter(|side| !side.is_empty()) {
        page.heading(title(entries[0].is_input), "");
        for entry in entries {
            let link = entry.is_in(state.model()).then_some(Subject::Node(entry.tensor));
            page.wrapped_link(Span::raw("  "), &entry.label(), theme::LINK, link);
            let (shown, rest) = entry.facts.split_at(entry.facts.len().min(MOST_IN_OVERVIEW));
            facts(page, shown);
            if !rest.is_empty() {
                page.text(&format!("and {} more, in the tensor's details", rest.len()), theme::FAINT);
            }
        }
    }
    if !guide.files.is_empty() {
        page.heading("Files", "F shows them");
        page.text(&first_few(guide.files.iter().map(|file| &file.name), guide.files.len()), theme::PLAIN);
        guide.doubts.iter().for_each(|doubt| page.text(doubt, theme::FAINT));
    }
}

pub fn of_selection(page: &mut Page, state: &State) {
    let is_selected = |entry: &&Entry| Some(entry.tensor) == state.subject.output(state.model());
    for entry in state.ready().guide.iter().flat_map(|guide| &guide.entries).filter(is_selected) {
        page.heading(title(entry.is_input), "");
        facts(page, &entry.facts);
    }
}

/// Those of one source stand together, above it.
fn facts(page: &mut Page, facts: &[Fact]) {
    let mut fields = Vec::new();
    for facts in facts.chunk_by(|one, other| one.source == other.source) {
        fields.extend(facts.iter().map(|fact| (fact.topic, fact.text.clone(), theme::PLAIN)));
        fields.push(("", format!("from {}", facts[0].source), theme::FAINT));
    }
    page.fields(&fields);
}
