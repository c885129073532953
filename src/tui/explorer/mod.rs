//! The main screen: the tree or the search results beside the details, and the path taken through them.

mod copying;
mod hints;
mod searching;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};

use super::action::Action;
use super::chrome::{self, Split};
use super::copy_as::CopyAs;
use super::dataflow::DataflowView;
use super::detail::{Detail, attributes};
use super::findings::Findings;
use super::history::History;
use super::keymap::Context;
use super::outline::{Outline, Row};
use super::search::Search;
use super::state::{State, Subject};
use super::surgery::Surgery;
use super::view::Effect;
use super::widgets::{List, TextInput};
use super::{main_path, marks, values};
use crate::analysis::search::Direction;
use crate::model::{MAIN, Node, OutputRef};
use crate::text::counted;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Focus {
    Tree,
    Detail,
}

/// Somewhere to come back to.
struct Place {
    row: Row,
    subject: Subject,
    focus: Focus,
    scroll: List,
}

pub struct Explorer {
    outline: Outline,
    detail: Detail,
    search: Option<Search>,
    /// The last search that led somewhere, whose other results can be stepped through.
    last_search: Option<Search>,
    /// The newest is last.
    earlier_queries: Vec<String>,
    /// Leaving the search leaves the program.
    search_is_top: bool,
    /// What the tree has selected, with the port that was chosen. A search shows its own result instead.
    selected: Subject,
    focus: Focus,
    /// Only the pane that has the keys is shown.
    is_zoomed: bool,
    history: History<Place>,
    detail_area: Rect,
    findings: Findings,
}

impl Explorer {
    pub fn new(state: &State) -> Self {
        Self {
            outline: Outline::new(state),
            detail: Detail::default(),
            search: None,
            last_search: None,
            earlier_queries: Vec::new(),
            search_is_top: false,
            is_zoomed: false,
            selected: Subject::Overview,
            focus: Focus::Tree,
            history: History::new(),
            detail_area: Rect::ZERO,
            findings: Findings::default(),
        }
    }

    pub fn context(&self) -> Context {
        match (&self.search, self.focus) {
            (Some(_), _) => Context::Search,
            (None, Focus::Tree) => Context::Tree,
            (None, Focus::Detail) => Context::Detail,
        }
    }

    pub fn input(&mut self) -> Option<&mut TextInput> {
        self.search.as_mut().map(Search::input)
    }

    /// Whether the tree has all the rows that it is going to have.
    pub fn is_complete(&self) -> bool {
        self.outline.is_complete()
    }

    pub fn poll(&mut self, state: &mut State) {
        self.outline.poll(state);
        self.detail.invalidate();
        self.search.iter_mut().chain(&mut self.last_search).for_each(Search::poll);
        self.publish(state);
    }

    pub fn act(&mut self, action: Action, state: &mut State) -> Vec<Effect> {
        let effect = match action {
            _ if self.search.is_some() => self.act_in_search(action, state),
            Action::Search => self.start_search(None, state),
            Action::SearchUpstream => self.search_around(Direction::Upstream, state),
            Action::SearchDownstream => self.search_around(Direction::Downstream, state),
            Action::CopyTensor | Action::CopyNode | Action::CopyKey => Some(self.copy(action, state)),
            Action::CopyTensorList | Action::CopyNodeList => Some(self.copy_list(action, state)),
            Action::CopyAs => Some(CopyAs::open(self.target(state), state)),
            Action::MainInput | Action::MainConsumer => self.step_along_path(action == Action::MainInput, state),
            Action::ZoomPane => self.zoom(!self.is_zoomed),
            Action::Cancel if self.is_zoomed => self.zoom(false),
            Action::Dataflow if !has_graph(state) => Some(Effect::say("There is no graph to draw.")),
            Action::Dataflow => Some(Effect::open(DataflowView::new(self.target(state), state))),
            Action::NextResult | Action::PreviousResult => self.step_result(action == Action::NextResult, state),
            Action::ViewValues => Some(values::view(self.target(state), state)),
            Action::ListWeights => Some(Effect::open(values::Table::new(state))),
            Action::Mark => Some(marks::toggle(self.target(state), state)),
            Action::Surgery => Some(Surgery::open(state)),
            Action::ClearMarks => Some(marks::clear(state)),
            Action::NextPort | Action::PreviousPort => self.step_port(action == Action::NextPort, state),
            Action::Back | Action::Forward => self.retrace(action == Action::Back, state),
            Action::Check => Some(self.findings.open(state)),
            Action::NextRowMark | Action::PreviousRowMark => self.step_row_mark(action == Action::NextRowMark, state),
            Action::SwitchPane if self.focus == Focus::Tree => self.focus_detail(state),
            Action::ToggleTraining | Action::ToggleSorting => self.act_in_tree(action, state),
            _ if self.focus == Focus::Tree => self.act_in_tree(action, state),
            _ => self.act_in_detail(action, state),
        };
        self.publish(state);
        effect.into_iter().collect()
    }

    /// Selects `subject` in the tree, in a way that going back undoes.
    pub fn go(&mut self, subject: Subject, state: &mut State) {
        self.close_search();
        let here = self.place();
        self.outline.reveal(subject, state);
        if (here.row, here.subject) != (self.outline.cursor(), subject) {
            self.history.leave(here);
        }
        self.selected = subject;
        self.publish(state);
    }

    pub fn click(&mut self, at: Position, state: &mut State) -> Vec<Effect> {
        if self.detail_area.contains(at) {
            if let Some(link) = self.detail.click(at, state) {
                self.go(link, state);
            } else if self.search.is_none() {
                self.focus = Focus::Detail;
            }
        } else if let Some(search) = &mut self.search {
            if search.click(at) {
                return self.act(Action::Accept, state);
            }
        } else {
            self.focus = Focus::Tree;
            self.move_in_tree(state, |outline, state| outline.click(at, state));
        }
        self.publish(state);
        Vec::new()
    }

    pub fn wheel(&mut self, at: Position, rows: isize, state: &mut State) {
        match &mut self.search {
            _ if self.detail_area.contains(at) => self.detail.scroll(rows, state),
            Some(search) => search.scroll(rows),
            None => self.move_in_tree(state, |outline, state| outline.scroll(rows, state)),
        }
        self.publish(state);
    }

    pub fn draw(&mut self, area: Rect, screen: &mut Buffer, state: &State) {
        let in_detail = self.context() == Context::Detail;
        let split = match self.search {
            _ if self.is_zoomed => Split::OnlyFocused,
            Some(_) => Split::WideLeft,
            None => Split::Even,
        };
        let (left, right) = chrome::panes(area, in_detail, split);
        match &mut self.search {
            Some(search) => search.draw(left, screen, &self.earlier_queries, state),
            None if left.is_empty() => {}
            None => self.outline.draw(left, screen, state, !in_detail),
        }
        self.detail_area = right;
        if !right.is_empty() {
            self.detail.draw(right, screen, state, in_detail);
        }
    }

    fn publish(&mut self, state: &mut State) {
        state.subject = self.search.as_ref().and_then(Search::selected).unwrap_or(self.selected);
    }

    /// What copying and marking act on: the link under the cursor of the details, or else the selection.
    fn target(&self, state: &State) -> Subject {
        (self.context() == Context::Detail).then(|| self.detail.link(state)).flatten().unwrap_or(state.subject)
    }

    /// The attribute under the cursor of the details.
    fn attribute<'a>(&'a self, state: &'a State) -> Option<(Node<'a>, &'a str)> {
        state.node().zip(self.detail.attribute(state)).filter(|_| self.context() == Context::Detail)
    }

    fn zoom(&mut self, is_zoomed: bool) -> Option<Effect> {
        self.is_zoomed = is_zoomed;
        None
    }

    fn place(&self) -> Place {
        let (row, scroll) = (self.outline.cursor(), self.detail.position());
        Place { row, subject: self.selected, focus: self.focus, scroll }
    }

    fn retrace(&mut self, backwards: bool, state: &mut State) -> Option<Effect> {
        let Some(Place { row, subject, focus, scroll }) = self.history.step(backwards, self.place()) else {
            return Some(Effect::say(format!(
                "There is nowhere to go {}.",
                if backwards { "back to" } else { "forward to" }
            )));
        };

        self.outline.select(row, state);
        (self.selected, self.focus) = (subject, focus);
        self.publish(state);
        self.detail.restore(scroll, state);
        None
    }

    fn move_in_tree<T>(&mut self, state: &State, change: impl FnOnce(&mut Outline, &State) -> T) -> T {
        let before = self.outline.cursor();
        let result = change(&mut self.outline, state);
        if self.outline.cursor() != before {
            self.selected = self.outline.subject(state);
        }
        result
    }

    fn act_in_tree(&mut self, action: Action, state: &mut State) -> Option<Effect> {
        match action {
            Action::Accept => match self.accept(state)?.1 {
                Accepted::Go(subject) => self.go(subject, state),
                Accepted::Act(action) => return self.act(action, state).pop(),
            },
            // Backing out of a function leads to where it was stepped into.
            Action::Cancel if self.is_in_function(state) && self.history.can_go(true) => {
                return self.retrace(true, state);
            }
            Action::Cancel if state.picking => return Some(Effect::Quit),
            Action::Right if !self.outline.can_fold(state) => return self.focus_detail(state),
            _ => return self.move_in_tree(state, |outline, state| outline.act(action, state)),
        }
        None
    }

    fn is_in_function(&self, state: &State) -> bool {
        self.outline.graph(state).is_some_and(|graph| graph != MAIN)
    }

    /// What `Enter` does here, in the footer's words and in fact.
    fn accept(&self, state: &State) -> Option<(&'static str, Accepted)> {
        if self.attribute(state).is_some() {
            return Some(("open", Accepted::Act(Action::Accept)));
        }
        if self.focus == Focus::Detail {
            return self.detail.link(state).map(|link| ("follow", Accepted::Go(link)));
        }
        let model = state.model();
        let callee = state.node().and_then(|node| model.callees(node).into_iter().find_map(|callee| callee.graph));
        Some(match (self.selected.output(model), callee) {
            _ if self.marks_are_the_choice(state) => ("pick", Accepted::Act(Action::CopyTensor)),
            (Some(_), _) if state.picking => ("pick", Accepted::Act(Action::CopyTensor)),
            (Some(output), _) if self.outline.is_on_pin() => match state.producer(output) {
                Some(producer) => ("producer", Accepted::Go(Subject::Node(producer))),
                None => ("go to", Accepted::Go(Subject::Node(output))),
            },
            (_, Some(callee)) => ("step in", Accepted::Go(Subject::Scope(state.tree.root(callee.id())))),
            _ if self.outline.can_fold(state) => ("fold", Accepted::Act(Action::Fold)),
            _ => ("", Accepted::Act(Action::SwitchPane)),
        })
    }

    fn focus_detail(&mut self, state: &State) -> Option<Effect> {
        self.focus = Focus::Detail;
        self.detail.enter(None, state);
        None
    }

    fn act_in_detail(&mut self, action: Action, state: &mut State) -> Option<Effect> {
        match action {
            Action::SwitchPane | Action::Left | Action::Cancel => self.focus = Focus::Tree,
            Action::Accept | Action::Right => {
                if let Some((node, name)) = self.attribute(state) {
                    return Some(attributes::open(node, name, state));
                }
                let (link, heading) = (self.detail.link(state)?, self.detail.heading());
                self.go(link, state);
                if matches!(link, Subject::Scope(_)) {
                    self.focus = Focus::Tree;
                }
                // Staying under the same heading lets a run of Enter walk up or down the graph.
                self.detail.enter(heading.as_deref(), state);
            }
            _ => self.detail.act(action, state),
        }
        None
    }

    /// Follows the data one step, towards the inputs or towards the outputs.
    fn step_along_path(&mut self, upstream: bool, state: &mut State) -> Option<Effect> {
        let Some(tensor) = state.output() else { return Some(Effect::say("Select a node to walk the graph from it.")) };
        let (next, uses) = match upstream {
            true => (main_path::input(tensor.node), 0),
            false => (main_path::consumer(tensor, state), tensor.node.uses().len()),
        };
        let Some(next) = next else {
            return Some(Effect::say(if upstream { "The node has no input." } else { "Nothing uses the node." }));
        };
        self.go(Subject::Node(next), state);
        self.detail.enter(None, state);
        (uses > 1).then(|| Effect::say(format!("This is one of {}. b goes back.", counted(uses, "consumer"))))
    }

    fn step_port(&mut self, forwards: bool, state: &mut State) -> Option<Effect> {
        let Subject::Node(OutputRef { node, port }) = self.selected else {
            return Some(Effect::say("Select a node to choose among its outputs."));
        };
        let count = state.model().node(node).ports().len();
        if count < 2 {
            return Some(Effect::say(format!("The node has {}.", counted(count, "output"))));
        }
        self.selected = Subject::Node(OutputRef { node, port: (port + if forwards { 1 } else { count - 1 }) % count });
        // A pinned row stands for one tensor, and a link in the details would be copied instead.
        if self.outline.is_on_pin() {
            self.outline.reveal(self.selected, state);
        }
        self.focus = Focus::Tree;
        None
    }

    fn step_row_mark(&mut self, forwards: bool, state: &mut State) -> Option<Effect> {
        if state.row_marks.is_none() {
            return Some(Effect::say("No differences are shown. Open the model with --diff OTHER to compare."));
        }
        let Some(id) = self.outline.next_row_mark(forwards, state) else {
            return Some(Effect::say("Nothing differs."));
        };
        self.go(Subject::of_scope(id, &state.tree), state);
        None
    }
}

fn has_graph(state: &State) -> bool {
    state.model().graphs().iter().any(|graph| graph.listed_nodes().len() > 0)
}

enum Accepted {
    Go(Subject),
    Act(Action),
}
