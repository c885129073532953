//! Cutting text into rows and cells, by whichever separator it uses.

use crate::error::{Error, Result};
use crate::text::counted;

/// A comma comes last, since it may be the decimal mark between any of the others.
const SEPARATORS: [u8; 4] = [b'\t', b';', b'|', b','];
/// How many lines from the end tell the separator. Those at the start may be a title.
const SAMPLED_LINES: usize = 50;

pub struct Row {
    pub line: usize,
    /// Without the empty ones at the end.
    pub cells: Vec<String>,
}

impl Row {
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }
}

/// Empty rows are left out. Where the cells are numbers, so are comments, and blanks may be the separator.
pub fn split(text: &str, are_numbers: bool) -> Result<Vec<Row>> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let text = text.trim_end_matches('\u{1a}');
    // Excel reads and writes a first line such as `sep=;`.
    let stated = text.strip_prefix("sep=").and_then(|rest| rest.bytes().next()).filter(u8::is_ascii);
    let separator = stated.or_else(|| separator_of(text, are_numbers));
    let mut rows = match separator {
        None if are_numbers && !text.contains('"') => split_at_blanks(text),
        _ => split_at(text, separator.unwrap_or(b','))?,
    };
    for row in &mut rows {
        if are_numbers {
            row.cells.iter_mut().for_each(|cell| *cell = cell.trim().trim_matches('"').trim().to_owned());
        }
        row.cells.truncate(row.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1));
    }
    let is_remark = |row: &Row| stated.is_some() && row.line == 1 || are_numbers && is_comment(row.cell(0));
    rows.retain(|row| !row.cells.is_empty() && !is_remark(row));
    Ok(rows)
}

/// A spreadsheet's errors, such as `#N/A` and `#DIV/0!`, begin like a comment.
fn is_comment(text: &str) -> bool {
    let is_error = ["#N/A", "#DIV/", "#VALUE", "#REF", "#NAME", "#NUM", "#NULL"].iter().any(|it| text.starts_with(it));
    text.starts_with('#') && !is_error
}

/// The first that at least half of the lines have outside quotes.
fn separator_of(text: &str, are_numbers: bool) -> Option<u8> {
    let tells = |line: &&str| if are_numbers { starts_with_number(line) } else { !line.is_empty() };
    let mut lines: Vec<_> = text.lines().rev().filter(tells).take(SAMPLED_LINES).collect();
    if lines.is_empty() {
        lines = text.lines().take(SAMPLED_LINES).collect();
    }
    let has =
        |line: &str, separator: u8| line.split('"').step_by(2).any(|part| part.trim().as_bytes().contains(&separator));
    let is_common =
        |&separator: &u8| 2 * lines.iter().filter(|line| has(line, separator)).count() >= lines.len().max(1);
    SEPARATORS.into_iter().find(is_common)
}

fn starts_with_number(line: &str) -> bool {
    let first = line.chars().find(|&letter| letter.is_alphanumeric() || letter == '#');
    first.is_some_and(|letter| letter.is_ascii_digit())
}

fn split_at_blanks(text: &str) -> Vec<Row> {
    let row =
        |(line, text): (usize, &str)| Row { line, cells: text.split_ascii_whitespace().map(str::to_owned).collect() };
    (1..).zip(text.lines()).map(row).collect()
}

fn split_at(text: &str, separator: u8) -> Result<Vec<Row>> {
    let mut reader =
        csv::ReaderBuilder::new().has_headers(false).flexible(true).delimiter(separator).from_reader(text.as_bytes());
    let mut rows = Vec::new();
    for record in reader.records() {
        let record = record.map_err(|error| Error::new(format!("it is not valid CSV: {error}")))?;
        // A record's position is that of the empty lines before it.
        let (line, start) = record.position().map_or((1, 0), |at| (at.line() as usize, at.byte() as usize));
        let skipped = text.as_bytes().iter().skip(start).take_while(|&&byte| byte == b'\n').count();
        rows.push(Row { line: line + skipped, cells: record.iter().map(str::to_owned).collect() });
    }
    Ok(rows)
}

/// The columns in which any row has a value. All rows must end at the same one.
pub fn used_columns(rows: &[Row]) -> Result<Vec<usize>> {
    let Some(first) = rows.first() else { return Ok(Vec::new()) };
    if let Some(odd) = rows.iter().find(|row| row.cells.len() != first.cells.len()) {
        let (found, usual) = (counted(odd.cells.len(), "cell"), first.cells.len());
        return Err(Error::new(format!("line {} has {found}, and line {} has {usual}", odd.line, first.line))
            .advise("Give every row a value in each column, and delete any line that is not data."));
    }
    Ok((0..first.cells.len()).filter(|&column| rows.iter().any(|row| !row.cell(column).is_empty())).collect())
}
