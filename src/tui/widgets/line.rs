//! Building and drawing one line of text.

use std::ops::Range;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::area::split_top;
use super::shorten::shortened_among;
use crate::tensor::{DType, Shape};
use crate::text::{elide_middle, escape, most_columns};
use crate::tui::theme;

/// Bars of each height.
pub const EIGHTHS: [&str; 9] = [" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"];
const GAP: usize = 2;
/// A remark that would be cut shorter than this says nothing.
const SHORTEST_REMARK: usize = 20;

/// Text with its control characters spelled out. Everything from a model goes through here.
pub fn span(text: impl AsRef<str>, style: Style) -> Span<'static> {
    Span::styled(escape(text.as_ref()).into_owned(), style)
}

pub fn spans_width(spans: &[Span<'_>]) -> usize {
    spans.iter().map(Span::width).sum()
}

/// Draws on the first row of `area`, ending with `…` if the line is too long.
pub fn put(area: Rect, screen: &mut Buffer, line: &Line<'_>) {
    let area = area.intersection(screen.area);
    if !area.is_empty() {
        screen.set_line(area.x, area.y, line, area.width);
        if line.width() > area.width.into() {
            screen[(area.right() - 1, area.y)].set_symbol("…");
        }
    }
}

/// Escaped text whose start says the most, without as much of its end as does not fit.
pub fn cut_short(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.to_owned();
    }
    let mut used = 1;
    let fits = |letter: &char| {
        used += most_columns(*letter);
        used <= width
    };
    let start: String = text.chars().take_while(fits).collect();
    start.trim_end_matches([' ', '·']).to_owned() + if width > 0 { "…" } else { "" }
}

/// The sign before a marked tensor.
pub fn mark(is_marked: bool) -> Option<Span<'static>> {
    is_marked.then(|| span("● ", theme::GOOD))
}

/// `float32 [?, 784]`, leaving out what is unknown.
pub fn tensor_type(dtype: Option<DType>, shape: &Shape) -> Vec<Span<'static>> {
    let shape = shape.dims().map(|_| format!("{}{shape}", if dtype.is_some() { " " } else { "" }));
    dtype.map(|dtype| span(dtype.name(), theme::DTYPE)).into_iter().chain(shape.map(Span::raw)).collect()
}

/// Ever shorter ways to give a type: in full, the shape alone, and the shape without its spaces.
pub fn tensor_types(dtype: Option<DType>, shape: &Shape) -> [Vec<Span<'static>>; 3] {
    let tight = shape.dims().map(|_| Span::raw(shape.to_string().replace(' ', "")));
    [tensor_type(dtype, shape), tensor_type(None, shape), tight.into_iter().collect()]
}

/// The byte ranges of the lines that escaped `text` takes in `width` columns, broken after a space or a slash
/// where one is near. There is always at least one.
pub fn wrap(text: &str, width: usize) -> Vec<Range<usize>> {
    let (mut lines, mut start, mut used) = (Vec::new(), 0, 0);
    let (mut after_space, mut after_slash) = (0, 0);
    for (at, letter) in text.char_indices() {
        let columns = most_columns(letter);
        if used + columns > width && at > start && (letter != ' ' || used > width) {
            let near = |end: &usize| *end > start + (at - start) / 3;
            let end = [after_space, after_slash].into_iter().find(near).unwrap_or(at);
            lines.push(start..start + text[start..end].trim_end_matches(' ').len());
            (start, used) = (end, text[end..at].width());
        }
        used += columns;
        match letter {
            ' ' => after_space = at + 1,
            '/' => after_slash = at + 1,
            _ => {}
        }
    }
    lines.push(start..start + text[start..].trim_end_matches(' ').len());
    lines
}

/// Draws lines from the top of `area`, and returns what is left of it.
pub fn put_lines(area: Rect, screen: &mut Buffer, lines: &[Line<'_>]) -> Rect {
    let used = area.rows().zip(lines).inspect(|(place, line)| put(*place, screen, line)).count() as u16;
    split_top(area, used).1
}

pub fn wrapped(text: &str, width: usize, style: Style) -> Vec<Line<'static>> {
    let text = escape(text);
    wrap(&text, width).into_iter().map(|line| span(&text[line], style).into()).collect()
}

/// A row that is a name and then facts about it. The name comes first: facts that leave it no room are dropped,
/// and only then does it lose its middle.
#[derive(Clone)]
pub struct Columns {
    line: Line<'static>,
    used: usize,
    width: usize,
}

impl Columns {
    pub fn new(width: usize) -> Self {
        Self { line: Line::default(), used: 0, width }
    }

    pub fn room(&self) -> usize {
        self.width.saturating_sub(self.used)
    }

    pub fn span_count(&self) -> usize {
        self.line.spans.len()
    }

    /// Adds spans as they are.
    pub fn spans(mut self, spans: impl IntoIterator<Item = Span<'static>>) -> Self {
        for span in spans {
            self.used += span.width();
            self.line.push_span(span);
        }
        self
    }

    pub fn text(self, text: impl AsRef<str>, style: Style) -> Self {
        self.spans([span(text, style)])
    }

    pub fn name(self, name: &str, style: Style) -> Self {
        let name = elide_middle(&escape(name), self.room()).into_owned();
        self.spans([Span::styled(name, style)])
    }

    /// As [`Columns::name`], keeping what tells it from the other names of its list.
    pub fn name_among(self, name: &str, neighbours: &[&str], style: Style) -> Self {
        let name = shortened_among(name, self.room(), neighbours);
        self.spans([Span::styled(name, style)])
    }

    pub fn has_room_for(&self, fact: &[Span<'_>]) -> bool {
        spans_width(fact) + GAP <= self.room()
    }

    /// The first of `choices` that says anything and has room.
    pub fn fitting(&self, choices: &[Vec<Span<'static>>]) -> Option<Vec<Span<'static>>> {
        choices.iter().find(|fact| !fact.is_empty() && self.has_room_for(fact)).cloned()
    }

    /// Adds as much of a tensor's type as has room, as a fact.
    pub fn typed(self, column: usize, dtype: Option<DType>, shape: &Shape) -> Self {
        let fact = self.fitting(&tensor_types(dtype, shape));
        self.fact(column, fact.unwrap_or_default())
    }

    /// Adds faint words at the right edge, without their end if room is short.
    pub fn remark(self, text: &str) -> Self {
        let (text, room) = (escape(text), self.room().saturating_sub(GAP));
        match wrap(&text, room.saturating_sub(1)).first() {
            _ if text.width() <= room => self.last_fact(vec![span(text, theme::FAINT)]),
            Some(start) if room >= SHORTEST_REMARK => {
                self.last_fact(vec![span(format!("{}…", &text[start.clone()]), theme::FAINT)])
            }
            _ => self,
        }
    }

    /// Adds a fact at `column`, or as near to it as it fits, or not at all.
    pub fn fact(self, column: usize, fact: Vec<Span<'static>>) -> Self {
        let needed = spans_width(&fact);
        if needed == 0 || !self.has_room_for(&fact) {
            return self;
        }
        let padding = column.clamp(self.used + GAP, self.width - needed) - self.used;
        self.spans([Span::raw(" ".repeat(padding))]).spans(fact)
    }

    /// Adds a fact at the right edge, if it fits.
    pub fn last_fact(self, fact: Vec<Span<'static>>) -> Self {
        self.fact(usize::MAX, fact)
    }

    pub fn line(self) -> Line<'static> {
        self.line
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wrapped(text: &str, width: usize) -> Vec<&str> {
        wrap(text, width).into_iter().map(|line| &text[line]).collect()
    }

    #[test]
    fn text_breaks_at_spaces_then_slashes_then_anywhere() {
        assert_eq!(wrapped("one two three", 7), ["one two", "three"]);
        assert_eq!(wrapped("scope/inner/node", 13), ["scope/inner/", "node"]);
        assert_eq!(wrapped("日本語abc", 4), ["日本", "語ab", "c"]);
        assert_eq!(wrapped("ab", 0), ["a", "b"]);
        assert_eq!(wrapped("", 5), [""]);
    }

    #[test]
    fn letters_that_are_wider_together_than_apart_are_kept_to_the_width() {
        let name = "\u{2764}\u{fe0f}#\u{fe0f}\u{20e3}名".repeat(12);
        for width in 2..50 {
            let cut =
                [cut_short(&name, width), elide_middle(&name, width).into_owned(), shortened_among(&name, width, &[])];
            let mut all = cut.iter().map(String::as_str).chain(wrapped(&name, width));
            assert_eq!(all.find(|text| text.width() > width), None, "{width}");
        }
    }

    #[test]
    fn facts_give_way_to_the_name() {
        let row = |name| Columns::new(14).name(name, theme::PLAIN).fact(6, vec!["Relu".into()]).line().to_string();
        assert_eq!(row("a"), "a     Relu");
        assert_eq!(row("a/longer"), "a/longer  Relu");
        assert_eq!(row("a/longer/one"), "a/longer/one");
        assert_eq!(row("a/very/much/longer/one"), "a/ve…onger/one");
    }
}
