//! What the explorer's copy keys act on.

use super::Explorer;
use crate::tui::action::Action;
use crate::tui::detail::attributes;
use crate::tui::keymap::Context;
use crate::tui::lists::{self, Spelling};
use crate::tui::names;
use crate::tui::outline::Group;
use crate::tui::state::State;
use crate::tui::view::Effect;

impl Explorer {
    /// The answer to `CopyTensor`, `CopyNode` or `CopyKey`.
    pub(super) fn copy(&self, action: Action, state: &State) -> Effect {
        let copies_names = action != Action::CopyKey;
        if copies_names && self.marks_are_the_choice(state) {
            return lists::copy_marks(Spelling::of(action), state);
        }
        if let Some((node, name)) = self.attribute(state).filter(|_| action == Action::CopyTensor) {
            return attributes::copy(node, name);
        }
        match self.group(state).filter(|group| group.is_on_heading && copies_names) {
            Some(group) => lists::copy(&group.tensors, Spelling::of(action), state),
            None => names::copy(action, self.target(state), state),
        }
    }

    /// The heading that the cursor is on, or else the marks, the group that it is in, or the main outputs.
    pub(super) fn copy_list(&self, action: Action, state: &State) -> Effect {
        let tensors = match (self.group(state), state.ready().interface) {
            (Some(group), _) if group.is_on_heading || state.marked.is_empty() => group.tensors,
            _ if !state.marked.is_empty() => state.marked.clone(),
            (_, Some(interface)) => interface.main_outputs().collect(),
            (_, None) => return Effect::Wait,
        };
        lists::copy(&tensors, Spelling::of(action), state)
    }

    /// As in fzf, marks take the place of the row under the cursor in a search or a picker.
    pub(super) fn marks_are_the_choice(&self, state: &State) -> bool {
        !state.marked.is_empty() && (state.picking || self.search.is_some())
    }

    fn group(&self, state: &State) -> Option<Group> {
        self.outline.group(state).filter(|_| self.context() == Context::Tree)
    }
}
