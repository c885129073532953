//! From the sums of a quantised layer to the levels of its output.

use super::fixed_point::{Levels, Multiplier, sign_flip};
use super::parallel::{TASK_ELEMENTS, in_parts};
use crate::error::{Error, Result};
use crate::run::array::Array;
use crate::run::memory;

/// The channels' factors are repeated to this length, so that the loop over them is a long one.
const MIN_PERIOD: usize = 256;

#[derive(Clone, Copy, PartialEq)]
pub enum Rounding {
    /// [`Multiplier::apply`]
    Twice,
    /// [`Multiplier::apply_wide`]
    Wide,
    /// The product in double precision, as for a dense layer.
    Once,
}

pub struct Rescaling {
    /// One for all channels, or one for each. The channels are the last axis.
    factors: Vec<(f64, Multiplier)>,
    pub output: Levels,
    bounds: Option<[f32; 2]>,
    rounding: Rounding,
}

/// A bias and a multiplier for each element of a stretch of the sums.
pub struct Period<'a> {
    rescaling: &'a Rescaling,
    biases: Vec<i32>,
    mantissas: Vec<i32>,
    exponents: Vec<i32>,
    /// Of the distance from zero.
    range: [i32; 2],
}

impl Rescaling {
    /// `bounds` are those of the activation.
    pub fn new(factors: &[f64], rounding: Rounding, output: Levels, bounds: Option<[f32; 2]>) -> Self {
        Self { factors: factors.iter().map(|&it| (it, Multiplier::new(it))).collect(), output, bounds, rounding }
    }

    /// Whether it takes 32-bit sums to bytes.
    pub fn is_narrow(&self) -> bool {
        sign_flip(self.output.dtype).is_some() && self.rounding != Rounding::Wide
    }

    fn scale(&self, sum: i64, (factor, multiplier): (f64, Multiplier)) -> i64 {
        match self.rounding {
            Rounding::Twice => multiplier.apply(sum),
            Rounding::Wide => multiplier.apply_wide(sum),
            Rounding::Once => (sum as f64 * factor).round() as i64,
        }
    }

    fn biases(&self, channels: usize, bias: Option<&Array>) -> Result<Vec<i64>> {
        memory::require_room(channels, size_of::<i64>())?;
        let biases = bias.map_or_else(|| Ok(vec![0; channels].into()), Array::integers)?;
        if biases.len() != channels || ![1, channels].contains(&self.factors.len()) {
            return Err(Error::damaged(format!("its bias or its scales do not suit {channels} channels")));
        }
        Ok(biases.into_owned())
    }

    pub fn period(&self, channels: usize, bias: Option<&Array>) -> Result<Period<'_>> {
        let length = MIN_PERIOD.next_multiple_of(channels);
        let biases = self.biases(channels, bias)?.iter().cycle().take(length).map(|&bias| bias as i32).collect();
        let multipliers = self.factors.iter().cycle().take(length).map(|factor| factor.1);
        let (mantissas, exponents) = multipliers.map(|it| (it.mantissa, it.exponent)).unzip();
        let range = self.output.range_within(self.bounds).map(|level| (level - self.output.zero) as i32);
        Ok(Period { rescaling: self, biases, mantissas, exponents, range })
    }

    /// `sums` are whole numbers of any dtype.
    pub fn apply(&self, sums: &Array, bias: Option<&Array>) -> Result<Array> {
        let channels = sums.last_dims::<1>()?.1[0].max(1);
        if self.is_narrow() {
            let mut levels = Array::zeros(self.output.dtype, sums.dims())?;
            self.period(channels, bias)?.rescale_in_parallel(&sums.to()?, levels.bytes_mut()?)?;
            return Ok(levels);
        }
        let (mut totals, biases) = (sums.to::<i64>()?.into_owned(), self.biases(channels, bias)?);
        for ((total, &bias), &factor) in totals.iter_mut().zip(biases.iter().cycle()).zip(self.factors.iter().cycle()) {
            *total = self.scale(total.wrapping_add(bias), factor);
        }
        self.output.at(sums.dims(), totals, self.bounds)
    }
}

impl Period<'_> {
    pub fn rescale_in_parallel(&self, sums: &[i32], out: &mut [u8]) -> Result<()> {
        let task = TASK_ELEMENTS.next_multiple_of(self.biases.len());
        in_parts(out, task, &|index, out, _| {
            self.rescale(&sums[index * task..][..out.len()], out);
            Ok(())
        })
    }

    /// The sums start at the first channel.
    pub fn rescale(&self, sums: &[i32], out: &mut [u8]) {
        let (Rescaling { factors, output, rounding, .. }, [least, greatest]) = (self.rescaling, self.range);
        if *rounding == Rounding::Twice {
            return round_twice(self, sums, out);
        }
        for ((out, sum), (&bias, &factor)) in
            out.iter_mut().zip(sums).zip(self.biases.iter().cycle().zip(factors.iter().cycle()))
        {
            let scaled = self.rescaling.scale(sum.wrapping_add(bias).into(), factor);
            *out = (scaled.max(least.into()).min(greatest.into()) + output.zero) as u8;
        }
    }
}

#[multiversion::multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
fn round_twice<'a>(period: &Period<'a>, sums: &[i32], out: &mut [u8]) {
    let (zero, [least, greatest], length) = (period.rescaling.output.zero as i32, period.range, period.biases.len());
    for (out, sums) in out.chunks_mut(length).zip(sums.chunks(length)) {
        let count = out.len();
        let (sums, biases) = (&sums[..count], &period.biases[..count]);
        let (mantissas, exponents) = (&period.mantissas[..count], &period.exponents[..count]);
        for index in 0..count {
            let multiplier = Multiplier { mantissa: mantissas[index], exponent: exponents[index] };
            let scaled = multiplier.apply_narrow(sums[index].wrapping_add(biases[index]));
            out[index] = scaled.max(least).min(greatest).wrapping_add(zero) as u8;
        }
    }
}
