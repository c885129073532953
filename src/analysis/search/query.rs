//! What was typed, split into words to match, names to look up and filters to pass.

use super::filter::{Anchor, Direction, Filters};
use super::matching::Matcher;
use super::pasted;
use super::shape::ShapePattern;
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
    /// Words combine. `op:A,B`, `dtype:T`, `shape:SIZES`, `attr:NAME=VALUE`, `upstream:NAME` and `downstream:NAME` filter.
    pub fn parse(text: &str) -> Self {
        // A shape may have spaces in it. One in a pasted message is not what is looked for.
        let shape = ShapePattern::find(text).map(|(at, shape)| ([&text[..at.start], &text[at.end..]].concat(), shape));
        let Some((rest, shape)) = shape.filter(|(rest, _)| !pasted::is_message(&rest.replace('=', ""))) else {
            return Self::of_words(text);
        };
        let mut query = Self::of_words(&rest);
        query.filters.shapes.push(shape);
        // With no words, the whole text may still be a name.
        Self { text: if rest.trim().is_empty() { text.trim().to_owned() } else { query.text }, ..query }
    }

    fn of_words(text: &str) -> Self {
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
        if query.wish.as_ref().is_some_and(|wish| !wish.is_phrase) && query.words.len() > 1 {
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

    /// The same with each `NAME=VALUE` taken as an attribute, if it has any and is only a few words.
    pub(super) fn with_settings(&self) -> Option<Self> {
        let is_name =
            |name: &str| !name.is_empty() && name.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
        let is_setting = |word: &str| word.split_once('=').is_some_and(|(name, _)| is_name(name));
        let text = self.text.replace(", ", ",");
        let (settings, words): (Vec<_>, Vec<_>) = text.split_whitespace().partition(|word| is_setting(word));
        let words = words.join(" ");
        if settings.is_empty() || pasted::is_message(&words) {
            return None;
        }
        let mut query = Self { filters: self.filters.clone(), ..Self::of_words(&words) };
        settings.iter().for_each(|setting| _ = query.filters.add(&format!("attr:{setting}")));
        Some(query)
    }

    /// The `12` of `12`, `#12` or `index:12`.
    pub(super) fn index(&self) -> Option<usize> {
        ["#", "index:", "index ", "tensor ", ""].iter().find_map(|start| self.text.strip_prefix(start)?.parse().ok())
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
