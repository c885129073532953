//! Slicing, gathering and scattering.

use crate::error::Result;
use crate::run::array::Array;
use crate::run::kernel::{Inputs, Kernel, Row, Site, many, one, row, unsupported};
use crate::run::kernels::binary::{self, Binary};
use crate::run::kernels::gather::{self, Places};
use crate::run::kernels::layout;
use crate::run::kernels::slicing::{self, Masks, Selection};
use crate::run::memory;
use crate::tensor::DType;

pub const ROWS: &[Row] = &[
    row("Slice", |_| one(|inputs| slicing::slice(inputs.get(0)?, &inputs.sizes(1)?, &inputs.integers(2)?))),
    row("StridedSlice", |site| {
        let masks = masks(site)?;
        one(move |mut inputs| selection(&inputs, masks)?.read(inputs.take(0)?))
    }),
    row("TensorStridedSliceUpdate", |site| {
        let masks = masks(site)?;
        one(move |mut inputs| selection(&inputs, masks)?.write(inputs.take(0)?, inputs.take(4)?))
    }),
    row("Gather", |_| one(|inputs| gather::gather(inputs.get(0)?, inputs.get(1)?, 0, 0))),
    row("GatherV2", |site| {
        let batch_dims = site.int("batch_dims")?;
        one(move |inputs| gather::gather(inputs.get(0)?, inputs.get(1)?, inputs.integer(2)?, batch_dims))
    }),
    row("GatherNd", |site| {
        require_checked_indices(site)?;
        one(|inputs| gather::gather_nd(inputs.get(0)?, inputs.get(1)?))
    }),
    row("ScatterNd", |site| require_checked_indices(site).and_then(|()| one(scatter_into_zeros))),
    row("TensorScatterUpdate", |site| scatter(site, None)),
    row("TensorScatterAdd", |site| scatter(site, Some(binary::ADD))),
    row("TensorScatterSub", |site| scatter(site, Some(binary::SUBTRACT))),
    row("TensorScatterMax", |site| scatter(site, Some(binary::MAXIMUM))),
    row("TensorScatterMin", |site| scatter(site, Some(binary::MINIMUM))),
    row("InplaceUpdate", |_| update_rows(None)),
    row("InplaceAdd", |_| update_rows(Some(binary::ADD))),
    row("OneHot", |site| {
        let axis = site.int("axis")?;
        one(move |inputs| {
            let [indices, depth, on, off] = inputs.first()?;
            gather::one_hot(&indices, depth.size()?, &on, off, axis)
        })
    }),
    row("Where", |_| one(|mut inputs| gather::nonzero(inputs.take(0)?))),
    row("UnravelIndex", |_| one(unravel)),
    row("DynamicPartition", |site| {
        let count = site.size("num_partitions")?;
        many(move |mut inputs| gather::partition(inputs.take(0)?, inputs.get(1)?, count))
    }),
    row("DynamicStitch ParallelDynamicStitch", |_| {
        one(|inputs| {
            let arrays = inputs.rest();
            let (indices, data) = arrays.split_at(arrays.len() / 2);
            gather::stitch(indices, data)
        })
    }),
];

pub fn masks(site: &Site<'_>) -> Result<Masks> {
    Ok(Masks {
        begin: site.int("begin_mask")?,
        end: site.int("end_mask")?,
        ellipsis: site.int("ellipsis_mask")?,
        new_axis: site.int("new_axis_mask")?,
        shrink_axis: site.int("shrink_axis_mask")?,
    })
}

/// What the three inputs after the first pick from it.
pub fn selection(inputs: &Inputs, masks: Masks) -> Result<Selection> {
    Selection::new(inputs.get(0)?, [&inputs.integers(1)?, &inputs.integers(2)?, &inputs.integers(3)?], masks)
}

pub fn require_checked_indices(site: &Site<'_>) -> Result<()> {
    match site.node.attr_text("bad_indices_policy").as_deref() {
        Some("IGNORE") => unsupported("bad_indices_policy = IGNORE"),
        _ => Ok(()),
    }
}

fn scatter(site: &Site<'_>, function: Option<Binary>) -> Result<Kernel> {
    require_checked_indices(site)?;
    one(move |mut inputs| {
        let (array, updates) = (inputs.take(0)?, inputs.take(2)?);
        gather::scatter_nd(array, inputs.get(1)?, updates, function)
    })
}

fn scatter_into_zeros(inputs: Inputs) -> Result<Array> {
    let [indices, updates, shape] = inputs.first()?;
    let function = (updates.dtype() != DType::String).then_some(binary::ADD);
    gather::scatter_nd(Array::zeros(updates.dtype(), &shape.sizes()?)?, &indices, updates, function)
}

fn update_rows(function: Option<Binary>) -> Result<Kernel> {
    one(move |inputs| {
        let [array, rows, updates] = inputs.first()?;
        Places::of_rows(array.dims(), &rows)?.write(array, updates, function)
    })
}

fn unravel(inputs: Inputs) -> Result<Array> {
    let (indices, dims) = (inputs.get(0)?, inputs.sizes(1)?);
    let places = gather::indices_below(indices, memory::count(&dims)?)?;
    let positions = layout::transpose(gather::positions(&places, &dims)?, &[1, 0])?;
    positions.reshaped(&[&[dims.len()], indices.dims()].concat())?.cast(indices.dtype())
}
