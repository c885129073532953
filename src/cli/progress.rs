//! A progress bar for long work, on standard error when that is a terminal.

use std::io::{self, IsTerminal};

use indicatif::{ProgressBar, ProgressStyle};

use crate::progress::Progress;

/// Work that ends sooner than this many tenths of a second shows nothing.
const QUIET_TICKS: u32 = 3;

/// Runs `work`, which advances its [`Progress`] up to `total`, and erases the bar when it ends.
pub fn with_progress<T>(label: &'static str, total: u64, work: impl FnOnce(&Progress) -> T) -> T {
    watched(|| new_bar(label, total), |bar, progress| bar.set_position(progress.done().min(total)), work)
}

/// For work that cannot tell how far it has got.
pub fn with_spinner<T>(label: &'static str, work: impl FnOnce() -> T) -> T {
    let style = || ProgressStyle::with_template("{msg} {spinner}").unwrap_or_else(|_| ProgressStyle::default_spinner());
    let start = || ProgressBar::new_spinner().with_style(style().tick_chars("-\\|/ ")).with_message(label);
    watched(start, |spinner, _| spinner.tick(), |_| work())
}

/// Shows a bar for as long as `work` is unpacking an archive, and otherwise nothing.
pub fn while_unpacking<T>(work: impl FnOnce() -> T) -> T {
    if !io::stderr().is_terminal() {
        return work();
    }
    let (mut bar, mut ticks) = (None, 0);
    let tick = |_: &Progress| {
        ticks += 1;
        match crate::source::unpacking().filter(|_| ticks >= QUIET_TICKS) {
            Some(done) => bar.get_or_insert_with(|| new_bar("Unpacking", 1000)).set_position(done),
            None => bar.take().iter().for_each(ProgressBar::finish_and_clear),
        }
    };
    let result = Progress::watch(tick, |_| work());
    bar.inspect(ProgressBar::finish_and_clear);
    result
}

fn watched<T>(
    start: impl Fn() -> ProgressBar + Sync,
    update: impl Fn(&ProgressBar, &Progress) + Sync,
    work: impl FnOnce(&Progress) -> T,
) -> T {
    if !io::stderr().is_terminal() {
        return work(&Progress::default());
    }
    let (mut bar, mut ticks) = (None, 0);
    let tick = |progress: &Progress| {
        ticks += 1;
        if ticks >= QUIET_TICKS {
            update(bar.get_or_insert_with(&start), progress);
        }
    };
    let result = Progress::watch(tick, work);
    bar.inspect(ProgressBar::finish_and_clear);
    result
}

fn new_bar(label: &'static str, total: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} [{bar:30}] {percent:>3}%");
    let style = style.unwrap_or_else(|_| ProgressStyle::default_bar()).progress_chars("=> ");
    ProgressBar::new(total).with_style(style).with_message(label)
}
