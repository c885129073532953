//! A model's stored values: their section of the detail pane, the tensor viewer and the table of weights.

mod export;
mod figures;
mod reading;
mod section;
mod table;
mod task;
#[cfg(test)]
mod tests;
mod viewer;

use ratatui::style::Style;

pub use section::Previews;
pub use table::Table;

use super::state::{State, Subject};
use super::theme;
use super::view::Effect;
use crate::analysis::parameters::Entry;
use crate::analysis::variables::StoredValue;
use crate::error::Result;
use crate::model::{Node, NodeRef, WeightSource};
use crate::tensor::Tensor;
use viewer::Viewer;

/// What the keys of the viewer and the table do, besides moving.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    RowStart,
    RowEnd,
    PageLeft,
    PageRight,
    GoTo,
    NextSlice,
    PreviousSlice,
    NextStack,
    RowAxis,
    ColumnAxis,
    Transpose,
    FindNotFinite,
    FindMax,
    FindMin,
    HeatMap,
    Zoom,
    Dequantize,
    Hex,
    CopySlice,
    Save,
    SaveSlice,
    NextTensor,

    SortBySize,
    SortByName,
    SortByMagnitude,
    ListAll,
}

/// A stored tensor, or the reason why none is stored, with the words to introduce it.
#[derive(Clone)]
struct Stored {
    name: String,
    /// Where the values come from.
    origin: String,
    is_initial: bool,
    holder: Option<NodeRef>,
    tensor: Result<Tensor>,
}

impl Stored {
    fn of_value(value: StoredValue, state: &State) -> Self {
        let (name, origin) = (state.model().node(value.holder).name().to_owned(), value.describe());
        Self { name, origin, is_initial: value.is_initial(), holder: Some(value.holder), tensor: value.tensor }
    }

    fn of_entry(entry: &Entry, state: &State) -> Self {
        Self {
            name: entry.label(state.model()).to_owned(),
            origin: match entry.source {
                WeightSource::Checkpoint => format!("checkpoint key {}", entry.name),
                source => source.describe().to_owned(),
            },
            is_initial: matches!(entry.source, WeightSource::InitialValue | WeightSource::Declared),
            holder: entry.node,
            tensor: Ok(entry.tensor.clone()),
        }
    }

    fn origin_style(&self) -> Style {
        if self.is_initial { theme::WARNING } else { theme::FAINT }
    }

    /// A random initialiser leaves nothing to show, but nothing is wrong with it.
    fn fault_style(&self) -> Style {
        if self.is_initial { theme::PLAIN } else { theme::ERROR }
    }
}

/// What a node has to do with stored values.
enum Found {
    /// It holds this, or passes it on.
    Own(Stored),
    /// It computes with these, if any.
    Used(Vec<Stored>),
}

impl Found {
    /// Gives at most `most` weights, or `None` while the variables are still being bound.
    fn at(node: Node<'_>, most: usize, state: &State) -> Option<Self> {
        let analysis = state.analysis.knows_values_at(node).then_some(&state.analysis)?;
        let used = || analysis.weights_used_by(node).take(most).map(|value| Stored::of_value(value, state));
        Some(match analysis.value_of(node) {
            Some(value) => Self::Own(Stored::of_value(value, state)),
            None => Self::Used(used().collect()),
        })
    }

    fn into_list(self) -> Vec<Stored> {
        match self {
            Self::Own(stored) => vec![stored],
            Self::Used(weights) => weights,
        }
    }
}

fn stored_at(subject: Subject, most: usize, state: &State) -> Option<Vec<Stored>> {
    let Some(output) = subject.output(state.model()) else { return Some(Vec::new()) };
    Found::at(state.model().node(output.node), most, state).map(Found::into_list)
}

/// Whether [`view`] has something to show.
pub fn can_view(subject: Subject, state: &State) -> bool {
    stored_at(subject, 1, state).is_some_and(|list| list.iter().any(|stored| stored.tensor.is_ok()))
}

/// Opens the viewer on the value of a node, or on the weights that it uses.
pub fn view(subject: Subject, state: &State) -> Effect {
    match stored_at(subject, usize::MAX, state) {
        None => Effect::Wait,
        Some(list) if list.is_empty() => {
            Effect::say("Select a constant, a variable or a node that uses one to see its values. w lists the weights.")
        }
        Some(list) => Effect::open(Viewer::new(list, state)),
    }
}
