//! Rules for Keras's own layers. One that has no rule has outputs of which nothing is known.

use super::{
    Context, Dims, Spec, UNKNOWN, axis, broadcast, concatenated, numbers, permuted, product, recurrent, reshaped,
    spatial, stated_dims,
};
use crate::tensor::DType;

/// Layers that keep the shape, and compute in floats.
const COMPUTING: &str = "BatchNormalization SyncBatchNormalization LayerNormalization GroupNormalization \
    UnitNormalization RMSNormalization Normalization Rescaling PReLU Softmax RandomFlip RandomRotation RandomZoom \
    RandomContrast RandomBrightness RandomTranslation";
/// Layers that keep the shape, and the type of an input that is not a float.
const PASSING: &str = "Activation ReLU LeakyReLU ELU ThresholdedReLU Dropout SpatialDropout1D SpatialDropout2D \
    SpatialDropout3D AlphaDropout GaussianDropout GaussianNoise ActivityRegularization Masking Identity";

pub fn outputs(layer: Context<'_>) -> Vec<Spec> {
    let is_one_of = |classes: &str| classes.split_whitespace().any(|class| class == layer.class);
    let computed = |dims| vec![Spec::new(layer.compute_dtype(), dims)];
    let passed = |dims| vec![Spec::new(layer.passed_dtype(), dims)];
    let (input, batch) = (layer.first().dims(), vec![layer.batch()]);
    let features = input.as_ref().and_then(|dims| dims.get(1..)).map_or(UNKNOWN, product);
    match layer.class {
        "InputLayer" => {
            let dtype = layer.setting(&["input_dtype", "dtype"]).as_str().and_then(DType::from_name);
            vec![Spec::new(dtype, stated_dims(layer.setting(&["batch_shape", "batch_input_shape"])))]
        }
        _ if is_one_of(COMPUTING) => computed(input),
        _ if is_one_of(PASSING) => passed(input),
        "Dense" | "TimeDistributedDense" => computed(with_last(input, layer.size(&["units", "output_dim"]))),
        "EinsumDense" => computed(einsum_dense(layer)),
        "Embedding" => computed(input.map(|dims| [dims, vec![layer.size(&["output_dim"])]].concat())),
        "Flatten" => passed(Some(vec![layer.batch(), features])),
        "Reshape" => {
            passed(stated_dims(&layer.config["target_shape"]).map(|to| [batch, reshaped(to, features)].concat()))
        }
        "Permute" => passed(
            numbers(&layer.config["dims"])
                .and_then(|order| permuted(&layer.first_of_rank(order.len() + 1)?, &[vec![0], order].concat())),
        ),
        "RepeatVector" => passed(layer.first_of_rank(2).map(|dims| vec![dims[0], layer.size(&["n"]), dims[1]])),
        "Add" | "Subtract" | "Multiply" | "Average" | "Maximum" | "Minimum" => merged(layer, elementwise(layer)),
        "Concatenate" => merged(layer, concatenated(layer.positional(), layer.config["axis"].as_i64().unwrap_or(-1))),
        "Merge" => merged(
            layer,
            match layer.config["mode"].as_str() {
                Some("sum" | "mul" | "ave" | "max") => elementwise(layer),
                Some("concat") => concatenated(layer.positional(), layer.config["concat_axis"].as_i64().unwrap_or(-1)),
                _ => None,
            },
        ),
        "Dot" => merged(layer, dot(layer)),
        // An .h5 file does not say whose a class is, and many had attention layers of their own before Keras did.
        "MultiHeadAttention" | "GroupedQueryAttention" | "GroupQueryAttention"
            if layer.size(&["key_dim", "head_dim"]) > 0 =>
        {
            computed(attention(layer))
        }
        "Attention" | "AdditiveAttention" if layer.config["use_scale"].is_boolean() => {
            let value = layer.positional().nth(1).and_then(Spec::dims);
            computed(with_last(input, value.and_then(|dims| dims.last().copied()).unwrap_or(UNKNOWN)))
        }
        "TextVectorization" if layer.config["output_mode"] == "int" && !layer.flag("ragged") => {
            vec![Spec::new(Some(DType::Int64), Some(vec![layer.batch(), layer.size(&["output_sequence_length"])]))]
        }
        "StringLookup" | "IntegerLookup" if layer.config["output_mode"] == "int" && !layer.flag("invert") => {
            vec![Spec::new(Some(DType::Int64), input)]
        }
        "TimeDistributed" => {
            let step = |step| Ok(outputs(Context { inputs: &[("", step)], ..layer.wrapped("layer") }));
            recurrent::each_step(layer, step).unwrap_or_default()
        }
        "Bidirectional" => recurrent::bidirectional(layer).unwrap_or_default(),
        _ => recurrent::outputs(layer).or_else(|| spatial::output(layer).map(|spec| vec![spec])).unwrap_or_default(),
    }
}

fn with_last(dims: Option<Dims>, size: i64) -> Option<Dims> {
    Some([dims?.split_last()?.1, &[size]].concat())
}

/// Keras 3 promotes inputs of different types, by rules of its own.
fn merged(layer: Context<'_>, dims: Option<Dims>) -> Vec<Spec> {
    let cast = |input: &Spec| Context { inputs: &[("", input.clone())], ..layer }.passed_dtype();
    let dtype = layer.passed_dtype().filter(|&dtype| layer.positional().all(|input| cast(input) == Some(dtype)));
    vec![Spec::new(dtype, dims)]
}

/// The batch axes line up, and the others are aligned at their ends.
fn elementwise(layer: Context<'_>) -> Option<Dims> {
    layer.positional().try_fold(layer.first().dims()?, |all, input| {
        let input = input.dims()?;
        let ((batch, rest), (other_batch, other_rest)) = (all.split_at_checked(1)?, input.split_at_checked(1)?);
        Some(
            [broadcast(batch.to_vec(), other_batch.to_vec())?, broadcast(rest.to_vec(), other_rest.to_vec())?].concat(),
        )
    })
}

fn dot(layer: Context<'_>) -> Option<Dims> {
    let axes = numbers(&layer.config["axes"])?;
    let (mut left, mut right) = (layer.first().dims()?, layer.positional().nth(1)?.dims()?);
    left.remove(axis(*axes.first()?, left.len())?);
    right.remove(axis(*axes.last()?, right.len())?);
    left.extend(right.get(1..)?);
    left.extend((left.len() == 1).then_some(1));
    Some(left)
}

fn attention(layer: Context<'_>) -> Option<Dims> {
    let query = layer.inputs.iter().find(|input| matches!(input.0, "" | "query"))?.1.dims()?;
    match &layer.config["output_shape"] {
        serde_json::Value::Null => Some(query),
        features => Some([query.split_last()?.1, &numbers(features)?].concat()),
    }
}

/// Each letter of the result is a size of the input, or else the one that `output_shape` gives.
fn einsum_dense(layer: Context<'_>) -> Option<Dims> {
    let (operands, result) = layer.config["equation"].as_str()?.split_once("->")?;
    let (letters, input) = (operands.split_once(',')?.0, layer.first().dims()?);
    let (letters, result) = (letters.trim_start_matches("..."), result.trim_start_matches("..."));
    let (leading, sizes) = input.split_at(input.len().checked_sub(letters.len()).filter(|_| !letters.contains('.'))?);
    let stated = numbers(&layer.config["output_shape"]).filter(|_| result.len() <= super::MAX_RANK)?;
    let size = |(at, letter): (usize, char)| match letters.find(letter) {
        Some(position) => Some(sizes[position]),
        None => stated.get((at + stated.len()).checked_sub(result.len())?).copied(),
    };
    Some([leading.to_vec(), result.char_indices().map(size).collect::<Option<_>>()?].concat())
}
