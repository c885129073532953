//! The table of weights, which shows where a model's bytes are.

use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::task::Task;
use super::viewer::Viewer;
use super::{Command, Stored, figures};
use crate::analysis::inventory::{Inventory, Measured, Order};
use crate::analysis::parameters::Entry;
use crate::analysis::stored::OBJECT_KEY_SUFFIX;
use crate::model::{WeightKind, WeightSource};
use crate::tensor::brief;
use crate::text::{byte_size, counted, elide_middle, escape, grouped};
use crate::tui::keymap::{Action, Context};
use crate::tui::state::{State, Subject};
use crate::tui::theme;
use crate::tui::view::{Effect, View};
use crate::tui::widgets::{Columns, List, TextInput, pane, put, row_area, span};

/// Sorting or filtering one row takes about as long as reading this many bytes.
const BYTES_PER_ROW: u64 = 128;
/// Columns are dropped until the names have this much room.
const LEAST_NAME_WIDTH: usize = 24;
const WIDEST_SHAPE: usize = 24;
const BAR_WIDTH: usize = 8;

pub struct Table {
    all: bool,
    order: Order,
    reversed: bool,
    filter: TextInput,
    is_typing: bool,
    inventory: Task<Listed>,
    measured: Option<Task<Arc<Vec<Measured>>>>,
    /// The rows on screen stay until those that replace them are ready.
    rows: Arc<Rows>,
    next_rows: Option<Task<Arc<Rows>>>,
    list: List,
}

struct Listed {
    inventory: Arc<Inventory>,
    bytes: u64,
    bytes_to_measure: u64,
}

/// The entries that pass the filter, in order.
#[derive(Default)]
struct Rows {
    indices: Vec<usize>,
    bytes: u64,
    largest: u64,
    name_width: usize,
    dtype_width: usize,
    shape_width: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Column {
    Name,
    Dtype,
    Shape,
    Size,
    Share,
    Magnitude,
    Mean,
    Std,
    Zeros,
    Source,
}

/// An object checkpoint's keys all end alike, and the end of a name is what stays when it is cut.
fn short_name(entry: &Entry) -> &str {
    entry.name.strip_suffix(OBJECT_KEY_SUFFIX).unwrap_or(&entry.name)
}

fn percent(part: u64, whole: u64) -> String {
    match 100.0 * part as f64 / whole.max(1) as f64 {
        share if share > 0.0 && share < 0.1 => "<0.1%".to_owned(),
        share if share < 99.95 => format!("{share:.1}%"),
        _ => "100%".to_owned(),
    }
}

impl Rows {
    fn new(inventory: &Inventory, filter: &str, order: Order, reversed: bool, measured: &[Measured]) -> Self {
        let (filter, entries) = (filter.to_lowercase(), &inventory.entries);
        let passes = |&index: &usize| {
            let text = || format!("{} {}", entries[index].name.to_lowercase(), entries[index].tensor.dtype);
            filter.split_whitespace().all(|word| text().contains(word))
        };
        let mut indices: Vec<usize> = (0..entries.len()).filter(passes).collect();
        inventory.sort(&mut indices, order, measured);
        if reversed {
            indices.reverse();
        }
        let widest =
            |width: fn(&Entry) -> usize| indices.iter().map(|&index| width(&entries[index])).max().unwrap_or(0);
        Self {
            bytes: inventory.bytes_of(indices.iter().copied()),
            largest: indices.iter().map(|&index| inventory.sizes[index]).max().unwrap_or(0),
            name_width: widest(|entry| escape(short_name(entry)).width()),
            dtype_width: widest(|entry| entry.tensor.dtype.name().len()),
            shape_width: widest(|entry| entry.tensor.shape().to_string().len()).min(WIDEST_SHAPE),
            indices,
        }
    }

    /// The columns that fit in `width`, each with its own.
    fn columns(&self, width: usize) -> Vec<(Column, usize)> {
        use Column::*;
        let by_importance = [
            (Size, 8),
            (Magnitude, 10),
            (Share, BAR_WIDTH + 6),
            (Shape, self.shape_width.max(5)),
            (Dtype, self.dtype_width.max(5)),
            (Std, 9),
            (Zeros, 5),
            (Mean, 9),
            (Source, 24),
        ];
        let (mut room, mut columns) = (width, Vec::new());
        for (index, (column, needed)) in by_importance.into_iter().enumerate() {
            // The further figures are not worth a part of a name.
            let kept = if index < 4 { self.name_width.min(LEAST_NAME_WIDTH) } else { self.name_width.min(width / 2) };
            if room >= kept.max(6) + needed + 2 {
                room -= needed + 2;
                columns.push((column, needed));
            }
        }
        columns.push((Name, room.min(self.name_width.max(6))));
        columns.sort_by_key(|&(column, _)| column as usize);
        columns
    }
}

impl Column {
    fn title(self) -> &'static str {
        ["Name", "Dtype", "Shape", "Size", "Share", "Magnitude", "Mean", "Std", "Zeros", "Source"][self as usize]
    }

    fn cell(self, text: &str, width: usize, style: Style) -> Span<'static> {
        let (gap, text) = (if self == Self::Name { "" } else { "  " }, escape(text));
        let text = elide_middle(&text, width);
        let padding = " ".repeat(width.saturating_sub(text.width()));
        match self {
            Self::Name | Self::Dtype | Self::Shape | Self::Share | Self::Source => {
                span(format!("{gap}{text}{padding}"), style)
            }
            _ => span(format!("{gap}{padding}{text}"), style),
        }
    }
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
            Ok(Listed { bytes: inventory.bytes(), bytes_to_measure: inventory.bytes_to_measure(true), inventory })
        });
        let (filter, rows, list) = Default::default();
        let mut table = Self {
            all,
            order,
            reversed: false,
            filter,
            is_typing: false,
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
        let Some(inventory) = self.inventory.get().map(|listed| listed.inventory.clone()) else { return };
        let (filter, order, reversed) = (self.filter.text().to_owned(), self.order, self.reversed);
        let (measured, cost) =
            (self.measured().cloned().unwrap_or_default(), inventory.entries.len() as u64 * BYTES_PER_ROW);
        let work = move |_: &_| Ok(Arc::new(Rows::new(&inventory, &filter, order, reversed, &measured)));
        self.next_rows = Some(Task::start(state, cost, work));
        self.take_rows();
    }

    fn take_rows(&mut self) {
        if let Some(Ok(rows)) = self.next_rows.as_mut().and_then(Task::poll) {
            (self.rows, self.next_rows, self.list.cursor) = (rows.clone(), None, 0);
        }
    }

    /// Whether the rows are those that the keys so far have asked for.
    fn is_settled(&self) -> bool {
        self.measured.is_some()
            && self.next_rows.is_none()
            && (self.order != Order::Magnitude || self.measured().is_some())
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
            (Action::ViewValues, _) => Some(Effect::open(Viewer::new(vec![Stored::of_entry(entry)], state))),
            (Action::CopyNode, _) => Some(Effect::copy(&entry.name)),
            _ => None,
        }
    }

    fn content(&self, column: Column, index: usize, listed: &Listed) -> (String, Style) {
        let (entry, size) = (&listed.inventory.entries[index], listed.inventory.sizes[index]);
        let measured = self.measured().map(|measured| &measured[index]);
        let statistics = measured.and_then(|measured| measured.as_ref().ok()?.as_ref());
        let figure = |number: Option<f64>| (number.map(brief).unwrap_or_default(), theme::PLAIN);
        match (column, statistics) {
            (Column::Name, _) => (short_name(entry).to_owned(), theme::PLAIN),
            (Column::Dtype, _) => (entry.tensor.dtype.to_string(), theme::DTYPE),
            (Column::Shape, _) => (entry.tensor.shape().to_string(), theme::PLAIN),
            (Column::Size, _) => (byte_size(size), theme::PLAIN),
            (Column::Share, _) => {
                // A full block would vanish under the cursor, which is drawn in reverse.
                let bar =
                    "━".repeat((BAR_WIDTH as f64 * size as f64 / self.rows.largest.max(1) as f64).round() as usize);
                (format!("{:>5} {bar}", percent(size, listed.bytes)), theme::ACCENT)
            }
            (Column::Source, _) => (source(entry), theme::FAINT),
            (Column::Magnitude, None) => match (measured, entry.source) {
                (Some(Err(_)), WeightSource::Declared) => ("not stored".to_owned(), theme::FAINT),
                (Some(Err(_)), _) => ("unreadable".to_owned(), theme::ERROR),
                _ => figure(None),
            },
            (_, None) => figure(None),
            (Column::Magnitude, Some(found)) if found.nan > 0 => ("has NaN".to_owned(), theme::ERROR),
            (Column::Magnitude, Some(found)) if found.inf > 0 => ("has Inf".to_owned(), theme::ERROR),
            (Column::Magnitude, Some(found)) => figure(found.magnitude()),
            (Column::Mean, Some(found)) => figure(found.mean),
            (Column::Std, Some(found)) => figure(found.std),
            (Column::Zeros, Some(found)) if found.zeros == 0 => ("0".to_owned(), theme::FAINT),
            (Column::Zeros, Some(found)) => (percent(found.zeros, entry.tensor.count()), theme::PLAIN),
        }
    }

    fn titles(&self, columns: &[(Column, usize)]) -> Line<'static> {
        let (sorted, falls) = match self.order {
            Order::Size => (Column::Size, !self.reversed),
            Order::Name => (Column::Name, self.reversed),
            Order::Magnitude => (Column::Magnitude, !self.reversed),
        };
        let title = |&(column, width): &(Column, usize)| match column == sorted {
            true => column.cell(&format!("{}{}", column.title(), if falls { "↓" } else { "↑" }), width, theme::HEADING),
            false => column.cell(column.title(), width, theme::FAINT),
        };
        columns.iter().map(title).collect()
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
    fn remark(&self, width: usize) -> Line<'static> {
        let Some((index, entry)) = self.selected() else { return Line::default() };
        let line = Columns::new(width);
        if let Some(Err(fault)) = self.measured().map(|measured| &measured[index]) {
            return line.name(&fault.cause, Stored::of_entry(entry).fault_style()).line();
        }
        let quantized = entry.tensor.is_quantized().then(|| span("figures are dequantised", theme::FAINT));
        let line = line.spans(figures::type_and_size(&entry.tensor)).fact(0, vec![span(source(entry), theme::FAINT)]);
        line.fact(0, quantized.into_iter().collect()).line()
    }
}

fn source(entry: &Entry) -> String {
    match entry.kind {
        WeightKind::Parameter => entry.source.describe().to_owned(),
        kind => format!("{}, {}", entry.source.describe(), kind.key()),
    }
}

impl View for Table {
    fn context(&self) -> Context {
        if self.is_typing { Context::Question } else { Context::Weights }
    }

    fn act(&mut self, action: Action, state: &State) -> Vec<Effect> {
        match action {
            Action::Edited => self.rearrange(state),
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
            _ if !self.is_settled() => return vec![Effect::Wait],
            _ if self.list.act(action, self.rows.indices.len()) => {}
            _ => return self.act_on_row(action, state).into_iter().collect(),
        }
        Vec::new()
    }

    fn draw(&mut self, area: Rect, screen: &mut Buffer, _: &State) {
        let (title, listed) = (if self.all { "All stored tensors" } else { "Weights" }, self.inventory.get());
        let inside = pane(area, screen, title, &listed.map(|listed| self.summary(listed)).unwrap_or_default(), true);
        let (text, margin) = (row_area(inside), u16::from(inside.height >= 4));
        let columns = self.rows.columns(text.width.into());
        let heading = match listed.map(|listed| listed.inventory.entries.len()) {
            None => span("Listing…", theme::FAINT).into(),
            Some(0) if self.all => Line::raw("This model stores no tensors."),
            Some(0) => Line::raw("No parameters are stored. a lists every tensor."),
            Some(_) => self.titles(&columns),
        };
        put(text, screen, &heading);
        let Some(listed) = listed else { return };
        let (mut list, body) =
            (self.list.clone(), Rect { y: inside.y + margin, height: inside.height - 2 * margin, ..inside });
        list.draw(body, screen, self.rows.indices.len(), true, |row, _| {
            let cell = |&(column, width): &(Column, usize)| {
                let (text, style) = self.content(column, self.rows.indices[row], listed);
                column.cell(&text, width, style)
            };
            columns.iter().map(cell).collect()
        });
        self.list = list;
        let last = Rect { y: body.bottom(), height: margin, ..text };
        match self.is_typing {
            true => self.filter.draw(last, screen, "Filter  ", "words of a name, or a dtype"),
            false => put(last, screen, &self.remark(text.width.into())),
        }
    }

    fn input(&mut self) -> Option<&mut TextInput> {
        self.is_typing.then_some(&mut self.filter)
    }

    fn click(&mut self, at: Position, state: &State) -> Vec<Effect> {
        let before = self.list.cursor;
        let is_second_click = self.list.click(at, self.rows.indices.len()) && self.list.cursor == before;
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
            Action::Values(Command::ListAll) if self.all => "parameters",
            _ => usual,
        };
        Some(words.to_owned())
    }
}
