//! Looking up rows of a table by their numbers, as an embedding does.

use super::keras::KerasCall;
use super::num::Num;
use super::operands::{Checks, Dims, Operands};
use crate::model::Node;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lookup {
    pub ids: usize,
    pub table: Option<usize>,
    /// The shape of one row, if its rank is known.
    pub row: Option<Dims>,
    /// The id 0 marks padding, which later layers skip.
    pub masks_zero: bool,
}

impl Lookup {
    pub fn new(ids: usize, table: usize, operands: &dyn Operands) -> Self {
        let row = operands.dims(table).and_then(|dims| dims.get(1..)).map(<[Num]>::to_vec);
        Self { ids, table: Some(table), row, masks_zero: false }
    }

    /// `None` unless it gathers along the first axis, with no batch axes.
    pub fn of_gather(node: Node<'_>, operands: &dyn Operands) -> Option<Self> {
        let axis =
            if node.input(2).is_some() { *operands.ints(2)?.first()? } else { node.attr_int("axis").unwrap_or(0) };
        (axis == 0 && node.attr_int("batch_dims").unwrap_or(0) == 0).then(|| Self::new(1, 0, operands))
    }

    pub fn of_keras(layer: KerasCall<'_>) -> Self {
        let (table, row) = (layer.weight(&["embeddings", "W"]), Some(vec![layer.size(&["output_dim"])]));
        Self { ids: 0, table, row, masks_zero: layer.flag("mask_zero") }
    }

    pub fn output(&self, operands: &dyn Operands) -> Option<Dims> {
        Some([operands.dims(self.ids)?, self.row.as_ref()?].concat())
    }
}
