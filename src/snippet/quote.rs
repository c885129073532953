//! Names and paths as literals of each language. Every result is one printable line, whatever went in.

use std::ffi::OsStr;

pub use crate::text::shell_word as shell;
use crate::text::{is_inert, is_unprintable};

/// Each letter of `text` by `letter`, and each byte that is not UTF-8 by `byte`.
fn spelled(text: &[u8], letter: impl Fn(char) -> String, byte: impl Fn(u8) -> String) -> String {
    let pieces = text.utf8_chunks().flat_map(|chunk| {
        chunk.valid().chars().map(&letter).chain(chunk.invalid().iter().map(|&invalid| byte(invalid)))
    });
    pieces.collect()
}

/// Bytes that are not UTF-8 are written as Python holds them in a path.
pub fn python(text: impl AsRef<OsStr>) -> String {
    let letter = |letter: char| match letter {
        '"' | '\\' => format!("\\{letter}"),
        _ if is_unprintable(letter) => format!("\\u{:04x}", letter as u32),
        _ => letter.to_string(),
    };
    format!("\"{}\"", spelled(text.as_ref().as_encoded_bytes(), letter, |byte| format!("\\udc{byte:02x}")))
}

/// JSON's strings are a subset of Python's.
pub fn json(text: &str) -> String {
    python(text)
}

pub fn python_bytes(bytes: &[u8]) -> String {
    format!("b\"{}\"", bytes.escape_ascii())
}

/// In octal, since a hexadecimal escape would swallow the digits after it. A `?` could start a trigraph.
pub fn c(bytes: &[u8]) -> String {
    let byte = |&byte: &u8| match byte {
        b'"' | b'\\' | b'?' => format!("\\{}", char::from(byte)),
        b' '..=b'~' => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", bytes.iter().map(byte).collect::<String>())
}

/// For a comment in any of the languages, also one that is pasted into a shell that takes no comments.
pub fn comment(text: &str) -> String {
    text.chars().map(|letter| if is_inert(letter) || letter == ' ' { letter } else { '_' }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const AWKWARD: &str = "a\"'\\ $(b)??/\n\u{202e}é";

    #[test]
    fn each_language_gets_its_own_escapes() {
        assert_eq!(python(AWKWARD), r#""a\"'\\ $(b)??/\u000a\u202eé""#);
        assert_eq!(c(AWKWARD.as_bytes()), r#""a\"'\\ $(b)\?\?/\012\342\200\256\303\251""#);
        assert_eq!(serde_json::from_str::<String>(&json(AWKWARD)).unwrap(), AWKWARD);
        assert_eq!(comment(AWKWARD), "a___ __b___/___");
        assert_eq!([shell("a/b:0"), shell(""), shell("it's")], ["a/b:0", "''", r"'it'\''s'"]);
    }

    #[cfg(unix)]
    #[test]
    fn a_shell_reads_back_what_was_quoted() {
        for text in [AWKWARD, "it's `here` $HOME *", "~"] {
            let script = format!("printf %s {}", shell(text));
            let printed = std::process::Command::new("bash").args(["-c", &script]).output().unwrap().stdout;
            assert_eq!(printed, text.as_bytes());
        }
    }
}
