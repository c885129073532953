//! Where a window lies on an image at each of its places. Images have their channels last here, and always three
//! spatial axes: a sequence or a picture gets leading ones of size 1.

use std::ops::Range;

use super::layout;
use crate::error::{Error, Result};
use crate::operation::{Layout, Padding, Window};
use crate::run::array::Array;
use crate::run::memory;

const AXES: usize = 3;

#[derive(Clone, Copy)]
struct Axis {
    input: usize,
    output: usize,
    size: usize,
    stride: usize,
    dilation: usize,
    /// The padding at the start.
    before: usize,
}

pub struct Geometry {
    batch: usize,
    axes: [Axis; AXES],
    /// How many of the axes are the image's own.
    rank: usize,
}

/// Neighbouring elements of a window that lie on neighbouring pixels.
#[derive(Clone, Copy)]
pub struct Run {
    /// The index of the first within the window.
    pub tap: usize,
    /// The index of its pixel within the whole batch.
    pub pixel: usize,
    pub length: usize,
}

impl Axis {
    fn new(input: usize, size: usize, window: &Window, axis: usize) -> Result<Self> {
        let small = |number: i64, least: i32| match i32::try_from(number) {
            Ok(number) if number >= least => Ok(number as usize),
            _ => Err(Error::new(format!("its window cannot have a size, step or padding of {number}"))),
        };
        let (stride, dilation) = (small(window.strides[axis], 1)?, small(window.dilations[axis], 1)?);
        let reach = (small(size as i64, 1)? - 1).saturating_mul(dilation);
        let [before, after] = match &window.padding {
            Padding::Valid => [0, 0],
            Padding::Same => {
                let total = (input.div_ceil(stride).saturating_sub(1) * stride + reach + 1).saturating_sub(input);
                [total / 2, total - total / 2]
            }
            Padding::Causal => [reach, 0],
            Padding::Full => [reach, reach],
            Padding::Explicit(pairs) => [small(pairs[axis][0], 0)?, small(pairs[axis][1], 0)?],
        };
        let output = match (input + before + after + stride).checked_sub(reach + 1) {
            _ if input == 0 && window.padding == Padding::Same => 0,
            Some(room) => room / stride,
            None => return Err(Error::new(format!("a window of {} does not fit in {input}", reach + 1))),
        };
        Ok(Self { input, output, size, stride, dilation, before })
    }

    /// The elements of the window that lie on the image at one of its places.
    #[inline]
    fn taps(&self, place: usize) -> Range<usize> {
        let start = place * self.stride;
        let (first, end) = (self.before.saturating_sub(start), (self.input + self.before).saturating_sub(start));
        match self.dilation {
            1 => first..end.min(self.size),
            dilation => first.div_ceil(dilation)..end.div_ceil(dilation).min(self.size),
        }
    }

    #[inline]
    fn position(&self, place: usize, tap: usize) -> usize {
        place * self.stride + tap * self.dilation - self.before
    }
}

impl Geometry {
    /// For an image of these `dims`, and a window of these `sizes`.
    pub fn new(dims: &[usize], sizes: &[usize], window: &Window) -> Result<Self> {
        let rank = window.strides.len();
        if rank > AXES || dims.len() != rank + 2 || sizes.len() != rank {
            return Err(Error::new(format!(
                "a window over {rank} axes, of {sizes:?}, does not suit the shape {dims:?}"
            )));
        }
        let mut axes = [Axis { input: 1, output: 1, size: 1, stride: 1, dilation: 1, before: 0 }; AXES];
        for axis in 0..rank {
            axes[AXES - rank + axis] = Axis::new(dims[axis + 1], sizes[axis], window, axis)?;
        }
        let geometry = Self { batch: dims[0], axes, rank };
        memory::count(&geometry.output_dims(1)).and(memory::count(sizes))?;
        Ok(geometry)
    }

    pub fn output_dims(&self, channels: usize) -> Vec<usize> {
        let space = self.axes[AXES - self.rank..].iter().map(|axis| axis.output);
        [self.batch].into_iter().chain(space).chain([channels]).collect()
    }

    /// The number of elements of the window.
    pub fn area(&self) -> usize {
        self.axes.iter().map(|axis| axis.size).product()
    }

    /// Each place of the window is one pixel, and each pixel is one place.
    pub fn is_pointwise(&self) -> bool {
        self.axes.iter().all(|axis| (axis.size, axis.stride, axis.before, axis.output) == (1, 1, 0, axis.input))
    }

    /// Sets `runs` to the parts of the window that lie on the image, at a place that counts through the whole batch.
    #[inline]
    pub fn runs(&self, place: usize, runs: &mut Vec<Run>) {
        let [planes, rows, columns] = &self.axes;
        let (rest, x) = (place / columns.output, place % columns.output);
        let (rest, y) = (rest / rows.output, rest % rows.output);
        let (image, z) = (rest / planes.output, rest % planes.output);
        let across = columns.taps(x);
        let length = if columns.dilation == 1 { across.len() } else { 1 };
        runs.clear();
        for deep in planes.taps(z) {
            for down in rows.taps(y) {
                let line = (image * planes.input + planes.position(z, deep)) * rows.input + rows.position(y, down);
                let mut along = across.start;
                while along < across.end {
                    let tap = (deep * rows.size + down) * columns.size + along;
                    runs.push(Run { tap, pixel: line * columns.input + columns.position(x, along), length });
                    along += length;
                }
            }
        }
    }

    /// Copies what the window covers at each place from `first` on into a row of `out`, with zeros for padding.
    pub fn patches(&self, image: &[f32], channels: usize, first: usize, out: &mut [f32]) {
        let (area, mut runs) = (self.area(), Vec::new());
        for (place, patch) in (first..).zip(out.chunks_exact_mut((area * channels).max(1))) {
            self.runs(place, &mut runs);
            if runs.len() * runs.first().map_or(0, |run| run.length) < area {
                patch.fill(0.0);
            }
            for run in &runs {
                let count = run.length * channels;
                patch[run.tap * channels..][..count].copy_from_slice(&image[run.pixel * channels..][..count]);
            }
        }
    }
}

pub fn to_channels_last(image: Array, layout: Layout) -> Result<Array> {
    let order = layout.channels_last((0..image.rank()).collect());
    layout::transpose(image, &order)
}

pub fn from_channels_last(image: Array, layout: Layout) -> Result<Array> {
    let mut order: Vec<_> = (0..image.rank()).collect();
    if layout == Layout::ChannelsFirst && order.len() > 1 {
        order[1..].rotate_right(1);
    }
    layout::transpose(image, &order)
}

/// How many places a core takes at a time, if each has this many channels.
pub fn places_per_task(channels: usize) -> usize {
    (1usize << 13).div_ceil(channels.max(1))
}
