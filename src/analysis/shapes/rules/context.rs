//! What a rule can ask about its node, and how it reports conflicts and multiply-adds.

use std::cell::{Cell, RefCell};

use super::super::conflict::Conflict;
use super::super::cost::MultiplyAdds;
use super::super::fact::{Content, Fact, Outputs, UNKNOWN};
use crate::model::Node;
use crate::operation::num::Num::{self, Unknown};
use crate::operation::{Checks, Operands};
use crate::tensor::{DType, Shape};
use crate::text::first_few;

pub struct Context<'a> {
    pub node: Node<'a>,
    /// The data inputs, by their positions.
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

    /// The dtype that a TensorFlow op has in this attribute. Other dialects state that of the output instead.
    pub fn dtype(&self, attr: &str) -> Option<DType> {
        match self.node.graph().dialect().declares_tensors() {
            true => self.node.output(0).dtype(),
            false => self.node.attr_dtype(attr),
        }
    }

    /// For an attribute that only some of a rule's ops have. `None` if a function's caller is to fill it in.
    pub fn flag(&self, name: &str) -> Option<bool> {
        self.node.attr(name).map_or(Some(false), |value| value.bool())
    }

    /// As [`Context::flag`], for an integer that is 0 where an op lacks it.
    pub fn setting(&self, name: &str) -> Option<i64> {
        self.node.attr(name).map_or(Some(0), |value| value.int())
    }

    /// Two shapes that must be the same.
    pub fn same(&self, ours: &Fact, theirs: &Fact) -> Option<Fact> {
        let differ = || self.misfit(format!("shapes {} and {} must be equal", ours.shape(), theirs.shape()));
        ours.shape_only().unify(theirs).or_else(differ)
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

    /// Applies a rule to other inputs, and perhaps to another node, and takes on its multiply-adds and conflicts.
    pub fn delegate(
        &self,
        node: Node<'_>,
        inputs: Vec<&Fact>,
        rule: impl FnOnce(&Context<'_>) -> Option<Outputs>,
    ) -> Option<Outputs> {
        let inner = Context::new(node, inputs);
        let outputs = rule(&inner);
        let (cost, conflicts) = inner.finish();
        self.cost.set(cost);
        if let Some(first) = conflicts.into_iter().next() {
            self.conflict::<()>(first.reason);
        }
        outputs
    }

    /// Takes what has been counted so far once for each of so many steps.
    pub fn repeat_count(&self, steps: Num) {
        self.cost.set(self.cost.get().repeated(steps.known().and_then(|steps| steps.try_into().ok())));
    }

    /// Takes on what happens in a function that the node runs.
    pub fn include(&self, cost: MultiplyAdds, conflicts: &[Conflict]) {
        self.cost.set(cost);
        self.conflicts.borrow_mut().extend_from_slice(conflicts);
    }
}

impl Operands for Context<'_> {
    fn dims(&self, position: usize) -> Option<&[Num]> {
        self.input(position).dims()
    }

    fn numbers(&self, position: usize) -> Option<Vec<Num>> {
        self.input(position).numbers()
    }

    fn report(&self, reason: String) {
        let shapes = first_few(self.inputs.iter().map(|input| input.shape().to_string()), self.inputs.len());
        self.conflict::<()>(format!("{reason} (it takes {shapes})"));
    }
}
