//! Running a model: a [`Plan`] is made once for some feeds and fetches, and then run on values.
//!
//! Imports point up this list only.
//!
//! | Module | Job |
//! |---|---|
//! | `memory`, `array` | Dense arrays, and the limit on what they may take |
//! | `real` | Quantised values in real units |
//! | `kernels` | Plain functions on arrays. They know nothing of graphs or formats |
//! | `value`, `kernel` | What flows along an edge, and a node made ready to run |
//! | `dialects` | For each op, a row that decodes its attributes and calls a function of `kernels` |
//! | `plan` | Which nodes the fetches need, in which order, and when each tensor is freed |
//! | `execute` | Runs a plan |
//! | `inputs` | Values for inputs from files, literals and samples |
//! | `job` | The outputs that a user means, the inputs that they need, and the values of those |
//! | `trace`, `classes` | What is shown of a run |
//! | `compare` | Two models run on the same input |

pub mod memory;

pub mod array;

pub mod real;

mod kernels;

mod kernel;
mod value;

mod dialects;

mod plan;

mod execute;

pub mod inputs;

mod job;

pub mod classes;
pub mod trace;

pub mod compare;

#[cfg(test)]
mod tests;

pub use array::Array;
pub use dialects::evaluate;
pub use execute::{Computed, Limits, Observer, Options, Outcome};
pub use job::{Input, Job, Port, default_signature, output_of};
#[cfg(test)]
pub use plan::in_main;
pub use plan::{Obstacle, Plan, Request};
