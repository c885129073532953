//! Integers that stand for real numbers: `scale × (stored − zero point)`.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::values::{damaged, element_count};
use super::{DType, Element, Number, Span, Storage, Tensor, Values, View};
use crate::error::{Error, Result};

#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Quantization {
    /// One for the whole tensor, or one for each index along `axis`.
    pub scales: Vec<f32>,
    /// One for each scale, one for all of them, or none for zero.
    pub zero_points: Vec<i64>,
    pub axis: usize,
}

impl Quantization {
    /// The same for the part that `spans` take: the scales of its channels, and its axis as it then is.
    pub fn select(&self, spans: &[Span]) -> Self {
        let Some(span) = spans.get(self.axis).filter(|_| self.scales.len() > 1) else { return self.clone() };
        fn taken<T: Copy>(each: &[T], span: Span) -> Vec<T> {
            let at = |index: u64| each.get(usize::try_from(index).ok()?).copied();
            match span {
                _ if each.len() <= 1 => each.to_vec(),
                Span::At(index) => at(index).into_iter().collect(),
                Span::Steps { start, step, count } => {
                    (0..count).map_while(|nth| at(start.wrapping_add_signed(nth as i64 * step))).collect()
                }
            }
        }
        let kept_before = spans[..self.axis].iter().filter(|span| !matches!(span, Span::At(_))).count();
        let axis = if matches!(span, Span::At(_)) { 0 } else { kept_before };
        Self { scales: taken(&self.scales, *span), zero_points: taken(&self.zero_points, *span), axis }
    }

    fn real(&self, stored: &Element, channel: usize) -> f32 {
        let zero_point = self.zero_points.get(channel).or(self.zero_points.first()).copied().unwrap_or(0);
        (f64::from(self.scales[channel]) * (stored.real().unwrap_or(f64::NAN) - zero_point as f64)) as f32
    }
}

/// `scale 0.5, zero point 128`, or the ranges of both when each channel has its own.
impl fmt::Display for Quantization {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn span<T: Copy + Default + PartialOrd + fmt::Debug>(numbers: &[T]) -> String {
            let least = numbers.iter().copied().reduce(|a, b| if b < a { b } else { a }).unwrap_or_default();
            let most = numbers.iter().copied().fold(least, |a, b| if b > a { b } else { a });
            if least < most { format!("{least:?} to {most:?}") } else { format!("{least:?}") }
        }
        write!(out, "scale {}, zero point {}", span(&self.scales), span(&self.zero_points))?;
        match self.scales.len() {
            0 | 1 => Ok(()),
            channels => write!(out, ", for {channels} channels along axis {}", self.axis),
        }
    }
}

impl Tensor {
    pub fn is_quantized(&self) -> bool {
        self.quantization.is_some() && matches!(self.dtype.number(), Number::Signed | Number::Unsigned)
    }

    /// The real numbers that a quantised tensor stands for, as float32, worked out as they are read.
    pub fn dequantized(&self) -> Result<Self> {
        let Some(quantization) = self.quantization.clone().filter(|_| self.is_quantized()) else {
            return Err(Error::new(format!("this {} tensor has no scale and zero point", self.dtype)));
        };
        let Quantization { scales, zero_points, axis } = &*quantization;
        let fits = scales.len() == 1 || (!scales.is_empty() && self.dims.get(*axis) == Some(&(scales.len() as u64)));
        if !fits || (zero_points.len() > 1 && zero_points.len() != scales.len()) {
            let (scales, zero_points, shape) = (scales.len(), zero_points.len(), self.shape());
            return Err(damaged(format!(
                "{scales} scales and {zero_points} zero points do not fit axis {axis} of {shape}"
            )));
        }
        let run = self.dims.get(axis.saturating_add(1)..).and_then(element_count).unwrap_or(1).max(1);
        let stored = self.clone();
        Ok(Self::new(DType::Float32, self.dims.clone(), move || {
            Ok(Storage::View(Arc::new(Dequantized {
                stored: stored.values()?,
                quantization: quantization.clone(),
                run,
            })))
        }))
    }
}

struct Dequantized {
    stored: Values,
    quantization: Arc<Quantization>,
    /// How many neighbouring elements share a channel.
    run: u64,
}

impl Dequantized {
    fn channel(&self, index: u64) -> usize {
        (index / self.run % self.quantization.scales.len() as u64) as usize
    }
}

impl View for Dequantized {
    fn get(&self, index: u64) -> Element {
        Element::Float(self.quantization.real(&self.stored.get(index), self.channel(index)))
    }

    fn append(&self, range: Range<u64>, out: &mut Vec<u8>) {
        let (dtype, scales, mut buffer) = (self.stored.dtype(), self.quantization.scales.len(), Vec::new());
        let (mut channel, mut along) = (self.channel(range.start), range.start % self.run);
        for stored in self.stored.bytes_of(range, &mut buffer).chunks(dtype.width().unwrap_or(1)) {
            out.extend(self.quantization.real(&Element::decode(dtype, stored), channel).to_le_bytes());
            along += 1;
            if along == self.run {
                (channel, along) = (if channel + 1 == scales { 0 } else { channel + 1 }, 0);
            }
        }
    }

    fn stored_count(&self) -> u64 {
        self.stored.stored_count()
    }

    fn fill_start(&self) -> u64 {
        if self.quantization.scales.len() == 1 { self.stored.fill_start() } else { u64::MAX }
    }

    fn verify(&self) -> Result<()> {
        self.stored.verify()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn real(scales: &[f32], zero_points: &[i64], axis: usize) -> Result<Vec<f64>> {
        let stored = Tensor::new(DType::Int8, vec![2, 2], || Ok(Storage::Leading(vec![0xfe, 0, 2, 4].into())));
        let quantization = Quantization { scales: scales.to_vec(), zero_points: zero_points.to_vec(), axis };
        let values = stored.with_quantization(quantization).dequantized()?.values()?;
        let numbers: Vec<f64> = values.iter().filter_map(|x| x.real()).collect();
        let tail: Vec<u8> = numbers[1..].iter().flat_map(|&number| (number as f32).to_le_bytes()).collect();
        assert_eq!(values.bytes_of(1..4, &mut Vec::new()), tail);
        Ok(numbers)
    }

    #[test]
    fn scales_apply_to_the_whole_or_along_their_axis() {
        assert_eq!(real(&[0.5], &[2], 7).unwrap(), [-2.0, -1.0, 0.0, 1.0]);
        assert_eq!(real(&[1.0, 10.0], &[], 0).unwrap(), [-2.0, 0.0, 20.0, 40.0]);
        assert_eq!(real(&[1.0, 10.0], &[0, 1], 1).unwrap(), [-2.0, -10.0, 2.0, 30.0]);
    }

    #[test]
    fn a_slice_has_the_scales_of_its_own_channels() {
        let whole = Quantization { scales: vec![1.0, 2.0, 3.0], zero_points: vec![4, 5, 6], axis: 1 };
        let of = |text| whole.select(&crate::tensor::parse_slice(text, &[2, 3]).unwrap());
        assert_eq!(of("0,::-2"), Quantization { scales: vec![3.0, 1.0], zero_points: vec![6, 4], axis: 0 });
        assert_eq!(of(":,1"), Quantization { scales: vec![2.0], zero_points: vec![5], axis: 0 });
        assert_eq!(of(":1"), whole);
    }

    #[test]
    fn scales_that_do_not_fit_the_shape_are_an_error() {
        assert!(real(&[], &[], 0).is_err() && real(&[1.0; 3], &[], 0).is_err() && real(&[1.0; 2], &[], 2).is_err());
        assert!(real(&[1.0; 2], &[0; 3], 0).is_err());
    }
}
