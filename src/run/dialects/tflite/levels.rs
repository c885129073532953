//! The scales and zero points of an operator's tensors, and operators that go through real numbers.

use super::borrowed::around;
use crate::error::{Error, Result};
use crate::model::Output;
use crate::operation::Activation;
use crate::run::array::Array;
use crate::run::kernel::{Inputs, Kernel, Site, one, unsupported};
use crate::run::kernels::activation;
use crate::run::kernels::fixed_point::{Levels, dequantize};
use crate::run::real::applying;
use crate::tensor::{DType, Quantization};

/// Converters leave scales on floats too, which mean nothing.
pub fn quantization(tensor: Output<'_>) -> Option<&Quantization> {
    applying(tensor.quantization(), tensor.dtype()?)
}

/// `None` if the tensor is not quantised.
pub fn levels_of(tensor: Output<'_>) -> Result<Option<Levels>> {
    let Some((quantization, dtype)) = quantization(tensor).zip(tensor.dtype()) else { return Ok(None) };
    let zero = quantization.zero_points.first().copied().unwrap_or(0);
    match quantization.scales[..] {
        [scale] if scale > 0.0 && scale.is_finite() && i32::try_from(zero).is_ok() => {
            Ok(Some(Levels { dtype, scale, zero }))
        }
        [scale] => Err(Error::damaged(format!("a tensor cannot have the scale {scale} and the zero point {zero}"))),
        _ => unsupported("a scale for each channel of anything but weights"),
    }
}

pub fn input_levels(site: &Site<'_>, position: usize) -> Result<Option<Levels>> {
    site.node.input(position).map_or(Ok(None), levels_of)
}

pub fn output_levels(site: &Site<'_>) -> Result<Option<Levels>> {
    site.output_dtype(0).and_then(|_| levels_of(site.node.output(0)))
}

/// The levels of the first input and of the output, if both are quantised.
pub fn ends(site: &Site<'_>) -> Result<Option<[Levels; 2]>> {
    Ok(input_levels(site, 0)?.zip(output_levels(site)?).filter(|ends| ends.0.dtype != DType::Int64).map(Into::into))
}

pub fn fused_activation(site: &Site<'_>) -> Result<Option<Activation>> {
    let name = site.node.attr_text("fused_activation_function");
    let fused = name.and_then(|name| Activation::fused_as(site.node, &name));
    fused.iter().try_for_each(activation::require)?;
    Ok(fused)
}

/// The range of the fused activation, which on integers can only clamp.
pub fn fused_bounds(site: &Site<'_>) -> Result<Option<[f32; 2]>> {
    let Some(fused) = fused_activation(site)? else { return Ok(None) };
    activation::bounds(&fused)
        .map_or_else(|| unsupported(format_args!("a quantised {}", fused.label())), |it| Ok(Some(it)))
}

/// Gives a kernel real numbers for its quantised inputs. Then applies the fused activation, and rounds to the levels
/// of the output if it has any.
pub fn in_reals(site: &Site<'_>, kernel: Kernel) -> Result<Kernel> {
    let scales: Vec<_> = site.node.inputs().map(|input| quantization(input?).cloned()).collect();
    let (fused, output) = (fused_activation(site)?, output_levels(site)?);
    let before = move |inputs: &mut Inputs| {
        for (input, scales) in inputs.0.iter_mut().zip(&scales) {
            if let (Some(array), Some(scales)) = (input, scales) {
                *array = dequantize(array, scales)?;
            }
        }
        Ok(())
    };
    around(kernel, before, move |_, result| {
        let result = activation::optional(fused.as_ref(), result)?;
        output.map_or(Ok(result.clone()), |levels| levels.quantize(&result))
    })
}

/// An element-wise kernel of one input. If that is a byte, all 256 results are computed now.
pub fn tabulated(site: &Site<'_>, kernel: Kernel) -> Result<Kernel> {
    match (ends(site)?, kernel) {
        (Some([from, to]), Kernel::Pure(compute)) if (from.dtype.width(), to.dtype.width()) == (Some(1), Some(1)) => {
            let every = Array::of_bytes(from.dtype, &[256], &(0..=255).collect::<Vec<u8>>())?;
            let table: Vec<_> = compute(Inputs(vec![Some(every)]))?.iter().flat_map(Array::bytes).copied().collect();
            one(move |inputs| {
                let input = inputs.get(0)?;
                input.require_dtype(from.dtype)?;
                let results: Vec<_> = input.bytes().iter().map(|&byte| table[usize::from(byte)]).collect();
                Array::of_bytes(to.dtype, input.dims(), &results)
            })
        }
        (_, kernel) => Ok(kernel),
    }
}
