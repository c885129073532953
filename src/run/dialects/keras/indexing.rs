//! The functions of TensorFlow and of `keras.ops` that pick, rearrange or resize.

use serde_json::Value;

use super::arguments::{Arguments, FIRST};
use super::images::{Interpolation, repeat};
use super::layer::{Compute, LayerSite, Table, valid};
use super::operand::Operand;
use crate::error::Result;
use crate::run::array::Array;
use crate::run::kernel::unsupported;
use crate::run::kernels::resize::{self, Grid};
use crate::run::kernels::slicing::{self, Masks};
use crate::run::kernels::{broadcast, gather, layout};
use crate::run::value;
use crate::tensor::DType;

pub const TABLE: Table = &[
    ("getitem get_item", index),
    ("shape", |layer| {
        let arguments = Arguments::of(layer);
        let dtype = arguments.dtype()?.unwrap_or(DType::Int32);
        arguments.unary(Vec::new(), move |x, _| Array::of_sizes(dtype, x.dims()))
    }),
    ("reshape", |layer| with(layer, &["shape", "newshape"], |x, sizes| layout::reshape(x, &sizes.integers()?))),
    ("broadcast_to", |layer| with(layer, &["shape"], |x, sizes| broadcast::broadcast_to(x, &sizes.sizes()?))),
    ("expand_dims", |layer| with(layer, &["axis", "dim"], |x, axis| layout::expand_dims(x, axis.integer()?))),
    ("reverse flip", |layer| with(layer, &["axis"], |x, axes| layout::reverse(&x, &axes.integers()?))),
    ("tile", |layer| with(layer, &["multiples", "repeats"], tile)),
    ("squeeze", |layer| {
        let arguments = Arguments::of(layer);
        let axes = arguments
            .optional(&["axis", "squeeze_dims"])?
            .map_or_else(|| Operand::new(&Value::Array(Vec::new())), Ok)?;
        arguments.unary(vec![axes], |x, axes| layout::squeeze(x, &axes[0].integers()?))
    }),
    ("transpose", |layer| {
        let arguments = Arguments::of(layer);
        arguments.unary(arguments.optional(&["perm", "axes"])?.into_iter().collect(), |x, order| {
            let reversed: Vec<_> = (0..x.rank() as i64).rev().collect();
            layout::transpose_by(x, &order.first().map_or(Ok(reversed.into()), Array::integers)?)
        })
    }),
    ("repeat", |layer| {
        let arguments = Arguments::of(layer);
        let (axis, count) = (valid("axis", arguments.int(&["axis"])?)?, arguments.operand(&["repeats"])?);
        arguments.unary(vec![count], move |x, count| repeat(x, axis, count[0].size()?))
    }),
    ("concat concatenate", |layer| join(layer, layout::concat)),
    ("stack", |layer| join(layer, layout::stack)),
    ("split", split),
    ("unstack", |layer| {
        let arguments = Arguments::of(layer);
        let axis = arguments.int(&["num"]).and_then(|_| arguments.int(&["axis"]))?.unwrap_or(0);
        several(&arguments, move |x| layout::unstack(&x, axis))
    }),
    ("pad", pad),
    ("gather", gather_along),
    ("one_hot", one_hot),
    ("depth_to_space", |layer| in_squares(layer, layout::depth_to_space)),
    ("space_to_depth", |layer| in_squares(layer, layout::space_to_depth)),
    ("image_resize image_resize_images resize", resize_images),
];

/// A function of the first argument and one other.
fn with(layer: LayerSite<'_>, keys: &[&'static str], function: fn(Array, &Array) -> Result<Array>) -> Result<Compute> {
    let arguments = Arguments::of(layer);
    arguments.unary(vec![arguments.operand(keys)?], move |x, others| function(x, &others[0]))
}

fn several(
    arguments: &Arguments<'_>,
    compute: impl Fn(Array) -> Result<Vec<Array>> + Send + Sync + 'static,
) -> Result<Compute> {
    let first = arguments.operand(FIRST)?;
    arguments.require_all_read()?;
    Ok(Box::new(move |_, given| compute(first.resolve(&given.inputs)?).map(value::Value::of_arrays)))
}

/// Python's `x[...]`, with slices, integers, `...` and `None`.
fn index(layer: LayerSite<'_>) -> Result<Compute> {
    let arguments = Arguments::of(layer);
    let key = arguments.get(&["slice_spec", "key", "arg1"]);
    let entries = key.as_array().map_or(std::slice::from_ref(key), Vec::as_slice);
    let (mut masks, mut bounds) = (Masks::default(), Vec::new());
    for (position, entry) in valid("key", Some(entries).filter(|entries| entries.len() < 63))?.iter().enumerate() {
        let (bit, slice) = (1 << position, if entry["class_name"] == "__slice__" { &entry["config"] } else { entry });
        let mut stated = [&Value::Null; 3];
        if slice.get("start").is_some() {
            stated = [&slice["start"], &slice["stop"], &slice["step"]];
            masks.begin |= if stated[0].is_null() { bit } else { 0 };
            masks.end |= if stated[1].is_null() { bit } else { 0 };
        } else if entry.is_null() {
            masks.new_axis |= bit;
        } else if entry["class_name"] == "__ellipsis__" {
            masks.ellipsis |= bit;
        } else {
            stated[0] = valid("key", Some(entry).filter(|entry| !entry.is_boolean() && !entry.is_array()))?;
            masks.shrink_axis |= bit;
        }
        for bound in stated {
            bounds.push(if bound.is_null() { Operand::Literal(Array::scalar(1)?) } else { Operand::new(bound)? });
        }
    }
    arguments.unary(bounds, move |x, bounds| {
        if bounds.iter().any(|bound| bound.rank() > 0 || bound.dtype() == DType::Bool) {
            return unsupported("an index that is no single integer");
        }
        let column =
            |first: usize| bounds.iter().skip(first).step_by(3).map(Array::integer).collect::<Result<Vec<_>>>();
        slicing::strided_slice(x, [&column(0)?, &column(1)?, &column(2)?], masks)
    })
}

/// As NumPy does, it lines the counts up with the last axes.
fn tile(x: Array, counts: &Array) -> Result<Array> {
    let rank = x.rank().max(counts.count());
    let widened = |sizes: &[usize]| [&vec![1; rank - sizes.len()][..], sizes].concat();
    layout::tile(&x.clone().reshaped(&widened(x.dims()))?, &widened(&counts.sizes()?))
}

fn join(layer: LayerSite<'_>, function: fn(Vec<Array>, i64) -> Result<Array>) -> Result<Compute> {
    let arguments = Arguments::of(layer);
    let axis = arguments.int(&["axis"])?.unwrap_or(0);
    arguments.common(arguments.parts()?, move |parts| function(parts, axis))
}

fn split(layer: LayerSite<'_>) -> Result<Compute> {
    let (arguments, keys) = (Arguments::of(layer), ["num_or_size_splits", "indices_or_sections"]);
    let axis = arguments.int(&["num"]).and_then(|_| arguments.int(&["axis"]))?.unwrap_or(0);
    if let Some(count) = arguments.get(&keys).as_u64() {
        return several(&arguments, move |x| layout::split_evenly(&x, axis, count as usize));
    }
    let mut sizes = valid(keys[0], layer.ints(&keys))?;
    // Keras 3 lists the places of the cuts.
    if layer.is_keras_3() {
        let cuts = [vec![0], sizes].concat();
        let lengths = cuts.windows(2).map(|pair| pair[1].checked_sub(pair[0]).filter(|&length| length >= 0));
        sizes = valid(keys[1], lengths.chain([Some(-1)]).collect::<Option<_>>())?;
    }
    several(&arguments, move |x| layout::split(&x, axis, &sizes))
}

fn pad(layer: LayerSite<'_>) -> Result<Compute> {
    let arguments = Arguments::of(layer);
    let mode = arguments.get(&["mode"]).as_str().unwrap_or("constant").to_lowercase();
    let mirrors = [("constant", None), ("reflect", Some(false)), ("symmetric", Some(true))];
    let repeats_edge = valid("mode", mirrors.into_iter().find(|it| it.0 == mode))?.1;
    let mut others = vec![arguments.operand(&["paddings", "pad_width"])?];
    others.extend(arguments.optional(&["constant_values", "arg1"])?);
    arguments.unary(others, move |x, others| {
        let margins = layout::pairs(&broadcast::broadcast_to(others[0].clone(), &[x.rank(), 2])?)?;
        let value = others.get(1).map(|value| value.clone().cast(x.dtype())).transpose()?;
        match repeats_edge {
            Some(repeats_edge) => layout::mirror_pad(x, &margins, repeats_edge),
            None => layout::pad(x, &margins, value),
        }
    })
}

fn gather_along(layer: LayerSite<'_>) -> Result<Compute> {
    let arguments = Arguments::of(layer);
    let batch_axes = arguments.int(&["batch_dims"])?.unwrap_or(0);
    let axis = arguments.int(&["axis"])?.unwrap_or(batch_axes);
    arguments.unary(vec![arguments.operand(&["indices"])?], move |x, indices| {
        gather::gather(&x, &indices[0], axis, batch_axes)
    })
}

fn one_hot(layer: LayerSite<'_>) -> Result<Compute> {
    let arguments = Arguments::of(layer);
    let (on, off) = (arguments.get(&["on_value"]), arguments.get(&["off_value"]));
    let usual = if on.is_i64() || off.is_i64() { DType::Int32 } else { DType::Float32 };
    let (dtype, axis) = (arguments.dtype()?.unwrap_or(usual), arguments.int(&["axis"])?.unwrap_or(-1));
    let value = |stated: &Value, default: i64| {
        if stated.is_null() { Operand::new(&default.into()) } else { Operand::new(stated) }
    };
    let others = vec![arguments.operand(&["depth", "num_classes"])?, value(on, 1)?, value(off, 0)?];
    arguments.unary(others, move |x, others| {
        let (on, off) = (others[1].clone().cast(dtype)?, others[2].clone().cast(dtype)?);
        gather::one_hot(&x.cast(DType::Int64)?, others[0].size()?, &on, off, axis)
    })
}

fn require_channels_last(arguments: &Arguments<'_>) -> Result<()> {
    match arguments.get(&["data_format"]).as_str() {
        None | Some("NHWC" | "channels_last") => Ok(()),
        Some(other) => unsupported(format_args!("data_format = {other}")),
    }
}

fn in_squares(layer: LayerSite<'_>, rearrange: fn(Array, usize) -> Result<Array>) -> Result<Compute> {
    let arguments = Arguments::of(layer);
    require_channels_last(&arguments)?;
    arguments.unary(vec![arguments.operand(&["block_size"])?], move |x, side| rearrange(x, side[0].size()?))
}

fn resize_images(layer: LayerSite<'_>) -> Result<Compute> {
    let arguments = Arguments::of(layer);
    require_channels_last(&arguments)?;
    let method = arguments.get(&["method", "interpolation"]);
    let name = if method.is_null() { None } else { Some(valid("method", method.as_str())?) };
    let mut interpolation = Interpolation::named(name, arguments.flag(&["antialias"]))?;
    if let Interpolation::Plain(_, grid) = &mut interpolation
        && layer.config["function"].as_str().is_some_and(|path| path.contains("v1"))
    {
        *grid = Grid { aligns_corners: arguments.flag(&["align_corners"]), has_half_pixels: false };
    }
    // These count only where the image is padded, which is refused.
    arguments.get(&["fill_mode", "fill_value"]);
    let dtype = layer.site.node.output(0).dtype();
    arguments.unary(vec![arguments.operand(&["size"])?], move |x, size| {
        dtype.into_iter().try_fold(interpolation.apply(x, resize::size_of(&size[0])?)?, Array::cast)
    })
}
