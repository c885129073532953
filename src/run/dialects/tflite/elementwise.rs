//! Element-wise maths, activations, and the operators that quantise.

use super::borrowed::{like, like_with, typed};
use super::levels::{ends, fused_bounds, in_reals, input_levels, output_levels, quantization, tabulated};
use crate::error::Result;
use crate::operation::{Activation, Kind};
use crate::proto::Attr;
use crate::run::array::Array;
use crate::run::dialects::described::{self, describe};
use crate::run::kernel::{Kernel, Row, Site, one, row, unsupported};
use crate::run::kernels::activation;
use crate::run::kernels::binary::{self, Binary};
use crate::run::kernels::fixed_point::dequantize;
use crate::run::kernels::integer_maths::{Curve, Pair, hard_swish, requantize};
use crate::run::kernels::unary::{self, Unary};
use crate::tensor::{DType, Number};

pub const ROWS: &[Row] = &[
    row("QUANTIZE", quantize),
    row("DEQUANTIZE", to_reals),
    row("DENSIFY", |_| Ok(Kernel::Forward)),
    row("FAKE_QUANT", |site| like(site, "FakeQuantWithMinMaxArgs")),
    row("CAST", |site| {
        let dtype = site.output_dtype(0)?;
        one(move |mut inputs| inputs.take(0)?.cast(dtype))
    }),
    row("RELU RELU6 RELU_N1_TO_1 RELU_0_TO_1 LEAKY_RELU ELU TANH LOGISTIC", activate),
    row("HARD_SWISH", |site| match ends(site)? {
        Some(ends) if ends[0].dtype.width() == Some(1) => {
            tabulated(site, one(move |inputs| hard_swish(inputs.get(0)?, ends))?)
        }
        _ => activate(site),
    }),
    row("GELU", |site| interpolated(site, if site.is_set("approximate") { unary::GELU_TANH } else { unary::GELU })),
    row("SOFTMAX LOG_SOFTMAX", |site| in_reals(site, described::kernel(describe(site)?)?)),
    row("PRELU", |site| exactly(site, binary::PRELU, Pair::prelu)),
    row("ADD", |site| exactly(site, binary::ADD, |pair, operands| pair.add(operands, 1))),
    row("SUB", |site| exactly(site, binary::SUBTRACT, |pair, operands| pair.add(operands, -1))),
    row("MUL", |site| exactly(site, binary::MULTIPLY, Pair::multiply)),
    row("SQUARED_DIFFERENCE", |site| exactly(site, binary::SQUARED_DIFFERENCE, Pair::squared_difference)),
    row("ADD_N", |site| in_reals(site, like(site, "AddN")?)),
    row("DIV", |site| of_two(site, binary::DIVIDE)),
    row("FLOOR_DIV", |site| of_two(site, binary::FLOOR_DIVIDE)),
    row("FLOOR_MOD", |site| of_two(site, binary::MODULO)),
    row("POW", |site| of_two(site, binary::POWER)),
    row("ATAN2", |site| of_two(site, binary::ATAN2)),
    row("MAXIMUM", |site| like(site, "Maximum")),
    row("MINIMUM", |site| like(site, "Minimum")),
    row("LESS", |site| of_two(site, binary::LESS)),
    row("LESS_EQUAL", |site| of_two(site, binary::LESS_EQUAL)),
    row("GREATER", |site| of_two(site, binary::GREATER)),
    row("GREATER_EQUAL", |site| of_two(site, binary::GREATER_EQUAL)),
    row("EQUAL", |site| in_reals(site, like(site, "Equal")?)),
    row("NOT_EQUAL", |site| in_reals(site, like(site, "NotEqual")?)),
    row("LOGICAL_AND", |site| of_two(site, binary::AND)),
    row("LOGICAL_OR", |site| of_two(site, binary::OR)),
    row("BITWISE_XOR", |site| of_two(site, binary::XOR)),
    row("RIGHT_SHIFT", |site| of_two(site, binary::SHIFT_RIGHT)),
    row("LOGICAL_NOT", |site| of_one(site, unary::NOT)),
    row("ABS", |site| of_one(site, unary::ABS)),
    row("NEG", |site| of_one(site, unary::NEGATE)),
    row("SIGN", |site| of_one(site, unary::SIGN)),
    row("SQUARE", |site| of_one(site, unary::SQUARE)),
    row("SQRT", |site| of_one(site, unary::SQRT)),
    row("RSQRT", |site| interpolated(site, unary::RSQRT)),
    row("EXP", |site| interpolated(site, unary::EXP)),
    row("LOG", |site| interpolated(site, unary::LOG)),
    row("SIN", |site| of_one(site, unary::SIN)),
    row("COS", |site| of_one(site, unary::COS)),
    row("FLOOR", |site| of_one(site, unary::FLOOR)),
    row("CEIL", |site| of_one(site, unary::CEIL)),
    row("ROUND", |site| of_one(site, unary::ROUND)),
    row("REAL", |site| like(site, "Real")),
    row("IMAG", |site| like(site, "Imag")),
    row("COMPLEX_ABS", |site| like(site, "ComplexAbs")),
    row("SELECT", |site| like(site, "Select")),
    row("SELECT_V2", |site| like(site, "SelectV2")),
    row("BITCAST", |site| like_with(site, "Bitcast", vec![typed("type", site.output_dtype(0)?)])),
    row("BUCKETIZE", |site| like_with(site, "Bucketize", vec![("boundaries", Attr::List(site.list("boundaries")?))])),
];

fn of_one(site: &Site<'_>, function: Unary) -> Result<Kernel> {
    tabulated(site, in_reals(site, one(move |mut inputs| function.apply(inputs.take(0)?))?)?)
}

/// One whose int16 kernel is a curve.
fn interpolated(site: &Site<'_>, function: Unary) -> Result<Kernel> {
    let Some(ends) = ends(site)?.filter(|ends| ends.iter().all(|end| end.dtype == DType::Int16)) else {
        return of_one(site, function);
    };
    let curve = Curve::new(ends, &|reals| function.apply(reals))?;
    one(move |mut inputs| curve.apply(inputs.take(0)?))
}

fn of_two(site: &Site<'_>, function: Binary) -> Result<Kernel> {
    in_reals(site, one(move |mut inputs| function.apply(inputs.take(0)?, inputs.take(1)?))?)
}

/// One that has a kernel of its own for quantised operands.
fn exactly(site: &Site<'_>, function: Binary, quantised: fn(&Pair, [Array; 2]) -> Result<Array>) -> Result<Kernel> {
    let (Some([first, output]), Some(second)) = (ends(site)?, input_levels(site, 1)?) else {
        return of_two(site, function);
    };
    let pair = Pair { inputs: [first, second], output, bounds: fused_bounds(site)? };
    one(move |inputs| quantised(&pair, inputs.first()?))
}

fn activate(site: &Site<'_>) -> Result<Kernel> {
    let operation = describe(site)?;
    let (slope, bounds) = match &operation.kind {
        Kind::Activation(relu) if activation::bounds(relu).is_some() => (Some(1.0), activation::bounds(relu)),
        Kind::Activation(Activation::Relu { slope, .. }) => (Some(*slope as f32), None),
        _ => (None, None),
    };
    let kernel = match ends(site)?.zip(slope) {
        Some((ends, slope)) => one(move |inputs| requantize(inputs.get(0)?, ends, slope, bounds)),
        None => in_reals(site, described::kernel(operation)?),
    };
    tabulated(site, kernel?)
}

fn quantize(site: &Site<'_>) -> Result<Kernel> {
    match (ends(site)?, output_levels(site)?) {
        (Some(ends), _) => tabulated(site, one(move |inputs| requantize(inputs.get(0)?, ends, 1.0, None))?),
        (None, Some(levels)) => one(move |inputs| levels.quantize(inputs.get(0)?)),
        (None, None) => unsupported("an output with no scale"),
    }
}

fn to_reals(site: &Site<'_>) -> Result<Kernel> {
    let input = site.node.input(0);
    match (input.and_then(quantization).cloned(), input.and_then(|input| input.dtype()).map(DType::number)) {
        (Some(scales), _) => one(move |inputs| dequantize(inputs.get(0)?, &scales)),
        (None, Some(Number::Float)) => one(|mut inputs| inputs.take(0)?.cast(DType::Float32)),
        (None, _) => unsupported("an input with no scale of its own"),
    }
}
