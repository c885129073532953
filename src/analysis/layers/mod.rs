//! The network as people describe it: the layers that the main outputs need, in execution order.
//!
//! One analysis serves every format:
//!
//! 1. `flow` lists the nodes that the outputs need, through calls, and tells those that carry data from those that
//!    only serve them, such as weights and shape arithmetic.
//! 2. `idioms` finds what is one thing although it takes several nodes: an attention block, a normalisation.
//! 3. `grouping` makes layers of them: by Keras's records, then by scopes, then by the pattern of ops.
//! 4. `kinds`, `naming` and `weights` describe each layer.
//! 5. `blocks` finds the runs of layers that a view can fold.

mod blocks;
mod build;
mod flow;
mod frames;
mod grouping;
mod idioms;
mod inside;
mod kinds;
mod layer;
mod naming;
mod parts;
mod records;
mod scopes;
#[cfg(test)]
mod tests;
mod weights;

pub use blocks::{Block, BlockKind};
pub use build::Network;
pub use layer::{Layer, LayerId};
