//! Changing the colours of images that have their channels last.

use super::binary::{ADD, MULTIPLY, SUBTRACT};
use super::reduce::{Reduction, reduce};
use crate::error::{Error, Result};
use crate::run::array::Array;
use crate::tensor::DType;

pub type Pixel = [f64; 3];

pub fn map_pixels(images: &Array, change: &dyn Fn(Pixel) -> Pixel) -> Result<Array> {
    if images.dims().last() != Some(&3) {
        return Err(Error::new(format!("expected 3 channels, but got {images}")));
    }
    let mut values = images.to::<f64>()?.into_owned();
    values.as_chunks_mut::<3>().0.iter_mut().for_each(|pixel| *pixel = change(*pixel));
    Array::new(images.dims(), values)?.cast(images.dtype())
}

/// The hue is a share of a full turn.
pub fn to_hsv([red, green, blue]: Pixel) -> Pixel {
    let value = red.max(green).max(blue);
    let range = value - red.min(green).min(blue);
    let sixths = match value {
        _ if range <= 0.0 => 0.0,
        _ if value == red => (green - blue) / range,
        _ if value == green => (blue - red) / range + 2.0,
        _ => (red - green) / range + 4.0,
    };
    [(sixths / 6.0).rem_euclid(1.0), if value > 0.0 { range / value } else { 0.0 }, value]
}

pub fn to_rgb([hue, saturation, value]: Pixel) -> Pixel {
    pure_colour(hue).map(|share| (1.0 - saturation + saturation * share) * value)
}

fn pure_colour(hue: f64) -> Pixel {
    let distance = |sixths: f64| (6.0 * hue - sixths).abs();
    [distance(3.0) - 1.0, 2.0 - distance(2.0), 2.0 - distance(4.0)].map(|share| share.clamp(0.0, 1.0))
}

/// The least and the greatest channel keep their values, even negative ones.
pub fn turn_hue(pixel: Pixel, turn: f64) -> Pixel {
    let ([hue, _, greatest], least) = (to_hsv(pixel), pixel[0].min(pixel[1]).min(pixel[2]));
    pure_colour((hue + turn).rem_euclid(1.0)).map(|share| least + share * (greatest - least))
}

pub fn saturate(pixel: Pixel, factor: f64) -> Pixel {
    let [hue, saturation, value] = to_hsv(pixel);
    to_rgb([hue, (saturation * factor).clamp(0.0, 1.0), value])
}

/// Scales each pixel's distance from the mean of its channel.
pub fn adjust_contrast(images: Array, factor: f32) -> Result<Array> {
    let (dtype, images) = (images.dtype(), images.cast(DType::Float32)?);
    let mean = reduce(images.clone(), Reduction::Mean, &[-3, -2], true)?;
    ADD.apply(MULTIPLY.apply(SUBTRACT.apply(images, mean.clone())?, Array::scalar(factor)?)?, mean)?.cast(dtype)
}
