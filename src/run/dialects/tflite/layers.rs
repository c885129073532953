//! Convolutions, products, pools and normalisations: on floats, on integers, or with integers for weights alone.

use super::arrays::rounded;
use super::levels::{ends, fused_bounds, in_reals, input_levels, output_levels, quantization};
use crate::error::{Error, Result};
use crate::operation::{Kind, Operation};
use crate::ops::ConvKind;
use crate::run::array::Array;
use crate::run::dialects::described::{self, describe};
use crate::run::kernel::{Inputs, Kernel, Row, Site, one, row, unsupported};
use crate::run::kernels::byte_layers::{ByteLayer, Bytes, has_exact_products};
use crate::run::kernels::fixed_point::{Levels, centred, dequantize, round_to_own_range};
use crate::run::kernels::integer_layers::exact_sums;
use crate::run::kernels::rescale::{Rescaling, Rounding};
use crate::run::kernels::window::Geometry;
use crate::run::kernels::{gemm, pool};
use crate::tensor::{DType, Number, Quantization};

/// The position of the weights, or of a product's second operand.
const WEIGHTS: usize = 1;

pub const ROWS: &[Row] = &[
    row("CONV_2D DEPTHWISE_CONV_2D TRANSPOSE_CONV CONV_3D CONV_3D_TRANSPOSE FULLY_CONNECTED BATCH_MATMUL", linear),
    row("MAX_POOL_2D AVERAGE_POOL_2D L2_POOL_2D", pool),
    row("L2_NORMALIZATION LOCAL_RESPONSE_NORMALIZATION", |site| {
        in_reals(site, described::kernel(describe(site)?.kind.into())?)
    }),
];

fn linear(site: &Site<'_>) -> Result<Kernel> {
    let operation = describe(site)?;
    described::require(&operation)?;
    if site.text("weights_format").is_ok_and(|format| format != "DEFAULT") {
        return unsupported("a shuffled matrix of weights");
    }
    let input = if let Kind::Conv(conv) = &operation.kind { conv.input } else { 0 };
    let weights = site.node.input(WEIGHTS).ok_or_else(|| Error::damaged("it has no weights"))?;
    match (input_levels(site, input)?, quantization(weights), output_levels(site)?) {
        (Some(from), Some(scales), Some(to)) => on_integers(site, operation, input, [from, to], scales),
        (None, Some(scales), None) => with_dynamic_range(site, operation, input, scales.clone()),
        (None, None, None) if weights.dtype().map(DType::number) == Some(Number::Float) => described::kernel(operation),
        _ => unsupported("its kind of quantisation"),
    }
}

fn on_integers(
    site: &Site<'_>,
    operation: Operation,
    input: usize,
    [from, to]: [Levels; 2],
    weights: &Quantization,
) -> Result<Kernel> {
    let zero = weights.zero_points.first().copied().unwrap_or(0);
    if from.dtype.width() > Some(2) || weights.zero_points.iter().any(|&other| other != zero) {
        return unsupported("its kind of quantisation");
    }
    let factor = |&scale: &f32| f64::from(from.scale) * f64::from(scale) / f64::from(to.scale);
    let bias_dtype = operation.bias.and_then(|position| site.node.input(position)?.dtype());
    let rounding = match operation.kind {
        Kind::Dense(_) => Rounding::Once,
        _ if from.dtype == DType::Int16 && bias_dtype != Some(DType::Int32) => Rounding::Wide,
        _ => Rounding::Twice,
    };
    let factors: Vec<_> = weights.scales.iter().map(factor).collect();
    let rescaling = Rescaling::new(&factors, rounding, to, fused_bounds(site)?);
    one(move |mut inputs| {
        let (levels, weights) = (inputs.take(input)?, inputs.take(WEIGHTS)?);
        let bias = operation.bias.and_then(|position| inputs.take(position).ok());
        let bytes = Bytes::of(&levels, from.zero).zip(Bytes::of(&weights, zero)).filter(|_| rescaling.is_narrow());
        if let Some((input, filter)) = bytes {
            let layer = ByteLayer { input, weights: filter, rescaling: &rescaling, bias: bias.as_ref() };
            if let Some(output) = on_bytes(&operation.kind, &layer, levels.dims(), weights.dims())? {
                return Ok(output);
            }
        }
        inputs.0[WEIGHTS] = Some(centred(&weights, zero)?);
        let linear = |digits: Array| {
            let mut operands = Inputs(inputs.0.clone());
            operands.0[input] = Some(digits);
            described::unfused(&operation.kind, &mut operands)
        };
        let gain = gain(&operation.kind, &weights)?;
        rescaling.apply(&exact_sums(centred(&levels, from.zero)?, bits(from.dtype), gain, &linear)?, bias.as_ref())
    })
}

/// `None` for what has no kernel for bytes, and for shapes that do not fit, which the general kernel explains.
fn on_bytes(kind: &Kind, layer: &ByteLayer<'_>, input: &[usize], weights: &[usize]) -> Result<Option<Array>> {
    match (kind, input, weights) {
        (Kind::Conv(conv), &[_, _, _, channels], &[outputs, height, width, depth]) if channels == depth => {
            let geometry = || Geometry::new(input, &[height, width], &conv.window);
            match conv.kind {
                ConvKind::Depthwise if outputs == 1 => layer.depthwise(&geometry()?, channels).map(Some),
                ConvKind::Plain if has_exact_products() => layer.convolve(&geometry()?, outputs).map(Some),
                _ => Ok(None),
            }
        }
        (Kind::Dense(dense), [rows @ .., depth], &[units, same]) if *depth == same && has_exact_products() => {
            let rows = if dense.flattens { vec![rows.iter().product()] } else { rows.to_vec() };
            layer.dense(&[&rows[..], &[units]].concat()).map(Some)
        }
        _ => Ok(None),
    }
}

/// The distance of a level from zero has at most this many bits.
fn bits(dtype: DType) -> u32 {
    8 * dtype.width().unwrap_or(1).min(4) as u32
}

/// A bound on the sum of the magnitudes of the weights behind one result.
fn gain(kind: &Kind, weights: &Array) -> Result<u64> {
    let (first, [rows, last]) = (weights.dims().first().copied().unwrap_or(1), weights.last_dims()?.1);
    let terms = match kind {
        Kind::MatMul(product) if product.transposes[1] => last,
        Kind::MatMul(_) => rows,
        Kind::Conv(conv) if conv.kind == ConvKind::Depthwise || weights.rank() > 4 => weights.count() / last.max(1),
        _ => weights.count() / first.max(1),
    };
    Ok((terms as u64).saturating_mul(1 << bits(weights.dtype())))
}

/// The input is rounded to int8 as it comes: for each image, or for each row of a product.
fn with_dynamic_range(site: &Site<'_>, operation: Operation, input: usize, scales: Quantization) -> Result<Kernel> {
    let is_asymmetric = match &operation.kind {
        Kind::Conv(conv) => conv.kind != ConvKind::Plain || scales.scales.iter().any(|&it| it != scales.scales[0]),
        Kind::MatMul(product) if product.transposes[0] => {
            return unsupported("a transposed input with integer weights");
        }
        _ => site.is_set("asymmetric_quantize_inputs"),
    };
    one(move |mut inputs| {
        let (mut reals, weights) = (inputs.take(input)?, symmetric_weights(inputs.get(WEIGHTS)?, &scales)?);
        let length = match operation.kind {
            Kind::Conv(_) => reals.dims().iter().skip(1).product(),
            Kind::Dense(_) => weights.last_dims::<1>()?.1[0],
            _ => reals.last_dims::<1>()?.1[0],
        };
        round_to_own_range(reals.slice_mut()?, length, is_asymmetric);
        (inputs.0[input], inputs.0[WEIGHTS]) = (Some(reals), Some(weights));
        described::compute(&operation, inputs)
    })
}

/// The real numbers of weights that meet a float input. Old converters called their int8 uint8.
pub fn symmetric_weights(weights: &Array, scales: &Quantization) -> Result<Array> {
    let scales = Quantization { zero_points: Vec::new(), ..scales.clone() };
    match weights.dtype() {
        DType::Uint8 => dequantize(&Array::of_bytes(DType::Int8, weights.dims(), weights.bytes())?, &scales),
        _ => dequantize(weights, &scales),
    }
}

fn pool(site: &Site<'_>) -> Result<Kernel> {
    let operation = describe(site)?;
    let (Some([_, output]), Kind::Pool(window)) = (ends(site)?, operation.kind.clone()) else {
        return described::kernel(operation);
    };
    let range = output.range_within(fused_bounds(site)?).map(|level| level as f32);
    one(move |inputs| {
        let mut pooled = pool::pool(&window, centred(inputs.get(0)?, 0)?)?;
        gemm::clamp(pooled.slice_mut()?, Some(range));
        rounded(pooled, output.dtype)
    })
}
