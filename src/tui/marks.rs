//! Marking tensors as the outputs for snippets and surgery.

use super::state::{State, Subject};
use super::view::Effect;
use crate::model::MAIN;
use crate::text::counted;

pub fn toggle(subject: Subject, state: &mut State) -> Effect {
    let Some(output) = subject.output(state.model()) else {
        return Effect::say("Select a node to mark it as an output.");
    };
    if output.node.graph != MAIN {
        return Effect::say("Only a node of the main graph can be an output.");
    }
    let known = state.marked.iter().position(|&marked| marked == output);
    match known {
        Some(index) => _ = state.marked.remove(index),
        None => state.marked.push(output),
    }
    let (name, count) = (state.model().output(output).label(), counted(state.marked.len(), "output"));
    let done = if known.is_some() { "Unmarked" } else { "Marked" };
    Effect::say(format!("{done} {name}. {count} marked; marks replace the detected outputs."))
}

pub fn clear(state: &mut State) -> Effect {
    Effect::say(format!("Cleared {}.", counted(std::mem::take(&mut state.marked).len(), "mark")))
}
