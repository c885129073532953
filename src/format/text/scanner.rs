//! The tokens of the text format, read straight from the bytes.

use crate::limits::MAX_TEXT_DEPTH;
use crate::text::quote_bytes;

pub struct Scanner<'a> {
    text: &'a [u8],
    at: usize,
    /// The first place where the text has something that protobuf's own parsers refuse, and what that is.
    pub leniency: Option<(usize, &'static str)>,
}

pub struct Syntax {
    pub at: usize,
    pub problem: String,
    /// The text ran out, as it does when a file is cut short.
    pub ended: bool,
}

/// Boxed, so that the results on the hot path stay small.
pub type Scanned<T> = Result<T, Box<Syntax>>;

static IN_WORD: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0);
    while byte < 128 {
        table[byte as usize] = matches!(byte, b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'.' | b'+' | b'-');
        byte += 1u8;
    }
    table
};

impl<'a> Scanner<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { text, at: 0, leniency: None }
    }

    /// Notes that `what`, at this position, was accepted.
    #[cold]
    pub fn tolerate(&mut self, at: usize, what: &'static str) {
        self.leniency.get_or_insert((at, what));
    }

    #[cold]
    fn skip_odd(&mut self, length: usize, what: &'static str) {
        self.tolerate(self.at, what);
        self.at += length;
    }

    fn skip_comment(&mut self) {
        self.at += memchr::memchr2(b'\n', b'\r', self.rest()).unwrap_or(self.rest().len());
        if matches!(self.rest(), [b'\r', next, ..] if !matches!(next, b'\n' | b'\r')) {
            self.tolerate(self.at, "a comment that ends in a carriage return alone");
        }
    }

    pub fn position(&self) -> usize {
        self.at
    }

    pub fn rest(&self) -> &'a [u8] {
        &self.text[self.at..]
    }

    /// Counted from 1, the column in characters.
    pub fn line_and_column(&self, at: usize) -> (usize, usize) {
        let before = &self.text[..at];
        let ending = if memchr::memchr(b'\n', self.text).is_some() { b'\n' } else { b'\r' };
        let line = &before[memchr::memrchr(ending, before).map_or(0, |end| end + 1)..];
        (memchr::memchr_iter(ending, before).count() + 1, line.iter().filter(|&&byte| byte & 0xc0 != 0x80).count() + 1)
    }

    /// The next byte that is neither blank nor comment.
    #[inline]
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.text.get(self.at)? {
                b' ' | b'\t'..=b'\r' => self.at += 1,
                b'#' => self.skip_comment(),
                byte @ b'!'..=b'~' => return Some(byte),
                // Pasting from a web page brings no-break and zero-width spaces, and joining files brings marks.
                byte => match self.rest() {
                    [0xc2, 0xa0, ..] => self.skip_odd(2, "a no-break space"),
                    [0xa0, ..] => self.skip_odd(1, "a no-break space"),
                    [0xef, 0xbb, 0xbf, ..] => self.skip_odd(3, "a byte order mark"),
                    [0xe2, 0x80, 0x8b, ..] => self.skip_odd(3, "a zero-width space"),
                    [0x1a] => self.skip_odd(1, "a Ctrl-Z"),
                    _ => return Some(byte),
                },
            }
        }
    }

    #[inline]
    pub fn eat(&mut self, wanted: u8) -> bool {
        let found = self.peek() == Some(wanted);
        self.at += usize::from(found);
        found
    }

    /// Consumes `{` or `<`, and returns the byte that will close it.
    pub fn open_block(&mut self) -> Option<u8> {
        if self.eat(b'{') { Some(b'}') } else { self.eat(b'<').then_some(b'>') }
    }

    pub fn skip_separator(&mut self) {
        let _ = self.eat(b',') || self.eat(b';');
    }

    /// A name, number or enum value. Empty if none comes next.
    #[inline]
    pub fn word(&mut self) -> &'a [u8] {
        self.peek();
        let rest = self.rest();
        let length = rest.iter().position(|&byte| !IN_WORD[usize::from(byte)]).unwrap_or(rest.len());
        self.at += length;
        &rest[..length]
    }

    /// A plain name, or an extension's or `Any`'s name in brackets.
    #[inline]
    pub fn field_name(&mut self) -> Scanned<&'a [u8]> {
        let name = match (self.peek(), self.rest()) {
            (Some(b'['), rest) => {
                memchr::memchr2(b']', b'\n', rest).filter(|&end| rest[end] == b']').map(|end| &rest[..=end])
            }
            (Some(b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'0'..=b'9'), _) => return Ok(self.word()),
            _ => None,
        };
        name.inspect(|name| self.at += name.len()).ok_or_else(|| self.expected("a field name"))
    }

    /// Appends one string, or several that are adjacent, unescaped.
    pub fn string(&mut self, out: &mut Vec<u8>) -> Scanned<()> {
        if !matches!(self.peek(), Some(b'"' | b'\'')) {
            return Err(self.expected("a string in quotes"));
        }
        while let Some(quote @ (b'"' | b'\'')) = self.peek() {
            let opened = self.at;
            self.at += 1;
            loop {
                let rest = self.rest();
                // Tensor content is nearly all escapes, where setting up a search costs more than it saves.
                let plain = if rest.first() == Some(&b'\\') {
                    0
                } else {
                    memchr::memchr3(quote, b'\\', b'\n', rest).unwrap_or(rest.len())
                };
                out.extend_from_slice(&rest[..plain]);
                self.at += plain;
                match rest.get(plain) {
                    Some(b'\\') => self.escape(out)?,
                    Some(&byte) if byte == quote => break,
                    other => {
                        return Err(Box::new(Syntax {
                            at: opened,
                            problem: "this string is never closed".into(),
                            ended: other.is_none(),
                        }));
                    }
                }
            }
            self.at += 1;
        }
        Ok(())
    }

    fn escape(&mut self, out: &mut Vec<u8>) -> Scanned<()> {
        let after = &self.text[self.at + 1..];
        let length = super::scalar::unescape(after, out).ok_or_else(|| {
            let problem = format!("{} is not an escape", quote_bytes(&self.rest()[..after.len().min(1) + 1]));
            Box::new(Syntax { at: self.at, problem, ended: after.len() < 2 })
        })?;
        self.at += 1 + length;
        Ok(())
    }

    /// Passes over the value of a field that the schema lacks, going by its syntax alone.
    pub fn skip_value(&mut self, depth: usize) -> Scanned<()> {
        let has_colon = self.eat(b':');
        let skip_one = |scanner: &mut Self| match (scanner.open_block(), scanner.peek()) {
            (Some(close), _) => scanner
                .block(close, depth + 1, |scanner| scanner.field_name().and_then(|_| scanner.skip_value(depth + 1))),
            _ if !has_colon => Err(scanner.expected("a colon or a block")),
            (None, Some(b'"' | b'\'')) => scanner.string(&mut Vec::new()),
            (None, _) if scanner.word().is_empty() => Err(scanner.expected("a value")),
            (None, _) => Ok(()),
        };
        self.one_or_list(skip_one)
    }

    /// Calls `element` for a single value, or for each one in `[a, b]`.
    #[inline]
    pub fn one_or_list(&mut self, mut element: impl FnMut(&mut Self) -> Scanned<()>) -> Scanned<()> {
        if !self.eat(b'[') {
            return element(self);
        }
        while !self.eat(b']') {
            element(self)?;
            match (self.eat(b','), self.peek() == Some(b']')) {
                (false, false) => return Err(self.expected("a comma or ]")),
                (true, true) => self.tolerate(self.at, "a comma at the end of a list"),
                _ => {}
            }
        }
        Ok(())
    }

    /// Calls `field` for each field of the block that was just opened, and consumes its `close`.
    #[inline]
    pub fn block(&mut self, close: u8, depth: usize, mut field: impl FnMut(&mut Self) -> Scanned<()>) -> Scanned<()> {
        let opened = self.at.saturating_sub(1);
        if depth > MAX_TEXT_DEPTH {
            return Err(Box::new(Syntax {
                at: opened,
                problem: format!("blocks nest more than {MAX_TEXT_DEPTH} deep"),
                ended: false,
            }));
        }
        while !self.eat(close) {
            if self.peek().is_none() {
                return Err(Box::new(Syntax { at: opened, problem: "this block is never closed".into(), ended: true }));
            }
            field(self)?;
            self.skip_separator();
        }
        Ok(())
    }

    #[cold]
    pub fn expected(&mut self, what: &str) -> Box<Syntax> {
        self.peek();
        self.expected_at(self.at, what)
    }

    #[cold]
    pub fn expected_at(&self, at: usize, what: &str) -> Box<Syntax> {
        let rest = &self.text[at..];
        let token = &rest[..rest.iter().take(24).take_while(|byte| !byte.is_ascii_whitespace()).count()];
        let found = if token.is_empty() { "the end of the file".to_owned() } else { quote_bytes(token) };
        let ended = rest.iter().all(|&byte| IN_WORD[usize::from(byte)]);
        Box::new(Syntax { at, problem: format!("expected {what}, found {found}"), ended })
    }
}
