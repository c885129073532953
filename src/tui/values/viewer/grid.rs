//! Drawing the cells of the viewer, and the indices around them.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;
use unicode_width::UnicodeWidthStr;

use super::layout::{Cell, Layout};
use crate::tensor::{Element, Plane};
use crate::tui::theme;
use crate::tui::values::copying::hex;
use crate::tui::widgets::{put, span};

/// More of a string than this fits on no line.
const HEX_BYTES: usize = 160;

pub struct Grid<'a> {
    pub layout: &'a Layout,
    pub plane: &'a Plane,
}

/// What a cell says.
pub fn text_of(element: &Element, as_hex: bool) -> String {
    match element {
        Element::String(bytes) if as_hex && bytes.len() > HEX_BYTES => hex(&bytes[..HEX_BYTES]) + "…",
        Element::String(bytes) if as_hex => hex(bytes),
        _ => element.fitted(),
    }
}

fn put_right(area: Rect, screen: &mut Buffer, text: &str, style: Style) {
    let padding = area.width.saturating_sub(text.width().try_into().unwrap_or(u16::MAX));
    put(Rect { x: area.x + padding, width: area.width - padding, ..area }, screen, &span(text, style).into());
}

fn label_style(has_cursor: bool) -> Style {
    if has_cursor { theme::KEY } else { theme::FAINT }
}

impl Grid<'_> {
    fn has_cursor(&self, cell: &Cell) -> bool {
        (cell.slice, cell.place) == (self.plane.slice().0, self.layout.cursor(self.plane))
    }

    pub fn draw_text(&self, screen: &mut Buffer, as_hex: bool, element: impl Fn(u64) -> Element) {
        for (cell, index) in self.layout.cells(self.plane) {
            let element = element(index);
            let style = match element.real() {
                Some(0.0) => theme::FAINT,
                Some(number) if !number.is_finite() => theme::ERROR,
                _ => theme::PLAIN,
            };
            let area = Rect { width: cell.area.width.saturating_sub(1), ..cell.area };
            match (&element, text_of(&element, as_hex)) {
                (Element::String(_), text) => put(area, screen, &Line::raw(text)),
                (_, text) => put_right(area, screen, &text, style),
            }
            if self.has_cursor(&cell) {
                screen.set_style(area, theme::SELECTED);
            }
        }
    }

    /// `shade` gives `None` for a cell that is not known yet.
    pub fn draw_heat(&self, screen: &mut Buffer, shade: impl Fn(&Cell, u64) -> Option<(&'static str, Style)>) {
        for (cell, index) in self.layout.cells(self.plane) {
            let (glyph, style) = shade(&cell, index).unwrap_or((" ", theme::PLAIN));
            cell.area.positions().for_each(|at| _ = screen[at].set_symbol(glyph).set_style(style));
            if self.has_cursor(&cell) && !cell.area.is_empty() {
                let mark = if cell.area.width > 1 { "[]" } else { "X" };
                let (x, y) = (cell.area.x + (cell.area.width - 1) / 2, cell.area.y + (cell.area.height - 1) / 2);
                screen.set_string(x, y, mark, Style::reset().patch(theme::SELECTED).patch(theme::STRONG));
            }
        }
    }

    /// `whole` is the layout's area with the line above it and the columns at its left. Labels of columns line up
    /// with the right of their cells if `flush_right`.
    pub fn draw_labels(&self, whole: Rect, screen: &mut Buffer, is_heat: bool, flush_right: bool) {
        let (layout, plane) = (self.layout, self.plane);
        for (slice, corner) in layout.slices(plane) {
            let is_current = slice == plane.slice().0;
            if layout.tiles.is_some() {
                let title = if is_heat { slice.to_string() } else { format!("[{}]", plane.notation(slice)) };
                let place = Rect::new(corner.x, corner.y - 1, layout.area.right() - corner.x, 1);
                put(place, screen, &span(title, label_style(is_current)).into());
            }
            if layout.tiles.is_some() && is_heat {
                continue;
            }
            let cursor = layout.cursor(plane);
            let beside_cursor = |same: fn(&Rect, &Rect) -> bool, area: &Rect| {
                let current = layout.slices(plane).into_iter().find(|other| other.0 == plane.slice().0);
                current.is_some_and(|(_, corner)| same(&layout.cell_area(corner, cursor), area))
            };
            for row in (layout.first.0..).take(layout.shown.0 as usize).filter(|_| corner.x == layout.area.x) {
                let cell = layout.cell_area(corner, (row, layout.first.1));
                let index = row * if plane.rows.is_some() { layout.block.0 } else { plane.wrap };
                let place = Rect { x: whole.x, width: (layout.area.x - whole.x).saturating_sub(1), ..cell };
                put_right(place, screen, &index.to_string(), label_style(beside_cursor(|a, b| a.y == b.y, &cell)));
            }
            let is_top = corner.y <= layout.area.y + 1 && whole.y < layout.area.y;
            if !is_top || (plane.rows.is_none() && layout.size.1 == 1) {
                continue;
            }
            let sign = if plane.rows.is_none() && layout.size.0 > 1 { "+" } else { "" };
            let label = |column: u64| format!("{sign}{}", column * layout.block.1);
            let spacing = layout.label_spacing(label(layout.first.1 + layout.shown.1 - 1).len());
            for column in (layout.first.1..).take(layout.shown.1 as usize).filter(|column| column % spacing == 0) {
                let cell = layout.cell_area(corner, (layout.first.0, column));
                let (text, style) = (label(column), label_style(beside_cursor(|a, b| a.x == b.x, &cell)));
                let place = Rect::new(cell.x, whole.y, layout.area.right().saturating_sub(cell.x), 1);
                if flush_right {
                    put_right(Rect { width: cell.width.saturating_sub(1), ..place }, screen, &text, style);
                } else if text.len() <= place.width.into() {
                    put(place, screen, &span(text, style).into());
                }
            }
        }
    }
}
