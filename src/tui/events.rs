//! Everything that can wake the explorer, brought to one channel by threads that sleep until it happens.

use std::cell::RefCell;
use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc::Sender;
use std::thread;

use super::input::Input;
use super::job::{Errand, Workers};
use super::terminal;
use crate::signals::{Hook, Moment};

pub enum Event {
    Input(Input),
    /// A job has a result.
    Wake,
    Resized,
    /// The program was stopped and goes on, so the shell may have reset the terminal.
    Continued,
    /// A clipboard has confirmed that it holds this text.
    Copied(String),
    /// A job panicked, with this message.
    Crashed(String),
    Disconnected,
}

thread_local! {
    static LAST_PANIC: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// Each job gets a thread. One that panics is reported, and the explorer goes on without its answer.
pub fn workers(events: &Sender<Event>) -> Workers {
    let (failures, wakes) = (events.clone(), events.clone());
    let spawn = move |task: Errand| {
        let crashes = failures.clone();
        let spawned = thread::Builder::new().spawn(move || {
            if panic::catch_unwind(AssertUnwindSafe(task)).is_err() {
                let _ = crashes.send(Event::Crashed(LAST_PANIC.take().unwrap_or_else(|| "it panicked".to_owned())));
            }
        });
        if let Err(error) = spawned {
            let _ = failures.send(Event::Crashed(error.to_string()));
        }
    };
    Workers::new(spawn, move || _ = wakes.send(Event::Wake))
}

/// A panic on this thread is printed on a restored terminal. One on another is kept off the screen for [`workers`].
pub fn catch_panics() {
    let (usual, drawing) = (panic::take_hook(), thread::current().id());
    panic::set_hook(Box::new(move |panic| {
        if thread::current().id() == drawing {
            terminal::restore();
            usual(panic);
        } else {
            LAST_PANIC.set(Some(panic.to_string().replace('\n', " ")));
        }
    }));
}

pub fn read_keys(events: Sender<Event>) -> io::Result<()> {
    let read = move || {
        while let Ok(event) = crossterm::event::read() {
            if matches!(event, crossterm::event::Event::Resize(..)) {
                let _ = events.send(Event::Resized);
            }
            Input::from_event(event).into_iter().for_each(|input| _ = events.send(Event::Input(input)));
        }
        let _ = events.send(Event::Disconnected);
    };
    thread::Builder::new().spawn(read).map(drop)
}

/// A signal that ends or stops the program restores the terminal first, even if the thread that draws is busy.
pub fn catch_signals(events: Sender<Event>) -> Hook {
    Hook::new(move |moment| match moment {
        Moment::Exit | Moment::Suspend => terminal::restore(),
        Moment::Resume => _ = events.send(Event::Continued),
    })
}
