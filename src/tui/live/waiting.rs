//! A run that is under way, and its progress bar.

use ratatui::text::Line;

use super::work::Report;
use crate::error::{Error, Result};
use crate::tui::job::{Job, Running, Workers};
use crate::tui::theme;
use crate::tui::widgets::{Columns, span};

/// Dropping it stops the run.
pub struct Waiting<T> {
    job: Job<Report<T>>,
    doing: &'static str,
    percent: u64,
}

impl<T: Send + 'static> Waiting<T> {
    pub fn start(workers: &Workers, work: impl FnOnce(&Running<Report<T>>) -> Result<T> + Send + 'static) -> Self {
        let mut job = Job::default();
        job.start(workers, move |running| Some(Report::Done(work(running))));
        Self { job, doing: "Preparing", percent: 0 }
    }

    /// The result, once there is one.
    pub fn poll(&mut self) -> Option<Result<T>> {
        match self.job.latest() {
            Some(Report::Done(result)) => return Some(result),
            Some(Report::Progress(doing, percent)) => (self.doing, self.percent) = (doing, percent),
            None => {}
        }
        (!self.job.is_running()).then(|| Err(Error::internal("the run ended with no result")))
    }

    /// `Running… ████░░░░░░ 40%`
    pub fn line(&self, width: usize) -> Line<'static> {
        let start = Columns::new(width).text(format!("{}… ", self.doing), theme::STRONG);
        let length = start.room().saturating_sub(" 100%".len());
        let done = length * self.percent as usize / 100;
        let bar = [span("█".repeat(done), theme::ACCENT), span("░".repeat(length - done), theme::FAINT)];
        start.spans(bar).text(format!(" {:>3}%", self.percent), theme::PLAIN).line()
    }
}
