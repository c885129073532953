//! Taking over the terminal, drawing on it, and giving it back however the program ends.

use std::io::{self, IsTerminal, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crossterm::event::{DisableBracketedPaste, EnableBracketedPaste};
use crossterm::terminal::{self, Clear, ClearType, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, queue};
use ratatui::backend::{Backend, CrosstermBackend};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::look::Look;

/// For a terminal that reports no size, such as a serial line.
const USUAL_SIZE: (u16, u16) = (80, 24);
const LARGEST_SIDE: u16 = 2000;

trait Device: Write + Send {
    fn is_connected(&self) -> bool;
}

impl<T: Write + IsTerminal + Send> Device for T {
    fn is_connected(&self) -> bool {
        self.is_terminal()
    }
}

/// Present while the terminal is ours. All writing goes through it, so that none can follow [`restore`].
static DEVICE: Mutex<Option<Box<dyn Device>>> = Mutex::new(None);

fn device() -> MutexGuard<'static, Option<Box<dyn Device>>> {
    DEVICE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Standard output may be a pipe that waits for what is picked.
fn open_device() -> io::Result<Box<dyn Device>> {
    if io::stdout().is_terminal() {
        return Ok(Box::new(io::stdout()));
    }
    Ok(Box::new(std::fs::File::options().read(true).write(true).open(if cfg!(windows) {
        "CONOUT$"
    } else {
        "/dev/tty"
    })?))
}

/// Clicks and the wheel only: reports of every movement would wake the program and load a slow link.
fn mouse(bytes: &mut Vec<u8>, wanted: bool) -> io::Result<()> {
    match (cfg!(windows), wanted) {
        (true, true) => queue!(bytes, crossterm::event::EnableMouseCapture),
        (true, false) => queue!(bytes, crossterm::event::DisableMouseCapture),
        (false, true) => bytes.write_all(b"\x1b[?1000h\x1b[?1006h"),
        (false, false) => bytes.write_all(b"\x1b[?1006l\x1b[?1000l"),
    }
}

/// Gives the terminal back as it was. Any thread may call it, any number of times.
pub fn restore() {
    let mut held = device();
    let Some(mut device) = held.take() else { return };
    // A terminal that has gone away cannot be restored, and needs not be.
    let mut bytes = Vec::new();
    let _ = mouse(&mut bytes, false);
    let _ = queue!(bytes, DisableBracketedPaste);
    let _ = queue!(bytes, LeaveAlternateScreen, cursor::Show);
    let _ = device.write_all(&bytes).and_then(|()| device.flush());
    let _ = terminal::disable_raw_mode();
}

pub fn send(bytes: &[u8]) -> io::Result<()> {
    device().as_mut().map_or(Ok(()), |device| device.write_all(bytes).and_then(|()| device.flush()))
}

/// False once the line has dropped.
pub fn is_connected() -> bool {
    device().as_ref().is_none_or(|device| device.is_connected())
}

pub struct Terminal {
    look: Look,
    has_mouse: bool,
    /// What is on the screen. Only the cells that differ from it are sent.
    shown: Buffer,
}

impl Terminal {
    pub fn new(look: Look) -> io::Result<Self> {
        let mut terminal = Self { look, has_mouse: true, shown: Buffer::default() };
        terminal.take_over()?;
        Ok(terminal)
    }

    /// Sets the terminal up afresh, whatever has been done to it meanwhile.
    pub fn take_over(&mut self) -> io::Result<()> {
        restore();
        *device() = Some(open_device()?);
        terminal::enable_raw_mode()?;
        let mut bytes = Vec::new();
        queue!(bytes, EnterAlternateScreen, cursor::Hide)?;
        // Old Windows consoles lack it, and a paste then arrives as keys.
        let _ = queue!(bytes, EnableBracketedPaste);
        mouse(&mut bytes, self.has_mouse)?;
        self.forget_screen();
        send(&bytes)
    }

    pub fn forget_screen(&mut self) {
        self.shown = Buffer::default();
    }

    /// Returns whether the explorer has the mouse now.
    pub fn toggle_mouse(&mut self) -> io::Result<bool> {
        self.has_mouse ^= true;
        let mut bytes = Vec::new();
        mouse(&mut bytes, self.has_mouse)?;
        send(&bytes).map(|()| self.has_mouse)
    }

    /// Returns when the shell lets the program go on, or at once if there is no shell to stop for.
    pub fn suspend(&mut self) -> io::Result<()> {
        crate::signals::suspend();
        self.take_over()
    }

    pub fn draw(&mut self, paint: impl FnOnce(&mut Buffer)) -> io::Result<()> {
        let (width, height) = terminal::size().ok().filter(|size| size.0 > 0 && size.1 > 0).unwrap_or(USUAL_SIZE);
        let mut screen = Buffer::empty(Rect::new(0, 0, width.min(LARGEST_SIDE), height.min(LARGEST_SIDE)));
        paint(&mut screen);
        self.look.apply(&mut screen);

        let mut bytes = Vec::new();
        if self.shown.area != screen.area {
            queue!(bytes, Clear(ClearType::All))?;
            self.shown = Buffer::empty(screen.area);
        }
        let changes = self.shown.diff(&screen);
        if !changes.is_empty() {
            CrosstermBackend::new(&mut bytes).draw(changes.into_iter())?;
        }
        self.shown = screen;
        send(&bytes)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        restore();
    }
}
