//! The way out of tmux, which by default drops a program's request to set the clipboard.

use std::fs::File;
use std::io::{IsTerminal, Write};
use std::process::{Command, Stdio};

use super::osc52::{self, Framing};

/// Fills tmux's paste buffer too, for a terminal that ignores the request.
pub fn copy(text: &str) {
    // `-w` has tmux forward the text, but not to every terminal, and versions before 3.2 refuse it.
    if write_to_client(text).is_some() || load_buffer(&["-w", "-"], text).is_none() {
        load_buffer(&["-"], text);
    }
}

fn tmux(command: &str) -> Command {
    let mut tmux = Command::new("tmux");
    tmux.arg(command).stdin(Stdio::null()).stderr(Stdio::null());
    tmux
}

/// Goes round tmux, to the terminal that it draws on. Under `tmux -CC` that carries tmux's own protocol instead.
fn write_to_client(text: &str) -> Option<()> {
    let answer = tmux("display-message").args(["-p", "#{client_control_mode} #{client_tty}"]).output().ok()?.stdout;
    let path = str::from_utf8(&answer).ok()?.trim_end().split_once(' ').filter(|(control, _)| *control != "1")?.1;
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NOCTTY);
    let mut client = options.write(true).open(path).ok().filter(File::is_terminal)?;
    client.write_all(&osc52::sequence(text, Framing::Plain)).ok()
}

fn load_buffer(arguments: &[&str], text: &str) -> Option<()> {
    let mut child = tmux("load-buffer").args(arguments).stdin(Stdio::piped()).stdout(Stdio::null()).spawn().ok()?;
    let written = child.stdin.take()?.write_all(text.as_bytes());
    (child.wait().ok()?.success() && written.is_ok()).then_some(())
}
