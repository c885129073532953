//! Boxes and edges.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use unicode_width::UnicodeWidthStr;

use super::card::{Card, Drawn, NARROWEST};
use super::walk::{Picture, Row, Walk};
use crate::analysis::dataflow::{Side, Unit};
use crate::text::{elide_middle, grouped};
use crate::tui::layers::Chart;
use crate::tui::state::State;
use crate::tui::theme;
use crate::tui::widgets::cut_short;

const BOX_HEIGHT: i32 = 3;
/// From a box's left border to where its edges meet it.
const PORT: i32 = 2;
const GAP: i32 = 1;
/// A name gives way to the mark for undrawn inputs down to this width.
const SHORTEST_NAME: usize = 24;

/// Which box of a picture: the side, the row and the link. `None` is the centre.
pub type Slot = Option<(Side, usize, usize)>;

/// A row of boxes, and what it hangs from.
struct Tier<'a> {
    row: &'a Row,
    side: Side,
    number: usize,
    /// The spine's previous box.
    from: Unit,
    /// Whether the spine goes on from it.
    goes_on: bool,
}

/// Draws at signed positions within an area, and drops what falls outside.
struct Canvas<'a> {
    area: Rect,
    screen: &'a mut Buffer,
    state: &'a State,
    chart: &'a Chart,
    /// The left border of the spine's boxes.
    spine: i32,
    cursor: Slot,
    boxes: Vec<(Rect, Slot)>,
}

/// Returns where each box went.
pub fn draw(walk: &Walk, picture: &Picture, area: Rect, screen: &mut Buffer, state: &State) -> Vec<(Rect, Slot)> {
    let cursor = walk.cursor.and_then(|side| Some((side, 0, picture.rows(side).first()?.chosen)));
    let spine = if area.width < 60 { 1 } else { i32::from(area.width) * 3 / 10 };
    let mut canvas = Canvas { area, screen, state, chart: &walk.chart, spine, cursor, boxes: Vec::new() };
    let centre = centre_row(picture, cursor, area.height.into());

    let card = Card::new(picture.centre, None, Drawn::All, &walk.chart, state);
    let width = (card.width() as i32).min(canvas.width() - spine - 1);
    canvas.draw_box(&card, None, (spine, centre), width, [!picture.above.is_empty(), !picture.below.is_empty()]);
    for (side, direction) in [(Side::Inputs, -1), (Side::Consumers, 1)] {
        let (rows, mut y, mut from) = (picture.rows(side), centre, picture.centre);
        for (number, row) in rows.iter().enumerate() {
            y += direction * pitch(row);
            if (-2 * BOX_HEIGHT..i32::from(area.height) + BOX_HEIGHT).contains(&y) {
                canvas.draw_row(&Tier { row, side, number, from, goes_on: number + 1 < rows.len() }, y);
            }
            from = row.on_spine().unit;
        }
    }
    canvas.boxes
}

/// A row's box and, if it has several, the line that joins them.
fn pitch(row: &Row) -> i32 {
    BOX_HEIGHT + i32::from(row.links.len() > 1)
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

impl Canvas<'_> {
    fn width(&self) -> i32 {
        self.area.width.into()
    }

    fn card(&self, tier: &Tier<'_>, index: usize) -> Card {
        let drawn = match tier.side {
            Side::Consumers => Drawn::Only(tier.from),
            Side::Inputs if tier.goes_on && index == tier.row.chosen => Drawn::All,
            Side::Inputs => Drawn::None,
        };
        let link = &tier.row.links[index];
        Card::new(link.unit, Some((link, tier.side)), drawn, self.chart, self.state)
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
        let dimmed = |style| if card.is_faint && !selected { theme::FAINT } else { style };
        let (border, [top_left, top_right, low_left, low_right, across, upright, outlet]) = match selected {
            true => (theme::KEY, ["┏", "┓", "┗", "┛", "━", "┃", "┯"]),
            false => (dimmed(theme::PLAIN), ["╭", "╮", "╰", "╯", "─", "│", "┬"]),
        };
        let line = across.repeat(inside);
        self.text((x, y), &format!("{top_left}{line}{top_right}"), border);
        self.text((x, y + 1), &format!("{upright}{:inside$}{upright}", ""), border);
        self.text((x, y + 2), &format!("{low_left}{line}{low_right}"), border);
        let inlet = if card.is_control && matches!(slot, Some((Side::Consumers, ..))) { "▽" } else { "▼" };
        for (_, row, glyph) in [(ports[0], y, inlet), (ports[1], y + 2, outlet)].into_iter().filter(|port| port.0) {
            self.text((x + PORT, row), glyph, border);
        }
        let plain = |style| Style::reset().patch(dimmed(style));
        self.text((x + PORT + 2, y), &format!(" {} ", cut_short(&card.title, inside - 5)), plain(theme::OP));
        if !card.result.is_empty() {
            let result =
                if card.result.width() > inside - 5 { card.result.replace(", ", ",") } else { card.result.clone() };
            self.text((x + PORT + 2, y + 2), &format!(" {} ", elide_middle(&result, inside - 5)), plain(theme::DTYPE));
        }
        if !card.parameters.is_empty() && card.result.width() + card.parameters.width() + 8 <= inside {
            let start = x + (inside - card.parameters.width()) as i32 - 1;
            self.text((start, y + 2), &format!(" {} ", card.parameters), plain(theme::FAINT));
        }

        let fits = |mark: &&String| card.name.width().min(SHORTEST_NAME) + mark.width() + 4 <= inside;
        let mark = card.undrawn.iter().find(fits).or(card.undrawn.last()).map_or("", String::as_str);
        let room = (inside - 2).saturating_sub(if mark.is_empty() { 0 } else { mark.width() + 1 });
        let name = elide_middle(&card.name, room);
        let name = format!(" {name}{:1$}", "", (inside - 1).saturating_sub(name.width()));
        self.text(
            (x + 1, y + 1),
            &name,
            if selected { Style::reset().patch(theme::SELECTED) } else { plain(theme::PLAIN) },
        );
        let start = x + inside.saturating_sub(mark.width()).max(1) as i32;
        self.text((start, y + 1), mark, if selected { theme::PLAIN } else { plain(theme::ACCENT) });

        let top = y.max(0);
        let height = (y + BOX_HEIGHT - top).max(0) as u16;
        let place = Rect::new(self.area.x + x as u16, self.area.y + top as u16, inside as u16 + 2, height);
        self.boxes.push((place.intersection(self.area), slot));
    }

    /// The boxes that fit, from left to right, each with its link, its left border and its width.
    fn place(&self, tier: &Tier<'_>) -> Vec<(usize, Card, i32, i32)> {
        let (row, card) = (tier.row, |index: usize| self.card(tier, index));
        let room = self.width() - self.spine - 1;
        let share = if row.chosen + 1 < row.links.len() { (room / 2).max(NARROWEST as i32).min(room) } else { room };
        let chosen = card(row.chosen);
        let width = (chosen.width() as i32).min(share);
        let (mut left, mut right) = (self.spine - GAP, self.spine + width + GAP);
        let mut placed = vec![(row.chosen, chosen, self.spine, width)];
        let squeezed = |card: &Card, room: i32| {
            Some((card.width() as i32).min(share).min(room)).filter(|&fit| fit >= card.width().min(18) as i32)
        };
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

    fn draw_row(&mut self, tier: &Tier<'_>, y: i32) {
        let (row, placed, is_above) = (tier.row, self.place(tier), tier.side == Side::Inputs);
        let bus_y = if is_above { y + BOX_HEIGHT } else { y - 1 };
        for (index, card, x, width) in &placed {
            let outwards = tier.goes_on && *index == row.chosen;
            let ports = if is_above { [outwards, true] } else { [true, outwards] };
            self.draw_box(card, Some((tier.side, tier.number, *index)), (*x, y), *width, ports);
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
            let count = grouped(count as u64);
            let choices = [
                words(format!("{count} more")),
                words(count.clone()),
                words(count).replace(' ', ""),
                words(String::new()),
            ];
            choices.into_iter().find(|label| label.width() as i32 <= room).unwrap_or_default()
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
