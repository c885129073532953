//! Questions that take a pass over all of a tensor's numbers. Each reports its progress and can be cancelled.

mod find;
mod histogram;
mod moments;
mod numbers;
mod statistics;

use std::ops::Range;

pub use find::Wanted;
pub use histogram::{Histogram, fraction};
use rayon::prelude::*;
pub use statistics::Statistics;

use super::stream::{compare_checksums, steps};
use super::{DType, Storage, Values, checksum};
use crate::error::Result;
use crate::progress::Progress;

/// Small enough to be still in the first-level cache when a second loop reads it.
const BLOCK_BYTES: u64 = 16 << 10;
/// How many blocks the checksum reads at a time, from the second-level cache.
const BLOCKS_PER_RUN: u64 = 16;
/// What one thread takes at a time. Joining checksums is slow, so this is large.
const TASK_BYTES: u64 = 16 << 20;

/// Something that can be gathered block by block, in any order.
trait Tally: Clone + Send + Sync {
    /// Whether the checksum is checked on the way. A pass that follows another has no need to.
    const CHECKS: bool;

    /// Takes in `times` copies of the numbers in `block`.
    fn add(&mut self, dtype: DType, block: &[u8], times: u64);
    fn merge(self, other: Self) -> Self;
}

impl Values {
    /// Adds every number to `empty`, and checks the checksums in the same pass. A fill is added all at once.
    fn tally<T: Tally>(&self, empty: &T, progress: &Progress) -> Result<T> {
        let width = self.dtype().width().unwrap_or(1) as u64;
        let (distinct, checksum) = match self.storage() {
            Storage::Pieces(pieces) => {
                let each = pieces.par_iter().map(|piece| piece.values.tally(empty, progress));
                return Ok(each.collect::<Result<Vec<_>>>()?.into_iter().fold(empty.clone(), T::merge));
            }
            Storage::Dense { checksum, .. } => (self.count(), checksum.filter(|_| T::CHECKS)),
            _ => self.verify().map(|()| (self.fill_start(), None))?,
        };
        let (mut total, mut computed) = (empty.clone(), None);
        // Tasks are joined in order, so that the result does not depend on the number of threads.
        for batch in steps(0..distinct, 256 * TASK_BYTES / width) {
            let tasks: Vec<_> = steps(batch, TASK_BYTES / width).collect();
            let each = tasks.par_iter().map(|task| self.tally_range(task.clone(), empty, checksum.is_some(), progress));
            for (task, (part, crc)) in tasks.iter().zip(each.collect::<Result<Vec<_>>>()?) {
                let length = (task.end - task.start) * width;
                computed = Some(computed.map_or(crc, |before| checksum::join(before, crc, length)));
                total = total.merge(part);
            }
        }
        checksum.map_or(Ok(()), |stored| compare_checksums(computed.unwrap_or(0), stored))?;
        if let repeats @ 1.. = self.count() - distinct {
            total.add(self.dtype(), self.bytes_of(distinct..distinct + 1, &mut Vec::new()), repeats);
            progress.advance(repeats.saturating_mul(width))?;
        }
        Ok(total)
    }

    fn tally_range<T: Tally>(&self, range: Range<u64>, empty: &T, crc: bool, progress: &Progress) -> Result<(T, u32)> {
        let (mut tally, mut sum, mut buffer) = (empty.clone(), 0, Vec::new());
        for run in steps(range.clone(), BLOCKS_PER_RUN * self.block_length()) {
            let run = self.bytes_of(run, &mut buffer);
            run.chunks(BLOCK_BYTES as usize).for_each(|block| tally.add(self.dtype(), block, 1));
            if crc {
                sum = checksum::append(sum, run);
            }
            progress.advance(run.len() as u64)?;
        }
        self.release(range);
        Ok((tally, sum))
    }

    fn block_length(&self) -> u64 {
        BLOCK_BYTES / self.dtype().width().unwrap_or(1) as u64
    }
}
