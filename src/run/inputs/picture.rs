//! Fitting an image to an input's size, layout and range.

use std::io::Cursor;

use image::imageops::FilterType;
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, ImageResult};

use super::expected::{Expected, Provenance, Reading};
use crate::error::{Error, Result};
use crate::model::card::Colours;
use crate::run::array::Array;
use crate::run::kernels::layout::{tile, transpose};
use crate::run::memory;
use crate::run::real::{in_real_units, integer_range};
use crate::tensor::{DType, Number, brief};
use crate::text::byte_size;

/// The most that a decoded or a resized image may take.
const MAX_BYTES: u64 = 512 << 20;
/// What red, green and blue add to grey, as in TensorFlow and Pillow.
const LUMA: [f64; 3] = [0.299, 0.587, 0.114];

#[derive(Clone, Copy, Debug, Default)]
pub struct PictureSettings {
    /// By default what the model states. Failing that, floats get 0 to 1, and integers the pixels as they are.
    pub range: Option<PixelRange>,
    /// By default what the model states, or else RGB, but for Caffe's range.
    pub order: Option<ChannelOrder>,
    pub fit: Fit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum PixelRange {
    #[value(name = "0..1")]
    Unit,
    #[value(name = "-1..1")]
    Centred,
    #[value(name = "0..255")]
    Bytes,
    Imagenet,
    Caffe,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum ChannelOrder {
    Rgb,
    Bgr,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Fit {
    #[default]
    Stretch,
    Crop,
}

impl PixelRange {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Unit => "0 to 1",
            Self::Centred => "-1 to 1",
            Self::Bytes => "0 to 255",
            Self::Imagenet => "0 to 1, normalised by ImageNet's mean and deviation",
            Self::Caffe => "0 to 255, less ImageNet's mean",
        }
    }

    /// `pixel` runs from 0 to 255, and `colour` from red to blue.
    fn apply(self, pixel: f64, colour: usize) -> f64 {
        match self {
            Self::Unit => pixel / 255.0,
            Self::Centred => pixel / 127.5 - 1.0,
            Self::Bytes => pixel,
            Self::Imagenet => (pixel / 255.0 - [0.485, 0.456, 0.406][colour]) / [0.229, 0.224, 0.225][colour],
            Self::Caffe => pixel - [123.68, 116.779, 103.939][colour],
        }
    }
}

/// How an input's axes hold an image. A size that is `None` is the image's own.
struct Frame {
    batch: Option<usize>,
    height: Option<usize>,
    width: Option<usize>,
    channels: usize,
    arrangement: Arrangement,
}

#[derive(Clone, Copy, PartialEq)]
enum Arrangement {
    ChannelsLast,
    ChannelsFirst,
    NoChannels,
    Flat,
}

impl Frame {
    fn of(expected: &Expected) -> Option<Self> {
        use Arrangement::*;
        let (batch, height, width, channels, arrangement) = match *expected.shape.dims().unwrap_or(&[-1; 4]) {
            [batch, height, width, channels @ (1 | 3 | 4)] => (Some(batch), height, width, channels, ChannelsLast),
            [batch, channels @ (1 | 3 | 4), height, width] => (Some(batch), height, width, channels, ChannelsFirst),
            [batch, height, width, -1] => (Some(batch), height, width, 3, ChannelsLast),
            [height, width, channels @ (1 | 3 | 4)] => (None, height, width, channels, ChannelsLast),
            [3, height, width] => (None, height, width, 3, ChannelsFirst),
            [-1, -1, -1] => (None, -1, -1, 3, ChannelsLast),
            [batch, height, width] => (Some(batch), height, width, 1, NoChannels),
            [batch @ (-1 | 1), count @ (16..)] => {
                let channels =
                    [1, 3].into_iter().find(|channels| (count / channels).isqrt().pow(2) * channels == count)?;
                let side = (count / channels).isqrt();
                (Some(batch), side, side, channels, Flat)
            }
            [height @ (2..), width @ (2..)] => (None, height, width, 1, NoChannels),
            _ => return None,
        };
        let [height, width] = [height, width].map(|size| usize::try_from(size).ok());
        let batch = batch.map(|size| usize::try_from(size).unwrap_or(1));
        let is_empty = [batch, height, width].contains(&Some(0));
        (!is_empty).then_some(Self { batch, height, width, channels: channels as usize, arrangement })
    }

    /// From `[height, width, channels]`. A batch of fixed size is filled with copies.
    fn arrange(&self, pixels: Array) -> Result<Array> {
        let ([height, width, _], count) = (pixels.dims_of_rank()?, pixels.count());
        let image = match self.arrangement {
            Arrangement::ChannelsLast => pixels,
            Arrangement::ChannelsFirst => transpose(pixels, &[2, 0, 1])?,
            Arrangement::NoChannels => pixels.reshaped(&[height, width])?,
            Arrangement::Flat => pixels.reshaped(&[count])?,
        };
        let Some(batch) = self.batch else { return Ok(image) };
        let dims = [&[batch], image.dims()].concat();
        tile(&image.reshaped(&[1, count])?, &[batch, 1])?.reshaped(&dims)
    }
}

pub fn takes_pictures(expected: &Expected) -> bool {
    expected.dtype.is_real() && Frame::of(expected).is_some()
}

/// Also formats that cannot be decoded, so that the refusal can name them.
pub fn format_of(bytes: &[u8]) -> Option<ImageFormat> {
    // Some signatures are letters with which a table's header may begin, such as `BM` and `P1`.
    let is_text = str::from_utf8(&bytes[..bytes.len().min(32)]).is_ok_and(|start| !start.contains('\0'));
    image::guess_format(bytes).ok().filter(|_| !is_text)
}

pub fn read(bytes: &[u8], format: ImageFormat, expected: &Expected, settings: PictureSettings) -> Result<Reading> {
    let image = decode(bytes, format).map_err(|error| match error {
        ImageError::Unsupported(_) => Error::unsupported(format!("tftui does not read this kind of {format:?} image"))
            .advise("Save it as PNG or JPEG."),
        ImageError::Limits(_) => Error::over_limit(format!("the image takes more than {}", byte_size(MAX_BYTES))),
        _ => Error::damaged(format!("the image is cut short or damaged ({error})")),
    })?;
    let own = [image.width() as usize, image.height() as usize];
    let mut note = format!("a {}×{} image", own[0], own[1]);
    let frame = Frame::of(expected).filter(|_| expected.dtype.is_real() && !own.contains(&0));
    let frame = frame.ok_or_else(|| expected.refusal(format_args!("{note}, which has no such layout")))?;
    let [width, height] = [frame.width.unwrap_or(own[0]), frame.height.unwrap_or(own[1])];
    if [width, height] != own {
        let verb = if settings.fit == Fit::Crop { "scaled and cropped" } else { "resized" };
        note += &format!(", {verb} to {width}×{height}");
    }
    let image = resized(image, [width, height], settings.fit)?;
    let (pixels, levels) = pixels_of(&image, frame.channels, expected, settings)?;
    let layout = if frame.arrangement == Arrangement::ChannelsFirst { ", channels first" } else { "" };
    let is_stated = expected.feeding.facts.iter().any(|fact| fact.topic == "pixels");
    let provenance = if is_stated { Provenance::Given } else { Provenance::Picture };
    let reading = Reading { provenance, ..expected.conform(frame.arrange(pixels)?)? };
    Ok(reading.noting(format!("{note}, as {levels}{layout}")))
}

/// The image as `[height, width, channels]`, and words for its colours and range: `RGB from 0 to 1`.
fn pixels_of(
    image: &DynamicImage,
    channels: usize,
    expected: &Expected,
    settings: PictureSettings,
) -> Result<(Array, String)> {
    let is_float = expected.dtype.number() == Number::Float;
    let range = settings.range.unwrap_or(if is_float { PixelRange::Unit } else { PixelRange::Bytes });
    let feeding = &expected.feeding;
    let stated = feeding.pixels.as_ref().filter(|(scaling, _)| {
        let takes_reals = is_float || expected.quantization.is_some();
        settings.range.is_none() && takes_reals && [1, channels].contains(&scaling.channels())
    });
    let is_usually_bgr = feeding.colours.map_or(range == PixelRange::Caffe, |colours| colours == Colours::Bgr);
    let is_bgr = settings.order.map_or(is_usually_bgr, |order| order == ChannelOrder::Bgr);
    let mut values = channel_values(image, channels, is_bgr, if stated.is_some() { PixelRange::Bytes } else { range })?;
    let mut range_text = range.describe().to_owned();
    if let Some((scaling, source)) = stated {
        values.iter_mut().enumerate().for_each(|(at, value)| *value = scaling.apply((*value).into(), at) as f32);
        range_text = format!("{}, by {source}", scaling.describe_for_pixels());
    }
    // With a range, a quantised input takes real numbers.
    let is_integer = !is_float && stated.is_none() && (settings.range.is_none() || expected.quantization.is_none());
    if is_integer && range == PixelRange::Bytes {
        let (least, most) =
            if expected.dtype.width() == Some(1) { integer_range(expected.dtype) } else { (0.0, 255.0) };
        values.iter_mut().for_each(|value| *value = value.round() + least as f32);
        range_text = format!("{least} to {most}");
        if let Some(quantization) = &expected.quantization {
            let ends = in_real_units(&Array::vector(vec![least as i32, most as i32])?, Some(quantization))?;
            let ends: Vec<_> = ends.to::<f64>()?.iter().map(|&end| brief(end)).collect();
            range_text += &format!(", which stand for {}", ends.join(" to "));
        }
    }
    let pixels = Array::new(&[image.height() as usize, image.width() as usize, channels], values)?;
    let pixels = if is_integer && range == PixelRange::Bytes { pixels.cast(DType::Int32)? } else { pixels };
    let colours = match (channels, is_bgr) {
        (1, _) => "grey",
        (3, false) => "RGB",
        (3, true) => "BGR",
        (_, false) => "RGBA",
        (_, true) => "BGRA",
    };
    Ok((pixels, format!("{colours} from {range_text}")))
}

/// It is turned upright, if the camera recorded how it was held.
fn decode(bytes: &[u8], format: ImageFormat) -> ImageResult<DynamicImage> {
    let mut limits = image::Limits::default();
    limits.max_alloc = Some(MAX_BYTES);
    let mut decoder = ImageReader::with_format(Cursor::new(bytes), format).into_decoder()?;
    limits.reserve(decoder.total_bytes())?;
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    let mut image = DynamicImage::from_decoder(decoder)?;
    image.apply_orientation(orientation);
    Ok(image)
}

fn resized(image: DynamicImage, [width, height]: [usize; 2], fit: Fit) -> Result<DynamicImage> {
    // Resizing goes through four floats a pixel, at the old width and the new height.
    let working = (width.max(image.width() as usize) as u64).saturating_mul(height as u64).saturating_mul(16);
    if working > MAX_BYTES {
        return Err(Error::over_limit(format!("an image of {width}×{height} is too large")));
    }
    let (own_width, own_height) = (u64::from(image.width()), u64::from(image.height()));
    let (width, height) = (width as u64, height as u64);
    if (width, height) == (own_width, own_height) {
        return Ok(image);
    }
    let kept_width = (own_height * width / height).clamp(1, own_width) as u32;
    let kept_height = (own_width * height / width).clamp(1, own_height) as u32;
    let (left, top) = ((image.width() - kept_width) / 2, (image.height() - kept_height) / 2);
    let kept = if fit == Fit::Crop { image.crop_imm(left, top, kept_width, kept_height) } else { image };
    Ok(kept.resize_exact(width as u32, height as u32, FilterType::Triangle))
}

fn channel_values(image: &DynamicImage, channels: usize, is_bgr: bool, range: PixelRange) -> Result<Vec<f32>> {
    let mut values = memory::with_room(&[image.height() as usize, image.width() as usize, channels])?;
    let order = if is_bgr { [2, 1, 0, 3] } else { [0, 1, 2, 3] };
    for pixel in image.to_rgba16().pixels() {
        let levels = pixel.0.map(|level| f64::from(level) / 257.0);
        if channels == 1 {
            values.push(range.apply(LUMA.iter().zip(levels).map(|(share, level)| share * level).sum(), 1) as f32);
        } else {
            values.extend(order[..channels].iter().map(|&colour| range.apply(levels[colour], colour.min(2)) as f32));
        }
    }
    Ok(values)
}
