//! Plain functions on arrays, shared by the dialects. They know nothing of graphs or formats.
//!
//! A kernel checks the shapes that it is given, since a model may be damaged, and allocates through `memory`.

pub mod activation;
pub mod binary;
pub mod broadcast;
pub mod byte_layers;
pub mod conv;
pub mod convert;
pub mod cross;
pub mod ctc;
pub mod depthwise;
pub mod einsum;
pub mod example;
pub mod fingerprint;
pub mod fixed_point;
pub mod gather;
pub mod gemm;
pub mod generate;
pub mod hashing;
pub mod integer_layers;
pub mod integer_maths;
pub mod layout;
pub mod list;
pub mod matmul;
pub mod norm;
pub mod pattern;
pub mod pool;
pub mod quantize;
pub mod ragged;
pub mod random;
pub mod reduce;
pub mod rescale;
pub mod segment;
pub mod slicing;
pub mod sort;
pub mod sparse;
pub mod strings;
pub mod svdf;
pub mod table;
pub mod unary;
pub mod window;
