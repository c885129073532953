//! The left pane. Its rows are the pins, and then the scope tree or the layers, whichever tab is shown.
//!
//! The pins and the tree are in pre-order, so the row after a folded one is found by adding its size. No list of their
//! visible rows is kept, and no step costs more than a screenful.

mod pin_rows;
mod pins;
mod rows;
mod tabs;
mod walk;

use hashbrown::HashMap;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};

pub use pin_rows::NAME_INDENT;
use pins::Pins;
pub use pins::{Group, groups};
pub use tabs::Tab;

use super::action::Action;
use super::layers::{ChartId, EntryId, Sheet, WHOLE};
use super::state::{State, Subject};
use super::view::Effect;
use super::widgets::{highlight, put, row_area, scrollbar, scrollbar_share};
use crate::model::{GraphId, MAIN, ScopeId, ScopeTree, Sorting};

/// Rows kept in sight above and below the cursor.
const MARGIN: usize = 2;
/// Scopes start unfolded, level by level, for as long as the graph takes no more rows than this.
const FIRST_ROWS: usize = 24;
/// That of the graph that holds the model.
const FIRST_ROOT: ScopeId = 0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Row {
    Pin(usize),
    Scope(ScopeId),
    /// The titles of the columns of the layers.
    Titles,
    Layer(ChartId, EntryId),
}

pub struct Outline {
    pins: Pins,
    has_interface: bool,
    tab: Tab,
    /// Which one the Layers tab shows, and how each that it has shown is folded.
    chart: ChartId,
    sheets: HashMap<ChartId, Sheet>,
    /// The screen for which the layers were first folded.
    fitted_to: Option<Rect>,
    has_been_used: bool,
    is_unfolded: Vec<bool>,
    sorting: Sorting,
    /// Whether the tree's execution order has been worked out.
    is_arranged: bool,
    hides_training: bool,
    cursor: Row,
    top: Row,
    /// Where the rows were last drawn.
    area: Rect,
    tab_titles: Vec<(Rect, Tab)>,
}

impl Outline {
    pub fn new(state: &State) -> Self {
        let mut outline = Self {
            pins: Pins::new(state),
            has_interface: false,
            tab: Tab::Nodes,
            chart: WHOLE,
            sheets: HashMap::new(),
            fitted_to: None,
            has_been_used: false,
            is_unfolded: unfolded_at_first(&state.tree),
            sorting: Sorting::Graph,
            is_arranged: false,
            hides_training: false,
            cursor: Row::Pin(0),
            top: Row::Pin(0),
            area: Rect::ZERO,
            tab_titles: Vec::new(),
        };
        // Differences are marked on the nodes.
        if state.opens_on_layers() && state.row_marks.is_none() {
            outline.show(Tab::Layers, WHOLE, state);
        }
        outline
    }

    pub fn poll(&mut self, state: &State) {
        if let Some(interface) = state.ready().interface.filter(|_| !self.has_interface) {
            self.pins.add_interface(state.model(), interface);
            self.has_interface = true;
        }
        if !self.is_arranged && state.totals.training().is_some() {
            self.is_arranged = true;
            self.rearrange(state, |outline| outline.sorting = Sorting::Execution);
        }
        if let Some(whole) = state.charts.ready().filter(|_| self.tab == Tab::Layers && self.sheet().is_none()) {
            self.show(if whole.has_layers() { Tab::Layers } else { Tab::Nodes }, WHOLE, state);
        }
    }

    pub fn is_complete(&self) -> bool {
        self.has_interface && self.is_arranged && (self.tab == Tab::Nodes || self.sheet().is_some())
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
            Row::Titles => Subject::Overview,
            Row::Layer(_, entry) => self.layer_subject(entry),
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

    pub fn is_open(&self) -> bool {
        self.is_unfolded(self.cursor)
    }

    /// Whether there is nothing left to fold and no parent to go to.
    pub fn is_outermost(&self, state: &State) -> bool {
        !self.is_open() && self.parent(self.cursor, state).is_none()
    }

    /// Moves to the row of `subject`. A node is shown among the scopes, even if it is pinned too.
    pub fn reveal(&mut self, subject: Subject, state: &State) {
        let row = match subject {
            Subject::Node(output) => Row::Scope(state.tree.home(output.node)),
            Subject::Layer(layer) => Row::Layer(layer.chart, layer.entry),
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
        match row {
            Row::Pin(_) => {}
            Row::Scope(_) => {
                self.show(Tab::Nodes, WHOLE, state);
                self.hides_training &= self.hidden_run(self.position(row, state), state).is_none();
            }
            Row::Titles => self.show(Tab::Layers, self.chart, state),
            Row::Layer(chart, entry) => {
                self.show(Tab::Layers, chart, state);
                self.sheet_mut().into_iter().for_each(|sheet| sheet.reveal(entry));
            }
        }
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
        let (marks, count) = (state.row_marks.as_ref()?, state.tree.count());
        let here = if let Row::Scope(id) = self.cursor { state.tree.position(self.sorting, id) } else { 0 };
        let positions = (1..=count).map(|step| (here + if forwards { step } else { count - step }) % count);
        positions.map(|position| state.tree.at(self.sorting, position)).find(|&id| marks.has_own(id))
    }

    pub fn act(&mut self, action: Action, state: &State) -> Option<Effect> {
        let (cursor, page) = (self.cursor, self.height() as isize);
        self.has_been_used = true;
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
            Action::UnfoldAll | Action::FoldAll if self.tab == Tab::Layers => {
                let under = self
                    .layer()
                    .map(|layer| layer.entry)
                    .filter(|_| action == Action::UnfoldAll && self.can_fold(state));
                self.sheet_mut().into_iter().for_each(|sheet| sheet.set_all_open(under, action == Action::UnfoldAll));
            }
            Action::UnfoldAll => match cursor {
                Row::Titles | Row::Layer(..) => {}
                Row::Scope(id) => self.is_unfolded[state.tree.subtree(id)].fill(true),
                Row::Pin(index) => {
                    (index..index + self.size(cursor, state)).for_each(|pin| self.set_unfolded(Row::Pin(pin), true))
                }
            },
            Action::FoldAll => {
                self.is_unfolded.fill(false);
                self.is_unfolded[FIRST_ROOT] = true;
            }
            Action::ToggleSorting if self.tab == Tab::Layers => return Some(self.toggle_layer_order(state)),
            Action::ToggleTraining if self.tab == Tab::Layers => {
                return Some(Effect::say("The layers leave out what is only for training. L shows the nodes."));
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
            let arrow_end = match (row, self.table(state)) {
                (Row::Layer(_, entry), Some(table)) => table.arrow_end(entry),
                _ => self.indent(row, state) + 2,
            };
            let on_arrow = usize::from(at.x - self.area.x) <= arrow_end;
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
        self.area = self.frame(area, screen, state, focused);
        self.fit_sheet(screen.area, state);
        self.follow_cursor(state);
        self.draw_notes(screen, state);
        let (shown, table): (Vec<Row>, _) = (self.window(state).collect(), self.table(state));
        let names: Vec<_> = shown.iter().map(|&row| self.name(row, table.as_ref(), state)).collect();
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        for (&row, place) in shown.iter().zip(self.area.rows()) {
            put(row_area(place), screen, &self.line(row, &names, table.as_ref(), state));
            if self.owner(row) == self.cursor {
                highlight(place, screen, focused);
            }
        }
        if let Some(table) = table.filter(|_| matches!(self.top, Row::Layer(..))) {
            self.draw_column_titles(&table, screen);
        }
        // Folded rows are not counted, so the bar tells only roughly where the window is.
        let (above, last) = (self.position(self.top, state), shown.last().copied().unwrap_or(self.top));
        let below = self.after(last, state).map_or(0, |next| self.count(state) - self.position(next, state));
        scrollbar(self.area, screen, above, shown.len(), above + shown.len() + below);
    }

    fn notes_on_nodes(&self, state: &State) -> Vec<String> {
        let sorting = match self.sorting {
            Sorting::Natural => Some("by name"),
            Sorting::Graph => self.is_arranged.then_some("file order"),
            Sorting::Execution => None,
        };
        let legend = state.row_marks.as_ref().map(|marks| marks.legend.as_str());
        [legend, sorting, self.hides_training.then_some("training hidden")]
            .into_iter()
            .flatten()
            .map(str::to_owned)
            .collect()
    }

    /// The next row that the cursor can be on.
    fn below(&self, row: Row, state: &State) -> Row {
        let following = std::iter::successors(Some(row), |&row| self.after(row, state));
        following.skip(1).find(|&next| self.owner(next) == next).unwrap_or(row)
    }

    fn toggle_sorting(&mut self, state: &State) -> Effect {
        let (sorting, message) = match self.sorting {
            _ if !self.is_arranged => return Effect::Wait,
            Sorting::Execution => (Sorting::Natural, "Sorted by name."),
            Sorting::Natural => (Sorting::Graph, "As the file lists the nodes."),
            Sorting::Graph => (Sorting::Execution, "The model first, in execution order."),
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
    let (mut level, mut rows) = (vec![FIRST_ROOT], 0);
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
    // A serving function's many arguments would keep the one scope that holds the model folded.
    let holds_most = |&id: &ScopeId| tree.scope(id).listed() * 2 > tree.scope(FIRST_ROOT).listed();
    if tree.scope(FIRST_ROOT).graph() != MAIN {
        std::iter::successors(Some(FIRST_ROOT), |&id| tree.children(id).find(holds_most))
            .for_each(|id| is_unfolded[id] = true);
    }
    is_unfolded
}
