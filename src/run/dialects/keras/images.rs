//! Layers that resize, as `tf.image.resize` does.

use super::layer::{Compute, LayerSite, Table, of_input, valid};
use crate::error::Result;
use crate::operation::Layout;
use crate::run::array::Array;
use crate::run::kernel::unsupported;
use crate::run::kernels::broadcast::broadcast_to;
use crate::run::kernels::resize::{self, Filter, Grid, Method};
use crate::run::kernels::window::{from_channels_last, to_channels_last};
use crate::run::kernels::{layout, slicing};

pub const TABLE: Table = &[
    ("UpSampling1D", |layer| upsample(layer, 1)),
    ("UpSampling2D", |layer| upsample(layer, 2)),
    ("UpSampling3D", |layer| upsample(layer, 3)),
    ("Resizing", resizing),
    ("CenterCrop", centre_crop),
];

#[derive(Clone, Copy)]
pub enum Interpolation {
    Plain(Method, Grid),
    /// Perhaps with antialiasing.
    Filtered(Filter, bool),
}

impl Interpolation {
    pub fn named(name: Option<&str>, antialiases: bool) -> Result<Self> {
        let plain = |method| Ok(Self::Plain(method, Grid::HALF_PIXEL));
        let filter = match name.unwrap_or("bilinear") {
            "nearest" => return plain(Method::Nearest),
            "area" => return plain(Method::Area),
            "bilinear" if !antialiases => return plain(Method::Bilinear),
            "bicubic" if !antialiases => return plain(Method::Bicubic),
            "bilinear" => Filter::Triangle,
            "bicubic" => Filter::KeysCubic,
            other => valid("interpolation", resize::FILTERS.iter().find(|filter| filter.0 == other))?.1,
        };
        Ok(Self::Filtered(filter, antialiases))
    }

    /// For a batch or a single image.
    pub fn apply(self, images: Array, size: [usize; 2]) -> Result<Array> {
        let is_single = images.rank() == 3;
        let images = if is_single { layout::expand_dims(images, 0)? } else { images };
        let [_, height, width, _] = images.dims_of_rank()?;
        let resized = match self {
            Self::Plain(method, grid) => resize::resize(&images, size, method, grid),
            Self::Filtered(filter, antialiases) => {
                let scales = [size[0] as f32 / height as f32, size[1] as f32 / width as f32];
                resize::scale_and_translate(&images, size, [scales, [0.0; 2]], filter, antialiases)
            }
        }?;
        if is_single { layout::squeeze(resized, &[0]) } else { Ok(resized) }
    }
}

fn with_channels_last(
    layer: LayerSite<'_>,
    change: impl Fn(Array) -> Result<Array> + Send + Sync + 'static,
) -> Result<Compute> {
    let channels = Layout::of_keras(layer.call);
    of_input(move |images| from_channels_last(change(to_channels_last(images, channels)?)?, channels))
}

fn upsample(layer: LayerSite<'_>, axes: usize) -> Result<Compute> {
    let factors = valid("size", layer.per_axis(&["size", "length"], axes))?;
    let factors: Vec<_> = factors.into_iter().map(|factor| factor as usize).collect();
    let name = layer.config["interpolation"].as_str().filter(|&name| axes == 2 && name != "nearest");
    let interpolation = name.map(|name| Interpolation::named(Some(name), false)).transpose()?;
    with_channels_last(layer, move |images| match interpolation {
        Some(interpolation) => {
            let [_, height, width, _] = images.dims_of_rank()?;
            interpolation.apply(images, [height.saturating_mul(factors[0]), width.saturating_mul(factors[1])])
        }
        None => (1..).zip(&factors).try_fold(images, |images, (axis, &factor)| repeat(images, axis, factor)),
    })
}

/// Each slice along an axis, so many times in a row.
pub fn repeat(array: Array, axis: i64, count: usize) -> Result<Array> {
    let axis = array.axis(axis)?;
    let ([outer, length, inner], mut dims) = (array.around(axis), array.dims().to_vec());
    dims[axis] = length.saturating_mul(count);
    broadcast_to(array.reshaped(&[outer, length, 1, inner])?, &[outer, length, count, inner])?.reshaped(&dims)
}

fn resizing(layer: LayerSite<'_>) -> Result<Compute> {
    layer.refuse_settings(&["pad_to_aspect_ratio"])?;
    let interpolation = Interpolation::named(layer.config["interpolation"].as_str(), layer.flag("antialias"))?;
    let (size, crops, dtype) =
        ([layer.count("height")?, layer.count("width")?], layer.flag("crop_to_aspect_ratio"), layer.dtype());
    with_channels_last(layer, move |mut images| {
        if crops {
            let (_, [height, width, _]) = images.last_dims()?;
            let fitting = |other: usize, axis: usize| {
                ((other as f64 * size[axis] as f64) as f32 / size[1 - axis] as f32) as usize
            };
            images = centre(&images, [height.min(fitting(width, 0)), width.min(fitting(height, 1))])?;
        }
        interpolation.apply(images, size)?.cast(dtype)
    })
}

fn centre_crop(layer: LayerSite<'_>) -> Result<Compute> {
    let (size, dtype) = ([layer.count("height")?, layer.count("width")?], layer.dtype());
    with_channels_last(layer, move |images| centre(&images, size)?.cast(dtype))
}

fn centre(images: &Array, size: [usize; 2]) -> Result<Array> {
    let (batch, [height, width, channels]) = images.last_dims()?;
    if height < size[0] || width < size[1] {
        return unsupported(format_args!("a crop of {size:?} from the smaller {images}"));
    }
    let origin = [&vec![0; batch.len()][..], &[(height - size[0]) / 2, (width - size[1]) / 2, 0]].concat();
    slicing::block(images, &origin, &[batch, &[size[0], size[1], channels]].concat())
}
