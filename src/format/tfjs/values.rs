//! A weight's bytes as the values that TensorFlow.js makes of them.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use half::{bf16, f16};

use super::shards::Joined;
use crate::error::Result;
use crate::tensor::{DType, Element, Number, Storage, Tensor, View};

/// The length that comes before each string.
const LENGTH_BYTES: u64 = 4;

#[derive(Clone, Copy)]
pub struct Encoding {
    /// What the manifest calls the weight.
    pub dtype: DType,
    /// What the shards hold.
    pub stored: DType,
    /// The scale and the minimum by which stored integers stand for numbers.
    pub affine: Option<(f64, f64)>,
}

pub struct Stored {
    pub name: String,
    pub dims: Vec<u64>,
    pub encoding: Encoding,
    pub is_optimizer: bool,
    /// Its bytes within its group, or the fault of the shard that they depend on.
    pub place: Result<(Arc<Joined>, Range<u64>)>,
}

impl Stored {
    /// The converter narrows 64-bit numbers and widens 16-bit ones, but leaves the graph's dtypes as they were. So a
    /// constant takes the dtype that its node has `declared`.
    pub fn tensor(&self, declared: Option<DType>) -> Tensor {
        let (encoding, place) = (self.encoding, self.place.clone());
        let dtype =
            declared.filter(|&declared| is_plain(declared) && is_plain(encoding.dtype)).unwrap_or(encoding.dtype);
        Tensor::new(dtype, self.dims.clone(), move || {
            let (shards, range) = place.clone()?;
            let is_as_stored = dtype == encoding.stored && encoding.affine.is_none();
            Ok(match shards.share(range.clone()).filter(|_| is_as_stored) {
                _ if dtype == DType::String => Storage::Strings(strings(&shards, range)),
                Some(bytes) => Storage::Dense { bytes, checksum: None },
                None => Storage::View(Arc::new(Decoded { shards, start: range.start, encoding, dtype })),
            })
        })
    }
}

/// The bytes of the string whose length is at `offset`.
pub fn string_at(shards: &Joined, offset: u64) -> Option<Range<u64>> {
    let start = offset.checked_add(LENGTH_BYTES)?;
    let end = start + u64::from(u32::from_le_bytes(*shards.get(offset..start).first_chunk()?));
    (end <= shards.len()).then_some(start..end)
}

fn strings(shards: &Joined, range: Range<u64>) -> Vec<Bytes> {
    let at = |offset: u64| string_at(shards, offset).filter(|_| offset < range.end);
    let places = std::iter::successors(at(range.start), |last| at(last.end));
    places.map(|place| shards.share(place.clone()).unwrap_or_else(|| shards.get(place).into_owned().into())).collect()
}

/// Whether [`put`] can write it.
fn is_plain(dtype: DType) -> bool {
    matches!(dtype.number(), Number::Signed | Number::Unsigned | Number::Bool)
        || matches!(dtype, DType::Float16 | DType::Bfloat16 | DType::Float32 | DType::Float64)
}

fn put(dtype: DType, number: f64, out: &mut Vec<u8>) {
    match dtype {
        DType::Float32 => out.extend((number as f32).to_le_bytes()),
        DType::Float64 => out.extend(number.to_le_bytes()),
        DType::Float16 => out.extend(f16::from_f64(number).to_le_bytes()),
        DType::Bfloat16 => out.extend(bf16::from_f64(number).to_le_bytes()),
        DType::Bool => out.push((number != 0.0).into()),
        // JavaScript rounds halves up.
        _ => out.extend(&((number + 0.5).floor() as i64).to_le_bytes()[..dtype.width().unwrap_or(0)]),
    }
}

/// Numbers that are joined from shards, widened or dequantised as they are read.
struct Decoded {
    shards: Arc<Joined>,
    start: u64,
    encoding: Encoding,
    dtype: DType,
}

impl View for Decoded {
    fn get(&self, index: u64) -> Element {
        let mut bytes = Vec::new();
        self.append(index..index + 1, &mut bytes);
        Element::decode(self.dtype, &bytes)
    }

    fn append(&self, range: Range<u64>, out: &mut Vec<u8>) {
        let (Encoding { stored, affine, .. }, width) = (self.encoding, self.encoding.stored.width().unwrap_or(1));
        let offset = |index: u64| self.start + index * width as u64;
        let bytes = self.shards.get(offset(range.start)..offset(range.end));
        if stored == self.dtype && affine.is_none() {
            return out.extend_from_slice(&bytes);
        }
        for element in bytes.chunks_exact(width) {
            let number = match (stored, element) {
                (DType::Uint8, &[byte]) => byte.into(),
                (DType::Float16, &[low, high]) => f16::from_le_bytes([low, high]).into(),
                _ => Element::decode(stored, element).real().unwrap_or(f64::NAN),
            };
            put(self.dtype, affine.map_or(number, |(scale, min)| number * scale + min), out);
        }
    }

    fn verify(&self) -> Result<()> {
        Ok(())
    }
}
