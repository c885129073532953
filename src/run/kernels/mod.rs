//! Plain functions on arrays, shared by the dialects. They know nothing of graphs or formats.
//!
//! A kernel checks the shapes that it is given, since a model may be damaged, and allocates through `memory`.

pub mod binary;
pub mod broadcast;
pub mod gather;
pub mod generate;
pub mod layout;
pub mod quantize;
pub mod random;
pub mod reduce;
pub mod segment;
pub mod slicing;
pub mod sort;
pub mod unary;
