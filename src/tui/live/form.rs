//! The form that chooses the inputs, starts the run and shows how far it has got.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::cells;
use super::completion::complete;
use super::fields::{Choices, Field, fields, left_blank};
use super::request::{Offer, Request, offers};
use super::waiting::Waiting;
use super::work::{self, Ending};
use crate::error::Result;
use crate::model::OutputRef;
use crate::run::inputs::Settings;
use crate::text::{escape, first_few};
use crate::tui::action::Action;
use crate::tui::hints::explain;
use crate::tui::job::Job;
use crate::tui::keymap::Context;
use crate::tui::state::State;
use crate::tui::theme;
use crate::tui::view::{Effect, View};
use crate::tui::widgets::{
    Columns, TextInput, popup, put, put_lines, row_area, span, spans_width, split_left, split_top, wrapped,
};

const WIDTH: usize = 76;
/// The form keeps its height while the cursor moves.
const LEAST_REMARK_LINES: usize = 2;
/// How many bytes of a run's values are kept. The rest are computed again when they are asked for.
const VALUE_BYTES: u64 = 256 << 20;

/// What the explorer keeps between two openings of the form.
pub struct Form {
    choices: Rc<RefCell<Choices>>,
    /// The marks that `finding` is for.
    marked: Vec<OutputRef>,
    finding: Job<Result<Vec<Offer>>>,
    pub value_bytes: u64,
}

impl Default for Form {
    fn default() -> Self {
        Self { choices: Rc::default(), marked: Vec::new(), finding: Job::default(), value_bytes: VALUE_BYTES }
    }
}

impl Form {
    /// Takes over what was chosen for the model before it was read again. A signature that was switched to since wins.
    pub fn resume(&mut self, old: &Self, is_switched: bool) {
        self.choices = old.choices.clone();
        self.choices.borrow_mut().signature.take_if(|_| is_switched);
    }

    /// The key waits until the inputs are known, so that what is typed ahead lands in the form.
    pub fn open(&mut self, state: &State) -> Effect {
        if let Some(found) = self.finding.take().filter(|_| self.marked == state.marked) {
            self.finding.cancel();
            return found.map_or_else(|error| Effect::error(&error), |offers| Effect::open(Dialog::new(self, offers)));
        }
        if !self.finding.is_running() || self.marked != state.marked {
            self.marked.clone_from(&state.marked);
            let (analysis, marked) = (state.analysis.clone(), state.marked.clone());
            self.finding.start(&state.workers, move |_| Some(offers(&analysis, &marked)));
        }
        Effect::Wait
    }
}

struct Dialog {
    /// Never empty.
    offers: Vec<Offer>,
    choices: Choices,
    remembered: Rc<RefCell<Choices>>,
    value_bytes: u64,
    cursor: usize,
    stage: Stage,
    /// Where each field in sight was drawn.
    places: Vec<(Rect, usize)>,
}

enum Stage {
    Choosing,
    /// The files that a path could go on to.
    Completing(Vec<String>),
    Running(Waiting<Ending>),
    Obstacles(Vec<String>),
    Failed(String),
}

impl Drop for Dialog {
    fn drop(&mut self) {
        self.remembered.replace(std::mem::take(&mut self.choices));
    }
}

impl Dialog {
    fn new(form: &Form, offers: Vec<Offer>) -> Self {
        let (choices, remembered) = (form.choices.borrow().clone(), form.choices.clone());
        let value_bytes = form.value_bytes;
        Self { offers, choices, remembered, value_bytes, cursor: 0, stage: Stage::Choosing, places: Vec::new() }
    }

    fn offer(&self) -> &Offer {
        &self.offers[self.choices.offer(&self.offers)]
    }

    fn fields(&self) -> Vec<Field> {
        fields(self.offer(), self.offers.len())
    }

    fn field(&self) -> Option<Field> {
        self.fields().get(self.cursor).copied()
    }

    fn is_running(&self) -> bool {
        matches!(self.stage, Stage::Running(_))
    }

    fn is_typing_a_path(&self) -> bool {
        matches!(self.field(), Some(Field::Input(at)) if !self.choices.text(&self.offer().inputs[at]).is_empty())
    }

    fn start(&mut self, state: &State) {
        let typed = self.offer().inputs.iter().map(|input| (input.clone(), self.choices.text(input).to_owned()));
        let request = Request {
            target: self.offer().target.clone(),
            typed: typed.filter(|(_, text)| !text.is_empty()).collect(),
            settings: Settings { picture: self.choices.picture, ..Settings::default() },
            skips_obstacles: matches!(self.stage, Stage::Obstacles(_)),
            value_bytes: self.value_bytes,
        };
        let (open, differences) = (state.analysis.clone(), state.differences.clone());
        self.stage = Stage::Running(Waiting::start(&state.workers, move |running| {
            work::run(&open, differences.as_ref().map(|differences| &differences.other), request, running)
        }));
    }

    fn choose(&mut self, action: Action) {
        let count = self.fields().len().max(1);
        self.stage = Stage::Choosing;
        match (action, self.field()) {
            (Action::Complete, _) if self.is_typing_a_path() => self.complete_path(),
            (Action::Down | Action::Complete, _) => self.cursor = (self.cursor + 1) % count,
            (Action::Up, _) => self.cursor = (self.cursor + count - 1) % count,
            (Action::Left | Action::Right, Some(field)) => {
                self.choices.step(field, action == Action::Right, &self.offers);
                // Another signature has other inputs.
                self.cursor = self.fields().iter().position(|&other| other == field).unwrap_or(0);
            }
            _ => {}
        }
    }

    fn complete_path(&mut self) {
        let Some(input) = self.input() else { return };
        let (path, names) = complete(input.text());
        *input = TextInput::new(&path);
        if names.len() > 1 {
            self.stage = Stage::Completing(names);
        }
    }

    /// What stands under the fields.
    fn remark(&self, width: usize) -> Vec<Line<'static>> {
        match &self.stage {
            Stage::Choosing => {
                let explanation = self.field().map(|field| self.choices.explanation(field));
                wrapped(explanation.as_deref().unwrap_or("The outputs need no input."), width, theme::FAINT)
            }
            Stage::Completing(names) => wrapped(&first_few(names, names.len()), width, theme::PLAIN),
            Stage::Running(waiting) => vec![waiting.line(width)],
            Stage::Failed(message) => wrapped(message, width, theme::ERROR),
            Stage::Obstacles(obstacles) => {
                let offer = wrapped(
                    "Some nodes cannot run. Enter computes all that does not depend on them.",
                    width,
                    theme::WARNING,
                );
                offer.into_iter().chain(obstacles.iter().flat_map(|it| wrapped(it, width, theme::PLAIN))).collect()
            }
        }
    }

    fn draw_field(&self, place: Rect, screen: &mut Buffer, (field, has_cursor): (Field, bool), label_width: usize) {
        let style = if has_cursor { theme::KEY } else { theme::PLAIN };
        let label = Columns::new(label_width).text(if has_cursor { "▸ " } else { "  " }, style);
        put(place, screen, &label.name(field.label(self.offer()), style).line());
        let (_, rest) = split_left(place, label_width as u16 + 2);
        let Field::Input(position) = field else {
            return put(rest, screen, &self.options(field, rest.width.into()));
        };
        let input = &self.offer().inputs[position];
        let typed = self.choices.typed.get(input.port.label()).cloned().unwrap_or_default();
        match typed.text() {
            _ if has_cursor && !self.is_running() => typed.draw(rest, screen, "", &left_blank(input)),
            "" => put(rest, screen, &span(format!(" {}", left_blank(input)), theme::FAINT).into()),
            text => put(rest, screen, &Columns::new(rest.width.into()).name(text, theme::STRONG).line()),
        }
    }

    /// All of them with the chosen one in brackets or, where they have no room, only that one.
    fn options(&self, field: Field, width: usize) -> Line<'static> {
        let (options, chosen) = self.choices.options(field, &self.offers);
        let option = |(position, name): (usize, &String)| match position == chosen {
            true => span(format!("[{name}]"), theme::STRONG),
            false => span(format!(" {name} "), theme::FAINT),
        };
        let all: Vec<Span<'static>> = options.iter().enumerate().map(option).collect();
        if spans_width(&all) <= width {
            return all.into();
        }
        vec![all[chosen].clone(), span(format!(" {} of {}", chosen + 1, options.len()), theme::FAINT)].into()
    }
}

impl View for Dialog {
    fn context(&self) -> Context {
        if self.is_running() { Context::Running } else { Context::RunForm }
    }

    fn act(&mut self, action: Action, state: &State) -> Vec<Effect> {
        match action {
            Action::Cancel if self.is_running() => {
                self.stage = Stage::Choosing;
                return vec![Effect::say("Stopped the run.")];
            }
            Action::Cancel => return vec![Effect::Close],
            _ if self.is_running() => {}
            Action::Accept => self.start(state),
            _ => self.choose(action),
        }
        Vec::new()
    }

    fn draw(&mut self, area: Rect, screen: &mut Buffer, state: &State) {
        let (fields, width) = (self.fields(), WIDTH.min(usize::from(area.width).saturating_sub(2)).saturating_sub(2));
        let mut remark = self.remark(width);
        remark.resize(remark.len().max(LEAST_REMARK_LINES), Line::default());
        let verb = if state.differences.is_some() { "Run both models for" } else { "Run the model for" };
        let title = format!("{verb} {}", first_few(&self.offer().outputs, self.offer().outputs.len()));
        let inside = row_area(popup(area, screen, &title, WIDTH, fields.len() + 1 + remark.len()));

        let height = usize::from(inside.height);
        let shown = fields.len().min(height.saturating_sub(1 + remark.len()).max(height.div_ceil(3)));
        let labels = fields.iter().map(|field| escape(field.label(self.offer())).width() + 2);
        let label_width = labels.max().unwrap_or(0).min(width * 2 / 5);
        let first = (self.cursor + 1).saturating_sub(shown);
        self.places = inside.rows().zip(first..fields.len()).take(shown).collect();
        for &(place, position) in &self.places {
            self.draw_field(place, screen, (fields[position], position == self.cursor), label_width);
        }
        put_lines(split_top(inside, shown as u16 + 1).1, screen, &remark);
    }

    fn is_overlay(&self) -> bool {
        true
    }

    fn input(&mut self) -> Option<&mut TextInput> {
        let field = self.field().filter(|field| matches!(field, Field::Input(_)) && !self.is_running())?;
        let label = field.label(self.offer()).to_owned();
        Some(self.choices.typed.entry(label).or_default())
    }

    fn click(&mut self, at: Position, _: &State) -> Vec<Effect> {
        match self.places.iter().find(|place| place.0.contains(at)).filter(|_| !self.is_running()) {
            Some(&(_, position)) if position == self.cursor => self.choose(Action::Right),
            Some(&(_, position)) if position < self.fields().len() => self.cursor = position,
            _ => {}
        }
        Vec::new()
    }

    fn poll(&mut self, _: &State) -> Vec<Effect> {
        let Stage::Running(waiting) = &mut self.stage else { return Vec::new() };
        match waiting.poll() {
            Some(Ok(Ending::Ran(run))) => {
                let (tone, summary) = cells::summary(&run);
                return vec![Effect::Close, Effect::Ran(Arc::from(run)), Effect::Say(tone, summary)];
            }
            Some(Ok(Ending::Obstacles(obstacles))) => self.stage = Stage::Obstacles(obstacles),
            Some(Err(error)) => self.stage = Stage::Failed(explain(&error)),
            None => return Vec::new(),
        }
        vec![Effect::ForgetKeys]
    }

    fn hint(&self, action: Action, usual: &str, _: &State) -> Option<String> {
        let words = match action {
            Action::Accept if matches!(self.stage, Stage::Obstacles(_)) => "run as far as it can",
            Action::Complete if self.is_typing_a_path() => "complete the path",
            Action::Complete if self.fields().len() < 2 => return None,
            Action::Right if self.field().is_none() => return None,
            Action::Help if self.is_running() => return None,
            Action::Palette | Action::Quit => return None,
            _ => usual,
        };
        Some(words.to_owned())
    }
}
