//! Keras's layers, as far as they have no description and do not simply keep their input's shape.

use serde_json::Value;

use super::described::{custom, follow};
use super::elementwise::unchanged;
use super::keras_functions;
use super::prelude::*;
use super::rule::look_up;
use super::tensorflow::apply;
use crate::operation::{Dims, EmbeddedOp, Image, KerasCall, Layout, describe_keras};
use crate::ops::{Family, Trait};

type LayerRule = fn(&Context<'_>, KerasCall<'_>) -> Option<Dims>;

const RULES: Table<LayerRule> = &[
    // With a linear function or a mask, these have no description.
    ("Activation Softmax", |cx, _| Some(cx.dims(0)?.to_vec())),
    ("Flatten", |cx, _| Some(vec![cx.length(0), features(cx)])),
    ("Reshape", reshape),
    ("Permute", permute),
    ("RepeatVector", |cx, layer| cx.ranked(0).map(|[batch, features]| vec![batch, layer.size(&["n"]), features])),
    ("UpSampling1D", |cx, layer| upsample(cx, layer, 1)),
    ("UpSampling2D", |cx, layer| upsample(cx, layer, 2)),
    ("UpSampling3D", |cx, layer| upsample(cx, layer, 3)),
    ("ZeroPadding1D", |cx, layer| pad(cx, layer, 1)),
    ("ZeroPadding2D", |cx, layer| pad(cx, layer, 2)),
    ("ZeroPadding3D", |cx, layer| pad(cx, layer, 3)),
    ("Cropping1D", |cx, layer| crop(cx, layer, 1)),
    ("Cropping2D", |cx, layer| crop(cx, layer, 2)),
    ("Cropping3D", |cx, layer| crop(cx, layer, 3)),
    ("Resizing CenterCrop RandomCrop", resize),
    ("TextVectorization", |cx, layer| {
        layer.gives_ids().then(|| vec![cx.length(0), layer.size(&["output_sequence_length"])])
    }),
    ("StringLookup IntegerLookup", |cx, layer| Some(cx.dims(0).filter(|_| layer.gives_ids())?.to_vec())),
];

/// For any layer but a nested model. This recurses only into the layer that a wrapper holds.
pub fn outputs(cx: &Context<'_>, layer: KerasCall<'_>) -> Option<Outputs> {
    let mut outputs = by_class(cx, layer)?;
    // The one activation that changes a shape: half of the last axis gates the other half.
    if layer.is_stock_layer() && layer.op().family().is_some() && layer.config["activation"] == "glu" {
        let (&features, outer) = outputs.port(0).dims()?.split_last()?;
        outputs = Fact::chained(&[outer, &[cx.divide(features, Known(2))?]]).into();
    }
    Some(outputs)
}

fn by_class(cx: &Context<'_>, layer: KerasCall<'_>) -> Option<Outputs> {
    if let Some(function) = layer.function() {
        return keras_functions::outputs(cx, layer, &function);
    }
    if let Some(embedded) = EmbeddedOp::of_layer(layer) {
        return keras_functions::embedded_op(cx, layer, &embedded);
    }
    if let Some(rule) = look_up(RULES, layer.class).filter(|_| layer.is_stock_layer()) {
        return Some(Fact::new(rule(cx, layer)?).into());
    }
    match layer.op().family() {
        _ if layer.op().is(Trait::KeepsShape) => unchanged(cx),
        Some(Family::TimeDistributed) => each_step(cx, layer, |step| {
            let inputs = [step].into_iter().chain(cx.inputs.iter().skip(1).copied()).collect();
            cx.delegate(cx.node, inputs, |inner| outputs(inner, layer.wrapped(&layer.config["layer"])))
        }),
        Some(family) => match describe_keras(layer, cx) {
            None if !family.has_products() => None,
            operation => follow(cx, operation),
        },
        None => custom(cx),
    }
}

/// The outputs of a layer that applies `step` at each point in time, which is the second axis.
pub fn each_step(
    cx: &Context<'_>,
    layer: KerasCall<'_>,
    step: impl FnOnce(&Fact) -> Option<Outputs>,
) -> Option<Outputs> {
    let (input, steps) = match cx.dims(0).filter(|_| layer.inputs().len() == 1) {
        Some([batch, steps, rest @ ..]) => (Fact::chained(&[&[*batch], rest]), *steps),
        _ => (Fact::default(), Unknown),
    };
    let outputs = step(&input);
    cx.repeat_count(steps);
    let in_time = |output: &Fact| Some(Fact::chained(&[&[cx.length(0), steps], output.dims()?.get(1..)?]));
    Some(outputs?.first.iter().map(|output| in_time(output).unwrap_or_default()).collect())
}

/// The number of elements in one example.
fn features(cx: &Context<'_>) -> Num {
    cx.dims(0).and_then(|dims| dims.get(1..)).map_or(Unknown, Num::product)
}

fn reshape(cx: &Context<'_>, layer: KerasCall<'_>) -> Option<Dims> {
    let example = cx.dims(0).and_then(|dims| dims.get(1..)).map(|dims| Fact::chained(&[dims])).unwrap_or_default();
    let target = Fact::vector(layer.sizes(&["target_shape"])?);
    let reshaped = cx.delegate(cx.node, vec![&example, &target], |inner| apply("Reshape", inner))?;
    Some([&[cx.length(0)], reshaped.port(0).dims()?].concat())
}

fn permute(cx: &Context<'_>, layer: KerasCall<'_>) -> Option<Dims> {
    let order = layer.ints(&["dims"])?;
    let dims = cx.with_rank(0, order.len() + 1)?;
    [0].into_iter().chain(order).map(|axis| Some(dims[cx.axis(axis, dims.len())?])).collect()
}

/// Gives each of so many spatial axes a new size.
fn each_axis(
    cx: &Context<'_>,
    layer: KerasCall<'_>,
    axes: usize,
    resize: impl Fn(usize, Num) -> Option<Num>,
) -> Option<Dims> {
    let layout = Layout::of_keras(layer);
    let image = layout.image(cx.with_rank(0, axes + 2)?)?;
    let space = image.space.iter().enumerate().map(|(axis, &size)| resize(axis, size)).collect::<Option<_>>()?;
    Some(layout.dims(&Image { space, ..image }))
}

/// These take a single image too.
fn resize(cx: &Context<'_>, layer: KerasCall<'_>) -> Option<Dims> {
    let is_batch = cx.dims(0).is_none_or(|dims| dims.len() == 4);
    is_batch.then(|| each_axis(cx, layer, 2, |axis, _| Some(layer.size(&[["height", "width"][axis]]))))?
}

fn upsample(cx: &Context<'_>, layer: KerasCall<'_>, axes: usize) -> Option<Dims> {
    let factors = layer.per_axis(&["size", "length"], axes)?;
    each_axis(cx, layer, axes, |axis, size| Some(size * Known(factors[axis])))
}

fn pad(cx: &Context<'_>, layer: KerasCall<'_>, axes: usize) -> Option<Dims> {
    each_axis(cx, layer, axes, |axis, size| Some(size + margins(&layer.config["padding"], axis, axes)?))
}

fn crop(cx: &Context<'_>, layer: KerasCall<'_>, axes: usize) -> Option<Dims> {
    each_axis(cx, layer, axes, |axis, size| match margins(&layer.config["cropping"], axis, axes)? {
        margins if matches!(size - margins, Known(..0)) => {
            cx.misfit(format!("{margins} cannot be cropped from {size}"))
        }
        margins => Some(size - margins),
    })
}

/// Both ends of an axis together. One number stands for both.
fn margins(stated: &Value, axis: usize, axes: usize) -> Option<Num> {
    let per_axis = stated.as_array().filter(|list| list.len() == axes).map(|list| &list[axis]);
    let ends = per_axis.or((axes == 1 || !stated.is_array()).then_some(stated))?;
    match ends.as_array().map(Vec::as_slice) {
        Some([before, after]) => Some(Known(before.as_i64()?) + Known(after.as_i64()?)),
        Some(_) => None,
        None => Some(Known(ends.as_i64()?) * Known(2)),
    }
}
