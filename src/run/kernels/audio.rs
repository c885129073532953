//! WAV files, spectrograms, and mel-frequency cepstral coefficients.

use std::f64::consts::{PI, TAU};

use super::{fourier, unary};
use crate::error::{Error, Result};
use crate::run::array::{Array, Complex64};
use crate::run::memory;
use crate::tensor::DType;

/// The samples as `[length, channels]` from -1 to 1, and their rate. Missing channels repeat the last one, and missing
/// samples are zeros.
pub fn decode_wav(file: &[u8], channels: Option<usize>, length: Option<usize>) -> Result<[Array; 2]> {
    let unreadable = |error: hound::Error| Error::new(format!("its input is no WAV file of 16-bit samples: {error}"));
    let reader = hound::WavReader::new(file).map_err(unreadable)?;
    let spec = reader.spec();
    if spec.bits_per_sample != 16 || spec.channels == 0 {
        return Err(unreadable(hound::Error::Unsupported));
    }
    let samples = reader.into_samples::<i16>().collect::<hound::Result<Vec<_>>>().map_err(unreadable)?;
    let own = usize::from(spec.channels);
    let dims = [length.unwrap_or(samples.len() / own), channels.unwrap_or(own)];
    let mut audio = memory::zeros::<f32>(&dims)?;
    for (out, frame) in audio.chunks_mut(dims[1].max(1)).zip(samples.chunks_exact(own)) {
        for (channel, sample) in out.iter_mut().enumerate() {
            *sample = f32::from(frame[channel.min(own - 1)]) / 32768.0;
        }
    }
    Ok([Array::new(&dims, audio)?, Array::scalar(spec.sample_rate as i32)?])
}

/// From `[samples, channels]` to `[channels, frames, bins]`. Each frame is weighed by a Hann window, and padded to a power
/// of two.
pub fn spectrogram(audio: &Array, window: usize, stride: usize, is_squared: bool) -> Result<Array> {
    let [length, channels] = audio.dims_of_rank()?;
    if window < 2 || stride == 0 {
        return Err(Error::new(format!("a window of {window} samples cannot move by {stride}")));
    }
    let count = length.checked_sub(window).map_or(0, |spare| 1 + spare / stride);
    let (samples, mut frames) = (audio.to::<f32>()?, memory::zeros::<f64>(&[channels, count, window])?);
    for (index, frame) in frames.chunks_mut(window).enumerate() {
        let (channel, start) = (index / count, index % count * stride);
        for (offset, value) in frame.iter_mut().enumerate() {
            let weight = 0.5 - 0.5 * (TAU * offset as f64 / window as f64).cos();
            *value = weight * f64::from(samples[(start + offset) * channels + channel]);
        }
    }
    let spectra =
        fourier::real_forward(Array::new(&[channels, count, window], frames)?, &[window.next_power_of_two()])?;
    let size: fn(Complex64) -> f64 = if is_squared { |bin| bin.norm_sqr() } else { |bin| bin.norm() };
    unary::of_complex(&spectra, size)?.cast(DType::Float32)
}

pub struct Mfcc {
    /// The lowest and the highest frequency, in hertz.
    pub limits: [f64; 2],
    pub bands: usize,
    pub coefficients: usize,
}

impl Mfcc {
    /// For a squared spectrogram: the cosine transform of the logarithms of each frame's mel bands.
    pub fn apply(&self, spectrogram: &Array, rate: f64) -> Result<Array> {
        let [channels, frames, bins] = spectrogram.dims_of_rank()?;
        let dims = [channels, frames, self.coefficients];
        let (powers, mut out) = (spectrogram.to::<f64>()?, memory::zeros::<f32>(&dims)?);
        if out.is_empty() {
            return Array::new(&dims, out);
        }
        // Each frame takes a cosine for each pair, so they are bounded as a table of them would be.
        memory::require_room(self.bands, self.coefficients)?;
        let (shares, mut bands) = (self.shares(bins, rate)?, memory::zeros::<f64>(&[self.bands + 2])?);
        let (step, scale) = (PI / self.bands as f64, (2.0 / self.bands as f64).sqrt());
        for (out, powers) in out.chunks_mut(self.coefficients).zip(powers.chunks(bins)) {
            bands.fill(0.0);
            for &(bin, below, share) in &shares {
                bands[below] += powers[bin].sqrt() * (1.0 - share);
                bands[below + 1] += powers[bin].sqrt() * share;
            }
            bands.iter_mut().for_each(|band| *band = if *band < 1e-12 { 1e-12f64.ln() } else { band.ln() });
            for (order, coefficient) in out.iter_mut().enumerate() {
                let term = |band: usize| bands[band + 1] * (order as f64 * step * (band as f64 + 0.5)).cos();
                *coefficient = (scale * (0..self.bands).map(term).sum::<f64>()) as f32;
            }
        }
        Array::new(&dims, out)
    }

    /// The bands are triangles, whose peaks lie evenly on the mel scale. With the two limits as further peaks, each bin
    /// lies between two. This gives the bin, the peak below it, and the share that goes to the peak above.
    fn shares(&self, bins: usize, rate: f64) -> Result<Vec<(usize, usize, f64)>> {
        let ([low, high], hertz) = (self.limits, 0.5 * rate / (bins as f64 - 1.0));
        let last = (high / hertz) as usize;
        let is_valid = bins >= 2 && rate > 0.0 && 0.0 <= low && low < high && last < bins;
        if !is_valid || self.coefficients > self.bands {
            let (count, bands) = (self.coefficients, self.bands);
            return Err(Error::new(format!(
                "{bins} bins at {rate} samples a second give no {count} coefficients of {bands} bands from {low} to {high} Hz"
            )));
        }
        let mel = |frequency: f64| (frequency / 700.0).ln_1p();
        let share = |bin: usize| {
            let place = (mel(bin as f64 * hertz) - mel(low)) / (mel(high) - mel(low)) * (self.bands + 1) as f64;
            let below = (place as usize).min(self.bands);
            (bin, below, place - below as f64)
        };
        Ok(((1.5 + low / hertz) as usize..=last).map(share).collect())
    }
}
