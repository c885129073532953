//! What the explorer's keys do with a run.

use std::sync::Arc;

use super::{Explorer, Focus};
use crate::tui::layers::WHOLE;
use crate::tui::live::{Run, Suspect, Trouble};
use crate::tui::outline::Tab;
use crate::tui::state::{State, Subject};
use crate::tui::view::{Effect, Tone};

impl Explorer {
    pub fn show_run(&mut self, run: Arc<Run>, state: &mut State) {
        match self.outline.tab() {
            Tab::Layers if !run.shares_layers() => {
                self.outline.show(Tab::Nodes, WHOLE, state);
                self.selected = self.outline.subject(state);
            }
            // It is layers that are compared.
            Tab::Nodes if run.shares_layers() && run.compared().is_some() => {
                self.outline.show(Tab::Layers, WHOLE, state);
                self.reveal(self.selected, state);
            }
            Tab::Layers | Tab::Nodes => {}
        }
        state.run = Some(run);
        self.detail.invalidate();
        self.publish(state);
    }

    pub(super) fn forget_run(&mut self, state: &mut State) -> Option<Effect> {
        self.detail.invalidate();
        Some(Effect::say(if state.run.take().is_some() { "Forgot the run." } else { "There is no run. R makes one." }))
    }

    /// Goes to the first NaN, and from there to the next place that deserves a look.
    pub(super) fn step_to_suspect(&mut self, state: &mut State) -> Option<Effect> {
        let Some(run) = state.run.clone() else { return Some(Effect::say("Run the model first, with R.")) };
        let chart = state.charts.ready().filter(|_| self.outline.tab() == Tab::Layers);
        let place = |suspect: &Suspect| match chart.as_ref().zip(suspect.layer) {
            Some((chart, layer)) => Subject::Layer(chart.reference_to(layer)),
            None => Subject::Node(suspect.tensor),
        };
        let next = run.suspects.iter().rposition(|suspect| place(suspect) == self.selected).map_or(0, |here| here + 1);
        let Some(suspect) = run.suspects.get(next).or(run.suspects.first()) else {
            let jump = if run.compared().is_some() { ", and the error does not jump at any one layer" } else { "" };
            return Some(Effect::say(match run.trace.firsts().last() {
                Some(first) => format!("The input {} is not finite.", first.name),
                None => format!("No tensor holds NaN or infinity{jump}."),
            }));
        };
        self.focus = Focus::Tree;
        self.go(place(suspect), state);
        Some(Effect::Say(Tone::Warning, suspect.message.clone()))
    }
}

/// The footer's words for that key.
pub(super) fn suspect_hint(state: &State) -> Option<&'static str> {
    Some(match state.run.as_ref()?.suspects.first()?.trouble {
        Trouble::Nan => "first NaN",
        Trouble::Infinity => "first Inf",
        Trouble::Jump => "first jump",
        Trouble::Obstacle => "can't run",
    })
}
