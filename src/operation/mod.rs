//! A node as a typed description, which is the same in every dialect.
//!
//! `Conv2D`, `_FusedConv2D`, `CONV_2D` and Keras's `Conv2D` are spellings of one thing. [`describe`] reads any of them
//! into an [`Operation`]: a convolution with this window, this layout of the filter, this bias and this activation.
//! Its shapes, its multiply-adds and its label are written once, against that description.

mod activation;
mod attention;
mod conv;
mod describe;
mod description;
mod einsum;
mod embedded;
mod keras;
mod lookup;
mod merge;
mod norm;
pub mod num;
mod operands;
mod pool;
mod product;
mod recurrent;
#[cfg(test)]
mod tests;
mod window;

pub use activation::Activation;
pub use attention::{Attention, Heads};
pub use conv::{Conv, Extent, FilterLayout};
pub use describe::{camel_case, describe, describe_keras, family, plain_label};
pub use description::{Kind, Operation};
pub use einsum::Einsum;
pub use embedded::EmbeddedOp;
pub use keras::{KerasCall, snake_case};
pub use merge::Concat;
pub use norm::{Neighbours, Norm};
pub use operands::{Checks, Dims, MAX_RANK, Operands};
pub use pool::{GlobalPool, Pool};
pub use product::{Dense, Dot, MatMul};
pub use recurrent::{Cell, CellWeights, Directions, Gate, Recurrent};
pub use window::{Image, Layout, Padding, Window};
