//! What was typed, split into words to match, names to look up and filters to pass.

use super::filter::{Anchor, Direction, Filters};
use super::matching::Matcher;
use super::pasted;
use super::vocabulary::{self, Wish};
use crate::model::{NodeRef, Reference};

#[derive(Clone, Debug, Default)]
pub struct Query {
    pub(super) text: String,
    /// What may be a whole name, as it was written.
    pub(super) names: Vec<String>,
    /// In lower case, and without the `^`, `import/` and `:0` of a pasted name.
    pub(super) words: Vec<String>,
    /// The `1` of a single word `split:1`.
    pub(super) port: Option<usize>,
    pub(super) wish: Option<Wish>,
    pub(super) filters: Filters,
}

/// The node of `node:output:0`, which is how a function's nodes name their inputs.
pub(super) fn without_output(text: &str) -> Option<&str> {
    let reference = Reference::parse(text);
    reference.port.and_then(|_| reference.node.rsplit_once(':')).map(|parts| parts.0)
}

impl Query {
    /// Words combine. `op:A,B`, `dtype:T`, `upstream:NAME` and `downstream:NAME` filter.
    pub fn parse(text: &str) -> Self {
        let mut query = Self { text: text.trim().to_owned(), ..Self::default() };
        let mut typed = Vec::new();
        for word in text.split_whitespace().map(pasted::unquoted).filter(|word| !word.is_empty()) {
            if !query.filters.add(word) {
                typed.push(word);
            }
        }
        let marked = pasted::marked_names(&query.text);
        let marked: Vec<_> = marked.into_iter().filter(|name| !Filters::default().add(name)).collect();
        let only = typed.first().filter(|_| typed.len() == 1);
        query.names = only.into_iter().chain(&marked).map(|&name| name.to_owned()).collect();
        // Of a message, only the name is worth matching.
        if let Some(&name) = marked.first().filter(|_| pasted::is_message(&query.text)) {
            typed = vec![name];
        }
        query.port = if let [word] = typed[..] { Reference::parse(word).port } else { None };
        query.words = typed.into_iter().map(plain_word).filter(|word| !word.is_empty()).collect();
        query.wish = Wish::of(&query.words).filter(|_| query.port.is_none());
        if query.wish.is_some() && query.words.len() > 1 {
            query.words = query.wish.iter().map(|wish| wish.word.clone()).collect();
        }
        query
    }

    /// Keeps to `node` and what it depends on, or what depends on it, in its own graph.
    pub fn within(mut self, direction: Direction, node: NodeRef) -> Self {
        self.filters.reaches.push((direction, Anchor::Node(node)));
        self
    }

    /// The indices of the characters of `name` that the words match, ascending.
    pub fn highlights(&self, name: &str, op: &str, is_near: bool) -> Vec<usize> {
        if is_near { Matcher::forgiving(&self.words) } else { Matcher::strict(&self.words) }.highlights(name, op)
    }

    /// `softmax` for `softmax node`, if there is such a word to drop.
    pub(super) fn without_fillers(&self) -> Option<Self> {
        let words: Vec<_> = self.words.iter().filter(|word| !vocabulary::is_filler(word)).cloned().collect();
        (!words.is_empty() && words.len() < self.words.len()).then(|| Self { words, ..self.clone() })
    }

    /// Whether everything that this matches is also matched by `earlier`.
    pub(super) fn narrows(&self, earlier: &Self) -> bool {
        self.filters == earlier.filters
            && earlier.words.iter().all(|old| self.words.iter().any(|new| new.contains(old)))
    }
}

fn plain_word(word: &str) -> String {
    let name = without_output(word).unwrap_or(Reference::parse(word).node).trim_end_matches(':');
    Some(name.trim_start_matches("import/")).filter(|name| !name.is_empty()).unwrap_or(name).to_ascii_lowercase()
}
