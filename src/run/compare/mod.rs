//! Comparing two models by running both on the same input.
//!
//! `feeds` gives them that input, `outputs` pairs what they return, `layers` pairs what lies between, and `gap`
//! measures each pair in real units. `report` runs the models and puts it together.

mod feeds;
mod gap;
mod layers;
mod outputs;
mod report;

pub use feeds::{feed_both, input_of_either, same_outputs};
pub use gap::{Gap, decibels};
pub use outputs::OutputPair;
pub use report::{LayerPair, Ran, Report};
