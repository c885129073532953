//! The section about a node's attributes, which are never cut short, and copying or opening one of them.

use std::sync::Arc;

use ratatui::style::Style;

use crate::analysis::attrs::{ShownValue, attributes};
use crate::model::{Node, NodeRef};
use crate::sorting::Arrange;
use crate::tensor::{DType, Element};
use crate::text::escape;
use crate::tui::job::Job;
use crate::tui::page::{Page, Section};
use crate::tui::state::State;
use crate::tui::theme;
use crate::tui::values;
use crate::tui::view::Effect;

/// A value of more bytes than this takes too long to spell out and wrap between two keys.
pub const BULKY: usize = 1 << 15;

/// Each attribute's name, its escaped value, and its style.
type Spelled = Vec<(String, Arc<str>, Style)>;

#[derive(Default)]
pub struct Attributes {
    node: Option<NodeRef>,
    spelled: Option<Spelled>,
    job: Job<Spelled>,
}

impl Section for Attributes {
    fn write(&mut self, page: &mut Page, state: &State) {
        if self.node != state.node().map(Node::key) {
            self.start(state);
        }
        self.spelled = self.job.latest().or(self.spelled.take());
        if self.node.is_none() || self.spelled.as_ref().is_some_and(Vec::is_empty) {
            return;
        }
        page.heading("Attributes", if self.spelled.is_some() { "" } else { "reading…" });
        let (bulky, usual): (Vec<_>, Vec<_>) = self.spelled.iter().flatten().partition(|field| field.1.len() > BULKY);
        let field = |(name, value, style): &(String, Arc<str>, Style)| (name.clone(), value.to_string(), *style);
        page.attribute_fields(&usual.into_iter().map(field).collect::<Vec<_>>());
        bulky.into_iter().for_each(|(name, value, _)| page.bulky_attribute(name, value.clone()));
    }
}

impl Attributes {
    fn start(&mut self, state: &State) {
        *self = Self { node: state.node().map(Node::key), ..Self::default() };
        let Some(node) = state.node() else { return };
        // Only the first elements of a tensor are shown, so its size counts only if they are strings.
        let is_numbers =
            || node.constant().is_some_and(|tensor| tensor.is_ok_and(|tensor| tensor.dtype != DType::String));
        if node.encoded().len() <= BULKY || is_numbers() {
            self.spelled = Some(spell(node));
        } else {
            let (analysis, key) = (state.analysis.clone(), node.key());
            self.job.start(&state.workers, move |_| Some(spell(analysis.model().node(key))));
        }
    }
}

/// What the file sets comes before what it leaves to the op's defaults.
fn spell(node: Node<'_>) -> Spelled {
    let mut all = attributes(node);
    all.arrange_by_key(|attribute| (attribute.name.starts_with('_'), attribute.is_default));
    let spelled = all.into_iter().map(|attribute| {
        let (remark, style) = if attribute.is_default { (" (default)", theme::FAINT) } else { ("", theme::PLAIN) };
        (attribute.name, escape(&format!("{}{remark}", attribute.value)).into(), style)
    });
    spelled.collect()
}

/// A string goes without its quotes, and a tensor with all its values.
pub fn copy(node: Node<'_>, name: &str) -> Effect {
    match value_of(node, name) {
        ShownValue::Scalar(Element::String(bytes)) => values::copy_string(&bytes, false),
        ShownValue::Tensor(tensor) => values::copy_tensor(tensor),
        value => values::copy_string(value.to_string().as_bytes(), false),
    }
}

/// Gives the value the whole screen.
pub fn open(node: Node<'_>, name: &str, state: &State) -> Effect {
    let title = format!("{name} of {}", node.name());
    match value_of(node, name) {
        ShownValue::Scalar(Element::String(bytes)) => values::view_string(title, bytes),
        ShownValue::Tensor(tensor) => values::view_attribute(title, tensor, state),
        value => values::view_string(title, value.to_string().into()),
    }
}

fn value_of(node: Node<'_>, name: &str) -> ShownValue {
    attributes(node)
        .into_iter()
        .find(|attribute| attribute.name == name)
        .map_or(ShownValue::Damaged, |found| found.value)
}
