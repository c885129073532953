//! Tensors' values: their section of the detail pane, the tensor viewer and the table of weights.

mod copying;
mod export;
pub mod figures;
mod reading;
mod section;
mod stored;
mod table;

#[cfg(test)]
mod tests;
mod viewer;

use bytes::Bytes;

pub use copying::{copy_string, copy_tensor};
pub use section::Previews;
pub use table::Table;

use super::state::{State, Subject};
use super::view::Effect;
use crate::error::Result;
use crate::tensor::Tensor;
use stored::{NodeValues, Stored};
use viewer::{StringView, Viewer};

fn stored_at(subject: Subject, most: usize, state: &State) -> Option<Vec<Stored>> {
    NodeValues::of(subject, most, state).map(NodeValues::into_list)
}

/// Whether [`view`] has something to show.
pub fn can_view(subject: Subject, state: &State) -> bool {
    stored_at(subject, 1, state).is_some_and(|list| list.iter().any(|stored| stored.tensor.is_ok()))
}

/// Opens the viewer on the value of a node, or on the weights that it uses.
pub fn view(subject: Subject, state: &State) -> Effect {
    match stored_at(subject, usize::MAX, state) {
        None => Effect::Wait,
        Some(list) if list.is_empty() && state.run.is_some() && subject.output(state.model()).is_some() => {
            Effect::say("The run gave it no values. To have it computed, mark it with m and run again.")
        }
        Some(list) if list.is_empty() && matches!(subject, Subject::Layer(_)) => {
            Effect::say("It has no weights. R runs the model, to show what it computes.")
        }
        Some(list) if list.is_empty() => Effect::say(
            "Select a constant, a variable or a node that uses one to see its values. R runs the model, and w lists the weights.",
        ),
        Some(list) => Effect::open(Viewer::new(list, state)),
    }
}

/// Opens the viewer on what a run computed for `subject`, with the weights that went into it one key away.
pub fn view_activation(name: String, origin: String, tensor: Tensor, subject: Subject, state: &State) -> Effect {
    let weights = stored_at(subject, usize::MAX, state).unwrap_or_default();
    Effect::open(Viewer::new([vec![Stored::of_activation(name, origin, tensor)], weights].concat(), state))
}

pub fn view_attribute(title: String, tensor: Result<Tensor>, state: &State) -> Effect {
    Effect::open(Viewer::new(vec![Stored::of_attribute(title, tensor)], state))
}

pub fn view_string(title: String, bytes: Bytes) -> Effect {
    Effect::open(StringView::new(title, bytes, false))
}
