//! TFLite's operators, and the ops that tftui gives to tensors that no operator computes.

use super::family::{CellKind, ConvKind, Family as F, Nonlinearity, NormKind, Operator, Reducer};
use super::row::{Row, row};
use super::traits::Trait::*;

pub const ROWS: &[Row] = &[
    // Where values come from.
    row("INPUT", &[Placeholder]),
    // How a classifier ends.
    row("FULLY_CONNECTED", &[EndsLinearLayer]).family(F::Dense),
    row("CONV_2D", &[EndsLinearLayer]).family(F::Conv(ConvKind::Plain, 2)),
    row("SOFTMAX", &[GivesProbabilities]).family(F::Activation(Nonlinearity::Softmax)),
    row("LOGISTIC", &[GivesProbabilities]).family(F::Activation(Nonlinearity::Sigmoid)),
    row("ARG_MAX TOPK_V2", &[Chooses]),
    row("RESHAPE SQUEEZE EXPAND_DIMS", &[Reshapes]),
    row("CAST QUANTIZE DEQUANTIZE", &[Requantizes]),
    row("SHAPE RANK", &[ReadsShape]),
    // Further operators that have a description.
    row("CONV_3D", &[]).family(F::Conv(ConvKind::Plain, 3)),
    row("DEPTHWISE_CONV_2D", &[]).family(F::Conv(ConvKind::Depthwise, 2)),
    row("TRANSPOSE_CONV", &[]).family(F::Conv(ConvKind::Transposed, 2)),
    row("CONV_3D_TRANSPOSE", &[]).family(F::Conv(ConvKind::Transposed, 3)),
    row("MAX_POOL_2D", &[]).family(F::Pool(Reducer::Max, 2)),
    row("AVERAGE_POOL_2D", &[]).family(F::Pool(Reducer::Average, 2)),
    row("L2_POOL_2D", &[]).family(F::Pool(Reducer::L2, 2)),
    row("MEAN", &[]).family(F::Reduce(Reducer::Average)),
    row("REDUCE_MAX", &[]).family(F::Reduce(Reducer::Max)),
    row("BATCH_MATMUL", &[]).family(F::BatchMatMul),
    row("L2_NORMALIZATION", &[]).family(F::Norm(NormKind::L2)),
    row("LOCAL_RESPONSE_NORMALIZATION", &[]).family(F::Norm(NormKind::LocalResponse)),
    row("RELU", &[]).family(F::Activation(Nonlinearity::Relu)),
    row("RELU6", &[]).family(F::Activation(Nonlinearity::Relu6)),
    row("RELU_N1_TO_1", &[]).family(F::Activation(Nonlinearity::ReluMinus1To1)),
    row("RELU_0_TO_1", &[]).family(F::Activation(Nonlinearity::Relu0To1)),
    row("LEAKY_RELU", &[]).family(F::Activation(Nonlinearity::LeakyRelu)),
    row("PRELU", &[]).family(F::Activation(Nonlinearity::Prelu)),
    row("ELU", &[]).family(F::Activation(Nonlinearity::Elu)),
    row("GELU", &[]).family(F::Activation(Nonlinearity::Gelu)),
    row("TANH", &[]).family(F::Activation(Nonlinearity::Tanh)),
    row("HARD_SWISH", &[]).family(F::Activation(Nonlinearity::HardSwish)),
    row("LOG_SOFTMAX", &[]).family(F::Activation(Nonlinearity::LogSoftmax)),
    row("RNN", &[]).family(F::Cell(CellKind::Simple)),
    row("LSTM", &[]).family(F::Cell(CellKind::Lstm)),
    row("SVDF", &[]).family(F::Cell(CellKind::Svdf)),
    row("UNIDIRECTIONAL_SEQUENCE_RNN", &[]).family(F::Recurrent(CellKind::Simple)),
    row("UNIDIRECTIONAL_SEQUENCE_LSTM", &[]).family(F::Recurrent(CellKind::Lstm)),
    row("BIDIRECTIONAL_SEQUENCE_RNN", &[]).family(F::Bidirectional(CellKind::Simple)),
    row("BIDIRECTIONAL_SEQUENCE_LSTM", &[]).family(F::Bidirectional(CellKind::Lstm)),
    row("EMBEDDING_LOOKUP", &[]).family(F::Embedding),
    row("GATHER", &[]).family(F::Gather),
    row("ADD ADD_N", &[]).family(F::Arithmetic(Operator::Add)),
    row("SUB", &[]).family(F::Arithmetic(Operator::Subtract)),
    row("MUL", &[]).family(F::Arithmetic(Operator::Multiply)),
    row("DIV", &[]).family(F::Arithmetic(Operator::Divide)),
    row("MAXIMUM", &[]).family(F::Arithmetic(Operator::Maximum)),
    row("MINIMUM", &[]).family(F::Arithmetic(Operator::Minimum)),
    row("CONCATENATION", &[]).family(F::Concat),
    row("DENSIFY", &[Repacks]),
    // Subgraphs.
    row("IF", &[Branch]),
    row("WHILE", &[Loop]),
];
