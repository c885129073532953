//! Activations, from their descriptions.

use super::binary::MULTIPLY;
use super::unary::{self, map_reals};
use super::{gemm, layout, reduce};
use crate::error::{Error, Result};
use crate::operation::Activation;
use crate::run::array::Array;
use crate::sorting::order_by;
use crate::tensor::DType;

/// Fails for one that [`activate`] cannot apply.
pub fn require(activation: &Activation) -> Result<()> {
    match activation {
        Activation::Other(_) | Activation::Prelu { .. } => Err(refusal(activation)),
        _ => Ok(()),
    }
}

fn refusal(activation: &Activation) -> Error {
    Error::unsupported(format!("the activation {} is not supported", activation.label()))
}

/// The least and the greatest result of one that only clamps.
pub fn bounds(activation: &Activation) -> Option<[f32; 2]> {
    match *activation {
        Activation::Relu { slope: 0.0, threshold: 0.0, max } => {
            Some([0.0, max.map_or(f32::INFINITY, |max| max as f32)])
        }
        Activation::HardTanh => Some([-1.0, 1.0]),
        _ => None,
    }
}

/// The result is in the array's buffer where it can be. A PReLU has weights, and is `binary::PRELU`.
pub fn activate(activation: &Activation, mut array: Array) -> Result<Array> {
    if let (Some(bounds), DType::Float32) = (bounds(activation), array.dtype()) {
        gemm::clamp(array.slice_mut()?, Some(bounds));
        return Ok(array);
    }
    match *activation {
        Activation::Relu { slope: 0.0, threshold: 0.0, max: None } => unary::RELU.apply(array),
        Activation::Relu { slope: 0.0, threshold: 0.0, max: Some(6.0) } => unary::RELU6.apply(array),
        Activation::Relu { slope, threshold, max } => map_reals(array, |x| match max {
            _ if x <= threshold => slope * (x - threshold) + 0.0,
            Some(max) if x > max => max,
            _ => x,
        }),
        Activation::HardTanh => map_reals(array, |x| x.clamp(-1.0, 1.0)),
        Activation::Elu { alpha } => map_reals(array, |x| if x < 0.0 { alpha * x.exp_m1() } else { x }),
        Activation::Selu => unary::SELU.apply(array),
        Activation::Gelu { is_approximate: false } => unary::GELU.apply(array),
        Activation::Gelu { is_approximate: true } => unary::GELU_TANH.apply(array),
        Activation::Sigmoid => unary::SIGMOID.apply(array),
        Activation::HardSigmoid { slope } => map_reals(array, |x| (slope * x + 0.5).clamp(0.0, 1.0)),
        Activation::Tanh => unary::TANH.apply(array),
        Activation::Swish => unary::SWISH.apply(array),
        Activation::HardSwish => unary::HARD_SWISH.apply(array),
        Activation::Mish => MULTIPLY.apply(unary::TANH.apply(unary::SOFTPLUS.apply(array.clone())?)?, array),
        Activation::Softplus => unary::SOFTPLUS.apply(array),
        Activation::Softsign => unary::SOFTSIGN.apply(array),
        Activation::Softmax { ref axes, beta: 1.0 } => along(array, axes, reduce::softmax),
        Activation::Softmax { ref axes, beta } => along(map_reals(array, |x| x * beta)?, axes, reduce::softmax),
        Activation::LogSoftmax { ref axes } => along(array, axes, reduce::log_softmax),
        Activation::Prelu { .. } | Activation::Other(_) => Err(refusal(activation)),
    }
}

pub fn optional(activation: Option<&Activation>, array: Array) -> Result<Array> {
    activation.into_iter().try_fold(array, |array, activation| activate(activation, array))
}

/// Applies a function of the last axis to several axes taken as one.
fn along(array: Array, axes: &[i64], function: fn(Array) -> Result<Array>) -> Result<Array> {
    let marked = layout::marked_axes(&array, axes)?;
    let order = order_by(array.rank(), &|one, other| marked[one].cmp(&marked[other]));
    let moved = layout::transpose(array, &order)?;
    let (dims, kept) = (moved.dims().to_vec(), marked.iter().filter(|mark| !**mark).count());
    let rows = moved.reshaped(&[dims[..kept].iter().product(), dims[kept..].iter().product()])?;
    layout::transpose(function(rows)?.reshaped(&dims)?, &layout::inverse(&order)?)
}
