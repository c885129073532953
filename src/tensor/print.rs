//! A tensor's values as nested lists, and numbers cut to a length that a person takes in.

use std::io::{self, Write};

use super::{Element, Values};
use crate::text::quote_bytes;

/// No line is longer, unless one element is.
const LINE_WIDTH: usize = 100;
/// How many elements decide the width of the columns.
const MEASURED: usize = 1000;
/// Wider elements are not worth aligning.
const MAX_ALIGNED: usize = 40;
/// How much of a string is shown where it is not the only thing to see.
const BRIEF_BYTES: usize = 256;
/// The most that [`Element::fitted`] takes for a float, with its sign.
pub const FITTED_WIDTH: usize = 8;

/// Four significant digits: `0.03125`, `1.5`, `1.000e-7`.
pub fn brief(number: f64) -> String {
    match number.abs() {
        0.0 => "0".to_owned(),
        size @ 1e-3..1e6 => {
            let text = format!("{number:.*}", (3 - size.log10().floor() as i32).max(0) as usize);
            if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.').to_owned() } else { text }
        }
        _ => format!("{number:.3e}").replace(".000e", "e").replace("NaN", "nan"),
    }
}

/// As many digits as fit, so that the points of a column of like numbers line up.
fn fitted(number: f64) -> String {
    let size = number.abs();
    let digits = |decimals: usize| match size {
        1e-3..1e7 => format!("{size:.decimals$}"),
        _ => format!("{size:.decimals$e}"),
    };
    let text = (0..FITTED_WIDTH - 2).rev().map(digits).find(|text| text.len() < FITTED_WIDTH);
    match text.filter(|_| size.is_finite() && size != 0.0) {
        Some(text) => format!("{}{text}", if number < 0.0 { "-" } else { "" }),
        None => brief(number),
    }
}

impl Element {
    /// For a cell of a grid: floats in [`FITTED_WIDTH`] columns, and anything else as [`Element::brief`] gives it.
    pub fn fitted(&self) -> String {
        match *self {
            Self::Float(number) => fitted(number.into()),
            Self::Double(number) => fitted(number),
            _ => self.brief(),
        }
    }

    /// Floats as [`brief`] gives them, the start of a long string, and anything else in full.
    pub fn brief(&self) -> String {
        let complex = |re, im| format!("{}+{}j", brief(re), brief(im)).replace("+-", "-");
        match *self {
            Self::Float(number) => brief(number.into()),
            Self::Double(number) => brief(number),
            Self::Complex64(re, im) => complex(re.into(), im.into()),
            Self::Complex128(re, im) => complex(re, im),
            Self::String(ref bytes) if bytes.len() > BRIEF_BYTES => {
                // Not in the middle of a letter, whose other bytes begin with the bits 10.
                let end = (BRIEF_BYTES - 3..=BRIEF_BYTES).rfind(|&end| bytes[end] >> 6 != 2).unwrap_or(BRIEF_BYTES);
                quote_bytes(&bytes[..end]) + "…"
            }
            _ => self.to_string(),
        }
    }
}

/// One element of a nested list, with what comes between it and the one before.
struct Place {
    index: u64,
    /// How many lists end before it, and begin again.
    breaks: usize,
    after_gap: bool,
}

impl Values {
    /// Writes nested lists with every digit, a row to a line. With an `edge`, each axis shows only that many
    /// items at each end, around `...`.
    pub fn print(&self, out: &mut dyn Write, edge: Option<u64>) -> io::Result<()> {
        let rank = self.dims().len();
        if self.count() == 0 {
            return write!(out, "[]");
        }
        let lengths = self.places(edge).take(MEASURED).map(|place| self.get(place.index).to_string().chars().count());
        let width = lengths.max().filter(|&width| width <= MAX_ALIGNED).unwrap_or(0);
        let mut column = rank;
        write!(out, "{}", "[".repeat(rank))?;
        for Place { index, breaks, after_gap } in self.places(edge) {
            let text = format!("{:>width$}", self.get(index));
            let indent = || " ".repeat(rank - breaks);
            if breaks > 0 {
                let next_line = format!(",\n{}{}", if breaks > 1 { "\n" } else { "" }, indent());
                let gap = if after_gap { format!("...{next_line}") } else { String::new() };
                write!(out, "{}{next_line}{gap}{}", "]".repeat(breaks), "[".repeat(breaks))?;
                column = rank;
            } else if index > 0 {
                let comma = if after_gap { ", ...," } else { "," };
                column += comma.len() + 1;
                if column + text.len() < LINE_WIDTH {
                    write!(out, "{comma} ")?;
                } else {
                    write!(out, "{comma}\n{}", indent())?;
                    column = rank;
                }
            }
            column += text.len();
            out.write_all(text.as_bytes())?;
        }
        write!(out, "{}", "]".repeat(rank))
    }

    /// The start of the nested lists on one line, which ends with `…` once it is `length` letters long.
    pub fn preview(&self, length: usize, text_of: impl Fn(&Element) -> String) -> String {
        if self.count() == 0 {
            return "[]".to_owned();
        }
        let mut line = "[".repeat(self.dims().len());
        for Place { index, breaks, .. } in self.places(None) {
            let between = if index == 0 { String::new() } else { "]".repeat(breaks) + ", " };
            let next = "[".repeat(breaks) + &text_of(&self.get(index));
            line += &between;
            if index > 0 && line.chars().count() + next.chars().count() > length {
                return line + "…";
            }
            line += &next;
        }
        line + &"]".repeat(self.dims().len())
    }

    /// How many elements [`Values::print`] writes.
    pub fn printed_count(&self, edge: Option<u64>) -> u64 {
        let shown = |&size: &u64| edge.map_or(size, |edge| size.min(2 * edge));
        self.dims().iter().map(shown).fold(1, u64::saturating_mul)
    }

    fn places(&self, edge: Option<u64>) -> impl Iterator<Item = Place> {
        let mut position = vec![0; self.dims().len()];
        std::iter::successors(Some(Place { index: 0, breaks: 0, after_gap: false }), move |last| {
            let mut stride = 1;
            for (breaks, (along, &size)) in position.iter_mut().zip(self.dims()).rev().enumerate() {
                *along += 1;
                if *along < size {
                    let skipped = edge.filter(|edge| edge == along).map_or(0, |edge| size.saturating_sub(2 * edge));
                    *along += skipped;
                    return Some(Place { index: last.index + 1 + skipped * stride, breaks, after_gap: skipped > 0 });
                }
                (*along, stride) = (0, stride * size);
            }
            None
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tensor::samples::counting;

    fn printed(dims: &[u64], edge: Option<u64>) -> String {
        let mut text = Vec::new();
        counting(dims).print(&mut text, edge).unwrap();
        String::from_utf8(text).unwrap()
    }

    #[test]
    fn lists_nest_as_deep_as_the_rank() {
        assert_eq!([printed(&[], None), printed(&[2, 0], None), printed(&[3], None)], ["0", "[]", "[0, 1, 2]"]);
        assert_eq!(printed(&[2, 2, 3], None), "[[[ 0,  1,  2],\n  [ 3,  4,  5]],\n\n [[ 6,  7,  8],\n  [ 9, 10, 11]]]");
        assert!(printed(&[200], None).lines().all(|line| line.len() <= LINE_WIDTH));
    }

    #[test]
    fn the_middle_of_each_long_axis_can_be_left_out() {
        assert_eq!(printed(&[5, 4], Some(1)), "[[ 0, ...,  3],\n ...,\n [16, ..., 19]]");
        assert_eq!(printed(&[4], Some(2)), "[0, 1, 2, 3]");
    }

    #[test]
    fn a_preview_is_one_line_that_says_when_it_is_cut() {
        let preview = |dims: &[u64], length| counting(dims).preview(length, Element::brief);
        assert_eq!([preview(&[2, 2], 99), preview(&[9, 2], 15)], ["[[0, 1], [2, 3]]", "[[0, 1], [2, 3], …"]);
        assert_eq!([preview(&[], 0), preview(&[3, 0], 9)], ["0", "[]"]);
        let long = Element::String(format!("a{}", "é".repeat(999)).into());
        assert_eq!(long.brief(), format!("\"a{}\"…", "é".repeat(127)));
    }

    #[test]
    fn fitted_numbers_fill_their_column_and_never_round_to_zero() {
        let numbers = [-0.031_254, 9.999_999, 1234.56, -1.234e-4, 1e-300, 9_999_999.9, -0.0, f64::NAN];
        assert_eq!(numbers.map(fitted), ["-0.03125", "10.0000", "1234.56", "-1.23e-4", "1e-300", "1e7", "0", "nan"]);
    }

    #[test]
    fn brief_numbers_keep_four_digits() {
        let numbers = [0.031_254, -1.5, 100.0, 123_456.7, 1e-7, 1.234_56e30, f64::NAN, -f64::INFINITY];
        assert_eq!(numbers.map(brief), ["0.03125", "-1.5", "100", "123457", "1e-7", "1.235e30", "nan", "-inf"]);
    }
}
