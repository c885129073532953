//! Keras's layers, by class name.

use super::row::{Row, row};
use super::traits::Trait::*;

pub const ROWS: &[Row] = &[
    // Where values come from.
    row("InputLayer", &[Placeholder]),
    // How a classifier ends.
    row("Dense Conv2D", &[EndsLinearLayer]),
    row("Softmax Sigmoid", &[GivesProbabilities]),
    row("Reshape Flatten", &[Reshapes]),
];
