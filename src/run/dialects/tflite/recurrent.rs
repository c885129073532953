//! LSTMs, simple recurrent cells and SVDFs. Their states are tensors that they change in place, so they last for a run.

use super::integer_cells::IntegerCell;
use super::layers::symmetric_weights;
use super::levels::{input_levels, quantization};
use crate::error::{Error, Result};
use crate::operation::{Cell, CellWeights, Directions, Gate, Kind, Recurrent};
use crate::ops::CellKind;
use crate::run::array::Array;
use crate::run::dialects::described::describe;
use crate::run::kernel::{Inputs, Kernel, Row, Site, general, row, unsupported};
use crate::run::kernels::activation;
use crate::run::kernels::binary::{ADD, MULTIPLY};
use crate::run::kernels::broadcast::broadcast_to;
use crate::run::kernels::fixed_point::round_to_own_range;
use crate::run::kernels::matmul::matmul;
use crate::run::kernels::unary::{SIGMOID, map_reals};
use crate::run::kernels::{layout, norm, svdf};
use crate::run::value::{Resource, Value};

pub const ROWS: &[Row] = &[
    row("LSTM UNIDIRECTIONAL_SEQUENCE_LSTM BIDIRECTIONAL_SEQUENCE_LSTM", recurrent),
    row("RNN UNIDIRECTIONAL_SEQUENCE_RNN BIDIRECTIONAL_SEQUENCE_RNN SVDF", recurrent),
];

const LAYER_NORM_EPSILON: f64 = 1e-8;

/// Takes one step's input, changes the states, and gives the step's output.
type Step<'a> = &'a dyn Fn(&Cell, Array, &mut [Array]) -> Result<Array>;

fn recurrent(site: &Site<'_>) -> Result<Kernel> {
    let Kind::Recurrent(layer) = describe(site)?.kind else { return unsupported("the op") };
    layer.cells.iter().filter_map(|cell| cell.activation.as_ref()).try_for_each(activation::require)?;
    let integer = input_levels(site, layer.input)?.map(|_| IntegerCell::new(site, &layer)).transpose()?;
    let scales: Vec<_> = site.node.inputs().map(|input| quantization(input?).cloned()).collect();
    let has_dynamic_range = scales.iter().any(Option::is_some);
    let rounds_asymmetrically = has_dynamic_range.then(|| site.is_set("asymmetric_quantize_inputs"));
    let state = layer.initial_state.first().and_then(|&position| site.node.input(position));
    let name = format!("states {:?}", state.map(|state| state.key()));
    general(move |run, operands| {
        let mut inputs = operands.into_inputs()?;
        let first = layer.initial_state.iter().map(|&position| inputs.take(position)).collect::<Result<Vec<_>>>()?;
        for (input, scales) in inputs.0.iter_mut().zip(&scales).filter(|_| integer.is_none()) {
            if let (Some(weights), Some(scales)) = (input, scales) {
                *weights = symmetric_weights(weights, scales)?;
            }
        }
        let floats = FloatCell { inputs: &inputs, rounds_asymmetrically };
        let step = |cell: &Cell, x: Array, states: &mut [Array]| match &integer {
            Some(integer) => integer.step(&inputs, &x, states),
            None => floats.step(cell, x, states),
        };
        let states = run.resource(&name, &|| Resource::new(first.clone()));
        let outputs = states.with(|states: &mut Vec<Array>| sweep(&layer, inputs.get(layer.input)?, states, &step))?;
        Ok(Value::of_arrays(outputs))
    })
}

fn sweep(layer: &Recurrent, input: &Array, states: &mut [Array], step: Step<'_>) -> Result<Vec<Array>> {
    let axis = layer.time_axis.unwrap_or(0) as i64;
    let steps = if layer.time_axis.is_some() { layout::unstack(input, axis)? } else { vec![input.clone()] };
    let [batch, _] = steps.first().ok_or_else(|| Error::new("its input has no steps"))?.dims_of_rank()?;
    for state in states.iter_mut() {
        *state = match *state.dims() {
            [1, width] => broadcast_to(state.clone(), &[batch, width])?,
            _ => layout::reshape(state.clone(), &[batch as i64, -1])?,
        };
    }
    let Some((backward, directions)) = &layer.backward else {
        let outputs = steps.into_iter().map(|x| step(&layer.cells[0], x, states)).collect::<Result<Vec<_>>>()?;
        return if layer.time_axis.is_some() { Ok(vec![layout::stack(outputs, axis)?]) } else { Ok(outputs) };
    };
    let (ours, theirs) = states.split_at_mut(states.len() / 2);
    let forward = steps.iter().map(|x| step(&layer.cells[0], x.clone(), ours)).collect::<Result<_>>()?;
    let mut reversed = steps.into_iter().rev().map(|x| step(&backward[0], x, theirs)).collect::<Result<Vec<_>>>()?;
    reversed.reverse();
    let both = vec![layout::stack(forward, axis)?, layout::stack(reversed, axis)?];
    if *directions == Directions::Apart { Ok(both) } else { Ok(vec![layout::concat(both, -1)?]) }
}

struct FloatCell<'a> {
    inputs: &'a Inputs,
    /// With int8 weights, what they multiply is rounded to int8 too.
    rounds_asymmetrically: Option<bool>,
}

impl FloatCell<'_> {
    fn step(&self, cell: &Cell, x: Array, states: &mut [Array]) -> Result<Array> {
        match (&cell.weights, cell.kind, states) {
            (CellWeights::PerGate { gates, projection, projection_bias }, CellKind::Lstm, [output, memory]) => {
                let mut hidden = self.lstm(cell, gates, [&x, &*output], memory)?;
                if let Some(projection) = *projection {
                    hidden =
                        clipped(self.biased(self.product(&hidden, projection)?, *projection_bias)?, cell.clips[1])?;
                }
                output.clone_from(&hidden);
                Ok(hidden)
            }
            (CellWeights::PerGate { gates, .. }, _, [output]) => {
                *output = activated(cell, self.gate(required(gates, 0)?, [&x, &*output], output)?)?;
                Ok(output.clone())
            }
            (&CellWeights::Filters { features, time, bias, rank, .. }, _, [memory]) => {
                *memory = svdf::remember(memory, self.product(&x, features)?)?;
                activated(cell, self.biased(svdf::filter(memory, self.inputs.get(time)?, rank.known())?, bias)?)
            }
            _ => unsupported("its kind of cell"),
        }
    }

    /// Updates the memory, and gives the output before any projection.
    fn lstm(&self, cell: &Cell, gates: &[Option<Gate>], operands: [&Array; 2], memory: &mut Array) -> Result<Array> {
        let forget = SIGMOID.apply(self.gate(required(gates, 1)?, operands, memory)?)?;
        let input = match required(gates, 0) {
            Ok(gate) => SIGMOID.apply(self.gate(gate, operands, memory)?)?,
            Err(_) => map_reals(forget.clone(), |forget| 1.0 - forget)?,
        };
        let added = MULTIPLY.apply(input, activated(cell, self.gate(required(gates, 2)?, operands, memory)?)?)?;
        *memory = clipped(ADD.apply(MULTIPLY.apply(forget, memory.clone())?, added)?, cell.clips[0])?;
        let output = SIGMOID.apply(self.gate(required(gates, 3)?, operands, memory)?)?;
        MULTIPLY.apply(output, activated(cell, memory.clone())?)
    }

    /// Before its activation.
    fn gate(&self, gate: &Gate, [x, output]: [&Array; 2], memory: &Array) -> Result<Array> {
        let mut sum = ADD.apply(self.product(x, gate.kernel)?, self.product(output, gate.recurrent)?)?;
        if let Some(position) = gate.peephole {
            sum = ADD.apply(sum, MULTIPLY.apply(memory.clone(), self.inputs.get(position)?.clone())?)?;
        }
        if let Some(position) = gate.norm {
            sum = MULTIPLY
                .apply(norm::standardise(sum, &[-1], LAYER_NORM_EPSILON)?, self.inputs.get(position)?.clone())?;
        }
        self.biased(sum, gate.bias)
    }

    fn product(&self, x: &Array, weights: usize) -> Result<Array> {
        let (mut x, (_, [length])) = (x.clone(), x.last_dims()?);
        if let Some(is_asymmetric) = self.rounds_asymmetrically {
            round_to_own_range(x.slice_mut()?, length, is_asymmetric);
        }
        matmul(&x, self.inputs.get(weights)?, [false, true])
    }

    fn biased(&self, sum: Array, bias: Option<usize>) -> Result<Array> {
        bias.into_iter().try_fold(sum, |sum, position| ADD.apply(sum, self.inputs.get(position)?.clone()))
    }
}

fn required(gates: &[Option<Gate>], index: usize) -> Result<&Gate> {
    gates.get(index).and_then(Option::as_ref).ok_or_else(|| Error::damaged("it lacks the weights of a gate"))
}

fn activated(cell: &Cell, array: Array) -> Result<Array> {
    activation::optional(cell.activation.as_ref(), array)
}

fn clipped(array: Array, limit: Option<f64>) -> Result<Array> {
    limit.into_iter().try_fold(array, |array, limit| map_reals(array, |value| value.clamp(-limit, limit)))
}
