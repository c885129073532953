//! Values as text for the clipboard.

use crate::error::{Error, Result};
use crate::tensor::{Element, Tensor, Values};
use crate::text::{byte_size, grouped, is_unprintable, quote_bytes};
use crate::tui::printable::Printable;
use crate::tui::view::Effect;

/// Some terminals drop a longer clipboard without a word.
const MOST_COPIED_BYTES: usize = 70_000;

/// Plain text as it is, and any other in quotes with its bytes spelled out.
pub fn copy_string(bytes: &[u8], as_hex: bool) -> Effect {
    if bytes.len() * if as_hex { 3 } else { 1 } > MOST_COPIED_BYTES {
        let size = byte_size(bytes.len() as u64);
        return Effect::say(format!("A string of {size} is too long for a terminal's clipboard."));
    }
    match str::from_utf8(bytes) {
        _ if as_hex => Effect::copy(hex(bytes)),
        Ok(text) if !text.contains(is_unprintable) => Effect::copy(text),
        _ => Effect::copy(quote_bytes(bytes)),
    }
}

pub fn copy_element(element: Element, as_hex: bool) -> Effect {
    match element {
        Element::String(bytes) => copy_string(&bytes, as_hex),
        number => Effect::copy(number.to_string()),
    }
}

pub fn copy_tensor(tensor: Result<Tensor>) -> Effect {
    let copy = |values: Values| match values.dims() {
        [] => Ok(copy_element(values.get(0), false)),
        _ => Ok(Effect::Copy { text: as_text(&values)?, note: None }),
    };
    tensor.and_then(|tensor| tensor.values()).and_then(copy).unwrap_or_else(|error| Effect::error(&error))
}

/// Nested lists with every digit.
pub fn as_text(part: &Values) -> Result<Printable> {
    let mut text = Vec::new();
    if part.count() <= MOST_COPIED_BYTES as u64 && part.byte_size() <= MOST_COPIED_BYTES as u64 {
        part.print(&mut text, None).map_err(|error| Error::internal(error.to_string()))?;
    }
    if text.is_empty() || text.len() > MOST_COPIED_BYTES {
        let cause = format!("{} values are more text than a terminal's clipboard takes", grouped(part.count()));
        return Err(Error::over_limit(cause).advise("Take a smaller slice with Y in the viewer, or save it with S."));
    }
    Ok(Printable::code(&String::from_utf8_lossy(&text)))
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(" ")
}
