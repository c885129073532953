//! Searching by a tensor's shape.

use std::ops::Range;

use crate::analysis::Analysis;
use crate::model::Node;

/// Sizes, of which `None` stands for any.
#[derive(Clone, Debug, PartialEq)]
pub struct ShapePattern(Vec<Option<i64>>);

impl ShapePattern {
    /// `[?,7,7,2048]`, `(None,10)`, `7x7x2048` or `[]`.
    pub fn parse(text: &str) -> Option<Self> {
        let sizes = text.trim_matches(['[', ']', '(', ')']).split([',', 'x', '×']).map(str::trim);
        let size = |text: &str| match text {
            "?" | "*" | "-1" | "None" | "none" | "null" => Some(None),
            digits => digits.parse::<u32>().ok().map(|size| Some(size.into())),
        };
        sizes.filter(|size| !size.is_empty()).map(size).collect::<Option<_>>().map(Self)
    }

    /// Where `text` has a shape in brackets that stands by itself, or after `shape:` or `shape=`.
    pub fn find(text: &str) -> Option<(Range<usize>, Self)> {
        let open = text.find(['[', '('])?;
        let end = open + text[open..].find([']', ')'])? + 1;
        let before = &text[..open];
        let before = before.strip_suffix("shape:").or(before.strip_suffix("shape=")).unwrap_or(before);
        let stands_apart = !before.ends_with(|last| last != ' ') && !text[end..].starts_with(|next| next != ' ');
        Self::parse(&text[open..end]).filter(|_| stands_apart).map(|pattern| (before.len()..end, pattern))
    }

    /// Whether one of a node's outputs has this shape, or its variable does.
    pub fn is_given_by(&self, node: Node<'_>, analysis: &Analysis) -> bool {
        if let Some(variable) = analysis.variables().get(node.key()) {
            return variable.shape.dims().is_some_and(|dims| self.matches(dims));
        }
        let mut shapes = (0..node.ports().len()).map(|port| analysis.shapes().of(node.output(port).key()));
        shapes.any(|shape| shape.dims().is_some_and(|dims| self.matches(dims)))
    }

    /// People leave out a batch size that is open or 1.
    fn matches(&self, dims: &[i64]) -> bool {
        let dims = match dims {
            [-1 | 1, rest @ ..] if rest.len() == self.0.len() && !rest.is_empty() => rest,
            whole => whole,
        };
        dims.len() == self.0.len()
            && dims.iter().zip(&self.0).all(|(size, wanted)| wanted.is_none_or(|wanted| wanted == *size))
    }
}
