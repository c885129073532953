//! Stepping through the visible rows.

use std::ops::Range;

use super::{Outline, Row, Tab, pin_rows};

use crate::tui::state::State;

impl Outline {
    pub(super) fn count(&self, state: &State) -> usize {
        let own = match self.tab {
            Tab::Nodes => state.tree.count(),
            Tab::Layers => 1 + self.sheet().map_or(0, |sheet| sheet.rows().len()),
        };
        self.pins.0.len() + own
    }

    /// Among all pins and scopes, visible or not. Of the layers, only the visible rows are counted.
    pub(super) fn position(&self, row: Row, state: &State) -> usize {
        match row {
            Row::Pin(index) => index,
            Row::Scope(id) => self.pins.0.len() + state.tree.position(self.sorting, id),
            Row::Titles => self.pins.0.len(),
            Row::Layer(_, entry) => self.pins.0.len() + self.sheet().map_or(0, |sheet| 1 + sheet.row_of(entry)),
        }
    }

    pub(super) fn at(&self, position: usize, state: &State) -> Row {
        match (position.checked_sub(self.pins.0.len()), self.sheet()) {
            (None, _) => Row::Pin(position),
            (Some(position), _) if self.tab == Tab::Nodes => Row::Scope(state.tree.at(self.sorting, position)),
            (Some(position @ 1..), Some(sheet)) => Row::Layer(self.chart, sheet.rows()[position - 1]),
            (Some(_), _) => Row::Titles,
        }
    }

    pub(super) fn parent(&self, row: Row, state: &State) -> Option<Row> {
        match row {
            Row::Pin(index) => self.pins.0[index].parent.map(Row::Pin),
            Row::Scope(id) => state.tree.scope(id).parent().map(Row::Scope),
            Row::Titles => None,
            Row::Layer(chart, entry) => Some(Row::Layer(chart, self.sheet()?.parent(entry)?)),
        }
    }

    pub(super) fn size(&self, row: Row, state: &State) -> usize {
        match row {
            Row::Pin(index) => self.pins.0[index].size,
            Row::Scope(id) => state.tree.scope(id).size(),
            Row::Titles => 1,
            Row::Layer(_, entry) => self.sheet().map_or(1, |sheet| sheet.chart.subtree(entry).len()),
        }
    }

    pub(super) fn is_unfolded(&self, row: Row) -> bool {
        match row {
            Row::Pin(index) => self.pins.0[index].is_unfolded,
            Row::Scope(id) => self.is_unfolded[id],
            Row::Titles => false,
            Row::Layer(_, entry) => self.sheet().is_some_and(|sheet| sheet.is_open(entry)),
        }
    }

    pub(super) fn set_unfolded(&mut self, row: Row, is_unfolded: bool) {
        match row {
            Row::Pin(index) => self.pins.0[index].is_unfolded = is_unfolded,
            Row::Scope(id) => self.is_unfolded[id] = is_unfolded,
            Row::Titles => {}
            Row::Layer(_, entry) => self.sheet_mut().into_iter().for_each(|sheet| sheet.set_open(entry, is_unfolded)),
        }
    }

    /// The run of hidden rows that holds a position. Whatever lies under a hidden row is hidden too.
    pub(super) fn hidden_run(&self, position: usize, state: &State) -> Option<Range<usize>> {
        let pins = self.pins.0.len();
        if position < pins {
            let is_shown =
                |&index: &usize| pin_rows::is_needed(&self.pins.0[index], self.tab == Tab::Layers, self.width(), state);
            let end = (position..pins).find(is_shown).unwrap_or(pins);
            return (end > position).then(|| (0..position).rfind(is_shown).map_or(0, |shown| shown + 1)..end);
        }
        let training = state.totals.training().filter(|_| self.hides_training && self.tab == Tab::Nodes)?;
        training.run_at(self.sorting, position - pins).map(|run| run.start + pins..run.end + pins)
    }

    /// The row that a continuation goes on from, and any other row itself.
    pub(super) fn owner(&self, row: Row) -> Row {
        let Row::Pin(index) = row else { return row };
        Row::Pin(self.pins.0[..=index].iter().rposition(|pin| !pin.is_continuation()).unwrap_or(0))
    }

    /// `row` if it is visible, and otherwise the nearest visible row before it.
    pub(super) fn shown_for(&self, row: Row, state: &State) -> Row {
        self.before(self.position(row, state) + 1, state).unwrap_or(Row::Pin(0))
    }

    /// The last visible row before a position.
    pub(super) fn before(&self, position: usize, state: &State) -> Option<Row> {
        let position = position.checked_sub(1)?;
        let row = self.at(self.hidden_run(position, state).map_or(position, |run| run.start - 1), state);
        let ancestors = std::iter::successors(self.parent(row, state), |&row| self.parent(row, state));
        Some(ancestors.filter(|&row| !self.is_unfolded(row)).last().unwrap_or(row))
    }

    /// The visible row after a visible one.
    pub(super) fn after(&self, row: Row, state: &State) -> Option<Row> {
        let is_single = self.is_unfolded(row) || matches!(row, Row::Layer(..));
        let position = self.position(row, state) + if is_single { 1 } else { self.size(row, state) };
        let position = self.hidden_run(position, state).map_or(position, |run| run.end);
        (position < self.count(state)).then(|| self.at(position, state))
    }

    /// So many visible rows on, or back if negative, stopping at the ends.
    pub(super) fn step(&self, from: Row, rows: isize, state: &State) -> Row {
        let next =
            |&row: &Row| if rows < 0 { self.before(self.position(row, state), state) } else { self.after(row, state) };
        let mut row = self.shown_for(from, state);
        for _ in 0..rows.unsigned_abs() {
            let Some(next) = next(&row) else { break };
            row = next;
        }
        row
    }

    pub(super) fn window(&self, state: &State) -> impl Iterator<Item = Row> {
        std::iter::successors(Some(self.shown_for(self.top, state)), |&row| self.after(row, state)).take(self.height())
    }
}
