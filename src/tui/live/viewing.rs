//! Opening an activation in the tensor viewer, after computing it again if its values were not kept.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::waiting::Waiting;
use super::work::compute_again;
use crate::run::Array;
use crate::run::real::applying;
use crate::run::trace::Record;
use crate::tensor::Scheme;
use crate::tui::action::Action;
use crate::tui::keymap::Context;
use crate::tui::state::{State, Subject};
use crate::tui::values;
use crate::tui::view::{Effect, View};
use crate::tui::widgets::{popup, put, row_area};

const WIDTH: usize = 60;

/// What the last run computed for a node, a layer or a signature's key.
pub fn record_of(subject: Subject, state: &State) -> Option<&Record> {
    let run = state.run.as_ref()?;
    match subject {
        Subject::Layer(at) => run.of_layer(&state.charts.get(at.chart), at.entry),
        _ => run.of_tensor(subject.output(state.model())?),
    }
}

/// `None` if the subject has no activation.
pub fn view(subject: Subject, state: &State) -> Option<Effect> {
    let (run, record) = (state.run.clone()?, record_of(subject, state)?);
    if let Some(array) = run.kept(record) {
        return Some(open(subject, array, state));
    }
    let (analysis, wanted) = (state.analysis.clone(), (record.tensor, record.turns));
    let waiting = Waiting::start(&state.workers, move |running| compute_again(&analysis, &run, wanted, running));
    Some(Effect::open(Again { subject, waiting }))
}

fn open(subject: Subject, array: &Array, state: &State) -> Effect {
    let mut tensor = array.tensor();
    let output = subject.output(state.model()).map(|output| state.model().output(output));
    let quantization = applying(output.as_ref().and_then(|output| output.quantization()), array.dtype());
    tensor.quantization = quantization.map(|quantization| Scheme::Affine(quantization.clone().into()));
    let is_in_loop = record_of(subject, state).is_some_and(|record| record.turns > 1);
    let caveat = state.run.as_ref().map_or("", |run| run.caveat());
    let origin = format!("from the run{caveat}{}", if is_in_loop { ", in the last turn" } else { "" });
    values::view_activation(output.map(|output| output.label()).unwrap_or_default(), origin, tensor, subject, state)
}

struct Again {
    subject: Subject,
    waiting: Waiting<Array>,
}

impl View for Again {
    fn context(&self) -> Context {
        Context::Running
    }

    fn act(&mut self, action: Action, _: &State) -> Vec<Effect> {
        Vec::from_iter((action == Action::Cancel).then_some(Effect::Close))
    }

    fn draw(&mut self, area: Rect, screen: &mut Buffer, _: &State) {
        let inside = row_area(popup(area, screen, "Its values were not kept", WIDTH, 2));
        put(inside, screen, &self.waiting.line(inside.width.into()));
    }

    fn is_overlay(&self) -> bool {
        true
    }

    fn poll(&mut self, state: &State) -> Vec<Effect> {
        match self.waiting.poll() {
            Some(Ok(array)) => vec![Effect::Close, open(self.subject, &array, state)],
            Some(Err(error)) => vec![Effect::Close, Effect::ForgetKeys, Effect::error(&error)],
            None => Vec::new(),
        }
    }

    fn hint(&self, action: Action, usual: &str, _: &State) -> Option<String> {
        (action == Action::Cancel).then(|| usual.to_owned())
    }
}
