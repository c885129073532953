//! TFLite's operators, and the ops that tftui gives to tensors that no operator computes.

use super::row::{Row, row};
use super::traits::Trait::*;

pub const ROWS: &[Row] = &[
    // Where values come from.
    row("INPUT", &[Placeholder]),
    // Subgraphs.
    row("IF", &[Branch]),
    row("WHILE", &[Loop]),
];
