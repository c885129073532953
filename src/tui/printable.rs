//! The only kind of text that leaves the explorer.
//!
//! What is copied gets pasted into a shell. There an escape character in a node's name could end the bracketed paste,
//! and a line end would run what came before it.

use crate::text::{escape, is_unprintable};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Printable {
    text: String,
    was_escaped: bool,
}

impl Printable {
    /// Spells out every unprintable character, line ends included.
    pub fn line(text: &str) -> Self {
        Self::lines([text])
    }

    /// The line ends between the items are kept, and none within them.
    pub fn lines(lines: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let lines: Vec<_> = lines.into_iter().collect();
        let escaped: Vec<_> = lines.iter().map(|line| escape(line.as_ref())).collect();
        Self { text: escaped.join("\n"), was_escaped: lines.iter().any(|line| line.as_ref().contains(is_unprintable)) }
    }

    /// For text that tftui wrote itself, in which a model's strings are already quoted.
    pub fn code(text: &str) -> Self {
        Self::lines(text.split('\n'))
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// What the user should know if the text is no longer what the model holds.
    pub fn caveat(&self) -> Option<&'static str> {
        self.was_escaped.then_some("Its control characters are spelled out.")
    }
}
