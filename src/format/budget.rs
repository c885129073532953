//! A bound on the work that reading one file may take.
//!
//! FlatBuffers and HDF5 are made of offsets, so a small file can point at the same part any number of times.

use std::cell::Cell;

use super::limits::max_structure_bytes;
use crate::error::{Error, Result};
use crate::tensor::Tensor;

pub struct Budget(Cell<u64>);

impl Budget {
    pub fn for_file(length: usize) -> Self {
        Self(Cell::new(max_structure_bytes(length as u64)))
    }

    /// Accounts for about this many bytes read or kept.
    pub fn spend(&self, bytes: usize) -> Result<()> {
        self.0.set(self.0.get().saturating_sub(bytes as u64));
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
        if self.0.get() > 0 {
            return Ok(());
        }
        Err(Error::new("it describes far more structure than a file of its size can hold")
            .advise("If it is gzipped, unpack it first. Otherwise it is damaged: get a fresh copy."))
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
