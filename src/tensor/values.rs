//! Random access to a tensor's elements, however they are stored.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::{DType, Element, Shape};
use crate::error::{Error, Result};
use crate::sorting::Arrange;
use crate::text::grouped;

/// The most repeats of a fill that are printed or saved.
const MAX_EXPANDED: u64 = 100_000_000;

#[derive(Clone)]
pub enum Storage {
    /// Exactly one little-endian number per element, row-major, with the CRC-32C (unmasked) they should have.
    Dense { bytes: Bytes, checksum: Option<u32> },
    /// The leading numbers only. The last one repeats to the end, and none at all means zeros.
    Leading(Bytes),
    /// The leading strings, by the same rule.
    Strings(Vec<Bytes>),
    /// Blocks that together cover the tensor, as a partitioned variable is stored.
    Pieces(Vec<Piece>),
    /// Elements that are worked out as they are read.
    View(Arc<dyn View>),
}

/// A slice, or dequantised values. Indices are row-major, and within the tensor.
pub trait View: Send + Sync {
    fn get(&self, index: u64) -> Element;
    /// Adds these elements to `out` as little-endian numbers.
    fn append(&self, range: Range<u64>, out: &mut Vec<u8>);
    /// Checks the checksums of what the view reads in full.
    fn verify(&self) -> Result<()>;
    /// At most how many of its elements the file holds. The others are repeats.
    fn stored_count(&self) -> u64 {
        u64::MAX
    }
    /// An index from which on all elements are known to be the same.
    fn fill_start(&self) -> u64 {
        u64::MAX
    }
}

#[derive(Clone)]
pub struct Piece {
    /// The index of the block's first element in the whole tensor.
    pub origin: Vec<u64>,
    pub values: Values,
}

/// Storage that has been checked against its dtype and shape.
#[derive(Clone)]
pub struct Values {
    dtype: DType,
    dims: Vec<u64>,
    count: u64,
    storage: Storage,
}

pub fn element_count(dims: &[u64]) -> Option<u64> {
    if dims.contains(&0) { Some(0) } else { dims.iter().try_fold(1u64, |count, &size| count.checked_mul(size)) }
}

impl Values {
    pub fn new(dtype: DType, dims: Vec<u64>, mut storage: Storage) -> Result<Self> {
        let described = || format!("{dtype} {}", Shape::of_sizes(&dims));
        if matches!(dtype, DType::Resource | DType::Variant) {
            return Err(Error::unsupported(format!("a {dtype} is opaque, so it has no values to show")));
        }
        let count = element_count(&dims)
            .filter(|&count| count <= i64::MAX as u64)
            .ok_or_else(|| damaged(format!("{} has more elements than any tensor can", described())))?;
        let width = dtype.width().unwrap_or(0) as u64;
        let needed = count.saturating_mul(width);
        match &mut storage {
            Storage::Dense { bytes, .. } if width == 0 || bytes.len() as u64 != needed => {
                return Err(damaged(format!("{} needs {needed} bytes, but {} are stored", described(), bytes.len())));
            }
            Storage::Dense { .. } | Storage::View(_) => {}
            Storage::Leading(bytes) => {
                let whole = bytes.len() as u64 / width.max(1) * width;
                bytes.truncate(whole.min(needed) as usize);
            }
            Storage::Strings(strings) => strings.truncate(count.try_into().unwrap_or(usize::MAX)),
            Storage::Pieces(pieces) => {
                if !tile(pieces, dtype, &dims, count) {
                    return Err(damaged(format!("the stored slices do not make up {}", described())));
                }
            }
        }
        Ok(Self { dtype, dims, count, storage })
    }

    pub fn dtype(&self) -> DType {
        self.dtype
    }

    pub fn dims(&self) -> &[u64] {
        &self.dims
    }

    pub fn shape(&self) -> Shape {
        Shape::of_sizes(&self.dims)
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    pub fn storage(&self) -> &Storage {
        &self.storage
    }

    /// The element at a row-major `index` below [`Values::count`].
    pub fn get(&self, index: u64) -> Element {
        let last_stored = |stored: usize| index.min(stored.saturating_sub(1) as u64) as usize;
        match &self.storage {
            Storage::Dense { bytes, .. } | Storage::Leading(bytes) => {
                let width = self.dtype.width().unwrap_or(1);
                let start = last_stored(bytes.len() / width) * width;
                Element::decode(self.dtype, bytes.get(start..start + width).unwrap_or_default())
            }
            Storage::Strings(strings) => {
                Element::String(strings.get(last_stored(strings.len())).cloned().unwrap_or_default())
            }
            Storage::Pieces(pieces) => {
                let position = self.position(index);
                let found = pieces.iter().find_map(|piece| Some(piece.values.get(piece.local_index(&position)?)));
                found.unwrap_or_else(|| Element::decode(self.dtype, &[]))
            }
            Storage::View(view) => view.get(index),
        }
    }

    /// Every element in row-major order. A few stored bytes can describe trillions, so bound what you take.
    pub fn iter(&self) -> impl Iterator<Item = Element> {
        (0..self.count).map(|index| self.get(index))
    }

    /// The index along each axis of the element at a row-major `index`.
    pub fn position(&self, mut index: u64) -> Vec<u64> {
        let mut position = vec![0; self.dims.len()];
        for (along, &size) in position.iter_mut().zip(&self.dims).rev() {
            (*along, index) = (index % size.max(1), index / size.max(1));
        }
        position
    }

    /// Refuses to write out `wanted` elements if far fewer are stored: a few bytes can describe terabytes.
    pub fn limit_expansion(&self, wanted: u64) -> Result<()> {
        if wanted.saturating_sub(self.stored_count()) <= MAX_EXPANDED {
            return Ok(());
        }
        let cause = format!("{} values are too many to write out when nearly all are repeats", grouped(wanted));
        Err(Error::over_limit(cause).advise(format!("Take a slice of at most {}.", grouped(MAX_EXPANDED))))
    }

    /// How many of the elements the file holds. The others are repeats.
    pub fn stored_count(&self) -> u64 {
        match &self.storage {
            Storage::Dense { .. } => self.count,
            Storage::Leading(bytes) => (bytes.len() / self.dtype.width().unwrap_or(1)) as u64,
            Storage::Strings(strings) => strings.len() as u64,
            Storage::Pieces(pieces) => pieces.iter().map(|piece| piece.values.stored_count()).sum(),
            Storage::View(view) => view.stored_count().min(self.count),
        }
    }

    /// An index from which on all elements are known to be the same, so that a pass need not visit them.
    pub(super) fn fill_start(&self) -> u64 {
        match &self.storage {
            Storage::Leading(_) | Storage::Strings(_) => self.stored_count().saturating_sub(1),
            Storage::View(view) => view.fill_start().min(self.count),
            Storage::Dense { .. } | Storage::Pieces(_) => self.count,
        }
    }

    /// The size of all elements in memory, saturating.
    pub fn byte_size(&self) -> u64 {
        let mut sum = self.count.saturating_mul(self.dtype.width().unwrap_or(0) as u64);
        self.string_lengths(&mut |length, times| sum = sum.saturating_add(times.saturating_mul(length as u64)));
        sum
    }

    pub fn longest_string(&self) -> usize {
        let mut longest = 0;
        self.string_lengths(&mut |length, _| longest = longest.max(length));
        longest
    }

    /// Visits the length of each string, with the number of times that it repeats.
    fn string_lengths(&self, visit: &mut dyn FnMut(usize, u64)) {
        match &self.storage {
            Storage::Strings(strings) => {
                strings.iter().for_each(|string| visit(string.len(), 1));
                visit(strings.last().map_or(0, Bytes::len), self.count - strings.len() as u64);
            }
            Storage::Pieces(pieces) => pieces.iter().for_each(|piece| piece.values.string_lengths(visit)),
            Storage::View(_) if self.dtype == DType::String => {
                let fill = self.fill_start();
                for index in 0..self.count.min(fill + 1) {
                    if let Element::String(string) = self.get(index) {
                        visit(string.len(), if index == fill { self.count - fill } else { 1 });
                    }
                }
            }
            Storage::View(_) | Storage::Dense { .. } | Storage::Leading(_) => {}
        }
    }
}

impl Piece {
    /// Where the whole tensor's `position` lies in this block, if it does.
    pub(super) fn local_index(&self, position: &[u64]) -> Option<u64> {
        position.iter().zip(&self.origin).zip(self.values.dims()).try_fold(0, |index, ((along, start), &size)| {
            along.checked_sub(*start).filter(|&offset| offset < size).map(|offset| index * size + offset)
        })
    }

    fn overlaps(&self, other: &Self) -> bool {
        let spans = |piece: &'_ Self, axis: usize| piece.origin[axis]..piece.origin[axis] + piece.values.dims[axis];
        (0..self.origin.len()).all(|axis| {
            let (ours, theirs) = (spans(self, axis), spans(other, axis));
            ours.start.max(theirs.start) < ours.end.min(theirs.end)
        })
    }
}

/// Whether the pieces cover the tensor exactly once. Leaves them sorted by origin.
fn tile(pieces: &mut [Piece], dtype: DType, dims: &[u64], count: u64) -> bool {
    let fits = |Piece { origin, values }: &Piece| {
        (values.dtype, origin.len(), values.dims.len()) == (dtype, dims.len(), dims.len())
            && (0..dims.len())
                .all(|axis| origin[axis].checked_add(values.dims[axis]).is_some_and(|end| end <= dims[axis]))
    };
    pieces.arrange_by(|a, b| a.origin.cmp(&b.origin));
    let overlaps_a_later_one = |(index, piece): (usize, &Piece)| {
        let first_axis_end = piece.origin.first().map(|start| start + piece.values.dims[0]);
        let mut near = pieces[index + 1..]
            .iter()
            .take_while(|later| dims.is_empty() || later.origin.first().copied() < first_axis_end);
        near.any(|later| piece.overlaps(later))
    };
    pieces.iter().all(fits)
        && pieces.iter().try_fold(0u64, |sum, piece| sum.checked_add(piece.values.count)) == Some(count)
        && !pieces.iter().enumerate().any(overlaps_a_later_one)
}

pub fn damaged(cause: impl Into<String>) -> Error {
    Error::damaged(cause).advise("This tensor is damaged; the rest of the model can still be read.")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn dense(dims: &[u64], bytes: &'static [u8]) -> Result<Values> {
        Values::new(DType::Uint8, dims.to_vec(), Storage::Dense { bytes: Bytes::from_static(bytes), checksum: None })
    }

    fn integers(values: &Values) -> Vec<i64> {
        values.iter().map(|element| element.integer().unwrap()).collect()
    }

    #[test]
    fn the_last_stored_value_repeats_without_being_expanded() {
        let values = Values::new(DType::Uint8, vec![1 << 40], Storage::Leading(Bytes::from_static(&[1, 7]))).unwrap();
        assert_eq!([values.get(0), values.get((1 << 40) - 1)], [Element::Unsigned(1), Element::Unsigned(7)]);
        assert_eq!(integers(&Values::new(DType::Int32, vec![2], Storage::Leading(Bytes::new())).unwrap()), [0, 0]);
    }

    #[test]
    fn dense_bytes_must_match_the_shape() {
        assert_eq!(dense(&[2, 2], &[1, 2, 3]).err().unwrap().cause, "uint8 [2, 2] needs 4 bytes, but 3 are stored");
    }

    #[test]
    fn pieces_are_put_back_together_only_if_they_tile() {
        let whole = |second: u64| {
            let left = Piece { origin: vec![0, 0], values: dense(&[2, 2], &[1, 2, 4, 5]).unwrap() };
            let right = Piece { origin: vec![0, second], values: dense(&[2, 1], &[3, 6]).unwrap() };
            Values::new(DType::Uint8, vec![2, 3], Storage::Pieces(vec![right, left]))
        };
        assert_eq!(integers(&whole(2).unwrap()), [1, 2, 3, 4, 5, 6]);
        assert!(whole(1).is_err() && whole(3).is_err());
    }
}
