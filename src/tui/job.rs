//! Work that is too slow for the thread that draws.

use std::any::Any;
use std::marker::PhantomData;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};

use crate::progress::Progress;

pub type Errand = Box<dyn FnOnce() + Send>;

/// A result without its type, so that the channel, which takes much code, is compiled once for all jobs.
type Parcel = Box<dyn Any + Send>;

/// Where jobs run, and how they tell the explorer to look at their results.
#[derive(Clone)]
pub struct Workers {
    spawn: Arc<dyn Fn(Errand) + Send + Sync>,
    wake: Arc<dyn Fn() + Send + Sync>,
}

impl Workers {
    pub fn new(spawn: impl Fn(Errand) + Send + Sync + 'static, wake: impl Fn() + Send + Sync + 'static) -> Self {
        Self { spawn: Arc::new(spawn), wake: Arc::new(wake) }
    }
}

/// At most one piece of background work: starting another, or dropping this, cancels it and discards its results.
///
/// Keep one in a view, [`Job::start`] it, and call [`Job::take`] from the view's `poll`.
pub struct Job<T> {
    inlet: Option<Inlet>,
    results: PhantomData<fn() -> T>,
}

/// What the work can do while it runs.
pub struct Running<T> {
    outlet: Outlet,
    results: PhantomData<fn(T)>,
}

/// The explorer's end of a job. Dropping it cancels the work.
struct Inlet {
    parcels: Receiver<Parcel>,
    cancelled: Arc<AtomicBool>,
}

/// The worker's end.
#[derive(Clone)]
struct Outlet {
    parcels: Sender<Parcel>,
    cancelled: Arc<AtomicBool>,
    workers: Workers,
}

impl Inlet {
    fn open(workers: &Workers, work: Box<dyn FnOnce(Outlet) -> Option<Parcel> + Send>) -> Self {
        let ((sender, receiver), cancelled) = (mpsc::channel(), Arc::<AtomicBool>::default());
        let outlet = Outlet { parcels: sender, cancelled: cancelled.clone(), workers: workers.clone() };
        (workers.spawn)(Box::new(move || {
            if outlet.cancelled.load(Ordering::Relaxed) {
                return;
            }
            let last = work(outlet.clone());
            let Outlet { parcels, cancelled, workers } = outlet;
            let _ = last.map(|last| parcels.send(last));
            drop(parcels);
            if !cancelled.load(Ordering::Relaxed) {
                (workers.wake)();
            }
        }));
        Self { parcels: receiver, cancelled }
    }
}

impl Drop for Inlet {
    fn drop(&mut self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }
}

impl<T: Send + 'static> Running<T> {
    /// Set once nobody wants the result any more.
    pub fn cancelled(&self) -> &AtomicBool {
        &self.outlet.cancelled
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancelled().load(Ordering::Relaxed)
    }

    /// Runs `work`, which advances up to `total`, reporting its percentage and passing a cancellation on to it.
    pub fn watch<R>(&self, total: u64, percent: impl Fn(u64) -> T + Sync, work: impl FnOnce(&Progress) -> R) -> R {
        let tick = |progress: &Progress| match self.is_cancelled() {
            true => progress.cancel(),
            false => self.report(percent((progress.done().saturating_mul(100) / total.max(1)).min(100))),
        };
        Progress::watch(tick, work)
    }

    /// Hands over a result ahead of the last, such as progress. Each one redraws the screen.
    pub fn report(&self, result: T) {
        if self.outlet.parcels.send(Box::new(result)).is_ok() {
            (self.outlet.workers.wake)();
        }
    }
}

impl<T> Default for Job<T> {
    fn default() -> Self {
        Self { inlet: None, results: PhantomData }
    }
}

impl<T: Send + 'static> Job<T> {
    /// `work` returns `None` if it has nothing more to report, as when it was cancelled.
    pub fn start(&mut self, workers: &Workers, work: impl FnOnce(&Running<T>) -> Option<T> + Send + 'static) {
        self.cancel();
        let work = move |outlet| Some(Box::new(work(&Running { outlet, results: PhantomData })?) as Parcel);
        self.inlet = Some(Inlet::open(workers, Box::new(work)));
    }

    /// The oldest result that has not been taken. Never waits.
    pub fn take(&mut self) -> Option<T> {
        let received = self.inlet.as_ref()?.parcels.try_recv();
        if matches!(received, Err(TryRecvError::Disconnected)) {
            self.inlet = None;
        }
        Some(*received.ok()?.downcast().ok()?)
    }

    /// The newest result, dropping any before it.
    pub fn latest(&mut self) -> Option<T> {
        std::iter::from_fn(|| self.take()).last()
    }

    /// Whether more results may come. It turns false when [`Job::take`] finds that the work has ended.
    pub fn is_running(&self) -> bool {
        self.inlet.is_some()
    }

    pub fn cancel(&mut self) {
        self.inlet = None;
    }
}
