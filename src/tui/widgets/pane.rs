//! Frames, and dividing an area.

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};
use ratatui::text::Line;
use ratatui::widgets::{Block, BorderType, Clear, Widget};
use unicode_width::UnicodeWidthStr;

use super::line::{put, span};
use crate::text::{elide_middle, escape};
use crate::tui::theme;

/// Clears `area`, frames it, and returns the inside. `note` goes at the right of the title if there is room.
/// An area too small to spare the room gets no frame.
pub fn pane(area: Rect, screen: &mut Buffer, title: &str, note: &str, focused: bool) -> Rect {
    Clear.render(area, screen);
    if area.width < 12 || area.height < 4 {
        return area;
    }
    let border = if focused { theme::ACCENT } else { theme::FAINT };
    Block::bordered().border_type(BorderType::Rounded).border_style(border).render(area, screen);
    let top = Rect { height: 1, ..area.inner(Margin::new(1, 0)) };
    let title = format!(" {} ", elide_middle(&escape(title), usize::from(top.width) - 2));
    let note = span(format!(" {note} "), theme::FAINT);
    let unframed = |style: ratatui::style::Style| ratatui::style::Style::reset().patch(style);
    if note.width() > 2 && title.width() + note.width() < top.width.into() {
        let width = note.width() as u16;
        put(Rect { x: top.right() - width, width, ..top }, screen, &Line::from(note.style(unframed(theme::FAINT))));
    }
    if title.width() > 2 {
        put(top, screen, &Line::from(span(title, unframed(theme::STRONG))));
    }
    area.inner(Margin::new(1, 1))
}

/// A pane in the middle of `area`, with an inside of `width` by `height` if there is room.
pub fn popup(area: Rect, screen: &mut Buffer, title: &str, width: usize, height: usize) -> Rect {
    let fit = |wanted: usize, most: u16| wanted.saturating_add(2).min(most.into()) as u16;
    let (width, height) = (fit(width, area.width), fit(height, area.height));
    // Right beside the frame under it, its own would look doubled.
    let width = if area.width - width < 4 { area.width } else { width };
    let centred = Rect::new(area.x + (area.width - width) / 2, area.y + (area.height - height) / 2, width, height);
    pane(centred, screen, title, "", true)
}
