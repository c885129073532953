//! Pooling, in a window or over whole images.

use super::parallel::in_parts;
use super::reduce::{Reduction, reduce};
use super::unary;
use super::window::{Geometry, from_channels_last, places_per_task, to_channels_last};
use crate::error::{Error, Result};
use crate::operation::{GlobalPool, Layout, Pool, Window};
use crate::ops::Reducer;
use crate::run::array::Array;
use crate::run::memory;

/// The sizes of a window that has them stated.
pub fn sizes_of(window: &Window) -> Result<Vec<usize>> {
    let sizes = window.sizes.iter().map(|size| usize::try_from(size.known()?).ok());
    sizes.collect::<Option<_>>().ok_or_else(|| Error::new("its window has no valid size"))
}

/// It is computed in `f32`, and the result is left so.
pub fn pool(pool: &Pool, image: Array) -> Result<Array> {
    let image = to_channels_last(image, pool.window.layout)?;
    let geometry = Geometry::new(image.dims(), &sizes_of(&pool.window)?, &pool.window)?;
    let (pixels, (_, [channels])) = (image.to::<f32>()?, image.last_dims()?);
    let (dims, places) = (geometry.output_dims(channels), places_per_task(channels));
    let mut out = memory::zeros(&dims)?;
    in_parts(&mut out, places * channels, &|task, out, _| {
        pool_places(&geometry, pool.reducer, &pixels, channels, task * places, out);
        Ok(())
    })?;
    from_channels_last(Array::new(&dims, out)?, pool.window.layout)
}

#[multiversion::multiversion(targets("x86_64+avx2"))]
fn pool_places(geometry: &Geometry, reducer: Reducer, image: &[f32], channels: usize, first: usize, out: &mut [f32]) {
    let mut walk = geometry.walk(first, channels);
    for out in out.chunks_exact_mut(channels) {
        let taps = walk.next_place();
        out.fill(if reducer == Reducer::Max { f32::NEG_INFINITY } else { 0.0 });
        for tap in taps {
            let pairs = out.iter_mut().zip(&image[tap.image..][..channels]);
            match reducer {
                Reducer::Max => pairs.for_each(|(most, &x)| *most = if x > *most || x.is_nan() { x } else { *most }),
                Reducer::Average => pairs.for_each(|(sum, x)| *sum += x),
                Reducer::L2 => pairs.for_each(|(sum, x)| *sum += x * x),
            }
        }
        let count = taps.len() as f32;
        match reducer {
            Reducer::Max => {}
            Reducer::Average => out.iter_mut().for_each(|sum| *sum /= count),
            Reducer::L2 => out.iter_mut().for_each(|sum| *sum = (*sum / count).sqrt()),
        }
    }
}

pub fn global(pool: &GlobalPool, image: Array) -> Result<Array> {
    if image.rank() != pool.axes + 2 {
        return Err(Error::new(format!("expected a tensor of rank {}, but got {image}", pool.axes + 2)));
    }
    let axes: Vec<i64> = (if pool.layout == Layout::ChannelsFirst { 2 } else { 1 }..).take(pool.axes).collect();
    match pool.reducer {
        Reducer::Max => reduce(image, Reduction::Max, &axes, pool.keeps_axes),
        Reducer::Average => reduce(image, Reduction::Mean, &axes, pool.keeps_axes),
        Reducer::L2 => unary::SQRT.apply(reduce(unary::SQUARE.apply(image)?, Reduction::Mean, &axes, pool.keeps_axes)?),
    }
}
