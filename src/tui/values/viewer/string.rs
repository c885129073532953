//! One string of any length, in full, as text or as a hex dump.

use std::ops::Range;

use bytes::Bytes;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::Line;

use crate::text::{byte_size, counted, escape_bytes};
use crate::tui::action::{Action, Command};
use crate::tui::keymap::Context;
use crate::tui::state::State;
use crate::tui::theme;
use crate::tui::values::copying::{copy_string, hex};
use crate::tui::view::{Effect, View};
use crate::tui::widgets::{List, pane, row_area, span, wrap};

/// Text has to be wrapped from its start, which must fit in a frame. The dump has no such limit.
const MOST_TEXT_BYTES: usize = 256 << 10;

pub struct StringView {
    title: String,
    bytes: Bytes,
    as_hex: bool,
    text: String,
    /// The rows of `text`, and the width that they are for.
    wrapped: (Vec<Range<usize>>, usize),
    row_count: usize,
    list: List,
}

impl StringView {
    pub fn new(title: String, bytes: Bytes, as_hex: bool) -> Self {
        let lines = bytes[..bytes.len().min(MOST_TEXT_BYTES)].split(|&byte| byte == b'\n');
        let mut text = lines.map(escape_bytes).collect::<Vec<_>>().join("\n");
        if bytes.len() > MOST_TEXT_BYTES {
            text += &format!("\n… the text stops after {}; x shows every byte.", byte_size(MOST_TEXT_BYTES as u64));
        }
        Self { title, bytes, as_hex, text, wrapped: (Vec::new(), usize::MAX), row_count: 0, list: List::default() }
    }

    fn rewrap(&mut self, width: usize) {
        let (mut rows, mut start) = (Vec::new(), 0);
        for line in self.text.split('\n') {
            rows.extend(wrap(line, width).into_iter().map(|row| start + row.start..start + row.end));
            start += line.len() + 1;
        }
        self.wrapped = (rows, width);
    }
}

fn dump_row(offset: usize, bytes: &[u8], per_row: usize) -> Line<'static> {
    let letter = |&byte: &u8| if byte == b' ' || byte.is_ascii_graphic() { char::from(byte) } else { '.' };
    Line::from(vec![
        span(format!("{offset:08x}  "), theme::FAINT),
        span(format!("{:1$} ", hex(bytes), 3 * per_row), theme::PLAIN),
        span(bytes.iter().map(letter).collect::<String>(), theme::ACCENT),
    ])
}

impl View for StringView {
    fn context(&self) -> Context {
        Context::FullString
    }

    fn act(&mut self, action: Action, _: &State) -> Vec<Effect> {
        match action {
            Action::Cancel | Action::Accept => return vec![Effect::Close],
            Action::Values(Command::Hex) => (self.as_hex, self.list) = (!self.as_hex, List::default()),
            Action::CopyTensor => return vec![copy_string(&self.bytes, self.as_hex)],
            _ => _ = self.list.scroll_by(action, self.row_count),
        }
        Vec::new()
    }

    fn draw(&mut self, area: Rect, screen: &mut Buffer, _: &State) {
        let inside = pane(area, screen, &self.title, &counted(self.bytes.len(), "byte"), true);
        let width = usize::from(row_area(inside).width);
        if self.wrapped.1 != width {
            self.rewrap(width);
        }
        let per_row = [32, 16, 8].into_iter().find(|bytes| 11 + 4 * bytes <= width).unwrap_or(4);
        self.row_count = if self.as_hex { self.bytes.len().div_ceil(per_row) } else { self.wrapped.0.len() };
        self.list.draw(inside, screen, self.row_count, false, |row, _| match (self.as_hex, row * per_row) {
            (true, start) => dump_row(start, &self.bytes[start..self.bytes.len().min(start + per_row)], per_row),
            (false, _) => Line::raw(self.text[self.wrapped.0[row].clone()].to_owned()),
        });
    }

    fn click(&mut self, at: Position, _: &State) -> Vec<Effect> {
        self.list.click_scrollbar(at, self.row_count);
        Vec::new()
    }

    fn hint(&self, action: Action, usual: &str, _: &State) -> Option<String> {
        Some(if action == Action::Values(Command::Hex) && self.as_hex { "text" } else { usual }.to_owned())
    }
}
