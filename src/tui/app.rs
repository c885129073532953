//! The update step: inputs go in, and a screen and requests come out. It knows no terminal.

use std::collections::VecDeque;
use std::sync::Arc;

use hashbrown::HashMap;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};

use super::action::Action;
use super::chrome::{self, Status};
use super::differences::Differences;
use super::explorer::Explorer;
use super::footer;
use super::help::Help;
use super::input::{Input, typed_text};
use super::job::{Job, Workers};
use super::keymap::{Context, binding_of};
use super::layers::Charts;
use super::look::Look;
use super::palette::Palette;
use super::printable::Printable;
use super::state::{State, Subject};
use super::target::Switch;
use super::totals::{self, Answer, Totals};
use super::view::{Effect, Tone, View};
use super::widgets::TextInput;
use crate::analysis::Analysis;
use crate::analysis::trace::trace;
use crate::error::Result;
use crate::format::Series;
use crate::model::{OutputRef, ScopeTree};

/// A model with everything that the first screen cannot do without.
pub struct Loaded {
    analysis: Arc<Analysis>,
    tree: Arc<ScopeTree>,
    signature_producers: HashMap<OutputRef, OutputRef>,
    differences: Option<Arc<Differences>>,
    series: Series,
}

impl Loaded {
    /// Takes time in proportion to the model, so it belongs on the thread that reads the file.
    pub fn new(analysis: Analysis) -> Self {
        let model = analysis.model();
        // The first question about a node's uses builds those of its whole graph.
        model.graphs().iter().filter_map(|graph| graph.nodes().next()).for_each(|node| _ = node.uses());
        let outputs =
            model.signatures.iter().flat_map(|signature| &signature.outputs).filter_map(|tensor| tensor.output);
        let traced = outputs.map(|output| (output, trace(model, model.output(output)).key()));
        let signature_producers = traced.filter(|(output, producer)| output != producer).collect();
        Self {
            tree: Arc::new(ScopeTree::with_body(model, analysis.serving().map(|serving| serving.body))),
            signature_producers,
            series: Series::around(model),
            analysis: Arc::new(analysis),
            differences: None,
        }
    }

    /// Reads the weights of both models in full.
    pub fn compared_with(self, other: Option<Analysis>) -> Result<Self> {
        let differences = other.map(|other| Differences::new(&self.analysis, &self.tree, other)).transpose()?;
        Ok(Self { differences: differences.map(Arc::new), ..self })
    }
}

/// What only the owner of the terminal can do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Request {
    Copy(String),
    /// Quit, printing the text, and the note as a warning.
    Pick(String, Option<String>),
    Quit,
    Suspend,
    Redraw,
    ToggleMouse,
    Reload,
    Switch(Switch),
    ListModels,
}

pub struct App {
    pub state: State,
    explorer: Explorer,
    views: Vec<Box<dyn View>>,
    answers: Job<Answer>,
    /// Inputs that have yet to act, since the first of them waits for background work.
    held: VecDeque<Input>,
    was_drawn: bool,
    /// Keys came before the first screen did, so they are meant for the screen as it will be once it is complete.
    typed_blind: bool,
    /// The held inputs were typed while this model was being read, so it is as new as they could ask for.
    is_replaying: bool,
    /// Where the footer was last drawn with each action.
    footer: Vec<(Rect, Action)>,
    status: Option<Status>,
    requests: VecDeque<Request>,
}

impl App {
    pub fn new(
        Loaded { analysis, tree, signature_producers, differences, series }: Loaded,
        workers: Workers,
        picking: bool,
        look: Look,
    ) -> Self {
        let mut answers = Job::default();
        let asked = (analysis.clone(), tree.clone());
        answers.start(&workers, move |job| totals::work_out(&asked.0, &asked.1, job));
        let (subject, marked, totals, warnings) = (Subject::Overview, Vec::new(), Totals::default(), Vec::new());
        let state = State {
            charts: Charts::new(analysis.clone(), workers.clone()),
            analysis,
            tree,
            signature_producers,
            workers,
            subject,
            marked,
            row_marks: differences.as_ref().map(|differences| differences.marks.clone()),
            differences,
            run: None,
            series,
            totals,
            warnings,
            picking,
            is_stale: false,
            look,
            outline_width: Default::default(),
        };
        Self {
            explorer: Explorer::new(&state),
            state,
            views: Vec::new(),
            answers,
            held: VecDeque::new(),
            was_drawn: false,
            typed_blind: false,
            is_replaying: false,
            footer: Vec::new(),
            status: None,
            requests: VecDeque::new(),
        }
    }

    pub fn input(&mut self, input: Input) {
        if input.is_key("Ctrl-C") {
            return self.requests.push_back(Request::Quit);
        }
        // The keys that wait for a run must not keep it from being stopped.
        if input.is_key("Esc") && self.context() == Context::Running {
            self.held.clear();
        }
        self.typed_blind |= !self.was_drawn;
        self.held.push_back(input);
        self.release();
    }

    /// Looks at the results of background work.
    pub fn poll(&mut self) {
        while let Some(answer) = self.answers.take() {
            if let Some(warnings) = self.state.totals.accept(answer) {
                self.state.warnings = warnings;
            }
        }
        self.state.charts.poll();
        self.explorer.poll(&mut self.state);
        for index in (0..self.views.len()).rev() {
            let effects = self.views.get_mut(index).map(|view| view.poll(&self.state));
            self.apply(index, effects.unwrap_or_default());
        }
        self.release();
    }

    /// Whether answers are still to come that will change the screen.
    pub fn is_analysing(&self) -> bool {
        self.answers.is_running() || self.state.charts.is_working()
    }

    /// Inputs wait behind a request, so call this until it gives `None`.
    pub fn next_request(&mut self) -> Option<Request> {
        self.release();
        self.requests.pop_front()
    }

    /// The inputs that have yet to act, for the model that replaces this one.
    pub fn take_held(&mut self) -> VecDeque<Input> {
        std::mem::take(&mut self.held)
    }

    /// Lets the inputs act that came while the model was being read.
    pub fn replay(&mut self, inputs: impl IntoIterator<Item = Input>) {
        self.held.extend(inputs);
        self.typed_blind |= !self.held.is_empty();
        self.is_replaying = true;
        self.release();
    }

    /// Carries the selection, the marks and the searches over from the model that this one replaces, as far as their
    /// names remain.
    pub fn resume(&mut self, old: &Self) {
        let again = |key: OutputRef| Some(OutputRef { node: self.state.namesake(&old.state, key.node)?, ..key });
        let is_switched = self.state.model().chosen_signature != old.state.model().chosen_signature;
        // Layers and keys are those of one signature.
        let is_left_behind = is_switched && matches!(old.state.subject, Subject::Layer(_) | Subject::Keyed(_));
        let selected = old.state.subject.output(old.state.model()).filter(|_| !is_left_behind).and_then(again);
        self.state.marked = old.state.marked.iter().copied().filter_map(again).collect();
        self.explorer.resume_tab(&old.explorer, &self.state);
        self.explorer.form.resume(&old.explorer.form, is_switched);
        selected.into_iter().for_each(|output| self.go(Subject::Node(output)));
        if let Some(scope) = self.state.namesake_of_scope(&old.state) {
            self.go(Subject::Scope(scope));
        }
        self.explorer.resume_searches(&old.explorer, &old.state, &self.state);
    }

    pub fn start_with_query(&mut self, text: &str) {
        self.explorer.start_with_query(text, &self.state);
    }

    pub fn go(&mut self, subject: Subject) {
        self.views.clear();
        self.explorer.go(subject, &mut self.state);
    }

    #[cfg(test)]
    pub fn keep_values_within(&mut self, bytes: u64) {
        self.explorer.form.value_bytes = bytes;
    }

    pub fn say(&mut self, tone: Tone, text: impl Into<String>) {
        self.status = Some(Status::Message(tone, text.into()));
    }

    /// A clipboard is known to have taken `copied`.
    pub fn confirm_copy(&mut self, copied: &str) {
        if let Some(Status::Copy { text, arrived, .. }) = &mut self.status {
            *arrived |= text == copied;
        }
    }

    pub fn draw(&mut self, screen: &mut Buffer) {
        self.was_drawn = true;
        let lowest_shown = self.views.iter().rposition(|view| !view.is_overlay());
        let [header, body, status, footer] = chrome::areas(screen.area, lowest_shown.is_none());
        if lowest_shown.is_none() {
            self.explorer.draw(body, screen, &self.state);
        }
        self.views[lowest_shown.unwrap_or(0)..].iter_mut().for_each(|view| view.draw(body, screen, &self.state));

        chrome::header(header, screen, &self.state, self.is_analysing());
        let (typing, stack) = (self.text_input().is_some(), self.contexts());
        self.footer = footer::draw(footer, screen, &stack, typing, |action, usual| match self.views.last() {
            Some(view) => view.hint(action, usual, &self.state),
            None => self.explorer.hint(action, usual, &self.state),
        });
        let standing = match (self.held.is_empty(), self.state.is_stale) {
            (false, _) => Some(Status::Tip("Working… your keys will follow. Ctrl-C quits.".to_owned())),
            (_, true) => Some(Status::Stale),
            _ => self.views.is_empty().then(|| Status::Tip(self.explorer.tip(&self.state))),
        };
        if let Some(shown) = self.status.as_ref().or(standing.as_ref()) {
            shown.draw(status, body, screen);
        }
    }

    fn release(&mut self) {
        while self.requests.is_empty()
            && let Some(input) = self.held.pop_front()
        {
            let too_early =
                self.typed_blind && self.is_analysing() && !self.explorer.is_complete() && !input.is_key("q");
            if too_early || !self.dispatch(&input) {
                return self.held.push_front(input);
            }
        }
        self.is_replaying &= !self.held.is_empty();
    }

    /// Returns false if the input has to wait.
    fn dispatch(&mut self, input: &Input) -> bool {
        self.status = None;
        let effects = match input {
            Input::Key(_) | Input::Paste(_) if self.waits_for_run(input) => return false,
            Input::Key(key) => self.press(key),
            Input::Paste(text) => {
                if self.views.is_empty() && self.text_input().is_none() {
                    self.act(Action::Search);
                }
                self.edit(|input| input.insert(text))
            }
            Input::Click(at) => self.click(*at),
            Input::Wheel(at, rows) if self.views.is_empty() => {
                self.explorer.wheel(*at, *rows, &mut self.state);
                Vec::new()
            }
            // Each row is an input of its own, so that one which has to wait does not repeat those before it.
            Input::Wheel(at, rows) if rows.abs() > 1 => {
                (0..rows.abs()).for_each(|_| self.held.push_front(Input::Wheel(*at, rows.signum())));
                Vec::new()
            }
            Input::Wheel(_, rows) => self.act(if *rows < 0 { Action::Up } else { Action::Down }),
        };
        let waits = effects.iter().any(|effect| matches!(effect, Effect::Wait));
        self.apply(self.views.len().saturating_sub(1), effects);
        !waits
    }

    fn waits_for_run(&self, input: &Input) -> bool {
        self.context() == Context::Running && !["Esc", "q", "Ctrl-Z", "Ctrl-L"].iter().any(|key| input.is_key(key))
    }

    fn press(&mut self, key: &str) -> Vec<Effect> {
        if let Some(text) = typed_text(key).filter(|_| self.text_input().is_some()) {
            return self.edit(|input| input.insert(text));
        }
        binding_of(&self.contexts(), key).map_or_else(Vec::new, |binding| self.perform(binding.action))
    }

    fn click(&mut self, at: Position) -> Vec<Effect> {
        match (self.footer.iter().find(|entry| entry.0.contains(at)), self.views.last_mut()) {
            (Some(&(_, action)), _) => self.perform(action),
            (None, Some(view)) => view.click(at, &self.state),
            (None, None) => self.explorer.click(at, &mut self.state),
        }
    }

    /// Does what a key that is bound to `action` does.
    fn perform(&mut self, action: Action) -> Vec<Effect> {
        let request = match action {
            Action::Quit => Request::Quit,
            Action::Suspend => Request::Suspend,
            Action::Redraw => Request::Redraw,
            Action::ToggleMouse => Request::ToggleMouse,
            Action::Reload if self.is_replaying => return vec![Effect::say("The model has just been read.")],
            Action::Reload => Request::Reload,
            Action::ListModels => Request::ListModels,
            Action::Help if self.context() == Context::Help => return vec![Effect::Close],
            Action::Help => return vec![Effect::open(Help::new(&self.contexts()))],
            Action::Palette if self.context() == Context::Palette => return vec![Effect::Close],
            Action::Palette => return vec![Effect::open(Palette::new(self.contexts()))],
            Action::Edit(edit) => return self.edit(|input| input.edit(edit)),
            action => return self.act(action),
        };
        self.requests.push_back(request);
        Vec::new()
    }

    fn copy(&mut self, text: &Printable, note: Option<String>) {
        let notes: Vec<_> = note.as_deref().into_iter().chain(text.caveat()).collect();
        let (text, note) = (text.as_str().to_owned(), (!notes.is_empty()).then(|| notes.join(" ")));
        if self.state.picking {
            return self.requests.push_back(Request::Pick(text, note));
        }
        self.requests.push_back(Request::Copy(text.clone()));
        self.status = Some(Status::Copy { text, note, arrived: false });
    }

    fn act(&mut self, action: Action) -> Vec<Effect> {
        match self.views.last_mut() {
            Some(view) => view.act(action, &self.state),
            None => self.explorer.act(action, &mut self.state),
        }
    }

    fn edit(&mut self, change: impl FnOnce(&mut TextInput)) -> Vec<Effect> {
        let Some(input) = self.text_input() else { return Vec::new() };
        let before = input.text().to_owned();
        change(input);
        if input.text() == before { Vec::new() } else { self.act(Action::Edited) }
    }

    fn text_input(&mut self) -> Option<&mut TextInput> {
        match self.views.last_mut() {
            Some(view) => view.input(),
            None => self.explorer.input(),
        }
    }

    pub fn context(&self) -> Context {
        self.views.last().map_or(self.explorer.context(), |view| view.context())
    }

    fn contexts(&mut self) -> Vec<Context> {
        self.context().stack(self.text_input().is_some())
    }

    /// `asker` is the place in the stack of the view that asked.
    fn apply(&mut self, asker: usize, effects: Vec<Effect>) {
        for effect in effects {
            match effect {
                Effect::Open(view) => self.views.push(view),
                Effect::Close if asker < self.views.len() => drop(self.views.remove(asker)),
                Effect::Go(subject) => self.go(subject),
                Effect::Copy { text, note } => self.copy(&text, note),
                Effect::Say(tone, text) => self.say(tone, text),
                Effect::Ran(run) => self.explorer.show_run(run, &mut self.state),
                Effect::Press(key) => self.held.push_front(Input::key(key)),
                Effect::ForgetKeys => self.held.clear(),
                Effect::Switch(switch) => self.requests.push_back(Request::Switch(switch)),
                Effect::Quit => self.requests.push_back(Request::Quit),
                Effect::Close | Effect::Wait => {}
            }
        }
    }
}
