//! Regular expressions in the syntax of RE2, which TensorFlow uses.

use bytes::Bytes;
use regex::bytes::Regex;

use crate::error::{Error, Result};
use crate::run::memory;

pub struct Pattern(Regex);

impl Pattern {
    pub fn new(pattern: &[u8]) -> Result<Self> {
        Self::compile(pattern, "", "")
    }

    /// One that matches only a whole string.
    pub fn whole(pattern: &[u8]) -> Result<Self> {
        Self::compile(pattern, r"\A(?:", r")\z")
    }

    fn compile(pattern: &[u8], before: &str, after: &str) -> Result<Self> {
        let pattern = String::from_utf8_lossy(pattern);
        let compiled = Regex::new(&format!("{before}{}{after}", translate(&pattern)));
        compiled.map(Self).map_err(|_| Error::unsupported(format!("the pattern {pattern} is not supported")))
    }

    pub fn matches(&self, text: &[u8]) -> bool {
        self.0.is_match(text)
    }

    /// In `rewrite`, `\1` to `\9` stand for the groups and `\0` for the match.
    pub fn replace(&self, text: &[u8], rewrite: &[u8], replaces_all: bool) -> Result<Bytes> {
        let (mut out, mut done) = (Vec::new(), 0);
        for groups in self.0.captures_iter(text).take(if replaces_all { usize::MAX } else { 1 }) {
            let splits_letter = |at: usize| text.get(at).is_some_and(|byte| byte & 0xc0 == 0x80);
            let Some(found) = groups.get(0).filter(|found| !(found.is_empty() && splits_letter(found.start()))) else {
                continue;
            };
            memory::require_room(out.len().saturating_add(rewrite.len().saturating_mul(found.len() + 1)), 1)?;
            out.extend(&text[done..found.start()]);
            let mut bytes = rewrite.iter().copied();
            while let Some(byte) = bytes.next() {
                match if byte == b'\\' { bytes.next() } else { None } {
                    Some(digit @ b'0'..=b'9') => {
                        out.extend(groups.get((digit - b'0').into()).map_or(&[][..], |it| it.as_bytes()))
                    }
                    _ => out.push(byte),
                }
            }
            done = found.end();
        }
        out.extend(&text[done..]);
        Ok(out.into())
    }
}

/// In RE2 `\w`, `\d`, `\s` and `\b` know only ASCII, `\<` is a plain `<`, and a class has no classes or operators in it.
fn translate(pattern: &str) -> String {
    let (mut out, mut rest, mut class_start) = (String::new(), pattern, None);
    while let Some(letter) = rest.chars().next() {
        let mut length = letter.len_utf8();
        match (letter, class_start) {
            ('\\', _) => {
                length += rest[1..].chars().next().map_or(0, char::len_utf8);
                out.push_str(translate_escape(&rest[..length]));
            }
            ('[', None) => {
                length += usize::from(rest.starts_with("[^"));
                out.push_str(&rest[..length]);
                class_start = Some(out.len());
            }
            ('[', Some(_)) if rest.starts_with("[:") && rest.contains(":]") => {
                length = rest.find(":]").map_or(length, |end| end + 2);
                out.push_str(&rest[..length]);
            }
            (']', Some(start)) if start < out.len() => {
                out.push(letter);
                class_start = None;
            }
            ('[' | ']' | '&' | '~', Some(_)) => out.extend(['\\', letter]),
            ('-', Some(_)) if out.ends_with('-') && !out.ends_with(r"\-") => out.push_str(r"\-"),
            _ => out.push(letter),
        }
        rest = &rest[length..];
    }
    out
}

fn translate_escape(escape: &str) -> &str {
    match escape {
        r"\w" => "[0-9A-Za-z_]",
        r"\W" => "[^0-9A-Za-z_]",
        r"\d" => "[0-9]",
        r"\D" => "[^0-9]",
        r"\s" => r"[\t\n\f\r ]",
        r"\S" => r"[^\t\n\f\r ]",
        r"\b" => r"(?-u:\b)",
        r"\B" => r"(?-u:\B)",
        r"\<" | r"\>" => &escape[1..],
        _ => escape,
    }
}
