//! Dense layers, and products of matrices or of batches of vectors.

use super::keras::KerasCall;
use super::num::Num::{self, Known};
use super::operands::{Checks, Dims, Operands};
use crate::model::Node;

/// The last axis of the first input, times a matrix.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dense {
    pub weights: Option<usize>,
    /// The matrix has a row for each unit, as in TFLite. Keras has a column for each.
    pub has_units_first: bool,
    pub depth: Num,
    pub units: Num,
    /// The input is first regrouped into rows of `depth` elements, so the output has two axes.
    pub flattens: bool,
}

/// The first input times the second.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MatMul {
    pub transposes: [bool; 2],
    /// There may be axes before the last two, which are broadcast. To transpose is then to conjugate too.
    pub is_batched: bool,
}

/// For each example, the products of two inputs summed along one axis of each.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dot {
    pub axes: [i64; 2],
    /// Both are first scaled to a length of 1 along those axes.
    pub normalizes: bool,
}

impl Dense {
    pub fn of_tflite(node: Node<'_>, operands: &dyn Operands) -> Option<Self> {
        let [units, depth] = operands.ranked(1)?;
        let flattens = node.attr_bool("keep_num_dims") != Some(true);
        Some(Self { weights: Some(1), has_units_first: true, depth, units, flattens })
    }

    pub fn of_keras(layer: KerasCall<'_>, operands: &dyn Operands) -> Self {
        let weights = layer.weight(&["kernel", "W"]);
        let depth = operands.size(0, -1).or(operands.size(weights, 0));
        Self { weights, has_units_first: false, depth, units: layer.size(&["units", "output_dim"]), flattens: false }
    }

    pub fn output(&self, operands: &dyn Operands) -> Option<Dims> {
        if self.flattens {
            let rows =
                operands.dims(0).map_or(Some(Num::Unknown), |dims| operands.divide(Num::product(dims), self.depth));
            return Some(vec![rows?, self.units]);
        }
        let (&depth, rows) = operands.dims(0)?.split_last()?;
        operands.equal(depth, self.depth)?;
        Some([rows, &[self.units]].concat())
    }

    pub fn multiply_adds(&self, operands: &dyn Operands) -> Option<Num> {
        Some(Num::product(&self.output(operands)?) * self.depth)
    }
}

impl MatMul {
    pub fn of_node(node: Node<'_>, is_batched: bool) -> Option<Self> {
        let names = if is_batched { ["adj_x", "adj_y"] } else { ["transpose_a", "transpose_b"] };
        let [left, right] = names.map(|name| node.attr(name).map_or(Some(false), |value| value.bool()));
        Some(Self { transposes: [left?, right?], is_batched })
    }

    pub fn output(&self, operands: &dyn Operands) -> Option<Dims> {
        Some(self.output_and_depth(operands)?.0)
    }

    pub fn multiply_adds(&self, operands: &dyn Operands) -> Option<Num> {
        self.output_and_depth(operands).map(|(dims, depth)| Num::product(&dims) * depth)
    }

    fn output_and_depth(&self, operands: &dyn Operands) -> Option<(Dims, Num)> {
        let ((ours, [rows, depth]), (theirs, [same, columns])) = (self.side(operands, 0)?, self.side(operands, 1)?);
        let batch = operands.broadcast(ours, theirs)?;
        Some(([&batch[..], &[rows, columns]].concat(), operands.equal(depth, same)?))
    }

    /// The batch axes of an input, and its matrix as it enters the product.
    fn side<'a>(&self, operands: &'a dyn Operands, position: usize) -> Option<(&'a [Num], [Num; 2])> {
        let (batch, [rows, columns]) =
            if self.is_batched { operands.matrices(position)? } else { (&[][..], operands.ranked(position)?) };
        Some((batch, if self.transposes[position] { [columns, rows] } else { [rows, columns] }))
    }
}

impl Dot {
    pub fn of_keras(layer: KerasCall<'_>) -> Option<Self> {
        let axes = layer.ints(&["axes"])?;
        Some(Self { axes: [*axes.first()?, *axes.last()?], normalizes: layer.flag("normalize") })
    }

    pub fn output(&self, operands: &dyn Operands) -> Option<Dims> {
        Some(self.output_and_depth(operands)?.0)
    }

    pub fn multiply_adds(&self, operands: &dyn Operands) -> Option<Num> {
        self.output_and_depth(operands).map(|(dims, depth)| Num::product(&dims) * depth)
    }

    fn output_and_depth(&self, operands: &dyn Operands) -> Option<(Dims, Num)> {
        let (mut left, mut right) = (operands.dims(0)?.to_vec(), operands.dims(1)?.to_vec());
        let depth = left.remove(operands.axis(self.axes[0], left.len())?);
        let depth = operands.equal(depth, right.remove(operands.axis(self.axes[1], right.len())?))?;
        left.extend(right.get(1..)?);
        left.extend((left.len() == 1).then_some(Known(1)));
        Some((left, depth))
    }
}
