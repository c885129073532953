//! Work that is too slow for the thread that draws.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};

use crate::progress::Progress;

pub type Task = Box<dyn FnOnce() + Send>;

/// Where jobs run, and how they tell the explorer to look at their results.
#[derive(Clone)]
pub struct Workers {
    spawn: Arc<dyn Fn(Task) + Send + Sync>,
    wake: Arc<dyn Fn() + Send + Sync>,
}

impl Workers {
    pub fn new(spawn: impl Fn(Task) + Send + Sync + 'static, wake: impl Fn() + Send + Sync + 'static) -> Self {
        Self { spawn: Arc::new(spawn), wake: Arc::new(wake) }
    }
}

/// At most one piece of background work: starting another, or dropping this, cancels it and discards its results.
///
/// Keep one in a view, [`Job::start`] it, and call [`Job::take`] from the view's `poll`.
pub struct Job<T> {
    running: Option<(Receiver<T>, Arc<AtomicBool>)>,
}

/// What the work can do while it runs.
pub struct Running<T> {
    results: Sender<T>,
    cancelled: Arc<AtomicBool>,
    workers: Workers,
}

impl<T> Running<T> {
    /// Set once nobody wants the result any more.
    pub fn cancelled(&self) -> &AtomicBool {
        &self.cancelled
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancelled().load(Ordering::Relaxed)
    }

    /// Runs `work`, which advances up to `total`, reporting its percentage and passing a cancellation on to it.
    pub fn watch<R>(&self, total: u64, percent: impl Fn(u64) -> T + Sync, work: impl FnOnce(&Progress) -> R) -> R
    where
        T: Send,
    {
        let tick = |progress: &Progress| match self.is_cancelled() {
            true => progress.cancel(),
            false => self.report(percent((progress.done().saturating_mul(100) / total.max(1)).min(100))),
        };
        Progress::watch(tick, work)
    }

    /// Hands over a result ahead of the last, such as progress. Each one redraws the screen.
    pub fn report(&self, result: T) {
        if self.results.send(result).is_ok() {
            (self.workers.wake)();
        }
    }
}

impl<T> Default for Job<T> {
    fn default() -> Self {
        Self { running: None }
    }
}

impl<T: Send + 'static> Job<T> {
    /// `work` returns `None` if it has nothing more to report, as when it was cancelled.
    pub fn start(&mut self, workers: &Workers, work: impl FnOnce(&Running<T>) -> Option<T> + Send + 'static) {
        self.cancel();
        let (results, receiver) = mpsc::channel();
        let running = Running { results, cancelled: Arc::default(), workers: workers.clone() };
        self.running = Some((receiver, running.cancelled.clone()));
        (workers.spawn)(Box::new(move || {
            if running.is_cancelled() {
                return;
            }
            let last = work(&running);
            let Running { results, cancelled, workers } = running;
            let _ = last.map(|last| results.send(last));
            drop(results);
            if !cancelled.load(Ordering::Relaxed) {
                (workers.wake)();
            }
        }));
    }
}

impl<T> Job<T> {
    /// The oldest result that has not been taken. Never waits.
    pub fn take(&mut self) -> Option<T> {
        let received = self.running.as_ref()?.0.try_recv();
        if matches!(received, Err(TryRecvError::Disconnected)) {
            self.running = None;
        }
        received.ok()
    }

    /// The newest result, dropping any before it.
    pub fn latest(&mut self) -> Option<T> {
        std::iter::from_fn(|| self.take()).last()
    }

    /// Whether more results may come. It turns false when [`Job::take`] finds that the work has ended.
    pub fn is_running(&self) -> bool {
        self.running.is_some()
    }

    pub fn cancel(&mut self) {
        if let Some((_, cancelled)) = self.running.take() {
            cancelled.store(true, Ordering::Relaxed);
        }
    }
}

impl<T> Drop for Job<T> {
    fn drop(&mut self) {
        self.cancel();
    }
}
