//! Work with one result, such as a pass over stored values, which tells how far it has got and stops when it is dropped.

use std::sync::Arc;

use super::job::Job;
use super::state::State;
use crate::error::Result;
use crate::progress::Progress;

/// Up to this much is read in less time than a second frame would take.
const IMMEDIATE_BYTES: u64 = 256 << 10;

type Work<T> = Box<dyn FnOnce(&Progress) -> Result<T> + Send>;

pub struct Task<T> {
    /// Reports `None` to have the progress drawn again.
    job: Job<Option<Result<T>>>,
    progress: Arc<Progress>,
    bytes: u64,
    result: Option<Result<T>>,
}

impl<T: Send + 'static> Task<T> {
    /// `work` advances its progress by `bytes`. If those are few, it is done before this returns.
    pub fn start(state: &State, bytes: u64, work: impl FnOnce(&Progress) -> Result<T> + Send + 'static) -> Self {
        Self::start_boxed(state, bytes, Box::new(work))
    }

    /// For work whose size is not known.
    pub fn in_background(state: &State, work: impl FnOnce(&Progress) -> Result<T> + Send + 'static) -> Self {
        Self::start(state, u64::MAX, work)
    }

    /// Compiled once for each kind of result, and not for each caller.
    fn start_boxed(state: &State, bytes: u64, work: Work<T>) -> Self {
        let mut task = Self { job: Job::default(), progress: Arc::default(), bytes, result: None };
        let progress = task.progress.clone();
        if bytes <= IMMEDIATE_BYTES {
            task.result = Some(work(&progress));
            return task;
        }
        task.job
            .start(&state.workers, move |job| Some(Some(Progress::watch(|_| job.report(None), |_| work(&progress)))));
        task
    }

    /// Looks whether the work has ended, and gives its result if so.
    pub fn poll(&mut self) -> Option<&Result<T>> {
        if let Some(result) = self.job.latest().flatten() {
            self.result = Some(result);
        }
        self.result()
    }

    pub fn result(&self) -> Option<&Result<T>> {
        self.result.as_ref()
    }

    /// The result, once the work has succeeded.
    pub fn get(&self) -> Option<&T> {
        self.result()?.as_ref().ok()
    }

    /// `Reading… 40%`, while the work goes on.
    pub fn status(&self, doing: &str) -> Option<String> {
        let percent = (self.progress.done() as f64 / self.bytes.max(1) as f64 * 100.0).min(99.0);
        self.result.is_none().then(|| format!("{doing}… {percent:.0}%"))
    }
}

impl<T> Drop for Task<T> {
    fn drop(&mut self) {
        self.progress.cancel();
    }
}
