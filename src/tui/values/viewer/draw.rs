//! The viewer's screen: what the tensor is, the grid or the heat map, and the value under the cursor.

use std::convert::identity;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::grid::{Grid, text_of};
use super::heat::{NOT_FINITE, Scale, heat_of};
use super::layout::Cell;
use super::{Question, Viewer};
use crate::tensor::{Element, Number, Values};
use crate::text::{counted, grouped};
use crate::tui::state::State;
use crate::tui::theme;
use crate::tui::values::figures;
use crate::tui::widgets::{Columns, pane, put, put_lines, row_area, scrollbar, span, split_left, split_top, wrapped};

/// From this size on, the statistics and a tall histogram have a pane of their own.
const SIDE_PANE_FROM: (u16, u16) = (140, 20);
const SIDE_PANE_WIDTH: u16 = 40;
const HISTOGRAM_HEIGHT: usize = 8;
const SPARKLINE_WIDTH: usize = 24;
/// The lines above the grid give way so that it keeps this many.
const LEAST_GRID_HEIGHT: u16 = 4;

impl Viewer {
    pub(super) fn draw_all(&mut self, area: Rect, screen: &mut Buffer, state: &State) {
        let is_large = area.width >= SIDE_PANE_FROM.0 && area.height >= SIDE_PANE_FROM.1;
        let has_side = is_large && self.values().is_some_and(|values| values.count() > 1) && !self.is_strings();
        let (main, side) = split_left(area, area.width - if has_side { SIDE_PANE_WIDTH } else { 0 });
        if has_side {
            self.draw_side(side, screen);
        }
        let place =
            if self.list.len() > 1 { format!("{} of {}", self.current + 1, self.list.len()) } else { String::new() };
        let framed = pane(main, screen, &self.stored().name, &place, true);
        let inside = row_area(framed);
        let mut lines = self.introduction(inside.width.into(), !has_side);
        let Some(values) = self.values().cloned() else {
            put_lines(inside, screen, &lines);
            return;
        };

        let footer = (1 + u16::from(self.heat.is_some() || self.pictures.is_some())).min(inside.height / 2);
        lines.truncate(inside.height.saturating_sub(footer + LEAST_GRID_HEIGHT).into());
        let rest = put_lines(inside, screen, &lines);
        let (grid_area, below) = split_top(rest, rest.height - footer);
        self.grid_area = grid_area;
        self.arrange(state);

        let grid = Grid { layout: &self.layout, plane: &self.plane };

        let ((first, shown, all), scrolled) = if let Some(pictures) = &self.pictures {
            let legend = pictures.draw(screen, &self.plane, (&values, self.reading.statistics()), state);
            put(below, screen, &legend);
            (pictures.gallery.scrolled(&self.plane), self.grid_area)
        } else {
            if self.heat.is_some() {
                let legend = self.draw_heat(&grid, &values, screen, state);
                put(below, screen, &legend);
            } else {
                grid.draw_text(screen, self.as_hex, |index| values.get(index));
            }
            grid.draw_labels(self.grid_area, screen, self.heat.is_some(), self.heat.is_none() && !self.is_strings());
            (self.layout.scrolled(&self.plane), self.layout.area)
        };
        let scrolled_area = Rect { x: framed.x, width: framed.width, ..scrolled };
        scrollbar(scrolled_area, screen, first, shown, all);
        self.scrolled_area = if all > shown { scrolled_area } else { Rect::ZERO };
        if let Some(last) = below.rows().next_back() {
            self.draw_cursor_line(last, screen, &values);
        }
    }

    /// The lines above the grid, those that matter most first.
    fn introduction(&self, width: usize, with_statistics: bool) -> Vec<Line<'static>> {
        let stored = self.stored();
        let mut lines = Vec::new();
        if let Ok(tensor) = &stored.tensor {
            let histogram = self.reading.histogram().filter(|_| with_statistics && tensor.count() > 1);
            let bars =
                histogram.map(|histogram| figures::bars(histogram, tensor.count(), (SPARKLINE_WIDTH, 1), identity));
            let line = Columns::new(width).spans(figures::type_and_size(tensor)).text("  ", theme::PLAIN);
            let sparkline = bars.into_iter().flatten().flat_map(|line| line.spans).collect();
            lines.push(line.name(&stored.origin, stored.origin_style()).last_fact(sparkline).line());
            if let Some(quantization) = tensor.quantization.as_ref().filter(|_| tensor.is_quantized()) {
                let state = if self.dequantized { "Dequantised" } else { "As stored" };
                lines.push(vec![span(state, theme::STRONG), span(format!("  {quantization}"), theme::FAINT)].into());
            }
        }
        if let Some(fault) = self.reading.fault() {
            lines.extend(wrapped(&figures::sentences(fault), width, stored.fault_style()));
        }
        match self.reading.values().map(Values::count) {
            Some(0) => lines.push(Line::raw("It has no elements.")),
            Some(1) => {}
            _ if with_statistics => lines.extend(figures::statistics(&self.reading, width)),
            _ => {}
        }
        lines.extend(self.values().and_then(|_| self.axes()));
        lines
    }

    /// Which axis goes where, with the keys that change it.
    fn axes(&self) -> Option<Line<'static>> {
        let plane = &self.plane;
        let axis = |keys: &str, label: &str, axis: usize| {
            [
                span(format!("  {keys}"), theme::KEY),
                span(format!(" {label} "), theme::FAINT),
                span(axis.to_string(), theme::PLAIN),
            ]
        };
        let mut line = Line::from(span(format!("[{}]", plane.notation(plane.slice().0)), theme::STRONG));
        line.extend(axis("r", "rows: axis", plane.rows?));
        line.extend(axis("c", "columns: axis", plane.columns?));
        let keys = if plane.held_axes().count() > 1 { "Tab [ ]" } else { "[ ]" };
        line.extend(plane.stack.into_iter().flat_map(|stack| axis(keys, "slices: axis", stack)));
        Some(line)
    }

    fn draw_side(&self, area: Rect, screen: &mut Buffer) {
        let inside = row_area(pane(area, screen, "Statistics", "", false));
        let width = usize::from(inside.width);
        let count = self.values().map_or(0, Values::count);
        let mut lines = vec![Line::from(vec![span("values ", theme::FAINT), span(grouped(count), theme::PLAIN)])];
        lines.extend(figures::statistics(&self.reading, 0));
        // Each line starts with a label, and the figures line up after the longest.
        for line in lines.iter_mut().filter(|line| line.spans.len() == 2) {
            line.spans[0].content = format!("{:8}", line.spans[0].content).into();
        }
        lines.push(Line::default());
        lines.extend(figures::histogram(&self.reading, width, HISTOGRAM_HEIGHT));
        put_lines(inside, screen, &lines);
    }

    /// Returns the legend.
    fn draw_heat(&self, grid: &Grid<'_>, values: &Values, screen: &mut Buffer, state: &State) -> Line<'static> {
        let (layout, overview) = (&self.layout, self.overview.as_ref().map(|(_, task)| task));
        let number = |cell: &Cell, index: u64| match overview {
            Some(task) => task.get()?.get((cell.place.0 * layout.size.1 + cell.place.1) as usize).copied(),
            None => Some(heat_of(&values.get(index))),
        };
        let in_sight = || layout.cells(&self.plane).filter_map(|(cell, index)| number(&cell, index));
        let is_complex = values.dtype().number() == Number::Complex;
        let of_whole = self.reading.statistics().filter(|_| overview.is_none() && !is_complex);
        let scale = of_whole.and_then(|statistics| Scale::of_statistics(statistics, state.look));
        let scale = scale.unwrap_or_else(|| Scale::of_numbers(in_sight(), state.look));
        grid.draw_heat(screen, |cell, index| number(cell, index).map(|number| scale.shade(number)));

        match overview.map(|task| (task.status("Reading"), task.result())) {
            Some((Some(status), _)) => return span(status, theme::FAINT).into(),
            Some((_, Some(Err(fault)))) => return span(figures::sentences(fault), theme::ERROR).into(),
            _ => {}
        }
        let mut legend = scale.legend();
        if in_sight().any(|number| !number.is_finite()) {
            legend.extend([Span::raw("  "), span(NOT_FINITE.0, NOT_FINITE.1), Span::raw(" NaN or Inf")]);
        }
        let meaning = match (overview, layout.block) {
            (Some(_), (_, length)) if self.plane.rows.is_none() => format!("  RMS of each {}", grouped(length)),
            (Some(_), (rows, columns)) => format!("  RMS of each {} × {}", grouped(rows), grouped(columns)),
            (None, _) if is_complex => "  absolute values".to_owned(),
            (None, _) => String::new(),
        };
        legend.push_span(span(meaning, theme::FAINT));
        legend
    }

    fn draw_cursor_line(&self, area: Rect, screen: &mut Buffer, values: &Values) {
        if let Some((Question::Text, input)) = &self.prompt {
            return input.draw(area, screen, "/", "a part of a string");
        }
        if let Some((Question::Index, input)) = &self.prompt {
            let example = match values.dims().len() {
                0..=2 => format!("an index, such as {}", self.cursor_text().trim_matches(['[', ']'])),
                _ => format!("an index, or a slice such as {}", self.plane.notation(self.plane.slice().0)),
            };
            return input.draw(area, screen, "Go to  ", &example);
        }
        let (index, place) = (self.plane.index(), self.cursor_text());
        let mut line =
            Columns::new(area.width.into()).text(if place.is_empty() { place } else { place + " = " }, theme::KEY);
        line = match values.get(index) {
            Element::String(bytes) => {
                let (length, text) = (counted(bytes.len(), "byte"), text_of(&Element::String(bytes), self.as_hex));
                line.text(length + "  ", theme::FAINT).text(text, theme::STRONG)
            }
            number => line.text(number.to_string(), theme::STRONG),
        };
        if let Some(other) = self.other_reading.as_ref().and_then(|reading| reading.values()) {
            let label = if self.dequantized { "stored as" } else { "stands for" };
            line = line.fact(0, vec![span(format!("{label} {}", other.get(index)), theme::FAINT)]);
        }
        put(
            area,
            screen,
            &line.last_fact(self.seeking.iter().map(|seeking| span(seeking.status(), theme::WARNING)).collect()).line(),
        );
    }
}
