//! CSV and its relatives, as programs, spreadsheets and people save them. A row is one example.

mod numbers;
mod rows;

use super::expected::{Expected, Reading, Written};
use crate::error::{Error, Result};
use crate::run::array::Array;
use crate::tensor::DType;
use crate::text::{counted, first_few};
use numbers::Notation;
use rows::Row;

pub fn read(text: &str, expected: &Expected) -> Result<Reading> {
    let is_text = expected.dtype == DType::String;
    let mut rows = rows::split(text, !is_text)?;
    let is_heading = |row: &&Row| match is_text {
        true => row.cells.iter().any(|cell| expected.names.iter().any(|name| name.eq_ignore_ascii_case(cell))),
        false => is_numbering(&row.cells, "") || !row.cells.iter().any(|cell| numbers::could_be_data(cell)),
    };
    let headings = rows.iter().take_while(is_heading).count();
    let header = rows.drain(..headings).next_back();
    if rows.is_empty() {
        return Err(expected.refusal(if is_text { "no rows" } else { "no row of numbers" }));
    }
    let mut notes = Vec::from_iter(header.as_ref().map(|_| format!("the values start on line {}", rows[0].line)));
    let mut columns = rows::used_columns(&rows)?;
    if header.as_ref().is_some_and(|header| is_index(header, &columns)) {
        columns.remove(0);
        notes.push("the first column has no name, so it is left out as an index".to_owned());
    }
    let names: Vec<_> = header.iter().flat_map(|row| columns.iter().map(|&column| row.cell(column))).collect();
    let named = if names.is_empty() { String::new() } else { format!(" ({})", first_few(&names, names.len())) };
    notes.extend((names.len() > 1).then(|| format!("the columns are taken in the file's order{named}")));
    let Some(dims) = dims_for(rows.len(), columns.len(), expected) else {
        let (height, width) = (counted(rows.len(), "row"), counted(columns.len(), "column"));
        return Err(expected.refusal(format_args!("{height} of {width}{named}")));
    };
    let array = if is_text {
        notes.extend(header.is_none().then(|| "the first row is taken as data, not as a header".to_owned()));
        let cells = rows.iter().flat_map(|row| columns.iter().map(|&column| row.cell(column).to_owned().into()));
        Array::of_strings(&dims, cells.collect())?
    } else {
        let numbers = parse_numbers(&rows, &columns)?;
        if header.is_none() {
            require_no_numbering(&rows[0], &numbers)?;
        }
        Written::array(&dims, &numbers)?
    };
    let mut reading = expected.conform(array)?;
    reading.notes.splice(0..0, notes);
    Ok(reading)
}

/// Whether the cells are `first`, and then 0, 1, 2 and so on, as pandas names columns that have no names.
fn is_numbering(cells: &[String], first: &str) -> bool {
    let numbers = (usize::from(!first.is_empty())..).map(|number| number.to_string());
    cells.len() > 1 && cells[0] == first && cells[1..].iter().zip(numbers).all(|(cell, number)| *cell == number)
}

fn is_index(header: &Row, columns: &[usize]) -> bool {
    let is_named = |column: &usize| !matches!(header.cell(*column), "" | "Unnamed: 0");
    columns.len() > 1 && !is_named(&columns[0]) && columns[1..].iter().all(is_named)
}

/// Above fractions, a row of `0,1,2` is more likely to be pandas' header than an example.
fn require_no_numbering(first: &Row, numbers: &[Written]) -> Result<()> {
    let below = numbers.get(first.cells.len()..).unwrap_or_default();
    let are_fractions = !below.is_empty() && below.iter().all(|number| matches!(number, Written::Real(_)));
    if !are_fractions || !is_numbering(&first.cells, "0") {
        return Ok(());
    }
    Err(Error::new(format!("line {}: 0, 1 and so on may be the columns' names or a row of values", first.line))
        .advise("Delete the line if it is a header, and otherwise write its first value as 0.0."))
}

fn parse_numbers(rows: &[Row], columns: &[usize]) -> Result<Vec<Written>> {
    let cells = || rows.iter().flat_map(|row| columns.iter().map(move |&column| (row.line, column, row.cell(column))));
    let notation = Notation::of(cells().map(|cell| cell.2));
    let parse = |(line, column, cell): (usize, usize, &str)| {
        notation.parse(cell).map_err(|error| error.about(format_args!("line {line}, column {}", column + 1)))
    };
    cells().map(parse).collect()
}

/// The table as it is, as a batch of flattened examples, as a vector, or as one example.
fn dims_for(height: usize, width: usize, expected: &Expected) -> Option<Vec<usize>> {
    let is_line = height == 1 || width == 1;
    let example = expected
        .shape
        .dims()
        .and_then(|dims| dims.get(1..)?.iter().map(|&size| usize::try_from(size).ok()).collect::<Option<Vec<usize>>>());
    let batch_of = |count: usize| example.as_ref().map(|example| [&[count], &example[..]].concat());
    let choices = [
        Some(vec![height, width]),
        batch_of(height),
        Some(vec![1, height, width]),
        Some(vec![1, height, width, 1]),
        is_line.then(|| vec![height * width]),
        batch_of(1).filter(|_| is_line),
        Some(Vec::new()),
    ];
    let holds_all =
        |dims: &[usize]| dims.iter().try_fold(1usize, |all, &size| all.checked_mul(size)) == Some(height * width);
    choices.into_iter().flatten().find(|dims| holds_all(dims) && expected.allows(dims))
}
