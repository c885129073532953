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
    Both,
}

pub fn sequence(text: &str, framing: Framing) -> Vec<u8> {
    // It ends with a bell, since the other terminator would end screen's wrapping.
    let plain = format!("\x1b]52;c;{}\x07", STANDARD.encode(text)).into_bytes();
    let wrapped = || plain.chunks(SCREEN_PIECE).flat_map(|piece| [b"\x1bP", piece, b"\x1b\\"].concat()).collect();
    match framing {
        Framing::Plain => plain,
        Framing::Both if plain.len() <= SCREEN_PIECE => [wrapped(), plain.clone()].concat(),
        Framing::Screen | Framing::Both => wrapped(),
    }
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
    fn screen_gets_short_pieces_that_add_up_to_the_sequence() {
        let text = "long/".repeat(400);
        let wrapped = String::from_utf8(sequence(&text, Framing::Screen)).unwrap();
        let pieces: Vec<_> = wrapped.split_terminator("\x1b\\").map(|piece| &piece[2..]).collect();
        assert!(pieces.iter().all(|piece| piece.len() < 256));
        assert_eq!(pieces.concat().into_bytes(), sequence(&text, Framing::Plain));
    }
}
