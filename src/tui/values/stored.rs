//! The stored tensors that the previews, the viewer and the table show.

use ratatui::style::Style;

use crate::analysis::parameters::Entry;
use crate::analysis::variables::StoredValue;
use crate::error::Result;
use crate::model::{Node, NodeRef, WeightSource};
use crate::sorting::Arrange;
use crate::tensor::Tensor;
use crate::tui::state::{State, Subject};
use crate::tui::theme;

/// Nobody steps through more, and finding them would hold up a key. The table lists them all.
const MOST_IN_BLOCK: usize = 2000;

/// A stored tensor, or the reason why none is stored, with the words to introduce it.
#[derive(Clone)]
pub struct Stored {
    pub name: String,
    /// Where the values come from.
    pub origin: String,
    source: WeightSource,
    pub holder: Option<NodeRef>,
    pub tensor: Result<Tensor>,
    /// A run computed it.
    pub is_activation: bool,
}

impl Stored {
    pub fn of_value(value: StoredValue, state: &State) -> Self {
        let (name, origin) = (state.model().node(value.holder).name().to_owned(), value.describe());
        Self {
            name,
            origin,
            source: value.source,
            holder: Some(value.holder),
            tensor: value.tensor,
            is_activation: false,
        }
    }

    pub fn of_entry(entry: &Entry, state: &State) -> Self {
        Self {
            name: entry.label(state.model()).to_owned(),
            origin: match entry.source {
                WeightSource::Checkpoint => format!("checkpoint key {}", entry.name),
                source => source.describe().to_owned(),
            },
            source: entry.source,
            holder: entry.node,
            tensor: Ok(entry.tensor.clone()),
            is_activation: false,
        }
    }

    pub fn of_attribute(name: String, tensor: Result<Tensor>) -> Self {
        Self {
            name,
            origin: "attribute".to_owned(),
            source: WeightSource::Constant,
            holder: None,
            tensor,
            is_activation: false,
        }
    }

    pub fn of_activation(name: String, origin: String, tensor: Tensor) -> Self {
        Self { origin, is_activation: true, ..Self::of_attribute(name, Ok(tensor)) }
    }

    /// Whether this is what a variable starts from, and not what training left in it.
    pub fn is_initial(&self) -> bool {
        matches!(self.source, WeightSource::InitialValue | WeightSource::Declared)
    }

    /// Whether the values are part of the node that has them, so that their origin goes without saying.
    pub fn is_in_its_node(&self) -> bool {
        matches!(self.source, WeightSource::Constant | WeightSource::Keras)
    }

    pub fn origin_style(&self) -> Style {
        if self.is_initial() { theme::WARNING } else { theme::FAINT }
    }

    /// A random initialiser leaves nothing to show, but nothing is wrong with it.
    pub fn fault_style(&self) -> Style {
        if self.is_initial() { theme::PLAIN } else { theme::ERROR }
    }
}

/// What a node has to do with stored values.
pub enum NodeValues {
    /// It holds this, or passes it on.
    Own(Stored),
    /// It computes with these, if any.
    Used(Vec<Stored>),
}

impl NodeValues {
    /// Gives at most `most` weights, or `None` while the variables are still being bound.
    pub fn at(node: Node<'_>, most: usize, state: &State) -> Option<Self> {
        let analysis = state.analysis.knows_values_at(node).then_some(&state.analysis)?;
        let used = || analysis.weights_used_by(node).take(most).map(|value| Stored::of_value(value, state));
        Some(match analysis.value_of(node) {
            Some(value) => Self::Own(Stored::of_value(value, state)),
            None => Self::Used(used().collect()),
        })
    }

    /// As [`NodeValues::at`], for a node or for the weights of a layer or a block.
    pub fn of(subject: Subject, most: usize, state: &State) -> Option<Self> {
        let model = state.model();
        let Subject::Layer(at) = subject else {
            return subject
                .output(model)
                .map_or(Some(Self::Used(Vec::new())), |at| Self::at(model.node(at.node), most, state));
        };
        let chart = state.charts.get(at.chart);
        let most = most.min(MOST_IN_BLOCK);
        let values = chart.layers(at.entry).iter().flat_map(|layer| largest_first(&layer.weights, most, state));
        Some(Self::Used(values.take(most).collect()))
    }

    pub fn into_list(self) -> Vec<Stored> {
        match self {
            Self::Own(stored) => vec![stored],
            Self::Used(weights) => weights,
        }
    }
}

/// A layer's kernel says more than its bias, whichever the graph reads first.
fn largest_first(holders: &[NodeRef], most: usize, state: &State) -> Vec<Stored> {
    let values = holders.iter().filter_map(|&holder| state.analysis.value_of(state.model().node(holder)));
    let mut stored: Vec<_> = values.take(most).map(|value| Stored::of_value(value, state)).collect();
    stored.arrange_by_key(|stored| std::cmp::Reverse(stored.tensor.as_ref().map_or(0, Tensor::count)));
    stored
}
