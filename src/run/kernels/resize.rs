//! Resampling batches of images that have their channels last.
//!
//! Every method is separable. Along one axis, each new pixel is a weighted sum of a few old ones, its taps. Positions are
//! worked out in single precision, as TensorFlow does, since that decides which pixel is the nearest.

use std::f32::consts::PI;

use super::gather::{gather, index_below};
use crate::error::{Error, Result};
use crate::run::array::Array;
use crate::run::memory;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Nearest,
    Bilinear,
    Bicubic,
    Area,
}

/// Where the new pixels lie among the old. With neither flag, the first pixels of the two coincide.
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    /// The last pixels coincide too.
    pub aligns_corners: bool,
    /// A pixel lies at the centre of its square.
    pub has_half_pixels: bool,
}

/// A function of the distance between two pixels, which weighs one for the other.
#[derive(Clone, Copy, Debug)]
pub enum Filter {
    Lanczos(f32),
    Gaussian,
    Box,
    Triangle,
    KeysCubic,
    MitchellCubic,
}

pub const FILTERS: &[(&str, Filter)] = &[
    ("lanczos1", Filter::Lanczos(1.0)),
    ("lanczos3", Filter::Lanczos(3.0)),
    ("lanczos5", Filter::Lanczos(5.0)),
    ("gaussian", Filter::Gaussian),
    ("box", Filter::Box),
    ("triangle", Filter::Triangle),
    ("keyscubic", Filter::KeysCubic),
    ("mitchellcubic", Filter::MitchellCubic),
];

/// Old pixels along one axis, each with its weight.
type Taps = Vec<(usize, f32)>;

impl Grid {
    pub const HALF_PIXEL: Self = Self { aligns_corners: false, has_half_pixels: true };

    fn scale(self, old: usize, new: usize) -> f32 {
        if self.aligns_corners && new > 1 { (old - 1) as f32 / (new - 1) as f32 } else { old as f32 / new as f32 }
    }

    fn position(self, index: usize, scale: f32) -> f32 {
        if self.has_half_pixels { (index as f32 + 0.5) * scale - 0.5 } else { index as f32 * scale }
    }

    fn nearest(self, index: usize, old: usize, new: usize) -> usize {
        let position = (index as f32 + if self.has_half_pixels { 0.5 } else { 0.0 }) * self.scale(old, new);
        (if self.aligns_corners { position.round() } else { position } as usize).min(old - 1)
    }
}

/// The nearest pixels keep their dtype. All other results are float32.
pub fn resize(images: &Array, size: [usize; 2], method: Method, grid: Grid) -> Result<Array> {
    let old = checked_size(images, size)?;
    let mut result = images.clone();
    for (axis, old, new) in [(2, old[1], size[1]), (1, old[0], size[0])] {
        let scale = grid.scale(old, new);
        result = match method {
            Method::Nearest => {
                let mut picked = memory::with_room(&[new])?;
                picked.extend((0..new).map(|index| grid.nearest(index, old, new) as i64));
                gather(&result, &Array::vector(picked)?, axis as i64, 0)
            }
            Method::Bilinear => resample(&result, axis, new, &|index| linear(grid.position(index, scale), old)),
            Method::Bicubic => {
                resample(&result, axis, new, &|index| cubic(grid.position(index, scale), old, grid.has_half_pixels))
            }
            Method::Area => resample(&result, axis, new, &|index| covered(index, scale, old)),
        }?;
    }
    Ok(result)
}

/// A height and a width.
pub fn size_of(array: &Array) -> Result<[usize; 2]> {
    array.sizes()?.try_into().map_err(|_| Error::new(format!("expected a height and a width, but got {array}")))
}

fn checked_size(images: &Array, new: [usize; 2]) -> Result<[usize; 2]> {
    let [batch, height, width, channels] = images.dims_of_rank()?;
    if [height, width, channels, new[0], new[1]].contains(&0) {
        return Err(Error::new(format!("{images} cannot be resized to {new:?}")));
    }
    memory::require_room(memory::count(&[batch.max(1), new[0], new[1], channels])?, 1)?;
    Ok([height, width])
}

fn resample(images: &Array, axis: usize, new: usize, taps: &dyn Fn(usize) -> Taps) -> Result<Array> {
    let ([outer, old, inner], mut dims) = (images.around(axis), images.dims().to_vec());
    dims[axis] = new;
    let (source, mut out) = (images.to::<f32>()?, memory::zeros::<f32>(&dims)?);
    if out.is_empty() {
        return Array::new(&dims, out);
    }
    for index in 0..new {
        for (from, weight) in taps(index) {
            for line in 0..outer {
                let (to, from) = ((line * new + index) * inner, (line * old + from) * inner);
                for offset in 0..inner {
                    out[to + offset] += weight * source[from + offset];
                }
            }
        }
    }
    Array::new(&dims, out)
}

fn within(position: f32, size: usize) -> usize {
    (position as usize).min(size - 1)
}

fn linear(position: f32, size: usize) -> Taps {
    let share = position - position.floor();
    vec![(within(position.floor(), size), 1.0 - share), (within(position.ceil(), size), share)]
}

/// TensorFlow tabulates the weights at 1,024 points. With half pixels it leaves out the taps that are beyond the edge,
/// and otherwise it repeats the edge, with a sharper curve.
fn cubic(position: f32, size: usize, has_half_pixels: bool) -> Taps {
    let (first, share) = (position.floor(), ((position - position.floor()) * 1024.0).round_ties_even() / 1024.0);
    let steps = [-1.0f32, 0.0, 1.0, 2.0].into_iter();
    let kept = steps.filter(|step| !has_half_pixels || (0.0..size as f32).contains(&(first + step)));
    let sharpness = if has_half_pixels { -0.5 } else { -0.75 };
    normalised(kept.map(|step| (within(first + step, size), keys((step - share).abs(), sharpness))).collect())
}

fn keys(x: f32, a: f32) -> f32 {
    if x < 1.0 {
        ((a + 2.0) * x - (a + 3.0)) * x * x + 1.0
    } else if x < 2.0 {
        ((a * x - 5.0 * a) * x + 8.0 * a) * x - 4.0 * a
    } else {
        0.0
    }
}

fn normalised(mut taps: Taps) -> Taps {
    let total: f32 = taps.iter().map(|tap| tap.1).sum();
    let factor = if total.abs() >= 1000.0 * f32::MIN_POSITIVE { 1.0 / total } else { 0.0 };
    taps.iter_mut().for_each(|tap| tap.1 *= factor);
    taps
}

/// Each old pixel counts for as much as the new one covers of it.
fn covered(index: usize, scale: f32, size: usize) -> Taps {
    if scale == 0.0 {
        return vec![(0, 1.0)];
    }
    let (start, end) = (index as f32 * scale, (index + 1) as f32 * scale);
    let tap = |at: usize| (at.min(size - 1), (end.min(at as f32 + 1.0) - start.max(at as f32)) / scale);
    (start as usize..end.ceil() as usize).map(tap).collect()
}

impl Filter {
    fn radius(self) -> f32 {
        match self {
            Self::Lanczos(radius) => radius,
            Self::Gaussian => 1.5,
            Self::Box | Self::Triangle => 1.0,
            Self::KeysCubic | Self::MitchellCubic => 2.0,
        }
    }

    fn weight(self, x: f32) -> f32 {
        match self {
            _ if x >= self.radius() => 0.0,
            Self::Lanczos(_) if x <= 1e-3 => 1.0,
            Self::Lanczos(radius) => radius * (PI * x).sin() * (PI * x / radius).sin() / (PI * PI * x * x),
            Self::Gaussian => (-2.0 * x * x).exp(),
            Self::Box if x == 0.5 => 0.5,
            Self::Box => f32::from(x < 0.5),
            Self::Triangle => 1.0 - x,
            Self::KeysCubic => keys(x, -0.5),
            Self::MitchellCubic if x >= 1.0 => ((-7.0 / 18.0 * x + 2.0) * x - 10.0 / 3.0) * x + 16.0 / 9.0,
            Self::MitchellCubic => (7.0 / 6.0 * x - 2.0) * x * x + 8.0 / 9.0,
        }
    }

    /// `centre` is measured from the edge of the image, and `spread` widens the filter.
    fn taps(self, centre: f32, spread: f32, size: usize) -> Taps {
        if !(0.0..=size as f32).contains(&centre) {
            return Vec::new();
        }
        let reach = self.radius() * spread;
        let span = within((centre - reach - 0.5).ceil(), size)..=within((centre + reach - 0.5).floor(), size);
        normalised(span.map(|at| (at, self.weight(((at as f32 + 0.5 - centre) * (1.0 / spread)).abs()))).collect())
    }
}

/// Moves what is at `x` to `x * scale + shift`, along the height and the width. To antialias is to widen the filter by
/// as much as the image shrinks.
pub fn scale_and_translate(
    images: &Array,
    size: [usize; 2],
    [scales, shifts]: [[f32; 2]; 2],
    filter: Filter,
    antialiases: bool,
) -> Result<Array> {
    let (old, mut result) = (checked_size(images, size)?, images.clone());
    for axis in 0..2 {
        let step = 1.0 / scales[axis];
        let (start, spread) = (-step * shifts[axis], if antialiases { step.max(1.0) } else { 1.0 });
        let taps = |index: usize| filter.taps((index as f32 + 0.5) * step + start, spread, old[axis]);
        result = resample(&result, axis + 1, size[axis], &taps)?;
    }
    Ok(result)
}

/// Each box is `[top, left, bottom, right]` as shares of the image that `owners` names. Its corners are those of the crop,
/// and what lies beyond the image is `outside`.
pub fn crop_and_resize(
    [images, boxes, owners]: [&Array; 3],
    size: [usize; 2],
    method: Method,
    outside: f32,
) -> Result<Array> {
    let (old, [batch, height, width, channels]) = (checked_size(images, size)?, images.dims_of_rank()?);
    let (corners, owners) = (boxes.to::<f32>()?, owners.integers()?);
    if corners.len() != 4 * owners.len() {
        return Err(Error::new(format!("expected {} boxes, but got {boxes}", owners.len())));
    }
    let taps = |corners: &[f32], axis: usize, index: usize| {
        let (start, end, last) = (corners[axis], corners[axis + 2], (old[axis] - 1) as f32);
        let position = match size[axis] {
            1 => 0.5 * (start + end) * last,
            count => start * last + index as f32 * ((end - start) * last / (count - 1) as f32),
        };
        match method {
            _ if !(0.0..=last).contains(&position) => Vec::new(),
            Method::Nearest => vec![(within(position.round(), old[axis]), 1.0)],
            _ => linear(position, old[axis]),
        }
    };
    let dims = [owners.len(), size[0], size[1], channels];
    let (source, mut out) = (images.to::<f32>()?, memory::zeros::<f32>(&dims)?);
    for ((crop, corners), &owner) in out.chunks_mut(size[0] * size[1] * channels).zip(corners.chunks(4)).zip(&*owners) {
        let image = index_below(owner, batch)?;
        for (row, line) in crop.chunks_mut(size[1] * channels).enumerate() {
            let rows = taps(corners, 0, row);
            for (column, pixel) in line.chunks_mut(channels).enumerate() {
                let columns = taps(corners, 1, column);
                if rows.is_empty() || columns.is_empty() {
                    pixel.fill(outside);
                }
                for &(y, above) in &rows {
                    for &(x, beside) in &columns {
                        let first = ((image * height + y) * width + x) * channels;
                        pixel.iter_mut().zip(&source[first..]).for_each(|(sum, value)| *sum += above * beside * value);
                    }
                }
            }
        }
    }
    Array::new(&dims, out)
}
