//! The loop around the explorer: wait for events, let all that are pending act, then draw once.

use std::collections::VecDeque;
use std::io;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use super::action::Action;
use super::app::{App, Request};
use super::choosing::{Chooser, Chosen};
use super::chrome;
use super::clipboard::Clipboard;
use super::events::{self, Event};
use super::input::Input;
use super::job::{Job, Workers};
use super::lists::Spelling;
use super::look::Look;
use super::opening::{self, Arrival, OpenOther, Opened, Order};
use super::state::Subject;
use super::target::Target;
use super::terminal::{self, Terminal};
use super::view::Tone;
use crate::analysis::shapes::InputShape;
use crate::error::{Error, Result};
use crate::format::Choices;
use crate::format::watch::Watch;
use crate::source::is_stdin;

/// Most models open, or fail to, within this time, and then no loading screen flashes by.
const QUIET_LOADING: Duration = Duration::from_millis(150);
const LOADING_TICK: Duration = Duration::from_millis(120);
/// How often the files are looked at while nothing happens.
const IDLE_TICK: Duration = Duration::from_secs(2);
/// The first screen waits this long for its answers, so that it is mostly drawn once.
const FIRST_ANSWERS: Duration = Duration::from_millis(30);

pub struct Options {
    pub target: Target,
    pub input_shapes: Vec<InputShape>,
    /// It runs on another thread, and again for each reload.
    pub open_other: OpenOther,
    /// The name of the node to start on.
    pub node: Option<String>,
    /// What to start searching for.
    pub query: Option<String>,
    pub picking: bool,
}

#[derive(Default)]
pub struct Outcome {
    /// With a caveat, if there is one.
    pub picked: Option<(String, Option<String>)>,
    pub last_copied: Option<String>,
    /// The names of the tensors that were left marked, not yet escaped.
    pub marked: Vec<String>,
}

/// Why something is being loaded.
#[derive(PartialEq, Eq)]
enum Purpose {
    Start,
    Chosen,
    /// The selection is carried over, and this is said.
    Again(String),
}

struct Session {
    options: Options,
    events: Receiver<Event>,
    workers: Workers,
    look: Look,
    clipboard: Clipboard,
    loading: Job<Result<Arrival>>,
    loading_since: Instant,
    loading_path: PathBuf,
    purpose: Purpose,
    /// While it is there, it has the screen and the keys.
    chooser: Option<Chooser>,
    /// The folder or archive whose models were last listed.
    listed: Option<PathBuf>,
    /// What was typed while the model was being read.
    typed_ahead: VecDeque<Input>,
    open: Option<(App, Watch)>,
    outcome: Outcome,
    is_over: bool,
}

pub fn run(options: Options) -> Result<Outcome> {
    let variable = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
    let (sender, events) = mpsc::channel();
    crate::signals::survive_truncation();
    events::catch_panics();
    let confirmations = sender.clone();
    let mut session = Session {
        options,
        events,
        workers: events::workers(&sender),
        look: Look::detect(variable),
        clipboard: Clipboard::new(variable, move |text| _ = confirmations.send(Event::Copied(text))),
        loading: Job::default(),
        loading_since: Instant::now(),
        loading_path: PathBuf::new(),
        purpose: Purpose::Start,
        chooser: None,
        listed: None,
        typed_ahead: VecDeque::new(),
        open: None,
        outcome: Outcome::default(),
        is_over: false,
    };
    session.open_quietly()?;

    let no_terminal = |error| failed(error).advise("Run it in a terminal (ssh needs -t), or use `tftui summary`.");
    let _on_signal = events::catch_signals(sender.clone());
    let mut terminal = Terminal::new(session.look).map_err(no_terminal)?;
    events::read_keys(sender).map_err(failed)?;
    while !session.is_over {
        session.draw(&mut terminal).map_err(failed)?;
        session.update(&mut terminal)?;
    }
    drop(terminal);
    if let Some((app, _)) = &session.open {
        session.outcome.marked = Spelling::Tensor.names(&app.state.marked, &app.state);
    }
    // Taking a million nodes apart would only delay the exit.
    std::mem::forget(session.open);
    session.clipboard.finish();
    Ok(session.outcome)
}

fn failed(error: io::Error) -> Error {
    Error::io("the terminal".as_ref(), &error)
}

fn crashed(message: &str) -> Error {
    Error::internal(format!("a background task failed: {message}")).advise("This is a bug in tftui. Please report it.")
}

impl Session {
    fn start_loading(&mut self, target: Target, purpose: Purpose) {
        let Options { input_shapes, open_other, node, query, picking, .. } = &self.options;
        // A script that starts on a node, or picks one, gets the model that a command would.
        let is_scripted = *picking || node.is_some() || query.is_some() || target.options.checkpoint.is_some();
        let prefers_list = purpose == Purpose::Start && !is_scripted;
        let path = target.path.clone();
        let order = Order {
            target,
            input_shapes: input_shapes.clone(),
            open_other: open_other.clone(),
            node: node.clone(),
            prefers_list,
        };
        self.load(path, purpose, move || order.carry_out());
    }

    fn load(&mut self, path: PathBuf, purpose: Purpose, work: impl FnOnce() -> Result<Arrival> + Send + 'static) {
        let held = self.app().map(App::take_held).unwrap_or_default();
        self.typed_ahead.extend(held);
        (self.loading_since, self.loading_path, self.purpose) = (Instant::now(), path, purpose);
        self.loading.start(&self.workers, move |_| Some(work()));
    }

    /// Whatever feeds standard input may need the terminal, as ssh does to ask for a password, so that is read in full.
    fn open_quietly(&mut self) -> Result<()> {
        self.start_loading(self.options.target.clone(), Purpose::Start);
        let mut deadline = Instant::now() + QUIET_LOADING;
        while self.chooser.is_none() && self.open.as_ref().is_none_or(|open| open.0.is_analysing()) {
            let was_loading = self.open.is_none();
            let event = match was_loading && is_stdin(&self.options.target.path) {
                true => self.events.recv().ok(),
                false => self.events.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok(),
            };
            match event {
                Some(Event::Crashed(message)) => self.report(crashed(&message))?,
                Some(_) => self.poll()?,
                None => break,
            }
            if was_loading {
                deadline = Instant::now() + FIRST_ANSWERS;
            }
        }
        Ok(())
    }

    fn draw(&mut self, terminal: &mut Terminal) -> io::Result<()> {
        let elapsed = self.loading_since.elapsed();
        let is_loading = self.loading.is_running() && elapsed >= QUIET_LOADING;
        match (&mut self.chooser, &mut self.open) {
            (Some(chooser), _) if !is_loading => terminal.draw(|screen| chooser.draw(screen)),
            (None, Some((app, watch))) if !is_loading => {
                app.state.is_stale = app.state.is_stale || watch.changed().is_some();
                terminal.draw(|screen| app.draw(screen))
            }
            _ => terminal.draw(|screen| chrome::loading(screen, &self.loading_path, elapsed)),
        }
    }

    /// Waits until there is something new to draw.
    fn update(&mut self, terminal: &mut Terminal) -> Result<()> {
        let mut next = loop {
            let event = self.events.recv_timeout(if self.loading.is_running() { LOADING_TICK } else { IDLE_TICK }).ok();
            self.is_over = event.is_none() && !terminal::is_connected();
            let turned_stale = |(app, watch): &(App, Watch)| !app.state.is_stale && watch.changed().is_some();
            if event.is_some() || self.is_over || self.loading.is_running() || self.open.iter().any(turned_stale) {
                break event;
            }
        };
        while let Some(event) = next {
            self.handle(event, terminal)?;
            self.catch_up(terminal).map_err(failed)?;
            next = self.events.try_recv().ok().filter(|_| !self.is_over);
        }
        Ok(())
    }

    fn handle(&mut self, event: Event, terminal: &mut Terminal) -> Result<()> {
        match event {
            Event::Input(input) if self.loading.is_running() => {
                // After other keys, `q` may be part of a search, or be meant to follow a copy.
                let quits = input.is_key("Ctrl-C") || (input.is_key("q") && self.typed_ahead.is_empty());
                match input {
                    _ if quits => self.is_over = true,
                    _ if input.is_key("Ctrl-Z") => terminal.suspend().map_err(failed)?,
                    Input::Key(_) | Input::Paste(_) => self.typed_ahead.push_back(input),
                    Input::Click(_) | Input::Wheel(..) => {}
                }
            }
            Event::Input(input) if self.chooser.is_some() => self.typed_ahead.push_back(input),
            Event::Input(input) => self.app().into_iter().for_each(|app| app.input(input.clone())),
            Event::Wake => self.poll()?,
            Event::Resized => terminal.forget_screen(),
            Event::Continued => terminal.take_over().map_err(failed)?,
            Event::Copied(text) => self.app().into_iter().for_each(|app| app.confirm_copy(&text)),
            Event::Crashed(message) => self.report(crashed(&message))?,
            Event::Disconnected => self.is_over = true,
        }
        Ok(())
    }

    fn poll(&mut self) -> Result<()> {
        match self.loading.take() {
            Some(Ok(Arrival::Model(opened))) => self.show(*opened),
            Some(Ok(Arrival::List(choices))) => {
                self.loading.cancel();
                let open = self.open.as_ref().map(|open| open.0.state.model().origin.path.as_path());
                self.chooser = Some(Chooser::new(choices, open, self.workers.clone()));
                self.listed = Some(self.loading_path.clone());
            }
            Some(Err(error)) => self.report(error)?,
            None => {
                self.chooser.iter_mut().for_each(Chooser::poll);
                self.app().into_iter().for_each(App::poll);
            }
        }
        Ok(())
    }

    fn show(&mut self, Opened { target, loaded, watch, start }: Opened) {
        self.loading.cancel();
        let mut app = App::new(loaded, self.workers.clone(), self.options.picking, self.look);
        if let (Some((old, _)), Purpose::Again(news)) = (&self.open, &self.purpose) {
            app.resume(old);
            app.say(Tone::Good, news);
        }
        start.into_iter().for_each(|output| app.go(Subject::Node(output)));
        self.options.query.take().into_iter().for_each(|query| app.start_with_query(&query));
        app.replay(self.typed_ahead.drain(..));
        (self.open, self.chooser, self.options.target, self.options.node) = (Some((app, watch)), None, target, None);
    }

    /// With no model or list to fall back on, an error ends the program. Keys that counted on the failed work are dropped.
    fn report(&mut self, error: Error) -> Result<()> {
        self.loading.cancel();
        self.typed_ahead.clear();
        if let Some(chooser) = &mut self.chooser {
            chooser.say(Tone::Error, super::hints::explain(&error));
            return Ok(());
        }
        let Some(app) = self.app() else { return Err(error) };
        app.take_held();
        app.poll();
        app.say(Tone::Error, super::hints::explain(&error));
        Ok(())
    }

    /// Lets the keys and requests that have been waiting act, until one of them starts to load something.
    fn catch_up(&mut self, terminal: &mut Terminal) -> io::Result<()> {
        while !self.is_over && !self.loading.is_running() {
            let request = match (&mut self.chooser, &mut self.open) {
                (Some(chooser), _) => {
                    let Some(input) = self.typed_ahead.pop_front() else { break };
                    chooser.input(&input).and_then(|chosen| self.take_choice(chosen))
                }
                (None, Some((app, _))) => {
                    self.typed_ahead.drain(..).for_each(|input| app.input(input));
                    let Some(request) = app.next_request() else { break };
                    Some(request)
                }
                (None, None) => break,
            };
            request.into_iter().try_for_each(|request| self.carry_out(request, terminal))?;
        }
        Ok(())
    }

    fn take_choice(&mut self, chosen: Chosen) -> Option<Request> {
        match chosen {
            Chosen::Model(path) if self.open.is_none() => {
                self.start_loading(Target { path, ..self.options.target.clone() }, Purpose::Chosen);
            }
            Chosen::Model(path) => self.start_loading(Target::of_other_model(path), Purpose::Chosen),
            Chosen::Action(Action::Cancel) if self.open.is_some() => self.chooser = None,
            Chosen::Action(Action::Cancel | Action::Quit) => return Some(Request::Quit),
            Chosen::Action(Action::Suspend) => return Some(Request::Suspend),
            Chosen::Action(Action::Redraw) => return Some(Request::Redraw),
            Chosen::Action(Action::ToggleMouse) => return Some(Request::ToggleMouse),
            Chosen::Action(Action::Reload) => return Some(Request::ListModels),
            Chosen::Action(_) => {}
        }
        None
    }

    fn carry_out(&mut self, request: Request, terminal: &mut Terminal) -> io::Result<()> {
        match request {
            Request::Copy(text) => {
                terminal::send(&self.clipboard.copy(&text))?;
                if self.clipboard.may_spill(&text) {
                    terminal.forget_screen();
                }
                self.outcome.last_copied = Some(text);
            }
            Request::Pick(text, note) => (self.outcome.picked, self.is_over) = (Some((text, note)), true),
            Request::Quit => self.is_over = true,
            Request::Suspend => terminal.suspend()?,
            Request::Redraw => terminal.forget_screen(),
            Request::ToggleMouse => self.say(match terminal.toggle_mouse()? {
                true => "The mouse scrolls and clicks again.",
                false => "The mouse now selects text. F2 takes it back.",
            }),
            Request::Reload | Request::Switch(_) | Request::ListModels if is_stdin(&self.options.target.path) => {
                self.say("Standard input cannot be read again.");
            }
            Request::Reload => {
                self.start_loading(self.options.target.clone(), Purpose::Again("Read the model again.".into()))
            }
            Request::Switch(switch) => {
                let purpose = Purpose::Again(switch.describe());
                self.start_loading(self.options.target.after(switch), purpose);
            }
            Request::ListModels => {
                let around = self.open.as_ref().map(|open| Choices::place_around(open.0.state.model()));
                if let Some(place) = self.listed.clone().or(around) {
                    self.load(place.clone(), Purpose::Chosen, move || opening::list(&place));
                }
            }
        }
        Ok(())
    }

    fn say(&mut self, text: &str) {
        match &mut self.chooser {
            Some(chooser) => chooser.say(Tone::Plain, text.to_owned()),
            None => self.app().into_iter().for_each(|app| app.say(Tone::Plain, text)),
        }
    }

    fn app(&mut self) -> Option<&mut App> {
        self.open.as_mut().map(|open| &mut open.0)
    }
}
