//! TensorFlow's ops. Constants, placeholders and TensorFlow 1's control flow need no row: the planner knows them.

mod elementwise;
mod flow;
mod indexing;
mod layout;
mod quantization;
mod random;
mod reductions;
mod variables;

use super::Families;

pub const FAMILIES: Families = &[
    ("Calls, control flow and checks", flow::ROWS),
    ("Element-wise maths", elementwise::ROWS),
    ("Shapes and layout", layout::ROWS),
    ("Slicing, gathering and scattering", indexing::ROWS),
    ("Reductions and sorting", reductions::ROWS),
    ("Random numbers", random::ROWS),
    ("Quantisation", quantization::ROWS),
    ("Variables", variables::ROWS),
];
