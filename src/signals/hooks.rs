//! What other modules want done when a signal comes.
#![cfg_attr(not(unix), allow(dead_code))]

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    /// The program is about to be ended.
    Exit,
    /// It is about to be stopped, as by Ctrl-Z.
    Suspend,
    /// It goes on after a stop.
    Resume,
}

type Action = Arc<dyn Fn(Moment) + Send + Sync>;

static ACTIONS: Mutex<Vec<Action>> = Mutex::new(Vec::new());
/// Held while a signal is acted on, and by work that no signal may cut in two.
static TURN: Mutex<()> = Mutex::new(());

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Its action is registered until it is dropped.
pub struct Hook(Action);

impl Hook {
    pub fn new(action: impl Fn(Moment) + Send + Sync + 'static) -> Self {
        let action: Action = Arc::new(action);
        locked(&ACTIONS).push(action.clone());
        Self(action)
    }
}

impl Drop for Hook {
    fn drop(&mut self) {
        locked(&ACTIONS).retain(|action| !Arc::ptr_eq(action, &self.0));
    }
}

/// A signal that comes during `work` takes effect after it. Calls must not nest.
pub fn uninterrupted<T>(work: impl FnOnce() -> T) -> T {
    let _turn = locked(&TURN);
    work()
}

pub(super) fn run(moment: Moment) {
    locked(&ACTIONS).iter().rev().for_each(|action| action(moment));
}
