//! What a run leaves to look at: every tensor's statistics, some tensors' values, and where NaN began.

mod nonfinite;
mod record;

pub use nonfinite::Nonfinite;
pub use record::{Keep, Record, Trace};
