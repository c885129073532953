//! From a node to its description, by the family that the registry gives its op.

use super::activation::Activation;
use super::attention::Attention;
use super::conv::Conv;
use super::description::{Kind, Operation};
use super::einsum::Einsum;
use super::embedded::EmbeddedOp;
use super::keras::KerasCall;
use super::lookup::Lookup;
use super::merge::{Arithmetic, Concat};
use super::norm::Norm;
use super::operands::{Checks, Operands};
use super::pool::{GlobalPool, Pool};
use super::product::{Dense, Dot, MatMul};
use super::recurrent;
use crate::model::Node;
use crate::ops::{CellKind, ConvKind, Dialect, Family, Nonlinearity, NormKind, Operator};

/// `None` if the op has no family, or if the node does something that no description holds.
pub fn describe(node: Node<'_>, operands: &dyn Operands) -> Option<Operation> {
    match node.graph().dialect() {
        Dialect::TensorFlow => describe_tensorflow(node, operands),
        Dialect::Tflite => describe_tflite(node, operands),
        Dialect::Keras => describe_keras(KerasCall::of(node)?, operands),
        Dialect::Checkpoint => None,
    }
}

/// Which description a node has, as far as that can be told without shapes.
pub fn family(node: Node<'_>) -> Option<Family> {
    match KerasCall::of(node) {
        Some(layer) => layer.op().family(),
        None => node.family().filter(|_| !node.is_custom()),
    }
}

/// The families that TensorFlow and TFLite spell alike.
fn common_kind(node: Node<'_>, family: Family, operands: &dyn Operands) -> Option<Kind> {
    Some(match family {
        Family::Reduce(reducer) => Kind::GlobalPool(GlobalPool::of_reduction(node, reducer, operands)?),
        Family::MatMul => Kind::MatMul(MatMul::of_node(node, false)?),
        Family::BatchMatMul => Kind::MatMul(MatMul::of_node(node, true)?),
        Family::Norm(kind) => Kind::Norm(Norm::of_node(node, kind)?),
        Family::Activation(nonlinearity) => Kind::Activation(Activation::of_node(node, nonlinearity)),
        Family::Gather => Kind::Gather(Lookup::of_gather(node, operands)?),
        Family::Arithmetic(operator) => Kind::Arithmetic(Arithmetic {
            operator,
            inputs: (0..node.inputs().count()).collect(),
            aligns_batches: false,
        }),
        _ => return None,
    })
}

fn describe_tensorflow(node: Node<'_>, operands: &dyn Operands) -> Option<Operation> {
    let kind = match node.family()? {
        Family::Conv(kind, axes) => Kind::Conv(Conv::of_tensorflow(node, kind, axes, operands)?),
        Family::Pool(reducer, axes) => Kind::Pool(Pool::of_tensorflow(node, reducer, axes, operands)?),
        Family::Einsum => Kind::Einsum(Einsum::new(&node.attr_text("equation")?)?),
        Family::Recurrent(_) => Kind::Recurrent(recurrent::tensorflow::block_lstm(node, true, operands)),
        Family::Cell(CellKind::Lstm) => Kind::Recurrent(recurrent::tensorflow::block_lstm(node, false, operands)),
        Family::Cell(_) => Kind::Recurrent(recurrent::tensorflow::block_gru(operands)),
        Family::AnyRecurrent => Kind::Recurrent(recurrent::tensorflow::cudnn(node, operands)?),
        Family::Concat => {
            let (count, has_axis_last) = (node.inputs().count(), argument_position(node, "axis").is_some());
            let axis_at = if has_axis_last { count.checked_sub(1)? } else { 0 };
            let inputs = (0..count).filter(|&position| position != axis_at).collect();
            Kind::Concat(Concat { inputs, axis: *operands.ints(axis_at)?.first()? })
        }
        family => common_kind(node, family, operands)?,
    };
    Some(with_fused_ops(node, kind.into()))
}

/// Where the op's signature has an argument of this name.
fn argument_position(node: Node<'_>, name: &str) -> Option<usize> {
    node.op_def()?.input_arg.iter().position(|argument| argument.name == name)
}

/// Grappler lists what it has fused into an op, and appends the inputs of each step to the op's own two.
fn with_fused_ops(node: Node<'_>, mut operation: Operation) -> Operation {
    if !matches!(operation.kind, Kind::Conv(_) | Kind::MatMul(_) | Kind::Norm(_)) {
        return operation;
    }
    operation.bias = argument_position(node, "bias");
    operation.addend = argument_position(node, "side_input").filter(|&position| node.input(position).is_some());
    operation.activation = node.attr_text("activation_mode").and_then(|name| Activation::fused_as(node, &name));
    let mut next = 2;
    for name in node.attr_list("fused_ops").unwrap_or_default().s {
        let name = String::from_utf8_lossy(&name);
        match Dialect::TensorFlow.op(&name).family() {
            Some(Family::Norm(NormKind::Batch)) => (operation.norm, next) = (Norm::fused_at(node, next), next + 4),
            Some(Family::Arithmetic(Operator::Add)) => (operation.addend, next) = (Some(next), next + 1),
            _ if name == "BiasAdd" => (operation.bias, next) = (Some(next), next + 1),
            _ if name == "NoOp" => {}
            Some(Family::Activation(Nonlinearity::Prelu)) => {
                operation.activation = Some(Activation::Prelu { slopes: Some(next) });
            }
            _ => operation.activation = Activation::fused_as(node, &name),
        }
    }
    operation
}

fn describe_tflite(node: Node<'_>, operands: &dyn Operands) -> Option<Operation> {
    let family = family(node)?;
    let kind = match family {
        Family::Conv(kind, axes) => Kind::Conv(Conv::of_tflite(node, kind, axes, operands)?),
        Family::Pool(reducer, _) => Kind::Pool(Pool::of_tflite(node, reducer)?),
        Family::Dense => Kind::Dense(Dense::of_tflite(node, operands)?),
        Family::Embedding => Kind::Embedding(Lookup::new(0, 1, operands)),
        Family::Cell(kind) => Kind::Recurrent(recurrent::tflite::unidirectional(node, kind, false, operands)?),
        Family::Recurrent(kind) => Kind::Recurrent(recurrent::tflite::unidirectional(node, kind, true, operands)?),
        Family::Bidirectional(kind) => Kind::Recurrent(recurrent::tflite::bidirectional(node, kind, operands)?),
        Family::Concat => {
            Kind::Concat(Concat { inputs: (0..node.inputs().count()).collect(), axis: node.attr_int("axis")? })
        }
        family => common_kind(node, family, operands)?,
    };
    let bias = match family {
        Family::Conv(ConvKind::Transposed, _) => Some(3),
        Family::Conv(..) | Family::Dense => Some(2),
        _ => None,
    };
    // That of a recurrent operator is its cell's.
    let fused = node.attr_text("fused_activation_function").filter(|_| !matches!(kind, Kind::Recurrent(_)));
    let activation = fused.and_then(|name| Activation::fused_as(node, &name));
    Some(Operation { bias: bias.filter(|&position| node.input(position).is_some()), activation, ..kind.into() })
}

pub fn describe_keras(layer: KerasCall<'_>, operands: &dyn Operands) -> Option<Operation> {
    let merged = |operator| {
        let inputs = if layer.is_stock_layer() { layer.inputs() } else { layer.all_tensors() };
        Kind::Arithmetic(Arithmetic { operator, inputs, aligns_batches: layer.is_stock_layer() })
    };
    let concatenated =
        |key| Kind::Concat(Concat { inputs: layer.inputs(), axis: layer.setting(&[key]).as_i64().unwrap_or(-1) });
    let has_constants = match layer.setting(&["arg0"]).as_array() {
        Some(parts) => parts.len() != layer.inputs().len(),
        None => layer.all_tensors().len() != 2,
    };
    let kind = match layer.op().family()? {
        // A constant among a function's arguments is no input, so a description could not point to it.
        Family::Arithmetic(_) | Family::Concat if !layer.is_stock_layer() && has_constants => return None,
        Family::Activation(_) if layer.tensor(&["mask"]).is_some() => return None,
        Family::Conv(kind, axes) => Kind::Conv(Conv::of_keras(layer, kind, axes, operands)?),
        Family::Pool(reducer, axes) => Kind::Pool(Pool::of_keras(layer, reducer, axes)?),
        Family::GlobalPool(reducer, axes) => Kind::GlobalPool(GlobalPool::of_keras(layer, reducer, axes)),
        Family::Dense => Kind::Dense(Dense::of_keras(layer, operands)),
        Family::EinsumDense => Kind::Einsum(Einsum::of_keras_dense(layer)?),
        Family::Dot => Kind::Dot(Dot::of_keras(layer)?),
        Family::Norm(kind) => Kind::Norm(Norm::of_keras(layer, kind)),
        Family::Activation(nonlinearity) => Kind::Activation(Activation::of_keras(layer, nonlinearity)),
        Family::NamedActivation => Kind::Activation(Activation::of_keras_setting(layer, &["activation"])?),
        Family::Recurrent(_) | Family::ConvLstm(_) | Family::AnyRecurrent => {
            Kind::Recurrent(recurrent::keras::layer(layer, operands)?)
        }
        Family::BidirectionalWrapper => Kind::Recurrent(recurrent::keras::bidirectional(layer, operands)?),
        Family::MultiHeadAttention => Kind::Attention(Attention::of_keras_heads(layer)?),
        Family::Attention(scoring) => Kind::Attention(Attention::of_keras(layer, scoring)?),
        Family::Embedding => Kind::Embedding(Lookup::of_keras(layer)),
        Family::Arithmetic(operator) => merged(operator),
        Family::Concat => concatenated("axis"),
        Family::Merge => match layer.config["mode"].as_str()? {
            "sum" => merged(Operator::Add),
            "mul" => merged(Operator::Multiply),
            "ave" => merged(Operator::Average),
            "max" => merged(Operator::Maximum),
            "concat" => concatenated("concat_axis"),
            _ => return None,
        },
        _ => return None,
    };
    Some(match kind {
        Kind::Conv(_) | Kind::Dense(_) | Kind::Einsum(_) => Operation {
            bias: layer.weight(&["bias", "b"]),
            activation: Activation::of_keras_setting(layer, &["activation"]),
            ..kind.into()
        },
        _ => kind.into(),
    })
}

/// What to call a node that has no description: `ResizeBilinear` in any dialect, and for Keras's wrappers what they
/// wrap. A model's names may be in it.
pub fn plain_label(node: Node<'_>) -> String {
    let Some(layer) = KerasCall::of(node) else {
        let is_builtin = node.graph().dialect() == Dialect::Tflite && !node.is_custom();
        return if is_builtin { camel_case(node.op()) } else { node.op().to_owned() };
    };
    if let Some(embedded) = EmbeddedOp::of_layer(layer) {
        return embedded.node().op().to_owned();
    }
    let inner = layer.wrapped(&layer.config["layer"]);
    match (layer.function(), layer.op().family()) {
        (Some(function), _) => camel_case(&function),
        (None, Some(Family::TimeDistributed)) => {
            let label = describe_keras(inner, &Vec::new()).map_or(inner.class.to_owned(), |inner| inner.label());
            format!("{label} at each step")
        }
        _ => node.op().to_owned(),
    }
}

pub fn camel_case(name: &str) -> String {
    let capitalised = |word: &str| {
        let mut letters = word.chars();
        letters
            .next()
            .into_iter()
            .flat_map(char::to_uppercase)
            .chain(letters.flat_map(char::to_lowercase))
            .collect::<String>()
    };
    name.split('_').map(capitalised).collect()
}
