//! The sections that `--diff` adds. A is the model that is open, and B the other.

use std::ops::Range;
use std::sync::Arc;

use super::node::count_note;
use crate::analysis::diff::{Field, WeightChange};
use crate::model::Node;
use crate::tensor::brief;
use crate::text::first_few;
use crate::tui::differences::{Difference, Differences};
use crate::tui::page::{Item, Page, shown_note};
use crate::tui::state::{State, Subject};
use crate::tui::theme;
use crate::tui::widgets::span;

/// Each scope's own page lists the rest.
const SHOWN_IN_OVERVIEW: usize = 10;
/// So many of one row's own differences are spelled out, and the rest are listed.
const SPELLED_OUT: usize = 3;

pub fn summary(page: &mut Page, state: &State) {
    let Some(differences) = state.differences.as_ref().filter(|_| state.subject == Subject::Overview) else { return };
    let (count, other) = (differences.placed.len(), &differences.other.model().origin);
    page.heading("Differences", &shown_note(count, SHOWN_IN_OVERVIEW));
    page.fields(
        &[("A", &state.model().origin), ("B", other)]
            .map(|(side, origin)| (side, origin.path.display().to_string(), theme::PLAIN)),
    );
    other.partial.iter().for_each(|why| page.text(&format!("B is only part of a model: {}", why.cause), theme::ERROR));
    other.warnings.iter().for_each(|warning| page.text(&format!("B: {warning}"), theme::OP));
    page.text(&differences.diff.tally(), theme::STRONG);
    if state.run.is_none() && state.model().main().listed_nodes().len() > 0 {
        page.text("R runs both on the same input.", theme::FAINT);
    }
    list(page, differences, 0..count.min(SHOWN_IN_OVERVIEW), state);
}

pub fn write(page: &mut Page, state: &State) {
    let Some(differences) = &state.differences else { return };
    let Some(id) = state.node().map(|node| state.tree.home(node.key())).or(state.scope()) else { return };
    let (own, all) = (differences.among(id..id + 1), differences.among(state.tree.subtree(id)));
    let spelled_out = own.start..own.end.min(own.start + SPELLED_OUT);
    for &(_, difference) in &differences.placed[spelled_out.clone()] {
        spell_out(page, differences, difference, state);
    }
    let rest = spelled_out.end..all.end;
    if !rest.is_empty() {
        page.heading(if own.is_empty() { "Differences" } else { "More differences" }, &count_note(rest.len()));
        list(page, differences, rest, state);
    }
}

fn spell_out(page: &mut Page, differences: &Differences, difference: Difference, state: &State) {
    let diff = &differences.diff;
    match difference {
        Difference::Removed(_) => page.heading("Only in A", ""),
        Difference::Added(index) => added(page, differences.other.model().node(diff.added[index]), differences),
        Difference::Changed(index) => {
            let change = &diff.changed[index];
            page.heading("Changed", if change.node.is_some() { "" } else { &change.name });
            for Field { field, old, new } in &change.fields {
                page.text(field, theme::STRONG);
                sides(page, old.clone(), new.clone());
            }
        }
        Difference::Weight(_) | Difference::NotCompared(_) => {
            differences.weight(difference).into_iter().for_each(|change| weight(page, change, state));
        }
    }
}

fn sides(page: &mut Page, old: Option<String>, new: Option<String>) {
    for (lead, text) in [(span("  A  ", theme::ERROR), old), (span("  B  ", theme::GOOD), new)] {
        page.wrapped(lead, text.as_deref().unwrap_or("none"), if text.is_some() { theme::PLAIN } else { theme::FAINT });
    }
}

fn added(page: &mut Page, node: Node<'_>, differences: &Differences) {
    page.heading("Only in B", "");
    let is_new_function = differences.diff.old_graphs[node.graph().id()].is_none();
    let mut fields = vec![("name", node.name().to_owned(), theme::STRONG), ("op", node.op().to_owned(), theme::OP)];
    fields.extend(is_new_function.then(|| ("function", node.graph().name().to_owned(), theme::PLAIN)));
    let inputs = first_few(node.stored_inputs(), node.edges().len());
    fields.extend((!inputs.is_empty()).then_some(("inputs", inputs, theme::PLAIN)));
    page.fields(&fields);
}

fn weight(page: &mut Page, change: &WeightChange, state: &State) {
    page.heading(&format!("Weight {}", change.status().replace('_', " ")), "");
    if state.node().is_none_or(|node| node.name() != change.name()) {
        page.text(change.name(), theme::STRONG);
    }
    let [old, new] = [&change.old, &change.new].map(|side| side.as_ref().map(|side| side.type_text()));
    sides(page, old, new);
    page.fields(&change.facts().into_iter().map(|(label, text)| (label, text, theme::PLAIN)).collect::<Vec<_>>());
}

fn list(page: &mut Page, differences: &Arc<Differences>, range: Range<usize>, state: &State) {
    let differences = differences.clone();
    page.links(range.len(), state, move |index, state| {
        let ((id, difference), diff) = (differences.placed[range.start + index], &differences.diff);
        let of_node = |node: Node<'_>| (node.name().to_owned(), span(node.op(), theme::OP));
        let (name, fact) = match difference {
            Difference::Removed(index) => of_node(state.model().node(diff.removed[index])),
            Difference::Added(index) => of_node(differences.other.model().node(diff.added[index])),
            Difference::Changed(index) => {
                let fields = &diff.changed[index].fields;
                let what = first_few(fields.iter().map(|each| &each.field), fields.len());
                (diff.changed[index].name.clone(), span(what, theme::FAINT))
            }
            Difference::Weight(_) | Difference::NotCompared(_) => {
                differences.weight(difference).map_or_else(Default::default, |change| {
                    let by = change.largest_difference().map(|largest| format!("by {}", brief(largest)));
                    (change.name().to_owned(), span(by.unwrap_or_else(|| change.types()), theme::PLAIN))
                })
            }
        };
        let link = Some(Subject::of_scope(id, &state.tree));
        Item { label: differences.sign(difference).glyph.to_owned(), name, facts: vec![fact], link }
    });
}
