//! From an [`Operation`] to its kernel, for every dialect.
//!
//! A node is described once, at planning, with no shapes. Whatever depends on sizes is taken from the arrays.

use crate::error::{Error, Result};
use crate::operation::num::Num::{self, Known};
use crate::operation::{self, Activation, Conv, Dims, Extent, FilterLayout, Kind, Layout, MatMul, Norm, Operation};
use crate::ops::ConvKind;
use crate::run::array::Array;
use crate::run::kernel::{Inputs, Kernel, Site, one, unsupported};
use crate::run::kernels::activation::{self, activate};
use crate::run::kernels::binary::{ADD, PRELU};
use crate::run::kernels::broadcast::unsupported_dtype;
use crate::run::kernels::conv::{self, Filter};
use crate::run::kernels::gemm::Finish;
use crate::run::kernels::window::{from_channels_last, to_channels_last};
use crate::run::kernels::{einsum, matmul, norm, pool, unary};
use crate::tensor::{DType, Number};

pub fn describe(site: &Site<'_>) -> Result<Operation> {
    operation::describe(site.node, &Vec::new()).map_or_else(|| unsupported("its combination of settings"), Ok)
}

pub fn kernel(operation: Operation) -> Result<Kernel> {
    require(&operation)?;
    one(move |inputs| compute(&operation, inputs))
}

/// Fails for what [`compute`] does not implement.
pub fn require(operation: &Operation) -> Result<()> {
    let is_pointwise = |activation: &&Activation| !matches!(activation, Activation::Prelu { slopes: Some(_) });
    operation.activation.iter().filter(is_pointwise).try_for_each(activation::require)?;
    match &operation.kind {
        Kind::Conv(conv) if conv.kind == ConvKind::Local && conv.window.layout == Layout::ChannelsFirst => {
            unsupported("a locally connected layer with its channels first")
        }
        Kind::Activation(Activation::Prelu { .. }) => Ok(()),
        Kind::Activation(activation) => activation::require(activation),
        Kind::Conv(_) | Kind::Pool(_) | Kind::GlobalPool(_) | Kind::Norm(_) => Ok(()),
        Kind::Dense(_) | Kind::MatMul(_) | Kind::Dot(_) | Kind::Einsum(_) => Ok(()),
        _ => unsupported(operation.label()),
    }
}

/// Windows slide over `f32`, so they take only the dtypes that it holds exactly.
pub fn require_single_precision(dtype: DType) -> Result<()> {
    if dtype == DType::Float32 || dtype.width().is_some_and(|width| width <= 2) {
        Ok(())
    } else {
        Err(unsupported_dtype(dtype))
    }
}

/// The computation and the steps that are fused into it. Weights take the dtype of the input.
pub fn compute(operation: &Operation, mut inputs: Inputs) -> Result<Array> {
    let mut result = match &operation.kind {
        Kind::Conv(conv) if can_finish(operation, conv, &inputs) => {
            let bias = operation.bias.map(|position| inputs.get(position)?.to::<f32>()).transpose()?;
            let bounds = operation.activation.as_ref().and_then(activation::bounds);
            let result = convolve(conv, &inputs, Finish { bias: bias.as_deref(), bounds })?;
            return operation
                .activation
                .iter()
                .filter(|_| bounds.is_none())
                .try_fold(result, |x, it| apply(it, x, &inputs));
        }
        kind => unfused(kind, &mut inputs)?,
    };
    if let Some(position) = operation.bias {
        let bias = aligned_bias(&operation.kind, inputs.take(position)?.cast(result.dtype())?, result.rank())?;
        result = ADD.apply(result, bias)?;
    }
    if let Some(norm) = &operation.norm {
        result = normalise(norm, result, &inputs)?;
    }
    if let Some(position) = operation.addend {
        result = ADD.apply(result, inputs.take(position)?)?;
    }
    operation.activation.iter().try_fold(result, |result, activation| apply(activation, result, &inputs))
}

/// An activation, which may have weights among the inputs.
fn apply(activation: &Activation, array: Array, inputs: &Inputs) -> Result<Array> {
    match activation {
        Activation::Prelu { slopes } => {
            let slopes = weight(inputs, *slopes)?.clone().cast(array.dtype())?;
            PRELU.apply(array, slopes)
        }
        _ => activate(activation, array),
    }
}

/// Whether the convolution can add the bias and clamp as it goes.
fn can_finish(operation: &Operation, conv: &Conv, inputs: &Inputs) -> bool {
    matches!(conv.kind, ConvKind::Plain | ConvKind::Depthwise | ConvKind::Separable)
        && (operation.norm.is_none() && operation.addend.is_none())
        && inputs.optional(conv.input).is_some_and(|image| image.dtype() == DType::Float32)
}

/// The computation alone. It may take its first input.
pub fn unfused(kind: &Kind, inputs: &mut Inputs) -> Result<Array> {
    match kind {
        Kind::Conv(conv) => convolve(conv, inputs, Finish::default()),
        Kind::Pool(window) => {
            let dtype = inputs.get(0)?.dtype();
            require_single_precision(dtype)?;
            pool::pool(window, inputs.take(0)?)?.cast(dtype)
        }
        Kind::GlobalPool(global) => pool::global(global, inputs.take(0)?),
        Kind::Dense(dense) => matmul::dense(dense, inputs.take(0)?, weight(inputs, dense.weights)?),
        Kind::MatMul(product) => multiply(product, [inputs.take(0)?, inputs.take(1)?]),
        Kind::Dot(dot) => einsum::dot(dot, [inputs.take(0)?, inputs.take(1)?]),
        Kind::Einsum(equation) => {
            let operands = match &equation.kernel {
                Some(kernel) => {
                    let weights = weight(inputs, kernel.position)?.clone().cast(inputs.get(0)?.dtype())?;
                    vec![inputs.take(0)?, weights]
                }
                None => (0..equation.terms.len()).map(|position| inputs.take(position)).collect::<Result<_>>()?,
            };
            einsum::einsum(equation, operands)
        }
        Kind::Norm(norm) => normalise(norm, inputs.take(0)?, inputs),
        Kind::Activation(activation) => apply(activation, inputs.take(0)?, inputs),
        other => unsupported(Operation::from(other.clone()).label()),
    }
}

fn weight(inputs: &Inputs, position: Option<usize>) -> Result<&Array> {
    inputs.get(position.ok_or_else(|| Error::missing("its weights are not stored"))?)
}

fn aligned_bias(kind: &Kind, bias: Array, rank: usize) -> Result<Array> {
    match kind {
        Kind::Einsum(equation) => einsum::aligned_bias(equation, bias, rank),
        Kind::Conv(conv) if conv.window.layout == Layout::ChannelsFirst => {
            let dims = [bias.dims(), &vec![1; rank.saturating_sub(2)]].concat();
            bias.reshaped(&dims)
        }
        _ => Ok(bias),
    }
}

fn normalise(norm: &Norm, array: Array, inputs: &Inputs) -> Result<Array> {
    let at = |position: Option<usize>| inputs.optional(position?).cloned();
    let (scale, offset, mean, variance) = (at(norm.scale), at(norm.offset), at(norm.mean), at(norm.variance));
    norm::normalise(norm, array, norm::Weights { scale, offset, mean, variance })
}

fn multiply(product: &MatMul, mut operands: [Array; 2]) -> Result<Array> {
    for (operand, is_transposed) in operands.iter_mut().zip(product.transposes) {
        if !product.is_batched {
            operand.dims_of_rank::<2>()?;
        } else if is_transposed && operand.dtype().number() == Number::Complex {
            *operand = unary::CONJUGATE.apply(operand.clone())?;
        }
    }
    matmul::matmul(&operands[0], &operands[1], product.transposes)
}

fn convolve(conv: &Conv, inputs: &Inputs, finish: Finish<'_>) -> Result<Array> {
    let (window, input) = (&conv.window, inputs.get(conv.input)?);
    require_single_precision(input.dtype())?;
    let image = to_channels_last(input.clone().cast(DType::Float32)?, window.layout)?;
    let weights = weight(inputs, conv.filter)?.clone().cast(DType::Float32)?;
    let filter = || Filter::new(weights.clone(), conv.filter_layout);
    let result = match conv.kind {
        ConvKind::Plain => conv::convolve(&image, &filter()?, window, finish)?,
        ConvKind::Depthwise => conv::depthwise(&image, &filter()?, window, finish)?,
        ConvKind::Separable => {
            let spatial = conv::depthwise(&image, &filter()?, window, Finish::default())?;
            let pointwise = Filter::new(weight(inputs, conv.pointwise_filter)?.clone(), FilterLayout::SpaceInOut)?;
            let (strides, padding) = (vec![1; window.strides.len()], operation::Padding::Valid);
            conv::convolve(&spatial, &pointwise, &operation::Window { strides, padding, ..window.clone() }, finish)?
        }
        ConvKind::Transposed => conv::transposed(&image, &filter()?, window, &spread_sizes(conv, inputs)?)?,
        ConvKind::Local => conv::local(&image, &weights, &pool::sizes_of(window)?, window)?,
    };
    from_channels_last(result, window.layout)?.cast(input.dtype())
}

/// The spatial sizes of a transposed convolution's output.
fn spread_sizes(conv: &Conv, inputs: &Inputs) -> Result<Vec<usize>> {
    let (layout, axes) = (conv.window.layout, conv.window.strides.len());
    let sizes = match conv.extent {
        Some(Extent::Input(position)) => inputs.sizes(position)?,
        _ => {
            let dims: Dims = inputs.get(conv.input)?.dims().iter().map(|&size| Known(size as i64)).collect();
            let size = |size: Num| size.known().and_then(|size| usize::try_from(size).ok()).unwrap_or(0);
            conv.output(&vec![Some(dims)]).unwrap_or_default().into_iter().map(size).collect()
        }
    };
    Ok(if sizes.len() == axes + 2 { layout.channels_last(sizes)[1..=axes].to_vec() } else { sizes })
}
