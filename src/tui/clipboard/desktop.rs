//! The clipboard of the local desktop.
//!
//! Under X11 and Wayland the text lives in the program that copied it, and goes when that ends. So another tftui is
//! started, which holds the text until something else is copied.

#[cfg(all(unix, not(target_os = "macos")))]
pub use handed_on::{copy, serve_clipboard_if_asked};

#[cfg(not(all(unix, not(target_os = "macos"))))]
pub fn copy(text: &str) -> Option<()> {
    arboard::Clipboard::new().ok()?.set_text(text).ok()
}

#[cfg(not(all(unix, not(target_os = "macos"))))]
pub fn serve_clipboard_if_asked() -> Option<std::process::ExitCode> {
    None
}

#[cfg(all(unix, not(target_os = "macos")))]
mod handed_on {
    use std::io::{self, Read, Write};
    use std::os::unix::process::CommandExt;
    use std::process::{Command, ExitCode, Stdio};
    use std::sync::mpsc::{self, RecvTimeoutError};
    use std::thread;
    use std::time::Duration;

    /// Set for the process that holds the text.
    const SERVE: &str = "TFTUI_SERVE_CLIPBOARD";
    /// A display that is no longer there may never answer.
    const PATIENCE: Duration = Duration::from_secs(3);
    const CHECK_EVERY: Duration = Duration::from_secs(2);

    /// `None` unless the clipboard has taken the text.
    pub fn copy(text: &str) -> Option<()> {
        let mut command = Command::new(std::env::current_exe().ok()?);
        // In a group of its own, it outlives the terminal's window.
        command.env(SERVE, "1").current_dir("/").process_group(0);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
        let (mut input, mut output) = (child.stdin.take()?, child.stdout.take()?);
        let _ = thread::Builder::new().spawn(move || child.wait());
        input.write_all(text.as_bytes()).ok()?;
        drop(input);
        output.read_exact(&mut [0]).ok()
    }

    /// If this process was started by [`copy`], does that job and gives the exit status.
    pub fn serve_clipboard_if_asked() -> Option<ExitCode> {
        std::env::var_os(SERVE)?;
        Some(serve().map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS))
    }

    fn serve() -> Option<()> {
        let text = io::read_to_string(io::stdin()).ok()?;
        let (connecting, connected) = mpsc::channel::<()>();
        thread::spawn(move || {
            if connected.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
                std::process::exit(1);
            }
        });
        let mut clipboard = arboard::Clipboard::new().ok()?;
        clipboard.set_text(&text).ok()?;
        drop(connecting);
        // The explorer may have quit by now.
        let _ = writeln!(io::stdout());
        // arboard can wait for the next copy itself, but goes on waiting when the display has gone.
        while clipboard.get_text().is_ok_and(|held| held == text) {
            thread::sleep(CHECK_EVERY);
        }
        Some(())
    }
}
