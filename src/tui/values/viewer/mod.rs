//! The tensor viewer: what it holds and what its keys do. `draw.rs` puts it on the screen.

mod draw;
mod gallery;
mod grid;
mod heat;
mod layout;
mod paint;
mod pictures;
mod seek;
mod string;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use unicode_width::UnicodeWidthStr;

use super::copying::copy_element;
use super::export::Export;
use super::figures;
use super::reading::Reading;
use super::stored::Stored;
use crate::error::Result;
use crate::tensor::{DType, Element, FITTED_WIDTH, Number, Pair, Plane, Tensor, Values};
use crate::tui::action::{Action, Command};
use crate::tui::keymap::Context;
use crate::tui::state::State;
use crate::tui::task::Task;
use crate::tui::view::{Effect, View};
use crate::tui::widgets::{TextInput, scrollbar_share};
use gallery::Showing;
use layout::{Cells, Layout};
use pictures::Pictures;
use seek::{Goal, Seeking};
pub use string::StringView;

/// Keys that come before the first drawing act as they would in this.
const USUAL_AREA: Rect = Rect::new(0, 0, 76, 16);
/// Of a column of a grid that has several.
const WIDEST_TEXT: usize = 40;

pub struct Viewer {
    /// Never empty.
    list: Vec<Stored>,
    current: usize,
    /// Of the tensor as stored and, if it is quantised, of what it stands for. The one in sight is first.
    reading: Reading,
    other_reading: Option<Reading>,
    dequantized: bool,
    as_hex: bool,
    /// A heat map, if set.
    heat: Option<Cells>,
    /// If set, these are shown in place of the grid.
    pictures: Option<Pictures>,

    plane: Plane,
    layout: Layout,
    grid_area: Rect,
    /// The widest cell so far. It never shrinks, so that columns stay put while they scroll.
    text_width: usize,
    overview: Option<(OverviewKey, Task<Vec<f64>>)>,
    seeking: Option<Seeking>,
    /// What strings were last searched for.
    sought_text: Option<String>,
    prompt: Option<(Question, TextInput)>,
    /// The area whose right edge has the scroll bar.
    scrolled_area: Rect,
}

/// What the line under the grid asks for.
#[derive(Clone, Copy)]
enum Question {
    Index,
    Text,
}

/// What an overview depends on: the slice with its cursor at the start, the block, and whether it is dequantised.
type OverviewKey = (Plane, Pair, bool);

impl Viewer {
    pub fn new(list: Vec<Stored>, state: &State) -> Self {
        Self::open(list, 0, state)
    }

    fn open(list: Vec<Stored>, current: usize, state: &State) -> Self {
        let tensor = &list[current].tensor;
        let mut viewer = Self {
            reading: Reading::start(tensor.clone(), state),
            other_reading: quantized(tensor).map(|tensor| Reading::start(tensor.dequantized(), state)),
            plane: Plane::new(tensor.as_ref().map_or(&[], |tensor| &tensor.dims)),
            list,
            current,
            dequantized: false,
            as_hex: false,
            heat: None,
            pictures: None,
            layout: Layout::default(),
            grid_area: USUAL_AREA,
            text_width: 0,
            overview: None,
            seeking: None,
            sought_text: None,
            prompt: None,
            scrolled_area: Rect::ZERO,
        };
        if viewer.stored().is_activation {
            viewer.suit_activation();
        }
        viewer.arrange(state);
        viewer
    }

    /// An activation opens in real units, as its row has it, and as pictures if it has feature maps.
    fn suit_activation(&mut self) {
        if let Some(other) = &mut self.other_reading {
            std::mem::swap(&mut self.reading, other);
            self.dequantized = true;
        }
        let has_numbers = self.stored().tensor.as_ref().is_ok_and(|tensor| tensor.dtype.number() != Number::Other);
        if let Some(plane) = Plane::of_feature_maps(self.plane.dims()).filter(|_| has_numbers) {
            (self.pictures, self.plane) = (Some(Pictures::new(&plane)), plane);
        }
    }

    fn stored(&self) -> &Stored {
        &self.list[self.current]
    }

    /// The values, once they are known and if there are any.
    fn values(&self) -> Option<&Values> {
        self.reading.values().filter(|values| values.count() > 0)
    }

    fn is_strings(&self) -> bool {
        self.values().is_some_and(|values| values.dtype() == DType::String)
    }

    /// Fits the layout to the cursor, the mode and the area, and starts the overview that it needs.
    fn arrange(&mut self, state: &State) {
        let Some(values) = self.values().cloned() else { return };
        if let Some(pictures) = &mut self.pictures {
            return pictures.arrange(self.grid_area, &self.plane, (values, self.dequantized), state);
        }
        if let Some(cells) = self.heat {
            self.layout.fit(self.grid_area, cells, &mut self.plane);
            return self.start_overview(values, state);
        }
        self.overview = None;
        let cells = if self.is_strings() { Cells::Strings } else { Cells::Numbers };
        let mut width = if values.dtype().number() == Number::Float { FITTED_WIDTH } else { self.text_width };
        // Wider cells bring others into sight, which may be wider still.
        loop {
            self.text_width = width;
            self.layout.fit(self.grid_area, cells(width as u16), &mut self.plane);
            let texts = self.layout.cells(&self.plane).map(|(_, index)| grid::text_of(&values.get(index), self.as_hex));
            width = texts.map(|text| text.width() + 1).max().unwrap_or(0).min(WIDEST_TEXT);
            if width <= self.text_width || values.dtype().number() == Number::Float {
                break;
            }
        }
    }

    fn start_overview(&mut self, values: Values, state: &State) {
        let (mut plane, block) = (self.plane.clone(), self.layout.block);
        plane.set_cursor((0, 0));
        let key = (plane.clone(), block, self.dequantized);
        if block == (1, 1) {
            self.overview = None;
        } else if self.overview.as_ref().is_none_or(|(known, _)| *known != key) {
            let slices: u64 = plane.held_axes().map(|axis| plane.dims()[axis]).product();
            let work = move |progress: &_| values.overview(&plane, block, progress);
            self.overview = Some((key, Task::start(state, self.reading.bytes / slices, work)));
        }
    }

    /// Whether a key does anything for this tensor, as it is shown now.
    fn applies(&self, action: Action) -> bool {
        use Command::*;
        match action {
            Action::Cancel | Action::Help | Action::Quit => true,
            Action::Values(NextTensor) => self.list.len() > 1,
            _ if self.values().is_none() => false,
            Action::Accept | Action::Values(Hex) => self.is_strings(),
            Action::NextResult => !self.is_strings() || self.sought_text.is_some(),
            Action::PreviousResult => self.sought_text.is_some(),
            Action::Values(HeatMap | FindMax | FindMin) => !self.is_strings(),
            Action::Values(Command::Pictures) => !self.is_strings() && self.plane.rows.is_some(),
            Action::Values(Zoom) if self.pictures.is_some() => self.plane.stack.is_some(),
            Action::Values(PageLeft | PageRight) => self.pictures.is_none(),
            Action::Values(Zoom) => self.heat == Some(Cells::Squares) || self.layout.block != (1, 1),
            Action::Values(Dequantize) => self.other_reading.is_some(),
            Action::Values(NextSlice | PreviousSlice) => self.plane.stack.is_some(),
            Action::Values(NextStack) => self.plane.held_axes().count() > 1,
            Action::Values(RowAxis | ColumnAxis | Transpose) => self.plane.rows.is_some(),
            _ => true,
        }
    }

    fn act_on_values(&mut self, action: Action, values: Values, state: &State) -> Option<Effect> {
        // Whoever moves on no longer wants to be taken elsewhere.
        self.seeking = None;
        let is_strings = self.is_strings();
        let (plane, layout) = (&mut self.plane, &mut self.layout);
        if self.pictures.as_ref().is_some_and(|pictures| pictures.step(action, plane)) {
            return None;
        }
        match action {
            Action::Search => {
                self.prompt = Some((if is_strings { Question::Text } else { Question::Index }, TextInput::default()));
            }
            Action::NextResult | Action::PreviousResult if is_strings => {
                return self.seek_text(action == Action::NextResult, values.count(), state);
            }
            Action::NextResult => return self.start_seeking(Goal::NotFinite, self.plane.index() + 1, state),
            Action::Up => layout.step(plane, (-1, 0)),
            Action::Down => layout.step(plane, (1, 0)),
            Action::Left => layout.step(plane, (0, -1)),
            Action::Right => layout.step(plane, (0, 1)),
            Action::PageUp => layout.page(plane, (-1, 0)),
            Action::PageDown => layout.page(plane, (1, 0)),
            Action::First | Action::Last => {
                let end = if action == Action::First { 0 } else { u64::MAX };
                plane.set_cursor((end, end));
                layout.tiles.inspect(|_| plane.set_slice(end));
            }
            Action::CopyTensor => return Some(self.copy_value(&values)),
            Action::Accept => {
                let Element::String(bytes) = values.get(plane.index()) else { return None };
                let title = format!("{}{}", self.stored().name, self.cursor_text());
                return Some(Effect::open(StringView::new(title, bytes, self.as_hex)));
            }
            Action::Values(command) => return self.obey(command, values, state),
            _ => {}
        }
        None
    }

    fn obey(&mut self, command: Command, values: Values, state: &State) -> Option<Effect> {
        use Command::*;
        let (plane, layout) = (&mut self.plane, &mut self.layout);
        match command {
            RowStart => plane.set_cursor((plane.cursor().0, 0)),
            RowEnd => plane.set_cursor((plane.cursor().0, u64::MAX)),
            PageLeft => layout.page(plane, (0, -1)),
            PageRight => layout.page(plane, (0, 1)),
            GoTo => self.prompt = Some((Question::Index, TextInput::default())),
            NextSlice => plane.set_slice(plane.slice().0 + 1),
            PreviousSlice => plane.set_slice(plane.slice().0.saturating_sub(1)),
            NextStack => plane.next_stack(),
            RowAxis | ColumnAxis => plane.next_axis(command == RowAxis),
            Transpose => plane.transpose(),
            FindMax => return self.start_seeking(Goal::Maximum, self.plane.index() + 1, state),
            FindMin => return self.start_seeking(Goal::Minimum, self.plane.index() + 1, state),
            Command::Pictures => {
                (self.heat, self.pictures) = (None, self.pictures.is_none().then(|| pictures::Pictures::new(plane)));
            }
            HeatMap => (self.heat, self.pictures) = (self.heat.xor(Some(Cells::Whole)), None),
            Zoom if self.pictures.is_some() => {
                let gallery = &mut self.pictures.as_mut()?.gallery;
                gallery.showing = gallery.showing.next(plane);
            }
            Zoom => self.heat = Some(if self.heat == Some(Cells::Whole) { Cells::Squares } else { Cells::Whole }),
            Dequantize => {
                std::mem::swap(&mut self.reading, self.other_reading.as_mut()?);
                (self.dequantized, self.text_width) = (!self.dequantized, 0);
            }
            Hex => (self.as_hex, self.text_width) = (!self.as_hex, 0),
            CopySlice | Save | SaveSlice => {
                let slice = plane.notation(plane.slice().0);
                let export = Export::new(command, values, &self.stored().name, &slice, self.caveat());
                return Some(export.map_or_else(|error| Effect::error(&error), Effect::open));
            }
            _ => {}
        }
        if matches!(command, HeatMap | Zoom | Command::Pictures) {
            self.reveal(state);
        }
        None
    }

    /// Brings the cursor into the middle after a jump.
    fn reveal(&mut self, state: &State) {
        let first = self.layout.first;
        self.arrange(state);
        self.layout.first = first;
        self.layout.centre(&self.plane);
        self.arrange(state);
    }

    /// `[3, 4]`, or nothing for a scalar.
    fn cursor_text(&self) -> String {
        if self.plane.position.is_empty() { String::new() } else { format!("{:?}", self.plane.position) }
    }

    fn caveat(&self) -> Option<String> {
        self.reading.fault().map(figures::sentences)
    }

    fn copy_value(&self, values: &Values) -> Effect {
        match copy_element(values.get(self.plane.index()), self.as_hex) {
            Effect::Copy { text, .. } => Effect::Copy { text, note: self.caveat() },
            refusal => refusal,
        }
    }

    fn start_seeking(&mut self, goal: Goal, start: u64, state: &State) -> Option<Effect> {
        self.seeking = Some(Seeking::new(goal, start));
        self.seek(state)
    }

    /// Goes on from the cursor with the last search for a string.
    fn seek_text(&mut self, forwards: bool, count: u64, state: &State) -> Option<Effect> {
        let start =
            if forwards { self.plane.index() + 1 } else { self.plane.index().checked_sub(1).unwrap_or(count - 1) };
        self.start_seeking(Goal::Text { text: self.sought_text.clone()?, forwards }, start, state)
    }

    /// Once the search ends, moves the cursor and says how it went.
    fn seek(&mut self, state: &State) -> Option<Effect> {
        let found = self.seeking.as_mut()?.advance(&self.reading, state)?;
        let noun = self.seeking.take()?.noun();
        Some(match found {
            Ok(Some(index)) => {
                self.plane.position = self.values()?.position(index);
                self.reveal(state);
                Effect::say(format!("Found the {noun} at {}.", self.cursor_text()))
            }
            Ok(None) => Effect::say(format!("There is no {noun}.")),
            Err(error) => Effect::error(&error),
        })
    }

    fn act_in_prompt(&mut self, action: Action, state: &State) -> Option<Effect> {
        let (question, input) = self.prompt.as_ref()?;
        let (question, typed) = (*question, input.text().to_owned());
        match (action, question) {
            (Action::Accept, Question::Index) if !typed.trim().is_empty() => {
                if let Err(error) = self.plane.go_to(&typed) {
                    return Some(Effect::error(&error));
                }
                self.reveal(state);
            }
            (Action::Accept, Question::Text) if !typed.is_empty() => {
                (self.prompt, self.sought_text) = (None, Some(typed.clone()));
                return self.start_seeking(Goal::Text { text: typed, forwards: true }, self.plane.index(), state);
            }
            (Action::Accept | Action::Cancel, _) => {}
            _ => return None,
        }
        self.prompt = None;
        None
    }
}

fn quantized(tensor: &Result<Tensor>) -> Option<&Tensor> {
    tensor.as_ref().ok().filter(|tensor| tensor.is_quantized())
}

impl View for Viewer {
    fn context(&self) -> Context {
        if self.prompt.is_some() { Context::Question } else { Context::Viewer }
    }

    fn act(&mut self, action: Action, state: &State) -> Vec<Effect> {
        let effect = match action {
            _ if self.prompt.is_some() => self.act_in_prompt(action, state),
            Action::Cancel if self.seeking.is_some() => self.seeking.take().map(|_| Effect::say("Stopped searching.")),
            Action::Cancel => Some(Effect::Close),
            _ if self.reading.is_opening() => return vec![Effect::Wait],
            Action::CopyTensor | Action::NextResult | Action::PreviousResult | Action::Values(_)
                if self.seeking.is_some() =>
            {
                return vec![Effect::Wait];
            }
            _ if !self.applies(action) => None,
            Action::Values(Command::NextTensor) => {
                let next = (self.current + 1) % self.list.len();
                let Self { heat, grid_area, .. } = *self;
                *self = Self { grid_area, ..Self::open(std::mem::take(&mut self.list), next, state) };
                self.heat = heat.filter(|_| {
                    self.pictures.is_none() && self.stored().tensor.as_ref().is_ok_and(|t| t.dtype != DType::String)
                });
                None
            }
            _ => self.values().cloned().and_then(|values| self.act_on_values(action, values, state)),
        };
        self.arrange(state);
        effect.into_iter().collect()
    }

    fn draw(&mut self, area: Rect, screen: &mut Buffer, state: &State) {
        self.draw_all(area, screen, state);
    }

    fn input(&mut self) -> Option<&mut TextInput> {
        self.prompt.as_mut().map(|prompt| &mut prompt.1)
    }

    fn click(&mut self, at: Position, state: &State) -> Vec<Effect> {
        let share = scrollbar_share(self.scrolled_area, at).filter(|_| self.values().is_some());
        if let Some(pictures) = &self.pictures {
            pictures.gallery.click(at, &mut self.plane);
            let last = self.plane.slice().1 - 1;
            share.into_iter().for_each(|share| self.plane.set_slice((share * last as f64).round() as u64));
            self.arrange(state);
            return Vec::new();
        }
        if let Some(share) = share {
            self.layout.scroll_to(share, &mut self.plane);
            self.reveal(state);
        }
        let clicked = self.values().and_then(|values| {
            self.layout.cells(&self.plane).find(|(cell, _)| cell.area.contains(at)).map(|(_, at)| values.position(at))
        });
        if let Some(position) = clicked {
            self.plane.position = position;
            self.arrange(state);
        }
        Vec::new()
    }

    fn poll(&mut self, state: &State) -> Vec<Effect> {
        self.other_reading.iter_mut().chain([&mut self.reading]).for_each(|reading| reading.poll(state));
        self.pictures.iter_mut().for_each(Pictures::poll);
        self.overview.iter_mut().for_each(|(_, task)| _ = task.poll());
        self.arrange(state);
        self.seek(state).into_iter().collect()
    }

    fn hint(&self, action: Action, usual: &str, _: &State) -> Option<String> {
        let has_not_finite = self.reading.statistics().is_some_and(|found| found.nan + found.inf > 0);
        let words = match action {
            Action::Accept if self.prompt.is_some() => "go",
            _ if !self.applies(action) => return None,
            Action::Search if !self.is_strings() => return None,
            Action::NextResult if self.is_strings() => "next",
            Action::NextResult if !has_not_finite => return None,
            Action::Values(Command::HeatMap) if self.pictures.is_some() => return None,
            Action::Values(Command::Pictures) if self.pictures.is_some() => "numbers",
            Action::Values(Command::Pictures) if !self.stored().is_activation => return None,
            Action::Values(Command::Zoom) if self.pictures.is_some() => {
                match self.pictures.as_ref()?.gallery.showing.next(&self.plane) {
                    Showing::Sheet => "all maps",
                    Showing::OneMap => "one map",
                    Showing::Colours => "picture",
                }
            }
            Action::Values(Command::NextTensor) if self.list[(self.current + 1) % self.list.len()].is_activation => {
                "activation"
            }
            Action::Values(Command::NextTensor) if self.stored().is_activation => "weights",
            Action::Values(Command::HeatMap) if self.heat.is_some() => "numbers",
            Action::Values(Command::Zoom) if self.heat == Some(Cells::Squares) => "zoom out",
            Action::Values(Command::Dequantize) if self.dequantized => "as stored",
            Action::Values(Command::Hex) if self.as_hex => "text",
            _ => usual,
        };
        Some(words.to_owned())
    }
}
