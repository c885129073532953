//! The spellings of numbers, booleans and string escapes.

use std::str::FromStr;

/// Decimal, `0x10` or `010`, with an optional sign.
pub fn integer(word: &[u8]) -> Option<i128> {
    let (negative, digits) = match word {
        [b'-', rest @ ..] => (true, rest),
        [b'+', rest @ ..] => (false, rest),
        _ => (false, word),
    };
    let (radix, digits) = match digits {
        [b'0', b'x' | b'X', rest @ ..] => (16, rest),
        [b'0', rest @ ..] if !rest.is_empty() => (8, rest),
        _ => (10, digits),
    };
    let add_digit = |value: u64, &digit: &u8| {
        value.checked_mul(radix.into())?.checked_add(char::from(digit).to_digit(radix)?.into())
    };
    let magnitude = i128::from(digits.iter().try_fold(0, add_digit).filter(|_| !digits.is_empty())?);
    Some(if negative { -magnitude } else { magnitude })
}

/// What Rust parses, which covers `inf`, `nan`, `.5` and `5.`, and the same with a trailing `f`.
pub fn float<F: FromStr>(word: &[u8]) -> Option<F> {
    let word = str::from_utf8(word).ok()?;
    word.parse().ok().or_else(|| word.strip_suffix(['f', 'F'])?.parse().ok())
}

pub fn boolean(word: &[u8]) -> Option<bool> {
    match word {
        b"true" | b"True" | b"t" | b"1" => Some(true),
        b"false" | b"False" | b"f" | b"0" => Some(false),
        _ => None,
    }
}

/// Appends what the escape after a backslash stands for, and returns how many bytes it takes.
#[inline]
pub fn unescape(after: &[u8], out: &mut Vec<u8>) -> Option<usize> {
    let (byte, length) = match *after.first()? {
        b'0'..=b'7' => digits(after, 8, 3),
        b'x' | b'X' => {
            Some(digits(&after[1..], 16, 2)).filter(|found| found.1 > 0).map(|(value, length)| (value, length + 1))?
        }
        b'u' | b'U' => {
            let (letter, length) = code_point(after)?;
            out.extend_from_slice(letter.encode_utf8(&mut [0; 4]).as_bytes());
            return Some(length);
        }
        b'a' => (7, 1),
        b'b' => (8, 1),
        b't' => (9, 1),
        b'n' => (10, 1),
        b'v' => (11, 1),
        b'f' => (12, 1),
        b'r' => (13, 1),
        same @ (b'\\' | b'\'' | b'"' | b'?') => (same.into(), 1),
        _ => return None,
    };
    out.push(u8::try_from(byte).ok()?);
    Some(length)
}

/// The value and the number of up to `most` leading digits.
#[inline]
fn digits(text: &[u8], radix: u32, most: usize) -> (u32, usize) {
    let found = text.iter().take(most).map_while(|&digit| char::from(digit).to_digit(radix));
    found.fold((0, 0), |(value, length), digit| (value * radix + digit, length + 1))
}

/// `uXXXX`, `UXXXXXXXX`, or a surrogate pair.
fn code_point(after: &[u8]) -> Option<(char, usize)> {
    let exactly =
        |text: &[u8], count| Some(digits(text, 16, count)).filter(|found| found.1 == count).map(|found| found.0);
    let count = if after[0] == b'u' { 4 } else { 8 };
    let first = exactly(&after[1..], count)?;
    if let Some(letter) = char::from_u32(first) {
        return Some((letter, count + 1));
    }
    let second = exactly(after[count + 1..].strip_prefix(b"\\u")?, 4)?;
    Some((char::decode_utf16([u16::try_from(first).ok()?, second as u16]).next()?.ok()?, count + 7))
}
