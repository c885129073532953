//! The viewer while it shows pictures: their keys, the work of scaling them, and drawing them.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::gallery::{Gallery, Scaled, Showing, scale};
use super::heat::{NOT_FINITE, Scale, heat_of};
use super::paint::Painter;
use crate::tensor::{Number, Pair, Plane, Statistics, Values, brief};
use crate::tui::action::Action;
use crate::tui::state::State;
use crate::tui::task::Task;
use crate::tui::theme;
use crate::tui::values::figures;
use crate::tui::widgets::{put, span};

/// What the scaled slices depend on: the plane with its cursor at the start, which slices, their size, and whether
/// they are dequantised.
type Key = (Plane, std::ops::Range<u64>, Pair, bool);

pub struct Pictures {
    pub gallery: Gallery,
    scaled: Option<(Key, Task<Vec<Scaled>>)>,
}

impl Pictures {
    pub fn new(plane: &Plane) -> Self {
        Self { gallery: Gallery::new(Showing::first(plane)), scaled: None }
    }

    /// Fits them to the area, and starts scaling those that come into sight.
    pub fn arrange(&mut self, area: Rect, plane: &Plane, (values, is_dequantized): (Values, bool), state: &State) {
        self.gallery.fit(area, plane);
        let (mut plane, slices, pixels) = (plane.clone(), self.gallery.slices(plane), self.gallery.pixels);
        plane.set_cursor((0, 0));
        plane.set_slice(0);
        let key = (plane.clone(), slices.clone(), pixels, is_dequantized);
        if self.scaled.as_ref().is_none_or(|(known, _)| *known != key) {
            let count = (plane.size().0 * plane.size().1).saturating_mul(slices.end - slices.start);
            let bytes = count.saturating_mul(values.dtype().width().unwrap_or(1) as u64);
            let task = Task::start(state, bytes, move |progress| {
                let number = |index| heat_of(&values.get(index));
                slices.map(|slice| scale(&values, number, (&plane, slice), pixels, progress)).collect()
            });
            self.scaled = Some((key, task));
        }
    }

    pub fn poll(&mut self) {
        self.scaled.iter_mut().for_each(|(_, task)| _ = task.poll());
    }

    /// Goes from map to map if `action` is a movement, and says whether it was.
    pub fn step(&self, action: Action, plane: &mut Plane) -> bool {
        let (slice, across, page) = (plane.slice().0, self.gallery.across, self.gallery.page());
        plane.set_slice(match action {
            Action::Left => slice.saturating_sub(1),
            Action::Right => slice + 1,
            Action::Up => slice.checked_sub(across).unwrap_or(slice),
            Action::Down => slice + across,
            Action::PageUp => slice.saturating_sub(page),
            Action::PageDown => slice + page,
            Action::First => 0,
            Action::Last => u64::MAX,
            _ => return false,
        });
        true
    }

    /// Returns the legend.
    pub fn draw(
        &self,
        screen: &mut Buffer,
        plane: &Plane,
        (values, statistics): (&Values, Option<&Statistics>),
        state: &State,
    ) -> Line<'static> {
        let Some(((_, slices, ..), task)) = &self.scaled else { return Line::default() };
        for slice in slices.clone().filter(|_| self.gallery.is_sheet()) {
            let (place, is_current) = (self.gallery.place(slice), slice == plane.slice().0);
            let title = span(slice.to_string(), if is_current { theme::SELECTED } else { theme::FAINT });
            if !place.is_empty() && title.width() <= place.width.into() || is_current {
                let width = if place.is_empty() { 0 } else { place.width.max(title.width() as u16) };
                put(Rect { y: place.y.saturating_sub(1), height: 1, width, ..place }, screen, &title.into());
            }
        }
        let scaled = match task.result() {
            Some(Ok(scaled)) => scaled,
            Some(Err(fault)) => return span(figures::sentences(fault), theme::ERROR).into(),
            None => return span(task.status("Reading").unwrap_or_default(), theme::FAINT).into(),
        };
        let is_complex = values.dtype().number() == Number::Complex;
        let painter = self.painter(scaled, plane, statistics.filter(|_| !is_complex), state);
        let channels: Vec<&[f64]> = scaled.iter().map(|scaled| &scaled.pixels[..]).collect();
        let together = if self.gallery.showing == Showing::Colours { channels.len() } else { 1 };
        for (slice, channels) in slices.clone().zip(channels.chunks(together)) {
            painter.paint(self.gallery.place(slice), screen, channels, self.gallery.pixels);
        }

        let mut legend = painter.legend();
        if channels.iter().copied().flatten().any(|number| !number.is_finite()) {
            legend.extend([Span::raw("  "), span(NOT_FINITE.0, NOT_FINITE.1), Span::raw(" NaN or Inf")]);
        }
        let current = plane.slice().0.checked_sub(slices.start).and_then(|nth| scaled.get(nth as usize)?.range);
        let remark = match current {
            _ if self.gallery.showing == Showing::Colours => "  slices 0, 1, 2 as red, green, blue".to_owned(),
            Some((min, max)) if plane.stack.is_some() => {
                format!("  slice {}: {} to {}", plane.slice().0, brief(min), brief(max))
            }
            _ => String::new(),
        };
        legend.push_span(span(remark + if is_complex { "  absolute values" } else { "" }, theme::FAINT));
        legend
    }

    /// The maps of a sheet share the tensor's scale, so that they can be compared. A picture has its own.
    fn painter(&self, scaled: &[Scaled], plane: &Plane, statistics: Option<&Statistics>, state: &State) -> Painter {
        let (look, is_grey) = (state.look, self.gallery.showing == Showing::Colours || plane.stack.is_none());
        let ranges = scaled.iter().filter_map(|scaled| scaled.range);
        let range = ranges.reduce(|one, other| (one.0.min(other.0), one.1.max(other.1))).unwrap_or_default();
        let in_sight = || Scale::of_numbers(scaled.iter().flat_map(|scaled| &scaled.pixels).copied(), look);
        let scale = match statistics.filter(|_| self.gallery.is_sheet()) {
            _ if is_grey => Scale::spanning(range, look),
            Some(statistics) => Scale::of_statistics(statistics, look).unwrap_or_else(in_sight),
            None => in_sight(),
        };
        Painter { scale, is_grey, look }
    }
}
