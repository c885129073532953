//! Leaving out attributes that have their default value. A runtime from before an attribute was added refuses a node
//! that has it, and computes the same as the default asks for.

use prost::Message;

use super::draft::Draft;
use crate::model::NodeId;
use crate::proto::{AttrValue, ops};

/// The attribute as it would be written, if it would be.
fn written(draft: &Draft<'_>, id: NodeId, name: &str) -> Option<AttrValue> {
    let edit = draft.changes(id);
    let encoded = match edit.and_then(|edit| edit.attrs.iter().find(|attr| attr.0 == name)) {
        Some((_, value)) => value.as_deref()?,
        None if edit.is_some_and(|edit| !edit.keeps_attr(name.as_bytes())) => return None,
        None => draft.origin(id)?.encoded_attrs().filter(|attr| attr.0 == name.as_bytes()).last()?.1,
    };
    AttrValue::decode(encoded).ok()
}

/// Returns how many attributes went. The ops of other libraries keep theirs.
pub fn strip(draft: &mut Draft<'_>) -> usize {
    let mut count = 0;
    for id in draft.kept().collect::<Vec<_>>() {
        for attr in ops::stock(draft.op(id)).iter().flat_map(|op| &op.attr) {
            if attr.default_value.is_some() && written(draft, id, &attr.name) == attr.default_value {
                draft.remove_attr(id, &attr.name);
                count += 1;
            }
        }
    }
    count
}
