//! Choosing what is open: one of several models, a checkpoint, a meta graph or a signature.

mod chooser;
mod preview;
mod switcher;

pub use chooser::{Chooser, Chosen};
pub use switcher::{Switcher, can_switch, step};
