//! Cells that run along a sequence, in one direction or both.

use crate::operation::activation::Activation;
use crate::operation::num::Num::{self, Known};
use crate::operation::operands::{Checks, Dims, Operands};
use crate::operation::window::{Image, Window};
use crate::ops::{CellKind, Operator};

#[derive(Clone, Debug, PartialEq)]
pub struct Recurrent {
    pub input: usize,
    /// Where the input has its steps. `None` if it is a single step.
    pub time_axis: Option<usize>,
    /// Each takes the output of the one before. There is at least one.
    pub cells: Vec<Cell>,
    /// Those that run from the last step to the first, and what becomes of the two outputs.
    pub backward: Option<(Vec<Cell>, Directions)>,
    /// `cells` too take the steps in reverse.
    pub goes_backwards: bool,
    /// The output has every step, and not the last alone.
    pub returns_sequences: bool,
    /// The last states of the cells follow the output.
    pub returns_state: bool,
    /// The states start as zeros if there are none.
    pub initial_state: Vec<usize>,
    /// An input that marks the steps to take, or counts them.
    pub mask: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Directions {
    Concatenated,
    Combined(Operator),
    /// Each is an output.
    Apart,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Cell {
    pub kind: CellKind,
    /// The features that it takes.
    pub depth: Num,
    pub units: Num,
    /// The features that it gives, if it projects its units onto them.
    pub projection: Option<Num>,
    pub activation: Option<Activation>,
    pub gate_activation: Option<Activation>,
    /// The limits on an LSTM's state and on its projection.
    pub clips: [Option<f64>; 2],
    /// It convolves where other cells multiply by a matrix. Its state is convolved with no stride and no loss of size.
    pub window: Option<Window>,
    pub weights: CellWeights,
}

/// Which inputs hold a cell's weights, and how.
#[derive(Clone, Debug, PartialEq)]
pub enum CellWeights {
    /// Keras. Each has the gates side by side in its columns: input, forget, cell and output for an LSTM; update, reset
    /// and candidate for a GRU, which applies its reset gate after the recurrent product if it `resets_after`.
    SideBySide { kernel: Option<usize>, recurrent: Option<usize>, bias: Option<usize>, resets_after: bool },
    /// TFLite. Each gate has its own, with a row for each unit. An LSTM with no input gate uses `1 - forget`.
    PerGate { gates: Vec<Option<Gate>>, projection: Option<usize>, projection_bias: Option<usize> },
    /// TensorFlow's block cells, whose matrices take the input and the last output as one vector. A GRU has one for its
    /// reset and update gates and one for its candidate. An LSTM has one, in the order of Keras unless `has_cell_second`.
    Joined { matrices: Vec<usize>, biases: Vec<usize>, peepholes: Vec<usize>, forget_bias: f64, has_cell_second: bool },
    /// cuDNN's one buffer for all the cells.
    Packed(usize),
    /// An SVDF has `rank` filters for each unit, and each remembers so many steps.
    Filters { features: usize, time: usize, bias: Option<usize>, rank: Num, memory: Num },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gate {
    pub kernel: usize,
    pub recurrent: usize,
    pub bias: Option<usize>,
    pub peephole: Option<usize>,
    /// The scale of a layer normalisation.
    pub norm: Option<usize>,
}

impl Cell {
    pub fn new(kind: CellKind, depth: Num, units: Num, weights: CellWeights) -> Self {
        let (activation, gate_activation) = (Some(Activation::Tanh), Some(Activation::Sigmoid));
        Self {
            kind,
            depth,
            units,
            projection: None,
            activation,
            gate_activation,
            clips: [None; 2],
            window: None,
            weights,
        }
    }

    /// The features that it gives.
    pub fn width(&self) -> Num {
        self.projection.unwrap_or(self.units)
    }

    /// The features of each of its states.
    fn states(&self) -> Dims {
        [self.width()].into_iter().chain((self.kind == CellKind::Lstm).then_some(self.units)).collect()
    }

    /// For one step of one example, at one position.
    fn multiply_adds(&self) -> Num {
        let gates = match (&self.weights, self.kind) {
            (CellWeights::Filters { rank, memory, .. }, _) => return self.units * *rank * (self.depth + *memory),
            (CellWeights::PerGate { gates, .. }, _) => gates.iter().flatten().count(),
            (_, CellKind::Lstm) => 4,
            (_, CellKind::Gru) => 3,
            (_, CellKind::Simple | CellKind::Svdf) => 1,
        };
        let area = Num::product(self.window.iter().flat_map(|window| &window.sizes));
        self.units * (Num::from(gates) * area * (self.depth + self.width()) + self.projection.unwrap_or(Known(0)))
    }

    fn label(&self) -> String {
        let name = match self.kind {
            CellKind::Simple => "RNN",
            CellKind::Lstm => "LSTM",
            CellKind::Gru => "GRU",
            CellKind::Svdf => "SVDF",
        };
        self.window.as_ref().map_or_else(|| name.to_owned(), |window| format!("Conv{name} {window}"))
    }
}

impl Recurrent {
    /// One cell, which gives every step and no state.
    pub fn new(input: usize, time_axis: Option<usize>, cell: Cell) -> Self {
        Self {
            input,
            time_axis,
            cells: vec![cell],
            backward: None,
            goes_backwards: false,
            returns_sequences: time_axis.is_some(),
            returns_state: false,
            initial_state: Vec::new(),
            mask: None,
        }
    }

    fn all_cells(&self) -> impl Iterator<Item = &Cell> {
        self.cells.iter().chain(self.backward.iter().flat_map(|(cells, _)| cells))
    }

    /// The features of the sequence, or of each of two, and then those of the states.
    fn output_widths(&self) -> (Dims, Dims) {
        let width = |cells: &[Cell]| cells.last().map(Cell::width).unwrap_or_default();
        let sequences = match &self.backward {
            None | Some((_, Directions::Combined(_))) => vec![width(&self.cells)],
            Some((backward, Directions::Concatenated)) => vec![width(&self.cells) + width(backward)],
            Some((backward, Directions::Apart)) => vec![width(&self.cells), width(backward)],
        };
        (sequences, self.all_cells().filter(|_| self.returns_state).flat_map(Cell::states).collect())
    }

    pub fn output_count(&self) -> usize {
        let (sequences, states) = self.output_widths();
        sequences.len() + states.len()
    }

    /// The number of steps, and the shape of a state but for its channels. It has spatial axes if the cell convolves.
    fn steps_and_state(&self, operands: &dyn Operands) -> Option<(Num, Image)> {
        let window = self.cells.first()?.window.as_ref();
        let rank = 2 + window.map_or(0, |window| window.sizes.len()) + usize::from(self.time_axis.is_some());
        let mut dims = operands.with_rank(self.input, rank)?;
        let steps = self.time_axis.map_or(Known(1), |axis| dims.remove(axis));
        let Some(window) = window else {
            return Some((steps, Image { batch: dims[0], space: Vec::new(), channels: dims[1] }));
        };
        let image = window.layout.image(dims)?;
        Some((steps, Image { space: window.slide(operands, &image.space)?, ..image }))
    }

    pub fn outputs(&self, operands: &dyn Operands) -> Option<Vec<Dims>> {
        let (steps, image) = self.steps_and_state(operands)?;
        let state = |channels: Num| match &self.cells[0].window {
            Some(window) => window.layout.dims(&Image { channels, ..image.clone() }),
            None => vec![image.batch, channels],
        };
        let (sequences, states) = self.output_widths();
        let mut outputs: Vec<Dims> = sequences.into_iter().map(state).collect();
        if let Some(axis) = self.time_axis.filter(|_| self.returns_sequences) {
            outputs.iter_mut().for_each(|dims| dims.insert(axis, steps));
        }
        outputs.extend(states.into_iter().map(state));
        Some(outputs)
    }

    pub fn multiply_adds(&self, operands: &dyn Operands) -> Option<Num> {
        let (steps, image) = self.steps_and_state(operands)?;
        Some(steps * image.positions() * self.all_cells().fold(Known(0), |sum, cell| sum + cell.multiply_adds()))
    }

    /// `LSTM`, `BiGRU`, `3 × LSTM`, `LSTM + GRU`.
    pub fn label(&self) -> String {
        let prefix = if self.backward.is_some() { "Bi" } else { "" };
        let labels: Vec<_> = self.cells.iter().map(|cell| format!("{prefix}{}", cell.label())).collect();
        match &labels[..] {
            [first, _, ..] if labels.iter().all(|label| label == first) => format!("{} × {first}", labels.len()),
            _ => labels.join(" + "),
        }
    }
}
