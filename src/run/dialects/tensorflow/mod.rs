//! TensorFlow's ops. Constants, placeholders and TensorFlow 1's control flow need no row: the planner knows them.

mod elementwise;
mod examples;
mod flow;
mod indexing;
mod layout;
mod lists;
mod media;
mod networks;
mod quantization;
mod random;
mod reductions;
mod sequences;
mod sparse;
mod strings;
mod tables;
mod variables;

pub use tables::contents as table_contents;

use super::Families;

pub const FAMILIES: Families = &[
    ("Calls, control flow and checks", flow::ROWS),
    ("Products, convolutions, pooling and normalisation", networks::ROWS),
    ("Element-wise maths", elementwise::ROWS),
    ("Shapes and layout", layout::ROWS),
    ("Slicing, gathering and scattering", indexing::ROWS),
    ("Reductions and sorting", reductions::ROWS),
    ("Images, detection, audio and Fourier transforms", media::ROWS),
    ("Random numbers", random::ROWS),
    ("Quantisation", quantization::ROWS),
    ("Variables", variables::ROWS),
    ("Tables", tables::ROWS),
    ("Lists and tensor arrays", lists::ROWS),
    ("Strings and hashing", strings::ROWS),
    ("Sparse and ragged tensors", sparse::ROWS),
    ("`tf.Example`", examples::ROWS),
    ("Recurrent cells and CTC", sequences::ROWS),
];
