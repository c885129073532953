//! The page about the whole model.

use ratatui::text::Span;

use super::signature;
use crate::analysis::overview::facts;
use crate::text::grouped;
use crate::tui::outline::{groups, main_signature};
use crate::tui::page::{Item, Page, Row, shown_note};
use crate::tui::state::{State, Subject};
use crate::tui::theme;
use crate::tui::widgets::{Columns, span};

/// The tree lists them all.
const SHOWN_ENDS: usize = 8;
const WIDEST_BAR: usize = 24;

pub fn write(page: &mut Page, state: &State) {
    if state.subject != Subject::Overview {
        return;
    }
    let model = state.model();
    if let Some(partial) = &model.origin.partial {
        page.heading("Partial model", "");
        page.text(&partial.cause, theme::ERROR);
    }
    if !state.warnings.is_empty() {
        page.heading("Warnings", "");
        state.warnings.iter().for_each(|warning| page.wrapped(span("  ! ", theme::WARNING), warning, theme::OP));
    }
    match main_signature(model) {
        Some(index) => signature::tensors(page, index, SHOWN_ENDS, state),
        None => ends(page, state),
    }
    page.heading("Model", "");
    let facts = facts(model, state.ready().parameters).into_iter().chain(state.totals.multiply_adds(None));
    page.fields(&facts.map(|(label, value)| (label, value, theme::PLAIN)).collect::<Vec<_>>());
    model.origin.notes.iter().for_each(|note| page.text(note, theme::FAINT));
    let note = if model.functions().is_empty() { "" } else { "outside functions" };
    op_counts(page, note, model.main().op_counts().into_iter().map(|(op, count)| (op.to_owned(), count)).collect());
}

/// The inputs and outputs in full, for which the tree may have no room.
fn ends(page: &mut Page, state: &State) {
    let Some(interface) = state.ready().interface else { return };
    for (title, ends) in groups(state.model(), interface) {
        page.heading(title, &shown_note(ends.len(), SHOWN_ENDS));
        for end in ends.iter().take(SHOWN_ENDS) {
            page.items(vec![Item::tensor("", end.tensor, state)], state);
            if !end.reason.is_empty() {
                page.wrapped(Span::raw("    "), &end.reason, theme::FAINT);
            }
        }
    }
}

/// `counts` has the most frequent op first.
pub fn op_counts(page: &mut Page, note: &str, counts: Vec<(String, usize)>) {
    let Some(&(_, most)) = counts.first() else { return };
    page.heading("Ops", note);
    let (width, digits) = (page.width(), grouped(most as u64).len());
    let bar_column = digits + 6 + counts.iter().map(|count| count.0.len()).max().unwrap_or(0).min(width / 2);
    let bar_width = width.saturating_sub(bar_column).min(WIDEST_BAR);
    page.rows(counts.len(), move |index, _| {
        let (op, count) = &counts[index];
        let bar = span("━".repeat((count * bar_width + most / 2) / most), theme::FAINT);
        let counted = Columns::new(width).text(format!("  {:>digits$}  ", grouped(*count as u64)), theme::PLAIN);
        Row { line: counted.name(op, theme::OP).fact(bar_column, vec![bar]).line(), ..Row::default() }
    });
}
