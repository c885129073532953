//! Minimum, maximum, mean, standard deviation, and counts of NaN, infinity and zero.

use super::Tally;
use super::moments::{Measure, Moments};
use super::numbers::{self, Precise};
use crate::error::Result;
use crate::progress::Progress;
use crate::tensor::{DType, Element, Number, Values, brief};
use crate::text::grouped;

/// The first four are taken over the finite values, and are `None` if there are none.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Statistics {
    pub min: Option<Element>,
    pub max: Option<Element>,
    pub mean: Option<f64>,
    /// Of the population, as NumPy's `std` gives it.
    pub std: Option<f64>,
    pub nan: u64,
    pub inf: u64,
    pub zeros: u64,
}

impl Statistics {
    /// The least and the greatest finite value.
    pub fn range(&self) -> Option<(f64, f64)> {
        Some((self.min.as_ref()?.real()?, self.max.as_ref()?.real()?))
    }

    /// The greatest absolute finite value.
    pub fn magnitude(&self) -> Option<f64> {
        self.range().map(|(min, max)| min.abs().max(max.abs()))
    }

    /// Each figure that there is, with its label, for people.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let extremes = [("min", &self.min), ("max", &self.max)].map(|(name, x)| (name, x.as_ref().map(Element::brief)));
        let moments = [("mean", self.mean), ("std", self.std)].map(|(name, x)| (name, x.map(brief)));
        let counts = [("zeros", self.zeros), ("NaN", self.nan), ("Inf", self.inf)].map(|(name, n)| (name, grouped(n)));
        let known = extremes.into_iter().chain(moments).filter_map(|(name, text)| Some((name, text?)));
        known.chain(counts).collect()
    }
}

impl Values {
    /// Reads the whole tensor on all cores, and fails if a checksum does. `progress` advances by its size in bytes.
    /// Booleans count as 0 and 1, and a complex number as its two parts. Strings have no statistics.
    pub fn statistics(&self, progress: &Progress) -> Result<Option<Statistics>> {
        if self.dtype().number() == Number::Other {
            return self.verify().map(|()| None);
        }
        let Moments { finite, nan, inf, zeros, min, max, mean, std } = self.tally(&Moments::default(), progress)?;
        let any = finite > 0;
        let [min, max] = [min, max].map(|number| any.then(|| element(self.dtype(), number)));
        Ok(Some(Statistics { min, max, mean: any.then_some(mean.0), std: any.then_some(std), nan, inf, zeros }))
    }
}

fn element(dtype: DType, Precise(large, small): Precise) -> Element {
    match (dtype, dtype.number()) {
        (DType::Float64 | DType::Complex128, _) => Element::Double(large),
        (_, Number::Signed) => Element::Signed((large as i128 + small as i128) as i64),
        (_, Number::Unsigned) => Element::Unsigned((large as i128 + small as i128) as u64),
        (_, Number::Bool) => Element::Bool(large != 0.0),
        _ => Element::Float(large as f32),
    }
}

impl Tally for Moments {
    const CHECKS: bool = true;

    fn add(&mut self, dtype: DType, block: &[u8], times: u64) {
        *self = self.merge(numbers::run(dtype, block, Measure).repeated(times));
    }

    fn merge(self, other: Self) -> Self {
        Moments::merge(self, other)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tensor::Storage;
    use crate::tensor::samples::{counting, cut, dense, leading, vector};

    fn of(values: &Values) -> Statistics {
        values.statistics(&Progress::default()).unwrap().unwrap()
    }

    #[track_caller]
    fn assert_moments(values: &Values, mean: f64, std: f64) {
        let found = of(values);
        assert!((found.mean.unwrap() - mean).abs() <= 1e-12 * mean.abs().max(std), "{found:?}");
        // A subnormal has too few digits for a relative bound, so it may be off by one in its last place.
        assert!((found.std.unwrap() - std).abs() <= (1e-12 * std).max(std.next_up() - std), "{found:?}");
    }

    #[test]
    fn what_is_not_finite_is_counted_and_left_out() {
        let values =
            vector(DType::Float32, [f32::NAN, 1.0, f32::INFINITY, -f32::INFINITY, 0.0, -0.0].map(f32::to_le_bytes));
        let found = of(&values);
        assert_eq!((found.range(), found.nan, found.inf, found.zeros), (Some((0.0, 1.0)), 1, 2, 2));
        assert_moments(&values, 1.0 / 3.0, 2f64.sqrt() / 3.0);
        let none = of(&vector(DType::Float32, [f32::INFINITY.to_le_bytes()]));
        assert_eq!((none.min, none.mean, none.std, none.inf), (None, None, None, 1));
        assert_eq!(of(&dense(DType::Int8, &[0], &[])).max, None);
    }

    #[test]
    fn a_large_mean_does_not_swamp_a_tiny_spread() {
        // Halves that differ by one, each several blocks long.
        let step = |index: i64| index / 10_000;
        let doubles = (0..20_000).map(|index| (2f64.powi(52) + step(index) as f64).to_le_bytes());
        assert_moments(&vector(DType::Float64, doubles), 2f64.powi(52), 0.5);
        let integers = vector(DType::Int64, (0..20_000).map(|index| (i64::MAX - step(index)).to_le_bytes()));
        assert_moments(&integers, 2f64.powi(63), 0.5);
        assert_eq!([of(&integers).min, of(&integers).max], [i64::MAX - 1, i64::MAX].map(|n| Some(Element::Signed(n))));
    }

    #[test]
    fn any_ratio_of_mean_to_spread_keeps_its_digits() {
        for mean in [0.0, 7.0, 9.0, 1e3, 1e7f32] {
            let numbers = (0..1002).map(|index| (mean + [-1.0, 1.0][index % 2]).to_le_bytes());
            assert_moments(&vector(DType::Float32, numbers), mean.into(), 1.0);
        }
    }

    #[test]
    fn extreme_doubles_neither_overflow_nor_vanish() {
        for size in [f64::MAX / 1.001, 1e200, 1e153, 1e-200, 4e-320] {
            for run in [1, 8192] {
                let numbers = (0..2 * run).map(|index| if index < run { -size } else { size }.to_le_bytes());
                assert_moments(&vector(DType::Float64, numbers), 0.0, size);
            }
        }
        assert_moments(&vector(DType::Float64, [f64::MAX.to_le_bytes(); 3]), f64::MAX, 0.0);
    }

    #[test]
    fn a_fill_of_trillions_is_not_expanded() {
        let values = leading(DType::Uint8, &[1 << 50], &[9, 0]);
        assert_eq!((of(&values).zeros, of(&values).range()), ((1 << 50) - 1, Some((0.0, 9.0))));
        assert_moments(&values, 9.0 / 2f64.powi(50), 9.0 / 2f64.powi(25));
        assert_eq!(of(&values.slice("::2").unwrap()).zeros, (1 << 49) - 1);
        assert_eq!(of(&values.slice("1::2").unwrap()).zeros, 1 << 49);
    }

    #[test]
    fn pieces_and_slices_give_the_moments_of_their_elements() {
        let uniform_std = |count: f64| ((count * count - 1.0) / 12.0).sqrt();
        assert_moments(&cut(&counting(&[10, 20]), 1, 7), 99.5, uniform_std(200.0));
        assert_moments(&counting(&[10, 20]).slice(":,0").unwrap(), 90.0, 20.0 * uniform_std(10.0));
    }

    #[test]
    fn every_dtype_agrees_with_its_elements() {
        let bytes: Vec<u8> = (0..=255u8).map(|byte| byte.wrapping_mul(167)).collect();
        for dtype in (1..64).filter_map(DType::from_code).filter(|dtype| dtype.is_real()) {
            let values = dense(dtype, &[(256 / dtype.width().unwrap()) as u64], &bytes);
            let finite: Vec<f64> = values.iter().filter_map(|x| x.real()).filter(|x| x.is_finite()).collect();
            let range = finite.iter().copied().reduce(f64::min).zip(finite.iter().copied().reduce(f64::max));
            let found = of(&values);
            assert_eq!(
                (found.range(), found.nan + found.inf),
                (range, values.count() - finite.len() as u64),
                "{dtype}"
            );
            assert_eq!(found.zeros, finite.iter().filter(|&&x| x == 0.0).count() as u64, "{dtype}");
        }
    }

    #[test]
    fn the_checksum_is_checked_across_tasks() {
        let bytes = bytes::Bytes::from(b"12345678".repeat((2 << 20) + 5));
        let outcome = |checksum| {
            let storage = Storage::Dense { bytes: bytes.clone(), checksum: Some(checksum) };
            Values::new(DType::Int64, vec![bytes.len() as u64 / 8], storage)?.statistics(&Progress::default())
        };
        assert!(outcome(crate::tensor::checksum::of(&bytes)).is_ok());
        assert!(outcome(7).unwrap_err().cause.contains("checksum"));
    }

    #[test]
    fn progress_counts_bytes_and_cancelling_stops_the_work() {
        let (values, progress) = (leading(DType::Int32, &[100], &[1, 0, 0, 0]), Progress::default());
        values.statistics(&progress).unwrap();
        assert_eq!(progress.done(), 400);
        progress.cancel();
        assert!(values.statistics(&progress).is_err());
    }
}
