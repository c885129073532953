//! Small tensors for unit tests.

use bytes::Bytes;

use super::{DType, Piece, Quantization, Scheme, Storage, Tensor, Values};

impl Tensor {
    pub fn with_quantization(self, quantization: Quantization) -> Self {
        Self { quantization: Some(Scheme::Affine(quantization.into())), ..self }
    }
}

pub fn dense(dtype: DType, dims: &[u64], bytes: &[u8]) -> Values {
    Values::new(dtype, dims.to_vec(), Storage::Dense { bytes: Bytes::copy_from_slice(bytes), checksum: None }).unwrap()
}

pub fn leading(dtype: DType, dims: &[u64], bytes: &[u8]) -> Values {
    Values::new(dtype, dims.to_vec(), Storage::Leading(Bytes::copy_from_slice(bytes))).unwrap()
}

pub fn vector<const WIDTH: usize>(dtype: DType, numbers: impl IntoIterator<Item = [u8; WIDTH]>) -> Values {
    let numbers: Vec<_> = numbers.into_iter().collect();
    dense(dtype, &[numbers.len() as u64], numbers.as_flattened())
}

/// Bytes that hold their own row-major index.
pub fn counting(dims: &[u64]) -> Values {
    dense(DType::Uint8, dims, &(0..dims.iter().product()).map(|index: u64| index as u8).collect::<Vec<_>>())
}

/// The same values as two pieces, which meet at index `at` of `axis`.
pub fn cut(whole: &Values, axis: usize, at: u64) -> Values {
    let piece = |start, size| {
        let (mut origin, mut sizes) = (vec![0; whole.dims().len()], whole.dims().to_vec());
        (origin[axis], sizes[axis]) = (start, size);
        Piece { values: dense(whole.dtype(), &sizes, &streamed(&whole.block(&origin, &sizes).unwrap())), origin }
    };
    let pieces = vec![piece(0, at), piece(at, whole.dims()[axis] - at)];
    Values::new(whole.dtype(), whole.dims().to_vec(), Storage::Pieces(pieces)).unwrap()
}

pub fn streamed(values: &Values) -> Vec<u8> {
    let mut bytes = Vec::new();
    let gather = |chunk: &[u8]| {
        bytes.extend(chunk);
        Ok(())
    };
    values.for_each_chunk(gather).unwrap();
    bytes
}
