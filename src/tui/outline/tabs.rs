//! The two tabs of the left pane, and what is particular to the Layers tab.

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use ratatui::text::Line;

use super::{Outline, Row};
use crate::model::MAIN;
use crate::text::{counted, elide_middle, escape};
use crate::tui::layers::{ChartId, EntryId, LayerRef, Order, Sheet, Table, WHOLE};
use crate::tui::state::{State, Subject};
use crate::tui::theme;
use crate::tui::view::Effect;
use crate::tui::widgets::{pane, put, row_area, span};

/// For keys that come before the first screen does.
const USUAL_HEIGHT: usize = 18;
const TITLES: [(Tab, &str); 2] = [(Tab::Nodes, "Nodes"), (Tab::Layers, "Layers")];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tab {
    Nodes,
    Layers,
}

impl Outline {
    pub fn tab(&self) -> Tab {
        self.tab
    }

    /// Shows a tab from its top. The cursor stays where it is if that is a pin.
    pub fn show(&mut self, tab: Tab, chart: ChartId, state: &State) {
        if (self.tab, self.chart) != (tab, chart) {
            (self.tab, self.chart, self.top) = (tab, chart, Row::Pin(0));
            self.cursor = if self.is_on_pin() { self.cursor } else { Row::Pin(0) };
        }
        if tab == Tab::Layers && !self.sheets.contains_key(&chart) && state.charts.request().is_some() {
            self.pins.fold_candidates(if let Row::Pin(index) = self.cursor { Some(index) } else { None });
            self.sheets.insert(chart, Sheet::new(state.charts.get(chart), self.room_for_layers(state)));
        }
    }

    /// The tab whose title is drawn at a place.
    pub fn tab_at(&self, at: Position) -> Option<Tab> {
        self.tab_titles.iter().find(|title| title.0.contains(at)).map(|title| title.1)
    }

    /// What the Layers tab shows, if it is the one in sight and its layers are known.
    pub fn sheet(&self) -> Option<&Sheet> {
        self.sheets.get(&self.chart).filter(|_| self.tab == Tab::Layers)
    }

    /// The layer or the block under the cursor.
    pub fn layer(&self) -> Option<LayerRef> {
        let Row::Layer(_, entry) = self.cursor else { return None };
        Some(self.sheet()?.chart.reference(entry))
    }

    /// The layer whose inside is shown.
    pub fn opened_from(&self) -> Option<LayerRef> {
        self.sheet()?.chart.opened_from
    }

    pub(super) fn sheet_mut(&mut self) -> Option<&mut Sheet> {
        self.sheets.get_mut(&self.chart).filter(|_| self.tab == Tab::Layers)
    }

    pub(super) fn table<'a>(&'a self, state: &'a State) -> Option<Table<'a>> {
        Some(Table::new(self.sheet()?, state.run.as_deref(), self.width(), state.look.unicode))
    }

    pub(super) fn toggle_layer_order(&mut self, state: &State) -> Effect {
        let Some(sheet) = self.sheet_mut() else { return Effect::Wait };
        let (order, message) = match sheet.order() {
            Order::Execution => (Order::Parameters, "The layers with the most parameters come first."),
            Order::Parameters => (Order::MultiplyAdds, "The layers with the most multiply-adds come first."),
            Order::MultiplyAdds => (Order::Execution, "In execution order."),
        };
        sheet.sort(order);
        let first = sheet.rows().first().copied();
        // A sort is asked for to see what comes first. Going back shows where that lies in the network.
        match (order, first) {
            (Order::Parameters | Order::MultiplyAdds, Some(first)) => {
                (self.top, self.cursor) = (Row::Pin(0), Row::Layer(self.chart, first));
            }
            _ => self.select(self.cursor, state),
        }
        Effect::say(message)
    }

    /// Until the user does anything, the blocks are folded to suit the screen, whose size is known only now.
    pub(super) fn fit_sheet(&mut self, screen: Rect, state: &State) {
        let (room, width) = (self.room_for_layers(state), self.width());
        let is_untouched = self.cursor == Row::Pin(0) && self.top == Row::Pin(0) && !self.has_been_used;
        let is_new_screen = self.sheet().is_some() && self.fitted_to.replace(screen) != Some(screen);
        if let Some(sheet) = self.sheet_mut() {
            if is_untouched && is_new_screen {
                *sheet = Sheet::new(sheet.chart.clone(), room);
            }
            sheet.fit(width);
        }
    }

    fn room_for_layers(&self, state: &State) -> usize {
        let pins = std::iter::successors(Some(Row::Pin(0)), |&row| self.after(row, state));
        let pins = pins.take_while(|row| matches!(row, Row::Pin(_))).count();
        let height = if self.area.is_empty() { USUAL_HEIGHT } else { self.height() };
        height.saturating_sub(pins + 1).max(height / 2)
    }

    /// Draws the frame with the tabs in its top, and returns the inside.
    pub(super) fn frame(&mut self, area: Rect, screen: &mut Buffer, state: &State, focused: bool) -> Rect {
        let inside = pane(area, screen, "", "", focused);
        self.tab_titles.clear();
        if inside == area {
            return inside;
        }
        let mut rest = Rect { y: area.y, height: 1, ..inside };
        for (tab, title) in TITLES {
            let title = match tab == self.tab {
                true => span(format!("[{title}]"), Style::reset().patch(theme::KEY)),
                false => span(format!(" {title} "), Style::reset()),
            };
            let place = Rect { width: rest.width.min(title.width() as u16), ..rest };
            put(place, screen, &title.into());
            self.tab_titles.push((place, tab));
            rest = Rect { x: place.right(), width: rest.width - place.width, ..rest };
        }
        let place = self.place_name(state).map(|name| format!(" › {name} "));
        let line = match place {
            Some(name) => span(elide_middle(&escape(&name), rest.width.into()), Style::reset().patch(theme::STRONG)),
            None => span(if rest.width >= 3 { " L " } else { "" }, Style::reset().patch(theme::FAINT)),
        };
        put(rest, screen, &line.into());
        inside
    }

    /// The function or the opened layer that the cursor is in, whose own row is often out of sight.
    fn place_name(&self, state: &State) -> Option<String> {
        let is_apart = |&graph: &_| graph != MAIN && state.tree.scope(state.tree.root(graph)).parent().is_some();
        let function = self.graph(state).filter(is_apart).map(|graph| state.model().graph(graph).name().to_owned());
        function.or_else(|| Some(state.charts.name(self.opened_from()?)))
    }

    /// Says in the bottom of the frame how the rows are arranged.
    pub(super) fn draw_notes(&self, screen: &mut Buffer, state: &State) {
        let notes = match self.tab {
            Tab::Nodes => self.notes_on_nodes(state),
            Tab::Layers => self.sheet().and_then(note_on_layers).into_iter().collect(),
        };
        let line: Line<'_> = span(format!(" {} ", notes.join(", ")), Style::reset().patch(theme::FAINT)).into();
        let width = self.area.width.min(line.width() as u16);
        if !notes.is_empty() && !self.tab_titles.is_empty() {
            put(Rect { x: self.area.right() - width, y: self.area.bottom(), width, height: 1 }, screen, &line);
        }
    }

    /// Once their own row has scrolled away, the titles of the columns move into the frame.
    pub(super) fn draw_column_titles(&self, table: &Table<'_>, screen: &mut Buffer) {
        let (Some(&(tabs, _)), WHOLE) = (self.tab_titles.last(), self.chart) else { return };
        let rows = row_area(self.area);
        for (column, title) in table.titles() {
            let place = Rect { x: rows.x + column as u16, width: title.len() as u16, ..tabs };
            if place.x > tabs.right() + 3 && place.right() <= self.area.right() {
                put(place, screen, &span(title, Style::reset().patch(theme::FAINT)).into());
            }
        }
    }

    pub(super) fn layer_subject(&self, entry: EntryId) -> Subject {
        self.sheet().map_or(Subject::Overview, |sheet| Subject::Layer(sheet.chart.reference(entry)))
    }
}

fn note_on_layers(sheet: &Sheet) -> Option<String> {
    Some(match (sheet.order(), sheet.bundled_edges()) {
        (Order::Execution, 0) => return None,
        (Order::Execution, edges) => format!("║ bundles {}: →║ in, ←║ out", counted(edges, "long edge")),
        (Order::Parameters, _) => "by parameters, without edges".to_owned(),
        (Order::MultiplyAdds, _) => "by multiply-adds, without edges".to_owned(),
    })
}
