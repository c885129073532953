//! Applying the rules of TensorFlow's import to a planned rewrite, so that no writer brings an error into a graph.
//!
//! A node that breaks a rule is compared with the stored node that it is made from. If that one broke a rule too, the
//! error is the model's, and gets a warning. Otherwise the rewrite is refused.

use prost::Message;

use super::draft::{Draft, Edit, LinkKind};
use super::library::Library;
use super::request::Operation;
use crate::analysis::check::import::{Definition, Importable, Importer, Instance, Violation};
use crate::error::{Error, Result};
use crate::model::{Edge, Node, NodeId};
use crate::ops::Trait;
use crate::proto::numbers::FUNCTION_SIGNATURE;
use crate::proto::{OpDef, ops, wire};
use crate::tensor::DType;
use crate::text::{counted, first_few};

/// In a larger graph only the changed nodes and their consumers are looked at. The others cannot have gained an error:
/// their links are as stored, or lead to a tensor of the same type.
const MAX_NODES_TO_CHECK_ALL: usize = 50_000;

/// An `AttrValue` with an empty tensor, which stands for a frozen variable's value.
const SOME_TENSOR: &[u8] = b"\x42\x00";

/// A draft as it will be written.
struct Planned<'d, 'a> {
    draft: &'d Draft<'a>,
    /// Of a function, whose arguments may have other dtypes than the stored ones.
    signature: Option<OpDef>,
}

/// Returns a warning if the result keeps errors that the model has.
pub fn require_importable(main: &Draft<'_>, library: &Library<'_>, operation: Operation) -> Result<Option<String>> {
    let mut kept = Planned { draft: main, signature: None }.inherited_errors()?;
    for function in library.changed() {
        let signature =
            wire::single(&function.frame, FUNCTION_SIGNATURE).and_then(|encoded| OpDef::decode(encoded).ok());
        kept.extend(Planned { draft: &function.body, signature }.inherited_errors()?);
    }
    // Only freezing adds links between nodes that were apart.
    if operation == Operation::Freeze {
        require_no_new_cycle(main)?;
    }
    let (count, names) = (counted(kept.len(), "node"), first_few(&kept, kept.len()));
    Ok((!kept.is_empty()).then(|| {
        format!("the result keeps {count} that TensorFlow refuses in the model too: {names}; `tftui check` says why")
    }))
}

fn refusal(draft: &Draft<'_>, id: NodeId, why: &str) -> Error {
    Error::new(format!("TensorFlow would refuse the result: {}: {}", draft.name(id), why.trim_end_matches('.'))).advise(
        "Nothing was written. Choose other inputs or outputs, or see whether `tftui check` finds a fault in the model.",
    )
}

fn require_no_new_cycle(draft: &Draft<'_>) -> Result<()> {
    let mut is_earlier = vec![false; draft.id_count()];
    for id in draft.sorted() {
        let mut sources =
            draft.links(id).iter().filter(|link| link.kind != LinkKind::Colocation).filter_map(|link| link.source());
        if sources.any(|source| !is_earlier[source] && !draft.is(source, Trait::NextIteration))
            && draft.graph.cyclic_nodes().is_empty()
        {
            return Err(refusal(draft, id, "it would depend on itself"));
        }
        is_earlier[id] = true;
    }
    Ok(())
}

impl Planned<'_, '_> {
    /// The names of the nodes that break a rule as they did in the model. Fails at one that did not.
    fn inherited_errors(&self) -> Result<Vec<String>> {
        let (draft, mut importer, mut inherited) = (self.draft, Importer::new(self), Vec::new());
        let is_changed = |id| draft.changes(id).is_some();
        let is_affected = |id| is_changed(id) || draft.inputs(id).filter_map(|link| link.source()).any(is_changed);
        let checks_all = draft.graph.node_count() <= MAX_NODES_TO_CHECK_ALL;
        for id in draft.kept().filter(|&id| checks_all || is_affected(id)) {
            let Some(Violation { message, .. }) = importer.violations(id).into_iter().next() else { continue };
            match draft.origin(id).is_some_and(breaks_a_rule) {
                true => inherited.push(draft.name(id).to_owned()),
                false => return Err(refusal(draft, id, &message)),
            }
        }
        Ok(inherited)
    }
}

fn breaks_a_rule(stored: Node<'_>) -> bool {
    !Importer::new(stored.graph()).violations(stored.id()).is_empty()
}

/// The attributes that a changed node is written with, but for `_class`, on which no rule here depends.
fn edited_attrs<'e>(origin: Option<Node<'e>>, edit: &'e Edit) -> Vec<(&'e [u8], &'e [u8])> {
    let stored = origin.into_iter().flat_map(Node::encoded_attrs).filter(|&(name, _)| edit.keeps_attr(name));
    let set = edit.attrs.iter().filter_map(|(name, value)| Some((name.as_bytes(), value.as_deref()?)));
    stored.chain(set).chain(edit.value.is_some().then_some((&b"value"[..], SOME_TENSOR))).collect()
}

impl Importable for Planned<'_, '_> {
    fn signature(&self) -> Option<&OpDef> {
        self.signature.as_ref()
    }

    fn name(&self, id: NodeId) -> &str {
        self.draft.name(id)
    }

    fn definition(&self, id: NodeId) -> Definition<'_> {
        let origin = self.draft.origin(id);
        if let Some(position) = origin.and_then(Node::argument_position) {
            let argument = self.signature.as_ref().and_then(|signature| signature.input_arg.get(position));
            return Definition::Argument(argument.and_then(|argument| DType::from_code(argument.r#type)));
        }
        let Some(edit) = self.draft.changes(id) else {
            return origin.map_or(Definition::Unknown, |node| node.graph().definition(node.id()));
        };
        let def = match &edit.op {
            Some(op) => ops::stock(op).map(|def| &**def),
            None => origin.and_then(Node::op_def),
        };
        def.map_or(Definition::Unknown, |def| Definition::Op(Instance { def, attrs: edited_attrs(origin, edit) }))
    }

    fn edges(&self, id: NodeId) -> impl Iterator<Item = Edge> {
        self.draft.links(id).iter().filter_map(|link| match link.kind {
            LinkKind::Port(port) => Some(Edge::new(link.source(), Some(port as usize))),
            LinkKind::Control => Some(Edge::new(link.source(), None)),
            LinkKind::Colocation => None,
        })
    }

    fn may_take_lists(&self, id: NodeId) -> bool {
        !self.draft.is_added(id) && self.draft.graph.may_take_lists(id)
    }
}
