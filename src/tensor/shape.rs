//! A shape that may be partly or wholly unknown.

use std::fmt;
use std::sync::Arc;

use crate::proto::{TensorShapeProto, tensor_shape_proto::Dim};

/// Sizes, with -1 for an unknown one; or no sizes, when even the rank is unknown. Cloning is cheap.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Shape(Option<Arc<[i64]>>);

impl Shape {
    pub const UNKNOWN: Self = Self(None);

    pub fn new(dims: impl IntoIterator<Item = i64>) -> Self {
        Self(Some(dims.into_iter().map(|size| size.max(-1)).collect()))
    }

    pub fn scalar() -> Self {
        Self::new([])
    }

    pub fn of_sizes(sizes: &[u64]) -> Self {
        Self::new(sizes.iter().map(|&size| i64::try_from(size).unwrap_or(-1)))
    }

    pub fn dims(&self) -> Option<&[i64]> {
        self.0.as_deref()
    }

    /// The sizes, if every one is known.
    pub fn sizes(&self) -> Option<Vec<u64>> {
        self.dims()?.iter().map(|&size| u64::try_from(size).ok()).collect()
    }

    /// The number of elements, if it is known.
    pub fn count(&self) -> Option<u64> {
        self.dims()?.iter().try_fold(1u64, |count, &size| count.checked_mul(size.try_into().ok()?))
    }

    /// Whether this agrees with everything that `other` knows.
    pub fn refines(&self, other: &Self) -> bool {
        let agree = |ours: &[i64], theirs: &[i64]| {
            ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(a, b)| a == b || *b < 0)
        };
        other.dims().is_none_or(|theirs| self.dims().is_some_and(|ours| agree(ours, theirs)))
    }
}

impl From<&TensorShapeProto> for Shape {
    fn from(proto: &TensorShapeProto) -> Self {
        if proto.unknown_rank { Self::UNKNOWN } else { Self::new(proto.dim.iter().map(|dim| dim.size)) }
    }
}

impl From<&Shape> for TensorShapeProto {
    fn from(shape: &Shape) -> Self {
        let dim = shape.dims().unwrap_or_default().iter().map(|&size| Dim { size, name: String::new() }).collect();
        Self { dim, unknown_rank: shape.dims().is_none() }
    }
}

/// `[?, 784]`, `[]` for a scalar, and `?` when the rank is unknown.
impl fmt::Display for Shape {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(dims) = self.dims() else { return out.pad("?") };
        let sizes: Vec<_> = dims.iter().map(|&size| if size < 0 { "?".into() } else { size.to_string() }).collect();
        out.pad(&format!("[{}]", sizes.join(", ")))
    }
}

impl serde::Serialize for Shape {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.dims().serialize(serializer)
    }
}
