//! Dtypes, shapes, and lazy views of stored values.

mod bundles;
pub mod checksum;
mod dequantize;
mod dtype;
mod element;
mod from_proto;
mod npy;
mod plane;
mod print;
mod quantization;
#[cfg(test)]
pub mod samples;
mod scan;
mod select;
mod shape;
mod slice;
mod stream;
mod values;

use std::sync::Arc;

pub use bundles::{safetensors_dtype, write_npz, write_safetensors};
pub use dtype::{DType, Number};
pub use element::Element;
pub use from_proto::{split_strings, storage_of_proto};
pub use npy::Npy;
pub use plane::{Pair, Plane};
pub use print::{FITTED_WIDTH, brief};
pub use quantization::{Quantization, RangeMode, Ranges, ScaleTensor, ScaledAxis, Scheme};
pub use scan::{Histogram, Statistics, Wanted, fraction};
pub use select::Span;
pub use shape::Shape;
pub use slice::parse_slice;
pub use values::{Piece, Storage, Values, View, damaged, element_count};

use crate::error::Result;

type Loader = dyn Fn() -> Result<Storage> + Send + Sync;

/// A stored tensor. Its dtype and shape are known; its bytes are not looked at until [`Tensor::values`].
#[derive(Clone)]
pub struct Tensor {
    pub dtype: DType,
    pub dims: Vec<u64>,
    /// What its integers stand for, where the format says.
    pub quantization: Option<Scheme>,
    loader: Arc<Loader>,
}

impl std::fmt::Debug for Tensor {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} {}", self.dtype, self.shape())
    }
}

impl Tensor {
    pub fn new(dtype: DType, dims: Vec<u64>, loader: impl Fn() -> Result<Storage> + Send + Sync + 'static) -> Self {
        Self { dtype, dims, quantization: None, loader: Arc::new(loader) }
    }

    pub fn shape(&self) -> Shape {
        Shape::of_sizes(&self.dims)
    }

    /// The number of elements, saturating.
    pub fn count(&self) -> u64 {
        values::element_count(&self.dims).unwrap_or(u64::MAX)
    }

    /// The size of all elements in memory. Strings have to be loaded to tell.
    pub fn byte_size(&self) -> u64 {
        match self.dtype.width() {
            Some(width) => self.count().saturating_mul(width as u64),
            None => self.values().map_or(0, |values| values.byte_size()),
        }
    }

    /// The stored bytes and checksum of a variant or a resource, which can be copied but not read.
    pub fn opaque_bytes(&self) -> Result<Option<(bytes::Bytes, u32)>> {
        let stored = matches!(self.dtype, DType::Resource | DType::Variant).then(|| (self.loader)()).transpose()?;
        Ok(if let Some(Storage::Dense { bytes, checksum: Some(sum) }) = stored { Some((bytes, sum)) } else { None })
    }

    /// Finds the values and checks them against the shape. Plain numbers are neither copied nor read.
    pub fn values(&self) -> Result<Values> {
        Values::new(self.dtype, self.dims.clone(), (self.loader)()?)
    }
}
