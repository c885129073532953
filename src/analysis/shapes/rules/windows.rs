//! Convolutions, pooling and normalisation: the ops that know which axis holds the channels.

use super::elementwise::{unchanged, with_range};
use super::layout::padded;
use super::prelude::*;

pub const RULES: Table = &[
    ("Conv2D _FusedConv2D", Compute(|cx| convolve(cx, cx.with_rank(0, 4), 1))),
    ("Conv3D _FusedConv3D", Compute(|cx| convolve(cx, cx.with_rank(0, 5), 1))),
    ("Conv", Compute(|cx| convolve(cx, cx.dims(0).filter(|_| cx.setting("batch_dims") == Some(1)).map(Vec::from), 1))),
    ("DepthwiseConv2dNative _FusedDepthwiseConv2dNative", Compute(depthwise)),
    (
        "QuantizedConv2D QuantizedConv2DAndRelu QuantizedConv2DAndRequantize QuantizedConv2DAndReluAndRequantize \
         QuantizedConv2DWithBiasAndRequantize QuantizedConv2DWithBiasAndReluAndRequantize",
        Compute(|cx| with_range(convolve(cx, cx.with_rank(0, 4).filter(|_| !has_padding_list(cx)), 1))),
    ),
    ("FusedPadConv2D", Compute(|cx| convolve(cx, padded(cx, 0, 1, |size, extra| size + extra), 2))),
    ("FusedResizeAndPadConv2D", Compute(|cx| convolve(cx, resized_and_padded(cx), 3))),
    ("Conv2DBackpropInput DepthwiseConv2dNativeBackpropInput", Compute(|cx| input_gradient(cx, 4, cx.spelled(0)))),
    ("Conv3DBackpropInputV2", Compute(|cx| input_gradient(cx, 5, cx.spelled(0)))),
    ("Conv2DBackpropInputV2", Compute(|cx| input_gradient(cx, 4, cx.input(0).shape_only()))),
    ("Conv3DBackpropInput", Compute(|cx| input_gradient(cx, 5, cx.input(0).shape_only()))),
    ("Conv2DBackpropFilter DepthwiseConv2dNativeBackpropFilter", Compute(|cx| filter_gradient(cx, 4, cx.spelled(1)))),
    ("Conv3DBackpropFilterV2", Compute(|cx| filter_gradient(cx, 5, cx.spelled(1)))),
    ("Conv2DBackpropFilterV2", Compute(|cx| filter_gradient(cx, 4, cx.input(1).shape_only()))),
    ("Conv3DBackpropFilter", Compute(|cx| filter_gradient(cx, 5, cx.input(1).shape_only()))),
    ("MaxPool AvgPool MaxPoolWithArgmax", Compute(|cx| pool(cx, 4))),
    ("MaxPool3D AvgPool3D", Compute(|cx| pool(cx, 5))),
    ("MaxPoolV2", Compute(|cx| pool_by(cx, cx.numbers(1).unwrap_or(vec![Unknown; 4]), cx.ints(2)))),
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

#[derive(Clone, Copy)]
pub struct Layout {
    channels_first: bool,
}

impl Layout {
    pub fn of(cx: &Context<'_>) -> Option<Self> {
        let Some(format) = cx.node.attr("data_format") else { return Some(Self { channels_first: false }) };
        match format.text()? {
            "NHWC" | "NDHWC" | "CHANNELS_LAST" => Some(Self { channels_first: false }),
            "NCHW" | "NCDHW" | "CHANNELS_FIRST" => Some(Self { channels_first: true }),
            _ => None,
        }
    }

    pub fn channels_last<T>(self, mut axes: Vec<T>) -> Vec<T> {
        if self.channels_first && axes.len() > 1 {
            axes[1..].rotate_left(1);
        }
        axes
    }

    pub fn restore(self, mut dims: Vec<Num>) -> Fact {
        if self.channels_first && dims.len() > 1 {
            dims[1..].rotate_right(1);
        }
        Fact::new(dims)
    }

    fn channel_axis(self, rank: usize) -> Option<usize> {
        (rank >= 2).then(|| if self.channels_first { 1 } else { rank - 1 })
    }
}

/// The number of places that a window takes along each axis. `dims` and `window` have their channels last.
fn slide(cx: &Context<'_>, dims: &[Num], window: &[Num], strides: Option<Vec<i64>>) -> Option<Vec<Num>> {
    let layout = Layout::of(cx)?;
    let per_axis = |values: Vec<i64>| Some(layout.channels_last(values)).filter(|all| all.len() == dims.len());
    let strides = strides.and_then(per_axis);
    let rates = match cx.node.attr("dilations").or_else(|| cx.node.attr("rates")) {
        Some(rates) => Some(rates.into_list()?.i).filter(|rates| !rates.is_empty()),
        None => None,
    };
    let rates = rates.map_or(Some(vec![1; dims.len()]), per_axis)?;
    let margins = match &*cx.node.attr_text("padding")? {
        "SAME" => None,
        "VALID" => Some(vec![0; dims.len()]),
        "EXPLICIT" => {
            per_axis(cx.attr_ints("explicit_paddings")?.chunks_exact(2).map(|p| p[0].saturating_add(p[1])).collect())
                .map(Some)?
        }
        _ => return None,
    };
    let places = |axis: usize| {
        let stride = Num::from(strides.as_ref().map(|strides| strides[axis]));
        let Some(margins) = &margins else { return Some(dims[axis].ceil_div(stride)) };
        let reach = (*window.get(axis)? - Known(1)) * Known(rates[axis]);
        match dims[axis] + Known(margins[axis]) - reach {
            Known(..=0) if dims[axis] != Known(0) => {
                cx.misfit(format!("a window of {} does not fit in {}", reach + Known(1), dims[axis]))
            }
            room => Some(room.ceil_div(stride)),
        }
    };
    (0..dims.len()).map(places).collect()
}

/// As [`slide`], for a filter that spans only the axes between the batch and the channels.
fn slide_filter(cx: &Context<'_>, dims: &[Num], filter: &[Num], channels: Num) -> Option<Fact> {
    let window = [&[Known(1)], filter, &[Known(1)]].concat();
    let mut places = slide(cx, dims, &window, cx.attr_ints("strides"))?;
    *places.last_mut()? = channels;
    Some(Layout::of(cx)?.restore(places))
}

fn has_padding_list(cx: &Context<'_>) -> bool {
    cx.attr_ints("padding_list").is_some_and(|list| !list.is_empty())
}

fn convolve(cx: &Context<'_>, input: Option<Vec<Num>>, filter_at: usize) -> Option<Outputs> {
    cx.count(&[Unknown]);
    let dims = Layout::of(cx)?.channels_last(input?);
    let filter = cx.with_rank(filter_at, dims.len())?;
    let (window, &[depth, channels]) = filter.split_last_chunk()?;
    if cx.node.attr_text("filter_format").is_some_and(|format| format != "HWIO") {
        return None;
    }
    // More channels than the filter takes are split into groups.
    let groups = cx.divide(*dims.last()?, depth)?;
    cx.divide(channels, groups)?;
    let result = slide_filter(cx, &dims, window, channels)?;
    cx.count(&[result.count(), Num::product(window), depth]);
    Some(result.into())
}

fn depthwise(cx: &Context<'_>) -> Option<Outputs> {
    cx.count(&[Unknown]);
    let dims = Layout::of(cx)?.channels_last(cx.with_rank(0, 4)?);
    let [height, width, depth, multiplier] = cx.ranked(1)?;
    let result = slide_filter(cx, &dims, &[height, width], cx.equal(dims[3], depth)? * multiplier)?;
    cx.count(&[result.count(), height, width]);
    Some(result.into())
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
    let output = Layout::of(cx)?.channels_last(cx.with_rank(2, rank)?);
    cx.count(&[Num::product(&output[..rank - 1]), filter.count()]);
    Some(output)
}

/// Also a transposed convolution.
fn input_gradient(cx: &Context<'_>, rank: usize, wanted: Fact) -> Option<Outputs> {
    let (output, layout) = (count_gradient(cx, rank, cx.input(1))?, Layout::of(cx)?);
    let mut dims = match wanted.dims() {
        Some(dims) if dims.len() == rank => layout.channels_last(dims.to_vec()),
        Some(&[height, width]) if rank == 4 => vec![Unknown, height, width, cx.ranked::<4>(1)?[2]],
        _ => vec![Unknown; rank],
    };
    dims[0] = cx.equal(dims[0], output[0])?;
    Some(layout.restore(dims).into())
}

fn filter_gradient(cx: &Context<'_>, rank: usize, filter: Fact) -> Option<Outputs> {
    count_gradient(cx, rank, &filter);
    Some(cx.same(&filter, &Fact::of_rank(rank))?.into())
}

fn pool(cx: &Context<'_>, rank: usize) -> Option<Outputs> {
    let window = cx.attr_ints("ksize").filter(|window| window.len() == rank)?;
    pool_by(cx, window.into_iter().map(Known).collect(), cx.attr_ints("strides"))
}

fn pool_by(cx: &Context<'_>, window: Vec<Num>, strides: Option<Vec<i64>>) -> Option<Outputs> {
    let layout = Layout::of(cx)?;
    let dims = layout.channels_last(cx.with_rank(0, window.len())?);
    Some(Outputs::all(layout.restore(slide(cx, &dims, &layout.channels_last(window), strides)?)))
}

fn fractional_pool(cx: &Context<'_>) -> Option<Outputs> {
    let ratios = cx.node.attr_list("pooling_ratio").filter(|ratios| ratios.f.len() == 4)?.f;
    let shrunk = |(size, ratio): (Num, f32)| Num::from(size.known().map(|size| (size as f32 / ratio) as i64));
    let pooled = Fact::new(cx.ranked::<4>(0)?.into_iter().zip(ratios).map(shrunk));
    Some(Outputs { first: vec![pooled], rest: Fact::of_rank(1) })
}

fn dilate(cx: &Context<'_>) -> Option<Outputs> {
    let (dims, [height, width, depth]) = (cx.ranked::<4>(0)?, cx.ranked(1)?);
    Some(slide_filter(cx, &dims, &[height, width], cx.equal(dims[3], depth)?)?.into())
}

fn patches(cx: &Context<'_>, rank: usize) -> Option<Outputs> {
    let (dims, window) = (cx.with_rank(0, rank)?, cx.attr_ints("ksizes")?);
    let window: Vec<_> = window.get(1..rank - 1)?.iter().copied().map(Known).collect();
    Some(slide_filter(cx, &dims, &window, dims[rank - 1] * Num::product(&window))?.into())
}

fn channels(cx: &Context<'_>, index: usize) -> Option<Num> {
    let dims = cx.dims(index)?;
    Some(dims[Layout::of(cx)?.channel_axis(dims.len())?])
}

/// The first input, whose channels must be as many as the elements of a vector.
fn with_channels(cx: &Context<'_>, count: Num) -> Option<Fact> {
    let mut dims = cx.dims(0)?.to_vec();
    let axis = Layout::of(cx)?.channel_axis(dims.len())?;
    dims[axis] = cx.equal(dims[axis], count)?;
    Some(Fact::new(dims))
}

fn bias_add(cx: &Context<'_>) -> Option<Outputs> {
    // Versions disagree on which axis `NCHW` means at other ranks.
    match cx.dims(0)?.len() != 4 && Layout::of(cx)?.channels_first {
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
    dims[Layout::of(cx)?.channel_axis(rank)?] = count;
    Some([Fact::new(dims)].into_iter().chain(vec![Fact::new([count]); vectors]).collect())
}

fn batch_norm_gradient(cx: &Context<'_>) -> Option<Outputs> {
    let mut outputs = batch_norm(cx, 2..3, 2)?;
    outputs.first[0] = cx.same(&outputs.first[0], cx.input(1))?;
    outputs.rest = Fact::new([Known(0)]);
    Some(outputs)
}
