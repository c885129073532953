//! Ops on each element, and the arithmetic on small tensors that shapes are computed with.

use super::prelude::*;
use crate::tensor::DType;

pub const RULES: Table = &[
    (
        "Acos Acosh Angle Asin Asinh Atan Atanh BesselI0 BesselI0e BesselI1 BesselI1e BesselJ0 BesselJ1 BesselK0 \
         BesselK0e BesselK1 BesselK1e BesselY0 BesselY1 Bucketize CheckNumerics CheckNumericsV2 ClipByValue \
         ComplexAbs Conj Cos Cosh Cumprod Cumsum CumulativeLogsumexp DataFormatDimMap DataFormatVecPermute Dawsn \
         Digamma Elu Erf Erfc Erfinv Exp Expint Expm1 FresnelCos FresnelSin Imag Inv Invert IsFinite IsInf IsNan \
         LeakyRelu Lgamma Log Log1p LogSoftmax Ndtri PopulationCount Real Reciprocal Relu Relu6 Rsqrt Selu Sigmoid \
         Sign Sin Sinh Softmax Softplus Softsign Spence Tan Tanh _UnaryOpsComposition CrossReplicaSum \
         NcclAllReduce CollectiveReduce CollectiveReduceV2 XlaSharding \
         Dequantize FakeQuantWithMinMaxArgs FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel \
         QuantizeAndDequantize QuantizeAndDequantizeV2 QuantizeAndDequantizeV3 QuantizeAndDequantizeV4 \
         UniformQuantize UniformDequantize UniformRequantize UniformQuantizedClipByValue",
        Compute(unchanged),
    ),
    (
        "AddN AccumulateNV2 ApproximateEqual Cross EluGrad InvGrad LeakyReluGrad ReciprocalGrad Relu6Grad ReluGrad \
         RsqrtGrad SeluGrad SigmoidGrad SoftplusGrad SoftsignGrad SqrtGrad TanhGrad FakeQuantWithMinMaxArgsGradient",
        Compute(|cx| Some(cx.inputs.iter().try_fold(Fact::default(), |all, input| cx.same(&all, input))?.into())),
    ),
    (
        "Atan2 BitwiseAnd BitwiseOr BitwiseXor Betainc Complex DivNoNan Igamma IgammaGradA Igammac LeftShift MulNoNan \
         NextAfter Polygamma RandomGammaGrad RightShift SquaredDifference Xdivy Xlog1py Xlogy Zeta",
        Compute(|cx| Some(broadcast(cx, &cx.inputs)?.into())),
    ),
    ("Cast _HostCast", Compute(cast)),
    ("ZerosLike", Compute(|cx| filled_like(cx, 0))),
    ("OnesLike", Compute(|cx| filled_like(cx, 1))),
    ("Neg", Compute(|cx| unary(cx, i64::checked_neg, |x| -x))),
    ("Abs", Compute(|cx| unary(cx, i64::checked_abs, f64::abs))),
    ("Square", Compute(|cx| unary(cx, |x| x.checked_mul(x), |x| x * x))),
    ("Sqrt", Compute(|cx| unary(cx, |_| None, f64::sqrt))),
    ("Floor", Compute(|cx| unary(cx, Some, f64::floor))),
    ("Ceil", Compute(|cx| unary(cx, Some, f64::ceil))),
    ("Round Rint", Compute(|cx| unary(cx, Some, f64::round_ties_even))),
    ("LogicalNot", Compute(|cx| unary(cx, |x| Some(1 - x.signum().abs()), |x| x))),
    ("Add AddV2", Compute(|cx| arithmetic(cx, |a, b| a + b, |a, b| Some(a + b)))),
    ("Sub", Compute(|cx| arithmetic(cx, |a, b| a - b, |a, b| Some(a - b)))),
    ("Mul", Compute(|cx| arithmetic(cx, |a, b| a * b, |a, b| Some(a * b)))),
    ("Pow", Compute(|cx| arithmetic(cx, |a, b| known(a, b, |a, b| a.checked_pow(b.try_into().ok()?)), |_, _| None))),
    ("FloorDiv", Compute(|cx| arithmetic(cx, Num::floor_div, |_, _| None))),
    ("Div RealDiv", Compute(|cx| arithmetic(cx, |a, b| known(a, b, i64::checked_div), |a, b| Some(a / b)))),
    ("TruncateDiv", Compute(|cx| arithmetic(cx, |a, b| known(a, b, i64::checked_div), |_, _| None))),
    ("FloorMod", Compute(|cx| arithmetic(cx, |a, b| a - a.floor_div(b) * b, |_, _| None))),
    ("Mod TruncateMod", Compute(|cx| arithmetic(cx, |a, b| known(a, b, i64::checked_rem), |_, _| None))),
    ("Maximum", Compute(|cx| arithmetic(cx, larger, |a, b| Some(a.max(b))))),
    ("Minimum", Compute(|cx| arithmetic(cx, smaller, |a, b| Some(a.min(b))))),
    ("LogicalAnd", Compute(|cx| binary(cx, |a, b| a * b))),
    ("LogicalOr", Compute(|cx| binary(cx, or))),
    ("Less", Compute(|cx| compare(cx, i64::lt))),
    ("LessEqual", Compute(|cx| compare(cx, i64::le))),
    ("Greater", Compute(|cx| compare(cx, i64::gt))),
    ("GreaterEqual", Compute(|cx| compare(cx, i64::ge))),
    ("Equal", Compute(|cx| equality(cx, i64::eq))),
    ("NotEqual", Compute(|cx| equality(cx, i64::ne))),
    ("Select", Compute(select)),
    ("SelectV2", Compute(|cx| Some(choose(cx, broadcast(cx, &cx.inputs)?).into()))),
    ("QuantizeV2", Pattern("[*a] [*r] -> [*a] [*r] [*r]")),
    (
        "QuantizedRelu QuantizedRelu6 QuantizedReluX QuantizedBiasAdd QuantizedInstanceNorm Requantize \
         RequantizePerChannel QuantizeDownAndShrinkRange QuantizedBatchNormWithGlobalNormalization \
         FakeQuantWithMinMaxVarsGradient",
        Pattern("[*a] -> [*a] [] []"),
    ),
    ("FakeQuantWithMinMaxVarsPerChannelGradient", Pattern("[*a,c] [*a,c] [c] [c] -> [*a,c] [c] [c]")),
    ("RequantizationRange RequantizationRangePerChannel", Pattern("-> [] []")),
    ("QuantizeAndDequantizeV4Grad", Pattern("[*a] [*a] [*r] -> [*a] [*r] [*r]")),
    ("QuantizedAdd QuantizedMul", Compute(|cx| with_range(broadcast(cx, cx.inputs.get(..2)?).map(Outputs::from)))),
];

pub fn unchanged(cx: &Context<'_>) -> Option<Outputs> {
    Some(cx.input(0).shape_only().into())
}

/// A quantised op's first output, followed by the least and the greatest value that it stands for.
pub fn with_range(outputs: Option<Outputs>) -> Option<Outputs> {
    Some(Outputs::from_iter([outputs.unwrap_or_default().port(0).shape_only(), Fact::scalar(), Fact::scalar()]))
}

pub fn broadcast(cx: &Context<'_>, inputs: &[&Fact]) -> Option<Fact> {
    Some(Fact::new(inputs.iter().try_fold(Vec::new(), |dims, input| cx.broadcast(&dims, input.dims()?))?))
}

/// The number as an element of this dtype would hold it. Only the dtypes that sizes are computed in are followed.
pub fn held_as(number: Num, dtype: DType) -> Num {
    match (dtype, number) {
        (DType::Float32, Known(value)) => Num::real((value as f32).into()),
        (DType::Float32, _) => number.as_real().map_or(Unknown, |real| Num::real((real as f32).into())),
        (DType::Float64, _) => number.as_real().map_or(Unknown, Num::real),
        (DType::Bool, _) => number.as_real().map(|real| i64::from(real != 0.0)).into(),
        (DType::Int32 | DType::Int64, Num::Real(_)) => {
            number.as_real().filter(|real| real.abs() < f64::from(i32::MAX)).map(|real| real as i64).into()
        }
        (DType::Int32, Known(value)) => i32::try_from(value).ok().map(i64::from).into(),
        (DType::Int32 | DType::Int64, _) => number,
        _ => Unknown,
    }
}

pub fn larger(a: Num, b: Num) -> Num {
    if a == b { a } else { known(a, b, |a, b| Some(a.max(b))) }
}

pub fn smaller(a: Num, b: Num) -> Num {
    if a == b { a } else { known(a, b, |a, b| Some(a.min(b))) }
}

pub fn or(a: Num, b: Num) -> Num {
    Known(1) - (Known(1) - a) * (Known(1) - b)
}

fn known(a: Num, b: Num, apply: impl Fn(i64, i64) -> Option<i64>) -> Num {
    a.known().zip(b.known()).and_then(|(a, b)| apply(a, b)).into()
}

fn map(cx: &Context<'_>, dtype_attr: &str, apply: impl Fn(Num) -> Num) -> Option<Outputs> {
    let numbers = cx.values(0).map(|numbers| {
        let dtype = cx.dtype(dtype_attr).unwrap_or(DType::Bool);
        numbers.into_iter().map(|number| held_as(apply(number), dtype)).collect()
    });
    Some(cx.input(0).shape_only().with_numbers(numbers).into())
}

fn cast(cx: &Context<'_>) -> Option<Outputs> {
    let rounds = cx.input(0).has_numbers() && cx.flag("Truncate") == Some(false) && cx.dtype("DstT").is_some();
    if rounds { map(cx, "DstT", |number| number) } else { unchanged(cx) }
}

fn filled_like(cx: &Context<'_>, value: i64) -> Option<Outputs> {
    let like = cx.input(0).shape_only();
    let numbers = like.small_count().and_then(|count| Some(vec![held_as(Known(value), cx.dtype("T")?); count]));
    Some(like.with_numbers(numbers).into())
}

fn unary(cx: &Context<'_>, integer: fn(i64) -> Option<i64>, real: fn(f64) -> f64) -> Option<Outputs> {
    if cx.node.op() != "LogicalNot" && cx.input(0).has_numbers() && cx.dtype("T").is_none() {
        return unchanged(cx);
    }
    map(cx, "T", |number| match number {
        Known(value) => integer(value).into(),
        _ => number.as_real().map_or(Unknown, |value| Num::real(real(value))),
    })
}

/// The elements of an input, stretched to the shape of the result where that is simple.
fn stretched(input: &Fact, result: &Fact) -> Option<Vec<Num>> {
    let (numbers, count) = (input.numbers()?, result.small_count()?);
    let repeats = numbers.len() == 1 || result.dims()?.ends_with(input.dims()?);
    repeats.then(|| numbers.into_iter().cycle().take(count).collect())
}

fn binary(cx: &Context<'_>, apply: impl Fn(Num, Num) -> Num) -> Option<Outputs> {
    let (left, right) = (cx.input(0), cx.input(1));
    let result = broadcast(cx, &[left, right])?;
    let fold = || Some(stretched(left, &result)?.into_iter().zip(stretched(right, &result)?).map(|(a, b)| apply(a, b)));
    let numbers = (left.has_numbers() || right.has_numbers()).then(fold).flatten().map(Iterator::collect);
    Some(result.with_numbers(numbers).into())
}

fn arithmetic(cx: &Context<'_>, integer: fn(Num, Num) -> Num, real: fn(f64, f64) -> Option<f64>) -> Option<Outputs> {
    let dtype = std::cell::LazyCell::new(|| cx.dtype("T"));
    binary(cx, |a, b| match *dtype {
        Some(dtype @ (DType::Int32 | DType::Int64)) => held_as(integer(a, b), dtype),
        Some(dtype) => {
            let operands = a.as_real().zip(b.as_real()).filter(|(a, b)| a.is_finite() && b.is_finite());
            operands.and_then(|(a, b)| real(a, b)).map_or(Unknown, |result| held_as(Num::real(result), dtype))
        }
        None => Unknown,
    })
}

fn compare(cx: &Context<'_>, holds: fn(&i64, &i64) -> bool) -> Option<Outputs> {
    binary(cx, |a, b| known(a, b, |a, b| Some(holds(&a, &b).into())))
}

fn equality(cx: &Context<'_>, holds: fn(&i64, &i64) -> bool) -> Option<Outputs> {
    // If it is told to, the op answers with a scalar where the shapes do not fit.
    let must_fit = cx.node.attr("incompatible_shape_error").map_or(Some(true), |must_fit| must_fit.bool())?;
    let is_scalar = |index| cx.dims(index) == Some(&[]);
    let is_same = cx.dims(0) == cx.dims(1) && cx.input(0).count() != Unknown;
    (must_fit || is_scalar(0) || is_scalar(1) || is_same).then(|| compare(cx, holds))?
}

/// The condition is a scalar, has the shape of the values, or picks whole rows.
fn select(cx: &Context<'_>) -> Option<Outputs> {
    let values = cx.same(cx.input(1), cx.input(2))?;
    Some(match (cx.dims(0), values.dims()) {
        (None | Some([]), _) | (Some([_]), None) => choose(cx, values).into(),
        (Some(&[rows]), Some([first, rest @ ..])) if !rest.is_empty() => {
            Fact::chained(&[&[cx.equal(*first, rows)?], rest]).into()
        }
        _ => choose(cx, cx.same(&values, cx.input(0))?).into(),
    })
}

fn choose(cx: &Context<'_>, result: Fact) -> Fact {
    let fold = || {
        let [conditions, yes, no] = [0, 1, 2].map(|index| stretched(cx.input(index), &result));
        let pick = |((condition, yes), no): ((Num, Num), Num)| match condition {
            Known(0) => no,
            Known(_) => yes,
            _ => yes.join(no),
        };
        Some(conditions?.into_iter().zip(yes?).zip(no?).map(pick).collect())
    };
    let numbers = fold();
    result.with_numbers(numbers)
}
