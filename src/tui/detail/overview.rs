//! The page about the whole model.

use ratatui::text::Span;
use unicode_width::UnicodeWidthStr;

use crate::analysis::overview::{facts, op_counts};
use crate::text::grouped;
use crate::tui::outline::{NAME_INDENT, groups};
use crate::tui::page::{Item, Page, Row};
use crate::tui::state::{State, Subject};
use crate::tui::theme;
use crate::tui::widgets::{Columns, span};

/// As many as the left pane shows unfolded.
const SHOWN_ENDS: usize = 6;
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
    cut_ends(page, state);
    super::guide::in_overview(page, state);
    page.heading("Model", "");
    let facts = facts(model, state.ready().parameters).into_iter().chain(state.totals.multiply_adds(None));
    page.fields(&facts.map(|(label, value)| (label, value, theme::PLAIN)).collect::<Vec<_>>());
    model.origin.notes.iter().for_each(|note| page.text(note, theme::FAINT));
    let (note, ops) = op_counts(&state.analysis);
    counts(page, "Ops", note, ops.into_iter().map(|(op, count)| (op.to_owned(), count)).collect());
}

/// The left pane lists the inputs and outputs, so only those whose names it has no room for are given here.
fn cut_ends(page: &mut Page, state: &State) {
    let Some(interface) = state.ready().interface else { return };
    let room = state.outline_width.get().saturating_sub(NAME_INDENT);
    for (title, ends) in groups(state.model(), interface) {
        let items = ends.iter().take(SHOWN_ENDS).map(|end| Item::tensor("", end.tensor, state));
        let cut: Vec<_> = items.filter(|item| item.name.width() > room).collect();
        if !cut.is_empty() {
            page.heading(title, if room > 0 { "in full" } else { "" });
        }
        cut.into_iter().for_each(|item| page.wrapped_link(Span::raw("  "), &item.name, theme::LINK, item.link));
    }
}

/// `counts` has the most frequent first.
pub fn counts(page: &mut Page, title: &str, note: &str, counts: Vec<(String, usize)>) {
    let Some(&(_, most)) = counts.first() else { return };
    page.heading(title, note);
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
