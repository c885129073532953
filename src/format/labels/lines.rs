//! Labels on lines: bare, each with its number, or as the rows of a table.

use super::{ID_KEYS, NAME_KEYS, by_id, key, unreadable};
use crate::error::Result;

const SEPARATORS: [char; 4] = ['\t', ';', '|', ','];
/// How many lines of titles may stand above a table, or above numbered lines.
const MAX_TITLES: usize = 4;

type Names = Vec<String>;

/// The readings, the likeliest first.
pub fn read(text: &str) -> Result<Vec<Names>> {
    let all: Vec<_> = text.trim_end().lines().map(str::trim).collect();
    let is_blank = |line: &str| line.len() != 1 && line.chars().all(|letter| SEPARATORS.contains(&letter));
    let is_remark =
        |line: &str| line.starts_with("# ") || line.starts_with("sep=") || matches!(line, "{" | "}" | "[" | "]");
    let filled: Vec<_> = all.iter().copied().filter(|line| !is_blank(line)).collect();
    let content: Vec<_> = filled.iter().copied().filter(|line| !is_remark(line)).collect();
    let starts = || (0..content.len().min(MAX_TITLES + 1)).map(|titles| &content[titles..]);
    if let Some(names) = starts().find_map(table) {
        return Ok(vec![names?]);
    }
    if let Some(names) = python_list(&content.join(" ")) {
        return Ok(vec![names]);
    }
    let bare = |lines: &[&str]| lines.iter().map(|line| unquoted(line)).collect::<Names>();
    let mut readings = Vec::new();
    if let Some((lines, entries)) = starts().find_map(|lines| Some((lines, numbered(lines, content.len())?))) {
        let is_in_order = entries.is_sorted_by_key(|entry| entry.0);
        let starts_at_zero = entries.iter().any(|entry| entry.0 == 0);
        match by_id(entries) {
            Err(error) if starts_at_zero => return Err(error),
            Err(_) => {}
            // Lines that are numbered from 0 say where they belong, whatever their order.
            Ok(names) if starts_at_zero => return Ok(vec![names]),
            Ok(names) if !is_in_order && names.len() == lines.len() + 1 => {
                return Ok(vec![names.clone(), names[1..].to_vec()]);
            }
            // `1 star` may be a name, with no number before it.
            Ok(names) => readings.push(names),
        }
    }
    readings.extend([bare(&all), bare(&filled), bare(&content)]);
    match content[..] {
        [only] => readings.splice(..0, separator_of(only).map(|separator| cells(only, separator))).for_each(drop),
        [heading, ref rest @ ..] if NAME_KEYS.contains(&&*key(heading)) => readings.push(bare(rest)),
        _ => {}
    }
    Ok(readings)
}

/// `None` unless the first line has the headings of several columns, one of which is that of the names.
fn table(lines: &[&str]) -> Option<Result<Names>> {
    let (first, rows) = lines.split_first().filter(|(_, rows)| !rows.is_empty())?;
    let separator = separator_of(first)?;
    let headings: Vec<_> = cells(first, separator).iter().map(|heading| key(heading)).collect();
    // The first row of `0,label` and `1,sticker` is no heading.
    headings.iter().all(|heading| whole_number(heading).is_none()).then_some(())?;
    let columns = |keys: &'static [&str]| keys.iter().filter_map(|wanted| headings.iter().position(|it| it == wanted));
    columns(&NAME_KEYS).next()?;
    let rows: Vec<_> = rows.iter().map(|row| cells(row, separator)).collect();
    if rows.iter().any(|row| row.len() > headings.len()) {
        return Some(Err(unreadable("a row has more cells than there are headings")));
    }
    let numbers = |column: usize| rows.iter().map(|row| whole_number(row.get(column)?)).collect::<Option<Vec<_>>>();
    let name_column = columns(&NAME_KEYS).find(|&column| numbers(column).is_none()).or(columns(&NAME_KEYS).next())?;
    let names = rows.iter().map(|row| row.get(name_column).cloned().unwrap_or_default());
    let mut id_columns = columns(&ID_KEYS).chain(columns(&NAME_KEYS)).chain(columns(&[""]));
    Some(match id_columns.find_map(|column| numbers(column).filter(|_| column != name_column)) {
        Some(ids) => by_id(ids.into_iter().zip(names)),
        None if columns(&ID_KEYS)
            .any(|column| rows.iter().any(|row| row.get(column).and_then(|it| whole_number(it)).is_some())) =>
        {
            Err(unreadable("some rows have a number for their class, and others do not"))
        }
        None => Ok(names.collect()),
    })
}

/// `0 cat`, `0: 'cat',` or `cat,0`, if every line is so. Titles above them are few beside these lines.
fn numbered(lines: &[&str], with_titles: usize) -> Option<Vec<(usize, String)>> {
    let is_gap = |letter: char| letter.is_whitespace() || SEPARATORS.contains(&letter) || matches!(letter, ':' | '=');
    let number_first = |line: &&str| {
        let (number, name) = line.trim_start_matches(|letter| letter == '{' || is_gap(letter)).split_once(is_gap)?;
        let name = name.trim_start_matches(is_gap);
        let name = Some(name.trim_end_matches('}')).filter(|it| it.ends_with(['"', '\''])).unwrap_or(name);
        Some((whole_number(&unquoted(number))?, unquoted(name)))
    };
    // `class 1` is a name, so a blank does not set a last number apart.
    let number_last = |line: &&str| {
        let (name, number) = line.trim_end_matches(is_gap).rsplit_once(|letter| letter != ' ' && is_gap(letter))?;
        Some((whole_number(&unquoted(number.trim()))?, unquoted(name.trim())))
    };
    let entries: Vec<_> =
        lines.iter().map(number_first).collect::<Option<_>>().or_else(|| lines.iter().map(number_last).collect())?;
    let is_titled = lines.len() < with_titles;
    let counts_up = || entries.iter().map(|entry| entry.0).eq(0..entries.len());
    (entries.len() > 1 && (!is_titled || counts_up())).then_some(entries)
}

/// `['cat', 'dog']`, as Python prints a list.
fn python_list(text: &str) -> Option<Names> {
    let inside = text.strip_prefix("['")?.strip_suffix("']")?;
    Some(inside.replace("','", "', '").split("', '").map(str::to_owned).collect())
}

/// Also `3.`, as in a list, and `3.0`, as a spreadsheet may save it.
fn whole_number(text: &str) -> Option<usize> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    whole.parse().ok().filter(|_| fraction.bytes().all(|digit| digit == b'0') && !whole.starts_with('+'))
}

/// Without the quotes around it, and the separators that a spreadsheet or a list leaves after it.
fn unquoted(text: &str) -> String {
    let has_word = text.contains(char::is_alphanumeric);
    let text = if has_word { text.trim_end_matches(SEPARATORS).trim_end() } else { text };
    let within = |quote: char| text.strip_prefix(quote)?.strip_suffix(quote).filter(|_| has_word);
    within('"').map(|inner| inner.replace("\"\"", "\"")).unwrap_or_else(|| within('\'').unwrap_or(text).to_owned())
}

fn separator_of(line: &str) -> Option<char> {
    SEPARATORS.into_iter().find(|&separator| line.split('"').step_by(2).any(|part| part.contains(separator)))
}

/// Without the empty ones at the end.
fn cells(line: &str, separator: char) -> Names {
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .delimiter(separator as u8)
        .buffer_capacity(256)
        .from_reader(line.as_bytes());
    let record = reader.records().next().and_then(Result::ok).unwrap_or_default();
    let mut cells: Names = record.iter().map(|cell| unquoted(cell.trim())).collect();
    cells.truncate(cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1));
    cells
}
