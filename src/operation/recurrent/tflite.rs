//! TFLite's recurrent operators, whose many inputs go by their positions.

use super::description::{Cell, CellWeights, Directions, Gate, Recurrent};
use crate::model::Node;
use crate::operation::activation::Activation;
use crate::operation::operands::{Checks, Operands};
use crate::ops::CellKind;

/// How many inputs hold the weights of an LSTM, but for those of its layer normalisation.
const LSTM_WEIGHTS: usize = 17;
/// The weights, the bias and the state of a simple cell.
const SIMPLE_INPUTS: usize = 4;

/// One step, or a sequence in one direction.
pub fn unidirectional(node: Node<'_>, kind: CellKind, is_sequence: bool, operands: &dyn Operands) -> Option<Recurrent> {
    let initial_state = match kind {
        CellKind::Lstm => vec![LSTM_WEIGHTS + 1, LSTM_WEIGHTS + 2],
        _ => vec![SIMPLE_INPUTS],
    };
    let cell = cell(node, kind, 1, Some(LSTM_WEIGHTS + 3), operands)?;
    Some(Recurrent { initial_state, ..Recurrent::new(0, is_sequence.then(|| time_axis(node)), cell) })
}

/// `None` if it has an auxiliary input.
pub fn bidirectional(node: Node<'_>, kind: CellKind, operands: &dyn Operands) -> Option<Recurrent> {
    let (second, initial_state) = match kind {
        CellKind::Lstm => (1 + LSTM_WEIGHTS, (1..=4).map(|index| 2 * LSTM_WEIGHTS + index).collect()),
        _ => (1 + SIMPLE_INPUTS, vec![SIMPLE_INPUTS, 2 * SIMPLE_INPUTS]),
    };
    if node.input(initial_state.last()? + 1).is_some() {
        return None;
    }
    let directions = if node.attr_bool("merge_outputs")? { Directions::Concatenated } else { Directions::Apart };
    let backward = Some((vec![cell(node, kind, second, None, operands)?], directions));
    let forward = Recurrent::new(0, Some(time_axis(node)), cell(node, kind, 1, None, operands)?);
    Some(Recurrent { backward, initial_state, ..forward })
}

fn time_axis(node: Node<'_>) -> usize {
    usize::from(node.attr_bool("time_major") != Some(true))
}

fn present(node: Node<'_>, position: usize) -> Option<usize> {
    node.input(position).map(|_| position)
}

/// Its weights start at the input `first`, and those of an LSTM's layer normalisation at `norms`.
fn cell(node: Node<'_>, kind: CellKind, first: usize, norms: Option<usize>, operands: &dyn Operands) -> Option<Cell> {
    let cell = match kind {
        CellKind::Lstm => lstm(node, first, norms, operands)?,
        CellKind::Svdf => {
            let ([filters, depth], rank) = (operands.ranked(first)?, node.attr_int("rank").into());
            let (bias, memory) = (present(node, first + 2), operands.size(first + 1, 1));
            let weights = CellWeights::Filters { features: first, time: first + 1, bias, rank, memory };
            Cell::new(kind, depth, filters.floor_div(rank), weights)
        }
        CellKind::Simple | CellKind::Gru => {
            let [units, depth] = operands.ranked(first)?;
            let gate = Gate { kernel: first, recurrent: first + 1, bias: Some(first + 2), peephole: None, norm: None };
            let weights = CellWeights::PerGate { gates: vec![Some(gate)], projection: None, projection_bias: None };
            Cell::new(kind, depth, units, weights)
        }
    };
    Some(Cell { activation: Activation::fused_as(node, &node.attr_text("fused_activation_function")?), ..cell })
}

/// Its inputs are four kernels, four recurrent kernels, three peepholes, four biases, and a projection with its bias.
fn lstm(node: Node<'_>, first: usize, norms: Option<usize>, operands: &dyn Operands) -> Option<Cell> {
    let is_full = node.attr_text("kernel_type").is_none_or(|kernel| kernel == "FULL");
    if !is_full || node.attr_bool("diagonal_recurrent_tensors") == Some(true) {
        return None;
    }
    let peepholes = [Some(first + 8), Some(first + 9), None, Some(first + 10)];
    let gate = |index: usize| {
        Some(Gate {
            kernel: present(node, first + index)?,
            recurrent: first + 4 + index,
            bias: present(node, first + 11 + index),
            peephole: peepholes[index].and_then(|position| present(node, position)),
            norm: norms.and_then(|norms| present(node, norms + index)),
        })
    };
    let (projection, projection_bias) = (present(node, first + 15), present(node, first + 16));
    let weights = CellWeights::PerGate { gates: (0..4).map(gate).collect(), projection, projection_bias };
    let [units, depth] = operands.ranked(first + 3)?;
    let clips = ["cell_clip", "proj_clip"].map(|name| node.attr_float(name).filter(|&clip| clip > 0.0).map(f64::from));
    let projection = projection.map(|position| operands.size(position, 0));
    Some(Cell { projection, clips, ..Cell::new(CellKind::Lstm, depth, units, weights) })
}
