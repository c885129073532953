//! How a screen or a menu joins the explorer.

use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};

use super::action::Action;
use super::keymap::Context;
use super::live::Run;
use super::printable::Printable;
use super::state::{State, Subject};
use super::target::Switch;
use super::widgets::TextInput;
use crate::error::Error;

/// Views lie in a stack over the explorer. The top one gets the keys. None of these methods may block.
pub trait View {
    /// The rows of the keymap that apply now. It may change, as when a prompt opens.
    fn context(&self) -> Context;

    /// Quitting, help and suspending never get here. `Action::Cancel` should usually give [`Effect::Close`].
    fn act(&mut self, action: Action, state: &State) -> Vec<Effect>;

    /// `area` is everything between the header and the status line, and may be empty.
    fn draw(&mut self, area: Rect, screen: &mut Buffer, state: &State);

    /// Whether what lies under it is drawn first, as for a menu.
    fn is_overlay(&self) -> bool {
        false
    }

    /// While this gives a text input, letters, pastes and editing keys go there, each followed by `Action::Edited`.
    fn input(&mut self) -> Option<&mut TextInput> {
        None
    }

    fn click(&mut self, _at: Position, _state: &State) -> Vec<Effect> {
        Vec::new()
    }

    /// Called when any background work has a result, `State::ready` included.
    fn poll(&mut self, _state: &State) -> Vec<Effect> {
        Vec::new()
    }

    /// The footer's words for a key, given those of the keymap. `None` leaves out a key that does not apply now.
    fn hint(&self, _action: Action, usual: &str, _state: &State) -> Option<String> {
        Some(usual.to_owned())
    }
}

/// What a view asks of the explorer.
pub enum Effect {
    Open(Box<dyn View>),
    /// Closes the view that asks.
    Close,
    /// Closes every view and selects this in the tree.
    Go(Subject),
    /// Sends `text` to the clipboard, or with `--pick` prints it and quits. `note` is a caveat to show with it.
    Copy {
        text: Printable,
        note: Option<String>,
    },
    /// Shows a line of text until the next key.
    Say(Tone, String),
    /// Makes this the run that the rows and the details show.
    Ran(Arc<Run>),
    /// Acts as if the key were pressed next.
    Press(&'static str),
    /// Drops the keys that were typed ahead, since the work that they counted on has failed.
    ForgetKeys,
    /// Reads the model again, as something else of the same training or file.
    Switch(Switch),
    Quit,

    /// The key needs an answer that background work has yet to give. It is pressed again when that work reports, and
    /// later keys queue behind it. Return this alone, having changed nothing.
    Wait,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Good,
    Warning,
    Error,
}

impl Effect {
    pub fn open(view: impl View + 'static) -> Self {
        Self::Open(Box::new(view))
    }

    pub fn copy(text: impl AsRef<str>) -> Self {
        Self::Copy { text: Printable::line(text.as_ref()), note: None }
    }

    pub fn copy_with_note(text: &str, note: impl Into<String>) -> Self {
        Self::Copy { text: Printable::line(text), note: Some(note.into()) }
    }

    pub fn say(text: impl Into<String>) -> Self {
        Self::Say(Tone::Plain, text.into())
    }

    pub fn error(error: &Error) -> Self {
        Self::Say(Tone::Error, super::hints::explain(error))
    }
}
