//! Made-up values: zeros, ones, and random ones that follow from a seed.

use std::io::Cursor;

use bytes::Bytes;
use image::ImageEncoder;

use super::expected::{Content, Expected, Provenance, Reading};
use crate::analysis::guide::sample_example;
use crate::error::{Error, Result};
use crate::run::array::Array;
use crate::run::kernels::random::Philox;
use crate::run::memory;
use crate::run::real::integer_range;
use crate::tensor::{DType, Number, checksum};

/// For an image of open size. Networks halve it up to five times.
const IMAGE_SIDE: usize = 224;
/// For any other open size but the batch.
const LENGTH: usize = 16;
const SAMPLE_RATE: u32 = 16_000;
const WORDS: [&str; 8] = ["the", "model", "is", "a", "good", "small", "new", "example"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fill {
    Zeros,
    Ones,
    Random,
}

impl Fill {
    pub fn named(word: &str) -> Option<Self> {
        [("zeros", Self::Zeros), ("ones", Self::Ones), ("random", Self::Random)]
            .into_iter()
            .find_map(|(name, fill)| (name == word).then_some(fill))
    }
}

pub fn make(fill: Fill, dims: Option<&[usize]>, expected: &Expected, seed: u64) -> Result<Reading> {
    let dims = dims.map_or_else(|| chosen_dims(expected), <[usize]>::to_vec);
    // Inputs of one shape get different values.
    let stream = expected.names.first().map_or(0, |name| checksum::of(name.as_bytes()));
    let mut random = Philox::seeded(seed, stream.into());
    let (array, what) = match (fill, expected.dtype) {
        (Fill::Zeros, DType::String) => (Array::zeros(DType::String, &dims)?, "empty strings".to_owned()),
        (Fill::Ones, DType::String) => return Err(expected.refusal("ones")),
        (Fill::Random, DType::String) => strings(&dims, expected, &mut random)?,
        (Fill::Zeros, _) => (Array::new(&dims, memory::filled(&dims, 0f32)?)?, "zeros".to_owned()),
        (Fill::Ones, _) => (Array::new(&dims, memory::filled(&dims, 1f32)?)?, "ones".to_owned()),
        (Fill::Random, _) => numbers(&dims, expected, &mut random)?,
    };
    let seeded = if fill == Fill::Random { format!(" (seed {seed})") } else { String::new() };
    let provenance = if fill == Fill::Random { Provenance::Random } else { Provenance::Given };
    let reading = Reading { provenance, ..expected.conform(array)? };
    let note = format!("{}, {what}{seeded}", reading.array);
    Ok(reading.noting(note))
}

fn chosen_dims(expected: &Expected) -> Vec<usize> {
    let sizes = expected.shape.dims().unwrap_or_default();
    let is_channels = |size: &i64| matches!(size, 1 | 3 | 4);
    // `[?, 5, 3]` is a batch of sequences, and no image of open height.
    let is_image = matches!(sizes, [_, _, _, _] | [-1, -1, 3] | [(0..), _, 3]);
    let choose = |axis: usize| match axis {
        0 if !is_image || sizes.len() == 4 => 1,
        3 if is_image && !is_channels(&sizes[1]) => 3,
        _ if is_image => IMAGE_SIDE,
        _ => LENGTH,
    };
    sizes.iter().enumerate().map(|(axis, &size)| usize::try_from(size).unwrap_or_else(|_| choose(axis))).collect()
}

/// Wide integers are 0 or 1, which are safe as indices, and a lone one is 1, which is safe as a size.
fn numbers(dims: &[usize], expected: &Expected, random: &mut Philox) -> Result<(Array, String)> {
    let (dtype, count) = (expected.dtype, memory::count(dims)?);
    let mut values = memory::zeros::<f32>(dims)?;
    values.fill_with(|| random.unit(DType::Float32) as f32);
    if let Some((scaling, _)) = expected.feeding.pixels.as_ref().filter(|_| dtype.number() == Number::Float) {
        values
            .iter_mut()
            .enumerate()
            .for_each(|(at, value)| *value = scaling.apply(f64::from(*value) * 255.0, at) as f32);
        return Ok((Array::new(dims, values)?, format!("random from {}", scaling.describe_for_pixels())));
    }
    if matches!(dtype.number(), Number::Float | Number::Complex) {
        return Ok((Array::new(dims, values)?, "random from 0 to 1".to_owned()));
    }
    let (least, most) = match dtype.width() {
        Some(1) if dtype != DType::Bool => integer_range(dtype),
        Some(2) if expected.quantization.is_some() => integer_range(dtype),
        _ => (if count == 1 { 1.0 } else { 0.0 }, 1.0),
    };
    values.iter_mut().for_each(|value| *value = (least + f64::from(*value) * (most - least + 1.0)).floor() as f32);
    Ok((Array::new(dims, values)?.cast(DType::Int32)?, format!("random from {least} to {most}")))
}

fn strings(dims: &[usize], expected: &Expected, random: &mut Philox) -> Result<(Array, String)> {
    let (string, what) = match expected.content {
        Content::Text => {
            ([(); 5].map(|()| WORDS[random.word() as usize % WORDS.len()]).join(" ").into(), "random words")
        }
        Content::Picture => (png(random).map_err(|error| Error::internal(error.to_string()))?, "a PNG file of noise"),
        Content::Sound => (wav(random).map_err(|error| Error::internal(error.to_string()))?, "a WAV file of noise"),
        Content::Examples => {
            (sample_example(&expected.feeding.features), "a tf.Example with only the features that it must have")
        }
    };
    Ok((Array::of_strings(dims, memory::filled(dims, Bytes::from(string))?)?, what.to_owned()))
}

fn png(random: &mut Philox) -> image::ImageResult<Vec<u8>> {
    let pixels: Vec<u8> = (0..IMAGE_SIDE * IMAGE_SIDE * 3).map(|_| random.word() as u8).collect();
    let (mut file, side) = (Vec::new(), IMAGE_SIDE as u32);
    image::codecs::png::PngEncoder::new(&mut file).write_image(&pixels, side, side, image::ExtendedColorType::Rgb8)?;
    Ok(file)
}

/// One second.
fn wav(random: &mut Philox) -> hound::Result<Vec<u8>> {
    let sample_format = hound::SampleFormat::Int;
    let spec = hound::WavSpec { channels: 1, sample_rate: SAMPLE_RATE, bits_per_sample: 16, sample_format };
    let mut file = Cursor::new(Vec::new());
    let mut writer = hound::WavWriter::new(&mut file, spec)?;
    (0..SAMPLE_RATE).try_for_each(|_| writer.write_sample(random.word() as i16 / 4))?;
    writer.finalize()?;
    Ok(file.into_inner())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tensor::Shape;

    #[test]
    fn an_open_batch_is_one_even_before_three_features() {
        let chosen = |sizes: &[i64]| chosen_dims(&Expected::new(DType::Float32, Shape::new(sizes.iter().copied())));
        assert_eq!([chosen(&[-1, 5, 3]), chosen(&[-1, -1, 3])], [[1, 5, 3], [224, 224, 3]]);
    }
}
