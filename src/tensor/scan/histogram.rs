//! How a tensor's finite values are spread over their range.

use super::Tally;
use super::numbers::{self, Pass, Real};
use crate::error::Result;
use crate::progress::Progress;
use crate::tensor::{DType, Number, Values};

/// Fine enough to be redrawn at any terminal's width.
const MAX_BINS: usize = 4096;

#[derive(Clone, Debug, PartialEq)]
pub struct Histogram {
    min: f64,
    max: f64,
    /// Equal parts of the range. Integers of a small range have one each.
    counts: Vec<u64>,
}

impl Values {
    /// `min` and `max` are those of the statistics. `progress` advances by the tensor's size in bytes.
    pub fn histogram(&self, (min, max): (f64, f64), progress: &Progress) -> Result<Histogram> {
        let whole_numbers = !matches!(self.dtype().number(), Number::Float | Number::Complex) || min == max;
        let bins = if whole_numbers { ((max - min + 1.0) as usize).clamp(1, MAX_BINS) } else { MAX_BINS };
        self.tally(&Histogram { min, max, counts: vec![0; bins] }, progress)
    }
}

impl Histogram {
    /// With a sixteenth of the bins, if it has the most, for keeping many.
    pub fn coarse(self) -> Self {
        let joined = if self.counts.len() == MAX_BINS { 16 } else { 1 };
        Self { counts: self.counts.chunks(joined).map(|bins| bins.iter().sum()).collect(), ..self }
    }

    /// The mean count of the bins under each of at most `most` bars. Sums would ripple, as bars differ by a bin.
    pub fn bars(&self, most: usize) -> Vec<f64> {
        let (bins, bars) = (self.counts.len(), most.min(self.counts.len()));
        let mean = |counts: &[u64]| counts.iter().sum::<u64>() as f64 / counts.len() as f64;
        (0..bars).map(|bar| mean(&self.counts[bar * bins / bars..(bar + 1) * bins / bars])).collect()
    }
}

/// Where `number` lies in a range, from 0 to 1. The middle, if the range is one point.
#[inline(always)]
pub fn fraction(number: f64, (min, max): (f64, f64)) -> f64 {
    match max - min {
        0.0 => 0.5,
        f64::INFINITY => (number / 2.0 - min / 2.0) / (max / 2.0 - min / 2.0),
        spread => (number - min) / spread,
    }
}

struct Count<'a> {
    histogram: &'a mut Histogram,
    times: u64,
}

impl Pass for Count<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Copy, T: Real>(self, stored: &[S], decode: impl Fn(S) -> T + Copy) {
        let (range, counts) = ((self.histogram.min, self.histogram.max), &mut self.histogram.counts[..]);
        let (bins, last) = (counts.len() as f64, (counts.len() - 1) as f64);
        // Bins are found apart from being counted, since only the finding can be vectorised.
        let mut found = [0u32; 64];
        for row in stored.chunks(found.len()) {
            for (bin, &number) in found.iter_mut().zip(row) {
                let number = decode(number).precise().0;
                let place = if number.is_finite() { (fraction(number, range) * bins).min(last).max(0.0) } else { bins };
                // Adding 2^52 leaves a whole number in the low bits. A cast would saturate, which is not vectorised.
                *bin = (place.floor() + (1u64 << 52) as f64).to_bits() as u32;
            }
            for &bin in &found[..row.len()] {
                if let Some(count) = counts.get_mut(bin as usize) {
                    *count += self.times;
                }
            }
        }
    }
}

impl Tally for Histogram {
    const CHECKS: bool = false;

    fn add(&mut self, dtype: DType, block: &[u8], times: u64) {
        numbers::run(dtype, block, Count { histogram: self, times });
    }

    fn merge(mut self, other: Self) -> Self {
        self.counts.iter_mut().zip(other.counts).for_each(|(ours, theirs)| *ours += theirs);
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tensor::samples::{counting, leading, vector};

    fn bars(values: &Values, most: usize) -> Vec<f64> {
        let range = values.statistics(&Progress::default()).unwrap().unwrap().range().unwrap();
        values.histogram(range, &Progress::default()).unwrap().bars(most)
    }

    #[test]
    fn integers_get_a_bar_each_and_even_ones_stay_even() {
        assert_eq!(bars(&leading(DType::Uint8, &[1 << 40], &[3, 6, 6, 5]), 9), [1.0, 0.0, 2f64.powi(40) - 3.0, 2.0]);
        assert_eq!(bars(&counting(&[256]), 50), [1.0; 50]);
    }

    #[test]
    fn the_widest_range_and_a_single_value_both_work() {
        let values = vector(DType::Float64, [f64::MIN, f64::NAN, f64::MAX, f64::MAX].map(f64::to_le_bytes));
        assert_eq!(bars(&values, 4), [1.0 / 1024.0, 0.0, 0.0, 2.0 / 1024.0]);
        assert_eq!(bars(&leading(DType::Float32, &[5], &[]), 4), [5.0]);
    }
}
