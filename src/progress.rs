//! How far long work has got, and whether anyone still wants it.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::Scope;
use std::time::Duration;

use crate::error::{Error, Result};

const TICK: Duration = Duration::from_millis(100);

/// Shared between the threads that work and the one that watches.
#[derive(Debug, Default)]
pub struct Progress {
    done: AtomicU64,
    cancelled: AtomicBool,
}

impl Progress {
    /// Runs `work`, and meanwhile calls `tick` ten times a second from another thread. Quick work gets no tick.
    pub fn watch<T>(mut tick: impl FnMut(&Self) + Send, work: impl FnOnce(&Self) -> T) -> T {
        let (progress, tick) = (&Self::default(), &mut tick);
        std::thread::scope(move |scope| {
            let _working = progress.start_ticking(scope, tick);
            work(progress)
        })
    }

    /// Until the sender is dropped. It is not generic, since starting a thread takes much code.
    fn start_ticking<'s>(&'s self, scope: &'s Scope<'s, '_>, tick: &'s mut (dyn FnMut(&Self) + Send)) -> Sender<()> {
        let (working, ended) = mpsc::channel();
        // With no thread to spare, the work goes unwatched.
        let _ = std::thread::Builder::new().spawn_scoped(scope, move || {
            while ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                tick(self);
            }
        });
        working
    }

    /// Counts more bytes as done. Fails once the work has been cancelled.
    pub fn advance(&self, bytes: u64) -> Result<()> {
        self.done.fetch_add(bytes, Relaxed);
        if self.cancelled.load(Relaxed) { Err(Error::stopped()) } else { Ok(()) }
    }

    pub fn done(&self) -> u64 {
        self.done.load(Relaxed)
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }
}
