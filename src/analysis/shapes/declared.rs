//! TFLite and Keras, whose nodes come with their shapes and have ops of their own. No shape is inferred here, but
//! multiply-adds are counted.

use std::sync::Arc;

use super::fact::{Fact, Outputs};
use super::{GraphShapes, MultiplyAdds, Shapes};
use crate::model::{GraphId, MAIN, Model, Node, Output, WeightKind};
use crate::operation::num::Num::{self, Unknown};
use crate::operation::num::Symbol;

/// The nodes of one graph, as far as they have been seen.
struct Seen<'a> {
    model: &'a Model,
    shapes: GraphShapes,
}

pub fn collect(model: &Model) -> Shapes {
    let mut totals = vec![None; model.graphs().len()];
    let mut graphs = Vec::new();
    // Both formats put a graph before those that it runs.
    for graph in model.graphs().iter().rev() {
        let outputs = vec![Arc::default(); graph.node_count()];
        let mut seen = Seen { model, shapes: GraphShapes { outputs, ..GraphShapes::default() } };
        for node in graph.sorted_nodes() {
            let outputs: Outputs =
                node.stored_shapes().iter().map(|shape| seen.with_batch(node, shape.into())).collect();
            seen.shapes.outputs[node.id()] = Arc::new(outputs);
            let cost = seen.called(node, &totals).or_else(|| seen.count(node).map(MultiplyAdds::of));
            seen.shapes.costs.extend(cost.filter(|cost| !cost.is_zero()).map(|cost| (node.id(), cost)));
        }
        totals[graph.id()] = Some(seen.shapes.total());
        graphs.push(seen.shapes);
    }
    graphs.reverse();
    Shapes { graphs, conflicts: Vec::new() }
}

impl Seen<'_> {
    fn dims(&self, tensor: Option<Output<'_>>) -> Option<&[Num]> {
        self.shapes.outputs[tensor?.node.id()].port(tensor?.port).dims()
    }

    /// Says how an open first size follows from the batch size, so that work can be counted per example.
    fn with_batch(&self, node: Node<'_>, output: Fact) -> Fact {
        let Some([Unknown, rest @ ..]) = output.dims() else { return output };
        let first = |input| self.dims(input)?.first().copied().filter(|size| size.known().is_none());
        let regrouped = |above: &[Num], below: &[Num]| {
            Num::quotient(&[self.dims(node.input(0))?, above].concat(), &[rest, below].concat())
        };
        let size = match node.op() {
            "InputLayer" => Some(Num::Scaled(1, Symbol::new(0, true))),
            "INPUT" => (node.graph().id() == MAIN).then_some(Num::Scaled(1, Symbol::new(0, true))),
            "RESHAPE" | "TRANSPOSE" | "SQUEEZE" | "EXPAND_DIMS" => regrouped(&[], &[]),
            "FULLY_CONNECTED" => self.dims(node.input(1)).and_then(|w| regrouped(w.get(..1)?, w.get(1..)?)),
            "GATHER" => first(node.input(1)),
            "CONCATENATION" if node.attr_int("axis") == Some(0) => None,
            "GATHER_ND" | "SPACE_TO_BATCH_ND" | "BATCH_TO_SPACE_ND" | "TILE" | "UNIQUE" | "WHERE" | "Lambda" => None,
            _ => node.inputs().find_map(first),
        };
        Fact::chained(&[&[size.unwrap_or_default()], rest])
    }

    fn called(&self, node: Node<'_>, totals: &[Option<MultiplyAdds>]) -> Option<MultiplyAdds> {
        let total = |callee: Option<GraphId>| callee.and_then(|id| totals[id]).unwrap_or(MultiplyAdds::of(Unknown));
        let callees = self.model.callees(node).into_iter().filter(|callee| callee.attr.is_some());
        let each = callees.map(|callee| total(callee.graph.map(|graph| graph.id())));
        match node.op() {
            "IF" => each.reduce(MultiplyAdds::costlier),
            "WHILE" | "TimeDistributed" => each.reduce(MultiplyAdds::plus).map(MultiplyAdds::looped),
            _ => each.reduce(MultiplyAdds::plus),
        }
    }

    /// `None` for a node that multiplies no matrices.
    fn count(&self, node: Node<'_>) -> Option<Num> {
        let (result, input) = (Some(node.output(0)), node.input(0));
        // Each of these ops uses every one of its weights once at each position of some tensor.
        let weighted = |tensor| Some(self.positions(node, tensor) * self.weights(node).unwrap_or_default());
        let filtered =
            |tensor| Some(self.positions(node, tensor) * self.dims(node.input(1)).map_or(Unknown, Num::product));
        match node.op() {
            "CONV_2D" | "CONV_3D" | "DEPTHWISE_CONV_2D" | "FULLY_CONNECTED" => filtered(result),
            "TRANSPOSE_CONV" | "CONV_3D_TRANSPOSE" => filtered(node.input(2)),
            "BATCH_MATMUL" => Some(self.batch_matmul(node).unwrap_or_default()),
            "Dense" | "Conv1D" | "Conv2D" | "Conv3D" | "Convolution1D" | "Convolution2D" | "Convolution3D"
            | "DepthwiseConv1D" | "DepthwiseConv2D" | "SeparableConv2D" | "SeparableConv1D" => weighted(result),
            "Conv1DTranspose"
            | "Conv2DTranspose"
            | "Conv3DTranspose"
            | "LSTM"
            | "GRU"
            | "SimpleRNN"
            | "CuDNNLSTM"
            | "CuDNNGRU"
            | "RNN"
            | "UNIDIRECTIONAL_SEQUENCE_RNN"
            | "UNIDIRECTIONAL_SEQUENCE_LSTM" => weighted(input),
            "Bidirectional" if self.dims(input).is_some_and(|dims| dims.len() == 3) => weighted(input),
            "Bidirectional" | "TimeDistributed" | "MultiHeadAttention" | "EinsumDense" | "ConvLSTM1D"
            | "ConvLSTM2D" | "ConvLSTM3D" | "LocallyConnected1D" | "LocallyConnected2D" => {
                self.weights(node).map(|_| Unknown)
            }
            "Attention" | "Dot" | "SVDF" | "BIDIRECTIONAL_SEQUENCE_LSTM" | "BIDIRECTIONAL_SEQUENCE_RNN" => {
                Some(Unknown)
            }
            _ => None,
        }
    }

    /// The product of all the sizes but that of the channels.
    fn positions(&self, node: Node<'_>, tensor: Option<Output<'_>>) -> Num {
        let text = |name| node.attr_text(name).unwrap_or_default();
        let channels_first = text("data_format") == "channels_first" || text("dim_ordering") == "th";
        match self.dims(tensor) {
            Some([batch, _, rest @ ..]) if channels_first => *batch * Num::product(rest),
            Some([rest @ .., _]) => Num::product(rest),
            _ => Unknown,
        }
    }

    /// The number of elements in the node's stored matrices and kernels, if it has any.
    fn weights(&self, node: Node<'_>) -> Option<Num> {
        let stored = node.inputs().flatten().filter_map(|input| self.model.weights.get(input.node.weight()?.index()));
        let matrices = stored.filter(|weight| weight.kind == WeightKind::Parameter && weight.tensor.dims.len() >= 2);
        // A GRU keeps its two biases as one matrix.
        let kernels =
            matrices.filter(|weight| !weight.name.rsplit('/').next().is_some_and(|name| name.contains("bias")));
        kernels.map(|weight| Num::from(i64::try_from(weight.tensor.count()).ok())).reduce(|sum, count| sum + count)
    }

    fn batch_matmul(&self, node: Node<'_>) -> Option<Num> {
        let [rows, columns] = *self.dims(node.input(0))?.last_chunk()?;
        let inner = if node.attr_bool("adj_x").unwrap_or(false) { rows } else { columns };
        Some(Num::product(self.dims(Some(node.output(0)))?) * inner)
    }
}
