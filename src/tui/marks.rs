//! Marking tensors: for a list of names, and as the outputs for snippets and surgery.

use hashbrown::HashSet;

use super::state::{State, Subject};
use super::view::Effect;
use crate::model::{MAIN, OutputRef};
use crate::text::counted;

pub fn toggle(subject: Subject, state: &mut State) -> Effect {
    let Some(output) = subject.output(state.model()) else {
        return Effect::say("Select a node to mark it.");
    };
    let Some(output) = markable(output, state) else {
        return Effect::say("Only a node of the main graph can be an output.");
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
    let tensors: Vec<_> = tensors.iter().filter_map(|&tensor| markable(tensor, state)).collect();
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

fn markable(tensor: OutputRef, state: &State) -> Option<OutputRef> {
    state.fetchable(tensor).filter(|tensor| tensor.node.graph == MAIN)
}

fn summary(state: &State) -> String {
    let count = counted(state.marked.len(), "mark");
    match state.marked.len() {
        0 => "Nothing is marked.".to_owned(),
        _ if state.picking => format!("Enter picks {count}."),
        _ => format!("{count} in place of the detected outputs."),
    }
}
