//! The functions that a Keras model applies to tensors. Each is put as the TensorFlow op that does the same, with its
//! arguments as that op's inputs: `x[:, 1:5]` becomes a `StridedSlice`, and the list in `x - [0.4, 0.5]` a constant.

use serde_json::Value;

use super::super::fact::MAX_NUMBERS;
use super::described::follow;
use super::elementwise::broadcast;
use super::prelude::*;
use super::rule::look_up;
use super::tensorflow::{apply_embedded, lower};
use crate::model::Settings;
use crate::operation::{EmbeddedOp, KerasCall, MAX_RANK};
use crate::ops::Trait;
use crate::proto::{Attr, AttrList};

/// One call of a function.
#[derive(Clone, Copy)]
struct Call<'a> {
    cx: &'a Context<'a>,
    keras: KerasCall<'a>,
}

type FunctionRule = fn(Call<'_>) -> Option<Outputs>;

const FIRST: &[&str] = &["arg0", "x", "x1"];
const SECOND: &[&str] = &["arg1", "y", "x2", "other", "b"];

const RULES: Table<FunctionRule> = &[
    // These compute sizes too.
    ("add", |call| call.arithmetic("Add")),
    ("subtract", |call| call.arithmetic("Sub")),
    ("multiply", |call| call.arithmetic("Mul")),
    ("floor_div floordiv floor_divide", |call| call.arithmetic("FloorDiv")),
    ("shape", |call| call.lower("Shape", &[], &[])),
    ("getitem get_item", index),
    (
        "mean sum max min amax amin prod std var variance logsumexp any all reduce_mean reduce_sum reduce_max reduce_min \
         reduce_prod reduce_std reduce_variance reduce_logsumexp reduce_any reduce_all",
        |call| reduce(call, call.argument(&["axis", "reduction_indices"])),
    ),
    ("argmax argmin", arg_extreme),
    ("reshape", |call| call.lower("Reshape", &[call.argument(&["shape", "newshape"])?], &[])),
    ("expand_dims", |call| call.lower("ExpandDims", &[call.argument(&["axis", "dim"]).filter(is_scalar)?], &[])),
    ("squeeze", squeeze),
    ("transpose", transpose),
    ("tile", tile),
    ("pad", |call| {
        call.lower(
            "Pad",
            &[call.argument(&["paddings", "pad_width"]).filter(|pairs| call.has_one_per_axis(pairs))?],
            &[],
        )
    }),
    ("concat concatenate", concatenate),
    ("stack", |call| lower(call.cx, "Pack", &call.parts()?, &[("axis", Attr::I(call.int("axis", 0)?))])),
    ("split", split),
    ("unstack", unstack),
    ("gather", gather),
    ("where", |call| {
        let operands =
            [call.argument(&["arg0"])?, call.argument(&["arg1", "x", "x1"])?, call.argument(&["arg2", "y", "x2"])?];
        Some(broadcast(call.cx, &operands.each_ref())?.into())
    }),
    ("one_hot", |call| {
        call.lower("OneHot", &[call.argument(&["depth", "num_classes"])?], &[("axis", Attr::I(call.int("axis", -1)?))])
    }),
    ("matmul", matmul),
    ("einsum", einsum),
    (
        "conv conv1d conv2d conv3d convolution conv_transpose conv2d_transpose atrous_conv2d depthwise_conv \
         depthwise_conv2d separable_conv separable_conv2d dot tensordot matvec dot_product_attention",
        |call| follow(call.cx, None),
    ),
    ("image_resize resize", |call| call.on_images("ResizeBilinear", &[call.argument(&["size"])?], &[])),
    ("depth_to_space", |call| {
        call.on_images("DepthToSpace", &[], &[("block_size", Attr::I(call.int("block_size", 0)?))])
    }),
    ("space_to_depth", |call| {
        call.on_images("SpaceToDepth", &[], &[("block_size", Attr::I(call.int("block_size", 0)?))])
    }),
];

pub fn outputs(cx: &Context<'_>, keras: KerasCall<'_>, function: &str) -> Option<Outputs> {
    let call = Call { cx, keras };
    match look_up(RULES, function) {
        Some(rule) => rule(call),
        None if keras.op().is(Trait::KeepsShape) => Some(call.argument(FIRST)?.shape_only().into()),
        None if keras.op().is(Trait::Broadcasts) => call.broadcast(),
        None => None,
    }
}

/// A `TensorFlowOpLayer` keeps the op's constant inputs among its settings, by position. Its tensors fill the others.
pub fn embedded_op(cx: &Context<'_>, keras: KerasCall<'_>, embedded: &EmbeddedOp) -> Option<Outputs> {
    let (constants, mut tensors) = (&keras.config["constants"], cx.inputs.iter());
    let input = |position: usize| match constants.get(position.to_string()) {
        Some(constant) => Some(fact(cx, constant)),
        None => tensors.next().map(|&tensor| tensor.clone()),
    };
    let inputs: Vec<_> = (0..).map_while(input).collect();
    apply_embedded(cx, embedded, inputs.iter().collect())
}

/// What is known of an argument as a tensor: it is an input, a number, an array, or a list of any of these.
fn fact(cx: &Context<'_>, value: &Value) -> Fact {
    match (Settings::as_input(value), value) {
        (Some(position), _) => cx.input(position).clone(),
        (_, Value::Number(number)) => Fact::number(number.as_i64().map_or(Unknown, Known)),
        (_, Value::Bool(_) | Value::Null | Value::String(_)) => Fact::scalar(),
        (_, Value::Object(_)) => value["config"].get("value").map(|array| fact(cx, array)).unwrap_or_default(),
        (_, Value::Array(items)) => {
            let rows: Vec<_> = items.iter().take(MAX_NUMBERS).map(|item| fact(cx, item)).collect();
            let Some(row) = rows.first().map_or(Some(&[][..]), Fact::dims) else { return Fact::default() };
            let numbers = rows.iter().map(Fact::numbers).collect::<Option<Vec<_>>>().map(|rows| rows.concat());
            Fact::chained(&[&[items.len().into()], row]).with_numbers(numbers)
        }
    }
}

fn is_scalar(fact: &Fact) -> bool {
    fact.dims() == Some(&[])
}

impl Call<'_> {
    fn argument(self, keys: &[&str]) -> Option<Fact> {
        Some(self.keras.setting(keys)).filter(|value| !value.is_null()).map(|value| fact(self.cx, value))
    }

    /// `None` if it is set to anything but an integer.
    fn int(self, key: &str, default: i64) -> Option<i64> {
        let value = self.keras.setting(&[key]);
        if value.is_null() { Some(default) } else { value.as_i64() }
    }

    fn rank(self) -> Option<usize> {
        Some(self.argument(FIRST)?.dims()?.len())
    }

    fn has_one_per_axis(self, list: &Fact) -> bool {
        let length = list.dims().and_then(<[Num]>::first);
        self.rank().is_some_and(|rank| length == Some(&rank.into()))
    }

    /// The items of the first argument, which is a list.
    fn parts(self) -> Option<Vec<Fact>> {
        Some(self.keras.setting(&["arg0", "x", "xs"]).as_array()?.iter().map(|item| fact(self.cx, item)).collect())
    }

    /// As an op that takes the first argument, and then these.
    fn lower(self, op: &str, others: &[Fact], attrs: &[(&str, Attr)]) -> Option<Outputs> {
        lower(self.cx, op, &[&[self.argument(FIRST)?], others].concat(), attrs)
    }

    /// As [`Call::lower`], for a batch of images with their channels last.
    fn on_images(self, op: &str, others: &[Fact], attrs: &[(&str, Attr)]) -> Option<Outputs> {
        let has_channels_last =
            matches!(self.keras.setting(&["data_format"]).as_str(), None | Some("NHWC" | "channels_last"));
        let is_plain = has_channels_last && self.rank() == Some(4) && !self.keras.flag("preserve_aspect_ratio");
        is_plain.then(|| self.lower(op, others, attrs))?
    }

    fn broadcast(self) -> Option<Outputs> {
        Some(broadcast(self.cx, &[&self.argument(FIRST)?, &self.argument(SECOND)?])?.into())
    }

    fn arithmetic(self, op: &str) -> Option<Outputs> {
        match self.cx.dtype("T").filter(|_| self.cx.inputs.iter().any(|input| input.has_numbers())) {
            Some(dtype) => self.lower(op, &[self.argument(SECOND)?], &[("T", Attr::Type(dtype.code()))]),
            None => self.broadcast(),
        }
    }
}

/// Python's `x[...]`, with slices, integers, `...` and `None`.
fn index(call: Call<'_>) -> Option<Outputs> {
    let key = ["slice_spec", "key", "arg1"].into_iter().find_map(|name| call.keras.argument(name))?;
    let entries = key.as_array().map_or(std::slice::from_ref(key), Vec::as_slice);
    let bound = |value: &Value| Some(fact(call.cx, value)).filter(is_scalar)?.numbers()?.pop();
    let (mut begins, mut ends, mut steps) = (Vec::new(), Vec::new(), Vec::new());
    let [mut from_start, mut to_end, mut ellipsis, mut added, mut dropped] = [0; 5];
    for (position, entry) in (entries.len() <= MAX_RANK).then_some(entries)?.iter().enumerate() {
        let (bit, slice) = (1 << position, if entry["class_name"] == "__slice__" { &entry["config"] } else { entry });
        let (mut begin, mut end, mut step) = (Known(0), Known(0), Known(1));
        if slice.get("start").is_some() {
            from_start |= if slice["start"].is_null() { bit } else { 0 };
            to_end |= if slice["stop"].is_null() { bit } else { 0 };
            (begin, end) = (bound(&slice["start"])?, bound(&slice["stop"])?);
            step = if slice["step"].is_null() { step } else { bound(&slice["step"])? };
        } else if entry.is_null() {
            added |= bit;
        } else if entry["class_name"] == "__ellipsis__" {
            ellipsis |= bit;
        } else {
            (begin, dropped) = (bound(entry).filter(|_| !entry.is_boolean())?, dropped | bit);
        }
        begins.push(begin);
        ends.push(end);
        steps.push(step);
    }
    let masks = [
        ("begin_mask", from_start),
        ("end_mask", to_end),
        ("ellipsis_mask", ellipsis),
        ("new_axis_mask", added),
        ("shrink_axis_mask", dropped),
    ];
    call.lower(
        "StridedSlice",
        &[begins, ends, steps].map(Fact::vector),
        &masks.map(|(name, mask)| (name, Attr::I(mask))),
    )
}

/// With no axes, it takes them all.
fn reduce(call: Call<'_>, axes: Option<Fact>) -> Option<Outputs> {
    let axes = axes.or_else(|| Some(Fact::vector((0..call.rank()?).map(Num::from).collect())))?;
    call.lower("Mean", &[axes], &[("keep_dims", Attr::B(call.keras.flag("keepdims") || call.keras.flag("keep_dims")))])
}

/// With no axis, TensorFlow takes the first and Keras 3 all.
fn arg_extreme(call: Call<'_>) -> Option<Outputs> {
    let first = (!call.keras.is_keras_3()).then(|| Fact::number(Known(0)));
    reduce(call, call.argument(&["axis", "dimension"]).or(first))
}

fn squeeze(call: Call<'_>) -> Option<Outputs> {
    let keys = ["axis", "squeeze_dims"];
    let i = if call.keras.setting(&keys).is_null() { Vec::new() } else { call.keras.ints(&keys)? };
    call.lower("Squeeze", &[], &[("squeeze_dims", Attr::List(AttrList { i, ..AttrList::default() }))])
}

fn transpose(call: Call<'_>) -> Option<Outputs> {
    let reversed = || Some(Fact::vector((0..call.rank()?).rev().map(Num::from).collect()));
    call.lower("Transpose", &[call.argument(&["perm", "axes"]).or_else(reversed)?], &[])
}

/// Keras 3 also takes more or fewer counts than there are axes, which is left unknown.
fn tile(call: Call<'_>) -> Option<Outputs> {
    call.lower("Tile", &[call.argument(&["multiples", "repeats"]).filter(|counts| call.has_one_per_axis(counts))?], &[])
}

fn concatenate(call: Call<'_>) -> Option<Outputs> {
    lower(call.cx, "ConcatV2", &[call.parts()?, vec![Fact::number(Known(call.int("axis", 0)?))]].concat(), &[])
}

fn split(call: Call<'_>) -> Option<Outputs> {
    let (whole, axis) = (call.argument(FIRST)?, call.int("axis", 0)?);
    let keys = ["num_or_size_splits", "indices_or_sections"];
    if let Some(count) = call.keras.setting(&keys).as_i64() {
        return lower(call.cx, "Split", &[Fact::number(Known(axis)), whole], &[("num_split", Attr::I(count))]);
    }
    let mut sizes = call.keras.ints(&keys)?;
    // Keras 3 lists the places of the cuts.
    if call.keras.is_keras_3() {
        let cuts = [vec![0], sizes].concat();
        let lengths = cuts.windows(2).map(|pair| pair[1].checked_sub(pair[0]).filter(|&length| length >= 0));
        sizes = lengths.chain([Some(-1)]).collect::<Option<_>>()?;
    }
    call.lower("SplitV", &[Fact::vector(sizes.into_iter().map(Known).collect()), Fact::number(Known(axis))], &[])
}

fn unstack(call: Call<'_>) -> Option<Outputs> {
    let axis = call.int("axis", 0)?;
    let count = call.argument(FIRST)?.dims()?[call.cx.axis(axis, call.rank()?)?].known();
    let count = count.or_else(|| call.keras.setting(&["num"]).as_i64())?;
    call.lower("Unpack", &[], &[("axis", Attr::I(axis)), ("num", Attr::I(count))])
}

fn gather(call: Call<'_>) -> Option<Outputs> {
    let batch_axes = call.int("batch_dims", 0)?;
    let axis = Fact::number(Known(call.int("axis", batch_axes)?));
    call.lower("GatherV2", &[call.argument(&["indices"])?, axis], &[("batch_dims", Attr::I(batch_axes))])
}

fn matmul(call: Call<'_>) -> Option<Outputs> {
    call.cx.count(&[Unknown]);
    let flag = |keys: [&str; 2]| Attr::B(keys.iter().any(|key| call.keras.flag(key)));
    let attrs = [("adj_x", flag(["transpose_a", "adjoint_a"])), ("adj_y", flag(["transpose_b", "adjoint_b"]))];
    // Keras 3 takes vectors too, which is left unknown.
    let right = call.argument(SECOND).filter(|right| right.dims().is_some_and(|dims| dims.len() >= 2))?;
    (call.rank()? >= 2).then(|| call.lower("BatchMatMulV2", &[right], &attrs))?
}

/// Keras 3 has the equation among its settings, and Keras 2 as the first argument.
fn einsum(call: Call<'_>) -> Option<Outputs> {
    call.cx.count(&[Unknown]);
    let equation = call.keras.setting(&["subscripts", "arg0"]).as_str()?;
    let is_all_tensors = equation.split(',').count() == call.cx.inputs.len();
    let embedded = EmbeddedOp::new("Einsum", [("equation", Attr::S(equation.to_owned().into()).into())])?;
    is_all_tensors.then(|| apply_embedded(call.cx, &embedded, call.cx.inputs.clone()))?
}
