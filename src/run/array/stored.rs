//! Between arrays and stored tensors, so that weights can be computed with, and results can be shown and saved.

use bytes::Bytes;

use super::{Array, Data, memory, width};
use crate::error::Result;
use crate::tensor::{DType, Element, Shape, Storage, Tensor, Values};

/// Lends an array's numbers to [`Bytes`].
struct Lender(Array);

impl AsRef<[u8]> for Lender {
    fn as_ref(&self) -> &[u8] {
        self.0.bytes()
    }
}

impl Array {
    /// Checks the checksums. Numbers that lie in order, aligned for their dtype, are not copied.
    pub fn load(values: &Values) -> Result<Self> {
        let dtype = values.dtype();
        let dims: Vec<_> = values.dims().iter().map(|&size| usize::try_from(size).unwrap_or(usize::MAX)).collect();
        if dtype == DType::String {
            let mut strings = memory::with_room(&dims)?;
            let text = |element| if let Element::String(string) = element { string } else { Bytes::new() };
            strings.extend(values.iter().map(text));
            return Self::of_strings(&dims, strings);
        }
        let (count, width) = (memory::count(&dims)?, width(dtype)?);
        if let Storage::Dense { bytes, .. } | Storage::Leading(bytes) = values.storage()
            && bytes.len() == count * width
            && bytes.as_ptr().addr() % width.min(8) == 0
        {
            values.verify()?;
            return Ok(Self::of_parts(dtype, &dims, Data::Stored(bytes.clone())));
        }
        let mut array = Self::zeros(dtype, &dims)?;
        let (out, mut done) = (array.bytes_mut()?, 0);
        values.for_each_chunk(|chunk| {
            if let Some(part) = out.get_mut(done..done + chunk.len()) {
                part.copy_from_slice(chunk);
            }
            done += chunk.len();
            Ok(())
        })?;
        Ok(array)
    }

    /// The same elements, shared, for statistics, JSON and `.npy`.
    pub fn values(&self) -> Result<Values> {
        Values::new(self.0.dtype, self.wide_dims(), self.storage())
    }

    /// The same for the viewer. It says nothing of quantisation, which the graph's `Output` knows.
    pub fn tensor(&self) -> Tensor {
        let array = self.clone();
        Tensor::new(self.0.dtype, self.wide_dims(), move || Ok(array.storage()))
    }

    pub fn shape(&self) -> Shape {
        Shape::of_sizes(&self.wide_dims())
    }

    fn wide_dims(&self) -> Vec<u64> {
        self.0.dims.iter().map(|&size| size as u64).collect()
    }

    fn storage(&self) -> Storage {
        match &self.0.data {
            Data::Strings(owned) => Storage::Strings(owned.0.clone()),
            Data::Numbers(_) | Data::Stored(_) => {
                Storage::Dense { bytes: Bytes::from_owner(Lender(self.clone())), checksum: None }
            }
        }
    }
}
