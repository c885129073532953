//! Stepping through the visible rows.

use super::{Outline, Row};
use crate::model::ScopeKind;
use crate::tui::state::State;

impl Outline {
    pub(super) fn count(&self, state: &State) -> usize {
        self.pins.0.len() + state.tree.count()
    }

    /// Among all rows, visible or not.
    pub(super) fn position(&self, row: Row, state: &State) -> usize {
        match row {
            Row::Pin(index) => index,
            Row::Scope(id) => self.pins.0.len() + state.tree.position(self.sorting, id),
        }
    }

    pub(super) fn at(&self, position: usize, state: &State) -> Row {
        let among_scopes = position.checked_sub(self.pins.0.len());
        among_scopes.map_or(Row::Pin(position), |position| Row::Scope(state.tree.at(self.sorting, position)))
    }

    pub(super) fn parent(&self, row: Row, state: &State) -> Option<Row> {
        match row {
            Row::Pin(index) => self.pins.0[index].parent.map(Row::Pin),
            Row::Scope(id) => state.tree.scope(id).parent().map(Row::Scope),
        }
    }

    pub(super) fn size(&self, row: Row, state: &State) -> usize {
        match row {
            Row::Pin(index) => self.pins.0[index].size,
            Row::Scope(id) => state.tree.scope(id).size(),
        }
    }

    pub(super) fn is_open(&self, row: Row) -> bool {
        match row {
            Row::Pin(index) => self.pins.0[index].is_open,
            Row::Scope(id) => self.is_open[id],
        }
    }

    pub(super) fn set_open(&mut self, row: Row, is_open: bool) {
        match row {
            Row::Pin(index) => self.pins.0[index].is_open = is_open,
            Row::Scope(id) => self.is_open[id] = is_open,
        }
    }

    /// Whatever lies under a hidden row is hidden too, and the headings never are.
    pub(super) fn is_hidden(&self, row: Row, state: &State) -> bool {
        let Row::Scope(id) = row else { return false };
        self.hides_training && state.totals.training_role(id).is_some() && {
            let scope = state.tree.scope(id);
            scope.kind == ScopeKind::Name || scope.parent().is_some()
        }
    }

    /// `row` if it is visible, and otherwise the nearest visible row before it.
    pub(super) fn shown_for(&self, row: Row, state: &State) -> Row {
        self.before(self.position(row, state) + 1, state).unwrap_or(Row::Pin(0))
    }

    /// The last visible row before a position.
    pub(super) fn before(&self, mut position: usize, state: &State) -> Option<Row> {
        loop {
            let row = self.at(position.checked_sub(1)?, state);
            let ancestors = std::iter::successors(self.parent(row, state), |&row| self.parent(row, state));
            let row = ancestors.filter(|&row| !self.is_open(row) || self.is_hidden(row, state)).last().unwrap_or(row);
            if !self.is_hidden(row, state) {
                return Some(row);
            }
            position = self.position(row, state);
        }
    }

    /// The visible row after a visible one.
    pub(super) fn after(&self, row: Row, state: &State) -> Option<Row> {
        let mut position = self.position(row, state) + if self.is_open(row) { 1 } else { self.size(row, state) };
        while position < self.count(state) {
            let row = self.at(position, state);
            if !self.is_hidden(row, state) {
                return Some(row);
            }
            position += self.size(row, state);
        }
        None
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
