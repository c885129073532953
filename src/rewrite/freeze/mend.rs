//! Graphs that TensorFlow has frozen and cannot import. Its converter makes each variable a constant, but leaves the
//! nodes in a branch or a loop that want a reference or a handle as they were.

use hashbrown::HashMap;

use super::retype::{Frozen, FrozenOutputs};
use crate::model::{Node, NodeId};
use crate::ops::Trait;
use crate::rewrite::draft::{Draft, Link};
use crate::rewrite::reading::dtype_taken;
use crate::tensor::DType;

/// For each data input that has to be a variable, its position and whether as a reference, and not a handle.
fn variables_wanted(node: Node<'_>) -> Vec<(usize, bool)> {
    let wanted = node.input_args().into_iter().enumerate().filter_map(|(position, (argument, index))| {
        let dtype = dtype_taken(node, (argument, index));
        (argument.is_ref || dtype == Some(DType::Resource)).then_some((position, argument.is_ref))
    });
    wanted.collect()
}

/// Puts an `Identity` between each such constant and the nodes that take it for a variable, and notes that in `frozen`.
/// Retyping then goes on from there as for any variable. Returns how many constants there were.
pub fn find_frozen_variables<'a>(draft: &mut Draft<'a>, frozen: &mut FrozenOutputs<'a>) -> usize {
    let mut stand_ins: HashMap<(NodeId, bool), NodeId> = HashMap::new();
    for id in draft.kept().collect::<Vec<_>>() {
        let stored_constant = |draft: &Draft<'a>, link: Link<'a>| {
            let source = link.source().filter(|&source| !frozen.contains_key(&source))?;
            let node = draft.origin(source).filter(|node| node.is(Trait::Constant))?;
            Some((source, node.name(), node.attr_dtype("dtype").filter(|&dtype| dtype != DType::Resource)?))
        };
        if !draft.inputs(id).any(|link| stored_constant(draft, link).is_some()) {
            continue;
        }
        let mut found = Vec::new();
        for (position, was_reference) in draft.ask(id, variables_wanted).unwrap_or_default() {
            let constant = draft.input(id, position).and_then(|link| stored_constant(draft, link));
            found.extend(constant.map(|constant| (position, was_reference, constant)));
        }
        for (position, was_reference, (source, variable, dtype)) in found {
            let add = || draft.add_identity(&format!("{variable}/variable"), Link::data(source, 0), dtype);
            let stand_in = *stand_ins.entry((source, was_reference)).or_insert_with(add);
            frozen.insert(stand_in, vec![Some(Frozen { variable, dtype, was_reference })]);
            draft.set_input(id, position, Link::data(stand_in, 0));
        }
    }
    stand_ins.len()
}
