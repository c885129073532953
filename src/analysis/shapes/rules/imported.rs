//! The ops of which TensorFlow's import works out and demands all that our rules do. Leaving an op out is safe: its
//! conflicts are then only warnings. `scripts/check_shape_errors.py` compares the two.

use super::context::Context;
use super::rule::{Rule, Table, look_up};
use super::tensorflow;

/// Each with the attributes that must list a number for every axis, and how many axes there are.
const OPS: Table<(&[&str], usize)> = &[
    (
        "Const Placeholder PlaceholderWithDefault Variable VariableV2 VarHandleOp ReadVariableOp Assign Identity \
         StopGradient Switch Cast Relu Relu6 LeakyRelu Elu Selu Sigmoid Tanh Softplus Exp Log Neg Abs Square Sqrt Rsqrt \
         Softmax LogSoftmax Add AddV2 Sub Mul RealDiv Maximum Minimum Pow SquaredDifference AddN BiasAdd MatMul \
         BatchMatMulV2 Reshape ExpandDims Squeeze ConcatV2 Pack Pad Sum Mean Max Min ArgMax \
         FusedBatchNorm FusedBatchNormV3",
        (&[], 0),
    ),
    ("Conv2D DepthwiseConv2dNative", (&["strides", "dilations"], 4)),
    ("MaxPool AvgPool", (&["strides", "ksize"], 4)),
    ("Conv3D", (&["strides", "dilations"], 5)),
    ("MaxPool3D AvgPool3D", (&["strides", "ksize"], 5)),
];

#[derive(Clone, Copy)]
pub struct ImportRule {
    pub rule: Rule,
    lists: &'static [&'static str],
    axes: usize,
}

impl ImportRule {
    pub fn find(op: &str) -> Option<Self> {
        let (lists, axes) = look_up(OPS, op)?;
        Some(Self { rule: tensorflow::find(op)?, lists, axes })
    }

    pub fn check_lists(self, cx: &Context<'_>) {
        for (name, count) in self.lists.iter().filter_map(|name| Some((name, cx.node.attr_list(name)?.i.len()))) {
            if count != self.axes {
                cx.conflict::<()>(format!("its attribute {name} needs {} numbers, not {count}", self.axes));
            }
        }
    }
}
