//! The tree pane. Its rows are the pins and then the scope tree, both in pre-order, so the row after a folded one is
//! found by adding its size. No list of visible rows is kept, and no step costs more than a screenful.

mod pin_rows;
mod pins;
mod rows;
mod walk;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};

use pins::Pins;
pub use pins::{Group, groups, main_signature};

use super::action::Action;
use super::state::{State, Subject};
use super::view::Effect;
use super::widgets::{highlight, pane, put, row_area, scrollbar, scrollbar_share};
use crate::model::{GraphId, MAIN, ScopeId, ScopeTree, Sorting};

/// Rows kept in sight above and below the cursor.
const MARGIN: usize = 2;
/// Scopes start unfolded, level by level, for as long as the graph takes no more rows than this.
const FIRST_ROWS: usize = 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Row {
    Pin(usize),
    Scope(ScopeId),
}

pub struct Outline {
    pins: Pins,
    has_interface: bool,
    is_unfolded: Vec<bool>,
    sorting: Sorting,
    hides_training: bool,
    cursor: Row,
    top: Row,
    /// Where the rows were last drawn.
    area: Rect,
}

impl Outline {
    pub fn new(state: &State) -> Self {
        let is_unfolded = unfolded_at_first(&state.tree);
        // Where a format states its ends, it lists its nodes in the order that they run.
        let sorting = if state.model().ends.is_some() { Sorting::Graph } else { Sorting::Natural };
        let (pins, first) = (Pins::new(state), Row::Pin(0));
        let (has_interface, hides_training) = (false, false);
        Self { pins, has_interface, is_unfolded, sorting, hides_training, cursor: first, top: first, area: Rect::ZERO }
    }

    pub fn poll(&mut self, state: &State) {
        if let Some(interface) = state.ready().interface.filter(|_| !self.has_interface) {
            self.pins.add_interface(state.model(), interface);
            self.has_interface = true;
        }
    }

    pub fn is_complete(&self) -> bool {
        self.has_interface
    }

    pub fn hides_training(&self) -> bool {
        self.hides_training
    }

    /// The graph that the cursor is in, unless it is on a pin.
    pub fn graph(&self, state: &State) -> Option<GraphId> {
        let Row::Scope(id) = self.cursor else { return None };
        Some(state.tree.scope(id).graph())
    }

    pub fn is_on_pin(&self) -> bool {
        matches!(self.cursor, Row::Pin(_))
    }

    pub fn cursor(&self) -> Row {
        self.cursor
    }

    pub fn subject(&self, state: &State) -> Subject {
        match self.cursor {
            Row::Pin(index) => self.pins.0[index].subject(),
            Row::Scope(id) => Subject::of_scope(id, &state.tree),
        }
    }

    /// The inputs or the outputs that the cursor is on the heading of, or among.
    pub fn group(&self, state: &State) -> Option<Group> {
        let Row::Pin(index) = self.cursor else { return None };
        self.pins.group(index, state.model())
    }

    pub fn can_fold(&self, state: &State) -> bool {
        self.size(self.cursor, state) > 1
    }

    /// Moves to the row of `subject`. A node is shown among the scopes, even if it is pinned too.
    pub fn reveal(&mut self, subject: Subject, state: &State) {
        let row = match subject {
            Subject::Node(output) => Row::Scope(state.tree.home(output.node)),
            Subject::Scope(id) => {
                self.is_unfolded[id] = true;
                Row::Scope(id)
            }
            _ => Row::Pin(self.pins.0.iter().position(|pin| pin.subject() == subject).unwrap_or(0)),
        };
        self.select(row, state);
    }

    /// Moves to `row`, unfolding what hides it, and centres it unless it is in sight.
    pub fn select(&mut self, row: Row, state: &State) {
        self.hides_training &= self.hidden_run(self.position(row, state), state).is_none();
        let mut ancestor = self.parent(row, state);
        while let Some(row) = ancestor {
            self.set_unfolded(row, true);
            ancestor = self.parent(row, state);
        }
        self.cursor = row;
        if !self.window(state).any(|shown| shown == row) {
            self.top = self.step(row, -(self.height() as isize) / 2, state);
        }
    }

    /// The nearest entry after or before the cursor that has a row mark, going round at the ends.
    pub fn next_row_mark(&self, forwards: bool, state: &State) -> Option<ScopeId> {
        let (marks, count, here) = (state.row_marks.as_ref()?, self.count(state), self.position(self.cursor, state));
        let mut positions = (1..=count).map(|step| (here + if forwards { step } else { count - step }) % count);
        positions.find_map(|position| match self.at(position, state) {
            Row::Scope(id) if marks.has_own(id) => Some(id),
            _ => None,
        })
    }

    pub fn act(&mut self, action: Action, state: &State) -> Option<Effect> {
        let (cursor, page) = (self.cursor, self.height() as isize);
        match action {
            Action::Up => self.cursor = self.step(cursor, -1, state),
            Action::Down => self.cursor = self.below(cursor, state),
            Action::PageUp | Action::PageDown => {
                let rows = if action == Action::PageUp { -page } else { page };
                (self.top, self.cursor) = (self.step(self.top, rows, state), self.step(cursor, rows, state));
                if self.owner(self.cursor) == cursor && rows > 0 {
                    self.cursor = self.below(cursor, state);
                }
            }
            Action::First => self.cursor = Row::Pin(0),
            Action::Last => self.cursor = self.before(self.count(state), state).unwrap_or(cursor),
            Action::Right if self.is_unfolded(cursor) => self.cursor = self.below(cursor, state),
            Action::Right => self.set_unfolded(cursor, true),
            Action::Left if self.is_unfolded(cursor) && self.can_fold(state) => self.set_unfolded(cursor, false),
            Action::Left => self.cursor = self.parent(cursor, state).unwrap_or(cursor),
            Action::Fold => self.set_unfolded(cursor, !self.is_unfolded(cursor)),
            Action::UnfoldAll => match cursor {
                Row::Scope(id) => self.is_unfolded[state.tree.subtree(id)].fill(true),
                Row::Pin(index) => {
                    (index..index + self.size(cursor, state)).for_each(|pin| self.set_unfolded(Row::Pin(pin), true))
                }
            },
            Action::FoldAll => {
                self.is_unfolded.fill(false);
                self.is_unfolded[state.tree.root(MAIN)] = true;
            }
            Action::ToggleSorting => return Some(self.toggle_sorting(state)),
            Action::ToggleTraining => return Some(self.toggle_training(state)),
            _ => {}
        }
        self.cursor = self.owner(self.shown_for(self.cursor, state));
        None
    }

    /// Selects the row there. A click on its arrow, or on the row that is selected, folds it.
    pub fn click(&mut self, at: Position, state: &State) {
        if let Some(share) = scrollbar_share(self.area, at) {
            let position = (share * (self.count(state) - 1) as f64).round() as usize;
            self.cursor = self.owner(self.shown_for(self.at(position, state), state));
        }
        let row = self.area.contains(at).then(|| self.window(state).nth((at.y - self.area.y).into())).flatten();
        if let Some(row) = row.map(|row| self.owner(row)) {
            let on_arrow = usize::from(at.x - self.area.x) <= self.indent(row, state) + 2;
            if on_arrow || row == self.cursor {
                self.set_unfolded(row, !self.is_unfolded(row));
            }
            self.cursor = row;
        }
    }

    /// Moves the window, and the cursor only as far as it must to stay in it.
    pub fn scroll(&mut self, rows: isize, state: &State) {
        self.top = self.step(self.top, rows, state);
        self.fill_window(state);
        let (margin, last) = (self.margin() as isize, self.height() as isize - 1);
        let limit = self.step(self.top, if rows > 0 { margin } else { last - margin }, state);
        if (self.position(self.cursor, state) < self.position(limit, state)) == (rows > 0) {
            self.cursor =
                if rows > 0 && self.owner(limit) != limit { self.below(limit, state) } else { self.owner(limit) };
        }
    }

    pub fn draw(&mut self, area: Rect, screen: &mut Buffer, state: &State, focused: bool) {
        let notes = [(self.sorting == Sorting::Graph, "graph order"), (self.hides_training, "training hidden")];
        let legend = state.row_marks.as_ref().map(|marks| marks.legend.as_str());
        let note: Vec<_> = legend.into_iter().chain(notes.iter().filter(|note| note.0).map(|note| note.1)).collect();
        // The row of the function that the cursor is in has often scrolled away.
        let title =
            self.graph(state).filter(|&graph| graph != MAIN).map_or("Nodes", |graph| state.model().graph(graph).name());
        self.area = pane(area, screen, title, &note.join(", "), focused);
        self.follow_cursor(state);
        let shown: Vec<Row> = self.window(state).collect();
        let names: Vec<_> = shown.iter().map(|&row| self.name(row, state)).collect();
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        for (&row, place) in shown.iter().zip(self.area.rows()) {
            put(row_area(place), screen, &self.line(row, &names, state));
            if self.owner(row) == self.cursor {
                highlight(place, screen, focused);
            }
        }
        // Folded rows are not counted, so the bar tells only roughly where the window is.
        let (above, last) = (self.position(self.top, state), shown.last().copied().unwrap_or(self.top));
        let below = self.after(last, state).map_or(0, |next| self.count(state) - self.position(next, state));
        scrollbar(self.area, screen, above, shown.len(), above + shown.len() + below);
    }

    /// The next row that the cursor can be on.
    fn below(&self, row: Row, state: &State) -> Row {
        let following = std::iter::successors(Some(row), |&row| self.after(row, state));
        following.skip(1).find(|&next| self.owner(next) == next).unwrap_or(row)
    }

    fn toggle_sorting(&mut self, state: &State) -> Effect {
        let (sorting, message) = match self.sorting {
            Sorting::Natural => (Sorting::Graph, "In graph order, as the file lists the nodes."),
            Sorting::Graph => (Sorting::Natural, "Sorted by name."),
        };
        self.rearrange(state, |outline| outline.sorting = sorting);
        Effect::say(message)
    }

    fn toggle_training(&mut self, state: &State) -> Effect {
        match state.totals.training() {
            None => return Effect::Wait,
            Some(training) if training.is_empty() => return Effect::say("Nothing in this model is only for training."),
            Some(_) => {}
        }
        self.rearrange(state, |outline| outline.hides_training ^= true);
        Effect::say(if self.hides_training { "Hiding what inference does not need." } else { "Showing every node." })
    }

    /// Keeps the cursor on the same line of the screen while the rows around it change.
    fn rearrange(&mut self, state: &State, change: impl FnOnce(&mut Self)) {
        let line = self.window(state).position(|row| row == self.cursor).unwrap_or(0);
        change(self);
        self.cursor = self.shown_for(self.cursor, state);
        self.top = self.step(self.cursor, -(line as isize), state);
    }

    fn follow_cursor(&mut self, state: &State) {
        let (margin, last) = (self.margin() as isize, self.height() as isize - 1);
        let (earliest, latest) = (self.step(self.cursor, margin - last, state), self.step(self.cursor, -margin, state));
        let position = |row| self.position(row, state);
        let top = position(self.shown_for(self.top, state)).clamp(position(earliest), position(latest));
        self.top = self.at(top, state);
        self.fill_window(state);
    }

    /// Scrolls back rather than leave blank lines at the bottom.
    fn fill_window(&mut self, state: &State) {
        let blank = self.height() - self.window(state).count();
        self.top = self.step(self.top, -(blank as isize), state);
    }

    fn height(&self) -> usize {
        usize::from(self.area.height).max(1)
    }

    fn margin(&self) -> usize {
        MARGIN.min((self.height() - 1) / 4)
    }
}

fn unfolded_at_first(tree: &ScopeTree) -> Vec<bool> {
    let mut is_unfolded = vec![false; tree.count()];
    let (mut level, mut rows) = (vec![tree.root(MAIN)], 0);
    while !level.is_empty() {
        let children: Vec<_> = level.iter().flat_map(|&id| tree.children(id)).take(FIRST_ROWS + 1).collect();
        // The root, or a scope that holds the whole graph, would otherwise be all that there is to see.
        if rows > 1 && rows + children.len() > FIRST_ROWS {
            break;
        }
        level.iter().for_each(|&id| is_unfolded[id] = true);
        rows += children.len();
        level = children.into_iter().filter(|&id| tree.scope(id).node().is_none()).collect();
    }
    is_unfolded
}
