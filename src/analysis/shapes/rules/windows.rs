//! The ops that know which axis holds the channels, as far as their descriptions do not cover them.

use super::described::{described, follow};
use super::elementwise::{unchanged, with_range};
use super::layout::padded;
use super::prelude::*;
use crate::operation::{Conv, Dims, Kind, Layout, Pool, Window};
use crate::ops::ConvKind;

pub const RULES: Table = &[
    ("Conv", Compute(|cx| convolve(cx, cx.dims(0).filter(|_| cx.setting("batch_dims") == Some(1)).map(<[Num]>::len)))),
    (
        "QuantizedConv2D QuantizedConv2DAndRelu QuantizedConv2DAndRequantize QuantizedConv2DAndReluAndRequantize \
         QuantizedConv2DWithBiasAndRequantize QuantizedConv2DWithBiasAndReluAndRequantize",
        Compute(|cx| with_range(convolve(cx, Some(4)))),
    ),
    ("FusedPadConv2D", Compute(|cx| convolve_other(cx, padded(cx, 0, 1, |size, extra| size + extra), 2))),
    ("FusedResizeAndPadConv2D", Compute(|cx| convolve_other(cx, resized_and_padded(cx), 3))),
    ("DepthwiseConv2dNativeBackpropInput", Compute(|cx| input_gradient(cx, 4, cx.spelled(0)))),
    ("Conv2DBackpropInputV2", Compute(|cx| input_gradient(cx, 4, cx.input(0).shape_only()))),
    ("Conv3DBackpropInput", Compute(|cx| input_gradient(cx, 5, cx.input(0).shape_only()))),
    ("Conv2DBackpropFilter DepthwiseConv2dNativeBackpropFilter", Compute(|cx| filter_gradient(cx, 4, cx.spelled(1)))),
    ("Conv3DBackpropFilterV2", Compute(|cx| filter_gradient(cx, 5, cx.spelled(1)))),
    ("Conv2DBackpropFilterV2", Compute(|cx| filter_gradient(cx, 4, cx.input(1).shape_only()))),
    ("Conv3DBackpropFilter", Compute(|cx| filter_gradient(cx, 5, cx.input(1).shape_only()))),
    ("MaxPool MaxPoolV2 AvgPool MaxPoolWithArgmax", Compute(|cx| pool(cx, 4))),
    ("MaxPool3D AvgPool3D", Compute(|cx| pool(cx, 5))),
    ("QuantizedMaxPool QuantizedAvgPool", Compute(|cx| with_range(pool(cx, 4)))),
    (
        "MaxPoolGrad MaxPoolGradV2 MaxPoolGradWithArgmax FractionalMaxPoolGrad Dilation2DBackpropInput LRN LRNGrad \
         BatchNormWithGlobalNormalization",
        Pattern("[b,h,w,c] -> [b,h,w,c]"),
    ),
    ("MaxPool3DGrad", Pattern("[b,d,h,w,c] -> [b,d,h,w,c]")),
    ("MaxPoolGradGrad MaxPoolGradGradV2 MaxPool3DGradGrad Dilation2DBackpropFilter", Pattern("_ [*a] -> [*a]")),
    ("AvgPoolGrad FractionalAvgPoolGrad", Pattern("<b,h,w,c> -> [b,h,w,c]")),
    ("AvgPool3DGrad", Pattern("<b,d,h,w,c> -> [b,d,h,w,c]")),
    ("FractionalMaxPool FractionalAvgPool", Compute(fractional_pool)),
    ("Dilation2D", Compute(dilate)),
    ("ExtractImagePatches", Compute(|cx| patches(cx, 4))),
    ("ExtractVolumePatches", Compute(|cx| patches(cx, 5))),
    ("BiasAdd BiasAddV1", Compute(bias_add)),
    ("BiasAddGrad", Compute(|cx| Some(Fact::new([channels(cx, 0).unwrap_or_default()]).into()))),
    ("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3 _FusedBatchNormEx", Compute(|cx| batch_norm(cx, 1..5, 4))),
    ("FusedBatchNormGrad FusedBatchNormGradV2 FusedBatchNormGradV3", Compute(batch_norm_gradient)),
    ("BatchNormWithGlobalNormalizationGrad", Pattern("[b,h,w,c] [c] -> [b,h,w,c] [c] ...")),
];

/// The shape that a window of TensorFlow's leaves of the first input, with the channels last.
fn slide(cx: &Context<'_>, window: &Window) -> Option<Dims> {
    window.slide(cx, &window.layout.channels_last(cx.with_rank(0, window.sizes.len())?))
}

/// For a filter that spans only the axes between the batch and the channels, in an op that has the channels last.
fn slide_filter(cx: &Context<'_>, filter: &[Num], channels: Num) -> Option<Outputs> {
    let sizes = [&[Known(1)], filter, &[Known(1)]].concat();
    let mut places = slide(cx, &Window::of_tensorflow(cx.node, sizes, cx.attr_ints("strides")?)?)?;
    *places.last_mut()? = channels;
    Some(Fact::new(places).into())
}

/// For an op that convolves an input of this rank, and does more that no description holds.
fn convolve(cx: &Context<'_>, rank: Option<usize>) -> Option<Outputs> {
    let conv = rank.and_then(|rank| Conv::of_tensorflow(cx.node, ConvKind::Plain, rank.checked_sub(2)?, cx));
    follow(cx, conv.map(|conv| Kind::Conv(conv).into()))
}

/// For an op that first changes its input to this shape.
fn convolve_other(cx: &Context<'_>, image: Option<Dims>, filter_at: usize) -> Option<Outputs> {
    let image = image.map(Fact::new).unwrap_or_default();
    cx.delegate(cx.node, vec![&image, cx.input(filter_at)], |inner| convolve(inner, Some(4)))
}

fn resized_and_padded(cx: &Context<'_>) -> Option<Vec<Num>> {
    let [batch, _, _, depth] = cx.ranked(0)?;
    let [height, width] = cx.numbers(1)?.try_into().ok()?;
    let margins = cx.numbers(2).filter(|margins| margins.len() == 8)?;
    Some([batch, height, width, depth].iter().zip(margins.chunks(2)).map(|(&size, by)| size + by[0] + by[1]).collect())
}

/// Either gradient takes as many multiply-adds as the convolution: the whole filter at each place of its output.
fn count_gradient(cx: &Context<'_>, rank: usize, filter: &Fact) -> Option<Vec<Num>> {
    cx.count(&[Unknown]);
    let output = Layout::of_tensorflow(cx.node)?.channels_last(cx.with_rank(2, rank)?);
    cx.count(&[Num::product(&output[..rank - 1]), filter.count()]);
    Some(output)
}

fn input_gradient(cx: &Context<'_>, rank: usize, wanted: Fact) -> Option<Outputs> {
    let (output, layout) = (count_gradient(cx, rank, cx.input(1))?, Layout::of_tensorflow(cx.node)?);
    let mut dims = match wanted.dims() {
        Some(dims) if dims.len() == rank => layout.channels_last(dims.to_vec()),
        Some(&[height, width]) if rank == 4 => vec![Unknown, height, width, cx.ranked::<4>(1)?[2]],
        _ => vec![Unknown; rank],
    };
    dims[0] = cx.equal(dims[0], output[0])?;
    Some(Fact::new(layout.restore(dims)).into())
}

fn filter_gradient(cx: &Context<'_>, rank: usize, filter: Fact) -> Option<Outputs> {
    count_gradient(cx, rank, &filter);
    Some(cx.same(&filter, &Fact::of_rank(rank))?.into())
}

fn pool(cx: &Context<'_>, rank: usize) -> Option<Outputs> {
    let pooled = match Pool::tensorflow_window(cx.node, cx) {
        // A window that reaches across the batch or the channels has no description.
        Some(window) if window.clone().spatial().is_none() => Fact::new(window.layout.restore(slide(cx, &window)?)),
        Some(_) => described(cx)?.first.pop()?,
        None => Fact::of_rank(rank),
    };
    Some(Outputs::all(pooled))
}

fn fractional_pool(cx: &Context<'_>) -> Option<Outputs> {
    let ratios = cx.node.attr_list("pooling_ratio").filter(|ratios| ratios.f.len() == 4)?.f;
    let shrunk = |(size, ratio): (Num, f32)| Num::from(size.known().map(|size| (size as f32 / ratio) as i64));
    let pooled = Fact::new(cx.ranked::<4>(0)?.into_iter().zip(ratios).map(shrunk));
    Some(Outputs { first: vec![pooled], rest: Fact::of_rank(1) })
}

fn dilate(cx: &Context<'_>) -> Option<Outputs> {
    let (dims, [height, width, depth]) = (cx.ranked::<4>(0)?, cx.ranked(1)?);
    slide_filter(cx, &[height, width], cx.equal(dims[3], depth)?)
}

fn patches(cx: &Context<'_>, rank: usize) -> Option<Outputs> {
    let (dims, window) = (cx.with_rank(0, rank)?, cx.attr_ints("ksizes")?);
    let window: Vec<_> = window.get(1..rank - 1)?.iter().copied().map(Known).collect();
    slide_filter(cx, &window, dims[rank - 1] * Num::product(&window))
}

fn channels(cx: &Context<'_>, index: usize) -> Option<Num> {
    let dims = cx.dims(index)?;
    Some(dims[Layout::of_tensorflow(cx.node)?.channel_axis(dims.len())?])
}

/// The first input, whose channels must be as many as the elements of a vector.
fn with_channels(cx: &Context<'_>, count: Num) -> Option<Fact> {
    let mut dims = cx.dims(0)?.to_vec();
    let axis = Layout::of_tensorflow(cx.node)?.channel_axis(dims.len())?;
    dims[axis] = cx.equal(dims[axis], count)?;
    Some(Fact::new(dims))
}

fn bias_add(cx: &Context<'_>) -> Option<Outputs> {
    // Versions disagree on which axis `NCHW` means at other ranks.
    match cx.dims(0)?.len() != 4 && Layout::of_tensorflow(cx.node)? == Layout::ChannelsFirst {
        true => unchanged(cx),
        false => Some(with_channels(cx, cx.length(1))?.into()),
    }
}

/// The normalised tensor, and then some vectors with an element for each channel.
fn batch_norm(cx: &Context<'_>, statistics: std::ops::Range<usize>, vectors: usize) -> Option<Outputs> {
    // In training, the mean and the variance are empty or ignored.
    let mut used = statistics.take(if cx.flag("is_training")? { 2 } else { 4 });
    let count = used.try_fold(channels(cx, 0).unwrap_or_default(), |count, index| cx.equal(count, cx.length(index)))?;
    let rank = cx.node.attr_text("data_format")?.len();
    let mut dims = cx.with_rank(0, rank)?;
    dims[Layout::of_tensorflow(cx.node)?.channel_axis(rank)?] = count;
    Some([Fact::new(dims)].into_iter().chain(vec![Fact::new([count]); vectors]).collect())
}

fn batch_norm_gradient(cx: &Context<'_>) -> Option<Outputs> {
    let mut outputs = batch_norm(cx, 2..3, 2)?;
    outputs.first[0] = cx.same(&outputs.first[0], cx.input(1))?;
    outputs.rest = Fact::new([Known(0)]);
    Some(outputs)
}
