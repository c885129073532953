//! Distinct types for the positions of graphs, nodes and weights, so that one cannot stand in for another.

use std::ops::Range;

/// For code that works with any kind of position.
pub trait Id: Copy {
    fn new(index: usize) -> Self;
    fn index(self) -> usize;

    fn range(indices: Range<usize>) -> impl DoubleEndedIterator<Item = Self> + ExactSizeIterator + Clone {
        indices.map(Self::new)
    }

    /// Each item of a list with its id.
    fn enumerate<T>(items: impl IntoIterator<Item = T>) -> impl Iterator<Item = (Self, T)> {
        (0..).map(Self::new).zip(items)
    }
}

impl Id for usize {
    fn new(index: usize) -> Self {
        index
    }

    fn index(self) -> usize {
        self
    }
}

/// An id indexes any list that has an entry for each of its kind.
macro_rules! id_type {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(u32);

        impl $name {
            pub const fn new(index: usize) -> Self {
                Self(index as u32)
            }

            pub const fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl $crate::model::ids::Id for $name {
            fn new(index: usize) -> Self {
                Self::new(index)
            }

            fn index(self) -> usize {
                self.index()
            }
        }

        $crate::model::ids::id_type!(@index $name, [T]);
        $crate::model::ids::id_type!(@index $name, Vec<T>);
    };
    (@index $name:ident, $list:ty) => {
        impl<T> std::ops::Index<$name> for $list {
            type Output = T;

            fn index(&self, id: $name) -> &T {
                &self[id.index()]
            }
        }

        impl<T> std::ops::IndexMut<$name> for $list {
            fn index_mut(&mut self, id: $name) -> &mut T {
                &mut self[id.index()]
            }
        }
    };
}
pub(crate) use id_type;

id_type! {
    /// A position in `Model::graphs`.
    GraphId
}

id_type! {
    /// A position among one graph's nodes, in file order.
    NodeId
}

id_type! {
    /// A position in `Model::weights`.
    WeightId
}

pub const MAIN: GraphId = GraphId::new(0);

impl NodeId {
    /// The id that this node has in a copy of its graph that starts at `first`.
    pub fn after(self, first: Self) -> Self {
        Self(first.0 + self.0)
    }
}

/// Names a node without borrowing the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeRef {
    pub graph: GraphId,
    pub node: NodeId,
}

/// Names an output without borrowing the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct OutputRef {
    pub node: NodeRef,
    pub port: usize,
}
