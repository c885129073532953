//! Getting text to the user's own clipboard. No route is sure to work and few say whether they did, so every one that
//! applies is used.

mod desktop;
mod osc52;
mod tmux;

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

pub use desktop::serve_clipboard_if_asked;

/// How long quitting waits for copies that are still on their way.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Routes {
    framing: osc52::Framing,
    tmux: bool,
    desktop: bool,
}

pub struct Clipboard {
    routes: Routes,
    /// A queue for each route that may block, so that copies keep their order and no route holds up another.
    queues: Vec<Sender<Arc<str>>>,
    /// Disconnects when all of those have ended.
    ended: Receiver<()>,
}

impl Routes {
    fn detect(variable: impl Fn(&str) -> Option<String>) -> Self {
        let any = |names: &[&str]| names.iter().any(|name| variable(name).is_some());
        let tmux = any(&["TMUX"]);
        let framing = match variable("TERM") {
            _ if tmux => osc52::Framing::Plain,
            _ if any(&["STY"]) => osc52::Framing::Screen,
            // Any multiplexer is on the other side of an SSH connection.
            term => osc52::Framing::for_terminal(&term.unwrap_or_default()),
        };
        let has_desktop = cfg!(any(windows, target_os = "macos")) || any(&["DISPLAY", "WAYLAND_DISPLAY"]);
        // Over SSH, the desktop's clipboard is that of the wrong machine.
        Self { framing, tmux, desktop: has_desktop && !any(&["SSH_CONNECTION", "SSH_CLIENT", "SSH_TTY"]) }
    }
}

impl Clipboard {
    /// `variable` reads the environment. `confirm` is called, on another thread, with a text that is known to have arrived.
    pub fn new(variable: impl Fn(&str) -> Option<String>, confirm: impl Fn(String) + Send + 'static) -> Self {
        let routes = Routes::detect(variable);
        let (alive, ended) = mpsc::channel();
        let through_desktop = move |text: &str| {
            if desktop::copy(text).is_some() {
                confirm(text.to_owned());
            }
        };
        let queues =
            [routes.tmux.then(|| queue(&alive, tmux::copy)), routes.desktop.then(|| queue(&alive, through_desktop))];
        Self { routes, queues: queues.into_iter().flatten().collect(), ended }
    }

    /// Starts the copy, and returns what must be written to the terminal for it.
    pub fn copy(&self, text: &str) -> Vec<u8> {
        let shared = Arc::<str>::from(text);
        self.queues.iter().for_each(|queue| _ = queue.send(shared.clone()));
        osc52::sequence(text, self.routes.framing)
    }

    /// Whether the screen has to be drawn afresh after copying this.
    pub fn may_spill(&self, text: &str) -> bool {
        self.routes.framing.may_spill(text)
    }

    pub fn finish(self) {
        drop(self.queues);
        let _ = self.ended.recv_timeout(PATIENCE);
    }
}

fn queue(alive: &Sender<()>, copy: impl Fn(&str) + Send + 'static) -> Sender<Arc<str>> {
    let (alive, (queue, texts)) = (alive.clone(), mpsc::channel::<Arc<str>>());
    // With no thread to spare, the terminal's route remains.
    let _ = thread::Builder::new().spawn(move || {
        while let Ok(text) = texts.recv() {
            copy(&texts.try_iter().last().unwrap_or(text));
        }
        drop(alive);
    });
    queue
}

#[cfg(test)]
mod tests {
    use super::osc52::Framing;
    use super::*;

    fn routes(variables: &[(&str, &str)]) -> (Framing, bool, bool) {
        let routes = Routes::detect(|name| variables.iter().find(|entry| entry.0 == name).map(|entry| entry.1.into()));
        (routes.framing, routes.tmux, routes.desktop)
    }

    #[test]
    fn the_environment_chooses_the_routes() {
        let ssh = ("SSH_TTY", "/dev/pts/1");
        assert_eq!(routes(&[("DISPLAY", ":0")]), (Framing::Plain, false, true));
        assert_eq!(routes(&[ssh, ("DISPLAY", ":0")]), (Framing::Plain, false, false));
        assert_eq!(routes(&[ssh, ("TMUX", "socket,1,0"), ("TERM", "screen")]), (Framing::Plain, true, false));
        assert_eq!(routes(&[ssh, ("STY", "1.pts"), ("TERM", "screen")]), (Framing::Screen, false, false));
        assert_eq!(routes(&[ssh, ("TERM", "screen-256color")]), (Framing::Both, false, false));
    }
}
