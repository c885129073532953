//! Marking tensors: for a list of names, and as the outputs for snippets and surgery.

use hashbrown::HashSet;

use super::state::{State, Subject};
use super::view::Effect;
use crate::model::{GraphId, MAIN, Model, OutputRef};
use crate::ops::{Dialect, Trait};
use crate::text::counted;

pub fn toggle(subject: Subject, state: &mut State) -> Effect {
    let Some(output) = subject.output(state.model()) else {
        return Effect::say("Select a node to mark it.");
    };
    let output = match markable(output, state) {
        Ok(output) => output,
        Err(refusal) => return Effect::say(refusal),
    };
    let known = state.marked.iter().position(|&marked| marked == output);
    match known {
        Some(index) => _ = state.marked.remove(index),
        None => state.marked.push(output),
    }
    let done = if known.is_some() { "Unmarked" } else { "Marked" };
    Effect::say(format!("{done} {}. {}", state.model().output(output).label(), summary(state)))
}

/// Marks them all or, if they all are marked, unmarks them.
pub fn toggle_all(tensors: &[OutputRef], state: &mut State) -> Effect {
    let tensors: Vec<_> = tensors.iter().filter_map(|&tensor| markable(tensor, state).ok()).collect();
    let mut marked: HashSet<_> = state.marked.iter().copied().collect();
    if tensors.iter().all(|tensor| marked.contains(tensor)) {
        let unmarked: HashSet<_> = tensors.into_iter().collect();
        state.marked.retain(|tensor| !unmarked.contains(tensor));
    } else {
        state.marked.extend(tensors.into_iter().filter(|&tensor| marked.insert(tensor)));
    }
    Effect::say(summary(state))
}

pub fn clear(state: &mut State) -> Effect {
    Effect::say(format!("Cleared {}.", counted(std::mem::take(&mut state.marked).len(), "mark")))
}

pub fn can_mark(tensor: OutputRef, state: &State) -> bool {
    markable(tensor, state).is_ok()
}

/// Freezing inlines the calls, so it can end a graph inside a TensorFlow function, where nothing can be fetched.
fn markable(tensor: OutputRef, state: &State) -> Result<OutputRef, &'static str> {
    let model = state.model();
    if let Some(fetched) = state.fetchable(tensor).filter(|tensor| tensor.node.graph == MAIN) {
        return Ok(fetched);
    }
    match model.dialect() {
        Dialect::TensorFlow if state.picking => Err("It is inside a function, so it cannot be fetched by name."),
        Dialect::TensorFlow if is_inlined(tensor.node.graph, model) => Ok(tensor),
        Dialect::TensorFlow => Err("Nothing in a loop, a branch or an uncalled function can be an output."),
        Dialect::Tflite | Dialect::Keras | Dialect::Checkpoint => {
            Err("Only a node of the main graph can be an output.")
        }
    }
}

/// Whether plain calls lead to a function from the main graph.
fn is_inlined(function: GraphId, model: &Model) -> bool {
    let tree = model.call_tree();
    let is_plain = |call| tree.callers(call).all(|caller| model.instance(caller).is(Trait::Call));
    tree.calls().any(|(id, call)| call.graph == function && is_plain(id))
}

fn summary(state: &State) -> String {
    let count = counted(state.marked.len(), "mark");
    match state.marked.len() {
        0 => "Nothing is marked.".to_owned(),
        _ if state.picking => format!("Enter picks {count}."),
        _ if state.marked.iter().any(|tensor| tensor.node.graph != MAIN) => format!("s freezes up to {count}."),
        _ => format!("{count} in place of the detected outputs."),
    }
}
