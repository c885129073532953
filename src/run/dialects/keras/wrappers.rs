//! A model as a layer of another, and a layer that is applied at each step of a sequence.

use super::layer::{Compute, Given, LayerSite, masked};
use crate::error::{Error, Result};
use crate::model::Settings;
use crate::run::array::Array;
use crate::run::value::Value;

pub fn nested_model(layer: LayerSite<'_>) -> Result<Compute> {
    layer.refuse_settings(&["training"])?;
    let [(_, callee)] = layer.site.callees[..] else {
        return Err(Error::unsupported(
            "it is a model whose layers are wired by Python code, which is not in the file",
        ));
    };
    let (inputs, passed) = (layer.inputs(), layer.setting(&["mask"]));
    let masks: Vec<_> = (0..inputs.len()).map(|at| Settings::as_input(passed.get(at).unwrap_or(passed))).collect();
    Ok(Box::new(move |run, mut given| {
        let argument = |(&position, &mask): (&usize, &Option<usize>)| -> Result<Value> {
            let mask = given.mask_or(mask, position)?;
            Ok(masked(given.inputs.take(position)?, mask))
        };
        let arguments = inputs.iter().zip(&masks).map(argument).collect::<Result<_>>()?;
        run.call(callee, arguments)
    }))
}

/// The steps join the batch while the inner layer runs.
pub fn at_each_step(layer: LayerSite<'_>, inner: Compute) -> Result<Compute> {
    let (positions, argument, is_keras_3) = (layer.inputs(), layer.tensor(&["mask"]), layer.is_keras_3());
    Ok(Box::new(move |run, mut given: Given| {
        let (leading, mask) = (batch_and_steps(given.inputs.get(0)?)?, given.mask_or(argument, 0)?);
        for &position in positions.iter().chain(&argument) {
            given.inputs.0[position] = Some(joined(given.inputs.take(position)?)?);
            given.masks[position] = given.mask(position).map(joined).transpose()?;
        }
        let apart = |array: Array| {
            let dims = [&leading[..], array.dims().get(1..).unwrap_or_default()].concat();
            array.reshaped(&dims)
        };
        // Keras 2 keeps the inner layer's mask, or else the input's. Keras 3 has only the one that it was called with.
        let restored = |output: Value| -> Result<Value> {
            Ok(match output {
                Value::Masked(array, own) if !is_keras_3 => Value::Masked(apart(array)?, apart(own)?),
                other => {
                    masked(apart(other.into_array()?)?, mask.clone().filter(|mask| !is_keras_3 && mask.rank() == 2))
                }
            })
        };
        inner(run, given)?.into_iter().map(restored).collect()
    }))
}

fn batch_and_steps(array: &Array) -> Result<[usize; 2]> {
    array
        .dims()
        .first_chunk()
        .copied()
        .ok_or_else(|| Error::new(format!("expected a batch of sequences, but got {array}")))
}

fn joined(array: Array) -> Result<Array> {
    let [batch, steps] = batch_and_steps(&array)?;
    let dims = [&[batch * steps], &array.dims()[2..]].concat();
    array.reshaped(&dims)
}
