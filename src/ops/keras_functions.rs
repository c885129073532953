//! The functions that a Keras model applies to tensors: TensorFlow's in Keras 2, and those of `keras.ops` in Keras 3.
//! An activation that a layer names is one of them too.

use super::family::Yields::{Bool, Common, CommonFloat, Float32, Index, Input, Int32, Resampled};
use super::family::{Family as F, Nonlinearity, Operator};
use super::row::{Row, row};
use super::traits::Trait::{Broadcasts, KeepsShape, Splits};

const fn activation(names: &'static str, nonlinearity: Nonlinearity) -> Row {
    row(names, &[KeepsShape]).family(F::Activation(nonlinearity)).yields(CommonFloat)
}

const fn arithmetic(names: &'static str, operator: Operator) -> Row {
    row(names, &[Broadcasts]).family(F::Arithmetic(operator)).yields(Common)
}

pub const ROWS: &[Row] = &[
    activation("relu", Nonlinearity::Relu),
    activation("relu6", Nonlinearity::Relu6),
    activation("hard_tanh", Nonlinearity::ReluMinus1To1),
    activation("leaky_relu", Nonlinearity::LeakyRelu),
    activation("elu", Nonlinearity::Elu),
    activation("selu", Nonlinearity::Selu),
    activation("gelu", Nonlinearity::Gelu),
    activation("sigmoid", Nonlinearity::Sigmoid),
    activation("hard_sigmoid", Nonlinearity::HardSigmoid),
    activation("tanh", Nonlinearity::Tanh),
    activation("silu swish", Nonlinearity::Swish),
    activation("hard_silu hard_swish", Nonlinearity::HardSwish),
    activation("mish", Nonlinearity::Mish),
    activation("softplus", Nonlinearity::Softplus),
    activation("softsign", Nonlinearity::Softsign),
    activation("softmax", Nonlinearity::Softmax),
    activation("log_softmax", Nonlinearity::LogSoftmax),
    arithmetic("add", Operator::Add),
    arithmetic("subtract", Operator::Subtract),
    arithmetic("multiply", Operator::Multiply),
    arithmetic("maximum", Operator::Maximum),
    arithmetic("minimum", Operator::Minimum),
    arithmetic("divide truediv true_divide", Operator::Divide).yields(CommonFloat),
    // Others that work on each element.
    row("sqrt rsqrt exp log log1p sin cos erf floor ceil round l2_normalize", &[KeepsShape]).yields(CommonFloat),
    row("abs absolute negative square sign clip clip_by_value", &[KeepsShape]).yields(CommonFloat),
    row("identity stop_gradient dropout zeros_like ones_like", &[KeepsShape]).yields(Input),
    row("cast", &[KeepsShape]),
    row("logical_not", &[KeepsShape]).yields(Bool),
    row("divide_no_nan pow power", &[Broadcasts]).yields(CommonFloat),
    row("squared_difference floor_div floordiv floor_divide floormod mod", &[Broadcasts]).yields(Common),
    row("equal eq not_equal ne less less_equal greater greater_equal", &[Broadcasts]).yields(Bool),
    row("logical_and logical_or", &[Broadcasts]).yields(Bool),
    // Those whose shapes are in the shape table.
    row("mean sum max min amax amin prod std var variance logsumexp", &[]).yields(CommonFloat),
    row("reduce_mean reduce_sum reduce_max reduce_min reduce_prod", &[]).yields(Input),
    row("reduce_std reduce_variance reduce_logsumexp", &[]).yields(CommonFloat),
    row("any all reduce_any reduce_all", &[]).yields(Bool),
    row("argmax argmin", &[]).yields(Index),
    row("getitem get_item expand_dims squeeze reshape transpose tile pad gather", &[]).yields(Input),
    row("split unstack", &[Splits]).yields(Input),
    row("depth_to_space space_to_depth", &[]).yields(Input),
    row("concat concatenate", &[]).family(F::Concat).yields(Common),
    row("stack where", &[]).yields(Common),
    row("matmul einsum", &[]).yields(CommonFloat),
    row("image_resize resize", &[]).yields(Resampled),
    row("shape", &[]).yields(Int32),
    row("one_hot", &[]).yields(Float32),
];
