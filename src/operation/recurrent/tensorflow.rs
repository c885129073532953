//! TensorFlow's fused cells. They give their gates as further outputs, which the shape tables know.

use super::description::{Cell, CellWeights, Directions, Recurrent};
use crate::model::Node;
use crate::operation::activation::Activation;
use crate::operation::num::Num::{self, Known};
use crate::operation::operands::{Checks, Operands};
use crate::ops::CellKind;

/// A count of layers costs the file nothing, so one above this is not believed.
const MAX_LAYERS: i64 = 64;

/// An LSTM takes its input, two states, a matrix, three peepholes and a bias. For a sequence, its length comes first.
pub fn block_lstm(node: Node<'_>, is_sequence: bool, operands: &dyn Operands) -> Recurrent {
    let input = usize::from(is_sequence);
    let forget_bias = node.attr_float("forget_bias");
    let weights = CellWeights::Joined {
        matrices: vec![input + 3],
        biases: vec![input + 7],
        peepholes: (input + 4..input + 7).filter(|_| node.attr_bool("use_peephole") == Some(true)).collect(),
        forget_bias: forget_bias.map_or(0.0, f64::from),
        // The version that dropped the attribute also changed the order.
        has_cell_second: forget_bias.is_some(),
    };
    let units = operands.size(input + 3, 1).floor_div(Known(4)).or(operands.size(input + 1, 1));
    let depth = (operands.size(input + 3, 0) - units).or(operands.size(input, -1));
    let clip = node.attr_float("cell_clip").filter(|&clip| clip > 0.0).map(f64::from);
    let cell = Cell { clips: [clip, None], ..Cell::new(CellKind::Lstm, depth, units, weights) };
    let plain = Recurrent::new(input, is_sequence.then_some(0), cell);
    Recurrent { initial_state: vec![input + 2, input + 1], mask: is_sequence.then_some(0), ..plain }
}

/// It takes its input, its state, two matrices and two biases.
pub fn block_gru(operands: &dyn Operands) -> Recurrent {
    let (matrices, biases, peepholes) = (vec![2, 3], vec![4, 5], Vec::new());
    let weights = CellWeights::Joined { matrices, biases, peepholes, forget_bias: 0.0, has_cell_second: false };
    let units = operands.size(3, 1).or(operands.size(1, 1));
    let cell = Cell::new(CellKind::Gru, (operands.size(3, 0) - units).or(operands.size(0, -1)), units, weights);
    Recurrent { initial_state: vec![1], ..Recurrent::new(0, None, cell) }
}

/// It takes its input, two states with a row for each cell, its weights, and perhaps the lengths of the sequences.
pub fn cudnn(node: Node<'_>, operands: &dyn Operands) -> Option<Recurrent> {
    let (kind, activation) = match &*node.attr_text("rnn_mode")? {
        "lstm" => (CellKind::Lstm, Activation::Tanh),
        "gru" => (CellKind::Gru, Activation::Tanh),
        "rnn_tanh" => (CellKind::Simple, Activation::Tanh),
        _ => (CellKind::Simple, Activation::Relu { slope: 0.0, threshold: 0.0, max: None }),
    };
    if node.attr_text("input_mode")? != "linear_input" || node.attr_int("num_proj").is_some_and(|size| size != 0) {
        return None;
    }
    let time_axis = usize::from(node.attr_bool("time_major") == Some(false));
    let directions = if node.attr_text("direction")? == "bidirectional" { 2 } else { 1 };
    let (state, features) = (operands.ranked::<3>(1)?, operands.size(0, -1));
    let layers = Some(state[time_axis].known()? / directions).filter(|layers| (1..=MAX_LAYERS).contains(layers))?;
    let cell = |layer: i64| {
        let depth: Num = if layer == 0 { features } else { state[2] * Known(directions) };
        Cell { activation: Some(activation.clone()), ..Cell::new(kind, depth, state[2], CellWeights::Packed(3)) }
    };
    let cells: Vec<_> = (0..layers).map(cell).collect();
    Some(Recurrent {
        backward: (directions == 2).then(|| (cells.clone(), Directions::Concatenated)),
        cells,
        initial_state: if kind == CellKind::Lstm { vec![1, 2] } else { vec![1] },
        mask: node.input(4).map(|_| 4),
        ..Recurrent::new(0, Some(time_axis), cell(0))
    })
}
