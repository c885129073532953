//! What the user does, in terms that need no terminal.

use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEventKind};
use ratatui::layout::Position;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Input {
    /// A letter, or a name such as `Space`, `Enter`, `PgDn`, `Shift-Tab` or `Ctrl-C`.
    Key(String),
    Paste(String),
    Click(Position),
    /// Rows to scroll down by, or up if negative.
    Wheel(Position, isize),
}

const ROWS_PER_NOTCH: isize = 3;

impl Input {
    pub fn key(name: &str) -> Self {
        Self::Key(name.to_owned())
    }

    pub fn is_key(&self, name: &str) -> bool {
        matches!(self, Self::Key(key) if key == name)
    }

    pub fn from_event(event: Event) -> Vec<Self> {
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => {
                // Esc and the key after it look like Alt when they arrive together, as they do over a slow link.
                let escape = (cfg!(unix) && key.modifiers.contains(KeyModifiers::ALT)).then(|| Self::key("Esc"));
                escape.into_iter().chain(key_name(key).map(Self::Key)).collect()
            }
            Event::Paste(text) => vec![Self::Paste(text)],
            Event::Mouse(mouse) => {
                let at = Position::new(mouse.column, mouse.row);
                match mouse.kind {
                    MouseEventKind::Down(MouseButton::Left) => vec![Self::Click(at)],
                    MouseEventKind::ScrollDown => vec![Self::Wheel(at, ROWS_PER_NOTCH)],
                    MouseEventKind::ScrollUp => vec![Self::Wheel(at, -ROWS_PER_NOTCH)],
                    _ => Vec::new(),
                }
            }
            _ => Vec::new(),
        }
    }
}

/// The text that a key types, if any.
pub fn typed_text(key: &str) -> Option<&str> {
    if key == "Space" { Some(" ") } else { (key.chars().count() == 1).then_some(key) }
}

fn key_name(key: KeyEvent) -> Option<String> {
    // Windows reports AltGr, which types letters, as Ctrl and Alt together.
    let is_altgr = cfg!(windows) && key.modifiers.contains(KeyModifiers::ALT);
    let control = key.modifiers.contains(KeyModifiers::CONTROL) && !is_altgr;
    let name = match key.code {
        // An Enter typed before the terminal was in raw mode arrives as a line feed.
        KeyCode::Char('j') if control => "Enter",
        KeyCode::Char('h') if control => "Backspace",
        KeyCode::Char(letter) if control => return Some(format!("Ctrl-{}", letter.to_ascii_uppercase())),
        KeyCode::Char(' ') => "Space",
        KeyCode::Char(letter) => return Some(letter.to_string()),
        KeyCode::F(number) => return Some(format!("F{number}")),
        KeyCode::Enter => "Enter",
        KeyCode::Esc => "Esc",
        KeyCode::Tab => "Tab",
        KeyCode::BackTab => "Shift-Tab",
        KeyCode::Backspace => "Backspace",
        KeyCode::Delete => "Delete",
        KeyCode::Up => "Up",
        KeyCode::Down => "Down",
        KeyCode::Left => "Left",
        KeyCode::Right => "Right",
        KeyCode::PageUp => "PgUp",
        KeyCode::PageDown => "PgDn",
        KeyCode::Home => "Home",
        KeyCode::End => "End",
        _ => return None,
    };
    Some(name.to_owned())
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn keys_typed_ahead_keep_their_meaning() {
        let inputs = |letter, modifiers| Input::from_event(Event::Key(KeyEvent::new(KeyCode::Char(letter), modifiers)));
        assert_eq!(inputs('j', KeyModifiers::CONTROL), [Input::key("Enter")]);
        assert_eq!(inputs('q', KeyModifiers::ALT), [Input::key("Esc"), Input::key("q")]);
        assert_eq!(inputs('c', KeyModifiers::CONTROL), [Input::key("Ctrl-C")]);
    }
}
