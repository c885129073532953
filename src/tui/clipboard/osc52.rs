//! The escape sequence that asks a terminal to set its clipboard.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

/// GNU screen spills a longer control string onto the screen: past 768 bytes, or 256 in old versions.
const SCREEN_PIECE: usize = 240;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framing {
    Plain,
    /// In pieces that GNU screen unwraps and passes on.
    Screen,
    /// For a multiplexer that may be GNU screen or tmux, since both set `TERM` to `screen`.
    Both,
}

impl Framing {
    /// For a terminal of which only the name is known.
    pub fn for_terminal(term: &str) -> Self {
        if term.starts_with("screen") { Self::Both } else { Self::Plain }
    }

    /// Whether GNU screen may show a part of the sequence as text, which must then be drawn over.
    pub fn may_spill(self, text: &str) -> bool {
        self == Self::Both && sequence(text, Self::Plain).len() > SCREEN_PIECE
    }
}

pub fn sequence(text: &str, framing: Framing) -> Vec<u8> {
    // It ends with a bell, since the other terminator would end screen's wrapping.
    let plain = format!("\x1b]52;c;{}\x07", STANDARD.encode(text)).into_bytes();
    match framing {
        Framing::Plain => plain,
        Framing::Screen => wrapped(plain.chunks(SCREEN_PIECE)),
        Framing::Both => {
            // tmux reads the first piece as a whole request. Cut inside its number, it copies no half of the text.
            let (start, rest) = plain.split_at(b"\x1b]5".len());
            [wrapped(std::iter::once(start).chain(rest.chunks(SCREEN_PIECE))), plain].concat()
        }
    }
}

fn wrapped<'a>(pieces: impl Iterator<Item = &'a [u8]>) -> Vec<u8> {
    pieces.flat_map(|piece| [b"\x1bP", piece, b"\x1b\\"].concat()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_text_travels_as_base64() {
        assert_eq!(sequence("x:0", Framing::Plain), b"\x1b]52;c;eDow\x07");
        assert_eq!(sequence("x:0", Framing::Screen), b"\x1bP\x1b]52;c;eDow\x07\x1b\\");
    }

    #[test]
    fn an_unknown_multiplexer_gets_the_plain_sequence_at_any_length() {
        for text in ["x".to_owned(), "long/".repeat(400)] {
            assert!(sequence(&text, Framing::Both).ends_with(&sequence(&text, Framing::Plain)));
        }
    }

    #[test]
    fn screen_gets_short_pieces_that_add_up_to_the_sequence() {
        let text = "long/".repeat(400);
        let wrapped = String::from_utf8(sequence(&text, Framing::Screen)).unwrap();
        let pieces: Vec<_> = wrapped.split_terminator("\x1b\\").map(|piece| &piece[2..]).collect();
        assert!(pieces.iter().all(|piece| piece.len() < 256));
        assert_eq!(pieces.concat().into_bytes(), sequence(&text, Framing::Plain));
    }
}
