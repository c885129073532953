//! Images, detection, audio and Fourier transforms.

use crate::error::{Error, Result};
use crate::run::array::Array;
use crate::run::kernel::{Inputs, Kernel, Row, Site, many, one, row, unsupported};
use crate::run::kernels::colour::{self, Pixel};
use crate::run::kernels::detection::{self, Suppression};
use crate::run::kernels::resize::{self, Grid, Method};
use crate::run::kernels::{audio, fourier, layout, pictures, slicing};
use crate::tensor::DType;

pub const ROWS: &[Row] = &[
    row("ResizeBilinear", |site| resized(site, Method::Bilinear)),
    row("ResizeNearestNeighbor", |site| resized(site, Method::Nearest)),
    row("ResizeBicubic", |site| resized(site, Method::Bicubic)),
    row("ResizeArea", |site| resized(site, Method::Area)),
    row("ScaleAndTranslate", scale_and_translate),
    row("CropAndResize", crop_and_resize),
    row("NonMaxSuppression NonMaxSuppressionV2 NonMaxSuppressionV3 NonMaxSuppressionV4", |site| suppress(site, false)),
    row("NonMaxSuppressionV5", |site| suppress(site, true)),
    row("NonMaxSuppressionWithOverlaps", |_| one(suppress_overlaps)),
    row("CombinedNonMaxSuppression", suppress_by_class),
    row("RGBToHSV", |_| one(|inputs| colour::map_pixels(inputs.get(0)?, &colour::to_hsv))),
    row("HSVToRGB", |_| one(|inputs| colour::map_pixels(inputs.get(0)?, &colour::to_rgb))),
    row("AdjustHue", |_| adjust(colour::turn_hue)),
    row("AdjustSaturation", |_| adjust(colour::saturate)),
    row("AdjustContrastv2", |_| one(|mut inputs| colour::adjust_contrast(inputs.take(0)?, real(&inputs, 1)?))),
    row("DecodeJpeg DecodeAndCropJpeg DecodePng DecodeBmp", |site| decode(site, Frames::Only)),
    row("DecodeGif", |site| decode(site, Frames::Always)),
    row("DecodeImage", |site| {
        decode(site, if site.flag("expand_animations")? { Frames::AsStored } else { Frames::First })
    }),
    row("DecodeWav", |site| {
        let (channels, length) = (site.size("desired_channels").ok(), site.size("desired_samples").ok());
        many(move |inputs| audio::decode_wav(inputs.get(0)?.string()?, channels, length).map(Vec::from))
    }),
    row("AudioSpectrogram", |site| {
        let (window, stride, is_squared) =
            (site.size("window_size")?, site.size("stride")?, site.is_set("magnitude_squared"));
        one(move |inputs| audio::spectrogram(inputs.get(0)?, window, stride, is_squared))
    }),
    row("Mfcc", |site| {
        let mfcc = audio::Mfcc {
            limits: [site.float("lower_frequency_limit")?.into(), site.float("upper_frequency_limit")?.into()],
            bands: site.size("filterbank_channel_count")?,
            coefficients: site.size("dct_coefficient_count")?,
        };
        one(move |inputs| mfcc.apply(inputs.get(0)?, inputs.get(1)?.real()?))
    }),
    row("FFT", |site| transform(site, 1, false)),
    row("FFT2D", |site| transform(site, 2, false)),
    row("FFT3D", |site| transform(site, 3, false)),
    row("IFFT", |site| transform(site, 1, true)),
    row("IFFT2D", |site| transform(site, 2, true)),
    row("IFFT3D", |site| transform(site, 3, true)),
    row("RFFT RFFT2D RFFT3D", |site| real_transform(site, fourier::real_forward)),
    row("IRFFT IRFFT2D IRFFT3D", |site| real_transform(site, fourier::real_inverse)),
];

fn real(inputs: &Inputs, position: usize) -> Result<f32> {
    Ok(inputs.get(position)?.real()? as f32)
}

fn resized(site: &Site<'_>, method: Method) -> Result<Kernel> {
    let grid =
        Grid { aligns_corners: site.is_set("align_corners"), has_half_pixels: site.is_set("half_pixel_centers") };
    one(move |inputs| resize::resize(inputs.get(0)?, resize::size_of(inputs.get(1)?)?, method, grid))
}

fn scale_and_translate(site: &Site<'_>) -> Result<Kernel> {
    let (filter, antialiases) = (site.choice("kernel_type", resize::FILTERS)?, site.flag("antialias")?);
    one(move |inputs| {
        let [images, size, scales, shifts] = inputs.first()?;
        let motion = [pair(&scales)?, pair(&shifts)?];
        resize::scale_and_translate(&images, resize::size_of(&size)?, motion, filter, antialiases)
    })
}

fn pair(array: &Array) -> Result<[f32; 2]> {
    array.require_dims(&[2])?;
    array.to::<f32>().map(|values| [values[0], values[1]])
}

fn crop_and_resize(site: &Site<'_>) -> Result<Kernel> {
    let method = site.choice("method", &[("bilinear", Method::Bilinear), ("nearest", Method::Nearest)])?;
    let outside = site.float("extrapolation_value")?;
    one(move |inputs| {
        let [images, boxes, owners, size] = inputs.first()?;
        resize::crop_and_resize([&images, &boxes, &owners], resize::size_of(&size)?, method, outside)
    })
}

/// Each version of the op adds an input. The first has the overlap as an attribute.
fn suppression(inputs: &Inputs, stated_overlap: Option<f32>) -> Result<Suppression> {
    let optional = |position, default| inputs.optional(position).map_or(Ok(default), |_| real(inputs, position));
    let (max_overlap, sigma) = (stated_overlap.map_or_else(|| real(inputs, 3), Ok)?, optional(5, 0.0)?);
    Ok(Suppression {
        limit: inputs.integer(2)?.try_into().unwrap_or(0),
        max_overlap: if sigma > 0.0 { f32::INFINITY } else { max_overlap },
        min_score: optional(4, f32::MIN)?,
        sigma,
    })
}

fn suppress(site: &Site<'_>, gives_scores: bool) -> Result<Kernel> {
    let (stated_overlap, pads) = (site.float("iou_threshold").ok(), site.is_set("pad_to_max_output_size"));
    let ports = site.node.ports().len();
    many(move |inputs| {
        let [indices, scores, count] =
            suppression(&inputs, stated_overlap)?.apply(inputs.get(0)?, inputs.get(1)?, pads)?;
        Ok([indices].into_iter().chain(gives_scores.then_some(scores)).chain([count]).take(ports).collect())
    })
}

fn suppress_overlaps(inputs: Inputs) -> Result<Array> {
    let [count] = inputs.get(1)?.dims_of_rank()?;
    inputs.get(0)?.require_dims(&[count, count])?;
    let (overlaps, scores) = (inputs.get(0)?.to::<f32>()?, inputs.get(1)?.to::<f32>()?);
    let kept = suppression(&inputs, None)?.select(&scores, &|a, b| overlaps[a * count + b]);
    Array::vector(kept.iter().map(|&(index, _)| index as i32).collect())
}

fn suppress_by_class(site: &Site<'_>) -> Result<Kernel> {
    let (pads_per_class, clips) = (site.flag("pad_per_class")?, site.flag("clip_boxes")?);
    many(move |inputs| {
        let (limit, total, [_, _, classes]) =
            (inputs.get(2)?.size()?, inputs.get(3)?.size()?, inputs.get(1)?.dims_of_rank()?);
        let rule = Suppression { limit, max_overlap: real(&inputs, 4)?, min_score: real(&inputs, 5)?, sigma: 0.0 };
        let length = if pads_per_class { total.min(limit.saturating_mul(classes)) } else { total };
        detection::combined(&rule, [inputs.get(0)?, inputs.get(1)?], length, clips)
    })
}

fn adjust(change: fn(Pixel, f64) -> Pixel) -> Result<Kernel> {
    one(move |inputs| {
        let amount = inputs.get(1)?.real()?;
        colour::map_pixels(inputs.get(0)?, &|pixel| change(pixel, amount))
    })
}

/// Each decoder takes every format, and differs in what it does with the frames of a GIF.
#[derive(Clone, Copy)]
enum Frames {
    /// There must be just one.
    Only,
    First,
    AsStored,
    /// A still image becomes one frame.
    Always,
}

fn decode(site: &Site<'_>, frames: Frames) -> Result<Kernel> {
    if site.node.attr_int("ratio").is_some_and(|ratio| ratio != 1) {
        return unsupported("shrinking a JPEG while it is decoded");
    }
    if site.node.attr_bool("fancy_upscaling") == Some(false) {
        return unsupported("fancy_upscaling = false");
    }
    let channels = if site.has("channels") { site.size("channels")? } else { 0 };
    let dtype = site.dtype("dtype").unwrap_or(DType::Uint8);
    one(move |inputs| {
        let picture = pictures::decode(inputs.get(0)?.string()?, channels.min(4), dtype)?;
        let picture = match (frames, picture.rank()) {
            (Frames::Only, 4) => layout::squeeze(picture, &[0])?,
            (Frames::First, 4) => layout::squeeze(slicing::slice(&picture, &[0; 4], &[1, -1, -1, -1])?, &[0])?,
            (Frames::Always, 3) => layout::expand_dims(picture, 0)?,
            _ => picture,
        };
        match inputs.optional(1).map(Array::sizes).transpose()?.as_deref() {
            None => Ok(picture),
            Some(&[top, left, height, width]) => {
                slicing::block(&picture, &[top, left, 0], &[height, width, picture.dims()[2]])
            }
            Some(window) => Err(Error::new(format!("{window:?} is no window to crop"))),
        }
    })
}

fn transform(site: &Site<'_>, axes: usize, is_inverse: bool) -> Result<Kernel> {
    let dtype = site.output_dtype(0)?;
    one(move |mut inputs| fourier::transform(inputs.take(0)?, axes, is_inverse)?.cast(dtype))
}

fn real_transform(site: &Site<'_>, function: fn(Array, &[usize]) -> Result<Array>) -> Result<Kernel> {
    let dtype = site.output_dtype(0)?;
    one(move |mut inputs| function(inputs.take(0)?, &inputs.sizes(1)?)?.cast(dtype))
}
