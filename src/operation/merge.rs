//! Ops that make one tensor of several: arithmetic on each element, and concatenation.

use super::num::Num::{self, Known, Unknown};
use super::operands::{Checks, Dims, Operands};
use crate::ops::Operator;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Arithmetic {
    pub operator: Operator,
    pub inputs: Vec<usize>,
    /// Keras's layers line the batch axes up, and broadcast the others. Elsewhere, shapes are aligned at their ends.
    pub aligns_batches: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Concat {
    pub inputs: Vec<usize>,
    pub axis: i64,
}

impl Arithmetic {
    pub fn output(&self, operands: &dyn Operands) -> Option<Dims> {
        let (&first, others) = self.inputs.split_first()?;
        let aligned = usize::from(self.aligns_batches);
        others.iter().try_fold(operands.dims(first)?.to_vec(), |all, &other| {
            let (ours, theirs) = (all.split_at_checked(aligned)?, operands.dims(other)?.split_at_checked(aligned)?);
            Some([operands.broadcast(ours.0, theirs.0)?, operands.broadcast(ours.1, theirs.1)?].concat())
        })
    }

    pub fn label(&self) -> &'static str {
        match self.operator {
            Operator::Add => "Add",
            Operator::Subtract => "Subtract",
            Operator::Multiply => "Multiply",
            Operator::Divide => "Divide",
            Operator::Maximum => "Maximum",
            Operator::Minimum => "Minimum",
            Operator::Average => "Average",
        }
    }
}

impl Concat {
    pub fn output(&self, operands: &dyn Operands) -> Option<Dims> {
        let parts: Vec<_> = self.inputs.iter().map(|&position| operands.dims(position)).collect();
        Self::of_parts(operands, &parts, self.axis)
    }

    /// The shape of these parts, one after another along an axis.
    pub fn of_parts(operands: &dyn Operands, parts: &[Option<&[Num]>], axis: i64) -> Option<Dims> {
        let rank = parts.iter().flatten().next()?.len();
        let axis = operands.axis(axis, rank)?;
        let mut dims = vec![Unknown; rank];
        dims[axis] = Known(0);
        for part in parts {
            let Some(own) = *part else {
                dims[axis] = Unknown;
                continue;
            };
            if own.len() != rank {
                return operands.misfit("all parts must have the same number of axes".to_owned());
            }
            for (index, (size, &own)) in dims.iter_mut().zip(own).enumerate() {
                *size = if index == axis { *size + own } else { operands.equal(*size, own)? };
            }
        }
        Some(dims)
    }
}
