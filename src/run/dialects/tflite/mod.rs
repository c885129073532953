//! TFLite's operators. Most are a TensorFlow op under another name, with scales and zero points around it.

mod arrays;
mod borrowed;
mod elementwise;
mod integer_cells;
mod layers;
mod levels;
mod media;
mod recurrent;
mod state;

use super::Families;

pub const FAMILIES: Families = &[
    ("Control flow, variables and tables", state::ROWS),
    ("Products, convolutions, pooling and normalisation", layers::ROWS),
    ("Recurrent layers", recurrent::ROWS),
    ("Element-wise maths and quantisation", elementwise::ROWS),
    ("Detection and audio", media::ROWS),
    ("Layout, indexing, reductions and the rest", arrays::ROWS),
];
