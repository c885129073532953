//! The ways in which a constant's buffer holds its elements: plainly, several to a byte, as strings, or sparsely.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::flatbuffer::Scalar;
use super::sparse::Sparsity;
use crate::error::{Error, Result};
use crate::tensor::{DType, Element, Storage, Tensor, View, damaged, element_count};

pub fn tensor(dtype: DType, dims: Vec<u64>, stored: Result<Bytes>, sparsity: Option<Sparsity>) -> Tensor {
    let sizes = dims.clone();
    Tensor::new(dtype, dims, move || {
        let (bytes, count) = (stored.clone()?, element_count(&sizes).unwrap_or(u64::MAX));
        let packed = |bytes, bits| Packed { dtype, bits, bytes };
        let bits = match dtype {
            DType::Int4 | DType::Uint4 => 4,
            DType::Int2 | DType::Uint2 => 2,
            _ => 8,
        };
        let bytes = match (&sparsity, dtype.width()) {
            (None, None) => return strings(&bytes, count).ok_or_else(|| damaged("its table of strings is damaged")),
            (Some(_), None) => return Err(Error::unsupported(format!("tftui does not read a sparse {dtype} tensor"))),
            (None, Some(_)) if bits < 8 => return packed(bytes, bits).storage(count),
            // A writer may pad a buffer for alignment, and the runtime reads only what the tensor needs.
            (None, Some(width)) => bytes.slice(..count.saturating_mul(width as u64).min(bytes.len() as u64) as usize),
            (Some(sparsity), Some(_)) if bits < 8 => {
                sparsity.densify(&packed(bytes, bits).unpacked(), 1, &sizes)?.into()
            }
            (Some(sparsity), Some(width)) => sparsity.densify(&bytes, width, &sizes)?.into(),
        };
        Ok(Storage::Dense { bytes, checksum: None })
    })
}

/// A count, an offset for the start of each string and one for the end, then the text.
fn strings(bytes: &Bytes, count: u64) -> Option<Storage> {
    let number = |index: usize| Some(u32::read(bytes.get(index.checked_mul(4)?..)?)? as usize);
    let stated = number(0).filter(|&stated| stated as u64 == count)?;
    let string = |index| Some(bytes.slice_ref(bytes.get(number(index)?..number(index + 1)?)?));
    (1..=stated).map(string).collect::<Option<_>>().map(Storage::Strings)
}

/// Integers of a few bits, the first in the lowest bits of a byte.
struct Packed {
    dtype: DType,
    bits: u64,
    bytes: Bytes,
}

impl Packed {
    fn storage(self, count: u64) -> Result<Storage> {
        let (needed, stored) = (count.div_ceil(8 / self.bits), self.bytes.len());
        if needed > stored as u64 {
            return Err(damaged(format!("{count} {} values need {needed} bytes, but {stored} are stored", self.dtype)));
        }
        Ok(Storage::View(Arc::new(self)))
    }

    /// An element in the low bits of a byte of its own.
    fn byte(&self, index: u64) -> u8 {
        let first_bit = index * self.bits;
        self.bytes[(first_bit / 8) as usize] >> (first_bit % 8) & ((1 << self.bits) - 1)
    }

    fn unpacked(&self) -> Vec<u8> {
        (0..self.bytes.len() as u64 * 8 / self.bits).map(|index| self.byte(index)).collect()
    }
}

impl View for Packed {
    fn get(&self, index: u64) -> Element {
        Element::decode(self.dtype, &[self.byte(index)])
    }

    fn append(&self, range: Range<u64>, out: &mut Vec<u8>) {
        out.extend(range.map(|index| self.byte(index)));
    }

    fn verify(&self) -> Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn elements(dtype: DType, count: u64, stored: &'static [u8]) -> Result<Vec<Element>> {
        Ok(tensor(dtype, vec![count], Ok(Bytes::from_static(stored)), None).values()?.iter().collect())
    }

    #[test]
    fn narrow_integers_start_at_the_lowest_bits() {
        assert_eq!(elements(DType::Int4, 3, &[0x8f, 0x07]).unwrap(), [-1, -8, 7].map(Element::Signed));
        assert_eq!(elements(DType::Uint4, 2, &[0x8f]).unwrap(), [15, 8].map(Element::Unsigned));
        assert_eq!(elements(DType::Int2, 4, &[0b11_10_01_00]).unwrap(), [0, 1, -2, -1].map(Element::Signed));
        assert!(elements(DType::Int4, 5, &[0, 0]).is_err());
    }

    #[test]
    fn a_buffer_may_be_longer_than_its_tensor_but_not_shorter() {
        assert_eq!(elements(DType::Int16, 1, &[7, 0, 9, 9]).unwrap(), [Element::Signed(7)]);
        assert_eq!(elements(DType::Int4, 1, &[7, 9, 9]).unwrap(), [Element::Signed(7)]);
        assert!(elements(DType::Int16, 3, &[7, 0, 9, 9]).is_err());
    }

    #[test]
    fn strings_lie_between_their_offsets() {
        let stored = b"\x02\0\0\0\x10\0\0\0\x12\0\0\0\x13\0\0\0hi!";
        assert_eq!(elements(DType::String, 2, stored).unwrap(), ["hi", "!"].map(|text| Element::String(text.into())));
        assert!(elements(DType::String, 3, stored).is_err() && elements(DType::String, 2, &stored[..18]).is_err());
    }
}
