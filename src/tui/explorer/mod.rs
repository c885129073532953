//! The main screen: the tree or the search results beside the details, and the path taken through them.

mod copying;
mod hints;
mod layers;
mod running;
mod searching;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};

use super::action::Action;
use super::choosing::{self, Switcher};
use super::chrome::{self, Split};
use super::copy_as::CopyAs;
use super::dataflow::DataflowView;
use super::detail::{Detail, attributes};
use super::files::Files;
use super::findings::Findings;
use super::history::History;
use super::keymap::Context;
use super::layers::{LayerRef, WHOLE};
use super::live::{self, Form};
use super::outline::{Outline, Row, Tab};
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
    tab: Tab,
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
    /// What the last switch of tabs selected, and where it came from.
    crossing: Option<(Subject, Place)>,
    /// The selection was made before the layers were known, and has yet to be shown among them.
    is_awaiting_layers: bool,
    detail_area: Rect,
    findings: Findings,
    pub form: Form,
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
            crossing: None,
            is_awaiting_layers: false,
            detail_area: Rect::ZERO,
            findings: Findings::default(),
            form: Form::default(),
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
        if self.is_awaiting_layers && state.charts.ready().is_some() {
            self.is_awaiting_layers = false;
            self.reveal(self.selected, state);
        }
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
            Action::Dataflow => Some(DataflowView::open(self.target(state), state)),
            Action::SwitchTab => self.switch_tab(state),
            Action::NextResult | Action::PreviousResult => self.step_result(action == Action::NextResult, state),
            Action::ViewValues => {
                live::view(self.target(state), state).or_else(|| Some(values::view(self.target(state), state)))
            }
            Action::Run if !has_graph(state) => Some(Effect::say("There is no graph to run.")),
            Action::Run => Some(self.form.open(state)),
            Action::ForgetRun => self.forget_run(state),
            Action::NextSuspect => self.step_to_suspect(state),
            Action::ListWeights => Some(Effect::open(values::Table::new(state))),
            Action::Mark => Some(marks::toggle(self.target(state), state)),
            Action::Surgery => Some(Surgery::open(state)),
            Action::ClearMarks => Some(marks::clear(state)),
            Action::NextPort | Action::PreviousPort => self.step_port(action == Action::NextPort, state),
            Action::Back | Action::Forward => self.retrace(action == Action::Back, state),
            Action::ListFiles => Some(Files::open(state)),
            Action::Switch => Some(Switcher::open(state)),
            Action::NextCheckpoint | Action::PreviousCheckpoint => {
                Some(choosing::step(action == Action::NextCheckpoint, state))
            }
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
        self.reveal(subject, state);
        if (here.row, here.subject) != (self.outline.cursor(), self.selected) {
            self.history.leave(here);
        }
        self.publish(state);
    }

    /// Shows the tab that was in sight before the model was read again.
    pub fn resume_tab(&mut self, old: &Self, state: &State) {
        self.outline.show(old.outline.tab(), WHOLE, state);
    }

    fn reveal(&mut self, subject: Subject, state: &State) {
        self.selected = subject;
        self.is_awaiting_layers = self.outline.tab() == Tab::Layers && self.outline.sheet().is_none();
        if !self.is_awaiting_layers && !self.reveal_in_layers(subject, state) {
            self.outline.reveal(subject, state);
        }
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
        } else if let Some(tab) = self.outline.tab_at(at) {
            if tab != self.outline.tab() {
                return self.act(Action::SwitchTab, state);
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
            None if self.outline.tab() == Tab::Nodes => Split::Even,
            None => {
                let is_amiss = !state.warnings.is_empty() || state.model().origin.partial.is_some();
                // What samples give is not worth the rows of the layers.
                let has_results =
                    state.run.as_ref().is_some_and(|run| !run.is_on_samples() || run.comparison.is_some());
                Split::Layers { needs_details: state.subject != Subject::Overview || is_amiss || has_results }
            }
        };
        let (left, right) = chrome::panes(area, in_detail, split);
        match &mut self.search {
            Some(search) => search.draw(left, screen, &self.earlier_queries, state),
            None if left.is_empty() => {}
            None => self.outline.draw(left, screen, state, !in_detail),
        }
        let width = if left.is_empty() || self.search.is_some() { 0 } else { self.outline.width() };
        if state.outline_width.replace(width) != width {
            self.detail.invalidate();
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
        Place { tab: self.outline.tab(), row, subject: self.selected, focus: self.focus, scroll }
    }

    fn retrace(&mut self, backwards: bool, state: &mut State) -> Option<Effect> {
        let Some(place) = self.history.step(backwards, self.place()) else {
            return Some(Effect::say(format!(
                "There is nowhere to go {}.",
                if backwards { "back to" } else { "forward to" }
            )));
        };

        self.return_to(place, state);
        None
    }

    fn return_to(&mut self, Place { tab, row, subject, focus, scroll }: Place, state: &mut State) {
        if !matches!(row, Row::Layer(..)) {
            self.outline.show(tab, WHOLE, state);
        }
        self.outline.select(row, state);
        (self.selected, self.focus) = (subject, focus);
        self.publish(state);
        self.detail.restore(scroll, state);
    }

    fn move_in_tree<T>(&mut self, state: &State, change: impl FnOnce(&mut Outline, &State) -> T) -> T {
        let before = self.outline.cursor();
        let result = change(&mut self.outline, state);
        if self.outline.cursor() != before {
            (self.selected, self.is_awaiting_layers) = (self.outline.subject(state), false);
        }
        result
    }

    fn act_in_tree(&mut self, action: Action, state: &mut State) -> Option<Effect> {
        match action {
            Action::Accept => match self.accept(state)?.1 {
                Accepted::Go(subject) => self.go(subject, state),
                Accepted::Open => return self.open_layer(state),
                Accepted::Act(action) => return self.act(action, state).pop(),
            },
            Action::Right if self.can_open_layer() => return self.open_layer(state),
            Action::Cancel | Action::Left
                if self.outline.opened_from().is_some()
                    && (action == Action::Cancel || self.outline.is_outermost(state)) =>
            {
                self.go(Subject::Layer(self.outline.opened_from()?), state);
            }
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
            _ if self.can_open_layer() => ("step in", Accepted::Open),
            (_, Some(callee)) if self.outline.tab() == Tab::Nodes => {
                ("step in", Accepted::Go(Subject::Scope(state.tree.root(callee.id()))))
            }
            _ if self.outline.can_fold(state) => {
                (if self.outline.is_open() { "fold" } else { "unfold" }, Accepted::Act(Action::Fold))
            }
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
        if let Subject::Layer(layer) = self.selected {
            return self.step_between_layers(layer, upstream, state);
        }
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
        let (Subject::Node(OutputRef { node, port })
        | Subject::Layer(LayerRef { output: OutputRef { node, port }, .. })) = self.selected
        else {
            return Some(Effect::say("Select a node to choose among its outputs."));
        };
        let count = state.model().node(node).ports().len();
        if count < 2 {
            return Some(Effect::say(format!("The node has {}.", counted(count, "output"))));
        }
        self.selected = Subject::Node(OutputRef { node, port: (port + if forwards { 1 } else { count - 1 }) % count });
        // A pinned row stands for one tensor, and a link in the details would be copied instead.
        if self.outline.is_on_pin() {
            self.reveal(self.selected, state);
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
        self.outline.show(Tab::Nodes, WHOLE, state);
        self.go(Subject::of_scope(id, &state.tree), state);
        None
    }
}

fn has_graph(state: &State) -> bool {
    state.model().graphs().iter().any(|graph| graph.listed_nodes().len() > 0)
}

enum Accepted {
    Go(Subject),
    Open,
    Act(Action),
}
