//! Rules for plain functions of tensors: TensorFlow's in Keras 2 (`TFOpLambda`), and those of `keras.ops` in Keras 3.

use serde_json::Value;

use super::{
    Context, Dims, MAX_RANK, Spec, UNKNOWN, axis, broadcast, concatenated, is_float, numbers, permuted, product,
    reshaped,
};
use crate::format::keras::network::snake_case;
use crate::tensor::DType;

const UNARY: &str = "abs absolute negative square sqrt rsqrt exp log log1p sin cos tanh sigmoid relu relu6 leaky_relu \
    elu selu gelu silu swish softplus softsign softmax log_softmax l2_normalize floor ceil round sign erf identity \
    stop_gradient clip clip_by_value dropout zeros_like ones_like";
const BINARY: &str = "add subtract multiply divide truediv true_divide divide_no_nan maximum minimum pow power \
    squared_difference";
const COMPARISONS: &str = "equal eq not_equal ne less less_equal greater greater_equal logical_and logical_or";
const REDUCTIONS: &str = "mean sum max min amax amin prod std var variance logsumexp";

pub fn output(call: Context<'_>) -> Option<Spec> {
    let name = match call.config["function"].as_str() {
        Some(function) => function.rsplit('.').next()?.to_owned(),
        None => snake_case(call.class),
    };
    let is_one_of = |names: &str| names.split_whitespace().any(|other| other == name.trim_start_matches("reduce_"));
    let (input, stated_dtype) =
        (call.first(), call.values.get("dtype").and_then(Value::as_str).and_then(DType::from_name));
    // Other types may be promoted or become real, and by different rules in each version.
    let float = input.dtype.filter(|dtype| is_float(dtype) && !call.values.contains_key("dtype"));
    let float = float.filter(|_| call.inputs.iter().all(|other| other.1.dtype == input.dtype));
    if is_one_of(BINARY) || is_one_of(COMPARISONS) {
        return Some(Spec::new(if is_one_of(BINARY) { float } else { Some(DType::Bool) }, elementwise(call)));
    }
    // The rest need their first argument to be tensors alone, and their settings to be plain values.
    let is_setting = |keyword: &str| ["axis", "perm", "axes", "keepdims"].contains(&keyword);
    if call.values.contains_key("arg0")
        || call.inputs.iter().any(|input| is_setting(input.0))
        || call.positional().count() == 0
    {
        return None;
    }
    let moved = |dims| Some(Spec::new(input.dtype, dims));
    let along = call.setting(&["axis"]);
    match name.as_str() {
        _ if is_one_of(UNARY) => Some(Spec::new(float, input.dims().filter(|_| call.inputs.len() == 1))),
        _ if is_one_of(REDUCTIONS) => Some(Spec::new(float, reduced(call, along))),
        "cast" => {
            let of_operation = || DType::from_name(call.config["dtype"].as_str().filter(|_| call.class == "Cast")?);
            Some(Spec::new(stated_dtype.or_else(of_operation), input.dims()))
        }
        "one_hot" => Some(Spec::new(
            stated_dtype,
            inserted(&input, along.as_i64().unwrap_or(-1), call.size(&["depth", "num_classes"])),
        )),
        "expand_dims" => moved(inserted(&input, along.as_i64()?, 1)),
        "squeeze" => moved(squeezed(call, along)),
        "reshape" => moved(reshape(call)),
        "transpose" => moved(input.dims().and_then(|dims| match call.setting(&["perm", "axes"]) {
            Value::Null => Some(dims.into_iter().rev().collect()),
            order => permuted(&dims, &numbers(order)?),
        })),
        "concat" | "concatenate" => Some(Spec::new(float, concatenated(call.positional(), along.as_i64()?))),
        "stack" => {
            Some(Spec::new(float, inserted(&input, along.as_i64().unwrap_or(0), call.positional().count() as i64)))
        }
        "matmul" => Some(Spec::new(float, matrix_product(call))),
        _ => None,
    }
}

fn elementwise(call: Context<'_>) -> Option<Dims> {
    let mut operands = call.values.iter().filter(|(key, _)| *key != "name");
    operands.all(|(_, value)| value.is_number() || value.is_boolean() || value.is_null()).then_some(())?;
    call.inputs.iter().try_fold(Vec::new(), |all, input| broadcast(all, input.1.dims()?))
}

fn inserted(input: &Spec, along: i64, size: i64) -> Option<Dims> {
    let mut dims = input.dims()?;
    dims.insert(axis(along, dims.len() + 1)?, size);
    Some(dims)
}

fn reduced(call: Context<'_>, along: &Value) -> Option<Dims> {
    let dims = call.first().dims()?;
    let axes: Vec<_> = match along {
        Value::Null => (0..dims.len()).collect(),
        _ => numbers(along)?.into_iter().map(|along| axis(along, dims.len())).collect::<Option<_>>()?,
    };
    let kept = |(at, size)| if axes.contains(&at) { call.flag("keepdims").then_some(1) } else { Some(size) };
    Some(dims.into_iter().enumerate().filter_map(kept).collect())
}

fn squeezed(call: Context<'_>, along: &Value) -> Option<Dims> {
    match along {
        Value::Null => call
            .first()
            .dims()
            .filter(|dims| !dims.contains(&UNKNOWN))
            .map(|dims| dims.into_iter().filter(|&size| size != 1).collect()),
        _ => reduced(call, along),
    }
}

/// A size may be a tensor, of which nothing is known.
fn reshape(call: Context<'_>) -> Option<Dims> {
    let target = call.setting(&["shape", "newshape"]).as_array().filter(|target| target.len() <= MAX_RANK)?;
    let count = call.first().dims().map_or(UNKNOWN, |dims| product(&dims));
    Some(reshaped(target.iter().map(|size| size.as_i64().unwrap_or(UNKNOWN)).collect(), count))
}

fn matrix_product(call: Context<'_>) -> Option<Dims> {
    let [(_, left), (_, right)] = call.inputs else { return None };
    let matrix = |spec: &Spec, flags: [&str; 2]| {
        let mut dims = spec.dims().filter(|dims| dims.len() >= 2)?;
        let mut last = dims.split_off(dims.len() - 2);
        last.rotate_left(usize::from(flags.iter().any(|flag| call.flag(flag))));
        Some((dims, last))
    };
    let (left, right) = (matrix(left, ["transpose_a", "adjoint_a"])?, matrix(right, ["transpose_b", "adjoint_b"])?);
    Some([broadcast(left.0, right.0)?, vec![left.1[0], right.1[1]]].concat())
}
