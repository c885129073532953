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

/// An element of a window: where its channels start in the batch of images, and in a filter or a patch.
#[derive(Clone, Copy)]
pub struct Tap {
    pub image: usize,
    pub filter: usize,
}

pub struct Walk<'a> {
    geometry: &'a Geometry,
    channels: usize,
    place: usize,
    /// For this many more places the window only moves along its row, clear of the edges.
    repeats: usize,
    taps: Vec<Tap>,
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

    /// Goes through the places of the whole batch from `first` on, for an image with this many channels.
    pub fn walk(&self, first: usize, channels: usize) -> Walk<'_> {
        Walk { geometry: self, channels, place: first, repeats: 0, taps: Vec::new() }
    }

    /// Copies what the window covers at each place from `first` on into a row of `out`.
    pub fn patches<T: Copy>(&self, image: &[T], channels: usize, padding: T, first: usize, out: &mut [T]) {
        let (area, mut walk, is_dense) = (self.area(), self.walk(first, channels), self.axes[AXES - 1].dilation == 1);
        for patch in out.chunks_exact_mut((area * channels).max(1)) {
            let taps = walk.next_place();
            if taps.len() == area && is_dense {
                let across = self.axes[AXES - 1].size;
                for (line, tap) in patch.chunks_exact_mut(across * channels).zip(taps.iter().step_by(across)) {
                    line.copy_from_slice(&image[tap.image..][..across * channels]);
                }
                continue;
            }
            patch.fill(padding);
            for tap in taps {
                patch[tap.filter..][..channels].copy_from_slice(&image[tap.image..][..channels]);
            }
        }
    }
}

impl Walk<'_> {
    /// The elements of the window that lie on the image at the next place.
    #[inline]
    pub fn next_place(&mut self) -> &[Tap] {
        if self.repeats == 0 {
            self.find_taps();
        } else {
            let step = self.geometry.axes[AXES - 1].stride * self.channels;
            self.taps.iter_mut().for_each(|tap| tap.image += step);
            self.repeats -= 1;
        }
        self.place += 1;
        &self.taps
    }

    fn find_taps(&mut self) {
        let ([planes, rows, columns], channels) = (&self.geometry.axes, self.channels);
        let (rest, x) = (self.place / columns.output, self.place % columns.output);
        let (rest, y) = (rest / rows.output, rest % rows.output);
        let (image, z) = (rest / planes.output, rest % planes.output);
        let across = columns.taps(x);
        self.taps.clear();
        for deep in planes.taps(z) {
            for down in rows.taps(y) {
                let line = (image * planes.input + planes.position(z, deep)) * rows.input + rows.position(y, down);
                self.taps.extend(across.clone().map(|along| Tap {
                    image: (line * columns.input + columns.position(x, along)) * channels,
                    filter: ((deep * rows.size + down) * columns.size + along) * channels,
                }));
            }
        }
        if across.len() == columns.size {
            let room = columns.input - 1 - columns.position(x, columns.size - 1);
            self.repeats = (room / columns.stride).min(columns.output - 1 - x);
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
