//! Searching by an attribute's value.

use crate::analysis::attrs::{ShownValue, attributes};
use crate::model::Node;

#[derive(Clone, Debug, PartialEq)]
pub struct Setting {
    /// The start of the attribute's name, so that `stride` finds `strides` and `stride_h`. Empty for any.
    name: String,
    /// Empty for any.
    value: String,
}

impl Setting {
    /// `NAME=VALUE`, or a value alone.
    pub fn parse(text: &str) -> Self {
        let (name, value) = text.split_once('=').unwrap_or(("", text));
        Self { name: name.to_ascii_lowercase(), value: plain(value) }
    }

    /// An attribute that is left at its default has that value too.
    pub fn is_set_in(&self, node: Node<'_>) -> bool {
        // Decoding takes far longer than looking at the names.
        let mut stored = node.encoded_attrs().map(|attribute| attribute.0);
        let mut declared = node.op_def().into_iter().flat_map(|def| &def.attr).map(|attr| attr.name.as_bytes());
        (stored.any(|name| self.is_named(name)) || declared.any(|name| self.is_named(name)))
            && attributes(node)
                .iter()
                .any(|attribute| self.is_named(attribute.name.as_bytes()) && self.is(&attribute.value))
    }

    fn is_named(&self, name: &[u8]) -> bool {
        name.get(..self.name.len()).is_some_and(|start| start.eq_ignore_ascii_case(self.name.as_bytes()))
    }

    fn is(&self, value: &ShownValue) -> bool {
        let equals = |value: &ShownValue| plain(&value.to_string()) == self.value;
        match value {
            _ if self.value.is_empty() => true,
            ShownValue::Tensor(_) => false,
            // `strides=2` means [1, 2, 2, 1], which `strides=1` does not.
            ShownValue::List(items) if self.value == "1" => !items.is_empty() && items.iter().all(equals),
            ShownValue::List(items) => equals(value) || items.iter().any(equals),
            _ => equals(value),
        }
    }
}

/// Without what differs between spellings of one value.
fn plain(text: &str) -> String {
    let text = text.replace([' ', '"', '\'', '[', ']', '(', ')'], "").to_lowercase();
    text.parse::<f64>().map_or(text, |number| number.to_string())
}
