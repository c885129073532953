//! Keras's recurrent layers, with the wrappers and stacks of cells that they may be made of.

use super::description::{Cell, CellWeights, Directions, Recurrent};
use crate::operation::activation::Activation;
use crate::operation::keras::KerasCall;
use crate::operation::num::Num;
use crate::operation::operands::{Checks, Operands};
use crate::operation::window::{Layout, Window};
use crate::ops::{CellKind, Family, Operator};

pub fn layer(layer: KerasCall<'_>, operands: &dyn Operands) -> Option<Recurrent> {
    one_direction(layer, "", operands)
}

pub fn bidirectional(wrapper: KerasCall<'_>, operands: &dyn Operands) -> Option<Recurrent> {
    let direction = |keys, scope| one_direction(wrapper.wrapped(wrapper.setting(keys)), scope, operands);
    let (forward, backward) = (direction(&["layer"], "forward")?, direction(&["backward_layer", "layer"], "backward")?);
    let directions = match wrapper.config["merge_mode"].as_str() {
        None => Directions::Apart,
        Some("concat") => Directions::Concatenated,
        Some("sum") => Directions::Combined(Operator::Add),
        Some("mul") => Directions::Combined(Operator::Multiply),
        Some("ave") => Directions::Combined(Operator::Average),
        Some(_) => return None,
    };
    Some(Recurrent { backward: Some((backward.cells, directions)), ..forward })
}

/// `scope` starts the name of the sublayer that has its weights.
fn one_direction(layer: KerasCall<'_>, scope: &str, operands: &dyn Operands) -> Option<Recurrent> {
    let entries = cell_entries(layer)?;
    let has_channels_first = Layout::of_keras(layer) == Layout::ChannelsFirst;
    let mut depth = operands.size(0, if has_channels_first { 2 } else { -1 });
    // Weights are told apart by their order, which says nothing if some cell lacks one.
    let weights = ["kernel", "recurrent_kernel", "bias"].map(|name| layer.weights(scope, &[name]));
    let mut cells = Vec::new();
    for (index, &entry) in entries.iter().enumerate() {
        let positions = weights.each_ref().map(|all| (all.len() == entries.len()).then(|| all[index]));
        let cell = cell(entry, depth.or(operands.size(positions[0], -2)), positions)?;
        depth = cell.width();
        cells.push(cell);
    }
    // Keras 2 passes the initial state after the input, and Keras 3 by its keyword.
    let initial_state = layer.inputs().into_iter().skip(1).chain(layer.tensors(&["initial_state"])).collect();
    Some(Recurrent {
        input: 0,
        time_axis: Some(usize::from(!layer.flag("time_major"))),
        cells,
        backward: None,
        goes_backwards: layer.flag("go_backwards"),
        returns_sequences: layer.flag("return_sequences"),
        returns_state: layer.flag("return_state"),
        initial_state,
        mask: layer.tensor(&["mask"]),
    })
}

/// What has the settings of each cell, which for `LSTM` and its like is the layer itself.
fn cell_entries(layer: KerasCall<'_>) -> Option<Vec<KerasCall<'_>>> {
    if layer.op().family()? != Family::AnyRecurrent {
        return Some(vec![layer]);
    }
    let cell = layer.wrapped(&layer.config["cell"]);
    if cell.op().family()? != Family::StackedCells {
        return Some(vec![cell]);
    }
    let stack = cell.config["cells"].as_array().filter(|stack| !stack.is_empty())?;
    Some(stack.iter().map(|entry| layer.wrapped(entry)).collect())
}

fn cell(entry: KerasCall<'_>, depth: Num, [kernel, recurrent, bias]: [Option<usize>; 3]) -> Option<Cell> {
    let (kind, window) = match entry.op().family()? {
        Family::Recurrent(kind) | Family::Cell(kind) => (kind, None),
        Family::ConvLstm(axes) => (CellKind::Lstm, Some(Window::of_keras_kernel(entry, axes)?)),
        _ => return None,
    };
    // The layers for cuDNN have no settings for these.
    let is_fixed = entry.config["activation"].is_null();
    let resets_after = kind == CellKind::Gru && (is_fixed || entry.flag("reset_after"));
    let weights = CellWeights::SideBySide { kernel, recurrent, bias, resets_after };
    let units = entry.size(&["units", "output_dim", "filters", "nb_filter"]);
    let mut cell = Cell { window, ..Cell::new(kind, depth, units, weights) };
    if !is_fixed {
        cell.activation = Activation::of_keras_setting(entry, &["activation"]);
        cell.gate_activation = Activation::of_keras_setting(entry, &["recurrent_activation", "inner_activation"]);
    }
    Some(cell)
}
