//! Matching a tree of ops against the nodes that compute a tensor. The layers and the optimiser both state what they
//! look for in this way, each on its own form of a graph.
//!
//! ```text
//! const SCALED: Pattern = Arithmetic(Multiply, &Named("x", &Any), &Named("scale", &Constant));
//! let found = SCALED.find(graph, tensor)?;    // x * 2 or 2 * x
//! let (x, scale) = (found.get("x")?, found.get("scale")?);
//! ```

use crate::ops::{Family, Op, Operator, Trait};

/// A graph, as far as a pattern looks at it.
pub trait Subject {
    type Tensor: Copy;

    /// The op that gives the tensor.
    fn op(&self, tensor: Self::Tensor) -> Op;
    /// One of that op's data inputs.
    fn operand(&self, tensor: Self::Tensor, position: usize) -> Option<Self::Tensor>;
    /// Whether it is the same in every run.
    fn is_constant(&self, tensor: Self::Tensor) -> bool;
}

pub enum Pattern {
    Any,
    Constant,
    /// An op with this trait, and its first operands in order.
    Op(Trait, &'static [Pattern]),
    /// An op on exactly two operands, in either order where that gives the same.
    Arithmetic(Operator, &'static Pattern, &'static Pattern),
    /// The first of these that matches.
    OneOf(&'static [Pattern]),
    /// Notes the tensor under a name, for [`Found::get`].
    Named(&'static str, &'static Pattern),
}

pub struct Found<Tensor>(Vec<(&'static str, Tensor)>);

impl<Tensor: Copy> Found<Tensor> {
    /// `None` if the name is in an alternative that was not taken.
    pub fn get(&self, name: &str) -> Option<Tensor> {
        self.0.iter().find(|named| named.0 == name).map(|named| named.1)
    }
}

impl Pattern {
    pub fn find<S: Subject>(&self, subject: &S, tensor: S::Tensor) -> Option<Found<S::Tensor>> {
        let mut found = Found(Vec::new());
        self.matches(subject, Some(tensor), &mut found).then_some(found)
    }

    /// Leaves `found` as it was unless it matches. It recurses as deep as the pattern goes, whatever the graph.
    fn matches<S: Subject>(&self, subject: &S, tensor: Option<S::Tensor>, found: &mut Found<S::Tensor>) -> bool {
        let Some(tensor) = tensor else { return false };
        let (noted, operand) = (found.0.len(), |position| subject.operand(tensor, position));
        let matches = match *self {
            Self::Any => true,
            Self::Constant => subject.is_constant(tensor),
            Self::Op(wanted, operands) => {
                subject.op(tensor).is(wanted)
                    && operands.iter().enumerate().all(|(at, inner)| inner.matches(subject, operand(at), found))
            }
            Self::Arithmetic(operator, left, right) => {
                let mut in_order = |[one, other]: [usize; 2]| {
                    found.0.truncate(noted);
                    left.matches(subject, operand(one), found) && right.matches(subject, operand(other), found)
                };
                let commutes = matches!(operator, Operator::Add | Operator::Multiply);
                subject.op(tensor).family() == Some(Family::Arithmetic(operator))
                    && operand(2).is_none()
                    && (in_order([0, 1]) || commutes && in_order([1, 0]))
            }
            Self::OneOf(choices) => choices.iter().any(|choice| choice.matches(subject, Some(tensor), found)),
            Self::Named(name, inner) => {
                found.0.push((name, tensor));
                inner.matches(subject, Some(tensor), found)
            }
        };
        if !matches {
            found.0.truncate(noted);
        }
        matches
    }
}

#[cfg(test)]
mod tests {
    use super::Pattern::{Any, Arithmetic, Constant, Named, OneOf};
    use super::*;
    use crate::ops::Dialect;

    /// Each node is an op and its operands.
    struct Nodes(&'static [(&'static str, &'static [usize])]);

    impl Subject for Nodes {
        type Tensor = usize;

        fn op(&self, tensor: usize) -> Op {
            Dialect::TensorFlow.op(self.0[tensor].0)
        }

        fn operand(&self, tensor: usize, position: usize) -> Option<usize> {
            self.0[tensor].1.get(position).copied()
        }

        fn is_constant(&self, tensor: usize) -> bool {
            self.op(tensor).is(Trait::Constant)
        }
    }

    #[test]
    fn operands_swap_only_where_that_gives_the_same_and_a_failed_try_leaves_no_names() {
        const SHIFTED: Pattern = OneOf(&[
            Arithmetic(Operator::Add, &Named("x", &Any), &Constant),
            Arithmetic(Operator::Subtract, &Named("x", &Any), &Constant),
        ]);
        let nodes = Nodes(&[
            ("Placeholder", &[]),
            ("Const", &[]),
            ("AddV2", &[1, 0]),
            ("Sub", &[0, 1]),
            ("Sub", &[1, 0]),
            ("AddN", &[0, 1, 1]),
        ]);
        let shifted = [2, 3, 4, 5].map(|tensor| SHIFTED.find(&nodes, tensor).and_then(|found| found.get("x")));
        assert_eq!(shifted, [Some(0), Some(0), None, None]);
    }
}
