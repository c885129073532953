//! What the footer and the status line say in the explorer.

use super::running::suspect_hint;
use super::{Explorer, Focus, has_graph};
use crate::ops::Dialect;
use crate::text::counted;
use crate::tui::action::Action;
use crate::tui::outline::Tab;
use crate::tui::search::Search;
use crate::tui::state::{State, Subject};
use crate::tui::{live, marks, names, values};

impl Explorer {
    /// The footer's words for a key, given those of the keymap. `None` leaves out a key that does not apply now.
    pub fn hint(&self, action: Action, usual: &str, state: &State) -> Option<String> {
        match (action, &self.search) {
            (Action::CopyTensor, _) if self.marks_are_the_choice(state) => {
                Some(format!("{} {}", names::copy_verb(usual, state), counted(state.marked.len(), "mark")))
            }
            (_, Some(search)) => self.hint_in_search(search, action, usual, state),
            (Action::CopyTensor, _) => match self.attribute(state) {
                Some((_, name)) => Some(format!("{} the value of {name}", names::copy_verb(usual, state))),
                None => names::hint_for(self.copy(action, state), usual, state),
            },
            (Action::Accept, _) => {
                self.accept(state).map(|accept| accept.0.to_owned()).filter(|words| !words.is_empty())
            }
            (Action::NextSuspect, _) => suspect_hint(state).map(str::to_owned),
            (Action::SwitchPane, _) if self.focus == Focus::Detail => Some("back".to_owned()),
            (Action::SwitchTab, _) if self.outline.tab() == Tab::Layers => Some("nodes".to_owned()),
            (Action::Cancel, _) if self.outline.opened_from().is_some() && self.focus == Focus::Tree => {
                Some("step out".to_owned())
            }
            (Action::ToggleTraining, _) if self.outline.hides_training() => Some("show training".to_owned()),
            _ => self.applies(action, state).then(|| usual.to_owned()),
        }
    }

    pub fn tip(&self, state: &State) -> String {
        match (&self.search, self.outline.sheet().zip(self.outline.layer())) {
            (Some(search), _) => search.tip(),
            (None, Some((sheet, layer))) if sheet.takes_from_bundle(layer.entry) => {
                "Some of its inputs come through the bundle ║. The details name them all.".to_owned()
            }
            (None, _) => names::tip(self.target(state), state),
        }
    }

    fn hint_in_search(&self, search: &Search, action: Action, usual: &str, state: &State) -> Option<String> {
        let words = match (action, search.selected()) {
            (Action::Cancel, _) if self.search_is_top => "cancel",
            (Action::Cancel | Action::Help, _) => usual,
            (Action::Quit, _) | (_, None) | (Action::Mark, Some(Subject::Scope(_))) => return None,
            (Action::Mark, Some(Subject::Node(tensor))) if !marks::can_mark(tensor, state) => return None,
            (Action::CopyTensor, Some(subject)) => return names::copy_hint(subject, usual, state),
            (Action::Accept, Some(Subject::Node(_))) if state.picking => "pick",
            _ => usual,
        };
        Some(words.to_owned())
    }

    fn applies(&self, action: Action, state: &State) -> bool {
        let (model, target) = (state.model(), self.target(state));
        match action {
            Action::Mark => target.output(model).is_some_and(|output| marks::can_mark(output, state)),
            Action::CopyTensorList => !state.marked.is_empty(),
            Action::ZoomPane => self.is_zoomed,
            Action::MainInput => state.node().is_some_and(|node| node.input(0).is_some()),
            Action::MainConsumer => state.node().is_some_and(|node| node.uses().len() > 0),
            Action::ViewValues => live::record_of(target, state).is_some() || values::can_view(target, state),
            Action::Dataflow | Action::SwitchTab | Action::Run => has_graph(state),
            Action::ListWeights => state.ready().parameters.is_some_and(|parameters| parameters.count > 0),
            Action::CopyKey => matches!(target, Subject::Keyed(_)),
            Action::NextPort => matches!(self.selected, Subject::Node(at) if model.node(at.node).ports().len() > 1),
            Action::ToggleSorting => self.outline.tab() == Tab::Layers,
            Action::ToggleTraining if self.outline.tab() == Tab::Layers => false,
            Action::ToggleTraining => state.totals.training().is_some_and(|training| !training.is_empty()),
            Action::NextResult => self.last_search.as_ref().is_some_and(Search::has_several),
            Action::Surgery => match model.dialect() {
                Dialect::TensorFlow | Dialect::Checkpoint => true,
                Dialect::Tflite | Dialect::Keras => false,
            },
            Action::Back | Action::Forward => self.history.can_go(action == Action::Back),
            Action::NextRowMark => state.row_marks.is_some(),
            Action::ListFiles => state.ready().guide.is_some_and(|guide| !guide.files.is_empty()),
            Action::Switch => crate::tui::choosing::can_switch(state),
            Action::NextCheckpoint => state.series.current + 1 < state.series.steps.len(),
            Action::PreviousCheckpoint => state.series.current > 0,
            Action::Cancel => false,
            _ => true,
        }
    }
}
