use crate::model::NodeRef;

/// A node that cannot run on the shapes that reach it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Conflict {
    pub node: NodeRef,
    /// A lower-case clause.
    pub reason: String,
}
