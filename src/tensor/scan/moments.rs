//! Count, range, mean and spread of a block of numbers, in a form that merges without losing digits.

use super::numbers::{Pass, Precise, Real, prefetch_after};

/// Independent accumulators, which the compiler keeps in vector registers.
const LANES: usize = 16;
/// In standard deviations. Up to this, sums around zero lose at most two of their sixteen digits.
const LARGEST_PLAIN_MEAN: f64 = 8.0;
/// Squares of differences in this range neither overflow nor vanish. Only doubles can leave it.
const SAFE_SPREAD: std::ops::Range<f64> = 1e-100..1e100;

/// Range, mean and standard deviation are those of the finite numbers, and mean nothing if there are none.
#[derive(Clone, Copy, Debug, Default)]
pub struct Moments {
    pub finite: u64,
    pub nan: u64,
    pub inf: u64,
    pub zeros: u64,
    pub min: Precise,
    pub max: Precise,
    pub mean: Precise,
    pub std: f64,
}

impl Moments {
    /// The moments of the same numbers, each of them `times` over.
    pub fn repeated(self, times: u64) -> Self {
        let [finite, nan, inf, zeros] = [self.finite, self.nan, self.inf, self.zeros].map(|n| n.saturating_mul(times));
        Self { finite, nan, inf, zeros, ..self }
    }

    pub fn merge(self, other: Self) -> Self {
        let (larger, smaller) = if self.finite >= other.finite { (self, other) } else { (other, self) };
        let counted = Self {
            finite: self.finite + other.finite,
            nan: self.nan + other.nan,
            inf: self.inf + other.inf,
            zeros: self.zeros + other.zeros,
            ..larger
        };
        if smaller.finite == 0 {
            return counted;
        }
        let [most, rest] = [larger.finite, smaller.finite].map(|count| count as f64 / counted.finite as f64);
        // Means near the two ends of the doubles are further apart than a double can say.
        let share_of_gap = |share: f64| match smaller.mean.minus(larger.mean) {
            gap if gap.is_finite() => gap * share,
            _ => smaller.mean.0 * share - larger.mean.0 * share,
        };
        Self {
            min: if smaller.min < larger.min { smaller.min } else { larger.min },
            max: if smaller.max > larger.max { smaller.max } else { larger.max },
            mean: larger.mean.plus(share_of_gap(rest)),
            std: (larger.std * most.sqrt()).hypot(smaller.std * rest.sqrt()).hypot(share_of_gap((most * rest).sqrt())),
            ..counted
        }
    }
}

/// Finds the [`Moments`] of a block of at most some thousands of numbers.
pub struct Measure;

impl Pass for Measure {
    type Output = Moments;

    #[inline(always)]
    fn run<S: Copy, T: Real>(self, stored: &[S], decode: impl Fn(S) -> T + Copy) -> Moments {
        let moments = of_ordinary(stored, decode);
        let spread = moments.max.minus(moments.min);
        if moments.mean.0.is_finite() && (spread == 0.0 || SAFE_SPREAD.contains(&spread)) {
            return moments;
        }
        of_any(stored.iter().map(|&number| decode(number).precise().0).collect())
    }
}

/// Assumes finite numbers of a safe spread. The two loops are apart so that each has enough registers.
#[inline(always)]
fn of_ordinary<S: Copy, T: Real>(stored: &[S], decode: impl Fn(S) -> T + Copy) -> Moments {
    let Some(first) = stored.first().map(|&first| decode(first)) else { return Moments::default() };
    let (mut mean, mut std) = spread_around(T::default(), stored, decode);
    // A large mean swamps a small spread, unless the sums are taken around one of the numbers.
    if !(std.is_finite() && mean.0.abs() <= LARGEST_PLAIN_MEAN * std) {
        (mean, std) = spread_around(first, stored, decode);
    }
    let (rows, rest) = stored.as_chunks::<LANES>();
    let (mut least, mut most, mut zeros) = ([first; LANES], [first; LANES], [0u32; LANES]);
    for row in rows {
        for lane in 0..LANES {
            let number = decode(row[lane]);
            (least[lane], most[lane]) = (lesser(least[lane], number), greater(most[lane], number));
            zeros[lane] += u32::from(number == T::default());
        }
    }
    let rest = || rest.iter().map(|&number| decode(number));
    Moments {
        finite: stored.len() as u64,
        zeros: u64::from(apart(zeros).iter().sum::<u32>())
            + rest().filter(|&number| number == T::default()).count() as u64,
        min: apart(least).into_iter().chain(rest()).fold(first, lesser).precise(),
        max: apart(most).into_iter().chain(rest()).fold(first, greater).precise(),
        mean,
        std,
        ..Moments::default()
    }
}

/// The mean and the standard deviation, from sums of the differences to `pivot`.
#[inline(always)]
fn spread_around<S: Copy, T: Real>(pivot: T, stored: &[S], decode: impl Fn(S) -> T + Copy) -> (Precise, f64) {
    let (rows, rest) = stored.as_chunks::<LANES>();
    let (mut sums, mut squares) = ([0.0; LANES], [0.0; LANES]);
    for row in rows {
        prefetch_after(row);
        for lane in 0..LANES {
            let offset = decode(row[lane]).minus(pivot);
            sums[lane] += offset;
            squares[lane] += offset * offset;
        }
    }
    let rest = || rest.iter().map(|&number| decode(number).minus(pivot));
    let offset = apart(sums).into_iter().chain(rest()).sum::<f64>() / stored.len() as f64;
    let square = apart(squares).into_iter().chain(rest().map(|x| x * x)).sum::<f64>() / stored.len() as f64;
    (pivot.precise().plus(offset), (square - offset * offset).max(0.0).sqrt())
}

/// Hides what becomes of the lanes. Seeing it, the compiler shuffles them inside the loop, or keeps them as scalars.
#[inline(always)]
fn apart<T>(lanes: [T; LANES]) -> [T; LANES] {
    std::hint::black_box(lanes)
}

#[inline(always)]
fn lesser<T: Real>(a: T, b: T) -> T {
    if a < b { a } else { b }
}

#[inline(always)]
fn greater<T: Real>(a: T, b: T) -> T {
    if a > b { a } else { b }
}

#[cold]
fn of_any(mut numbers: Vec<f64>) -> Moments {
    let (all, nan) = (numbers.len() as u64, numbers.iter().filter(|number| number.is_nan()).count() as u64);
    numbers.retain(|number| number.is_finite());
    let plain = of_ordinary(&numbers, |number| number);
    let counted = Moments { nan, inf: all - nan - plain.finite, ..plain };
    // A power of two, so that scaling by it is exact.
    let scale = match plain.max.minus(plain.min) {
        spread if spread == 0.0 || SAFE_SPREAD.contains(&spread) => return counted,
        spread => 2f64.powi(if spread > 1.0 { -600 } else { 600 }),
    };
    let Moments { mean, std, .. } = of_ordinary(&numbers, |number| number * scale);
    Moments { mean: Precise(mean.0 / scale, mean.1 / scale), std: (std / scale).min(f64::MAX), ..counted }
}
