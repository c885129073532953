//! Convolutions and dense layers from 8-bit levels to 8-bit levels, which most quantised models consist of.
//!
//! They give the same results as `integer_layers`, but only a tile of sums at a time is wider than a byte.

use std::borrow::Cow;

use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions, QuantParams};
use rten_tensor::NdTensorView;

use super::fixed_point::sign_flip;
use super::gemm::{fault, tile_rows};
use super::parallel::{Scratch, in_parts};
use super::rescale::{Period, Rescaling};
use super::window::{Geometry, Tap, places_per_task};
use crate::error::Result;
use crate::run::array::Array;
use crate::run::memory;

thread_local! {
    static EXECUTOR: GemmExecutor<u8, i8, i32> = GemmExecutor::new();
}

/// Levels as uint8: int8 ones are 128 more.
#[derive(Clone, Copy)]
pub struct Bytes<'a> {
    stored: &'a [u8],
    flip: u8,
    zero: u8,
}

impl<'a> Bytes<'a> {
    /// `None` unless the array has 8-bit levels, with this zero among them.
    pub fn of(array: &'a Array, zero: i64) -> Option<Self> {
        let flip = sign_flip(array.dtype())?;
        let zero = u8::try_from(zero.saturating_add(flip.into())).ok()?;
        (array.count() > 0).then_some(Self { stored: array.bytes(), flip, zero })
    }

    #[inline(always)]
    fn distance(&self, byte: u8) -> i16 {
        i16::from(byte ^ self.flip) - i16::from(self.zero)
    }
}

/// Some processors add pairs of products in 16 bits, where they may not fit.
pub fn has_exact_products() -> bool {
    EXECUTOR.with(|executor| !executor.may_saturate())
}

pub struct ByteLayer<'a> {
    pub input: Bytes<'a>,
    pub weights: Bytes<'a>,
    pub rescaling: &'a Rescaling,
    pub bias: Option<&'a Array>,
}

impl ByteLayer<'_> {
    fn start(&self, dims: &[usize]) -> Result<(Array, usize, Period<'_>)> {
        let output = Array::zeros(self.rescaling.output.dtype, dims)?;
        let channels = output.last_dims::<1>()?.1[0].max(1);
        Ok((output, channels, self.rescaling.period(channels, self.bias)?))
    }

    /// The weights have a row for each of the output's `channels`.
    pub fn convolve(&self, geometry: &Geometry, channels: usize) -> Result<Array> {
        self.multiply(Some(geometry).filter(|geometry| !geometry.is_pointwise()), &geometry.output_dims(channels))
    }

    /// The output has these `dims`, and the weights have a row for each index of the last.
    pub fn dense(&self, dims: &[usize]) -> Result<Array> {
        self.multiply(None, dims)
    }

    fn multiply(&self, geometry: Option<&Geometry>, dims: &[usize]) -> Result<Array> {
        let (mut output, width, period) = self.start(dims)?;
        let (rows, depth) = (output.count() / width, self.weights.stored.len() / width);
        let signed: Cow<'_, [u8]> = match self.weights.flip {
            0 => self.weights.stored.iter().map(|byte| byte ^ 128).collect(),
            _ => self.weights.stored.into(),
        };
        let weights = bytemuck::cast_slice(&signed);
        let weights =
            NdTensorView::<i8, 2>::from_slice_with_strides([depth, width], weights, [1, depth]).map_err(fault)?;
        let zeros = vec![(self.weights.zero ^ 128) as i8; width];
        let (b_quant, each) = (QuantParams { zero_point: &zeros }, tile_rows(rows, depth, width));
        memory::require_room(each.saturating_mul(depth + 4 * width), 1)?;
        let pack = |executor: &GemmExecutor<u8, i8, i32>| executor.prepack_b_quantized(weights, b_quant).map_err(fault);
        let packed = (each < rows).then(|| EXECUTOR.with(pack)).transpose()?;
        let right = packed.as_ref().map_or(GemmInputB::Unpacked(weights), GemmInputB::Packed);
        let tile = |index: usize, out: &mut [u8], Scratch { bytes: left, sums, .. }: &mut Scratch| {
            let count = out.len() / width;
            left.resize(count * depth, 0);
            sums.resize(out.len(), 0);
            self.copy_rows(geometry, index * each, depth, left);
            let zeros = vec![self.input.zero; count];
            let (a_quant, b_quant) = (Some(QuantParams { zero_point: &zeros }), packed.is_none().then_some(b_quant));
            let options = GemmOptions { a_quant, b_quant, ..GemmOptions::default() };
            let left = GemmInputA::Unpacked(NdTensorView::from_data([count, depth], &left[..]));
            EXECUTOR.with(|executor| executor.gemm(sums, left, right, options)).map_err(fault)?;
            period.rescale_in_parallel(sums, out)
        };
        in_parts(output.bytes_mut()?, each * width, &tile)?;
        Ok(output)
    }

    fn copy_rows(&self, geometry: Option<&Geometry>, first: usize, depth: usize, out: &mut [u8]) {
        let Bytes { stored, flip, zero } = self.input;
        match geometry {
            Some(geometry) => geometry.patches(stored, depth / geometry.area(), zero ^ flip, first, out),
            None => out.copy_from_slice(&stored[first * depth..][..out.len()]),
        }
        out.iter_mut().for_each(|byte| *byte ^= flip);
    }

    /// The image, the filter and the output all have the same channels, as their last axis.
    pub fn depthwise(&self, geometry: &Geometry, channels: usize) -> Result<Array> {
        let (mut output, _, period) = self.start(&geometry.output_dims(channels))?;
        let filter: Vec<_> = self.weights.stored.iter().map(|&byte| self.weights.distance(byte)).collect();
        let (task, places) =
            (Depthwise { geometry, image: self.input, filter: &filter, channels }, places_per_task(channels));
        in_parts(output.bytes_mut()?, places * channels, &|index, out, Scratch { sums, .. }| {
            sums.resize(out.len(), 0);
            convolve_places(&task, index * places, sums);
            period.rescale(sums, out);
            Ok(())
        })?;
        Ok(output)
    }
}

struct Depthwise<'a> {
    geometry: &'a Geometry,
    image: Bytes<'a>,
    filter: &'a [i16],
    channels: usize,
}

impl Depthwise<'_> {
    /// As for floats, in `depthwise`.
    #[inline(always)]
    fn sum_lanes<const LANES: usize>(&self, taps: &[Tap], mut start: usize, out: &mut [i32]) -> usize {
        while start + LANES <= out.len() {
            let mut sums = [0i32; LANES];
            for tap in taps {
                let (levels, weights) =
                    (&self.image.stored[tap.image + start..][..LANES], &self.filter[tap.filter + start..][..LANES]);
                let mut lane = 0;
                while lane < LANES {
                    let product = i32::from(self.image.distance(levels[lane])) * i32::from(weights[lane]);
                    sums[lane] = sums[lane].wrapping_add(product);
                    lane += 1;
                }
            }
            out[start..][..LANES].copy_from_slice(&sums);
            start += LANES;
        }
        start
    }
}

#[multiversion::multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
fn convolve_places<'a>(task: &Depthwise<'a>, first: usize, out: &mut [i32]) {
    let mut walk = task.geometry.walk(first, task.channels);
    for pixel in out.chunks_exact_mut(task.channels) {
        let taps = walk.next_place();
        let done = task.sum_lanes::<64>(taps, 0, pixel);
        let done = task.sum_lanes::<32>(taps, done, pixel);
        let done = task.sum_lanes::<8>(taps, done, pixel);
        task.sum_lanes::<1>(taps, done, pixel);
    }
}
