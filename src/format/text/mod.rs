//! Protobuf's text format. Text is translated to wire bytes, which then take the same path as a binary file.

pub mod encoding;
pub mod print;
mod scalar;
mod scanner;
mod translate;

use crate::error::Error;
use scanner::Scanner;
pub use translate::translate;

/// The name of each top-level field, with the text from its value on, as far as the syntax holds.
pub(super) fn top_level_fields(text: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    let (mut scanner, mut first) = (Scanner::new(text), true);
    std::iter::from_fn(move || {
        if !std::mem::take(&mut first) {
            scanner.skip_value(0).ok()?;
            scanner.skip_separator();
        }
        let name = scanner.field_name().ok()?;
        matches!(scanner.peek(), Some(b':' | b'{' | b'<')).then(|| (name, scanner.rest()))
    })
}

/// The first few field names inside the message that `value` starts with.
pub(super) fn first_field_names(value: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut scanner = Scanner::new(value);
    scanner.eat(b':');
    let inside = if scanner.open_block().is_some() { scanner.rest() } else { &[] };
    top_level_fields(inside).take(4).map(|field| field.0)
}

/// For text whose format could not be told: the syntax error that hides a graph further down, if there is one.
pub(super) fn stray_start(text: &[u8]) -> Option<Error> {
    let starts_graph = |line: &[u8]| {
        [&b"node {"[..], b"meta_graphs {", b"graph_def {"]
            .iter()
            .any(|start| line.trim_ascii_start().starts_with(start))
    };
    text.split(|&byte| byte == b'\n').take(200).any(starts_graph).then_some(())?;
    let translation = translate(text, &crate::proto::schema::GRAPH_DEF);
    translation.map_or_else(Some, |translation| translation.cut.map(Error::damaged))
}

#[cfg(test)]
mod tests;
