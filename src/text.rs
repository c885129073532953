//! Turning a model's strings and numbers into text that is safe and pleasant to show.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// Characters that move the cursor, start an escape sequence, reorder the line or cannot be seen.
pub fn is_unprintable(letter: char) -> bool {
    letter.is_control()
        || matches!(letter, '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}')
}

/// Spells out unprintable characters, so that a model's string cannot act on the terminal.
pub fn escape(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::with_capacity(text.len() + 8);
    for letter in text.chars() {
        let _ = match letter {
            '\n' | '\r' | '\t' => write!(escaped, "{}", letter.escape_default()),
            _ if !is_unprintable(letter) => escaped.write_char(letter),
            '\0'..='\x7f' => write!(escaped, "\\x{:02x}", letter as u32),
            _ => write!(escaped, "{}", letter.escape_unicode()),
        };
    }
    Cow::Owned(escaped)
}

/// Any bytes in double quotes: text where they are UTF-8, `\xNN` where they are not.
pub fn quote_bytes(bytes: &[u8]) -> String {
    format!("\"{}\"", escape_bytes(bytes).replace('"', "\\\""))
}

/// As [`quote_bytes`], without the quotes.
pub fn escape_bytes(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text.push_str(&escape(&chunk.valid().replace('\\', "\\\\")));
        for byte in chunk.invalid() {
            let _ = write!(text, "\\x{byte:02x}");
        }
    }
    text
}

/// Characters that mean nothing to a shell.
pub fn is_inert(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || "_-./:,".contains(letter)
}

/// One word for a POSIX shell that means exactly `text`, and that is safe to show.
pub fn shell_word(text: impl AsRef<OsStr>) -> String {
    match text.as_ref().to_str() {
        Some(plain) if !plain.is_empty() && plain.chars().all(is_inert) => plain.to_owned(),
        Some(printable) if !printable.contains(is_unprintable) => format!("'{}'", printable.replace('\'', r"'\''")),
        // With no quote inside, it stays one word even in a shell that lacks this form.
        _ => {
            let spell =
                |&byte: &u8| if is_inert(byte.into()) { char::from(byte).into() } else { format!("\\{byte:03o}") };
            format!("$'{}'", text.as_ref().as_encoded_bytes().iter().map(spell).collect::<String>())
        }
    }
}

/// A path that cannot be taken for an option.
pub fn path_operand(path: &Path) -> String {
    let tidy: PathBuf = path.components().collect();
    let text = tidy.to_string_lossy();
    if text.starts_with('-') && text != "-" { format!("./{text}") } else { text.into_owned() }
}

/// The most that a letter adds to the width of a text. A variation selector has none, but may widen the one before it.
pub fn most_columns(letter: char) -> usize {
    if matches!(letter, '\u{fe00}'..='\u{fe0f}') { 1 } else { letter.width().unwrap_or(1) }
}

/// Fits `text` into `width` columns by dropping its middle: the end of a name says the most.
pub fn elide_middle(text: &str, width: usize) -> Cow<'_, str> {
    if text.width() <= width {
        return Cow::Borrowed(text);
    }
    let Some(room) = width.checked_sub(1) else { return Cow::Borrowed("") };
    let head = bytes_that_fit(text.chars(), room / 3);
    let tail = bytes_that_fit(text.chars().rev(), room - text[..head].width());
    Cow::Owned(format!("{}…{}", &text[..head], &text[text.len() - tail..]))
}

fn bytes_that_fit(letters: impl Iterator<Item = char>, width: usize) -> usize {
    let mut used = 0;
    let fits = |letter: &char| {
        used += most_columns(*letter);
        used <= width
    };
    letters.take_while(fits).map(char::len_utf8).sum()
}

/// `1204` as `1,204`.
pub fn grouped(number: u64) -> String {
    let digits = number.to_string();
    let mut text = String::new();
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// `1 node`, `1,204 nodes`.
pub fn counted(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(number as u64), if number == 1 { "" } else { "s" })
}

/// `832`, `10.2 k`, `3.27 M`.
pub fn compact(number: u64) -> String {
    scaled(number, 1000.0, &["", " k", " M", " G", " T", " P", " E"])
}

/// `1 parameter`, `3.27 M parameters`.
pub fn compactly_counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", compact(number), if number == 1 { "" } else { "s" })
}

/// `832 B`, `12.5 MiB`.
pub fn byte_size(bytes: u64) -> String {
    scaled(bytes, 1024.0, &[" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"])
}

fn scaled(number: u64, step: f64, units: &[&str; 7]) -> String {
    let (mut value, mut unit) = (number as f64, 0);
    while value >= step - 0.5 {
        (value, unit) = (value / step, unit + 1);
    }
    let decimals = if unit == 0 { 0 } else { usize::from(value < 99.95) + usize::from(value < 9.995) };
    format!("{value:.decimals$}{}", units[unit])
}

/// `a, b, c and 4 more`, where `total` counts all the items, shown or not.
pub fn first_few(items: impl IntoIterator<Item = impl AsRef<str>>, total: usize) -> String {
    let mut items = items.into_iter();
    first_few_of(&mut || Some(items.next()?.as_ref().to_owned()), total)
}

/// Not generic, since it has many callers.
fn first_few_of(next: &mut dyn FnMut() -> Option<String>, total: usize) -> String {
    let shown: Vec<_> = std::iter::from_fn(next).take(5).collect();
    match total.saturating_sub(shown.len()) {
        0 => shown.join(", "),
        rest => format!("{} and {} more", shown.join(", "), grouped(rest as u64)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_and_direction_characters_are_spelled_out() {
        assert_eq!(escape("a\x1b[2J\n\u{9b}\u{202e}é"), "a\\x1b[2J\\n\\u{9b}\\u{202e}é");
        assert_eq!(quote_bytes(b"a\"\\\xff"), r#""a\"\\\xff""#);
    }

    #[test]
    fn shell_words_stay_text() {
        let words = ["a/b:0,c", "", "a b", "$(x)'`y`", "a\n'\x1b"].map(shell_word);
        assert_eq!(words, ["a/b:0,c", "''", "'a b'", r"'$(x)'\''`y`'", r"$'a\012\047\033'"]);
    }

    #[test]
    fn long_names_lose_their_middle() {
        assert_eq!(elide_middle("encoder/layer_11/kernel", 13), "enco…1/kernel");
        assert_eq!(elide_middle("日本語の名前", 6), "…名前");
        assert_eq!(elide_middle("name", 0), "");
    }

    #[test]
    fn numbers_keep_three_digits() {
        assert_eq!(
            [compact(832), compact(10_240), compact(3_274_634), compact(999_999)],
            ["832", "10.2 k", "3.27 M", "1.00 M"]
        );
        assert_eq!([byte_size(13_107_200), byte_size(u64::MAX)], ["12.5 MiB", "16.0 EiB"]);
        assert_eq!(counted(1204, "node"), "1,204 nodes");
    }
}
