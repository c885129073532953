//! The one owner of the process's signals. `main` sets it up, and other modules register what must happen.
//!
//! A signal that ends or stops the program wakes a thread, which runs the registered [`Hook`]s and then lets the signal
//! have its usual effect. So a hook is ordinary code, and it runs even if every other thread is busy. `SIGBUS` must be
//! answered on the spot, which `truncation` does.

mod hooks;
mod pages;
mod truncation;
#[cfg(unix)]
mod unix;

pub use hooks::{Hook, Moment, uninterrupted};
pub use pages::{release_free_heap, release_pages};
pub use truncation::{Guarded, survive_truncation, truncation_faults};
#[cfg(unix)]
pub use unix::{install, suspend};

#[cfg(not(unix))]
pub fn install() {}

#[cfg(not(unix))]
pub fn suspend() {}
