//! The loop around the explorer: wait for events, let all that are pending act, then draw once.

use std::collections::VecDeque;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use super::app::{App, Loaded, Request};
use super::chrome;
use super::clipboard::Clipboard;
use super::events::{self, Event};
use super::input::Input;
use super::job::{Job, Workers};
use super::lists::Spelling;
use super::look::Look;
use super::state::Subject;
use super::terminal::{self, Terminal};
use super::view::Tone;
use crate::analysis::Analysis;
use crate::error::{Error, Result};
use crate::format::watch::Watch;
use crate::model::{Model, OutputRef};
use crate::source::is_stdin;

/// Most models open, or fail to, within this time, and then no loading screen flashes by.
const QUIET_LOADING: Duration = Duration::from_millis(150);
const LOADING_TICK: Duration = Duration::from_millis(120);
/// How often the files are looked at while nothing happens.
const IDLE_TICK: Duration = Duration::from_secs(2);
/// The first screen waits this long for its answers, so that it is mostly drawn once.
const FIRST_ANSWERS: Duration = Duration::from_millis(30);

pub struct Options {
    /// As typed.
    pub path: PathBuf,
    /// Reads the model, on another thread, and again for each reload.
    pub open: Arc<dyn Fn() -> Result<Analysis> + Send + Sync>,
    /// The same for the model to compare it with.
    pub open_other: Arc<dyn Fn() -> Result<Option<Analysis>> + Send + Sync>,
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

struct Opened {
    loaded: Loaded,
    watch: Watch,
    start: Option<OutputRef>,
}

struct Session {
    options: Options,
    events: Receiver<Event>,
    workers: Workers,
    look: Look,
    clipboard: Clipboard,
    loading: Job<Result<Opened>>,
    loading_since: Instant,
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

/// In the main graph, or else in the first function that has it.
fn start_node(model: &Model, name: &str) -> Result<OutputRef> {
    let graph = model.graphs().iter().find(|graph| graph.lookup(name).is_some()).unwrap_or(model.main());
    Ok(graph.require(name).map_err(|error| error.in_file(&model.origin.path))?.output().key())
}

impl Session {
    fn start_loading(&mut self) {
        let (open, node) = (self.options.open.clone(), self.options.node.take());
        let open_other = self.options.open_other.clone();
        self.loading_since = Instant::now();
        self.loading.start(&self.workers, move |_| {
            Some(open().and_then(|analysis| {
                let watch = Watch::new(&analysis.model().origin);
                let start = node.map(|name| start_node(analysis.model(), &name)).transpose()?;
                Ok(Opened { loaded: Loaded::new(analysis).compared_with(open_other()?)?, watch, start })
            }))
        });
    }

    /// Whatever feeds standard input may need the terminal, as ssh does to ask for a password, so that is read in full.
    fn open_quietly(&mut self) -> Result<()> {
        self.start_loading();
        let mut deadline = Instant::now() + QUIET_LOADING;
        while self.open.as_ref().is_none_or(|open| open.0.is_analysing()) {
            let was_loading = self.open.is_none();
            let event = match was_loading && is_stdin(&self.options.path) {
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
        match &mut self.open {
            Some((app, watch)) if !self.loading.is_running() => {
                app.state.is_stale = app.state.is_stale || watch.changed().is_some();
                terminal.draw(|screen| app.draw(screen))
            }
            _ => terminal.draw(|screen| chrome::loading(screen, &self.options.path, self.loading_since.elapsed())),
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
            while !self.is_over
                && !self.loading.is_running()
                && let Some(request) = self.app().and_then(App::next_request)
            {
                self.carry_out(request, terminal).map_err(failed)?;
            }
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
            Some(Ok(opened)) => self.show(opened),
            Some(Err(error)) => self.report(error)?,
            None => self.app().into_iter().for_each(App::poll),
        }
        Ok(())
    }

    fn show(&mut self, Opened { loaded, watch, start }: Opened) {
        self.loading.cancel();
        let mut app = App::new(loaded, self.workers.clone(), self.options.picking, self.look);
        if let Some((old, _)) = &self.open {
            app.resume(old);
            app.say(Tone::Good, "Read the model again.");
        }
        start.into_iter().for_each(|output| app.go(Subject::Node(output)));
        self.options.query.take().into_iter().for_each(|query| app.start_with_query(&query));
        app.replay(self.typed_ahead.drain(..));
        self.open = Some((app, watch));
    }

    /// With no model to fall back on, an error ends the program. Keys that counted on the failed work are dropped.
    fn report(&mut self, error: Error) -> Result<()> {
        self.loading.cancel();
        self.typed_ahead.clear();
        let Some(app) = self.app() else { return Err(error) };
        app.take_held();
        app.poll();
        app.say(Tone::Error, super::hints::explain(&error));
        Ok(())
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
            Request::Reload if is_stdin(&self.options.path) => self.say("Standard input cannot be read again."),
            Request::Reload => {
                self.typed_ahead = self.app().map(App::take_held).unwrap_or_default();
                self.start_loading();
            }
        }
        Ok(())
    }

    fn say(&mut self, text: &str) {
        self.app().into_iter().for_each(|app| app.say(Tone::Plain, text));
    }

    fn app(&mut self) -> Option<&mut App> {
        self.open.as_mut().map(|open| &mut open.0)
    }
}
