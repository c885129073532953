//! The depthwise convolution, which has too little arithmetic for each value to gain from a matrix product.

use super::gemm::{self, Finish};
use super::parallel::in_parts;
use super::window::{Geometry, Tap, places_per_task};
use crate::error::Result;

/// The image, the filter and the result all have `channels` as their last axis.
pub struct Depthwise<'a> {
    pub geometry: &'a Geometry,
    pub image: &'a [f32],
    pub filter: &'a [f32],
    pub channels: usize,
    pub finish: Finish<'a>,
}

impl Depthwise<'_> {
    pub fn compute(&self, out: &mut [f32]) -> Result<()> {
        let places = places_per_task(self.channels);
        in_parts(out, places * self.channels, &|task, out, _| {
            convolve_places(self, task * places, out);
            Ok(())
        })
    }

    /// Computes one pixel's channels from `start` on, `LANES` at a time, so that their sums stay in registers. Returns
    /// the first channel that is left.
    #[inline(always)]
    fn sum_lanes<const LANES: usize>(&self, taps: &[Tap], mut start: usize, out: &mut [f32]) -> usize {
        while start + LANES <= out.len() {
            let mut sums = [0.0; LANES];
            if let Some(bias) = self.finish.bias {
                sums.copy_from_slice(&bias[start..][..LANES]);
            }
            for tap in taps {
                let (values, weights) =
                    (&self.image[tap.image + start..][..LANES], &self.filter[tap.filter + start..][..LANES]);
                let mut lane = 0;
                while lane < LANES {
                    sums[lane] += values[lane] * weights[lane];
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
fn convolve_places<'a>(task: &Depthwise<'a>, first: usize, out: &mut [f32]) {
    let mut walk = task.geometry.walk(first, task.channels);
    for pixel in out.chunks_exact_mut(task.channels) {
        let taps = walk.next_place();
        let done = task.sum_lanes::<64>(taps, 0, pixel);
        let done = task.sum_lanes::<32>(taps, done, pixel);
        let done = task.sum_lanes::<8>(taps, done, pixel);
        task.sum_lanes::<1>(taps, done, pixel);
    }
    gemm::clamp(out, task.finish.bounds);
}
