//! A scrolling list of any length, of which only the visible rows are ever built.

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::Line;

use super::line::put;
use crate::tui::action::Action;
use crate::tui::theme;

/// Holds only the cursor and the scroll position. The rows stay with the caller, who passes their `count`.
#[derive(Clone, Default)]
pub struct List {
    pub cursor: usize,
    top: usize,
    /// Where it was last drawn.
    area: Rect,
}

impl List {
    /// Moves the cursor if `action` is a vertical movement, and says whether it was.
    pub fn act(&mut self, action: Action, count: usize) -> bool {
        let page = self.height() as isize;
        match action {
            Action::Up => self.cursor = self.cursor.saturating_sub(1),
            Action::Down => self.cursor += 1,
            Action::PageUp | Action::PageDown => {
                let rows = if action == Action::PageUp { -page } else { page };
                (self.top, self.cursor) =
                    (self.top.saturating_add_signed(rows), self.cursor.saturating_add_signed(rows));
            }
            Action::First => self.cursor = 0,
            Action::Last => self.cursor = count,
            _ => return false,
        }
        self.cursor = self.cursor.min(count.saturating_sub(1));
        true
    }

    /// As [`List::act`] for a list that shows no cursor, where every step has to move the window.
    pub fn scroll_by(&mut self, action: Action, count: usize) -> bool {
        match action {
            Action::Up => self.scroll(-1, count),
            Action::Down => self.scroll(1, count),
            _ => return self.act(action, count),
        }
        true
    }

    /// Moves the window, and the cursor only as far as it must to stay in it.
    pub fn scroll(&mut self, rows: isize, count: usize) {
        self.top = self.top.saturating_add_signed(rows).min(count.saturating_sub(self.height()));
        self.cursor = self.cursor.clamp(self.top, self.top + self.height() - 1).min(count.saturating_sub(1));
    }

    /// Scrolls to where a click on the scroll bar points, and says whether it was on the bar.
    pub fn click_scrollbar(&mut self, at: Position, count: usize) -> bool {
        let Some(share) = scrollbar_share(self.area, at).filter(|_| count > self.height()) else { return false };
        let top = (share * (count - self.height()) as f64).round() as isize;
        self.scroll(top - self.top as isize, count);
        true
    }

    /// Puts the cursor on the row at a place on screen, and says whether there was one. The scroll bar scrolls.
    pub fn click(&mut self, at: Position, count: usize) -> bool {
        self.click_scrollbar(at, count);
        let row = self.area.contains(at).then(|| self.top + usize::from(at.y - self.area.y)).filter(|&row| row < count);
        self.cursor = row.unwrap_or(self.cursor);
        row.is_some()
    }

    /// As [`List::click`], but says whether the cursor was on that row already.
    pub fn click_again(&mut self, at: Position, count: usize) -> bool {
        let before = self.cursor;
        self.click(at, count) && self.cursor == before
    }

    /// `row` builds a line from its index and the width that it may take. The cursor is shown if `focused`.
    /// In the inside of a [`pane`](super::pane), a scroll bar appears on the frame.
    pub fn draw(
        &mut self,
        area: Rect,
        screen: &mut Buffer,
        count: usize,
        focused: bool,
        mut row: impl FnMut(usize, usize) -> Line<'static>,
    ) {
        self.area = area;
        self.cursor = self.cursor.min(count.saturating_sub(1));
        self.top = self.top.clamp(self.cursor.saturating_sub(self.height() - 1), self.cursor);
        self.top = self.top.min(count.saturating_sub(self.height()));
        for (index, place) in (self.top..count).zip(area.rows()) {
            put(row_area(place), screen, &row(index, row_area(place).width.into()));
            if focused && index == self.cursor {
                highlight(place, screen, true);
            }
        }
        scrollbar(area, screen, self.top, self.height(), count);
    }

    fn height(&self) -> usize {
        usize::from(self.area.height).max(1)
    }
}

/// The part of a list's area that holds text: all but a column at each side.
pub fn row_area(area: Rect) -> Rect {
    if area.width < 10 { area } else { Rect { x: area.x + 1, width: area.width - 2, ..area } }
}

/// Shows the cursor on a row: a bar where the keys go, and otherwise a sign in the margin.
pub fn highlight(row: Rect, screen: &mut Buffer, focused: bool) {
    screen.set_style(row, if focused { theme::SELECTED } else { theme::STRONG });
    if !focused && row_area(row) != row {
        screen[row.as_position()].set_symbol("▌").set_style(theme::ACCENT);
    }
}

/// Thickens the frame to the right of `area` where rows `top..top + shown` lie among `count`.
pub fn scrollbar(area: Rect, screen: &mut Buffer, top: usize, shown: usize, count: usize) {
    let height = usize::from(area.height);
    if count <= shown || height == 0 {
        return;
    }
    let length = (height * shown / count).max(1);
    let start = ((height - length) as f64 * top as f64 / (count - shown) as f64).round() as usize;
    for y in (area.top()..area.bottom()).skip(start).take(length) {
        if let Some(cell) = screen.cell_mut((area.right(), y)).filter(|cell| cell.symbol() == "│") {
            cell.set_symbol("┃");
        }
    }
}

/// How far down the scroll bar of `area` a place lies, from 0 to 1, if it is on the bar.
pub fn scrollbar_share(area: Rect, at: Position) -> Option<f64> {
    let is_on_bar = at.x == area.right() && (area.top()..area.bottom()).contains(&at.y);
    is_on_bar.then(|| f64::from(at.y - area.y) / f64::from(area.height.max(2) - 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_visible_rows_are_built() {
        let (mut list, area, mut built) = (List::default(), Rect::new(0, 0, 20, 3), Vec::new());
        list.act(Action::Last, 1_000_000);
        list.draw(area, &mut Buffer::empty(area), 1_000_000, true, |index, _| {
            built.push(index);
            Line::default()
        });
        assert_eq!(built, [999_997, 999_998, 999_999]);
        assert!(list.click(Position::new(4, 1), 1_000_000));
        assert_eq!(list.cursor, 999_998);
        list.scroll(-10, 1_000_000);
        assert_eq!(list.cursor, 999_989);
    }
}
