//! What the copy keys give for a selection, and what the user should know about it.

use unicode_width::UnicodeWidthStr;

use super::action::Action;
use super::layers::LayerRef;
use super::marks::can_mark;
use super::state::{State, Subject};
use super::view::{Effect, Tone};
use crate::model::{MAIN, Output, OutputRef, ScopeKind};
use crate::ops::Dialect;
use crate::text::{elide_middle, escape};

/// Of a name within a tip, which has to fit in 80 columns.
const TIP_NAME_WIDTH: usize = 11;

const STORED_ONLY: &str = "These tensors are stored with no graph. y copies the key of one.";

/// What TensorFlow and Keras put in the names of most functions, and so tells none of them apart.
const FUNCTION_BOILERPLATE: [&str; 3] = ["__inference_", "_layer_call_and_return_conditional_losses_", "_layer_call_"];

/// A function's name, escaped, in at most `width` columns. Its boilerplate goes before its middle does.
pub fn fitted_function(name: &str, width: usize) -> String {
    let shorten = |name: String, part| if name.width() > width { name.replacen(part, "…", 1) } else { name };
    let name = FUNCTION_BOILERPLATE.into_iter().fold(escape(name).into_owned(), shorten);
    elide_middle(&name, width).replace("……", "…")
}

/// The answer to `CopyTensor`, `CopyNode` or `CopyKey`.
pub fn copy(action: Action, subject: Subject, state: &State) -> Effect {
    let model = state.model();
    match (action, subject) {
        (Action::CopyKey, Subject::Keyed(key)) => Effect::copy(&key.tensor(model).key),
        (_, Subject::Signature(index)) => Effect::copy(&model.signatures[index].key),
        (Action::CopyKey, _) => Effect::say("Only a signature and its inputs and outputs have keys."),
        (_, Subject::Overview) => match likeliest_output(state) {
            Some(output) => copy(action, output, state),
            None if state.ready().interface.is_none() => Effect::Wait,
            None => Effect::say("No output was found. Select a node to copy its name."),
        },
        (_, Subject::Scope(id)) => match (state.tree.scope(id).path(model), state.tree.scope(id).kind) {
            ("", _) => Effect::say("Select a node to copy its name."),
            (name, ScopeKind::Name) => Effect::copy_with_note(name, "It is a scope, so it cannot be fed or fetched."),
            (name, _) => Effect::copy(name),
        },
        (_, Subject::Keyed(key)) => match key.tensor(model) {
            tensor if !tensor.components.is_empty() => {
                Effect::say("It is made of several tensors. The details list them, and K copies its key.")
            }
            tensor => match tensor.output {
                Some(_) if action == Action::CopyTensor && !tensor.name.is_empty() => Effect::copy(&tensor.name),
                Some(output) => copy_node(action, model.output(output), state),
                None => {
                    Effect::copy_with_note(&tensor.name, "The signature names it, but the graph has no such tensor.")
                }
            },
        },
        (_, Subject::Layer(LayerRef { output, .. }) | Subject::Node(output)) => {
            copy_node(action, model.output(output), state)
        }
    }
}

/// The footer's words for `CopyTensor`, which say what it would copy.
pub fn copy_hint(subject: Subject, usual: &str, state: &State) -> Option<String> {
    hint_for(copy(Action::CopyTensor, subject, state), usual, state)
}

pub fn hint_for(effect: Effect, usual: &str, state: &State) -> Option<String> {
    let Effect::Copy { text, .. } = effect else { return None };
    Some(format!("{} {}", copy_verb(usual, state), text.as_str()))
}

pub fn copy_verb<'a>(usual: &'a str, state: &State) -> &'a str {
    if state.picking { "pick" } else { usual }
}

/// A script would use whatever a picker prints, so that is only ever a name that can be fetched.
fn copy_from_function(action: Action, name: &str, tensor: OutputRef, state: &State) -> Effect {
    const CAUSE: &str = "It is inside a function, so it cannot be fetched by name.";
    match (state.fetchable(tensor).map(|outside| state.model().output(outside)), state.picking) {
        (Some(outside), true) => copy_node(action, outside, state),
        (Some(outside), false) => Effect::copy_with_note(name, format!("{CAUSE} Fetch {} instead.", outside.label())),
        (None, true) => Effect::Say(Tone::Warning, format!("{CAUSE} Pick an output of the call, or another tensor.")),
        (None, false) if !can_mark(tensor, state) => Effect::copy_with_note(name, CAUSE),
        (None, false) => Effect::copy_with_note(name, format!("{CAUSE} m, then s, freezes a graph that ends there.")),
    }
}

fn copy_node(action: Action, output: Output<'_>, state: &State) -> Effect {
    let (node, ports) = (output.node, output.node.ports().len());
    let wants_tensor = action == Action::CopyTensor;
    let name = if wants_tensor && ports > 0 { output.label() } else { node.name().to_owned() };
    let fetchable = state.fetchable(output.key());
    if fetchable.is_none() && state.picking && state.ready().interface.is_none() {
        Effect::Wait
    } else if fetchable != Some(output.key()) {
        copy_from_function(action, &name, output.key(), state)
    } else if wants_tensor && ports == 0 {
        Effect::copy_with_note(&name, "The node has no output, so this is the node's name.")
    } else if wants_tensor && output.name().is_empty() {
        Effect::copy_with_note(&name, "The tensor has no name in the file, so this one works only in tftui.")
    } else if !wants_tensor && output.index().is_some() && name != output.name() {
        Effect::copy_with_note(&name, "The file names tensors but not operators, so this name works only in tftui.")
    } else if wants_tensor && output.port >= ports {
        Effect::copy_with_note(&name, "The node has no such output.")
    } else {
        Effect::copy(name)
    }
}

fn likeliest_output(state: &State) -> Option<Subject> {
    Some(Subject::Node(state.ready().interface?.outputs.first()?.tensor))
}

/// A line on what the selection's names mean and where each goes.
pub fn tip(subject: Subject, state: &State) -> String {
    let model = state.model();
    if let Some(partial) = model.origin.partial.as_ref().filter(|_| subject == Subject::Overview) {
        return format!("Only part of the model could be read: {}.", partial.cause);
    }
    match model.dialect() {
        Dialect::TensorFlow => tensorflow_tip(subject, state),
        Dialect::Checkpoint => STORED_ONLY.to_owned(),
        Dialect::Tflite | Dialect::Keras => declared_name_tip(or_likeliest_output(subject, state), state),
    }
}

fn or_likeliest_output(subject: Subject, state: &State) -> Subject {
    if subject == Subject::Overview { likeliest_output(state).unwrap_or(subject) } else { subject }
}

fn tensorflow_tip(subject: Subject, state: &State) -> String {
    if subject == Subject::Overview && !state.model().signatures.is_empty() {
        return "name:0 is output 0 of a node. Session.run wants that; Serving wants the key.".to_owned();
    }
    match or_likeliest_output(subject, state) {
        Subject::Signature(_) => "Serving and model.signatures[...] want the signature's key (y).".to_owned(),
        Subject::Keyed(_) => "Serving and model.signatures want the key (K), Session.run the tensor (y).".to_owned(),
        Subject::Node(output) | Subject::Layer(LayerRef { output, .. }) => {
            let (node, port) = (state.model().node(output.node), output.port);
            let name = elide_middle(node.name().rsplit('/').next().unwrap_or_default(), TIP_NAME_WIDTH);
            if node.graph().id() != MAIN && !can_mark(output, state) {
                "Inside a function: it cannot be fetched by name.".to_owned()
            } else if node.graph().id() != MAIN {
                "Inside a function: it cannot be fetched by name. m, then s, freezes up to it.".to_owned()
            } else if node.ports().is_empty() {
                format!("{name} has no output, so it has no :0. It is run by its node name.")
            } else if node.is_implied() {
                String::new()
            } else {
                format!(":{port} is the node's output {port}. Session.run wants it (y); freezing does not (Y).")
            }
        }
        Subject::Overview | Subject::Scope(_) => String::new(),
    }
}

/// For the formats that give each tensor a name of its own.
fn declared_name_tip(subject: Subject, state: &State) -> String {
    let model = state.model();
    match subject {
        Subject::Signature(_) | Subject::Keyed(_) => {
            "A signature is called by its keys (K), a tensor by its name (y).".to_owned()
        }
        _ if model.main().listed_nodes().len() == 0 && !model.weights.is_empty() => STORED_ONLY.to_owned(),
        Subject::Node(output) | Subject::Layer(LayerRef { output, .. }) if model.output(output).name().is_empty() => {
            match model.output(output).index() {
                Some(index) => {
                    format!("The tensor has no name in the file. The runtime knows it by its index, {index}.")
                }
                None => String::new(),
            }
        }
        Subject::Node(_) | Subject::Layer(_) => {
            "y copies the tensor's name as the model's own runtime knows it.".to_owned()
        }
        Subject::Overview | Subject::Scope(_) => String::new(),
    }
}
