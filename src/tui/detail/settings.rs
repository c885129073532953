//! The few attributes that define an op, right under its name, so that they are in sight on a small screen.

use ratatui::text::Span;

use super::attributes::BULKY;
use crate::analysis::attrs::{Attribute, ShownValue, attributes};
use crate::model::Node;
use crate::ops::Dialect;
use crate::sorting::Arrange;
use crate::tui::page::Page;
use crate::tui::state::{State, Subject};
use crate::tui::theme;
use crate::tui::widgets::span;

const MOST_LINES: usize = 5;
const GAP: &str = "  ";

/// In the order in which they are shown. A Keras layer states every option, so only these are taken from it.
const DEFINING: &[&str] = &[
    "units",
    "filters",
    "input_dim",
    "output_dim",
    "num_heads",
    "key_dim",
    "kernel_size",
    "ksize",
    "pool_size",
    "size",
    "filter_height",
    "filter_width",
    "strides",
    "stride_h",
    "stride_w",
    "padding",
    "activation",
    "fused_activation_function",
    "axis",
    "rate",
    "target_shape",
    "dims",
    "return_sequences",
    "dilation_rate",
    "dilations",
];

pub fn write(page: &mut Page, state: &State) {
    let is_node = matches!(state.subject, Subject::Node(_));
    let Some(node) = state.node().filter(|node| is_node && node.encoded().len() <= BULKY) else { return };
    let mut lines: Vec<Vec<Span<'static>>> = Vec::new();
    for attribute in defining(node) {
        let value = attribute.value.to_string();
        let setting = [span(attribute.name + " ", theme::FAINT), span(value.trim_matches('"'), theme::STRONG)];
        let fits =
            |line: &[Span<'_>]| line.iter().chain(&setting).map(Span::width).sum::<usize>() + GAP.len() <= page.width();
        match lines.last_mut() {
            Some(line) if fits(line) => line.extend([Span::raw(GAP)].into_iter().chain(setting)),
            _ => lines.push(setting.into()),
        }
    }
    lines.into_iter().take(MOST_LINES).for_each(|line| page.unindented(line));
}

fn defining(node: Node<'_>) -> Vec<Attribute> {
    let place = |attribute: &Attribute| DEFINING.iter().position(|name| *name == attribute.name);
    let is_defining = |attribute: &Attribute| match node.graph().dialect() {
        Dialect::TensorFlow => is_set_by_the_author(node, attribute),
        Dialect::Tflite => place(attribute).is_some() || !["0", "false"].contains(&&*attribute.value.to_string()),
        Dialect::Keras | Dialect::Checkpoint => place(attribute).is_some(),
    };
    let mut all = attributes(node);
    all.retain(|attribute| is_plain(&attribute.value) && !attribute.name.starts_with('_') && is_defining(attribute));
    all.retain(|attribute| !is_no_dilation(attribute));
    all.arrange_by_key(|attribute| place(attribute).unwrap_or(DEFINING.len()));
    all
}

/// Not left at its default, and not the mere count of the inputs or the name that the node has anyway.
fn is_set_by_the_author(node: Node<'_>, attribute: &Attribute) -> bool {
    let Some(def) = node.op_def() else { return true };
    let default =
        def.attr.iter().find(|known| known.name == attribute.name).and_then(|known| known.default_value.clone());
    let is_count = def.input_arg.iter().any(|arg| arg.number_attr == attribute.name);
    let is_bookkeeping = ["shared_name", "debug_name", "config_proto"].contains(&&*attribute.name);
    default != node.attr(&attribute.name) && !is_count && !is_bookkeeping
}

/// Types and shapes are shown with the outputs, and functions with the calls.
fn is_plain(value: &ShownValue) -> bool {
    match value {
        ShownValue::List(items) => !items.is_empty() && items.iter().all(is_plain),
        value => matches!(value, ShownValue::Scalar(_)),
    }
}

fn is_no_dilation(attribute: &Attribute) -> bool {
    attribute.name.starts_with("dilation")
        && attribute.value.to_string().trim_matches(['[', ']', '1', ',', ' ']).is_empty()
}
