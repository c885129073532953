//! What follows from shapes: sizes that are the same in every run, and nodes that turn out to change nothing.

use super::constants::Folder;
use super::state::{Optimizer, Room};
use crate::error::Result;
use crate::model::NodeId;
use crate::operation::num::Num;
use crate::ops::Trait;
use crate::rewrite::draft::{Draft, Link};
use crate::rewrite::snapshot::Snapshot;
use crate::run::Array;
use crate::tensor::DType;

/// They give a shape, or a part of one. The executor folds what is computed from those.
const GIVE_SIZES: &[Trait] = &[Trait::ReadsShape, Trait::Slices, Trait::Gathers];

pub fn fold<'a>(optimizer: &mut Optimizer<'a>, draft: &mut Draft<'a>, snapshot: &Snapshot) -> Result<bool> {
    let (mut folder, mut has_changed) = (Folder::new(optimizer, draft), false);
    for id in draft.sorted() {
        if let Some(sizes) = known_sizes(draft, snapshot, id) {
            folder.replace(draft, id, &sizes)?;
        } else if let Some(input) = unchanged_input(draft, snapshot, id) {
            has_changed |= draft.pass_on_only(id, input);
        } else if let Some((computed, sizes)) = constant_target(draft, snapshot, id)
            && folder.room.allows(draft, 0, Room::constant(draft, id, 1, 16 + sizes.bytes().len() as u64))
        {
            let anchors = draft.anchors(computed);
            let constant = draft.add_constant(id, "sizes", sizes.values()?, anchors);
            draft.set_input(id, 1, constant);
            has_changed = true;
        }
    }
    has_changed |= folder.finish(optimizer, draft);
    // An input of which only the shape was used is an input all the same.
    if has_changed {
        optimizer.roots.extend(draft.kept_of(Trait::Placeholder));
    }
    Ok(has_changed)
}

fn known_sizes(draft: &Draft<'_>, snapshot: &Snapshot, id: NodeId) -> Option<Vec<Array>> {
    let node = snapshot.node(id).filter(|_| draft.entry(id).is_any(GIVE_SIZES))?;
    let known = |(port, dtype): (usize, Option<DType>)| {
        let dtype = dtype.filter(|dtype| matches!(dtype, DType::Int32 | DType::Int64))?;
        let dims: Vec<_> = snapshot.shape((id, port)).sizes()?.into_iter().map(|size| size as usize).collect();
        Array::new(&dims, snapshot.integers((id, port))?).and_then(|sizes| sizes.cast(dtype)).ok()
    };
    node.ports().into_iter().map(|port| port.dtype).enumerate().map(known).collect()
}

/// For a reshape to the same shape, a check of a shape that is sure to pass, and a choice whose condition is known.
fn unchanged_input<'a>(draft: &Draft<'a>, snapshot: &Snapshot, id: NodeId) -> Option<Link<'a>> {
    let op = draft.entry(id);
    if op.is(Trait::ChecksShape) {
        let (input, wanted) = (draft.input(id, 0)?, snapshot.node(id)?.attr_shape("shape")?);
        return snapshot.shape(input.tensor()?).refines(&wanted).then_some(input);
    }
    let position = match op.is(Trait::Selects) {
        true => 1 + usize::from(draft.known_number(draft.input(id, 0)?)? == 0.0),
        false => op.is(Trait::TakesShape).then_some(0)?,
    };
    let (input, shapes) = (draft.input(id, position)?, snapshot.analysis.shapes());
    let (taken, given) = (shapes.sizes(snapshot.key(input.tensor()?)?)?, shapes.sizes(snapshot.key((id, 0))?)?);
    (taken == given && !taken.contains(&Num::Unknown)).then_some(input)
}

/// For a reshape whose sizes are computed although at most one is open, as in a flattening: that input, and the sizes.
fn constant_target<'a>(draft: &Draft<'a>, snapshot: &Snapshot, id: NodeId) -> Option<(Link<'a>, Array)> {
    let computed = draft.input(id, 1).filter(|&it| draft.is(id, Trait::TakesShape) && draft.known(it).is_none())?;
    let sizes = snapshot.shape((id, 0)).dims()?.to_vec();
    let is_settled = sizes.iter().filter(|&&size| size < 0).count() <= 1 && !sizes.contains(&0);
    let dtype = draft.dtype_of(computed.tensor()?).filter(|_| is_settled)?;
    Some((computed, Array::vector(sizes).ok()?.cast(dtype).ok()?))
}
