//! TFLite's operators, and the ops that tftui gives to tensors that no operator computes.

use super::row::{Row, row};
use super::traits::Trait::*;

pub const ROWS: &[Row] = &[
    // Where values come from.
    row("INPUT", &[Placeholder]),
    // How a classifier ends.
    row("FULLY_CONNECTED CONV_2D", &[EndsLinearLayer]),
    row("SOFTMAX LOGISTIC", &[GivesProbabilities]),
    row("ARG_MAX TOPK_V2", &[Chooses]),
    row("RESHAPE SQUEEZE EXPAND_DIMS", &[Reshapes]),
    row("CAST QUANTIZE DEQUANTIZE", &[Requantizes]),
    row("SHAPE RANK", &[ReadsShape]),
    // Subgraphs.
    row("IF", &[Branch]),
    row("WHILE", &[Loop]),
];
