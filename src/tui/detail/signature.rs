//! The sections about a signature, and about one of its inputs or outputs.

use super::overview::shown_note;
use super::{Item, Page};
use crate::model::SignatureTensor;
use crate::tui::state::{KeyRef, State, Subject};
use crate::tui::theme;
use crate::tui::widgets::tensor_type;

pub fn write(page: &mut Page, state: &State) {
    match state.subject {
        Subject::Signature(index) => tensors(page, index, usize::MAX, state),
        Subject::Keyed(key) => keyed(page, key, state),
        _ => {}
    }
}

/// At most `shown` inputs, and as many outputs.
pub fn tensors(page: &mut Page, signature: usize, shown: usize, state: &State) {
    for (title, is_output) in [("Inputs", false), ("Outputs", true)] {
        let keys = KeyRef::all(state.model(), signature, is_output);
        page.heading(title, &if keys.len() == 0 { "none".to_owned() } else { shown_note(keys.len(), shown) });
        let keys: Vec<_> = keys.take(shown).collect();
        page.links(keys.len(), state, move |index, state| Item {
            link: Some(Subject::Keyed(keys[index])),
            ..item(keys[index].tensor(state.model()))
        });
    }
}

fn item(tensor: &SignatureTensor) -> Item {
    let name = if tensor.components.is_empty() { tensor.name.clone() } else { "(several tensors)".to_owned() };
    let facts = tensor_type(tensor.dtype, &tensor.shape);
    Item { label: tensor.key.clone(), name, facts, link: tensor.output.map(Subject::Node) }
}

fn keyed(page: &mut Page, key: KeyRef, state: &State) {
    let (signature, tensor) = (&state.model().signatures[key.signature], key.tensor(state.model()));
    page.heading(if key.is_output { "Signature output" } else { "Signature input" }, "");
    let kind: String = tensor_type(tensor.dtype, &tensor.shape).iter().map(|span| span.content.as_ref()).collect();
    let fields = [
        ("Signature", signature.key.clone(), theme::PLAIN),
        ("Key", tensor.key.clone(), theme::STRONG),
        ("Tensor", tensor.name.clone(), theme::STRONG),
        ("Type", kind, theme::DTYPE),
    ];
    page.fields(&fields.into_iter().filter(|field| !field.1.is_empty()).collect::<Vec<_>>());
    if !tensor.components.is_empty() {
        page.heading("Components", "");
        page.items(tensor.components.iter().map(item).collect(), state);
    } else if tensor.output.is_none() {
        page.text("The graph has no such tensor.", theme::ERROR);
    }
}
