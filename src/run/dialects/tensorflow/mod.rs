//! TensorFlow's ops. Constants, placeholders and TensorFlow 1's control flow need no row: the planner knows them.

mod elementwise;
mod flow;
mod variables;

use super::Families;

pub const FAMILIES: Families = &[
    ("Calls, control flow and checks", flow::ROWS),
    ("Element-wise maths", elementwise::ROWS),
    ("Variables", variables::ROWS),
];
