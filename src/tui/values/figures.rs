//! What the detail pane and the viewer both say of a tensor: its type, its statistics and its histogram.

use std::convert::identity;

use ratatui::text::{Line, Span};

use super::reading::Reading;
use crate::error::Error;
use crate::tensor::{Element, Histogram, Number, Statistics, Tensor, Values};
use crate::text::byte_size;
use crate::tui::theme;
use crate::tui::widgets::{Columns, EIGHTHS, span, tensor_type};

const GAP: &str = "  ";
/// So few values say more than their statistics would.
pub const MOST_SHOWN_WHOLE: u64 = 8;
pub const WIDEST_HISTOGRAM: usize = 64;

/// Every digit of a few numbers, or the start of each of a few strings.
pub fn in_full(values: &Values) -> String {
    values.preview(usize::MAX, |element: &Element| match element {
        Element::String(_) => element.brief(),
        number => number.to_string(),
    })
}

/// `float32 [3, 4]  48 B`
pub fn type_and_size(tensor: &Tensor) -> Vec<Span<'static>> {
    let size = tensor.dtype.width().map(|_| span(format!("{GAP}{}", byte_size(tensor.byte_size())), theme::FAINT));
    tensor_type(Some(tensor.dtype), &tensor.shape()).into_iter().chain(size).collect()
}

/// An error as whole sentences.
pub fn sentences(error: &Error) -> String {
    // A cause that begins with a path or a name must keep its spelling.
    let is_clause = ["the ", "no ", "this ", "a ", "an "].iter().any(|word| error.cause.starts_with(word));
    let mut text = format!("{}.", error.cause);
    text.extend(crate::tui::hints::remedy(error).map(|remedy| format!(" {remedy}")));
    if is_clause {
        text[..1].make_ascii_uppercase();
    }
    text
}

/// Labelled figures in as few lines of `width` as they fit, or how far the reading has got.
pub fn statistics(reading: &Reading, width: usize) -> Vec<Line<'static>> {
    let Some(statistics) = reading.statistics() else {
        return reading.status().map(|status| span(status, theme::FAINT).into()).into_iter().collect();
    };
    let is_complex = reading.values().is_some_and(|values| values.dtype().number() == Number::Complex);
    facts(statistics, is_complex.then_some("of real and imaginary parts"), width)
}

pub fn facts(statistics: &Statistics, caveat: Option<&str>, width: usize) -> Vec<Line<'static>> {
    let labelled = statistics.facts().into_iter().map(|(label, figure)| {
        let style = if matches!(label, "NaN" | "Inf") && figure != "0" { theme::ERROR } else { theme::PLAIN };
        vec![span(format!("{label} "), if style == theme::PLAIN { theme::FAINT } else { style }), span(figure, style)]
    });
    let caveat = caveat.map(|caveat| vec![span(caveat, theme::FAINT)]);
    let mut lines: Vec<Line<'static>> = Vec::new();
    for fact in labelled.chain(caveat) {
        let needed = GAP.len() + fact.iter().map(Span::width).sum::<usize>();
        match lines.last_mut().filter(|line| line.width() + needed <= width) {
            Some(line) => line.extend([Span::raw(GAP)].into_iter().chain(fact)),
            None => lines.push(fact.into()),
        }
    }
    lines
}

/// `height` lines of bars and one that labels their ends. They are blank until the histogram is known, so that
/// nothing moves when it comes. There are none if all values are the same.
pub fn histogram(reading: &Reading, width: usize, height: usize) -> Vec<Line<'static>> {
    let spread = |statistics: &&Statistics| statistics.range().is_some_and(|(min, max)| min < max);
    let (Some(statistics), Some(values)) = (reading.statistics().filter(spread), reading.values()) else {
        return Vec::new();
    };
    let Some(histogram) = reading.histogram() else { return vec![Line::default(); height + 1] };
    labelled(bars(histogram, values.count(), (width, height), identity), statistics)
}

/// Bars with their range under them.
pub fn labelled(mut lines: Vec<Line<'static>>, statistics: &Statistics) -> Vec<Line<'static>> {
    let end = |end: &Option<Element>| span(end.as_ref().map(Element::brief).unwrap_or_default(), theme::FAINT);
    let ends = Columns::new(lines.first().map_or(0, Line::width)).spans([end(&statistics.min)]);
    lines.push(ends.last_fact(vec![end(&statistics.max)]).line());
    lines
}

/// Bars for `count` values, from the top line down. `scale` turns a share of the tallest count into one of the
/// height. A bar that holds any value at all can be seen.
pub fn bars(
    histogram: &Histogram,
    count: u64,
    (width, height): (usize, usize),
    scale: fn(f64) -> f64,
) -> Vec<Line<'static>> {
    // Few values in many bars would look like a comb.
    let thickness = width.div_ceil((2 * count.isqrt() as usize).max(4)).max(1);
    let counts = histogram.bars(width / thickness);
    let (tallest, thickness) = (counts.iter().copied().fold(0.0, f64::max), width / counts.len().max(1));
    let eighths = |count: f64| (scale(count / tallest) * (8 * height) as f64).ceil() as usize;
    let line = |level: usize| {
        let part = |&count: &f64| EIGHTHS[eighths(count).saturating_sub(8 * level).min(8)].repeat(thickness);
        Line::from(Span::styled(counts.iter().map(part).collect::<String>(), theme::ACCENT))
    };
    (0..height).rev().map(line).collect()
}
