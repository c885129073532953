//! What a rewrite's inputs are in the model, and the values that it has put in place of some tensors.

use hashbrown::HashMap;

use super::draft::Draft;
use crate::analysis::shapes::inputs_named;
use crate::error::Result;
use crate::model::{MAIN, Model, NodeId, Output, Reference};
use crate::ops::Trait;
use crate::run::Array;
use crate::tensor::Shape;

#[derive(Default)]
pub struct Sources<'a> {
    /// For each placeholder that a cut has made, the tensor that it stands for.
    pub cuts: HashMap<NodeId, Output<'a>>,
    /// The model computes what the result does only if it is fed these.
    pub fixed: Vec<(Output<'a>, Array)>,
    pub resized: Vec<Resized>,
}

/// A placeholder with a new shape.
pub struct Resized {
    pub id: NodeId,
    pub old: Shape,
    pub new: Shape,
}

impl Resized {
    /// The size that the first axis was fixed at, if it is another now.
    pub fn old_batch(&self) -> Option<i64> {
        let (old, new) = (*self.old.dims()?.first()?, *self.new.dims()?.first()?);
        (old > 0 && old != new).then_some(old)
    }
}

impl<'a> Sources<'a> {
    /// Whether an input takes a shape that it did not take before.
    pub fn is_loosened(&self) -> bool {
        self.resized.iter().any(|input| !input.new.refines(&input.old))
    }

    pub fn stored(&self, draft: &Draft<'a>, tensor: (NodeId, usize)) -> Option<Output<'a>> {
        self.cuts.get(&tensor.0).copied().or_else(|| draft.stored_tensor(tensor))
    }

    /// The kept node that a typed name means: a placeholder by the name that it has now, or else a tensor or a
    /// signature's key in the model. `None` if the model has it and the result does not.
    pub fn node_named(&self, model: &'a Model, draft: &Draft<'a>, name: &str) -> Result<Option<NodeId>> {
        let Reference { node, port, .. } = Reference::parse(name);
        let is_meant = |&id: &NodeId| port.unwrap_or(0) == 0 && draft.name(id) == node;
        if let Some(id) = draft.kept_of(Trait::Placeholder).into_iter().find(is_meant) {
            return Ok(Some(id));
        }
        let in_draft = |tensor: Output<'a>| {
            let cut = self.cuts.iter().find(|cut| cut.1.key() == tensor.key()).map(|cut| *cut.0);
            cut.or((tensor.port == 0 && tensor.node.graph().id() == MAIN).then(|| tensor.node.id()))
        };
        Ok(inputs_named(model, name)?.into_iter().filter_map(in_draft).find(|&id| draft.is_kept(id)))
    }
}
