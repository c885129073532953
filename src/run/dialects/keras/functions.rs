//! The functions of TensorFlow and of `keras.ops` that compute with a model's tensors. They drop masks.

use super::arguments::{Arguments, FIRST, as_float};
use super::layer::{Compute, LayerSite, Table, single, valid};
use super::operand::{Operand, promoted};
use crate::error::Result;
use crate::operation::{Activation, Einsum};
use crate::ops::Family;
use crate::run::array::Array;
use crate::run::kernel::{Boxed, unsupported};
use crate::run::kernels::binary::{self, Binary};
use crate::run::kernels::reduce::{Reduction, cumulate, reduce};
use crate::run::kernels::unary::{self, Unary};
use crate::run::kernels::{activation, broadcast, einsum, generate, layout, matmul, norm, sort};
use crate::tensor::DType;

pub const TABLE: Table = &[
    ("identity stop_gradient convert_to_tensor cast", |layer| convert(layer, Ok)),
    ("zeros_like", |layer| convert(layer, |x| Array::zeros(x.dtype(), x.dims()))),
    ("ones_like", |layer| convert(layer, |x| generate::fill(x.dims(), Array::scalar(1)?.cast(x.dtype())?))),
    ("abs absolute", |layer| of_one(layer, unary::ABS)),
    ("negative", |layer| of_one(layer, unary::NEGATE)),
    ("sign", |layer| of_one(layer, unary::SIGN)),
    ("square", |layer| of_one(layer, unary::SQUARE)),
    ("round", |layer| {
        let arguments = Arguments::of(layer);
        layer.refuse_settings(&["decimals"]).and_then(|()| arguments.int(&["decimals"]))?;
        arguments.unary(Vec::new(), |x, _| unary::ROUND.apply(x))
    }),
    ("sqrt", |layer| of_float(layer, unary::SQRT)),
    ("rsqrt", |layer| of_float(layer, unary::RSQRT)),
    ("reciprocal", |layer| of_float(layer, unary::RECIPROCAL)),
    ("exp", |layer| of_float(layer, unary::EXP)),
    ("expm1", |layer| of_float(layer, unary::EXPM1)),
    ("log", |layer| of_float(layer, unary::LOG)),
    ("log1p", |layer| of_float(layer, unary::LOG1P)),
    ("sin", |layer| of_float(layer, unary::SIN)),
    ("cos", |layer| of_float(layer, unary::COS)),
    ("erf", |layer| of_float(layer, unary::ERF)),
    ("floor", |layer| of_float(layer, unary::FLOOR)),
    ("ceil", |layer| of_float(layer, unary::CEIL)),
    ("logical_not", |layer| Arguments::of(layer).unary(Vec::new(), |x, _| unary::NOT.apply(x.cast(DType::Bool)?))),
    (
        "relu relu6 hard_tanh leaky_relu elu selu gelu sigmoid hard_sigmoid tanh silu swish hard_silu hard_swish mish \
         softplus softsign softmax log_softmax",
        activate,
    ),
    ("add", |layer| of_two(layer, binary::ADD)),
    ("subtract", |layer| of_two(layer, binary::SUBTRACT)),
    ("multiply", |layer| of_two(layer, binary::MULTIPLY)),
    ("divide truediv true_divide", |layer| quotient(layer, binary::DIVIDE)),
    ("divide_no_nan", |layer| quotient(layer, binary::DIVIDE_OR_ZERO)),
    ("floor_div floordiv floor_divide", |layer| of_two(layer, binary::FLOOR_DIVIDE)),
    ("floormod mod", |layer| of_two(layer, binary::MODULO)),
    ("pow power", |layer| of_two(layer, binary::POWER)),
    ("maximum", |layer| of_two(layer, binary::MAXIMUM)),
    ("minimum", |layer| of_two(layer, binary::MINIMUM)),
    ("squared_difference", |layer| of_two(layer, binary::SQUARED_DIFFERENCE)),
    ("equal eq", |layer| of_two(layer, binary::EQUAL)),
    ("not_equal ne", |layer| of_two(layer, binary::NOT_EQUAL)),
    ("less", |layer| of_two(layer, binary::LESS)),
    ("less_equal", |layer| of_two(layer, binary::LESS_EQUAL)),
    ("greater", |layer| of_two(layer, binary::GREATER)),
    ("greater_equal", |layer| of_two(layer, binary::GREATER_EQUAL)),
    ("logical_and", |layer| logical(layer, binary::AND)),
    ("logical_or", |layer| logical(layer, binary::OR)),
    ("clip clip_by_value", clip),
    ("where", choose),
    ("sum reduce_sum", |layer| along_axes(layer, |x, axes| reduce(counted(x)?, Reduction::Sum, axes, true))),
    ("prod reduce_prod", |layer| along_axes(layer, |x, axes| reduce(counted(x)?, Reduction::Product, axes, true))),
    ("reduce_mean", |layer| along_axes(layer, |x, axes| reduce(x, Reduction::Mean, axes, true))),
    ("mean", |layer| along_axes(layer, |x, axes| reduce(as_float(x, DType::Float32)?, Reduction::Mean, axes, true))),
    ("max amax reduce_max", |layer| along_axes(layer, |x, axes| reduce(x, Reduction::Max, axes, true))),
    ("min amin reduce_min", |layer| along_axes(layer, |x, axes| reduce(x, Reduction::Min, axes, true))),
    ("any reduce_any", |layer| along_axes(layer, |x, axes| reduce(x.cast(DType::Bool)?, Reduction::Max, axes, true))),
    ("all reduce_all", |layer| along_axes(layer, |x, axes| reduce(x.cast(DType::Bool)?, Reduction::Min, axes, true))),
    ("var variance reduce_variance", |layer| along_axes(layer, variance)),
    ("std reduce_std", |layer| along_axes(layer, |x, axes| unary::SQRT.apply(variance(x, axes)?))),
    ("logsumexp reduce_logsumexp", |layer| along_axes(layer, log_sum_exp)),
    ("argmax", |layer| best(layer, sort::arg_max)),
    ("argmin", |layer| best(layer, sort::arg_min)),
    ("cumsum", running_sum),
    ("l2_normalize", unit_length),
    ("matmul", product),
    ("einsum", sum_of_products),
];

fn convert(layer: LayerSite<'_>, change: fn(Array) -> Result<Array>) -> Result<Compute> {
    let arguments = Arguments::of(layer);
    let dtype = arguments.dtype()?;
    arguments.unary(Vec::new(), move |x, _| dtype.into_iter().try_fold(change(x)?, Array::cast))
}

fn of_one(layer: LayerSite<'_>, function: Unary) -> Result<Compute> {
    Arguments::of(layer).unary(Vec::new(), move |x, _| function.apply(x))
}

fn of_float(layer: LayerSite<'_>, function: Unary) -> Result<Compute> {
    Arguments::of(layer).unary(Vec::new(), move |x, _| function.apply(as_float(x, DType::Float32)?))
}

fn activate(layer: LayerSite<'_>) -> Result<Compute> {
    let Some(Family::Activation(nonlinearity)) = layer.op().family() else { return unsupported("the function") };
    let (arguments, described) = (Arguments::of(layer), Activation::of_keras(layer.call, nonlinearity));
    let is_plain = |key| Operand::new(arguments.get(&[key])).map_or(true, |it| matches!(it, Operand::Literal(_)));
    valid("alpha", ["negative_slope", "alpha", "axis", "approximate"].into_iter().all(is_plain).then_some(()))?;
    arguments.unary(Vec::new(), move |x, _| activation::activate(&described, x))
}

fn of_two(layer: LayerSite<'_>, function: Binary) -> Result<Compute> {
    let arguments = Arguments::of(layer);
    arguments.common(arguments.pair()?, move |pair| function.fold(pair))
}

fn with_pair(layer: LayerSite<'_>, function: Binary, prepare: Boxed<Array, Array>) -> Result<Compute> {
    let arguments = Arguments::of(layer);
    arguments
        .common(arguments.pair()?, move |pair| function.fold(pair.into_iter().map(&prepare).collect::<Result<_>>()?))
}

/// TensorFlow divides wide integers in double precision.
fn quotient(layer: LayerSite<'_>, function: Binary) -> Result<Compute> {
    let is_keras_3 = layer.is_keras_3();
    let to_float = move |x: Array| {
        let is_single = is_keras_3 || x.dtype().width() < Some(4);
        as_float(x, if is_single { DType::Float32 } else { DType::Float64 })
    };
    with_pair(layer, function, Box::new(to_float))
}

fn logical(layer: LayerSite<'_>, function: Binary) -> Result<Compute> {
    with_pair(layer, function, Box::new(|x| x.cast(DType::Bool)))
}

fn clip(layer: LayerSite<'_>) -> Result<Compute> {
    let arguments = Arguments::of(layer);
    let (low, high) =
        (arguments.operand(&["clip_value_min", "x_min"])?, arguments.operand(&["clip_value_max", "x_max"])?);
    arguments.common(vec![low, arguments.operand(FIRST)?, high], |mut all| {
        let capped = binary::MINIMUM.fold(all.split_off(1))?;
        binary::MAXIMUM.apply(capped, all.remove(0))
    })
}

fn choose(layer: LayerSite<'_>) -> Result<Compute> {
    let arguments = Arguments::of(layer);
    let condition = arguments.operand(&["arg0", "condition"])?;
    let choices = [arguments.operand(&["arg1", "x", "x1"])?, arguments.operand(&["arg2", "y", "x2"])?];
    if layer.config["function"].as_str().is_some_and(|path| path.contains("v1")) {
        return unsupported("TensorFlow 1's where");
    }
    arguments.require_all_read()?;
    single(move |given| {
        let (condition, both) =
            (condition.resolve(&given.inputs)?.cast(DType::Bool)?, promoted(&choices, &given.inputs)?);
        Ok(broadcast::select(condition, both[0].clone(), both[1].clone())?.into())
    })
}

fn counted(array: Array) -> Result<Array> {
    if array.dtype() == DType::Bool { array.cast(DType::Int32) } else { Ok(array) }
}

/// With no axes stated, all of them.
fn axes_of(array: &Array, stated: &[Array]) -> Result<Vec<i64>> {
    stated.first().map_or_else(|| Ok((0..array.rank() as i64).collect()), |axes| Ok(axes.integers()?.into_owned()))
}

/// `function` keeps the axes that it reduces.
fn along_axes(layer: LayerSite<'_>, function: fn(Array, &[i64]) -> Result<Array>) -> Result<Compute> {
    let arguments = Arguments::of(layer);
    let (stated, keeps_dims) =
        (arguments.optional(&["axis", "reduction_indices"])?, arguments.flag(&["keepdims", "keep_dims"]));
    arguments.unary(stated.into_iter().collect(), move |x, stated| {
        let axes = axes_of(&x, stated)?;
        let reduced = function(x, &axes)?;
        if keeps_dims || axes.is_empty() { Ok(reduced) } else { layout::squeeze(reduced, &axes) }
    })
}

fn variance(x: Array, axes: &[i64]) -> Result<Array> {
    norm::moments(&as_float(x, DType::Float32)?, axes).map(|[_, variance]| variance)
}

fn log_sum_exp(x: Array, axes: &[i64]) -> Result<Array> {
    let shift =
        unary::map_reals(
            reduce(x.clone(), Reduction::Max, axes, true)?,
            |max| if max.is_finite() { max } else { 0.0 },
        )?;
    let sum = reduce(unary::EXP.apply(binary::SUBTRACT.apply(x, shift.clone())?)?, Reduction::Sum, axes, true)?;
    binary::ADD.apply(unary::LOG.apply(sum)?, shift)
}

/// With no axis, TensorFlow takes the first, and Keras 3 all the elements in a row.
fn axis_or_default(arguments: &Arguments<'_>) -> Result<(i64, bool)> {
    let axis = arguments.int(&["axis", "dimension"])?;
    Ok((axis.unwrap_or(0), axis.is_none() && arguments.layer.is_keras_3()))
}

fn best(layer: LayerSite<'_>, find: fn(&Array, i64) -> Result<Array>) -> Result<Compute> {
    let arguments = Arguments::of(layer);
    let dtype = arguments.dtype()?.unwrap_or(if layer.is_keras_3() { DType::Int32 } else { DType::Int64 });
    let (axis, flattens) = axis_or_default(&arguments)?;
    let keeps_dims = !flattens && arguments.flag(&["keepdims"]);
    arguments.unary(Vec::new(), move |x, _| {
        let found = find(&if flattens { layout::reshape(x, &[-1])? } else { x }, axis)?.cast(dtype)?;
        if keeps_dims { layout::expand_dims(found, axis) } else { Ok(found) }
    })
}

fn running_sum(layer: LayerSite<'_>) -> Result<Compute> {
    let arguments = Arguments::of(layer);
    let ((axis, flattens), dtype) = (axis_or_default(&arguments)?, arguments.dtype()?);
    let (exclusive, reverse) = (arguments.flag(&["exclusive"]), arguments.flag(&["reverse"]));
    arguments.unary(Vec::new(), move |x, _| {
        let x = dtype.into_iter().try_fold(counted(x)?, Array::cast)?;
        cumulate(if flattens { layout::reshape(x, &[-1])? } else { x }, Reduction::Sum, axis, exclusive, reverse)
    })
}

fn unit_length(layer: LayerSite<'_>) -> Result<Compute> {
    let arguments = Arguments::of(layer);
    let (stated, least) =
        (arguments.optional(&["axis", "dim"])?, arguments.get(&["epsilon"]).as_f64().unwrap_or(1e-12));
    arguments.unary(stated.into_iter().collect(), move |x, stated| {
        norm::unit_length(x.clone(), &axes_of(&x, stated)?, least)
    })
}

/// A vector counts as a row on the left and as a column on the right.
fn product(layer: LayerSite<'_>) -> Result<Compute> {
    let arguments = Arguments::of(layer);
    let transposes = [arguments.flag(&["transpose_a", "adjoint_a"]), arguments.flag(&["transpose_b", "adjoint_b"])];
    arguments.common(arguments.pair()?, move |mut pair| {
        let mut added = Vec::new();
        for (operand, axis) in pair.iter_mut().zip([-2, -1]).filter(|(operand, _)| operand.rank() == 1) {
            *operand = layout::expand_dims(operand.clone(), axis)?;
            added.push(axis);
        }
        let result = matmul::matmul(&pair[0], &pair[1], transposes)?;
        if added.is_empty() { Ok(result) } else { layout::squeeze(result, &added) }
    })
}

/// Keras 3 has the equation among its settings, and Keras 2 as the first argument.
fn sum_of_products(layer: LayerSite<'_>) -> Result<Compute> {
    let arguments = Arguments::of(layer);
    let equation = valid("equation", arguments.get(&["subscripts", "arg0"]).as_str().and_then(Einsum::new))?;
    let keys = ["arg0", "arg1", "arg2", "arg3"].into_iter().filter(|&key| arguments.get(&[key]).is_object());
    let operands = keys.map(|key| arguments.operand(&[key])).collect::<Result<_>>()?;
    arguments.common(operands, move |operands| einsum::einsum(&equation, operands))
}
