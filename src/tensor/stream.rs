//! Reading a tensor's numbers in row-major order, as little-endian bytes, in bounded memory.

use std::ops::Range;

use super::values::damaged;
use super::{Piece, Storage, Values, checksum};
use crate::error::{Error, Result};
use crate::signals::release_pages;

const CHUNK_BYTES: u64 = 1 << 20;

impl Values {
    /// Checks the checksums, then hands over every number, in chunks of whole elements of at most a mebibyte.
    /// A fill is expanded, so look at [`Values::count`] first. Strings have no such form: use [`Values::iter`].
    pub fn for_each_chunk(&self, mut visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let width = self.dtype().width().ok_or_else(|| Error::new("strings cannot be read as numbers"))?;
        self.verify()?;
        let mut buffer = Vec::new();
        steps(0..self.count(), CHUNK_BYTES / width as u64)
            .try_for_each(|range| visit(self.bytes_of(range, &mut buffer)))
    }

    /// Reads all stored bytes that have a checksum, and compares. A slice of such bytes has none.
    pub fn verify(&self) -> Result<()> {
        match self.storage() {
            Storage::Dense { bytes, checksum: Some(stored) } => compare_checksums(checksum::of(bytes), *stored),
            Storage::Pieces(pieces) => pieces.iter().try_for_each(|piece| piece.values.verify()),
            Storage::View(view) => view.verify(),
            Storage::Dense { .. } | Storage::Leading(_) | Storage::Strings(_) => Ok(()),
        }
    }

    /// The numbers at a `range` of row-major indices: the stored bytes where they lie in order, else in `buffer`.
    pub fn bytes_of<'a>(&'a self, range: Range<u64>, buffer: &'a mut Vec<u8>) -> &'a [u8] {
        if let Storage::Dense { bytes, .. } | Storage::Leading(bytes) = self.storage()
            && let Some(stored) = self.stored_range(bytes, &range)
        {
            return stored;
        }
        buffer.clear();
        self.append(range, buffer);
        buffer
    }

    /// Gives back the pages that a pass over `range` has read, so that a scan of a large file stays small in memory.
    pub(super) fn release(&self, range: Range<u64>) {
        if let Storage::Dense { bytes, .. } = self.storage() {
            release_pages(self.stored_range(bytes, &range).unwrap_or_default());
        }
    }

    pub(super) fn append(&self, range: Range<u64>, out: &mut Vec<u8>) {
        match self.storage() {
            Storage::Dense { bytes, .. } | Storage::Leading(bytes) => self.append_padded(bytes, range, out),
            Storage::Pieces(pieces) => self.append_pieces(pieces, range, out),
            Storage::View(view) => view.append(range, out),
            Storage::Strings(_) => {}
        }
    }

    fn stored_range<'a>(&self, bytes: &'a [u8], range: &Range<u64>) -> Option<&'a [u8]> {
        let offset = |index: u64| usize::try_from(index).ok()?.checked_mul(self.dtype().width()?);
        bytes.get(offset(range.start)?..offset(range.end)?)
    }

    fn append_padded(&self, bytes: &[u8], range: Range<u64>, out: &mut Vec<u8>) {
        let width = self.dtype().width().unwrap_or(1);
        let stored_end = ((bytes.len() / width) as u64).clamp(range.start, range.end);
        out.extend_from_slice(self.stored_range(bytes, &(range.start..stored_end)).unwrap_or_default());
        let last = bytes.rchunks_exact(width).next().unwrap_or(&[0; 16][..width]);
        if stored_end < range.end {
            out.append(&mut last.repeat((range.end - stored_end) as usize));
        }
    }

    fn append_pieces(&self, pieces: &[Piece], mut range: Range<u64>, out: &mut Vec<u8>) {
        // Pieces are sorted, so the next one needed is nearly always right after the last.
        let mut last = 0;
        while !range.is_empty() {
            let position = self.position(range.start);
            let holding = |index: usize| Some((index, pieces[index].local_index(&position)?));
            let Some((index, start)) = (last..pieces.len()).chain(0..last).find_map(holding) else { return };
            let piece = &pieces[index].values;
            let run = run_length(piece.dims(), self.dims());
            let length = (run - start % run).min(range.end - range.start);
            piece.append(start..start + length, out);
            (last, range.start) = (index, range.start + length);
        }
    }
}

/// How many elements at a time of a `block` are also neighbours in the `whole` tensor.
fn run_length(block: &[u64], whole: &[u64]) -> u64 {
    let last_cut_axis = block.iter().zip(whole).rposition(|(part, all)| part != all).unwrap_or(0);
    block[last_cut_axis..].iter().product()
}

/// Cuts a range into pieces of `length`.
pub(super) fn steps(range: Range<u64>, length: u64) -> impl Iterator<Item = Range<u64>> {
    let end = range.end;
    range.step_by(length as usize).map(move |start| start..end.min(start + length))
}

pub(super) fn compare_checksums(computed: u32, stored: u32) -> Result<()> {
    if computed == stored { Ok(()) } else { Err(damaged("the stored bytes fail their checksum")) }
}

#[cfg(test)]
mod tests {
    use super::super::samples::{counting, cut, dense, leading, streamed};
    use super::*;
    use crate::tensor::DType;

    #[test]
    fn a_fill_is_expanded_a_chunk_at_a_time() {
        assert_eq!(streamed(&leading(DType::Uint16, &[3], &[1, 0, 2, 3])), [1, 0, 2, 3, 2, 3]);
        assert_eq!(streamed(&leading(DType::Int32, &[2], &[])), [0; 8]);
        let mut first = Vec::new();
        let stopped = leading(DType::Uint8, &[1 << 50], &[1, 7]).for_each_chunk(|chunk| {
            first = chunk.to_vec();
            Err(Error::new("enough"))
        });
        assert!(stopped.is_err());
        assert_eq!((first.len() as u64, first[0], first.last()), (CHUNK_BYTES, 1, Some(&7)));
    }

    #[test]
    fn pieces_cut_along_any_axis_come_out_in_order() {
        let whole = counting(&[3, 4, 5]);
        for axis in 0..3 {
            assert_eq!(streamed(&cut(&whole, axis, 2)), streamed(&whole));
            assert_eq!(cut(&whole, axis, 2).bytes_of(7..43, &mut Vec::new()), (7..43).collect::<Vec<u8>>());
        }
    }

    #[test]
    fn a_wrong_checksum_stops_the_read_before_it_starts() {
        let with = |checksum| {
            let storage = Storage::Dense { bytes: b"123456789"[..].into(), checksum: Some(checksum) };
            let values = Values::new(DType::Uint8, vec![9], storage).unwrap();
            let first = Piece { origin: vec![0], values: dense(DType::Uint8, &[1], &[0]) };
            Values::new(DType::Uint8, vec![10], Storage::Pieces(vec![first, Piece { origin: vec![1], values }]))
                .unwrap()
        };
        assert_eq!(streamed(&with(0xe306_9283)), b"\x00123456789");
        assert!(with(1).for_each_chunk(|_| unreachable!()).unwrap_err().cause.contains("checksum"));
    }
}
