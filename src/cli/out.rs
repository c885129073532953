//! Standard output and standard error: escaped, aligned, and coloured only on a terminal.

use std::io::{self, BufWriter, IsTerminal, Stdout, Write};
use std::ops::Range;
use std::path::Path;

use clap::builder::styling::{AnsiColor, Style};
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use super::hints::as_flag;
use crate::error::{Error, Result};
use crate::tensor::{DType, Shape};
use crate::text::{escape, is_unprintable};

pub const PLAIN: Style = Style::new();
pub const STRONG: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const OP: Style = AnsiColor::Cyan.on_default();
pub const TYPE: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const WARN: Style = AnsiColor::Yellow.on_default().bold();

/// One long name must not push every other row's columns off the screen.
const MAX_PADDED_WIDTH: usize = 64;

pub struct Out {
    writer: BufWriter<Pipe>,
    coloured: bool,
}

/// Standard output, whose reader may go away.
struct Pipe {
    stdout: Stdout,
    /// What nobody reads is dropped, and the command goes on. Otherwise the command is stopped.
    drops_unread: bool,
}

impl Pipe {
    fn forgive<T>(&self, outcome: io::Result<T>, in_its_place: T) -> io::Result<T> {
        match outcome {
            Err(error) if self.drops_unread && error.kind() == io::ErrorKind::BrokenPipe => Ok(in_its_place),
            other => other,
        }
    }
}

impl Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.forgive((&self.stdout).write(bytes), bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.forgive((&self.stdout).flush(), ())
    }
}

fn wants_colour(stream: &impl IsTerminal) -> bool {
    let variable = |name| std::env::var_os(name).unwrap_or_default();
    stream.is_terminal() && variable("NO_COLOR").is_empty() && variable("TERM") != "dumb"
}

fn checked(written: io::Result<()>) -> Result<()> {
    match written {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(Error::stopped()),
        _ => written.map_err(|error| {
            error.downcast::<Error>().unwrap_or_else(|error| Error::io(Path::new("standard output"), &error))
        }),
    }
}

impl Out {
    pub fn new() -> Self {
        let pipe = Pipe { stdout: io::stdout(), drops_unread: false };
        Self { writer: BufWriter::with_capacity(1 << 16, pipe), coloured: wants_colour(&io::stdout()) }
    }

    /// For a command whose exit status is its answer, which a closed pipe must not change.
    pub fn even_if_unread(&mut self) -> &mut Self {
        self.writer.get_mut().drops_unread = true;
        self
    }

    /// Writes whatever `fill` writes, unescaped.
    pub fn raw(&mut self, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        checked(fill(&mut self.writer))
    }

    pub fn line(&mut self, style: Style, text: &str) -> Result<()> {
        self.write_table("", &[style], 1, &|_, _| text)
    }

    /// A blank line and a title.
    pub fn heading(&mut self, title: &str) -> Result<()> {
        self.line(PLAIN, "").and_then(|()| self.line(STRONG, title))
    }

    /// Aligned columns, each with its style. A column that is empty in every row takes no room.
    pub fn table<const N: usize>(
        &mut self,
        indent: &str,
        styles: [Style; N],
        rows: impl IntoIterator<Item = [impl AsRef<str>; N]>,
    ) -> Result<()> {
        let rows: Vec<_> = rows.into_iter().collect();
        self.write_table(indent, &styles, rows.len(), &|row, column| rows[row][column].as_ref())
    }

    fn write_table<'t>(
        &mut self,
        indent: &str,
        styles: &[Style],
        rows: usize,
        cell: &dyn Fn(usize, usize) -> &'t str,
    ) -> Result<()> {
        let width_of = |column| (0..rows).map(|row| escape(cell(row, column)).width()).max().unwrap_or(0);
        let widths: Vec<_> = (0..styles.len()).map(|column| width_of(column).min(MAX_PADDED_WIDTH)).collect();
        checked((0..rows).try_for_each(|row| {
            // Padding is owed until more text follows, so that no line ends in blanks.
            let mut owed = indent.len();
            for (column, width) in widths.iter().enumerate().filter(|(_, width)| **width > 0) {
                let (text, style) = (escape(cell(row, column)), if self.coloured { styles[column] } else { PLAIN });
                if !text.is_empty() {
                    write!(self.writer, "{:owed$}{style}{text}{style:#}", "")?;
                    owed = 0;
                }
                owed += width.saturating_sub(text.width()) + 2;
            }
            writeln!(self.writer)
        }))
    }

    /// One line of JSON. To stream a long list, pass a [`super::json::List`].
    pub fn json(&mut self, value: &impl Serialize) -> Result<()> {
        let written = value.serialize(&mut serde_json::Serializer::with_formatter(&mut self.writer, EscapeUnprintable));
        checked(written.map_err(io::Error::from).and_then(|()| writeln!(self.writer)))
    }

    pub fn finish(&mut self) -> Result<()> {
        checked(self.even_if_unread().writer.flush())
    }
}

/// JSON itself escapes only the ASCII control characters, but a terminal also obeys others.
struct EscapeUnprintable;

impl serde_json::ser::Formatter for EscapeUnprintable {
    fn write_string_fragment<W: Write + ?Sized>(&mut self, writer: &mut W, fragment: &str) -> io::Result<()> {
        if fragment.bytes().all(|byte| byte < 0x7f) {
            return writer.write_all(fragment.as_bytes());
        }
        fragment.chars().try_for_each(|letter| {
            if is_unprintable(letter) { write!(writer, "\\u{:04x}", letter as u32) } else { write!(writer, "{letter}") }
        })
    }
}

/// Pads the numbers in these columns of a table, so that their last digits line up.
pub fn align_right<const N: usize>(rows: &mut [[String; N]], columns: Range<usize>) {
    for column in columns {
        let width = rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
        let cells = rows.iter_mut().map(|row| &mut row[column]).filter(|cell| !cell.is_empty());
        cells.for_each(|cell| *cell = format!("{cell:>width$}"));
    }
}

/// `float32 [?, 10]`, with `?` for what is unknown.
pub fn type_text(dtype: Option<DType>, shape: &Shape) -> String {
    format!("{} {shape}", dtype.map_or("?", DType::name))
}

pub fn note(text: &str) {
    tell(DIM, "note", text);
}

pub fn warning(text: &str) {
    tell(WARN, "warning", text);
}

pub fn error(error: &Error) {
    tell(BAD, "error", &error.cause);
    if let Some(advice) = error.remedy(as_flag) {
        let _ = writeln!(io::stderr(), "  {}", escape(&advice));
    }
}

fn tell(style: Style, label: &str, text: &str) {
    let style = if wants_colour(&io::stderr()) { style } else { PLAIN };
    // With standard error closed there is nowhere left to complain.
    let _ = writeln!(io::stderr(), "{style}{label}:{style:#} {}", escape(text));
}
