//! Taking part of a tensor without reading it.

use std::ops::Range;
use std::sync::Arc;

use super::values::element_count;
use super::{Element, Piece, Shape, Storage, Tensor, Values, View};
use crate::error::{Error, Result};

/// What is taken along one axis. Every index is within the axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Span {
    /// One index, and the axis goes.
    At(u64),
    Steps {
        start: u64,
        step: i64,
        count: u64,
    },
}

impl Span {
    pub fn run(start: u64, count: u64) -> Self {
        Self::Steps { start, step: 1, count }
    }
}

impl Tensor {
    /// The block of `sizes` whose first element is at `origin`. A block out of bounds fails when it is read.
    pub fn block(&self, origin: Vec<u64>, sizes: Vec<u64>) -> Self {
        let whole = self.clone();
        Self::new(self.dtype, sizes.clone(), move || Ok(whole.values()?.block(&origin, &sizes)?.storage().clone()))
    }
}

impl Values {
    /// The block of `sizes` whose first element is at `origin`. Verifying it reads every piece that it cuts.
    pub fn block(&self, origin: &[u64], sizes: &[u64]) -> Result<Self> {
        let dims = self.dims();
        let inside = |axis: usize| origin[axis].checked_add(sizes[axis]).is_some_and(|end| end <= dims[axis]);
        if origin.len() != dims.len() || sizes.len() != dims.len() || !(0..dims.len()).all(inside) {
            let [sizes, origin, dims] = [sizes, origin, dims].map(Shape::of_sizes);
            return Err(Error::new(format!("a block of {sizes} at {origin} does not fit in {dims}")));
        }
        let Storage::Pieces(pieces) = self.storage() else {
            let spans: Vec<_> = origin.iter().zip(sizes).map(|(&at, &size)| Span::run(at, size)).collect();
            return self.take(&spans, true);
        };
        let parts = pieces.iter().filter_map(|piece| piece.within(origin, sizes).transpose());
        match <[Piece; 1]>::try_from(parts.collect::<Result<Vec<_>>>()?) {
            Ok([only]) => Ok(only.values),
            Err(several) => Self::new(self.dtype(), sizes.to_vec(), Storage::Pieces(several)),
        }
    }

    /// What `spans`, one for each axis, take.
    pub fn select(&self, spans: &[Span]) -> Result<Self> {
        self.take(spans, false)
    }

    fn take(&self, spans: &[Span], verifies_source: bool) -> Result<Self> {
        let size = |span: &Span| if let Span::Steps { count, .. } = *span { Some(count) } else { None };
        let dims: Vec<u64> = spans.iter().filter_map(size).collect();
        let count = element_count(&dims).unwrap_or(0);
        let forwards = spans.iter().all(|span| !matches!(span, Span::Steps { step: ..0, .. }));
        let storage = match self.storage() {
            _ if count == 0 => Storage::Pieces(Vec::new()),
            Storage::Pieces(_) if dims != self.dims() || !forwards => self.strided(spans, verifies_source),
            whole if count == self.count() && forwards => whole.clone(),
            fill @ Storage::Leading(bytes) if Some(bytes.len()) <= self.dtype().width() => fill.clone(),
            fill @ Storage::Strings(strings) if strings.len() <= 1 => fill.clone(),
            _ => self.strided(spans, verifies_source),
        };
        Self::new(self.dtype(), dims, storage)
    }

    fn strided(&self, spans: &[Span], verifies_source: bool) -> Storage {
        let (mut offset, mut stride, mut axes) = (0, 1, Vec::<Axis>::new());
        for (span, &size) in spans.iter().zip(self.dims()).rev() {
            let (Span::At(start) | Span::Steps { start, .. }) = *span;
            offset += start * stride;
            if let Span::Steps { step, count: count @ 2.., .. } = *span {
                let stride = step * stride as i64;
                match axes.last_mut() {
                    Some(inner) if inner.stride.checked_mul(inner.count as i64) == Some(stride) => inner.count *= count,
                    _ => axes.push(Axis { count, stride }),
                }
            }
            stride *= size;
        }
        Storage::View(Arc::new(Strided { source: self.clone(), offset, axes, verifies_source }))
    }
}

impl Piece {
    /// The part of this piece that lies in a block, placed relative to that block.
    fn within(&self, origin: &[u64], sizes: &[u64]) -> Result<Option<Self>> {
        let (mut placed, mut local, mut shared) = (Vec::new(), Vec::new(), Vec::new());
        for (axis, &size) in self.values.dims().iter().enumerate() {
            let start = self.origin[axis].max(origin[axis]);
            let end = (self.origin[axis] + size).min(origin[axis] + sizes[axis]);
            if start >= end {
                return Ok(None);
            }
            placed.push(start - origin[axis]);
            local.push(start - self.origin[axis]);
            shared.push(end - start);
        }
        Ok(Some(Self { origin: placed, values: self.values.block(&local, &shared)? }))
    }
}

struct Strided {
    source: Values,
    offset: u64,
    /// Innermost first, with those that continue each other merged, so that runs are as long as they can be.
    axes: Vec<Axis>,
    /// A variable's partition is worth reading the whole source for, and a glance at a slice is not.
    verifies_source: bool,
}

struct Axis {
    count: u64,
    stride: i64,
}

impl Strided {
    fn count(&self) -> u64 {
        self.axes.iter().map(|axis| axis.count).product()
    }

    fn source_index(&self, mut index: u64) -> u64 {
        self.axes.iter().fold(self.offset, |found, axis| {
            let along = index % axis.count;
            index /= axis.count;
            found.wrapping_add_signed(along as i64 * axis.stride)
        })
    }
}

impl View for Strided {
    fn get(&self, index: u64) -> Element {
        self.source.get(self.source_index(index))
    }

    fn append(&self, mut range: Range<u64>, out: &mut Vec<u8>) {
        let run = self.axes.first().filter(|inner| inner.stride == 1).map_or(1, |inner| inner.count);
        while !range.is_empty() {
            let length = (run - range.start % run).min(range.end - range.start);
            let start = self.source_index(range.start);
            self.source.append(start..start + length, out);
            range.start += length;
        }
    }

    fn stored_count(&self) -> u64 {
        self.source.stored_count()
    }

    fn fill_start(&self) -> u64 {
        let (mut low, mut high, fill) = (0, self.count(), self.source.fill_start());
        // Going forwards, a later element also comes later in the source.
        let ordered = fill < self.source.count() && self.axes.iter().all(|axis| axis.stride > 0);
        while ordered && low < high {
            let middle = low.midpoint(high);
            (low, high) = if self.source_index(middle) < fill { (middle + 1, high) } else { (low, middle) };
        }
        high
    }

    fn verify(&self) -> Result<()> {
        if self.verifies_source || self.count() == self.source.count() { self.source.verify() } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use super::super::samples::{counting, cut, leading, streamed};
    use super::*;
    use crate::tensor::DType;

    #[test]
    fn a_block_is_the_same_however_the_tensor_is_cut() {
        let whole = counting(&[3, 4]);
        for values in [cut(&whole, 0, 2), cut(&whole, 1, 2), cut(&whole, 1, 1), whole] {
            let block = values.block(&[1, 1], &[2, 3]).unwrap();
            assert_eq!(streamed(&block), [5, 6, 7, 9, 10, 11]);
            assert_eq!(block.get(3), Element::Unsigned(9));
            assert_eq!(values.block(&[3, 0], &[0, 4]).unwrap().count(), 0);
            assert!(values.block(&[2, 0], &[2, 4]).is_err() && values.block(&[0], &[3]).is_err());
        }
    }

    #[test]
    fn a_block_that_is_one_piece_is_its_stored_bytes() {
        let block = cut(&counting(&[2, 3]), 1, 2).block(&[0, 2], &[2, 1]).unwrap();
        assert!(matches!(block.storage(), Storage::Dense { bytes, .. } if bytes[..] == [2, 5]));
    }

    #[test]
    fn part_of_a_fill_is_a_fill() {
        let block = leading(DType::Uint8, &[1 << 30, 1 << 30], &[7]).block(&[5, 5], &[1 << 29, 1 << 29]).unwrap();
        assert!(matches!(block.storage(), Storage::Leading(bytes) if bytes[..] == [7]));
    }

    #[test]
    fn a_block_fails_the_checksum_of_what_it_is_cut_from() {
        let storage = Storage::Dense {
            bytes: vec![1, 2, 3, 4].into(),
            checksum: Some(crate::tensor::checksum::of(&[1, 9, 3, 4])),
        };
        let values = Values::new(DType::Uint8, vec![4], storage).unwrap();
        assert!(values.block(&[0], &[2]).unwrap().verify().is_err());
        assert!(values.slice(":2").unwrap().verify().is_ok());
    }

    #[test]
    fn a_slice_of_repeated_strings_is_measured_without_being_expanded() {
        let strings = Storage::Strings(vec!["a".into(), "bb".into(), "ccc".into(), "dddd".into()]);
        let values = Values::new(DType::String, vec![1 << 50], strings).unwrap();
        assert_eq!(values.slice("::2").unwrap().byte_size(), 1 + 3 + 4 * ((1 << 49) - 2));
    }
}
