//! Convolutions of `f32` images that have their channels last.

use super::broadcast::broadcast_to;
use super::depthwise::Depthwise;
use super::gemm::{self, Finish, Matrix, Rows};
use super::layout;
use super::matmul::matmul;
use super::window::Geometry;
use crate::error::{Error, Result};
use crate::operation::{FilterLayout, Window};
use crate::run::array::Array;
use crate::run::memory;

/// A transposed convolution spreads this many values at a time.
const SPREAD_ELEMENTS: usize = 1 << 19;
/// A filter with this many taps over a single channel is one of signal processing. Outside its band the products cancel,
/// and a logarithm that follows would magnify what rounding leaves of them.
const SIGNAL_FILTER_TAPS: usize = 128;

/// The weights as they are stored, and the meaning of their axes.
pub struct Filter {
    array: Array,
    layout: FilterLayout,
    pub sizes: Vec<usize>,
    /// The input channels that it takes.
    depth: usize,
    outputs: usize,
}

impl Filter {
    pub fn new(array: Array, layout: FilterLayout) -> Result<Self> {
        let (sizes, depth, outputs) = match (layout, array.dims()) {
            (FilterLayout::SpaceInOut, [sizes @ .., depth, outputs])
            | (FilterLayout::SpaceOutIn, [sizes @ .., outputs, depth])
            | (FilterLayout::OutSpaceIn, [outputs, sizes @ .., depth])
            | (FilterLayout::OutInSpace, [outputs, depth, sizes @ ..]) => (sizes.to_vec(), *depth, *outputs),
            _ => return Err(Error::new(format!("{array} is no filter"))),
        };
        Ok(Self { array, layout, sizes, depth, outputs })
    }

    /// The weights in the order of the window, the inputs and the outputs, or with the last two swapped.
    fn arranged(&self, has_outputs_last: bool) -> Result<Array> {
        let axes = self.sizes.len();
        let (space, depth, outputs) = match self.layout {
            FilterLayout::SpaceInOut | FilterLayout::PerPosition => (0, axes, axes + 1),
            FilterLayout::SpaceOutIn => (0, axes + 1, axes),
            FilterLayout::OutSpaceIn => (1, axes + 1, 0),
            FilterLayout::OutInSpace => (2, 1, 0),
        };
        let channels = if has_outputs_last { [depth, outputs] } else { [outputs, depth] };
        layout::transpose(self.array.clone(), &(space..space + axes).chain(channels).collect::<Vec<_>>())
    }

    fn misfit(&self, image: &Array) -> Error {
        Error::new(format!("the filter {} does not suit the input {image}", self.array))
    }
}

fn channels_of(image: &Array) -> Result<usize> {
    Ok(image.last_dims::<1>()?.1[0])
}

fn require_bias(finish: Finish<'_>, channels: usize) -> Result<()> {
    match finish.bias {
        Some(bias) if bias.len() != channels => {
            Err(Error::new(format!("a bias of {} values does not suit {channels} channels", bias.len())))
        }
        _ => Ok(()),
    }
}

/// An image with more channels than the filter takes is split into groups.
pub fn convolve(image: &Array, filter: &Filter, window: &Window, finish: Finish<'_>) -> Result<Array> {
    let (geometry, channels) = (Geometry::new(image.dims(), &filter.sizes, window)?, channels_of(image)?);
    require_bias(finish, filter.outputs)?;
    if channels != filter.depth {
        return convolve_groups(image, filter, window, finish);
    }
    // TFLite's filters are the transposed matrix already.
    let is_transposed = filter.layout == FilterLayout::OutSpaceIn;
    let weights = if is_transposed { filter.array.clone() } else { filter.arranged(true)? };
    let (pixels, weights) = (image.to::<f32>()?, weights.to::<f32>()?);
    let matrix = Matrix { is_transposed, ..Matrix::new(&weights, geometry.area() * channels, filter.outputs) };
    let patches = |first: usize, out: &mut [f32]| geometry.patches(&pixels, channels, 0.0, first, out);
    let rows = if geometry.is_pointwise() { Rows::Stored(&pixels) } else { Rows::Made(&patches) };
    let dims = geometry.output_dims(filter.outputs);
    let mut out = memory::zeros(&dims)?;
    if channels == 1 && geometry.area() >= SIGNAL_FILTER_TAPS {
        gemm::multiply_rows_precisely(&patches, matrix, finish, &mut out)?;
    } else {
        gemm::multiply_rows(rows, matrix, finish, &mut out)?;
    }
    Array::new(&dims, out)
}

fn convolve_groups(image: &Array, filter: &Filter, window: &Window, finish: Finish<'_>) -> Result<Array> {
    let channels = channels_of(image)?;
    let groups = channels.checked_div(filter.depth).unwrap_or(0);
    if groups == 0 || groups * filter.depth != channels || !filter.outputs.is_multiple_of(groups) {
        return Err(filter.misfit(image));
    }
    let (weights, each) = (filter.arranged(true)?, filter.outputs / groups);
    if filter.depth == 1 {
        return depthwise(image, &Filter::new(weights, FilterLayout::SpaceInOut)?, window, finish);
    }
    let mut results = Vec::new();
    for (part, weights) in
        layout::split_evenly(image, -1, groups)?.iter().zip(layout::split_evenly(&weights, -1, groups)?)
    {
        let finish = Finish { bias: finish.bias.map(|bias| &bias[results.len() * each..][..each]), ..finish };
        results.push(convolve(part, &Filter::new(weights, FilterLayout::SpaceInOut)?, window, finish)?);
    }
    layout::concat(results, -1)
}

pub fn depthwise(image: &Array, filter: &Filter, window: &Window, finish: Finish<'_>) -> Result<Array> {
    let (geometry, own) = (Geometry::new(image.dims(), &filter.sizes, window)?, channels_of(image)?);
    let channels = filter.depth * filter.outputs;
    if own == 0 || !channels.is_multiple_of(own) {
        return Err(filter.misfit(image));
    }
    require_bias(finish, channels)?;
    let repeated = broadcast_to(layout::expand_dims(image.clone(), -1)?, &[image.dims(), &[channels / own]].concat())?;
    let (weights, dims) = (filter.arranged(true)?, geometry.output_dims(channels));
    let mut out = memory::zeros(&dims)?;
    Depthwise { geometry: &geometry, image: &repeated.to()?, filter: &weights.to()?, channels, finish }
        .compute(&mut out)?;
    Array::new(&dims, out)
}

/// Spreads each pixel over the window, in an image whose spatial axes have the sizes `space`. This is the gradient of
/// the convolution that would take that image to this one.
pub fn transposed(image: &Array, filter: &Filter, window: &Window, space: &[usize]) -> Result<Array> {
    let channels = filter.outputs;
    let dims = [image.dims().get(..1).unwrap_or_default(), space, &[channels]].concat();
    let mut out = memory::zeros::<f32>(&dims)?;
    let geometry = Geometry::new(&dims, &filter.sizes, window)?;
    if geometry.output_dims(filter.depth) != image.dims() {
        return Err(Error::new(format!("{image} cannot be spread to the shape {dims:?} by {}", filter.array)));
    }
    let (weights, width) = (filter.arranged(false)?, geometry.area() * channels);
    let (pixels, weights) = (image.to::<f32>()?, weights.to::<f32>()?);
    let matrix = Matrix { is_transposed: true, ..Matrix::new(&weights, filter.depth, width) };
    let (places, mut walk) = (SPREAD_ELEMENTS.div_ceil(width.max(1)), geometry.walk(0, channels));
    for part in pixels.chunks((places * filter.depth).max(1)) {
        let mut spread = memory::zeros(&[part.len() / filter.depth, width])?;
        gemm::multiply_rows(Rows::Stored(part), matrix, Finish::default(), &mut spread)?;
        for patch in spread.chunks_exact(width.max(1)) {
            for tap in walk.next_place() {
                let sums = &mut out[tap.image..][..channels];
                sums.iter_mut().zip(&patch[tap.filter..]).for_each(|(sum, value)| *sum += value);
            }
        }
    }
    Array::new(&dims, out)
}

/// What the window covers at each place, along the last axis.
pub fn patches(image: &Array, sizes: &[usize], window: &Window) -> Result<Array> {
    let (geometry, channels) = (Geometry::new(image.dims(), sizes, window)?, channels_of(image)?);
    let dims = geometry.output_dims(memory::count(&[geometry.area(), channels])?);
    let mut out = memory::zeros(&dims)?;
    geometry.patches(&image.to()?, channels, 0.0, 0, &mut out);
    Array::new(&dims, out)
}

/// A locally connected layer, whose filter has a matrix for each place.
pub fn local(image: &Array, filter: &Array, sizes: &[usize], window: &Window) -> Result<Array> {
    let ([places, depth, outputs], patches) = (filter.dims_of_rank()?, patches(image, sizes, window)?);
    let mut dims = patches.dims().to_vec();
    let product = matmul(&patches.reshaped(&[dims[0], places, 1, depth])?, filter, [false; 2])?;
    dims[image.rank() - 1] = outputs;
    product.reshaped(&dims)
}
