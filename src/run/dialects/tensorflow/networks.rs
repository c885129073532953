//! The layers of neural networks: products, convolutions, pools and normalisations.

use crate::error::{Error, Result};
use crate::operation::num::Num::{self, Known};
use crate::operation::{Dims, Kind, Layout, Norm, Operands, Operation, Pool, Window};
use crate::ops::Reducer;
use crate::run::array::Array;
use crate::run::dialects::described::{self, describe, require_single_precision};
use crate::run::kernel::{Inputs, Kernel, Row, Site, many, one, row, unsupported};
use crate::run::kernels::{binary, conv, layout, norm, pool, unary};
use crate::tensor::DType;

pub const ROWS: &[Row] = &[
    row("MatMul _FusedMatMul BatchMatMul BatchMatMulV2 Einsum XlaEinsum LRN", |site| {
        described::kernel(describe(site)?)
    }),
    row("BatchMatMulV3", |site| widened_product(site, site.dtype("Tout")?)),
    row("SparseMatMul", |site| widened_product(site, DType::Float32)),
    row("Conv2D Conv3D _FusedConv2D _FusedConv3D DepthwiseConv2dNative _FusedDepthwiseConv2dNative", windowed),
    // TensorFlow.js alone has these two.
    row("FusedDepthwiseConv2dNative", windowed),
    row("Prelu", |site| described::kernel(describe(site)?)),
    row("Conv2DBackpropInput Conv3DBackpropInputV2", windowed),
    row("MaxPool MaxPool3D AvgPool AvgPool3D", windowed),
    row("MaxPoolV2", max_pool_by_inputs),
    row("ExtractImagePatches ExtractVolumePatches", patches),
    row("BatchNormWithGlobalNormalization", |site| described::kernel(describe(site)?)),
    row("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3 _FusedBatchNormEx", batch_norm),
];

fn windowed(site: &Site<'_>) -> Result<Kernel> {
    require_single_precision(site.dtype("T")?)?;
    described::kernel(describe(site)?)
}

fn widened_product(site: &Site<'_>, dtype: DType) -> Result<Kernel> {
    let operation = describe(site)?;
    one(move |inputs| {
        let [left, right] = inputs.first()?;
        described::compute(&operation, Inputs(vec![Some(left.cast(dtype)?), Some(right.cast(dtype)?)]))
    })
}

/// Stands in for a window's sizes and strides until they are known.
struct Ones;

impl Operands for Ones {
    fn dims(&self, _: usize) -> Option<&[Num]> {
        None
    }

    fn numbers(&self, _: usize) -> Option<Vec<Num>> {
        Some(vec![Known(1); 4])
    }
}

fn max_pool_by_inputs(site: &Site<'_>) -> Result<Kernel> {
    require_single_precision(site.dtype("T")?)?;
    let Some(window) = Pool::tensorflow_window(site.node, &Ones) else { return unsupported("its data format") };
    one(move |mut inputs| {
        let sizes: Dims = window.layout.channels_last(inputs.integers(1)?).into_iter().map(Known).collect();
        let window = Window { sizes, strides: window.layout.channels_last(inputs.integers(2)?), ..window.clone() };
        let window = window.spatial().filter(|window| window.strides.len() == 2);
        let window =
            window.ok_or_else(|| Error::unsupported("pooling across the batch or channels is not supported"))?;
        described::unfused(&Kind::Pool(Pool { reducer: Reducer::Max, window }), &mut inputs)
    })
}

fn patches(site: &Site<'_>) -> Result<Kernel> {
    let (dtype, sizes) = (site.dtype("T")?, site.list("ksizes")?.i.into_iter().map(Known).collect());
    require_single_precision(dtype)?;
    let window = Window::of_tensorflow(site.node, sizes, site.list("strides")?.i).and_then(Window::spatial);
    let Some(window) = window.filter(|window| window.layout == Layout::ChannelsLast) else {
        return unsupported("a window across the batch or channels");
    };
    one(move |inputs| conv::patches(inputs.get(0)?, &pool::sizes_of(&window)?, &window)?.cast(dtype))
}

/// The second and third output are the mean and variance to store. The rest serve only the gradient.
fn batch_norm(site: &Site<'_>) -> Result<Kernel> {
    let (operation, last) = (describe(site)?, site.needed.last().copied().unwrap_or(0));
    let Operation { kind: Kind::Norm(norm), .. } = operation.clone() else { return unsupported("the op") };
    if last > 2 {
        return unsupported("an output that is reserved for the gradient");
    }
    described::require(&operation)?;
    let momentum = site.float("exponential_avg_factor").unwrap_or(1.0);
    many(move |inputs| {
        let statistics = if last > 0 { statistics(&norm, &inputs, momentum.into())? } else { Vec::new() };
        Ok([described::compute(&operation, inputs)?].into_iter().chain(statistics).collect())
    })
}

fn statistics(norm: &Norm, inputs: &Inputs, share: f64) -> Result<Vec<Array>> {
    let stored = vec![inputs.get(3)?.clone(), inputs.get(4)?.clone()];
    if !norm.is_training {
        return Ok(stored);
    }
    let x = inputs.get(0)?.clone().cast(DType::Float32)?;
    let [mean, variance] = norm::moments(&x, &norm::other_axes(&layout::marked_axes(&x, &norm.axes)?))?;
    let count = (x.count() / mean.count().max(1)) as f64;
    let unbiased = unary::map_reals(variance, |variance| variance * count / (count - 1.0).max(1.0))?;
    let blend = |(new, old): (Array, Array)| {
        let new = unary::map_reals(layout::reshape(new, &[-1])?, |value| value * share)?;
        if share == 1.0 { Ok(new) } else { binary::ADD.apply(new, unary::map_reals(old, |old| old * (1.0 - share))?) }
    };
    [mean, unbiased].into_iter().zip(stored).map(blend).collect()
}
