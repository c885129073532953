//! What a rule can ask about its node, and how it reports conflicts and multiply-adds.

use std::cell::{Cell, RefCell};

use super::super::fact::{Content, Fact, MAX_RANK, Outputs, UNKNOWN};
use super::super::{Conflict, MultiplyAdds};
use crate::model::Node;
use crate::operation::num::Num::{self, Known, Unknown};
use crate::tensor::Shape;
use crate::text::first_few;

pub struct Context<'a> {
    pub node: Node<'a>,
    /// The data inputs.
    pub inputs: Vec<&'a Fact>,
    cost: Cell<MultiplyAdds>,
    conflicts: RefCell<Vec<Conflict>>,
}

impl<'a> Context<'a> {
    pub fn new(node: Node<'a>, inputs: Vec<&'a Fact>) -> Self {
        Self { node, inputs, cost: Cell::default(), conflicts: RefCell::default() }
    }

    pub fn finish(self) -> (MultiplyAdds, Vec<Conflict>) {
        (self.cost.get(), self.conflicts.into_inner())
    }

    pub fn input(&self, index: usize) -> &'a Fact {
        self.inputs.get(index).copied().unwrap_or(&UNKNOWN)
    }

    pub fn dims(&self, index: usize) -> Option<&'a [Num]> {
        self.input(index).dims()
    }

    /// The size of an input's first axis.
    pub fn length(&self, index: usize) -> Num {
        self.dims(index).and_then(<[Num]>::first).copied().unwrap_or_default()
    }

    /// The sizes of an input that must have this rank.
    pub fn with_rank(&self, index: usize, rank: usize) -> Option<Vec<Num>> {
        match self.dims(index) {
            None => (rank <= MAX_RANK).then(|| vec![Unknown; rank]),
            Some(dims) if dims.len() == rank => Some(dims.to_vec()),
            Some(dims) => self.misfit(format!("input {index} needs {rank} axes, not {}", dims.len())),
        }
    }

    pub fn ranked<const RANK: usize>(&self, index: usize) -> Option<[Num; RANK]> {
        self.with_rank(index, RANK)?.try_into().ok()
    }

    /// The elements of a small input, known or not.
    pub fn numbers(&self, index: usize) -> Option<Vec<Num>> {
        self.input(index).numbers()
    }

    /// The elements of an input, if anything is known about them.
    pub fn values(&self, index: usize) -> Option<Vec<Num>> {
        self.input(index).has_numbers().then(|| self.numbers(index))?
    }

    /// The only element of an input.
    pub fn number(&self, index: usize) -> Num {
        match &self.input(index).content {
            Content::Numbers(numbers) if numbers.len() == 1 => numbers[0],
            _ => Unknown,
        }
    }

    pub fn int(&self, index: usize) -> Option<i64> {
        self.number(index).known()
    }

    pub fn ints(&self, index: usize) -> Option<Vec<i64>> {
        self.numbers(index)?.into_iter().map(Num::known).collect()
    }

    /// The shape that a vector spells out.
    pub fn spelled(&self, index: usize) -> Fact {
        let is_vector = self.dims(index).is_some_and(|dims| dims.len() == 1);
        self.numbers(index).filter(|_| is_vector).map(Fact::new).unwrap_or_default()
    }

    /// The shapes behind a handle.
    pub fn held(&self, index: usize) -> Option<&'a [Fact]> {
        if let Content::Holds(shapes) = &self.input(index).content { Some(shapes) } else { None }
    }

    pub fn attr_ints(&self, name: &str) -> Option<Vec<i64>> {
        Some(self.node.attr_list(name)?.i)
    }

    pub fn attr_shape(&self, name: &str) -> Fact {
        Fact::from(&self.node.attr_shape(name).unwrap_or_default())
    }

    pub fn attr_shapes(&self, name: &str) -> Option<Vec<Fact>> {
        Some(self.node.attr_list(name)?.shape.iter().map(Fact::from).collect())
    }

    /// The length of a list of dtypes. Unlike a count in an attribute, it is backed by bytes in the file.
    pub fn type_count(&self, name: &str) -> Option<usize> {
        Some(self.node.attr_list(name)?.r#type.len())
    }

    /// For an attribute that only some of a rule's ops have. `None` if a function's caller is to fill it in.
    pub fn flag(&self, name: &str) -> Option<bool> {
        self.node.attr(name).map_or(Some(false), |value| value.bool())
    }

    /// As [`Context::flag`], for an integer that is 0 where an op lacks it.
    pub fn setting(&self, name: &str) -> Option<i64> {
        self.node.attr(name).map_or(Some(0), |value| value.int())
    }

    /// An axis that may count from the end.
    pub fn axis(&self, axis: i64, rank: usize) -> Option<usize> {
        let index = usize::try_from(if axis < 0 { axis + rank as i64 } else { axis }).ok();
        index.filter(|&index| index < rank).or_else(|| self.misfit(format!("there is no axis {axis} among {rank}")))
    }

    /// Two sizes that must be the same.
    pub fn equal(&self, ours: Num, theirs: Num) -> Option<Num> {
        ours.unify(theirs).or_else(|| self.misfit(format!("sizes {ours} and {theirs} must be equal")))
    }

    /// Two shapes that must be the same.
    pub fn same(&self, ours: &Fact, theirs: &Fact) -> Option<Fact> {
        let differ = || self.misfit(format!("shapes {} and {} must be equal", ours.shape(), theirs.shape()));
        ours.shape_only().unify(theirs).or_else(differ)
    }

    /// A size that must be a multiple of `parts`, divided by it.
    pub fn divide(&self, size: Num, parts: Num) -> Option<Num> {
        Num::quotient(&[size], &[parts]).or_else(|| self.misfit(format!("size {size} must be a multiple of {parts}")))
    }

    /// Aligns two shapes at their ends, and stretches sizes of 1.
    pub fn broadcast(&self, ours: &[Num], theirs: &[Num]) -> Option<Vec<Num>> {
        let from_end = |dims: &[Num], back: usize| dims.len().checked_sub(back).map_or(Known(1), |axis| dims[axis]);
        let size = |back| match (from_end(ours, back), from_end(theirs, back)) {
            (Known(1), size) | (size, Known(1)) => Some(size),
            (a @ Known(_), b) | (b, a @ Known(_)) => self.equal(a, b),
            (a, b) => Some(a.join(b)),
        };
        (1..=ours.len().max(theirs.len())).rev().map(size).collect()
    }

    /// Reports that the inputs do not fit the op.
    pub fn misfit<T>(&self, reason: String) -> Option<T> {
        let shapes = first_few(self.inputs.iter().map(|input| input.shape().to_string()), self.inputs.len());
        self.conflict(format!("{reason} (it takes {shapes})"))
    }

    pub fn conflict<T>(&self, reason: String) -> Option<T> {
        let mut conflicts = self.conflicts.borrow_mut();
        if conflicts.is_empty() {
            conflicts.push(Conflict { node: self.node.key(), reason });
        }
        None
    }

    /// Adds what the file says of the outputs. Where the two disagree, neither is believed.
    pub fn refine(&self, outputs: &mut Outputs, stored: &[Shape]) {
        for (port, shape) in stored.iter().enumerate() {
            let (ours, stored) = (outputs.port_mut(port), Fact::from(shape));
            match ours.unify(&stored) {
                Some(refined) => *ours = refined,
                // Writers disagree on whether a handle has its own shape or that of what it holds.
                None if matches!(ours.content, Content::Holds(_)) => {}
                None => {
                    self.conflict::<()>(format!("output {port} comes to {}, but the file says {shape}", ours.shape()));
                    *ours = ours.alive().join(&stored);
                }
            }
        }
    }

    /// The node does as many multiply-adds as the product of these. The last call counts.
    pub fn count(&self, factors: &[Num]) {
        self.cost.set(MultiplyAdds::of(Num::product(factors)));
    }

    /// Takes on what happens in a function that the node runs.
    pub fn include(&self, cost: MultiplyAdds, conflicts: &[Conflict]) {
        self.cost.set(cost);
        self.conflicts.borrow_mut().extend_from_slice(conflicts);
    }
}
