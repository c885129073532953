//! The order in which the scope tree reads as the model does.

use super::Analysis;
use super::dataflow::depths;
use super::roles::Role;
use crate::model::{Graph, NodeRef, ScopeTree};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    /// On the way from the inputs to the outputs.
    Data,
    /// Weights, handles and constants.
    Support,
    Training,
    /// In a function that the signature does not run.
    OtherTrace,
}

/// Its standing, and then when it runs.
type Place = (Standing, u32);

/// Gives the tree its execution order. A scope goes where the foremost of its nodes does.
pub fn arrange(analysis: &Analysis, tree: &ScopeTree) {
    let nodes = analysis.model().graphs().iter().flat_map(|graph| places(analysis, graph));
    let foremost = tree.totals(nodes, |ours, theirs| ours.into_iter().chain(theirs).min());
    tree.set_execution_order(|id| (foremost[id].is_none(), foremost[id]));
}

fn places<'a>(analysis: &'a Analysis, graph: &'a Graph) -> impl Iterator<Item = (NodeRef, Option<Place>)> {
    let (roles, depths) = (analysis.roles(), depths(graph));
    let is_idle = graph.function().is_some() && analysis.serving().is_some_and(|serving| !serving.runs(graph.id()));
    graph.sorted_nodes().zip(0..).map(move |(node, position)| {
        let standing = match roles.of(node.key()) {
            _ if is_idle => Standing::OtherTrace,
            _ if roles.only_for_training(node.key()) => Standing::Training,
            Role::Model if depths[node.id()] > 0 => Standing::Data,
            _ => Standing::Support,
        };
        (node.key(), Some((standing, position)))
    })
}
