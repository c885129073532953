//! What the sections of the detail pane write on. Long runs of rows are kept as recipes and built when in sight.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use crate::model::OutputRef;
use crate::text::{elide_middle, escape, grouped};
use crate::tui::state::{State, Subject};
use crate::tui::theme;
use crate::tui::widgets::{Columns, neighbourhood, span, spans_width, tensor_type, wrap};

const INDENT: &str = "  ";
/// A list is laid out to suit this many of its first items.
const SAMPLED: usize = 32;

/// A part of the page. A function will do, and a struct can keep a `Job`: start it when the subject is new, and take
/// its result on a later call. A section writes nothing for a subject that it has nothing to say about.
pub trait Section {
    /// Called when the subject or the width changes, and when any background work reports. It must not block.
    fn write(&mut self, page: &mut Page, state: &State);
}

impl<F: FnMut(&mut Page, &State)> Section for F {
    fn write(&mut self, page: &mut Page, state: &State) {
        self(page, state);
    }
}

#[derive(Clone, Default)]
pub struct Row {
    pub line: Line<'static>,
    /// Where `Enter` and a click lead, and what `y` copies.
    pub link: Option<Subject>,
    /// The cursor passes over it.
    pub is_passive: bool,
}

/// An entry of [`Page::links`]: `label  name  facts`.
#[derive(Clone, Default)]
pub struct Item {
    pub label: String,
    pub name: String,
    pub facts: Vec<Span<'static>>,
    pub link: Option<Subject>,
}

type Recipe<T> = Box<dyn Fn(usize, &State) -> T>;

#[derive(Default)]
pub struct Page {
    width: usize,
    row_count: usize,
    /// Each with the index of its first row.
    runs: Vec<(usize, Recipe<Row>)>,
    headings: Vec<(usize, String)>,
    /// The rows of each attribute, with its name.
    attributes: Vec<(Range<usize>, String)>,
}

/// The names around the rows of a list that were last drawn.
#[derive(Default)]
struct Neighbours {
    block: Option<usize>,
    names: Vec<String>,
}

impl Neighbours {
    fn around(&mut self, index: usize, count: usize, name: impl Fn(usize) -> String) -> Vec<&str> {
        let block = index / SAMPLED;
        if self.block != Some(block) {
            *self = Self {
                block: Some(block),
                names: neighbourhood(block * SAMPLED + SAMPLED / 2, count).map(name).collect(),
            };
        }
        self.names.iter().map(String::as_str).collect()
    }
}

/// For a heading over a list that is cut short.
pub fn shown_note(count: usize, shown: usize) -> String {
    if count > shown { format!("{shown} of {}", grouped(count as u64)) } else { String::new() }
}

impl Item {
    /// A link to a tensor, with its dtype and shape.
    pub fn tensor(label: impl Into<String>, key: OutputRef, state: &State) -> Self {
        let output = state.model().output(key);
        let facts = tensor_type(output.dtype(), &state.shape(output));
        Self { label: label.into(), name: output.label(), facts, link: Some(Subject::Node(key)) }
    }

    fn facts_width(&self) -> usize {
        spans_width(&self.facts)
    }
}

impl Page {
    pub fn new(width: usize) -> Self {
        Self { width, ..Self::default() }
    }

    pub fn width(&self) -> usize {
        self.width
    }

    /// Starts a part of the page. `note` follows the title, faintly.
    pub fn heading(&mut self, title: &str, note: &str) {
        let passive = |line| Row { line, link: None, is_passive: true };
        if self.row_count > 0 {
            self.row(passive(Line::default()));
        }
        self.headings.push((self.row_count, title.to_owned()));
        let title = Columns::new(self.width).name(title, theme::HEADING);
        self.row(passive(title.fact(0, vec![span(note, theme::FAINT)]).line()));
    }

    /// One indented row, which is cut if it is too long.
    pub fn line(&mut self, spans: impl IntoIterator<Item = Span<'static>>) {
        self.row(Row { line: [Span::raw(INDENT)].into_iter().chain(spans).collect(), ..Row::default() });
    }

    pub fn unindented(&mut self, line: impl Into<Line<'static>>) {
        self.row(Row { line: line.into(), ..Row::default() });
    }

    /// Indented text of any length, escaped and wrapped.
    pub fn text(&mut self, text: &str, style: Style) {
        self.wrapped(Span::raw(INDENT), text, style);
    }

    /// Labels in a column, and their values wrapped beside them, or under them where that reads better.
    pub fn fields<Label: AsRef<str>>(&mut self, fields: &[(Label, String, Style)]) {
        self.lay_out_fields(fields);
    }

    /// As [`Page::fields`], for attributes of the selected node, which can then be copied and opened.
    pub fn attribute_fields(&mut self, fields: &[(String, String, Style)]) {
        let rows = self.lay_out_fields(fields);
        self.attributes.extend(rows.into_iter().zip(fields.iter().map(|field| field.0.clone())));
    }

    /// As [`Page::attribute_fields`], for one whose escaped value is very long.
    pub fn bulky_attribute(&mut self, name: &str, value: Arc<str>) {
        let start = self.row_count;
        self.text(name, theme::FAINT);
        self.bulk(value);
        self.attributes.push((start..self.row_count, name.to_owned()));
    }

    /// Returns the rows of each.
    fn lay_out_fields<Label: AsRef<str>>(&mut self, fields: &[(Label, String, Style)]) -> Vec<Range<usize>> {
        let mut rows = Vec::new();
        let widths = fields.iter().map(|field| escape(field.0.as_ref()).width());
        let column = widths.filter(|&width| width <= self.width * 45 / 100).max().unwrap_or(0);
        for (label, value, style) in fields {
            let (label, start) = (escape(label.as_ref()), self.row_count);
            let padding = column.saturating_sub(label.width());
            let lead = span(format!("{INDENT}{label}{:padding$}  ", ""), theme::FAINT);
            let room = self.width.saturating_sub(lead.width());
            // A name or a path that would be broken beside its label may be whole under it.
            let longest_word = value.split(' ').map(str::len).filter(|&word| word <= 4 * self.width).max();
            let wanted = longest_word.unwrap_or(0).clamp(self.width * 55 / 100, self.width);
            if room >= value.width().min(wanted) {
                self.wrapped(lead, value, *style);
            } else {
                self.text(&label, theme::FAINT);
                self.wrapped(Span::raw(INDENT.repeat(2)), value, *style);
            }
            rows.push(start..self.row_count);
        }
        rows
    }

    /// A list of any length, in columns, with the facts on a second line where one is too narrow.
    pub fn links(&mut self, count: usize, state: &State, item: impl Fn(usize, &State) -> Item + 'static) {
        self.list(count, true, state, Box::new(item));
    }

    /// As [`Page::links`], but facts that have no room are left out.
    pub fn terse_links(&mut self, count: usize, state: &State, item: impl Fn(usize, &State) -> Item + 'static) {
        self.list(count, false, state, Box::new(item));
    }

    fn list(&mut self, count: usize, keeps_facts: bool, state: &State, item: Recipe<Item>) {
        let sample: Vec<Item> = (0..count.min(SAMPLED)).map(|index| item(index, state)).collect();
        let widest = |measure: fn(&Item) -> usize| sample.iter().map(measure).max().unwrap_or(0);
        let width = self.width;
        let label_width = widest(|item| escape(&item.label).width()).min(width / 3);
        let name_column = INDENT.len() + if label_width > 0 { label_width + 2 } else { 0 };
        let (name_width, facts_width) = (widest(|item| escape(&item.name).width()), widest(Item::facts_width));
        let lines =
            if !keeps_facts || facts_width == 0 || name_column + name_width + 2 + facts_width <= width { 1 } else { 2 };
        let neighbours = RefCell::new(Neighbours::default());
        self.rows(count * lines, move |index, state| {
            let Item { label, name, facts, link } = item(index / lines, state);
            let is_second = index % lines == 1;
            let line = if is_second {
                let indent = (name_column + 2).min(width.saturating_sub(spans_width(&facts))).max(INDENT.len());
                Columns::new(width).text(" ".repeat(indent), theme::PLAIN).spans(facts)
            } else {
                let label = format!("{INDENT}{}", elide_middle(&escape(&label), label_width));
                let padding = " ".repeat(name_column.saturating_sub(label.width()));
                let style = if link.is_some() { theme::LINK } else { theme::PLAIN };
                let (start, mut neighbours) =
                    (Columns::new(width).text(label + &padding, theme::FAINT), neighbours.borrow_mut());
                let others = match escape(&name).width() > start.room() {
                    true => neighbours.around(index / lines, count, |other| item(other, state).name),
                    false => Vec::new(),
                };
                let named = start.name_among(&name, &others, style);
                if lines == 1 { named.fact(name_column + name_width + 2, facts) } else { named }
            };
            Row { line: line.line(), link, is_passive: is_second }
        });
    }

    /// As [`Page::links`], for a list that is known to be short.
    pub fn items(&mut self, items: Vec<Item>, state: &State) {
        self.links(items.len(), state, move |index, _| items[index].clone());
    }

    pub fn row(&mut self, row: Row) {
        self.rows(1, move |_, _| row.clone());
    }

    /// `row` is called only for the rows in sight, with an index below `count`.
    pub fn rows(&mut self, count: usize, row: impl Fn(usize, &State) -> Row + 'static) {
        if count > 0 {
            self.runs.push((self.row_count, Box::new(row)));
            self.row_count += count;
        }
    }

    /// Text after `lead`, whose width indents the lines after the first.
    pub fn wrapped(&mut self, lead: Span<'static>, text: &str, style: Style) {
        self.wrapped_link(lead, text, style, None);
    }

    /// As [`Page::wrapped`], where each line leads to `link`.
    pub fn wrapped_link(&mut self, lead: Span<'static>, text: &str, style: Style, link: Option<Subject>) {
        let text = escape(text).into_owned();
        let lines = wrap(&text, self.width.saturating_sub(lead.width()));
        self.rows(lines.len(), move |index, _| {
            let lead = if index == 0 { lead.clone() } else { Span::raw(" ".repeat(lead.width())) };
            let line = Line::from(vec![lead, Span::styled(text[lines[index].clone()].to_owned(), style)]);
            Row { line, link, is_passive: false }
        });
    }

    /// Escaped text that is too long to look for places to break it. No row takes more than `width` bytes, give or take
    /// a letter, so none needs more columns.
    fn bulk(&mut self, text: Arc<str>) {
        let step = self.width.saturating_sub(2 * INDENT.len() + 1).max(4);
        self.rows(text.len().div_ceil(step), move |index, _| {
            let part = text.floor_char_boundary(index * step)..text.floor_char_boundary((index + 1) * step);
            Row { line: format!("{INDENT}{INDENT}{}", &text[part]).into(), ..Row::default() }
        });
    }

    pub fn row_count(&self) -> usize {
        self.row_count
    }

    /// A blank row for an index past the end.
    pub fn get(&self, index: usize, state: &State) -> Row {
        let run =
            self.runs[..self.runs.partition_point(|run| run.0 <= index)].last().filter(|_| index < self.row_count);
        run.map_or_else(Row::default, |(start, row)| row(index - start, state))
    }

    /// The name of the attribute that a row shows.
    pub fn attribute(&self, row: usize) -> Option<&str> {
        self.attributes.iter().find(|entry| entry.0.contains(&row)).map(|entry| entry.1.as_str())
    }

    /// Each title with the index of its row.
    pub fn headings(&self) -> &[(usize, String)] {
        &self.headings
    }
}
