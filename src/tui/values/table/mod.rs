//! The table of weights, which shows where a model's bytes are.

mod rows;

use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::Line;

use super::figures;
use super::stored::Stored;
use super::viewer::Viewer;
use crate::analysis::inventory::{Inventory, Measured, Order};
use crate::analysis::parameters::Entry;
use crate::model::{OBJECT_KEY_SUFFIX, WeightKind};
use crate::text::{byte_size, counted, grouped};
use crate::tui::action::{Action, Command};
use crate::tui::keymap::Context;
use crate::tui::state::{State, Subject};
use crate::tui::task::Task;
use crate::tui::theme;
use crate::tui::view::{Effect, View};
use crate::tui::widgets::{Columns, List, TextInput, pane, put, row_area, span};
use rows::{Listed, Rows, percent, titles};

/// Sorting or filtering one row takes about as long as reading this many bytes.
const BYTES_PER_ROW: u64 = 128;
pub struct Table {
    all: bool,
    order: Order,
    reversed: bool,
    filter: TextInput,
    is_typing: bool,
    /// The rows are not yet those of the filter. Letters that arrive together are filtered for once.
    filter_has_changed: bool,
    inventory: Task<Listed>,
    measured: Option<Task<Arc<Vec<Measured>>>>,
    /// The rows on screen stay until those that replace them are ready.
    rows: Arc<Rows>,
    next_rows: Option<Task<Arc<Rows>>>,
    list: List,
}

impl Table {
    pub fn new(state: &State) -> Self {
        Self::listing(false, Order::Size, state)
    }

    fn listing(all: bool, order: Order, state: &State) -> Self {
        let analysis = state.analysis.clone();
        let cost = state.ready().parameters.map_or(u64::MAX, |_| state.tree.count() as u64 * BYTES_PER_ROW);
        let inventory = Task::start(state, cost, move |_| {
            let inventory = Arc::new(Inventory::new(&analysis, all));
            Ok(Listed {
                bytes: inventory.bytes(),
                bytes_to_measure: inventory.bytes_to_measure(true),
                inventory,
                analysis,
            })
        });
        let (filter, rows, list) = Default::default();
        let mut table = Self {
            all,
            order,
            reversed: false,
            filter,
            is_typing: false,
            filter_has_changed: false,
            inventory,
            measured: None,
            rows,
            next_rows: None,
            list,
        };
        table.poll(state);
        table
    }

    fn measured(&self) -> Option<&Arc<Vec<Measured>>> {
        self.measured.as_ref()?.get()
    }

    fn rearrange(&mut self, state: &State) {
        self.filter_has_changed = false;
        let Some(listed) = self.inventory.get().cloned() else { return };
        let (filter, order, reversed) = (self.filter.text().to_owned(), self.order, self.reversed);
        let (measured, cost) =
            (self.measured().cloned().unwrap_or_default(), listed.inventory.entries.len() as u64 * BYTES_PER_ROW);
        let work = move |_: &_| Ok(Arc::new(Rows::new(&listed, &filter, order, reversed, &measured)));
        self.next_rows = Some(Task::start(state, cost, work));
        self.take_rows();
    }

    fn take_rows(&mut self) {
        if let Some(Ok(rows)) = self.next_rows.as_mut().and_then(Task::poll) {
            (self.rows, self.next_rows, self.list.cursor) = (rows.clone(), None, 0);
        }
    }

    fn selected(&self) -> Option<(usize, &Entry)> {
        let index = *self.rows.indices.get(self.list.cursor)?;
        Some((index, &self.inventory.get()?.inventory.entries[index]))
    }

    fn sort(&mut self, order: Order, state: &State) {
        (self.reversed, self.order) = (order == self.order && !self.reversed, order);
        self.rearrange(state);
    }

    fn act_on_row(&self, action: Action, state: &State) -> Option<Effect> {
        let (_, entry) = self.selected()?;
        match (action, entry.node) {
            (Action::Accept, Some(node)) => Some(Effect::Go(Subject::node(node))),
            (Action::Accept, None) => Some(Effect::say("No node of the graph holds this tensor. v shows its values.")),
            (Action::ViewValues, _) => Some(Effect::open(Viewer::new(vec![Stored::of_entry(entry, state)], state))),
            (Action::CopyNode, Some(node)) => Some(Effect::copy(state.model().node(node).name())),
            (Action::CopyKey | Action::CopyNode, _) => Some(Effect::copy(&entry.name)),
            _ => None,
        }
    }

    fn summary(&self, listed: &Listed) -> String {
        let (shown, all) = (self.rows.indices.len(), counted(listed.inventory.entries.len(), "tensor"));
        let totals = match self.filter.text().trim() {
            "" => format!("{all}, {}", byte_size(listed.bytes)),
            filter => {
                let (size, share) = (byte_size(self.rows.bytes), percent(self.rows.bytes, listed.bytes));
                format!("{filter}: {} of {all}, {size} ({share})", grouped(shown as u64))
            }
        };
        let status = self.measured.as_ref().and_then(|task| task.status("Reading"));
        status.map_or_else(|| totals.clone(), |status| format!("{status}  {totals}"))
    }

    /// What the columns leave out about the selected row.
    fn remark(&self, width: usize, state: &State) -> Line<'static> {
        let Some((index, entry)) = self.selected() else { return Line::default() };
        let (line, stored) = (Columns::new(width), Stored::of_entry(entry, state));
        if let Some(Err(fault)) = self.measured().map(|measured| &measured[index]) {
            // A sentence reads best from its start, but a file's fault comes after its path.
            let (cause, style) = (&fault.cause, stored.fault_style());
            return if stored.is_initial() { line.text(cause, style) } else { line.name(cause, style) }.line();
        }
        let origin = match entry.kind {
            _ if entry.tensor.is_quantized() => format!("{}, measured dequantised", stored.origin),
            WeightKind::Parameter => stored.origin.clone(),
            kind => format!("{}: {}", kind.key(), stored.origin),
        };
        line.spans(figures::type_and_size(&entry.tensor))
            .text("  ", theme::PLAIN)
            .name(&origin.replace(OBJECT_KEY_SUFFIX, "/…"), stored.origin_style())
            .line()
    }
}

impl View for Table {
    fn context(&self) -> Context {
        if self.is_typing { Context::Question } else { Context::Weights }
    }

    fn act(&mut self, action: Action, state: &State) -> Vec<Effect> {
        if self.filter_has_changed && action != Action::Edited {
            self.rearrange(state);
        }
        match action {
            Action::Edited => self.filter_has_changed = true,
            Action::Accept if self.is_typing => self.is_typing = false,
            Action::Cancel if self.is_typing || !self.filter.text().is_empty() => {
                (self.is_typing, self.filter) = (false, TextInput::default());
                self.rearrange(state);
            }
            Action::Cancel => return vec![Effect::Close],
            Action::Search => self.is_typing = true,
            Action::Values(Command::SortBySize) => self.sort(Order::Size, state),
            Action::Values(Command::SortByName) => self.sort(Order::Name, state),
            Action::Values(Command::SortByMagnitude) => self.sort(Order::Magnitude, state),
            Action::Values(Command::ListAll) => {
                let (filter, reversed) = (self.filter.clone(), self.reversed);
                *self = Self { filter, reversed, ..Self::listing(!self.all, self.order, state) };
                self.rearrange(state);
            }
            _ if self.measured.is_none() || self.next_rows.is_some() => return vec![Effect::Wait],
            _ if self.list.act(action, self.rows.indices.len()) => {}
            _ if self.order == Order::Magnitude && self.measured().is_none() => return vec![Effect::Wait],
            _ => return self.act_on_row(action, state).into_iter().collect(),
        }
        Vec::new()
    }

    fn draw(&mut self, area: Rect, screen: &mut Buffer, state: &State) {
        if self.filter_has_changed && self.next_rows.is_none() {
            self.rearrange(state);
        }
        let (title, listed) = (if self.all { "All stored tensors" } else { "Weights" }, self.inventory.get());
        let inside = pane(area, screen, title, &listed.map(|listed| self.summary(listed)).unwrap_or_default(), true);
        let (text, margin) = (row_area(inside), u16::from(inside.height >= 4));
        let columns = self.rows.columns(text.width.into());
        let heading = match listed.map(|listed| listed.inventory.entries.len()) {
            None => span("Listing…", theme::FAINT).into(),
            Some(0) if self.all => Line::raw("This model stores no tensors."),
            Some(0) => Line::raw("No parameters are stored. a lists every tensor."),
            Some(_) => titles(&columns, self.order, self.reversed),
        };
        put(text, screen, &heading);
        let Some(listed) = listed else { return };
        let body = Rect { y: inside.y + margin, height: inside.height - 2 * margin, ..inside };
        let (rows, measured) = (&self.rows, self.measured().cloned().unwrap_or_default());
        self.list.draw(body, screen, rows.indices.len(), true, |row, _| rows.line(row, &columns, listed, &measured));
        let last = Rect { y: body.bottom(), height: margin, ..text };
        match self.is_typing {
            true => self.filter.draw(last, screen, "Filter  ", "words of a name, or a dtype"),
            false => put(last, screen, &self.remark(text.width.into(), state)),
        }
    }

    fn input(&mut self) -> Option<&mut TextInput> {
        self.is_typing.then_some(&mut self.filter)
    }

    fn click(&mut self, at: Position, state: &State) -> Vec<Effect> {
        let is_second_click = self.list.click_again(at, self.rows.indices.len());
        is_second_click.then(|| self.act_on_row(Action::ViewValues, state)).flatten().into_iter().collect()
    }

    fn poll(&mut self, state: &State) -> Vec<Effect> {
        let (was_listed, was_measured) = (self.measured.is_some(), self.measured().is_some());
        let Some(Ok(Listed { inventory, bytes_to_measure, .. })) = self.inventory.poll() else { return Vec::new() };
        let inventory = inventory.clone();
        let measure =
            || Task::start(state, *bytes_to_measure, move |progress| Ok(Arc::new(inventory.measure(true, progress))));
        let is_measured = self.measured.get_or_insert_with(measure).poll().is_some();
        if !was_listed || (is_measured && !was_measured && self.order == Order::Magnitude) {
            self.rearrange(state);
        }
        self.take_rows();
        Vec::new()
    }

    fn hint(&self, action: Action, usual: &str, _: &State) -> Option<String> {
        let words = match action {
            Action::Accept if self.is_typing => "keep",
            Action::Accept => self.selected()?.1.node.map(|_| usual)?,
            Action::ViewValues | Action::CopyKey => self.selected().map(|_| usual)?,
            Action::Values(Command::ListAll) if self.all => "parameters",
            _ => usual,
        };
        Some(words.to_owned())
    }
}
