//! What to feed a model and what to fetch from it.

use super::Analysis;
use super::roles::Role;
use crate::model::{Node, OutputRef};

#[derive(Default)]
pub struct Interface {
    /// What inference needs.
    pub inputs: Vec<End>,
    /// What only training feeds.
    pub training_inputs: Vec<End>,
    /// The most likely first.
    pub outputs: Vec<End>,
}

#[derive(Clone, Debug)]
pub struct End {
    pub tensor: OutputRef,
    /// A few words on why it is listed. May be empty for an input.
    pub reason: String,
}

impl Interface {
    pub(super) fn detect(analysis: &Analysis) -> Self {
        let (graph, roles) = (analysis.model().main(), analysis.roles());
        let of_model = |node: &Node<'_>| roles.of(node.key()) == Role::Model;
        let end = |node: Node<'_>, reason: &str| End { tensor: node.output(0).key(), reason: reason.to_owned() };
        let inputs = graph.nodes_of(&["Placeholder", "PlaceholderWithDefault"]).filter(of_model);
        let sinks = graph.listed_nodes().filter(|node| node.uses().len() == 0 && !node.edges().is_empty());
        let outputs = sinks.filter(of_model).filter(|node| !node.ports().is_empty());
        Self {
            inputs: inputs.map(|node| end(node, "")).collect(),
            training_inputs: Vec::new(),
            outputs: outputs.map(|node| end(node, "nothing consumes it")).collect(),
        }
    }
}
