//! Layers that run along a time axis, which is the second.

use super::spatial::{self, Image};
use super::{Context, Spec, UNKNOWN, concatenated};
use crate::error::Result;

/// The sequence or its last step, and then the states if they are asked for.
pub fn outputs(layer: Context<'_>) -> Option<Vec<Spec>> {
    let axes = spatial::family(layer.class).filter(|(family, _)| family == "ConvLSTM").map(|(_, axes)| axes);
    let cell = if layer.class == "RNN" { layer.wrapped("cell") } else { layer };
    let states = match cell.class.trim_start_matches("CuDNN") {
        "LSTM" | "LSTMCell" => 2,
        "GRU" | "GRUCell" | "SimpleRNN" | "SimpleRNNCell" => 1,
        _ => axes.map(|_| 2)?,
    };
    let time_axis = usize::from(!layer.flag("time_major"));
    let mut input = layer.first_of_rank(axes.unwrap_or(0) + 3)?;
    let steps = input.remove(time_axis);
    let state = match axes {
        Some(_) => Image::of(layer, &input)?.convolved(layer)?.dims(layer),
        None => vec![input[0], cell.size(&["units", "output_dim"])],
    };
    let mut output = state.clone();
    if layer.flag("return_sequences") {
        output.insert(time_axis, steps);
    }
    let states = std::iter::repeat_n(state, if layer.flag("return_state") { states } else { 0 });
    Some(std::iter::once(output).chain(states).map(|dims| Spec::new(layer.compute_dtype(), Some(dims))).collect())
}

pub fn bidirectional(layer: Context<'_>) -> Option<Vec<Spec>> {
    let forward = outputs(layer.wrapped("layer"))?;
    let backward = if layer.config["backward_layer"].is_null() {
        forward.clone()
    } else {
        outputs(layer.wrapped("backward_layer"))?
    };
    let both = [&forward[0], &backward[0]];
    let merged = match layer.config["merge_mode"].as_str() {
        Some("concat") => vec![Spec::new(forward[0].dtype, concatenated(both.into_iter(), -1))],
        Some(_) => vec![forward[0].clone()],
        None => both.map(Spec::clone).into(),
    };
    Some([&merged, &forward[1..], &backward[1..]].concat())
}

/// The outputs of a layer that applies `step` at each point in time.
pub fn each_step(layer: Context<'_>, step: impl FnOnce(Spec) -> Result<Vec<Spec>>) -> Result<Vec<Spec>> {
    let mut dims = layer.first().dims().filter(|dims| dims.len() > 1 && layer.positional().count() == 1);
    let steps = dims.as_mut().map_or(UNKNOWN, |dims| dims.remove(1));
    let in_time = |output: Spec| {
        let dims = output.dims().and_then(|dims| Some([&[layer.batch(), steps], dims.get(1..)?].concat()));
        Spec::new(output.dtype, dims)
    };
    Ok(step(Spec::new(layer.first().dtype, dims))?.into_iter().map(in_time).collect())
}
