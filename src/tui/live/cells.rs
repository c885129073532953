//! A run in few columns: what a row says of its tensor, and the status line of the whole.

use std::time::Duration;

use ratatui::style::Style;
use ratatui::text::Span;

use super::comparison::Pair;
use super::run::{Run, Trouble};
use crate::run::trace::Record;
use crate::tensor::{Statistics, brief};
use crate::tui::hints::explain;
use crate::tui::theme;
use crate::tui::view::Tone;
use crate::tui::widgets::{EIGHTHS, span};

const FIGURE_WIDTH: usize = 6;
/// The minimum and the maximum, with a space between them.
pub const RANGE_WIDTH: usize = 2 * FIGURE_WIDTH + 1;
pub const RANGE_TITLE: &str = "   min    max";
/// The words that stand in for a histogram need this much.
pub const SPREAD_WIDTH: usize = 9;
const SHORT_SPREAD_WIDTH: usize = 4;
/// `▼ 12.3 dB`
pub const ERROR_WIDTH: usize = 9;
pub const ERROR_TITLE: &str = "     SQNR";
/// Under these, a layer has fewer than two correct digits, and fewer than one.
const POOR_DB: [f64; 2] = [40.0, 20.0];

/// Three significant digits, or as many as fit.
fn figure(number: f64) -> String {
    let with = |digits: i32| match number.abs() {
        size if size < 1e5 && number.fract() == 0.0 => format!("{}", number as i64),
        size @ 1e-2..1e5 => format!("{number:.*}", (digits - 1 - size.log10().floor() as i32).max(0) as usize),
        _ => format!("{number:.*e}", digits as usize - 1),
    };
    [3, 2].into_iter().map(with).find(|text| text.len() <= FIGURE_WIDTH).unwrap_or_else(|| with(1))
}

/// Of the finite values, in real units. It is blank if there are none.
pub fn range(record: Option<&Record>) -> Span<'static> {
    let ends = record.and_then(Record::stats_in_real_units).and_then(Statistics::range);
    let [min, max] = ends.map(|(min, max)| [min, max].map(figure)).unwrap_or_default();
    Span::raw(format!("{min:>FIGURE_WIDTH$} {max:>FIGURE_WIDTH$}"))
}

pub fn words_for(trouble: Trouble) -> Option<(&'static str, Style)> {
    match trouble {
        Trouble::Nan => Some(("first NaN", theme::ALARM)),
        Trouble::Infinity => Some(("first Inf", theme::WARNING)),
        Trouble::Obstacle => Some(("can't run", theme::WARNING)),
        Trouble::Jump => None,
    }
}

/// A histogram over the range, unless there is something more urgent to say. `troubles` begin in the row.
pub fn spread(record: Option<&Record>, mut troubles: impl Iterator<Item = Trouble>, width: usize) -> Span<'static> {
    let stats = record.and_then(Record::stats_in_real_units);
    let (text, style) = match (troubles.find_map(words_for), stats) {
        (Some(words), _) => words,
        (None, Some(stats)) if stats.nan > 0 => ("has NaN", theme::ERROR),
        (None, Some(stats)) if stats.inf > 0 => ("has Inf", theme::WARNING),
        (None, Some(stats)) if stats.range().is_some_and(|(min, max)| min < max) => return bars(record, width),
        (None, Some(stats)) if stats.zeros > 1 => ("all zero", theme::OP),
        (None, _) => ("", theme::PLAIN),
    };
    span(format!("{text:width$}"), style)
}

/// The range and a short histogram, or else what is wrong, for a narrow pane.
pub fn tight(record: &Record, troubles: impl Iterator<Item = Trouble>) -> Vec<Span<'static>> {
    let spread = spread(Some(record), troubles, SHORT_SPREAD_WIDTH);
    match record.stats_in_real_units().and_then(Statistics::range) {
        Some((min, max)) if spread.width() <= SHORT_SPREAD_WIDTH => {
            let ends = if min < max { format!("{}…{} ", figure(min), figure(max)) } else { figure(min) + " " };
            vec![Span::raw(ends), spread]
        }
        _ => vec![spread],
    }
}

/// Heights go by the square root of the counts, or the zeros of a ReLU would flatten all the rest.
fn bars(record: Option<&Record>, width: usize) -> Span<'static> {
    let counts = record.and_then(|record| record.histogram.as_ref()).map(|it| it.bars(width)).unwrap_or_default();
    let tallest = counts.iter().copied().fold(0.0, f64::max);
    let bar = |column: usize| {
        let count = counts.get(column * counts.len() / width).copied().unwrap_or(0.0);
        // A full block would run into the row above.
        EIGHTHS[((count / tallest).sqrt() * 7.0).ceil() as usize]
    };
    span((0..width).map(bar).collect::<String>(), theme::ACCENT)
}

pub fn error_style(sqnr_db: f64) -> Style {
    [theme::PLAIN, theme::OP, theme::ERROR][POOR_DB.iter().filter(|&&level| sqnr_db < level).count()]
}

/// The SQNR against the other model, after a sign if the error first jumps in the row.
pub fn error(pair: Option<&Pair>, mut troubles: impl Iterator<Item = Trouble>) -> Vec<Span<'static>> {
    let level = pair.map_or(f64::NAN, |pair| pair.gap.sqnr_db);
    let text = match level {
        f64::INFINITY => "equal".to_owned(),
        _ if pair.is_none() => String::new(),
        -9.9..99.9 => format!("{level:.1} dB"),
        _ => format!("{level:.0} dB"),
    };
    let sign = if troubles.any(|trouble| trouble == Trouble::Jump) { "▼" } else { " " };
    vec![span(sign, theme::ERROR), span(format!("{text:>0$}", ERROR_WIDTH - 1), error_style(level))]
}

pub fn duration(time: Duration) -> String {
    match time.as_secs_f64() {
        seconds @ 1.0.. => format!("{seconds:.1} s"),
        seconds @ 0.01.. => format!("{:.0} ms", seconds * 1e3),
        seconds => format!("{:.2} ms", seconds * 1e3),
    }
}

/// What matters most of a run that has just ended.
pub fn summary(run: &Run) -> (Tone, String) {
    let mut sentences = vec![format!("Ran{}.", run.caveat())];
    if let Some(problem) = run.problems.first() {
        sentences = vec![format!("Ran only in part: {}.", problem.trim_end_matches('.'))];
    }
    sentences.extend(run.comparison.iter().map(|comparison| match comparison {
        Ok(comparison) => comparison.verdict().to_owned(),
        Err(error) => format!("No comparison: {}.", explain(error).trim_end_matches('.')),
    }));
    let suspect = run.suspects.first();
    sentences.extend(suspect.filter(|it| it.trouble != Trouble::Obstacle).map(|it| it.message.clone()));
    sentences.extend(suspect.map(|_| "x goes there.".to_owned()));
    let is_compared_well = run.comparison.as_ref().is_none_or(|it| it.as_ref().is_ok_and(|it| it.agrees));
    if suspect.is_some() || !run.problems.is_empty() || !is_compared_well {
        return (Tone::Warning, sentences.join(" "));
    }
    // What noise is taken for says nothing.
    let best = run.outputs.iter().find_map(|output| output.classes.first()).filter(|_| !run.is_on_samples());
    sentences.extend(best.map(|best| format!("The top score is {}, for {}.", brief(best.score), best.title())));
    sentences.push("v opens a row's values.".to_owned());
    sentences.extend(run.is_on_samples().then(|| "The overview has the outputs.".to_owned()));
    (Tone::Good, sentences.join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_figure_keeps_as_many_digits_as_fit() {
        let numbers = [0.0, -128.0, 1.2345, -0.012345, 0.9996, 12345.6, 1.234e-7, -1.234e-12, 3.4e38];
        assert_eq!(
            numbers.map(figure),
            ["0", "-128", "1.23", "-0.012", "1.000", "12346", "1.2e-7", "-1e-12", "3.4e38"]
        );
    }
}
