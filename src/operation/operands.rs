//! What is known of a node's inputs, and the checks on sizes that every description shares.

use super::num::Num::{self, Known, Unknown};

/// Higher ranks count as unknown, so that the work on one node is bounded.
pub const MAX_RANK: usize = 32;

/// The size of each axis.
pub type Dims = Vec<Num>;

/// Inputs go by their position, as in [`crate::model::Node::input`].
pub trait Operands {
    /// `None` if not even the rank is known.
    fn dims(&self, position: usize) -> Option<&[Num]>;

    /// The elements of a small input, known or not.
    fn numbers(&self, _position: usize) -> Option<Vec<Num>> {
        None
    }

    /// Reports that the inputs do not fit the op, with a lower-case clause.
    fn report(&self, _reason: String) {}
}

impl<T: Operands + ?Sized> Checks for T {}

/// What follows from any [`Operands`]. A check gives `None` if it fails.
pub trait Checks: Operands {
    fn misfit<T>(&self, reason: String) -> Option<T> {
        self.report(reason);
        None
    }

    fn ints(&self, position: usize) -> Option<Vec<i64>> {
        self.numbers(position)?.into_iter().map(Num::known).collect()
    }

    /// The size of an input along one axis, which may count from the end.
    fn size(&self, position: impl Into<Option<usize>>, axis: isize) -> Num {
        let dims = position.into().and_then(|position| self.dims(position)).unwrap_or_default();
        let index = if axis < 0 { dims.len().checked_add_signed(axis) } else { Some(axis.unsigned_abs()) };
        index.and_then(|index| dims.get(index)).copied().unwrap_or_default()
    }

    /// The sizes of an input that must have this rank.
    fn with_rank(&self, position: usize, rank: usize) -> Option<Dims> {
        match self.dims(position) {
            None => (rank <= MAX_RANK).then(|| vec![Unknown; rank]),
            Some(dims) if dims.len() == rank => Some(dims.to_vec()),
            Some(dims) => self.misfit(format!("input {position} needs {rank} axes, not {}", dims.len())),
        }
    }

    fn ranked<const RANK: usize>(&self, position: usize) -> Option<[Num; RANK]> {
        self.with_rank(position, RANK)?.try_into().ok()
    }

    /// The batch axes of an input, and its rows and columns.
    fn matrices(&self, position: usize) -> Option<(&[Num], [Num; 2])> {
        let split = self.dims(position)?.split_last_chunk().map(|(batch, matrix)| (batch, *matrix));
        split.or_else(|| self.misfit(format!("input {position} needs at least 2 axes")))
    }

    /// An axis that may count from the end.
    fn axis(&self, axis: i64, rank: usize) -> Option<usize> {
        let index = usize::try_from(if axis < 0 { axis + rank as i64 } else { axis }).ok();
        index.filter(|&index| index < rank).or_else(|| self.misfit(format!("there is no axis {axis} among {rank}")))
    }

    /// Two sizes that must be the same.
    fn equal(&self, ours: Num, theirs: Num) -> Option<Num> {
        ours.unify(theirs).or_else(|| self.misfit(format!("sizes {ours} and {theirs} must be equal")))
    }

    /// A size that must be a multiple of `parts`, divided by it.
    fn divide(&self, size: Num, parts: Num) -> Option<Num> {
        Num::quotient(&[size], &[parts]).or_else(|| self.misfit(format!("size {size} must be a multiple of {parts}")))
    }

    /// Aligns two shapes at their ends, and stretches sizes of 1.
    fn broadcast(&self, ours: &[Num], theirs: &[Num]) -> Option<Dims> {
        let from_end = |dims: &[Num], back: usize| dims.len().checked_sub(back).map_or(Known(1), |axis| dims[axis]);
        let size = |back| match (from_end(ours, back), from_end(theirs, back)) {
            (Known(1), size) | (size, Known(1)) => Some(size),
            (a @ Known(_), b) | (b, a @ Known(_)) => self.equal(a, b),
            (a, b) => Some(a.join(b)),
        };
        (1..=ours.len().max(theirs.len())).rev().map(size).collect()
    }
}

/// The shape of each input, and no values.
impl Operands for Vec<Option<Dims>> {
    fn dims(&self, position: usize) -> Option<&[Num]> {
        self.get(position)?.as_deref()
    }
}
