//! TFLite's operators. Most take their inputs as one of TensorFlow's ops does, and borrow its rule.

use super::described::{custom, described, follow};
use super::joining::{concat, split};
use super::prelude::*;
use super::rule::look_up;
use super::slicing::gather;
use super::tensorflow::{self, apply, apply_embedded};
use crate::operation::EmbeddedOp;
use crate::ops::Dialect;

/// Each operator, and the op that has the same inputs and attributes.
const LIKE_TENSORFLOW: Table<&str> = &[
    ("COS EXP LOG SIN RSQRT SIGN REAL IMAG COMPLEX_ABS CUMSUM BUCKETIZE FAKE_QUANT QUANTIZE DEQUANTIZE", "Exp"),
    ("DENSIFY REVERSE_SEQUENCE MATRIX_SET_DIAG DYNAMIC_UPDATE_SLICE", "Exp"),
    ("ATAN2 SQUARED_DIFFERENCE BITWISE_XOR RIGHT_SHIFT PRELU", "Atan2"),
    ("ABS", "Abs"),
    ("NEG", "Neg"),
    ("SQRT", "Sqrt"),
    ("SQUARE", "Square"),
    ("FLOOR", "Floor"),
    ("CEIL", "Ceil"),
    ("ROUND", "Round"),
    ("CAST", "Cast"),
    ("POW", "Pow"),
    ("FLOOR_DIV", "FloorDiv"),
    ("FLOOR_MOD", "FloorMod"),
    ("MAXIMUM", "Maximum"),
    ("MINIMUM", "Minimum"),
    ("LOGICAL_AND", "LogicalAnd"),
    ("LOGICAL_OR", "LogicalOr"),
    ("LOGICAL_NOT", "LogicalNot"),
    ("LESS", "Less"),
    ("LESS_EQUAL", "LessEqual"),
    ("GREATER", "Greater"),
    ("GREATER_EQUAL", "GreaterEqual"),
    ("EQUAL", "Equal"),
    ("NOT_EQUAL", "NotEqual"),
    ("SELECT", "Select"),
    ("SELECT_V2", "SelectV2"),
    ("MEAN", "Mean"),
    ("SUM", "Sum"),
    ("REDUCE_PROD", "Prod"),
    ("REDUCE_MAX", "Max"),
    ("REDUCE_MIN", "Min"),
    ("REDUCE_ANY", "Any"),
    ("REDUCE_ALL", "All"),
    ("ARG_MAX ARG_MIN", "ArgMax"),
    ("TOPK_V2", "TopKV2"),
    ("SEGMENT_SUM", "SegmentSum"),
    ("UNSORTED_SEGMENT_SUM UNSORTED_SEGMENT_PROD UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_MIN", "UnsortedSegmentSum"),
    ("SHAPE", "Shape"),
    ("RANK", "Rank"),
    ("FILL", "Fill"),
    ("RANGE", "Range"),
    ("ZEROS_LIKE", "ZerosLike"),
    ("ONE_HOT", "OneHot"),
    ("RANDOM_UNIFORM RANDOM_STANDARD_NORMAL", "RandomUniform"),
    ("MULTINOMIAL", "Multinomial"),
    ("BROADCAST_TO", "BroadcastTo"),
    ("BROADCAST_ARGS", "BroadcastArgs"),
    ("EXPAND_DIMS", "ExpandDims"),
    ("SQUEEZE", "Squeeze"),
    ("TRANSPOSE", "Transpose"),
    ("REVERSE_V2", "ReverseV2"),
    ("TILE", "Tile"),
    ("PAD PADV2 MIRROR_PAD", "Pad"),
    ("SPACE_TO_DEPTH", "SpaceToDepth"),
    ("DEPTH_TO_SPACE", "DepthToSpace"),
    ("SPACE_TO_BATCH_ND", "SpaceToBatchND"),
    ("BATCH_TO_SPACE_ND", "BatchToSpaceND"),
    ("RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR", "ResizeBilinear"),
    ("PACK", "Pack"),
    ("UNPACK", "Unpack"),
    ("SPLIT_V", "SplitV"),
    ("SLICE", "Slice"),
    ("GATHER_ND", "GatherNd"),
    ("SCATTER_ND", "ScatterNd"),
    ("SPARSE_TO_DENSE", "SparseToDense"),
    ("WHERE", "Where"),
    ("UNIQUE", "Unique"),
    ("MATRIX_DIAG", "MatrixDiag"),
    ("RFFT2D", "RFFT2D"),
];

const RULES: Table = &[
    ("INPUT", Rule::Input(|_| None)),
    ("ADD", Compute(|cx| arithmetic(cx, "Add"))),
    ("SUB", Compute(|cx| arithmetic(cx, "Sub"))),
    ("MUL", Compute(|cx| arithmetic(cx, "Mul"))),
    ("DIV", Compute(|cx| arithmetic(cx, "Div"))),
    ("RESHAPE", Compute(reshape)),
    ("CONCATENATION", Compute(|cx| concat(cx, &cx.inputs, cx.node.attr_int("axis")))),
    ("SPLIT", Compute(|cx| split(cx, cx.node.attr_int("num_splits")?))),
    ("GATHER", Compute(|cx| gather(cx, cx.input(0), cx.setting("axis")))),
    // With an offset, each end counts from its beginning.
    ("STRIDED_SLICE", Compute(|cx| (!cx.flag("offset")?).then(|| apply("StridedSlice", cx))?)),
    ("HASHTABLE_FIND", Pattern("_ [*a] -> [*a]")),
    ("STABLEHLO_CONVOLUTION STABLEHLO_DOT_GENERAL", Compute(|cx| follow(cx, None))),
    ("STABLEHLO_COMPOSITE", Rule::Call("decomposition_subgraph_index")),
    ("CALL", Rule::Call("subgraph")),
    ("IF STABLEHLO_CASE", Rule::Branch),
    ("WHILE STABLEHLO_WHILE", Rule::Loop),
];

pub fn find(op: &str) -> Rule {
    let own = look_up(RULES, op).or_else(|| tensorflow::find(look_up(LIKE_TENSORFLOW, op)?));
    own.unwrap_or(Compute(if Dialect::Tflite.op(op).family().is_some() { described } else { other }))
}

/// A fused activation changes the values, so those are then not followed.
fn arithmetic(cx: &Context<'_>, op: &str) -> Option<Outputs> {
    let outputs = apply(op, cx)?;
    let is_plain = cx.node.attr_text("fused_activation_function").is_none_or(|name| name == "NONE");
    Some(if is_plain { outputs } else { outputs.port(0).shape_only().into() })
}

/// Old files have the shape among the options.
fn reshape(cx: &Context<'_>) -> Option<Outputs> {
    if cx.dims(1).is_some_and(|dims| dims.len() == 1) {
        return apply("Reshape", cx);
    }
    // They write a scalar's as `[0]`.
    let sizes = cx.attr_ints("new_shape").filter(|sizes| !sizes.is_empty() && sizes[..] != [0])?;
    let shape = Fact::vector(sizes.into_iter().map(Known).collect());
    cx.delegate(cx.node, vec![cx.input(0), &shape], |inner| apply("Reshape", inner))
}

fn other(cx: &Context<'_>) -> Option<Outputs> {
    match EmbeddedOp::of_flex(cx.node) {
        Some(embedded) => apply_embedded(cx, &embedded, cx.inputs.clone()),
        None if cx.node.is_custom() => custom(cx),
        None => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_borrowed_rule_is_there() {
        assert_eq!(LIKE_TENSORFLOW.iter().find(|entry| tensorflow::find(entry.1).is_none()), None);
    }
}
