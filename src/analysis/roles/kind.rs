//! What an op says about the part that its node plays.

use crate::model::{Graph, Node};
use crate::tensor::DType;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Const,
    Variable,
    /// A placeholder, or anything else whose value the caller gives.
    Feed,
    /// Takes the next examples from a queue or an iterator.
    Batch,
    Pipeline,
    Saver,
    Summary,
    /// Fills a table, or asks whether something has been initialised.
    Setup,
    /// An optimizer's step on one variable.
    Update,
    /// Any other change to a variable.
    Write,
    /// Made by differentiation and hardly ever by hand.
    Backward,
    Loss,
    /// Draws the negative classes of a sampled loss.
    Sampler,
    Metric,
    /// Uses only the shape of its input.
    ShapeOf,
    Random,
    Fill,
    /// A layer when one operand is a weight.
    Product,
    /// A call, or an op that is not known: a layer when it is given a variable.
    Opaque,
    Gather,
    BatchNorm,
    Add,
    Sub,
    Mul,
    Div,
    Probability,
    Activation,
    /// Picks classes, tokens or actions from scores.
    Decision,
    /// Pools, resizes or joins activations.
    Arrange,
    Identity,
    Reshape,
    Slice,
    Reduce,
    /// Turns a difference into a distance.
    Magnitude,
    Log,
    Rsqrt,
    Switch,
    Merge,
    Exit,
    NextIteration,
    Other,
}

impl Kind {
    /// The kind of each node.
    pub fn of_nodes(graph: &Graph) -> Vec<Self> {
        let mut by_op = vec![None; graph.op_names().len()];
        let kind = |node: Node<'_>| match node.is_implied() {
            true if node.output(0).dtype() == Some(DType::Resource) => Self::Variable,
            true => Self::Feed,
            false => *by_op[node.op_index()].get_or_insert_with(|| match Self::of(node.op()) {
                Self::Other if crate::proto::ops::stock(node.op()).is_none() => Self::Opaque,
                kind => kind,
            }),
        };
        graph.nodes().map(kind).collect()
    }

    pub fn of(op: &str) -> Self {
        let op = without_version(op);
        match op.strip_prefix("Ref").unwrap_or(op) {
            "Const" | "HostConst" => Self::Const,
            "Variable" | "VarHandleOp" => Self::Variable,
            "Placeholder" | "PlaceholderWithDefault" | "_Arg" | "_Recv" | "_HostRecv" => Self::Feed,
            "IteratorGetNext"
            | "IteratorGetNextSync"
            | "MultiDeviceIteratorGetNextFromShard"
            | "OptionalGetValue"
            | "DatasetToSingleElement"
            | "QueueDequeue"
            | "QueueDequeueMany"
            | "QueueDequeueUpTo"
            | "Unstage"
            | "MapUnstage"
            | "OrderedMapUnstage"
            | "InfeedDequeue"
            | "InfeedDequeueTuple"
            | "ReaderRead"
            | "ReaderReadUpTo" => Self::Batch,
            "Save" | "SaveSlices" | "Restore" | "RestoreSlice" | "MergeV2Checkpoints" | "ShardedFilename"
            | "ShardedFilespec" => Self::Saver,
            "IsVariableInitialized" | "VarIsInitializedOp" | "LookupTableImport" => Self::Setup,
            "Assign"
            | "AssignAdd"
            | "AssignSub"
            | "AssignVariableOp"
            | "AssignAddVariableOp"
            | "AssignSubVariableOp"
            | "CountUpTo"
            | "ResourceCountUpTo"
            | "StridedSliceAssign"
            | "ResourceStridedSliceAssign" => Self::Write,
            "BroadcastGradientArgs"
            | "ConcatOffset"
            | "PreventGradient"
            | "StackPush"
            | "StackPop"
            | "Conv2DBackpropFilter"
            | "Conv3DBackpropFilter"
            | "DepthwiseConv2dNativeBackpropFilter"
            | "CudnnRNNBackprop"
            | "SymbolicGradient" => Self::Backward,
            // Models use these in the forward direction too, to undo pooling or to upsample.
            "MaxPoolGrad" | "AvgPoolGrad" | "MaxPoolGradWithArgmax" | "StopGradient" => Self::Other,
            "SoftmaxCrossEntropyWithLogits" | "SparseSoftmaxCrossEntropyWithLogits" | "CTCLoss" | "L2Loss" => {
                Self::Loss
            }
            "InTopK" | "EditDistance" => Self::Metric,
            "Shape" | "ShapeN" | "Size" | "Rank" | "ZerosLike" | "OnesLike" | "VariableShape" | "TensorArraySize" => {
                Self::ShapeOf
            }
            "RandomUniform"
            | "RandomUniformInt"
            | "RandomStandardNormal"
            | "TruncatedNormal"
            | "StatelessRandomUniform"
            | "StatelessRandomNormal" => Self::Random,
            "Fill" => Self::Fill,
            "MatMul"
            | "BatchMatMul"
            | "Einsum"
            | "SparseMatMul"
            | "SparseTensorDenseMatMul"
            | "Conv"
            | "Conv2D"
            | "Conv3D"
            | "Conv2DBackpropInput"
            | "Conv3DBackpropInput"
            | "DepthwiseConv2dNative"
            | "Dilation2D"
            | "LSTMBlockCell"
            | "BlockLSTM"
            | "GRUBlockCell"
            | "CudnnRNN"
            | "QuantizedMatMul"
            | "QuantizedConv2D"
            | "_FusedMatMul"
            | "_FusedConv2D"
            | "FusedResizeAndPadConv2D"
            | "FusedPadConv2D" => Self::Product,
            "PartitionedCall"
            | "StatefulPartitionedCall"
            | "While"
            | "StatelessWhile"
            | "If"
            | "StatelessIf"
            | "Case"
            | "StatelessCase" => Self::Opaque,
            "Gather" | "GatherNd" | "ResourceGather" | "ResourceGatherNd" => Self::Gather,
            "FusedBatchNorm" | "BatchNormWithGlobalNormalization" => Self::BatchNorm,
            "Add" | "AddN" | "BiasAdd" => Self::Add,
            "Sub" => Self::Sub,
            "Mul" => Self::Mul,
            "Div" | "RealDiv" => Self::Div,
            "Softmax" | "LogSoftmax" | "Sigmoid" => Self::Probability,
            "Tanh" | "Relu" | "Relu6" | "LeakyRelu" | "Elu" | "Selu" | "Softplus" | "Softsign" | "Atan" => {
                Self::Activation
            }
            "ArgMax"
            | "ArgMin"
            | "TopK"
            | "Multinomial"
            | "CTCGreedyDecoder"
            | "CTCBeamSearchDecoder"
            | "GatherTree" => Self::Decision,
            "MaxPool"
            | "AvgPool"
            | "MaxPool3D"
            | "AvgPool3D"
            | "DepthToSpace"
            | "BatchToSpaceND"
            | "Concat"
            | "ResizeBilinear"
            | "ResizeNearestNeighbor"
            | "ResizeBicubic"
            | "Pack" => Self::Arrange,
            "Identity" | "IdentityN" | "ReadVariableOp" | "Snapshot" => Self::Identity,
            "Reshape" | "Squeeze" | "ExpandDims" | "Transpose" | "Reverse" | "ReverseSequence" => Self::Reshape,
            "Slice" | "StridedSlice" | "Tile" => Self::Slice,
            "Sum" | "Mean" => Self::Reduce,
            "Square" | "Abs" | "Pow" | "SquaredDifference" => Self::Magnitude,
            "Log" | "Log1p" => Self::Log,
            "Rsqrt" => Self::Rsqrt,
            "Switch" => Self::Switch,
            "Merge" => Self::Merge,
            "Exit" => Self::Exit,
            "NextIteration" => Self::NextIteration,
            _ => Self::of_family(op),
        }
    }

    fn of_family(op: &str) -> Self {
        if crate::proto::ops::stock(op).is_none() && crate::proto::ops::stock(&format!("{op}V2")).is_none() {
            return Self::Other;
        }
        let stem = op.trim_start_matches("Resource");
        let contains = |words: &[&str]| words.iter().any(|word| op.contains(word));
        match stem {
            _ if stem.trim_start_matches("Sparse").starts_with("Apply") => Self::Update,
            "ScatterNd" | "ScatterNdNonAliasingAdd" => Self::Other,
            _ if stem.starts_with("Scatter") => Self::Write,
            _ if op.ends_with("Grad") || op.ends_with("Gradient") => Self::Backward,
            _ if op.ends_with("CandidateSampler") => Self::Sampler,
            _ if op.starts_with("InitializeTable") => Self::Setup,
            _ if contains(&["Summary"]) => Self::Summary,
            _ if contains(&["Dataset", "Iterator", "Queue", "Reader", "Stage"]) => Self::Pipeline,
            _ => Self::Other,
        }
    }
}

/// A loop or a branch that is one node. TensorFlow gives each of its results an `Identity`, wanted or not.
pub fn is_block(node: Node<'_>) -> bool {
    matches!(node.op().trim_start_matches("Stateless"), "While" | "If" | "Case")
}

/// `AddV2` as `Add`.
fn without_version(op: &str) -> &str {
    match op.as_bytes() {
        [.., b'V', b'1'..=b'9'] => &op[..op.len() - 2],
        _ => op,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_and_families_share_a_kind() {
        for (ops, kind) in [
            (&["ApplyAdam", "ResourceSparseApplyAdagradV2"][..], Kind::Update),
            (&["ScatterSub", "ResourceScatterAdd", "AssignAddVariableOp"], Kind::Write),
            (&["ReluGrad", "FusedBatchNormGradV3", "TensorArrayGradV3", "StackPushV2"], Kind::Backward),
            (&["Conv2DBackpropInput", "BatchMatMulV2"], Kind::Product),
            (&["QueueEnqueueManyV2", "MakeIterator", "BatchDatasetV2"], Kind::Pipeline),
            (&["RefSwitch", "Switch"], Kind::Switch),
            (&["ScatterNd", "StopGradient", "SomeoneElsesGrad"], Kind::Other),
        ] {
            ops.iter().for_each(|op| assert_eq!(Kind::of(op), kind, "{op}"));
        }
    }
}
