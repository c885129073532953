//! How a new model differs from an old one: in its nodes, and in its stored values.

mod distance;
mod nodes;
mod pairing;
mod stored;
mod transposed;
mod weights;

pub use nodes::{Change, Field};
pub use stored::Stored;
pub use weights::{Outcome, WeightChange};

use super::Analysis;
use crate::error::Result;
use crate::format::checkpoint::OBJECT_GRAPH_KEY;
use crate::model::{GraphId, Model, NodeRef};
use crate::progress::Progress;
use crate::text::{counted, grouped};
use pairing::{Pairing, has_graph};
use stored::Untrained;

#[derive(Default)]
pub struct Diff {
    /// Nodes of the new model.
    pub added: Vec<NodeRef>,
    /// Nodes of the old model.
    pub removed: Vec<NodeRef>,
    pub changed: Vec<Change>,
    pub weights: Vec<WeightChange>,
    /// Weights that one side cannot read, so that it is not known whether they differ.
    pub not_compared: Vec<WeightChange>,
    pub equal_weights: usize,
    /// For each graph of the new model, its counterpart in the old.
    pub old_graphs: Vec<Option<GraphId>>,
}

/// Two models whose parts have been paired up. No large value has been read yet.
pub struct Comparison<'a> {
    old: &'a Analysis,
    new: &'a Analysis,
    pairing: Pairing,
    weights: Vec<stored::Pair>,
    with_nodes: bool,
}

impl<'a> Comparison<'a> {
    pub fn new(old: &'a Analysis, new: &'a Analysis) -> Self {
        let pairing = Pairing::new(old.model(), new.model());
        let weights = stored::pair(old, new, &pairing, Untrained::LeftOut);
        // Beside a checkpoint with no graph every node would count as a difference, which tells nothing.
        let with_nodes = has_graph(old.model()) == has_graph(new.model());
        Self { old, new, weights, pairing, with_nodes }
    }

    /// Here a variable with no trained value is a weight that cannot be compared.
    pub fn of_weights(old: &'a Analysis, new: &'a Analysis) -> Self {
        let pairing = Pairing::new(old.model(), new.model());
        let weights = stored::pair(old, new, &pairing, Untrained::Listed);
        Self { old, new, weights, pairing, with_nodes: false }
    }

    /// How far [`Comparison::run`] advances its progress.
    pub fn total_values(&self) -> u64 {
        self.weights.iter().map(stored::Pair::count).fold(0, u64::saturating_add)
    }

    /// Fails only if it is cancelled.
    pub fn run(self, progress: &Progress) -> Result<Diff> {
        let Self { old, new, pairing, weights, with_nodes } = self;
        let mut diff = Diff { old_graphs: pairing.old_graphs(), ..Diff::default() };
        if with_nodes {
            (diff.removed, diff.added) = pairing.unpaired(old.model(), new.model());
            diff.changed = nodes::changes(old.model(), new.model(), &pairing);
        }
        for change in weights::compare(old, new, weights, progress) {
            match change {
                None => diff.equal_weights += 1,
                Some(change) if matches!(change.outcome, Outcome::Unreadable(_)) => diff.not_compared.push(*change),
                Some(change) => diff.weights.push(*change),
            }
        }
        progress.advance(0).map(|()| diff)
    }
}

impl Diff {
    pub fn is_empty(&self) -> bool {
        self.added.is_empty() && self.removed.is_empty() && self.changed.is_empty() && self.weights.is_empty()
    }

    /// Whether an added or removed node of `model` is nothing but a weight, and so is among `weights` too.
    pub fn is_listed_as_weight(model: &Model, node: NodeRef) -> bool {
        let node = model.node(node);
        node.weight().is_some() && node.name() != OBJECT_GRAPH_KEY && !has_graph(model)
    }

    /// `Nodes: 2 added, 1 changed. Weights: 3 different, 7 equal`.
    pub fn tally(&self) -> String {
        let counts = |counts: &[(usize, &str)]| {
            let some = counts.iter().filter(|count| count.0 > 0);
            some.map(|(count, what)| format!("{} {what}", grouped(*count as u64))).collect::<Vec<_>>().join(", ")
        };
        let nodes =
            counts(&[(self.added.len(), "added"), (self.removed.len(), "removed"), (self.changed.len(), "changed")]);
        let (differing, unknown) = (self.weights.len(), self.not_compared.len());
        let different = match self.weights.iter().filter(|change| change.equal_average.is_some()).count() {
            0 => "different".to_owned(),
            count => format!("different ({} equal to the moving average)", grouped(count as u64)),
        };
        let weights = counts(&[(differing, &different), (self.equal_weights, "equal"), (unknown, "not compared")]);
        match (nodes.is_empty(), weights.is_empty()) {
            _ if self.is_empty() && unknown == 0 => {
                format!("No differences ({} compared)", counted(self.equal_weights, "weight"))
            }
            (true, _) => format!("Weights: {weights}"),
            (_, true) => format!("Nodes: {nodes}"),
            _ => format!("Nodes: {nodes}. Weights: {weights}"),
        }
    }
}

#[cfg(test)]
mod tests;
