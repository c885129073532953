//! Layers that have a description with a kernel, and embeddings.

use super::layer::{Compute, LayerSite, Table, filled_outside, masked, single, stored};
use super::operand::Operand;
use super::plain;
use crate::error::Result;
use crate::operation::{Activation, Kind, Layout, Norm, Operation, describe_keras};
use crate::ops::{ConvKind, Nonlinearity, NormKind};
use crate::run::array::Array;
use crate::run::dialects::described;
use crate::run::kernel::{Inputs, unsupported};
use crate::run::kernels::activation::activate;
use crate::run::kernels::binary::{ADD, DIVIDE, MULTIPLY, NOT_EQUAL};
use crate::run::kernels::reduce::{Reduction, reduce};
use crate::run::kernels::{gather, layout, unary};
use crate::tensor::DType;

pub const TABLE: Table = &[
    ("Dense TimeDistributedDense PReLU ReLU LeakyReLU ThresholdedReLU ELU", |layer| described_layer(layer, true)),
    ("BatchNormalization SyncBatchNormalization LayerNormalization UnitNormalization", |layer| {
        described_layer(layer, true)
    }),
    (
        "EinsumDense Dot RMSNormalization Conv1D Conv2D Conv3D Convolution1D Convolution2D Convolution3D \
         AtrousConvolution1D AtrousConvolution2D DepthwiseConv1D DepthwiseConv2D SeparableConv1D SeparableConv2D \
         SeparableConvolution1D SeparableConvolution2D Conv1DTranspose Conv2DTranspose Conv3DTranspose \
         LocallyConnected1D LocallyConnected2D MaxPooling1D MaxPooling2D MaxPooling3D AveragePooling1D AveragePooling2D \
         AveragePooling3D GlobalMaxPooling1D GlobalMaxPooling2D GlobalMaxPooling3D GlobalAveragePooling2D \
         GlobalAveragePooling3D",
        |layer| described_layer(layer, false),
    ),
    ("Activation", |layer| match layer.config["activation"] == "linear" || layer.config["activation"].is_null() {
        true => plain::identity(layer),
        false => described_layer(layer, true),
    }),
    ("GlobalAveragePooling1D", average_steps),
    ("GroupNormalization", group_norm),
    ("Normalization", standardise),
    ("Softmax", softmax),
    ("Embedding", embedding),
];

const WEIGHTS: &str = "kernel depthwise_kernel pointwise_kernel W bias b gamma beta scale moving_mean moving_variance \
                       running_mean running_std alpha alphas";

fn describe(layer: LayerSite<'_>) -> Result<Operation> {
    describe_keras(layer.call, &Vec::new()).map_or_else(|| unsupported("its combination of settings"), Ok)
}

fn described_layer(layer: LayerSite<'_>, keeps_mask: bool) -> Result<Compute> {
    let mut operation = describe(layer)?;
    layer.refuse_settings(&["rms_scaling", "mode"])?;
    match &mut operation.kind {
        // An archive only numbers its one weight.
        Kind::Norm(norm) if norm.kind == NormKind::Rms => norm.scale = Some(stored(layer.all_weights().next())?),
        _ => layer.require_weight_count(layer.weights("", &WEIGHTS.split_whitespace().collect::<Vec<_>>()).len())?,
    }
    require_weights(layer, &operation)?;
    let is_exponential =
        operation.activation.take_if(|it| *it == Activation::Other("exponential".to_owned())).is_some();
    let is_only_exponential = operation.kind == Kind::Activation(Activation::Other("exponential".to_owned()));
    if !is_only_exponential {
        described::require(&operation)?;
    }
    let (dtype, count) = (layer.dtype(), layer.inputs().len());
    single(move |mut given| {
        let mask = given.mask(0).filter(|_| keeps_mask);
        for input in given.inputs.0.iter_mut().take(count) {
            *input = input.take().map(|input| input.cast(dtype)).transpose()?;
        }
        let output =
            if is_only_exponential { given.inputs.take(0) } else { described::compute(&operation, given.inputs) }?;
        Ok(masked(if is_exponential || is_only_exponential { unary::EXP.apply(output)? } else { output }, mask))
    })
}

/// A weight that the settings call for must be there, since the kernel would simply go without it.
fn require_weights(layer: LayerSite<'_>, operation: &Operation) -> Result<()> {
    let has_bias = layer.flag("use_bias") || layer.flag("bias") || layer.config["bias_axes"].is_string();
    let mut needed = vec![(has_bias, operation.bias)];
    match &operation.kind {
        Kind::Conv(_) if layer.config["dim_ordering"] == "th" => {
            return unsupported("a convolution in Theano's order, whose filter may or may not be flipped,");
        }
        Kind::Conv(conv) if conv.kind == ConvKind::Local && layer.config["implementation"].as_i64() > Some(1) => {
            return layer.refuse_settings(&["implementation"]);
        }
        Kind::Norm(norm) if norm.axes.is_empty() => return unsupported("a normalisation that names no axis"),
        Kind::Norm(norm) => {
            let is_batch = norm.kind == NormKind::Batch;
            needed.extend([(layer.flag("scale"), norm.scale), (layer.flag("center"), norm.offset)]);
            needed.extend([(is_batch, norm.mean), (is_batch, norm.variance)]);
        }
        Kind::Conv(conv) => needed.push((true, conv.filter)),
        Kind::Dense(dense) => needed.push((true, dense.weights)),
        _ => {}
    }
    needed.into_iter().filter(|weight| weight.0).try_for_each(|weight| stored(weight.1).map(drop))
}

/// Steps that are masked do not count.
fn average_steps(layer: LayerSite<'_>) -> Result<Compute> {
    let (plain, argument) = (described_layer(layer, false)?, layer.tensor(&["mask"]));
    let (steps, features) = if Layout::of_keras(layer.call) == Layout::ChannelsFirst { (2, 1) } else { (1, 2) };
    let (keeps_dims, dtype) = (layer.flag("keepdims"), layer.dtype());
    Ok(Box::new(move |run, given| {
        let Some(mask) = given.mask_or(argument, 0)? else { return plain(run, given) };
        let mask = layout::expand_dims(mask, features)?;
        let sum = |array| reduce(array, Reduction::Sum, &[steps], keeps_dims);
        let total = sum(filled_outside(mask.clone(), given.get_as(0, dtype)?, 0.0)?)?;
        Ok(vec![DIVIDE.apply(total, sum(mask.cast(dtype)?)?)?.into()])
    }))
}

/// Whether Keras 2 leaves masked steps out of the statistics depends on its version.
fn group_norm(layer: LayerSite<'_>) -> Result<Compute> {
    let (plain, is_keras_3, argument) = (described_layer(layer, true)?, layer.is_keras_3(), layer.tensor(&["mask"]));
    Ok(Box::new(move |run, given| match given.mask_or(argument, 0)? {
        Some(_) if !is_keras_3 => unsupported("a mask"),
        _ => plain(run, given),
    }))
}

/// Its statistics are among its settings if they were not learned.
fn standardise(layer: LayerSite<'_>) -> Result<Compute> {
    let norm = Norm::of_keras(layer.call, NormKind::Standard);
    let statistic = |key: &str, weight: Option<usize>| match &layer.config[key] {
        serde_json::Value::Null => stored(weight).map(Operand::Input),
        stated => Operand::new(stated),
    };
    let statistics = [statistic("mean", norm.mean)?, statistic("variance", norm.variance)?];
    let (inverts, dtype, keeps_mask) = (layer.flag("invert"), layer.dtype(), layer.is_keras_3());
    let operation = Operation::from(Kind::Norm(Norm { mean: Some(1), variance: Some(2), ..norm.clone() }));
    single(move |given| {
        let input = given.get_as(0, dtype)?;
        let [mean, variance] = [&statistics[0], &statistics[1]].map(|it| it.resolve(&given.inputs)?.cast(dtype));
        let (mean, variance) = (mean?, variance?);
        let output = if inverts {
            let marked = layout::marked_axes(&input, &norm.axes)?;
            let dims: Vec<_> =
                input.dims().iter().zip(marked).map(|(&size, mark)| if mark { size } else { 1 }).collect();
            let aligned = |array: Array| if array.count() == 1 { array.reshaped(&[]) } else { array.reshaped(&dims) };
            let deviation = unary::map_reals(variance, |variance| variance.sqrt().max(1e-7))?;
            ADD.apply(MULTIPLY.apply(input, aligned(deviation)?)?, aligned(mean)?)?
        } else {
            described::compute(&operation, Inputs(vec![Some(input), Some(mean), Some(variance)]))?
        };
        Ok(masked(output, given.mask(0).filter(|_| keeps_mask)))
    })
}

fn softmax(layer: LayerSite<'_>) -> Result<Compute> {
    let (activation, argument) =
        (Activation::of_keras(layer.call, Nonlinearity::Softmax), layer.tensor(&["mask", "arg1"]));
    let (dtype, zeroes_masked) = (layer.dtype(), layer.is_keras_3());
    single(move |given| {
        let output = masked_softmax(&activation, given.get_as(0, dtype)?, given.mask_or(argument, 0)?, zeroes_masked)?;
        Ok(masked(output, given.mask(0)))
    })
}

/// Where a whole row is masked, it is even unless `zeroes_masked`.
pub fn masked_softmax(softmax: &Activation, scores: Array, mask: Option<Array>, zeroes_masked: bool) -> Result<Array> {
    let Some(mask) = mask else { return activate(softmax, scores) };
    let least = if scores.dtype() == DType::Float16 { -3e4 } else { -1e9 };
    let shares = activate(softmax, filled_outside(mask.clone(), scores, least)?)?;
    if zeroes_masked { filled_outside(mask, shares, 0.0) } else { Ok(shares) }
}

fn embedding(layer: LayerSite<'_>) -> Result<Compute> {
    let Kind::Embedding(lookup) = describe(layer)?.kind else { return unsupported("its combination of settings") };
    let (table, counts_from_end) = (stored(lookup.table)?, layer.is_keras_3());
    layer.require_weight_count(1)?;
    single(move |given| {
        let (table, mut ids) = (given.inputs.get(table)?, given.get_as(lookup.ids, DType::Int64)?);
        let mask = lookup.masks_zero.then(|| NOT_EQUAL.apply(ids.clone(), Array::scalar(0i64)?)).transpose()?;
        let [rows, _] = table.dims_of_rank()?;
        if counts_from_end {
            ids.slice_mut::<i64>()?.iter_mut().filter(|id| **id < 0).for_each(|id| *id += rows as i64);
        }
        Ok(masked(gather::gather(table, &ids, 0, 0)?, mask))
    })
}
