//! Decoding JPEG, PNG, GIF and BMP files that a model is given as strings.

use std::io::Cursor;

use image::codecs::gif::GifDecoder;
use image::{AnimationDecoder, DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader};

use super::layout;
use crate::error::{Error, Result};
use crate::run::array::Array;
use crate::run::memory;
use crate::tensor::DType;

/// Gives `[height, width, channels]`, or for a GIF a batch of such frames. With 0 `channels`, it has those of the file.
pub fn decode(file: &[u8], channels: usize, dtype: DType) -> Result<Array> {
    let format = image::guess_format(file).map_err(unreadable)?;
    if format == ImageFormat::Gif {
        return frames(file, dtype);
    }
    let decoder = ImageReader::with_format(Cursor::new(file), format).into_decoder().map_err(unreadable)?;
    require_room(decoder.dimensions())?;
    let picture = DynamicImage::from_decoder(decoder).map_err(unreadable)?;
    let channels = if channels == 0 { picture.color().channel_count().into() } else { channels };
    to_array(&picture, format, channels, dtype)
}

fn unreadable(error: ImageError) -> Error {
    Error::new(format!("its input is no whole JPEG, PNG, GIF or BMP file: {error}"))
}

fn require_room((width, height): (u32, u32)) -> Result<()> {
    memory::require_room(memory::count(&[height as usize, width as usize])?, 32)
}

fn frames(file: &[u8], dtype: DType) -> Result<Array> {
    let decoder = GifDecoder::new(Cursor::new(file)).map_err(unreadable)?;
    require_room(decoder.dimensions())?;
    let mut frames = Vec::new();
    for frame in decoder.into_frames() {
        frames.push(to_array(&frame.map_err(unreadable)?.into_buffer().into(), ImageFormat::Gif, 3, dtype)?);
    }
    layout::stack(frames, 0)
}

fn to_array(picture: &DynamicImage, format: ImageFormat, channels: usize, dtype: DType) -> Result<Array> {
    let own = usize::from(picture.color().channel_count());
    let width = usize::from(picture.color().bytes_per_pixel()) / own;
    let (full, dims) =
        (if width == 1 { 255 } else { 65535 }, [picture.height() as usize, picture.width() as usize, channels]);
    let mut samples = memory::with_room::<u32>(&dims)?;
    for pixel in picture.as_bytes().chunks_exact(own * width) {
        let at = |channel: usize| match width {
            1 => u32::from(pixel[channel]),
            _ => u16::from_ne_bytes([pixel[2 * channel], pixel[2 * channel + 1]]).into(),
        };
        let [red, green, blue] = if own < 3 { [at(0); 3] } else { [at(0), at(1), at(2)] };
        let alpha = if own % 2 == 0 { at(own - 1) } else { full };
        // The weights of ITU-R 601 in 32,768ths. libpng cuts the sum of bytes off, where others round it.
        let rounding = if format == ImageFormat::Png && width == 1 { 0 } else { 1 << 14 };
        let grey = (9797 * red + 19234 * green + 3737 * blue + rounding) >> 15;
        samples
            .extend((if channels < 3 { [grey, alpha, 0, 0] } else { [red, green, blue, alpha] }).iter().take(channels));
    }
    match dtype {
        DType::Float32 => {
            return Array::new(&dims, samples.iter().map(|&sample| sample as f32 / full as f32).collect());
        }
        DType::Uint8 if width > 1 => samples.iter_mut().for_each(|sample| *sample >>= 8),
        DType::Uint16 if width == 1 => {
            samples.iter_mut().for_each(|sample| *sample *= if format == ImageFormat::Png { 257 } else { 256 });
        }
        _ => {}
    }
    Array::new(&dims, samples)?.cast(dtype)
}
