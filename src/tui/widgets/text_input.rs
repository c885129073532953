//! One line of editable text.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;
use unicode_width::UnicodeWidthStr;

use super::line::{put, span};
use crate::text::{is_unprintable, most_columns};
use crate::tui::action::Edit;
use crate::tui::theme;

/// Longer than any name or path, and short enough that pasting a whole file by mistake does no harm.
const MAX_BYTES: usize = 8192;

/// Return it from `View::input`, and the explorer does the editing.
#[derive(Clone, Default)]
pub struct TextInput {
    text: String,
    cursor: usize,
}

impl TextInput {
    pub fn new(text: &str) -> Self {
        let mut input = Self::default();
        input.insert(text);
        input
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Line breaks at the ends are dropped, and other unprintable characters become spaces.
    pub fn insert(&mut self, text: &str) {
        let text = text.trim_matches(['\r', '\n']);
        let text = text[..text.floor_char_boundary(MAX_BYTES - self.text.len())].replace(is_unprintable, " ");
        self.text.insert_str(self.cursor, &text);
        self.cursor += text.len();
    }

    pub fn edit(&mut self, edit: Edit) {
        let (before, after) = self.text.split_at(self.cursor);
        let target = match edit {
            Edit::Left | Edit::Backspace => self.cursor - before.chars().next_back().map_or(0, char::len_utf8),
            Edit::Right | Edit::Delete => self.cursor + after.chars().next().map_or(0, char::len_utf8),
            Edit::Start | Edit::DeleteToStart => 0,
            Edit::End => self.text.len(),
            Edit::DeleteWord => before.trim_end_matches([' ', '/']).rfind([' ', '/']).map_or(0, |at| at + 1),
        };
        if matches!(edit, Edit::Left | Edit::Right | Edit::Start | Edit::End) {
            self.cursor = target;
        } else {
            let removed = target.min(self.cursor)..target.max(self.cursor);
            self.cursor = removed.start;
            self.text.replace_range(removed, "");
        }
    }

    /// Draws on the first row of `area`, scrolled to keep the cursor in sight. `example` shows while it is empty.
    pub fn draw(&self, area: Rect, screen: &mut Buffer, prompt: &str, example: &str) {
        let (before, after) = self.text.split_at(self.cursor);
        let mut room = usize::from(area.width).saturating_sub(prompt.width() + 2);
        let fits = |(_, letter): &(usize, char)| {
            room.checked_sub(most_columns(*letter)).inspect(|&left| room = left).is_some()
        };
        let start = before.char_indices().rev().take_while(fits).last().map_or(before.len(), |(at, _)| at);
        let (under, after) = after.split_at(after.chars().next().map_or(0, char::len_utf8));
        let line = Line::from(vec![
            span(prompt, theme::KEY),
            span(&before[start..], theme::STRONG),
            span(if under.is_empty() { " " } else { under }, theme::SELECTED),
            if self.text.is_empty() { span(example, theme::FAINT) } else { span(after, theme::STRONG) },
        ]);
        put(area, screen, &line);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn editing_works_on_letters_and_parts_of_names() {
        let mut input = TextInput::new("conv/é\n");
        input.edit(Edit::Left);
        input.insert("a\x1bb");
        assert_eq!(input.text(), "conv/a bé");
        [Edit::Delete, Edit::DeleteWord, Edit::DeleteWord].into_iter().for_each(|edit| input.edit(edit));
        assert_eq!(input.text(), "conv/");
    }
}
