//! Boxes and edges.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use unicode_width::UnicodeWidthStr;

use super::walk::{Picture, Row};
use crate::analysis::dataflow::{Link, Side, Unit};
use crate::text::{compact, compactly_counted, counted, elide_middle, escape, grouped};
use crate::tui::state::State;
use crate::tui::theme;

const BOX_HEIGHT: i32 = 3;
/// From a box's left border to where its edges meet it.
const PORT: i32 = 2;
const GAP: i32 = 1;
const NARROWEST: i32 = 14;
const WIDEST: i32 = 60;

/// Which box of a picture: the side, the row and the link. `None` is the centre.
pub type Slot = Option<(Side, usize, usize)>;

/// What a box says.
struct Card {
    title: String,
    name: String,
    /// Written beside its edge.
    edge: String,
    is_scope: bool,
    faint: bool,
}

/// Draws at signed positions within an area, and drops what falls outside.
struct Canvas<'a> {
    area: Rect,
    screen: &'a mut Buffer,
    state: &'a State,
    /// The left border of the spine's boxes.
    spine: i32,
    cursor: Slot,
    boxes: Vec<(Rect, Slot)>,
}

/// Returns where each box went.
pub fn draw(
    picture: &Picture,
    cursor: Option<Side>,
    area: Rect,
    screen: &mut Buffer,
    state: &State,
) -> Vec<(Rect, Slot)> {
    let cursor = cursor.and_then(|side| Some((side, 0, picture.rows(side).first()?.chosen)));
    let spine = if area.width < 60 { 1 } else { i32::from(area.width) * 3 / 10 };
    let mut canvas = Canvas { area, screen, state, spine, cursor, boxes: Vec::new() };
    let centre = centre_row(picture, cursor, area.height.into());

    let card = canvas.card(picture.centre, None);
    let width = card.width().min(canvas.width() - spine - 1);
    canvas.draw_box(&card, None, (spine, centre), width, [!picture.above.is_empty(), !picture.below.is_empty()]);
    for (side, direction) in [(Side::Inputs, -1), (Side::Consumers, 1)] {
        let (rows, mut y) = (picture.rows(side), centre);
        for (index, row) in rows.iter().enumerate() {
            y += direction * pitch(row);
            if (-2 * BOX_HEIGHT..i32::from(area.height) + BOX_HEIGHT).contains(&y) {
                let undrawn = if cursor == Some((side, index, row.chosen)) { picture.undrawn } else { 0 };
                canvas.draw_row(row, (side, index), y, index + 1 < rows.len(), undrawn);
            }
        }
    }
    canvas.boxes
}

/// A row's box, its labels and, if it has several boxes, the line that joins them.
fn pitch(row: &Row) -> i32 {
    BOX_HEIGHT + 1 + i32::from(row.links.len() > 1)
}

/// The cursor goes in the middle, unless that would waste room at one end.
fn centre_row(picture: &Picture, cursor: Slot, height: i32) -> i32 {
    let [above, below] = [&picture.above, &picture.below].map(|rows| rows.iter().map(pitch).sum::<i32>());
    let room = height - BOX_HEIGHT;
    if above + below <= room {
        return above + (room - above - below) / 2;
    }
    let offset = match cursor {
        Some((Side::Inputs, ..)) => -pitch(&picture.above[0]),
        Some((Side::Consumers, ..)) => pitch(&picture.below[0]),
        None => 0,
    };
    (room / 2 - offset).clamp(room - below, above)
}

impl Card {
    fn width(&self) -> i32 {
        let widest = (self.name.width() + 4).max(self.title.width() + 7).max(self.edge.width() + 4);
        widest.clamp(NARROWEST as usize, WIDEST as usize) as i32
    }
}

impl Canvas<'_> {
    fn width(&self) -> i32 {
        self.area.width.into()
    }

    fn card(&self, unit: Unit, link: Option<&Link>) -> Card {
        let (model, scope) = (self.state.model(), self.state.tree.scope(unit.scope));
        let title = match (scope.node(), self.state.totals.parameters(unit.scope)) {
            (Some(node), _) if !unit.folded => escape(model.node(node).op()).into_owned(),
            (Some(node), _) => format!("{} +{}", escape(model.node(node).op()), scope.listed().saturating_sub(1)),
            (None, 0) => counted(scope.listed(), "node"),
            (None, parameters) => compactly_counted(parameters, "parameter"),
        };
        Card {
            title,
            name: format!("{}{}", escape(scope.path(model)), if unit.folded { "/" } else { "" }),
            edge: link.map(|link| self.edge_label(link)).unwrap_or_default(),
            is_scope: unit.folded,
            faint: link.is_some_and(|link| link.only_for_training),
        }
    }

    fn edge_label(&self, link: &Link) -> String {
        let Some(tensor) = link.tensor else { return "control".into() };
        let output = self.state.model().output(tensor);
        let shape = self.state.value_shape(output);
        let parts = [
            (tensor.port > 0).then(|| format!(":{}", tensor.port)),
            shape.dims().map(|_| shape.to_string()).or_else(|| Some(output.dtype()?.name().to_owned())),
            (link.tensor_count > 1).then(|| format!("+{}", grouped(link.tensor_count as u64 - 1))),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }

    fn text(&mut self, (x, y): (i32, i32), text: &str, style: Style) {
        if (0..self.width()).contains(&x) && (0..self.area.height.into()).contains(&y) {
            let room = (self.width() - x) as usize;
            self.screen.set_stringn(self.area.x + x as u16, self.area.y + y as u16, text, room, style);
        }
    }

    /// `ports` says whether an edge comes in at the top, and whether one leaves at the bottom.
    fn draw_box(&mut self, card: &Card, slot: Slot, (x, y): (i32, i32), width: i32, ports: [bool; 2]) {
        let selected = slot == self.cursor;
        let inside = (width - 2).max(5) as usize;
        let dimmed = |style| if card.faint && !selected { theme::FAINT } else { style };
        let (border, [top_left, top_right, low_left, low_right, across, upright, outlet]) = match selected {
            true => (theme::KEY, ["┏", "┓", "┗", "┛", "━", "┃", "┯"]),
            false => (dimmed(theme::PLAIN), ["╭", "╮", "╰", "╯", "─", "│", "┬"]),
        };
        let line = across.repeat(inside);
        self.text((x, y), &format!("{top_left}{line}{top_right}"), border);
        self.text((x, y + 1), &format!("{upright}{:inside$}{upright}", ""), border);
        self.text((x, y + 2), &format!("{low_left}{line}{low_right}"), border);
        for (_, row, glyph) in [(ports[0], y, "▼"), (ports[1], y + 2, outlet)].into_iter().filter(|port| port.0) {
            self.text((x + PORT, row), glyph, border);
        }
        let plain = |style| Style::reset().patch(style);
        let title = format!(" {} ", elide_middle(&card.title, inside - 5));
        self.text((x + PORT + 2, y), &title, plain(dimmed(if card.is_scope { theme::PLAIN } else { theme::OP })));
        let name = elide_middle(&card.name, inside - 2);
        let style = if card.is_scope { theme::SCOPE } else { theme::PLAIN };
        let name = format!(" {name}{:1$}", "", inside - 1 - name.width());
        self.text((x + 1, y + 1), &name, plain(if selected { theme::SELECTED } else { dimmed(style) }));

        let top = y.max(0);
        let height = (y + BOX_HEIGHT - top).max(0) as u16;
        let place = Rect::new(self.area.x + x as u16, self.area.y + top as u16, inside as u16 + 2, height);
        self.boxes.push((place.intersection(self.area), slot));
    }

    /// The boxes that fit, from left to right, each with its link, its left border and its width.
    fn place(&self, row: &Row) -> Vec<(usize, Card, i32, i32)> {
        let card = |index: usize| self.card(row.links[index].unit, Some(&row.links[index]));
        let room = self.width() - self.spine - 1;
        let share = if row.chosen + 1 < row.links.len() { (room / 2).max(NARROWEST).min(room) } else { room };
        let chosen = card(row.chosen);
        let width = chosen.width().min(share);
        let (mut left, mut right) = (self.spine - GAP, self.spine + width + GAP);
        let mut placed = vec![(row.chosen, chosen, self.spine, width)];
        let squeezed =
            |card: &Card, room: i32| Some(card.width().min(share).min(room)).filter(|&fit| fit >= card.width().min(20));
        for (index, card) in (0..row.chosen).rev().map(|index| (index, card(index))) {
            let Some(width) = squeezed(&card, left - 1) else { break };
            placed.insert(0, (index, card, left - width, width));
            left -= width + GAP;
        }
        for (index, card) in (row.chosen + 1..row.links.len()).map(|index| (index, card(index))) {
            let Some(width) = squeezed(&card, self.width() - 1 - right) else { break };
            placed.push((index, card, right, width));
            right += width + GAP;
        }
        placed
    }

    fn draw_row(&mut self, row: &Row, (side, number): (Side, usize), y: i32, goes_on: bool, undrawn: usize) {
        let placed = self.place(row);
        let is_above = side == Side::Inputs;
        let (label_y, bus_y) = if is_above { (y + BOX_HEIGHT, y + BOX_HEIGHT + 1) } else { (y - 1, y - 2) };
        for (index, card, x, width) in &placed {
            let outwards = goes_on && *index == row.chosen;
            let ports = if is_above { [outwards, true] } else { [true, outwards] };
            self.draw_box(card, Some((side, number, *index)), (*x, y), *width, ports);
            let is_control = row.links[*index].tensor.is_none();
            let [line, label] = [theme::PLAIN, theme::DTYPE].map(|style| if card.faint { theme::FAINT } else { style });
            self.text((x + PORT, label_y), if is_control { "┆" } else { "│" }, line);
            let room = if placed.len() > 1 { (width - PORT).max(1) as usize - 1 } else { usize::MAX };
            self.text((x + PORT + 2, label_y), &elide_middle(&card.edge, room), label);
            if undrawn > 0 && *index == row.chosen {
                let note = format!(" +{} ", counted(undrawn, if is_above { "consumer" } else { "input" }));
                let note = if note.width() as i32 + PORT + 3 > *width {
                    format!(" +{} ", compact(undrawn as u64))
                } else {
                    note
                };
                // The top border has the title, so the note is always on the bottom one.
                self.text((x + PORT + 2, y + BOX_HEIGHT - 1), &note, Style::reset().patch(theme::ACCENT));
            }
        }
        if row.links.len() > 1 {
            let before = placed.first().map_or(0, |first| first.0);
            let after = placed.last().map_or(0, |last| row.links.len() - 1 - last.0);
            let ports: Vec<i32> = placed.iter().map(|placed| placed.2 + PORT).collect();
            self.draw_bus(&ports, [before, after], bus_y, is_above);
        }
    }

    /// The line that joins a row's edges to the spine. `hidden` counts the boxes left out at each end.
    fn draw_bus(&mut self, ports: &[i32], hidden: [usize; 2], y: i32, is_above: bool) {
        let first = if hidden[0] > 0 { 0 } else { ports[0] };
        let last = if hidden[1] > 0 { self.width() - 1 } else { ports[ports.len() - 1] };
        for x in first..=last {
            let glyphs = match (x == self.spine + PORT, ports.contains(&x), is_above) {
                (true, ..) => ["├", "┼", "┤"],
                (_, true, true) => ["╰", "┴", "╯"],
                (_, true, false) => ["╭", "┬", "╮"],
                (_, false, _) => ["─"; 3],
            };
            self.text((x, y), glyphs[usize::from(x > first) + usize::from(x == last && x > first)], theme::PLAIN);
        }
        let label = |count: usize, room: i32, words: fn(String) -> String| {
            let choices = [format!("{} more", grouped(count as u64)), grouped(count as u64), String::new()];
            choices.into_iter().map(words).find(|label| label.width() as i32 <= room).unwrap_or_default()
        };
        if hidden[0] > 0 {
            self.text((0, y), &label(hidden[0], ports[0], |count| format!("‹ {count} ")), theme::ACCENT);
        }
        if hidden[1] > 0 {
            let label = label(hidden[1], last - ports[ports.len() - 1], |count| format!(" {count} ›"));
            self.text((self.width() - label.width() as i32, y), &label, theme::ACCENT);
        }
    }
}
