//! Recurrent layers: the description, and how each dialect spells it.

mod description;
pub mod keras;
pub mod tensorflow;
pub mod tflite;

pub use description::{Cell, CellWeights, Directions, Gate, Recurrent};
