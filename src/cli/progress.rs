//! A progress bar for long work, on standard error when that is a terminal.

use std::io::{self, IsTerminal};

use indicatif::{ProgressBar, ProgressStyle};

use crate::progress::Progress;

/// Work that ends sooner than this many tenths of a second shows nothing.
const QUIET_TICKS: u32 = 3;

/// Runs `work`, which advances its [`Progress`] up to `total`, and erases the bar when it ends.
pub fn with_progress<T>(label: &'static str, total: u64, work: impl FnOnce(&Progress) -> T) -> T {
    if !io::stderr().is_terminal() {
        return work(&Progress::default());
    }
    let (mut bar, mut ticks) = (None, 0);
    let tick = |progress: &Progress| {
        ticks += 1;
        if ticks >= QUIET_TICKS {
            bar.get_or_insert_with(|| new_bar(label, total)).set_position(progress.done().min(total));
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
