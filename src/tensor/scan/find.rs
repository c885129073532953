//! Finding the next NaN, or the next place where a value such as the maximum is.

use std::ops::Range;

use super::numbers::{self, Pass, Precise, Real};
use crate::error::Result;
use crate::progress::Progress;
use crate::tensor::stream::steps;
use crate::tensor::{Element, Number, Values};

#[derive(Clone, Debug, PartialEq)]
pub enum Wanted {
    /// NaN or infinity.
    NotFinite,
    Equal(Element),
}

impl Values {
    /// The first match at or after a row-major index, going round from the end to the beginning.
    pub fn find(&self, wanted: &Wanted, start: u64, progress: &Progress) -> Result<Option<u64>> {
        let matcher = Matcher(match *wanted {
            _ if self.dtype().number() == Number::Other => return Ok(None),
            Wanted::NotFinite => None,
            Wanted::Equal(Element::Signed(number)) => Some(number.precise()),
            Wanted::Equal(Element::Unsigned(number)) => Some(number.precise()),
            Wanted::Equal(ref other) => Some(other.real().unwrap_or(f64::NAN).precise()),
        });
        let start = start.min(self.count());
        match self.find_in(matcher, start..self.count(), progress)? {
            None => self.find_in(matcher, 0..start, progress),
            found => Ok(found),
        }
    }

    fn find_in(&self, matcher: Matcher, mut range: Range<u64>, progress: &Progress) -> Result<Option<u64>> {
        // In a fill, one element speaks for all.
        range.end = range.end.min(range.start.max(self.fill_start()) + 1);
        let parts = if self.dtype().number() == Number::Complex { 2 } else { 1 };
        let mut buffer = Vec::new();
        for block in steps(range, self.block_length()) {
            let bytes = self.bytes_of(block.clone(), &mut buffer);
            if let Some(offset) = numbers::run(self.dtype(), bytes, matcher) {
                return Ok(Some(block.start + offset as u64 / parts));
            }
            progress.advance(bytes.len() as u64)?;
        }
        Ok(None)
    }
}

/// Matches this number, or else whatever is not finite.
#[derive(Clone, Copy)]
struct Matcher(Option<Precise>);

impl Pass for Matcher {
    type Output = Option<usize>;

    #[inline(always)]
    fn run<S: Copy, T: Real>(self, stored: &[S], decode: impl Fn(S) -> T + Copy) -> Option<usize> {
        let matches = |&number: &S| match self.0 {
            Some(wanted) => decode(number).precise() == wanted,
            None => !decode(number).precise().0.is_finite(),
        };
        // Only a loop with no early exit is vectorised.
        let any = stored.iter().fold(false, |any, number| any | matches(number));
        if any { stored.iter().position(matches) } else { None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tensor::DType;
    use crate::tensor::samples::{leading, vector};

    fn find(values: &Values, wanted: Wanted, start: u64) -> Option<u64> {
        values.find(&wanted, start, &Progress::default()).unwrap()
    }

    #[test]
    fn the_search_goes_round() {
        let number = |index| if index % 9000 == 5 { f32::NAN } else { 1.0 }.to_le_bytes();
        let values = vector(DType::Float32, (0..10_000).map(number));
        assert_eq!([5, 6, 9006].map(|start| find(&values, Wanted::NotFinite, start)), [Some(5), Some(9005), Some(5)]);
        assert_eq!(find(&values, Wanted::Equal(Element::Float(2.0)), 10_000), None);
    }

    #[test]
    fn large_integers_are_told_apart_and_fills_are_not_walked() {
        let values = vector(DType::Int64, [i64::MAX - 1, i64::MAX].map(i64::to_le_bytes));
        assert_eq!(find(&values, Wanted::Equal(Element::Signed(i64::MAX)), 0), Some(1));
        let fill = leading(DType::Uint8, &[1 << 60], &[9, 1]);
        assert_eq!([9, 1].map(|n| find(&fill, Wanted::Equal(Element::Unsigned(n)), 77)), [Some(0), Some(77)]);
    }
}
