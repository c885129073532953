//! Fitting a WAV file's samples to an input. They are never resampled.

use hound::{SampleFormat, WavReader, WavSpec};

use super::expected::{Expected, Reading};
use crate::error::{Error, Result};
use crate::run::array::Array;
use crate::run::kernels::layout::{tile, transpose};
use crate::run::memory;
use crate::tensor::{DType, Number};
use crate::text::{counted, grouped};

/// An axis of this size or less is a batch or the channels, and not time.
const MAX_CHANNELS: i64 = 8;

pub fn is_wav(bytes: &[u8]) -> bool {
    bytes.starts_with(b"RIFF") && bytes.get(8..12) == Some(b"WAVE")
}

pub fn read(bytes: &[u8], expected: &Expected) -> Result<Reading> {
    let (spec, samples) = decode(bytes).map_err(|error| match error {
        hound::Error::Unsupported => Error::unsupported("the sound is compressed").advise("Save it as PCM."),
        _ => Error::damaged("the WAV file is cut short or damaged"),
    })?;
    let own_channels = usize::from(spec.channels.max(1));
    let own_length = samples.len() / own_channels;
    let mut note = format!("{} at {} Hz", counted(own_length, "sample"), grouped(spec.sample_rate.into()));
    if let Some(rate) = expected.feeding.sample_rate.filter(|&rate| rate != spec.sample_rate) {
        return Err(Error::new(format!(
            "the model's metadata asks for {} Hz, but the file has {note}",
            grouped(rate.into())
        ))
        .advise(format!("Resample it, as `ffmpeg -i in.wav -ar {rate} out.wav` does.")));
    }
    let sizes = expected.shape.dims().unwrap_or(&[-1]);
    let time = time_axis(sizes).ok_or_else(|| {
        expected.refusal(format_args!("sound, {note}")).advise("If the model takes features, compute them first.")
    })?;
    let mut dims: Vec<_> = sizes.iter().map(|&size| usize::try_from(size).unwrap_or(1)).collect();
    let length = usize::try_from(sizes[time]).unwrap_or(own_length);
    dims[time] = length;
    let [before, after] = [memory::count(&dims[..time])?, memory::count(&dims[time + 1..])?];
    let channels = if own_channels == after || own_channels == before && after == 1 { own_channels } else { 1 };
    if channels < own_channels {
        note += &format!(", mixed from {own_channels} channels");
    }
    if length != own_length {
        note += &format!(", {} to {}", if length < own_length { "cut" } else { "padded" }, grouped(length as u64));
    }

    let takes_integers = expected.dtype.number() != Number::Float && expected.quantization.is_none();
    let mut values = memory::zeros::<f32>(&[length, channels])?;
    for (value, mixed) in values.iter_mut().zip(samples.chunks_exact(own_channels / channels)) {
        let mean = mixed.iter().sum::<f32>() / mixed.len() as f32;
        *value = if takes_integers { (mean * 32768.0).round().clamp(-32768.0, 32767.0) } else { mean };
    }
    note += if takes_integers { ", as 16-bit integers" } else { ", from -1 to 1" };
    let frames = Array::new(&[1, length, channels], values)?;
    let array = match channels {
        2.. if after == 1 => transpose(frames, &[0, 2, 1])?,
        _ => tile(&frames, &[before, 1, after / channels])?,
    };
    let array = if takes_integers { array.cast(DType::Int32)? } else { array };
    Ok(expected.conform(array.reshaped(&dims)?)?.noting(note))
}

/// The one long axis, or else the last open one.
fn time_axis(sizes: &[i64]) -> Option<usize> {
    let mut long = (0..sizes.len()).filter(|&axis| sizes[axis] > MAX_CHANNELS);
    let last_open = sizes.iter().rposition(|&size| size < 0);
    match (long.next(), long.next()) {
        // An open axis after the batch is time, and the long one beside it holds features.
        (Some(only), None) => Some(only).filter(|_| last_open.is_none_or(|axis| axis == 0)),
        (None, _) => last_open,
        _ => None,
    }
}

/// The samples from -1 to 1, with the channels interleaved.
fn decode(bytes: &[u8]) -> hound::Result<(WavSpec, Vec<f32>)> {
    let mut reader = WavReader::new(bytes)?;
    let spec = reader.spec();
    let full_scale = 2f32.powi(i32::from(spec.bits_per_sample) - 1);
    let samples: hound::Result<Vec<f32>> = match spec.sample_format {
        SampleFormat::Float => reader.samples::<f32>().collect(),
        SampleFormat::Int => reader.samples::<i32>().map(|sample| Ok(sample? as f32 / full_scale)).collect(),
    };
    Ok((spec, samples?))
}
