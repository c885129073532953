//! Finding a node by a name as a file stores it or as a person types it.

use super::{Edge, Graph, Model, Node, NodeId, Output, Signature};
use crate::error::{Error, Hint, Result};
use crate::text::first_few;

/// `node`, `node:1` or `^node`, taken apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reference<'a> {
    pub node: &'a str,
    pub port: Option<usize>,
    pub control: bool,
}

impl<'a> Reference<'a> {
    pub fn parse(text: &'a str) -> Self {
        let name = text.strip_prefix('^').unwrap_or(text);
        let digits = name.bytes().rev().take_while(u8::is_ascii_digit).count();
        let (head, tail) = name.split_at(name.len() - digits);
        let ported = head.strip_suffix(':').and_then(|node| Some((node, tail.parse().ok()?)));
        Self {
            node: ported.map_or(name, |parts| parts.0),
            port: ported.map(|parts| parts.1),
            control: name.len() < text.len(),
        }
    }

    /// As an input, given the node that it names.
    pub(super) fn edge(self, source: Option<NodeId>) -> Edge {
        Edge::new(source, (!self.control).then_some(self.port.unwrap_or(0)))
    }
}

/// A node, and the port if the name gave one.
#[derive(Clone, Copy)]
pub struct Found<'a> {
    pub node: Node<'a>,
    pub port: Option<usize>,
}

impl<'a> Found<'a> {
    /// The named output, or else the first.
    pub fn output(self) -> Output<'a> {
        self.node.output(self.port.unwrap_or(0))
    }
}

impl Graph {
    /// Finds `node`, `node:1` or `^node`, with or without a leading `import/`, or a tensor by its declared name.
    /// The port is not checked.
    pub fn lookup(&self, typed: &str) -> Option<Found<'_>> {
        let exactly = |name: &str| match self.declared_names.get(name) {
            Some(&(id, port)) if self.find(name).is_none_or(|node| node.id == id) => {
                Some(Found { node: self.node(id), port: Some(port) })
            }
            _ => self.find(name).map(|node| Found { node, port: None }),
        };
        exactly(typed).or_else(|| {
            let Reference { node: name, port, .. } = Reference::parse(typed.trim());
            let unimported = std::iter::successors(Some(name), |name| name.strip_prefix("import/"));
            let found = unimported.filter_map(exactly).next().or_else(|| exactly(&format!("import/{name}")))?;
            Some(Found { port: port.or(found.port), ..found })
        })
    }

    /// As [`Graph::lookup`], but a wrong port is an error, and so is an unknown name, which gets the closest ones.
    pub fn require(&self, typed: &str) -> Result<Found<'_>> {
        let Some(found) = self.lookup(typed) else {
            let place = if self.name.is_empty() { String::new() } else { format!(" in function {}", self.name) };
            let names = self.nodes().map(Node::name);
            return Err(
                Error::new(format!("no node is named {typed}{place}")).suggest(Reference::parse(typed).node, names)
            );
        };
        match (found.port, found.node.ports().len()) {
            (Some(port), count) if port >= count => {
                let advice = match count {
                    0 => "It has no outputs at all, so write its name with no port.".to_owned(),
                    1 => format!("Its only output is {}.", found.node.output(0).name()),
                    _ => format!("Its ports run from 0 to {}.", count - 1),
                };
                Err(Error::new(format!("{} has no output {port}", found.node.name())).advise(advice))
            }
            _ => Ok(found),
        }
    }
}

impl Model {
    /// As [`Graph::require`], in a function or else in the main graph. If the name is only in functions, says which.
    pub fn require_node(&self, typed: &str, function: Option<&str>) -> Result<Found<'_>> {
        let graph = self.require_graph(function)?;
        graph.require(typed).map_err(|error| {
            let holders: Vec<_> =
                self.functions().iter().filter(|other| other.lookup(typed).is_some()).map(Graph::name).collect();
            match holders.len() {
                count if count == 0 || graph.lookup(typed).is_some() => error,
                count => error
                    .advise(format!("It is inside a function: {}.", first_few(holders, count)))
                    .hint(Hint::ChooseFunction),
            }
        })
    }

    /// The function of that name, or the main graph for `None`.
    pub fn require_graph(&self, function: Option<&str>) -> Result<&Graph> {
        let Some(name) = function else { return Ok(self.main()) };
        let names = self.functions().iter().map(Graph::name);
        self.function(name).ok_or_else(|| Error::new(format!("no function is named {name}")).suggest(name, names))
    }

    pub fn require_signature(&self, key: &str) -> Result<&Signature> {
        let keys = self.signatures.iter().map(|signature| signature.key.as_str());
        let found = self.signatures.iter().find(|signature| signature.key == key);
        found.ok_or_else(|| Error::new(format!("no signature is named {key}")).suggest(key, keys))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_trailing_digits_are_a_port() {
        let parts = |text| {
            let Reference { node, port, control } = Reference::parse(text);
            (node, port, control)
        };
        assert_eq!(parts("a/b_1:12"), ("a/b_1", Some(12), false));
        assert_eq!(parts("^a"), ("a", None, true));
        assert_eq!(parts("a:"), ("a:", None, false));
        assert_eq!(parts("a:+1"), ("a:+1", None, false));
    }
}
