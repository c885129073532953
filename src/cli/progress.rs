//! A progress bar for long work, on standard error when that is a terminal.

use std::io::{self, IsTerminal};

use indicatif::{ProgressBar, ProgressStyle};

use crate::progress::Progress;

/// Work that ends sooner than this many tenths of a second shows nothing.
const QUIET_TICKS: u32 = 3;

/// Puts up a bar, moves it or takes it down.
type Draw<'a> = dyn Fn(&mut Option<ProgressBar>, &Progress) + Sync + 'a;

/// Runs `work`, which advances its [`Progress`] up to `total`, and erases the bar when it ends.
pub fn with_progress<T>(label: &'static str, total: u64, work: impl FnOnce(&Progress) -> T) -> T {
    watched(&counting(label, total), work)
}

/// For work that cannot tell how far it has got.
pub fn with_spinner<T>(label: &'static str, work: impl FnOnce() -> T) -> T {
    watched(&|spinner, _| spinner.get_or_insert_with(|| new_spinner(label)).tick(), |_| work())
}

/// Shows a bar for as long as `work` is unpacking an archive, and otherwise nothing.
pub fn while_unpacking<T>(work: impl FnOnce() -> T) -> T {
    watched(&draw_unpacking, |_| work())
}

fn counting(label: &'static str, total: u64) -> impl Fn(&mut Option<ProgressBar>, &Progress) + Sync {
    move |bar, progress| bar.get_or_insert_with(|| new_bar(label, total)).set_position(progress.done().min(total))
}

fn draw_unpacking(bar: &mut Option<ProgressBar>, _: &Progress) {
    match crate::source::unpacking() {
        Some(done) => bar.get_or_insert_with(|| new_bar("Unpacking", 1000)).set_position(done),
        None => bar.take().iter().for_each(ProgressBar::finish_and_clear),
    }
}

/// The work goes through a trait object, so that the code that starts a thread is compiled once.
fn watched<T>(draw: &Draw<'_>, work: impl FnOnce(&Progress) -> T) -> T {
    let (mut work, mut result) = (Some(work), None);
    watch(draw, &mut |progress| result = work.take().map(|work| work(progress)));
    result.expect("the work is run once")
}

fn watch(draw: &Draw<'_>, work: &mut dyn FnMut(&Progress)) {
    if !io::stderr().is_terminal() {
        return work(&Progress::default());
    }
    let (mut bar, mut ticks) = (None, 0);
    let tick = |progress: &Progress| {
        ticks += 1;
        if ticks >= QUIET_TICKS {
            draw(&mut bar, progress);
        }
    };
    Progress::watch(tick, work);
    bar.inspect(ProgressBar::finish_and_clear);
}

fn new_spinner(label: &'static str) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {spinner}").unwrap_or_else(|_| ProgressStyle::default_spinner());
    ProgressBar::new_spinner().with_style(style.tick_chars("-\\|/ ")).with_message(label)
}

fn new_bar(label: &'static str, total: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} [{bar:30}] {percent:>3}%");
    let style = style.unwrap_or_else(|_| ProgressStyle::default_bar()).progress_chars("=> ");
    ProgressBar::new(total).with_style(style).with_message(label)
}
