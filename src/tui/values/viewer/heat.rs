//! The shades of the heat map, and its legend.

use ratatui::style::{Color, Style};
use ratatui::text::{Line, Span};

use crate::tensor::{Element, Statistics, brief, fraction};
use crate::tui::look::Look;
use crate::tui::theme;
use crate::tui::widgets::span;

/// The scale ends this many standard deviations from the mean, so that a few outliers do not make the rest pale.
const DEVIATIONS: f64 = 3.0;
pub const NOT_FINITE: (&str, Style) = ("!", theme::WARNING);

type Ramp = [(&'static str, Color); 9];

/// The further from zero, the denser.
const SIGNED: Ramp = {
    use Color::{Blue, Red, Reset};
    [("█", Blue), ("▓", Blue), ("▒", Blue), ("░", Blue), ("·", Reset), ("░", Red), ("▒", Red), ("▓", Red), ("█", Red)]
};
#[rustfmt::skip]
const RISING: Ramp = {
    use Color::{Blue, Magenta, Red, Reset, Yellow};
    [("·", Reset), ("░", Blue), ("▒", Blue), ("▒", Magenta), ("▓", Magenta), ("▓", Red), ("█", Red), ("▓", Yellow), ("█", Yellow)]
};
/// Without colour or without blocks, each level has a letter of its own: the greater the value, the denser.
const LETTERS: [&str; 9] = [".", ":", "-", "=", "+", "*", "#", "%", "@"];

/// How far a value is from zero if it is complex, and otherwise the value.
pub fn heat_of(element: &Element) -> f64 {
    match *element {
        Element::Complex64(re, im) => f64::from(re).hypot(im.into()),
        Element::Complex128(re, im) => re.hypot(im),
        _ => element.real().unwrap_or(f64::NAN),
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Scale {
    pub range: (f64, f64),
    /// Whether some values lie beyond each end of the range.
    clipped: (bool, bool),
    look: Look,
}

impl Scale {
    /// For values from `min` to `max`, most of which lie within `usual`.
    fn new((min, max): (f64, f64), usual: (f64, f64), look: Look) -> Self {
        let (low, high) = (usual.0.clamp(min, max), usual.1.clamp(min, max));
        let range = if min < 0.0 && max > 0.0 { (low.min(-high), high.max(-low)) } else { (low, high) };
        Self { range, clipped: (min < range.0, max > range.1), look }
    }

    /// From the least value to the greatest, as for an image.
    pub fn spanning(range: (f64, f64), look: Look) -> Self {
        Self { range, clipped: (false, false), look }
    }

    pub fn of_statistics(statistics: &Statistics, look: Look) -> Option<Self> {
        let (mean, reach) = (statistics.mean?, DEVIATIONS * statistics.std?);
        Some(Self::new(statistics.range()?, (mean - reach, mean + reach), look))
    }

    pub fn of_numbers(numbers: impl Iterator<Item = f64>, look: Look) -> Self {
        let numbers: Vec<f64> = numbers.filter(|number| number.is_finite()).collect();
        let range = numbers.iter().map(|&x| (x, x)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default();
        let mean_of = |term: &dyn Fn(f64) -> f64| numbers.iter().map(|&x| term(x) / numbers.len() as f64).sum::<f64>();
        let mean = mean_of(&|number| number);
        let reach = DEVIATIONS * mean_of(&|number| (number - mean).powi(2)).sqrt();
        Self::new(range, (mean - reach, mean + reach), look)
    }

    pub fn is_signed(&self) -> bool {
        self.range.0 < 0.0 && self.range.1 > 0.0
    }

    fn level(&self, level: usize) -> (&'static str, Style) {
        let (block, color) = if self.is_signed() { SIGNED[level] } else { RISING[level] };
        let style = if color == Color::Reset && self.look.color { theme::FAINT } else { Style::new().fg(color) };
        (if self.look.color && self.look.unicode { block } else { LETTERS[level] }, style)
    }

    pub fn shade(&self, number: f64) -> (&'static str, Style) {
        match number {
            _ if !number.is_finite() => NOT_FINITE,
            0.0 if self.range == (0.0, 0.0) => self.level(0),
            _ => self.level(((fraction(number, self.range) * LETTERS.len() as f64) as usize).min(LETTERS.len() - 1)),
        }
    }

    pub fn ends(&self) -> (String, String) {
        let end = |number, clipped, sign| format!("{}{}", if clipped { sign } else { "" }, brief(number));
        (end(self.range.0, self.clipped.0, "<="), end(self.range.1, self.clipped.1, ">="))
    }

    /// `<=-0.3 ██▓▓▒▒░░··░░▒▒▓▓██ 0.3`
    pub fn legend(&self) -> Line<'static> {
        let swatch = |(glyph, style): (&str, Style)| Span::styled(glyph.repeat(2), style);
        let (low, high) = self.ends();
        if self.range.0 == self.range.1 {
            return Line::from(vec![swatch(self.shade(self.range.0)), span(format!(" {low}"), theme::PLAIN)]);
        }
        let swatches = (0..LETTERS.len()).map(|level| swatch(self.level(level)));
        [Span::raw(low + " ")].into_iter().chain(swatches).chain([Span::raw(format!(" {high}"))]).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn without_colour_every_level_differs_and_zero_is_in_the_middle() {
        let scale = Scale::of_numbers(
            [-1.0, f64::NAN, 4.0].into_iter(),
            Look { unicode: true, color: false, true_color: false },
        );
        let shades: String = [-9, -4, -3, -2, -1, 0, 1, 2, 3, 4, 9].map(|number| scale.shade(number.into()).0).concat();
        assert_eq!(shades, "..:-=+*#%@@");
        assert_eq!(scale.legend().to_string(), "-4 ..::--==++**##%%@@ 4");
        assert_eq!(scale.shade(f64::NEG_INFINITY), NOT_FINITE);
    }
}
