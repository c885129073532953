//! Several names at once, as converters and scripts want them.

use super::action::Action;
use super::printable::Printable;
use super::state::State;
use super::view::Effect;
use crate::model::{Output, OutputRef};
use crate::ops::Dialect;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Spelling {
    /// `a:0`
    Tensor,
    /// `a`, though `a:1` keeps its port.
    Node,
}

impl Spelling {
    pub fn of(action: Action) -> Self {
        if matches!(action, Action::CopyNode | Action::CopyNodeList) { Self::Node } else { Self::Tensor }
    }

    fn name(self, tensor: Output<'_>) -> String {
        let drops_port = match tensor.node.graph().dialect() {
            Dialect::TensorFlow => self == Self::Node && tensor.port == 0 || tensor.node.ports().is_empty(),
            Dialect::Keras => self == Self::Node && tensor.port == 0,
            Dialect::Tflite | Dialect::Checkpoint => false,
        };
        if drops_port { tensor.node.name().to_owned() } else { tensor.label() }
    }

    pub fn names(self, tensors: &[OutputRef], state: &State) -> Vec<String> {
        tensors.iter().map(|&tensor| self.name(state.model().output(tensor))).collect()
    }
}

/// `a:0,b:0` or `a,b`.
pub fn copy(tensors: &[OutputRef], spelling: Spelling, state: &State) -> Effect {
    let names = spelling.names(tensors, state);
    if names.is_empty() {
        return Effect::say("There is no list to copy. m marks a tensor.");
    }
    let has_comma = names.iter().any(|name| name.contains(','));
    let is_inner = tensors.iter().any(|&tensor| state.fetchable(tensor) != Some(tensor));
    let comma = has_comma.then_some("One name holds a comma itself, so a tool will split it.");
    let inner = is_inner.then_some("One is inside a function, so only tftui freeze takes its name.");
    let note = comma.or(inner).map(str::to_owned);
    Effect::Copy { text: Printable::line(&names.join(",")), note }
}

/// A script reads its choices one a line, and a command line takes them with commas.
pub fn copy_marks(spelling: Spelling, state: &State) -> Effect {
    match state.picking {
        true => Effect::Copy { text: Printable::lines(spelling.names(&state.marked, state)), note: None },
        false => copy(&state.marked, spelling, state),
    }
}
