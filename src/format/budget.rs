//! A bound on the memory and work that one file can cause.
//!
//! A small file can describe a huge structure: gzip repeats bytes for next to nothing, FlatBuffers and HDF5 can point at
//! one part any number of times, and functions can call each other many times over. So readers and rewrites pay for
//! what they build, before they build it, from a budget that follows the file's size as it is stored.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::error::{Error, Result};
use crate::limits::max_structure_bytes;
use crate::model::Origin;
use crate::tensor::Tensor;
use crate::text::byte_size;

/// What a node costs, with what the analyses keep for it.
pub const NODE_BYTES: usize = 64;
/// The same for an edge, or any other small item of a list.
pub const EDGE_BYTES: usize = 64;

pub struct Budget {
    total: u64,
    left: AtomicU64,
}

impl Budget {
    /// `length` is the size of the file before any inflating.
    pub fn for_file(length: usize) -> Self {
        let total = max_structure_bytes(length as u64);
        Self { total, left: AtomicU64::new(total) }
    }

    /// A fresh budget for one job on a model, such as reading it or inlining its calls.
    pub fn of(origin: &Origin) -> Self {
        Self::for_file(origin.member().stored_share(origin.stored_bytes))
    }

    pub fn total(&self) -> u64 {
        self.total
    }

    /// Accounts for about this many bytes read or kept.
    pub fn spend(&self, bytes: usize) -> Result<()> {
        // The closure never declines.
        let _ = self.left.fetch_update(Relaxed, Relaxed, |left| Some(left.saturating_sub(bytes as u64)));
        self.check()
    }

    /// Accounts for values that are read only later, if at all. They cost little, but any number of tensors can share
    /// the same bytes or expand from none. No one of them spends it all, since a bad size is that tensor's fault alone.
    pub fn admit(&self, tensor: &Tensor) -> Result<()> {
        let bytes = tensor.count().saturating_mul(tensor.dtype.width().unwrap_or(size_of::<String>()) as u64);
        self.spend((bytes / 64).min(4 << 20) as usize)
    }

    /// For a reader that carries on after a fault: this is the one fault that ends it.
    pub fn check(&self) -> Result<()> {
        if self.left.load(Relaxed) > 0 {
            return Ok(());
        }
        let cause = format!(
            "it describes far more structure than a file of its size may (the limit is {})",
            byte_size(self.total)
        );
        Err(Error::over_limit(cause).advise("If it is compressed, unpack it first. Otherwise get a fresh copy."))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spent_budget_stays_spent() {
        let budget = Budget::for_file(10);
        assert!(budget.spend(1 << 20).is_ok());
        assert!(budget.spend(usize::MAX).is_err());
        assert!(budget.spend(0).is_err());
    }
}
