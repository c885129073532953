//! The rows of the table of weights: which there are, which columns fit, and what each cell says.

use std::collections::BTreeSet;
use std::sync::Arc;

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use crate::analysis::Analysis;
use crate::analysis::inventory::{Inventory, Measured, Order};
use crate::analysis::parameters::Entry;
use crate::model::{WeightKind, WeightSource};
use crate::sorting::Arrange;
use crate::tensor::brief;
use crate::text::{byte_size, elide_middle, escape};
use crate::tui::theme;
use crate::tui::widgets::{neighbourhood, shortened_among, span};

/// Columns are dropped until the names have this much room.
const LEAST_NAME_WIDTH: usize = 24;
const WIDEST_SHAPE: usize = 24;
const BAR_WIDTH: usize = 8;

#[derive(Clone)]
pub struct Listed {
    pub analysis: Arc<Analysis>,
    pub inventory: Arc<Inventory>,
    pub bytes: u64,
    pub bytes_to_measure: u64,
}

/// The entries that pass the filter, in order.
#[derive(Default)]
pub struct Rows {
    pub indices: Vec<usize>,
    pub bytes: u64,
    largest: u64,
    name_width: usize,
    dtype_width: usize,
    shape_width: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Column {
    Name,
    Dtype,
    Shape,
    Size,
    Share,
    Bar,
    Magnitude,
    Mean,
    Std,
    Zeros,
    Origin,
}

pub fn percent(part: u64, whole: u64) -> String {
    match 100.0 * part as f64 / whole.max(1) as f64 {
        share if share > 0.0 && share < 0.1 => "<0.1%".to_owned(),
        share if share < 99.95 => format!("{share:.1}%"),
        _ => "100%".to_owned(),
    }
}

impl Rows {
    pub fn new(listed: &Listed, filter: &str, order: Order, reversed: bool, measured: &[Measured]) -> Self {
        let (model, inventory) = (listed.analysis.model(), &listed.inventory);
        let (filter, entries) = (filter.to_lowercase(), &inventory.entries);
        let words: BTreeSet<_> = filter.split_whitespace().collect();
        let passes = |&index: &usize| {
            let text = format!("{} {}", entries[index].label(model).to_lowercase(), entries[index].tensor.dtype);
            words.iter().all(|word| text.contains(word))
        };
        let mut indices: Vec<usize> = (0..entries.len()).filter(|index| words.is_empty() || passes(index)).collect();
        inventory.sort(&mut indices, order, measured, |entry| entry.label(model));
        if reversed {
            indices.reverse();
        }
        let widest =
            |width: &dyn Fn(&Entry) -> usize| indices.iter().map(|&index| width(&entries[index])).max().unwrap_or(0);
        Self {
            bytes: inventory.bytes_of(indices.iter().copied()),
            largest: indices.iter().map(|&index| inventory.sizes[index]).max().unwrap_or(0),
            name_width: widest(&|entry| escape(entry.label(model)).width()),
            dtype_width: widest(&|entry| entry.tensor.dtype.name().len()),
            shape_width: widest(&|entry| entry.tensor.shape().to_string().len()).min(WIDEST_SHAPE),
            indices,
        }
    }

    /// The columns that fit in `width`, each with its own.
    pub fn columns(&self, width: usize) -> Vec<(Column, usize)> {
        use Column::*;
        let by_importance = [
            (Size, 8),
            (Magnitude, 10),
            (Share, 5),
            (Shape, self.shape_width.max(5)),
            (Bar, BAR_WIDTH),
            (Dtype, self.dtype_width.max(5)),
            (Std, 9),
            (Zeros, 5),
            (Mean, 9),
            (Origin, 24),
        ];
        let (mut room, mut columns) = (width, Vec::new());
        for (index, (column, needed)) in by_importance.into_iter().enumerate() {
            // The further figures are not worth a part of a name.
            let kept = self.name_width.min(if index < 3 { LEAST_NAME_WIDTH } else { width * 3 / 5 });
            if room >= kept.max(6) + needed + 2 {
                room -= needed + 2;
                columns.push((column, needed));
            }
        }
        columns.push((Name, room.min(self.name_width.max(6))));
        columns.arrange_by_key(|&(column, _)| column as usize);
        columns
    }

    /// `measured` is empty until the tensors have been read.
    pub fn line(
        &self,
        row: usize,
        columns: &[(Column, usize)],
        listed: &Listed,
        measured: &[Measured],
    ) -> Line<'static> {
        let index = self.indices[row];
        let label = |&index: &usize| listed.inventory.entries[index].label(listed.analysis.model());
        let neighbours: Vec<_> = self.indices[neighbourhood(row, self.indices.len())].iter().map(label).collect();
        let cell = |&(column, width): &(Column, usize)| {
            let (text, style) = self.content(column, index, listed, measured.get(index));
            let text = if column == Column::Name { shortened_among(&text, width, &neighbours) } else { text };
            column.cell(&text, width, style)
        };
        columns.iter().map(cell).collect()
    }

    fn content(&self, column: Column, index: usize, listed: &Listed, measured: Option<&Measured>) -> (String, Style) {
        let (entry, size) = (&listed.inventory.entries[index], listed.inventory.sizes[index]);
        let statistics = measured.and_then(|measured| measured.as_ref().ok()?.as_ref());
        let figure = |number: Option<f64>| (number.map(brief).unwrap_or_default(), theme::PLAIN);
        match (column, statistics) {
            (Column::Name, _) => (entry.label(listed.analysis.model()).to_owned(), theme::PLAIN),
            (Column::Dtype, _) => (entry.tensor.dtype.to_string(), theme::DTYPE),
            (Column::Shape, _) => (entry.tensor.shape().to_string(), theme::PLAIN),
            (Column::Size, _) => (byte_size(size), theme::PLAIN),
            (Column::Share, _) => (percent(size, listed.bytes), theme::ACCENT),
            (Column::Bar, _) => {
                // A full block would vanish under the cursor, which is drawn in reverse.
                let bar = "━".repeat((BAR_WIDTH as f64 * size as f64 / self.largest.max(1) as f64).round() as usize);
                (bar, theme::ACCENT)
            }
            (Column::Origin, _) => (source(entry), theme::FAINT),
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
}

impl Column {
    fn title(self) -> &'static str {
        ["Name", "Dtype", "Shape", "Size", "Share", "", "Magnitude", "Mean", "Std", "Zeros", "Source"][self as usize]
    }

    fn cell(self, text: &str, width: usize, style: Style) -> Span<'static> {
        let (gap, text) = (if self == Self::Name { "" } else { "  " }, escape(text));
        let text = elide_middle(&text, width);
        let padding = " ".repeat(width.saturating_sub(text.width()));
        match self {
            Self::Name | Self::Dtype | Self::Shape | Self::Bar | Self::Origin => {
                span(format!("{gap}{text}{padding}"), style)
            }
            _ => span(format!("{gap}{padding}{text}"), style),
        }
    }
}

pub fn titles(columns: &[(Column, usize)], order: Order, reversed: bool) -> Line<'static> {
    let (sorted, falls) = match order {
        Order::Size => (Column::Size, !reversed),
        Order::Name => (Column::Name, reversed),
        Order::Magnitude => (Column::Magnitude, !reversed),
    };
    let title = |&(column, width): &(Column, usize)| match column == sorted {
        true => column.cell(&format!("{}{}", column.title(), if falls { "↓" } else { "↑" }), width, theme::HEADING),
        false => column.cell(column.title(), width, theme::FAINT),
    };
    columns.iter().map(title).collect()
}

fn source(entry: &Entry) -> String {
    match entry.kind {
        WeightKind::Parameter => entry.source.describe().to_owned(),
        kind => format!("{}, {}", entry.source.describe(), kind.key()),
    }
}
