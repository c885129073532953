//! `TensorFlowOpLayer`, which holds one TensorFlow op and its constant inputs.

use super::layer::{Compute, LayerSite, valid};
use super::operand::Operand;
use crate::error::Result;
use crate::model::Node;
use crate::operation::EmbeddedOp;
use crate::run::dialects;
use crate::run::kernel::{Inputs, Kernel, unsupported};
use crate::run::value::Value;
use crate::tensor::DType;

pub fn op_layer(layer: LayerSite<'_>) -> Result<Compute> {
    let embedded = valid("node_def", EmbeddedOp::of_layer(layer.call))?;
    let (node, mut tensors) = (embedded.node(), layer.all_tensors().into_iter());
    let kernel = dialects::build_embedded(layer.site, &embedded).map_err(|error| error.about(node.op()))?;
    if matches!(kernel, Kernel::General(_)) {
        return unsupported(format_args!("the op {} as a layer", node.op()));
    }
    // The constants have their positions, and the tensors fill the others.
    let mut operands = Vec::new();
    loop {
        operands.push(match layer.config["constants"].get(operands.len().to_string()) {
            Some(constant) => {
                let dtype = valid("constants", input_dtype(node, operands.len()))?;
                Operand::Typed(Operand::new(constant)?.into_constant()?.cast(dtype)?)
            }
            None => match tensors.next() {
                Some(position) => Operand::Input(position),
                None => break,
            },
        });
    }
    Ok(Box::new(move |_, given| {
        let arrays = operands.iter().map(|operand| operand.resolve(&given.inputs)).collect::<Result<Vec<_>>>()?;
        let outputs = match &kernel {
            Kernel::Pure(compute) => compute(Inputs::of(arrays))?,
            Kernel::General(_) | Kernel::Forward => arrays,
        };
        Ok(Value::of_arrays(outputs))
    }))
}

fn input_dtype(node: Node<'_>, mut position: usize) -> Option<DType> {
    for argument in &node.op_def()?.input_arg {
        let count = if argument.number_attr.is_empty() { 1 } else { node.attr_int(&argument.number_attr)? };
        match position.checked_sub(count.try_into().ok()?) {
            Some(later) => position = later,
            None => return node.attr_dtype(&argument.type_attr).or(DType::from_code(argument.r#type)),
        }
    }
    None
}
