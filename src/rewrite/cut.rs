//! Putting placeholders in place of tensors.

use hashbrown::HashMap;

use super::draft::{CLASS, Draft, Link, OUTPUT_SHAPES};
use super::ends::End;
use super::reading::dtype_taken;
use crate::analysis::Analysis;
use crate::error::{Error, Result};
use crate::model::{Node, NodeId, Output};
use crate::ops::{Trait, names};
use crate::proto::Attr;
use crate::tensor::DType;

/// Returns the placeholder of each tensor. That of a first output has the node's name and id; if other outputs of
/// the node are still wanted, they come from a copy. `outputs` are moved along with the tensors they name.
pub fn cut(
    analysis: &Analysis,
    draft: &mut Draft<'_>,
    tensors: &[End<'_>],
    outputs: &mut [End<'_>],
) -> Result<Vec<NodeId>> {
    let in_loop = inside_loops(draft, tensors);
    let (mut placeholders, mut copies) = (HashMap::new(), HashMap::new());
    for &End { tensor, at, .. } in tensors {
        if tensor.node.op() == names::PLACEHOLDER || placeholders.contains_key(&at) {
            placeholders.entry(at).or_insert(at.0);
            continue;
        }
        let refuse = |cause: &str| Error::new(cause).about(tensor.name()).advise("Cut at another tensor.");
        if in_loop.get(at.0.index()) == Some(&true) {
            return Err(refuse("it is inside a loop, where nothing can be fed"));
        }
        let dtype = tensor.dtype().or_else(|| dtype_wanted_of(tensor));
        let dtype = dtype.ok_or_else(|| refuse("its dtype is unknown, so no placeholder can stand for it"))?;
        let id = match tensor.port {
            0 => {
                copies.insert(at.0, move_aside(draft, at.0));
                at.0
            }
            port => draft.add(&format!("{}_{port}", draft.name(at.0)), names::PLACEHOLDER, []),
        };
        draft.set_dtype(id, "dtype", dtype);
        draft.set_attr(id, "shape", Attr::Shape((&analysis.shapes().of(tensor.key())).into()));
        placeholders.insert(at, id);
    }
    let moved = |(id, port): (NodeId, usize)| match placeholders.get(&(id, port)) {
        Some(&placeholder) => (placeholder != id).then_some((placeholder, 0)),
        None => copies.get(&id).map(|&copy| (copy, port)),
    };
    if !tensors.is_empty() {
        draft.redirect(|link| moved(link.tensor()?).map(|(id, port)| Link::data(id, port)));
    }
    outputs.iter_mut().for_each(|output| output.at = moved(output.at).unwrap_or(output.at));
    Ok(tensors.iter().filter_map(|end| placeholders.get(&end.at).copied()).collect())
}

/// Refuses if a kept node would get a placeholder where it needs a variable to write to.
pub fn require_no_reference(draft: &Draft<'_>, tensors: &[End<'_>]) -> Result<()> {
    for End { tensor, .. } in tensors {
        let takes_references =
            |node: Node<'_>| node.op_def().is_some_and(|def| def.input_arg.iter().any(|arg| arg.is_ref));
        let uses = tensor.node.uses().filter(|used| used.port == Some(tensor.port) && takes_references(used.consumer));
        for used in
            uses.filter(|used| draft.is_kept(used.consumer.id()) && draft.op(used.consumer.id()) != names::PLACEHOLDER)
        {
            if used.consumer.input_args().get(used.slot).is_some_and(|(argument, _)| argument.is_ref) {
                let cause = format!("{} needs it to be a variable, not a placeholder", used.consumer.name());
                return Err(Error::new(cause).about(tensor.name()).advise("Cut at another tensor."));
            }
        }
    }
    Ok(())
}

/// Makes the node a placeholder with no links, and returns a copy of what it was.
fn move_aside(draft: &mut Draft<'_>, id: NodeId) -> NodeId {
    let copy = draft.add_copy(&format!("{}/source", draft.name(id)), draft.origin(id));
    draft.set_links(copy, draft.links(id).to_vec());
    draft.replace_op(id, names::PLACEHOLDER);
    draft.set_links(id, []);
    draft.remove_attr(id, OUTPUT_SHAPES);
    draft.remove_attr(id, CLASS);
    copy
}

/// The output of an unknown op has the dtype that a known consumer asks for.
fn dtype_wanted_of(tensor: Output<'_>) -> Option<DType> {
    let mut uses = tensor.node.uses().filter(|used| used.port == Some(tensor.port));
    uses.find_map(|used| dtype_taken(used.consumer, *used.consumer.input_args().get(used.slot)?))
}

/// For each node, whether its outputs belong to a TensorFlow 1 loop. Empty if that does not matter.
fn inside_loops(draft: &Draft<'_>, tensors: &[End<'_>]) -> Vec<bool> {
    if tensors.is_empty() || !draft.graph.has(Trait::Enter) {
        return Vec::new();
    }
    let mut depths = vec![0u32; draft.graph.node_count()];
    for node in draft.graph.sorted_nodes() {
        let around = node.sources().map(Node::id).map(|source| depths[source]).max().unwrap_or(0);
        depths[node.id()] = match node.op() {
            _ if node.is(Trait::Enter) => around + 1,
            _ if node.is(Trait::Exit) => around.saturating_sub(1),
            _ => around,
        };
    }
    depths.into_iter().map(|depth| depth > 0).collect()
}
