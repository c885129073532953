//! Pixels in cells of the screen, in as many colours as the terminal has.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Color, Style};
use ratatui::text::{Line, Span};

use super::heat::{NOT_FINITE, Scale};
use crate::tensor::{Pair, fraction};
use crate::tui::look::Look;

/// Red, green and blue, from 0 to 255.
type Rgb = [f64; 3];

/// Both get brighter away from zero, so that a map reads without its hues too.
const RISING: &[Rgb] =
    &[[0.0, 0.0, 0.0], [70.0, 20.0, 120.0], [190.0, 50.0, 90.0], [250.0, 140.0, 20.0], [255.0, 255.0, 170.0]];
const SIGNED: &[Rgb] =
    &[[160.0, 225.0, 255.0], [30.0, 100.0, 220.0], [0.0, 0.0, 0.0], [215.0, 60.0, 30.0], [255.0, 225.0, 140.0]];
const GREYS: &[Rgb] = &[[0.0; 3], [255.0; 3]];
const LEGEND_WIDTH: usize = 18;
/// The levels of each colour in the cube of a terminal with 256 colours.
const CUBE: [f64; 6] = [0.0, 95.0, 135.0, 175.0, 215.0, 255.0];

pub struct Painter {
    pub scale: Scale,
    /// It is an image, and no heat map.
    pub is_grey: bool,
    pub look: Look,
}

impl Painter {
    fn has_pixels(&self) -> bool {
        self.look.color && self.look.unicode
    }

    /// `channels` is one map, or a red, a green and a blue one. Each has `size` pixels, row by row.
    pub fn paint(&self, place: Rect, screen: &mut Buffer, channels: &[&[f64]], (height, width): Pair) {
        for at in place.positions() {
            let (y, x) = (2 * u64::from(at.y - place.y), u64::from(at.x - place.x));
            let pixel = |y: u64| channels.iter().map(move |channel| channel[(y * width + x) as usize]);
            let (upper, lower) = (y, (y + 1).min(height - 1));
            let mean = pixel(upper).chain(pixel(lower)).sum::<f64>() / (2 * channels.len()) as f64;
            let (glyph, style) = match self.has_pixels() {
                _ if !mean.is_finite() => NOT_FINITE,
                false => self.scale.shade(mean),
                true => {
                    let below = if lower == upper { Color::Reset } else { self.colour(pixel(lower)) };
                    ("▀", Style::new().fg(self.colour(pixel(upper))).bg(below))
                }
            };
            screen[at].set_symbol(glyph).set_style(style);
        }
    }

    fn colour(&self, channels: impl Iterator<Item = f64>) -> Color {
        let shares: Vec<_> = channels.map(|value| fraction(value, self.scale.range).clamp(0.0, 1.0)).collect();
        self.nearest(match shares[..] {
            [red, green, blue] => [red, green, blue].map(|share| share * 255.0),
            _ if self.scale.range == (0.0, 0.0) => self.ramp(0.0),
            _ => self.ramp(shares.first().copied().unwrap_or(0.0)),
        })
    }

    fn ramp(&self, share: f64) -> Rgb {
        let stops = match self.is_grey {
            true => GREYS,
            false if self.scale.is_signed() => SIGNED,
            false => RISING,
        };
        let along = share * (stops.len() - 1) as f64;
        let before = (along as usize).min(stops.len() - 2);
        [0, 1, 2].map(|at| stops[before][at] + (stops[before + 1][at] - stops[before][at]) * (along - before as f64))
    }

    fn nearest(&self, wanted: Rgb) -> Color {
        if self.look.true_color {
            let [red, green, blue] = wanted.map(|level| level.round() as u8);
            return Color::Rgb(red, green, blue);
        }
        let steps = wanted.map(|level| CUBE.windows(2).filter(|pair| level > (pair[0] + pair[1]) / 2.0).count());
        // After the cube come 24 greys, from 8 in steps of 10.
        let grey = ((wanted.iter().sum::<f64>() / 3.0 - 8.0) / 10.0).round().clamp(0.0, 23.0);
        let distance = |other: Rgb| (0..3).map(|at| (wanted[at] - other[at]).powi(2)).sum::<f64>();
        Color::Indexed(match distance([8.0 + 10.0 * grey; 3]) < distance(steps.map(|step| CUBE[step])) {
            true => 232 + grey as u8,
            false => (16 + 36 * steps[0] + 6 * steps[1] + steps[2]) as u8,
        })
    }

    pub fn legend(&self) -> Line<'static> {
        let (low, high) = self.scale.ends();
        if !self.has_pixels() || low == high {
            return if self.has_pixels() { Line::raw(format!("all {low}")) } else { self.scale.legend() };
        }
        let colour = |at: usize| self.nearest(self.ramp(at as f64 / (LEGEND_WIDTH - 1) as f64));
        let swatches = (0..LEGEND_WIDTH).map(|at| Span::styled("█", colour(at)));
        [Span::raw(low + " ")].into_iter().chain(swatches).chain([Span::raw(format!(" {high}"))]).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colours_go_to_the_nearest_of_the_256() {
        let look = Look { unicode: true, color: true, true_color: false };
        let painter = Painter { scale: Scale::spanning((0.0, 1.0), look), is_grey: true, look };
        let colours = [[255.0, 0.0, 0.0], [0.0; 3], [128.0; 3], [100.0, 140.0, 250.0]].map(|it| painter.nearest(it));
        assert_eq!(colours, [196, 16, 244, 69].map(Color::Indexed));
    }
}
