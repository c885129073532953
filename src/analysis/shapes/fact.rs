//! What is known about one tensor, and about all the outputs of a node.

use std::sync::Arc;

use crate::operation::MAX_RANK;
use crate::operation::num::Num::{self, Known, Unknown};
use crate::proto::TensorShapeProto;
use crate::tensor::Shape;

/// The values of larger tensors are neither read nor worked out.
pub const MAX_NUMBERS: usize = 64;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Fact {
    dims: Option<Arc<[Num]>>,
    pub content: Content,
    /// It lies on a branch that is never taken.
    pub is_dead: bool,
}

/// Facts within a content are shapes alone, so they do not nest.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Content {
    #[default]
    Unknown,
    /// Every element, in row-major order.
    Numbers(Arc<[Num]>),
    /// A handle, with the shape of its variable, or of each component of its queue, array or table.
    Holds(Arc<[Fact]>),
    List(Arc<List>),
}

/// A TensorList, or the state of a TensorArray that its flow stands for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct List {
    pub declared: Fact,
    /// What all the elements written so far have in common. `None` before the first.
    pub written: Option<Fact>,
    pub length: Num,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Outputs {
    pub first: Vec<Fact>,
    /// Holds for every later port, so a count of ports in an attribute costs nothing.
    pub rest: Fact,
}

pub static UNKNOWN: Fact = Fact { dims: None, content: Content::Unknown, is_dead: false };

impl Fact {
    pub fn new(dims: impl IntoIterator<Item = Num>) -> Self {
        let dims: Arc<[Num]> = dims.into_iter().take(MAX_RANK + 1).map(Num::size).collect();
        Self { dims: (dims.len() <= MAX_RANK).then_some(dims), ..Self::default() }
    }

    pub fn scalar() -> Self {
        Self::new([])
    }

    pub fn of_rank(rank: usize) -> Self {
        Self::new(std::iter::repeat_n(Unknown, rank))
    }

    /// With the sizes of all the parts, one after another.
    pub fn chained(parts: &[&[Num]]) -> Self {
        Self::new(parts.iter().copied().flatten().copied())
    }

    pub fn number(value: Num) -> Self {
        Self::scalar().with_numbers(Some(vec![value]))
    }

    pub fn vector(values: Vec<Num>) -> Self {
        Self::new([values.len().into()]).with_numbers(Some(values))
    }

    pub fn dims(&self) -> Option<&[Num]> {
        self.dims.as_deref()
    }

    pub fn count(&self) -> Num {
        self.dims().map_or(Unknown, Num::product)
    }

    /// The number of elements, if there are few enough to follow.
    pub fn small_count(&self) -> Option<usize> {
        let is_small = |size: Num| usize::try_from(size.known()?).ok().filter(|&size| size <= MAX_NUMBERS);
        self.dims()?.iter().try_fold(1, |count: usize, &size| is_small(Num::from(count) * is_small(size)?.into()))
    }

    /// The elements of a small tensor, known or not.
    pub fn numbers(&self) -> Option<Vec<Num>> {
        match &self.content {
            Content::Numbers(numbers) => Some(numbers.to_vec()),
            _ => Some(vec![Unknown; self.small_count()?]),
        }
    }

    pub fn has_numbers(&self) -> bool {
        matches!(self.content, Content::Numbers(_))
    }

    /// Keeps the numbers if they fit the shape and say anything.
    pub fn with_numbers(self, numbers: Option<Vec<Num>>) -> Self {
        let is_useful = |numbers: &Vec<Num>| {
            numbers.iter().any(|&number| number != Unknown) && self.small_count() == Some(numbers.len())
        };
        let content = numbers.filter(is_useful).map_or(Content::Unknown, |numbers| Content::Numbers(numbers.into()));
        Self { content, ..self }
    }

    pub fn with_content(self, content: Content) -> Self {
        Self { content, ..self }
    }

    /// The shape alone.
    pub fn shape_only(&self) -> Self {
        Self { dims: self.dims.clone(), ..Self::default() }
    }

    pub fn rank_only(&self) -> Self {
        self.dims().map_or_else(Self::default, |dims| Self::of_rank(dims.len()))
    }

    /// As a function sees or returns it: whether a call runs at all is its caller's concern.
    pub fn alive(&self) -> Self {
        Self { is_dead: false, ..self.clone() }
    }

    pub fn shape(&self) -> Shape {
        self.dims().map_or(Shape::UNKNOWN, |dims| Shape::new(dims.iter().map(|size| size.known().unwrap_or(-1))))
    }

    /// What holds for a tensor that may be either of the two: `[2, 3]` and `[2, 4]` join to `[2, ?]`.
    pub fn join(&self, other: &Self) -> Self {
        if self == other || (other.is_dead && !self.is_dead) {
            return self.clone();
        }
        if self.is_dead && !other.is_dead {
            return other.clone();
        }
        let pairwise = |ours: &[Num], theirs: &[Num]| {
            (ours.len() == theirs.len()).then(|| ours.iter().zip(theirs).map(|(a, b)| a.join(*b)).collect::<Vec<_>>())
        };
        let dims = self.dims().zip(other.dims()).and_then(|(ours, theirs)| pairwise(ours, theirs));
        let shaped = Self { dims: dims.map(Arc::from), content: Content::Unknown, is_dead: self.is_dead };
        match (&self.content, &other.content) {
            (Content::Numbers(ours), Content::Numbers(theirs)) => shaped.with_numbers(pairwise(ours, theirs)),
            (Content::Holds(ours), Content::Holds(theirs)) if ours.len() == theirs.len() => {
                shaped.with_content(Content::Holds(ours.iter().zip(&**theirs).map(|(a, b)| a.join(b)).collect()))
            }
            (Content::List(ours), Content::List(theirs)) => shaped.with_content(ours.join(theirs).into()),
            _ => shaped,
        }
    }

    /// This tensor, given that it has the shape of `other` too: `[2, ?]` and `[?, 3]` unify to `[2, 3]`. `None` if it
    /// cannot have both.
    pub fn unify(&self, other: &Self) -> Option<Self> {
        let dims = match (self.dims(), other.dims()) {
            (Some(ours), Some(theirs)) if ours.len() != theirs.len() => return None,
            (Some(ours), Some(theirs)) if ours != theirs => {
                Some(ours.iter().zip(theirs).map(|(a, b)| a.unify(*b)).collect::<Option<_>>()?)
            }
            _ => self.dims.clone().or_else(|| other.dims.clone()),
        };
        Some(Self { dims, content: self.content.clone(), is_dead: self.is_dead })
    }
}

impl From<&Shape> for Fact {
    fn from(shape: &Shape) -> Self {
        shape.dims().map_or_else(Self::default, |dims| Self::new(dims.iter().copied().map(Known)))
    }
}

impl From<&TensorShapeProto> for Fact {
    fn from(shape: &TensorShapeProto) -> Self {
        Self::from(&Shape::from(shape))
    }
}

impl List {
    /// After elements of this shape have been written.
    pub fn writing(&self, element: &Fact) -> Self {
        let written =
            self.written.as_ref().map_or_else(|| element.shape_only(), |written| written.join(&element.shape_only()));
        Self { written: Some(written), ..self.clone() }
    }

    pub fn element(&self) -> Fact {
        self.written.as_ref().map_or(Some(self.declared.clone()), |seen| seen.unify(&self.declared)).unwrap_or_default()
    }

    fn join(&self, other: &Self) -> Self {
        let written = other.written.as_ref().map_or(self.written.clone(), |theirs| self.writing(theirs).written);
        Self { declared: self.declared.join(&other.declared), written, length: self.length.join(other.length) }
    }
}

impl From<List> for Content {
    fn from(list: List) -> Self {
        Self::List(Arc::new(list))
    }
}

impl Outputs {
    pub fn all(rest: Fact) -> Self {
        Self { first: Vec::new(), rest }
    }

    pub fn port(&self, port: usize) -> &Fact {
        self.first.get(port).unwrap_or(&self.rest)
    }

    pub fn port_mut(&mut self, port: usize) -> &mut Fact {
        if self.first.len() <= port {
            self.first.resize(port + 1, self.rest.clone());
        }
        &mut self.first[port]
    }

    pub fn facts_mut(&mut self) -> impl Iterator<Item = &mut Fact> {
        self.first.iter_mut().chain([&mut self.rest])
    }

    pub fn join(&self, other: &Self) -> Self {
        let ports = 0..self.first.len().max(other.first.len());
        let first = ports.map(|port| self.port(port).join(other.port(port))).collect();
        Self { first, rest: self.rest.join(&other.rest) }
    }
}

impl From<Fact> for Outputs {
    fn from(only: Fact) -> Self {
        Self::from_iter([only])
    }
}

impl FromIterator<Fact> for Outputs {
    fn from_iter<I: IntoIterator<Item = Fact>>(facts: I) -> Self {
        Self { first: facts.into_iter().collect(), rest: Fact::default() }
    }
}
