//! Numbers as a spreadsheet writes them in any country: `1234.5`, `1,234.5`, `1.234,5` or `1 234,5`.
//!
//! `1,234` may be a little over one or over a thousand. The file's other cells decide, and if none does it is refused.
//! `1.234` is a little over one, unless other cells show that the decimal mark is a comma.

use crate::error::{Error, Result};
use crate::run::inputs::expected::Written;
use crate::text::elide_middle;

/// What programs write for a value that is missing.
const MISSING: [&str; 7] = ["na", "n/a", "#n/a", "null", "none", "-", "?"];
/// They group digits wherever they are used.
const SPACERS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];

/// The decimal marks that a file's cells prove it to use.
#[derive(Clone, Copy, Default)]
pub struct Notation {
    has_point: bool,
    has_comma: bool,
}

/// Whether a cell is a number, or stands for one that is missing, and so is no heading.
pub fn could_be_data(cell: &str) -> bool {
    let unadorned = cell.trim_matches(|letter: char| !letter.is_alphanumeric());
    let is_number = |text| ['.', ','].iter().any(|&mark| with_mark(text, mark).is_some());
    is_number(cell) || is_number(unadorned) || MISSING.iter().any(|word| cell.eq_ignore_ascii_case(word))
}

impl Notation {
    pub fn of<'a>(cells: impl Iterator<Item = &'a str>) -> Self {
        let mut notation = Self::default();
        for cell in cells {
            match (with_mark(cell, '.'), with_mark(cell, ',')) {
                (Some(_), None) => notation.has_point = true,
                (None, Some(_)) => notation.has_comma = true,
                _ => {}
            }
        }
        notation
    }

    pub fn parse(self, cell: &str) -> Result<Written> {
        let shown = || elide_middle(cell, 40);
        match (with_mark(cell, '.'), with_mark(cell, ',')) {
            (None, None) if cell.is_empty() => Err(Error::new("the cell is empty").advise("Fill it in, or write nan.")),
            (None, None) => Err(Error::new(format!("\"{}\" is not a number", shown()))
                .advise("Below the header, every cell must be a plain number, with no unit or label.")),
            (Some(only), None) | (None, Some(only)) => Ok(only),
            (Some(by_point), Some(by_comma)) => match (self.has_point, self.has_comma) {
                _ if by_point == by_comma || !cell.contains(['.', ',']) => Ok(by_point),
                (false, true) => Ok(by_comma),
                (true, false) => Ok(by_point),
                (false, false) if !cell.contains(',') => Ok(by_point),
                _ => Err(Error::new(format!("{} may be {} or {}", shown(), by_point.real(), by_comma.real()))
                    .advise("Save the numbers with a decimal point and no thousands separator.")),
            },
        }
    }
}

/// The cell's value if `mark` is the decimal mark, and the other of `.` and `,` groups thousands.
fn with_mark(cell: &str, mark: char) -> Option<Written> {
    if let Some(plain) = Written::parse(cell).filter(|_| mark == '.' || !cell.contains('.')) {
        return Some(plain);
    }
    let cell = cell.replace('\u{2212}', "-");
    let (whole, fraction) = cell.split_once(mark).map_or((&*cell, None), |(whole, rest)| (whole, Some(rest)));
    let digits = whole.trim_start_matches(['+', '-']);
    let groups: Vec<_> = digits.split(|letter| matches!(letter, '.' | ',') || SPACERS.contains(&letter)).collect();
    let is_group = |group: &&str| group.len() == 3 && group.bytes().all(|byte| byte.is_ascii_digit());
    let leads = (1..=3).contains(&groups[0].len()) && !groups[0].starts_with('0');
    if groups.len() > 1 && !(leads && groups[1..].iter().all(is_group)) {
        return None;
    }
    let (sign, point) = (&whole[..whole.len() - digits.len()], if fraction.is_some() { "." } else { "" });
    Written::parse(&format!("{sign}{}{point}{}", groups.concat(), fraction.unwrap_or_default()))
}
