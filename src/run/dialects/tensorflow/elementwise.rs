//! Element-wise maths, comparisons and casts.

use crate::error::Result;
use crate::run::array::{Array, Complex64};
use crate::run::kernel::{Inputs, Kernel, Row, Site, one, row, unsupported};
use crate::run::kernels::binary::{self, Binary};
use crate::run::kernels::broadcast::{broadcast_to, common_dims, select};
use crate::run::kernels::strings;
use crate::run::kernels::unary::{self, Unary};
use crate::tensor::DType;

pub const ROWS: &[Row] = &[
    row("Neg", |site| of_one(site, unary::NEGATE)),
    row("Abs", |site| of_one(site, unary::ABS)),
    row("Sign", |site| of_one(site, unary::SIGN)),
    row("Square", |site| of_one(site, unary::SQUARE)),
    row("Sqrt", |site| of_one(site, unary::SQRT)),
    row("Rsqrt", |site| of_one(site, unary::RSQRT)),
    row("Reciprocal Inv", |site| of_one(site, unary::RECIPROCAL)),
    row("Conj", |site| of_one(site, unary::CONJUGATE)),
    row("Invert", |site| of_one(site, unary::INVERT_BITS)),
    row("LogicalNot", |site| of_one(site, unary::NOT)),
    row("Floor", |site| of_one(site, unary::FLOOR)),
    row("Ceil", |site| of_one(site, unary::CEIL)),
    row("Round Rint", |site| of_one(site, unary::ROUND)),
    row("Exp", |site| of_one(site, unary::EXP)),
    row("Expm1", |site| of_one(site, unary::EXPM1)),
    row("Log", |site| of_one(site, unary::LOG)),
    row("Log1p", |site| of_one(site, unary::LOG1P)),
    row("Sin", |site| of_one(site, unary::SIN)),
    row("Cos", |site| of_one(site, unary::COS)),
    row("Tan", |site| of_one(site, unary::TAN)),
    row("Asin", |site| of_one(site, unary::ASIN)),
    row("Acos", |site| of_one(site, unary::ACOS)),
    row("Atan", |site| of_one(site, unary::ATAN)),
    row("Sinh", |site| of_one(site, unary::SINH)),
    row("Cosh", |site| of_one(site, unary::COSH)),
    row("Tanh", |site| of_one(site, unary::TANH)),
    row("Asinh", |site| of_one(site, unary::ASINH)),
    row("Acosh", |site| of_one(site, unary::ACOSH)),
    row("Atanh", |site| of_one(site, unary::ATANH)),
    row("Erf", |site| of_one(site, unary::ERF)),
    row("Erfc", |site| of_one(site, unary::ERFC)),
    row("Lgamma", |site| of_one(site, unary::LOG_GAMMA)),
    row("Relu", |site| of_one(site, unary::RELU)),
    row("Relu6", |site| of_one(site, unary::RELU6)),
    row("Sigmoid", |site| of_one(site, unary::SIGMOID)),
    row("Softplus", |site| of_one(site, unary::SOFTPLUS)),
    row("Softsign", |site| of_one(site, unary::SOFTSIGN)),
    row("Elu", |site| of_one(site, unary::ELU)),
    row("Selu", |site| of_one(site, unary::SELU)),
    row("LeakyRelu", |site| {
        let alpha = site.float("alpha")?;
        one(move |mut inputs| unary::leaky_relu(inputs.take(0)?, alpha))
    }),
    row("IsNan", |_| one(|inputs| unary::test(inputs.get(0)?, f64::is_nan))),
    row("IsInf", |_| one(|inputs| unary::test(inputs.get(0)?, f64::is_infinite))),
    row("IsFinite", |_| one(|inputs| unary::test(inputs.get(0)?, f64::is_finite))),
    row("Real", |_| one(|inputs| unary::of_complex(inputs.get(0)?, |value| value.re))),
    row("Imag", |_| one(|inputs| unary::of_complex(inputs.get(0)?, |value| value.im))),
    row("Angle", |_| one(|inputs| unary::of_complex(inputs.get(0)?, Complex64::arg))),
    row("ComplexAbs", |_| one(|inputs| unary::of_complex(inputs.get(0)?, Complex64::norm))),
    row("Complex", complex),
    row("Cast", cast),
    row("Add AddV2", add),
    row("AddN AccumulateNV2", |_| one(|inputs| binary::ADD.fold(inputs.rest()))),
    row("Sub", |site| of_two(site, binary::SUBTRACT)),
    row("Mul", |site| of_two(site, binary::MULTIPLY)),
    row("Div RealDiv", |site| of_two(site, binary::DIVIDE)),
    row("TruncateDiv", |site| of_two(site, binary::TRUNCATE_DIVIDE)),
    row("FloorDiv", |site| of_two(site, binary::FLOOR_DIVIDE)),
    row("Mod TruncateMod", |site| of_two(site, binary::REMAINDER)),
    row("FloorMod", |site| of_two(site, binary::MODULO)),
    row("DivNoNan", |site| of_two(site, binary::DIVIDE_OR_ZERO)),
    row("MulNoNan", |site| of_two(site, binary::MULTIPLY_OR_ZERO)),
    row("Pow", |site| of_two(site, binary::POWER)),
    row("Maximum", |site| of_two(site, binary::MAXIMUM)),
    row("Minimum", |site| of_two(site, binary::MINIMUM)),
    row("SquaredDifference", |site| of_two(site, binary::SQUARED_DIFFERENCE)),
    row("Atan2", |site| of_two(site, binary::ATAN2)),
    row("Xlogy", |site| of_two(site, binary::X_LOG_Y)),
    row("Xlog1py", |site| of_two(site, binary::X_LOG1P_Y)),
    row("Xdivy", |site| of_two(site, binary::X_DIVIDE_Y)),
    row("LogicalAnd BitwiseAnd", |site| of_two(site, binary::AND)),
    row("LogicalOr BitwiseOr", |site| of_two(site, binary::OR)),
    row("BitwiseXor", |site| of_two(site, binary::XOR)),
    row("LeftShift", |site| of_two(site, binary::SHIFT_LEFT)),
    row("RightShift", |site| of_two(site, binary::SHIFT_RIGHT)),
    row("Less", |site| of_two(site, binary::LESS)),
    row("LessEqual", |site| of_two(site, binary::LESS_EQUAL)),
    row("Greater", |site| of_two(site, binary::GREATER)),
    row("GreaterEqual", |site| of_two(site, binary::GREATER_EQUAL)),
    row("Equal", |site| equal(site, true)),
    row("NotEqual", |site| equal(site, false)),
    row("ApproximateEqual", approximately_equal),
    row("BiasAdd BiasAddV1", bias_add),
    row("ClipByValue", |_| one(clip)),
    row("Select", |_| one(select_rows)),
    row("SelectV2", |_| {
        one(|inputs| inputs.first().and_then(|[condition, then, otherwise]| select(condition, then, otherwise)))
    }),
];

fn of_one(site: &Site<'_>, function: Unary) -> Result<Kernel> {
    function.require(site.node.attr_dtype("T").unwrap_or(DType::Bool))?;
    one(move |mut inputs| function.apply(inputs.take(0)?))
}

fn of_two(site: &Site<'_>, function: Binary) -> Result<Kernel> {
    function.require(site.node.attr_dtype("T").unwrap_or(DType::Bool))?;
    one(move |mut inputs| function.apply(inputs.take(0)?, inputs.take(1)?))
}

fn add(site: &Site<'_>) -> Result<Kernel> {
    match site.dtype("T")? {
        DType::String => one(|inputs| strings::join(inputs.rest(), b"")),
        _ => of_two(site, binary::ADD),
    }
}

fn cast(site: &Site<'_>) -> Result<Kernel> {
    let (from, to) = (site.dtype("SrcT")?, site.dtype("DstT")?);
    if site.is_set("Truncate") && from.width() > to.width() {
        return unsupported("a cast that truncates");
    }
    if from != to && Array::zeros(from, &[1]).and_then(|sample| sample.cast(to)).is_err() {
        return unsupported(format_args!("a cast from {from} to {to}"));
    }
    one(move |mut inputs| inputs.take(0)?.cast(to))
}

fn complex(site: &Site<'_>) -> Result<Kernel> {
    let dtype = site.dtype("Tout")?;
    one(move |inputs| {
        let [real, imaginary] = inputs.first()?;
        let dims = common_dims(real.dims(), imaginary.dims())?;
        let (real, imaginary) = (broadcast_to(real, &dims)?, broadcast_to(imaginary, &dims)?);
        let (real, imaginary) = (real.to::<f64>()?, imaginary.to::<f64>()?);
        Array::new(&dims, real.iter().zip(&*imaginary).map(|(&re, &im)| Complex64::new(re, im)).collect())?.cast(dtype)
    })
}

fn equal(site: &Site<'_>, wanted: bool) -> Result<Kernel> {
    let tolerates_shapes = site.node.attr_bool("incompatible_shape_error") == Some(false);
    one(move |inputs| {
        let [left, right] = inputs.first()?;
        if tolerates_shapes && common_dims(left.dims(), right.dims()).is_err() {
            return Array::of_flags(&[], [!wanted]);
        }
        binary::equal(left, right, wanted)
    })
}

fn approximately_equal(site: &Site<'_>) -> Result<Kernel> {
    let tolerance = site.float("tolerance")?;
    one(move |mut inputs| {
        let distance = unary::ABS.apply(binary::SUBTRACT.apply(inputs.take(0)?, inputs.take(1)?)?)?;
        let tolerance = Array::scalar(tolerance)?.cast(distance.dtype())?;
        binary::LESS_EQUAL.apply(distance, tolerance)
    })
}

fn bias_add(site: &Site<'_>) -> Result<Kernel> {
    let channels_first = site.has("data_format") && site.choice("data_format", &[("NHWC", false), ("NCHW", true)])?;
    one(move |inputs| {
        let [value, bias] = inputs.first()?;
        let axis = value.axis(if channels_first { 1 } else { -1 })?;
        bias.require_dims(&[value.dims()[axis]])?;
        let mut dims = vec![1; value.rank() - axis];
        dims[0] = bias.count();
        binary::ADD.apply(value, bias.reshaped(&dims)?)
    })
}

fn clip(inputs: Inputs) -> Result<Array> {
    let [value, low, high] = inputs.first()?;
    binary::MAXIMUM.apply(binary::MINIMUM.apply(value, high)?, low)
}

/// The first `Select` broadcasts a vector of conditions along the first axis, rather than the last.
fn select_rows(inputs: Inputs) -> Result<Array> {
    let [condition, then, otherwise] = inputs.first()?;
    let mut dims = condition.dims().to_vec();
    dims.resize(dims.len().max(then.rank()), 1);
    select(condition.reshaped(&dims)?, then, otherwise)
}
