//! What the explorer's keys do in and around a search.

use super::{Explorer, Focus};
use crate::analysis::search::Direction;
use crate::tui::action::Action;
use crate::tui::search::{Reach, Search};
use crate::tui::state::{State, Subject};
use crate::tui::view::Effect;
use crate::tui::{lists, marks};

const MOST_REMEMBERED: usize = 100;

impl Explorer {
    /// Opens on a search. A picker that does so has nothing behind it to go back to.
    pub fn start_with_query(&mut self, text: &str, state: &State) {
        self.search = Some(Search::new(text, None, state));
        self.search_is_top = state.picking;
    }

    /// Takes over the searches of the explorer that showed the model before it was read again.
    pub fn resume_searches(&mut self, old: &Self, old_state: &State, state: &State) {
        self.search = old.search.as_ref().map(|search| search.carried_over(old_state, state));
        self.last_search = old.last_search.as_ref().map(|search| search.carried_over(old_state, state));
        (self.earlier_queries, self.search_is_top) = (old.earlier_queries.clone(), old.search_is_top);
    }

    pub(super) fn start_search(&mut self, reach: Option<Reach>, state: &State) -> Option<Effect> {
        self.search = Some(Search::new("", reach, state));
        None
    }

    pub(super) fn search_around(&mut self, direction: Direction, state: &State) -> Option<Effect> {
        match self.target(state).output(state.model()) {
            Some(output) => self.start_search(Some((direction, output.node)), state),
            None => Some(Effect::say("Select a node first, to search upstream or downstream of it.")),
        }
    }

    /// Remembers its query, to be recalled.
    pub(super) fn close_search(&mut self) -> Option<Search> {
        let search = self.search.take()?;
        self.search_is_top = false;
        if !search.text().is_empty() {
            self.earlier_queries.retain(|earlier| earlier != search.text());
            self.earlier_queries.push(search.text().to_owned());
            self.earlier_queries.drain(..self.earlier_queries.len().saturating_sub(MOST_REMEMBERED));
        }
        Some(search)
    }

    pub(super) fn act_in_search(&mut self, action: Action, state: &mut State) -> Option<Effect> {
        let search = self.search.as_mut()?;
        let chooses = action == Action::CopyTensor || action == Action::Accept && state.picking;
        match (action, search.selected()) {
            (Action::Edited, _) => search.restart(state),
            (Action::Cancel, _) if self.search_is_top => return Some(Effect::Quit),
            (Action::Cancel, _) => drop(self.close_search()),
            _ if chooses && !state.marked.is_empty() => return Some(lists::copy_marks(lists::Spelling::Tensor, state)),
            _ if !search.is_current() => return Some(Effect::Wait),
            (Action::Up, _) if search.recalls_upwards() => search.recall(&self.earlier_queries, state),
            (Action::Accept, Some(subject)) if !state.picking || matches!(subject, Subject::Scope(_)) => {
                self.last_search = self.close_search();
                self.go(subject, state);
                self.focus = Focus::Tree;
            }
            (Action::Accept | Action::CopyTensor, Some(_)) => return Some(self.copy(Action::CopyTensor, state)),
            (Action::Mark | Action::MarkUpwards, Some(subject)) => {
                search.act(if action == Action::Mark { Action::Down } else { Action::Up });
                return Some(marks::toggle(subject, state));
            }
            (Action::MarkAll, Some(_)) => return Some(marks::toggle_all(&search.tensors(), state)),
            (Action::Accept, None) if search.text().is_empty() => drop(self.close_search()),
            (Action::Accept | Action::CopyTensor, None) => {
                return Some(Effect::say("Nothing matches. Esc leaves the search."));
            }
            _ => search.act(action),
        }
        None
    }

    pub(super) fn step_result(&mut self, forwards: bool, state: &mut State) -> Option<Effect> {
        let Some(search) = &mut self.last_search else { return Some(Effect::say("Search with / first.")) };
        if !search.is_current() {
            return Some(Effect::Wait);
        }
        search.cycle(forwards);
        let (subject, place) = (search.selected()?, search.describe());
        self.go(subject, state);
        Some(Effect::say(place))
    }
}
