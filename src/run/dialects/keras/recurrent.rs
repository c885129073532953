//! Recurrent layers, lowered to a loop of products and activations.

use super::layer::{Compute, Given, LayerSite, Table, masked, stored, widened};
use super::merging::combine;
use crate::error::{Error, Result};
use crate::operation::{Cell, CellWeights, Conv, Directions, Kind, Layout, Operation, Padding, Recurrent};
use crate::operation::{FilterLayout, Window, describe_keras};
use crate::ops::{CellKind, ConvKind};
use crate::run::array::Array;
use crate::run::dialects::described;
use crate::run::kernel::{Context, Inputs, unsupported};
use crate::run::kernels::activation;
use crate::run::kernels::binary::{ADD, MULTIPLY, SUBTRACT};
use crate::run::kernels::broadcast::select;
use crate::run::kernels::layout::{self, equal_parts, split_evenly};
use crate::run::kernels::matmul::matmul;
use crate::run::value::Value;
use crate::tensor::DType;

pub const TABLE: Table =
    &[("SimpleRNN LSTM GRU CuDNNLSTM CuDNNGRU RNN ConvLSTM1D ConvLSTM2D ConvLSTM3D Bidirectional", recurrent)];

/// A cell as it is planned.
struct Recipe {
    cell: Cell,
    /// The inputs that make up its kernel, its recurrent kernel and its bias. Keras 1 has one for each gate.
    parts: [Vec<usize>; 3],
    resets_after: bool,
    /// The number of gates, if the weights are in cuDNN's order.
    cudnn_gates: Option<usize>,
    /// For the input and for the state, if it convolves.
    convolutions: Option<[Operation; 2]>,
}

/// A cell with its weights.
struct Loaded<'a> {
    recipe: &'a Recipe,
    kernels: [Array; 2],
    /// Only cuDNN's cells, and a GRU that resets after the recurrent product, have the second.
    biases: [Option<Array>; 2],
    /// For a GRU that resets first, the recurrent kernel of its gates and that of its candidate.
    split_kernel: Vec<Array>,
}

struct Lowered {
    description: Recurrent,
    /// The cells of each direction.
    directions: Vec<Vec<Recipe>>,
    /// A masked step gives zeros, and not the output before it.
    zeroes_masked: bool,
    /// In Keras 3 a later layer has the mask only if the file passes it as an argument.
    passes_mask_on: bool,
    dtype: DType,
}

fn recurrent(layer: LayerSite<'_>) -> Result<Compute> {
    let Some(Kind::Recurrent(description)) = describe_keras(layer.call, &Vec::new()).map(|it| it.kind) else {
        return unsupported("its cell");
    };
    let inner = if description.backward.is_some() { layer.wrapped(&layer.call.config["layer"]) } else { layer.call };
    let inner = LayerSite { call: inner, ..layer };
    if inner.real(&["dropout"]) > Some(0.0) || inner.real(&["recurrent_dropout"]) > Some(0.0) {
        layer.refuse_settings(&["training"])?;
    }
    let stacks = [&description.cells].into_iter().chain(description.backward.iter().map(|backward| &backward.0));
    let scopes: &[&str] = if description.backward.is_some() { &["forward", "backward"] } else { &[""] };
    let recipes = |(cells, scope): (&Vec<Cell>, &&str)| {
        (0..cells.len())
            .map(|at| Recipe::new(inner, &cells[at], numbered_weights(layer, scope, &cells[..=at])))
            .collect::<Result<Vec<_>>>()
    };
    let directions = stacks.zip(scopes).map(recipes).collect::<Result<Vec<_>>>()?;
    layer.require_weight_count(directions.iter().flatten().flat_map(|recipe| &recipe.parts).map(Vec::len).sum())?;
    let zeroes_masked =
        if directions.len() == 2 { description.returns_sequences } else { layer.flag("zero_output_for_mask") };
    let lowered =
        Lowered { description, directions, zeroes_masked, passes_mask_on: !layer.is_keras_3(), dtype: layer.dtype() };
    Ok(Box::new(move |run, given| lowered.run(run, &given)))
}

/// Those of the last of these cells of a stack. An archive numbers them, in a group that is named after the cell's class.
fn numbered_weights(layer: LayerSite<'_>, scope: &str, cells: &[Cell]) -> [Option<usize>; 3] {
    let Some((cell, before)) = cells.split_last() else { return [None; 3] };
    let class = match cell.kind {
        CellKind::Lstm => "lstm_cell",
        CellKind::Gru => "gru_cell",
        CellKind::Simple | CellKind::Svdf => "simple_rnn_cell",
    };
    let group = match before.iter().filter(|other| other.kind == cell.kind).count() {
        0 => class.to_owned(),
        ordinal => format!("{class}_{ordinal}"),
    };
    [0, 1, 2].map(|number| {
        let path = format!("cells/{group}/{number}");
        layer.site.node.declared_input_names().iter().position(|role| role.starts_with(scope) && role.ends_with(&path))
    })
}

impl Recipe {
    fn new(layer: LayerSite<'_>, cell: &Cell, numbered: [Option<usize>; 3]) -> Result<Self> {
        let CellWeights::SideBySide { kernel, recurrent, bias, resets_after } = cell.weights else {
            return unsupported("its cell");
        };
        cell.activation.iter().chain(&cell.gate_activation).try_for_each(activation::require)?;
        let gates: &[&str] = match cell.kind {
            CellKind::Lstm => &["_i", "_f", "_c", "_o"],
            CellKind::Gru => &["_z", "_r", "_h"],
            CellKind::Simple | CellKind::Svdf => &[""],
        };
        let parts = [(kernel.or(numbered[0]), "W"), (recurrent.or(numbered[1]), "U"), (bias.or(numbered[2]), "b")].map(
            |(whole, letter)| {
                let by_gate = gates.iter().map(|gate| layer.weight(&[&format!("{letter}{gate}")]));
                whole.map(|whole| vec![whole]).or_else(|| by_gate.collect()).unwrap_or_default()
            },
        );
        parts
            .iter()
            .take(if layer.flag("use_bias") { 3 } else { 2 })
            .try_for_each(|part| stored(part.first()).map(drop))?;
        let convolutions = cell.window.as_ref().map(|window| convolutions(layer, window)).transpose()?;
        let cudnn_gates = layer.class.starts_with("CuDNN").then_some(gates.len());
        Ok(Self { cell: cell.clone(), parts, resets_after, cudnn_gates, convolutions })
    }

    fn load(&self, given: &Given, dtype: DType) -> Result<Loaded<'_>> {
        let whole = |part: &Vec<usize>| {
            layout::concat(part.iter().map(|&position| given.get_as(position, dtype)).collect::<Result<_>>()?, -1)
        };
        let kernel = |part| self.cudnn_gates.into_iter().try_fold(whole(part)?, from_cudnn);
        let kernels = [kernel(&self.parts[0])?, kernel(&self.parts[1])?];
        let biases = match (!self.parts[2].is_empty()).then(|| whole(&self.parts[2])).transpose()? {
            Some(both) if self.resets_after || self.cudnn_gates.is_some() => equal_parts::<2>(&both, 0)?.map(Some),
            bias => [bias, None],
        };
        let mut split_kernel = Vec::new();
        if self.cell.kind == CellKind::Gru && !self.resets_after {
            let [units, _] = kernels[1].dims_of_rank()?;
            split_kernel = layout::split(&kernels[1], 1, &[-1, units as i64])?;
        }
        Ok(Loaded { recipe: self, kernels, biases, split_kernel })
    }
}

/// cuDNN reads the numbers of each gate's matrix as a row for each unit.
fn from_cudnn(kernel: Array, gates: usize) -> Result<Array> {
    let reordered = |gate: Array| {
        let [depth, units] = gate.dims_of_rank()?;
        layout::transpose(gate.reshaped(&[units, depth])?, &[1, 0])
    };
    layout::concat(split_evenly(&kernel, -1, gates)?.into_iter().map(reordered).collect::<Result<_>>()?, -1)
}

fn convolutions(layer: LayerSite<'_>, window: &Window) -> Result<[Operation; 2]> {
    let conv = Conv::of_keras(layer.call, ConvKind::Plain, window.strides.len(), &Vec::new());
    let Some(conv) =
        conv.filter(|it| window.layout == Layout::ChannelsLast && it.filter_layout == FilterLayout::SpaceInOut)
    else {
        return unsupported("a convolutional cell with its channels first");
    };
    let ones = vec![1; window.strides.len()];
    let of_state = Window { strides: ones.clone(), dilations: ones, padding: Padding::Same, ..window.clone() };
    Ok([window.clone(), of_state].map(|window| Kind::Conv(Conv { window, filter: Some(1), ..conv.clone() }).into()))
}

impl Loaded<'_> {
    /// Side 0 is the input, and side 1 the last output.
    fn project(&self, side: usize, array: &Array) -> Result<Array> {
        let kernel = &self.kernels[side];
        let product = match &self.recipe.convolutions {
            Some(both) => described::compute(&both[side], Inputs(vec![Some(array.clone()), Some(kernel.clone())])),
            None => matmul(array, kernel, [false; 2]),
        }?;
        self.biases[side].iter().try_fold(product, |product, bias| ADD.apply(product, bias.clone()))
    }

    fn state_count(&self) -> usize {
        1 + usize::from(self.recipe.cell.kind == CellKind::Lstm)
    }

    /// The next states, of which the first is the output. There are none before the first step, unless they are given.
    fn step(&self, input: &Array, states: &mut Vec<Array>) -> Result<Vec<Array>> {
        let (cell, driven) = (&self.recipe.cell, self.project(0, input)?);
        if states.is_empty() {
            let (positions, [_]) = driven.last_dims()?;
            let (_, [units, _]) = self.kernels[1].last_dims()?;
            *states = vec![Array::zeros(driven.dtype(), &[positions, &[units]].concat())?; self.state_count()];
        }
        let (gate, squash) = (
            |it| activation::optional(cell.gate_activation.as_ref(), it),
            |it| activation::optional(cell.activation.as_ref(), it),
        );
        let last = &states[0];
        match cell.kind {
            CellKind::Simple | CellKind::Svdf => Ok(vec![squash(ADD.apply(driven, self.project(1, last)?)?)?]),
            CellKind::Lstm => {
                let [input, forget, candidate, output] = equal_parts(&ADD.apply(driven, self.project(1, last)?)?, -1)?;
                let kept = MULTIPLY.apply(gate(forget)?, states[1].clone())?;
                let memory = ADD.apply(kept, MULTIPLY.apply(gate(input)?, squash(candidate)?)?)?;
                Ok(vec![MULTIPLY.apply(gate(output)?, squash(memory.clone())?)?, memory])
            }
            CellKind::Gru => self.gru(&driven, last).map(|output| vec![output]),
        }
    }

    fn gru(&self, driven: &Array, last: &Array) -> Result<Array> {
        let (cell, [update, reset, candidate]) = (&self.recipe.cell, equal_parts(driven, -1)?);
        let gate = |driven, recalled| activation::optional(cell.gate_activation.as_ref(), ADD.apply(driven, recalled)?);
        let (update, recalled) = if let [of_gates, of_candidate] = &self.split_kernel[..] {
            let [for_update, for_reset] = equal_parts(&matmul(last, of_gates, [false; 2])?, -1)?;
            let after_reset = MULTIPLY.apply(gate(reset, for_reset)?, last.clone())?;
            (gate(update, for_update)?, matmul(&after_reset, of_candidate, [false; 2])?)
        } else {
            let [for_update, for_reset, for_candidate] = equal_parts(&self.project(1, last)?, -1)?;
            (gate(update, for_update)?, MULTIPLY.apply(gate(reset, for_reset)?, for_candidate)?)
        };
        let candidate = activation::optional(cell.activation.as_ref(), ADD.apply(candidate, recalled)?)?;
        ADD.apply(MULTIPLY.apply(update, SUBTRACT.apply(last.clone(), candidate.clone())?)?, candidate)
    }
}

/// One step of the input, and which examples of the batch take it.
type Step = (Array, Option<Array>);

impl Lowered {
    fn run(&self, run: &mut dyn Context, given: &Given) -> Result<Vec<Value>> {
        let description = &self.description;
        let (time, mask) =
            (description.time_axis.unwrap_or(1) as i64, given.mask_or(description.mask, description.input)?);
        let mut flags =
            mask.as_ref().map(|mask| layout::unstack(mask, time)).transpose()?.unwrap_or_default().into_iter();
        let inputs = layout::unstack(&given.get_as(description.input, self.dtype)?, time)?;
        let mut steps: Vec<Step> = inputs.into_iter().map(|input| (input, flags.next())).collect();
        let mut initial = description.initial_state.iter().map(|&position| given.get_as(position, self.dtype));
        let (mut outputs, mut finals) = (Vec::new(), Vec::new());
        for (direction, recipes) in self.directions.iter().enumerate() {
            if direction == 1 || description.goes_backwards {
                steps.reverse();
            }
            let cells = recipes.iter().map(|recipe| recipe.load(given, self.dtype)).collect::<Result<Vec<_>>>()?;
            let mut states = Vec::new();
            for cell in &cells {
                states.push(initial.by_ref().take(cell.state_count()).collect::<Result<Vec<_>>>()?);
                if states.last().is_some_and(|own| ![0, cell.state_count()].contains(&own.len())) {
                    return Err(Error::new("its initial state lacks a part"));
                }
            }
            let mut sequence = self.scan(run, &cells, &steps, &mut states)?;
            if direction == 1 {
                sequence.reverse();
            }
            outputs.push(if description.returns_sequences {
                layout::stack(sequence, time)?
            } else {
                sequence.remove(0)
            });
            finals.extend(states.into_iter().flatten().filter(|_| description.returns_state).map(Value::Array));
        }
        let outputs = match description.backward.as_ref().map(|backward| backward.1) {
            None | Some(Directions::Apart) => outputs,
            Some(Directions::Concatenated) => vec![layout::concat(outputs, -1)?],
            Some(Directions::Combined(operator)) => vec![combine(operator, outputs)?],
        };
        let mask = mask.filter(|_| description.returns_sequences && self.passes_mask_on);
        Ok(outputs.into_iter().map(|output| masked(output, mask.clone())).chain(finals).collect())
    }

    /// The output of every step, or of the last alone. An example that skips a step keeps its states.
    fn scan(
        &self,
        run: &mut dyn Context,
        cells: &[Loaded<'_>],
        steps: &[Step],
        states: &mut [Vec<Array>],
    ) -> Result<Vec<Array>> {
        let mut outputs: Vec<Array> = Vec::new();
        for (input, flags) in steps {
            run.count_iteration()?;
            let taken = |new: Array, old: Array| match flags {
                Some(flags) => select(widened(flags.clone(), new.rank())?, new, old),
                None => Ok(new),
            };
            let mut output = input.clone();
            for (cell, states) in cells.iter().zip(states.iter_mut()) {
                let next = cell.step(&output, states)?;
                output = next[0].clone();
                *states =
                    next.into_iter().zip(states.drain(..)).map(|(new, old)| taken(new, old)).collect::<Result<_>>()?;
            }
            let before = if self.description.returns_sequences { outputs.last().cloned() } else { outputs.pop() };
            let before = before.filter(|_| !self.zeroes_masked).map_or_else(|| Array::zeros(self.dtype, &[]), Ok)?;
            outputs.push(taken(output, before)?);
        }
        if outputs.is_empty() { Err(Error::new("its input has no steps")) } else { Ok(outputs) }
    }
}
