//! The sections about a signature, and about one of its inputs or outputs.

use ratatui::text::Span;

use super::node::node_item;
use crate::model::SignatureTensor;
use crate::tui::page::{Item, Page, shown_note};
use crate::tui::state::{KeyRef, State, Subject};
use crate::tui::theme;
use crate::tui::widgets::{span, tensor_type};

/// Laying out more would hold up a key. The tree lists the rest.
const SHOWN_KEYS: usize = 500;

pub fn write(page: &mut Page, state: &State) {
    match state.subject {
        Subject::Signature(index) => tensors(page, index, state),
        Subject::Keyed(key) => keyed(page, key, state),
        _ => {}
    }
}

fn tensors(page: &mut Page, signature: usize, state: &State) {
    for (title, is_output) in [("Inputs", false), ("Outputs", true)] {
        let keys = KeyRef::all(state.model(), signature, is_output);
        page.heading(title, &if keys.len() == 0 { "none".to_owned() } else { shown_note(keys.len(), SHOWN_KEYS) });
        keys.take(SHOWN_KEYS).for_each(|key| entry(page, key, state));
    }
}

/// The key with its type, and under it the tensor and what computes that, all in full.
fn entry(page: &mut Page, key: KeyRef, state: &State) {
    let tensor = key.tensor(state.model());
    let (facts, link) = (tensor_type(tensor.dtype, &tensor.shape), Some(Subject::Keyed(key)));
    page.items(vec![Item { name: tensor.key.clone(), facts, link, ..Item::default() }], state);
    let names = std::iter::once(tensor).chain(&tensor.components).map(|tensor| &tensor.name);
    names
        .filter(|name| !name.is_empty())
        .for_each(|name| page.wrapped_link(Span::raw("    "), name, theme::PLAIN, link));
    tensor.describe_default().inspect(|default| page.wrapped(Span::raw("    "), default, theme::FAINT));
    if let Some(producer) = tensor.output.filter(|_| key.is_output).and_then(|output| state.producer(output)) {
        let name = state.model().node(producer.node).name();
        page.wrapped_link(span("    ← ", theme::FAINT), name, theme::FAINT, Some(Subject::Node(producer)));
    }
}

fn item(tensor: &SignatureTensor) -> Item {
    let facts = tensor_type(tensor.dtype, &tensor.shape);
    Item { label: tensor.key.clone(), name: tensor.name.clone(), facts, link: tensor.output.map(Subject::Node) }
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
    } else if let Some(output) = tensor.output {
        page.heading("Node", "");
        page.terse_links(1, state, move |_, state| Item {
            link: Some(Subject::Node(output)),
            ..node_item(state.model().node(output.node))
        });
    } else {
        page.text("The graph has no such tensor.", theme::ERROR);
    }
}
