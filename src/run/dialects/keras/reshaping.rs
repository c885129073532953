//! Layers that rearrange, pad or crop each example. They drop masks.

use serde_json::Value;

use super::layer::{Compute, LayerSite, Table, of_input, valid};
use crate::error::{Error, Result};
use crate::operation::Layout;
use crate::run::array::Array;
use crate::run::kernels::{layout, slicing};

pub const TABLE: Table = &[
    ("Flatten", flatten),
    ("Reshape", |layer| {
        let target = valid("target_shape", layer.ints(&["target_shape"]))?;
        of_input(move |input| reshape_examples(input, &target))
    }),
    ("Permute", |layer| {
        let order = [vec![0], valid("dims", layer.ints(&["dims"]))?].concat();
        of_input(move |input| layout::transpose_by(input, &order))
    }),
    ("RepeatVector", |layer| {
        let count = layer.count("n")?;
        of_input(move |input| layout::tile(&layout::expand_dims(input, 1)?, &[1, count, 1]))
    }),
    ("ZeroPadding1D", |layer| pad(layer, 1)),
    ("ZeroPadding2D", |layer| pad(layer, 2)),
    ("ZeroPadding3D", |layer| pad(layer, 3)),
    ("Cropping1D", |layer| crop(layer, 1)),
    ("Cropping2D", |layer| crop(layer, 2)),
    ("Cropping3D", |layer| crop(layer, 3)),
];

fn reshape_examples(input: Array, target: &[i64]) -> Result<Array> {
    let batch = input.dims()[input.axis(0)?] as i64;
    layout::reshape(input, &[&[batch], target].concat())
}

/// Channels that come first are moved to the end, so that the next layer's weights suit either layout.
fn flatten(layer: LayerSite<'_>) -> Result<Compute> {
    let channels = Layout::of_keras(layer.call);
    of_input(move |input| {
        let (order, features) = (channels.channels_last((0..input.rank()).collect()), input.around(input.axis(0)?)[2]);
        reshape_examples(layout::transpose(input, &order)?, &[features as i64])
    })
}

/// Before and after each axis of the input. The setting has a pair or one number, for each spatial axis or for all.
fn margins(layer: LayerSite<'_>, key: &str, axes: usize) -> Result<Vec<[usize; 2]>> {
    let stated = &layer.config[key];
    let size = |value: &Value| u32::try_from(value.as_u64()?).ok().map(|size| size as usize);
    let of_axis = |axis: usize| {
        let per_axis = stated.as_array().filter(|list| list.len() == axes).map(|list| &list[axis]);
        let ends = per_axis.or((axes == 1 || !stated.is_array()).then_some(stated))?;
        match ends.as_array().map(Vec::as_slice) {
            Some([before, after]) => Some([size(before)?, size(after)?]),
            _ => Some([size(ends)?; 2]),
        }
    };
    let mut margins = valid(key, (0..axes).map(of_axis).collect::<Option<Vec<_>>>())?;
    margins.insert(if Layout::of_keras(layer.call) == Layout::ChannelsFirst { 0 } else { axes }, [0; 2]);
    margins.insert(0, [0; 2]);
    Ok(margins)
}

fn pad(layer: LayerSite<'_>, axes: usize) -> Result<Compute> {
    let margins = margins(layer, "padding", axes)?;
    of_input(move |input| layout::pad(input, &margins, None))
}

fn crop(layer: LayerSite<'_>, axes: usize) -> Result<Compute> {
    let margins = margins(layer, "cropping", axes)?;
    let origin: Vec<_> = margins.iter().map(|ends| ends[0]).collect();
    of_input(move |input| {
        let left = input.dims().iter().zip(&margins).map(|(size, [before, after])| size.checked_sub(before + after));
        let dims = left.collect::<Option<Vec<_>>>();
        slicing::block(
            &input,
            &origin,
            &dims.ok_or_else(|| Error::new(format!("{input} is smaller than its margins")))?,
        )
    })
}
